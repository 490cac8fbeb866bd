"""`rollcast inspect`"""

import click

from .flags import json_flag
from .text import outline


@click.command("inspect")
@click.argument("model")
@json_flag
def command(model: str, as_json: bool) -> None:
    """Show what an exported model expects and gives.

    \b
    Example:
      rollcast inspect energy.onnx
    """
    from rollcast.runtime import load
    from rollcast.runtime.spec import describe_spec, serialize_spec

    spec = load(model).spec
    click.echo(serialize_spec(spec) if as_json else outline(describe_spec(spec)), nl=as_json)
