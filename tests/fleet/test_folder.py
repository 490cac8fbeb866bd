"""Names and reruns, with a stand-in for training whose files hold their series' name."""

import json

import pandas as pd
import pytest

from rollcast.fleet import Fleet, processes, train_fleet
from rollcast.fleet.job import Result
from rollcast.runtime import RollcastError


@pytest.fixture
def train(monkeypatch, tmp_path):
    """Runs a fleet into `models`. The series named `fails` fails, and at `stops` Ctrl-C is pressed."""

    def run(source, fails=None, stops=None, **options):
        def outcomes(jobs, _):
            for name in jobs:
                if name == stops:
                    raise KeyboardInterrupt
                files = dict.fromkeys([".onnx", ".safetensors"], name.encode())
                yield name, "no luck" if name == fails else Result(files, [])

        monkeypatch.setattr(processes, "run_on_processes", outcomes)
        return train_fleet("lstm", source, tmp_path / "models", series="meter", **options)

    return run


def trained(run):
    return [name for name, status in run.status.items() if status == "trained"]


def test_names_stay_inside_the_folder_and_apart(train, meters, tmp_path):
    names = ["../up", "/abs", "..", ".", "a/b", "a\\b", "a_b", "A_B", "C:x", "nul", "CON.x", "summary", "-rf"]
    names += ["é", "É", "e", "ß", "SS", "电表", "水表", "x" * 300, "x" * 301, "7", "007", "a\0b", "a.", "a"]
    train(meters(*names, rows=4))
    fleet = Fleet(tmp_path / "models")
    assert {name: path.read_text("utf-8") for name, path in fleet.items()} == {name: name for name in names}
    assert list(tmp_path.iterdir()) == [fleet.folder]
    files = [path.name for path in fleet.folder.iterdir()]
    assert len({name.lower() for name in files}) == 3 * len(names) + 1
    assert all(name.isascii() and name[0].isalnum() and len(name) < 100 for name in files)
    assert not {"nul", "con"} & {name.lower().split(".")[0] for name in files}
    assert [fleet[name].name for name in ("007", "A_B")] == ["007.onnx", "A_B.onnx"]


def test_a_series_keeps_its_file_when_a_namesake_arrives(train, meters):
    first = train(meters("a")).fleet["a"]
    lookalike = train(meters("A")).fleet["A"].stem
    fleet = train(meters("a", "A", lookalike)).fleet
    assert (fleet["a"], fleet["A"].stem) == (first, lookalike)
    assert [path.read_text() for path in fleet.values()] == list(fleet)


def test_names_stay_text_in_the_summary(train, meters):
    run = train(meters("=1+1", "@x", "007", rows=4))
    summary = pd.read_csv(run.summary_path, dtype=str)
    assert sorted(summary["series"]) == ["'=1+1", "'@x", "007"]


def test_other_files_in_the_folder_are_never_replaced(train, meters, tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models/A.onnx").write_text("mine")
    assert train(meters("a")).fleet["a"].name.lower() != "a.onnx"
    (tmp_path / "models/summary.csv").write_text("mine")
    with pytest.raises(RollcastError, match="no fleet's summary"):
        train(meters("a"))
    assert [(tmp_path / "models" / it).read_text() for it in ("A.onnx", "summary.csv")] == ["mine"] * 2


def test_a_rerun_trains_only_what_changed(train, meters, tmp_path):
    frame = meters("a", "b", "c")
    assert trained(train(frame)) == ["a", "b", "c"]
    frame.sample(frac=1, random_state=0).to_parquet(tmp_path / "shuffled.parquet")
    assert trained(train(tmp_path / "shuffled.parquet", workers=3)) == []
    frame.loc[399, "load"] += 1  # a row of b's backtest
    frame.loc[400:, "date"] += pd.Timedelta("1h")
    assert trained(train(frame)) == ["b", "c"]


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"hold_back": 0.1}, {"until": "2024-01-05"}, {"resample": "2h"}]
)
def test_other_options_train_again(train, meters, change):
    train(meters("a"))
    assert trained(train(meters("a"), **change)) == ["a"]
    assert trained(train(meters("a"), **change)) == []


def test_a_lost_or_damaged_file_is_made_again(train, meters, contents):
    frame = meters("a", "b", "c", "d")
    folder = train(frame).fleet.folder
    before = contents(folder)
    (folder / "a.onnx").write_text("damaged")
    (folder / "b.safetensors").unlink()
    (folder / "c.fleet.json").write_text("{")
    assert trained(train(frame)) == ["a", "b", "c"]
    assert contents(folder) | {"summary.csv": b""} == before | {"summary.csv": b""}


def test_an_interrupted_run_goes_on_where_it_stopped(train, meters, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        train(meters("a", "b", "c"), fails="a", stops="c")
    assert pd.read_csv(tmp_path / "models/summary.csv")["status"].tolist() == ["failed", "trained", "waiting"]
    assert trained(train(meters("a", "b", "c"))) == ["a", "c"]


def test_earlier_models_outlive_a_failure_and_a_smaller_table(train, meters):
    train(meters("a", "b"))
    summary = train(meters("a"), fails="a", seed=1).summary()
    assert summary[["status", "model", "note"]].values.tolist() == [
        ["failed", "a.onnx", "no luck"],
        ["kept", "b.onnx", ""],
    ]


def test_each_series_has_its_own_step_and_its_own_faults(train, meters, tmp_path):
    frame = meters("hourly", "daily", "wild", "blank", None, rows=30)
    frame.loc[30:59, "date"] = pd.date_range("2024-01-01", periods=30)
    frame.loc[70, "date"] = pd.Timestamp("2204-01-01")
    frame.loc[90:119, "load"] = None
    (tmp_path / "t.csv").write_text(frame.to_csv(index=False) + "\nTotal,,123\n,end of report,\n")
    run = train(tmp_path / "t.csv")
    assert trained(run) == ["daily", "hourly"]
    assert list(run.failures) == ["", "blank", "wild"]
    assert "line 122" in run.failures[""]
    assert "the time jumps" in run.failures["wild"]


def test_a_newer_folder_is_refused(train, meters):
    record = train(meters("a")).fleet.folder / "a.fleet.json"
    record.write_text(json.dumps({"format": 99}))
    with pytest.raises(RollcastError, match="upgrade rollcast"):
        train(meters("a"))
