"""Simulated tables and small trained models that the whole suite shares."""

import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from click.testing import CliRunner

from rollcast.cli import main
from rollcast.export import export
from rollcast.runtime import load
from rollcast.train import train

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
torch.set_num_threads(1)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session")
def data_dir():
    return Path(os.environ.get("ROLLCAST_DATA", "data"))


@pytest.fixture(scope="session")
def cli():
    """Runs a command in this process, and checks its exit code."""

    def run(*arguments, code=0, input=None):
        result = CliRunner().invoke(main, list(map(str, arguments)), input=input, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return run


@pytest.fixture(scope="session")
def make_model(tmp_path_factory):
    """Trains and exports. The result has the frame, its CSV, the checkpoint, both files and the model."""

    def make(kind, frame, **options):
        folder = tmp_path_factory.mktemp(kind)
        made = SimpleNamespace(frame=frame, csv=folder / "table.csv", onnx=folder / "model.onnx")
        made.weights = folder / "model.safetensors"
        frame.to_csv(made.csv, index=False)
        made.checkpoint = train(kind, frame, made.weights, **options)
        export(made.weights, made.onnx)
        made.model = load(made.onnx)
        return made

    return make


@pytest.fixture(scope="session")
def lstm(make_model):
    """Hourly `load` from 2024-01-01 for 50 days, trained on the first 40, with --log and a horizon of 6."""
    random, hours = np.random.default_rng(0), np.arange(50 * 24)
    drift = np.convolve(random.normal(0, 0.1, len(hours)), 0.8 ** np.arange(30))[: len(hours)]
    load = 100 * np.exp(0.6 * np.sin(hours * 2 * np.pi / 24) + drift)
    frame = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=len(hours), freq="h"), "load": load})
    return make_model("lstm", frame, log=True, horizon=6, until="2024-02-10", steps=60)


@pytest.fixture(scope="session")
def gpdm(make_model):
    """Three noisy channels `a`, `b`, `c` of a cycle, in sequences `s0` to `s2` by `frame`; horizon 6."""
    random, parts = np.random.default_rng(0), []
    for number, length in enumerate([70, 55, 62]):
        phase = 0.3 * np.arange(length) + 2 * number
        channels = np.stack([np.sin(phase), 3 * np.cos(phase) + 10, np.sin(2 * phase)], 1)
        part = pd.DataFrame(channels + random.normal(0, 0.05, channels.shape), columns=["a", "b", "c"])
        parts.append(part.assign(sequence=f"s{number}", frame=np.arange(length)))
    return make_model("gpdm", pd.concat(parts, ignore_index=True), series="sequence", time="frame", horizon=6)


@pytest.fixture(scope="session")
def mixed(make_model):
    """A two-layer LSTM with targets `sales` and `meter` (near 1e9), past `rain` and known `price`."""
    random, rows = np.random.default_rng(0), 500
    price, rain = random.uniform(1, 3, rows), random.normal(size=rows)
    frame = pd.DataFrame(
        {
            "date": pd.date_range("2024-01-01", periods=rows, freq="h"),
            "rain": rain,
            "sales": random.poisson(20 / price**2),
            "price": price,
            "meter": 1e9 + np.roll(rain, 1) + random.normal(0, 0.2, rows),
        }
    )
    sizes = {"encoder_units": 16, "encoder_layers": 2, "decoder_layers": 2, "dropout": 0.3}
    return make_model("lstm", frame, past="rain", future="price", horizon=4, steps=40, **sizes)
