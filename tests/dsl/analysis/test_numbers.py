"""Warnings about numbers that change when they are converted. `x` and `y` are f32 tiles, and `n` is an i32."""

import pytest

from kernels import analysed, kernel_text
from markers import check
from vpto_frontend import hir

PROLOGUE = """
GIB = 1024**3
byte, half, unsigned = pto.i8(n), pto.f16(n), pto.ui32(n)
bytes_ = pto.castptr(y.as_ptr(), pto.ptr(pto.i8, pto.MemorySpace.UB))
words = pto.castptr(y.as_ptr(), pto.ptr(pto.ui32, pto.MemorySpace.UB))
"""
LOSSY = "  # warning[lossy-conversion]"


@pytest.mark.parametrize(
    "code",
    [
        f"r = n + 2 * GIB{LOSSY} 2147483648 does not fit in i32",
        f"r = pto.i32(2 * GIB){LOSSY} 0x80000000",
        f"r: pto.i8 = 10 * 100{LOSSY}",
        f"r = pto.vbr(4 * GIB){LOSSY}",
        f"r, _ = pto.make_mask(pto.f32, 2 * GIB){LOSSY}",
        f"r = n >> 32{LOSSY} no defined result",
        f"r = pto.i64(n) < GIB * GIB * 8{LOSSY}",
        f"pto.store_scalar(words, 0, 1 - 2){LOSSY}",
        f"for i in range(300):\n    pto.store_scalar(bytes_, i, i){LOSSY} `i` may be 299",
        f"for i in range(n):\n    r = byte + i{LOSSY} is not known to fit",
        f"for i in range(n):\n    r = n + i * GIB{LOSSY}",
        f"for i in range(n):\n    pto.store_scalar(words, 0, i - 1){LOSSY} may be -1",
        f"at = 0\nfor i in range(8):\n    r = n + at{LOSSY}\n    at += GIB",
        f"at = 1\nfor i in range(31):\n    at *= 2\nr = n + at{LOSSY} may be 2147483648",
        f"at = 1\nfor i in range(32):\n    r = n + at{LOSSY} may be 2147483648\n    at += at",
        f"at = 0\nfor i in range(300):\n    for j in range(300):\n        at += 30000\nr = n + at{LOSSY}",
        f"at = 0\nfor i in range(8):\n    at += GIB // 8\nr = n + at * 2{LOSSY}",
        f"r = half * 100000{LOSSY} becomes inf",
        f"r = half + 1e-12{LOSSY} becomes 0",
        f"r = half + 2049{LOSSY} becomes 2048",
        f"r = half if n else 1e6{LOSSY}",
        f"r = pto.f16(1e6){LOSSY}",
        f"r = pto.f32(1e6) * half{LOSSY}",
        f"r = pto.vadds(pto.vlds(x[0, 0:]).astype(pto.f16), 1e5, pto.pset_b16(pto.PAT.ALL)){LOSSY}",
        f"r = n + int(pto.f32(n)){LOSSY}",
        f"r = pto.vbr(1e39){LOSSY}",
        f"r = n == 16777216.0{LOSSY}",
        f"r = pto.f32(half or n){LOSSY} gives a truth value",
    ],
)
def test_a_number_that_may_change_gets_a_warning(code):
    check(PROLOGUE + code)


