"""Spellings of time, and zones."""

import numpy as np
import pandas as pd
import pytest

from rollcast.runtime import RollcastError
from rollcast.tables import FormatOptions, read_like


def seconds(times):
    return (times - pd.Timestamp("1970-01-01")) // pd.Timedelta("1s")


def timed(times, name="date"):
    return pd.DataFrame({name: times, "x": np.random.default_rng(0).normal(size=len(times)).round(3)})


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S.%f",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%d %H:%M UTC",
        "%Y-%m-%d %H:%M-0500",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H.%M.%S",
        "%d-%m-%Y %H:%M",
        "%d.%m.%y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%m/%d/%y, %I%p",
        "%d-%b-%Y %H:%M",
        "%A, %B %d, %Y %H:%M",
        "%Y%m%d%H",
        "%Y%m%d%H%M%S",
        "%Y%m%d %H:%M",
    ],
)
def test_spellings(spelling, clean, read, assert_holds):
    assert_holds(read(clean.assign(date=clean["date"].dt.strftime(spelling)).to_csv(index=False)), clean)


@pytest.mark.parametrize("scale", [1, 1.0, 10**3, 10**6, 10**9])
def test_epoch_times(scale, clean, read, saved, assert_holds):
    content = clean.assign(date=seconds(clean["date"]) * scale).to_csv(index=False)
    assert_holds(read(content), clean)
    assert_holds(read_like(saved(content), read(clean).layout), clean)
    assert_holds(read(content.replace("date", "created_at")), clean)
    assert not read(content, time_unit="index").layout.clock.dated


def test_ten_digits_are_what_training_saw(clean, read):
    short = clean[:2].assign(date=[2024031100, 2024031101])
    digits = read(clean.assign(date=clean["date"].dt.strftime("%Y%m%d%H"))).layout
    assert read_like(short, digits).series[0].times[0] == np.datetime64("2024-03-11")
    assert read_like(short[:1], read(clean).layout).series[0].times[0] > np.datetime64("2034")


def test_a_date_of_export_is_not_the_time(clean, read, assert_holds):
    assert_holds(read(clean.rename(columns={"date": "valid"}).assign(date="2024-05-01")), clean)


def test_spreadsheet_days(clean, read, assert_holds):
    assert_holds(read(clean.assign(date=(seconds(clean["date"]) / 86_400 + 25_569).round(6))), clean)


SPLITS = {
    "date and clock": lambda t: {"Date": t.strftime("%d/%m/%Y"), "Time": t.strftime("%H.%M.%S")},
    "clock and date": lambda t: {"time": t.time, "date": t.date},
    "date and hour": lambda t: {"date": t.strftime("%Y%m%d").astype(int), "hour": t.hour},
    "fields": lambda t: {"hour": t.hour, "day": t.day, "month": t.month, "year": t.year},
    "named month": lambda t: {"year": t.year, "month": t.month_name(), "day": t.day, "hour": t.hour},
}


@pytest.mark.parametrize("split", SPLITS)
def test_time_over_several_columns(split, clean, read, assert_holds):
    parts = SPLITS[split](clean["date"].dt)
    frame = pd.concat([pd.DataFrame(parts), clean[["load", "temp"]]], axis=1)
    for source in (frame, frame.to_csv(index=False)):
        assert_holds(read(source), clean)
        assert_holds(read(source, time=tuple(parts)), clean)
    assert_holds(read_like(frame, read(clean).layout), clean)


def test_unnamed_parts_go_from_coarse_to_fine(clean, read, assert_holds):
    t = clean.pop("date")
    expected = pd.concat([t, clean], axis=1)
    frame = clean.assign(a=t.dt.year, b=t.dt.month, c=t.dt.day, d=t.dt.hour)
    assert_holds(read(frame, time=tuple("abcd")), expected)
    assert_holds(read(clean.assign(a=t.dt.date, b=t.dt.hour * 100), time=tuple("ab")), expected)


@pytest.mark.parametrize(
    ("freq", "spell"),
    [
        ("MS", lambda t: t.strftime("%Y-%m")),
        ("MS", lambda t: t.strftime("%Y%m")),
        ("MS", lambda t: t.strftime("%b-%y")),
        ("MS", lambda t: t.strftime("%d/%m/%Y")),
        ("MS", lambda t: t.strftime("%m/%d/%Y")),
        ("QS", lambda t: t.to_period("Q").astype(str)),
        ("W-MON", lambda t: t.strftime("%G-W%V")),
    ],
)
def test_long_steps_as_text(freq, spell, read, assert_holds):
    times = pd.date_range("2019-01-01", periods=60, freq=freq)
    assert_holds(read(timed(spell(times)).to_csv(index=False)), timed(times))


