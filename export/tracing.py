"""A PyTorch module to an ONNX model. The choice of exporter stands here alone.

The tracing exporter takes under a second, keeps float64 and leaves the length of an LSTM's input free.
The dynamo exporter does none of these.
"""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import onnx
import onnx_ir as ir
import torch
from onnx_ir.passes.common import RemoveUnusedNodesPass
from torch import Tensor, nn

from .bits import SHIFT_RIGHT, lower_bits

DOMAIN = "rollcast"  # of placeholder nodes, none of which reach a file
OPSET = 18  # the first with bit operators; in later ones some releases run Scan and Pad off the GPU


def trace(
    module: nn.Module,
    call: Callable[..., list[Tensor]],
    inputs: dict[str, Tensor],
    outputs: list[str],
    free_axes: dict[str, dict[int, str]],
) -> ir.Model:
    """Record `call(module, *inputs)`."""
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"), _lowerings(), torch.no_grad():
        torch.onnx.export(
            _Call(module, call).eval(),
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes=free_axes,
            opset_version=OPSET,
            dynamo=False,
            autograd_inlining=False,
        )
    model = ir.from_proto(onnx.load_from_string(buffer.getvalue()))
    lower_bits(model.graph)
    RemoveUnusedNodesPass()(model)
    return model


class _Call(nn.Module):
    def __init__(self, module: nn.Module, call: Callable[..., list[Tensor]]) -> None:
        super().__init__()
        self.module, self.call = module, call

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.call(self.module, *inputs))


def _shift_right(g: Any, words: Any, shift: Any) -> Any:
    """A placeholder, since the exporter cannot hold uint64. An Add beside it tells the shape."""
    return g.op(f"{DOMAIN}::{SHIFT_RIGHT}", words, shift).setType(g.op("Add", words, shift).type())


def _flatten(g: Any, value: Any, first: Any, last: Any) -> Any:
    """A Reshape that copies the leading sizes. The exporter's own takes more nodes, or a Flatten."""
    rank = value.type().dim()
    start, stop = (int(axis.node().t("value")) % rank for axis in (first, last))
    shape = g.op("Constant", value_t=torch.tensor([0] * start + [-1]))
    if stop < rank - 1:
        shape = g.op("Concat", shape, g.op("Shape", value, start_i=stop + 1), axis_i=0)
    sizes = value.type().varyingSizes()
    result = g.op("Reshape", value, shape)
    return result.setType(result.type().with_sizes([*sizes[:start], None, *sizes[stop + 1 :]]))


_LOWERINGS: dict[str, Callable[..., Any]] = {
    "aten::bitwise_right_shift": _shift_right,
    "aten::flatten": _flatten,
    "aten::bitwise_xor": lambda g, left, right: g.op("BitwiseXor", left, right),
    "aten::bitwise_and": lambda g, left, right: g.op("BitwiseAnd", left, right),
}


@contextmanager
def _lowerings() -> Iterator[None]:
    for name, lowering in _LOWERINGS.items():
        torch.onnx.register_custom_op_symbolic(name, lowering, OPSET)
    try:
        yield
    finally:
        for name in _LOWERINGS:
            torch.onnx.unregister_custom_op_symbolic(name, OPSET)
