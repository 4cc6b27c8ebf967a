"""An array as rows and columns, for the request `vpto/array`. docs/protocol.md describes the JSON."""

from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any, NamedTuple

import numpy as np

from vpto_lowering.simulator.elements import (
    CHUNK,
    Tolerance,
    as_numbers,
    chunks,
    find_mismatches,
    format_elements,
    tolerance_for,
)
from vpto_lowering.simulator.formats import Array
from vpto_lowering.simulator.parameters import ArgumentError

_MAX_CELLS_PER_SIDE = 512
_MAX_CELLS_WITH_TEXT = 8192
_MISMATCH, _UNDEFINED, _NON_FINITE, _INACTIVE = 1, 2, 4, 8
# The least value of each key of a window, which is also its default.
_WINDOW_KEYS = {"row": 0, "column": 0, "rows": 0, "columns": 0, "rowStep": 1, "columnStep": 1}


class _Axis(NamedTuple):
    """The cells of a window along one axis. The last one may have fewer than `step` elements."""

    start: int
    cells: int
    step: int

    def clipped(self, extent: int) -> "_Axis":
        start = min(self.start, extent)
        return _Axis(start, min(self.cells, _MAX_CELLS_PER_SIDE, -((start - extent) // self.step)), self.step)

    @property
    def elements(self) -> slice:
        return slice(self.start, self.start + self.cells * self.step)


@dataclass(frozen=True, eq=False)
class Grid:
    """The rows are all the leading axes of `array`. The other arrays have its shape, and must not change.

    The statistics are computed once, so keep a grid for as long as its array is shown.
    """

    name: str
    array: Array
    element: str
    undefined: Array | None = None
    expected: Array | None = None
    # None for the default, which depends on the element type and on `expected`.
    rtol: float | None = None
    atol: float | None = None
    inactive: Array | None = None

    @cached_property
    def tolerance(self) -> Tolerance:
        return tolerance_for(self.element, self.rtol, self.atol, self.expected)

    @cached_property
    def mismatches(self) -> Array | None:
        """The elements that differ from the expected ones or are undefined. None if nothing is expected."""
        if self.expected is None:
            return None
        found = find_mismatches(self.array, self.expected, self.element, self.tolerance)
        return found if self.undefined is None else np.logical_or(found, self.undefined, out=found)

    @property
    def mismatch_count(self) -> int:
        return _count(self.mismatches)

    def describe(self, window: object = None) -> dict[str, Any]:
        """Return an `ArrayResult`. Raises `ArgumentError` for a malformed window."""
        if window is None:
            return dict(self._statistics)
        rows, columns = (axis.clipped(extent) for axis, extent in zip(_read_window(window), self._size, strict=True))
        return {**self._statistics, "window": self._window(rows, columns)}

    @property
    def _size(self) -> tuple[int, int]:
        return prod(self.array.shape[:-1]), prod(self.array.shape[-1:])

    @cached_property
    def _tables(self) -> dict[str, Array]:
        """The arrays in two dimensions, without the marks that no element has."""
        marks = {"undefined": self.undefined, "mismatches": self.mismatches, "inactive": self.inactive}
        arrays = {"array": self.array, "expected": self.expected} | {
            name: np.asarray(mark, np.bool_) for name, mark in marks.items() if _count(mark)
        }
        return {name: np.ravel(each).reshape(self._size) for name, each in arrays.items() if each is not None}

    @cached_property
    def _statistics(self) -> dict[str, Any]:
        (rows, columns), mismatches = self._size, self._tables.get("mismatches")
        least, greatest = self._range()
        return {
            "name": self.name,
            "dtype": self.element,
            "shape": list(self.array.shape),
            "rows": rows,
            "columns": columns,
            "min": least,
            "max": greatest,
            "mismatches": _count(mismatches),
            "undefined": _count(self.undefined),
            "firstMismatch": None if mismatches is None else list(divmod(int(mismatches.argmax()), columns)),
            "compared": self.expected is not None,
        }

    def _range(self) -> tuple[float | None, float | None]:
        flat, undefined = self._tables["array"].ravel(), self._tables.get("undefined")
        ends = []
        for part in chunks(flat.size):
            numbers = as_numbers(flat[part], self.element)
            if undefined is not None and (skipped := undefined.ravel()[part]).any():
                numbers = numbers[~skipped]
            if not (finite := np.isfinite(numbers)).all():
                numbers = numbers[finite]
            if numbers.size:
                ends += [numbers.min().item(), numbers.max().item()]
        return min(ends, default=None), max(ends, default=None)

    def _window(self, rows: _Axis, columns: _Axis) -> dict[str, Any]:
        tables = {name: table[rows.elements, columns.elements] for name, table in self._tables.items()}
        values, marks = np.empty((rows.cells, columns.cells), "<f4"), np.empty((rows.cells, columns.cells), np.uint8)
        if values.size:
            height, width = tables["array"].shape
            steps = min(rows.step, height), min(columns.step, width)
            band = max(CHUNK // (steps[0] * width), 1)
            for first in range(0, rows.cells, band):
                cells, elements = slice(first, first + band), _Axis(first * steps[0], band, steps[0]).elements
                parts = {name: table[elements] for name, table in tables.items()}
                values[cells], marks[cells] = self._summarise_cells(parts, steps)
        window: dict[str, Any] = {
            "row": rows.start,
            "column": columns.start,
            "rows": rows.cells,
            "columns": columns.cells,
            "rowStep": rows.step,
            "columnStep": columns.step,
            "values": b64encode(values.tobytes()).decode(),
            "marks": b64encode(marks.tobytes()).decode(),
        }
        if rows.step == columns.step == 1 and values.size <= _MAX_CELLS_WITH_TEXT:
            texts = zip(format_elements(tables["array"], self.element), marks.ravel().tolist(), strict=True)
            window["text"] = ["?" if mark & _UNDEFINED else text for text, mark in texts]
            if "expected" in tables:
                window["expected"] = format_elements(tables["expected"], self.element)
        return window

    def _summarise_cells(self, tables: Mapping[str, Array], steps: tuple[int, int]) -> tuple[Array, Array]:
        """Return the mean and the marks of each cell."""
        numbers = as_numbers(tables["array"], self.element)
        counted = np.isfinite(numbers)
        flagged = {_MISMATCH: tables.get("mismatches"), _UNDEFINED: tables.get("undefined"), _NON_FINITE: ~counted}
        if "undefined" in tables:
            flagged[_NON_FINITE] &= ~tables["undefined"]
            counted &= ~tables["undefined"]
        if counted.all():
            heights, widths = (
                np.minimum(extent - np.arange(0, extent, step), step)
                for extent, step in zip(numbers.shape, steps, strict=True)
            )
            counts = np.outer(heights, widths)
        else:
            numbers, counts = np.where(counted, numbers, 0), _reduce_cells(np.add, counted, steps, np.int32)
        with np.errstate(all="ignore"):
            largest = np.finfo(np.float32).max
            means = (_reduce_cells(np.add, numbers, steps, np.float64) / counts).clip(-largest, largest)
        marks = np.zeros(means.shape, np.uint8)
        for bit, flags in flagged.items():
            if flags is not None and flags.any():
                marks[_reduce_cells(np.logical_or, flags, steps, np.bool_)] |= bit
        if "inactive" in tables:
            marks[_reduce_cells(np.logical_and, tables["inactive"], steps, np.bool_)] |= _INACTIVE
        return means, marks


def _count(marks: Array | None) -> int:
    return 0 if marks is None else int(np.count_nonzero(marks))


def _reduce_cells(operation: np.ufunc, table: Array, steps: tuple[int, int], dtype: type) -> Array:
    # `reduceat` is slow along the first axis, so whole cells are reshaped instead.
    (height, width), (down, across) = table.shape, steps
    whole = height - height % down
    rows = operation.reduce(table[:whole].reshape(whole // down, down, width), axis=1, dtype=dtype)
    if whole < height:
        rows = np.vstack([rows, operation.reduce(table[whole:], axis=0, dtype=dtype)])
    return operation.reduceat(rows, np.arange(0, width, across), axis=1, dtype=dtype)


def _read_window(window: object) -> tuple[_Axis, _Axis]:
    if not isinstance(window, Mapping):
        raise ArgumentError(f"`window`: expected an object with the keys {', '.join(_WINDOW_KEYS)}")
    values = []
    for key, least in _WINDOW_KEYS.items():
        value = window.get(key, least)
        if type(value) is not int or value < least:
            raise ArgumentError(f"`window.{key}`: expected an integer of at least {least}, found {value!r}")
        values.append(value)
    return _Axis(*values[0::2]), _Axis(*values[1::2])
