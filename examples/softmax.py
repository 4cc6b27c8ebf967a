"""Softmax along each row, of any width."""

import tilelang_dsl as pto

LANES = pto.get_lanes(pto.f32)


@pto.vkernel(op="example.softmax", dtypes=[(pto.f32, pto.f32)], advanced=True)
def softmax(x: pto.Tile, y: pto.Tile):
    rows, columns = y.valid_shape
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    for row in range(0, rows, 1):
        # Keep a running maximum in each lane. Lanes past the row's end are undefined, so `vsel` skips them.
        peaks = pto.vbr(pto.f32("-inf"))
        remaining = columns
        for column in range(0, columns, LANES):
            live, remaining = pto.make_mask(pto.f32, remaining)
            peaks = pto.vsel(pto.vmax(peaks, pto.vlds(x[row, column:]), live), peaks, live)
        # A reduction leaves its result in the first lane, and `vdup` broadcasts it.
        peak = pto.vdup(pto.vcmax(peaks, every), every)

        # Subtracting the maximum keeps the exponentials from overflowing.
        sums = pto.vbr(pto.f32(0.0))
        remaining = columns
        for column in range(0, columns, LANES):
            live, remaining = pto.make_mask(pto.f32, remaining)
            powers = pto.vexp(pto.vsub(pto.vlds(x[row, column:]), peak, live), live)
            sums = pto.vsel(pto.vadd(sums, powers, live), sums, live)
        total = pto.vdup(pto.vcadd(sums, every), every)

        remaining = columns
        for column in range(0, columns, LANES):
            live, remaining = pto.make_mask(pto.f32, remaining)
            powers = pto.vexp(pto.vsub(pto.vlds(x[row, column:]), peak, live), live)
            pto.vsts(pto.vdiv(powers, total, live), y[row, column:], live)
    return
