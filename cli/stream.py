"""`rollcast stream`"""

import json
from typing import TYPE_CHECKING, Any

import click

from rollcast.runtime.errors import RollcastError
from rollcast.runtime.options import split_options
from rollcast.runtime.stream_options import StreamOptions
from rollcast.tables.options import QUANTILES, FormatOptions

from .flags import device_flag, flags_of, horizon_flag

if TYPE_CHECKING:
    from rollcast.runtime.stream import Step, Stream


@click.command("stream")
@click.argument("model")
@click.argument("readings", default="-")
@click.option("--state", metavar="FILE", help="Resume from this file, and save to it after each reading.")
@click.option("--forecast", is_flag=True, help="Add the full forecast to each new row.")
@horizon_flag
@flags_of(StreamOptions)
@device_flag
@flags_of(FormatOptions)
def command(
    model: str,
    readings: str,
    state: str | None,
    forecast: bool,
    horizon: int | None,
    device: str,
    **options: Any,
) -> None:
    """Read CSV or JSON lines, and answer each with the next interval, a score and an alarm.

    READINGS is a file, or standard input by default. A bad line is reported and skipped.

    \b
    Example:
      tail -n +1 -f readings.csv | rollcast stream energy.onnx --state energy.state
    """
    from rollcast.runtime import load
    from rollcast.runtime.files import check_outputs
    from rollcast.runtime.limits import MAX_HORIZON
    from rollcast.runtime.options import check_number
    from rollcast.runtime.stream import Streams
    from rollcast.runtime.stream_state import StateError
    from rollcast.tables.lines import HeaderError, LineReader

    settings, spelling = split_options(options, StreamOptions, FormatOptions)
    check_outputs([state], [model, readings])
    loaded = load(model, device)
    if horizon is not None:
        check_number("horizon", horizon, 1, MAX_HORIZON)
    steps = horizon or loaded.spec.horizon * forecast
    reader, used, skipped = LineReader(loaded.spec, spelling), 0, 0
    try:
        lines = click.open_file(readings, encoding=spelling.encoding, errors="replace")
    except LookupError as error:
        raise RollcastError(f"{error}: give --encoding one such as utf-8 or latin-1") from error
    with lines:
        streams = Streams(loaded, state=state, **vars(settings))
        for number, line in enumerate(lines, 1):
            try:
                if reading := reader.read(line):
                    stream = streams[reading.series]
                    step = stream.update(reading.values, reading.time)
                    click.echo(json.dumps(_record(stream, step, steps)))
                    used += 1
            except (HeaderError, StateError):
                raise
            except RollcastError as error:
                click.echo(f"line {number} skipped: {error}", err=True)
                skipped += 1
    if skipped and not used:
        raise RollcastError(
            "no line could be read: `rollcast inspect` lists the columns that the model needs"
        )
    if loaded.spec.only and not used:
        raise RollcastError(f"no line is of the series {loaded.spec.only!r}, which {model} is for")


def _record(stream: "Stream", step: "Step", horizon: int) -> dict[str, Any]:
    from rollcast.runtime.records import plain

    def by_target(values: Any) -> dict[str, Any]:
        return dict(zip(stream.spec.targets, values.T.tolist(), strict=True))

    record = ({"series": stream.series} if stream.spec.series else {}) | vars(step)
    record |= {name: by_target(record[name]) for name in ("lower", "median", "upper")}
    if not stream.spec.future:
        del record["assumed"]
    if horizon and step.status == "new":
        try:
            forecast = stream.forecast(horizon=horizon)
            parts = {"mean": forecast.mean, "std": forecast.std}
            parts |= {
                f"q{level:g}": it for level, it in zip(QUANTILES, forecast.quantile(QUANTILES), strict=True)
            }
            record["forecast"] = {"time": stream.times(horizon)} | {k: by_target(v) for k, v in parts.items()}
        except RollcastError as error:  # the reading itself was taken
            click.echo(f"no forecast after {step.time}: {error}", err=True)
            record["forecast"] = None
    return plain(record)
