"""The generator: its bits, its distribution, and independence along every axis."""

import numpy as np
import pytest
import torch
from scipy import stats

from rollcast.runtime.seeds import series_seeds
from rollcast.train.draws import dropout_mask, mix, normal
from rollcast.train.forecaster import make_draws

AXES = {"steps": 0, "seeds": 1, "units": 2, "paths": 3}


def draws_of(seeds, paths, steps=1):
    return make_draws(torch.as_tensor(seeds), torch.arange(paths), torch.tensor(steps), torch.tensor(2))


def normals(seeds=range(20), paths=250, steps=20, width=20, stream=1):
    draws = draws_of(list(seeds), paths, steps)
    return normal(draws, stream, draws.steps, width)[..., 1:].double().numpy()


@pytest.fixture(scope="module")
def z():
    return normals()  # two million


def assert_uncorrelated(left, right):
    assert abs(np.corrcoef(left.ravel(), right.ravel())[0, 1]) < 4.5 / np.sqrt(left.size)


def test_the_words_are_splitmix64s():
    """The published outputs for a state of zero."""
    words = mix(torch.arange(1, 4) * -7046029254386353131).numpy().view(np.uint64)
    assert words.tolist() == [0xE220A8397B1DCDAF, 0x6E789E6AA1B965F4, 0x06C45D188009454F]


def test_draws_are_normal(z):
    counts = np.histogram(stats.norm.cdf(z), 1000, (0, 1))[0]
    assert 1e-4 < stats.chisquare(counts).pvalue < 1 - 1e-4
    assert stats.kstest(z.ravel(), "norm").pvalue > 1e-4


@pytest.mark.parametrize("bound", [2, 3, 4, 4.5])
def test_both_tails_are_filled(z, bound):
    for count in (z > bound).sum(), (z < -bound).sum():
        assert stats.binomtest(int(count), z.size, stats.norm.sf(bound)).pvalue > 1e-4


@pytest.mark.parametrize("axis", AXES)
@pytest.mark.parametrize("lag", [1, 2, 7])
def test_neighbours_are_independent(z, axis, lag):
    along = np.moveaxis(z, AXES[axis], 0)
    left, right = along[:-lag], along[lag:]
    assert_uncorrelated(left, right)
    assert_uncorrelated(left**2, right**2)
    cells = np.histogram2d(*(stats.norm.cdf(it[::2].ravel()) for it in (left, right)), 16, [(0, 1)] * 2)[0]
    assert stats.chisquare(cells.ravel()).pvalue > 1e-4


def test_streams_are_independent(z):
    assert_uncorrelated(z, normals(stream=2))


def test_no_series_of_one_seed_repeats_a_series_of_the_next():
    seeds = np.concatenate([series_seeds(seed, 50) for seed in range(50)])
    paths = normals(seeds, paths=4, steps=4, width=1).transpose(1, 3, 0, 2).reshape(-1, 4)
    assert len(np.unique(paths, axis=0)) == len(paths)


@pytest.mark.parametrize("rate", [0.02, 0.1, 0.5])
def test_masks_drop_units_independently_at_their_rate(rate):
    draws = draws_of(list(range(40)), 500)
    mask = dropout_mask(draws, 0, 30, rate).numpy()
    assert (mask[..., 0] == 1).all()  # the mean rollout
    dropped = mask[..., 1:] == 0
    assert stats.binomtest(int(dropped.sum()), dropped.size, rate).pvalue > 1e-4
    assert mask[..., 1:].mean() == pytest.approx(1, abs=0.01)
    between_units = np.corrcoef(dropped.transpose(1, 0, 2).reshape(30, -1)) - np.eye(30)
    assert np.abs(between_units).max() < 5 / np.sqrt(40 * 500)
    assert_uncorrelated(dropped[1:], dropped[:-1])
    assert_uncorrelated(dropped[..., 1:], dropped[..., :-1])
    assert_uncorrelated(dropped, normal(draws, 1, draws.steps, 30)[0, ..., 1:].numpy())
