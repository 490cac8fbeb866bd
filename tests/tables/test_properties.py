"""Seeded random tables: each reads as what it was made from, or fails in one line."""

import numpy as np
import pandas as pd
import pytest

from rollcast.runtime import RollcastError
from rollcast.tables import read_like

FREQUENCIES = ["250ms", "s", "10min", "h", "D", "W-FRI", "MS", "QE"]
SPELLINGS = [
    "%Y-%m-%dT%H:%M:%S.%f",
    "%d/%m/%Y %H:%M:%S.%f",
    "%m/%d/%Y %I:%M:%S.%f %p",
    "%d %B %Y %H:%M:%S.%f",
]
CELLS = [
    "",
    " ",
    "NA",
    "inf",
    "1e400",
    "-",
    "(",
    "1,5",
    "1.234",
    "0",
    "-7",
    "true",
    "x",
    '"',
    "\0",
    "é",
    "9" * 25,
]
CELLS += [
    "2024-01-01",
    "01/02/03",
    "9999-12-31",
    "0001-01-01",
    "2024-01-01T00:00+05:00",
    "12:30",
    "1700000000",
    "\n",
]


@pytest.mark.parametrize("seed", range(60))
def test_any_spelling_of_any_table_reads_as_its_values(seed, read, saved):
    random = np.random.default_rng(seed)
    start = pd.Timestamp("1990-01-01") + pd.Timedelta(days=int(random.integers(9000)))
    times, truth = pd.date_range(start, periods=90, freq=random.choice(FREQUENCIES), unit="us"), {}
    for name in random.choice(["01", "1", "a b", "NA", "x;y"], random.integers(1, 4), replace=False):
        own = times[random.integers(20) : random.integers(60, 90)]
        values = (random.normal(size=(len(own), 2)) * 10.0 ** random.integers(5)).round(2)
        values[1:-1][random.random(len(own) - 2) < 0.2] = np.nan
        truth[name] = pd.DataFrame({"id": name, "when": own, "a": values[:, 0], "b": values[:, 1]})
    frame = pd.concat(truth.values())
    frame = frame.dropna() if random.random() < 0.5 else frame
    frame = pd.concat([frame, frame[::9]]).sample(frac=1, random_state=seed)[
        random.permutation(frame.columns)
    ]
    spelling = str(random.choice(SPELLINGS))
    content = random.choice(["", "\ufeff", "Simulated readings\n\n"]) + frame.to_csv(
        index=False,
        sep=random.choice(list(",;\t|")),
        decimal=random.choice(list(".,")),
        date_format=spelling,
        na_rep=random.choice(["", "NaN", "-9e9"]),
        lineterminator=random.choice(["\n", "\r\n"]),
    )
    order = "mdy" if spelling.startswith("%m") else "dmy"
    table = read(content, series="id", missing=-9e9, date_order=order)
    for each in (table, read_like(saved(content), table.layout)):
        assert {series.name for series in each.series} == set(truth)
        for series in each.series:
            np.testing.assert_array_equal(series.times, truth[series.name]["when"])
            np.testing.assert_allclose(
                series.values, truth[series.name][list(each.layout.columns)], rtol=1e-12
            )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(200))
def test_a_damaged_table_reads_or_fails_in_one_line(seed, clean, read, saved):
    random = np.random.default_rng(seed)
    frame = clean[: random.integers(1, 12)].assign(id="a", hour=3)
    if random.random() < 0.4:
        frame["date"] = frame.index * random.choice([1, 0.5])
    rows = [line.split(",") for line in frame.to_csv(index=False).splitlines()]
    for _ in range(random.integers(1, 8)):
        rows[random.integers(len(rows))][random.integers(5)] = CELLS[random.integers(len(CELLS))]
    content = "\n".join(map(",".join, rows))
    choices = {
        "series": "id",
        "time": ("date", "hour"),
        "resample": "2h",
        "zone": "Europe/Berlin",
        "future": "temp",
    }
    options = {name: value for name, value in choices.items() if random.random() < 0.25}
    for attempt in (lambda: read(content, **options), lambda: read_like(saved(content), read(clean).layout)):
        try:
            table = attempt()
        except RollcastError as error:
            assert "table.csv" in str(error) or "resample" in str(error)
            assert "\n" not in str(error)
        else:
            assert table.describe()
            for series in table.series:
                assert series.values.shape == (len(series.times), len(table.layout.columns))
                assert not np.isinf(series.values).any()
