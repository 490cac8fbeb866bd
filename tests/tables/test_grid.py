"""Steps, gaps, repeats, jitter and bins."""

import numpy as np
import pandas as pd
import pytest

from rollcast.runtime import RollcastError
from rollcast.tables import read_like


def simulate(freq, periods=200, start="2024-01-01", **options):
    times = pd.date_range(start, periods=periods, freq=freq, unit="us", **options)
    return pd.DataFrame({"date": times, "x": np.random.default_rng(1).gamma(2, size=periods)})


def jittered(frame, seconds):
    shifts = np.random.default_rng(2).uniform(-seconds, seconds, len(frame))
    return frame.assign(date=frame["date"] + pd.to_timedelta(shifts.round(3), "s"))


@pytest.mark.parametrize(
    "freq", ["2ms", "7s", "90min", "D", "W-WED", "28D", "30D", "MS", "ME", "QE-NOV", "YS", "YE", "2QS"]
)
def test_steps_and_the_times_that_follow(freq, read, assert_holds):
    frame = simulate(freq, 60, "1980-01-01 00:05")
    table = read(frame[:40].drop([3, 20, 21]))
    assert_holds(table, frame[:40].assign(x=frame["x"].drop([3, 20, 21])))
    assert table.series[0].times_after(39, 20).tolist() == frame["date"][40:].tolist()
    assert "2 gaps, the longest of 2 rows" in table.describe()


@pytest.mark.parametrize("day", [15, 28, 30])
def test_months_keep_their_day(day, read, assert_holds):
    frame = simulate("MS", 30)
    frame["date"] = [time + pd.DateOffset(day=day) for time in frame["date"]]
    assert_holds(read(frame), frame)


def test_order_and_repeats(clean, read, assert_holds):
    assert_holds(read(clean[::-1]), clean)
    assert_holds(read(pd.concat([clean, clean]).sample(frac=1, random_state=0)), clean)
    split = [clean[:5].assign(load=clean["load"] + shift) for shift in (-1, 1)]
    table = read(pd.concat([*split, clean[5:]]))
    assert_holds(table, clean)
    assert "5 rows repeated a time" in table.describe()


def test_the_step_is_found_when_most_rows_are_missing(read):
    assert read(simulate("5min", 2000).sample(600, random_state=0)).layout.clock.seconds == 300


@pytest.mark.parametrize("start", ["2024-01-01", "2024-01-01 00:05"])
def test_jitter(start, read, assert_holds):
    frame = simulate("10min", 600, start)
    frame.loc[50:55, "x"] = np.nan
    shaky = jittered(frame, 100).dropna()
    hourly = frame.resample("h", on="date").mean().reset_index()
    assert_holds(read(shaky), frame)
    assert_holds(read(shaky, resample="1h"), hourly)
    assert_holds(read_like(shaky[-30:], read(frame).layout), frame[-30:])


def test_a_logger_that_restarts_half_a_step_off(read):
    frame = simulate("10min", 600)
    frame.loc[400:, "date"] += pd.Timedelta("5min")
    values = read(jittered(frame, 5)).series[0].values[:, 0]
    assert len(values) in (600, 601)
    np.testing.assert_array_equal(values[~np.isnan(values)], frame["x"])


def test_a_rate_that_its_times_round(read):
    frame = pd.DataFrame({"time": (np.arange(3000) / 120).round(3), "x": np.sin(np.arange(3000))})
    np.testing.assert_array_equal(read(frame).series[0].values[:, 0], frame["x"])


def test_each_series_has_its_own_phase(read):
    parts = {name: simulate(f"W-{name}", 20) for name in ("MON", "THU", "SUN")}
    table = read(pd.concat(parts, names=["shop"]).droplevel(1), series="shop")
    for series in table.series:
        np.testing.assert_array_equal(series.times, parts[series.name]["date"])


