"""Weights as 8-bit integers. PyTorch's are rounded first, so that the small file still has an exact twin."""

import copy

import numpy as np
import onnx_ir as ir
import torch
from torch import nn

from rollcast.runtime.errors import RollcastError

_FEWEST = 256  # smaller tensors would not repay their scales


def round_weights(module: nn.Module) -> nn.Module:
    """A copy whose weight matrices hold 255 levels a row."""
    module = copy.deepcopy(module)
    weights = [
        it
        for it in module.parameters()
        if it.dtype == torch.float32 and it.dim() > 1 and it.numel() >= _FEWEST
    ]
    if not weights:
        raise RollcastError("this model has no network weights to quantize: export it without --quantize")
    for weight in weights:
        levels, scale = _levels(weight.detach().numpy(), -1)
        weight.data = torch.from_numpy(levels * scale.astype(np.float32))
    return module


def pack_weights(model: ir.Model) -> None:
    """Store each rounded matrix as int8. onnxruntime expands it once, on loading, for any provider."""
    graph = model.graph
    for value in list(graph.initializers.values()):
        assert value.const_value is not None
        weight = value.const_value.numpy()
        if weight.dtype != np.float32 or weight.ndim < 2 or weight.size < _FEWEST:
            continue
        for axis in -1, -2:  # the exporter transposes some
            levels, scale = _levels(weight, axis)
            if np.array_equal(levels * scale.astype(np.float32), weight):
                _replace(graph, value, levels, scale)
                break


def _replace(graph: ir.Graph, value: ir.Value, *factors: np.ndarray) -> None:
    parts = [ir.val(f"{value.name}.{k}", const_value=ir.tensor(it)) for k, it in enumerate(factors)]
    casts = [ir.node("Cast", [part], {"to": int(ir.DataType.FLOAT)}) for part in parts]
    product = ir.node("Mul", [cast.outputs[0] for cast in casts])
    graph.insert_before(graph.node(0), [*casts, product])
    value.replace_all_uses_with(product.outputs[0])
    del graph.initializers[str(value.name)]
    for part in parts:
        graph.register_initializer(part)


def _levels(weight: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
    """int8 levels and float16 scales. A scale that is too small for float16 to hold well is raised."""
    scale = np.clip(np.abs(weight).max(axis, keepdims=True) / 127, 2.0**-14, 2.0**15).astype(np.float16)
    return np.round(weight / scale).clip(-127, 127).astype(np.int8), scale
