"""Flash attention as one mixed kernel. The cube core runs one step ahead of the vector cores, in two slots."""

import tilelang_dsl as pto
from tilelang_dsl import EVENT, PIPE, MemorySpace

ROWS, KEYS, DEPTH = 32, 64, 64
HALF = ROWS // 2
GM_F16, GM_F32 = pto.ptr(pto.f16, MemorySpace.GM), pto.ptr(pto.f32, MemorySpace.GM)
# Each signal has one event for each slot.
SCORES_READY, SCORES_FREE, WEIGHTS_READY, WEIGHTS_FREE, PRODUCT_READY, PRODUCT_FREE = range(0, 12, 2)


@pto.inline_proc
def hand_over(first, then):
    pto.set_flag(first, then, EVENT.ID0)
    pto.wait_flag(first, then, EVENT.ID0)


@pto.inline_proc
def stage(source, tile):
    rows, columns = tile.shape
    pto.mte_gm_l1_frac(
        source,
        tile.as_ptr(),
        pto.FractalMode.ND2NZ,
        shape=(rows, columns),
        src_layout=(2 * columns,),
        dst_group=(1, 1, rows, 0),
        ctrl=(0, False),
    )
    hand_over(PIPE.MTE2, PIPE.MTE1)


@pto.inline_proc
def multiply(first, second, transpose, left, right, sums):
    pto.mte_l1_l0a(first, left.as_ptr(), ROWS, 64)
    pto.mte_l1_l0b(second.as_ptr(), right.as_ptr(), 64, 64, transpose=transpose)
    hand_over(PIPE.MTE1, PIPE.MTE2)
    hand_over(PIPE.MTE1, PIPE.M)
    hand_over(PIPE.FIX, PIPE.M)
    pto.mad(left.as_ptr(), right.as_ptr(), sums.as_ptr(), ROWS, 64, 64)
    hand_over(PIPE.M, PIPE.MTE1)
    hand_over(PIPE.M, PIPE.FIX)


@pto.inline_proc
def softmax_step(scores, slot, peaks, totals, scales, weights):
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    for row in range(HALF):
        score, old_peak = pto.vlds(scores[slot * HALF + row, 0:]), pto.vlds(peaks[row, 0:])
        peak = pto.vmax(old_peak, pto.vdup(pto.vcmax(score, every), every), every)
        weight = pto.vexp(pto.vsub(score, peak, every), every)
        scale = pto.vexp(pto.vsub(old_peak, peak, every), every)
        total = pto.vmul(pto.vlds(totals[row, 0:]), scale, every)
        pto.vsts(pto.vadd(total, pto.vdup(pto.vcadd(weight, every), every), every), totals[row, 0:], every)
        pto.vsts(peak, peaks[row, 0:], every)
        pto.vsts(scale, scales[slot * HALF + row, 0:], every)
        narrow = pto.vcvt(
            weight, pto.f16, every, rnd=pto.VcvtRoundMode.R, sat=pto.VcvtSatMode.SAT, part=pto.VcvtPartMode.EVEN
        )
        pto.vsts(narrow, weights[row, 0:], every, dist=pto.VStoreDist.PK_B32)


