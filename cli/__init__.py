"""The `rollcast` command. Each subcommand's module imports what is heavy only when it runs."""

from importlib import import_module
from typing import Any

import click

from rollcast.runtime.errors import RollcastError, naming_extras

_COMMANDS = ["train", "export", "forecast", "backtest", "stream", "verify", "inspect", "bench"]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return _COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"{__name__}.{cmd_name}").command if cmd_name in _COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with naming_extras():
                return super().invoke(ctx)
        except BrokenPipeError:  # click ends quietly
            raise
        except (RollcastError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="rollcast")
def main() -> None:
    """Forecasts with honest uncertainty on small devices.

    \b
    Example:
      rollcast train lstm energy.csv --target Appliances --resample 1h --log -o energy.safetensors
      rollcast export energy.safetensors -o energy.onnx
      rollcast forecast energy.onnx energy.csv --plot forecast.png
    """
