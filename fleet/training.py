"""From a table to a folder with a trained, exported and backtested model for each series."""

import sys
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from typing import Any

from rollcast.runtime.errors import RollcastError
from rollcast.runtime.files import PathLike, check_outputs
from rollcast.runtime.options import split_options
from rollcast.tables import Source, Table, TableOptions, read_like, read_table, split_table, write_table
from rollcast.train.registry import options_of

from .folder import Fleet
from .job import VERSION, Job, Outcome, describe_error
from .options import HOLD_BACK, FleetOptions
from .summary import FleetRun


def train_fleet(
    kind: str, source: Source, folder: PathLike, *, progress: bool = False, **options: Any
) -> FleetRun:
    """Train, export and backtest each series of a table, except those that `folder` already has.

    `options` are those of `train`, with `series`, and the fields of `FleetOptions`. A series that fails is
    in the result's `failures`. With `progress`, a line for each series goes to standard error.
    """
    reading, training, settings = split_options(options, TableOptions, options_of(kind), FleetOptions)
    if reading.until is not None and settings.hold_back is not None:
        raise RollcastError("--until and --hold-back both choose the rows of the backtest: give one of them")
    run = FleetRun(Fleet(folder))
    check_outputs([run.summary_path], [source])
    run.check_summary_path()

    def tell(text: str) -> None:
        if progress:
            print(text, file=sys.stderr, flush=True)

    def fail(name: str, reason: str) -> None:
        run.status[name], run.failures[name] = "failed", reason

    jobs = {}
    for name, part in split_table(source, reading).items():
        try:
            tables = _read(part, replace(reading, only=name), settings.hold_back)
        except Exception as error:  # whatever it is, the other series go on
            fail(name, describe_error(error))
            continue
        job = Job(kind, training, *tables, VERSION)
        run.fleet.reserve(name)
        run.status[name] = "unchanged" if run.fleet.is_finished(name, job.fingerprint()) else "waiting"
        if run.status[name] == "waiting":
            jobs[name] = job
    if len(run.failures) == len(run.status):
        raise RollcastError(f"no series can be read. {next(iter(run.failures.values()), 'There is none.')}")
    for name, reason in run.failures.items():
        tell(f"{name!r} failed: {reason}")

    write_table(run.summary(), run.summary_path)  # at once, to find out whether the folder can be written
    if not jobs:
        return run
    tell(f"{len(jobs):,} series to train. The first, of {next(iter(jobs.values())).training.describe()}")
    try:
        with closing(_outcomes(jobs, settings)) as outcomes:
            for number, (name, outcome) in enumerate(outcomes, 1):
                if isinstance(outcome, str):
                    fail(name, outcome)
                else:
                    run.fleet.store(name, jobs[name].fingerprint(), outcome)
                    run.status[name] = "trained"
                reason = f": {outcome}" if name in run.failures else ""
                tell(f"[{number}/{len(jobs)}] {name!r} {run.status[name]}{reason}")
    finally:
        write_table(run.summary(), run.summary_path)
    return run


def _read(part: Source, options: TableOptions, hold_back: float | None) -> tuple[Table, Table]:
    """The rows of one series to train on, and all its rows."""
    table = read_table(part, options)
    if options.until is not None:
        return table, read_like(part, table.layout, options)
    (series,) = table.series
    rows = len(series.values) - int(len(series.values) * (HOLD_BACK if hold_back is None else hold_back))
    return replace(table, series=[replace(series, values=series.values[:rows])]), table


def _outcomes(jobs: dict[str, Job], options: FleetOptions) -> Generator[tuple[str, Outcome], None, None]:
    if options.scheduler:
        from .cluster import run_on_cluster

        yield from run_on_cluster(jobs, options.scheduler)
    else:
        from .processes import run_on_processes

        yield from run_on_processes(jobs, options.workers)
