"""A model that rollcast has never met needs its own modules and one line in the registry."""

import sys
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from torch import Tensor, nn

from rollcast.evaluate import backtest
from rollcast.export import compare, export
from rollcast.runtime import load, verify
from rollcast.train import registry, train
from rollcast.train.draws import Draws, normal
from rollcast.train.options import TrainOptions
from rollcast.train.recipe import Recipe, Sampler
from rollcast.train.recurrence import Recurrence


@dataclass(frozen=True)
class Config:
    memory: float


class Step(nn.Module):
    def __init__(self, memory):
        super().__init__()
        self.memory = memory

    def forward(self, state: list[Tensor], inputs: list[Tensor], shared: list[Tensor]):
        value = self.memory * state[0] + inputs[0]
        return [value], [value]


class Autoregression(Sampler):
    """y[t] = memory y[t - 1] + noise, for one column. Calibration finds the size of the noise."""

    def __init__(self, config):
        super().__init__(config, window=1)
        self.loop = Recurrence(Step(config.memory))

    def forward(self, history: Tensor, end: Tensor, future: Tensor, state: Tensor, draws: Draws):
        noise = normal(draws, 0, draws.steps, 1) * draws.noise
        last = torch.where(torch.isnan(history), 0.0, history).float() + 0 * noise[0]
        return self.loop([last], [noise], [last])[1]


def fit(data, options, progress):
    values = data.fitting[0][:, 0]
    return Autoregression(Config(float(values[1:] @ values[:-1] / (values @ values))))


RECIPE = Recipe(fit, lambda model, *_: model, lambda config: Autoregression(Config(**config)))


@pytest.fixture
def registered(monkeypatch):
    monkeypatch.setitem(sys.modules, "ar.options", SimpleNamespace(Options=TrainOptions, __spec__=None))
    monkeypatch.setitem(sys.modules, "ar.recipe", SimpleNamespace(RECIPE=RECIPE, __spec__=None))
    monkeypatch.setitem(registry.MODELS, "ar", "ar")


@pytest.mark.parametrize("suffix", ["onnx", "pt"])
def test_it_trains_exports_verifies_backtests_and_streams(registered, tmp_path, suffix):
    level = 50 + np.convolve(np.random.default_rng(0).normal(size=2000), 0.8 ** np.arange(40))[:2000]
    frame = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=2000, freq="min"), "level": level})
    train("ar", frame[:1600], tmp_path / "ar.safetensors", horizon=3)
    model = load(export(tmp_path / "ar.safetensors", tmp_path / f"ar.{suffix}").path)
    assert max(verify(model), compare(model, tmp_path / "ar.safetensors")) < 1e-4

    forecast = model.forecast([60.0], samples=2000, seed=0)
    np.testing.assert_allclose(forecast.mean[:, 0], 50 + 10 * 0.8 ** np.arange(1, 4), atol=0.6)
    assert forecast.std[0, 0] == pytest.approx(1, abs=0.15)
    assert backtest(model, frame).scores["model"].coverage[0.9] == pytest.approx(0.9, abs=0.05)

    stream = model.stream(seed=0)
    steps = [stream.update(value, time) for time, value in frame[1600:].itertuples(index=False)]
    held = [step.lower[0] <= value <= step.upper[0] for step, value in zip(steps, level[1601:], strict=False)]
    assert np.mean(held) == pytest.approx(0.9, abs=0.04)
