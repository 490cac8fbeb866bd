"""The generator's bit arithmetic, moved from int64, which PyTorch has, to uint64, which ONNX can shift.

Before: placeholder right shifts on int64, each followed by a mask that clears the shifted-in bits.
After: standard operators that give the same bits, with casts only where a value enters or leaves.
"""

import onnx_ir as ir

SHIFT_RIGHT = "ShiftRight"


def lower_bits(graph: ir.Graph) -> None:
    twins: dict[ir.Value | None, ir.Value] = {}  # the unsigned form of each value that has one

    def emit(before: ir.Node, op: str, inputs: list[ir.Value | None], **attributes: int | str) -> ir.Value:
        graph.insert_before(before, node := ir.node(op, inputs, attributes))
        return node.outputs[0]

    for node in list(graph):
        op = node.op_type
        if op not in (SHIFT_RIGHT, "BitwiseXor", "BitwiseAnd") and not (
            op == "Mul" and node.inputs[0] in twins
        ):
            continue
        for value in node.inputs:
            if value not in twins:
                twins[value] = emit(node, "Cast", [value], to=int(ir.DataType.UINT64))
        operands: list[ir.Value | None] = [twins[value] for value in node.inputs]
        if op == SHIFT_RIGHT:
            result = emit(node, "BitShift", operands, direction="RIGHT")
        else:
            result = twins[node.inputs[0]] if _masks_nothing(node) else emit(node, op, operands)
        twins[node.outputs[0]] = result
    for value, twin in twins.items():
        source = twin.producer()
        if value is not None and source is not None and source.op_type != "Cast":
            replaced = value.producer()
            assert replaced is not None
            value.replace_all_uses_with(emit(replaced, "Cast", [twin], to=int(ir.DataType.INT64)))


def _masks_nothing(node: ir.Node) -> bool:
    """Whether this mask only clears bits that an unsigned shift has cleared already."""
    shift = node.inputs[0].producer() if node.inputs[0] else None
    if node.op_type != "BitwiseAnd" or shift is None or shift.op_type != SHIFT_RIGHT:
        return False
    amount, mask = _constant(shift.inputs[1]), _constant(node.inputs[1])
    return amount is not None and mask == (1 << (64 - amount)) - 1


def _constant(value: ir.Value | None) -> int | None:
    tensor = ir.convenience.get_const_tensor(value) if value else None
    return tensor.numpy().item() if tensor is not None and tensor.size == 1 else None
