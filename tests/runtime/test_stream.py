"""Streams over a stand-in graph, which records the inputs that it is given."""

import json
import sqlite3
import tracemalloc
from contextlib import closing
from dataclasses import asdict, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pandas as pd
import pytest

from rollcast.runtime import Model, RollcastError, Spec
from rollcast.runtime.clock import Clock
from rollcast.runtime.engine import SPEC_KEY
from rollcast.runtime.records import plain
from rollcast.runtime.spec import serialize_spec
from rollcast.runtime.stream import Streams
from rollcast.tables import TableOptions, read_table

START, HOUR, NAN = datetime(2024, 1, 1), timedelta(hours=1), np.nan
HOURLY = Clock(3_600_000_000, "us")


class Graph:
    """Paths are unit noise around the history's mean, plus 10 times any known-ahead column."""

    def __init__(self, spec):
        self.spec, self.metadata = spec, {SPEC_KEY: serialize_spec(spec)}

    def run(self, feeds):
        self.feeds, history = feeds, feeds["history"][0]
        rows, ahead = history[:, :1], 0
        if "future" in feeds:
            rows, ahead = rows - 10 * np.nan_to_num(history[:, 1:]), 10 * feeds["future"]
        shape = (1, len(feeds["paths"]), int(feeds["horizon"]), 1)
        noise = np.random.default_rng(feeds["seed"].view(np.uint64)).normal(size=shape)
        return [np.nanmean(rows) + ahead + noise]


def stand_in(**changes):
    spec = Spec(kind="fake", columns=("y",), targets=("y",), time=("t",), clock=HOURLY, window=24, horizon=3)
    return Model(Graph(replace(spec, **{"needs_end": True} | changes)), "fake")


def history(stream):
    stream.forecast(future=np.zeros(3) if stream.spec.future else None)
    return stream.model.engine.feeds["history"][0]


def feed(stream, hours, values=None):
    values = [np.sin(hour) for hour in hours] if values is None else values
    return [stream.update(value, START + hour * HOUR) for hour, value in zip(hours, values, strict=True)]


def records(steps):
    return [plain(asdict(step)) for step in steps]


def test_the_first_reading_gives_bounds_for_the_next_row():
    step = stand_in().stream().update(5.0, START)
    assert (step.status, step.score, step.alarm, step.next_time) == ("new", 0, False, START + HOUR)
    assert [*step.lower, *step.median, *step.upper] == pytest.approx([3.36, 5, 6.64], abs=0.6)


def test_gaps_stay_gaps_and_late_readings_fill_them():
    stream = stand_in(missing=(-200,)).stream()
    steps = feed(stream, [0, 1, 5, 6, 3, 6, 5], [10, -200, 15, 16, 13, 16, 17])
    assert [step.status for step in steps] == ["new"] * 4 + ["late", "ignored", "late"]
    assert {step.next_time for step in steps[3:]} == {START + 7 * HOUR}
    np.testing.assert_equal(history(stream)[-7:, 0], [10, NAN, NAN, 13, NAN, 16, 16])
    assert stream.model.engine.feeds["end"] == HOURLY.ticks(START + 6 * HOUR)


def test_a_reading_without_a_time_is_the_next_row():
    stream = stand_in().stream()
    with pytest.raises(RollcastError, match="give the first reading its time"):
        stream.update(1.0)
    stream.update(1.0, START)
    assert [stream.update({"y": value}).time for value in (2, 2)] == [START + HOUR, START + 2 * HOUR]
    assert history(stream)[-3:, 0].tolist() == [1, 2, 2]


def test_the_grid_runs_through_the_readings():
    stream = stand_in().stream()
    steps = feed(stream, [0.5, 1.49, 2.51, 3.49], [1, 2, 3, 4])
    assert steps[-1].next_time == START + 4.5 * HOUR
    assert history(stream)[-4:, 0].tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize("wild", [-400_000, 60, 700_000.4])
def test_one_wild_time_changes_no_later_answer(wild):
    clean, hit = stand_in(window=8, horizon=1).stream(), stand_in(window=8, horizon=1).stream()
    feed(clean, range(30))
    feed(hit, [*range(30), wild])
    assert records(feed(hit, range(30, 55))) == records(feed(clean, range(30, 55)))


def test_a_wild_first_time_is_left_behind():
    assert [step.status for step in feed(stand_in().stream(), [9000, 0, 1])] == ["new"] * 3


