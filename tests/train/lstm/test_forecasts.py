"""What users expect of the LSTM, on simulated series whose right answer is known."""

import numpy as np
import pandas as pd
import pytest

from examples.simulate import household
from rollcast.evaluate import backtest, covered
from rollcast.train import train

ROWS = 1500
TIMES = pd.date_range("2024-01-01", periods=ROWS, freq="h")
DAY = np.sin(np.arange(ROWS) * 2 * np.pi / 24)


def noise(seed=0, memory=0.0):
    return np.convolve(np.random.default_rng(seed).normal(size=ROWS), memory ** np.arange(100))[:ROWS]


def fitted(frame, **options):
    options = {"horizon": 6, "steps": 50, "until": "2024-02-11"} | options
    return train("lstm", frame, **options).model()


def scored(columns, **options):
    frame = pd.DataFrame({"time": TIMES, **columns})
    return backtest(fitted(frame, **options), frame, stride=3)


def paths_from(model, values, origins, rows, **request):
    history = np.stack([values[at - rows : at] for at in origins]).reshape(len(origins), rows, -1)
    samples = model.forecast(history, end=TIMES[origins - 1], seed=0, **request).samples
    return samples, np.stack([values[at : at + samples.shape[2]] for at in origins]).reshape(
        samples[:, 0].shape
    )


def test_it_is_calibrated_and_beats_both_baselines(lstm):
    result = backtest(lstm.model, lstm.frame)
    assert result.scores["model"].coverage[0.9] == pytest.approx(0.9, abs=0.06)
    assert not result.loses_to("load")


def test_known_ahead_and_past_columns_are_used():
    price, rain = noise(1), noise(2)
    columns = {"price": price, "rain": rain, "y": 3 * price + 2 * np.roll(rain, 1) + 0.3 * noise()}
    errors = scored(columns, future="price", past="rain").by_step["model"].rmse[:, 0]
    assert errors[0] < 0.45  # the noise alone is 0.3
    assert errors[1:].max() < 2.3  # and with unknown rain 2.02


def test_a_trend_is_followed_beyond_the_training_range():
    scores = scored({"y": 0.3 * np.arange(ROWS) + 2 * DAY + 0.5 * noise()}).scores["model"]
    assert scores.rmse < 0.8
    assert scores.coverage[0.9] > 0.82


def test_a_level_and_scale_never_seen(lstm):
    values = lstm.frame.load.to_numpy()
    usual, moved = (paths_from(lstm.model, it, np.array([1100]), 600)[0] for it in (values, 1000 * values))
    np.testing.assert_allclose(moved.mean(1), 1000 * usual.mean(1), rtol=0.05)


@pytest.mark.parametrize("log", [False, True])
def test_solar_output_is_never_negative(log):
    solar = np.maximum(DAY, 0).round(6) * np.exp(0.2 * noise(0, 0.7))
    model = fitted(pd.DataFrame({"time": TIMES, "solar": solar}), log=log, steps=100)
    samples, truth = paths_from(model, solar, np.arange(1000, 1490, 5), 600)
    assert samples.min() == 0
    assert np.median(samples, 1)[truth == 0].mean() < 0.02
    assert covered(samples, truth, 0.9)[truth > 0].mean() == pytest.approx(0.9, abs=0.08)


def test_under_log_the_unit_does_not_matter():
    counts = np.random.default_rng(0).poisson(2 + 1.5 * DAY).astype(float)
    small, large = (
        paths_from(fitted(pd.DataFrame({"y": it}), log=True, steps=10, until=None), it, np.array([900]), 600)[
            0
        ]
        for it in (counts, counts * 1024)
    )
    np.testing.assert_allclose(large / 1024, small, rtol=1e-3, atol=1e-3)


def test_one_model_serves_series_of_any_size_and_new_ones():
    def series(k, scale, rows):
        values = scale * (5 + np.roll(DAY, 3 * k) + 0.2 * noise(k))
        return pd.DataFrame({"meter": f"{k:03}", "time": TIMES, "y": values})[-rows:]

    known = pd.concat([series(0, 1, 1500), series(1, 1e3, 900), series(2, 1e-2, 300), series(3, 30, 10)])
    model = fitted(known, series="meter", until=None)
    for k, scale in (4, 3e-3), (5, 1e5):
        scores = backtest(model, series(k, scale, 900), start="2024-02-20").scores["model"]
        assert scores.rmse < 0.26 * scale
        assert scores.coverage[0.9] == pytest.approx(0.9, abs=0.07)