@pytest.mark.parametrize(
    "code",
    [
        "for i in range(0, 129, 3):\n    pto.store_scalar(bytes_, i, i)",
        "for i in range(127, -1, -1):\n    pto.store_scalar(bytes_, i, i)",
        "for i in range(n):\n    r = byte + i % 128 + (i & 7) + min(i, 9) + pto.i8(i)",
        "for i in range(n):\n    if i < 100:\n        pto.store_scalar(bytes_, i, i)",
        "for i in range(n):\n    if i >= 100:\n        return\n    pto.store_scalar(bytes_, i, i)",
        "for i in range(n):\n    if i > 0:\n        pto.store_scalar(words, 0, i - 1)",
        "for i in range(n):\n    for j in range(n):\n        r = n - (i * j * j * 4 + 64 * j)",
        "for i in range(n):\n    r, _ = pto.make_mask(pto.f32, int(n) - i * 64 - int(pto.get_block_idx()))",
        "for i in range(n):\n    pto.store_scalar(words, 0, abs(i - 9))",
        "for i in range(int(pto.f32(n) / 64)):\n    r = n + i",
        "for i in range(300):\n    r = i < 2e9 and byte > -1e9",
        "at = 1\nfor i in range(31):\n    r = n & at\n    at <<= 1",
        "at = 0\nfor i in range(31):\n    at = at * 2 + 1\nr = n & at",
        "at = 1\nfor i in range(40):\n    if at < 99:\n        at *= 2\nr = n + at",
        "at = 0\nfor i in range(300):\n    for j in range(300):\n        at = 1 - at\nr = n + at * 8192",
        "at = 0\nfor i in range(n):\n    for j in range(n):\n        at += j\nr = n + at * 4",
        "step = -1\nr = unsigned + step",
        "r = half * 0.1 + 2048 + pto.f16(2049)",
        "either = half or n\nif either and not (n or half):\n    pass",
        "r = pto.f32(65536) + pto.f32(0xFF)",
    ],
)
def test_a_number_that_fits_gets_none(code):
    check(PROLOGUE + code)


def test_a_hexadecimal_integer_is_not_the_bits_of_a_float():
    check("""
        LOWEST = 0xFF800000

        @pto.vkernel(op="example", dtypes=[(pto.AnyFloat,)])
        def example(x: pto.Tile):
            if pto.constexpr(x.element_type == pto.f16):
                one = pto.f16(0x3c00)  # warning[integer-as-float-bits] these bits, 1, fix: "0x3C00"
                same = pto.f16(15360)
            lowest = pto.f32(LOWEST)  # warning[integer-as-float-bits] -inf fix: "0xFF800000"
            bits = 0x3F80_0000
            scaled = lowest * bits  # warning[integer-as-float-bits]
    """)


def test_a_procedure_sees_the_bounds_of_its_arguments_and_still_has_one_function():
    before = "@pto.inline_proc\ndef put(out, value):\n    pto.store_scalar(out, 0, value)"
    body = "for i in range(100):\n    put(out, i)\n    put(out, i // 2)\n    put(out, i * 2)"
    kernel = analysed(kernel_text(body, "out: pto.ptr(pto.i8, UB)", before=before))
    assert [(it.code, it.found) for it in kernel.info.diagnostics] == [("lossy-conversion", (198,))]
    assert len(kernel.procedures) == 1


def test_a_loop_variable_is_compared_with_an_i32_as_an_i32():
    kernel = analysed(kernel_text("for i in range(n):\n    if i * 64 + 1 < n:\n        pass", "n: pto.i32"))
    (less,) = [it for it in hir.walk(kernel.entry.body.nodes) if isinstance(it, hir.Binary) and it.operator == "<"]
    assert less.left.type.name == "i32"


@pytest.mark.parametrize(
    ("constraints", "diagnostic"),
    [("", "warning[dynamic-valid-shape]"), ("pto.static_shape", ""), ("lambda x: x.valid_shape[1].value", "")],
)
def test_a_constexpr_test_needs_a_static_valid_shape(constraints, diagnostic):
    check(f"""
        @pto.inline_proc
        def clear(x, columns):
            if pto.constexpr(columns < 64):  # {diagnostic}
                pto.vsts(pto.vbr(0.0), x[0, 0:], pto.make_mask(pto.f32, pto.PAT.ALL))

        @pto.vkernel(op="example", dtypes=[(pto.f32,)], constraints=[{constraints}])
        def example(x: pto.Tile):
            if pto.constexpr(x.shape[1] >= 64):
                clear(x, x.valid_shape[1])
    """)


def test_a_tile_slice_is_not_an_index():
    check("r = (1, 2)[x[0, 0:]]  # error[index-type] a tuple of 2 cannot be indexed with a tile slice")
