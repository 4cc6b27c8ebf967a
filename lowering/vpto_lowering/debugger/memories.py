"""The chip's memories as arrays, for data that no variable names."""

from bisect import bisect_left
from functools import partial

from vpto_frontend.language import MemorySpace
from vpto_lowering.debugger.execution import Debuggee
from vpto_lowering.debugger.storage import Buffer, strided_axes
from vpto_lowering.debugger.values import Opaque, Record, Tensor
from vpto_lowering.simulator.formats import DTYPES

SPACES = {
    "UB": MemorySpace.UB,
    "L1": MemorySpace.MAT,
    "L0A": MemorySpace.LEFT,
    "L0B": MemorySpace.RIGHT,
    "L0C": MemorySpace.ACC,
}
_ELEMENTS = ("f32", "f16", "bf16", "i64", "i32", "ui32", "i16", "ui16", "i8", "ui8")
_MAX_SIZE = 1 << 30


def find_memory(debuggee: Debuggee, core: int, name: str) -> Opaque:
    """Each attribute of the result is the whole memory as one type of element, as in `UB.f32[256]`."""
    # The engine numbers them by space, and has a second UB for the second vector core.
    is_second = name == "UB" and core == 2
    memory = ~(2 * list(MemorySpace).index(SPACES[name]) + is_second)
    size = bisect_left(range(_MAX_SIZE), True, key=partial(_is_past_end, debuggee, memory))
    if not size:
        return Opaque(name, "not used yet")
    buffer = Buffer(debuggee.read, memory, 0, 0, size)
    return Record(name, f"{size:,} bytes", fields={each: _as_array(name, buffer, each) for each in _ELEMENTS})


def _as_array(name: str, buffer: Buffer, element: str) -> Tensor:
    size = DTYPES[element].itemsize
    return Tensor(f"{name}.{element}", "array", element, buffer, strided_axes([buffer.stop // size], [size]))


def _is_past_end(debuggee: Debuggee, memory: int, address: int) -> bool:
    try:
        debuggee.read(memory, address, 1)
    except IndexError:
        return True
    return False