@pto.mkernel(op="test.attention")
def attention(q: GM_F16, k: GM_F16, v: GM_F16, out: GM_F32, queries: pto.i32, keys: pto.i32):
    scores = pto.Tile([2 * HALF, KEYS], pto.f32, MemorySpace.UB)
    shared_weights = pto.Tile([2 * ROWS, KEYS], pto.f16, MemorySpace.MAT)
    product = pto.Tile([2 * HALF, DEPTH], pto.f32, MemorySpace.UB)
    first, stride = int(pto.get_block_idx()) * ROWS, int(pto.get_block_num()) * ROWS
    steps = int(keys) // KEYS

    with pto.section("cube"):
        staged_q = pto.Tile([ROWS, DEPTH], pto.f16, MemorySpace.MAT)
        staged = pto.Tile([KEYS, DEPTH], pto.f16, MemorySpace.MAT)
        left = pto.Tile([ROWS, 64], pto.f16, MemorySpace.LEFT)
        right = pto.Tile([64, 64], pto.f16, MemorySpace.RIGHT)
        sums = pto.Tile([ROWS, 64], pto.f32, MemorySpace.ACC)
        for slot in range(2):
            pto.set_intra_block(PIPE.FIX, WEIGHTS_FREE + slot)
            pto.set_intra_block(PIPE.FIX, WEIGHTS_FREE + slot + 16)
        for top in range(first, queries, stride):
            stage(pto.addptr(q, top * DEPTH), staged_q)
            for step in range(steps + 1):
                if step < steps:
                    slot = step % 2
                    stage(pto.addptr(k, step * KEYS * DEPTH), staged)
                    multiply(staged_q.as_ptr(), staged, False, left, right, sums)
                    pto.wait_intra_core(PIPE.FIX, SCORES_FREE + slot)
                    pto.wait_intra_core(PIPE.FIX, SCORES_FREE + slot + 16)
                    target = pto.addptr(scores.as_ptr(), slot * HALF * KEYS)
                    pto.mte_l0c_ub(sums.as_ptr(), target, ROWS, KEYS, ROWS, KEYS, "split_m")
                    pto.set_intra_block(PIPE.FIX, SCORES_READY + slot)
                    pto.set_intra_block(PIPE.FIX, SCORES_READY + slot + 16)
                if step > 0:
                    slot = (step - 1) % 2
                    stage(pto.addptr(v, (step - 1) * KEYS * DEPTH), staged)
                    pto.wait_intra_core(PIPE.MTE1, WEIGHTS_READY + slot)
                    pto.wait_intra_core(PIPE.MTE1, WEIGHTS_READY + slot + 16)
                    multiply(pto.addptr(shared_weights.as_ptr(), slot * ROWS * KEYS), staged, True, left, right, sums)
                    pto.set_intra_block(PIPE.FIX, WEIGHTS_FREE + slot)
                    pto.set_intra_block(PIPE.FIX, WEIGHTS_FREE + slot + 16)
                    pto.wait_intra_core(PIPE.FIX, PRODUCT_FREE + slot)
                    pto.wait_intra_core(PIPE.FIX, PRODUCT_FREE + slot + 16)
                    target = pto.addptr(product.as_ptr(), slot * HALF * DEPTH)
                    pto.mte_l0c_ub(sums.as_ptr(), target, ROWS, DEPTH, ROWS, DEPTH, "split_m")
                    pto.set_intra_block(PIPE.FIX, PRODUCT_READY + slot)
                    pto.set_intra_block(PIPE.FIX, PRODUCT_READY + slot + 16)
        for slot in range(2):
            pto.wait_intra_core(PIPE.FIX, SCORES_FREE + slot)
            pto.wait_intra_core(PIPE.FIX, SCORES_FREE + slot + 16)
            pto.wait_intra_core(PIPE.FIX, PRODUCT_FREE + slot)
            pto.wait_intra_core(PIPE.FIX, PRODUCT_FREE + slot + 16)

    with pto.section("vector"):
        peaks = pto.Tile([HALF, 64], pto.f32, MemorySpace.UB)
        totals = pto.Tile([HALF, 64], pto.f32, MemorySpace.UB)
        scales = pto.Tile([2 * HALF, 64], pto.f32, MemorySpace.UB)
        weights = pto.Tile([HALF, KEYS], pto.f16, MemorySpace.UB)
        result = pto.Tile([HALF, DEPTH], pto.f32, MemorySpace.UB)
        own = int(pto.get_subblock_idx()) * HALF
        every = pto.make_mask(pto.f32, pto.PAT.ALL)
        for slot in range(2):
            pto.set_intra_block(PIPE.MTE3, SCORES_FREE + slot)
            pto.set_intra_block(PIPE.MTE3, PRODUCT_FREE + slot)
        for top in range(first, queries, stride):
            for row in range(HALF):
                pto.vsts(pto.vbr(pto.f32(-1e30)), peaks[row, 0:], every)
                pto.vsts(pto.vbr(pto.f32(0)), totals[row, 0:], every)
                pto.vsts(pto.vbr(pto.f32(0)), result[row, 0:], every)
            for step in range(steps + 1):
                if step < steps:
                    slot = step % 2
                    pto.wait_intra_core(PIPE.V, SCORES_READY + slot)
                    softmax_step(scores, slot, peaks, totals, scales, weights)
                    hand_over(PIPE.V, PIPE.MTE3)
                    pto.set_intra_block(PIPE.MTE3, SCORES_FREE + slot)
                    pto.wait_intra_core(PIPE.MTE3, WEIGHTS_FREE + slot)
                    for column in range(0, KEYS, 16):
                        strip = pto.addptr(shared_weights.as_ptr(), (slot * KEYS + column) * ROWS + own * 16)
                        pto.mte_ub_l1(pto.addptr(weights.as_ptr(), column), strip, 1, nburst=(HALF, KEYS // 16 - 1, 0))
                    pto.set_intra_block(PIPE.MTE3, WEIGHTS_READY + slot)
                    hand_over(PIPE.MTE3, PIPE.V)
                if step > 0:
                    slot = (step - 1) % 2
                    pto.wait_intra_core(PIPE.V, PRODUCT_READY + slot)
                    for row in range(HALF):
                        scaled = pto.vmul(pto.vlds(result[row, 0:]), pto.vlds(scales[slot * HALF + row, 0:]), every)
                        added = pto.vadd(scaled, pto.vlds(product[slot * HALF + row, 0:]), every)
                        pto.vsts(added, result[row, 0:], every)
                    hand_over(PIPE.V, PIPE.MTE3)
                    pto.set_intra_block(PIPE.MTE3, PRODUCT_FREE + slot)
            for row in range(HALF):
                pto.vsts(pto.vdiv(pto.vlds(result[row, 0:]), pto.vlds(totals[row, 0:]), every), result[row, 0:], every)
            hand_over(PIPE.V, PIPE.MTE3)
            size = 4 * DEPTH
            pto.mte_ub_gm(result.as_ptr(), pto.addptr(out, (top + own) * DEPTH), size, nburst=(HALF, size, size))
            hand_over(PIPE.MTE3, PIPE.V)
        for slot in range(2):
            pto.wait_intra_core(PIPE.MTE3, WEIGHTS_FREE + slot)
