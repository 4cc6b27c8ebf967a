"""What is being typed at the cursor: the word, what stands before its dot, and the brackets around it.

This reads tokens and no tree, since parsers guess wrongly at just the text that matters here, such as `v = pto.`.
"""

from __future__ import annotations

import itertools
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
_WORD = re.compile(r"\w+")
_CLOSERS = (")", "]", "}")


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
        """The innermost."""
        return next((one for one in reversed(self.brackets) if one.opener == "(" and one.callee), None)

    @property
    def direct_call(self) -> Bracket | None:
        """The innermost call, unless the cursor is in further brackets there."""
        return self.call if self.brackets and self.call is self.brackets[-1] else None


def read_site(lines: list[str], first: int, last: int, cursor: Position) -> Site | None:
    """The site of a cursor in the definition on lines `first` to `last`. There is none in a comment or a number."""
    before = lines[cursor.line].encode(errors="surrogatepass")[: cursor.column].decode(errors="surrogatepass")
    text = "\n" + "\n".join(lines[first : max(last, cursor.line) + 1])
    offset = 1 + sum(len(line) + 1 for line in lines[first : cursor.line]) + len(before)
    found = _Reader(text, offset).read()
    if found is None:
        return None

    def position(at: int) -> Position:
        line_start = text.rfind("\n", 0, at) + 1
        return Position(first + text.count("\n", 1, at), len(text[line_start:at].encode(errors="surrogatepass")))

    word = Range(position(found.start), position(found.end))
    start = position(min(found.statement, offset))
    return Site(word, found.in_string, found.receiver, found.brackets, start, text[found.statement : offset])


class _Found(NamedTuple):
    """A site, in offsets."""

    start: int
    end: int
    in_string: bool
    receiver: str | None
    brackets: list[Bracket]
    statement: int


class _Reader:
    def __init__(self, text: str, cursor: int) -> None:
        self.text, self.cursor = text, cursor
        # The open brackets, on top of one that stands for the statement.
        self._stack = [Bracket("")]
        self._statement = self._indent = 0
        # "operand" after anything that a dot or a bracket could continue, "dot" after such a dot.
        self._after = ""
        self._receiver = ""
        # How much of the text has been taken.
        self._done = 0

    def read(self) -> _Found | None:
        tokens = _TOKEN.finditer(self.text)
        for token in tokens:
            if self._holds_cursor(token):
                break
            self._take(token)
        else:
            return self._site(None)
        found = self._site(token)
        # The arguments behind the cursor count too, so go on until the outermost bracket ends.
        for later in itertools.chain([token], tokens):
            if not (found and found.brackets and found.brackets[0] in self._stack):
                break
            self._take(later)
        return found

    def _holds_cursor(self, token: re.Match[str]) -> bool:
        closed = token.lastgroup in ("mark", "line", None) or token["short_end"] or token["long_end"]
        if token.lastgroup == "line" and token.start() < self.cursor < token.end():
            self._break_line(token, self.cursor)
        return self.cursor < token.end() or (self.cursor == token.end() and not closed)

    def _site(self, token: re.Match[str] | None) -> _Found | None:
        """`token` is the first that does not end before the cursor."""
        inside = token.lastgroup if token and token.start() < self.cursor else None
        if inside in ("comment", "number"):
            return None
        brackets = self._stack[1:]
        for bracket in brackets:
            bracket.current = len(bracket.parts) - 1
            bracket.typed = bracket.parts[-1] + self.text[self._done : self.cursor]
        if token and inside == "string":
            start = token.end("short")
            end = token.start("short_end") if token["short_end"] else self.cursor
            is_one_line = 0 <= start <= self.cursor and "\n" not in token[0]
            return _Found(start, end, True, None, brackets, self._statement) if is_one_line else None
        start = token.start() if token and inside == "name" else self.cursor
        end = rest.end() if (rest := _WORD.match(self.text, self.cursor)) else self.cursor
        return _Found(start, end, False, self._receiver if self._after == "dot" else None, brackets, self._statement)

    def _break_line(self, token: re.Match[str], end: int) -> None:
        """A line that is indented no more than its statement ends it, so that one open bracket spoils no more."""
        indent, following = end - token.start() - 1, self.text[end : end + 1]
        holds_cursor = token.start() < self.cursor <= token.end()
        is_code = following not in ("\n", "#", "") or (holds_cursor and end == self.cursor)
        if len(self._stack) == 1 or (is_code and indent <= self._indent and following not in _CLOSERS):
            self._stack, self._statement, self._indent, self._after = [Bracket("")], end, indent, ""

    def _take(self, token: re.Match[str]) -> None:
        kind, top, after = token.lastgroup, self._stack[-1], self._after
        text = self.text[self._done : token.start() if kind == "comment" else token.end()]
        self._done = token.end()
        if token[0] in _CLOSERS and top.opener:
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
            self._after = "operand" if token[0] in _CLOSERS else ""
