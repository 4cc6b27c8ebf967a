import json

import pytest

KERNELS = """\
import tilelang_dsl as pto

@pto.vkernel(op="pto.tneg", dtypes=[(pto.f32, pto.f32)])
def general(x: pto.Tile, y: pto.Tile):
    return

@pto.vkernel(op="pto.tneg", dtypes=[(pto.f16, pto.f16)])
def halves(x: pto.Tile, y: pto.Tile):
    return

@pto.vkernel(op="pto.tfill", constraints=[lambda mode, x: mode == "fast" and x.valid_shape[1] == 48])
def fill(source: pto.TensorView, x: pto.Tile, value: pto.i32):
    return
"""


@pytest.fixture(autouse=True)
def kernels(write):
    write("kernels/negate.py", KERNELS)


def test_it_names_the_selected_kernel_and_says_why_the_others_are_rejected(vpto):
    done = vpto("select", "kernels", "pto.tneg", "f32:8x8", "f32:8x8")
    assert (done.status, done.err) == (0, "")
    assert done.out.splitlines() == [
        "selected  general  kernels/negate.py:4",
        "          its types and constraints fit, and no other matching kernel has as high a priority",
        "rejected  halves  kernels/negate.py:8",
        "          no dtype signature matched (f32, f32)",
    ]


@pytest.mark.parametrize(("mode", "valid", "status"), [("fast", 48, 0), ("slow", 48, 1), ("fast", 64, 1)])
def test_constraints_see_operands_and_attributes(vpto, mode, valid, status):
    operands = ["f32:1x1x1x8x64:gm", f"f32:8x64/8x{valid}", '{"kind": "scalar", "dtype": "i32"}']
    done = vpto(
        "select", "kernels", "tfill", *operands, "--context-attrs", json.dumps({"mode": mode}), "--format", "json"
    )
    assert done.status == status
    assert [(row["name"], row["selected"]) for row in json.loads(done.out)] == [("fill", status == 0)]


@pytest.mark.parametrize(
    "arguments",
    [
        ["nowhere", "pto.tneg"],
        ["kernels", "pto.tnothing"],
        ["kernels", "pto.tneg", "f33:8x8"],
        ["kernels", "pto.tneg", "f32:0x8"],
        ["kernels", "pto.tneg", "{"],
        ["kernels", "pto.tneg", "--context-attrs", "[]"],
        ["kernels", "pto.tneg", "--context-attrs", "{"],
    ],
)
def test_bad_input_gives_one_line(vpto, arguments):
    done = vpto("select", *arguments)
    assert (done.status, done.out, len(done.err.splitlines())) == (2, "", 1)
