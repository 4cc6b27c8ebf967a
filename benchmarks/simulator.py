"""Compare the simulator, with all its usual checks on, with plain NumPy that computes the same results.

Times are CPU time, the best of the rounds; the simulator's includes lowering the kernel. Extra memory is the growth of
the peak resident set during the first round, as a multiple of the size of the kernel's arrays.
"""

from __future__ import annotations

import os

# An idle BLAS thread spins, which would count as NumPy's time.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import argparse
import multiprocessing
import resource
import runpy
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import simulator_kernels
from ml_dtypes import bfloat16

Arguments = dict[str, Any]


class Case(NamedTuple):
    kernel: Any
    # Returns the keyword arguments of `simulate`.
    arguments: Callable[[], Arguments]
    # Takes those, and returns the expected outputs by name.
    reference: Callable[..., Arguments]
    # The largest error allowed, as a fraction of an output's largest magnitude.
    tolerance: float = 1e-2


def normal(dtype: Any, *shape: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal(shape, np.float32).astype(dtype)


def by_rows(rows: int, columns: int, dtype: Any, *names: str, **scalars: float) -> Callable[[], Arguments]:
    """Arguments for a kernel whose arrays all have one shape."""
    sizes = {"rows": rows, "columns": columns, "blocks": 32}
    return lambda: {name: normal(dtype, rows, columns, seed=seed) for seed, name in enumerate(names)} | sizes | scalars


def softmax(scores: np.ndarray, scale: float, **_: object) -> Arguments:
    scaled = scores.astype(np.float32) * scale
    powers = np.exp(scaled - scaled.max(1, keepdims=True))
    return {"y": (powers / powers.sum(1, keepdims=True)).astype(scores.dtype)}


def swiglu(gate: np.ndarray, up: np.ndarray, **_: object) -> Arguments:
    x = gate.astype(np.float32)
    return {"y": (x / (1 + np.exp(-x)) * up.astype(np.float32)).astype(gate.dtype)}


def activations(rows: int, columns: int) -> Callable[[], Arguments]:
    given = by_rows(rows, columns, np.float16, "x", epsilon=1e-6, scale=0.03)
    return lambda: given() | {"weight": normal(np.float16, columns, seed=1), "y": np.zeros((rows, columns), np.int8)}


def rmsnorm(x: np.ndarray, weight: np.ndarray, epsilon: float, scale: float, **_: object) -> Arguments:
    wide = x.astype(np.float32)
    factor = 1 / (np.sqrt((wide * wide).mean(1, keepdims=True) + epsilon) * scale)
    return {"y": np.rint(wide * weight.astype(np.float32) * factor).clip(-128, 127).astype(np.int8)}


def matrices(m: int, n: int, k: int) -> Callable[[], Arguments]:
    shapes = {"a": (m, k), "b": (k, n), "c": (m, n)}
    return lambda: (
        {name: normal(np.float16, *shape, seed=seed) for seed, (name, shape) in enumerate(shapes.items())}
        | {"bias": normal(np.float32, n), "m": m, "n": n, "k": k, "blocks": 32}
    )


def gemm(a: np.ndarray, b: np.ndarray, bias: np.ndarray, **_: object) -> Arguments:
    return {"c": np.maximum(a.astype(np.float32) @ b.astype(np.float32) + bias, 0).astype(a.dtype)}


def sequences(heads: int, length: int) -> Callable[[], Arguments]:
    sizes = {"heads": heads, "queries": length, "keys": length, "blocks": 32}
    names = ("q", "k", "v", "out")
    return lambda: {name: normal(np.float16, heads, length, 128, seed=seed) for seed, name in enumerate(names)} | sizes


def attention(q: np.ndarray, k: np.ndarray, v: np.ndarray, **_: object) -> Arguments:
    scores = q.astype(np.float32) @ k.astype(np.float32).transpose(0, 2, 1) * q.shape[2] ** -0.5
    powers = np.exp(scores - scores.max(2, keepdims=True))
    return {"out": (powers @ v.astype(np.float32) / powers.sum(2, keepdims=True)).astype(q.dtype)}


def example(name: str) -> Any:
    return runpy.run_path(str(Path(__file__).parents[1] / "examples" / f"{name}.py"))[name]


CASES = {
    "softmax": Case(simulator_kernels.softmax, by_rows(4099, 4090, np.float16, "scores", "y", scale=0.5), softmax),
    # Every other vector is a tail, with undefined lanes.
    "softmax-short": Case(
        simulator_kernels.softmax, by_rows(65536, 100, np.float16, "scores", "y", scale=0.5), softmax
    ),
    "swiglu": Case(simulator_kernels.swiglu, by_rows(4099, 4090, bfloat16, "gate", "up", "y"), swiglu),
    "rmsnorm": Case(example("rmsnorm"), activations(4096, 4096), rmsnorm),
    "gemm": Case(example("gemm"), matrices(2048, 2048, 2048), gemm),
    "gemm-ragged": Case(example("gemm"), matrices(2051, 1999, 2045), gemm),
    "attention": Case(example("attention"), sequences(4, 2048), attention),
}
# A forked process inherits these without copying them, and its peak resident set starts at its current one.
_arguments: Arguments = {}


def timed(function: Callable[..., Any]) -> tuple[float, Any]:
    start = time.process_time()
    result = function(**_arguments)
    return time.process_time() - start, result


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def measure(name: str, rounds: int) -> str:
    case = CASES[name]
    before = peak_bytes()
    seconds, run = timed(case.kernel.simulate)
    grown = peak_bytes() - before
    assert not run.diagnostics, run.diagnostics
    numpy_seconds, expected = timed(case.reference)
    for output, values in expected.items():
        wanted = values.astype(np.float32)
        error = np.abs(run[output].astype(np.float32).reshape(wanted.shape) - wanted).max()
        assert error <= case.tolerance * np.abs(wanted).max(), f"`{output}` is off by {error}"
    for _ in range(rounds - 1):
        seconds = min(seconds, timed(case.kernel.simulate)[0])
        numpy_seconds = min(numpy_seconds, timed(case.reference)[0])
    data = sum(value.nbytes for value in _arguments.values() if isinstance(value, np.ndarray))
    times = f"{seconds:>7.2f} {numpy_seconds:>8.2f} {seconds / numpy_seconds:>12.1f}"
    return f"{name:14} {run.steps:>11,} {times} {data / 1e6:>8.0f} {grown / data:>13.2f}"


def parse_options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("names", nargs="*", help=f"the cases to run, of {', '.join(CASES)}; the default is all")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.names) - set(CASES):
        parser.error(f"there is no case `{min(unknown)}`")
    return options


def main() -> None:
    options = parse_options(__doc__)
    print(f"{'kernel':14} {'steps':>11} {'CPU s':>7} {'NumPy s':>8} {'times NumPy':>12} {'data MB':>8} extra memory")
    for name in options.names or CASES:
        _arguments.clear()
        _arguments.update(CASES[name].arguments())
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
            print(pool.submit(measure, name, options.rounds).result(), flush=True)


if __name__ == "__main__":
    main()
