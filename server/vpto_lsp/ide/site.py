"""What is being typed at the cursor: the word, what stands before its dot, and the brackets around it.

This reads tokens and no tree, since parsers guess wrongly at just the text that matters here, such as `v = pto.`.
"""

from __future__ import annotations

import keyword
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from vpto_lsp.ide.model import Position, Range

_TOKEN = re.compile(
    r"""(?P<comment>\#[^\n]*)
    |(?P<string>[rRbBuUfF]{0,2}(?:(?P<long>\"\"\"|''')(?:\\.|.)*?(?:(?P<long_end>(?P=long))|\Z)
        |(?P<short>["'])(?:\\.|(?!(?P=short))[^\n])*(?P<short_end>(?P=short))?))
    |(?P<number>\d[\w.]*|\.\d\w*)
    |(?P<name>\w+)
    |(?P<line>\n(?P<indent>[ \t]*))
    |(?P<mark>\.\.\.|[^\s\\])
    |\\\n""",
    re.VERBOSE | re.DOTALL,
)
_KEYWORD = re.compile(r"\s*(\w+)\s*=(?!=)(.*)", re.DOTALL)
_WORD_AFTER = re.compile(r"\w*")


class Argument(NamedTuple):
    keyword: str | None
    text: str


@dataclass(eq=False)
class Bracket:
    opener: str
    # The expression that it calls or indexes, if any.
    callee: str = ""
    # Between its commas, without comments. Those behind the cursor are here too.
    parts: list[str] = field(default_factory=lambda: [""])
    # The part that holds the cursor, and how much of it is before the cursor.
    current: int = 0
    typed: str = ""
    # Where the chain of attributes, calls and indices that is being read starts.
    chain: int = 0

    @property
    def arguments(self) -> list[Argument]:
        return [_argument(part) for part in self.parts]

    @property
    def keyword(self) -> str | None:
        """The keyword whose value holds the cursor."""
        return _argument(self.typed).keyword


def _argument(text: str) -> Argument:
    match = _KEYWORD.match(text)
    return Argument(match[1], match[2].strip()) if match else Argument(None, text.strip())


class Site(NamedTuple):
    # The name, or the content of the string, at the cursor.
    word: Range
    in_string: bool
    # The expression before the word's dot.
    receiver: str | None
    # Outermost first.
    brackets: list[Bracket]
    # Where the statement starts, and its text up to the cursor.
    start: Position
    statement: str

    @property
    def call(self) -> Bracket | None:
        return next((one for one in reversed(self.brackets) if one.opener == "(" and one.callee), None)


def read_site(lines: list[str], first: int, last: int, cursor: Position) -> Site | None:
    """The site of a cursor in the definition on lines `first` to `last`. There is none in a comment or a number."""
    before = lines[cursor.line].encode(errors="surrogatepass")[: cursor.column].decode(errors="surrogatepass")
    text = "\n" + "\n".join(lines[first : max(last, cursor.line) + 1])
    offset = 1 + sum(len(line) + 1 for line in lines[first : cursor.line]) + len(before)
    reader = _Reader(text, offset)
    reader.read()
    if reader.found is None:
        return None
    start, end, in_string, receiver, brackets, statement = reader.found

    def position(at: int) -> Position:
        line_start = text.rfind("\n", 0, at) + 1
        return Position(first + text.count("\n", 1, at), len(text[line_start:at].encode(errors="surrogatepass")))

    word = Range(position(start), position(end))
    return Site(word, in_string, receiver, brackets, position(min(statement, offset)), text[statement:offset])


class _Reader:
    def __init__(self, text: str, cursor: int) -> None:
        self.text, self.cursor = text, cursor
        self.found: tuple[int, int, bool, str | None, list[Bracket], int] | None = None
        self._stack = [Bracket("")]
        self._statement = self._indent = 0
        # "operand" after anything that a dot or a bracket could continue, "dot" after such a dot.
        self._after = ""
        self._receiver = ""
        self._reached = False

    def read(self) -> None:
        done = 0
        for token in _TOKEN.finditer(self.text):
            if not self._reached and self._holds_cursor(token):
                self._reach(token, self.text[done : self.cursor])
            if self._reached and (not self.found or not self.found[4] or self._stack[1:2] != self.found[4][:1]):
                return
            self._take(token, self.text[done : token.end() if token.lastgroup != "comment" else token.start()])
            done = token.end()
        if not self._reached:
            self._reach(None, self.text[done:])

    def _holds_cursor(self, token: re.Match[str]) -> bool:
        closed = token.lastgroup in ("mark", "line", None) or token["short_end"] or token["long_end"]
        if token.lastgroup == "line" and token.start() < self.cursor < token.end():
            self._break_line(token, self.cursor)
        return self.cursor < token.end() or (self.cursor == token.end() and not closed)

    def _reach(self, token: re.Match[str] | None, pending: str) -> None:
        self._reached = True
        inside = token.lastgroup if token and token.start() < self.cursor else None
        if inside in ("comment", "number"):
            return
        brackets = self._stack[1:]
        for bracket in brackets:
            bracket.current, bracket.typed = len(bracket.parts) - 1, bracket.parts[-1] + pending
        if token and inside == "string":
            start = token.end("short")
            end = token.start("short_end") if token["short_end"] else self.cursor
            if 0 <= start <= self.cursor and "\n" not in token[0]:
                self.found = start, end, True, None, brackets, self._statement
            return
        start = token.start() if token and inside == "name" else self.cursor
        end = _WORD_AFTER.match(self.text, self.cursor).end()  # type: ignore[union-attr]
        self.found = start, end, False, self._receiver if self._after == "dot" else None, brackets, self._statement

    def _break_line(self, token: re.Match[str], end: int) -> None:
        """A line that is indented no more than its statement ends it, so that one open bracket spoils no more."""
        indent, following = end - token.start() - 1, self.text[end : end + 1]
        holds_cursor = token.start() < self.cursor <= token.end()
        is_code = following not in ("\n", "#", "") or (holds_cursor and end == self.cursor)
        if len(self._stack) == 1 or (is_code and indent <= self._indent and following not in (")", "]", "}")):
            self._stack, self._statement, self._indent, self._after = [Bracket("")], end, indent, ""

    def _take(self, token: re.Match[str], text: str) -> None:
        kind, top, after = token.lastgroup, self._stack[-1], self._after
        if token[0] in (")", "]", "}") and top.opener:
            self._stack.pop()
        for bracket in self._stack[1:]:
            if bracket is top and token[0] == ",":
                bracket.parts.append("")
            else:
                bracket.parts[-1] += text
        if kind == "line":
            self._break_line(token, token.end())
        elif kind in ("name", "string", "number"):
            top.chain = top.chain if after == "dot" else token.start()
            self._after = "" if keyword.iskeyword(token[0]) and after != "dot" else "operand"
        elif token[0] == "." and after == "operand":
            self._after, self._receiver = "dot", self.text[top.chain : token.start()].strip()
        elif token[0] in ("(", "[", "{"):
            top.chain = top.chain if after == "operand" else token.start()
            self._stack.append(Bracket(token[0], self.text[top.chain : token.start()].strip()))
            self._after = ""
        elif kind == "mark":
            self._after = "operand" if token[0] in (")", "]", "}") else ""
