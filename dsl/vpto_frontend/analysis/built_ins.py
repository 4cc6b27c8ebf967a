"""The Python built-in functions that a kernel can call."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce

from vpto_frontend import hir
from vpto_frontend.analysis.conditions import as_condition
from vpto_frontend.analysis.frame import Frame
from vpto_frontend.analysis.python_values import as_run_time
from vpto_frontend.analysis.tuples import expand_extents, length
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import Span
from vpto_frontend.hir import Extents, Operand, SemanticError, Value
from vpto_frontend.language import INDEX, f32, is_float, is_unsigned


def min_or_max(frame: Frame, name: str, operands: Sequence[Operand], span: Span) -> Operand:
    members = expand_extents(frame, operands[0], span) if len(operands) == 1 else tuple(operands)
    if members is UNKNOWN:
        return UNKNOWN
    if not (isinstance(members, tuple) and members):
        raise SemanticError("operand-type", f"`{name}` takes two scalars or more, found {hir.describe(members)}")
    return reduce(lambda left, right: hir.binary(frame.emitter, name, left, right, span), members)


def _absolute(frame: Frame, operand: Operand, span: Span) -> Operand:
    hir.require_scalar("abs", operand)
    dtype = hir.scalar_type(operand)
    if dtype is not None and is_unsigned(dtype):
        return operand
    result = hir.binary(frame.emitter, "max", operand, hir.negate(frame.emitter, operand, span), span)
    if isinstance(result, Value) and result.type is INDEX and isinstance(result.bounds, hir.Bounds):
        result.bounds = hir.Bounds(*[(max(low, 0), high) for low, high in result.bounds])
    return result


def _length(frame: Frame, operand: Operand, span: Span) -> Operand:
    if operand is not UNKNOWN and not isinstance(operand, tuple | Extents | Mapping):
        raise SemanticError("operand-type", f"`len` takes a tuple, found {hir.describe(operand)}; a tile has `.shape`")
    count = length(operand) if isinstance(operand, tuple | Extents | Mapping) else None
    return frame.emitter.hole(INDEX, span, UNKNOWN) if count is None else hir.literal(count, span)


def _integer(frame: Frame, operand: Operand, span: Span) -> Operand:
    if isinstance(operand, Value) and hir.scalar_type(operand) and not operand.weak:
        return hir.convert(frame.emitter, operand, INDEX, span)
    return hir.explicit_cast(frame.emitter, as_run_time(operand, span), INDEX, span)


def _float(frame: Frame, operand: Operand, span: Span) -> Operand:
    dtype = hir.scalar_type(operand)
    if dtype is not None and is_float(dtype):
        return operand
    value = hir.explicit_cast(frame.emitter, as_run_time(operand, span), f32, span)
    value.weak = value.known is not None
    return value


BUILT_INS: dict[str, Callable[[Frame, Operand, Span], Operand]] = {
    "abs": _absolute,
    "bool": as_condition,
    "float": _float,
    "int": _integer,
    "len": _length,
    "max": lambda frame, operand, span: min_or_max(frame, "max", [operand], span),
    "min": lambda frame, operand, span: min_or_max(frame, "min", [operand], span),
}