@pytest.mark.parametrize("rows", [1, 5, 30, 100])
def test_a_short_history_gives_wider_intervals_that_hold(lstm, rows):
    values, origins = lstm.frame.load.to_numpy(), np.arange(700, 1190, 2)
    (short, truth), (full, _) = (paths_from(lstm.model, values, origins, it) for it in (rows, 600))
    assert np.log(short + 1).std(1).mean() > np.log(full + 1).std(1).mean()
    assert covered(short, truth, 0.9).mean() > 0.83


@pytest.mark.parametrize("memory", [0.0, 0.9])
def test_totals_over_the_horizon_are_calibrated(memory):
    values = DAY + noise(0, memory)
    model = fitted(pd.DataFrame({"time": TIMES, "y": values}), horizon=12)
    samples, truth = paths_from(model, values, np.arange(700, 1480, 2), 600)
    assert covered(samples.sum(2, keepdims=True), truth.sum(1, keepdims=True), 0.9).mean() == pytest.approx(
        0.9, abs=0.07
    )


def test_targets_that_move_together_are_drawn_together():
    values = np.stack([noise(0) + 0.3 * noise(1), -noise(0), np.full(ROWS, 7.0)], 1)
    model = fitted(pd.DataFrame(values, columns=["a", "b", "constant"]), until=None)
    samples = paths_from(model, values, np.array([900]), 96, samples=500)[0][0]
    assert np.corrcoef(samples[:, 0, :2].T)[0, 1] < -0.85
    np.testing.assert_allclose(samples[..., 2], 7, atol=1e-3)


def test_a_period_off_the_calendar_is_found():
    values = np.tile(3 * noise(5)[:37], 41)[:ROWS] + 0.3 * noise()
    frame = pd.DataFrame({"y": values})
    assert backtest(fitted(frame[:1000], until=None), frame).scores["model"].rmse < 0.4


def test_a_column_near_1e9_keeps_its_precision(mixed):
    scores = backtest(mixed.model, mixed.frame, start="2024-01-15").by_step["model"]
    assert scores.rmse[0, 1] < 0.3


def test_the_notebooks_sizes_work(make_model, lstm):
    sizes = {"encoder_units": 128, "encoder_layers": 2, "decoder_units": 32, "decoder_layers": 2}
    made = make_model("lstm", lstm.frame, dropout=0.5, window=10, horizon=1, steps=5, **sizes)
    assert made.model.forecast(lstm.frame.load, end=TIMES[-1]).std > 0


def test_rare_spikes_under_log_leave_the_mean_sane():
    frame = household()
    model = train("lstm", frame, target="Appliances", resample="1h", log=True, until="2016-03-10", steps=200)
    scores = backtest(model.model(), frame).scores
    assert scores["model"].rmse < 1.1 * scores["seasonal"].rmse


def test_a_short_history_of_a_random_walk_is_covered():
    walks = np.random.default_rng(1).normal(size=(401, ROWS)).cumsum(1)
    model = fitted(pd.DataFrame({"time": TIMES, "y": walks[0]}), window=300, horizon=24, until=None)
    samples = model.forecast(walks[1:, :32, None], end=TIMES[31], seed=0).samples
    assert covered(samples, walks[1:, 32:56, None], 0.9).mean() > 0.84


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("event", ["outage", "first activity"])
def test_one_event_in_the_held_out_rows_leaves_forecasts_sane(event, log):
    values = (50 + noise())[:1000]
    values[slice(850, 900) if event == "outage" else slice(850)] = 0
    model = fitted(pd.DataFrame({"time": TIMES[:1000], "y": values}), log=log, until=None)
    forecast = model.forecast(values, end=TIMES[999], seed=0)
    assert 25 < forecast.mean.min() <= forecast.mean.max() < 125
