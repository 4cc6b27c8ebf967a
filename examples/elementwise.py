"""One body for several ops and element types. The selected op decides which call fills the slot `combine`."""

import tilelang_dsl as pto

CALLS = {"example.add": "vadd", "example.sub": "vsub", "example.mul": "vmul", "example.max": "vmax"}


@pto.vkernel(
    ops=list(CALLS),
    dtypes=[(dtype, dtype, dtype) for dtype in (pto.f32, pto.f16, pto.i32)],
    templates={"combine": CALLS},
)
def elementwise(a: pto.Tile, b: pto.Tile, out: pto.Tile):
    dtype = out.element_type
    rows, columns = out.valid_shape
    for row in range(0, rows, 1):
        remaining = columns
        for column in range(0, columns, pto.get_lanes(dtype)):
            live, remaining = pto.make_mask(dtype, remaining)
            combined = pto.tpl("combine", pto.vlds(a[row, column:]), pto.vlds(b[row, column:]), live)
            pto.vsts(combined, out[row, column:], live)
    return
