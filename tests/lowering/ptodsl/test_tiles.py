"""What is read from traced IR, and how it changes a run. The IR here is in the format that ptodsl and ptoas print."""

import re

import numpy as np
import pytest

from vpto_frontend.diagnostics import Diagnostic, Span
from vpto_lowering.ptodsl.compiling.miscompiles import known_miscompiles
from vpto_lowering.ptodsl.compiling.tiles import parameter_limits
from vpto_lowering.ptodsl.model import CompiledKernel, Listing, TracedKernel
from vpto_lowering.ptodsl.simulation import run_compiled
from vpto_lowering.simulator import ArgumentError, Options

TILE = "!pto.tile_buf<vec, 4x64xf32, valid=?x?>"
PARTITION = "!pto.partition_tensor_view<?x?xf32>"
LOAD = f"pto.tload ins(%part : {PARTITION}) outs(%tile : {TILE})"
NEGATE = f"pto.tneg ins(%tile : {TILE}) outs(%tile : {TILE})"
ALLOCATE = f"%tile = pto.alloc_tile valid_row = %rows valid_col = %cols : {TILE}"
NAME = Span("k.py", 1, 4, 1, 5)


def listing(body):
    """A function around `body`. A line of it that ends with `// 7` comes from line 7 of the source."""
    lines = [
        "func.func @k(%arg0: !pto.ptr<ui32, gm>, %arg1: i32, %arg2: i32) attributes {pto.entry} {",
        *(f"  %c{number} = arith.constant {number} : index" for number in (0, 1, 64)),
        "  %rows = arith.index_cast %arg1 : i32 to index",
        "  %cols = arith.index_cast %arg2 : i32 to index",
        *(f"  {line}" for line in body),
        "  return",
        "}",
    ]
    origins = [tuple(Span("k.py", int(it), 0, int(it), 9) for it in re.findall(r"// (\d+)$", line)) for line in lines]
    return Listing("".join(line.partition(" //")[0] + "\n" for line in lines), tuple(origins))


def traced(*body):
    return TracedKernel("k", NAME, NAME, ("x", "rows", "cols"), ir=listing(body), symbol="k")


def warned_lines(*body, version="0.60"):
    return [each.span.line for each in known_miscompiles(traced(*body), version)]


def load(stride, height="%rows", op=LOAD):
    return (
        f"%view = pto.make_tensor_view %arg0, shape = [%rows, %cols], strides = [{stride}, %c1] : !pto.view // 2",
        f"%part = pto.partition_view %view, offsets = [%c0, %c0], sizes = [{height}, %cols] : !pto.view // 3",
        ALLOCATE,
        f"{op} // 3",
    )


def test_a_run_time_stride_is_reported_once_on_its_view():
    [warning] = known_miscompiles(traced(*load("%cols"), f"{LOAD} // 4"), "0.60")
    assert (warning.code, warning.severity, warning.span.line) == ("ptoas-miscompile", "warning", 2)
    assert [note.span.line for note in warning.related] == [3]
    assert warned_lines(*load("%cols"), version="0.59") == []


@pytest.mark.parametrize(
    ("body", "lines"),
    [
        (load("%c64"), []),
        (("%wide = arith.muli %c64, %c64 : index", *load("%wide")), []),
        (("%wide = arith.muli %c64, %cols : index", *load("%wide")), [2]),
        (load("%cols", height="%c1"), []),
        (load("%cols", op=LOAD.replace("4x64", "1x64")), []),
        (load("%cols", op=NEGATE), []),
        (load("%cols", op=LOAD.replace("vec,", "mat,")), []),
        (load("%rows", op=LOAD.replace("vec,", "mat,")), [2]),
    ],
)
def test_a_stride_is_reported_only_if_losing_it_matters(body, lines):
    assert warned_lines(*body) == lines


@pytest.mark.parametrize(
    ("extents", "use", "lines"),
    [
        ("%c1, %cols", NEGATE, [5]),
        ("%cols, %cols", NEGATE, [5]),
        ("%again, %cols", NEGATE, []),
        ("%c1, %cols", f"%p = pto.tile_buf_addr %tile : {TILE}", []),
    ],
)
def test_a_new_valid_shape_is_reported_if_a_tile_op_needs_it(extents, use, lines):
    again = "%again = arith.index_cast %arg1 : i32 to index"
    assert warned_lines(ALLOCATE, NEGATE, again, f"pto.set_validshape %tile, {extents} : {TILE} // 5", use) == lines