def test_a_clock_that_was_wrong_for_long_is_followed_back():
    stream = stand_in().stream()
    steps = feed(stream, [*range(30), *range(90_030, 90_400), *range(400, 430)])
    assert [step.status for step in steps[-30:]] == ["late"] * 7 + ["new"] * 23
    np.testing.assert_allclose(history(stream)[:, 0], np.sin(np.arange(406, 430)))


def test_a_batch_of_late_readings_ends_at_the_latest_row():
    stream = stand_in().stream()
    steps = feed(stream, [*range(10), *range(30, 34), *range(10, 30)])
    assert steps[-1].next_time == START + 34 * HOUR
    np.testing.assert_allclose(history(stream)[:, 0], np.sin(np.arange(10, 34)))


def test_bounds_reach_across_an_outage_and_then_end():
    steps = feed(stand_in().stream(), range(70), [1.0] + [NAN] * 68 + [2.0])
    assert [bool(np.isfinite(step.upper)[0]) for step in steps] == [True] * 53 + [False] * 16 + [True]


@pytest.mark.parametrize(
    ("row", "time", "message"),
    [
        (np.inf, START, "y is infinite"),
        (-1.0, START, "y is negative"),
        ([1, 2], START, "one value for each of y"),
        ("many", START, "numbers"),
        ({"x": 1}, START, "lacks y"),
        (1.0, "noon", "is not a time"),
        (1.0, [START, START], "one time"),
        (1.0, datetime.max, "out of range"),
    ],
)
def test_a_bad_reading_leaves_the_stream_as_it_was(row, time, message):
    clean, hit = stand_in(log=True).stream(), stand_in(log=True).stream()
    with pytest.raises(RollcastError, match=message):
        hit.update(row, time)
    steps = feed(hit, range(3), [0.1, 0, 0.2])
    assert records(steps) == records(feed(clean, range(3), [0.1, 0, 0.2]))
    assert steps[-1].lower == 0


def untidy_readings(zone, regular):
    random = np.random.default_rng(0)
    times = pd.date_range("2024-10-26 00:20", periods=290, freq="10min", tz=zone)
    if not regular:
        times = times[0] + pd.to_timedelta(np.cumsum(random.exponential(1500, 290).round()), "s")
    frame = pd.DataFrame({"t": times, "y": random.uniform(1, 9, len(times))})
    frame = pd.concat([frame.drop([20, 77, *range(100, 130), 153]), frame[200:202].assign(y=4.0)])
    frame = frame.sort_values("t", kind="stable")
    return frame.iloc[[*range(50), 52, 53, 54, 55, 56, 57, 50, 51, *range(58, len(frame))]]


@pytest.mark.parametrize("aggregate", ["mean", "sum"])
@pytest.mark.parametrize(("zone", "regular"), [(None, True), ("Europe/Berlin", True), (None, False)])
def test_raw_readings_fill_the_bins_of_a_table(aggregate, zone, regular):
    frame = untidy_readings(zone, regular)
    table = read_table(frame, TableOptions(time="t", resample="1h", aggregate=aggregate))
    (series,) = table.series
    last = np.flatnonzero(~np.isnan(series.values))[-1]
    stream = stand_in(clock=table.layout.clock, window=int(last) + 1).stream()
    steps = [stream.update(y, t) for t, y in frame.itertuples(index=False)]
    assert steps[-1].status == "partial" or not regular
    assert steps[-1].next_time == series.times_after(last, 1)[0]
    np.testing.assert_allclose(history(stream), series.values[: last + 1])


@pytest.mark.parametrize("aggregate", ["mean", "sum"])
@pytest.mark.parametrize("per_hour", [1, 6, 60])
def test_bins_may_be_fed_at_another_step(aggregate, per_hour):
    stream = stand_in(clock=replace(HOURLY, aggregate=aggregate, source=Clock(600_000_000, "us"))).stream()
    steps = feed(stream, np.arange(4 * per_hour) / per_hour, np.repeat([1, 2, 3, 4], per_hour))
    assert np.isfinite([step.upper for step in steps]).all()
    assert [step.status for step in steps[-per_hour:]] == ["partial"] * (per_hour - 1) + ["new"]
    rows = np.arange(1, 5) * (per_hour if aggregate == "sum" else 1)
    np.testing.assert_allclose(history(stream)[-3:, 0], rows[1:])


