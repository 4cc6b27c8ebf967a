"""Parses the message of a log point, in which `{expression}` and `{expression:format}` are fields."""

import re

from vpto_frontend.evaluation import Expression, ExpressionError
from vpto_frontend.limits import WATCH_LENGTH

# In a field, a brace or a colon inside a string or a bracket does not end the expression.
_FIELD_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[][(){}:]""")
_BRACE = re.compile(r"{{|}}|{")


def parse_log_message(text: str) -> list[str | Expression]:
    """Return the literal texts and the fields. Raises `ExpressionError`."""
    if len(text) > WATCH_LENGTH.maximum:
        raise ExpressionError(WATCH_LENGTH.message)
    parts: list[str | Expression] = []
    at = 0
    while brace := _BRACE.search(text, at):
        parts.append(text[at : brace.start()])
        if brace[0] == "{":
            field, at = _parse_field(text, brace.end())
            parts.append(field)
        else:
            parts.append(brace[0][0])
            at = brace.end()
    return [*parts, text[at:]]


def _parse_field(text: str, start: int) -> tuple[Expression, int]:
    depth = 0
    for token in _FIELD_TOKEN.finditer(text, start):
        if token[0] == "}" and not depth:
            return Expression(text[start : token.start()]), token.end()
        if token[0] == ":" and not depth and (end := text.find("}", token.end())) >= 0:
            value = Expression(text[start : token.start()])
            return Expression(f"format(({value.text}), {text[token.end() : end]!r})"), end + 1
        depth = max(depth + (token[0] in "([{") - (token[0] in ")]}"), 0)
    raise ExpressionError("a `{` in the message is not closed; write `{{` for the character itself")
