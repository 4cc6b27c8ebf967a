"""Error recovery: builds a tree for text that does not parse, with one error per mistake and positions unchanged."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from keyword import iskeyword
from typing import NamedTuple

from vpto_frontend.limits import SYNTAX_ERRORS
from vpto_frontend.syntax.lexer import CLAUSES, MISSING_OPENER, LogicalLine, keyword_of, logical_lines, mask_literals
from vpto_frontend.syntax.lines import LineIndex
from vpto_frontend.syntax.parsing import ErrorKind, SyntaxDiagnostic, parse
from vpto_frontend.syntax.placeholders import UNKNOWN_IMPORT, check_line, placeholder_after

# The clauses that may come directly before each clause.
_PREDECESSORS = {
    "elif": ("if", "elif"),
    "else": ("if", "elif", "for", "while", "except"),
    "except": ("try", "except"),
    "finally": ("try", "except", "else"),
}
# Matches a header that binds no names, or in which all the bound names have been typed.
_COMPLETE_BINDINGS = re.compile(r"(?:if|elif|else|while|try)\b|for\b.*\bin\b|(?:def|with)\b.*\)\s*:?\Z", re.DOTALL)


class RecoveredTree(NamedTuple):
    body: list[ast.stmt]
    errors: list[SyntaxDiagnostic]
    broken_lines: frozenset[int]
    # Whether a broken header may bind names that are missing from the tree.
    has_unknown_bindings: bool = False


@dataclass
class _Entry:
    """A logical line, with the code and indentation that will be parsed in its place."""

    line: LogicalLine
    code: str
    indent: str = ""
    # Whether `code` is a placeholder.
    broken: bool = False
    error: SyntaxDiagnostic | None = None

    @property
    def opens_block(self) -> bool:
        return self.code.endswith(":")

    def report(self, message: str) -> None:
        if not (self.broken or self.error):
            self.error = _first_line_error(self.line, message)

    def replace(self, code: str) -> None:
        self.code, self.broken = code, True


@dataclass
class _IndentedBlock:
    indent: str
    # The indentation widths that belong to this block. There are several only after an indentation error.
    depths: set[int]
    entries: list[_Entry] = field(default_factory=list)


def recover(text: str, cpython_error: SyntaxDiagnostic) -> RecoveredTree:
    """Recover from the errors in `text`. `cpython_error` is reported only if recovery finds no more precise error."""
    entries = _check_lines(text)
    for block in _group_into_blocks(entries):
        _check_clause_order(block.entries)
    lines = LineIndex(text)
    errors = [entry.error for entry in entries if entry.error] or [cpython_error]
    body = _parse_entries(entries, lines)
    if isinstance(body, SyntaxDiagnostic):
        # Recovery failed, so the statement may bind any name.
        return RecoveredTree(ast.parse(UNKNOWN_IMPORT).body, errors, frozenset(range(1, len(lines))))
    broken = {lines.position(error.start).line + 1 for error in errors}
    for line in (entry.line for entry in entries if entry.broken):
        broken.update(range(lines.position(line.start).line + 1, lines.position(line.end).line + 2))
    return RecoveredTree(body, errors, frozenset(broken), any(map(_has_unknown_bindings, entries)))


def _first_line_error(line: LogicalLine, message: str) -> SyntaxDiagnostic:
    return SyntaxDiagnostic(message, line.start, line.start + len(line.code.partition("\n")[0]))


def _has_unknown_bindings(entry: _Entry) -> bool:
    return entry.broken and entry.opens_block and not _COMPLETE_BINDINGS.match(entry.line.masked)


def _join_unopened_calls(text: str) -> Iterator[LogicalLine]:
    """Yield the logical lines, joining the lines of a multi-line call whose `(` has not been typed yet."""
    lines = list(_until_error_limit(logical_lines(text)))
    index = 0
    while index < len(lines):
        first, end = lines[index], index + 1
        if not first.masked.endswith(":"):
            while end < len(lines) and lines[end].depth > first.depth and not _has_unmatched_closer(lines[end - 1]):
                end += 1
            end += index + 1 < end < len(lines) and lines[end].code[0] in ")]}"
        last = lines[end - 1]
        if last is not first and _has_unmatched_closer(last):
            code, error = text[first.start : last.end], _first_line_error(first, MISSING_OPENER)
            first, index = first._replace(code=code, masked=mask_literals(code), error=error), end - 1
        yield first
        index += 1


def _until_error_limit(lines: Iterator[LogicalLine]) -> Iterator[LogicalLine]:
    """Stop at the limit on syntax errors, since each unclosed bracket makes the lexer scan far ahead."""
    error_count = 0
    while error_count <= SYNTAX_ERRORS.maximum and (line := next(lines, None)):
        error_count += line.error is not None
        yield line


def _has_unmatched_closer(line: LogicalLine) -> bool:
    return line.error is not None and line.error.kind is ErrorKind.UNMATCHED_CLOSER


def _check_lines(text: str) -> list[_Entry]:
    entries: list[_Entry] = []
    in_docstring, error_count = False, 0
    for line in _join_unopened_calls(text):
        error = line.error
        if error is None and (error := check_line(line.code)):
            error = error._replace(start=line.start + error.start, end=line.start + error.end)
        # Treat the lines after an unclosed docstring as its text, up to the first line that is clearly code.
        if in_docstring and (error or not re.search(r"[=(]|^(import|from|return)\b", line.masked)):
            continue
        in_docstring = error is not None and error.kind is ErrorKind.UNCLOSED_TRIPLE_QUOTE
        entries.append(entry := _Entry(line, line.code, error=error))
        if error:
            entry.replace(placeholder_after(text[: line.start], line.code))
            error_count += 1
            if error_count > SYNTAX_ERRORS.maximum:
                break
    return entries


def _group_into_blocks(entries: list[_Entry]) -> list[_IndentedBlock]:
    """Group the entries into blocks by indentation, correcting indentation errors."""
    stack = [_IndentedBlock("", {0})]
    blocks = stack.copy()
    for index, entry in enumerate(entries):
        depth = entry.line.depth
        previous = entries[index - 1] if index else None
        following = entries[index + 1].line.depth if index + 1 < len(entries) else 0
        if _is_under_indented(entry, previous, following, stack):
            entry.report("this line is indented less than the lines around it")
            depth = following
        if previous and depth > previous.line.depth and _starts_block(previous, depth, stack):
            outer, own = stack[-1].indent, entry.line.indent
            fits = own.startswith(outer) and own != outer and "\f" not in own and depth == entry.line.depth
            stack.append(_IndentedBlock(own if fits else outer + " ", {depth}))
            blocks.append(stack[-1])
        else:
            _fill_empty_block(previous)
            del stack[_block_level(entry, depth, stack) + 1 :]
        entry.indent = stack[-1].indent
        stack[-1].entries.append(entry)
    _fill_empty_block(entries[-1] if entries else None)
    return blocks


def _is_under_indented(entry: _Entry, previous: _Entry | None, following: int, stack: list[_IndentedBlock]) -> bool:
    """Whether this single line is indented too little, in the middle of a block that continues after it."""
    depth = entry.line.depth
    may_be_header = entry.opens_block or (depth and (entry.broken or entry.code.isidentifier()))
    if previous is None or may_be_header or following <= depth:
        return False
    if previous.opens_block and following > previous.line.depth >= depth:
        return True
    return depth < previous.line.depth and any(following in block.depths for block in stack)


def _starts_block(entry: _Entry, depth: int, stack: list[_IndentedBlock]) -> bool:
    """Whether the entry starts a block. A broken line followed by indented lines is taken for a half-typed header."""
    is_new_depth = depth not in stack[-1].depths
    if is_new_depth and entry.code.isidentifier() and not iskeyword(entry.code):
        entry.report("expected a statement such as `for` or `if`, since the next line is indented")
        entry.broken = True
    if entry.broken and not entry.opens_block and is_new_depth and keyword_of(entry.code) != "@":
        # At top level the block may be a function's body, which must not be evaluated.
        entry.replace("if ...:" if len(stack) > 1 else "def _():")
    return entry.opens_block


def _fill_empty_block(entry: _Entry | None) -> None:
    if entry and entry.opens_block:
        entry.report(f"expected an indented block after this `{keyword_of(entry.code)}`")
        entry.code += " ..."


def _block_level(entry: _Entry, depth: int, stack: list[_IndentedBlock]) -> int:
    for level in reversed(range(len(stack))):
        if depth in stack[level].depths:
            return level
    deeper = depth > max(stack[-1].depths)
    entry.report("unexpected indentation" if deeper else "this indentation matches no enclosing block")
    inner = range(len(stack) - 1, 0, -1)
    level = min(inner, key=lambda level: min(abs(depth - known) for known in stack[level].depths), default=0)
    stack[level].depths.add(depth)
    return level


def _check_clause_order(block: list[_Entry]) -> None:
    """Fix clauses and decorators that are valid alone, but lack the line that must precede or follow them."""
    for previous, entry in zip([None, *block], block, strict=False):
        keyword = keyword_of(entry.code)
        if keyword in CLAUSES and not (previous and keyword_of(previous.code) in _PREDECESSORS[keyword]):
            if not (previous and previous.broken):
                entry.report(f"this `{keyword}` follows no `{_PREDECESSORS[keyword][0]}`")
            _make_unknown_branch(entry)
    decorated: _Entry | None = None
    for entry, following in zip(reversed(block), [None, *reversed(block)], strict=False):
        keyword, next_is_broken = keyword_of(entry.code), following is not None and following.broken
        if keyword == "try" and not (following and keyword_of(following.code) in ("except", "finally")):
            if not next_is_broken:
                entry.report("this `try` has no `except` or `finally`")
            _make_unknown_branch(entry)
        if keyword != "@":
            decorated = entry if keyword in ("def", "class") else None
        elif decorated is None:
            if not next_is_broken:
                entry.report("expected a `def` after this decorator")
            entry.replace("...")
        elif decorated.broken and not re.match(r"def\s+\w+\s*\(", decorated.line.code):
            # The parameters are missing, so the body cannot be checked as a kernel.
            entry.replace("@...")


def _make_unknown_branch(entry: _Entry) -> None:
    entry.replace("if ...:" if entry.opens_block else "if ...: ...")


def _parse_entries(entries: list[_Entry], lines: LineIndex) -> list[ast.stmt] | SyntaxDiagnostic:
    output: list[str] = []
    shifts: dict[int, int] = {}
    for entry in entries:
        number = lines.position(entry.line.start).line
        output += [""] * (number - len(output))
        output += (entry.indent + entry.code).split("\n")
        if len(entry.indent) != len(entry.line.indent):
            shifts[number + 1] = len(entry.line.indent) - len(entry.indent)
    body = parse("\n".join(output) + "\n")
    if shifts and not isinstance(body, SyntaxDiagnostic):
        for node in ast.walk(ast.Module(body, [])):
            if isinstance(node, ast.stmt | ast.expr | ast.arg | ast.keyword | ast.alias):
                node.col_offset += shifts.get(node.lineno, 0)
                node.end_col_offset = (node.end_col_offset or 0) + shifts.get(node.end_lineno or 0, 0)
    return body
