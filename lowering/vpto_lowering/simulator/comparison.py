"""Compares the arrays of a replayable run with the expected ones, and finds the line that wrote a wrong element."""

from collections.abc import Collection, Iterator, Mapping
from math import prod
from typing import Any, NamedTuple

import numpy as np

from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, closest_matches
from vpto_lowering.simulator.arrays import BoundArray
from vpto_lowering.simulator.elements import (
    absolute_errors,
    as_numbers,
    chunks,
    format_elements,
    format_index,
    tolerance_for,
)
from vpto_lowering.simulator.formats import Array
from vpto_lowering.simulator.grids import Grid
from vpto_lowering.simulator.parameters import ArgumentError, can_hold
from vpto_lowering.simulator.replay import Replay
from vpto_lowering.simulator.reports import call_notes, spans_of
from vpto_lowering.simulator.results import Run

WRONG_OUTPUT = "wrong-output"


class Mismatch(NamedTuple):
    """The first wrong element of an array, in row-major order."""

    name: str
    index: tuple[int, ...]  # type: ignore[assignment]
    # Such as "`y[2, 5]` is 3, expected 7".
    text: str
    diagnostic: Diagnostic


class Comparison(NamedTuple):
    # The arrays that were compared, by name.
    grids: dict[str, Grid]
    mismatches: list[Mismatch]
    # What was compared, how closely and with what result, and which outputs were not.
    summary: str

    @property
    def expected(self) -> dict[str, Array]:
        """The expected arrays, in the shapes of the run's."""
        return {name: grid.expected for name, grid in self.grids.items() if grid.expected is not None}

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return [each.diagnostic for each in self.mismatches]


def check_array_names(names: Collection[str], arrays: Collection[str]) -> None:
    for name in names:
        if name not in arrays:
            nearest = closest_matches(name, arrays)
            advice = f"did you mean `{nearest[0]}`?" if nearest else f"it has {', '.join(arrays) or 'none'}"
            raise ArgumentError(f"the kernel has no array `{name}`; {advice}")


def grids_of(run: Run, comparison: Comparison | None = None) -> dict[str, Grid]:
    """Return each array of a replayable run, with its undefined elements and any expected ones."""
    compared = comparison.grids if comparison else {}
    return {name: compared.get(name) or _grid(run, name) for name in run.arrays}


def outputs_of(run: Run) -> list[str]:
    """Return the arrays of a replayable run that the kernel has a store to."""
    writes = run.replay.executable.effects(run.replay.names).writes if run.replay else ()
    return [name for name in run.arrays if name in writes]


def compare(
    run: Run, expected: Mapping[str, Array], rtol: float | None = None, atol: float | None = None
) -> Comparison:
    """Raises `ArgumentError` if an expected array has a wrong name, shape or dtype."""
    assert run.replay
    check_array_names(expected, run.arrays)
    grids = {name: _with_expected(run, name, expected[name], rtol, atol) for name in run.arrays if name in expected}
    mismatches, clauses = [], []
    for name, grid in grids.items():
        total, tolerance = expected[name].size, grid.tolerance
        if wrong := grid.mismatch_count:
            count = f"{wrong:,} of {total:,} element{'s' * (total != 1)}"
            mismatches.append(_mismatch(run.replay, grid, count))
            clauses.append(f"`{name}` differs in {count}")
        else:
            largest = f", largest error {_largest_error(grid)[0]:.3g}" if any(tolerance) else ""
            clauses.append(f"`{name}` matches {tolerance} ({total:,} element{'s' * (total != 1)}{largest})")
            if unwritten := _count_unwritten(run.replay, name, total):
                clauses[-1] += f", but the kernel did not write {unwritten:,} of them"
    clauses += (f"`{name}` was not compared" for name in outputs_of(run) if name not in grids)
    return Comparison(grids, mismatches, "; ".join(clauses))


def _count_unwritten(replay: Replay, name: str, total: int) -> int:
    """An omitted output starts as zeros, so a part that the kernel forgot would match expected zeros."""
    is_omitted_output = replay.arrays[name].given is None and name in replay.executable.effects(replay.names).writes
    return max(total - replay.ended.count_written(name), 0) if is_omitted_output else 0


def _grid(run: Run, name: str) -> Grid:
    assert run.replay
    undefined = run.replay.undefined(name, run[name].shape)
    return Grid(name, run[name], run.replay.arrays[name].parameter.element, undefined if undefined.any() else None)


