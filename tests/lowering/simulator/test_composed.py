"""Calls that the front end expands to several ops, compared with Python's arithmetic."""

import itertools

import numpy as np
import pytest

import tilelang_dsl as pto
from vpto_text import assert_same, noise

T = pto.TypeVar("T")
INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32]
BINARY_OPS = ("vdiv", "vmod", "vaddrelu", "vsubrelu")
UNARY_OPS = ("vbcnt", "vcls", "vmov", "vrec", "vrsqrt")
SCALAR_OPS = ("vsubs", "vdivs", "vands", "vors", "vxors")
# The last lanes of each row are inactive, and must come out zero.
INACTIVE = 3


def slots(names):
    return {"ops": list(names), "templates": {"core": {name: name for name in names}}}


@pto.vkernel(dtypes=[(T, T, T)], **slots(BINARY_OPS))
def binary(a: pto.Tile, b: pto.Tile, y: pto.Tile):
    live, _ = pto.make_mask(y.element_type, y.shape[1] - INACTIVE)
    for row in range(y.shape[0]):
        result = pto.tpl("core", pto.vlds(a[row, 0:]), pto.vlds(b[row, 0:]), live)
        pto.vsts(result, y[row, 0:], pto.make_mask(y.element_type, pto.PAT.ALL))


@pto.vkernel(dtypes=[(T, T)], **slots(UNARY_OPS))
def unary(a: pto.Tile, y: pto.Tile):
    live, _ = pto.make_mask(y.element_type, y.shape[1] - INACTIVE)
    for row in range(y.shape[0]):
        pto.vsts(pto.tpl("core", pto.vlds(a[row, 0:]), live), y[row, 0:], pto.make_mask(y.element_type, pto.PAT.ALL))


@pto.vkernel(dtypes=[(T, T, T)], **slots(SCALAR_OPS))
def with_scalar(a: pto.Tile, b: pto.AnyType, y: pto.Tile):
    live, _ = pto.make_mask(y.element_type, y.shape[1] - INACTIVE)
    pto.vsts(pto.tpl("core", pto.vlds(a[0, 0:]), b, live), y[0, 0:], pto.make_mask(y.element_type, pto.PAT.ALL))


def rows(values, dtype, fill):
    """Lay `values` out in the active lanes of as many rows as they need. Integers wrap."""
    active = 256 // np.dtype(dtype).itemsize - INACTIVE
    filled = np.resize(np.array(values).astype(dtype), (-(-len(values) // active), active))
    return np.pad(filled, ((0, 0), (0, INACTIVE)), constant_values=fill)


def edge_cases(dtype):
    least, most = np.iinfo(dtype).min, np.iinfo(dtype).max
    near = [centre + step for centre in (least, least // 2, 0, most // 2, most) for step in range(-2, 3)]
    return [value for value in (*near, -7, 7, 2**24 + 1, *noise(dtype, 5).tolist()) if least <= value <= most]


def truncating(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize(("op", "reference"), [("vdiv", truncating), ("vmod", int.__mod__)])
def test_integer_division_edge_cases(op, reference, dtype):
    pairs = list(itertools.product(edge_cases(dtype), repeat=2))
    a, b = (rows(side, dtype, 1) for side in zip(*pairs, strict=True))
    run = binary.simulate(op=op, a=a, b=b)
    assert_same(run["y"], rows([reference(*pair) if pair[1] else -1 for pair in pairs], dtype, 0))
    assert run.diagnostics == []


def leading_sign_bits(text):
    return len(text) - len(text.lstrip(text[0])) - 1


@pytest.mark.parametrize("dtype", INTEGERS)
@pytest.mark.parametrize(("op", "reference"), [("vbcnt", lambda text: text.count("1")), ("vcls", leading_sign_bits)])
def test_counting_bits(op, reference, dtype):
    width = np.iinfo(dtype).bits
    values = [*edge_cases(dtype), *(sign << shift for sign in (1, -1) for shift in range(width))]
    expected = [reference(format(value % 2**width, f"0{width}b")) for value in values]
    assert_same(unary.simulate(op=op, a=rows(values, dtype, 1))["y"], rows(expected, dtype, 0))


@pytest.mark.parametrize(
    ("kernel", "op", "dtype", "reference"),
    [
        (unary, "vmov", np.float32, lambda a, _: a),
        (unary, "vrec", np.float16, lambda a, _: 1 / a),
        (unary, "vrsqrt", np.float32, lambda a, _: 1 / np.sqrt(a)),
        (binary, "vaddrelu", np.int16, lambda a, b: (a + b).clip(0)),
        (binary, "vsubrelu", np.float32, lambda a, b: (a - b).clip(0)),
        (with_scalar, "vsubs", np.uint8, np.subtract),
        (with_scalar, "vdivs", np.float16, np.divide),
        (with_scalar, "vands", np.uint32, np.bitwise_and),
        (with_scalar, "vors", np.int8, np.bitwise_or),
        (with_scalar, "vxors", np.int32, np.bitwise_xor),
    ],
)
def test_other_expansions(kernel, op, dtype, reference):
    a, b = abs(noise(dtype)[None]), noise(dtype, seed=1)[None]
    b = b[0, 0] if kernel is with_scalar else b
    expected = reference(a, b)
    expected[:, -INACTIVE:] = 0
    assert_same(kernel.simulate(op=op, a=a, **({} if kernel is unary else {"b": b}))["y"], expected)
