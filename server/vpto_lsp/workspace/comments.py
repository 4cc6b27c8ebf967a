"""Directive comments: `# vpto: instance {...}` and `# vpto: run {...}` above a kernel, and `# vpto: ignore[code]`."""

import re
from collections.abc import Callable, Container, Iterator
from functools import partial
from typing import NamedTuple

from vpto_frontend.diagnostics import closest_matches
from vpto_frontend.syntax import mask_literals

# Most files do not contain this, and need no further scanning.
PREFIX = "vpto:"

_ABOVE_KERNEL = re.compile(r"\s*#\s*vpto:\s*(instance|run)\b(.*)")
_IGNORE = re.compile(r"#\s*vpto:\s*ignore\[([^\]]*)\]")
_STRING = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""")
_CODE = re.compile(rf"(?:{_STRING.pattern}|[^#])*+")
_DIRECTIVE = re.compile(r"#\s*vpto:\s*(\w+)(?:\[([^\]]*)\])?")
_PREFIX_TO_END = re.compile(f"{PREFIX}.*")
_UP_TO_DECORATOR = re.compile(r"(?:\n[ \t]*#[^\n]*)*+\n[ \t]*@")
_DIRECTIVE_NAMES = ("instance", "run", "ignore", "constant")
# What messages call the directives that belong above a kernel.
_NOUNS = {"instance": "pin", "run": "comment"}


class Directive(NamedTuple):
    line: int
    # The JSON after its name, joined into one line.
    text: str


def directives_above(line: int, read_line: Callable[[int], str], name: str) -> list[Directive]:
    """Return those of one name in the comments that end just above `line`. Each continues until its braces close."""
    first = line
    while first > 0 and read_line(first - 1).lstrip().startswith("#"):
        first -= 1
    found: list[Directive] = []
    current = None
    for number in range(first, line):
        comment = read_line(number)
        if match := _ABOVE_KERNEL.match(comment):
            if (current := match[1]) == name:
                found.append(Directive(number, match[2].strip()))
        elif current == name and _is_unclosed(text := found[-1].text):
            found[-1] = found[-1]._replace(text=f"{text} {comment.lstrip().removeprefix('#').strip()}".lstrip())
    return found


def ignored_codes(line: str) -> set[str]:
    if PREFIX not in line:
        return set()
    comment = _CODE.sub("", line, count=1)
    return {code.strip() for codes in _IGNORE.findall(comment) for code in codes.split(",")}


def add_ignore_comment(line: str, code: str) -> tuple[int, str] | None:
    """Return the column and text to insert so that the line ignores `code`, or None if it cannot take a comment."""
    comment = len(line) - len(_CODE.sub("", line, count=1))
    if listed := _IGNORE.search(line, comment):
        return listed.end(1), f", {code}"
    continues = line[:comment].endswith("\\") or re.search("[\"']", _STRING.sub("", line[:comment]))
    return None if continues else (len(line), f"  # {PREFIX} ignore[{code}]")


def ineffective(text: str, attached: Container[int]) -> Iterator[tuple[int, str]]:
    """Yield the line and a message for each directive that has no effect. `attached` has the lines of kernels' own."""
    masked = ""
    for prefix in _PREFIX_TO_END.finditer(text):
        start, end = text.rfind("\n", 0, prefix.start()) + 1, prefix.end()
        line = partial(text.count, "\n", 0, start)
        for directive in _DIRECTIVE.finditer(text, start, end):
            word, codes = directive.groups("")
            # One above any decorator counts: its kernel may have a syntax error, or be in an uncalled factory.
            is_attached = word in _NOUNS and bool(_UP_TO_DECORATOR.match(text, end) or line() in attached)
            if reason := _why_ineffective(word, codes, is_attached=is_attached):
                # Telling comments from strings takes a scan of the whole file, so it is done last.
                masked = masked or mask_literals(text)
                if masked[directive.start()] == " ":
                    yield line(), reason


def _why_ineffective(word: str, codes: str, *, is_attached: bool) -> str | None:
    if word in _NOUNS:
        return None if is_attached else f"this {_NOUNS[word]} belongs to no kernel; put it just above the decorator"
    if word == "constant":  # `constants.py` checks these.
        return None
    if word != "ignore":
        # Unless the word resembles a directive, this is an ordinary comment.
        nearest = closest_matches(word, _DIRECTIVE_NAMES)
        return f"there is no `{PREFIX} {word}`; did you mean `{nearest[0]}`?" if nearest else None
    from vpto_frontend.rules import RULES  # Slow, and few files need it.

    for code in map(str.strip, codes.strip(", ").split(",")):
        if not code:
            return f"name the codes to silence, as in `{PREFIX} ignore[unused-value]`"
        if code not in RULES:
            nearest = closest_matches(code, RULES)
            return f"there is no code `{code}`" + (f"; did you mean `{nearest[0]}`?" if nearest else "")
    return None


def _is_unclosed(text: str) -> bool:
    without_strings = _STRING.sub("", text)
    return not without_strings or without_strings.count("{") > without_strings.count("}")
