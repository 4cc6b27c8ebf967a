"""The state of the simulated core."""

from collections import Counter, defaultdict, deque
from typing import Literal, NamedTuple

from vpto_lowering.simulator.diagnostics import UNWRITTEN, DiagnosticLog, Trap
from vpto_lowering.simulator.memory import Pointer, SimBuffer, SimMemory, whole_buffer
from vpto_lowering.simulator.pipes import Pipes, Signal
from vpto_native.lowered import A5

# Memory planning leaves the end of UB unused, but a pointer may still access it. GM holds only the arguments.
_SIZES = {space: memory.size for space, memory in A5.memories.items()} | {"UB": 256 << 10, "GM": 0}
# Each argument gets its own memory, at an address above the on-chip memories and far from the other arguments.
_GM_SPACING = 1 << 36
_CHIP_SPACING = 1 << 24
# The address of the second bank of SCALING, which holds ReLU slopes.
SLOPE_BANK = 1 << 16


class DmaLoop(NamedTuple):
    """One loop level of a DMA copy. Strides are in bytes."""

    iterations: int = 1
    source_stride: int = 0
    destination_stride: int = 0


class ConfigRegisters(NamedTuple):
    """The configuration registers. The scalar pipe sets them, and an op reads them when it is issued."""

    loops_in: tuple[DmaLoop, DmaLoop] = (DmaLoop(), DmaLoop())
    loops_out: tuple[DmaLoop, DmaLoop] = (DmaLoop(), DmaLoop())
    # The bits of the padding value, little-endian. Until the kernel sets it, it holds what an earlier kernel left.
    padding: bytes | None = None
    control: int = 0


class CoreId(NamedTuple):
    """Identifies a core of the launch. A block has several only if the kernel has cube and vector sections."""

    block: int = 0
    blocks: int = 1
    unit: Literal["cube", "vector"] = "vector"
    subblock: int = 0
    subblocks: int = 1


class Core:
    """The machine state. Cores run one after another, and `start` resets this object for the next one."""

    def __init__(self, step_limit: int) -> None:
        self.step_limit = step_limit
        self.steps = 0
        self.diagnostics = DiagnosticLog()
        self.pipes = Pipes()
        self.core_id = CoreId()
        self.misaligned: set[SimMemory] = set()
        self._arguments: list[SimBuffer] = []
        self._memories: dict[tuple[str, int], SimMemory] = {}
        # The signals between a block's cores that no wait has consumed yet.
        self.semaphores: Counter[tuple[str, int]] = Counter()
        self.start(self.core_id)

    def start(self, core_id: CoreId) -> None:
        if core_id.block != self.core_id.block:
            self._memories.clear()
            self.semaphores.clear()
        self.core_id = core_id
        self.config = ConfigRegisters()
        # For each flag, the `set_flag`s and the `wait_flag`s that are still unmatched.
        self.flag_sets: dict[object, deque[Signal]] = defaultdict(deque)
        self.flag_waits: dict[object, deque[Signal]] = defaultdict(deque)
        # For each buffer ID, the release that the next `get_buf` must wait for.
        self.releases: dict[int, Signal] = {}
        self.held: dict[tuple[str, int], Signal] = {}
        # The buffer of MX scales that belongs to each memory of matrix operands.
        self.scales: dict[SimMemory, SimMemory] = {}
        self.stream_offset = 0
        self.merged_counts = (0, 0, 0, 0)

    def count_steps(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self.step_limit:
            raise Trap("step-limit", f"the run was stopped here, after reaching its limit of {self.step_limit:,} steps")

    def memory(self, space: str, subblock: int | None = None) -> SimMemory:
        return self._bank(space, (self.core_id.subblock if subblock is None else subblock) if space == "UB" else 0)

    def _bank(self, space: str, number: int, address: int = 0) -> SimMemory:
        if (space, number) not in self._memories:
            self._memories[space, number] = SimMemory(space, _SIZES[space], address)
            self._memories[space, number].origins[:] = UNWRITTEN
        return self._memories[space, number]

    def allocate(self, name: str, space: str, size: int) -> SimBuffer:
        address = (len(self._arguments) + 1) * (_GM_SPACING if space == "GM" else _CHIP_SPACING)
        self._arguments.append(whole_buffer(f"`{name}`", SimMemory(space, size, address)))
        return self._arguments[-1]

    def pointer_to(self, space: str, address: int) -> Pointer:
        radius = (_GM_SPACING if space == "GM" else _CHIP_SPACING) // 2
        for buffer in self._arguments:
            if buffer.memory.space == space and -radius <= address - buffer.memory.address < radius:
                return Pointer(buffer, address - buffer.memory.address)
        if space == "SCALING" and address >= SLOPE_BANK:
            bank = whole_buffer("the slopes' bank of SCALING", self._bank(space, 1, SLOPE_BANK))
            return Pointer(bank, address - SLOPE_BANK)
        return Pointer(whole_buffer(space, self.memory(space)), address)
