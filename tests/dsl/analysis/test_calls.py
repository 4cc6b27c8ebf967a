"""Errors in calls. `x` and `y` are f32 tiles, and `n` is an i32."""

import pytest

from markers import check

SETUP = """
every = pto.make_mask(pto.f32, pto.PAT.ALL)
v = pto.vlds(x[0, 0:])
"""


@pytest.mark.parametrize(
    "line",
    [
        "pto.vadd(v, v)  # error[missing-argument] needs `mask`, a b32 mask fix: every",
        "pto.vadd(v, v, every, every)  # error[surplus-argument] takes 3",
        "pto.vadd(v, v, every, lhs=v)  # error[surplus-argument] `lhs` twice",
        "pto.vsts(v, y[0, 0:], every, dsit=None)  # error[unknown-keyword] fix: dist",
        "pto.vsts(y[0, 0:], v, every)  # error[argument-type] found a tile slice",
        "pto.vadd(v, pto.f32(1), every)  # error[argument-type] expected an f32 vector for `rhs`, found an f32 scalar",
        "pto.vadd(v, v.astype(pto.i32), every)  # error[type-mismatch] to match `lhs`",
        "pto.vmuls(v, pto.f16(2), every)  # error[type-mismatch]",
        "pto.vshls(v, 1, every)  # error[element-type] 8/16/32-bit integers",
        "pto.vabs(v, pto.pset_b16(pto.PAT.ALL))  # error[mask-width] fix: pto.pset_b32",
        "pto.vlds(x[0, 0:], dist='NORM')  # error[invalid-option] fix: pto.VLoadDist.NORM",
        "pto.vcmp(v, v, every, 'gte')  # error[invalid-option]",
        "pto.vcvt(v, pto.f16, every, rnd='R')  # error[conversion] `sat` and `part` fix: VcvtSatMode.SAT, part=",
        "pto.vcvt(v, pto.i32, every, rnd='R', sat='SAT', part='ODD')  # error[conversion] takes no `part`",
        "pto.vcvt(v, pto.f8e4m3, every, rnd='Z', sat='SAT', part='P0')  # error[conversion] `VcvtRoundMode.R`",
        "pto.vcvt(v, pto.ui8, every)  # error[conversion] convert to f16 first",
        "pto.vlds(pto.castptr(0, pto.ptr(pto.f32, pto.MemorySpace.GM)), 0)  # error[memory-space]",
        "pto.castptr(x.as_ptr(), pto.ptr(pto.f32, pto.MemorySpace.GM))  # error[memory-space]",
        "pto.psti(every, x, n)  # error[not-constant]",
        "pto.get_buf(pto.PIPE.V, 32)  # error[instruction-rule] 0 to 31",
        "pto.set_intra_block(0, pto.EVENT.ID0)  # error[instruction-rule] `Pipe.FIX` or `Pipe.MTE3`",
        "pto.vsort32(v, every)  # error[unavailable-op] `pto.vbitsort`",
        "pto.mad(v, v, v, 1, 1, 1)  # error[wrong-unit]",
        "done = pto.vsts(v, y[0, 0:], every)  # error[no-value]",
        "live = pto.make_mask(pto.f32, n)  # error[unpacking] (mask_b32, i32) fix: live, _",
        "round(v)  # error[not-callable]",
        "pto.vecscope()  # error[not-callable] in a `with`",
        "pto.i8(200)  # error[literal-range] 0xC8",
        "pto.f32(v)  # error[argument-type] `pto.vcvt`",
        "v + v  # error[operand-type] `pto.vadd`",
        "abs(v)  # error[operand-type] `abs` takes scalars, found an f32 vector; use `pto.vabs`",
        "every & every  # error[operand-type] `pto.pand`",
        "x.as_ptr() + 1  # error[operand-type] `pto.addptr`",
        "pto.vlds(x.as_ptr, 0)  # error[argument-type] the method `as_ptr`",
        "pto.vlds(x[0, 0:], dist=pto.VLoadDist.SPREAD)  # error[unknown-name] it has `NORM`, `BRC_B8`",
        "x.dtype  # error[unknown-name] it has `element_type`",
        "pto.vcvt(v, pto.f16, every)  # error[conversion] `rnd`, `sat` and `part`",
        "pto.make_mask(pto.f32, 0.5)  # error[argument-type] it also takes an index or i32",
        "pto.castptr(x, pto.ptr(pto.i8, x.memory_space))  # error[argument-type] it also takes a pointer",
        "n // 0  # error[division-by-zero]",
        "n + pto.f32(1)  # error[type-mismatch] `pto.f32(x)`",
        "x.shape[2]  # error[tuple-index]",
        "x.shape[n]  # error[not-constant]",
        "pto.vlds(x[0, 0])  # error[tile-index] open slice",
        "first = x[0, 0]  # error[tile-index] `pto.load_scalar`",
        "pto.vlds(x[0, 0:64])  # error[tile-index] an end",
        "pto.vlds(x[0.5, 0:])  # error[index-type]",
        "x[0, 0:] = v  # error[unsupported-syntax] `pto.vsts`",
        "wide: pto.i64 = n  # error[type-mismatch]",
        "pto.Tile((2, 70), pto.f32, pto.MemorySpace.UB)  # error[tile-alignment] make it 72 long",
        "1 in pto.PAT  # error[operand-type]",
        "pto.Tile((n, 64), pto.f32, pto.MemorySpace.UB)  # error[not-constant]",
        "pto.Tile((2, 64), pto.f32, pto.MemorySpace.UB, valid_shape=(3, 64))  # error[instruction-rule]",
    ],
)
def test_an_invalid_call_gets_one_error(line):
    check(SETUP + line)


