"""The meanings and diagrams of options, for hover and completion."""

from enum import Enum

from vpto_frontend.language import Option
from vpto_frontend.ops import EnumOption, Op, diagram_of, meaning_of
from vpto_lsp.ide.model import MarkupBlock


def of_word(topic: str, word: str) -> tuple[str, str]:
    """Return the meaning and the diagram. Either may be empty."""
    return meaning_of(topic, word) or ("", "")


def of_member(member: Enum) -> tuple[str, str]:
    return of_word(type(member).__name__, member.value) if isinstance(member, Option) else ("", "")


def of_string(op: Op, string: str) -> tuple[str, str]:
    """Describe a string among the arguments of `op`."""
    for overload in op.overloads:
        for param in overload.params:
            for option in param.constraint.parts():
                if isinstance(option, EnumOption) and (word := option.synonyms.get(string, string)) in option.words:
                    return of_word(option.topic, word)
    return "", ""


def of_op(op: Op) -> tuple[str, str]:
    return "", diagram_of(op.name)


def blocks(text: str, diagram: str) -> list[MarkupBlock]:
    return [block for block in (MarkupBlock(text), MarkupBlock(diagram, "text")) if block.text]
