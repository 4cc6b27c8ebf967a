"""Finds the syntax error in one logical line, and builds a placeholder line that parses.

A placeholder has `...` instead of the broken part. The names that the line binds stay in their columns.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from keyword import iskeyword

from vpto_frontend.syntax.lexer import HEADERS, keyword_of, mask_literals
from vpto_frontend.syntax.lines import utf8_width
from vpto_frontend.syntax.parsing import ErrorKind, SyntaxDiagnostic, parse

# The placeholder for a statement that may bind any name.
UNKNOWN_IMPORT = "from __unknown__ import *"

# The prefix and suffix that each kind of line needs in order to parse alone.
_CONTEXTS = {
    "@": ("", "\ndef _(): 0"),
    "elif": ("if 0: 0\n", ""),
    "else": ("if 0: 0\n", ""),
    "try": ("", "\nfinally: 0"),
    "except": ("try: 0\n", ""),
    "finally": ("try: 0\n", ""),
}
_SOFT_KEYWORD_CONTEXTS = {"match": ("", "\n case _: 0"), "case": ("match 0:\n ", " 0")}
_NAME = r"[^\W\d]\w*"
_NAMES = rf"{_NAME}(?:[ \t]*,[ \t]*{_NAME})*"
_TRAILING_OPERATOR = re.compile(r"(?:[-+*/%&|^<>=!@~]{1,3}|\b(?:and|or|not|in|is|if|else)|\.)\Z")
_MAX_CACHED_LENGTH = 1000
_MAX_CANDIDATE_LINES = 12


def check_line(code: str) -> SyntaxDiagnostic | None:
    """Return the syntax error in an unindented logical line, if it has one."""
    return _check_line_cached(code) if len(code) < _MAX_CACHED_LENGTH else _check_line(code)


def _check_line(code: str) -> SyntaxDiagnostic | None:
    error = _parse_in_context(code)
    return _relocate_error(code, error) if error and error.kind is not ErrorKind.LIMIT and "\n" in code else error


def _relocate_error(code: str, error: SyntaxDiagnostic) -> SyntaxDiagnostic:
    """Move an error to the line whose removal fixes it. CPython may report a half-typed argument on a later line."""
    lines = list(re.finditer(r"\S(?:.*\S)?", mask_literals(code)))
    reported = max(index for index, line in enumerate(lines) if line.start() <= error.start)
    candidates = [reported, *range(reported - 1, max(reported - _MAX_CANDIDATE_LINES, 0), -1)]
    if len(candidates) > 1 and error.start == lines[reported].start() and lines[reported - 1][0][-1] not in ",([{":
        candidates[:2] = candidates[1::-1]
    for index in candidates:
        start, end = lines[index].span()
        if _parse_in_context(code[:start] + code[end:]) is None:
            return error if index == reported else _missing_operand(code[:end]) or error._replace(start=start, end=end)
    return error


def _missing_operand(code: str) -> SyntaxDiagnostic | None:
    if last := _TRAILING_OPERATOR.search(code[-8:]):
        message = f"expected {'a name' if last[0] == '.' else 'an expression'} after `{last[0]}`"
        return SyntaxDiagnostic(message, len(code) - len(last[0]), len(code))
    return None


def _parse_in_context(code: str) -> SyntaxDiagnostic | None:
    keyword, opens_block = keyword_of(code), code.endswith(":")
    before, after = _CONTEXTS.get(keyword, ("", ""))
    if opens_block and keyword in HEADERS:
        after = " 0" + after
    elif opens_block:
        before, after = _SOFT_KEYWORD_CONTEXTS.get(keyword, (before, after))
    error = parse(f"{before}{code}{after}\n")
    if not isinstance(error, SyntaxDiagnostic):
        return None
    start, end = error.start - len(before), min(error.end - len(before), len(code))
    if start >= len(code) and error.kind is ErrorKind.INVALID_SYNTAX and (missing := _missing_operand(code)):
        return missing
    start = max(min(start, len(code) - 1), 0)
    return error._replace(start=start, end=max(end, start + 1))


_check_line_cached = lru_cache(maxsize=4096)(_check_line)


def placeholder_after(before: str, code: str) -> str:
    """Return the placeholder for a line that follows the text `before`."""
    return _placeholder(code, lambda name: not re.search(rf"\b{name}\b", before))


def _placeholder(code: str, is_new: Callable[[str], bool]) -> str:
    """Return the most similar line that parses. `is_new` tells whether a name first occurs on this line."""
    keyword, masked = keyword_of(code), mask_literals(code)
    if keyword == "@":
        candidates = _decorator_placeholders(code, masked)
    elif keyword in HEADERS:
        candidates = _header_placeholders(keyword, code, masked, is_new)
    else:
        candidates = _statement_placeholders(keyword, code, masked, is_new)
    return next((candidate for candidate in candidates if _parse_in_context(candidate) is None), "...")


def _statement_placeholders(keyword: str, code: str, masked: str, is_new: Callable[[str], bool]) -> Iterator[str]:
    if keyword in ("import", "from"):
        yield UNKNOWN_IMPORT
    if keyword == "return":
        yield "return ..."
    if equals := next(_outside_brackets(masked, r"(?<![=!<>:])=(?!=)"), None):
        yield code[: equals + 1] + " ..."
    # The `=` itself may be what is missing.
    targets = re.match(rf"({_NAMES})(?![\w.(\[])", masked)
    if targets and all(is_new(name) and not iskeyword(name) for name in re.findall(_NAME, targets[1])):
        yield f"{targets[1]} = ..."


def _header_placeholders(keyword: str, code: str, masked: str, is_new: Callable[[str], bool]) -> Iterator[str]:
    colon = next(_outside_brackets(masked, ":(?!=)"), len(code))
    body = code[colon + 1 :].lstrip()
    if body and check_line(code[: colon + 1]) is None and keyword_of(body) not in HEADERS:
        yield code[: len(code) - len(body)] + _placeholder(body, is_new)
    if masked.endswith(")"):
        yield code + ":"
    if keyword in ("def", "class") and (named := re.match(rf"(?:async[ \t]+)?\w+[ \t]+{_NAME}[ \t]*", masked)):
        if keyword == "def" and masked.startswith("(", named.end()):
            yield _fix_list_items(code, masked, named.end(), "def _({}\n): 0", _parameter_names) + "):"
        yield f"{named[0]}():"
    if keyword == "for":
        for pattern in (r"for\b.*?(?=\bin\b)", rf"for[ \t]+{_NAMES}"):
            if target := re.match(pattern, masked):
                yield code[: target.end()] + " in ...:"
    if keyword == "with" and (target := re.search(rf"\bas\b[ \t]*(\(?)\s*{_NAME}(?:\s*,\s*{_NAME})*", masked)):
        padding = _blanked(code[len("with ...") : target.start()]).replace("\n", "\\\n")
        yield f"with ...{padding}{target[0]}{',)' if target[1] else ''}:"
    if condition := re.match(r"(?:el)?if[ \t]+[\w.]*\bconstexpr\(", masked):
        yield f"{condition[0]}...):"
    if keyword == "else" and re.match(r"else\s+if\b", masked):
        keyword = "elif"
    yield from (f"{keyword}:", f"{keyword} ...:", f"{keyword} _():", "if ...:")


def _decorator_placeholders(code: str, masked: str) -> Iterator[str]:
    if callee := re.match(rf"@[ \t]*{_NAME}(?:\.{_NAME})*(?=\()", masked):
        yield _fix_list_items(code, masked, callee.end(), "_({}\n)", _blanked) + "**...)"
        yield f"{callee[0]}(**...)"
    yield "@..."


def _fix_list_items(code: str, masked: str, bracket: int, template: str, fix: Callable[[str], str]) -> str:
    """Return the code up to a list's closing bracket, applying `fix` to each item that does not parse in `template`."""
    result, start = code[: bracket + 1], bracket + 1
    inside = masked[start:]
    for end in (*_outside_brackets(inside, r"[,)]"), len(inside)):
        item = code[start : bracket + 1 + end]
        if masked[start : start + len(item)].strip():
            is_valid = not isinstance(parse(template.format(item)), SyntaxDiagnostic)
            result += f"{item}," if is_valid else fix(f"{item},")
        else:
            result += _blanked(item) + " "
        start += len(item) + 1
        if inside[end : end + 1] != ",":
            break
    return result


def _parameter_names(broken: str) -> str:
    """Reduce broken parameters to their names, each followed by a comma."""
    result, done = "", 0
    for name in re.finditer(rf"^\s*({_NAME})|(?<=\s)({_NAME})(?=:)", mask_literals(broken)):
        start, end = name.span(name.lastindex or 0)
        if start >= done and not iskeyword(broken[start:end]):
            result += _blanked(broken[done:start]) + broken[start:end] + ","
            done = end + (broken[end] != "\n")
    return result + _blanked(broken[done:])


def _blanked(code: str) -> str:
    return "\n".join(" " * utf8_width(line) for line in code.split("\n"))


def _outside_brackets(masked: str, pattern: str) -> Iterator[int]:
    depth = 0
    for token in re.finditer(rf"({pattern})|[()\[\]{{}}]", masked):
        if token[1] and not depth:
            yield token.start()
        depth = max(depth + (token[0] in "([{") - (token[0] in ")]}"), 0)
