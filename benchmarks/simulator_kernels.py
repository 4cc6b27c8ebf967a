"""Kernels for `simulator.py`. Each deals its rows to the blocks, and takes any number of columns up to `COLUMNS`."""

import tilelang_dsl as pto
from tilelang_dsl import EVENT, PIPE, MemorySpace

COLUMNS = 4096
LANES = pto.get_lanes(pto.f32)
GM_F16 = pto.ptr(pto.f16, MemorySpace.GM)
GM_BF16 = pto.ptr(pto.bf16, MemorySpace.GM)
EVEN = pto.VcvtPartMode.EVEN


@pto.inline_proc
def order(first, then):
    pto.set_flag(first, then, EVENT.ID0)
    pto.wait_flag(first, then, EVENT.ID0)


@pto.inline_proc
def load_f32(tile, column):
    halves = pto.vlds(tile[0, column:], dist=pto.VLoadDist.UNPK_B16)
    return pto.vcvt(halves, pto.f32, pto.make_mask(tile.element_type, pto.PAT.ALL), part=EVEN)


@pto.inline_proc
def store_narrowed(value, tile, column, live):
    halves = pto.vcvt(value, tile.element_type, live, rnd=pto.VcvtRoundMode.R, sat=pto.VcvtSatMode.SAT, part=EVEN)
    pto.vsts(halves, tile[0, column:], live, dist=pto.VStoreDist.PK_B32)


@pto.vkernel(op="benchmark.softmax", advanced=True)
def softmax(scores: GM_F16, y: GM_F16, rows: pto.i32, columns: pto.i32, scale: pto.f32):
    """The softmax of each row of scaled scores, as in attention."""
    source = pto.Tile([1, COLUMNS], pto.f16, MemorySpace.UB)
    work = pto.Tile([1, COLUMNS], pto.f32, MemorySpace.UB)
    target = pto.Tile([1, COLUMNS], pto.f16, MemorySpace.UB)
    for row in range(pto.i32(pto.get_block_idx()), rows, pto.i32(pto.get_block_num())):
        pto.mte_gm_ub(pto.addptr(scores, row * columns), source.as_ptr(), 0, 2 * columns, nburst=(1, 0, 0))
        order(PIPE.MTE2, PIPE.V)
        every = pto.make_mask(pto.f32, pto.PAT.ALL)
        peaks = pto.vbr(pto.f32("-inf"))
        left = columns
        for column in range(0, columns, LANES):
            live, left = pto.make_mask(pto.f32, left)
            scaled = pto.vmuls(load_f32(source, column), scale, live)
            peaks = pto.vsel(pto.vmax(peaks, scaled, live), peaks, live)
            pto.vsts(scaled, work[0, column:], live)
        peak = pto.vdup(pto.vcmax(peaks, every), every)
        pto.mem_bar(pto.BarrierType.VV_ALL)
        sums = pto.vbr(pto.f32(0.0))
        left = columns
        for column in range(0, columns, LANES):
            live, left = pto.make_mask(pto.f32, left)
            powers = pto.vexpdif(pto.vlds(work[0, column:]), peak, live, EVEN)
            sums = pto.vadd(sums, powers, every)
            pto.vsts(powers, work[0, column:], live)
        total = pto.vdup(pto.vcadd(sums, every), every)
        pto.mem_bar(pto.BarrierType.VV_ALL)
        left = columns
        for column in range(0, columns, LANES):
            live, left = pto.make_mask(pto.f32, left)
            store_narrowed(pto.vdiv(pto.vlds(work[0, column:]), total, live), target, column, live)
        order(PIPE.V, PIPE.MTE3)
        pto.mte_ub_gm(target.as_ptr(), pto.addptr(y, row * columns), 2 * columns, nburst=(1, 0, 0))
        order(PIPE.MTE3, PIPE.MTE2)


@pto.vkernel(op="benchmark.swiglu", advanced=True)
def swiglu(gate: GM_BF16, up: GM_BF16, y: GM_BF16, rows: pto.i32, columns: pto.i32):
    """y = gate * sigmoid(gate) * up"""
    gates = pto.Tile([1, COLUMNS], pto.bf16, MemorySpace.UB)
    ups = pto.Tile([1, COLUMNS], pto.bf16, MemorySpace.UB)
    target = pto.Tile([1, COLUMNS], pto.bf16, MemorySpace.UB)
    for row in range(pto.i32(pto.get_block_idx()), rows, pto.i32(pto.get_block_num())):
        pto.mte_gm_ub(pto.addptr(gate, row * columns), gates.as_ptr(), 0, 2 * columns, nburst=(1, 0, 0))
        pto.mte_gm_ub(pto.addptr(up, row * columns), ups.as_ptr(), 0, 2 * columns, nburst=(1, 0, 0))
        order(PIPE.MTE2, PIPE.V)
        left = columns
        for column in range(0, columns, LANES):
            live, left = pto.make_mask(pto.f32, left)
            x = load_f32(gates, column)
            gated = pto.vdiv(x, pto.vadds(pto.vexp(pto.vneg(x, live), live), 1.0, live), live)
            store_narrowed(pto.vmul(gated, load_f32(ups, column), live), target, column, live)
        order(PIPE.V, PIPE.MTE3)
        pto.mte_ub_gm(target.as_ptr(), pto.addptr(y, row * columns), 2 * columns, nburst=(1, 0, 0))
        order(PIPE.MTE3, PIPE.MTE2)
