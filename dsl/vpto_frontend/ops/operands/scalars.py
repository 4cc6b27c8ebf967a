"""Constraints for run-time scalars, and for tuples of them."""

from collections.abc import Sequence, Set
from typing import Any

from vpto_frontend import hir, language
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.hir import Constant, Operand, Type, Value, constant_value, scalar_type
from vpto_frontend.language import INDEX, UNKNOWN_DTYPE, MemorySpace, ScalarType, f32, i1, i16, i32, i64
from vpto_frontend.ops.elements import NUMBERS, ElementVar
from vpto_frontend.ops.operands.registers import element_text, element_type
from vpto_frontend.ops.schema import Call, OperandConstraint

UNBOUNDED = 1 << 63


class Scalar(OperandConstraint):
    """A scalar of an element type. A weakly typed number takes its type from the other arguments."""

    checked_last = True

    def __init__(self, element: ElementVar) -> None:
        self.element = element

    def text(self, call: Call | None = None) -> str:
        return element_text(self.element, call)

    def matches_category(self, operand: Operand) -> bool:
        return scalar_type(operand) is not None

    def accept(self, operand: Value, call: Call) -> Operand:
        wanted = call.dtype(self.element)
        if wanted is UNKNOWN_DTYPE and (operand.weak or operand.type is INDEX):
            if not all(map(_is_typed, call.arguments.values())):
                return UNKNOWN
            wanted = _default_type(operand, self.element.allowed.members)
        if wanted is not UNKNOWN_DTYPE:
            operand = hir.coerce(call.emitter, operand, wanted, call.span) or operand
        call.bind(self.element, scalar_type(operand) or UNKNOWN_DTYPE, operand, "scalar")
        return operand

    def type(self, call: Call) -> Type:
        return element_type(self.element, call)


def _is_typed(argument: Operand) -> bool:
    """Return False for an argument that might bind the element type but is unknown."""
    value = getattr(argument, "tile", argument)
    return value is not UNKNOWN and getattr(getattr(value, "type", None), "element_dtype", None) is not UNKNOWN_DTYPE


def _default_type(operand: Value, allowed: Set[ScalarType]) -> ScalarType:
    """Return the type for an index or a weakly typed number when no other argument determines it."""
    if operand.type is INDEX and i32 in allowed:
        return i32
    return f32 if operand.weak and f32 in allowed else UNKNOWN_DTYPE


class Padding(Scalar):
    """A padding value. The instruction takes it as a signless type."""

    def __init__(self) -> None:
        super().__init__(ElementVar("P", NUMBERS))

    def lower(self, accepted: Value, call: Call) -> Sequence[object]:
        return (hir.convert(call.emitter, accepted, language.signless(call.dtype(self.element)), call.span),)


class Integer(OperandConstraint):
    """An integer, converted to `dtype`. If `sources` is given, it must be an index or of one of those types."""

    def __init__(self, dtype: ScalarType, sources: Sequence[ScalarType] = (), within: range | None = None) -> None:
        self.dtype = dtype
        self.label = dtype.name
        self.sources = sources
        self.within = within

    def expected(self, call: Call) -> str:
        return f"an index or {' or '.join(map(repr, self.sources))}" if self.sources else "an integer"

    def matches_category(self, operand: Operand) -> bool:
        dtype = scalar_type(operand)
        return dtype is not None and (language.is_integer(dtype) or dtype is UNKNOWN_DTYPE)

    def accept(self, operand: Value, call: Call) -> Operand:
        if self.sources and operand.type not in (INDEX, UNKNOWN_DTYPE, *self.sources):
            raise self.mismatch(operand, call)
        number = constant_value(operand)
        if self.within and number is not None and int(number) not in self.within:
            lowest, highest = self.within[0], self.within[-1]
            bounds = f"at least {lowest}" if self.within.stop == UNBOUNDED else f"{lowest} to {highest}"
            raise call.expected("instruction-rule", bounds, str(number), expected=[lowest, highest], found=[number])
        if self.dtype is INDEX:
            spaces = [getattr(getattr(it, "type", None), "memory_space", None) for it in call.arguments.values()]
            return hir.to_index(call.emitter, operand, call.span, on_chip=MemorySpace.GM not in spaces)
        if isinstance(operand, Constant) and operand.literal and self.dtype is i16:
            return Constant(i16, operand.span, hir.checked_literal(operand.known, i16))
        if language.bit_width(self.dtype) < 64 and _is_too_large(operand, self.dtype):
            hir.check_narrowing(call.emitter, operand, self.dtype, call.span)
        return hir.convert(call.emitter, operand, self.dtype, call.span)

    def type(self, call: Call) -> Type:
        return self.dtype


def _is_too_large(operand: Value, dtype: ScalarType) -> bool:
    """Whether a count or a stride exceeds its field. One that only the run knows is assumed to fit."""
    bounds = hir.bounds.bounds_of(operand)
    if not isinstance(bounds, hir.Bounds) or hir.bounds.within(bounds.likely, dtype):
        return False
    return bounds.likely == bounds.possible or language.bit_width(dtype) >= 32


INDEX_ = Integer(INDEX)
I16 = Integer(i16, (i16,))
I32 = Integer(i32, (i32,))
I64 = Integer(i64)
NON_NEGATIVE = Integer(i64, within=range(UNBOUNDED))


