"""Makes a traced graph small and quick to load, with standard operators only."""

import tempfile
from itertools import count, product
from pathlib import Path
from string import ascii_uppercase, digits

import onnx
import onnx_ir as ir
from onnx_ir.passes.common import RemoveUnusedNodesPass, ShapeInferencePass

from rollcast.runtime.onnx_engine import ort

from .tracing import OPSET

_IR_VERSION = 8


def tidy(model: ir.Model) -> ir.Model:
    """Fold constants and drop repeated or dead nodes, with onnxruntime's passes for any provider."""
    _drop_zero_states(model)
    shorten_names(model)
    options = ort.SessionOptions()
    options.log_severity_level = 4
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder) / "model.onnx")
        ort.InferenceSession(ir.to_proto(model).SerializeToString(), options, ["CPUExecutionProvider"])
        model = ir.from_proto(onnx.load(options.optimized_model_filepath))
    for domain in set(model.opset_imports) - {""}:
        del model.opset_imports[domain]
    model.ir_version = _IR_VERSION
    _shield_transposes(model)
    return model


def _drop_zero_states(model: ir.Model) -> None:
    """An LSTM starts from zeros by itself, which saves the nodes that make them."""
    for node in model.graph:
        for place in range(5, len(node.inputs)) if node.op_type == "LSTM" else ():
            source = (state := node.inputs[place]) and state.producer()
            constant = source and source.op_type == "ConstantOfShape" and source.attributes["value"]
            if constant and not constant.as_tensor().numpy().any():
                node.replace_input_with(place, None)
    RemoveUnusedNodesPass()(model)


def _shield_transposes(model: ir.Model) -> None:
    """onnxruntime 1.24 fuses a Transpose into the next MatMul, and has no float64 kernel for the result."""
    ShapeInferencePass(check_type=False, strict_mode=False, data_prop=False)(model)
    for node in model.graph.all_nodes():
        for value in node.inputs if node.op_type == "MatMul" else ():
            source = value.producer() if value and value.dtype == ir.DataType.DOUBLE else None
            if source and source.op_type == "Cast" and source.inputs[0]:
                source = source.inputs[0].producer()
            if source and source.op_type == "Transpose":
                axes = "".join("abcdef"[axis] for axis in source.attributes.pop("perm").as_ints())
                source.op_type = "Einsum"
                source.attributes.add(ir.AttrString("equation", f"{''.join(sorted(axes))}->{axes}"))


def shorten_names(model: ir.Model) -> None:
    """Give inner values the shortest names, and drop the notes that hold module paths and source lines."""
    public = {*model.graph.inputs, *model.graph.outputs}
    values = []
    for graph in model.graphs():
        values += [*graph.inputs, *graph.initializers.values()]
        for node in graph:
            node.name = node.doc_string = None
            node.metadata_props.clear()
            values += [value for value in node.outputs if value.name != ""]
            for value in set(node.outputs) - public:
                value.shape = None
                value.type = value.type if value.is_graph_output() else None
    inner = [value for value in values if value not in public]
    inner.sort(key=lambda value: -len(value.uses()))
    for prefix in "_", "":  # in two rounds, since no two initializers may ever share a name
        names = ("".join(it) for size in count(1) for it in product(ascii_uppercase + digits, repeat=size))
        for value, name in zip(inner, names, strict=False):
            value.name = prefix + name


def drop_implied(graph: onnx.GraphProto) -> None:
    """Leave out what a reader works out itself: inner types, and attributes at their defaults."""
    graph.ClearField("value_info")
    for node in graph.node:
        declared = onnx.defs.get_schema(node.op_type, OPSET).attributes
        for attribute in list(node.attribute):
            if attribute.HasField("g"):
                drop_implied(attribute.g)
            elif attribute == declared[attribute.name].default_value:
                node.attribute.remove(attribute)
