import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def meters():
    """Makes a table of simulated hourly `load`, with a series in `meter` for each name."""

    def make(*names, rows=200):
        times, parts = pd.date_range("2024-01-01", periods=rows, freq="h"), []
        for number, name in enumerate(names):
            load = np.sin(np.arange(rows) * np.pi / 12) + np.random.default_rng(number).normal(0, 0.1, rows)
            parts.append(pd.DataFrame({"meter": name, "date": times, "load": (load + 10 * number).round(3)}))
        return pd.concat(parts, ignore_index=True)

    return make


@pytest.fixture(scope="session")
def quick():
    return {"series": "meter", "horizon": 3, "window": 24, "steps": 5, "encoder_units": 8}


@pytest.fixture(scope="session")
def contents():
    return lambda folder: {path.name: path.read_bytes() for path in folder.iterdir()}
