"""The estimate for a run, as plain data that can be pickled. Times are in cycles."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from vpto_frontend.diagnostics import Span, join_words

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from vpto_lowering.profiler.parameters import Parameter


# In a critical path, the time from sets to the ends of their waits.
SYNC = "sync"


class PipeUsage(NamedTuple):
    # These two are of the core on which the pipe is busiest, so they compare with `Profile.cycles`.
    busy: int
    waiting: int
    # These two are of all blocks and cores.
    bytes: int
    ops: int
    # The share of the pipe's busy time, from 0 to 1, that rests on assumed parameters.
    assumed: float


class InstructionCost(NamedTuple):
    """What one instruction of the decoded kernel cost, in all blocks and cores together."""

    name: str
    span: Span
    # The call sites that it was inlined through, innermost first.
    calls: tuple[Span, ...]
    pipe: str
    # How often it ran. It is 0 for control flow, constants, casts and debug ops.
    runs: int
    busy: float
    # For a wait, how long it stalled its pipe.
    waiting: float
    # Its cycles on the critical path.
    critical: float
    bytes: int
    # For a masked vector op, the active lanes and all lanes.
    active_lanes: int
    lanes: int
    # Whether its cost rests on an assumed parameter.
    assumed: bool


class LineCost(NamedTuple):
    """The sum of a source line's instructions."""

    # These three are of its most expensive instruction.
    span: Span
    op: str
    pipe: str
    busy: float
    waiting: float
    critical: float
    bytes: int
    active_lanes: int
    lanes: int
    assumed: bool
    # For a line of a procedure: each chain of call sites, innermost first, with the line's cost there.
    call_sites: tuple[tuple[tuple[Span, ...], LineCost], ...] = ()


class WaitCost(NamedTuple):
    """The stalls of one wait that were ended by one op."""

    # "cube" or "vector" in a mixed kernel, and otherwise empty.
    core: str
    pipe: str
    # What it waited for, such as "flag ID0 from MTE2 to V". There are several if the ID is a run-time value.
    flags: tuple[str, ...]
    op: str
    span: Span
    calls: tuple[Span, ...]
    # The op that ended the wait: the set, or for a barrier the last op to finish.
    set_core: str
    set_pipe: str
    set_op: str
    set_span: Span
    set_calls: tuple[Span, ...]
    stalls: int
    # In all blocks and cores together.
    waiting: float
    # The cycles of the critical path that overlap could save at this wait. It is 0 for a harmless wait.
    critical: float


class PathShare(NamedTuple):
    """The cycles that the critical path spends on one pipe, or on `SYNC`."""

    core: str
    pipe: str
    cycles: float


class EventKind(IntEnum):
    # An op, a vector scope, or a run of scalar ops, which is named after the op that it leads up to.
    OP = 0
    # A stall. A wait that passes at once has no event.
    WAIT = 1
    # A set of a flag or a signal, or the release of a buffer. It takes no time.
    SET = 2


@dataclass(frozen=True, eq=False)
class Timeline:
    """The events of a run, as arrays of one length. The events of one pipe of a core are in order and never overlap."""

    # The names that `core`, `pipe` and `flag` index.
    cores: tuple[str, ...]
    pipes: tuple[str, ...]
    flags: tuple[str, ...]
    # A core of the machine. Blocks of a later wave follow the earlier ones on the same cores.
    core: NDArray[Any]
    block: NDArray[Any]
    pipe: NDArray[Any]
    kind: NDArray[Any]
    # An index into `Profile.instructions`.
    instruction: NDArray[Any]
    start: NDArray[Any]
    end: NDArray[Any]
    bytes: NDArray[Any]
    # For a wait, the index of the event that ended it: a set, or for a barrier an op. Otherwise, or if it was cut, -1.
    cause: NDArray[Any]
    # For a wait or a set, its flag. Otherwise -1.
    flag: NDArray[Any]
    # Whether the event is on the critical path. If the path's end was cut, none is marked.
    critical: NDArray[Any]
    # How many events were left out to bound memory. The other figures of the profile still count them.
    dropped: int = 0

    def __len__(self) -> int:
        return len(self.kind)


