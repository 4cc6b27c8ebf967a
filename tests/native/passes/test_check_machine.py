"""Kernels that are valid IR and wrong on the machine: absent pipes, shared registers, and shared or missing memory."""

import textwrap

import pytest

from markers import check

HEAD = """
import tilelang_dsl as pto
from tilelang_dsl import EVENT, PIPE, MemorySpace

UB = MemorySpace.UB

@pto.inline_proc
def write(t):
    pto.store_scalar(t.as_ptr(), 0, 1.0)

@pto.inline_proc
def read(far, t):
    pto.store_scalar(far, 0, pto.load_scalar(t.as_ptr(), 0))

@pto.{decorator}
def example(far: pto.ptr(pto.f32, MemorySpace.GM), n: pto.i32):
    near = pto.castptr(pto.i64(0), pto.ptr(pto.f32, UB))
"""
VECTOR, CUBE = 'vkernel(op="example", advanced=True)', 'ckernel(op="example")'


def check_body(body, decorator=VECTOR):
    check(HEAD.format(decorator=decorator) + textwrap.indent(textwrap.dedent(body).strip("\n"), "    ") + "\n")


def test_each_core_lacks_the_pipes_of_the_other():
    check_body("""
        pto.set_flag(PIPE.MTE2, PIPE.MTE1, EVENT.ID0)  # warning[absent-pipe] pipe MTE1, which a vector core
        pto.wait_flag(PIPE.MTE2, PIPE.MTE1, EVENT.ID0)  # warning[absent-pipe]
        pto.get_buf(PIPE.FIX, 0)  # warning[absent-pipe] pipe FIX
        pto.rls_buf(PIPE.FIX, 0)  # warning[absent-pipe]
        pto.set_intra_block(PIPE.FIX, 0)  # warning[absent-pipe]
        pto.wait_intra_core(PIPE.V, 0)
        pto.pipe_barrier(PIPE.ALL)
    """)
    body = """
        pto.pipe_barrier(PIPE.V)  # warning[absent-pipe] pipe V, which a cube core
        pto.pipe_barrier(PIPE.M)
        pto.wait_intra_core(PIPE.V, 0)  # warning[absent-pipe]
        pto.set_intra_block(PIPE.FIX, 16)
    """
    check_body(body, CUBE)


COPIES = {
    "outtoub": (
        "pto.copy_gm_to_ubuf(src=far, dst=near, n_burst=1, len_burst=32, gm_stride=32, ub_stride=32)",
        "pto.mte_gm_ub(far, near, 0, 32, nburst=(1, 0, 0)",
    ),
    "ubtoout": (
        "pto.copy_ubuf_to_gm(src=near, dst=far, n_burst=1, len_burst=32, gm_stride=32, ub_stride=32)",
        "pto.mte_ub_gm(near, far, 32, nburst=(1, 0, 0)",
    ),
}
INHERITS, LOST = "  # warning[copy-settings] repeats in the loops", "  # warning[copy-settings] does not use the loop"


@pytest.mark.parametrize("direction", COPIES)
@pytest.mark.parametrize(
    "lines",
    [
        ["{size}(2, 1)", "{raw}", "{plain}" + INHERITS],
        ["{size}(1, n)", "{plain}" + INHERITS],
        ["{size}(2, 1)", "{raw}", "{size}(1, 1)", "{plain}"],
        ["{size}(2, 1)", "{raw}", "{looped}", "{plain}"],
        ["{other_size}(2, 1)", "{plain}"],
        ["for _ in range(n):", "    {plain}" + INHERITS, "    {size}(2, 1)", "    {raw}"],
        ["if n > 1:", "    {size}(n, 1)", "{raw}", "if n > 1:", "    {size}(1, 1)", "{plain}"],
        ["{size}(2, 1)", "{looped}", "{raw}" + LOST + " counts"],
        ["{size}(2, 1)", "for _ in range(4):", "    {raw}" + LOST + " counts", "    {looped}"],
        ["{size}(1, 1)", "{looped}", "{raw}"],
        ["{inner}(32, 32)", "{looped}", "{size}(2, 1)", "{raw}" + LOST + " strides"],
        ["{inner}(64, 64)", "{looped}", "{size}(2, 1)", "{raw}"],
        ["{inner}(32, 32)", "{looped}", "{size}(1, 2)", "{raw}"],
    ],
)
def test_copies_share_their_loop_registers(direction, lines):
    raw, start = COPIES[direction]
    names = {
        "raw": raw,
        "plain": f"{start})",
        "looped": f"{start}, loops=[(2, 64, 64)])",
        "size": f"pto.set_loop_size_{direction}",
        "other_size": f"pto.set_loop_size_{next(each for each in COPIES if each != direction)}",
        "inner": f"pto.set_loop1_stride_{direction}",
    }
    check_body("\n".join(lines).format(**names))


