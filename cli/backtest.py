"""`rollcast backtest`"""

import json
from typing import Any

import click

from rollcast.evaluate.options import BacktestOptions
from rollcast.tables.options import FormatOptions

from .flags import device_flag, flags_of, json_flag, threads_flag


@click.command("backtest")
@click.argument("model")
@click.argument("table")
@click.option("--report", metavar="FILE", help="Also write an HTML page with charts.")
@json_flag
@flags_of(BacktestOptions)
@device_flag
@threads_flag
@flags_of(FormatOptions)
def command(
    model: str, table: str, report: str | None, as_json: bool, device: str, threads: int, **options: Any
) -> None:
    """Score a model on the rows that training did not see, beside two baselines.

    \b
    Example:
      rollcast backtest energy.onnx energy.csv --report report.html
    """
    from rollcast.evaluate import backtest
    from rollcast.runtime import load
    from rollcast.runtime.files import check_outputs

    if report:  # before any work, since it needs an extra
        from rollcast.evaluate import write_report
    check_outputs([report], [model, table])
    result = backtest(load(model, device, threads), table, **options)
    click.echo(json.dumps(result.to_dict()) if as_json else result)
    if report:
        write_report(result, report)
        click.echo(f"wrote {report}", err=True)
