"""The exported rollout and maps of the shared model."""

import numpy as np
import pytest

from rollcast.export import export
from rollcast.runtime import load


def width(forecast):
    lower, upper = forecast.interval(0.9)
    return upper - lower


@pytest.fixture(scope="module")
def state(gpdm):
    before, now = gpdm.checkpoint.forecaster.sampler.model.latents().numpy()[20:22]
    return np.concatenate([now, now - before])


def test_the_mean_rollout_from_a_state_is_the_two_maps_in_turn(gpdm, state):
    forecast = gpdm.model.forecast(state=state, samples=1, uncertainty="none")
    for latent, reading in zip(forecast.latents[0], forecast.samples[0], strict=True):
        following = gpdm.model.dynamics(state)[0]
        state = np.concatenate([following, following - state[: len(following)]])
        np.testing.assert_allclose(latent, following, atol=1e-3)
        np.testing.assert_allclose(reading, gpdm.model.observe(following)[0], atol=1e-3)


@pytest.mark.parametrize("uncertainty", ["model", "full"])
def test_the_first_latent_step_has_the_dynamics_variance(gpdm, state, uncertainty):
    latents = gpdm.model.forecast(
        state=state, horizon=1, samples=8000, seed=0, uncertainty=uncertainty
    ).latents
    variance = gpdm.model.dynamics(state, noise=uncertainty == "full")[1]
    np.testing.assert_allclose(latents[:, 0].var(0), variance, rtol=0.06)


def test_intervals_hold_on_new_sequences(gpdm, cycle):
    random = np.random.default_rng(1)
    rows = np.stack([cycle(phase, 16) for phase in random.uniform(0, 6.3, 200)])
    rows += random.normal(0, 0.05, rows.shape)
    lower, upper = gpdm.model.forecast(rows[:, :10], seed=0).interval(0.9)
    held = ((lower <= rows[:, 10:]) & (rows[:, 10:] <= upper)).mean()
    assert 0.86 < held < 0.98  # only 37 rows calibrated them


def test_a_given_state_overrides_the_history(gpdm, cycle, state):
    alone = gpdm.model.forecast(state=state, seed=0).samples
    np.testing.assert_allclose(gpdm.model.forecast(cycle(0, 10) + 50, state=state, seed=0).samples, alone)


@pytest.mark.parametrize("suffix", [".onnx", ".pt"])
@pytest.mark.parametrize(("graph", "method"), [("dynamics", "dynamics"), ("observation", "observe")])
def test_a_map_exports_alone(gpdm, tmp_path, graph, method, suffix):
    alone = load(export(gpdm.weights, tmp_path / f"map{suffix}", graph=graph).path)
    points = np.random.default_rng(0).normal(size=(20, alone.spec.state_size))
    np.testing.assert_allclose(getattr(alone, method)(points), getattr(gpdm.model, method)(points), atol=1e-4)


@pytest.mark.parametrize("lost", [np.s_[3:7], np.s_[:, 1], np.s_[-2:], np.s_[:-3]])
def test_missing_frames_and_channels_are_bridged(gpdm, cycle, lost):
    rows = cycle(1, 16)
    history = rows[:10].copy()
    history[lost] = np.nan
    assert np.abs(gpdm.model.forecast(history, seed=0).mean - rows[10:]).max() < 0.3


def test_one_reading_of_one_channel_leaves_the_state_in_doubt(gpdm, cycle):
    usual, blind = (gpdm.model.forecast(it, seed=0) for it in (cycle(1, 10), [[0.0, np.nan, np.nan]]))
    assert (width(blind).mean(0) > 3 * width(usual).mean(0)).all()


def test_a_past_spike_is_ignored(gpdm, cycle):
    rows = cycle(1, 16)
    rows[6, 0] = 1e6
    forecast = gpdm.model.forecast(rows[:10], seed=0)
    assert np.abs(forecast.mean - rows[10:]).max() < 0.15 and width(forecast).max() < 1


def test_a_channel_at_a_new_level_is_followed_and_leaves_the_others_alone(gpdm, cycle):
    rows = cycle(1, 16) + np.array([0, 0, 360])
    errors = np.abs(gpdm.model.forecast(rows[:10], uncertainty="none").mean - rows[10:]).max(0)
    assert (errors < [0.2, 0.5, 1.5]).all()


@pytest.mark.parametrize(("gain", "offset"), [(1, 0), (3, 0), (1, 100), (1e6, 0), (-1e25, 0)])
def test_far_and_long_rollouts_are_finite_and_no_narrower(gpdm, cycle, gain, offset):
    usual = width(gpdm.model.forecast(cycle(1, 10), samples=400, seed=0))
    forecast = gpdm.model.forecast(gain * cycle(1, 10) + offset, horizon=60, samples=400, seed=0)
    assert np.isfinite(forecast.samples).all() and np.isfinite(forecast.latents).all()
    assert (width(forecast)[6:].mean(0) > 0.95 * usual.mean(0)).all()
