"""Real models, trained on local processes."""

import io
import json
import os
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from rollcast.evaluate import backtest
from rollcast.fleet import Fleet, forecast_fleet, job, processes, train_fleet
from rollcast.runtime import RollcastError, load
from rollcast.tables import forecast_table
from rollcast.train import train
from rollcast.train.progress import Progress

GOOD = ["007", "=A1", "North"]


@pytest.fixture(scope="module")
def made(cli, meters, quick, tmp_path_factory):
    """Three good series, one with a bad cell, and one that is too short."""
    root = tmp_path_factory.mktemp("fleet")
    frame = pd.concat([meters(*GOOD, "typo"), meters("short", rows=9)], ignore_index=True)
    frame = frame.astype({"load": object})
    frame.loc[700, "load"] = "oops"
    made = SimpleNamespace(frame=frame[:600], csv=root / "meters.csv", folder=root / "models")
    frame.to_csv(made.csv, index=False)
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in quick.items()]
    made.output = cli(
        "train", "lstm", made.csv, "--per-series", "--workers=2", "-o", made.folder, *flags, code=1
    )
    made.summary = pd.read_csv(made.folder / "summary.csv", dtype={"series": str}, index_col="series")
    return made


@pytest.fixture
def in_process(monkeypatch):
    """Spares a test the start of a process. `change` may alter each job."""

    def install(change=lambda it: it):
        def run(jobs, _):
            return ((name, job.run(change(it))) for name, it in jobs.items())

        monkeypatch.setattr(processes, "run_on_processes", run)

    return install


def test_bad_series_are_reported_and_the_rest_go_on(made):
    assert made.summary["status"].to_dict() == {
        **dict.fromkeys(["007", "'=A1", "North"], "trained"),
        **dict.fromkeys(["short", "typo"], "failed"),
    }
    assert "line 702, column 'load': 'oops' is not a number" in made.summary.loc["typo", "note"]
    assert "'short' failed: too few rows" in made.output.stderr
    assert "5 series: 2 failed, 3 trained" in made.output.stdout


def test_a_model_is_the_one_that_its_series_gives_alone(made, quick, tmp_path):
    train("lstm", made.csv, tmp_path / "alone", only="North", until="2024-01-07T16:00", **quick)
    assert (made.folder / "North.safetensors").read_bytes() == (tmp_path / "alone").read_bytes()


def test_the_summary_has_the_backtest_of_each_file_on_unseen_rows(made):
    result, row = backtest(made.folder / "007.onnx", made.csv), made.summary.loc["007"]
    assert (result.series, result.forecasts, result.in_sample) == (("007",), 38, 0)
    assert (row["model"], row["forecasts"]) == ("007.onnx", 38)
    assert row["crps"] == pytest.approx(result.scores["model"].crps[0])
    assert row["coverage_90"] == pytest.approx(result.scores["model"].coverage[0.9][0])
    assert row["seasonal_crps"] == pytest.approx(result.scores["seasonal"].crps[0])


def test_a_folder_forecasts_each_series_with_its_own_model(cli, made):
    output = cli("forecast", made.folder, made.csv, "--seed", 0, code=1)
    assert "no model for the series 'typo'" in output.stderr
    together = pd.read_csv(io.StringIO(output.stdout), dtype={"series": str})
    assert together.groupby("series", sort=False)["mean"].mean().tolist() == pytest.approx([0, 10, 20], abs=2)
    alone = forecast_table(load(Fleet(made.folder)["North"]), made.csv, seed=0).summary()
    np.testing.assert_allclose(together["mean"][-3:], alone["mean"])
    assert len(forecast_fleet(made.folder, made.frame, samples=5).paths()) == 3 * 5 * 3


def test_one_model_needs_no_series_column_and_refuses_another_series(made):
    model, own = load(made.folder / "North.onnx"), made.frame[made.frame["meter"] == "North"]
    named, unnamed = (forecast_table(model, it, seed=0).summary() for it in (own, own.drop(columns="meter")))
    pd.testing.assert_frame_equal(named, unnamed)
    with pytest.raises(RollcastError, match="no row is of the series 'North'"):
        forecast_table(model, made.frame[:200])
    with pytest.raises(RollcastError, match="each time has several rows"):
        forecast_table(model, made.frame.rename(columns={"meter": "site"}))


