"""Loads, stores, unaligned streams and sorting, compared with NumPy."""

import numpy as np
import pytest

from vpto_text import In, apply, assert_same, bits, codes, noise, run_op, run_text

f32, f16, i32, u32, u16, u8 = np.float32, np.float16, np.int32, np.uint32, np.uint16, np.uint8
V = "!pto.vreg<64xf32>"
B32 = "!pto.mask<b32>"


@pytest.mark.parametrize(
    ("dist", "dtype", "reference"),
    [
        ("NORM", f32, lambda x: x[:64]),
        ("BRC_B8", u8, lambda x: x[:1].repeat(256)),
        ("BRC_B16", u16, lambda x: x[:1].repeat(128)),
        ("BRC_B32", f32, lambda x: x[:1].repeat(64)),
        ("BRC_BLK", f16, lambda x: np.tile(x[:16], 8)),
        ("US_B8", u8, lambda x: x[:128].repeat(2)),
        ("US_B16", u16, lambda x: x[:64].repeat(2)),
        ("DS_B8", u8, lambda x: x[:512:2]),
        ("DS_B16", u16, lambda x: x[:256:2]),
        ("UNPK_B8", u8, lambda x: x[:128].astype(u16).view(u8)),
        ("UNPK_B16", u16, lambda x: x[:64].astype(u32).view(u16)),
        ("UNPK_B32", u32, lambda x: x[:32].astype(np.uint64).view(u32)),
        ("UNPK4", u8, lambda x: x[:64].astype(u32).view(u8)),
        ("E2B_B16", u16, lambda x: x[:8].repeat(16)),
        ("E2B_B32", f32, lambda x: x[:8].repeat(8)),
    ],
)
def test_load_distributions(dist, dtype, reference):
    x = noise(dtype, 1024)
    assert_same(apply("vlds", In(x), 32, gives=[dtype], dist=dist), reference(x[32:]))


@pytest.mark.parametrize(("dist", "narrow"), [("NORM_B32", u32), ("PK_B32", u16), ("PK4_B32", u8)])
def test_a_store_skips_inactive_lanes(dist, narrow):
    value, mask, before = noise(u32), bits(64), noise(narrow, 256, seed=1)
    after, expected = before.copy(), before.copy()
    expected[32:96][mask] = value.astype(narrow)[mask]
    apply("vsts", value, In(after), 32, mask, dist=dist)
    assert_same(after, expected)


