"""A tree for text that does not parse: each mistake gets one error, and every sound line keeps its place."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from keyword import iskeyword
from typing import NamedTuple

from vpto_frontend.limits import SYNTAX_ERRORS
from vpto_frontend.syntax.lexer import (
    CLAUSES,
    UNCLOSED_TEXT,
    UNOPENED,
    UNOPENED_HERE,
    Line,
    blank_text,
    keyword_of,
    logical_lines,
)
from vpto_frontend.syntax.lines import LineIndex
from vpto_frontend.syntax.parsing import Flaw, parse
from vpto_frontend.syntax.repairs import UNKNOWN_IMPORT, judge, stand_in

# What each clause may follow.
_LEADERS = {
    "elif": ("if", "elif"),
    "else": ("if", "elif", "for", "while", "except"),
    "except": ("try", "except"),
    "finally": ("try", "except", "else"),
}
# A header that binds nothing, or that has been typed past all that it binds.
_WHOLE_TARGETS = re.compile(r"(?:if|elif|else|while|try)\b|for\b.*\bin\b|(?:def|with)\b.*\)\s*:?\Z", re.DOTALL)


class Recovered(NamedTuple):
    body: list[ast.stmt]
    flaws: list[Flaw]
    broken_lines: frozenset[int]
    # A broken header may have bound names that the tree lacks.
    lacks_names: bool = False


@dataclass
class _Entry:
    """A logical line as it will be parsed."""

    line: Line
    code: str
    indent: str = ""
    # Its code is a stand-in.
    broken: bool = False
    flaw: Flaw | None = None

    @property
    def opens(self) -> bool:
        return self.code.endswith(":")

    def blame(self, message: str) -> None:
        if not (self.broken or self.flaw):
            self.flaw = Flaw(message, self.line.start, self.line.start + len(self.line.code.partition("\n")[0]))

    def replace(self, code: str) -> None:
        self.code, self.broken = code, True


@dataclass
class _Block:
    indent: str
    # The depths of indentation that count as this block: more than one after a mistake.
    depths: set[int]
    entries: list[_Entry] = field(default_factory=list)


def recover(text: str, first: Flaw) -> Recovered:
    """`first` is Python's own complaint, which is reported if no better one is found."""
    entries = _read(text)
    for block in _arrange(entries):
        _check_neighbours(block.entries)
    lines = LineIndex(text)
    flaws = [entry.flaw for entry in entries if entry.flaw] or [first]
    body = _assemble(entries, lines)
    if isinstance(body, Flaw):
        # Nothing is known of what it binds.
        return Recovered(ast.parse(UNKNOWN_IMPORT).body, flaws, frozenset(range(1, len(lines))))
    broken = {
        number + 1
        for entry in entries
        if entry.broken
        for number in range(lines.position(entry.line.start).line, lines.position(entry.line.end).line + 1)
    }
    broken |= {lines.position(flaw.start).line + 1 for flaw in flaws}
    return Recovered(body, flaws, frozenset(broken), any(map(_lacks_names, entries)))


def _lacks_names(entry: _Entry) -> bool:
    return entry.broken and entry.opens and not _WHOLE_TARGETS.match(entry.line.bare)


def _with_lost_brackets(text: str) -> Iterator[Line]:
    """The logical lines, but a call over several lines is one even if its first line has no `(` yet."""
    lines = list(_until_hopeless(logical_lines(text)))
    index = 0
    while index < len(lines):
        first, end = lines[index], index + 1
        if not first.bare.endswith(":"):
            while end < len(lines) and lines[end].depth > first.depth and not _is_unopened(lines[end - 1]):
                end += 1
            end += index + 1 < end < len(lines) and lines[end].code[0] in ")]}"
        last = lines[end - 1]
        if last is not first and _is_unopened(last):
            code, head = text[first.start : last.end], first.code.partition("\n")[0]
            flaw = Flaw(UNOPENED_HERE, first.start, first.start + len(head))
            first, index = first._replace(code=code, bare=blank_text(code), flaw=flaw), end - 1
        yield first
        index += 1


def _until_hopeless(lines: Iterator[Line]) -> Iterator[Line]:
    """An unclosed bracket makes the lexer look far ahead."""
    errors = 0
    while errors <= SYNTAX_ERRORS.maximum and (line := next(lines, None)):
        errors += line.flaw is not None
        yield line


def _is_unopened(line: Line) -> bool:
    return line.flaw is not None and line.flaw.message.endswith(UNOPENED)


def _read(text: str) -> list[_Entry]:
    entries: list[_Entry] = []
    in_prose, errors = False, 0
    for line in _with_lost_brackets(text):
        flaw = line.flaw
        if flaw is None and (flaw := judge(line.code)):
            flaw = flaw._replace(start=line.start + flaw.start, end=line.start + flaw.end)
        # What follows an unclosed docstring is its text, up to the first line that is plainly code.
        if in_prose and (flaw or not re.search(r"[=(]|^(import|from|return)\b", line.bare)):
            continue
        in_prose = flaw is not None and flaw.message == UNCLOSED_TEXT
        entries.append(entry := _Entry(line, line.code, flaw=flaw))
        if flaw:
            before = text[: line.start]
            entry.replace(stand_in(line.code, lambda name: not re.search(rf"\b{name}\b", before)))  # noqa: B023
            errors += 1
            if errors > SYNTAX_ERRORS.maximum:
                break
    return entries


