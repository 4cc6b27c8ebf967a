"""The comments that speak to us: `# vpto: instance {...}` above a kernel, and `# vpto: ignore[code]` on a line."""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterator
from functools import partial
from typing import NamedTuple

from vpto_frontend.diagnostics import closest_matches

# Most files have neither, and are not looked at further.
MARK = "vpto:"

_PIN = re.compile(r"\s*#\s*vpto:\s*instance\b(.*)")
_IGNORE = re.compile(r"#\s*vpto:\s*ignore\[([^\]]*)\]")
_STRING = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""")
_CODE = re.compile(rf"(?:{_STRING.pattern}|[^#])*+")
_LONG_STRING = r""""{3}(?:[^"\\]++|\\.|"(?!""))*+"{3}|'{3}(?:[^'\\]++|\\.|'(?!''))*+'{3}"""
_PROSE = re.compile(rf"#[^\n]*|{_LONG_STRING}|{_STRING.pattern}", re.DOTALL)
_DIRECTIVE = re.compile(r"#\s*vpto:\s*(\w+)(?:\[([^\]]*)\])?")
_MARK_TO_END = re.compile(f"{MARK}.*")
_UP_TO_DECORATOR = re.compile(r"(?:\n[ \t]*#[^\n]*)*+\n[ \t]*@")
_WORDS = ("instance", "ignore")


class Pin(NamedTuple):
    line: int
    # The instance as JSON.
    text: str


def pins_above(line: int, read_line: Callable[[int], str]) -> list[Pin]:
    """Those in the block of comments that ends just above `line`. A pin goes on until its braces close."""
    first = line
    while first > 0 and read_line(first - 1).lstrip().startswith("#"):
        first -= 1
    pins: list[Pin] = []
    for number in range(first, line):
        comment = read_line(number)
        if match := _PIN.match(comment):
            pins.append(Pin(number, match[1].strip()))
        elif pins and _is_open(pins[-1].text):
            pins[-1] = Pin(pins[-1].line, f"{pins[-1].text} {comment.lstrip().removeprefix('#').strip()}")
    return pins


def ignored_codes(line: str) -> set[str]:
    if MARK not in line:
        return set()
    comment = _CODE.sub("", line, count=1)
    return {code.strip() for codes in _IGNORE.findall(comment) for code in codes.split(",")}


def add_ignore_comment(line: str, code: str) -> tuple[int, str] | None:
    """Where to insert what, so that the line ignores `code`. None if the line cannot take a comment."""
    comment = len(line) - len(_CODE.sub("", line, count=1))
    if listed := _IGNORE.search(line, comment):
        return listed.end(1), f", {code}"
    goes_on = line[:comment].endswith("\\") or re.search("[\"']", _STRING.sub("", line[:comment]))
    return None if goes_on else (len(line), f"  # {MARK} ignore[{code}]")


def ineffective(text: str, pinned: Container[int]) -> Iterator[tuple[int, str]]:
    """The line of each comment that is meant for us and does nothing, and why. Kernels have the pins at `pinned`."""
    # Telling comments from strings means reading the whole file, which a keystroke does only if a line looks wrong.
    lines = ((text.rfind("\n", 0, mark.start()) + 1, mark.end()) for mark in _MARK_TO_END.finditer(text))
    if any(any(_complaints(text, *line, pinned)) for line in lines):
        for comment in _PROSE.finditer(text):
            if comment[0][0] == "#" and MARK in comment[0]:
                yield from _complaints(text, *comment.span(), pinned)


def _complaints(text: str, start: int, end: int, pinned: Container[int]) -> Iterator[tuple[int, str]]:
    """About the end of one line, taken as a comment."""
    line = partial(text.count, "\n", 0, start)
    for word, codes in _DIRECTIVE.findall(text, start, end):
        # What follows a decorator may be a kernel that is broken, or whose factory nothing calls.
        is_attached = word == "instance" and bool(_UP_TO_DECORATOR.match(text, end) or line() in pinned)
        if reason := _why_ineffective(word, codes, is_attached=is_attached):
            yield line(), reason


def _why_ineffective(word: str, codes: str, *, is_attached: bool) -> str | None:
    if word == "instance":
        return None if is_attached else "this pin belongs to no kernel; put it just above the decorator"
    if word != "ignore":
        # A word that is like neither is prose.
        nearest = closest_matches(word, _WORDS)
        return f"there is no `{MARK} {word}`; did you mean `{nearest[0]}`?" if nearest else None
    from vpto_frontend.rules import RULES  # Slow, and few files need it.

    for code in map(str.strip, codes.strip(", ").split(",")):
        if not code:
            return f"name the codes to silence, as in `{MARK} ignore[unused-value]`"
        if code not in RULES:
            nearest = closest_matches(code, RULES)
            return f"there is no code `{code}`" + (f"; did you mean `{nearest[0]}`?" if nearest else "")
    return None


def _is_open(text: str) -> bool:
    bare = _STRING.sub("", text)
    return not bare or bare.count("{") > bare.count("}")