def test_what_an_invalid_call_gives_causes_no_further_error():
    check("""
        live, left = pto.make_mask(pto.f32, 64)
        total = pto.vaddd(pto.vlds(x[0, 0:]), pto.vlds(x[1, 0:]), live)
        #           ^^^^^ error[unknown-op] fix: vadd
        for at in range(total):
            if total > 1:
                total = pto.vmuls(total, total, live)
        pto.vsts(total, y[0, 0:], live)
    """)


@pytest.mark.parametrize(
    "test",
    [
        "x.element_type == 'f32'",
        "x.element_type in (pto.f16, 4)",
        "pto.AnyFloat != x.element_type",
        "x.config.b_layout == pto.SLayout.ROW_MAJOR",
        "x.pad_value == 0",
        "x.shape == 16",
    ],
)
def test_values_of_different_kinds_cannot_be_compared(test):
    check(f"if pto.constexpr({test}):  # error[type-mismatch] can never be equal\n    pass")


@pytest.mark.parametrize(
    "test",
    ["x.element_type is None", "x.memory_space == 'ub'", "x.shape != y.shape", "pto.get_op_attr('a', 0) == 'b'"],
)
def test_values_of_one_kind_can_be_compared(test):
    check(f"if pto.constexpr({test}):\n    pass")


def test_numpy_cannot_be_called_but_an_unknown_module_may_have_procedures():
    check("""
        import numpy as np
        import tilelang_dsl as pto
        import vendor_procedures

        @pto.vkernel(op="example", dtypes=[(pto.f32,)])
        def example(x: pto.Tile):
            vendor_procedures.clear(x, np.pi)
            np.random.shuffle(x)  # error[not-callable] `np.random.shuffle`
    """)


def test_64_bit_elements_are_deinterleaved_by_word_or_by_block():
    check("""
        wide = pto.castptr(x.as_ptr(), pto.ptr(pto.i64, pto.MemorySpace.UB))
        low, high = pto.vldsx2(wide, 0, "DINTLV_B32")
        low, high = pto.vldsx2(wide, 0, pto.DeinterleaveDist.BDINTLV)
        low, high = pto.vldsx2(wide, 0, pto.DeinterleaveDist.DINTLV)  # error[element-type] at most 32 bits
    """)


def test_a_packing_store_takes_only_the_lanes_that_it_packs():
    check("""
        every = pto.make_mask(pto.f32, pto.PAT.ALL)
        halves = pto.castptr(x.as_ptr(), pto.ptr(pto.f16, pto.MemorySpace.UB))
        pto.vsts(pto.vlds(halves, 0), halves, 0, every, dist=pto.VStoreDist.PK_B32)
        pto.vsts(pto.vlds(halves, 0), halves, 0, every, dist=pto.VStoreDist.PK_B64)  # error[instruction-rule] of 64-bit
    """)


def test_an_invalid_operand_leaves_or_unknown():
    check(SETUP + "either = v or 1  # error[operand-type]\npto.vsts(either, y[0, 0:], every)")


def test_one_plain_index_says_nothing_of_a_tile_s_rank():
    check("""
        first = pto.i32(x[0])  # error[argument-type]
        pto.store_scalar(y.as_ptr(), x.shape[1], 1.0)
    """)


def test_an_unknown_argument_does_not_hide_the_others():
    check("""
        half = pto.make_mask(pto.f16, pto.PAT.ALL)
        pto.vadd(lost, pto.vlds(x[0, 0:]), half)  # error[undefined-name]  # error[mask-width]
    """)


def test_an_advanced_call_inside_another_is_only_a_warning():
    check("""
        @pto.vkernel(op="example", dtypes=[(pto.f32,)])
        def example(x: pto.Tile):
            every = pto.pset_b32(pto.PAT.ALL)  # error[needs-advanced] fix: advanced=True
            pto.vsts(pto.vlds(x[0, 0:]), x[1, 0:], pto.pnot(every, every))  # warning[needs-advanced]
    """)


@pytest.mark.parametrize(
    "line",
    [
        "pto.mad(a, b, c, 16, 16, 16, tf32_mode='round_even')  # error[instruction-rule] f32",
        "pto.mad(b, a, c, 16, 16, 16)  # error[memory-space] in LEFT",
        "pto.mte_l0c_gm(c, out, 16, 16, 16, 16, 4, 0)  # error[instruction-rule] 0 to 3",
        "pto.mte_l0c_gm(c, out, 16, 16, 16, 16, 0, 0, loop3=(1, 0, 0))  # error[instruction-rule] nz2nd",
        "pto.mte_l0c_gm(c, out, 16, 16, 16, 16, 0, 0, pre_quant=(1.0, 'f32_bf16'))  # error[conversion]",
        "pto.mte_l0c_gm(c, out, 16, 16, 16, 16, 0, 0, pre_quant=(1.0, 'qf322f16_pre_vec'))  # error[instruction-rule]",
        "pto.mte_l0c_gm(c, out, 16, 16, 16, 16, 0, 0, pre_relu=('no_relu', 1.0, None))  # error[instruction-rule]",
        "pto.mte_l0c_gm(c, out, 16, 16, 16, 16, 0, 0, layout=('nz2nz', 0))  # error[instruction-rule] only f32",
    ],
)
def test_rules_of_the_cube(line):
    check(f"""
        @pto.ckernel(op="example", dtypes=[(pto.f16,)])
        def example(out: pto.ptr(pto.f16, pto.MemorySpace.GM)):
            a = pto.Tile((16, 16), pto.f16, pto.MemorySpace.LEFT).as_ptr()
            b = pto.Tile((16, 16), pto.f16, pto.MemorySpace.RIGHT).as_ptr()
            c = pto.Tile((16, 16), pto.f32, pto.MemorySpace.ACC).as_ptr()
            {line}
    """)
