"""Helpers for the simulator's tests: build a small VPTO function from Python operands, and run it."""

import re
from typing import NamedTuple

import ml_dtypes
import numpy as np

from vpto_lowering.simulator import Options, run_module

BF16, F8E4M3, F8E5M2 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2
_FLOATS = {"float32": "f32", "float16": "f16", "bfloat16": "bf16", "float8_e4m3fn": "f8E4M3FN", "float8_e5m2": "f8E5M2"}


class In(NamedTuple):
    """An array that is passed by pointer."""

    array: np.ndarray
    space: str = "ub"
    element: str | None = None


def element_of(dtype):
    dtype = np.dtype(dtype)
    return _FLOATS.get(dtype.name) or f"{'ui' if dtype.kind == 'u' else 'i'}{8 * dtype.itemsize}"


def vreg(dtype):
    return f"!pto.vreg<{256 // np.dtype(dtype).itemsize}x{element_of(dtype)}>"


def i64s(count):
    return ", ".join(["i64"] * count)


def noise(dtype, *shape, seed=0):
    """Return random data: one vector, unless a shape is given. Integers cover their whole range."""
    generator, dtype = np.random.default_rng(seed), np.dtype(dtype)
    shape = shape or 256 // dtype.itemsize
    if dtype.kind in "iu":
        return generator.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    return (generator.standard_normal(shape) * 4).astype(dtype)


def bits(count, seed=0):
    return np.random.default_rng(seed).random(count) < 0.6


def _type_of(value):
    if isinstance(value, In):
        return f"!pto.ptr<{value.element or element_of(value.array.dtype)}, {value.space}>"
    if isinstance(value, np.ndarray):
        return f"!pto.mask<b{2048 // len(value)}>"
    return "index" if isinstance(value, int) else element_of(value.dtype)


def run_text(body, options=None, **arguments):
    """Run `body` as a function. `#5` is an i64 constant and `#5:index` one of that type; `$x` is the type of %x."""
    constants = {}

    def constant(match):
        name = f"%k{match[1].replace('-', 'm')}_{match[2] or 'i64'}"
        constants[name] = f"{name} = arith.constant {match[1]} : {match[2] or 'i64'}"
        return name

    body = re.sub(r"(?<!\w)#(-?[\d.]+)(?::(\w+))?", constant, body)
    body = re.sub(r"\$(\w+)", lambda match: _type_of(arguments[match[1]]), body)
    header = ", ".join(f"%{name}: {_type_of(value)}" for name, value in arguments.items())
    # Put the constants on the first line, so that `body` keeps its line numbers.
    text = f"func.func @test({header}) {{ {' '.join(constants.values())} {body}\nreturn }}"
    plain = {name: value.array if isinstance(value, In) else value for name, value in arguments.items()}
    return run_module(text, plain, Options(**options or {}))


def run_op(name, *operands, gives=(), **attributes):
    """Run one vector op. Bool arrays are masks and other arrays are vectors. `gives` has result dtypes or IR types."""
    arguments, lines, names, types = {}, [], [], []
    for number, operand in enumerate(operands):
        if isinstance(operand, np.ndarray) and operand.dtype != bool:
            arguments[f"a{number}"] = In(operand)
            lines.append(f"%v{number} = pto.vlds %a{number}[#0:index] : $a{number} -> {vreg(operand.dtype)}")
            names.append(f"%v{number}")
            types.append(vreg(operand.dtype))
        else:
            arguments[f"a{number}"] = operand
            names.append(f"%a{number}")
            types.append(f"$a{number}")
    results = [each if isinstance(each, str) else vreg(each) for each in gives]
    attribute_text = ", ".join(f'{key} = "{value}"' for key, value in attributes.items())
    lines.append(
        f'{f"%r:{len(results)} = " * bool(results)}"pto.{name}"({", ".join(names)}) {{{attribute_text}}}'
        f" : ({', '.join(types)}) -> ({', '.join(results)})"
    )
    for number, dtype in enumerate(gives):
        if not isinstance(dtype, str):
            lanes = 256 // np.dtype(dtype).itemsize
            arguments |= {f"r{number}": In(np.zeros(lanes, dtype)), f"m{number}": np.ones(max(lanes, 64), bool)}
            lines.append(
                f"pto.vsts %r#{number}, %r{number}[#0:index], %m{number} : {results[number]}, $r{number}, $m{number}"
            )
    return run_text("pto.vecscope {\n" + "\n".join(lines) + "\n}", **arguments)


def apply(name, *operands, gives=(), **attributes):
    """Run an op, assert no diagnostics, and return its result, or a list of several. A mask has one bool per lane."""
    run = run_op(name, *operands, gives=gives, **attributes)
    assert run.diagnostics == []
    masks = {index: value.data for (op, index), value in run.registers.items() if op.mnemonic == name}
    results = [
        masks[number][:: int(re.search(r"\d+", each)[0]) // 8] if isinstance(each, str) else run[f"r{number}"]
        for number, each in enumerate(gives)
    ]
    return results[0] if len(results) == 1 else results


def codes(run):
    return [(diagnostic.code, diagnostic.span.line) for diagnostic in run.diagnostics]


def assert_same(actual, expected):
    """Assert equal dtypes and values, treating NaNs as equal."""
    assert actual.dtype == expected.dtype
    wide = (each if each.dtype.kind in "iub" else each.astype(np.float64) for each in (actual, expected))
    np.testing.assert_array_equal(*wide)
