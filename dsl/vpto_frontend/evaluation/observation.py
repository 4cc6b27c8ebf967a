"""Records the comparisons that constraints make. Instance search uses them as hints."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import NamedTuple

from vpto_frontend.diagnostics import Diagnostic, Span


class Comparison(NamedTuple):
    left: object
    operator: str
    right: object
    outcome: object
    span: Span


@dataclass
class Observation:
    comparisons: list[Comparison] = field(default_factory=list)
    # The exceptions that constraints raised, and the limits that they exceeded.
    diagnostics: list[Diagnostic] = field(default_factory=list)
    steps: int = 0


current: ContextVar[Observation | None] = ContextVar("observation", default=None)


@contextmanager
def observe() -> Iterator[Observation]:
    """Record what evaluated functions do when they are called inside this block."""
    token = current.set(observation := Observation())
    try:
        yield observation
    finally:
        current.reset(token)
