"""Times `vpto_native.pipeline.lower` on a kernel of about 300 ops, and on one ten times as long.

    python benchmarks/lowering.py

Each run has a module fresh from the pybind backend, in a context of its own. The time is the thread's own CPU time.
"""

from __future__ import annotations

import runpy
import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from vpto_native import pipeline

HEAD = """\
import tilelang_dsl as pto

@pto.inline_proc
def smooth(v, live):
    return pto.vmul(pto.vadds(v, pto.f32(1.0), live), pto.vexp(v, live), live)

@pto.vkernel(op="stages", dtypes=[(pto.f32, pto.f32, pto.i32)], advanced=True)
def stages(source: pto.TensorView, target: pto.TensorView, width: pto.i32):
    loaded = pto.Tile([8, 128], pto.f32, pto.MemorySpace.UB)
    made = pto.Tile([8, 128], pto.f32, pto.MemorySpace.UB)
    pitch = source.strides[3] * 4
"""
# A copy in, a loop nest that calls a procedure, and a copy out, with the flags that they need.
STAGE = """\
    pto.copy_gm_to_ubuf(
        src=pto.addptr(source.as_ptr(), {offset}), dst=loaded.as_ptr(),
        n_burst=8, len_burst=512, gm_stride=pitch, ub_stride=512
    )
    pto.set_flag(pto.PIPE.MTE2, pto.PIPE.V, pto.EVENT.ID0)
    pto.wait_flag(pto.PIPE.MTE2, pto.PIPE.V, pto.EVENT.ID0)
    for row in range(8):
        left = width
        for column in range(0, 128, 64):
            live, left = pto.make_mask(pto.f32, left)
            v = smooth(pto.vlds(loaded[row, column:]), live)
            pto.vsts(pto.vmuls(v, pto.f32({offset}.5), live), made[row, column:], live)
    pto.set_flag(pto.PIPE.V, pto.PIPE.MTE3, pto.EVENT.ID0)
    pto.wait_flag(pto.PIPE.V, pto.PIPE.MTE3, pto.EVENT.ID0)
    pto.copy_ubuf_to_gm(
        src=made.as_ptr(), dst=pto.addptr(target.as_ptr(), {offset}),
        n_burst=8, len_burst=512, gm_stride=pitch, ub_stride=512
    )
    pto.pipe_barrier(pto.PIPE.ALL)
"""


def make_kernel(stages: int) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "stages.py")
        file.write_text(HEAD + "".join(STAGE.format(offset=128 * i) for i in range(stages)), encoding="utf-8")
        return runpy.run_path(str(file))["stages"]


def count_ops(kernel: Any) -> int:
    return pipeline.render(kernel.mlir_module().module, generic=True).text.count('"(')


def milliseconds(kernel: Any) -> float:
    module = kernel.mlir_module().module
    start = time.thread_time()
    result = pipeline.lower(module)
    spent = time.thread_time() - start
    assert result.ok, result.diagnostics
    assert not result.diagnostics, result.diagnostics
    return spent * 1000


def main() -> None:
    fixed, per_stage = count_ops(make_kernel(1)), count_ops(make_kernel(3)) - count_ops(make_kernel(2))
    print(f"{'ops':>6} {'median ms':>10} {'best ms':>8} {'us per op':>10}")
    for wanted, runs in ((300, 200), (3000, 30)):
        kernel = make_kernel(1 - (fixed - wanted) // per_stage)
        times, ops = [milliseconds(kernel) for _ in range(runs)], count_ops(kernel)
        median = statistics.median(times)
        print(f"{ops:6} {median:10.2f} {min(times):8.2f} {median * 1000 / ops:10.1f}")


if __name__ == "__main__":
    main()