@dataclass(frozen=True, eq=False)
class Profile:
    cycles: int
    # By name, for the pipes that were used. S, V, MTE2 and MTE3 are always there.
    pipes: dict[str, PipeUsage]
    # The same for each kind of core: "cube" and "vector" in a mixed kernel, and otherwise only "".
    cores: dict[str, dict[str, PipeUsage]] = field(repr=False)
    # Longest first. They add up to `cycles`.
    critical_path: tuple[PathShare, ...] = field(repr=False)
    # The share of the critical path, from 0 to 1, that rests on assumed parameters.
    assumed: float
    # One sentence on what bounds the kernel.
    bound: str
    # By cycles on the critical path, and then by busy time.
    lines: tuple[LineCost, ...] = field(repr=False)
    # By what they cost the critical path, and then by waiting time.
    waits: tuple[WaitCost, ...] = field(repr=False)
    # By the instruction's number.
    instructions: tuple[InstructionCost, ...] = field(repr=False)
    timeline: Timeline = field(repr=False)
    # The parameters that the estimate used or that were overridden, by name.
    parameters: dict[str, Parameter] = field(repr=False)
    blocks: int = 1
    waves: int = 1
    # The integer scalars and the shapes of the run, by names such as `n`, `x.shape` and `t.valid_shape`.
    sizes: dict[str, int | tuple[int, ...]] = field(default_factory=dict)
    # Those that were omitted, and that the simulator chose.
    drawn: dict[str, int | tuple[int, ...]] = field(default_factory=dict)
    # How many elements of its arguments the kernel wrote.
    output_elements: int = 0
    # Sentences that a report must show with the estimate, such as which sizes were not given.
    notes: tuple[str, ...] = field(default=(), repr=False)
    # The same for an editor, which has no flags.
    editor_notes: tuple[str, ...] = field(default=(), repr=False)

    @property
    def overrides(self) -> dict[str, float]:
        return {name: each.value for name, each in self.parameters.items() if each.basis == "override"}

    @property
    def ops(self) -> dict[str, int]:
        """How often each op ran, most often first."""
        counts: dict[str, int] = {}
        for each in self.instructions:
            counts[each.name] = counts.get(each.name, 0) + each.runs
        return {name: count for name, count in sorted(counts.items(), key=lambda it: -it[1]) if count}

    @property
    def lane_utilisation(self) -> float | None:
        """The share of active lanes in the vector ops that have a mask, or None if none ran."""
        lanes = sum(each.lanes for each in self.instructions)
        return sum(each.active_lanes for each in self.instructions) / lanes if lanes else None

    @property
    def assumptions(self) -> str:
        """A sentence on which figures rest on assumed parameters."""
        shares = {name: percent(usage.assumed) for name, usage in self.pipes.items() if usage.assumed}
        cores = any(name.startswith("machine.") and it.basis == "assumption" for name, it in self.parameters.items())
        if not (shares or self.assumed or cores):
            return "No figure rests on an assumed parameter."
        whole = [name for name, share in shares.items() if share == "100%"]
        parts = [f"all the time of {join_words(whole, 'and', quote='')}"] * bool(whole)
        parts += [f"{share} of {name}'s time" for name, share in shares.items() if name not in whole]
        parts += ["the number of cores"] * cores
        return f"Resting on assumptions: {'; '.join([f'{percent(self.assumed)} of the critical path', *parts])}."


def percent(share: float) -> str:
    """Format a share, without rounding a part to nothing or to the whole."""
    text = f"{share:.0%}"
    return "<1%" if text == "0%" and share > 0 else ">99%" if text == "100%" and share < 1 - 1e-9 else text
