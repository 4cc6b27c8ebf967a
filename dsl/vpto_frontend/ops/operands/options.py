"""Arguments that exist at compile time only."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import closest_matches, join_words
from vpto_frontend.hir import EnumAttr, Operand, OperandGroup, TileAttribute, Value, describe, scalar_type
from vpto_frontend.language import Option, ScalarType, i1
from vpto_frontend.ops.elements import Element
from vpto_frontend.ops.operands.registers import element_text
from vpto_frontend.ops.schema import Call, OperandConstraint

_MOST_LISTED = 6


class EnumOption(OperandConstraint):
    """One of a set of words: the members of an enum, or plain strings. It is accepted as its spelling in VPTO.

    It lowers to the attribute that has the parameter's name, or `attribute`: a string, or a case of the
    dialect's enum `keyword`.
    """

    def __init__(
        self,
        options: type[Option] | None,
        words: Iterable[str] = (),
        *,
        strings: bool = True,
        synonyms: Mapping[str, str] | None = None,
        attribute: str | None = None,
        keyword: str | None = None,
    ) -> None:
        self.options = options
        self.words = tuple(words or (member.value for member in options or ()))
        self.strings = strings
        self.synonyms = synonyms or {}
        self.attribute = attribute
        self.keyword = keyword

    def spellings(self, words: Iterable[str] | None = None) -> tuple[str, ...]:
        """The words as an author writes them: `Enum.MEMBER`, or in quotes."""
        members = {member.value: f"{type(member).__name__}.{member.name}" for member in self.options or ()}
        return tuple(members.get(word, f'"{word}"') for word in (self.words if words is None else words))

    def legal(self, call: Call | None = None) -> tuple[str, ...]:
        """The words that suit the types that `call` has bound."""
        return self.words

    def text(self, call: Call | None = None) -> str:
        if self.options is not None:
            return self.options.__name__
        return " | ".join(self.spellings()) if len(self.words) <= _MOST_LISTED else "str"

    def expected(self, call: Call) -> str:
        spellings = self.spellings()
        if len(spellings) <= _MOST_LISTED:
            return join_words(spellings, "or")
        return f"one of `{spellings[0]}` ... `{spellings[-1]}`"

    def resembles(self, operand: Operand) -> bool:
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

    def lower(self, accepted: str | None, call: Call) -> Sequence[OperandGroup]:
        if accepted is not None:
            attribute = accepted if self.keyword is None else EnumAttr(self.keyword, accepted)
            call.attributes[self.attribute or call.parameter] = attribute
        return ()


class BoolOption(OperandConstraint):
    """A compile-time bool. The instruction has it as an attribute: a bool if `always`, and else a flag."""

    def __init__(self, *, always: bool = False) -> None:
        self.always = always

    def text(self, call: Call | None = None) -> str:
        return "bool"

    def expected(self, call: Call) -> str:
        return "True or False"

    def resembles(self, operand: Operand) -> bool:
        return isinstance(operand, bool) or scalar_type(operand) is i1

    def accept(self, operand: Value | bool, call: Call) -> Operand:
        known = operand if isinstance(operand, bool) else operand.known
        if known is None:
            raise call.expected("not-constant", "a compile-time bool", "one of run time")
        return known if known is UNKNOWN else bool(known)

    def lower(self, accepted: bool, call: Call) -> Sequence[OperandGroup]:
        if self.always or accepted:
            call.attributes[call.parameter] = accepted if self.always else None
        return ()


class DType(OperandConstraint):
    """An element type, written as `pto.f32` or read from a tile."""

    def __init__(self, element: Element) -> None:
        self.element = element

    def text(self, call: Call | None = None) -> str:
        return f"type[{element_text(self.element, call)}]"

    def expected(self, call: Call) -> str:
        return "an element type, such as `pto.f32`"

    def resembles(self, operand: Operand) -> bool:
        return isinstance(operand, ScalarType)

    def accept(self, operand: ScalarType, call: Call) -> Operand:
        call.bind(self.element, operand, operand, "type")
        return operand

    def lower(self, accepted: object, call: Call) -> Sequence[OperandGroup]:
        return ()


class Static(OperandConstraint):
    """A Python object of one of `classes`, which the instruction does not take."""

    def __init__(self, label: str, *classes: type) -> None:
        self.label = label
        self.classes = classes

    def text(self, call: Call | None = None) -> str:
        return self.label

    def expected(self, call: Call) -> str:
        return "a value" if self is ANYTHING else f"a {self.label}"

    def resembles(self, operand: Operand) -> bool:
        return isinstance(operand.setting if isinstance(operand, TileAttribute) else operand, self.classes)

    def lower(self, accepted: Any, call: Call) -> Sequence[OperandGroup]:
        return ()


class Nothing(Static):
    """The `None` that leaves out a member of a tuple."""

    def __init__(self) -> None:
        super().__init__("None", type(None))

    def expected(self, call: Call) -> str:
        return "`None`"


ANYTHING = Static("object", object)
