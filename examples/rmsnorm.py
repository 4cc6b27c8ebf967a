"""RMSNorm with int8 output: y = round(x / sqrt(mean(x ** 2) + epsilon) * weight / scale), along each row.

The blocks take turns at the rows. A row passes through three pipes:

    GM --MTE2--> `inputs` --V--> `outputs` --MTE3--> GM

Each of those tiles holds two rows, its slots, so the next row loads and the previous one is stored while this one is
computed. Each slot has two flags: its writer tells its reader that it is full, and the reader answers when it is free.
"""

import tilelang_dsl as pto
from tilelang_dsl import EVENT, PIPE, MemorySpace

GM_F16 = pto.ptr(pto.f16, MemorySpace.GM)
GM_I8 = pto.ptr(pto.i8, MemorySpace.GM)
ITEM_BYTES = pto.bytewidth(pto.f16)
LANES = pto.get_lanes(pto.f32)
MAX_COLUMNS = 16384

# One event for each slot.
EVENTS = (EVENT.ID0, EVENT.ID1)
EVEN, NEAREST, SATURATE = pto.VcvtPartMode.EVEN, pto.VcvtRoundMode.R, pto.VcvtSatMode.SAT


@pto.inline_proc
def hand_over(first, then, event):
    """Make the pipe `then` wait until `first` has finished the work issued so far."""
    pto.set_flag(first, then, event)
    pto.wait_flag(first, then, event)


@pto.inline_proc
def load_f32(tile, row, column):
    """The load spreads f16 elements over the even lanes, which `vcvt` then widens."""
    spread = pto.vlds(tile[row, column:], dist=pto.VLoadDist.UNPK_B16)
    return pto.vcvt(spread, pto.f32, pto.make_mask(pto.f16, pto.PAT.ALL), part=EVEN)


@pto.inline_proc
def store_i8(vector, tile, row, column, live):
    """No instruction converts f32 to i8, so go through f16. Rounding to an integer first avoids rounding twice."""
    halves = pto.vcvt(pto.vtrc(vector, live, rnd=NEAREST), pto.f16, live, rnd=NEAREST, sat=SATURATE, part=EVEN)
    quantized = pto.vcvt(halves, pto.i8, pto.make_mask(pto.f16, pto.PAT.ALL), rnd=NEAREST, sat=SATURATE, part=EVEN)
    # The results are in every fourth lane, and the store packs them.
    pto.vsts(quantized, tile[row, column:], live, dist=pto.VStoreDist.PK4_B32)


@pto.inline_proc
def normalize(inputs, weights, outputs, slot, columns, epsilon, scale):
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    # Keep a sum in each lane. Lanes past the row's end are undefined, so `vsel` skips them.
    sums = pto.vbr(pto.f32(0))
    remaining = columns
    for column in range(0, columns, LANES):
        live, remaining = pto.make_mask(pto.f32, remaining)
        x = load_f32(inputs, slot, column)
        sums = pto.vsel(pto.vadd(sums, pto.vmul(x, x, live), live), sums, live)
    # A reduction leaves its result in the first lane, and `vdup` broadcasts it.
    mean = pto.vdiv(pto.vdup(pto.vcadd(sums, every), every), pto.vbr(pto.f32(columns)), every)
    divisor = pto.vmuls(pto.vsqrt(pto.vadds(mean, epsilon, every), every), scale, every)
    factor = pto.vdiv(pto.vbr(pto.f32(1)), divisor, every)

    remaining = columns
    for column in range(0, columns, LANES):
        live, remaining = pto.make_mask(pto.f32, remaining)
        weighted = pto.vmul(load_f32(inputs, slot, column), load_f32(weights, 0, column), live)
        store_i8(pto.vmul(weighted, factor, live), outputs, slot, column, live)


@pto.vkernel(op="example.rmsnorm", advanced=True)
def rmsnorm(x: GM_F16, weight: GM_F16, y: GM_I8, rows: pto.i32, columns: pto.i32, epsilon: pto.f32, scale: pto.f32):
    """`x` and `y` are rows by columns, and `weight` has one element for each column. A unit of `y` is worth `scale`."""
    assert 0 < columns <= MAX_COLUMNS, f"a row has 1 to {MAX_COLUMNS} elements"
    weights = pto.Tile([1, MAX_COLUMNS], pto.f16, MemorySpace.UB)
    inputs = pto.Tile([2, MAX_COLUMNS], pto.f16, MemorySpace.UB)
    outputs = pto.Tile([2, MAX_COLUMNS], pto.i8, MemorySpace.UB)

    pto.mte_gm_ub(weight, weights.as_ptr(), 0, columns * ITEM_BYTES, nburst=(1, 0, 0))
    hand_over(PIPE.MTE2, PIPE.V, EVENTS[0])
    # Every slot starts free.
    for i in pto.static_range(len(EVENTS)):
        pto.set_flag(PIPE.V, PIPE.MTE2, EVENTS[i])
        pto.set_flag(PIPE.MTE3, PIPE.V, EVENTS[i])

    slot = 0
    for row in range(pto.get_block_idx(), rows, pto.get_block_num()):
        event = EVENTS[slot]
        start = int(row) * int(columns)

        pto.wait_flag(PIPE.V, PIPE.MTE2, event)
        loaded = pto.addptr(inputs.as_ptr(), slot * MAX_COLUMNS)
        pto.mte_gm_ub(pto.addptr(x, start), loaded, 0, columns * ITEM_BYTES, nburst=(1, 0, 0))
        hand_over(PIPE.MTE2, PIPE.V, event)

        pto.wait_flag(PIPE.MTE3, PIPE.V, event)
        normalize(inputs, weights, outputs, slot, columns, epsilon, scale)
        pto.set_flag(PIPE.V, PIPE.MTE2, event)
        hand_over(PIPE.V, PIPE.MTE3, event)

        computed = pto.addptr(outputs.as_ptr(), slot * MAX_COLUMNS)
        pto.mte_ub_gm(computed, pto.addptr(y, start), columns, nburst=(1, 0, 0))
        pto.set_flag(PIPE.MTE3, PIPE.V, event)
        slot = 1 - slot

    # Consume the last flags, or the next kernel's waits would pass too early.
    for i in pto.static_range(len(EVENTS)):
        pto.wait_flag(PIPE.V, PIPE.MTE2, EVENTS[i])
        pto.wait_flag(PIPE.MTE3, PIPE.V, EVENTS[i])
