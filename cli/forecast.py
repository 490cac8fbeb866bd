"""`rollcast forecast`"""

from pathlib import Path
from typing import Any

import click

from rollcast.runtime.errors import RollcastError
from rollcast.runtime.limits import UNCERTAINTY
from rollcast.tables.options import QUANTILES, FormatOptions

from .flags import device_flag, flags_of, horizon_flag, samples_flag, threads_flag


@click.command("forecast")
@click.argument("model")
@click.argument("table")
@click.option("-o", "--output", help="Table to write: CSV, TSV, Parquet or xlsx.  [default: CSV on stdout]")
@click.option("--paths", metavar="FILE", help="Also write every sampled path to this table.")
@click.option("--plot", metavar="FILE", help="Also draw a fan chart: PNG, SVG or PDF.")
@click.option(
    "--future", metavar="TABLE", help="The known-ahead columns, if TABLE's last rows do not hold them."
)
@horizon_flag
@samples_flag
@click.option("--seed", type=int, help="Makes the draws repeatable.  [default: fresh draws]")
@click.option(
    "--uncertainty",
    type=click.Choice(UNCERTAINTY),
    default=UNCERTAINTY[-1],
    show_default=True,
    help="model leaves out the noise; none is the mean rollout.",
)
@click.option(
    "--quantile", type=float, multiple=True, default=QUANTILES, show_default=True, help="Level to report."
)
@device_flag
@threads_flag
@flags_of(FormatOptions)
def command(
    model: str,
    table: str,
    output: str | None,
    paths: str | None,
    plot: str | None,
    quantile: tuple[float, ...],
    device: str,
    threads: int,
    **options: Any,
) -> None:
    """Forecast from the end of a table.

    MODEL is an exported file, or a folder from `train --per-series`, which gives each series its own model.

    \b
    Example:
      rollcast forecast energy.onnx energy.csv --seed 0 -o forecast.csv --plot forecast.png
    """
    from rollcast.fleet.forecasting import FleetForecast, forecast_fleet
    from rollcast.runtime import load
    from rollcast.runtime.files import check_outputs
    from rollcast.tables import TableForecast, forecast_table, write_table

    if plot:  # before any work, since it needs an extra
        from rollcast.evaluate import plot_forecast
    request = {name: options.pop(name) for name in ("future", "horizon", "samples", "seed", "uncertainty")}
    check_outputs([output, paths, plot], [model, table, request["future"]])
    request["options"] = FormatOptions(**options)
    result: TableForecast | FleetForecast
    if not Path(model).is_dir():
        result = forecast_table(load(model, device, threads), table, **request)
        if plot:
            plot_forecast(result, plot)
    elif plot:
        raise RollcastError(f"--plot draws one model's forecast: name a file in {model}")
    else:
        result = forecast_fleet(model, table, device=device, threads=threads, **request)
    summary = result.summary(quantile)
    if paths:
        write_table(result.paths(), paths)
    write_table(summary, output)  # last, since a reader of stdout may leave early
    if isinstance(result, FleetForecast) and result.failures:
        reasons = [f"{name!r}: {reason}" for name, reason in result.failures.items()]
        raise RollcastError("\n  ".join([f"{len(reasons):,} series got no forecast:", *reasons]))
