from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest

from rollcast.runtime import RollcastError
from rollcast.runtime.clock import Clock
from rollcast.runtime.zones import DAY, HOUR, from_wall, to_wall

HOURLY, BERLIN = Clock(HOUR, "us"), Clock(HOUR, "us", "Europe/Berlin")
MIDNIGHT = int(np.datetime64("2024-07-01", "us").astype(np.int64))


@pytest.mark.parametrize("clock", [HOURLY, BERLIN])
@pytest.mark.parametrize(
    "time",
    [
        np.datetime64("2024-07-01"),
        np.datetime64("2024-07-01", "ns"),
        datetime(2024, 7, 1),
        date(2024, 7, 1),
        pd.Timestamp("2024-07-01"),
        pd.Timestamp("2024-07-01", tz="Europe/Berlin"),
        "2024-07-01 00:00",
        "2024-07",
    ],
)
def test_ticks_take_any_kind_of_time(clock, time):
    assert clock.ticks(time).shape == ()
    assert clock.ticks(time) == MIDNIGHT
    for several in ([time, time], pd.Series([time, time])):
        assert clock.ticks(several).dtype == np.int64
        assert clock.ticks(several).tolist() == [MIDNIGHT] * 2


def test_zoned_times_move_to_the_zone():
    assert (
        BERLIN.ticks(["2024-06-30T22:00Z", datetime(2024, 6, 30, 22, tzinfo=UTC)]).tolist() == [MIDNIGHT] * 2
    )
    assert BERLIN.moments(np.datetime64("2024-07-01")) == BERLIN.moments("2024-07-01") == MIDNIGHT - 2 * HOUR
    assert BERLIN.label(MIDNIGHT).isoformat() == "2024-07-01T02:00:00+02:00"
    assert Clock(HOUR, "us", "-03:30").ticks("2024-07-01T03:30Z") == MIDNIGHT


@pytest.mark.parametrize(
    "junk",
    [
        np.datetime64("NaT"),
        np.array(["2024", "NaT"], "M8[s]"),
        pd.NaT,
        None,
        "",
        "soon",
        "   NaT ",
        5,
        1.5,
        [[1], 2],
    ],
)
def test_junk_is_no_time(junk):
    with pytest.raises(RollcastError, match="is not a time"):
        HOURLY.ticks(junk)


@pytest.mark.parametrize("junk", [np.nan, "soon", None, np.datetime64("2024"), True, 1.5, 1e30])
def test_junk_is_no_index(junk):
    with pytest.raises(RollcastError, match="index"):
        Clock().ticks(junk)


@pytest.mark.parametrize("zone", ["Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe"])
def test_zones_agree_with_pandas(zone):
    times = pd.date_range("2017-01-01", "2018-01-01", freq="30min", tz=zone, unit="us")
    moments, wall = times.asi8, times.tz_localize(None).asi8
    np.testing.assert_array_equal(to_wall(moments, zone), wall)
    assert ((from_wall(wall, zone) == moments) | (from_wall(wall, zone, fold=1) == moments)).all()


def test_single_readings_fall_in_the_bins_of_a_table():
    clock = Clock(DAY, "us", "Europe/Berlin", aggregate="sum", source=BERLIN)
    day = clock.slots(clock.moments("2024-10-27T12:00"))
    assert clock.room(day + np.array([-1, 0, 1])).tolist() == [24, 25, 24]
    assert clock.slots(clock.moments("2024-10-26T23:59:58")) == day
    assert clock.finishes(clock.moments(["2024-10-27T22:00", "2024-10-27T23:00:03"])).tolist() == [
        False,
        True,
    ]
    np.testing.assert_array_equal(
        clock.combine(np.array([50.0, 48, 10]), np.array([25, 24, 5]), day), [50, 50, np.nan]
    )


def test_a_grid_shifts_for_a_phase_and_not_for_jitter():
    hours = MIDNIGHT + HOUR * np.arange(50)
    jitter = np.random.default_rng(0).integers(-HOUR // 30, HOUR // 30, 50)
    assert HOURLY.through(hours + jitter) == HOURLY.through(hours[0] + jitter[0]) == HOURLY
    assert HOURLY.through(hours + HOUR // 2 + jitter).origin == HOUR // 2
