"""An error-tolerant lexer that splits text into logical lines. (`tokenize` stops at an unclosed bracket or quote.)"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from vpto_frontend.syntax.parsing import ErrorKind, SyntaxDiagnostic

HEADERS = frozenset(("if", "elif", "else", "for", "while", "with", "try", "except", "finally", "def", "class"))
CLAUSES = frozenset(("elif", "else", "except", "finally"))
MISSING_OPENER = "the lines below close a bracket that this one does not open"

_STRING = "|".join(
    rf"{q}{q}{q}[^{q}\\]*(?:(?:\\.|{q}(?!{q}{q}))[^{q}\\]*)*{q}{q}{q}|{q}(?!{q}{q})[^{q}\\\n]*(?:\\.[^{q}\\\n]*)*{q}"
    for q in "\"'"
)
_STRING_OR_COMMENT = re.compile(rf"""(?P<string>{_STRING})|(?P<unclosed>["'][^\n]*)|#[^\n]*""", re.DOTALL)
_TOKEN = re.compile(rf"{_STRING_OR_COMMENT.pattern}|\\\n|[()\[\]{{}}\n]", re.DOTALL)
CODE_LINE = re.compile(r"^([ \t\f]*)[^ \t\f\n#]", re.MULTILINE)
_KEYWORD = re.compile(r"@|(?:async[ \t]+)?(\w*)")
# These keywords cannot occur inside brackets, so a line that starts with one ends any unclosed statement.
_STATEMENT_KEYWORD = re.compile(r"[ \t\f]*(?:def|class|return|with|while|elif|try|pass|import|assert|raise)\b")
_OPENERS = {")": "(", "]": "[", "}": "{"}
_MAX_BRACKET_DEPTH = 200  # CPython's limit.
_MAX_CACHED_LENGTH = 200


class LogicalLine(NamedTuple):
    """A logical line. `code` starts at offset `start`, after `indent`, and excludes any trailing comment."""

    start: int
    indent: str
    code: str
    # `code` after `mask_literals`.
    masked: str
    # The first unmatched bracket or quote, with offsets in the whole text.
    error: SyntaxDiagnostic | None

    @property
    def end(self) -> int:
        return self.start + len(self.code)

    @property
    def depth(self) -> int:
        return _indent_width(self.indent)


def keyword_of(code: str) -> str:
    """Return the first word of a statement, skipping `async`. For a decorator, return `@`."""
    match = _KEYWORD.match(code)
    assert match
    return match[1] if match[1] is not None else "@"


def mask_literals(code: str) -> str:
    """Overwrite strings with quotes and comments with spaces, keeping all offsets."""
    return _STRING_OR_COMMENT.sub(lambda text: (" " if text[0][0] == "#" else '"') * len(text[0]), code)


def logical_lines(text: str, offset: int = 0) -> Iterator[LogicalLine]:
    while found := CODE_LINE.search(text, offset):
        start, error = found.end(1), None
        offset = text.find("\n", start, start + _MAX_CACHED_LENGTH)
        if offset < 0 or (masked := _mask_if_complete(text[start : offset + 1])) is None:
            offset, error = _scan(text, start, _indent_width(found[1]))
            masked = mask_literals(text[start:offset]).rstrip(" \t\f\n")
        yield LogicalLine(start, found[1], text[start : start + len(masked)], masked, error)


@lru_cache(maxsize=2048)  # While a function is broken, each keystroke lexes all its lines twice.
def _mask_if_complete(line: str) -> str | None:
    """Mask a physical line that is a whole logical line without errors, whatever follows it. Otherwise return None."""
    is_complete = _scan(line, 0, 0) == (len(line) - 1, None)
    return mask_literals(line).rstrip(" \t\f\n") if is_complete else None


@lru_cache(maxsize=64)
def _indent_width(indent: str) -> int:
    return len(indent.rpartition("\f")[2].expandtabs())


def _scan(text: str, start: int, depth: int) -> tuple[int, SyntaxDiagnostic | None]:
    """Return the end offset of the logical line at `start`, and its first error."""
    opened: list[int] = []
    errors: list[SyntaxDiagnostic] = []
    # The offset of each newline inside brackets, and of the innermost bracket that is open there.
    newlines: list[tuple[int, int]] = []
    for token in _TOKEN.finditer(text, start):
        offset, symbol = token.start(), token[0]
        if symbol == "\n":
            if not opened:
                return offset, next(iter(errors), None)
            newlines.append((offset, opened[-1]))
            if len(opened) > _MAX_BRACKET_DEPTH or _STATEMENT_KEYWORD.match(text, offset + 1):
                break
        elif token.lastgroup == "unclosed":
            kind = ErrorKind.UNCLOSED_TRIPLE_QUOTE if symbol[:3] == symbol[0] * 3 else None
            message = "this triple-quoted string is never closed" if kind else "this string is never closed"
            errors.append(SyntaxDiagnostic(message, *token.span(), kind))
        elif symbol in _OPENERS:
            errors += _close_bracket(text, opened, offset)
        elif symbol in _OPENERS.values():
            opened.append(offset)
    else:
        if not opened:
            return len(text), next(iter(errors), None)
        newlines.append((len(text), opened[-1]))
    end, bracket = _guess_end(text, start, depth, newlines)
    return end, next((error for error in errors if error.start < end), _never_closed(text, bracket))


def _close_bracket(text: str, opened: list[int], offset: int) -> list[SyntaxDiagnostic]:
    wanted = _OPENERS[text[offset]]
    if not opened:
        return [SyntaxDiagnostic(f"`{text[offset]}` closes nothing", offset, offset + 1, ErrorKind.UNMATCHED_CLOSER)]
    if text[opened[-1]] == wanted:
        opened.pop()
        return []
    if len(opened) > 1 and text[opened[-2]] == wanted:
        skipped, _ = opened.pop(), opened.pop()
        return [_never_closed(text, skipped)]
    if head := _aligned_line(text, opened[-1], offset):
        return [SyntaxDiagnostic(MISSING_OPENER, *head.span(1))]
    return [SyntaxDiagnostic(f"`{text[offset]}` does not match `{text[opened.pop()]}`", offset, offset + 1)]


def _aligned_line(text: str, after: int, closer: int) -> re.Match[str] | None:
    """If the bracket at `closer` starts its line, find the last line since `after` with the same indentation."""
    start = text.rfind("\n", 0, closer)
    indent = text[start + 1 : closer]
    if start < after or indent.strip(" \t"):
        return None
    return next(reversed(list(re.compile(rf"\n{indent}([^\s#)\]}}].*)").finditer(text, after, start))), None)


def _never_closed(text: str, bracket: int) -> SyntaxDiagnostic:
    return SyntaxDiagnostic(f"`{text[bracket]}` is never closed", bracket, bracket + 1)


def _guess_end(text: str, start: int, depth: int, newlines: list[tuple[int, int]]) -> tuple[int, int]:
    """Guess from indentation where a statement with an unclosed bracket ends. Return that offset and the bracket's."""
    is_header = keyword_of(text[start : newlines[0][0]]) in HEADERS
    begin = start
    for end, bracket in newlines:
        line = mask_literals(text[begin:end]).strip()
        if is_header and line.endswith(":"):
            # The colon ends this header, unless it belongs to a nested statement's header.
            return (end, bracket) if begin == start or keyword_of(line) not in HEADERS else newlines[0]
        following = CODE_LINE.search(text, end)
        if following is None:
            break
        if following[0][-1] in _OPENERS and _indent_width(following[1]) == depth:
            # This closes a call with one argument per line, so it matches the outermost bracket.
            return next((offset for offset, _ in newlines if offset >= following.end()), end), bracket
        if _indent_width(following[1]) <= depth:
            break
        begin = end + 1
    return newlines[0] if is_header else (end, bracket)
