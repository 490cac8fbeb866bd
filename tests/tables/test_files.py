"""Formats, dialects and spellings of numbers all give the clean table."""

import sys

import numpy as np
import pandas as pd
import pytest

from rollcast.runtime import RollcastError
from rollcast.tables import FormatOptions, read_like


def text(frame, **options):
    return frame.to_csv(index=False, **options)


def spelled(frame, spell, **options):
    return text(frame.assign(load=frame["load"].map(spell), temp=frame["temp"].map(spell)), **options)


def below_header(frame, line):
    return text(frame).replace("\n", f"\n{line}\n", 1)


VARIANTS = {
    "semicolons and decimal commas": lambda it: text(it, sep=";", decimal=","),
    "quoted decimal commas": lambda it: text(it, decimal=","),
    "tabs": lambda it: text(it, sep="\t"),
    "bars": lambda it: text(it, sep="|"),
    "aligned with spaces": lambda it: it.assign(date=it["date"].map(pd.Timestamp.isoformat)).to_string(
        index=False
    ),
    "byte-order mark and CRLF": lambda it: "\ufeff" + text(it, lineterminator="\r\n"),
    "CR": lambda it: text(it, lineterminator="\r"),
    "all quoted": lambda it: text(it, quoting=1),
    "padded": lambda it: text(it).replace(",", " , "),
    "title": lambda it: "Meter 7, north wing\n\n" + text(it),
    "export details": lambda it: "sep=,\nDate,2024-05-01\nRows,72\n" + text(it),
    "group names": lambda it: ",Meter,Weather\n" + text(it),
    "units": lambda it: below_header(it, ",kW,°C"),
    "empty rows": lambda it: below_header(it, "\n,,\n   ") + ",,\n\n",
    "empty columns": lambda it: "".join(f",{line},,\n" for line in text(it).splitlines()),
    "totals": lambda it: text(it) + "Total,99999,5\n",
    "two files joined": lambda it: text(it[:30]) + "# restarted\n" + text(it[30:]),
    "no header": lambda it: text(it, header=False),
    "pandas' index": lambda it: it.to_csv(),
    "thousands commas": lambda it: spelled(it, "{:,}".format),
    "thousands points": lambda it: spelled(
        it, lambda x: f"{x:_}".replace(".", ",").replace("_", "."), sep=";"
    ),
    "thousands spaces": lambda it: spelled(it, lambda x: f"{x:_}".replace("_", "\N{NO-BREAK SPACE}")),
    "accounts": lambda it: spelled(it, lambda x: f"(${-x})" if x < 0 else f"${x:,}"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variants_give_the_clean_table(variant, clean, read, assert_holds):
    assert_holds(read(VARIANTS[variant](clean)), clean)


@pytest.mark.parametrize("variant", [name for name in VARIANTS if name != "no header"])
def test_a_later_table_may_be_spelled_otherwise(variant, clean, read, saved, assert_holds):
    assert_holds(read_like(saved(VARIANTS[variant](clean)), read(clean).layout), clean)


@pytest.mark.parametrize("suffix", ["csv.gz", "csv.bz2", "CSV.XZ", "zip", "parquet", "xlsx"])
def test_formats(suffix, clean, read, tmp_path, assert_holds):
    path = tmp_path / f"table.{suffix}"
    {"parquet": clean.to_parquet, "xlsx": clean.to_excel}.get(suffix, clean.to_csv)(path, index=False)
    assert_holds(read(path), clean)
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(RollcastError, match="cannot read"):
        read(path)


def test_a_workbook_gives_the_sheet_with_the_table(clean, read, tmp_path, assert_holds):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["simulated"]}).to_excel(book, sheet_name="Notes", index=False)
        clean.to_excel(book, sheet_name="North", index=False, startrow=2, startcol=1)
    assert_holds(read(path), clean)
    with pd.ExcelWriter(path, mode="a") as book:
        clean[5:].to_excel(book, sheet_name="South", index=False)
    with pytest.raises(RollcastError, match="North, South: choose one with --sheet"):
        read(path)
    assert_holds(read(path, sheet="south"), clean[5:])


def test_columns_named_by_numbers(clean, read):
    frame = clean.set_index("date").set_axis([101, 102], axis=1)
    for content in (frame.to_csv(), frame.rename_axis(None).to_csv(), frame.to_csv(index=False)):
        assert read(content).layout.columns == ("101", "102")


def test_data_frames(clean, read, assert_holds):
    before = clean.copy()
    for frame in (
        clean.set_index("date"),
        clean.set_index("date").rename_axis(None),
        clean.set_index("date").to_period(),
        pd.concat({"meter": clean.set_index("date")}, axis=1),
        clean.convert_dtypes(),
        clean.astype(object),
        clean.astype(str).set_axis(range(500, 572)),
    ):
        assert_holds(read(frame), clean)
    assert_holds(read(clean.set_index("date")["load"]), clean[["date", "load"]])
    read(clean, missing=clean["load"][3])
    pd.testing.assert_frame_equal(clean, before)


