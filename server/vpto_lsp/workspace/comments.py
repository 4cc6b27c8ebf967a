"""The comments that speak to us: `# vpto: instance {...}` above a kernel, and `# vpto: ignore[code]` on a line."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

# Most files have neither, and are not looked at further.
MARK = "vpto:"

_PIN = re.compile(r"\s*#\s*vpto:\s*instance\b(.*)")
_IGNORE = re.compile(r"#\s*vpto:\s*ignore\[([^\]]*)\]")
_STRING = re.compile(r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'""")
_CODE = re.compile(rf"(?:{_STRING.pattern}|[^#])*+")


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


def ignoring(line: str, code: str) -> tuple[int, str] | None:
    """Where to insert what, so that the line ignores `code`. None if the line cannot take a comment."""
    comment = len(line) - len(_CODE.sub("", line, count=1))
    if listed := _IGNORE.search(line, comment):
        return listed.end(1), f", {code}"
    goes_on = line[:comment].endswith("\\") or re.search("[\"']", _STRING.sub("", line[:comment]))
    return None if goes_on else (len(line), f"  # {MARK} ignore[{code}]")


def _is_open(text: str) -> bool:
    bare = _STRING.sub("", text)
    return not bare or bare.count("{") > bare.count("}")