def _with_expected(run: Run, name: str, expected: Array, rtol: float | None, atol: float | None) -> Grid:
    assert run.replay
    grid, bound = _grid(run, name), run.replay.arrays[name]
    actual, element, undefined = grid.array, grid.element, grid.undefined
    if not _can_compare(expected.dtype, element):
        raise ArgumentError(f"`{name}` is an array of {expected.dtype}, which cannot be compared with `{element}`")
    if _has_same_elements(bound, actual.shape, expected.shape):
        expected = expected.reshape(actual.shape)
    elif bound.parameter.kind == "tile" and actual.ndim == 2 and _squeezed(expected.shape) == _squeezed(bound.extents):
        # Only the tile's valid part is given, so the rest may be anything, and must not affect the tolerance.
        rtol, atol = tolerance_for(element, rtol, atol, expected)
        valid = np.zeros(actual.shape, np.bool_)
        valid[tuple(map(slice, bound.extents))] = True
        ours, theirs = as_numbers(actual, element), as_numbers(expected, element)
        expected = ours.astype(np.result_type(ours, theirs))
        expected[valid] = theirs.ravel()
        undefined = None if undefined is None else undefined & valid
    else:
        advice = "" if bound.given is not None else f"; to set its shape, put an array `{name}` in the input"
        raise ArgumentError(f"`{name}` has the shape {expected.shape}, but the kernel's has {actual.shape}{advice}")
    return Grid(name, actual, element, undefined, expected, rtol, atol)


def _can_compare(dtype: np.dtype[Any], element: str) -> bool:
    # PyTorch's users often save bf16 as 16-bit integers, which as numbers would give a misleading mismatch.
    may_be_bits = element == "bf16" and dtype.kind in "iu" and dtype.itemsize == 2
    return can_hold(dtype, element) or (dtype.kind in "biuf" and not may_be_bits)


def _has_same_elements(bound: BoundArray, actual: tuple[int, ...], expected: tuple[int, ...]) -> bool:
    one, other = _squeezed(actual), _squeezed(expected)
    # A pointer has no shape of its own, so either array may be flat.
    is_flat = bound.parameter.kind == "pointer" and 1 in (len(one), len(other))
    return one == other or (is_flat and prod(one) == prod(other))


def _squeezed(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(extent for extent in shape if extent != 1)


def _largest_error(grid: Grid) -> tuple[float, int]:
    """Return the largest error and its flat index: of the defined mismatches, or of all elements if none is wrong."""
    assert grid.expected is not None and grid.mismatches is not None  # noqa: PT018
    arrays, wrong = (grid.array.ravel(), grid.expected.ravel()), grid.mismatches.ravel()
    counted = None if not wrong.any() else wrong if grid.undefined is None else wrong & ~grid.undefined.ravel()
    largest = 0.0, 0
    for part in chunks(wrong.size):
        if counted is None or counted[part].any():
            errors = absolute_errors(*(as_numbers(each[part], grid.element) for each in arrays))
            at = int((errors if counted is None else np.where(counted[part], errors, 0)).argmax())
            largest = max(largest, (float(errors[at]), part.start + at), key=lambda each: each[0])
    return largest


def _mismatch(replay: Replay, grid: Grid, count: str) -> Mismatch:
    assert grid.expected is not None and grid.mismatches is not None  # noqa: PT018
    first = int(grid.mismatches.argmax())
    index = _unravel(grid, first)
    [found], [expected] = (format_elements(each.flat[[first]], grid.element) for each in (grid.array, grid.expected))
    is_undefined = grid.undefined is not None and grid.undefined[index]
    text = f"`{format_index(grid.name, index)}` is {'undefined' if is_undefined else found}, expected {expected}"
    details = f"{count} differ{'s' * (grid.mismatch_count == 1)}{''.join(_details(grid, index))}"
    reporter, writes = replay.reporter, replay.find_writes(grid.name, index, grid.array.shape)
    if not writes:
        writer = "nothing wrote" if replay.options.block is None else f"block {replay.options.block} did not write"
        text += f", and {writer} it"
        return Mismatch(grid.name, index, text, Diagnostic(WRONG_OUTPUT, f"{text}. {details}", replay.executable.span))
    wheres = [f" ({where})" if where else "" for where in map(reporter.describe, writes)]
    (span, *calls), *sources = (spans_of(reporter.instructions[each.instruction]) for each in writes)
    notes = list(call_notes(calls))
    for number, (source, *source_calls) in enumerate(sources, 1):
        verb = "computed" if number == len(sources) and not _is_copy(replay, writes[-1].instruction) else "copied"
        notes += [RelatedInfo(f"its value was {verb} here{wheres[number]}", source), *call_notes(source_calls)]
    message = f"{text}{wheres[0]}. {details}"
    return Mismatch(grid.name, index, text, Diagnostic(WRONG_OUTPUT, message, span, related=tuple(notes)))


def _is_copy(replay: Replay, instruction: int) -> bool:
    return replay.reporter.instructions[instruction].name.startswith(("pto.mte_", "pto.copy_"))


def _details(grid: Grid, first: tuple[int, ...]) -> Iterator[str]:
    if any(tolerance := grid.tolerance):
        yield f" by more than rtol {tolerance.rtol:g} and atol {tolerance.atol:g}"
    undefined = 0 if grid.undefined is None else np.count_nonzero(grid.undefined)
    if undefined:
        yield f"; {undefined:,} {'is' if undefined == 1 else 'are'} undefined"
    if grid.mismatch_count > undefined:
        error, at = _largest_error(grid)
        index = _unravel(grid, at)
        yield f"; the largest error is {error:.6g}" + f", at `{format_index(grid.name, index)}`" * (index != first)


def _unravel(grid: Grid, position: int) -> tuple[int, ...]:
    return tuple(map(int, np.unravel_index(position, grid.array.shape)))