def test_an_ambiguous_date_needs_the_order(clean, read, saved):
    short = "date,load,temp\n01/02/2024 00:00,1,2\n01/02/2024 01:00,5,3\n"
    with pytest.raises(RollcastError, match=r"line 2.*2024-02-01 or 2024-01-02.*--date-order"):
        read(short)
    assert read(short, date_order="mdy").series[0].times[0] == np.datetime64("2024-01-02")
    layout = read(clean.assign(date=clean["date"].dt.strftime("%d/%m/%Y %H:%M"))).layout
    assert read_like(saved(short), layout).series[0].times[0] == np.datetime64("2024-02-01")
    told = read_like(saved(short), layout, FormatOptions(date_order="mdy"))
    assert told.series[0].times[0] == np.datetime64("2024-01-02")
    evident = read_like(saved(short.replace("01/02", "01/20")), layout)
    assert evident.series[0].times[0] == np.datetime64("2024-01-20")


@pytest.mark.parametrize("freq", ["15min", "h", "D"])
@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/New_York", "Australia/Adelaide"])
def test_clock_changes_make_no_gap_and_no_repeat(zone, freq, read, assert_holds):
    times = pd.date_range("2023-09-29", "2024-04-09", freq=freq, tz=zone)
    frame, wall = timed(times), timed(times.tz_localize(None))
    sources = [
        (frame, {}),
        (frame.to_csv(index=False), {}),
        (wall, {"zone": zone}),
        (wall[::-1], {"zone": zone}),
    ]
    for source, options in [*sources, (timed(times.tz_convert("UTC")), {"zone": zone})]:
        table = read(source, **options)
        assert_holds(table, wall)
        assert (table.series[0].times_after(0, len(times) - 1) == times[1:]).all()


@pytest.mark.parametrize("laid_in", ["Europe/Berlin", "UTC"])
def test_steps_of_hours_follow_the_clock_that_they_fit(laid_in, read):
    times = (
        pd.date_range("2024-03-20", periods=99, freq="6h").tz_localize(laid_in).tz_convert("Europe/Berlin")
    )
    assert (read(timed(times)).series[0].times_after(0, 98) == times[1:]).all()


def test_later_tables_move_to_the_zone_of_training(read, assert_holds):
    times = pd.date_range("2023-10-27", periods=96, freq="h", tz="Europe/Berlin")
    layout, wall = read(timed(times)).layout, timed(times.tz_localize(None))
    utc = times.tz_convert(None)
    for source in (timed(times.tz_convert("Asia/Tokyo")), wall, timed(seconds(utc))):
        assert_holds(read_like(source, layout), wall)
    assert_holds(read_like(timed(utc), layout, FormatOptions(zone="UTC")), wall)


def test_a_model_without_a_zone_takes_a_zoned_table_by_its_wall_clock(read, assert_holds):
    times = pd.date_range("2024-01-01", periods=48, freq="30min", tz="Asia/Kolkata")
    naive = read(timed(times.tz_localize(None)), resample="1h")
    later = read_like(timed(times), naive.layout).series[0]
    np.testing.assert_array_equal(later.times, naive.series[0].times)
    np.testing.assert_array_equal(later.values, naive.series[0].values)


def test_an_index_may_have_fractions(read):
    table = read(timed(np.arange(50) * 0.1, "t").drop(7))
    assert table.layout.step == 0.1
    assert np.isnan(table.series[0].values[:, 0]).nonzero()[0].tolist() == [7]
    assert table.series[0].times_after(-1, 2).tolist() == [5.0, 5.1]


def test_dates_and_an_index_do_not_mix(clean, read):
    indexed = clean.assign(date=range(72))
    with pytest.raises(RollcastError, match="holds an index, and the model needs dates"):
        read_like(indexed, read(clean).layout)
    with pytest.raises(RollcastError, match="holds dates, and the model needs an index"):
        read_like(clean, read(indexed).layout)
    with pytest.raises(RollcastError, match="no time zone"):
        read(clean, zone="Mars/Olympus")
