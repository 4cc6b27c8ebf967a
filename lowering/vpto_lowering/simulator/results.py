"""The result of a run, as plain data that can be pickled."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from vpto_frontend.diagnostics import Diagnostic, Span
from vpto_lowering.simulator.formats import Array


class SimOp(NamedTuple):
    name: str
    span: Span
    # The call sites that it was inlined through, innermost first.
    calls: tuple[Span, ...]
    # Tells apart ops that have the same location.
    number: int

    @property
    def mnemonic(self) -> str:
        return self.name.removeprefix("pto.")


@dataclass(frozen=True, eq=False)
class Register:
    """A vector's lanes, or a mask's 256 bits. A lane of a mask is active if the bit of its first byte is set."""

    data: Array
    # For each of `data`: 0 if it is defined, 1 if using it is a warning, and 2 if that is an error.
    undefined: Array
    # For a mask, the integer type as wide as its lanes.
    element: str
    is_mask: bool


@dataclass(frozen=True)
class Run:
    """The result of a run. `run[name]` is the array of that tile, view or pointer."""

    arrays: dict[str, Array]
    diagnostics: list[Diagnostic]
    # False if an error stopped the run.
    finished: bool
    steps: int = 0
    # The values generated for omitted scalars.
    drawn: dict[str, Any] = field(default_factory=dict)
    # The names of the arrays that had a misaligned access.
    misaligned: frozenset[str] = frozenset()
    # The last vector or mask that each op produced, keyed by the op and the result's index.
    registers: dict[tuple[SimOp, int], Register] = field(default_factory=dict, repr=False)

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    @property
    def summary(self) -> str:
        scalars = ", ".join(f"{name} = {float(value):g}" for name, value in self.drawn.items())
        steps = f"{'ran for' if self.finished else 'stopped after'} {self.steps:,} steps"
        return f"{steps}, with {scalars}" if scalars else steps

    @property
    def errors(self) -> list[Diagnostic]:
        return [each for each in self.diagnostics if each.severity == "error"]
