"""c = relu(a @ b + bias) on the cube unit, for row-major matrices in GM of any size, on any number of blocks.

The blocks take turns at the tiles of `c`, and sum each tile over K in steps. A step passes through three pipes:

    GM --MTE2--> L1 --MTE1--> LEFT and RIGHT --M--> ACC

L1, LEFT and RIGHT each have two buffers, which the steps use in turn ("ping-pong"), so all three pipes work at once.
Each buffer has two flags: its writer tells its reader that it is full, and the reader answers when it is free again.
"""

import tilelang_dsl as pto
from tilelang_dsl import EVENT, PIPE, MemorySpace

GM_F16 = pto.ptr(pto.f16, MemorySpace.GM)
GM_F32 = pto.ptr(pto.f32, MemorySpace.GM)
ITEM_BYTES = pto.bytewidth(pto.f16)
BIAS_BYTES = pto.bytewidth(pto.f32)

# Two buffers of TILE_K by TILE_N fill the 64 KiB of RIGHT.
TILE_M, TILE_N, TILE_K = 256, 256, 64
FRACTAL_ROWS = 16
BLOCK_BYTES = 32

# One event for each of the two buffers, and one for the biases. The accumulator's flags are between other pipes.
EVENTS = (EVENT.ID0, EVENT.ID1, EVENT.ID2)
BIAS_EVENT = EVENTS[2]
SUMS_EVENT = EVENT.ID0


@pto.inline_proc
def ceil_div(count, unit):
    return (count + unit - 1) // unit


@pto.inline_proc
def padded(rows):
    """The height of a matrix on chip, which is a whole number of fractals."""
    return ceil_div(rows, FRACTAL_ROWS) * FRACTAL_ROWS


@pto.inline_proc
def hand_over(first, then, event):
    """Make the pipe `then` wait until `first` has finished the work issued so far."""
    pto.set_flag(first, then, event)
    pto.wait_flag(first, then, event)


@pto.inline_proc
def stage(source, row_length, target, rows, columns):
    """Copy part of a matrix from GM to L1, converting it to the fractal layout that the cube unit reads."""
    pto.mte_gm_l1_frac(
        source,
        target,
        pto.FractalMode.ND2NZ,
        shape=(rows, columns),
        src_layout=(row_length * ITEM_BYTES,),
        dst_group=(1, 1, padded(rows), 0),
        ctrl=(0, False),
    )


@pto.inline_proc
def load_bias(source, staged, table, columns):
    """Copy a tile's biases to the bias table. The only way there is through L1."""
    size = columns * BIAS_BYTES
    pto.wait_flag(PIPE.MTE1, PIPE.MTE2, BIAS_EVENT)
    pto.mte_gm_l1(source, staged, size, nburst=(1, 0, 0))
    hand_over(PIPE.MTE2, PIPE.MTE1, BIAS_EVENT)
    pto.wait_flag(PIPE.M, PIPE.MTE1, BIAS_EVENT)
    pto.mte_l1_bt(staged, table, ceil_div(size, BLOCK_BYTES), nburst=(1, 0, 0))
    pto.set_flag(PIPE.MTE1, PIPE.MTE2, BIAS_EVENT)


@pto.inline_proc
def store(sums, target, row_length, rows, columns):
    """Copy a tile from the accumulator to GM. On the way, it goes through ReLU and is rounded to f16."""
    pto.mte_l0c_gm(
        sums,
        target,
        m=rows,
        n=columns,
        src_stride=padded(rows),
        dst_stride=row_length,
        sid=0,
        l2_cache_ctrl=0,
        pre_quant=(1.0, "f32_f16"),
        pre_relu=("normal_relu", None, None),
        layout="nz2nd",
        sat="sat",
    )


