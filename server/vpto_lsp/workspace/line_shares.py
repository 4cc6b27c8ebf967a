"""What the editor shows at the end of each source line after a profile: its share of the time, and its waits."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from vpto_frontend.diagnostics import Span
from vpto_lowering.profiler import Profile
from vpto_lowering.profiler.results import SYNC, percent

# A path, and a line counted from 0.
Line = tuple[str, int]
# Nearly every line has a few scalar ops, and a label for each would bury the lines that matter.
_MIN_SHARE = 0.005
_MAX_PIPES = 3


@dataclass
class _Cost:
    """Cycles by pipe. `busy` and `waiting` are the mean of the blocks."""

    critical: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    busy: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    waiting: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))
    # What overlap could save at the line's waits.
    lost: float = 0
    assumed: bool = False


def line_shares(profile: Profile, line_of: Callable[[Span], Line | None]) -> dict[Line, tuple[str, str]]:
    """Return each line's label and tooltip. A call's line includes the procedure that it calls."""
    costs: defaultdict[Line, _Cost] = defaultdict(_Cost)

    def costs_of(spans: Iterable[Span]) -> list[_Cost]:
        # A line may be in the stack twice, as in `f(g(x))`.
        return [costs[line] for line in {*map(line_of, spans)} if line]

    for op in profile.instructions:
        # The pipe of a wait is the one that it stalls, and its own time is the flag's latency.
        pipe = SYNC if op.waiting else op.pipe
        for cost in costs_of((op.span, *op.calls)) if op.busy or op.critical or op.waiting else ():
            cost.critical[pipe] += op.critical
            cost.busy[pipe] += op.busy / profile.blocks
            cost.assumed |= op.assumed
    for wait in profile.waits:
        for cost in costs_of((wait.span, *wait.calls)):
            cost.waiting[wait.pipe] += wait.waiting / profile.blocks
            cost.lost += wait.critical
    labels = {line: " · ".join(_label(cost, profile)) for line, cost in costs.items()}
    return {line: (label, "\n".join(_tooltip(costs[line], profile))) for line, label in labels.items() if label}


def _label(cost: _Cost, profile: Profile) -> Iterator[str]:
    least, total = _MIN_SHARE * profile.cycles, max(profile.cycles, 1)
    pipes = [
        pipe
        for pipe in sorted(cost.busy, key=lambda it: (-cost.critical[it], -cost.busy[it]))
        if cost.critical[pipe] >= least or pipe not in ("S", SYNC)
    ]
    for pipe in pipes[:_MAX_PIPES]:
        critical, busy = cost.critical[pipe], cost.busy[pipe]
        if critical:
            yield f"{pipe} {percent(critical / total)}"
        elif busy >= 0.5:
            yield f"{pipe} 0% ({_cycles(busy)}, overlapped)"
    for pipe, cycles in _longest_first(cost.waiting)[:1]:
        if cycles >= least or cost.lost >= least:
            who = f"{pipe} waits" if len(cost.waiting) == 1 else "waits"
            yield f"{who}, costs {percent(cost.lost / total)}" if cost.lost else f"{who}, at no cost"


def _tooltip(cost: _Cost, profile: Profile) -> Iterator[str]:
    total = max(profile.cycles, 1)
    each = " on a block's cores together" * (len(profile.cores) > 1) + ", as a mean of the blocks" * (
        profile.blocks > 1
    )
    yield f"{percent(sum(cost.critical.values()) / total)} of the critical path, which has {_cycles(profile.cycles)}."
    for pipe, cycles in _longest_first(cost.busy):
        if cycles >= 0.5 and pipe != SYNC:
            yield f"{pipe} is busy for {_cycles(cycles)}{each}."
    for pipe, cycles in _longest_first(cost.waiting):
        yield f"{pipe} waits for {_cycles(cycles)}{each}."
    if cost.lost:
        yield f"More overlap here could save up to {_cycles(cost.lost)}."
    if cost.assumed:
        yield "These figures rest on assumed timing parameters."


def _cycles(cycles: float) -> str:
    return f"{round(cycles):,} cycle{'s' * (round(cycles) != 1)}"


def _longest_first(cycles: dict[str, float]) -> list[tuple[str, float]]:
    return sorted(cycles.items(), key=lambda it: -it[1])