def test_copies_share_their_padding_value():
    raw = "pto.copy_gm_to_ubuf(src=far, dst=near, n_burst=1, len_burst=8, gm_stride=0, ub_stride=0, enable_ub_pad={})"
    check_body(f"""
        pto.set_mov_pad_val(pto.f32(1.0))
        pto.mte_gm_ub(far, near, 0, 8, nburst=(1, 0, 0), pad=(pto.f32(1.0),))
        {raw.format(True)}
        pto.mte_gm_ub(far, near, 0, 8, nburst=(1, 0, 0), pad=(pto.f32(2.0),))
        {raw.format(False)}
        {raw.format(True)}  # warning[copy-settings] the padding value from `set_mov_pad_val`
    """)


@pytest.mark.parametrize(
    ("element", "value", "warns"),
    [
        ("f16", "1.0", True),
        ("f16", "0.0", False),
        ("f16", "pto.bf16(1.0)", True),
        ("f16", "pto.f16(1.0)", False),
        ("f16", "pto.i16(0x7C00)", False),
        ("i16", "-1", False),
        ("i32", "pto.i8(-1)", True),
        ("i32", "pto.i8(1)", False),
        ("i64", "pto.i32(1)", True),
        ("i64", "pto.i32(-1)", False),
    ],
)
def test_a_padding_value_is_not_converted(element, value, warns):
    ends = ", ".join(
        f"pto.castptr({p}, pto.ptr(pto.{element}, {s}))" for p, s in (("far", "MemorySpace.GM"), ("near", "UB"))
    )
    marker = "  # warning[padding-type]" * warns
    check_body(f"""
        pto.mte_gm_ub({ends}, 0, 8, nburst=(1, 0, 0), pad=({value},)){marker}
        pto.set_mov_pad_val({value})
        pto.copy_gm_to_ubuf({ends}, 0, 1, 8, 0, 0, True, 0, 0, 0){marker}
    """)


@pytest.mark.parametrize(
    ("address", "uses", "warns"),
    [
        (256, ["write(a)", "write(b)", "read(far, a)"], True),
        (256, ["write(b)", "write(a)", "read(far, b)"], True),
        (256, ["write(a)", "for _ in range(n):", "    read(far, a)", "    write(b)"], True),
        (512, ["write(a)", "write(b)", "read(far, a)"], False),
        (256, ["for _ in range(n):", "    write(a)", "    read(far, a)", "    write(b)", "    read(far, b)"], False),
        (256, ["write(a)", "if n > 0:", "    write(b)", "    read(far, b)", "else:", "    read(far, a)"], False),
        (0, ["write(a)", "write(b)", "read(far, a)"], False),
        (0, ["write(a)", "write(b)", "read(far, a)", "read(far, b)"], True),
        (0, ["write(a)", "read(far, a)", "write(b)", "write(b)", "read(far, b)", "read(far, a)"], False),
    ],
)
def test_tiles_overlap_while_both_are_in_use(address, uses, warns):
    tile = "pto.Tile([2, 64], pto.f32, UB, addr=pto.i64({}))".format
    check_body("\n".join([f"a = {tile(0)}", f"b = {tile(address)}" + "  # warning[overlapping-tiles]" * warns, *uses]))


def test_overlapping_tiles_may_be_alternatives():
    check_body("""
        a = pto.Tile([2, 64], pto.f32, UB, addr=pto.i64(0))
        b = pto.Tile([2, 64], pto.f32, UB, addr=pto.i64(256))
        for _ in range(4):
            if n == 0:
                write(a)
            else:
                write(b)
            if n == 0:
                read(far, a)
            else:
                read(far, b)
    """)


def test_a_write_on_one_path_destroys_an_overlapping_tile():
    check_body("""
        a = pto.Tile([2, 64], pto.f32, UB, addr=pto.i64(0))
        b = pto.Tile([2, 64], pto.f32, UB, addr=pto.i64(256))  # warning[overlapping-tiles]
        write(a)
        if n == 0:
            write(b)
        read(far, a)
    """)


