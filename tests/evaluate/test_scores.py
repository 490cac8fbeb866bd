import numpy as np
import pytest
import scoringrules

from rollcast.evaluate import Origins, covered, crps, last_value, seasonal
from rollcast.evaluate.baselines import strongest_period
from rollcast.evaluate.tally import Tally
from rollcast.runtime.clock import Clock
from rollcast.runtime.seasons import calendar_periods

RANDOM = np.random.default_rng(0)
SAMPLES, TRUTH = RANDOM.gamma(2, size=(30, 25, 4, 2)), RANDOM.gamma(2, size=(30, 4, 2))


def test_crps_agrees_with_scoringrules():
    expected = scoringrules.crps_ensemble(TRUTH, np.moveaxis(SAMPLES, 1, -1), estimator="fair")
    np.testing.assert_allclose(crps(SAMPLES, TRUTH), expected)
    np.testing.assert_allclose(crps(SAMPLES + 1e9, TRUTH + 1e9), expected, atol=1e-6)
    np.testing.assert_allclose(crps(SAMPLES[:, :1], TRUTH), np.abs(SAMPLES[:, 0] - TRUTH))


def test_a_missing_reading_has_no_score():
    samples, truth = np.arange(19.0).reshape(19, 1, 1).repeat(3, 2), np.array([[np.nan, 9, 18.5]])
    np.testing.assert_equal(covered(samples, truth, 0.9), [[np.nan, 1, 0]])
    assert np.isnan(crps(samples, truth)).tolist() == [[True, False, False]]


@pytest.mark.parametrize("absent", [0, 0.3])
def test_the_tally_agrees_with_independent_scores(absent):
    random = np.random.default_rng(1)
    samples = np.where(random.random(SAMPLES.shape) < absent, np.nan, SAMPLES)
    truth = np.where(random.random(TRUTH.shape) < absent, np.nan, TRUTH)
    tally = Tally(3, 4, 2)
    for part in (slice(7), slice(7, None)):
        tally.add(samples[part], truth[part], (np.arange(30) // 10)[part])
    each = np.empty(truth.shape)
    for where in np.ndindex(truth.shape):
        members = np.moveaxis(samples, 1, -1)[where]
        each[where] = scoringrules.crps_ensemble(truth[where], members[~np.isnan(members)], estimator="fair")
    lower, upper = np.nanquantile(samples, [0.1, 0.9], 1, method="weibull") + 0 * truth
    found = tally.by_step()
    np.testing.assert_allclose(found.crps, np.nanmean(each, 0))
    np.testing.assert_allclose(found.rmse**2, np.nanmean((np.nanmean(samples, 1) - truth) ** 2, 0))
    np.testing.assert_allclose(found.mae, np.nanmean(np.abs(np.nanmedian(samples, 1) - truth), 0))
    np.testing.assert_allclose(found.width[0.8], np.nanmean(upper - lower, 0))
    np.testing.assert_allclose(
        found.coverage[0.8], np.nanmean(((lower <= truth) & (truth <= upper)) + 0 * truth, 0)
    )
    np.testing.assert_allclose(tally.overall().crps, np.nanmean(each, (0, 1)))
    np.testing.assert_allclose(tally.by_series(), np.nanmean(each.reshape(3, 40, 2), 1))


def test_the_seasonal_baseline_looks_only_back_and_within_its_series():
    origins = Origins(np.arange(100.0)[:, None], np.array([50]), starts=43)
    expected = [[47, 48, 49, 47], [44, 45, 46, 44], [np.nan, np.nan, 43, np.nan]]
    np.testing.assert_equal(seasonal(origins, 4, period=3, cycles=3)[0, ..., 0], expected)


def test_the_last_value_baseline_is_calibrated_on_a_random_walk():
    walk = np.random.default_rng(0).normal(size=(20_000, 1)).cumsum(0)
    origins = Origins(walk, np.arange(400, 19_990, 13))
    members = last_value(origins, 5)
    np.testing.assert_allclose(members.mean(1), origins.before(np.ones(5, int)), atol=1e-9)
    assert covered(members, origins.ahead(5), 0.8).mean(0) == pytest.approx(0.8, abs=0.04)


def test_the_last_value_baseline_skips_gaps_and_widens_on_a_short_history():
    members = last_value(Origins(np.array([[1], [3], [np.nan], [99]]), np.array([3])), 4)[0, ..., 0]
    np.testing.assert_allclose(np.nanmean(members, 0), 3)
    np.testing.assert_allclose(np.nanmax(members, 0), 3 + 2 * np.sqrt([1, 2, 3, 4]))


def test_a_period_is_found_only_where_there_is_one():
    noise = np.random.default_rng(0).normal(size=(600, 2))
    assert strongest_period(0.3 * noise + np.sin(np.arange(600) * 2 * np.pi / 17)[:, None]) == 17
    assert [strongest_period(it) for it in (noise, noise.cumsum(0), np.ones((50, 1)))] == [None] * 3


@pytest.mark.parametrize(
    ("minutes", "periods"), [(10, [144, 1008]), (7, [1440]), (11, []), (1440, [7]), (10_080, [52])]
)
def test_calendar_periods(minutes, periods):
    assert calendar_periods(Clock(minutes * 60_000_000, "us")) == periods


def test_calendar_periods_of_months_and_of_an_index():
    clocks = [Clock(1, "M"), Clock(3, "M"), Clock(12, "M"), Clock()]
    assert list(map(calendar_periods, clocks)) == [[12], [4], [], []]
