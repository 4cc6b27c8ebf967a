"""Layer normalisation along each row, with a weight and a bias for each column."""

import tilelang_dsl as pto

LANES = pto.get_lanes(pto.f32)
EPSILON = 1e-5


@pto.inline_proc
def mean_of_lanes(sums, count):
    """Return the sum of all lanes divided by `count`, broadcast to every lane."""
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    total = pto.vdup(pto.vcadd(sums, every), every)
    return pto.vdiv(total, pto.vbr(count), every)


@pto.vkernel(op="example.layer_norm", dtypes=[(pto.f32, pto.f32, pto.f32, pto.f32)], advanced=True)
def layer_norm(x: pto.Tile, weight: pto.Tile, bias: pto.Tile, y: pto.Tile):
    rows, columns = y.valid_shape
    count = pto.f32(pto.i32(columns))
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    for row in range(0, rows, 1):
        sums = pto.vbr(pto.f32(0.0))
        remaining = columns
        for column in range(0, columns, LANES):
            live, remaining = pto.make_mask(pto.f32, remaining)
            sums = pto.vsel(pto.vadd(sums, pto.vlds(x[row, column:]), live), sums, live)
        mean = mean_of_lanes(sums, count)

        # A second pass keeps the variance accurate when the mean is large.
        squares = pto.vbr(pto.f32(0.0))
        remaining = columns
        for column in range(0, columns, LANES):
            live, remaining = pto.make_mask(pto.f32, remaining)
            centred = pto.vsub(pto.vlds(x[row, column:]), mean, live)
            squares = pto.vsel(pto.vadd(squares, pto.vmul(centred, centred, live), live), squares, live)
        deviation = pto.vsqrt(pto.vadds(mean_of_lanes(squares, count), EPSILON, every), every)

        remaining = columns
        for column in range(0, columns, LANES):
            live, remaining = pto.make_mask(pto.f32, remaining)
            normal = pto.vdiv(pto.vsub(pto.vlds(x[row, column:]), mean, live), deviation, live)
            weighted = pto.vmul(normal, pto.vlds(weight[0, column:]), live)
            pto.vsts(pto.vadd(weighted, pto.vlds(bias[0, column:]), live), y[row, column:], live)
    return
