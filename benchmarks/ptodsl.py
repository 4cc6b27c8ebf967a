"""Compares the time to a PTODSL file's diagnostics with a bare trace and ptoas run, and prints one JSON object.

    python benchmarks/ptodsl.py [--ptoas PATH] [--python PATH] [--repeats N]

Cold is `vpto-lsp check --execute` against a new interpreter that traces, and then ptoas. Warm is a save that changes
the kernel, against a trace in a running interpreter, and then ptoas. The CPU time is the whole machine's, since ptoas
does not run as our child, so the machine must be quiet. It needs Linux.
"""

from __future__ import annotations

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from vpto_frontend.targets import Options
from vpto_lowering.ptodsl.compiling.compiler import compile_kernel
from vpto_lowering.ptodsl.compiling.units import compile_flags, split_units
from vpto_lowering.ptodsl.interpreter import find_python
from vpto_lowering.ptodsl.tracing.tracer import Tracer
from vpto_lowering.targets.ptoas import find_program

KERNEL = """\
from ptodsl import pto


@pto.jit(target="a5", insert_sync={insert_sync})
def polynomial(x: pto.ptr(pto.f32, "gm")):
    view = pto.make_tensor_view(x, shape=[8, 64], strides=[64, 1])
    value = pto.alloc_tile(shape=[8, 64], dtype=pto.f32)
    total = pto.alloc_tile(shape=[8, 64], dtype=pto.f32)
    pto.tile.load(view, value)
    total.fill({edit}.0)
    for term in pto.static_range({terms}):
        pto.tile.mul(total, value, total)
        pto.tile.adds(total, float(term), total)
    pto.tile.store(total, view)
"""
# The number of terms, and whether ptoas inserts flags. Without them the kernel has warnings, which must be located.
CASES = {"small": (1, True), "large": (24, True), "small_with_warnings": (1, False), "large_with_warnings": (24, False)}
# Traces the file once for each line of input.
BARE_TRACE = """\
import runpy, sys
for _ in sys.stdin:
    str(runpy.run_path(sys.argv[1])["polynomial"].compile().mlir_module())
    print(flush=True)
"""


def busy_seconds() -> float:
    user, nice, system = map(int, Path("/proc/stat").read_text().split()[1:4])
    return (user + nice + system) / os.sysconf("SC_CLK_TCK")


def measure(work: Callable[[], object], repeats: int) -> tuple[float, float]:
    """Return the best wall time and CPU time, since noise only adds."""
    samples = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), busy_seconds()
        work()
        samples.append((time.perf_counter() - wall, busy_seconds() - cpu))
    return min(wall for wall, _ in samples), min(cpu for _, cpu in samples)


def measure_case(path: Path, case: tuple[int, bool], python: str, ptoas: str, repeats: int) -> dict[str, float]:
    edits, options = itertools.count(), Options("vpto", ptoas)

    def edit() -> str:
        path.write_text(KERNEL.format(terms=case[0], insert_sync=case[1], edit=next(edits)))
        return str(path)

    trace = [python, "-B", "-c", BARE_TRACE, edit()]
    check = [sys.executable, "-m", "vpto_lsp", "check", "--execute", "--python", python, "--ptoas", ptoas, str(path)]
    with Tracer(python) as tracer, subprocess.Popen(trace, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as running:
        [kernel] = tracer.trace(str(path)).kernels
        compiled = compile_kernel(kernel, options)
        if not (kernel.ir and compiled.output) or bool(compiled.diagnostics) == case[1]:
            sys.exit(f"unexpected diagnostics: {kernel.diagnostics + compiled.diagnostics}")
        unit = path.with_suffix(".pto")
        unit.write_text(split_units(kernel.ir.text, "vpto")[0].text)
        assemble = [ptoas, *compile_flags(kernel), "--emit-vpto", str(unit), "-o", os.devnull]

        def bare_cold() -> None:
            subprocess.run(trace, input=b"\n", stdout=subprocess.DEVNULL, check=True)
            subprocess.run(assemble, check=True)

        def bare_warm() -> None:
            assert running.stdin
            assert running.stdout
            os.write(running.stdin.fileno(), b"\n")
            running.stdout.readline()
            subprocess.run(assemble, check=True)

        def save(*, origins: bool) -> None:
            compile_kernel(tracer.trace(edit()).kernels[0], options, origins=origins)

        bare_warm()
        cold, warm = measure(bare_cold, repeats), measure(bare_warm, repeats)
        ours = {
            "cold": (measure(lambda: subprocess.run(check, capture_output=True, check=True), repeats), cold),
            "warm": (measure(lambda: save(origins=False), repeats), warm),
            "warm_with_mapped_ir": (measure(lambda: save(origins=True), repeats), warm),
        }
    figures = {"bare_cold": cold[0], "bare_warm": warm[0]}
    for name, ((wall, cpu), bare) in ours.items():
        figures |= {f"{name}_ratio": wall / bare[0], f"{name}_cpu_ratio": cpu / bare[1]}
    return {name: round(figure, 2) for name, figure in figures.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ptoas", help="ptoas 0.60; the default is found as for `build`")
    parser.add_argument("--python", help="an interpreter that imports ptodsl; the default is that of ptoas")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    ptoas = find_program(options.ptoas)
    with tempfile.TemporaryDirectory() as scratch:
        arguments = options.python or find_python(ptoas), ptoas, options.repeats
        print(json.dumps({name: measure_case(Path(scratch, "k.py"), case, *arguments) for name, case in CASES.items()}))


if __name__ == "__main__":
    main()
