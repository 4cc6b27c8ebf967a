"""The records that describe the `pto` dialect to Python. `generated.py` fills them in from ODS."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

PipeName = Literal["S", "V", "M", "MTE1", "MTE2", "MTE3", "FIX"]


class EnumDef(NamedTuple):
    # Printed as `#pto.mnemonic<case>`, and otherwise as `#pto<mnemonic case>`.
    angled: bool
    cases: Mapping[str, int]


class AttributeDef(NamedTuple):
    kind: Literal["string", "enum", "integer", "integers", "bool", "unit"]
    # The values that the verifier allows; empty if the op adds no restriction.
    words: tuple[str, ...] = ()
    # For an enum attribute, its key in `ENUMS`.
    enum: str = ""


class OperandRange(NamedTuple):
    """The values that an instruction can encode for an integer operand, both ends included."""

    min: int
    max: int
    # For a variadic operand, how many of its first values are limited; 0 for all of them.
    first: int = 0


class InstructionDef(NamedTuple):
    """One op of the dialect. Operands, attributes and results are in ODS order."""

    # The ODS assembly format, or None if the op has a custom parser and printer.
    format: str | None
    operands: tuple[str, ...] = ()
    attributes: Mapping[str, AttributeDef] = {}
    results: tuple[str, ...] = ()
    # The operands, attributes and results that may be omitted, and the operands that are lists.
    optional: tuple[str, ...] = ()
    variadic: tuple[str, ...] = ()
    pipe: PipeName | None = None
    pure: bool = False
    ranges: Mapping[str, OperandRange] = {}
