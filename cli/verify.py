"""`rollcast verify`"""

import click

from .flags import device_flag


@click.command("verify")
@click.argument("model")
@click.option(
    "--against", metavar="CHECKPOINT", help="Also run export's full comparison, which needs PyTorch."
)
@device_flag
def command(model: str, against: str | None, device: str) -> None:
    """Check that a model gives PyTorch's paths on this machine.

    \b
    Example:
      rollcast verify energy.onnx --device cuda
    """
    from rollcast.runtime import load, verify

    loaded = load(model, device)
    click.echo(f"self-test passed on {device}: the worst mismatch is {verify(loaded):.1g} of the spread")
    if against:
        from rollcast.export import compare

        click.echo(f"matches {against}: the worst mismatch is {compare(loaded, against):.1g} of the spread")