@pto.ckernel(op="example.gemm", dtypes=[(pto.f16, pto.f16, pto.f32, pto.f16, pto.i32, pto.i32, pto.i32)])
def gemm(a: GM_F16, b: GM_F16, bias: GM_F32, c: GM_F16, m: pto.i32, n: pto.i32, k: pto.i32):
    """`a` is m by k, `b` is k by n, and `bias` has n elements."""
    assert k > 0, "only a matmul can put the biases in the accumulator"
    staged_a = pto.Tile([2 * TILE_M, TILE_K], pto.f16, MemorySpace.MAT)
    staged_b = pto.Tile([2 * TILE_K, TILE_N], pto.f16, MemorySpace.MAT)
    lefts = pto.Tile([2 * TILE_M, TILE_K], pto.f16, MemorySpace.LEFT)
    rights = pto.Tile([2 * TILE_K, TILE_N], pto.f16, MemorySpace.RIGHT)
    staged_bias = pto.Tile([1, TILE_N], pto.f32, MemorySpace.MAT).as_ptr()
    bias_table = pto.Tile([1, TILE_N], pto.f32, MemorySpace.BIAS).as_ptr()
    sums = pto.Tile([TILE_M, TILE_N], pto.f32, MemorySpace.ACC).as_ptr()

    # Every buffer starts free.
    for i in pto.static_range(len(EVENTS)):
        pto.set_flag(PIPE.MTE1, PIPE.MTE2, EVENTS[i])
        pto.set_flag(PIPE.M, PIPE.MTE1, EVENTS[i])
    pto.set_flag(PIPE.FIX, PIPE.M, SUMS_EVENT)

    tiles_across = ceil_div(n, TILE_N)
    for tile in range(pto.get_block_idx(), ceil_div(m, TILE_M) * tiles_across, pto.get_block_num()):
        top = tile // tiles_across * TILE_M
        first = tile % tiles_across * TILE_N
        rows = min(m - top, TILE_M)
        columns = min(n - first, TILE_N)
        load_bias(pto.addptr(bias, first), staged_bias, bias_table, columns)
        pto.wait_flag(PIPE.FIX, PIPE.M, SUMS_EVENT)

        for step in range(ceil_div(k, TILE_K)):
            start = step * TILE_K
            depth = min(k - start, TILE_K)
            side = step % 2
            event = EVENTS[side]
            a_l1 = pto.addptr(staged_a.as_ptr(), side * TILE_M * TILE_K)
            b_l1 = pto.addptr(staged_b.as_ptr(), side * TILE_K * TILE_N)
            left = pto.addptr(lefts.as_ptr(), side * TILE_M * TILE_K)
            right = pto.addptr(rights.as_ptr(), side * TILE_K * TILE_N)

            pto.wait_flag(PIPE.MTE1, PIPE.MTE2, event)
            stage(pto.addptr(a, top * k + start), k, a_l1, rows, depth)
            stage(pto.addptr(b, start * n + first), n, b_l1, depth, columns)
            hand_over(PIPE.MTE2, PIPE.MTE1, event)

            pto.wait_flag(PIPE.M, PIPE.MTE1, event)
            pto.mte_l1_l0a(a_l1, left, rows, depth)
            # The cube unit expects the right operand transposed.
            pto.mte_l1_l0b(b_l1, right, depth, columns, transpose=True)
            pto.set_flag(PIPE.MTE1, PIPE.MTE2, event)
            hand_over(PIPE.MTE1, PIPE.M, event)

            # Without `disable_gemv`, a tile of one row would need another layout in LEFT.
            if step == 0:
                pto.mad_bias(left, right, sums, bias_table, rows, columns, depth, disable_gemv=True)
            else:
                pto.mad_acc(left, right, sums, rows, columns, depth, disable_gemv=True)
            pto.set_flag(PIPE.M, PIPE.MTE1, event)

        pto.set_flag(PIPE.M, PIPE.MTE1, BIAS_EVENT)
        hand_over(PIPE.M, PIPE.FIX, SUMS_EVENT)
        store(sums, pto.addptr(c, top * n + first), n, rows, columns)
        pto.set_flag(PIPE.FIX, PIPE.M, SUMS_EVENT)

    # Consume the last flags, or the next kernel's waits would pass too early.
    for i in pto.static_range(len(EVENTS)):
        pto.wait_flag(PIPE.MTE1, PIPE.MTE2, EVENTS[i])
        pto.wait_flag(PIPE.M, PIPE.MTE1, EVENTS[i])
    pto.wait_flag(PIPE.FIX, PIPE.M, SUMS_EVENT)
    return
