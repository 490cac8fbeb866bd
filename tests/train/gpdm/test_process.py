"""One process against scikit-learn, and the closed-form gradients against finite differences."""

from functools import reduce
from operator import add

import numpy as np
import pytest
import torch
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from rollcast.runtime import RollcastError
from rollcast.train.gpdm import symmetric
from rollcast.train.gpdm.conditioning import approximate, exact
from rollcast.train.gpdm.process import Evidence, Process

KERNELS = ["rbf", "linear", "matern32", "matern52", "rbf+linear", "matern32+matern52", "matern52+rbf+linear"]


class ScaledDotProduct(kernels.DotProduct):
    def __init__(self, scales):
        super().__init__(0.0, "fixed")
        self.scales = scales

    def __call__(self, x, z=None, eval_gradient=False):
        return super().__call__(x / self.scales, None if z is None else z / self.scales)

    def diag(self, x):
        return super().diag(x / self.scales)


def random_process(names, rows=150):
    random, process = np.random.default_rng(1), Process(names, 3, 2).requires_grad_(False)
    for parameter in process.parameters():
        parameter += torch.tensor(random.normal(0, 0.3, parameter.shape))
    x = torch.from_numpy(random.normal(size=(rows, 3)))
    y = x[:, :2].sin() + torch.from_numpy(random.normal(0, 0.1, (rows, 2)))
    return process, Evidence(process.kernel, process.noise(), 1.0, process.scales(), x, y)


def regressors(names, data):
    """One of scikit-learn's for each output."""
    variances, terms = iter(data.kernel.variances().tolist()), []
    for name, lengths in zip(names.split("+"), data.kernel.lengthscales().numpy(), strict=True):
        if name == "linear":
            terms.append(ScaledDotProduct(lengths))
        else:
            smoothness = {"rbf": np.inf, "matern32": 1.5, "matern52": 2.5}[name]
            terms.append(next(variances) * kernels.Matern(lengths, nu=smoothness))
    return [
        GaussianProcessRegressor(
            scale**2 * reduce(add, terms), alpha=scale**2 * data.noise.item(), optimizer=None
        ).fit(data.inputs.numpy(), column)
        for scale, column in zip(data.scales.tolist(), data.targets.T.numpy(), strict=True)
    ]


@pytest.mark.parametrize("names", KERNELS)
def test_likelihood_mean_and_variance_are_scikit_learns(names):
    process, data = random_process(names)
    theirs = regressors(names, data)
    ours = process.negative_log_likelihood(data.inputs, data.targets, block=150)
    constant = data.targets.numel() * np.log(2 * np.pi) / 2
    assert ours + constant == pytest.approx(-sum(it.log_marginal_likelihood_value_ for it in theirs))

    points = torch.cat([data.inputs[:5], 3 * data.inputs[5:20]])
    mean, variance = exact(data).at(points)
    for k, regressor in enumerate(theirs):
        their_mean, deviation = regressor.predict(points.numpy(), return_std=True)
        np.testing.assert_allclose(mean[:, k], their_mean, atol=1e-7)
        np.testing.assert_allclose(variance[:, k], deviation**2, rtol=1e-5)


@pytest.mark.parametrize("names", KERNELS)
def test_gradients_pass_gradcheck(names, small_model, monkeypatch):
    monkeypatch.setattr(symmetric, "_PANEL_ROWS", 2)
    model = small_model(dynamics_kernel=names, observation_kernel=names, block=8, balance=2.5)
    model.forward = model.loss
    keys, values = zip(*((key, it) for key, it in model.named_parameters() if it.numel()), strict=True)

    def loss(*values):
        return torch.func.functional_call(model, dict(zip(keys, values, strict=True)), ())

    assert torch.autograd.gradcheck(loss, values, atol=1e-4, rtol=1e-4, fast_mode=True)


def test_blocks_share_out_every_row_once():
    process, data = random_process("rbf+linear", rows=50)
    parts = [process.negative_log_likelihood(data.inputs[k::4], data.targets[k::4], 50) for k in range(4)]
    assert process.negative_log_likelihood(data.inputs, data.targets, 16) == pytest.approx(sum(parts))


@pytest.mark.parametrize("names", ["rbf+linear", "matern32", "linear"])
def test_as_many_inducing_points_as_rows_give_the_exact_posterior(names):
    data = random_process(names, rows=40)[1]
    for ours, expected in zip(
        *(it.at(2 * data.inputs) for it in (approximate(data, 40), exact(data))), strict=True
    ):
        np.testing.assert_allclose(ours, expected, atol=1e-6)


def test_jitter_mends_a_singular_matrix_and_a_hopeless_one_is_refused():
    factor = symmetric.cholesky(torch.ones(5, 5, dtype=torch.float64))
    np.testing.assert_allclose(factor @ factor.T, 1.0, atol=1e-8)
    with pytest.raises(RollcastError, match="cannot be factorised"):
        symmetric.cholesky(torch.full((3, 3), torch.nan))
