"""A function's parameters, and the arrays and scalars that they accept."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, Literal, NamedTuple

import numpy as np

from vpto_frontend.diagnostics import closest_matches
from vpto_lowering.simulator.formats import DTYPES, ENCODED, NOT_IN_NUMPY, Array, array_dtype, is_integer
from vpto_lowering.simulator.mlir_types import MEMORY_SPACES, element_name, read_type
from vpto_native import ir
from vpto_native.dialects import pto

# The unit in which on-chip memories are addressed, in bytes.
BLOCK = 32
_FRACTAL_ROWS = 16
# Box width in elements, by box size in bytes, for scales and accumulators. Other boxes are one block wide.
_BOX_WIDTHS = {32: 2, 1024: _FRACTAL_ROWS}


class ArgumentError(ValueError):
    """An argument has a wrong name, shape or type."""


class Layout(NamedTuple):
    """A tile's layout: a grid of boxes of shape `box`. Grid and boxes are each row-major or column-major."""

    box: tuple[int, int] = (1, 1)
    grid_row_major: bool = True
    box_row_major: bool = True

    def positions(self, rows: int, columns: int) -> Array:
        """Return each element's index in memory."""
        height, width = self.box
        down, across = -(-rows // height), -(-columns // width)
        boxes = np.arange(down * across).reshape((down, across), order="C" if self.grid_row_major else "F")
        within = np.arange(height * width).reshape(self.box, order="C" if self.box_row_major else "F")
        positions = boxes[:, None, :, None] * (height * width) + within[:, None]
        return positions.reshape(down * height, across * width)[:rows, :columns]


class ParameterSpec(NamedTuple):
    name: str
    kind: Literal["scalar", "mask", "tile", "view", "pointer", "other"]
    element: str
    space: str = "GM"
    # A view's dynamic extents are None.
    shape: tuple[Any, ...] = ()
    valid_shape: tuple[int | None, ...] = ()
    layout: Layout = Layout()

    @property
    def is_array(self) -> bool:
        return self.kind in ("tile", "view", "pointer")

    def as_tile(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        """Return `shape` in two dimensions. A single-row or single-column tile accepts a 1-D array."""
        if len(shape) == 1 and 1 in self.shape:
            return (*shape, 1) if self.shape[1] == 1 else (1, *shape)
        return shape

    def same_type_as(self, other: ParameterSpec) -> bool:
        return self._replace(name=other.name) == other


def read_parameter(name: str, type_: Any) -> ParameterSpec:
    if isinstance(type_, pto.TileBufType):
        element, space = element_name(type_.element_type), MEMORY_SPACES[type_.space]
        shapes = tuple(type_.shape), tuple(type_.valid_shape)
        return ParameterSpec(name, "tile", element, space, *shapes, _layout(type_, element))
    if isinstance(type_, pto.TensorViewType | pto.PartitionViewType):
        return ParameterSpec(name, "view", element_name(type_.element_type), shape=tuple(type_.shape))
    kind, element, space = read_type(type_)
    if kind == "mask" or (kind in ("scalar", "pointer") and element in DTYPES):
        return ParameterSpec(name, kind, element, space)
    if kind in ("vector", "align") or isinstance(type_, ir.ShapedType):
        advice = "pass a pointer instead" if kind != "align" else "create it inside the kernel"
        raise ArgumentError(f"`{name}` has type `{type_}`, which the simulator cannot take as an argument; {advice}")
    return ParameterSpec(name, "other", str(type_))


def _layout(tile: Any, element: str) -> Layout:
    width = _BOX_WIDTHS.get(tile.fractal_bytes, BLOCK // DTYPES[element].itemsize)
    boxes = {pto.BoxLayout.RowMajor: (_FRACTAL_ROWS, width), pto.BoxLayout.ColMajor: (width, _FRACTAL_ROWS)}
    box = boxes.get(tile.box_layout, (1, 1))
    return Layout(box, tile.block_layout == pto.BlockLayout.RowMajor, tile.box_layout == pto.BoxLayout.RowMajor)


def check_names(given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            nearest = closest_matches(name, known)
            suggestion = f"; did you mean `{nearest[0]}`?" if len(nearest) == 1 else ""
            raise ArgumentError(f"there is no parameter `{name}`: expected {', '.join(known) or 'none'}{suggestion}")


def can_hold(dtype: np.dtype[Any], element: str) -> bool:
    """Whether an array of `dtype` can hold this element type. An .npz stores the types NumPy lacks as raw bytes."""
    if element not in DTYPES:
        return False
    if element in NOT_IN_NUMPY and dtype.kind != "V" and dtype.type.__module__ == "numpy":
        # Decided without loading `ml_dtypes`, since inference tries every type that a generic kernel takes.
        return element in ENCODED and dtype == np.uint8
    raw = dtype == np.dtype(f"V{DTYPES[element].itemsize}") and element in (*ENCODED, "bf16")
    return raw or dtype.newbyteorder("=") in (array_dtype(element), DTYPES[element])


def with_signedness(parameter: ParameterSpec, value: object) -> object:
    """View an array of integers as a pointer's element type, if the two differ only in signedness."""
    if parameter.kind != "pointer" or not isinstance(value, np.ndarray) or not is_integer(parameter.element):
        return value
    wanted, found = DTYPES[parameter.element], value.dtype
    is_similar = {wanted.kind, found.kind} == {"i", "u"} and wanted.itemsize == found.itemsize and found.isnative
    return value.view(wanted) if is_similar else value


def _describe(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with shape {value.shape}"
    return repr(value) if isinstance(value, int | float | np.generic) else f"a `{type(value).__name__}`"


def bad_argument(name: str, expected: str, actual: object) -> ArgumentError:
    return ArgumentError(f"`{name}`: expected {expected}, found {_describe(actual)}")