def test_equal_events_count_twice_unless_replayed(tmp_path):
    model, hours = stand_in(clock=replace(HOURLY, aggregate="sum")), [0.1, 0.1, 0.5, 2.2, 3.1]
    for _ in range(2):
        stream = model.stream(state=tmp_path / "state")
        feed(stream, hours, [1.0] * 5)
        assert history(stream)[-3:, 0].tolist() == [3, 0, 1]


def test_known_ahead_values_come_from_arguments_or_rows_and_are_else_held():
    stream = stand_in(columns=("y", "u"), future=("u",)).stream()
    step = stream.update([10, 1], START)
    assert (step.assumed, round(step.median[0])) == (("u",), 10)
    with pytest.raises(RollcastError, match="needs u for the next 3 rows"):
        stream.forecast()
    step = stream.update([50, 5], START + HOUR, future=[2, 3])  # far outside the bounds, but as u explains
    assert (step.alarm, step.assumed, round(step.median[0])) == (False, (), 20)
    steps = feed(stream, [4, 2], [[NAN, 4], [NAN, 7]])
    assert [step.status for step in steps] == ["planned"] * 2
    assert (steps[-1].next_time, round(steps[-1].median[0])) == (START + 2 * HOUR, 70)
    assert stream.forecast().mean[:, 0].round().tolist() == [70, 30, 40]
    stream.update([30, NAN], START + 3 * HOUR)
    np.testing.assert_equal(history(stream)[-2:], [[NAN, 7], [30, 3]])


def test_known_ahead_readings_are_binned_too():
    clock = replace(HOURLY, aggregate="sum", source=Clock(1_800_000_000, "us"))
    stream = stand_in(columns=("y", "u"), future=("u",), clock=clock).stream()
    stream.update([10, 1], START)
    stream.update([10, 1], START + HOUR / 2, future=[5, 0, 6])
    feed(stream, [2, 2.5], [[NAN, 1], [NAN, 2]])
    assert stream.forecast().mean[:, 0].round().tolist() == [50, 30, 60]


@pytest.mark.parametrize(("level", "noise"), [(0.9, 4), (0.9, 0.3), (0.5, 4), (0.99, 4)])
def test_coverage_holds_after_level_and_noise_shift(level, noise):
    values = np.random.default_rng(1).normal(size=800)
    values[200:] = 20 + noise * values[200:]
    steps = feed(stand_in().stream(level=level), range(800), values)
    lower, upper = np.array([(step.lower[0], step.upper[0]) for step in steps[199:-1]]).T
    assert np.mean((lower <= values[200:]) & (values[200:] <= upper)) == pytest.approx(level, abs=0.03)
    assert np.isfinite(upper - lower).all()
    assert (steps[200].alarm, steps[200].target) == (True, "y")


MESSY = [*range(40), 41, 40, 41, 5000, *range(42, 90), *range(150, 420)]


def test_a_stream_resumes_exactly_and_a_replay_is_harmless(tmp_path):
    model, path = stand_in(), tmp_path / "state"
    values = np.random.default_rng(0).normal(size=len(MESSY))
    expected = records(feed(model.stream(), MESSY, values))
    for at in range(35, 48):  # restart around each untidy reading
        first = model.stream()
        feed(first, MESSY[:at], values[:at])
        first.save(path)
        assert (
            records(feed(model.stream(state=path, autosave=False), MESSY[at : at + 3], values[at : at + 3]))
            == expected[at : at + 3]
        )
        assert model.stream(state=path).times(1) == first.times(1)
    feed(first, MESSY[47:-9], values[47:-9])
    first.save(path)
    again = records(feed(model.stream(state=path), MESSY, values))
    assert {record["status"] for record in again[:-9]} == {"ignored"}
    assert again[-9:] == expected[-9:]


def test_a_reading_writes_only_the_rows_that_it_changed(tmp_path):
    model, path = stand_in(), tmp_path / "state"
    steady = model.stream()
    feed(steady, range(0, 600, 2))  # more rows than it holds
    steady.save(path)
    for hour in (600, 597, 600.1, 603):
        stream = model.stream(state=path)
        assert records(feed(stream, [hour])) == records(feed(steady, [hour]))
        assert stream._file._database.total_changes == 2
    np.testing.assert_equal(history(model.stream(state=path)), history(steady))


