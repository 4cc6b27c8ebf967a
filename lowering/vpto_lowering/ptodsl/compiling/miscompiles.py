"""Warns of code that ptoas accepts and compiles wrongly."""

from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span
from vpto_lowering.ptodsl.compiling.messages import diagnostic_at
from vpto_lowering.ptodsl.compiling.tiles import TracedOp, read_ops
from vpto_lowering.ptodsl.model import TracedKernel

_AFFECTED = "0.60"


def known_miscompiles(traced: TracedKernel, version: str) -> list[Diagnostic]:
    """Warn of the code that this version of ptoas accepts and compiles wrongly."""
    if (version, traced.target, traced.backend) != (_AFFECTED, "a5", "vpto"):
        return []
    found: dict[tuple[Span, str], Diagnostic] = {}
    assignments: dict[TracedOp, TracedOp] = {}

    def warn(cause: TracedOp, use: TracedOp, message: str) -> None:
        diagnostic = diagnostic_at(cause.origin, traced, "ptoas-miscompile", f"ptoas {_AFFECTED} {message}", "warning")
        notes = (RelatedInfo("this op is affected", each) for each in use.origin[:1])
        found.setdefault((diagnostic.span, message), diagnostic._replace(related=(*diagnostic.related, *notes)))

    for op in read_ops(traced):
        if op.name == "pto.set_validshape" and _changes_valid_shape(op):
            assignments[op.source] = op
        if not op.is_tile_op:
            continue
        for operand in op.operands:
            if operand in assignments:
                advice = "allocate a tile with this `valid_shape` instead"
                warn(assignments[operand], op, f"ignores an assignment to `valid_shape` in tile ops; {advice}")
            if view := _view_with_lost_stride(operand, op):
                advice = "make the stride a `const_expr`, or copy one row at a time"
                warn(view, op, f"ignores a run-time stride when it loads or stores a tile; {advice}")
    return list(found.values())


def _changes_valid_shape(assignment: TracedOp) -> bool:
    tile, extents = assignment.source, assignment.operands[1:]
    allocated = [*tile.named("valid_row"), *tile.named("valid_col")]
    return tile.name == "pto.alloc_tile" and [it.value for it in extents] != [it.value for it in allocated]


def _view_with_lost_stride(partition: TracedOp, use: TracedOp) -> TracedOp | None:
    view, sizes, tile = partition, partition.named("sizes"), use.tile_type
    while view.name == "pto.partition_view":
        view = view.source
    strides = view.named("strides")
    if view.name != "pto.make_tensor_view" or not tile or len(strides) != len(sizes):
        return None
    memory, rows, _ = tile
    for axis, (stride, size) in enumerate(zip(strides, sizes, strict=True), -len(sizes)):
        is_single = size.value == 1 or (axis == -2 and rows == 1)
        # The cube core's templates assume that the data is contiguous. Those of the vector core use a stride of 0.
        is_assumed = memory != "vec" and axis >= -2 and stride.value == sizes[-3 - axis].value
        if not (stride.is_constant or is_single or is_assumed):
            return view
    return None
