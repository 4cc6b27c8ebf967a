"""Constraints for vectors, masks and alignment states."""

from collections.abc import Callable

from vpto_frontend.diagnostics import RelatedInfo
from vpto_frontend.hir import Operand, Type, Value, describe, describe_type
from vpto_frontend.language import (
    UNKNOWN_DTYPE,
    UNKNOWN_MASK,
    AlignType,
    MaskType,
    ScalarType,
    VRegType,
    align,
    mask_for,
    vreg,
)
from vpto_frontend.ops.elements import ElementVar
from vpto_frontend.ops.schema import Call, OperandConstraint


def element_text(element: ElementVar | ScalarType, call: Call | None) -> str:
    dtype = element_type(element, call)
    return element.name if dtype is UNKNOWN_DTYPE else dtype.name


def element_type(element: ElementVar | ScalarType, call: Call | None) -> ScalarType:
    if isinstance(element, ScalarType):
        return element
    return call.dtype(element) if call else UNKNOWN_DTYPE


class Vec(OperandConstraint):
    def __init__(self, element: ElementVar | ScalarType) -> None:
        self.element = element

    def text(self, call: Call | None = None) -> str:
        return f"vreg({element_text(self.element, call)})"

    def expected(self, call: Call) -> str:
        return describe_type(self.type(call))

    def matches_category(self, operand: Operand) -> bool:
        return isinstance(operand, Value) and isinstance(operand.type, VRegType)

    def accept(self, operand: Value, call: Call) -> Operand:
        if isinstance(self.element, ElementVar) and isinstance(operand.type, VRegType):
            call.bind(self.element, operand.type.element_dtype, operand, "vector")
        return operand

    def type(self, call: Call) -> Type:
        return vreg(element_type(self.element, call))


class MaskOperand(OperandConstraint):
    """A mask of the width that `width` computes from the other arguments. By default, any mask."""

    checked_last = True

    def __init__(self, label: str = "mask", width: Callable[[Call], MaskType] = lambda call: UNKNOWN_MASK) -> None:
        self.label = label
        self.width = width

    def text(self, call: Call | None = None) -> str:
        return repr(self.type(call)) if call and self.type(call) != UNKNOWN_MASK else self.label

    def expected(self, call: Call) -> str:
        return describe_type(self.type(call))

    def matches_category(self, operand: Operand) -> bool:
        return isinstance(operand, Value) and isinstance(operand.type, MaskType)

    def accept(self, operand: Value, call: Call) -> Operand:
        wanted = self.type(call)
        if operand.type != wanted and UNKNOWN_MASK not in (wanted, operand.type):
            lanes = next((f" (the lanes are {dtype})" for dtype, _, _ in call.elements.values()), "")
            related = (RelatedInfo("the mask comes from here", operand.span),) if operand.name else ()
            raise call.expected(
                "mask-width", describe_type(wanted) + lanes, describe(operand), related=related, expected_type=wanted
            )
        return operand

    def type(self, call: Call) -> MaskType:
        return self.width(call)


def mask_over(element: ElementVar) -> MaskOperand:
    return MaskOperand(f"mask({element.name})", lambda call: mask_for(call.dtype(element)))


def fixed_mask(mask: MaskType) -> MaskOperand:
    return MaskOperand(repr(mask), lambda call: mask)


def mask_of(operand: Operand) -> MaskType:
    return operand.type if isinstance(operand, Value) and isinstance(operand.type, MaskType) else UNKNOWN_MASK


def mask_like(parameter: str) -> MaskOperand:
    return MaskOperand("mask", lambda call: mask_of(call.arguments.get(parameter)))


class Align(OperandConstraint):
    def text(self, call: Call | None = None) -> str:
        return "align"

    def expected(self, call: Call) -> str:
        return describe_type(align)

    def matches_category(self, operand: Operand) -> bool:
        return isinstance(operand, Value) and isinstance(operand.type, AlignType)

    def type(self, call: Call) -> Type:
        return align


ALIGN = Align()
