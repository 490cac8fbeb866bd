"""Flags that several commands share, and flags made from an options dataclass."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, get_args, get_origin, get_type_hints

import click

from rollcast.runtime.limits import SAMPLES

Decorator = Callable[[Any], Any]

device_flag = click.option("--device", default="cpu", show_default=True, help="cpu, cuda or cuda:N.")
threads_flag = click.option("--threads", default=1, show_default=True, help="Threads for a large request.")
samples_flag = click.option("--samples", default=SAMPLES, show_default=True, help="Paths to draw.")
horizon_flag = click.option("--horizon", type=int, help="Steps ahead.  [default: as trained]")
json_flag = click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")


def flags_of(*classes: type) -> Decorator:
    """One flag for each field. Pass the values on as keyword arguments, or to `split_options`."""

    def decorate(command: Any) -> Any:
        for cls in reversed(classes):
            hints = get_type_hints(cls)
            for entry in reversed(fields(cls)):
                hint, choices = hints[entry.name], entry.metadata.get("choices")
                kind, name = (get_args(hint) or [hint])[0], entry.name.replace("_", "-")
                command = click.option(
                    f"--{name}/--no-{name}" if entry.default is True else f"--{name}",
                    entry.name,
                    type=click.Choice(choices, case_sensitive=False) if choices else kind,
                    is_flag=kind is bool,
                    multiple=get_origin(hint) is tuple,
                    default=entry.default,
                    show_default=entry.default not in (None, ()) or kind is int,
                    help=entry.metadata.get("help"),
                )(command)
        return command

    return decorate
