"""c = a @ b on the cube unit, for row-major matrices in GM. It accumulates over K, STEP columns at a time."""

import tilelang_dsl as pto
from tilelang_dsl import EVENT, PIPE, MemorySpace

M, N, K = 32, 48, 256
STEP = 64
ITEM_BYTES = pto.bytewidth(pto.f16)
GM_F16 = pto.ptr(pto.f16, MemorySpace.GM)
GM_F32 = pto.ptr(pto.f32, MemorySpace.GM)


@pto.inline_proc
def hand_over(first, then):
    """Make the pipe `then` wait until `first` has finished the work issued so far."""
    pto.set_flag(first, then, EVENT.ID0)
    pto.wait_flag(first, then, EVENT.ID0)


@pto.inline_proc
def stage(source, row_length, tile):
    """Load a tile in L1 from rows in GM, converting to the fractal layout that the cube unit reads."""
    rows, columns = tile.shape
    pto.mte_gm_l1_frac(
        source,
        tile.as_ptr(),
        pto.FractalMode.ND2NZ,
        shape=(rows, columns),
        src_layout=(row_length * ITEM_BYTES,),
        dst_group=(1, 1, rows, 0),
        ctrl=(0, False),
    )


@pto.ckernel(op="example.matmul", dtypes=[(pto.f16, pto.f16, pto.f32)])
def matmul(a: GM_F16, b: GM_F16, c: GM_F32):
    staged_a = pto.Tile([M, STEP], pto.f16, MemorySpace.MAT)
    staged_b = pto.Tile([STEP, N], pto.f16, MemorySpace.MAT)
    left = pto.Tile([M, STEP], pto.f16, MemorySpace.LEFT)
    right = pto.Tile([STEP, N], pto.f16, MemorySpace.RIGHT)
    sums = pto.Tile([M, N], pto.f32, MemorySpace.ACC)

    for k in range(0, K, STEP):
        stage(pto.addptr(a, k), K, staged_a)
        stage(pto.addptr(b, k * N), N, staged_b)
        hand_over(PIPE.MTE2, PIPE.MTE1)

        pto.mte_l1_l0a(staged_a.as_ptr(), left.as_ptr(), M, STEP)
        # The cube unit expects the right operand transposed.
        pto.mte_l1_l0b(staged_b.as_ptr(), right.as_ptr(), STEP, N, transpose=True)
        hand_over(PIPE.MTE1, PIPE.M)
        hand_over(PIPE.MTE1, PIPE.MTE2)  # The next iteration may now overwrite L1.

        if k == 0:
            pto.mad(left.as_ptr(), right.as_ptr(), sums.as_ptr(), M, N, STEP)
        else:
            pto.mad_acc(left.as_ptr(), right.as_ptr(), sums.as_ptr(), M, N, STEP)
        hand_over(PIPE.M, PIPE.MTE1)  # It may now overwrite `left` and `right` too.

    hand_over(PIPE.M, PIPE.FIX)
    pto.mte_l0c_gm(sums.as_ptr(), c, M, N, M, N, 0, 0, layout="nz2nd")
    pto.pipe_barrier(PIPE.ALL)
    return