def test_encodings(clean, read, saved, assert_holds):
    path = saved(text(clean.rename(columns={"temp": "°C"})), encoding="cp1252")
    with pytest.raises(RollcastError, match="--encoding"):
        read(path)
    assert read(path, encoding="cp1252").layout.columns == ("load", "°C")
    assert_holds(read(saved(text(clean), encoding="utf-16"), encoding="utf-16"), clean)


@pytest.mark.parametrize(("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)])
def test_an_ambiguous_number_needs_the_decimal_mark(cell, point, comma, read, saved):
    short = f"t;x\n1;{cell}\n2;7\n"
    with pytest.raises(RollcastError, match=r"line 2, column 'x'.*--decimal"):
        read(short)
    assert read(short, decimal=".").series[0].values[0, 0] == point
    assert read(short, decimal=",").series[0].values[0, 0] == comma
    late = read(short + "".join(f"{row};{row % 7}\n" for row in range(3, 900)) + "900;2,5\n")
    assert late.series[0].values[0, 0] == comma
    assert read_like(saved(short), late.layout).series[0].values[0, 0] == comma
    assert read_like(saved(short), late.layout, FormatOptions(decimal=".")).series[0].values[0, 0] == point


def test_missing_readings(read):
    table = read("t,x,y\n1,5,-200\n2,n/a,-200.0\n3,#DIV/0!,1\n4,,2\n5,7,\n", missing=-200)
    np.testing.assert_array_equal(
        table.series[0].values.T, [[5, *[np.nan] * 3, 7], [np.nan, np.nan, 1, 2, np.nan]]
    )
    single = pd.DataFrame({"x": np.float32([1, 999.9, 5])})
    np.testing.assert_array_equal(read(single, missing=999.9).series[0].values[:, 0], [1, np.nan, 5])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no rows of data"),
        ("date,x\n\n", "no rows of data"),
        ("date,x\n,\n,\n", "no rows of data"),
        ("Title\n\nt,x\n1,5\n\n2,6\n3,oops\n4,1\n", "line 7, column 'x': 'oops' is not a number"),
        ("t,x\n1,5\n2,-inf\n3,1\n", "line 3, column 'x': '-inf' is infinite"),
        ("t,x\n1,5\n2,6,5\n3,1\n", "line 3: this row has more fields"),
        ("t,x\n" + "1,5\n" * 300 + "2,6,5\n", "line 302: this row has more fields"),
        ('t,x\n1,5\n2,"6\n3,1\n', "line 3: this row opens a quote"),
        (
            "date,x\n2024-01-01,1\n2024-01-32,2\n2024-01-03,2\n",
            "line 3, column 'date': '2024-01-32' is not a time",
        ),
        ("date,x\n2024-01-01,1\n,2\n2024-01-03,2\n", "line 3, column 'date': the time is missing"),
        ("date,x\nsoon,1\nlater,2\n", "line 2, column 'date': 'soon' is not a time"),
        ("date,x\n2024-01-01,1\n", "too few rows"),
        ("t,x,x\n1,1,2\n2,3,4\n", "2 columns are called 'x'"),
        ("t,x\n1,a\n2,b\n", "no numeric column"),
    ],
)
def test_faults_are_placed(content, message, read):
    with pytest.raises(RollcastError, match=rf"table\.csv.*{message}") as caught:
        read(content)
    assert "\n" not in str(caught.value)


def test_what_is_no_table(read, tmp_path):
    for source, message in [
        (tmp_path / "none.csv", "No such file"),
        (tmp_path, "directory"),
        ([1], "not list"),
    ]:
        with pytest.raises(RollcastError, match=message):
            read(source)


@pytest.mark.parametrize(("name", "package"), [("a.parquet", "pyarrow.parquet"), ("a.xlsx", "openpyxl")])
def test_a_missing_package_names_its_extra(name, package, read, saved, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(RollcastError, match="'train' extra"):
        read(saved("", name))


@pytest.mark.real_data
@pytest.mark.parametrize(
    ("name", "options", "shape", "seconds"),
    [
        ("energydata_complete.csv.gz", {}, (19_735, 28), 600),
        ("appliances.csv", {"resample": "1h"}, (3289, 1), 3600),
        ("cmu_walk_subject35.csv", {"series": "sequence"}, (4058, 62), None),
        ("cmu_walk_subject16.csv", {"series": "sequence"}, (2604, 62), None),
        ("ETTh1.csv", {}, (17_420, 7), 3600),
        ("AirQualityUCI.csv", {"missing": -200}, (9357, 13), 3600),
        ("nab_nyc_taxi.csv", {}, (10_320, 1), 1800),
        ("nab_machine_temperature_system_failure.csv", {}, (22_683, 1), 300),
    ],
)
def test_public_tables_read_as_they_are(name, options, shape, seconds, read, data_dir):
    table = read(data_dir / name, **options)
    assert table.layout.clock.seconds == seconds
    for each in (table, read_like(data_dir / name, table.layout)):
        assert np.concatenate([series.values for series in each.series]).shape == shape
