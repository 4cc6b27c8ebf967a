"""Constraints for arguments that exist only at compile time."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import closest_matches, join_words
from vpto_frontend.hir import Operand, TileAttribute, Value, describe, scalar_type
from vpto_frontend.language import Option, ScalarType, i1
from vpto_frontend.ops.elements import ElementVar
from vpto_frontend.ops.operands.registers import element_text
from vpto_frontend.ops.schema import Call, OperandConstraint, Param

_MAX_LISTED = 6


class EnumOption(OperandConstraint):
    """One of a set of words, given as an enum member or a string. `accept` returns the word as VPTO writes it."""

    def __init__(
        self,
        options: type[Option] | None,
        words: Iterable[str] = (),
        *,
        strings: bool = True,
        synonyms: Mapping[str, str] | None = None,
        topic: str = "",
    ) -> None:
        self.options = options
        # The key of the words' meanings, in `meanings.py`.
        self.topic = options.__name__ if options else topic
        self.words = tuple(words or (member.value for member in options or ()))
        self.strings = strings
        self.synonyms = synonyms or {}

    def source_texts(self, words: Iterable[str] | None = None) -> tuple[str, ...]:
        """Return the words as they are written in a kernel: as `Enum.MEMBER`, or in quotes."""
        members = {member.value: f"{type(member).__name__}.{member.name}" for member in self.options or ()}
        return tuple(members.get(word, f'"{word}"') for word in (self.words if words is None else words))

    def valid_words(self, call: Call | None = None) -> tuple[str, ...]:
        """Return the words that are valid for the types that `call` has bound."""
        return self.words

    def text(self, call: Call | None = None) -> str:
        if self.options is not None:
            return self.options.__name__
        return " | ".join(self.source_texts()) if len(self.words) <= _MAX_LISTED else "str"

    def expected(self, call: Call) -> str:
        texts = self.source_texts()
        if len(texts) <= _MAX_LISTED:
            return join_words(texts, "or")
        return f"one of `{texts[0]}` ... `{texts[-1]}`"

    def matches_category(self, operand: Operand) -> bool:
        return type(operand) is str or type(operand) is self.options

    def accept(self, operand: str, call: Call) -> Operand:
        word = operand.value if isinstance(operand, Option) else self.synonyms.get(operand, operand)
        if word in self.words and (self.strings or isinstance(operand, Option)):
            return word
        nearest = [word] if word in self.words else closest_matches(word, self.words)
        words = {call.parameter: nearest[0]} if len(nearest) == 1 and not isinstance(operand, Option) else None
        raise call.expected(
            "invalid-option", self.expected(call), describe(operand), expected=self.words, suggested_options=words
        )


class BoolOption(OperandConstraint):
    """A compile-time bool, which lowers to a bool or unit attribute."""

    label = "bool"
    description = "True or False"

    def matches_category(self, operand: Operand) -> bool:
        return isinstance(operand, bool) or scalar_type(operand) is i1

    def accept(self, operand: Value | bool, call: Call) -> Operand:
        known = operand if isinstance(operand, bool) else operand.known
        if known is None:
            raise call.expected("not-constant", "a compile-time bool", "a run-time value")
        return known if known is UNKNOWN else bool(known)


class DType(OperandConstraint):
    """An element type, written as `pto.f32` or read from a tile."""

    description = "an element type, such as `pto.f32`"

    def __init__(self, element: ElementVar) -> None:
        self.element = element

    def text(self, call: Call | None = None) -> str:
        return f"type[{element_text(self.element, call)}]"

    def matches_category(self, operand: Operand) -> bool:
        return isinstance(operand, ScalarType)

    def accept(self, operand: ScalarType, call: Call) -> Operand:
        call.bind(self.element, operand, operand, "type")
        return operand

    def lower(self, accepted: object, call: Call) -> Sequence[object]:
        return ()


class Static(OperandConstraint):
    """A Python object of one of `classes`, which the instruction does not take."""

    def __init__(self, label: str, *classes: type, description: str = "") -> None:
        self.label = label
        self.description = description or f"a {label}"
        self.classes = classes

    def matches_category(self, operand: Operand) -> bool:
        return isinstance(operand.setting if isinstance(operand, TileAttribute) else operand, self.classes)

    def lower(self, accepted: Any, call: Call) -> Sequence[object]:
        return ()


ANYTHING = Static("object", object, description="a value")
# For an omitted member of a tuple.
OMITTED = Static("None", type(None), description="`None`")
VARIADIC = Param("", ANYTHING, variadic=True)
