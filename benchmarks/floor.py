"""The least time that a forecast could take on this core: its arithmetic over the core's best rates."""

import json
import math
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from onnx import TensorProto, helper

from rollcast.runtime import Model
from rollcast.runtime.engine import Feeds
from rollcast.runtime.onnx_engine import ort, session_options

from .clock import best_times

_FUNCTIONS = {"Exp", "Log", "Sin", "Cos", "Tanh", "Sigmoid", "Sqrt"}


class Work(NamedTuple):
    products: float  # multiply-adds
    functions: float  # values of exp, tanh and the like
    nodes: float  # operators run


def unit_costs() -> Work:
    """Seconds for one of each, in float32 and at a size that suits the cache."""
    return Work(
        _chain("MatMul", (256, 256), 4) / 256**3,
        _chain("Tanh", (8192,), 50) / 8192,
        _chain("Tanh", (1,), 500),
    )


def _chain(operator: str, shape: tuple[int, ...], count: int) -> float:
    extra = ["0"] * (operator == "MatMul")
    nodes = [helper.make_node(operator, [str(k), *extra], [str(k + 1)]) for k in range(count)]
    ends = [[helper.make_tensor_value_info(str(k), TensorProto.FLOAT, shape)] for k in (0, count)]
    graph = helper.make_graph(nodes, "chain", ends[0], ends[1])
    model = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 18)])
    session = ort.InferenceSession(model.SerializeToString(), session_options(), ["CPUExecutionProvider"])
    feeds = {"0": np.full(shape, 1 / 256, np.float32)}
    return best_times([lambda: session.run(None, feeds)], 0.3)[0] / count


def work_of(model: Model, feeds: Feeds) -> Work:
    """Counted from the shapes in onnxruntime's profile of one run."""
    with tempfile.TemporaryDirectory() as folder:
        options = session_options()
        options.enable_profiling, options.profile_file_prefix = True, f"{folder}/profile"
        session = ort.InferenceSession(model.source, options, ["CPUExecutionProvider"])
        session.run(None, feeds)
        events = json.loads(Path(session.end_profiling()).read_text())
    return Work(*np.sum([_work(event["args"]) for event in events if event["cat"] == "Node"], 0))


def _work(node: dict[str, Any]) -> Work:
    inputs, outputs = (
        [next(iter(it.values())) for it in node[side]] for side in ("input_type_shape", "output_type_shape")
    )
    size = math.prod(outputs[0])
    if node["op_name"] == "LSTM":
        return Work(4 * size * (inputs[0][-1] + outputs[0][-1]), 5 * size, 1)
    multiplies = node["op_name"] in ("MatMul", "Gemm")
    return Work(size * inputs[0][-1] if multiplies else 0, size * (node["op_name"] in _FUNCTIONS), 1)
