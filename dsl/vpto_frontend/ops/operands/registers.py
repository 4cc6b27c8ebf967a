"""Constraints for vectors, masks and alignment states."""

from collections.abc import Callable

from vpto_frontend import language
from vpto_frontend.diagnostics import RelatedInfo
from vpto_frontend.hir import Operand, Type, Value, describe, describe_type
from vpto_frontend.language import UNKNOWN_DTYPE, UNKNOWN_MASK, AlignType, MaskType, ScalarType, VRegType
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
    accepted_types = (VRegType,)

    def __init__(self, element: ElementVar | ScalarType) -> None:
        self.element = element

    def text(self, call: Call | None = None) -> str:
        return f"vreg({element_text(self.element, call)})"

    def accept(self, operand: Value, call: Call) -> Operand:
        if isinstance(self.element, ElementVar) and isinstance(operand.type, VRegType):
            call.bind(self.element, operand.type.element_dtype, operand, "vector")
        return operand

    def type(self, call: Call) -> Type:
        return language.vreg(element_type(self.element, call))


class MaskOperand(OperandConstraint):
    """A mask of the width that `width` computes from the other arguments. By default, any mask."""

    checked_last = True
    accepted_types = (MaskType,)

    def __init__(self, label: str = "mask", width: Callable[[Call], MaskType] = lambda call: UNKNOWN_MASK) -> None:
        self.label = label
        self.width = width

    def text(self, call: Call | None = None) -> str:
        return repr(self.type(call)) if call and self.type(call) != UNKNOWN_MASK else self.label

    def accept(self, operand: Value, call: Call) -> Operand:
        wanted = self.type(call)
        if operand.type != wanted and UNKNOWN_MASK not in (wanted, operand.type):
            lanes = next((f" (the lanes are {dtype})" for dtype, _, _ in call.elements.values()), "")
            related = (RelatedInfo("the mask comes from here", operand.span),) if operand.name else ()
            phrase = describe_type(wanted) + lanes
            raise call.expected("mask-width", phrase, describe(operand), related=related, expected_type=wanted)
        return operand

    def type(self, call: Call) -> MaskType:
        return self.width(call)


def mask_over(element: ElementVar) -> MaskOperand:
    return MaskOperand(f"mask({element.name})", lambda call: language.mask_for(call.dtype(element)))


def fixed_mask(mask: MaskType) -> MaskOperand:
    return MaskOperand(repr(mask), lambda call: mask)


def mask_of(operand: Operand) -> MaskType:
    return operand.type if isinstance(operand, Value) and isinstance(operand.type, MaskType) else UNKNOWN_MASK


def mask_like(parameter: str) -> MaskOperand:
    return MaskOperand("mask", lambda call: mask_of(call.arguments.get(parameter)))


class Align(OperandConstraint):
    label = "align"
    accepted_types = (AlignType,)

    def type(self, call: Call) -> Type:
        return language.align


ALIGN = Align()
