"""Python's own parser as the judge of syntax, kept within the limits on nesting."""

from __future__ import annotations

import ast
import re
import warnings
from collections.abc import Iterator
from typing import NamedTuple

from vpto_frontend.diagnostics import Located
from vpto_frontend.limits import EXPRESSION_DEPTH, STATEMENT_DEPTH, Limit
from vpto_frontend.syntax.lines import LineIndex, Position

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_LINE_NUMBER = re.compile(r" \(detected at line \d+\)| on line \d+")


class Flaw(NamedTuple):
    """Why a text does not parse, and where, in characters from its start."""

    message: str
    start: int
    end: int
    code: str = "syntax"


def parse(text: str) -> list[ast.stmt] | Flaw:
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(text).body
    except (RecursionError, MemoryError):
        chains_branches = len(re.findall(r"^[ \t]*elif\b", text, re.MULTILINE)) > STATEMENT_DEPTH.maximum
        return _past(STATEMENT_DEPTH if chains_branches else EXPRESSION_DEPTH, text, 1)
    except (SyntaxError, ValueError) as error:
        return _flaw(error, text)
    return _too_deep(body, text) or body


def _flaw(error: SyntaxError | ValueError, text: str) -> Flaw:
    if illegal := re.search("[\0\ud800-\udfff]", text):
        return Flaw(f"source text cannot hold the character U+{ord(illegal[0]):04X}", *illegal.span())
    if not isinstance(error, SyntaxError):
        return Flaw(str(error), 0, 1)
    lines, line = LineIndex(text), max(error.lineno or 1, 1)
    if error.msg.startswith("too many"):
        return _past(STATEMENT_DEPTH if "indent" in error.msg else EXPRESSION_DEPTH, text, line)
    base, length = lines.offset(Position(line - 1, 0)), len(lines.line(line - 1))
    start = min(max((error.offset or 1) - 1, 0), length)
    end = (error.end_offset or 0) - 1 if error.end_lineno in (line, None) else length
    return Flaw(_LINE_NUMBER.sub("", error.msg), base + start, base + min(max(end, start + 1), length))


def _past(limit: Limit, text: str, line: int) -> Flaw:
    lines = LineIndex(text)
    start = lines.offset(Position(line - 1, 0))
    return Flaw(limit.message, start, start + len(lines.line(line - 1)), "limit")


def _too_deep(body: list[ast.stmt], text: str) -> Flaw | None:
    """Walking every expression would cost as much as parsing. Each level takes a character, so short ones are safe."""
    pending: list[tuple[list[ast.stmt], int]] = [(body, 1)]
    while pending:
        block, depth = pending.pop()
        for statement in block:
            line = getattr(statement, "lineno", 1)
            if depth > STATEMENT_DEPTH.maximum:
                return _past(STATEMENT_DEPTH, text, line)
            if hasattr(statement, "body") or isinstance(statement, ast.Match):
                pending += [(inner, depth + 1) for name in _BLOCKS if (inner := getattr(statement, name, None))]
            elif _is_short(statement):
                continue
            if not _is_shallow(list(_parts(statement))):
                return _past(EXPRESSION_DEPTH, text, line)
    return None


def _parts(statement: ast.AST) -> Iterator[ast.AST]:
    for name, value in ast.iter_fields(statement):
        if name not in _BLOCKS:
            yield from (part for part in (value if type(value) is list else (value,)) if isinstance(part, ast.AST))


def _is_short(node: ast.AST, room: int = EXPRESSION_DEPTH.maximum) -> bool:
    if not isinstance(node, Located) or node.lineno != node.end_lineno:
        return isinstance(node, ast.Constant)
    return (node.end_col_offset or 0) - node.col_offset < room or isinstance(node, ast.Name | ast.Constant)


def _is_shallow(level: list[ast.AST]) -> bool:
    for room in range(EXPRESSION_DEPTH.maximum, 0, -1):
        level = [child for node in level if not _is_short(node, room) for child in ast.iter_child_nodes(node)]
        if not level:
            return True
    return False
