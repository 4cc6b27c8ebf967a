"""Sums each row in chunks. Two pointers swap on every chunk, and a counter guards the waits of the first two."""

import tilelang_dsl as pto
from tilelang_dsl import EVENT, PIPE, MemorySpace

GM_F32 = pto.ptr(pto.f32, MemorySpace.GM)
CHUNK = 128


@pto.vkernel(op="test.row_sums", advanced=True)
def row_sums(x: GM_F32, y: GM_F32, rows: pto.i32, width: pto.i32):
    ping, pong = pto.Tile([1, CHUNK], pto.f32, MemorySpace.UB), pto.Tile([1, CHUNK], pto.f32, MemorySpace.UB)
    sums = pto.Tile([1, 64], pto.f32, MemorySpace.UB)
    current, spare = ping.as_ptr(), pong.as_ptr()
    done = pto.i32(0)
    for row in range(rows):
        if row > 0:
            pto.wait_flag(PIPE.MTE3, PIPE.V, EVENT.ID0)
        pto.vsts(pto.vbr(pto.f32(0.0)), sums[0, 0:], pto.make_mask(pto.f32, pto.PAT.ALL))
        for start in range(0, width, CHUNK):
            count = min(width - pto.i32(start), CHUNK)
            if done >= 2 and done % 2 == 0:
                pto.wait_flag(PIPE.V, PIPE.MTE2, EVENT.ID0)
            if done >= 2 and done % 2 == 1:
                pto.wait_flag(PIPE.V, PIPE.MTE2, EVENT.ID1)
            pto.mte_gm_ub(pto.addptr(x, row * width + start), current, 0, count * 4, nburst=(1, 0, 0))
            pto.set_flag(PIPE.MTE2, PIPE.V, EVENT.ID0)
            pto.wait_flag(PIPE.MTE2, PIPE.V, EVENT.ID0)
            total, left = pto.vlds(sums[0, 0:]), count
            for column in range(0, count, 64):
                live, left = pto.make_mask(pto.f32, left)
                total = pto.vsel(pto.vadd(total, pto.vlds(current, column), live), total, live)
            pto.vsts(total, sums[0, 0:], pto.make_mask(pto.f32, pto.PAT.ALL))
            if done % 2 == 0:
                pto.set_flag(PIPE.V, PIPE.MTE2, EVENT.ID0)
            else:
                pto.set_flag(PIPE.V, PIPE.MTE2, EVENT.ID1)
            current, spare = spare, current
            done = done + 1
        every = pto.make_mask(pto.f32, pto.PAT.ALL)
        pto.vsts(pto.vcadd(pto.vlds(sums[0, 0:]), every), sums[0, 0:], every)
        pto.set_flag(PIPE.V, PIPE.MTE3, EVENT.ID0)
        pto.wait_flag(PIPE.V, PIPE.MTE3, EVENT.ID0)
        pto.mte_ub_gm(sums.as_ptr(), pto.addptr(y, row), 4, nburst=(1, 0, 0))
        if row + 1 < rows:
            pto.set_flag(PIPE.MTE3, PIPE.V, EVENT.ID0)
    if done > 0:
        pto.wait_flag(PIPE.V, PIPE.MTE2, EVENT.ID0)
    if done > 1:
        pto.wait_flag(PIPE.V, PIPE.MTE2, EVENT.ID1)
