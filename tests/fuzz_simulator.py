"""Runs any module on the simulator's engine with hostile arguments, and checks what must hold for every launch."""

import os
import random
from collections.abc import Iterator
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

from random_ir import EXTREME_INTEGERS, SMALL_INTEGERS
from vpto_native import ir, simulation
from vpto_native.dialects import func, pto

_STEP_LIMIT = 3000
_ROOMY_BYTES = 1 << 14
_ODD_SIZES = (0, 1, 3, 31, 32, 255, 256, 257, 4095)


class Launch(NamedTuple):
    arrays: list[simulation.Array]
    arguments: list[simulation.Argument]
    options: dict[str, Any]


def kernels_in(module: ir.Module) -> list[func.FuncOp]:
    return [op for op in module.body.operations if isinstance(op, func.FuncOp) and not op.is_external]


def decode(function: func.FuncOp, *, baseline: bool = False, from_ptoas: bool = False) -> simulation.Kernel:
    """With `baseline`, the ops use no instruction set beyond the one that every CPU has."""
    with mock.patch.dict(os.environ, {"VPTO_SIMULATOR_BASELINE": "1"} if baseline else {}):
        return simulation.Kernel(function.operation, from_ptoas=from_ptoas)


def random_launch(function: func.FuncOp, rng: random.Random, hostility: float) -> Launch:
    """Each choice is extreme with probability `hostility`. An op gets past its first checks only if few are."""
    arrays, arguments, spaces = [], [], []
    for type_ in function.type.inputs:
        if isinstance(type_, pto.PtrType):
            space = str(type_).rpartition(",")[2]
            if space in spaces and rng.random() < 0.2:
                index = spaces.index(space)
            else:
                index = len(arrays)
                spaces.append(space)
                arrays.append(_random_array(f"array{index}", rng, hostility))
            arguments.append(simulation.Argument(_random_integer(rng, 0.5) * (rng.random() < hostility), index))
        elif isinstance(type_, pto.MaskType):
            ones = rng.choice([0, 2**256 - 1, 2 ** rng.randrange(256) - 1, rng.getrandbits(256)])
            arguments.append(simulation.Argument(mask=bytes(ones >> bit & 1 for bit in range(256))))
        elif isinstance(type_, ir.FloatType):
            arguments.append(simulation.Argument(rng.choice([rng.getrandbits(63), _random_integer(rng, 0.5)])))
        else:
            arguments.append(simulation.Argument(_random_integer(rng, hostility)))
    options = {"blocks": rng.choice([1, 1, 2, 5]), "step_limit": _STEP_LIMIT, "check_finite": rng.random() < 0.3}
    if rng.random() < hostility / 8:
        options |= {"blocks": 2**63 - 1, "only_block": rng.choice([None, 2**63 - 2]), "step_limit": 100}
    return Launch(arrays, arguments, options)


def _random_integer(rng: random.Random, hostility: float) -> int:
    if rng.random() >= hostility:
        return rng.choice(SMALL_INTEGERS)
    # The last is a configuration word, whose fields are small.
    fields = sum(rng.choice(SMALL_INTEGERS) << shift for shift in range(0, 56, rng.choice([12, 16])))
    word = fields | 1 << rng.randrange(63)
    return rng.choice([rng.choice(EXTREME_INTEGERS), rng.choice(EXTREME_INTEGERS), rng.getrandbits(64) - 2**63, word])


def _random_array(name: str, rng: random.Random, hostility: float) -> simulation.Array:
    size = rng.choice(_ODD_SIZES) if rng.random() < hostility else _ROOMY_BYTES
    data = np.frombuffer(rng.randbytes(size), np.uint8)
    # Random bits, small 16-bit or 32-bit integers, or many NaNs and infinities.
    keep, add = rng.choice([(b"\xff", 0), (b"\xff", 0), (b"\x1f\0", 0), (b"\x20\0\0\0", 0), (b"\x81", 0x7E)])
    data = data & np.frombuffer((keep * size)[:size], np.uint8) | np.uint8(add)
    flags = None
    if rng.random() < max(hostility / 2, 0.05):
        flags = np.frombuffer(rng.randbytes(size // 16 + 1), np.uint8).repeat(16)[:size] & rng.randrange(1, 8)
    return simulation.Array(name, data, flags)


def run(
    kernel: simulation.Kernel, launch: Launch, *, threads: int = 1, seconds: float = 1e9, debug: bool = False
) -> tuple[simulation.Outcome, list[bytes]]:
    """Return the outcome, and the arrays afterwards. The launch is suspended every `seconds`."""
    arrays = [array._replace(data=array.data.copy()) for array in launch.arrays]
    started = simulation.Simulation(kernel, arrays, launch.arguments, threads=threads, debug=debug, **launch.options)
    while not started.resume(seconds).done:
        pass
    outcome = started.outcome()
    assert outcome.finished or any(report.severity == "error" for report in outcome.reports)
    for before, after, effects in zip(launch.arrays, arrays, outcome.arrays, strict=True):
        expected = before.data.copy()
        for start, stop in effects.written:
            assert 0 <= start < stop <= len(expected)
            expected[start:stop] = after.data[start:stop]
        assert expected.tobytes() == after.data.tobytes(), "a byte changed that the kernel did not write"
    return outcome, [array.data.tobytes() for array in arrays]


def check_launches(module: ir.Module, rng: random.Random) -> Iterator[simulation.Outcome]:
    """Launch each function several times. Neither the CPU nor the scheduling may change a result."""
    for function in kernels_in(module):
        from_ptoas = rng.random() < 0.2
        kernel, baseline = (decode(function, baseline=each, from_ptoas=from_ptoas) for each in (False, True))
        for hostility in (0, 0, 0.05, 0.1, 0.3, 0.9):
            launch = random_launch(function, rng, hostility)
            result = run(kernel, launch)
            assert result == run(baseline, launch, threads=3, seconds=0), "the results of two launches differ"
            assert result == run(kernel, launch, debug=True), "the debugger changes a result"
            yield result[0]
