"""Flash attention as one mixed kernel: out = softmax(q @ k.T / sqrt(DEPTH)) @ v, for each head.

The blocks take turns at tiles of ROWS queries, and go through the keys in steps of KEYS. A step has four stages:

    cube core     scores = q @ k.T                   to UB, half of the rows to each vector core
    vector cores  weights = exp(scores - peak)       to L1; `peak` is the row's highest score so far
    cube core     product = weights @ v              to UB
    vector cores  result = result * decay + product  `decay` makes up for a rise of the peak

The first two stages run one step ahead of the last two, so all three cores work at once. For that, each buffer between
the cores has two slots, which the steps use in turn.
"""

import math

import tilelang_dsl as pto
from tilelang_dsl import EVENT, PIPE, MemorySpace

GM_F16 = pto.ptr(pto.f16, MemorySpace.GM)
ROWS, KEYS, DEPTH = 128, 128, 128
HALF = ROWS // 2
SCALE = 1 / math.sqrt(DEPTH)
LANES = pto.get_lanes(pto.f32)
ROW_BYTES = DEPTH * pto.bytewidth(pto.f16)
# A fractal of f16 is a square with this side.
FRACTAL = 16

# Signals between the cores. None has to say that a slot is free: each stage waits for the one before it, whose core has
# by then finished reading what the slot held two steps ago.
SCORES_READY, WEIGHTS_READY, PRODUCT_READY = 0, 1, 2
# The cube core adds this to a signal's event to mean the second vector core.
SECOND_CORE = 16
# Flags within a core. Each matmul has its own buffers, so one loads while the other multiplies.
MATMUL_EVENTS = (EVENT.ID0, EVENT.ID1)
SCORES_EVENT, PRODUCT_EVENT = MATMUL_EVENTS
WEIGHTS_EVENT, OUTPUT_EVENT = EVENT.ID0, EVENT.ID1


@pto.inline_proc
def ceil_div(count, unit):
    return (count + unit - 1) // unit


@pto.inline_proc
def row_of(tensor, head, length, row):
    """The address of a row of a tensor that has `length` rows for each head."""
    return pto.addptr(tensor, (head * int(length) + row) * DEPTH)


