"""The kernel's tile, view and pointer arguments, whose places in memory are the same at every stop."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

from vpto_frontend.evaluation import Charge, ExpressionError, RuntimeValue
from vpto_frontend.language import MemorySpace
from vpto_lowering.debugger.execution import Debuggee
from vpto_lowering.debugger.pointers import Allocation, Pointer, tile_allocation
from vpto_lowering.debugger.storage import Axis, Buffer, strided_axes
from vpto_lowering.debugger.values import Expected, Tensor, View
from vpto_lowering.simulator.arrays import BoundArray, contiguous_strides


class Arguments:
    def __init__(self, debuggee: Debuggee, expected: Mapping[str, Expected]) -> None:
        self._debuggee = debuggee
        # Each has the shape of its array, even that of a pointer.
        self.arrays = {name: self._array(name, it, expected.get(name)) for name, it in debuggee.replay.arrays.items()}

    def _array(self, name: str, bound: BoundArray, expected: Expected | None) -> Tensor:
        parameter, replay = bound.parameter, self._debuggee.replay
        buffer = Buffer(self._debuggee.read, replay.memory_of(name), bound.offset, 0, bound.memory.data.size)
        members: dict[str, object] = {"memory_space": MemorySpace[parameter.space]}
        if parameter.kind == "tile":
            axes = _tile_axes(bound)
        else:
            shape, strides = bound.shape, bound.strides[len(bound.strides) - len(bound.shape) :]
            accessed = -(-replay.ended.arrays[name].accessed_end // bound.itemsize)
            if bound.given is None and accessed > math.prod(shape):
                # An omitted array has the shape of its result.
                given = (each.shape for each in replay.arrays.values() if each.given is not None)
                shape = next((each for each in given if math.prod(each) == accessed), (accessed,))
                strides = contiguous_strides(shape)
            axes = strided_axes(shape or (1,), [stride * bound.itemsize for stride in strides or (1,)])
        if parameter.kind == "view":
            members |= {"shape": bound.extents, "strides": bound.strides, "rank": len(bound.extents)}
        elif parameter.kind == "tile":
            members |= {"shape": parameter.shape, "valid_shape": bound.extents}
        shape = tuple(len(axis.indices) for axis in axes)
        if expected:
            fits = expected.array.size == math.prod(shape)
            expected = expected._replace(array=expected.array.reshape(shape)) if fits else None
        type_name = f"{parameter.element}[{', '.join(map(str, shape))}] in {parameter.space}"
        kind = View if parameter.kind == "view" else Tensor
        return kind(name, "array", parameter.element, buffer, axes, type_name, members, expected)

    def value(self, name: str, label: str) -> Tensor:
        """Return the argument as the kernel sees it, so a pointer is indexed as one."""
        array = replace(self.arrays[name], name=label)
        if self._debuggee.replay.arrays[name].parameter.kind != "pointer":
            return array
        assert isinstance(array.storage, Buffer)
        allocation = self._allocation(name)
        space = MemorySpace[self._debuggee.replay.arrays[name].parameter.space]
        return Pointer.at(label, array.storage, array.element, space, lambda _: allocation)

    def allocation_at(self, memory: int, address: int) -> Allocation:
        """Several arguments may share a memory. Choose one that starts at the address, or else one that contains it."""
        replay = self._debuggee.replay
        found = [self._allocation(name) for name in self.arrays if replay.memory_of(name) == memory]
        if len(found) == 1:
            return found[0]
        return max(found, key=lambda each: (each.address == address, each.index_at(address) is not None))

    def _allocation(self, name: str) -> Allocation:
        bound, array = self._debuggee.replay.arrays[name], self.arrays[name]
        if bound.parameter.kind == "tile":
            return tile_allocation(array)
        if bound.given is None:
            bound = replace(bound, shape=array.shape, extents=array.shape, strides=contiguous_strides(array.shape))
        return Allocation(name, bound.offset, array.element, bound.index_at, array=array)

    def expected_for(self, tensor: Tensor) -> Expected | None:
        """Return the expected values of the argument that has the same elements, if there is one."""

        def geometry(each: Tensor) -> object:
            assert isinstance(each.storage, Buffer)
            steps = [(len(it.indices), it.offset(1), it.offset(it.box)) for it in each.axes if len(it.indices) != 1]
            return each.element, each.storage.memory, each.storage.address, steps

        for array in self.arrays.values():
            if array.expected and geometry(array) == geometry(tensor):
                return array.expected._replace(array=array.expected.array.reshape(tensor.shape))
        return None


@dataclass(eq=False)
class KernelName(RuntimeValue):
    """The `kernel` of `kernel.x`, which names an argument even where a local hides it."""

    name: str
    arguments: Arguments

    def attributes(self) -> Mapping[str, object]:
        return {name: self.arguments.value(name, f"{self.name}.{name}") for name in self.arguments.arrays}

    def to_python(self, charge: Charge) -> object:
        raise ExpressionError(f"`{self.name}` is the kernel; its arrays are {', '.join(self.arguments.arrays)}")


def _tile_axes(bound: BoundArray) -> tuple[Axis, ...]:
    """Return the axes of the part of a tile that its array fills."""
    parameter, size = bound.parameter, bound.itemsize
    positions = parameter.layout.positions(*parameter.shape)
    axes = []
    for line, box, filled, valid in zip(
        (positions[:, 0], positions[0]),
        parameter.layout.box,
        parameter.as_tile(bound.shape),
        bound.extents,
        strict=True,
    ):
        # A stride that no index uses is left as 0.
        between, within = (int(line[at]) * size if at < len(line) else 0 for at in (box, 1))
        axes.append(Axis(range(filled), between, box, within, extent=filled, valid_extent=valid))
    # A 1-D array fills a single row or column.
    return tuple(axes) if len(bound.shape) == 2 else (axes[parameter.shape[1] != 1],)
