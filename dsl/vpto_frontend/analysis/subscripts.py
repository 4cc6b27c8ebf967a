"""Subscripts: slices of tiles and views, and indexing of tuples and dictionaries."""

import ast
from collections.abc import Mapping, Sequence
from typing import Any

from vpto_frontend import hir
from vpto_frontend.analysis.events import choose_event, holds_events
from vpto_frontend.analysis.frame import Frame, expression
from vpto_frontend.analysis.python_values import from_python, to_python
from vpto_frontend.analysis.tuples import length, nth, view_extent
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import Diagnostic, Span
from vpto_frontend.hir import Constant, Extents, Operand, SemanticError, TileSlice, TileType, Value, ViewType
from vpto_frontend.language import INDEX, VIEW_RANK, BLayout, Option, ScalarType

_TILE_SYNTAX = {1: "`tile[start:]`", 2: "`tile[row, column:]`"}
_LARGE_TABLE = 256


@expression(ast.Subscript)
def _subscript(frame: Frame, node: ast.Subscript) -> Operand:
    if table := _large_table(frame, node):
        return _member(frame, table, node.slice, frame.span(node))
    owner, span = frame.evaluate(node.value), frame.span(node)
    axes = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    if isinstance(owner, Value) and isinstance(owner.type, TileType):
        return _tile_slice(frame, owner, owner.type, axes, span)
    if isinstance(owner, Value) and isinstance(owner.type, ViewType):
        return _view_slice(frame, owner, owner.type, axes, span)
    if isinstance(owner, tuple | Extents | Mapping):
        return _member(frame, owner, node.slice, span)
    for axis in axes:
        for part in _parts(axis):
            if part is not None:
                frame.evaluate(part)
    if owner is UNKNOWN:
        return UNKNOWN
    raise SemanticError("operand-type", f"only tiles, views and tuples can be indexed, found {hir.describe(owner)}")


def _large_table(frame: Frame, node: ast.Subscript) -> list[object] | None:
    """Return a large table of constants that is being indexed, so that only one of its members is converted."""
    if not isinstance(node.value, ast.Name) or node.value.id in frame.summary.locals or type(node.slice) is ast.Slice:
        return None
    table = frame.source.namespace.lookup(node.value.id)
    return list(table) if isinstance(table, tuple | list) and len(table) > _LARGE_TABLE else None


def _parts(axis: ast.expr) -> Sequence[ast.expr | None]:
    return (axis.lower, axis.upper, axis.step) if isinstance(axis, ast.Slice) else (axis,)


def index_of(
    frame: Frame, node: ast.expr | None, default: int, span: Span, noun: str = "an index", *, on_chip: bool = False
) -> Value:
    """Evaluate an integer expression as an index. An invalid one is reported, and replaced by a hole."""
    if node is None:
        return Constant(INDEX, span, default)
    operand, span = frame.evaluate(node), frame.span(node)
    index = hir.to_index(frame.emitter, operand, span, on_chip=on_chip)
    if index is None:
        frame.error("index-type", f"{noun} must be an integer, found {hir.describe(operand)}", node)
    return index or frame.emitter.hole(INDEX, span, UNKNOWN)


def _tile_slice(frame: Frame, tile: Value, type_: TileType, axes: Sequence[ast.expr], span: Span) -> Operand:
    starts = [index_of(frame, _parts(axis)[0], 0, span, on_chip=True) for axis in axes]
    slices = [axis for axis in axes if isinstance(axis, ast.Slice)]
    for axis in slices:
        for part, noun in ((axis.step, "a step"), (axis.upper, "an end")):
            if part is not None:
                message = f"a tile slice cannot have {noun}: a vector is whole and contiguous, and a mask shortens it"
                return frame.error("tile-index", message, part)
    # A single index is a linear offset into a tile of any rank. The ops that accept one check it.
    is_offset = len(axes) == 1 and not slices
    rank = len(type_.shape) if type_.shape and not is_offset else min(max(len(axes), 1), 2)
    if len(axes) != rank or len(slices) > 1:
        raise SemanticError("tile-index", f"index this tile as {_TILE_SYNTAX[rank]}")
    down = rank == 2 and isinstance(axes[0], ast.Slice)
    if down and type_.shape and type_.config.b_layout is not BLayout.COL_MAJOR:
        message = f"only a column-major tile can be sliced down a column; write {_TILE_SYNTAX[2]}"
        raise SemanticError("tile-index", message, expected=[BLayout.COL_MAJOR])
    return TileSlice(span, tile, starts[0] if rank == 2 else None, starts[-1], down, is_element=not slices)