def test_a_parameter_is_limited_by_the_smallest_tile_that_is_always_used():
    small = ALLOCATE.replace("4x64", "2x128"), NEGATE
    guarded = "scf.if %fits {", f"  {ALLOCATE.replace('4x64', '1x8')}", f"  {NEGATE}", "}"
    limits = parameter_limits(traced(ALLOCATE, NEGATE, *guarded, *small))
    assert {name: limit.maximum for name, limit in limits.items()} == {"rows": 2, "cols": 64}


def compiled(source, offset="%c0"):
    """For each row, store a vector on line 8 and load it back on line 9."""
    vector, pointer = "!pto.vreg<64xui32>", "!pto.ptr<ui32, ub>"
    output = (
        "%zero = arith.constant 0 : i64",
        f"%ub = pto.castptr %zero : i64 -> {pointer}",
        "%seven = arith.constant 7 : i32",
        "%word = builtin.unrealized_conversion_cast %seven : i32 to ui32",
        "pto.store_scalar %word, %arg0[%c0] : !pto.ptr<ui32, gm>, ui32",
        "pto.vecscope {",
        '%all = pto.pset_b32 "PAT_ALL" : !pto.mask<b32>',
        f"%v = pto.vbr %word : ui32 -> {vector}",
        "scf.for %row = %c0 to %rows step %c1 {",
        f"pto.vsts %v, %ub[{offset}], %all : {vector}, {pointer}, !pto.mask<b32> // 8",
        f"%back = pto.vlds %ub[%c0] : {pointer} -> {vector} // 9",
        "}",
        "}",
    )
    return CompiledKernel(traced(*source), output=listing(output), version="0.60")


def reported(run):
    return [(each.code, each.severity, each.span.line) for each in run.diagnostics]


WITH_TILE_OP = f"{ALLOCATE} // 6", f"{NEGATE} // 8"
BY_HAND = "pto.vsts %v, %ub[%c0], %all // 8", "%back = pto.vlds %ub[%c0] // 9"


def test_only_code_that_the_user_wrote_needs_a_mem_bar():
    assert reported(run_compiled(compiled(BY_HAND), {"rows": 1})) == [("missing-mem-bar", "warning", 9)]
    assert reported(run_compiled(compiled(WITH_TILE_OP), {"rows": 1})) == []


@pytest.mark.parametrize(("source", "severity"), [(BY_HAND, "error"), (WITH_TILE_OP, "warning")])
def test_a_misaligned_access_in_a_template_is_only_a_warning(source, severity):
    assert ("misaligned-access", severity, 8) in reported(run_compiled(compiled(source, "%c1"), {"rows": 1}))


@pytest.mark.parametrize("seed", range(3))
def test_omitted_sizes_stay_within_the_tiles(seed):
    run = run_compiled(compiled(WITH_TILE_OP), options=Options(seed=seed))
    assert max(run.drawn["rows"], *(each.sizes["rows"] for each in run.coverage.trials)) == 4


def test_a_given_size_beyond_its_tile_is_reported():
    assert reported(run_compiled(compiled(WITH_TILE_OP), [None, 4, 64])) == []
    run = run_compiled(compiled(WITH_TILE_OP), [None, 4, np.int32(65)])
    assert reported(run) == [("out-of-bounds-access", "warning", 6)]
    assert "`cols` is 65" in run.diagnostics[0].message


def test_a_pointer_takes_integers_of_either_signedness_but_not_of_another_width():
    x = np.zeros(2, np.int32)
    run_compiled(compiled(WITH_TILE_OP), [x, 1, 1])
    assert x.tolist() == [7, 0]
    with pytest.raises(ArgumentError, match="`x`"):
        run_compiled(compiled(WITH_TILE_OP), [np.zeros(2, np.int64), 1, 1])


def test_a_kernel_that_cannot_be_simulated_gives_an_error():
    reason = Diagnostic("not-simulated", "SIMT", NAME, "warning")
    run = run_compiled(CompiledKernel(traced(), (reason,), unsupported=reason))
    assert (reported(run), run.finished) == ([("not-simulated", "error", 1)], False)
