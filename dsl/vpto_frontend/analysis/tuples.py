"""Members of tuples, and of the lazy shape tuples of tiles and views, which emit an op only when they are read."""

from collections.abc import Mapping

from vpto_frontend.analysis.frame import Frame
from vpto_frontend.analysis.python_values import from_python
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import Span
from vpto_frontend.hir import Constant, Extents, Operand, SemanticError, TileType, Value, ViewType, bounds
from vpto_frontend.language import INDEX, VIEW_RANK


def length(operand: tuple[Operand, ...] | Extents | Mapping[object, object]) -> int | None:
    if not isinstance(operand, Extents):
        return len(operand)
    type_ = operand.owner.type
    if isinstance(type_, TileType):
        return len(type_.shape) if type_.shape else None
    assert isinstance(type_, ViewType)
    return type_.rank


def expand_extents(frame: Frame, operand: Operand, span: Span) -> Operand:
    """Expand lazy `Extents` into a tuple. Any other operand is returned unchanged."""
    if not isinstance(operand, Extents):
        return operand
    count = length(operand)
    return UNKNOWN if count is None else tuple(nth(frame, operand, at, span) for at in range(count))


def nth(frame: Frame, owner: tuple[Operand, ...] | Extents, at: int, span: Span) -> Operand:
    if isinstance(owner, tuple):
        return from_python(owner[at], span) if hasattr(owner, "_fields") else owner[at]
    holder, type_ = owner.owner, owner.owner.type
    if isinstance(type_, ViewType):
        query = "stride" if owner.attribute == "strides" else "dim"
        return view_extent(frame, holder, query, VIEW_RANK - type_.rank + at, span)
    assert isinstance(type_, TileType)
    assert type_.shape is not None
    extent = (type_.shape if owner.attribute == "shape" else type_.valid_shape)[at]
    if extent is not None and (owner.attribute == "shape" or type_.by_address):
        return Constant(INDEX, span, extent, weak=True)
    if type_.by_address:
        raise SemanticError("not-captured", "a strict scope has only the tile's address; capture this extent too")
    value = frame.emitter.single_result(span, ("tile_valid_rows", "tile_valid_cols")[at], INDEX, src=holder)
    value.known, value.bounds = extent, bounds.between(0, type_.shape[at])
    return value


def view_extent(frame: Frame, view: Value, query: str, axis: int, span: Span) -> Value:
    index = Constant(INDEX, span, axis)
    value = frame.emitter.single_result(span, f"get_tensor_view_{query}", INDEX, tensor_view=view, dim_index=index)
    value.bounds = bounds.SIZE
    return value