@pytest.mark.parametrize("aggregate", ["mean", "sum"])
@pytest.mark.parametrize("zone", [None, "Europe/Berlin", "Asia/Kolkata"])
@pytest.mark.parametrize(("step", "rule"), [("1h", "h"), ("1d", "D"), ("1w", "W-MON"), ("1mo", "MS")])
def test_bins_agree_with_pandas(step, rule, zone, aggregate, read, assert_holds):
    frame = simulate("30min", 48 * 130 + 1, "2024-01-01", tz=zone)
    expected = frame.resample(rule, on="date", closed="left", label="left").agg(aggregate)[:-1]
    assert_holds(read(frame, resample=step, aggregate=aggregate), expected.tz_localize(None).reset_index())


@pytest.mark.parametrize(("rows", "bins"), [(17, 2), (18, 3), (19, 3)])
def test_an_unfinished_bin_is_no_reading(rows, bins, read):
    assert len(read(simulate("10min", rows), resample="1h").series[0].values) == bins


def test_a_sum_is_never_too_small(read):
    frame = simulate("10min", 60).assign(x=2.0).drop([7, 13, 14, 15])
    values = read(frame, resample="1h", aggregate="sum").series[0].values[:, 0]
    np.testing.assert_array_equal(values, [12, 12, np.nan, *[12] * 7])


@pytest.mark.parametrize("resolution", ["s", "D"])
def test_events_are_added_up_as_they_stand(resolution, read, assert_holds):
    days = np.random.default_rng(0).uniform(0, 60, 150)
    times = (pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")).floor(resolution)
    frame = simulate("D", 150).assign(date=times)
    expected = frame.resample("D", on="date").sum()
    assert (expected["x"] == 0).any()
    expected.iloc[-1] = np.nan  # more may come
    assert_holds(read(frame, resample="1d", aggregate="sum"), expected.reset_index())
    if resolution == "s":
        with pytest.raises(RollcastError, match=r"no regular step.*--resample"):
            read(frame)


def test_an_index_is_resampled_by_a_number(read):
    table = read(pd.DataFrame({"frame": range(10), "x": np.arange(10.0) ** 2}), resample="4")
    assert table.series[0].times.tolist() == [0, 4]
    assert table.series[0].values[:, 0].tolist() == [3.5, 31.5]


@pytest.mark.parametrize("step", ["", "0h", "soon", "4", "-1h", "1.5mo", "9999999999999y", "10min"])
def test_steps_that_cannot_be(step, clean, read):
    with pytest.raises(RollcastError, match="resample"):
        read(clean, resample=step)


@pytest.mark.parametrize("freq", ["10min", "50min", "2h", "D"])
def test_a_later_table_at_another_step_is_refused(freq, read):
    with pytest.raises(RollcastError, match="trained on rows every 1h"):
        read_like(simulate(freq), read(simulate("h")).layout)


@pytest.mark.parametrize("aggregate", ["mean", "sum"])
def test_bins_fill_from_any_finer_step(aggregate, read, assert_holds):
    layout = read(simulate("10min"), resample="1h", aggregate=aggregate).layout
    for freq in ("5min", "20min", "h"):
        frame = simulate(freq, 24)
        assert_holds(read_like(frame, layout), frame.resample("h", on="date").agg(aggregate).reset_index())
    with pytest.raises(RollcastError, match="too seldom"):
        read_like(simulate("2h"), layout)


@pytest.mark.parametrize("stray", ["1970-01-01", "2224-01-01"])
def test_a_stray_time_is_named_and_allocates_nothing(stray, read):
    frame = simulate("ms")
    frame.loc[17, "date"] = pd.Timestamp(stray)
    with pytest.raises(RollcastError, match=rf"line 19: the time jumps .*{stray}"):
        read(frame.to_csv(index=False))


def test_until(clean, read, assert_holds):
    spoilt = clean.astype({"load": object})
    spoilt.loc[60, "load"] = "later rows are not read"
    assert_holds(read(spoilt, until="2024-03-12"), clean[:24])
    assert_holds(read(clean.assign(date=range(72)), until="10"), clean.assign(date=range(72))[:10])
    for until, message in [("2020-01-01", "no row is before"), ("soon", "not a time")]:
        with pytest.raises(RollcastError, match=message):
            read(clean, until=until)
