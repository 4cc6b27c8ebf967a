"""Incremental parsing: if only one line of a function differs from its last valid version, only that line is parsed.

The result is the same as that of parsing and recovering the whole function. The new tree shares all but the nodes that
enclose the line.
"""

import ast
import copy
from typing import NamedTuple

from vpto_frontend.limits import STATEMENT_DEPTH
from vpto_frontend.syntax.lexer import CLAUSES, HEADERS, keyword_of, logical_lines
from vpto_frontend.syntax.lines import common_ends
from vpto_frontend.syntax.parsing import SyntaxDiagnostic, parse

_COMPOUND = (ast.FunctionDef, ast.If, ast.For, ast.While, ast.With)
# A line that starts with one of these may belong to a statement that starts above it.
_CONTINUING = CLAUSES | {"def", "class"}


class ValidVersion(NamedTuple):
    text: str
    body: list[ast.stmt]


class Reparsed(NamedTuple):
    body: list[ast.stmt]
    # The edited line, counted from 1, and its error. With an error, the tree has a placeholder for the line.
    line: int
    error: SyntaxDiagnostic | None


def reparse(text: str, valid: ValidVersion) -> Reparsed | None:
    """Return None if the edit may affect more than the statements of one line."""
    if "\\\n" in text or "\\\n" in valid.text:  # A backslash may join the line to any neighbour.
        return None
    prefix, suffix = common_ends(valid.text, text)
    start = text.rfind("\n", 0, prefix) + 1
    end, old_end = text.find("\n", start), valid.text.find("\n", start)
    rest, old_rest = len(text) - end, len(valid.text) - old_end
    is_rest_unchanged = rest == old_rest and rest <= suffix
    if min(end, old_end) < 0 or not is_rest_unchanged:
        return None
    line, number = text[start:end], text.count("\n", 0, start) + 1
    indent = line[: len(line) - len(line.lstrip(" "))]
    # On a blank line, the new statements go before the one on the next line.
    neighbour = valid.text[start:old_end]
    if is_insertion := not neighbour.strip(" "):
        neighbour = valid.text[old_end + 1 :].partition("\n")[0]
    if not (_starts_statement(line, indent) and _starts_statement(neighbour, indent)):
        return None
    error = None
    function = _parse_line(line, number)
    if function is None and (recovered := _recover_line(text, start, line)):
        placeholder, error = recovered
        function = _parse_line(indent + placeholder, number)
    body = function and _splice(valid.body, function, number + is_insertion, is_insertion, depth=1)
    return Reparsed(body, number, error) if body else None


def _starts_statement(line: str, indent: str) -> bool:
    code = line.removeprefix(indent)
    is_aligned = bool(indent) and line.startswith(indent) and code[:1] not in " \t\f#\\"
    return is_aligned and keyword_of(code) not in _CONTINUING


def _parse_line(line: str, number: int) -> ast.FunctionDef | None:
    """Parse an indented line, in its place, as the body of a function."""
    match parse("def _():" + "\n" * (number - 1) + line + "\n"):
        case [ast.FunctionDef() as function]:
            return function
    return None


def _recover_line(text: str, start: int, line: str) -> tuple[str, SyntaxDiagnostic] | None:
    """Return a placeholder and the error, unless the line is a header or may continue on the next."""
    from vpto_frontend.syntax.placeholders import check_line, placeholder_after  # Valid files never need it.

    logical = next(logical_lines(line + "\n"))
    is_header = keyword_of(logical.code) in {*HEADERS, "@"} or logical.masked.endswith(":")
    if is_header or logical.error or not (error := check_line(logical.code)):
        return None
    offset = start + logical.start
    error = error._replace(start=offset + error.start, end=offset + error.end)
    return placeholder_after(text[:offset], logical.code), error


def _splice(
    block: list[ast.stmt], new: ast.FunctionDef, line: int, is_insertion: bool, depth: int
) -> list[ast.stmt] | None:
    """Return a copy of `block` with the body of `new` before the statements on `line`, or in their place."""
    at = next((at for at, statement in enumerate(block) if (statement.end_lineno or 0) >= line), None)
    if at is None or depth + 1 >= STATEMENT_DEPTH.maximum:
        return None
    statement = block[at]
    if (statement.lineno, statement.col_offset) == (line, new.body[0].col_offset):
        replaced = [] if is_insertion else [each for each in block[at:] if each.lineno == line]
        if replaced and replaced[-1].end_lineno != line:
            return None
        return [*block[:at], *new.body, *block[at + len(replaced) :]]
    for field in ("body", "orelse") if isinstance(statement, _COMPOUND) else ():
        if inner := _splice(getattr(statement, field, []), new, line, is_insertion, depth + 1):
            setattr(statement := copy.copy(statement), field, inner)
            if statement.end_lineno == new.end_lineno:
                statement.end_col_offset = new.end_col_offset
            return [*block[:at], statement, *block[at + 1 :]]
    return None
