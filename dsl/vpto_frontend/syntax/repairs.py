"""What is wrong with one logical line, and a line that can stand in for it.

A stand-in has `...` for what is broken. It keeps the names that the line binds, each in its column.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from keyword import iskeyword

from vpto_frontend.syntax.lexer import HEADERS, blank_text, keyword_of
from vpto_frontend.syntax.lines import utf8_width
from vpto_frontend.syntax.parsing import Flaw, parse

# Binds names that nobody can list.
UNKNOWN_IMPORT = "from __unknown__ import *"

# What must stand before and after a line for it to parse alone.
_CONTEXTS = {
    "@": ("", "\ndef _(): 0"),
    "elif": ("if 0: 0\n", ""),
    "else": ("if 0: 0\n", ""),
    "try": ("", "\nfinally: 0"),
    "except": ("try: 0\n", ""),
    "finally": ("try: 0\n", ""),
}
_SOFT_CONTEXTS = {"match": ("", "\n case _: 0"), "case": ("match 0:\n ", " 0")}
_NAME = r"[^\W\d]\w*"
_NAMES = rf"{_NAME}(?:[ \t]*,[ \t]*{_NAME})*"
_DANGLING = re.compile(r"(?:[-+*/%&|^<>=!@~]{1,3}|\b(?:and|or|not|in|is|if|else)|\.)\Z")
_LONGEST_CACHED = 1000
_SUSPECTS = 12


def judge(code: str) -> Flaw | None:
    """Why the line, taken alone and without its indentation, is not Python."""
    return _cached(code) if len(code) < _LONGEST_CACHED else _judge(code)


def _judge(code: str) -> Flaw | None:
    flaw = _complaint(code)
    return _on_guilty_line(code, flaw) if flaw and flaw.code == "syntax" and "\n" in code else flaw


def _on_guilty_line(code: str, flaw: Flaw) -> Flaw:
    """Python may notice a half-typed argument only on a later line. Find the line that the rest can do without."""
    lines = list(re.finditer(r"\S(?:.*\S)?", blank_text(code)))
    noticed = max(index for index, line in enumerate(lines) if line.start() <= flaw.start)
    suspects = [noticed, *range(noticed - 1, max(noticed - _SUSPECTS, 0), -1)]
    if len(suspects) > 1 and flaw.start == lines[noticed].start() and lines[noticed - 1][0][-1] not in ",([{":
        suspects[:2] = suspects[1::-1]
    for index in suspects:
        start, end = lines[index].span()
        if _complaint(code[:start] + code[end:]) is None:
            return flaw if index == noticed else _dangling(code[:end]) or flaw._replace(start=start, end=end)
    return flaw


def _dangling(code: str) -> Flaw | None:
    if last := _DANGLING.search(code[-8:]):
        message = f"expected {'a name' if last[0] == '.' else 'an expression'} after `{last[0]}`"
        return Flaw(message, len(code) - len(last[0]), len(code))
    return None


def _complaint(code: str) -> Flaw | None:
    keyword, opens = keyword_of(code), code.endswith(":")
    before, after = _CONTEXTS.get(keyword, ("", ""))
    if opens and keyword in HEADERS:
        after = " 0" + after
    elif opens:
        before, after = _SOFT_CONTEXTS.get(keyword, (before, after))
    flaw = parse(f"{before}{code}{after}\n")
    if not isinstance(flaw, Flaw):
        return None
    start, end = flaw.start - len(before), min(flaw.end - len(before), len(code))
    if start >= len(code) and flaw.message == "invalid syntax" and (dangling := _dangling(code)):
        return dangling
    start = max(min(start, len(code) - 1), 0)
    return flaw._replace(start=start, end=max(end, start + 1))


_cached = lru_cache(maxsize=4096)(_judge)


def stand_in(code: str, is_new: Callable[[str], bool]) -> str:
    """The nearest line that parses. `is_new` says whether a name has not been seen before this line."""
    keyword, bare = keyword_of(code), blank_text(code)
    if keyword == "@":
        candidates = _decorators(code, bare)
    elif keyword in HEADERS:
        candidates = _headers(keyword, code, bare, is_new)
    else:
        candidates = _statements(keyword, code, bare, is_new)
    return next((candidate for candidate in candidates if _complaint(candidate) is None), "...")


def _statements(keyword: str, code: str, bare: str, is_new: Callable[[str], bool]) -> Iterator[str]:
    if keyword in ("import", "from"):
        yield UNKNOWN_IMPORT
    if keyword == "return":
        yield "return ..."
    if equals := next(_outside_brackets(bare, r"(?<![=!<>:])=(?!=)"), None):
        yield code[: equals + 1] + " ..."
    # The `=` itself may be what is missing.
    targets = re.match(rf"({_NAMES})(?![\w.(\[])", bare)
    if targets and all(is_new(name) and not iskeyword(name) for name in re.findall(_NAME, targets[1])):
        yield f"{targets[1]} = ..."


def _headers(keyword: str, code: str, bare: str, is_new: Callable[[str], bool]) -> Iterator[str]:
    colon = next(_outside_brackets(bare, ":(?!=)"), len(code))
    body = code[colon + 1 :].lstrip()
    if body and judge(code[: colon + 1]) is None and keyword_of(body) not in HEADERS:
        yield code[: len(code) - len(body)] + stand_in(body, is_new)
    if bare.endswith(")"):
        yield code + ":"
    if keyword in ("def", "class") and (named := re.match(rf"(?:async[ \t]+)?\w+[ \t]+{_NAME}[ \t]*", bare)):
        if keyword == "def" and bare.startswith("(", named.end()):
            yield _with_sound_items(code, bare, named.end(), "def _({}\n): 0", _parameter_names) + "):"
        yield f"{named[0]}():"
    if keyword == "for":
        for pattern in (r"for\b.*?(?=\bin\b)", rf"for[ \t]+{_NAMES}"):
            if target := re.match(pattern, bare):
                yield code[: target.end()] + " in ...:"
    if keyword == "with" and (target := re.search(rf"\bas\b[ \t]*(\(?)\s*{_NAME}(?:\s*,\s*{_NAME})*", bare)):
        padding = _blanked(code[len("with ...") : target.start()]).replace("\n", "\\\n")
        yield f"with ...{padding}{target[0]}{',)' if target[1] else ''}:"
    if condition := re.match(r"(?:el)?if[ \t]+[\w.]*\bconstexpr\(", bare):
        yield f"{condition[0]}...):"
    if keyword == "else" and re.match(r"else\s+if\b", bare):
        keyword = "elif"
    yield from (f"{keyword}:", f"{keyword} ...:", f"{keyword} _():", "if ...:")


def _decorators(code: str, bare: str) -> Iterator[str]:
    if callee := re.match(rf"@[ \t]*{_NAME}(?:\.{_NAME})*(?=\()", bare):
        yield _with_sound_items(code, bare, callee.end(), "_({}\n)", _blanked) + "**...)"
        yield f"{callee[0]}(**...)"
    yield "@..."


def _with_sound_items(code: str, bare: str, bracket: int, frame: str, mend: Callable[[str], str]) -> str:
    """The code up to the end of a bracketed list, left open. Items that do not parse in `frame` are mended."""
    result, start = code[: bracket + 1], bracket + 1
    inside = bare[start:]
    for end in (*_outside_brackets(inside, r"[,)]"), len(inside)):
        item = code[start : bracket + 1 + end]
        if bare[start : start + len(item)].strip():
            sound = not isinstance(parse(frame.format(item)), Flaw)
            result += f"{item}," if sound else mend(f"{item},")
        else:
            result += _blanked(item) + " "
        start += len(item) + 1
        if inside[end : end + 1] != ",":
            break
    return result


def _parameter_names(broken: str) -> str:
    """Only the names in broken parameters, each followed by a comma."""
    result, done = "", 0
    for name in re.finditer(rf"^\s*({_NAME})|(?<=\s)({_NAME})(?=:)", blank_text(broken)):
        start, end = name.span(name.lastindex or 0)
        if start >= done and not iskeyword(broken[start:end]):
            result += _blanked(broken[done:start]) + broken[start:end] + ","
            done = end + (broken[end] != "\n")
    return result + _blanked(broken[done:])


def _blanked(code: str) -> str:
    return "\n".join(" " * utf8_width(line) for line in code.split("\n"))


def _outside_brackets(bare: str, pattern: str) -> Iterator[int]:
    depth = 0
    for token in re.finditer(rf"({pattern})|[()\[\]{{}}]", bare):
        if token[1] and not depth:
            yield token.start()
        depth = max(depth + (token[0] in "([{") - (token[0] in ")]}"), 0)
