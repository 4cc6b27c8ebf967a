"""The text of a `print` or an `assert`, and f-strings. Debug.td describes the format that the simulator reads."""

import ast
import re
from collections.abc import Sequence
from enum import Enum

from vpto_frontend import hir
from vpto_frontend.analysis.frame import Frame, expression
from vpto_frontend.analysis.python_values import to_python
from vpto_frontend.analysis.tuples import expand_extents, nth
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import Span
from vpto_frontend.hir import Constant, Extents, Operand, Region, SemanticError, TileSlice, TileType, Value
from vpto_frontend.language import INDEX, MaskType, PadValue, ScalarType, TileConfig, VRegType, i1, is_integer
from vpto_frontend.limits import VALUE_SIZE
from vpto_frontend.ops import layout_of

# The part of Python's format specification that the simulator implements.
_SPECIFICATION = re.compile(
    r"[<>]?[+ ]?(?P<prefix>#?)0?(?:[1-9]\d?)?(?P<precision>\.\d\d?)?(?P<type>[bdoxXeEfg]?)", re.ASCII
)
_FAR_ROW = 1 << 24
_LARGE_NUMBER = re.compile(r"\d{4}")
_PLAIN = (str, int, float, type(None), ScalarType, Enum, MaskType, VRegType, PadValue, TileConfig)
_CONVERSIONS = {-1: lambda value: value, ord("s"): str, ord("r"): repr, ord("a"): ascii}


class Message:
    """Text with fields for run-time values."""

    def __init__(self, frame: Frame) -> None:
        self._frame = frame
        # Each is a literal text, or a field's specification and operands.
        self._parts: list[str | tuple[str, list[Value]]] = []

    def add_text(self, text: str) -> None:
        self._parts.append(text)

    def add(self, node: ast.expr) -> None:
        """Evaluate an argument of `print`, and append it."""
        for part in node.values if isinstance(node, ast.JoinedStr) else (node,):
            if isinstance(part, ast.FormattedValue):
                specification = self._frame.evaluate(part.format_spec) if part.format_spec else ""
                self._add_expression(part.value, specification, part.conversion)
            elif isinstance(part, ast.Constant) and isinstance(part.value, str):
                self.add_text(part.value)
            else:
                self._add_expression(part, "", -1)

    def _add_expression(self, node: ast.expr, specification: Operand, conversion: int) -> None:
        operand = self._frame.evaluate_enclosed(node)
        try:
            if isinstance(specification, str):
                self.add_operand(operand, self._frame.span(node), specification, conversion)
        except SemanticError as error:
            self._frame.report_error(error, node)

    def add_operand(self, operand: Operand, span: Span, specification: str = "", conversion: int = -1) -> None:
        frame, operand = self._frame, expand_extents(self._frame, operand, span)
        if type(operand) is tuple:
            self.add_text("(")
            for at, member in enumerate(operand):
                self.add_text(", " if at else "")
                self.add_operand(member, span, specification, ord("r") if type(member) is str else -1)
            self.add_text(",)" if len(operand) == 1 else ")")
        elif not hir.is_fully_known(operand):
            frame.emitter.complete = False
        elif isinstance(operand, TileSlice) or (isinstance(operand, Value) and isinstance(operand.type, TileType)):
            tile = operand.tile if isinstance(operand, TileSlice) else operand
            self._add_field(specification, getattr(tile.type, "element_dtype", INDEX), _window(frame, operand, span))
        elif isinstance(operand, Value) and not (operand.weak and operand.known is not None):
            if not isinstance(operand.type, ScalarType | VRegType | MaskType):
                raise _not_printable(operand)
            dtype = (
                operand.type if isinstance(operand.type, ScalarType) else getattr(operand.type, "element_dtype", INDEX)
            )
            self._add_field(specification, dtype, [operand])
        else:
            self.add_text(_format(operand, specification, conversion))

    def _add_field(self, specification: str, dtype: ScalarType, operands: list[Value]) -> None:
        parsed = _SPECIFICATION.fullmatch(specification)
        if parsed is None:
            message = (
                f"{specification[:40]!r} is not a format for a run-time value; write one such as `>8.3f` or `#06x`"
            )
            raise SemanticError("format-specification", message)
        is_float = not is_integer(dtype) and dtype is not i1
        as_float = parsed["type"] in "eEfg" if parsed["type"] else is_float
        if parsed["prefix"] if as_float else parsed["precision"] or is_float:
            message = f"the format {specification!r} does not apply to {dtype} values"
            raise SemanticError("format-specification", message, found=[dtype])
        self._parts.append((specification, operands))

    def text_at_compile_time(self) -> str:
        """The text on one line, with `?` for each value that only the run knows."""

        def shown(operands: list[Value]) -> str:
            return "?" if len(operands) > 1 or hir.constant_value(operands[0]) is None else str(operands[0].known)

        text = "".join(part if isinstance(part, str) else shown(part[1]) for part in self._parts)[:400]
        return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)

    def emit(self, instruction: str, span: Span, **operands: Value) -> None:
        pieces = (re.sub("[{}]", r"\g<0>\g<0>", it) if isinstance(it, str) else f"{{{it[0]}}}" for it in self._parts)
        values = tuple(value for part in self._parts if not isinstance(part, str) for value in part[1])
        self._frame.emitter.instruction(
            span, instruction, (), {**operands, "values": values, "format": "".join(pieces)}
        )