@pto.inline_proc
def slot_of(tile, slot):
    """The address of the first or the second half of `tile`."""
    rows, columns = tile.shape
    return pto.addptr(tile.as_ptr(), slot * (rows // 2) * columns)


@pto.inline_proc
def hand_over(first, then, event):
    """Make the pipe `then` wait until `first` has finished the work issued so far."""
    pto.set_flag(first, then, event)
    pto.wait_flag(first, then, event)


@pto.inline_proc
def stage(source, target, rows, height):
    """Copy rows from GM to a matrix of `height` rows in L1, in the fractal layout that the cube unit reads."""
    pto.mte_gm_l1_frac(
        source,
        target,
        pto.FractalMode.ND2NZ,
        shape=(rows, DEPTH),
        src_layout=(ROW_BYTES,),
        dst_group=(1, 1, ceil_div(height, FRACTAL) * FRACTAL, 0),
        ctrl=(0, False),
    )


@pto.inline_proc
def multiply(left, right, sums, columns, depth, target, slot, event):
    """Multiply the matrices that MTE1 has just loaded, and give each vector core half of the result's rows."""
    pto.set_flag(PIPE.MTE1, PIPE.MTE2, event)
    hand_over(PIPE.MTE1, PIPE.M, event)
    pto.wait_flag(PIPE.FIX, PIPE.M, event)
    pto.mad(left, right, sums, ROWS, columns, depth)
    pto.set_flag(PIPE.M, PIPE.MTE1, event)
    hand_over(PIPE.M, PIPE.FIX, event)
    pto.mte_l0c_ub(sums, slot_of(target, slot), ROWS, columns, ROWS, target.shape[1], "split_m")
    pto.set_flag(PIPE.FIX, PIPE.M, event)


@pto.inline_proc
def load_scalar(tile, slot, row):
    """One number of `tile`, in every lane."""
    return pto.vlds(tile[slot, row:], dist=pto.VLoadDist.BRC_B32)


@pto.inline_proc
def store_scalar(vector, tile, slot, row, every):
    pto.vsts(vector, tile[slot, row:], every, dist=pto.VStoreDist.ONE_POINT_B32)


@pto.inline_proc
def store_f16(vector, tile, row, column, every):
    """`vcvt` leaves its results in the even lanes, and the store packs them."""
    rounded = pto.vcvt(
        vector, pto.f16, every, rnd=pto.VcvtRoundMode.R, sat=pto.VcvtSatMode.SAT, part=pto.VcvtPartMode.EVEN
    )
    pto.vsts(rounded, tile[row, column:], every, dist=pto.VStoreDist.PK_B32)


@pto.inline_proc
def load_scores(scores, row, column, count):
    """Scaled scores. Those past the first `count` of the row are -inf, so that their weights are 0."""
    live, _ = pto.make_mask(pto.f32, max(count - column, 0))
    return pto.vsel(pto.vmuls(pto.vlds(scores[row, column:]), SCALE, live), pto.vbr(pto.f32("-inf")), live)


@pto.inline_proc
def softmax_step(scores, slot, rows, count, weights, peaks, totals, decays):
    """Turn one step's scores into weights, and update each row's peak and its total of weights."""
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    for row in range(rows):
        low = load_scores(scores, slot * HALF + row, 0, count)
        high = load_scores(scores, slot * HALF + row, LANES, count)
        old_peak = load_scalar(peaks, 0, row)
        peak = pto.vmax(old_peak, pto.vdup(pto.vcmax(pto.vmax(low, high, every), every), every), every)
        decay = pto.vexpdif(old_peak, peak, every, pto.VcvtPartMode.EVEN)
        low = pto.vexpdif(low, peak, every, pto.VcvtPartMode.EVEN)
        high = pto.vexpdif(high, peak, every, pto.VcvtPartMode.EVEN)
        added = pto.vcadd(pto.vadd(low, high, every), every)
        total = pto.vadd(pto.vmul(load_scalar(totals, 0, row), decay, every), added, every)
        store_f16(low, weights, row, 0, every)
        store_f16(high, weights, row, LANES, every)
        store_scalar(peak, peaks, 0, row, every)
        store_scalar(total, totals, 0, row, every)
        store_scalar(decay, decays, slot, row, every)


@pto.inline_proc
def send_weights(weights, target, own):
    """Copy a vector core's rows to L1, from row `own` on. The fractal layout has strips of FRACTAL columns."""
    for column in range(0, KEYS, FRACTAL):
        strip = pto.addptr(target, column * ROWS + own * FRACTAL)
        pto.mte_ub_l1(pto.addptr(weights.as_ptr(), column), strip, 1, nburst=(HALF, KEYS // FRACTAL - 1, 0))


@pto.inline_proc
def reset(result, peaks, totals):
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    zeros = pto.vbr(pto.f32(0))
    pto.vsts(pto.vbr(pto.f32("-inf")), peaks[0, 0:], every)
    pto.vsts(zeros, totals[0, 0:], every)
    for row in range(HALF):
        for column in pto.static_range(0, DEPTH, LANES):
            pto.vsts(zeros, result[row, column:], every)


@pto.inline_proc
def accumulate(result, product, slot, rows, decays):
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    for row in range(rows):
        decay = load_scalar(decays, slot, row)
        for column in pto.static_range(0, DEPTH, LANES):
            kept = pto.vmul(pto.vlds(result[row, column:]), decay, every)
            pto.vsts(pto.vadd(kept, pto.vlds(product[slot * HALF + row, column:]), every), result[row, column:], every)


@pto.inline_proc
def normalize(result, rows, totals, output):
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    for row in range(rows):
        total = load_scalar(totals, 0, row)
        for column in pto.static_range(0, DEPTH, LANES):
            store_f16(pto.vdiv(pto.vlds(result[row, column:]), total, every), output, row, column, every)


@pto.mkernel(op="example.attention")
def attention(q: GM_F16, k: GM_F16, v: GM_F16, out: GM_F16, heads: pto.i32, queries: pto.i32, keys: pto.i32):
    """`q` and `out` are heads by queries by DEPTH, and `k` and `v` are heads by keys by DEPTH."""
    assert KEYS == 2 * LANES, "`softmax_step` takes a row of scores as two vectors"
    assert HALF == LANES, "`reset` takes the rows' peaks as one vector"
    assert keys > 0, "a softmax needs at least one key"
    scores = pto.Tile([2 * HALF, KEYS], pto.f32, MemorySpace.UB)
    staged_weights = pto.Tile([2 * ROWS, KEYS], pto.f16, MemorySpace.MAT)
    product = pto.Tile([2 * HALF, DEPTH], pto.f32, MemorySpace.UB)
    tiles_per_head = ceil_div(int(queries), ROWS)
    tiles = int(heads) * tiles_per_head
    steps = ceil_div(int(keys), KEYS)

    with pto.section("cube"):
        staged_q = pto.Tile([ROWS, DEPTH], pto.f16, MemorySpace.MAT).as_ptr()
        staged_k = pto.Tile([KEYS, DEPTH], pto.f16, MemorySpace.MAT).as_ptr()
        staged_v = pto.Tile([KEYS, DEPTH], pto.f16, MemorySpace.MAT).as_ptr()
        left_q = pto.Tile([ROWS, DEPTH], pto.f16, MemorySpace.LEFT).as_ptr()
        left_weights = pto.Tile([ROWS, KEYS], pto.f16, MemorySpace.LEFT).as_ptr()
        right_k = pto.Tile([DEPTH, KEYS], pto.f16, MemorySpace.RIGHT).as_ptr()
        right_v = pto.Tile([KEYS, DEPTH], pto.f16, MemorySpace.RIGHT).as_ptr()
        score_sums = pto.Tile([ROWS, KEYS], pto.f32, MemorySpace.ACC).as_ptr()
        product_sums = pto.Tile([ROWS, DEPTH], pto.f32, MemorySpace.ACC).as_ptr()

        # Every buffer starts free.
        for i in pto.static_range(len(MATMUL_EVENTS)):
            pto.set_flag(PIPE.MTE1, PIPE.MTE2, MATMUL_EVENTS[i])
            pto.set_flag(PIPE.M, PIPE.MTE1, MATMUL_EVENTS[i])
            pto.set_flag(PIPE.FIX, PIPE.M, MATMUL_EVENTS[i])

        for tile in range(pto.get_block_idx(), tiles, pto.get_block_num()):
            head = tile // tiles_per_head
            top = tile % tiles_per_head * ROWS
            for step in range(steps + 1):
                if step < steps:
                    count = min(keys - step * KEYS, KEYS)
                    pto.wait_flag(PIPE.MTE1, PIPE.MTE2, SCORES_EVENT)
                    if step == 0:
                        # A last tile may have fewer rows. The others are multiplied too, but nothing uses them.
                        stage(row_of(q, head, queries, top), staged_q, min(queries - top, ROWS), ROWS)
                    stage(row_of(k, head, keys, step * KEYS), staged_k, count, count)
                    hand_over(PIPE.MTE2, PIPE.MTE1, SCORES_EVENT)
                    pto.wait_flag(PIPE.M, PIPE.MTE1, SCORES_EVENT)
                    if step == 0:
                        pto.mte_l1_l0a(staged_q, left_q, ROWS, DEPTH)
                    # The cube unit expects the right operand transposed, which `k` already is.
                    pto.mte_l1_l0b(staged_k, right_k, DEPTH, count)
                    multiply(left_q, right_k, score_sums, count, DEPTH, scores, step % 2, SCORES_EVENT)
                    pto.set_intra_block(PIPE.FIX, SCORES_READY)
                    pto.set_intra_block(PIPE.FIX, SCORES_READY + SECOND_CORE)
                if step > 0:
                    last = step - 1
                    count = min(keys - last * KEYS, KEYS)
                    pto.wait_flag(PIPE.MTE1, PIPE.MTE2, PRODUCT_EVENT)
                    stage(row_of(v, head, keys, last * KEYS), staged_v, count, count)
                    hand_over(PIPE.MTE2, PIPE.MTE1, PRODUCT_EVENT)
                    pto.wait_flag(PIPE.M, PIPE.MTE1, PRODUCT_EVENT)
                    pto.mte_l1_l0b(staged_v, right_v, count, DEPTH, transpose=True)
                    pto.wait_intra_core(PIPE.MTE1, WEIGHTS_READY)
                    pto.wait_intra_core(PIPE.MTE1, WEIGHTS_READY + SECOND_CORE)
                    pto.mte_l1_l0a(slot_of(staged_weights, last % 2), left_weights, ROWS, count)
                    multiply(left_weights, right_v, product_sums, DEPTH, count, product, last % 2, PRODUCT_EVENT)
                    pto.set_intra_block(PIPE.FIX, PRODUCT_READY)
                    pto.set_intra_block(PIPE.FIX, PRODUCT_READY + SECOND_CORE)

        # Consume the last flags, or the next kernel's waits would pass too early.
        for i in pto.static_range(len(MATMUL_EVENTS)):
            pto.wait_flag(PIPE.MTE1, PIPE.MTE2, MATMUL_EVENTS[i])
            pto.wait_flag(PIPE.M, PIPE.MTE1, MATMUL_EVENTS[i])
            pto.wait_flag(PIPE.FIX, PIPE.M, MATMUL_EVENTS[i])

    with pto.section("vector"):
        weights = pto.Tile([HALF, KEYS], pto.f16, MemorySpace.UB)
        result = pto.Tile([HALF, DEPTH], pto.f32, MemorySpace.UB)
        output = pto.Tile([HALF, DEPTH], pto.f16, MemorySpace.UB)
        # One number for each row. A decay is used a step later, so the decays have two slots.
        peaks = pto.Tile([1, HALF], pto.f32, MemorySpace.UB)
        totals = pto.Tile([1, HALF], pto.f32, MemorySpace.UB)
        decays = pto.Tile([2, HALF], pto.f32, MemorySpace.UB)
        own = int(pto.get_subblock_idx()) * HALF

        pto.set_flag(PIPE.MTE3, PIPE.V, WEIGHTS_EVENT)
        pto.set_flag(PIPE.MTE3, PIPE.V, OUTPUT_EVENT)
        for tile in range(pto.get_block_idx(), tiles, pto.get_block_num()):
            head = tile // tiles_per_head
            top = tile % tiles_per_head * ROWS + own
            rows = min(max(queries - top, 0), HALF)
            reset(result, peaks, totals)
            for step in range(steps + 1):
                if step < steps:
                    count = min(keys - step * KEYS, KEYS)
                    pto.wait_intra_core(PIPE.V, SCORES_READY)
                    pto.wait_flag(PIPE.MTE3, PIPE.V, WEIGHTS_EVENT)
                    softmax_step(scores, step % 2, rows, count, weights, peaks, totals, decays)
                    hand_over(PIPE.V, PIPE.MTE3, WEIGHTS_EVENT)
                    send_weights(weights, slot_of(staged_weights, step % 2), own)
                    pto.set_flag(PIPE.MTE3, PIPE.V, WEIGHTS_EVENT)
                    pto.set_intra_block(PIPE.MTE3, WEIGHTS_READY)
                if step > 0:
                    pto.wait_intra_core(PIPE.V, PRODUCT_READY)
                    accumulate(result, product, (step - 1) % 2, rows, decays)

            pto.wait_flag(PIPE.MTE3, PIPE.V, OUTPUT_EVENT)
            normalize(result, rows, totals, output)
            hand_over(PIPE.V, PIPE.MTE3, OUTPUT_EVENT)
            if rows > 0:
                pto.mte_ub_gm(output.as_ptr(), row_of(out, head, queries, top), rows * ROW_BYTES, nburst=(1, 0, 0))
            pto.set_flag(PIPE.MTE3, PIPE.V, OUTPUT_EVENT)
        pto.wait_flag(PIPE.MTE3, PIPE.V, WEIGHTS_EVENT)
        pto.wait_flag(PIPE.MTE3, PIPE.V, OUTPUT_EVENT)
