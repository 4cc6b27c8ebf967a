"""Helpers for messages: lists of words, values, and "did you mean" suggestions."""

import re
import reprlib
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from vpto_frontend.diagnostics.model import Diagnostic, Edit, Fix, Span

_LONGEST_NAME, _MAX_CORRECTIONS = 64, 12


def join_words(words: Iterable[str], conjunction: str, quote: str = "`") -> str:
    """Join words as in "`a`, `b` or `c`"."""
    *others, last = [f"{quote}{word}{quote}" for word in words] or [""]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def unknown_name_error(
    code: str,
    message: str,
    span: Span,
    name: str,
    candidates: Iterable[str],
    choose: Callable[[Sequence[str]], Sequence[str]] = list,
) -> Diagnostic:
    """An error for a misspelt name, with a fix for each of the closest candidates. `choose` may break a tie."""
    tied = _equally_close(name, candidates)[:_MAX_CORRECTIONS]
    nearest = choose(tied) if len(tied) > 1 else tied
    if nearest:
        message += "; did you mean " + " or ".join(f"`{candidate}`" for candidate in nearest[:3]) + "?"
    fixes = tuple(Fix(f"Change to `{candidate}`", (Edit(span, candidate),)) for candidate in nearest)
    return Diagnostic(code, message, span, fixes=fixes)


def closest_matches(name: str, candidates: Iterable[str]) -> list[str]:
    """The likeliest corrections of a misspelt name."""
    nearest = _equally_close(name, candidates)
    return [other for other in nearest if _differs_by_doubling(name, other)] or nearest


def _equally_close(name: str, candidates: Iterable[str]) -> list[str]:
    """The candidates at the least edit distance from `name`, if that is small enough to be a typo. Likeliest first."""
    if len(name) > _LONGEST_NAME:
        return []
    wanted = _normalized(name)
    letters, max_distance = set(wanted), min(len(wanted) // 2, 1 + len(wanted) // 6)
    by_distance: dict[int, list[str]] = {}
    for candidate in candidates:
        other = _normalized(candidate)
        may_be_close = abs(len(other) - len(wanted)) <= max_distance and len(letters.difference(other)) <= max_distance
        if may_be_close and candidate != name:
            by_distance.setdefault(_distance(wanted, other), []).append(candidate)
    least = min(by_distance, default=max_distance + 1)
    nearest = sorted(set(by_distance[least])) if least <= max_distance else []
    return sorted(nearest, key=lambda other: not _differs_by_doubling(name, other))


def _differs_by_doubling(first: str, second: str) -> bool:
    """A doubled or undoubled letter is more likely than any other typo."""
    return len({re.sub(r"(.)\1+", r"\1", _normalized(name)) for name in (first, second)}) == 1


@lru_cache(maxsize=4096)  # While a name is being typed, each keystroke compares it with all the others.
def _normalized(name: str) -> str:
    """Remove what other libraries write differently: case, underscores, and `float32` for `f32`."""
    return re.sub(r"(?<=[fi])(loat|nt)(?=\d)|_", "", name.lower())


def _distance(left: str, right: str) -> int:
    """The edit distance, counting insertions, deletions, substitutions and transpositions."""
    before: list[int] = []
    previous = list(range(len(right) + 1))
    for i, letter in enumerate(left):
        row = [i + 1]
        for j, other in enumerate(right):
            cost = min(previous[j + 1] + 1, row[j] + 1, previous[j] + (letter != other))
            swapped = i and j and letter == right[j - 1] and other == left[i - 1]
            row.append(min(cost, before[j - 1] + 1) if swapped else cost)
        before, previous = previous, row
    return previous[-1]


def show_value(value: object) -> str:
    """A Python value for a message, truncated."""
    if isinstance(value, type):
        return f"the class `{value.__name__}`"
    return "a function" if callable(value) else f"`{reprlib.repr(value)}`"
