"""Matches ops and operand types against a kernel's declared signatures."""

from collections.abc import Sequence

from vpto_frontend import language
from vpto_frontend.definitions.model import KernelDefinition, OperandType, Parameter, TypePattern
from vpto_frontend.language import DTYPES, MaskType, ScalarType, TypeVariable, WildcardType

Signature = tuple[TypePattern, ...]

# Replaces an entry of `dtypes` that was invalid or not evaluable.
UNKNOWN_PATTERN = WildcardType("?")

# Most common first, since instance search tries them in this order.
_SCALARS = tuple(DTYPES[name] for name in dict.fromkeys(("f32", "f16", "i32", "i16", "i8", "bf16", "i64", *DTYPES)))
_MASKS = (language.mask_b32, language.mask_b16, language.mask_b8)
WILDCARDS: dict[WildcardType, tuple[OperandType, ...]] = {
    language.AnyType: _SCALARS,
    language.AnyFloat: tuple(dtype for dtype in _SCALARS if language.is_float(dtype)),
    language.AnyInt: tuple(dtype for dtype in _SCALARS if language.is_integer(dtype)),
    language.AnyMask: _MASKS,
    UNKNOWN_PATTERN: (*_SCALARS, *_MASKS),
}
OPERAND_TYPES = {repr(type_): type_ for type_ in WILDCARDS[UNKNOWN_PATTERN]}


def op_name(op: str) -> str:
    """The op without its operand schema."""
    return op.split(None, 1)[0] if "(" in op else op


def match_op(definition: KernelDefinition, op: str) -> str | None:
    """The declared op that `op` selects."""
    if definition.ops is None or op in definition.ops:
        return op
    return next((declared for declared in definition.ops if op_name(declared) == op), None)


def implied_pattern(parameter: Parameter) -> TypePattern:
    """The entry in `dtypes` that a parameter's annotation implies."""
    annotation = parameter.annotation
    if isinstance(annotation, language.PointerType | language.VectorType):
        return annotation.element_dtype
    if isinstance(annotation, ScalarType | MaskType | WildcardType):
        return annotation
    return UNKNOWN_PATTERN if parameter.kind == "unknown" else language.AnyType


def matching_types(pattern: TypePattern, parameter: Parameter) -> tuple[OperandType, ...]:
    """Every type that matches both `pattern` and the parameter's annotation."""
    implied = _members(implied_pattern(parameter))
    return tuple(type_ for type_ in _members(pattern) if type_ in implied)


def usable_signatures(definition: KernelDefinition) -> list[Signature]:
    """The signatures that some operands could match."""
    count = len(definition.parameters)
    return [
        signature
        for signature in _signatures(definition)
        if len(signature) == count and all(map(matching_types, signature, definition.parameters))
    ]


def match_signature(definition: KernelDefinition, dtypes: Sequence[OperandType | None]) -> Signature | None:
    """The first signature that accepts `dtypes`, in which None matches any type."""
    implied = tuple(map(implied_pattern, definition.parameters))
    if not signature_accepts(implied, dtypes):
        return None
    return next((signature for signature in _signatures(definition) if signature_accepts(signature, dtypes)), None)


def signature_accepts(signature: Signature, dtypes: Sequence[OperandType | None]) -> bool:
    variables: dict[TypeVariable, OperandType] = {}
    return len(signature) == len(dtypes) and all(
        variables.setdefault(pattern, dtype) == dtype
        if isinstance(pattern, TypeVariable)
        else dtype in _members(pattern)
        for pattern, dtype in zip(signature, dtypes, strict=True)
        if dtype is not None
    )


def format_signature(signature: Sequence[object]) -> str:
    return "(" + ", ".join("?" if entry is None else repr(entry) for entry in signature) + ")"


def _signatures(definition: KernelDefinition) -> tuple[Signature, ...]:
    return definition.dtypes or ((UNKNOWN_PATTERN,) * len(definition.parameters),)


def _members(pattern: TypePattern) -> tuple[OperandType, ...]:
    if isinstance(pattern, TypeVariable):
        return WILDCARDS[UNKNOWN_PATTERN]
    return WILDCARDS.get(pattern, ()) if isinstance(pattern, WildcardType) else (pattern,)
