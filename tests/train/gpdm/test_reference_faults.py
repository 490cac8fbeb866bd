"""Mistakes that are easy to make in a GPDM. Each test holds the right value."""

import numpy as np
import pytest
import torch

from rollcast.train import train
from rollcast.train.gpdm.conditioning import exact
from rollcast.train.gpdm.process import Process


@torch.no_grad()
def test_the_prior_variance_is_the_kernels_diagonal(small_model):
    model = small_model(observation_kernel="matern32+matern52")
    model.observation.kernel.variances.assign(torch.tensor([1.5, 0.75]))
    data = model.evidence()[1]
    far = exact(data).at(torch.full((1, 2), 1e3, dtype=torch.float64))[1]
    np.testing.assert_allclose(far[0], 2.25 * data.scales**2, rtol=1e-6)
    at_training_points = exact(data).at(data.inputs)[1]
    assert (at_training_points > 0).all() and (at_training_points < data.noise * data.scales**2).all()


def test_a_points_variance_does_not_depend_on_its_batch(gpdm):
    states = np.random.default_rng(0).normal(size=(45, gpdm.model.spec.state_size))
    np.testing.assert_allclose(
        gpdm.model.dynamics(states)[1][7], gpdm.model.dynamics(states[7])[1], rtol=1e-6
    )


def test_the_best_output_scale_is_that_of_maximum_likelihood():
    random, process = np.random.default_rng(0), Process("rbf", 2, 1).requires_grad_(False)
    x, y = (torch.from_numpy(random.normal(size=(30, width))) for width in (2, 1))
    gram = process.kernel(x, x) + process.noise() * torch.eye(30)
    best, losses = (y.T @ torch.linalg.solve(gram, y) / 30).sqrt()[0], []
    for factor in 0.99, 1.0, 1.01:
        process.scales.assign(factor * best)
        losses.append(process.negative_log_likelihood(x, y, 30))
    assert np.argmin(losses) == 1


@torch.no_grad()
def test_the_loss_gains_nothing_from_shrinking_the_latents_or_the_noise(small_model):
    model = small_model()
    before = model.loss().item()
    model.points *= 1e-2
    assert model.loss().item() == pytest.approx(before, rel=1e-6)
    # Readings that are linear in the latents can be interpolated, so only the prior holds the noise up.
    model.values[:, :3] = model.latents() @ torch.tensor([[1.0, 0, 1], [0, 1, 1]]).double()
    losses = []
    for noise in 1e-2, 1e-4, 2e-6:
        model.observation.noise.assign(torch.tensor(noise))
        losses.append(model.loss())
    assert np.argmin(losses) == 1


def test_the_observation_noise_is_learned_in_the_tables_units(gpdm):
    latents = gpdm.checkpoint.forecaster.sampler.model.latents().numpy()
    (mean, quiet), (_, noisy) = (gpdm.model.observe(latents, noise) for noise in (False, True))
    errors = mean - gpdm.frame[["a", "b", "c"]].to_numpy()
    assert (np.abs(errors.mean(0)) < 0.02).all() and (errors.std(0) < 0.08).all()  # `b` swings about 10
    assert (
        np.abs(np.log2(np.sqrt(noisy - quiet) / 0.05)) < 1
    ).all()  # outputs share one ratio to their scale


def test_draws_are_fed_back_so_that_paths_part(gpdm, cycle):
    latents = gpdm.model.forecast(cycle(0, 10), horizon=200, samples=300, seed=0).latents
    spread = np.sqrt(latents.var(0).sum(1))
    assert spread[-20:].mean() > 1.2 * spread[:3].mean()


@pytest.mark.parametrize(("dynamics", "order"), [("delta", 1), ("full", 1), ("full", 2)])
def test_each_form_of_the_dynamics_follows_the_cycle(gpdm, cycle, dynamics, order):
    table = {"series": "sequence", "time": "frame", "horizon": 6}
    checkpoint = train(
        "gpdm", gpdm.frame, dynamics=dynamics, order=order, latent=3, block=64, window=4, **table
    )
    rows = cycle(1, 16)
    assert np.abs(checkpoint.model().forecast(rows[:10], seed=0).mean - rows[10:]).max() < 0.25


@pytest.mark.parametrize(("order", "delta"), [(1, False), (2, True)])
def test_transitions_stay_within_sequences_of_unequal_length(small_model, order, delta):
    model = small_model(lengths=[4, 7, 5], order=order, delta=delta)
    x = torch.tensor(
        [[100 * run + row, 0.0] for run, length in enumerate([4, 7, 5]) for row in range(length)]
    )
    inputs, targets = model.transitions(x.double())
    assert len(inputs) == 16 - 3 * order
    assert (targets[:, 0] == (1 if delta else inputs[:, 0] + 1)).all()
    assert order == 1 or (inputs[:, 2] == 1).all()


@pytest.mark.parametrize("phase", [0.15, 2.0, 4.4])
def test_a_rollout_starts_from_readings_that_training_never_saw(gpdm, cycle, phase):
    rows = cycle(phase, 16)
    assert np.abs(gpdm.model.forecast(rows[:10], seed=0).mean - rows[10:]).max() < 0.15
