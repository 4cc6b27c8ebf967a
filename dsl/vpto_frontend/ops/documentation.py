"""Looks up the meanings and diagrams of options. The tables are imported on first use, to keep start-up fast."""

from typing import NamedTuple


class Meaning(NamedTuple):
    text: str
    diagram: str = ""


def meaning_of(topic: str, word: str) -> Meaning | None:
    """Describe a word of an `EnumOption`, as VPTO writes it."""
    from vpto_frontend.ops.meanings import ENUM_MEANINGS, STRING_MEANINGS

    text = (ENUM_MEANINGS.get(topic) or STRING_MEANINGS.get(topic, {})).get(word)
    return Meaning(text, diagram_of(f"{topic}.{word}")) if text else None


def diagram_of(name: str) -> str:
    """Return the diagram of an op or of `topic.word`, or "" if it has none."""
    from vpto_frontend.ops.diagrams import DIAGRAMS

    return DIAGRAMS.get(name, "")
