import textwrap

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import tilelang_dsl as pto
from kernels import analysed, kernel_text, lower
from lowering.authoring.programs import LANES, PARAMETERS, PROCEDURE, ROWS, PythonMachine, PythonTile, bodies
from vpto_lowering.simulator import Options, run_kernel

DTYPES = (pto.f32, pto.f32, pto.i32, pto.i32, pto.i32, pto.f32)
SOURCE = np.arange(ROWS * LANES, dtype=np.float32).reshape(ROWS, LANES) % 23 - 11


def outputs():
    return np.zeros((ROWS, LANES), np.float32), np.zeros(8, np.int32)


@settings(max_examples=60, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck))
@given(bodies, st.integers(-50, 50), st.integers(-3, 50))
def test_generated_kernels_lower_alike_and_compute_what_python_computes(body, a, b):
    kernel = analysed(kernel_text(body, PARAMETERS, before=PROCEDURE), DTYPES, x=(ROWS, LANES), y=(ROWS, LANES))
    lower(kernel)

    names, (wanted_tile, wanted_words) = {"pto": PythonMachine}, outputs()
    exec(f"{PROCEDURE}\ndef kernel(x, y, out, a, b, f):\n{textwrap.indent(body, '    ')}", names)
    names["kernel"](PythonTile(SOURCE), wanted_tile, wanted_words, a, b, 1.5)

    tile, words = outputs()
    run = run_kernel(kernel, {"x": SOURCE.copy(), "y": tile, "out": words, "a": a, "b": b, "f": 1.5}, Options())
    assert not run.errors
    np.testing.assert_array_equal(words, wanted_words)
    np.testing.assert_array_equal(tile, wanted_tile)
