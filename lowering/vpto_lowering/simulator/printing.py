"""Prints an array, or a slice of it, with its undefined and mismatched elements marked."""

import re
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from vpto_lowering.simulator.elements import CHUNK, format_elements
from vpto_lowering.simulator.formats import Array
from vpto_lowering.simulator.grids import Grid
from vpto_lowering.simulator.parameters import ArgumentError

_SUBSCRIPT = re.compile(r"\s*([^\s\[\]]+)\s*(?:\[([^\[\]]+)\])?\s*")
_BOUND = re.compile(r"\s*[-+]?[0-9]{1,18}\s*")
_LINE_WIDTH = 120
_EXPECTED = "expected"


class Subscript(NamedTuple):
    """An array's name with NumPy's basic indexing, such as `y[2, 0:8]`."""

    name: str
    # None is an ellipsis.
    indices: tuple[int | slice | None, ...] = ()

    @classmethod
    def parse(cls, text: str) -> "Subscript":
        if not (match := _SUBSCRIPT.fullmatch(text)):
            raise ArgumentError(f"expected a name or a slice such as `y[2, 0:8]`, found `{text}`")
        parts = match[2].rstrip().removesuffix(",").split(",") if match[2] else []
        return cls(match[1], tuple(map(_parse_index, parts)))

    def select(self, shape: Sequence[int]) -> list[int | range]:
        """Return the index or the indices along each axis."""
        indices = list(self.indices if None in self.indices else (*self.indices, None))
        if indices.count(None) > 1:
            raise ArgumentError("a slice can have only one `...`")
        if (spare := len(shape) - len(indices) + 1) < 0:
            raise ArgumentError(f"too many indices for `{self.name}`, which has the shape {tuple(shape)}")
        at = indices.index(None)
        indices[at : at + 1] = [None] * spare
        try:
            return [
                range(extent)[slice(None) if index is None else index]
                for index, extent in zip(indices, shape, strict=True)
            ]
        except IndexError:
            raise ArgumentError(f"an index is out of bounds for `{self.name}`, of shape {tuple(shape)}") from None


def format_slice(grid: Grid, subscript: Subscript) -> Iterator[str]:
    """Return the lines for a slice, each labelled with the elements that it has. Raises `ArgumentError` at once."""
    return _lines(grid, subscript.select(grid.array.shape))


def _lines(grid: Grid, axes: Sequence[int | range]) -> Iterator[str]:
    where = (*(_as_slice(axis) if isinstance(axis, range) else slice(axis, axis + 1) for axis in axes), ...)
    ranges = [axis for axis in axes if isinstance(axis, range)]
    shape, is_whole = tuple(map(len, ranges)), ranges == list(map(range, grid.array.shape))

    def part(array: Array | None) -> Array:
        return (np.zeros(shape, np.bool_) if array is None else array[where]).reshape(shape or 1)

    values, undefined, wrong, expected = map(part, (grid.array, grid.undefined, grid.mismatches, grid.expected))
    legend = {"mismatched (*)": np.count_nonzero(wrong), "undefined (?)": np.count_nonzero(undefined)}
    counts = "".join(f", {count:,} {mark}" for mark, count in legend.items() if count)
    yield f"{grid.name if is_whole else _label(grid.name, axes)}: {grid.element} {shape}{counts}"
    if not values.size:
        return
    # A sample sets the width of the columns, so that a large array is printed as it is formatted.
    sample = (values[~undefined][:CHUNK], expected[wrong][:CHUNK])
    width = max((len(text) for each in sample for text in format_elements(each, grid.element)), default=1)
    widest = [range(max(axis), max(axis) + 1) if isinstance(axis, range) else axis for axis in axes]
    margin = max(len(_label("", widest)), len(_EXPECTED) * bool(wrong.any()))
    count = 1 << max((_LINE_WIDTH - margin) // (width + 2), 1).bit_length() - 1
    *rows, columns = ranges or [range(1)]
    for row, start in product(np.ndindex(values.shape[:-1]), range(0, len(columns), count)):
        cells = (*row, slice(start, start + count))
        position = iter([*(axis[index] for axis, index in zip(rows, row, strict=True)), columns[cells[-1]]])
        label = _label("", [next(position) if isinstance(axis, range) else axis for axis in axes])
        marks = wrong[cells].tolist()
        texts = zip(format_elements(values[cells], grid.element), undefined[cells], marks, strict=True)
        row_text = "".join(f" {'?' if unknown else text:>{width}}{' *'[mark]}" for text, unknown, mark in texts)
        yield f"{label:<{margin}}{row_text}".rstrip()
        if any(marks):
            pairs = zip(format_elements(expected[cells], grid.element), marks, strict=True)
            yield f"{_EXPECTED:<{margin}}{''.join(f' {text * mark:>{width}} ' for text, mark in pairs)}".rstrip()


def _parse_index(text: str) -> int | slice | None:
    if text.strip() == "...":
        return None
    if _BOUND.fullmatch(text):
        return int(text)
    bounds = text.split(":")
    if len(bounds) not in (2, 3) or not all(_BOUND.fullmatch(each) for each in bounds if each.strip()):
        raise ArgumentError(f"expected an integer or a range such as `0:8`, found `{text.strip()}`")
    index = slice(*(int(each) if each.strip() else None for each in bounds))
    if index.step == 0:
        raise ArgumentError(f"the step of `{text.strip()}` is zero")
    return index


def _as_slice(axis: range) -> slice:
    if not axis:
        return slice(0, 0, 1)
    stop = axis[-1] + (1 if axis.step > 0 else -1)
    return slice(axis.start, stop if stop >= 0 else None, axis.step)


def _label(name: str, axes: Sequence[int | range]) -> str:
    def show(index: slice) -> str:
        step = "" if index.step == 1 else f":{index.step}"
        return f"{index.start}:{'' if index.stop is None else index.stop}{step}"

    return f"{name}[{', '.join(show(_as_slice(axis)) if isinstance(axis, range) else str(axis) for axis in axes)}]"
