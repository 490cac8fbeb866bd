"""Dropout, and the noise of a path."""

import copy

import numpy as np
import pytest
import torch

from rollcast.export import export
from rollcast.runtime import load
from rollcast.train.lstm import network
from rollcast.train.lstm.noise import SLOPES, NoiseShape

END = np.datetime64("2024-02-15T00:00")


@pytest.mark.parametrize("site", ["before the decoder", "before the head", "neither"])
def test_each_dropout_site_changes_the_exported_output(lstm, tmp_path, monkeypatch, site):
    sampler, drawn = lstm.checkpoint.forecaster.sampler, network.dropout_mask
    early = torch.arange(sampler.mask_size)[:, None] < sampler.code_size
    live = {"before the decoder": early, "before the head": ~early, "neither": early & ~early}[site]
    monkeypatch.setattr(network, "dropout_mask", lambda *it: torch.where(live, drawn(*it), 1.0))
    model = load(export(lstm.checkpoint, tmp_path / "model.onnx").path)
    paths = model.forecast(lstm.frame.load, end=END, uncertainty="model", seed=0).samples
    assert ((np.ptp(paths, axis=0) > 1e-5 * paths[0]) == (site != "neither")).all()


def test_a_path_keeps_one_mask_for_all_its_steps(lstm):
    """With one live unit in the head, a path is moved at every step or at none."""
    checkpoint = copy.deepcopy(lstm.checkpoint)
    with torch.no_grad():
        checkpoint.forecaster.sampler.head.weight[:] = 0
        without = checkpoint.model().forecast(lstm.frame.load, end=END, uncertainty="none").samples
        checkpoint.forecaster.sampler.head.weight[0, 0] = 100
        checkpoint.forecaster.widening[:] = 1
    paths = checkpoint.model().forecast(lstm.frame.load, end=END, uncertainty="model", seed=0).samples
    unmoved = np.isclose(paths, without, rtol=1e-6)[..., 0]
    assert 2 <= unmoved.all(1).sum() <= 25
    assert (unmoved.all(1) == unmoved.any(1)).all()


def test_shaped_noise_rises_with_z_and_has_mean_zero():
    z = torch.special.ndtri((torch.arange(200_000) + 0.5) / 200_000)
    slopes = torch.rand(5, SLOPES, generator=torch.Generator().manual_seed(0)) * 2 - 1
    noise = NoiseShape()(slopes, z[None])
    assert (noise[:, ::100].diff() > 0).all()
    assert noise.mean(1).abs().max() < 1e-3
    torch.testing.assert_close(NoiseShape()(torch.zeros(SLOPES), z[None]), z, atol=1e-4, rtol=0)
