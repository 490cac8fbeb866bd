"""`rollcast bench`"""

import json
from dataclasses import asdict
from typing import Any

import click

from .flags import device_flag, horizon_flag, json_flag, samples_flag, threads_flag
from .text import outline


@click.command("bench")
@click.argument("model")
@click.option("--series", default=1, show_default=True, help="Series in each call.")
@samples_flag
@horizon_flag
@click.option("--seconds", default=2.0, show_default=True, help="How long to measure.")
@device_flag
@threads_flag
@json_flag
def command(model: str, device: str, threads: int, as_json: bool, **request: Any) -> None:
    """Measure a model's latency, throughput, load time and memory here.

    \b
    Example:
      rollcast bench energy.onnx --series 64 --threads 2
    """
    from rollcast.runtime.timing import measure_latency, peak_memory_mb, timed_load

    loaded, load_ms = timed_load(model, device, threads)
    figures = asdict(measure_latency(loaded, **request)) | {
        "load_ms": load_ms,
        "peak_memory_mb": peak_memory_mb(),
    }
    click.echo(json.dumps(figures) if as_json else outline(figures), nl=as_json)
