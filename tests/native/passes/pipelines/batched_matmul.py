"""c[i] = a[i] @ b[i] on the cube unit, with two sets of operand buffers that take the steps along K in turn."""

import tilelang_dsl as pto
from tilelang_dsl import EVENT, PIPE, MemorySpace

GM_F16 = pto.ptr(pto.f16, MemorySpace.GM)
GM_F32 = pto.ptr(pto.f32, MemorySpace.GM)
SIZE = 16


@pto.inline_proc
def make_buffers():
    return (
        pto.Tile([SIZE, SIZE], pto.f16, MemorySpace.MAT),
        pto.Tile([SIZE, SIZE], pto.f16, MemorySpace.MAT),
        pto.Tile([SIZE, SIZE], pto.f16, MemorySpace.LEFT),
        pto.Tile([SIZE, SIZE], pto.f16, MemorySpace.RIGHT),
    )


@pto.inline_proc
def stage(source, row_length, tile):
    pto.mte_gm_l1_frac(
        source,
        tile.as_ptr(),
        pto.FractalMode.ND2NZ,
        shape=(SIZE, SIZE),
        src_layout=(row_length * 2,),
        dst_group=(1, 1, SIZE, 0),
        ctrl=(0, False),
    )


@pto.inline_proc
def multiply(a, b, depth, k, buffers, sums, event):
    staged_a, staged_b, left, right = buffers
    pto.wait_flag(PIPE.MTE1, PIPE.MTE2, event)
    stage(pto.addptr(a, k), depth, staged_a)
    stage(pto.addptr(b, k * SIZE), SIZE, staged_b)
    pto.set_flag(PIPE.MTE2, PIPE.MTE1, event)
    pto.wait_flag(PIPE.MTE2, PIPE.MTE1, event)
    pto.wait_flag(PIPE.M, PIPE.MTE1, event)
    pto.mte_l1_l0a(staged_a.as_ptr(), left.as_ptr(), SIZE, SIZE)
    pto.mte_l1_l0b(staged_b.as_ptr(), right.as_ptr(), SIZE, SIZE, transpose=True)
    pto.set_flag(PIPE.MTE1, PIPE.MTE2, event)
    pto.set_flag(PIPE.MTE1, PIPE.M, event)
    pto.wait_flag(PIPE.MTE1, PIPE.M, event)
    if k == 0:
        pto.mad(left.as_ptr(), right.as_ptr(), sums.as_ptr(), SIZE, SIZE, SIZE)
    else:
        pto.mad_acc(left.as_ptr(), right.as_ptr(), sums.as_ptr(), SIZE, SIZE, SIZE)
    pto.set_flag(PIPE.M, PIPE.MTE1, event)


@pto.ckernel(op="test.batched_matmul")
def batched_matmul(a: GM_F16, b: GM_F16, c: GM_F32, batches: pto.i32, depth: pto.i32):
    ping, pong = make_buffers(), make_buffers()
    sums = pto.Tile([SIZE, SIZE], pto.f32, MemorySpace.ACC)
    pto.set_flag(PIPE.MTE1, PIPE.MTE2, EVENT.ID0)
    pto.set_flag(PIPE.MTE1, PIPE.MTE2, EVENT.ID1)
    pto.set_flag(PIPE.M, PIPE.MTE1, EVENT.ID0)
    pto.set_flag(PIPE.M, PIPE.MTE1, EVENT.ID1)
    for batch in range(batches):
        offset = batch * SIZE * depth
        for step in range(depth // SIZE):
            if step % 2 == 0:
                multiply(pto.addptr(a, offset), pto.addptr(b, offset), depth, step * SIZE, ping, sums, EVENT.ID0)
            else:
                multiply(pto.addptr(a, offset), pto.addptr(b, offset), depth, step * SIZE, pong, sums, EVENT.ID1)
        pto.set_flag(PIPE.M, PIPE.FIX, EVENT.ID0)
        pto.wait_flag(PIPE.M, PIPE.FIX, EVENT.ID0)
        pto.mte_l0c_gm(sums.as_ptr(), pto.addptr(c, batch * SIZE * SIZE), SIZE, SIZE, SIZE, SIZE, 0, 0, layout="nz2nd")
        pto.set_flag(PIPE.FIX, PIPE.M, EVENT.ID0)
        pto.wait_flag(PIPE.FIX, PIPE.M, EVENT.ID0)
    pto.wait_flag(PIPE.MTE1, PIPE.MTE2, EVENT.ID0)
    pto.wait_flag(PIPE.MTE1, PIPE.MTE2, EVENT.ID1)
    pto.wait_flag(PIPE.M, PIPE.MTE1, EVENT.ID0)
    pto.wait_flag(PIPE.M, PIPE.MTE1, EVENT.ID1)
