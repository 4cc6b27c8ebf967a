"""Control-flow joins: the type of a local after two paths meet, and the error if there is none."""

from vpto_frontend.analysis.frame import RESULT, Binding
from vpto_frontend.diagnostics import Diagnostic, RelatedInfo
from vpto_frontend.hir import (
    Operand,
    Type,
    Value,
    constant_value,
    describe_pair,
    is_concrete,
    may_equal,
    mismatch_facts,
    values_in,
)
from vpto_frontend.language import INDEX, ScalarType, is_float, is_integer


def common_type(first: Value, second: Value) -> Type | None:
    """The type of a value that may be either one. An index converts to an integer, and a float literal to any float."""
    if may_equal(first.type, second.type):
        return first.type if is_concrete(second.type) else second.type
    for loose, other in ((first, second.type), (second, first.type)):
        if isinstance(other, ScalarType) and isinstance(loose.type, ScalarType):
            is_plain_float = loose.weak and constant_value(loose) is not None and is_float(loose.type)
            if (loose.type is INDEX and is_integer(other)) or (is_plain_float and is_float(other)):
                return other
    return None


def same_object(first: Operand, second: Operand) -> bool:
    """Whether two operands are the same run-time value, or equal compile-time values."""
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(same_object, first, second))
    return first is second or (type(first) is type(second) and not values_in(first) and first == second)


def type_change_error(name: str, here: Binding, there: Binding, elsewhere: str) -> Diagnostic:
    subject = "the function returns" if name == RESULT else f"`{name}` is"
    found, other = describe_pair(here.operand, there.operand)
    message = f"{subject} {found} here, and {other} {elsewhere}"
    related = RelatedInfo(f"this is {other}", there.typed_at)
    return Diagnostic(
        "type-change", message, here.typed_at, related=(related,), found=mismatch_facts(here.operand, there.operand)
    )
