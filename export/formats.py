"""A module and its metadata as the bytes of an ONNX or a TorchScript file."""

import io
from dataclasses import dataclass
from zipfile import ZipFile, ZipInfo

import onnx_ir as ir
import torch
from torch import nn

from rollcast.runtime.engine import Feeds
from rollcast.runtime.seal import PRODUCER, seal
from rollcast.runtime.torch_engine import quiet_torchscript

from .int8 import pack_weights
from .loops import trace_with_loops
from .tidying import drop_implied, shorten_names, tidy

Shape = list[int | str]


@dataclass(frozen=True)
class Graph:
    """What goes into a file. A name in a shape is an axis that stays free."""

    module: nn.Module
    inputs: dict[str, Shape]
    outputs: dict[str, Shape]
    example: Feeds


def to_onnx(graph: Graph, metadata: dict[str, str], int8: bool) -> bytes:
    shapes = graph.inputs | graph.outputs
    free = {
        name: {axis: it for axis, it in enumerate(shape) if isinstance(it, str)}
        for name, shape in shapes.items()
    }
    example = {name: torch.tensor(graph.example[name]) for name in graph.inputs}
    model = tidy(trace_with_loops(graph.module, example, list(graph.outputs), free))
    traced = {value.name: value for value in model.graph.inputs}  # without those that the model ignores
    model.graph.inputs[:] = [
        traced.get(name) or ir.val(name, ir.tensor(example[name]).dtype) for name in example
    ]
    for value in *model.graph.inputs, *model.graph.outputs:
        value.shape = ir.Shape(shapes[str(value.name)])
    if int8:
        pack_weights(model)
    shorten_names(model)
    model.producer_name, model.producer_version = PRODUCER, None
    model.metadata_props.update(metadata)
    proto = ir.to_proto(model)
    drop_implied(proto.graph)
    return seal(proto.SerializeToString())


def to_torchscript(graph: Graph, metadata: dict[str, str], int8: bool) -> bytes:
    buffer = io.BytesIO()
    with quiet_torchscript():
        torch.jit.save(torch.jit.script(graph.module), buffer, metadata)
    return _without_sources(buffer)


def _without_sources(saved: io.BytesIO) -> bytes:
    """The archive without its notes for tracebacks, which hold the paths of this machine."""
    buffer = io.BytesIO()
    with ZipFile(saved) as old, ZipFile(buffer, "w") as new:
        for entry in old.infolist():
            if not entry.filename.endswith(".debug_pkl"):
                new.writestr(ZipInfo(entry.filename), old.read(entry), entry.compress_type)
    return buffer.getvalue()
