"""y = |x|, row by row. Each iteration prefetches the next row into the other half of a tile."""

import tilelang_dsl as pto
from tilelang_dsl import EVENT, PIPE, MemorySpace

GM_F32 = pto.ptr(pto.f32, MemorySpace.GM)
MAX_WIDTH = 256


@pto.inline_proc
def fetch(x, inputs, row, width):
    slot = pto.addptr(inputs.as_ptr(), row % 2 * MAX_WIDTH)
    if row % 2 == 0:
        pto.wait_flag(PIPE.V, PIPE.MTE2, EVENT.ID0)
    else:
        pto.wait_flag(PIPE.V, PIPE.MTE2, EVENT.ID1)
    pto.mte_gm_ub(pto.addptr(x, row * width), slot, 0, width * 4, nburst=(1, 0, 0))
    if row % 2 == 0:
        pto.set_flag(PIPE.MTE2, PIPE.V, EVENT.ID0)
    else:
        pto.set_flag(PIPE.MTE2, PIPE.V, EVENT.ID1)


@pto.vkernel(op="test.prefetch", advanced=True)
def prefetch(x: GM_F32, y: GM_F32, rows: pto.i32, width: pto.i32):
    inputs = pto.Tile([2, MAX_WIDTH], pto.f32, MemorySpace.UB)
    outputs = pto.Tile([2, MAX_WIDTH], pto.f32, MemorySpace.UB)
    pto.set_flag(PIPE.V, PIPE.MTE2, EVENT.ID0)
    pto.set_flag(PIPE.V, PIPE.MTE2, EVENT.ID1)
    pto.set_flag(PIPE.MTE3, PIPE.V, EVENT.ID0)
    pto.set_flag(PIPE.MTE3, PIPE.V, EVENT.ID1)
    if rows > 0:
        fetch(x, inputs, 0, width)
    for row in range(rows):
        if row + 1 < rows:
            fetch(x, inputs, row + 1, width)
        half = row % 2
        if half == 0:
            pto.wait_flag(PIPE.MTE2, PIPE.V, EVENT.ID0)
            pto.wait_flag(PIPE.MTE3, PIPE.V, EVENT.ID0)
        else:
            pto.wait_flag(PIPE.MTE2, PIPE.V, EVENT.ID1)
            pto.wait_flag(PIPE.MTE3, PIPE.V, EVENT.ID1)
        left = width
        for column in range(0, width, 64):
            live, left = pto.make_mask(pto.f32, left)
            pto.vsts(pto.vabs(pto.vlds(inputs[half, column:]), live), outputs[half, column:], live)
        pto.set_flag(PIPE.V, PIPE.MTE3, EVENT.ID0)
        pto.wait_flag(PIPE.V, PIPE.MTE3, EVENT.ID0)
        result = pto.addptr(outputs.as_ptr(), half * MAX_WIDTH)
        pto.mte_ub_gm(result, pto.addptr(y, row * width), width * 4, nburst=(1, 0, 0))
        if half == 0:
            pto.set_flag(PIPE.V, PIPE.MTE2, EVENT.ID0)
            pto.set_flag(PIPE.MTE3, PIPE.V, EVENT.ID0)
        else:
            pto.set_flag(PIPE.V, PIPE.MTE2, EVENT.ID1)
            pto.set_flag(PIPE.MTE3, PIPE.V, EVENT.ID1)
    pto.wait_flag(PIPE.V, PIPE.MTE2, EVENT.ID0)
    pto.wait_flag(PIPE.V, PIPE.MTE2, EVENT.ID1)
    pto.wait_flag(PIPE.MTE3, PIPE.V, EVENT.ID0)
    pto.wait_flag(PIPE.MTE3, PIPE.V, EVENT.ID1)
