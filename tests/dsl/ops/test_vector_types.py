"""The types that vector ops take by the manual of ptoas 0.60, from the source to the simulated result."""

import numpy as np
import pytest

import tilelang_dsl as pto
from markers import check
from vpto_text import assert_same, noise


def loaded(dtype):
    return f"pto.vlds(x[0, 0:]).astype(pto.{dtype})"


def pointer(dtype):
    return f"pto.castptr(y.as_ptr(), pto.ptr(pto.{dtype}, pto.MemorySpace.UB))"


B8, B16, B32 = (f"pto.pset_b{bits}(pto.PAT.ALL)" for bits in (8, 16, 32))
PK4 = f"pto.vsts({loaded('i8')}, {pointer('i8')}, 0, {{}}, dist=pto.VStoreDist.PK4_B32)"


@pytest.mark.parametrize(
    "line",
    [
        PK4.format(B32),
        PK4.format(B8),
        PK4.format(B16) + "  # error[mask-width] a b32 mask",
        f"pto.vsts({loaded('i8')}, {pointer('i8')}, 0, {B32})  # error[mask-width] a b8 mask",
        f"_ = pto.vmul({loaded('bf16')}, {loaded('bf16')}, {B16})",
        f"_ = pto.vmul({loaded('i8')}, {loaded('i8')}, {B8})  # error[element-type]",
        f"_ = pto.vgather2({pointer('i8')}, {loaded('ui32')}, {B16})  # error[type-mismatch] 16-bit",
        f"_ = pto.vgather2({pointer('i8')}, {loaded('ui16')}, {B8})  # error[mask-width] a b16 mask",
        f"_ = pto.vgather2({pointer('f32')}, {loaded('ui16')}, {B32})  # error[type-mismatch] 32-bit",
        f"_ = pto.vgather2({pointer('i8')}, {loaded('ui8')}, {B8})  # warning[undocumented-type] 16-bit offsets",
        f"pto.vscatter({loaded('f16')}, {pointer('f16')}, {loaded('ui32')}, {B16})  # error[type-mismatch] 16-bit",
        f"pto.vscatter({loaded('f32')}, {pointer('f32')}, {loaded('ui16')}, {B32})  # error[type-mismatch] 32-bit",
        f"pto.vscatter({loaded('i8')}, {pointer('i8')}, {loaded('ui16')}, {B8})  # error[mask-width] a b16 mask",
        f"_ = pto.vabs({loaded('si16')}, {B16})",
        f"_ = pto.vabs({loaded('ui16')}, {B16})  # warning[undocumented-type] 'ui16'",
        f"_ = pto.vcmax({loaded('bf16')}, {B16})  # warning[undocumented-type] 'bf16'",
        f"_ = pto.vmov({loaded('f32')}, {B32})",
        f"pto.vbitsort({pointer('f32')}, x.as_ptr(), x.as_ptr(), 256)  # error[operand-range] 0 to 255",
    ],
)
def test_calls(line):
    check(line)


@pto.vkernel(op="quantise", dtypes=[(pto.i32, pto.ui8)])
def quantise(x: pto.Tile, y: pto.Tile):
    live, _ = pto.make_mask(pto.i32, 50)
    narrow = pto.vcvt(pto.vlds(x[0, 0:]), pto.ui8, live, sat=pto.VcvtSatMode.SAT, part=pto.VcvtPartMode.P0)
    pto.vsts(narrow, y[0, 0:], live, dist=pto.VStoreDist.PK4_B32)


def test_the_standard_store_of_bytes():
    x, y = np.arange(64, dtype=np.int32)[None] * 8 - 40, np.ones((1, 64), np.uint8)
    quantise.simulate(x=x, y=y)
    assert_same(y, np.where(np.arange(64) < 50, x.clip(0, 255), 1).astype(np.uint8))


@pto.vkernel(op="look_up", dtypes=[(pto.ui8, pto.ui16, pto.ui16)], advanced=True)
def look_up(table: pto.Tile, at: pto.Tile, y: pto.Tile):
    offsets = pto.vlds(at[0, 0:])
    pto.vscatter(pto.vgather2(table.as_ptr(), offsets, 100), y.as_ptr(), offsets, 100)


def test_a_widening_gather_and_a_16_bit_scatter():
    table, y = noise(np.uint8, 1, 512), np.zeros((1, 512), np.uint16)
    at = np.random.default_rng(0).permutation(512)[None, :128].astype(np.uint16)
    look_up.simulate(table=table, at=at, y=y)
    assert_same(y, (table * np.isin(np.arange(512), at[0, :100])).astype(np.uint16))
