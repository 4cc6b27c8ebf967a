"""Translation validation: runs a lowered kernel, and what the real ptoas makes of it, on the same inputs."""

import itertools
import re
import subprocess
import zlib
from functools import cache
from typing import NamedTuple

import numpy as np

from lowering.targets.wrapper import PROBE_BYTES, count_chip_bytes, wrap
from ptoas_llvm import PROGRAMS
from vpto_lowering.simulator.formats import DTYPES, encode_float, is_integer
from vpto_lowering.simulator.parameters import read_parameter
from vpto_lowering.simulator.ptoas_output import decode_output
from vpto_lowering.targets.export import export_text
from vpto_native import ir, simulation

_KIB = 1024
_ARRAY_BYTES = 512 * _KIB
_VIEW_SHAPE = (1, 1, 1, 16, 64)


class Trial(NamedTuple):
    """A distribution of inputs. Whether an integer is a size, an offset or data is unknown, so there are several."""

    integers: tuple[int, ...]
    # Otherwise floats are moderate, and integers are small enough to be offsets.
    any_bits: bool = False
    # Whether a tile's dynamic valid shape is less than its shape.
    ragged: bool = False


TRIALS = Trial((32, 64)), Trial((1, 2, 3, 5, 8), ragged=True), Trial((0, 1, 16), any_bits=True), Trial((8,), True, True)


class Outcome(NamedTuple):
    # The code of the error that stopped the run, if one did.
    stopped: str | None
    codes: frozenset[str]
    arrays: list[bytes]
    wrote: bool


def emit_all(cases, profile):
    """Return the function that ptoas emits for each case. One run compiles all those for one kind of core."""
    emitted = {}
    for head, group in itertools.groupby(sorted(cases, key=_head), _head):
        group = list(group)
        functions = (_function(case).replace("@kernel", f"@case{number}", 1) for number, case in enumerate(group))
        output = _emit(export_text(f"{head}\n{''.join(functions)}}}\n", profile).text, profile)
        bodies = dict(re.findall(r"(?ms)^    func\.func @case(\d+)(\(.*?^    }$)", output))
        emitted |= {case.name: f"func.func @kernel{bodies[str(number)]}\n" for number, case in enumerate(group)}
    return emitted


def _emit(text, profile):
    command = [PROGRAMS[profile], "--pto-arch=a5", "--pto-backend=vpto", "--emit-vpto", "-", "-o", "-"]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout


def _head(case):
    return case.lowered.partition("\n")[0]


def _function(case):
    text = "".join(case.lowered.splitlines(keepends=True)[1:-1])
    return re.sub(r"@[^(]+", "@kernel", text, count=1)


def run_both(case, emitted, profile, signature=None, trials=TRIALS):
    """Yield the outcomes of the lowered kernel and of ptoas's output, for each trial."""
    unit = "cube" if "<cube>" in _head(case) else "vector"
    ours, theirs = (wrap(text, unit) for text in (_function(case), emitted))
    (function, *our_wrappers), (_, *their_wrappers) = ([op.operation for op in each.body] for each in (ours, theirs))
    kernels = simulation.Kernel(*our_wrappers), decode_output(*their_wrappers, profile=profile)
    types = function.regions[0].blocks[0].arguments.types
    for number, trial in enumerate(trials):
        generator = np.random.default_rng([zlib.crc32(case.name.encode()), number])
        arrays = [_noise(count_chip_bytes(unit), "f16", trial, generator), np.zeros(2 * PROBE_BYTES, np.uint8)]
        arguments = [simulation.Argument(0, 0), simulation.Argument(0, 1)]
        for index, type_ in enumerate(types):
            described = signature.arguments[index] if signature else None
            arguments.append(_argument(type_, described, arrays, trial, generator))
        yield tuple(_run(kernel, arrays, arguments) for kernel in kernels)


def _run(kernel, arrays, arguments):
    copies = [array.copy() for array in arrays]
    bound = [simulation.Array(f"array {number}", array) for number, array in enumerate(copies)]
    launch = simulation.Simulation(kernel, bound, arguments, step_limit=3_000_000)
    while not launch.resume(60).done:
        pass
    outcome = launch.outcome()
    reports = outcome.reports + [report for array in outcome.arrays for report, _ in array.undefined]
    stopped = None if outcome.finished else [each.code for each in outcome.reports if each.severity == "error"][-1]
    pairs = [(copies[0], arrays[0]), np.split(copies[1], 2), *zip(copies[2:], arrays[2:], strict=True)]
    wrote = not all(np.array_equal(*pair) for pair in pairs)
    return Outcome(stopped, frozenset(each.code for each in reports), [copy.tobytes() for copy in copies], wrote)


def _argument(type_, described, arrays, trial, generator):
    if isinstance(type_, ir.VectorType):
        return simulation.Argument()  # No op that is simulated takes one.
    parameter = read_parameter("", type_)
    if parameter.kind == "pointer":
        size = described.tile.size if described and described.tile else _ARRAY_BYTES
        arrays.append(_noise(size, parameter.element, trial, generator))
        return simulation.Argument(0, len(arrays) - 1)
    if parameter.kind == "mask":
        return simulation.Argument(mask=generator.integers(0, 2, 256, np.uint8).tobytes())
    if described and described.kind == "stride":
        return simulation.Argument(int(np.prod(_VIEW_SHAPE[described.axis + 1 :])))
    if described and described.kind == "extent":
        full = (described.tile.shape if described.tile else _VIEW_SHAPE)[described.axis]
        return simulation.Argument(int(generator.integers(1, full + 1)) if trial.ragged else full)
    if parameter.element == "i1":
        return simulation.Argument(-int(generator.integers(2)))
    if is_integer(parameter.element):
        return simulation.Argument(int(generator.choice(trial.integers)))
    bits = encode_float(generator.uniform(-4, 4, 1), parameter.element).tobytes()
    return simulation.Argument(int.from_bytes(bits, "little", signed=len(bits) == 8))


def _noise(size, element, trial, generator):
    """Return a random window of a pool of values, which is much faster than drawing them."""
    pool = _pool(element if is_integer(element) else "f16", trial.any_bits)
    start = 8 * generator.integers((len(pool) - size) // 8)
    return pool[start : start + size]


@cache
def _pool(element, any_bits):
    data = np.random.default_rng(0).integers(0, 256, 4096 * _KIB, np.uint8)
    if any_bits:
        return data
    if is_integer(element):
        return (data[:: DTYPES[element].itemsize] % 16).astype(DTYPES[element]).view(np.uint8)
    # These exponents are moderate in f16, bf16 and f32 alike.
    data[1::2] = data[1::2] & 0x83 | 0x3E
    return data
