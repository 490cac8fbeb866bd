"""Models and checks that the tests of the C program and of the web page share."""

import numpy as np
import pandas as pd
import pytest

from rollcast.runtime.seal import seal
from rollcast.runtime.selftest import TOLERANCE, mismatch


@pytest.fixture(scope="session")
def meter(make_model):
    """Untidy ten-minute readings, summed by the hour, over the night when Berlin's clocks go forward.

    Two targets have hostile names. The table ends with an unfinished bin, then `tariff` alone, known ahead.
    """
    random = np.random.default_rng(0)
    times = pd.date_range("2024-03-10", "2024-03-31 08:00", freq="10min", tz="Europe/Berlin")
    day, tariff = np.sin(np.arange(len(times)) * np.pi / 72), random.integers(1, 4, len(times))
    columns = {
        '=1+1, "<img src=x>"': 9 + 3 * day - tariff + random.normal(0, 0.3, len(times)),
        "tariff": tariff,
        "outside": 5 * day,
        "Wärme": 1e9 + day + random.normal(0, 0.3, len(times)),
    }
    frame = pd.DataFrame({"at": times, **columns})
    first, _, past, second = columns
    frame.loc[len(frame) - 46 :, [first, past, second]] = np.nan
    frame.loc[len(frame) - 70, first] = -200
    frame = frame.drop([len(frame) - 61, *range(len(frame) - 100, len(frame) - 85)])
    roles = {"target": [first, second], "past": past, "future": "tariff", "missing": -200}
    return make_model("lstm", frame, **roles, resample="1h", aggregate="sum", horizon=4, steps=20)


@pytest.fixture(params=["lstm", "gpdm", "meter"])
def made(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def assert_same_paths():
    def check(actual, expected):
        assert mismatch(np.reshape(actual, expected.shape), expected) < TOLERANCE

    return check


@pytest.fixture
def bad_models(lstm, tmp_path):
    """Files that no host may run, each with a word of the error."""
    content = lstm.onnx.read_bytes()
    middle = len(content) // 2
    files = [
        ("damaged", content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]),
        ("damaged", content[:middle]),
        ("no rollcast ONNX", lstm.weights.read_bytes()),
        ("no rollcast ONNX", b""),
        ("format version", seal(content[:-28].replace(b'{"format":1', b'{"format":9'))),
    ]
    for number, (_, data) in enumerate(files):
        (tmp_path / f"bad{number}.onnx").write_bytes(data)
    return [(tmp_path / f"bad{number}.onnx", word) for number, (word, _) in enumerate(files)]