def test_one_model_streams_its_own_series_only(cli, made):
    early = made.frame[made.frame["date"] < "2024-01-01T05:00"]
    bare = early[early["meter"] == "North"].drop(columns="meter")
    mixed, alone = (
        cli("stream", made.folder / "North.onnx", input=it.to_csv(index=False)).stdout for it in (early, bare)
    )
    assert mixed == alone
    assert [json.loads(line)["series"] for line in mixed.splitlines()] == ["North"] * 5
    others = early[:5].to_csv(index=False)
    assert "no line is of" in cli("stream", made.folder / "North.onnx", input=others, code=1).stderr


def test_known_ahead_values_reach_each_model(in_process, meters, quick, tmp_path):
    in_process()
    frame = meters("a", "b").assign(price=lambda it: it["date"].dt.hour % 5)
    run = train_fleet("lstm", frame, tmp_path, future="price", hold_back=0, **quick)
    assert run.summary()["note"].tolist() == ["no rows were left for a backtest"] * 2
    plan = pd.DataFrame({"date": pd.date_range("2024-01-09 08:00", periods=3, freq="h"), "price": 1})
    assert list(forecast_fleet(tmp_path, frame, future=plan).forecasts) == ["a", "b"]
    assert "needs price" in forecast_fleet(tmp_path, frame, future=plan.assign(meter="a")).failures["b"]


def test_a_fleet_of_gpdms(in_process, gpdm, tmp_path):
    in_process()
    run = train_fleet("gpdm", gpdm.csv, tmp_path, series="sequence", only="s0", horizon=3, until="60")
    assert run.summary()[["series", "target", "forecasts"]].values.tolist() == [["s0", it, 8] for it in "abc"]


def test_a_worker_of_another_version_trains_nothing(in_process, meters, quick, tmp_path):
    in_process(lambda it: replace(it, version="0.0"))
    assert "install 0.0 there" in train_fleet("lstm", meters("a"), tmp_path, **quick).failures["a"]


def test_an_interrupted_training_is_not_kept(in_process, meters, quick, tmp_path, monkeypatch):
    in_process()
    monkeypatch.setattr(Progress, "record", lambda self, *_: setattr(self, "stopped", True))
    run = train_fleet("lstm", meters("a"), tmp_path, **quick)
    assert "interrupted" in run.failures["a"]
    assert not run.fleet


def test_a_process_that_dies_costs_one_series(monkeypatch):
    monkeypatch.setattr(processes, "run", lambda it: os._exit(1) if it == "fatal" else it.upper())
    outcomes = dict(processes.run_on_processes({"a": "x", "b": "fatal", "c": "y"}, workers=1))
    assert outcomes == {"a": "X", "b": "its process died, perhaps for lack of memory", "c": "Y"}


def test_processes_end_when_the_command_is_killed():
    program = """
import time
from rollcast.fleet import processes
processes.run = lambda job: print("working", flush=True) or time.sleep(600)
list(processes.run_on_processes({"a": None}, 1))
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True) as command:
        assert command.stdout.readline() == "working\n"
        command.kill()
        assert command.communicate(timeout=120)[0] == ""  # the pipe closes when its last writer has ended


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--per-series"], "give --series"),
        (["--series=meter", "--workers=2"], "only used with --per-series"),
        (["--series=meter", "--per-series", "--target=lod"], "did you mean 'load'"),
        (["--series=meter", "--per-series", "--resample=1x"], "no series can be read"),
        (["--series=meter", "--per-series", "--until=2024-01-05", "--hold-back=0.1"], "give one of them"),
        (["--series=meter", "--per-series", "--workers=2", "--scheduler=x"], "give one of them"),
    ],
)
def test_a_mistake_in_the_command_is_one_line(cli, made, tmp_path, flags, message):
    (line,) = cli("train", "lstm", made.csv, "-o", tmp_path / "new", *flags, code=1).stderr.splitlines()
    assert message in line
    assert not (tmp_path / "new").exists()
