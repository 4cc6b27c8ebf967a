"""The exception filters: which of a run's diagnostics stop the debugger."""

from typing import NamedTuple

from vpto_lsp.dap.connection import Json


class _Filter(NamedTuple):
    label: str
    description: str
    default: bool


FILTERS = {
    "race": _Filter("Races", "Two pipes, cores or blocks access the same byte without synchronisation", True),
    "bounds": _Filter("Out-of-bounds accesses", "An access goes outside its tile, array or memory", True),
    "assertion": _Filter("Failed assertions", "The condition of an `assert` is false", True),
    "error": _Filter("Other errors", "A deadlock, an undefined output, a misaligned access, and so on", True),
    "mismatch": _Filter("Mismatches", "An op writes the first element that differs from the expected output", True),
    "warning": _Filter("Warnings", "A run-time check gives a warning", False),
    "nonFinite": _Filter("First NaN or infinity", "An op produces a NaN or an infinity from finite operands", False),
}
DEFAULT_FILTERS = frozenset(name for name, each in FILTERS.items() if each.default)

_BY_CODE = {
    "pipe-race": "race",
    "core-race": "race",
    "block-race": "race",
    "out-of-bounds-access": "bounds",
    "assertion-failed": "assertion",
    "wrong-output": "mismatch",
    "non-finite-value": "nonFinite",
}


def filter_of(code: str, severity: str) -> str:
    return _BY_CODE.get(code, "error" if severity == "error" else "warning")


def describe_filters() -> list[Json]:
    return [{"filter": name, **each._asdict()} for name, each in FILTERS.items()]