@pytest.mark.parametrize("active", [0, 1, 19, 256])
@pytest.mark.parametrize(
    ("dist", "dtype", "step"),
    [("NORM_B8", u8, 1), ("NORM_B16", u16, 1), ("PK_B16", u8, 2), ("PK_B32", u16, 2), ("PK_B64", u32, 2)],
)
def test_a_store_of_leading_lanes(dist, dtype, step, active):
    value, after = noise(dtype), np.zeros_like(noise(dtype))
    kept, lanes = value[::step][:active], len(value) // step
    apply("vsts", value, In(after), 0, (np.arange(lanes) < active).repeat(max(64 // lanes, 1)), dist=dist)
    assert_same(after, np.pad(kept, (0, len(after) - len(kept))))


@pytest.mark.parametrize(
    ("dist", "count", "first"), [("NORM", 70, 70), ("US_B16", 9, 18), ("DS_B16", 9, 5), ("UNPK_B16", 9, 18)]
)
def test_undefined_lanes_follow_the_distribution(dist, count, first):
    (found,) = run_op("vlds", In(noise(u16, count)), 0, gives=[u16], dist=dist).diagnostics
    assert found.code == "out-of-bounds-access"
    assert f"`r0[{first}]`" in found.message


def test_an_undefined_value_names_the_iteration_that_loaded_it():
    # Every iteration reads past the end of `x`, and only the third stores what it read there.
    body = f"""pto.vecscope {{
        scf.for %i = #0:index to #5:index step #1:index {{
            %v = pto.vlds %x[#0:index] : $x -> {V}
            %third = arith.cmpi eq, %i, #2:index : index
            scf.if %third {{ pto.vsts %v, %y[#0:index], %all : {V}, $y, $all }}
        }}
    }}"""
    (found,) = run_text(body, x=In(noise(f32, 40)), y=In(noise(f32)), all=np.ones(64, bool)).diagnostics
    assert "3rd iteration" in found.message


def test_a_store_under_an_undefined_mask_bit_is_undefined():
    body = f"""pto.vecscope {{
        %m = pto.plds %bits[#0:index], "NORM" : $bits, index -> {B32}
        %v = pto.vlds %y[#0:index] : $y -> {V}
        pto.vsts %v, %y[#0:index], %m : {V}, $y, {B32}
    }}"""
    (found,) = run_text(body, bits=In(np.zeros(30, u8)), y=In(noise(f32))).diagnostics
    assert (found.code, found.span.line) == ("out-of-bounds-access", 2)
    assert "`y[60]`" in found.message


@pytest.mark.parametrize("lanes", [64, 256])
def test_a_store_of_bytes_from_words_reads_every_fourth_mask_bit(lanes):
    value, mask, after = noise(u8), bits(lanes), np.zeros(64, u8)
    apply("vsts", value, In(after), 0, mask, dist="PK4_B32")
    assert_same(after, value[::4] * mask[:: lanes // 64])


def test_a_store_of_one_element_ignores_its_mask():
    value, after = noise(f32), np.zeros(8, f32)
    apply("vsts", value, In(after), 3, np.zeros(64, bool), dist="1PT_B32")
    assert after.tolist() == [0, 0, 0, value[0], 0, 0, 0, 0]


def test_an_access_may_advance_its_pointer():
    x, y = noise(f32, 128), np.zeros(128, f32)
    body = f"""pto.vecscope {{
        %a, %x1 = pto.vlds %x[#64:index] : $x -> {V}, $x
        %b = pto.vlds %x1[#0:index] : $x -> {V}
        %y1 = pto.vsts %b, %y[#64:index], %all : {V}, $y, $all -> $y
        pto.vsts %a, %y1[#0:index], %all : {V}, $y, $all
    }}"""
    assert_same(run_text(body, x=In(x), y=In(y), all=np.ones(64, bool))["y"], np.roll(x, 64))


def test_dual_loads_and_stores():
    x, after = noise(f32, 128), np.zeros(128, f32)
    assert_same(np.stack(apply("vldsx2", In(x), 0, gives=[f32, f32], dist="DINTLV_B32")), x.reshape(64, 2).T)
    blocks = x.reshape(8, 2, 8).swapaxes(0, 1).reshape(2, 64)
    assert_same(np.stack(apply("vldsx2", In(x), 0, gives=[f32, f32], dist="BDINTLV")), blocks)
    apply("vstsx2", x[0::2], x[1::2], In(after), 0, np.zeros(64, bool), dist="INTLV_B32")
    assert_same(after, x)


@pytest.mark.parametrize(("width", "dtype"), [("B8", u8), ("B16", u16)])
def test_dual_loads_and_stores_of_narrow_lanes(width, dtype):
    low, high = noise(dtype), noise(dtype, seed=1)
    both = np.zeros(2 * len(low), dtype)
    apply("vstsx2", low, high, In(both), 0, np.ones(len(low), bool), dist=f"INTLV_{width}")
    assert_same(both, np.stack([low, high], 1).ravel())
    loaded = apply("vldsx2", In(both), 0, gives=[dtype, dtype], dist=f"DINTLV_{width}")
    assert_same(np.stack(loaded), np.stack([low, high]))


def test_masks_in_memory():
    memory, mask, after = noise(u8, 128), bits(256), np.zeros(64, u8)
    stored, gives = np.unpackbits(memory[32:], bitorder="little").astype(bool), ["!pto.mask<b8>"]
    assert_same(apply("plds", In(memory), 32, gives=gives, dist="NORM"), stored[:256])
    assert_same(apply("plds", In(memory), 32, gives=gives, dist="US"), stored[:128].repeat(2))
    assert_same(apply("plds", In(memory), 32, gives=gives, dist="DS"), stored[:512:2])
    apply("psts", mask, In(after), 0, dist="NORM")
    assert not run_text('pto.psti %m, %p[#3:index], "PK" : $m, $p, index', m=mask, p=In(after)).diagnostics
    assert_same(after, np.packbits(np.concatenate([mask, np.zeros(128, bool), mask[::2]]), bitorder="little"))


def test_strided_blocks():
    x, mask, after = noise(f32, 24, 8), np.arange(64) < 48, np.zeros((24, 8), f32)
    loaded = apply("vsldb", In(x), np.int16(3), np.int16(2), mask, gives=[f32])
    assert_same(loaded, x[2::3].ravel() * mask)
    apply("vsstb", loaded, In(after), np.int16(2), np.int16(1), mask)
    assert_same(after[1:13:2], x[2:20:3])
    assert np.count_nonzero(after) == 48


def test_gathers_and_scatters():
    x, mask, after = noise(f32, 200), bits(64), np.zeros(200, f32)
    indices = np.random.default_rng(0).permutation(200)[:64].astype(i32)
    out_of_bounds = np.where(mask, indices, 10**6).astype(i32)
    for name in ("vgather2", "vgather2_bc"):
        assert_same(apply(name, In(x), out_of_bounds, mask, gives=[f32]), x[indices] * mask)
    apply("vscatter", x[indices], In(after), out_of_bounds, mask)
    assert_same(after, x * np.isin(np.arange(200), indices[mask]))
    blocks = (x.reshape(25, 8)[indices[:8] % 25] * mask[:8, None]).ravel()
    assert_same(apply("vgatherb", In(x), indices % 25 * 32, mask, gives=[f32]), blocks)


@pytest.mark.parametrize(("narrow", "wide"), [(u8, u16), (np.int8, np.int16)])
def test_a_gather_of_bytes_zero_extends_them(narrow, wide):
    x, mask, offsets = noise(narrow, 1000), bits(128), noise(u16) % 1000
    expected = (x.view(u8)[offsets] * mask).astype(wide)
    assert_same(apply("vgather2", In(x), offsets, mask, gives=[wide]), expected)
    # The 8-bit types of ptoas 0.49 select the same instruction.
    assert_same(apply("vgather2", In(x), offsets.view(u8), mask.repeat(2), gives=[narrow]), expected.view(narrow))


@pytest.mark.parametrize(("dtype", "step"), [(f16, 1), (u8, 2)])
def test_a_scatter_by_16_bit_offsets(dtype, step):
    value, mask, offsets = noise(dtype), bits(128), np.arange(128, dtype=u16) * 300
    after, expected = np.zeros((2, 40_000), dtype)
    expected[offsets[mask]] = value[::step][mask]
    apply("vscatter", value, In(after), offsets, mask)
    assert_same(after, expected)


def test_offsets_count_lanes_whatever_the_pointer_s_type():
    x, after = noise(f32, 192), np.zeros(768, u8)
    assert_same(apply("vlds", In(x.view(u8)), 8, gives=[f32]), x[8:72])
    assert_same(apply("vldsx2", In(x.view(u8)), 8, gives=[f32, f32], dist="DINTLV_B32")[0], x[8:136:2])
    apply("vstsx2", x[0:128:2], x[1:128:2], In(after), 8, np.ones(64, bool), dist="INTLV_B32")
    assert_same(after.view(f32)[8:136], x[:128])
    body = f"""pto.vecscope {{
        %v = pto.vlds %x[#0:index] : $x -> {V}
        %0 = pto.init_align : !pto.align
        %1 = pto.vstus %0, #16:i32, %v, %y : !pto.align, i32, {V}, $y -> !pto.align
    }}"""
    assert_same(run_text(body, x=In(x), y=In(np.zeros(96, u8)))["y"].view(f32), np.pad(x[:16], (0, 8)))


def test_scattering_to_one_address_is_unspecified():
    run = run_op("vscatter", noise(f32), In(np.zeros(8, f32)), np.zeros(64, i32), np.ones(64, bool))
    assert codes(run) == [("open-result", 4)]


STREAM = f"""pto.vecscope {{{{
    %from = pto.addptr %x, #3:index : $x -> $x
    %next = pto.addptr %from, #64:index : $x -> $x
    %primed = pto.vldas %from : $x -> !pto.align
    %a, %ahead = pto.vldus %from, %primed : $x, !pto.align -> {V}, !pto.align
    %b, %unused = pto.vldus %next, %ahead : $x, !pto.align -> {V}, !pto.align
    %first = pto.addptr %y, #1:index : $y -> $y
    %second = pto.addptr %first, #64:index : $y -> $y
    %0 = pto.init_align : !pto.align
    %1 = pto.vstus %0, #64:i32, %a, %first : !pto.align, i32, {V}, $y -> !pto.align
    %2 = pto.vstus %1, #10:i32, %b, %second : !pto.align, i32, {V}, $y -> !pto.align
    {{}}
}}}}"""


@pytest.mark.parametrize(("flush", "written"), [("pto.vstas %2, %second, #10:i32 : !pto.align, $y, i32", 74), ("", 71)])
def test_a_stream_buffers_its_last_block_until_flushed(flush, written):
    x = noise(f32, 192)
    run = run_text(STREAM.format(flush), x=In(x), y=In(np.zeros(96, f32)))
    assert_same(run["y"], np.pad(x[3 : 3 + written], (1, 95 - written)))
    assert not run.diagnostics


def test_a_flush_at_another_address_is_unspecified():
    body = STREAM.format("pto.vstas %2, %second, #0:i32 : !pto.align, $y, i32")
    assert codes(run_text(body, x=In(noise(f32, 192)), y=In(np.zeros(96, f32)))) == [("open-result", 12)]


def test_compressed_stores_are_contiguous():
    x, mask = noise(f32, 192), bits(64)
    body = f"""pto.vecscope {{
        pto.sprclr "AR"
        %0 = pto.init_align : !pto.align
        %end = scf.for %at = #0:index to #192:index step #64:index iter_args(%state = %0) -> (!pto.align) {{
            %v = pto.vlds %x[%at] : $x -> {V}
            %kept = pto.vsqz %v, %m : {V}, $m -> {V}
            %next = pto.vstur %state, %kept, %y, "POST_UPDATE" : !pto.align, {V}, $y -> !pto.align
            scf.yield %next : !pto.align
        }}
        pto.vstar %end, %y : !pto.align, $y
    }}"""
    kept = x[np.tile(mask, 3)]
    assert_same(run_text(body, x=In(x), y=In(np.zeros_like(x)), m=mask)["y"], np.pad(kept, (0, 192 - len(kept))))


@pytest.mark.parametrize(("stored", "count", "expected"), [("%kept", 5, []), ("%v", 0, [("open-result", 7)])])
def test_a_compressed_store_takes_its_count_from_its_own_vsqz(stored, count, expected):
    x = noise(f32)
    body = f"""pto.vecscope {{
        pto.sprclr "AR"
        %0 = pto.init_align : !pto.align
        %v = pto.vlds %x[#0:index] : $x -> {V}
        %kept = pto.vsqz %v, %few : {V}, $few -> {V}
        %other = pto.vsqz %v, %all : {V}, $all -> {V} pto.vsts %other, %x[#0:index], %all : {V}, $x, $all
        %1 = pto.vstur %0, {stored}, %y, "POST_UPDATE" : !pto.align, {V}, $y -> !pto.align
        pto.vstar %1, %y : !pto.align, $y
        %n1 = pto.sprsti "AR", %n[#1:i32] : $n, i32 -> $n
        pto.sprsts "AR", %n1[#4:i32] : $n, i32
    }}"""
    masks = {"few": np.arange(64) < 5, "all": np.ones(64, bool)}
    run = run_text(body, x=In(x), y=In(np.zeros(64, f32)), n=In(np.ones(3, u32)), **masks)
    assert codes(run) == expected
    assert_same(run["y"], np.pad(x[:count], (0, 64 - count)))
    assert run["n"].tolist() == [4 * count, 1, 4 * count]


def test_unaligned_mask_stores_are_contiguous():
    first, second = bits(64), bits(64, 1)
    body = """pto.vecscope {
        %0 = pto.init_align : !pto.align
        %1, %y1 = pto.pstu %0, %a, %y : !pto.align, $a, $y -> !pto.align, $y
        %2, %y2 = pto.pstu %1, %b, %y1 : !pto.align, $b, $y -> !pto.align, $y
        pto.vstas %2, %y2, #0:i32 : !pto.align, $y, i32
    }"""
    run = run_text(body, a=first, b=second, y=In(np.zeros(4, u32)))
    assert_same(run["y"], np.packbits(np.concatenate([first, second]), bitorder="little").view(u32))


@pytest.mark.parametrize("dtype", [f32, f16])
def test_sorting_and_merging(dtype):
    scores, indices = noise(dtype, 128).round(), np.arange(128, dtype=u32)
    count = 8 // scores.itemsize
    lists = "".join(f"%l{at} = pto.addptr %groups, #{32 * count * at}:index : $groups -> $groups\n" for at in range(4))
    body = f"""{lists}
        pto.vbitsort %groups, %scores, %indices, #4:index : $groups, $scores, $indices, index
        pto.vmrgsort4 %all, %l0, %l1, %l2, %l3, #{0x20002000200020}, #{0xF01} : $all, $all, $all, $all, $all, i64, i64
    """
    records = {name: In(np.zeros(128 * count, dtype)) for name in ("groups", "all")}
    run = run_text(body, scores=In(scores), indices=In(indices), **records)
    order = sorted(range(128), key=lambda index: -scores[index])
    assert run["all"].view(u32)[1::2].tolist() == order
    assert_same(run["all"][::count], scores[order])
    assert run["groups"].view(u32)[1::2].tolist() == sorted(order, key=lambda index: index // 32)


def test_sorting_operands_that_the_instruction_cannot_encode():
    p = In(np.zeros(64, f32))
    sort = run_text("pto.vbitsort %p, %p, %p, %n : $p, $p, $p, index", p=p, n=256)
    assert codes(sort) == [("operand-range", 1)]
    body = f"""%odd = pto.addptr %p, #1:index : $p -> $p
        pto.vmrgsort4 %y, %p, %odd, %p, %p, #{0x10001}, #{0x301} : $p, $p, $p, $p, $p, i64, i64"""
    assert codes(run_text(body, p=p, y=In(np.zeros(64, f32)))) == [("misaligned-access", 2)]


def test_a_merge_may_stop_when_a_list_runs_out():
    first, second = (np.array([[score, 0] for score in scores], f32) for scores in ([9, 7, 2, 1], [8, 6, 5, 4]))
    body = f"""
        pto.vmrgsort4 %y, %a, %b, %a, %a, #{0x40004}, #{0x1301} : $y, $y, $y, $y, $y, i64, i64
        %0:4 = pto.get_vms4_sr : i16, i16, i16, i16
        pto.store_scalar %0#0, %n[#0:index] : $n, i16
        pto.store_scalar %0#1, %n[#1:index] : $n, i16
    """
    run = run_text(body, a=In(first), b=In(second), y=In(np.zeros((8, 2), f32)), n=In(np.zeros(2, np.int16)))
    assert run["y"][:, 0].tolist() == [9, 8, 7, 6, 5, 4, 0, 0]
    assert run["n"].tolist() == [2, 4]