def _view_slice(frame: Frame, view: Value, type_: ViewType, axes: Sequence[ast.expr], span: Span) -> Operand:
    if not 0 < len(axes) <= type_.rank or not all(isinstance(axis, ast.Slice) for axis in axes):
        raise SemanticError("view-index", f"a view takes 1 to {type_.rank} slices, each written `start:stop`")
    # The slices apply to the trailing dimensions.
    offsets: list[Value] = [Constant(INDEX, span, 0)] * (VIEW_RANK - len(axes))
    sizes: list[Value] = [Constant(INDEX, span, 1)] * len(offsets)
    for axis in axes:
        lower, upper, step = _parts(axis)
        start = index_of(frame, lower, 0, span)
        stop = index_of(frame, upper, 0, span) if upper else view_extent(frame, view, "dim", len(offsets), span)
        try:
            sizes.append(_size(frame, start, stop, index_of(frame, step, 1, span), frame.span(axis)))
        except SemanticError as error:
            return frame.report_error(error, axis)
        offsets.append(start)
    extents = tuple(int(size.known) if isinstance(size, Constant) else None for size in sizes)
    result = ViewType(type_.element_dtype, True, extents, len(axes))
    if not hir.is_concrete(type_):
        return frame.emitter.hole(result, span)
    if type_.partition:  # VPTO slices only whole views.
        if view not in frame.partitions:
            message = "only a partition that was sliced here can be sliced again; use `.as_ptr()` and `.strides`"
            raise SemanticError("view-index", message)
        view, origin = frame.partitions[view]
        offsets = [hir.index_arithmetic(frame.emitter, "+", *pair, span) for pair in zip(origin, offsets, strict=True)]
    operands = {"source": view, "offsets": tuple(offsets), "sizes": tuple(sizes)}
    (partition,) = frame.emitter.instruction(span, "partition_view", [result], operands)
    frame.partitions[partition] = view, offsets
    return partition


def _size(frame: Frame, start: Value, stop: Value, step: Value, span: Span) -> Value:
    stride: Any = to_python(step, "a view slice's step")
    first, last = hir.constant_value(start), hir.constant_value(stop)
    if stride is UNKNOWN:
        return frame.emitter.hole(INDEX, span, UNKNOWN)
    if stride <= 0 or (first is not None and first < 0) or (last is not None and last <= (first or 0)):
        message = "a view slice starts at 0 or later, steps forward, and is not empty"
        raise SemanticError("view-index", message, found=[stride] if stride <= 0 else [first, last])
    if first is not None and last is not None:
        return Constant(INDEX, span, len(range(int(first), int(last), stride)))
    distance = hir.index_arithmetic(frame.emitter, "-", stop, start, span)
    if stride == 1:
        return distance
    rounded = hir.index_arithmetic(frame.emitter, "+", distance, stride - 1, span)
    return hir.index_arithmetic(frame.emitter, "//", rounded, stride, span)


def _is_plain(key: object) -> bool:
    """Whether a key's `repr` reads as the user would write it."""
    if isinstance(key, tuple):
        return all(map(_is_plain, key))
    return isinstance(key, int | float | str | ScalarType | Option | None)


def _member(frame: Frame, owner: Any, index: ast.expr, span: Span) -> Operand:
    operands = [None if part is None else frame.evaluate(part) for part in _parts(index)]
    if len(operands) == 1 and isinstance(owner, tuple) and getattr(operands[0], "known", UNKNOWN) is None:
        if holds_events(owner) and (position := hir.to_index(frame.emitter, operands[0], frame.span(index))):
            return choose_event(frame, owner, position, frame.span(index))
        if any(member is UNKNOWN for member in owner):
            return UNKNOWN
    parts = [to_python(operand, "this index") for operand in operands]
    count = length(owner)
    if any(part is UNKNOWN for part in parts) or count is None:
        is_extent = isinstance(owner, Extents) and len(parts) == 1
        return frame.emitter.hole(INDEX, span, UNKNOWN) if is_extent else UNKNOWN
    key: Any = slice(*parts) if isinstance(index, ast.Slice) else parts[0]
    try:
        found = owner[key] if isinstance(owner, Mapping) else range(count)[key]
    except (LookupError, TypeError, ValueError):
        noun = "this table" if isinstance(owner, Mapping) else f"a tuple of {count}"
        if not all(map(_is_plain, parts)):
            message = f"{noun} cannot be indexed with {hir.describe(next(it for it in parts if not _is_plain(it)))}"
            return frame.error("index-type", message, index)
        written = f"{parts[0]!r}"[:40] if len(parts) == 1 else ast.unparse(index)[:40]
        message, facts = f"{noun} has no member `{written}`", (count, repr(key))
        return frame.report(Diagnostic("tuple-index", message, frame.span(index), found=facts))
    if isinstance(owner, Mapping):
        return from_python(found, span)
    if isinstance(owner, list):
        return from_python(owner[found], span)
    if isinstance(found, range):
        return tuple(nth(frame, owner, at, span) for at in found)
    return nth(frame, owner, found, span)