class Immediate(Integer):
    """An integer that is encoded in the instruction, so it must be a compile-time constant."""

    def __init__(self, within: range | None = None) -> None:
        super().__init__(INDEX, within=within)
        self.label = "int"

    def accept(self, operand: Value, call: Call) -> Operand:
        number = constant_value(operand)
        if operand.known is None:
            found = f"{hir.describe(operand)} known only at run time"
            raise call.expected("not-constant", "a compile-time integer", found)
        if number is None:
            return UNKNOWN
        return super().accept(Constant(INDEX, operand.span, number), call)


class Bool(OperandConstraint):
    label = "bool"
    description = "True, False or an i1"

    def matches_category(self, operand: Operand) -> bool:
        return isinstance(operand, bool) or scalar_type(operand) in (i1, UNKNOWN_DTYPE)

    def accept(self, operand: Value | bool, call: Call) -> Operand:
        return Constant(i1, call.span, operand) if isinstance(operand, bool) else operand


BOOL = Bool()


class Group(OperandConstraint):
    """A tuple of named members. `lengths` lists the allowed lengths, if trailing members may be omitted."""

    def __init__(self, lengths: Sequence[int] = (), /, **members: OperandConstraint) -> None:
        self.members = members
        self.lengths = lengths or (len(members),)

    def parts(self) -> Sequence[OperandConstraint]:
        return [part for member in self.members.values() for part in member.parts()]

    def text(self, call: Call | None = None) -> str:
        names = [name if at < min(self.lengths) else f"[{name}]" for at, name in enumerate(self.members)]
        return f"({', '.join(names)})"

    def expected(self, call: Call) -> str:
        return f"a tuple `{self.text(call)}`"

    def matches_category(self, operand: Operand) -> bool:
        return isinstance(operand, tuple) and len(operand) in self.lengths

    def accept(self, operand: tuple[Operand, ...], call: Call) -> Operand:
        pairs = zip(self.members.values(), operand, strict=False)
        return tuple(member if member is UNKNOWN else constraint.check(member, call) for constraint, member in pairs)

    def lower(self, accepted: tuple[Operand, ...] | None, call: Call) -> Sequence[object]:
        """Return one value for each member, with None for the omitted ones."""
        pairs = zip(self.members.values(), accepted or (), strict=False)
        values = [value for constraint, member in pairs for value in constraint.lower(member, call)]
        return values + [None] * (len(self.members) - len(accepted or ()))


class Repeated(OperandConstraint):
    """A list of groups, or a single group. Each member lowers to a variadic operand."""

    def __init__(self, group: Group, max_length: int | None = None) -> None:
        self.group = group
        self.max_length = max_length

    def text(self, call: Call | None = None) -> str:
        return self.group.text(call) if self.max_length == 1 else f"[{self.group.text(call)}, ...]"

    def expected(self, call: Call) -> str:
        return f"`{self.text(call)}`"

    def matches_category(self, operand: Operand) -> bool:
        return isinstance(operand, tuple)

    def accept(self, operand: tuple[Operand, ...], call: Call) -> Operand:
        if all(member is UNKNOWN for member in operand) and operand:
            return UNKNOWN
        groups = operand if not operand or any(isinstance(member, tuple) for member in operand) else (operand,)
        if self.max_length is not None and len(groups) > self.max_length:
            raise self.mismatch(operand, call)
        return tuple(group if group is UNKNOWN else self.group.check(group, call) for group in groups)

    def lower(self, accepted: tuple[tuple[Value, ...], ...] | None, call: Call) -> Sequence[object]:
        columns = [tuple(group[at] for group in accepted or ()) for at in range(len(self.group.members))]
        return [column[0] if column else None for column in columns] if self.max_length == 1 else columns


class OneOf(OperandConstraint):
    """A union of constraints. The first whose category matches the argument applies."""

    def __init__(self, *alternatives: OperandConstraint) -> None:
        self.alternatives = alternatives
        self.checked_last = any(option.checked_last for option in alternatives)

    def parts(self) -> Sequence[OperandConstraint]:
        return [part for option in self.alternatives for part in option.parts()]

    def text(self, call: Call | None = None) -> str:
        return " | ".join(option.text(call) for option in self.alternatives)

    def expected(self, call: Call) -> str:
        return " or ".join(option.expected(call) for option in self.alternatives)

    def matches_category(self, operand: Operand) -> bool:
        return any(option.matches_category(operand) for option in self.alternatives)

    def accept(self, operand: Any, call: Call) -> Operand:
        return next(option for option in self.alternatives if option.matches_category(operand)).accept(operand, call)


class Shape(OperandConstraint):
    """A tuple of one extent or more."""

    def __init__(self, extent: OperandConstraint, max_length: int = 2) -> None:
        self.extent = extent
        self.max_length = max_length
        self.label = "(rows, [columns])" if max_length == 2 else "(extent, ...)"
        self.description = f"a tuple of 1 to {max_length} extents"

    def matches_category(self, operand: Operand) -> bool:
        return isinstance(operand, tuple) and 0 < len(operand) <= self.max_length

    def accept(self, operand: tuple[Operand, ...], call: Call) -> Operand:
        return tuple(extent if extent is UNKNOWN else self.extent.check(extent, call) for extent in operand)
