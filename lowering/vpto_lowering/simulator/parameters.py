"""What a function takes, and which arrays and numbers fit."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Literal, NamedTuple

import numpy as np

from vpto_frontend.diagnostics import closest_matches
from vpto_lowering.simulator.formats import DTYPES, ENCODED, Array, array_dtype
from vpto_lowering.simulator.fractals import FRACTAL_ROWS, ceil_div
from vpto_lowering.simulator.memory import BLOCK
from vpto_lowering.simulator.program import element_name, read_type
from vpto_native.dialects import pto

_TILE_SPACES = {"vec": "UB"}
# The elements in a row of a box, by the bytes in the box, where a row is not one block: for scales and accumulators.
_BOX_WIDTHS = {32: 2, 1024: FRACTAL_ROWS}


class ArgumentError(ValueError):
    """An argument has a wrong name, shape or type."""


class Layout(NamedTuple):
    """A tile as boxes of `box` elements. Both the boxes and their elements go by rows, or else by columns."""

    box: tuple[int, int] = (1, 1)
    boxes_by_rows: bool = True
    elements_by_rows: bool = True

    def places(self, rows: int, columns: int) -> Array:
        """The index in memory of each element."""
        height, width = self.box
        down, across = ceil_div(rows, height), ceil_div(columns, width)
        boxes = np.arange(down * across).reshape((down, across), order="C" if self.boxes_by_rows else "F")
        within = np.arange(height * width).reshape(self.box, order="C" if self.elements_by_rows else "F")
        places = boxes[:, None, :, None] * (height * width) + within[:, None]
        return places.reshape(down * height, across * width)[:rows, :columns]


class Parameter(NamedTuple):
    name: str
    kind: Literal["scalar", "mask", "tile", "view", "pointer", "other"]
    element: str
    space: str = "GM"
    # A view's dynamic extents are None.
    shape: tuple[Any, ...] = ()
    valid_shape: tuple[int | None, ...] = ()
    layout: Layout = Layout()

    def as_tile(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """A tile of one row or one column may be given with one dimension."""
        if len(shape) == 1 and 1 in self.shape:
            return (*shape, 1) if self.shape[1] == 1 else (1, *shape)
        return shape

    def is_like(self, other: Parameter) -> bool:
        return self._replace(name=other.name) == other


def read_parameter(name: str, type_: Any) -> Parameter:
    if isinstance(type_, pto.TileBufType):
        element, space = element_name(str(type_.element_type)), str(pto.AddressSpace(type_.space))
        shapes = tuple(type_.shape), tuple(type_.valid_shape)
        return Parameter(
            name, "tile", element, _TILE_SPACES.get(space, space.upper()), *shapes, _layout(type_, element)
        )
    if isinstance(type_, pto.TensorViewType | pto.PartitionViewType):
        return Parameter(name, "view", element_name(str(type_.element_type)), shape=tuple(type_.shape))
    kind, element, space = read_type(str(type_))
    if kind == "mask" or (kind in ("scalar", "pointer") and element in DTYPES):
        return Parameter(name, kind, element, space)
    return Parameter(name, "other", str(type_))


def _layout(tile: Any, element: str) -> Layout:
    outer, inner = str(pto.BlockLayout(tile.block_layout)), str(pto.BoxLayout(tile.box_layout))
    width = _BOX_WIDTHS.get(tile.fractal_bytes, BLOCK // DTYPES[element].itemsize)
    box = {"none_box": (1, 1), "row_major": (FRACTAL_ROWS, width), "col_major": (width, FRACTAL_ROWS)}[inner]
    return Layout(box, outer == "row_major", inner == "row_major")


def check_names(given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            nearest = closest_matches(name, known)
            advice = f"; did you mean `{nearest[0]}`?" if len(nearest) == 1 else ""
            raise ArgumentError(f"there is no parameter `{name}`: expected {', '.join(known) or 'none'}{advice}")


def holds(dtype: np.dtype[Any], element: str) -> bool:
    """Whether an array of `dtype` can stand for such elements. An .npz has raw bytes for the types NumPy lacks."""
    if element not in DTYPES:
        return False
    raw = dtype == np.dtype(f"V{DTYPES[element].itemsize}") and element in (*ENCODED, "bf16")
    return raw or dtype.newbyteorder("=") in (array_dtype(element), DTYPES[element])


def _describe(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with shape {value.shape}"
    return repr(value) if isinstance(value, int | float | np.generic) else f"a `{type(value).__name__}`"


def refuse(name: str, expected: str, found: object) -> ArgumentError:
    return ArgumentError(f"`{name}`: expected {expected}, found {_describe(found)}")
