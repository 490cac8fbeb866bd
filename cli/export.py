"""`rollcast export`"""

from typing import Any

import click

from rollcast.export.options import ExportOptions

from .flags import flags_of
from .text import outline


@click.command("export")
@click.argument("checkpoint")
@click.option("-o", "--output", required=True, help="File to write: .onnx, or .pt for TorchScript.")
@flags_of(ExportOptions)
@click.option("--data", metavar="TABLE", help="Table on which a quantized model must score as well.")
def command(checkpoint: str, output: str, **options: Any) -> None:
    """Write a checkpoint as ONNX or TorchScript, checked against PyTorch.

    \b
    Example:
      rollcast export energy.safetensors -o energy.onnx
    """
    from rollcast.export import export

    done = export(checkpoint, output, **options)
    click.echo(outline(done.notes), nl=False)
    click.echo(
        f"wrote {output} ({done.size / 1e3:,.0f} kB); it matches PyTorch to {done.mismatch:.1g} of the spread"
    )
