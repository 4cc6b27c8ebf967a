"""Tries further values for the sizes that the caller omitted, so that more of the kernel runs.

The search is bounded in steps rather than in seconds, so that its results depend only on the seed.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vpto_frontend.diagnostics import Span
from vpto_lowering.simulator.arguments import Bindings, Inputs
from vpto_lowering.simulator.launch import Launch, launch
from vpto_lowering.simulator.modules import Executable
from vpto_lowering.simulator.options import Options
from vpto_lowering.simulator.reports import Reporter
from vpto_lowering.simulator.sizes import Size
from vpto_native.simulation import Position, Report

_STEPS_PER_TRIAL = 2_000_000
_TOTAL_STEPS = 8_000_000
_BYTES_PER_STEP = 1024
_MAX_VIEW_ELEMENTS = 1 << 22
# The bytes that generated memory may grow to.
_CAPACITIES = (1 << 26, 1 << 28)
# Six iterations use each of two or three buffers more than once.
_MULTIPLES = (1, 2, 3, 6)
_ALIGNED_SIZES = (16, 64, 256)
# A run that ends with one of these says nothing about the kernel.
INCONCLUSIVE = ("step-limit", "not-simulated")
FAILED_ASSERTION = "assertion-failed"
OUT_OF_BOUNDS = "out-of-bounds-access"

Values = Mapping[Size, int]


class Attempt(NamedTuple):
    """What the search keeps of one run."""

    values: Values
    reports: dict[tuple[str, Span], Report]
    counts: Sequence[int]
    written: frozenset[str]
    steps: int
    # Why its reports are not held against the kernel, if they are not.
    skip_reason: str = ""

    @property
    def passed(self) -> bool:
        return all(report.severity != "error" for report in self.reports.values())


def summarise(values: Values, ended: Launch, reporter: Reporter) -> Attempt:
    reports = {reporter.key(report): report for report in reporter.reports(ended)}
    written = frozenset(name for name, outcome in ended.arrays.items() if outcome.written)
    return Attempt(values, reports, ended.outcome.counts, written, ended.outcome.steps)


class Search:
    def __init__(self, executable: Executable, inputs: Inputs, options: Options, sizes: Sequence[Size]) -> None:
        self._executable, self._inputs, self._options, self._sizes = executable, inputs, options, sizes
        self._names = [each.name for each in inputs.parameters]
        self._effects = executable.effects(self._names)
        self._reporter = Reporter(executable.kernel.instructions, options)
        self._defaults = {size: size.default for size in sizes}
        self._varied = [size for size in sizes if size.affects_control]
        self._exact_views: list[str] = []
        self._budget = _TOTAL_STEPS
        self._attempts: list[Attempt] = []

    def run(self, first: Launch) -> list[Attempt]:
        """Continue from the run on the default values, and return that and the further runs."""
        self._attempts.append(summarise(self._defaults, first, self._reporter))
        if not self._sizes or any(code in INCONCLUSIVE for code, _ in self._attempts[0].reports):
            return self._attempts
        # An output that the first run filled exactly has the right shape, so a ragged size must stay inside it.
        if all(axis is not None for size in self._sizes for _, axis in size.keys):
            self._exact_views = [
                name
                for name, array in first.bindings.arrays.items()
                if array.parameter.kind == "view"
                and first.arrays[name].written == [(0, math.prod(array.shape) * array.itemsize)]
            ]
        for candidate in self._candidates():
            if len(self._attempts) > self._options.trials or self._budget <= 0:
                break
            values = {size: min(max(value, size.minimum), size.maximum) for size, value in candidate.items()}
            if self._fits(values) and all(values != each.values for each in self._attempts):
                self._attempts.append(self._attempt(values))
        return self._attempts

    def bind(self, values: Values, *, dry: bool, capacity: int | None = None) -> Bindings:
        capacities = dict.fromkeys(self._names, capacity or self._inputs.capacity) | dict.fromkeys(self._exact_views, 0)
        sizes = {key: value for size, value in values.items() for key in size.keys}
        return self._inputs.bind(self._effects, sizes, dry=dry, capacities=capacities)

    def _candidates(self) -> Iterator[Values]:
        """Yield the values to try. Each stage looks at the results of those before it."""
        for multiple in _MULTIPLES:
            yield self._defaults | {size: multiple * size.unit for size in self._varied}
        yield from self._until_one_passes()
        best = best_of(self._attempts)
        base = dict(best.values) if best else self._defaults | {size: 2 * size.unit for size in self._varied}
        generator = np.random.default_rng(self._options.seed)
        ragged = {size: int(generator.integers(1, size.unit)) for size in self._varied if size.unit > 1}
        yield base | {size: 2 * size.unit + rest for size, rest in ragged.items()}
        yield from (base | {size: 0} for size in self._varied)
        yield from (base | {size: size.unit + rest} for size, rest in ragged.items())
        yield from (base | {size: 1} for size in self._varied)
        if self._options.blocks > 1:
            # A kernel that deals out its work needs more before any block runs its loop again.
            for size in self._varied:
                yield base | {size: (4 * self._options.blocks + 1) * size.unit}
        yield from self._until_all_ran(base)

    def _until_one_passes(self) -> Iterator[Values]:
        """Set every size, including strides and lengths, to a value that suits most kernels."""
        extents = sorted({*_ALIGNED_SIZES, *self._tile_extents()})
        common = max(size.unit for size in self._sizes)
        for value in (common, *extents, 1, 0):
            best = best_of(self._attempts)
            if best and (best.written or not self._effects.writes):
                return
            yield {size: value + -value % size.unit for size in self._sizes}

    def _until_all_ran(self, base: dict[Size, int]) -> Iterator[Values]:
        near = [
            (size, threshold + offset)
            for size in self._varied
            for threshold in sorted(size.thresholds, key=abs)
            for offset in (0, 1, size.unit, -1)
            if threshold + offset >= 0 or not size.bounds_loop
        ]
        far = [(size, extent) for extent in self._tile_extents() for size in self._varied if size.bounds_loop]
        # A nested condition needs the value that satisfies the outer one too, so go round twice.
        for size, value in (*near, *near, *far):
            unreached = self._count_unreached()
            if not unreached:
                return
            yield base | {size: value}
            if self._count_unreached() < unreached:
                base = base | {size: value}

    def _count_unreached(self) -> int:
        counts = zip(self._executable.kernel.instructions, total_counts(self._attempts), strict=True)
        return sum(instruction.is_op and not count for instruction, count in counts)

    def _tile_extents(self) -> list[int]:
        shapes = (each.shape for each in self._inputs.parameters if each.kind == "tile")
        return sorted({*self._executable.tile_extents(), *(extent for shape in shapes for extent in shape)})

    def _fits(self, values: Values) -> bool:
        extents = (value for size, value in values.items() if size.keys[0][1] is not None)
        return math.prod(extents) <= _MAX_VIEW_ELEMENTS

    def _attempt(self, values: Values) -> Attempt:
        attempt = self._launch(values, self._inputs.capacity)
        codes = {code for code, _ in attempt.reports}
        if codes & set(INCONCLUSIVE):
            return attempt._replace(skip_reason="could not be simulated to the end")
        if FAILED_ASSERTION in codes:
            return attempt._replace(skip_reason="rejected by an assertion")
        if OUT_OF_BOUNDS not in codes:
            return attempt
        if self._inputs.arrays:
            return attempt._replace(skip_reason="out of bounds for the given arrays")
        # If the kernel gets further with more memory, it only ran into the simulator's own limit.
        if any(each.kind != "tile" for each in self._inputs.omitted):
            runs = attempt, self._launch(values, min(4 * self._inputs.capacity, 2 * _CAPACITIES[-1]))
            before, after = ([report.position for report in each.reports.values()] for each in runs)
            if before != after:
                return attempt._replace(skip_reason="too large for the generated arrays")
        return attempt

    def _launch(self, values: Values, capacity: int) -> Attempt:
        bindings = self.bind(values, dry=True, capacity=capacity)
        options = replace(self._options, step_limit=min(self._options.step_limit, _STEPS_PER_TRIAL))
        ended = launch(self._executable, self._names, bindings, options)
        copied = sum(each.memory.data.size for each in bindings.arrays.values() if not each.in_place)
        self._budget -= ended.outcome.steps + copied // _BYTES_PER_STEP
        return summarise(values, ended, self._reporter)


def grow_to_fit(inputs: Inputs, first: Launch, relaunch: Callable[[], Launch]) -> Launch:
    """Raise `inputs.capacity` for as long as that lets the kernel get further, and return the last such launch."""

    def overruns(ended: Launch) -> list[Position]:
        return [each.position for each in ended.outcome.reports if each.code == OUT_OF_BOUNDS]

    for capacity in _CAPACITIES if any(each.kind != "tile" for each in inputs.omitted) else ():
        if not overruns(first):
            break
        previous, inputs.capacity = inputs.capacity, capacity
        if overruns(larger := relaunch()) == overruns(first):
            inputs.capacity = previous
            break
        first = larger
    return first


def best_of(attempts: Iterable[Attempt]) -> Attempt | None:
    """Return the passing run that wrote the most arrays, with the fewest warnings, and then ran the most ops."""
    passed = (each for each in attempts if each.passed)
    return max(passed, key=lambda it: (len(it.written), -len(it.reports), sum(map(bool, it.counts))), default=None)


def total_counts(attempts: Iterable[Attempt]) -> list[int]:
    """Add up how often each instruction ran. A run that stopped early may not have run all that it counts."""
    return [sum(counts) for counts in zip(*(each.counts for each in attempts if not each.skip_reason), strict=True)]
