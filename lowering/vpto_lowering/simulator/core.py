"""The state of the simulated core."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from typing import Literal, NamedTuple

from vpto_lowering.simulator.findings import Fault, Findings
from vpto_lowering.simulator.memory import Buffer, Memory, Pointer, whole
from vpto_lowering.simulator.pipes import Pipes, Signal
from vpto_lowering.simulator.registers import Vector
from vpto_native.lowered import A5

# The planner of local tiles leaves the end of UB free, but a pointer may reach it. GM is only what the arguments bring.
_SIZES = {space: memory.size for space, memory in A5.memories.items()} | {"UB": 256 << 10, "GM": 0}
# Each argument has a memory to itself, at an address past the core's own and far from the next.
_GM_SPACING = 1 << 36
_CHIP_SPACING = 1 << 24


class Loop(NamedTuple):
    """One level of a copy. Strides are in bytes."""

    trips: int = 1
    source_stride: int = 0
    destination_stride: int = 0


class Settings(NamedTuple):
    """The registers that the scalar pipe sets, and that an op reads as it is issued."""

    loops_in: tuple[Loop, Loop] = (Loop(), Loop())
    loops_out: tuple[Loop, Loop] = (Loop(), Loop())
    padding: bytes = b"\0"
    control: int = 0


class Place(NamedTuple):
    """Which core of which block. Only a kernel with cube and vector sections has more than one core in a block."""

    block: int = 0
    blocks: int = 1
    unit: Literal["cube", "vector"] = "vector"
    subblock: int = 0
    subblocks: int = 1


class Core:
    """It plays each core of the run in turn."""

    def __init__(self, step_limit: int) -> None:
        self.step_limit = step_limit
        self.steps = 0
        self.findings = Findings()
        self.pipes = Pipes()
        self.place = Place()
        self.misaligned: set[Memory] = set()
        self._arguments: list[Buffer] = []
        self._memories: dict[tuple[str, int], Memory] = {}
        # Signals between the cores of a block that no wait has taken yet.
        self.semaphores: Counter[tuple[str, int]] = Counter()
        self.start(self.place)

    def start(self, place: Place) -> None:
        if place.block != self.place.block:
            self._memories.clear()
            self.semaphores.clear()
        self.place = place
        self.settings = Settings()
        # For each flag, its raisings that no wait has been paired with, and its waits that no raising has.
        self.raised: dict[object, deque[Signal]] = defaultdict(deque)
        self.awaited: dict[object, deque[Signal]] = defaultdict(deque)
        # For each numbered buffer, the release that the next to take it waits for.
        self.releases: dict[int, Signal] = {}
        self.held: dict[tuple[str, int], Signal] = {}
        # The scales of block-scaled factors, by the place of the factor.
        self.scales: dict[tuple[Memory, int], Vector] = {}
        self.stream_offset = 0
        self.squeezed_bytes = 0
        self.merged_counts = (0, 0, 0, 0)

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self.step_limit:
            raise Fault("step-limit", f"the run was stopped here, at its limit of {self.step_limit:,} steps")

    def memory(self, space: str, subblock: int | None = None) -> Memory:
        key = space, (self.place.subblock if subblock is None else subblock) if space == "UB" else 0
        if key not in self._memories:
            self._memories[key] = Memory(space, _SIZES[space])
            self._memories[key].forget()
        return self._memories[key]

    def allocate(self, name: str, space: str, size: int) -> Buffer:
        address = (len(self._arguments) + 1) * (_GM_SPACING if space == "GM" else _CHIP_SPACING)
        self._arguments.append(whole(f"`{name}`", Memory(space, size, address)))
        return self._arguments[-1]

    def pointer_to(self, space: str, address: int) -> Pointer:
        reach = (_GM_SPACING if space == "GM" else _CHIP_SPACING) // 2
        for buffer in self._arguments:
            if buffer.memory.space == space and -reach <= address - buffer.memory.address < reach:
                return Pointer(buffer, address - buffer.memory.address)
        return Pointer(whole(space, self.memory(space)), address)
