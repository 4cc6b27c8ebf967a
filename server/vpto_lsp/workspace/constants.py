"""The values that the user supplies for globals that are unknown: `# vpto: constant NAME = LITERAL`, and a setting."""

import ast
import re
import warnings
from collections.abc import Iterator, Mapping
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

from vpto_frontend.limits import INTEGER_SIZE
from vpto_frontend.syntax import Document, mask_literals

_DIRECTIVE = re.compile(r"vpto:[ \t]*constant\b(.*)")
_SCALARS = (int, float, str, bool, type(None))
_KINDS = "a number, a string, `True`, `False`, `None`, or a tuple, list or dict of those"


class ConstantComment(NamedTuple):
    line: int
    name: str = ""
    value: object = None
    # Why the comment is ignored, if it is.
    error: str | None = None


def supplied_constants(document: Document, configured: Mapping[str, object]) -> Mapping[str, object]:
    """Return a file's constants. A comment overrides the setting, in which `module.NAME` overrides `NAME`."""
    commented = {each.name: each.value for each in constant_comments(document) if not each.error}
    if not configured:
        return commented
    path = PurePath(document.path)
    prefix = f"{path.parent.name if path.stem == '__init__' else path.stem}."
    qualified = {name.removeprefix(prefix): value for name, value in configured.items() if name.startswith(prefix)}
    return {name: value for name, value in configured.items() if "." not in name} | qualified | commented


def constant_comments(document: Document) -> Iterator[ConstantComment]:
    text, seen = document.text, set[str]()
    for match in _DIRECTIVE.finditer(text):
        line = text.count("\n", 0, match.start())
        before = text[text.rfind("\n", 0, match.start()) + 1 : match.start()].rstrip()
        if before.endswith("#") and _starts_comment(document, line, len(before) - 1):
            comment = _parse(match[1].strip())._replace(line=line)
            yield comment._replace(error=f"`{comment.name}` is already supplied") if comment.name in seen else comment
            seen |= set() if comment.error else {comment.name}


def _starts_comment(document: Document, line: int, column: int) -> bool:
    """Whether a `#` is outside any string. Only its own statement is scanned, since this runs on each keystroke."""
    for chunk in document.chunks_on(line, line):
        lines = _masked_lines(chunk.text)
        if 0 <= (index := line - document.first_line(chunk)) < len(lines) - 1:
            return lines[index][column : column + 1] in ("", " ")
    return True


@lru_cache(maxsize=64)
def _masked_lines(text: str) -> list[str]:
    masked, lines, start = mask_literals(text), [], 0
    for line in text.split("\n"):
        lines.append(masked[start : start + len(line)])
        start += len(line) + 1
    return lines


@lru_cache(maxsize=256)
def _parse(text: str) -> ConstantComment:
    name, equals, literal = map(str.strip, text.partition("="))
    if not (name.isidentifier() and equals and literal):
        return ConstantComment(0, error="write a global's name and its value, as in `vpto: constant WIDTH = 64`")
    try:
        with warnings.catch_warnings(action="ignore"):
            value = ast.literal_eval(literal)
        if _is_plain(value):
            return ConstantComment(0, name, value)
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        pass
    return ConstantComment(0, error=f"the value of `{name}` must be a literal: {_KINDS}")


def read_setting(table: object) -> dict[str, object]:
    """Validate the `constants` setting. Raises `ValueError`."""
    if not isinstance(table, Mapping):
        raise ValueError(f"expected a table such as {{ WIDTH = 64 }}, found {table!r}")
    for name, value in table.items():
        parts = str(name).split(".")
        if len(parts) > 2 or not all(part.isidentifier() for part in parts):
            raise ValueError(f'expected a name such as `WIDTH` or `"config.WIDTH"`, found {name!r}')
        if not _is_plain(value):
            raise ValueError(f"`{name}` must be a number, a string, a boolean, or an array or table of those")
    return dict(table)


def _is_plain(value: object, depth: int = 16) -> bool:
    if isinstance(value, dict | tuple | list):
        members = (*value, *value.values()) if isinstance(value, dict) else value
        return depth > 0 and all(_is_plain(member, depth - 1) for member in members)
    return type(value) in _SCALARS and not (isinstance(value, int) and value.bit_length() > INTEGER_SIZE.maximum)