def test_two_streams_on_one_file_do_not_mix_their_rows(tmp_path):
    first, second = (stand_in().stream(state=tmp_path / "state") for _ in range(2))
    feed(first, range(3))
    feed(second, range(10, 15))
    feed(first, [3])
    np.testing.assert_equal(history(stand_in().stream(state=tmp_path / "state")), history(first))


def test_a_replay_with_many_gaps_is_harmless():
    stream, hours = stand_in().stream(), np.cumsum(np.tile([1, 1, 20], 200)).tolist()
    feed(stream, hours)
    assert {step.status for step in feed(stream, hours)} == {"ignored"}


def test_series_share_a_state_file_and_nothing_else(tmp_path):
    model = stand_in(series="meter")
    streams = Streams(model, state=tmp_path / "state")
    first, second = (streams[name].update(1.0, START) for name in ("a", "b'; --"))
    assert first.upper != second.upper
    streams["a"].update(2.0, START + HOUR)
    resumed = Streams(model, state=tmp_path / "state")
    assert [resumed[name].times(1)[0] for name in ("a", "b'; --")] == [START + 2 * HOUR, START + HOUR]


def test_a_zoned_stream_keeps_both_hours_when_the_clocks_go_back():
    stream = stand_in(clock=replace(HOURLY, zone="Europe/Berlin")).stream()
    steps = [stream.update(hour, datetime(2024, 10, 27, hour, tzinfo=UTC)) for hour in range(3)]
    assert [step.time.isoformat()[11:] for step in steps] == [
        "02:00:00+02:00",
        "02:00:00+01:00",
        "03:00:00+01:00",
    ]


def test_the_state_has_the_fields_of_format_1(tmp_path):
    """They are attributes of the stream's parts, so renaming one would orphan every saved state."""
    feed(stand_in().stream(state=tmp_path / "state"), range(3))
    with closing(sqlite3.connect(tmp_path / "state")) as database:
        ((state,),) = database.execute("SELECT state FROM streams")
    assert {name: " ".join(sorted(part)) for name, part in json.loads(state).items()} == {
        "intake": "clock moments spans values",
        "cursor": "before behind left open readings slot",
        "rows": "count oldest",
        "plans": "keys values",
        "widths": "log_factor usual",
        "surprise": "count drift edge excess usual",
        "issued": "floor interval known scale slot",
    }


def change(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute(statement)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("date,load\n" * 99), "no stream's state"),
        (lambda path: path.write_bytes(path.read_bytes()[:5000]), "corrupt"),
        (
            lambda path: path.write_bytes(path.read_bytes().replace(b'"readings":3', b'"readings":4')),
            "checksum",
        ),
        (lambda path: change(path, "UPDATE rows SET content = zeroblob(32) WHERE place = 1"), "checksum"),
        (lambda path: change(path, "DELETE FROM rows WHERE place = 1"), "rows are missing"),
        (lambda path: change(path, "PRAGMA application_id = 0"), "another program"),
        (lambda path: change(path, "PRAGMA user_version = 99"), "format version 99"),
        (lambda path: path.unlink() or stand_in(window=9).stream(state=path), "another model"),
        (lambda path: path.unlink() or stand_in().stream(state=path, level=0.5), "level 0.5"),
    ],
)
def test_a_state_that_does_not_fit_is_refused_and_kept(tmp_path, spoil, message):
    path = tmp_path / "state"
    feed(stand_in().stream(state=path), range(3))
    spoil(path)
    content = path.read_bytes()
    with pytest.raises(RollcastError, match=message):
        stand_in().stream(state=path)
    assert path.read_bytes() == content


def test_a_full_disk_keeps_the_last_state(tmp_path):
    stream, done = stand_in().stream(state=tmp_path / "state"), []
    stream._file._database.execute("PRAGMA max_page_count = 7")
    with pytest.raises(RollcastError, match="disk is full"):
        for hour in range(500):
            done += feed(stream, [hour])
    assert stand_in().stream(state=tmp_path / "state").times(1) == [done[-1].next_time]


def test_memory_stays_flat():
    stream, sizes = stand_in().stream(samples=20), []
    ours = [
        tracemalloc.Filter(True, "*/runtime/stream*.py"),
        tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain),
    ]
    tracemalloc.start()
    for first in (0, 10_000):
        for hour in range(first, first + 4000, 10):
            feed(stream, [hour])
        sizes.append(sum(it.size for it in tracemalloc.take_snapshot().filter_traces(ours).traces))
    tracemalloc.stop()
    assert sizes[1] - sizes[0] < 3000