def _arrange(entries: list[_Entry]) -> list[_Block]:
    """Put each entry into a block, by its indentation or by what that was meant to be."""
    stack = [_Block("", {0})]
    blocks = stack.copy()
    for index, entry in enumerate(entries):
        depth = entry.line.depth
        previous = entries[index - 1] if index else None
        following = entries[index + 1].line.depth if index + 1 < len(entries) else 0
        if _fell_out(entry, previous, following, stack):
            entry.blame("this line is indented less than the lines around it")
            depth = following
        if previous and depth > previous.line.depth and _takes_body(previous, depth, stack):
            outer, own = stack[-1].indent, entry.line.indent
            fits = own.startswith(outer) and own != outer and "\f" not in own and depth == entry.line.depth
            stack.append(_Block(own if fits else outer + " ", {depth}))
            blocks.append(stack[-1])
        else:
            _close_empty(previous)
            del stack[_level(entry, depth, stack) + 1 :]
        entry.indent = stack[-1].indent
        stack[-1].entries.append(entry)
    _close_empty(entries[-1] if entries else None)
    return blocks


def _fell_out(entry: _Entry, previous: _Entry | None, following: int, stack: list[_Block]) -> bool:
    """Whether this one line is too far left, in the middle of a block that goes on."""
    depth = entry.line.depth
    may_be_header = entry.opens or (depth and (entry.broken or entry.code.isidentifier()))
    if previous is None or may_be_header or following <= depth:
        return False
    if previous.opens and following > previous.line.depth >= depth:
        return True
    return depth < previous.line.depth and any(following in block.depths for block in stack)


def _takes_body(entry: _Entry, depth: int, stack: list[_Block]) -> bool:
    """A broken line with deeper lines after it is a header that is not recognisable yet."""
    is_new_depth = depth not in stack[-1].depths
    if is_new_depth and entry.code.isidentifier() and not iskeyword(entry.code):
        entry.blame("expected a statement such as `for` or `if`, since the next line is indented")
        entry.broken = True
    if entry.broken and not entry.opens and is_new_depth and keyword_of(entry.code) != "@":
        # At the top, its body may be a function's, which must not be evaluated.
        entry.replace("if ...:" if len(stack) > 1 else "def _():")
    return entry.opens


def _close_empty(entry: _Entry | None) -> None:
    if entry and entry.opens:
        entry.blame(f"expected an indented block after this `{keyword_of(entry.code)}`")
        entry.code += " ..."


def _level(entry: _Entry, depth: int, stack: list[_Block]) -> int:
    for level in reversed(range(len(stack))):
        if depth in stack[level].depths:
            return level
    deeper = depth > max(stack[-1].depths)
    entry.blame("unexpected indentation" if deeper else "this indentation matches no enclosing block")
    inner = range(len(stack) - 1, 0, -1)
    level = min(inner, key=lambda level: min(abs(depth - known) for known in stack[level].depths), default=0)
    stack[level].depths.add(depth)
    return level


def _check_neighbours(block: list[_Entry]) -> None:
    """Mend the lines that are sound alone, and lack the line that must come before or after them."""
    for previous, entry in zip([None, *block], block, strict=False):
        keyword = keyword_of(entry.code)
        if keyword in CLAUSES and not (previous and keyword_of(previous.code) in _LEADERS[keyword]):
            if not (previous and previous.broken):
                entry.blame(f"this `{keyword}` follows no `{_LEADERS[keyword][0]}`")
            _make_unknown_branch(entry)
    decorated: _Entry | None = None
    for entry, following in zip(reversed(block), [None, *reversed(block)], strict=False):
        keyword, excused = keyword_of(entry.code), following is not None and following.broken
        if keyword == "try" and not (following and keyword_of(following.code) in ("except", "finally")):
            if not excused:
                entry.blame("this `try` has no `except` or `finally`")
            _make_unknown_branch(entry)
        if keyword != "@":
            decorated = entry if keyword in ("def", "class") else None
        elif decorated is None:
            if not excused:
                entry.blame("expected a `def` after this decorator")
            entry.replace("...")
        elif decorated.broken and not re.match(r"def\s+\w+\s*\(", decorated.line.code):
            # Its parameters are lost, so its body cannot be checked.
            entry.replace("@...")


def _make_unknown_branch(entry: _Entry) -> None:
    entry.replace("if ...:" if entry.opens else "if ...: ...")


def _assemble(entries: list[_Entry], lines: LineIndex) -> list[ast.stmt] | Flaw:
    output: list[str] = []
    shifts: dict[int, int] = {}
    for entry in entries:
        number = lines.position(entry.line.start).line
        output += [""] * (number - len(output))
        output += (entry.indent + entry.code).split("\n")
        if len(entry.indent) != len(entry.line.indent):
            shifts[number + 1] = len(entry.line.indent) - len(entry.indent)
    body = parse("\n".join(output) + "\n")
    if shifts and not isinstance(body, Flaw):
        for node in ast.walk(ast.Module(body, [])):
            if isinstance(node, ast.stmt | ast.expr | ast.arg | ast.keyword | ast.alias):
                node.col_offset += shifts.get(node.lineno, 0)
                node.end_col_offset = (node.end_col_offset or 0) + shifts.get(node.end_lineno or 0, 0)
    return body