@pytest.mark.parametrize(
    "condition",
    [
        "at + 256 > {}",
        "min({} - at, 256) < 256",
        "not at + 256 <= {}",
        "n > 0 and at + 256 > {}",
        "at < 0 or {} - at <= 232",
    ],
)
def test_the_branch_for_a_partial_tile_is_checked_only_if_there_is_one(condition):
    body = """
        for at in range(0, {size}, 256):
            if {condition}:
                pto.mte_gm_ub(far, near, 0, -32, nburst=(1, 0, 0)){}
                pto.mte_gm_ub(far, pto.addptr(near, 70000), 0, 32, nburst=(1, 0, 0)){}
    """
    errors = "  # error[operand-range]", "  # error[outside-memory]"
    check_body(body.format(*errors, size=1000, condition=condition.format(1000)))
    check_body(body.format("", "", size=1024, condition=condition.format(1024)))


def test_an_access_stays_in_its_memory():
    check_body("""
        last = pto.addptr(near, 65536 - 8)
        pto.mte_gm_ub(far, last, 0, 32, nburst=(1, 0, 0))
        pto.mte_gm_ub(far, last, 0, 33, nburst=(1, 0, 0))  # error[outside-memory] address 262144 of UB
        pto.mte_gm_ub(far, near, 0, 32, nburst=(5, 0, 65536))  # error[outside-memory]
        pto.mte_gm_ub(far, near, 0, 32, nburst=(n, 0, 65536))
        pto.mte_gm_ub(far, pto.addptr(near, n), 0, 64, nburst=(1, 0, 0))
        for i in range(5):
            pto.mte_gm_ub(far, pto.addptr(near, i * 16384), 0, 32, nburst=(1, 0, 0))  # error[outside-memory]
            if i < 4:
                pto.mte_gm_ub(far, pto.addptr(near, i * 16384), 0, 32, nburst=(1, 0, 0))
        pto.pipe_barrier(PIPE.ALL)
        pto.store_scalar(near, -1, 0.0)  # error[outside-memory] address -4 of UB
        pto.pipe_barrier(PIPE.ALL)
        l1 = pto.castptr(pto.i64(512 * 1024 - 32), pto.ptr(pto.f32, MemorySpace.MAT))
        pto.mte_ub_l1(near, l1, 1, nburst=(1, 0, 0))
        pto.mte_ub_l1(near, l1, 2, nburst=(1, 0, 0))  # error[outside-memory] of MAT
    """)


def test_a_cube_op_stays_in_its_memory():
    body = """
        l1 = pto.castptr(pto.i64(0), pto.ptr(pto.f32, MemorySpace.MAT))
        pto.mte_l1_ub(l1, near, 8192, nburst=(1, 0, 0))
        pto.mte_l1_ub(l1, near, 8193, nburst=(1, 0, 0))  # error[outside-memory] of UB
        left = pto.castptr(pto.i64(32 * 1024), pto.ptr(pto.f32, MemorySpace.LEFT))
        pto.mte_l1_l0a(l1, left, 128, 64)
        pto.mte_l1_l0a(l1, left, 128, 128)  # error[outside-memory] of LEFT
    """
    check_body(body, CUBE)


def test_a_copy_stays_in_its_tile():
    check_body("""
        t = pto.Tile([2, 8], pto.f32, UB)
        pto.mte_gm_ub(far, t.as_ptr(), 0, 32, nburst=(1, 0, 0), pad=(pto.f32(0.0), 4, 4))
        pto.mte_gm_ub(far, t.as_ptr(), 0, 32, nburst=(1, 0, 0), pad=(pto.f32(0.0), 4, 5))  # warning[copy-overrun]
        pto.pipe_barrier(PIPE.ALL)
        pto.mte_ub_gm(t.as_ptr(), far, 96, nburst=(1, 0, 0))  # warning[copy-overrun] reads 32 bytes past
    """)


@pytest.mark.parametrize(
    ("call", "largest"),
    [
        ("mte_gm_ub(far, near, 0, 32, nburst=(1, 0, 0), pad=(pto.f32(0.0), 0, {}))", 63),
        ("mte_gm_ub(far, near, 0, 32, nburst=({}, 0, 0))", 2**21 - 1),
        ("mte_gm_ub(far, near, 0, 32, nburst=(2, {}, 32))", 2**40 - 1),
        ("mte_ub_gm(near, far, 32, nburst=(1, 0, 0), loops=[(2, 32, {})])", 2**40 - 1),
        ("mte_ub_ub(near, near, 1, nburst=(1, {}, 0))", 65535),
        ("set_loop_size_outtoub(1, {})", 2**21 - 1),
        ("set_loop2_stride_outtoub(0, {})", 2**21 - 1),
        ("set_loop2_stride_ubtoout({}, 0)", 2**21 - 1),
    ],
)
def test_each_field_has_a_range(call, largest):
    rejected = "  # error[operand-range]"
    values = {largest: "", largest + 1: rejected, -1: rejected}
    check_body("\n".join(f"pto.{call.format(value)}{marker}" for value, marker in values.items()))
