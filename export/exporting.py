"""From a checkpoint to a file that has been checked against PyTorch."""

from binascii import b2a_base64
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rollcast.runtime.engine import MAP_KEY, SELFTEST_KEY, SPEC_KEY, open_engine
from rollcast.runtime.errors import RollcastError
from rollcast.runtime.files import PathLike, check_outputs, write_bytes
from rollcast.runtime.model import Model
from rollcast.runtime.options import split_options
from rollcast.runtime.selftest import replay, require_match, serialize_cases, verify
from rollcast.runtime.spec import serialize_spec
from rollcast.train.checkpoint import Checkpoint, load_checkpoint

from .cases import compact
from .formats import Graph, to_onnx, to_torchscript
from .options import ExportOptions
from .twin import Twin

_WRITERS: dict[str, Callable[[Graph, dict[str, str], bool], bytes]] = {
    ".onnx": to_onnx,
    ".pt": to_torchscript,
}


@dataclass(frozen=True)
class Exported:
    path: Path
    size: int  # bytes
    mismatch: float  # the worst against PyTorch, as a share of the outputs' spread
    notes: dict[str, Any]  # what export chose and measured


def export(source: PathLike | Checkpoint, output: PathLike, *, data: Any = None, **options: Any) -> Exported:
    """Write ONNX, or TorchScript if `output` ends in .pt. `options` are the fields of `ExportOptions`.

    `data` is the table on which a quantized model must score as well as the full one.
    """
    (settings,) = split_options(options, ExportOptions)
    suffix = Path(output).suffix.lower()
    check_outputs([output], [source, data])
    if suffix not in _WRITERS:
        raise RollcastError(f"the output {output} must end in .onnx, or in .pt for TorchScript")
    if settings.quantize and (suffix != ".onnx" or data is None):
        raise RollcastError(
            "--quantize needs an .onnx output, and --data with a table to check the result on"
        )
    if data is not None and not settings.quantize:
        raise RollcastError("--data is only used with --quantize")
    checkpoint = load_checkpoint(source)
    twin = Twin(checkpoint, settings)
    content, model, mismatch = _build(twin, settings.graph, suffix)
    notes = twin.notes
    if settings.quantize:
        from .quantization import judge

        full_content, full, _ = _build(
            Twin(checkpoint, replace(settings, quantize=None)), settings.graph, suffix
        )
        notes = (
            notes | {"times_smaller": round(len(full_content) / len(content), 2)} | judge(model, full, data)
        )
    write_bytes(output, content)
    return Exported(Path(output), len(content), mismatch, notes)


def _build(twin: Twin, name: str, suffix: str) -> tuple[bytes, Model, float]:
    spec, graph, cases = twin.part(name)
    metadata = {SPEC_KEY: serialize_spec(spec), SELFTEST_KEY: serialize_cases([compact(cases[0])])}
    for other in twin.maps if name == "rollout" else []:
        metadata[MAP_KEY + other] = b2a_base64(_build(twin, other, suffix)[0], newline=False).decode()
    content = _WRITERS[suffix](graph, metadata, twin.options.quantize is not None)
    source = f"the exported {name}{suffix}"
    model = Model(open_engine(content, source, "cpu"), source)
    mismatch = require_match(
        replay(model.engine, cases), f"{source} differs from PyTorch, so it was not written"
    )
    verify(model)
    return content, model, mismatch


def compare(model: Model, source: PathLike | Checkpoint) -> float:
    """Run export's check on a loaded file, against its checkpoint. Returns the worst mismatch, or raises."""
    checkpoint, chosen = load_checkpoint(source), model.spec.notes["export"]
    twin = Twin(checkpoint, ExportOptions(exact=chosen["exact"], quantize=chosen["quantize"]))
    if (checkpoint.spec.kind, checkpoint.spec.columns) != (model.spec.kind, model.spec.columns):
        raise RollcastError(
            f"{model.source} was not exported from this checkpoint: the model or columns differ"
        )
    errors = []
    for name in model.spec.graph, *model.map_names:
        (_, graph, cases), part = twin.part(name), model.map(name)
        same_inputs = graph.inputs.keys() == Twin.input_shapes(part.spec).keys()
        errors.append(replay(part.engine, cases) if same_inputs else float("inf"))
    return require_match(max(errors), f"{model.source} differs from the checkpoint on {model.device}")
