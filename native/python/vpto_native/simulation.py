"""The simulator's engine, which works on bytes. `vpto_lowering.simulator` gives it arrays, and words its results.

include/vpto/Simulator/Simulation.h describes each field. Everything refers to an instruction by its index in
`Kernel.instructions`.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntFlag
from typing import Any, Literal, NamedTuple

from vpto_native import ir
from vpto_native._mlir_libs import _vpto
from vpto_native._values import SourceRange, to_ranges
from vpto_native.timing import TimingOptions, Timings, read_timings


class Instruction(NamedTuple):
    name: str
    ranges: tuple[SourceRange, ...]
    """The op's range, and then the call sites that it was inlined through, innermost first."""
    is_op: bool


class ArgumentEffects(NamedTuple):
    may_read: bool
    may_write: bool


class ByteFlag(IntFlag):
    UNINITIALISED = 1
    NOT_AN_OUTPUT = 2
    NOT_AN_ELEMENT = 4


class Array(NamedTuple):
    name: str
    data: Any
    """A contiguous buffer. It must be writable if the kernel may write it."""
    flags: Any = None
    """A buffer with the `ByteFlag`s of each byte."""


class Argument(NamedTuple):
    bits: int = 0
    """An integer as a signed 64-bit number, the bits of a float, or a pointer's offset in its array."""
    array: int | None = None
    mask: bytes = b""


class Position(NamedTuple):
    instruction: int
    block: int
    core: str
    iterations: list[tuple[int, int]]


class Report(NamedTuple):
    code: str
    message: str
    severity: Literal["error", "warning"]
    position: Position
    notes: list[tuple[str, int]]


class ArrayOutcome(NamedTuple):
    written: list[tuple[int, int]]
    accessed_end: int
    read: bool
    misaligned: bool
    undefined: list[tuple[Report, int]]
    """For each source of undefined values in the array, its report and the first byte that it reached."""


class RegisterValue(NamedTuple):
    instruction: int
    result: int
    is_mask: bool
    element: str
    data: bytes
    undefined: bytes


class Outcome(NamedTuple):
    finished: bool
    steps: int
    reports: list[Report]
    arrays: list[ArrayOutcome]
    registers: list[RegisterValue]
    counts: list[int]
    printed: list[tuple[Position, str]]
    unprinted: int
    timings: Timings | None = None


class Progress(NamedTuple):
    done: bool
    finished_blocks: int
    steps: int


class Kernel:
    """A verified function in pointer form, decoded for running. Later changes to the module do not affect it.

    A mixed kernel is one function with sections, or else `function` for the cube core and `vector_function`, of the
    same type, for the vector cores. `from_ptoas` says that ptoas 0.60 printed the module, so that `sync.set` and
    `sync.wait` are the cross-core instructions.
    """

    def __init__(
        self, function: ir.Operation, vector_function: ir.Operation | None = None, *, from_ptoas: bool = False
    ) -> None:
        self._decoded, instructions, arguments = _vpto.decode_kernel(function, vector_function, from_ptoas)
        self.instructions = [Instruction(name, to_ranges(ranges), is_op) for name, ranges, is_op in instructions]
        self.arguments = list(map(ArgumentEffects._make, arguments))


class Simulation:
    """One launch of a kernel. It runs only inside `resume`, so it is cancelled by not calling that again.

    The arrays change when the launch is done, and when its blocks meet at a barrier.
    """

    def __init__(
        self,
        kernel: Kernel,
        arrays: Sequence[Array],
        arguments: Sequence[Argument],
        *,
        blocks: int = 1,
        only_block: int | None = None,
        step_limit: int = 100_000_000,
        check_finite: bool = False,
        threads: int = 1,
        debug: bool = False,
        timing: TimingOptions | None = None,
    ) -> None:
        options = blocks, only_block, step_limit, check_finite, threads, debug, tuple(timing or ())
        self._launch = _vpto.Simulation(kernel._decoded, arrays, arguments, options)

    def resume(self, seconds: float) -> Progress:
        """Run without the GIL until the launch is done, or for about `seconds`, or until its debugger stops it."""
        return Progress(*self._launch.resume(seconds))

    def undefined_bytes(self, array: int) -> bytes:
        """Once the launch is done, return what `RegisterValue.undefined` would be for an array."""
        return self._launch.undefined_bytes(array)

    def outcome(self) -> Outcome:
        finished, steps, reports, arrays, registers, counts, printed, unprinted, timings = self._launch.outcome()
        return Outcome(
            finished,
            steps,
            list(map(_report, reports)),
            [
                ArrayOutcome(written, end, read, misaligned, [(_report(raw), offset) for raw, offset in undefined])
                for written, end, read, misaligned, undefined in arrays
            ],
            list(map(RegisterValue._make, registers)),
            counts,
            [(Position(*position), text) for position, text in printed],
            unprinted,
            timings and read_timings(timings),
        )


def simulated_ops() -> frozenset[str]:
    return frozenset(_vpto.simulated_ops())


def _report(raw: Any) -> Report:
    code, message, severity, position, notes = raw
    return Report(code, message, severity, Position(*position), notes)
