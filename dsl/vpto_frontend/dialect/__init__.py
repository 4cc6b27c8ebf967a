"""The `pto` dialect as ODS defines it, available without loading MLIR."""

from collections.abc import Mapping

from vpto_frontend.dialect.generated import CONVERSIONS, DOCUMENTED_ELEMENTS, ENUMS, INSTRUCTIONS
from vpto_frontend.dialect.schema import InstructionDef, PipeName

__all__ = [
    "CONVERSIONS", "ENUMS", "INSTRUCTIONS", "InstructionDef", "PipeName", "allowed_words", "conversions_from",
    "is_documented", "vcvt_options",
]  # fmt: skip


def allowed_words(instruction: str, attribute: str, *excluded: str) -> tuple[str, ...]:
    """Return the values that a string or enum attribute may have, other than `excluded`."""
    definition = INSTRUCTIONS[instruction].attributes[attribute]
    return tuple(word for word in definition.words or ENUMS[definition.enum].cases if word not in excluded)


def is_documented(instruction: str, element: str) -> bool:
    """Return whether the manual lists the element type for the instruction, or gives it no list."""
    return instruction not in DOCUMENTED_ELEMENTS or element.removeprefix("s") in DOCUMENTED_ELEMENTS[instruction]


def conversions_from(source: str) -> Mapping[str, Mapping[str, tuple[str, ...]]]:
    """Return the element types that `vcvt` converts `source` to, each with its options."""
    return CONVERSIONS.get(_signed(source), {})


def vcvt_options(source: str, target: str) -> Mapping[str, tuple[str, ...]] | None:
    """Return the attributes that a conversion requires, with their allowed values; None if it does not exist."""
    return conversions_from(source).get(_signed(target))


def _signed(element: str) -> str:
    """A signless integer converts as the signed one does."""
    return f"s{element}" if element.startswith("i") else element
