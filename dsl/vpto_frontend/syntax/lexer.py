"""Logical lines, found in text whose brackets and quotes may not be closed yet."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from vpto_frontend.syntax.parsing import Flaw

HEADERS = frozenset(("if", "elif", "else", "for", "while", "with", "try", "except", "finally", "def", "class"))
CLAUSES = frozenset(("elif", "else", "except", "finally"))
UNOPENED = "closes nothing"
UNOPENED_HERE = "the lines below close a bracket that this one does not open"
UNCLOSED_TEXT = "this triple-quoted string is never closed"

_STRING = "|".join(
    rf"{q}{q}{q}[^{q}\\]*(?:(?:\\.|{q}(?!{q}{q}))[^{q}\\]*)*{q}{q}{q}|{q}(?!{q}{q})[^{q}\\\n]*(?:\\.[^{q}\\\n]*)*{q}"
    for q in "\"'"
)
_TEXT = re.compile(rf"""(?P<string>{_STRING})|(?P<unclosed>["'][^\n]*)|#[^\n]*""", re.DOTALL)
_TOKEN = re.compile(rf"{_TEXT.pattern}|\\\n|[()\[\]{{}}\n]", re.DOTALL)
_CODE = re.compile(r"^([ \t\f]*)[^ \t\f\n#]", re.MULTILINE)
_KEYWORD = re.compile(r"@|(?:async[ \t]+)?(\w*)")
# No bracket can be open before one of these.
_STATEMENT = re.compile(r"[ \t\f]*(?:def|class|return|with|while|elif|try|pass|import|assert|raise)\b")
_OPENERS = {")": "(", "]": "[", "}": "{"}
_MOST_BRACKETS = 200  # Python's own bound


class Line(NamedTuple):
    """A logical line. `code` starts at the offset `start`, after `indent`, and has no comment at its end."""

    start: int
    indent: str
    code: str
    # With the inside of strings and all comments blanked.
    bare: str
    # A bracket or quote that does not match, by offsets in the whole text.
    flaw: Flaw | None

    @property
    def end(self) -> int:
        return self.start + len(self.code)

    @property
    def depth(self) -> int:
        return _depth(self.indent)


def keyword_of(code: str) -> str:
    """The first word but for `async`, or `@`."""
    match = _KEYWORD.match(code)
    assert match
    return match[1] if match[1] is not None else "@"


def blank_text(code: str) -> str:
    return _TEXT.sub(lambda text: (" " if text[0][0] == "#" else '"') * len(text[0]), code)


def logical_lines(text: str, offset: int = 0) -> Iterator[Line]:
    while found := _CODE.search(text, offset):
        start = found.end(1)
        offset, flaw = _scan(text, start, _depth(found[1]))
        bare = blank_text(text[start:offset]).rstrip(" \t\f\n")
        yield Line(start, found[1], text[start : start + len(bare)], bare, flaw)


def _depth(indent: str) -> int:
    return len(indent.rpartition("\f")[2].expandtabs())


def _scan(text: str, start: int, depth: int) -> tuple[int, Flaw | None]:
    """Where the logical line ends, and its first flaw."""
    opened: list[int] = []
    flaws: list[Flaw] = []
    # Each line end inside brackets, with the innermost bracket there.
    breaks: list[tuple[int, int]] = []
    for token in _TOKEN.finditer(text, start):
        at, symbol = token.start(), token[0]
        if symbol == "\n":
            if not opened:
                return at, next(iter(flaws), None)
            breaks.append((at, opened[-1]))
            if len(opened) > _MOST_BRACKETS or _STATEMENT.match(text, at + 1):
                break
        elif token.lastgroup == "unclosed":
            message = UNCLOSED_TEXT if symbol[:3] == symbol[0] * 3 else "this string is never closed"
            flaws.append(Flaw(message, *token.span()))
        elif symbol in _OPENERS:
            flaws += _close(text, opened, at)
        elif symbol in _OPENERS.values():
            opened.append(at)
    else:
        if not opened:
            return len(text), next(iter(flaws), None)
        breaks.append((len(text), opened[-1]))
    end, bracket = _likely_end(text, start, depth, breaks)
    return end, next((flaw for flaw in flaws if flaw.start < end), _never_closed(text, bracket))


def _close(text: str, opened: list[int], at: int) -> list[Flaw]:
    wanted = _OPENERS[text[at]]
    if opened and text[opened[-1]] == wanted:
        opened.pop()
        return []
    if len(opened) > 1 and text[opened[-2]] == wanted:
        skipped, _ = opened.pop(), opened.pop()
        return [_never_closed(text, skipped)]
    if opened and (head := _aligned_line(text, opened[-1], at)):
        return [Flaw(UNOPENED_HERE, *head.span(1))]
    closes = f"does not match `{text[opened.pop()]}`" if opened else UNOPENED
    return [Flaw(f"`{text[at]}` {closes}", at, at + 1)]


def _aligned_line(text: str, after: int, closer: int) -> re.Match[str] | None:
    """For a closing bracket that begins its line, the last line since `after` with the same indentation."""
    start = text.rfind("\n", 0, closer)
    indent = text[start + 1 : closer]
    if start < after or indent.strip(" \t"):
        return None
    return next(reversed(list(re.compile(rf"\n{indent}([^\s#)\]}}].*)").finditer(text, after, start))), None)


def _never_closed(text: str, bracket: int) -> Flaw:
    return Flaw(f"`{text[bracket]}` is never closed", bracket, bracket + 1)


def _likely_end(text: str, start: int, depth: int, breaks: list[tuple[int, int]]) -> tuple[int, int]:
    """Judge by indentation where a statement with an open bracket was meant to end, and which bracket is to blame."""
    is_header = keyword_of(text[start : breaks[0][0]]) in HEADERS
    begin = start
    for end, bracket in breaks:
        line = blank_text(text[begin:end]).strip()
        if is_header and line.endswith(":"):
            # Unless this is the header of a statement in its body.
            return (end, bracket) if begin == start or keyword_of(line) not in HEADERS else breaks[0]
        following = _CODE.search(text, end)
        if following is None:
            break
        if following[0][-1] in _OPENERS and _depth(following[1]) == depth:
            # The last line of a call that has one argument on each line: its closer belongs to the outermost bracket.
            return next((at for at, _ in breaks if at >= following.end()), end), bracket
        if _depth(following[1]) <= depth:
            break
        begin = end + 1
    return breaks[0] if is_header else (end, bracket)
