"""The syntax around the cursor: the word being typed, its receiver, and the enclosing brackets with their arguments.

It is read from the front end's lexer rather than from a tree, because parsers recover badly from exactly the text that
matters here, such as `v = pto.` or an unclosed call.
"""

import keyword
import re
from collections.abc import Iterator
from typing import NamedTuple

from vpto_frontend.syntax import LineIndex, logical_lines, utf8_width
from vpto_lsp.ide.model import Position, Range

# These patterns match masked code, in which comments are spaces, strings are quotes, and closed brackets are `$`.
_ARGUMENT = re.compile(r"\s*(?:(?P<keyword>\w+)\s*=(?!=)\s*)?(?P<value>(?:.*\S)?)", re.DOTALL)
# An expression such as `a.b(c)[0].d`. It is matched against reversed text, since only its end is known.
_REVERSED_PRIMARY = re.compile(r'\s*([\w"$]+(?:\s*\.\s*[\w"$]+)*)?')
_NON_WORD = re.compile(r"\W")
# A decorator, a statement keyword or an assignment. The space after `=` tells an assignment from a keyword argument.
_STATEMENT_START = re.compile(r"@|(?:def|class|if|elif|else|for|while|with|return|pass|assert)\b|[\w.,: ]+ [-+*/%]*=\s")
_OPEN_FIELD = re.compile(r"""(?P<text>\b[fF](["'])(?:\{\{|\{[^{}]*\}|(?!\2)[^{])*\{)(?!\{)[^{}:!"']*$""")
_OPERATORS = ",.=+-*/%&|^<>"


class ArgumentText(NamedTuple):
    keyword: str | None
    text: str


class Bracket(NamedTuple):
    """A bracket that is open at the cursor."""

    opener: str
    # The expression that is called or subscripted, or "".
    callee: str
    # Includes the arguments after the cursor.
    arguments: list[ArgumentText]
    # The index of the argument at the cursor, and its masked text up to the cursor.
    current: int
    typed: str

    @property
    def keyword(self) -> str | None:
        """The keyword of the argument whose value contains the cursor."""
        return _argument(self.typed, self.typed).keyword


class CursorContext(NamedTuple):
    # The name or string content that a completion replaces. None in a number or a triple-quoted string.
    word: Range | None
    in_string: bool
    # The expression before the dot, if the word follows one.
    receiver: str | None
    # Outermost first.
    brackets: list[Bracket]
    # The start of the statement, and its text up to the cursor with strings and comments masked.
    start: Position
    statement: str

    @property
    def call(self) -> Bracket | None:
        """The innermost enclosing call."""
        return next((one for one in reversed(self.brackets) if one.opener == "(" and one.callee), None)

    @property
    def direct_call(self) -> Bracket | None:
        """The innermost enclosing call, unless the cursor is inside another bracket within it."""
        return self.call if self.brackets and self.call is self.brackets[-1] else None


def cursor_context(lines: list[str], first: int, last: int, cursor: Position) -> CursorContext | None:
    """Read lines `first` to `last`, which must start with a statement. Return None if the cursor is in a comment."""
    source = "\n".join(lines[first : last + 1])
    offset = sum(len(line) + 1 for line in lines[first : cursor.line])
    offset += LineIndex(lines[cursor.line]).offset(Position(0, cursor.column))
    # A placeholder name at the cursor makes even a blank line part of a statement, and shows how the lexer reads it.
    statements = _statements(f"{source[:offset]}_{source[offset:]}")
    start, masked = next(((start, code) for start, code in statements if start + len(code) > offset), (0, ""))
    at = offset - start
    if at < 0 or not masked[at : at + 1].strip():
        return None
    text, before, after = source[start:], _mask_closed(masked[:at]), _mask_closed(masked[at + 1 :])

    def position(index: int) -> Position:
        *above, line = source[: start + index].split("\n")
        return Position(first + len(above), utf8_width(line))

    in_string, receiver = masked[at] == '"', None
    if in_string and (line := _field_as_code(lines[cursor.line], cursor.column)):
        return cursor_context([*lines[: cursor.line], line, *lines[cursor.line + 1 :]], first, last, cursor)
    if in_string:
        begin = len(before.rstrip('"')) + 1
        quote = text[begin - 1]
        end = max(at, text.find(quote, at, len(before + after) - len(after.lstrip('"'))))
        has_word = quote not in text[begin:at] and "\n" not in text[begin:end]
    else:
        begin, end = at - len(_NON_WORD.split(before[::-1], 1)[0]), at + len(_NON_WORD.split(after, 1)[0])
        if (head := before[:begin].rstrip()).endswith("."):
            receiver = _primary_before(text, head[:-1]) or None
        has_word = not (receiver or text[begin:at])[:1].isdigit()
    word = Range(position(begin), position(end)) if has_word else None
    return CursorContext(word, in_string, receiver, _brackets(text, before, after), position(0), masked[:at])


