"""Converts between Python values and operands."""

from vpto_frontend import hir
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import Span
from vpto_frontend.hir import Constant, Operand, SemanticError, Value
from vpto_frontend.language import ScalarType, i1, is_malformed
from vpto_frontend.limits import VALUE_DEPTH, VALUE_SIZE


def from_python(value: object, span: Span) -> Operand:
    """The operand for a module constant, an op attribute or a default argument."""
    return _Conversion(span).convert(value, 0)


class _Conversion:
    """A class because a recursive closure is a reference cycle, which only the garbage collector frees."""

    def __init__(self, span: Span) -> None:
        self._span, self._left = span, VALUE_SIZE.maximum

    def convert(self, member: object, depth: int) -> Operand:
        if isinstance(member, bool | float):
            return hir.literal(member if isinstance(member, bool) else float(member), self._span)
        if isinstance(member, int):
            return hir.literal(hir.check_64_bits(int(member)), self._span)
        if not isinstance(member, ScalarType) and is_malformed(member):
            message = "this is not a type of the language; make one with a function such as `pto.ptr`"
            raise SemanticError("type-mismatch", message)
        if not isinstance(member, tuple | list):
            return member
        self._left -= len(member)
        if self._left < 0 or depth > VALUE_DEPTH.maximum:
            raise SemanticError("limit", (VALUE_SIZE if self._left < 0 else VALUE_DEPTH).message)
        if hasattr(member, "_fields"):
            return member
        return tuple([self.convert(inner, depth + 1) for inner in member])


def to_python(operand: Operand, use: str) -> object:
    """The compile-time value of an operand, or UNKNOWN. `use` says what needs it, for the error message."""
    if isinstance(operand, tuple):
        members = tuple(to_python(member, use) for member in operand)
        return UNKNOWN if any(member is UNKNOWN for member in members) else members
    if isinstance(operand, Value):
        if operand.known is None:
            message = f"{use} must be known at compile time, but is {hir.describe(operand)} computed at run time"
            raise SemanticError("not-constant", message)
        return UNKNOWN if hir.constant_value(operand) is None else operand.known
    if not hir.is_fully_known(operand):
        return UNKNOWN
    return operand.setting if isinstance(operand, hir.TileAttribute) else operand


def as_run_time(operand: Operand, span: Span) -> Operand:
    """Convert a compile-time bool to an `i1` constant. Any other operand is returned unchanged."""
    return Constant(i1, span, operand) if isinstance(operand, bool) else operand
