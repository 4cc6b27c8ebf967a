"""Parses with CPython's parser, and enforces the limits on nesting."""

import ast
import re
import warnings
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from vpto_frontend.diagnostics import Located
from vpto_frontend.limits import ELIF_CHAIN, EXPRESSION_DEPTH, STATEMENT_DEPTH, Limit
from vpto_frontend.syntax.lines import LineIndex, Position
from vpto_frontend.syntax.trees import nodes_in

_BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_HEXADECIMAL = re.compile(r"0(?<![\"'\w]0)[xX]")
_LINE_NUMBER = re.compile(r" \(detected at line \d+\)| on line \d+")


class ErrorKind(Enum):
    """The kinds of syntax error that recovery treats specially."""

    INVALID_SYNTAX = auto()  # CPython's error when it has no specific explanation.
    LIMIT = auto()
    UNMATCHED_CLOSER = auto()
    UNCLOSED_TRIPLE_QUOTE = auto()


class SyntaxDiagnostic(NamedTuple):
    """A syntax error. `start` and `end` are character offsets in the parsed text."""

    message: str
    start: int
    end: int
    kind: ErrorKind | None = None


def parse(text: str) -> list[ast.stmt] | SyntaxDiagnostic:
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(text).body
    except (RecursionError, MemoryError):
        has_long_elif_chain = len(re.findall(r"^[ \t]*elif\b", text, re.MULTILINE)) > ELIF_CHAIN.maximum
        return _limit_error(ELIF_CHAIN if has_long_elif_chain else EXPRESSION_DEPTH, text, 1)
    except (SyntaxError, ValueError) as error:
        return _translate_cpython_error(error, text)
    _mark_hexadecimal(body, text)
    return _check_nesting(body, text) or body


def hex_digits(node: ast.Constant) -> int:
    """Return how many digits a hexadecimal literal was written with, or 0 for any other constant."""
    return len(node.kind) - 2 if node.kind and node.kind.startswith("0x") else 0


def _mark_hexadecimal(body: list[ast.stmt], text: str) -> None:
    """The tree does not say how a number was written, so keep the text of a hexadecimal one in its unused `kind`."""
    if "def " not in text or not _HEXADECIMAL.search(text):
        return
    lines = text.encode().split(b"\n")
    for node in nodes_in(*body):
        if type(node) is ast.Constant and type(node.value) is int:
            written = lines[node.lineno - 1][node.col_offset : node.end_col_offset].lower()
            node.kind = written.decode().replace("_", "") if written.startswith(b"0x") else None


def _translate_cpython_error(error: SyntaxError | ValueError, text: str) -> SyntaxDiagnostic:
    """Convert an exception from `ast.parse`. CPython has no error codes, so this one function reads its messages."""
    if illegal := re.search("[\0\ud800-\udfff]", text):
        return SyntaxDiagnostic(f"source text cannot contain the character U+{ord(illegal[0]):04X}", *illegal.span())
    if not isinstance(error, SyntaxError):
        return SyntaxDiagnostic(str(error), 0, 1)
    lines, line = LineIndex(text), max(error.lineno or 1, 1)
    if error.msg.startswith("too many"):
        return _limit_error(STATEMENT_DEPTH if "indent" in error.msg else EXPRESSION_DEPTH, text, line)
    base, length = lines.offset(Position(line - 1, 0)), len(lines.line(line - 1))
    start = min(max((error.offset or 1) - 1, 0), length)
    end = (error.end_offset or 0) - 1 if error.end_lineno in (line, None) else length
    kind = ErrorKind.INVALID_SYNTAX if error.msg == "invalid syntax" else None
    message = _LINE_NUMBER.sub("", error.msg)
    return SyntaxDiagnostic(message, base + start, base + min(max(end, start + 1), length), kind)


def _limit_error(limit: Limit, text: str, line: int) -> SyntaxDiagnostic:
    lines = LineIndex(text)
    start = lines.offset(Position(line - 1, 0))
    return SyntaxDiagnostic(limit.message, start, start + len(lines.line(line - 1)), ErrorKind.LIMIT)


def _check_nesting(body: list[ast.stmt], text: str) -> SyntaxDiagnostic | None:
    """Check the nesting limits. To save time, skip expressions with fewer characters than the limit has levels."""
    pending: list[tuple[list[ast.stmt], int, int]] = [(body, 1, 0)]
    while pending:
        block, depth, elifs = pending.pop()
        for statement in block:
            line = getattr(statement, "lineno", 1)
            if depth > STATEMENT_DEPTH.maximum:
                return _limit_error(STATEMENT_DEPTH, text, line)
            if elifs > ELIF_CHAIN.maximum:
                return _limit_error(ELIF_CHAIN, text, line)
            if isinstance(statement, ast.If) and _has_elif(statement):
                pending += [(statement.body, depth + 1, elifs), (statement.orelse, depth, elifs + 1)]
            elif hasattr(statement, "body") or isinstance(statement, ast.Match):
                pending += [(inner, depth + 1, elifs) for name in _BLOCKS if (inner := getattr(statement, name, None))]
            elif _is_short(statement):
                continue
            if not _is_shallow(list(_parts(statement))):
                return _limit_error(EXPRESSION_DEPTH, text, line)
    return None


def _has_elif(statement: ast.If) -> bool:
    return bool(statement.orelse) and statement.orelse[0].col_offset == statement.col_offset


def _parts(statement: ast.AST) -> Iterator[ast.AST]:
    for name, value in ast.iter_fields(statement):
        if name not in _BLOCKS:
            yield from (part for part in (value if type(value) is list else (value,)) if isinstance(part, ast.AST))


def _is_short(node: ast.AST, remaining_depth: int = EXPRESSION_DEPTH.maximum) -> bool:
    if not isinstance(node, Located) or node.lineno != node.end_lineno:
        return isinstance(node, ast.Constant)
    return (node.end_col_offset or 0) - node.col_offset < remaining_depth or isinstance(node, ast.Name | ast.Constant)


def _is_shallow(level: list[ast.AST]) -> bool:
    for remaining_depth in range(EXPRESSION_DEPTH.maximum, 0, -1):
        long = (node for node in level if not _is_short(node, remaining_depth))
        level = [child for node in long for child in ast.iter_child_nodes(node)]
        if not level:
            return True
    return False