def _field_as_code(line: str, column: int) -> str | None:
    """If the cursor is in the expression of an f-string's field, return the line with that in place of the string."""
    at = LineIndex(line).offset(Position(0, column))
    field = _OPEN_FIELD.search(line[:at])
    if field is None:
        return None
    expression = line[field.end("text") :].partition("}")[0]
    return f"{line[: field.start()]}{'('.rjust(utf8_width(field['text']))}{expression})"


def _statements(text: str) -> Iterator[tuple[int, str]]:
    """Yield the offset and masked code of each statement.

    The lexer ends a statement with an unclosed bracket where the indentation suggests. The next line is joined back on
    if a comma or an operator connects the two, and it does not look like a new statement.
    """
    start, code = 0, ""
    for line in logical_lines(text):
        is_open = sum(map(code.count, "([{")) > sum(map(code.count, ")]}"))
        is_connected = is_open and (code[-1] in _OPERATORS + "([{" or line.masked[0] in _OPERATORS + ")]}")
        if is_connected and not _STATEMENT_START.match(line.masked):
            code = code.ljust(line.start - start) + line.masked
        else:
            yield start, code.replace("\\", " ")
            start, code = line.start, line.masked
    yield start, code.replace("\\", " ")


def _mask_closed(code: str) -> str:
    """Replace each closed pair of brackets and its contents with `$` signs, keeping all offsets."""
    opened: list[int] = []
    for bracket in re.finditer(r"[][(){}]", code):
        if bracket[0] in "([{":
            opened.append(bracket.start())
        elif opened:
            code = code[: opened.pop()].ljust(bracket.end(), "$") + code[bracket.end() :]
    return code


def _brackets(text: str, before: str, after: str) -> list[Bracket]:
    """Return the open brackets. `before` and `after` are the masked code on either side of the cursor."""
    cursor, code, brackets = len(before), before + after, []
    closers = (cursor + closer.start() for closer in re.finditer(r"[])}]", after))
    for opener in reversed(list(re.finditer(r"[([{]", before))):
        start, end = opener.end(), next(closers, len(code))
        commas = [start + comma.start() for comma in re.finditer(",", code[start:end])]
        parts = list(zip([start, *(comma + 1 for comma in commas)], [*commas, end], strict=True))
        current = sum(stop < cursor for _, stop in parts)
        arguments = [_argument(text[begin:stop], code[begin:stop]) for begin, stop in parts]
        callee = _primary_before(text, before[: opener.start()])
        brackets.append(Bracket(opener[0], callee, arguments, current, before[parts[current][0] :]))
        # To the next bracket out, this one is a part of one argument.
        code = code[: opener.start()].ljust(end, "$") + code[end:]
    return brackets[::-1]


def _argument(text: str, masked: str) -> ArgumentText:
    match = _ARGUMENT.match(masked)
    assert match
    return ArgumentText(match["keyword"], text[slice(*match.span("value"))])


def _primary_before(text: str, masked: str) -> str:
    """Return the source of the chain of attributes, calls and subscripts with which `masked` ends, or ""."""
    match = _REVERSED_PRIMARY.match(masked[::-1])
    primary = text[len(masked) - match.end(1) : len(masked) - match.start(1)] if match and match[1] else ""
    return "" if keyword.iskeyword(primary) else primary