def _not_printable(operand: Operand) -> SemanticError:
    message = f"only scalars, vectors, masks, tiles and constants can be printed, found {hir.describe(operand)}"
    return SemanticError("argument-type", message)


def _format(operand: Operand, specification: str, conversion: int) -> str:
    value = to_python(operand, "a value in a format specification, or in an f-string outside `print` and `assert`,")
    if not all(isinstance(part, _PLAIN) for part in (value if isinstance(value, tuple) else (value,))):
        raise _not_printable(operand)
    try:
        if _LARGE_NUMBER.search(specification):
            raise ValueError("the width or the precision is too large")
        return format(_CONVERSIONS[conversion](value), specification)
    except (TypeError, ValueError, OverflowError) as error:
        message = f"the format {specification[:40]!r} does not apply to {hir.describe(operand)}: {error}"
        raise SemanticError("format-specification", message) from None


def _window(frame: Frame, operand: TileSlice | Value, span: Span) -> list[Value]:
    """The operands that describe a tile's valid part, the rest of one of its rows or columns, or one element."""
    tile = operand.tile if isinstance(operand, TileSlice) else operand
    type_ = tile.type
    assert isinstance(type_, TileType)
    assert type_.shape is not None
    rank = len(type_.shape)
    # A strict scope has only the tile's address, and so lacks a valid shape that is known only at run time.
    extents = Extents(tile, "shape" if type_.by_address and None in type_.valid_shape else "valid_shape")
    zero, one = Constant(INDEX, span, 0), Constant(INDEX, span, 1)
    ends = [end for at in range(rank) if isinstance(end := nth(frame, extents, at, span), Value)] + [one]
    starts: list[Value] = [zero, zero]
    sizes = ends[:2]
    if isinstance(operand, TileSlice):
        if operand.row is None and rank == 2:
            raise SemanticError("tile-index", "index this tile as `tile[row, column]` or `tile[row, column:]`")
        axis = 1 if rank == 2 and not operand.is_column else 0
        starts, sizes = [operand.row, operand.column] if operand.row else [operand.column, zero], [one, one]
        rank = 0 if operand.is_element else 1
        if rank:
            sizes[axis] = hir.index_arithmetic(frame.emitter, "-", ends[axis], starts[axis], span)
        starts[0] = _row_or_outside(frame, starts, type_.shape, span)
    constants = (Constant(INDEX, span, number) for number in (rank, *layout_of(type_)))
    return [tile, *starts, *sizes, *constants]


def _row_or_outside(frame: Frame, starts: Sequence[Value], shape: Sequence[int], span: Span) -> Value:
    """The row, or one far outside the tile if an index is out of range, which could otherwise alias an element."""
    row = starts[0]
    for start, size in zip(starts, shape, strict=False):
        for test in (("<", start, 0), (">=", start, size)):
            is_outside, chosen = hir.index_arithmetic(frame.emitter, *test, span), Value(INDEX, span)
            arms = Region((), (), (Constant(INDEX, span, _FAR_ROW),)), Region((), (), (row,))
            frame.emitter.nodes.append(hir.Branch(span, is_outside, *arms, (chosen,)))
            row = chosen
    return row


@expression(ast.JoinedStr)
def _f_string(frame: Frame, node: ast.JoinedStr) -> Operand:
    """An f-string of compile-time values. `Message` handles those of `print` and `assert`."""
    texts: list[Operand] = []
    for part in node.values:
        if isinstance(part, ast.Constant):
            texts.append(part.value)
            continue
        assert isinstance(part, ast.FormattedValue)
        operand = expand_extents(frame, frame.evaluate_enclosed(part.value), frame.span(part.value))
        specification = frame.evaluate(part.format_spec) if part.format_spec else ""
        is_known = hir.is_fully_known(operand) and isinstance(specification, str)
        texts.append(_format(operand, str(specification), part.conversion) if is_known else UNKNOWN)
    if UNKNOWN in texts:
        return UNKNOWN
    if sum(len(str(text)) for text in texts) > VALUE_SIZE.maximum:
        raise SemanticError("limit", VALUE_SIZE.message)
    return "".join(map(str, texts))
