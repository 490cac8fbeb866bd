from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scoringrules

from rollcast.evaluate import backtest, rolling
from rollcast.runtime import RollcastError


def noise(rows, seed=0, dated=True):
    frame = pd.DataFrame({"y": np.random.default_rng(seed).normal(size=rows)})
    return frame.assign(date=pd.date_range("2024-01-01", periods=rows, freq="h")) if dated else frame


def recorded(model, frame, **options):
    """The backtest, and its paths by the time at which each history ends."""
    paths = {}

    def forecast(history, **request):
        result = model.forecast(history, **request)
        if request["uncertainty"] == "full":
            paths.update(zip(request["end"].tolist(), result.samples, strict=True))
        return result

    return backtest(SimpleNamespace(spec=model.spec, source="", forecast=forecast), frame, **options), paths


def test_scores_are_those_of_the_forecasts_over_the_unseen_rows(lstm):
    result, paths = recorded(lstm.model, lstm.frame)
    ends = sorted(paths)
    assert (result.first, result.forecasts, result.in_sample) == (pd.Timestamp("2024-02-10"), 235, 0)
    truth = np.lib.stride_tricks.sliding_window_view(lstm.frame["load"][960:], 6)
    expected = scoringrules.crps_ensemble(
        truth, np.array([paths[end][..., 0].T for end in ends]), estimator="fair"
    )
    np.testing.assert_allclose(result.by_step["model"].crps[:, 0], expected.mean(0))
    assert (result.season, result.cycles) == (24, 28)


def test_later_rows_cannot_change_an_earlier_forecast(lstm):
    changed = lstm.frame[:1100].copy()
    changed.loc[1000:, "load"] *= 3
    before, after = (recorded(lstm.model, frame)[1] for frame in (lstm.frame, changed))
    same = {end: np.allclose(after[end], before[end], rtol=1e-4) for end in after}
    assert same == {end: end < changed["date"][1000] for end in after}
    assert sum(same.values()) == 41


def test_a_perfect_model_gets_the_scores_of_theory(stand_in):
    frame = noise(4000)
    result = backtest(stand_in(frame[:1000]), frame)
    scores = result.scores["model"]
    assert [*scores.crps, *scores.rmse, *scores.mae] == pytest.approx([0.564, 1, 0.8], rel=0.05)
    assert [scores.coverage[it][0] for it in (0.5, 0.9)] == pytest.approx([0.5, 0.9], abs=0.03)
    assert result.scores["seasonal"].crps == pytest.approx(0.564, rel=0.05)
    assert result.model_share == pytest.approx(0.1)
    assert result.stride == 5  # 3 and 4 would meet only some hours of the day


def test_a_loss_is_said_plainly(stand_in):
    frame = noise(300)
    result = backtest(stand_in(frame[:100], centre=5), frame)
    assert result.to_dict()["targets"]["y"]["loses_to"] == ["last_value", "seasonal"]
    assert "LOSES to the seasonal baseline" in str(result)
    assert "too narrow" in str(result)


def test_known_ahead_columns_reach_the_model(stand_in):
    frame = noise(200).assign(u=100 * noise(200, seed=1)["y"]).eval("y = y + u")
    assert backtest(stand_in(frame[:100], future="u"), frame).scores["model"].rmse < 1.2


def test_targets_keep_their_units_and_gaps_are_not_scored(stand_in):
    frame = noise(300).assign(z=1000 * noise(300, seed=1)["y"], gone=noise(100)["y"])
    result = backtest(stand_in(frame[:100]), frame.drop(range(200, 230)))
    assert result.scores["model"].rmse[:2] == pytest.approx([1, 1000], rel=0.15)
    assert result.to_dict()["targets"]["gone"]["model"]["crps"] is None
    assert "gone: There was no reading to score" in str(result)


def test_starting_among_seen_rows_is_labelled(stand_in):
    frame = noise(200)
    model = stand_in(frame[:100])
    assert backtest(model, frame, start="2024-01-05 04:00").in_sample == 0
    result = backtest(model, frame, start="2024-01-05")
    assert result.in_sample == 4
    assert "IN-SAMPLE: 4 of the 102 forecasts" in str(result)
    with pytest.raises(RollcastError, match="give an earlier --start"):
        backtest(model, frame, start="2025-01-01")


def test_rows_before_the_training_rows_are_unseen(stand_in):
    frame = noise(200)
    result = backtest(stand_in(frame[100:]), frame)
    assert (result.first, result.last, result.in_sample) == (frame["date"][10], frame["date"][97], 0)


@pytest.mark.parametrize(
    ("later", "first"),
    [
        (lambda frame: frame, 100),
        (lambda frame: frame.round(3), 100),
        (lambda frame: frame[40:], 60),  # training's last rows, under other numbers
        (lambda frame: frame[100:], 10),
        (lambda frame: noise(50, seed=1, dated=False), 10),
    ],
)
def test_without_times_the_readings_tell_which_rows_were_seen(stand_in, later, first):
    frame = noise(200, dated=False)
    result = backtest(stand_in(frame[:100]), later(frame))
    assert (result.first, result.in_sample) == (first, 0)


@pytest.mark.parametrize("rows", [20, 60, 100])
def test_a_part_of_the_training_rows_is_refused(stand_in, rows):
    frame = noise(100, dated=False)
    with pytest.raises(RollcastError, match="training saw all the rows"):
        backtest(stand_in(frame), frame[:rows])


def test_series_are_kept_apart_whatever_the_batches(stand_in, monkeypatch):
    frame = pd.concat([noise(60, seed).assign(meter=name) for seed, name in enumerate("abc")])
    model = stand_in(frame[frame["meter"] != "c"].loc[lambda it: it.index < 40], series="meter")
    result = backtest(model, frame)
    assert result.forecasts == 18 + 18 + 48
    alone = backtest(model, frame[frame["meter"] == "c"])
    for name, scores in alone.scores.items():
        assert scores.crps == pytest.approx(result.by_series[name][2])
    monkeypatch.setattr(rolling, "_BATCH_VALUES", 1)
    assert backtest(model, frame).scores["seasonal"].crps == pytest.approx(result.scores["seasonal"].crps)


def test_paths_that_are_not_finite_are_an_error(stand_in):
    with pytest.raises(RollcastError, match="after 2024-01-01 19:00:00 is not finite"):
        backtest(stand_in(noise(20), centre=np.nan), noise(50))
