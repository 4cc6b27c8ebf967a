"""y = gain * x + offset, on a tile whose width need not be a whole number of vectors."""

import tilelang_dsl as pto


@pto.vkernel(op="example.affine", dtypes=[(pto.f32, pto.f32, pto.f32, pto.f32), (pto.f16, pto.f16, pto.f16, pto.f16)])
def affine(x: pto.Tile, gain: pto.AnyFloat, offset: pto.AnyFloat, y: pto.Tile):
    dtype = y.element_type
    rows, columns = y.valid_shape
    for row in range(0, rows, 1):
        remaining = columns
        for column in range(0, columns, pto.get_lanes(dtype)):
            # The mask enables only the elements that remain, so the last store stops at the row's end.
            live, remaining = pto.make_mask(dtype, remaining)
            scaled = pto.vmuls(pto.vlds(x[row, column:]), gain, live)
            pto.vsts(pto.vadds(scaled, offset, live), y[row, column:], live)
    return
