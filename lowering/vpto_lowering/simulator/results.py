"""The result of a run. Unless it is replayable, it is plain data that can be pickled."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from vpto_frontend.diagnostics import Diagnostic, Span
from vpto_lowering.simulator.formats import Array
from vpto_lowering.simulator.replay import Replay

if TYPE_CHECKING:
    from vpto_lowering.profiler import Profile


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


class Trial(NamedTuple):
    """A run with other values for the omitted sizes."""

    # The values, by names such as `n` and `x.shape[4]`.
    sizes: dict[str, int]
    # The codes of its diagnostics.
    codes: tuple[str, ...]
    # Why those are not reported, if they are not.
    skip_reason: str = ""


@dataclass(frozen=True)
class Coverage:
    """What a run and its trials left unchecked, and what the trials found."""

    # An op on each line that never ran.
    unreached: tuple[Span, ...] = ()
    # The names of the outputs that were never written.
    unwritten: tuple[str, ...] = ()
    # The omitted sizes of the run itself, if there were trials.
    sizes: dict[str, int] = field(default_factory=dict)
    trials: tuple[Trial, ...] = ()
    # The trials' diagnostics that the run lacks, and then those for `unwritten` and `unreached`.
    diagnostics: tuple[Diagnostic, ...] = ()

    def describe_trials(self) -> list[str]:
        """Return a line for each outcome, such as "passed with (m, n) = (0, 64), (1, 64)"."""
        names = [name for name, value in self.sizes.items() if any(it.sizes[name] != value for it in self.trials)]
        groups: dict[str, list[str]] = {}
        for trial in sorted(self.trials, key=lambda each: (bool(each.codes), bool(each.skip_reason))):
            outcome = trial.skip_reason or " and ".join(trial.codes) or "passed"
            groups.setdefault(outcome, []).append(_tuple([str(trial.sizes[name]) for name in names]))
        return [f"{outcome} with {_tuple(names)} = {', '.join(values)}" for outcome, values in groups.items()]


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
    coverage: Coverage = field(default_factory=Coverage, repr=False)
    # The lines that the kernel printed.
    output: tuple[str, ...] = field(default=(), repr=False)
    # Set if the options asked for it, and the run had no errors.
    profile: "Profile | None" = field(default=None, repr=False, compare=False)
    # Set if the options asked for it, and the kernel was launched.
    replay: Replay | None = field(default=None, repr=False, compare=False)

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    @property
    def summary(self) -> str:
        values = self.drawn | self.coverage.sizes
        scalars = ", ".join(f"{name} = {float(value):g}" for name, value in values.items())
        steps = f"{'ran for' if self.finished else 'stopped after'} {self.steps:,} step{'s' * (self.steps != 1)}"
        return f"{steps}, with {scalars}" if scalars else steps

    @property
    def errors(self) -> list[Diagnostic]:
        return [each for each in self.diagnostics if each.severity == "error"]


def _tuple(items: list[str]) -> str:
    return items[0] if len(items) == 1 else f"({', '.join(items)})"
