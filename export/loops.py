"""Traces a module whose loops are `Recurrence`s, and makes each a `Scan` around its traced step."""

import copy
from itertools import accumulate, pairwise
from typing import Any

import onnx_ir as ir
import torch
from torch import Tensor, nn

from rollcast.train.recurrence import Recurrence

from .tracing import DOMAIN, trace


def trace_with_loops(
    module: nn.Module, inputs: dict[str, Tensor], outputs: list[str], free_axes: dict[str, dict[int, str]]
) -> ir.Model:
    module, calls = copy.deepcopy(module), list[_LoopCall]()
    for parent in list(module.modules()):
        for name, child in parent.named_children():
            if isinstance(child, Recurrence):
                setattr(parent, name, _Marker(child, calls))
    model = trace(
        module, lambda it, *values: it(**dict(zip(inputs, values, strict=True))), inputs, outputs, free_axes
    )
    for node in model.graph:
        if node.domain == DOMAIN:
            _replace_by_scan(node, calls[node.attributes["call"].as_int()])
    model.opset_imports.pop(DOMAIN, None)
    return model


class _LoopCall:
    """One use of a recurrence, with the example tensors that it met."""

    def __init__(self, loop: Recurrence, number: int, groups: tuple[list[Tensor], ...]) -> None:
        self.loop, self.number = loop, number
        self.sizes = [len(group) for group in groups]
        self.arguments: list[Tensor] = []
        self.results: list[Tensor] = []

    def grouped(self, values: Any) -> list[list[Any]]:
        """The state, the inputs and the shared values."""
        return [list(values[a:b]) for a, b in pairwise(accumulate(self.sizes, initial=0))]


class _Marker(nn.Module):
    def __init__(self, loop: Recurrence, calls: list[_LoopCall]) -> None:
        super().__init__()
        self.loop, self.calls = loop, calls

    def forward(
        self, state: list[Tensor], inputs: list[Tensor], shared: list[Tensor]
    ) -> tuple[list[Tensor], list[Tensor]]:
        call = _LoopCall(self.loop, len(self.calls), (state, inputs, shared))
        self.calls.append(call)
        results = _Opaque.apply(call, *state, *inputs, *shared)
        return list(results[: len(state)]), list(results[len(state) :])


class _Opaque(torch.autograd.Function):
    """Shows in the trace as a single node."""

    @staticmethod
    def forward(_: Any, call: _LoopCall, *arguments: Tensor) -> tuple[Tensor, ...]:
        call.arguments = list(arguments)
        state, outputs = call.loop(*call.grouped(arguments))
        call.results = [result.clone() for result in state + outputs]
        return tuple(call.results)

    @staticmethod
    def symbolic(g: Any, call: _LoopCall, *arguments: Any) -> Any:
        values = g.op(f"{DOMAIN}::Recurrence", *arguments, call_i=call.number, outputs=len(call.results))
        for value, example in zip(values if len(call.results) > 1 else [values], call.results, strict=True):
            value.setType(torch._C.TensorType.create_from_tensor(example).with_sizes([None] * example.dim()))
        return values


def _replace_by_scan(node: ir.Node, call: _LoopCall) -> None:
    state, inputs, shared = call.grouped(call.arguments)
    examples = {
        f"in{k}": value.clone() for k, value in enumerate([*state, *(rows[0] for rows in inputs), *shared])
    }

    def step(module: nn.Module, *values: Tensor) -> list[Tensor]:
        state, outputs = module(*call.grouped(values))
        return [*state, *outputs]

    free_axes = {
        name: {axis: f"{name}_{axis}" for axis in range(value.dim())} for name, value in examples.items()
    }
    body = trace(
        call.loop.step, step, examples, [f"out{k}" for k in range(len(call.results))], free_axes
    ).graph
    used = {value.name: value for value in body.inputs}  # the exporter drops inputs that are not
    carried = len(state) + len(inputs)
    body.inputs.clear()
    for (name, example), outer in zip(examples.items(), node.inputs, strict=True):
        assert outer is not None
        if len(body.inputs) < carried:
            body.inputs.append(used.get(name) or ir.val(name, ir.tensor(example).dtype))
        elif name in used:
            used[name].replace_all_uses_with(outer)
    for k, result in enumerate(body.outputs):  # a body's outputs must be distinct values of its own
        body.append(copied := ir.node("Identity", [result]))
        copied.outputs[0].type = result.type
        body.outputs[k] = copied.outputs[0]
    for value in body.inputs:
        value.shape = None
    attributes: dict[str, Any] = {"body": body, "num_scan_inputs": len(inputs)}
    scan = ir.node("Scan", node.inputs[:carried], attributes, num_outputs=len(node.outputs))
    assert node.graph is not None
    ir.convenience.replace_nodes_and_values(node.graph, node, [node], [scan], node.outputs, scan.outputs)
