import numpy as np
import pandas as pd
import pytest

from rollcast.tables import TableOptions, read_table


@pytest.fixture
def clean():
    """Three days of simulated hourly readings, which cross the 12th of a month."""
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "date": pd.date_range("2024-03-11", periods=72, freq="h", unit="us"),
            "load": np.round(1500 + 600 * random.standard_normal(72), 2),
            "temp": np.round(5 * random.standard_normal(72), 1),
        }
    )


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.fixture
def read(saved):
    """Read a data frame, a path or the text of a file, with options as keywords."""
    return lambda source, **options: read_table(
        saved(source) if isinstance(source, str) else source, TableOptions(**options)
    )


@pytest.fixture
def assert_holds():
    """Check that a table has one series, with a frame's first column as times and the others as values."""

    def check(table, frame):
        (series,) = table.series
        np.testing.assert_array_equal(series.times, frame.iloc[:, 0].to_numpy())
        np.testing.assert_allclose(series.values, frame.iloc[:, 1:].to_numpy(float), rtol=1e-12)

    return check
