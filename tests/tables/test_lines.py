from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rollcast.runtime import RollcastError
from rollcast.runtime.clock import Clock
from rollcast.runtime.layout import Layout
from rollcast.tables import FormatOptions, read_table
from rollcast.tables.lines import HeaderError, LineReader

LAYOUT = Layout(
    columns=("load", "T out"), targets=("load",), time=("date",), clock=Clock(3_600_000_000, "us")
)
TIME = datetime(2024, 3, 2, 18)


def read(text, options=None, **changes):
    reader = LineReader(replace(LAYOUT, **changes), FormatOptions(**options or {}))
    return list(filter(None, map(reader.read, text.splitlines(keepends=True))))


@pytest.mark.parametrize(
    ("text", "changes"),
    [
        ("date,load,T out\n2024-03-02 18:00,1.5,-2", {}),
        ('\ufeff"T_OUT", x, Load ,date\r\n"  -2",a,1.5,2024-03-02T18:00:00\r\n\r\n', {}),
        ("date\tload\tT out\n2 March 2024 6 pm\t1.5\t-2", {}),
        ("2024-03-02 18:00,1.5,-2", {}),
        ("load,date,T out\ndate,load,T out\n202403021800,1.5,-2", {}),
        ("date,load,T out\n03/02/2024 18:00,1.5,-2", {"date_order": "mdy"}),
        ("D;H;load;T out;;\n02/03/2024;18.00.00;1,5;-2;;\n;;;;;", {"time": ("D", "H"), "date_order": "dmy"}),
        ("year,month,day,hour,load,T out\n2024,3,2,18,1.5,-2", {"time": ("year", "month", "day", "hour")}),
        ('{"date": "2024-03-02T18:00", "T out": -2, "load": 1.5, "note": []}', {}),
        ('{"timestamp": "2024-03-02 18:00", "t_out": "-2", "load": "1.5"}', {"decimal": ","}),
    ],
)
def test_spellings_give_the_same_reading(text, changes):
    (reading,) = read(text, **changes)
    assert (reading.series, reading.time, reading.values) == ("", TIME, [1.5, -2])


@pytest.mark.parametrize(
    "stamp", ["1709402400", "1709402400000", "2024-03-02T19:00+01:00", "2 Mar 2024 18:00 UTC"]
)
def test_times_with_a_zone(stamp):
    assert read(f"date,load,T out\n{stamp},1,2")[0].time == TIME.replace(tzinfo=UTC)


def test_options_settle_the_zone_the_order_and_the_decimal_mark():
    options = {"zone": "Europe/Berlin", "date_order": "dmy", "decimal": ","}
    (reading,) = read("date;load;T out\n02/03/2024 19:00;1.234;2", options, date_order="mdy")
    assert (reading.time, reading.values) == (TIME.replace(tzinfo=UTC), [1234, 2])


def test_series_names_stay_text_and_an_index_is_a_number():
    (reading,) = read("id,date,load,T out\n 035_01 ,12,1,2", series="id", clock=Clock())
    assert (reading.series, reading.time) == ("035_01", 12)


def test_what_counts_as_missing():
    text = 'date,load,T out\n2024-03-02,,NA\n{"date": "2024-03-02", "load": null}'
    assert np.isnan([reading.values for reading in read(text)]).all()
    lone = read("load\n1\n\n3\n", columns=("load",), time=(), clock=Clock())
    np.testing.assert_equal([reading.values for reading in lone], [[1], [np.nan], [3]])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("2024-03-02 18:00,1", "has 2 fields, and should have 3"),
        ("2024-03-02 18:00,1,5,2", "has 4 fields"),
        ("2024-03-02 18:00,high,2", "'high' in column 'load' is not a number"),
        ("2024-13-45,1,2", "'2024-13-45' in column 'date' is not a time"),
        ("02/03/2024,1,2", "--date-order"),
        (",1,2", "'date' is empty"),
        ('{"date": "2024-03-02", "load": 1', "no JSON"),
        ('{"date": "2024-03-02", "laod": 1, "T out": 2}', "lacks load"),
        ('{"date": "2024-03-02", "load": [1], "T out": 2}', "not a number"),
    ],
)
def test_a_bad_line_is_named_and_the_next_is_read(line, message):
    reader = LineReader(LAYOUT, FormatOptions())
    reader.read("date,load,T out")
    with pytest.raises(RollcastError, match=message) as caught:
        reader.read(line)
    assert not isinstance(caught.value, HeaderError)
    assert reader.read("2024-03-02 18:00,1,2").values == [1, 2]


def test_a_header_without_a_column_is_final():
    with pytest.raises(HeaderError, match="lacks T out; it has date, load, wind"):
        read("date,load,wind")


CELLS = st.text(max_size=8) | st.sampled_from(
    ["2024-03-02", "1e999", "9" * 30, "-", "1,5", "0001-01-01T00:00Z"]
)


@settings(max_examples=80, derandomize=True, deadline=None)
@given(
    st.lists(CELLS, min_size=3, max_size=3),
    st.sampled_from(["{},{},{}", '{{"date":"{}","load":{},"T out":"{}"}}']),
)
def test_any_line_is_a_reading_or_a_clear_error(cells, form):
    reader = LineReader(LAYOUT, FormatOptions(zone="America/Lima"))
    reader.read("date,load,T out")
    with suppress(RollcastError):
        reading = reader.read(form.format(*cells))
        assert reading is None or (isinstance(reading.time, datetime) and len(reading.values) == 2)


@pytest.mark.real_data
def test_the_air_quality_file_gives_the_rows_of_its_table(data_dir):
    table = read_table(data_dir / "AirQualityUCI.csv")
    reader = LineReader(table.layout, FormatOptions())
    readings = list(filter(None, map(reader.read, (data_dir / "AirQualityUCI.csv").read_text().splitlines())))
    np.testing.assert_allclose([it.values for it in readings], table.series[0].values)
    assert [it.time for it in readings] == table.series[0].times.tolist()
