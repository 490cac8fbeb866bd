"""Which column is what."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from rollcast.runtime import RollcastError
from rollcast.runtime.spec import Spec, deserialize_spec, serialize_spec
from rollcast.tables import read_like


def test_roles_follow_the_table_and_its_spelling(clean, read):
    frame = clean.assign(Tariff=clean["date"].dt.hour > 7, noise=0.5, remark="fine")
    table = read(frame, future=" tariff", past="TEMP", ignore="noise")
    layout = table.layout
    assert (layout.time, layout.columns) == (("date",), ("load", "temp", "Tariff"))
    assert (layout.targets, layout.past, layout.future) == (("load",), ("temp",), ("Tariff",))
    assert "not numeric, so left out: remark" in table.describe()


def test_a_later_table_is_matched_by_name(clean, read, assert_holds):
    later = clean.iloc[:, ::-1].rename(columns=lambda name: f" {name.upper()} ").assign(other="text")
    assert_holds(read_like(later, read(clean).layout), clean)
    with pytest.raises(RollcastError, match="no column 'temp'; did you mean 'temp2'"):
        read_like(clean.rename(columns={"temp": "temp2"}), read(clean).layout)


@pytest.mark.parametrize(
    "counter",
    [{"n": range(72)}, {"n": range(72, 0, -1)}, {"Unnamed: 0": range(0, 216, 3)}, {"ID": np.arange(72) ** 2}],
)
def test_a_row_counter_is_no_target(counter, clean, read):
    frame = clean.assign(**counter)
    for each in (frame, frame.drop(columns="date"), clean.sample(frac=1, random_state=0).assign(**counter)):
        assert read(each).layout.targets == ("load", "temp")


def test_counts_and_meters_are_targets(clean, read):
    random = np.random.default_rng(0)
    frame = clean.assign(walk=random.choice([-1, 1], 72).cumsum(), meter=random.poisson(3, 72).cumsum())
    assert read(frame).layout.targets == ("load", "temp", "walk", "meter")


def test_a_measured_time_is_no_index(clean, read):
    table = read(clean.drop(columns="date").rename(columns={"load": "time", "temp": "T"}))
    assert (table.layout.time, table.layout.targets) == ((), ("time", "T"))
    assert table.series[0].times.tolist() == list(range(72))


@pytest.mark.parametrize("content", ["x,y\n1,5\n,\n\n7,3\n", "x\n1\n\n7\n", 'x\n1\n""\n7\n'])
def test_rows_without_times_keep_their_gaps(content, read):
    np.testing.assert_array_equal(read(content).series[0].values[:, 0], [1, np.nan, 7])


def test_series_names_stay_text(read):
    names = ["007", "7", "35_01", "1e3", "NA", "walk 10", "walk 2", "true"]
    rows = "".join(f"{name},{t},{at * t / 2}\n" for t in (1, 2) for at, name in enumerate(names))
    table = read("id,t,x\n" + rows, series="id")
    assert {it.name: it.values[1, 0] for it in table.series} == {name: at for at, name in enumerate(names)}
    assert [it.name for it in table.series][-2:] == ["walk 2", "walk 10"]


def test_several_series_are_not_averaged_unasked(clean, read):
    frame = pd.concat([clean.assign(site="a"), clean.assign(site="b", load=0.0)])
    with pytest.raises(RollcastError, match="--series 'site'"):
        read(frame)
    with pytest.raises(RollcastError, match="--series 'site'"):
        read_like(frame, read(clean).layout)
    averaged = read_like(frame, read(frame, ignore="site").layout)
    np.testing.assert_allclose(averaged.series[0].values[:, 0], clean["load"] / 2)


def test_a_cycle_is_not_taken_for_the_time(clean, read):
    frame = clean.assign(hour=clean["date"].dt.hour).drop(columns="date")
    with pytest.raises(RollcastError, match=r"column 'hour'.*values repeat"):
        read(frame)
    assert len(read(frame, ignore="hour").series[0].values) == 72


def test_a_complete_time_takes_no_hour_column(clean, read, assert_holds):
    assert_holds(read(clean.assign(hour=clean["date"].dt.hour), target=("load", "temp")), clean)


def test_a_series_without_readings_is_reported(clean, read):
    table = read(pd.concat([clean.assign(id=1), clean.assign(id=2, load=np.nan)]), series="id", target="load")
    assert ([it.name for it in table.series], table.empty) == (["1"], ("2",))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "lod"}, "no column 'lod'; did you mean 'load'"),
        ({"target": "load", "past": "LOAD"}, "both --target and --past"),
        ({"target": "blank"}, "column 'blank': every reading is missing"),
        ({"past": "remark"}, "row 0, column 'remark': 'fine' is not a number"),
        ({"time": "remark"}, "'fine' is not a time"),
        ({"ignore": ("load", "temp")}, "no numeric column"),
        ({"missing": "NA"}, "finite numbers"),
        ({"aggregate": "sum"}, "--resample"),
    ],
)
def test_wrong_options(options, message, clean, read):
    with pytest.raises(RollcastError, match=message):
        read(clean.assign(blank=np.nan, remark="fine"), **options)


def test_the_layout_survives_in_a_spec(clean, read):
    layout = read(clean, resample="1d", aggregate="sum", zone="Europe/Rome", missing=np.int64(-200)).layout
    spec = Spec(**vars(layout), kind="any", window=1, horizon=1)
    assert deserialize_spec(serialize_spec(spec), "spec") == spec


def test_options_import_nothing_heavy():
    code = "import sys, rollcast.tables.options; sys.exit(bool({'numpy', 'pandas'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
