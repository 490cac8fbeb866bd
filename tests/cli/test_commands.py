"""The commands from a table to a forecast."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from rollcast.cli import main


@pytest.mark.parametrize("name", ["", *main.list_commands(None), "train lstm", "train gpdm"])
def test_help_has_an_example(cli, name):
    example = cli(*name.split(), "--help").output.partition("Example")[2]
    assert f"rollcast {name}" in example


def test_train_export_forecast(cli, lstm, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    trained = cli("train", "lstm", lstm.csv, "--steps", 5, "-o", "m.safetensors", "--plots", "pictures")
    assert "validation CRPS: load" in trained.stdout
    assert "1,200 rows" in trained.stderr
    assert "matches PyTorch" in cli("export", "m.safetensors", "-o", "m.onnx").output
    assert "matches m.safetensors" in cli("verify", "m.onnx", "--against", "m.safetensors").output
    cli("forecast", "m.onnx", lstm.csv, "--seed", 0, "-o", "f.csv", "--paths", "p.csv", "--plot", "f.png")
    summary, paths = pd.read_csv("f.csv", parse_dates=["time"]), pd.read_csv("p.csv")
    assert list(summary.time) == list(pd.date_range("2024-02-20", periods=24, freq="h"))
    np.testing.assert_allclose(summary["mean"], paths.groupby("time").value.mean())
    for picture in "f.png", "pictures/loss.png":
        assert (tmp_path / picture).read_bytes().startswith(b"\x89PNG")


def test_forecast_prints_pythons_paths(cli, lstm):
    table = pd.read_csv(io.StringIO(cli("forecast", lstm.onnx, lstm.csv, "--seed", 4).stdout))
    forecast = lstm.model.forecast(lstm.frame.load, end=lstm.frame.date.iloc[-1], seed=4)
    np.testing.assert_allclose(table["q0.95"], forecast.quantile(0.95)[:, 0], rtol=1e-5)


def test_inspect(cli, mixed):
    text = cli("inspect", mixed.onnx).output
    assert {"targets: sales, meter", "past: rain", "future: price", "horizon: 4"} <= set(text.splitlines())
    assert json.loads(cli("inspect", mixed.onnx, "--json").output)["format"] == 1


@pytest.mark.parametrize("kind", ["mixed", "gpdm"])
def test_bench(cli, request, kind):
    path = request.getfixturevalue(kind).onnx
    figures = json.loads(cli("bench", path, "--seconds", 0, "--series", 2, "--json").output)
    assert 0 < figures["p50_ms"] <= figures["p90_ms"] <= figures["p99_ms"]
    assert {"series_per_second", "load_ms", "peak_memory_mb"} <= set(figures)
