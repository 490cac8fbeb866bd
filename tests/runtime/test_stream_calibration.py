import numpy as np
import pytest
from scipy import stats

from rollcast.runtime.stream_calibration import Surprise, Widths, threshold

LIMIT = threshold(0.002)


def scores(readings, law=stats.norm):
    """readings: (rows, targets), each forecast by the quantiles of `law`."""
    quantiles = np.tile(law.ppf([[0.05], [0.5], [0.95]]), readings.shape[1])
    surprise = Surprise(readings.shape[1])
    return np.array([surprise.score(quantiles, row, LIMIT)[0] for row in readings])


@pytest.mark.parametrize(
    ("law", "targets"), [(stats.norm, 1), (stats.t(3), 1), (stats.t(5), 8), (stats.expon, 1)]
)
def test_ordinary_scores_are_as_rare_as_normal_draws(law, targets):
    found = scores(law.rvs(size=(4000, targets), random_state=0), law)
    assert np.mean(found > 1.96) == pytest.approx(0.05, abs=0.02)
    assert np.mean(found > LIMIT) < 0.005


def test_a_spike_raises_one_alarm_and_a_drift_is_found():
    readings = np.random.default_rng(0).normal(size=(1000, 1)).clip(-2.5, 2.5)
    readings[400], readings[700:730] = 1e25, readings[700:730] * 0.2 + 2
    found = scores(readings)
    assert np.isfinite(found).all()
    assert np.flatnonzero(found[:700] > LIMIT).tolist() == [400]
    assert (found[700:730] > LIMIT).any()


def test_a_lasting_change_of_noise_stops_raising_alarms():
    readings = np.random.default_rng(0).normal(size=(1500, 1))
    readings[500:] *= 5
    alarms = scores(readings) > LIMIT
    assert alarms[500:520].any()
    assert alarms[1000:].mean() < 0.01


def test_the_score_names_its_target_and_passes_over_missing_ones():
    quantiles = np.array([[-1, 990, 7], [0, 1000, 7], [1, 1010, 7]])
    assert Surprise(3).score(quantiles, np.array([np.nan, 1001, 7]), LIMIT)[0] < 1
    assert Surprise(3).score(quantiles, np.array([9, 1020, 7]), LIMIT)[1] == 0
    assert Surprise(3).score(quantiles, np.array([0, 1000, 7.1]), LIMIT)[1] == 2
    assert Surprise(3).score(quantiles, np.full(3, np.nan), LIMIT) == (0, None)


def test_sure_zeros_do_not_narrow_the_other_intervals():
    widths, night, day = Widths(1), np.zeros((3, 1)), np.array([[1.0], [2.0], [4.0]])
    for _ in range(100):
        widths.learn(night, np.zeros(1), 0.9)
    assert np.ravel(widths.bounds(day)).tolist() == [1, 4]


def test_bounds_stay_finite_when_every_reading_misses():
    widths, quantiles = Widths(1), np.array([[-1.0], [0.0], [1.0]])
    for _ in range(5000):
        widths.learn(quantiles, np.array([1e30]), 0.9)
    assert np.isfinite(widths.bounds(quantiles)).all()
