"""The static checks of the cube core's ops. Each size is tried at the limit of its tile, and just past it."""

import pytest

from kernels import analysed, kernel_text
from vpto_lowering.authoring.pybind import build_module
from vpto_lowering.simulator import run_module
from vpto_native import pipeline

PARAMETERS = "far: pto.ptr(pto.f16, GM)"
TILES = {
    "staged": "[32, 32], pto.f16, pto.MemorySpace.MAT",
    "wide": "[32, 32], pto.f32, pto.MemorySpace.MAT",
    "octets": "[32, 32], pto.f8e4m3, pto.MemorySpace.MAT",
    "left": "[32, 32], pto.f16, pto.MemorySpace.LEFT",
    "left8": "[64, 1024], pto.f8e4m3, pto.MemorySpace.LEFT",
    "right": "[32, 32], pto.f16, pto.MemorySpace.RIGHT",
    "sums": "[32, 32], pto.f32, pto.MemorySpace.ACC",
    "near": "[16, 32], pto.f32, UB",
    "bias": "[1, 16], pto.f32, pto.MemorySpace.BIAS",
    "table": "[1, 32], pto.f32, pto.MemorySpace.SCALING",
}


def at(dtype, space, address=0):
    return f"pto.castptr(pto.i64({address}), pto.ptr(pto.{dtype}, pto.MemorySpace.{space}))"


def lowered(body):
    """Lower `body`, in which each name in `TILES` is a pointer to that local tile."""
    words = set(body.replace("(", " ").replace(",", " ").split())
    tiles = [f"{name} = pto.Tile({tile}).as_ptr()\n" for name, tile in TILES.items() if name in words]
    module = build_module(analysed(kernel_text("".join(tiles) + body, PARAMETERS, "ckernel")))
    return module, pipeline.lower(module)


def codes(body):
    return [each.code for each in lowered(body)[1].diagnostics if each.code != "unwritten-tile"]


FRACTALS = "pto.mte_gm_l1_frac(far, staged, pto.FractalMode.ND2NZ, src_layout=(64,), ctrl=(0, False), "
ANY_LEFT, ANY_RIGHT, ANY_SUMS = at("f16", "LEFT"), at("f16", "RIGHT"), at("f32", "ACC")
# A statement, the largest value that fits, and a larger one. The first of each pair overruns by writing.
WRITES = [
    ("pto.mte_gm_l1(far, staged, 64, nburst=({}, 64, 64))", 32, 33),
    ("pto.mte_gm_l1(far, staged, 64, nburst=(4, 64, 64), loops=[({}, 0, 256)])", 8, 9),
    (FRACTALS + "shape=(32, {}), dst_group=(1, 1, 32, 0))", 32, 33),
    (FRACTALS + "shape=(16, 16), dst_group=({}, 1, 16, 16))", 4, 5),
    (f"pto.mte_l1_l0a({at('f16', 'MAT')}, left, {{}}, 32)", 32, 33),
    (f"pto.mte_l1_l0b({at('f16', 'MAT')}, right, 16, {{}}, transpose=True)", 64, 65),
    ("pto.mte_l1_bt(staged, bias, {}, nburst=(1, 0, 0))", 1, 2),
    ("pto.mte_l1_fb(wide, table, 1, nburst=({}, 0, 0))", 2, 3),
    (f"pto.mad({ANY_LEFT}, {ANY_RIGHT}, sums, 32, {{}}, 16)", 32, 33),
    (f"pto.mad({ANY_LEFT}, {ANY_RIGHT}, pto.addptr(sums, 768), {{}}, 16, 16)", 16, 17),
    (f"for i in range({{}}):\n    pto.mad({ANY_LEFT}, {ANY_RIGHT}, pto.addptr(sums, i * 256), 32, 16, 16)", 3, 4),
    (f"pto.mte_l0c_l1({ANY_SUMS}, wide, 32, 32, 32, {{}})", 32, 40),
    (f"pto.mte_l0c_l1({ANY_SUMS}, wide, 32, {{}}, 32, 32, layout=('nz2dn', 1))", 32, 33),
    (f"pto.mte_l0c_l1({ANY_SUMS}, wide, 32, {{}}, 32, 256, layout=('nz2nz', 1))", 32, 40),
    (f"pto.mte_l0c_l1({ANY_SUMS}, wide, 16, 16, 16, 16, layout='nz2nd', loop3=({{}}, 0, 256))", 4, 5),
    (f"pto.mte_l0c_ub({ANY_SUMS}, near, {{}}, 32, 48, 32, 'split_m')", 32, 34),
]
READS = [
    (f"pto.mte_l1_l0a(staged, {ANY_LEFT}, 32, {{}})", 32, 33),
    (f"pto.mte_l1_l0a(staged, {ANY_LEFT}, 32, 16, start_col={{}})", 1, 2),
    (f"pto.mte_l1_l0a(staged, {ANY_LEFT}, 1, {{}})", 1024, 1025),
    ("pto.mte_l1_l0a_mx(octets, left8, 64, {})", 512, 513),
    (f"pto.mad(left, {ANY_RIGHT}, {ANY_SUMS}, 32, 16, {{}})", 32, 33),
    (f"pto.mad(left, {ANY_RIGHT}, {ANY_SUMS}, 1, 16, {{}})", 1024, 1025),
    (f"pto.mad(left, {ANY_RIGHT}, {ANY_SUMS}, 1, 16, {{}}, disable_gemv=True)", 64, 65),
    (f"pto.mad({ANY_LEFT}, right, {ANY_SUMS}, pto.get_block_num(), {{}}, 32)", 32, 33),
    (f"pto.mad_bias({ANY_LEFT}, {ANY_RIGHT}, {ANY_SUMS}, bias, 16, {{}}, 16)", 16, 17),
    (f"pto.mte_l0c_gm(sums, {at('f32', 'GM')}, 32, 32, {{}}, 32, 0, 0)", 32, 48),
    (f"pto.mte_l0c_gm({ANY_SUMS}, far, 16, {{}}, 16, 64, 0, 0, pre_quant=(table, 'qf322f16_pre_vec'))", 16, 17),
    (f"pto.mte_l0c_l1({ANY_SUMS}, wide, 16, {{}}, 16, 64, pre_relu=('vector_relu', table, None))", 32, 33),
]


@pytest.mark.parametrize(("statement", "fits", "exceeds"), WRITES + READS)
def test_a_size_must_fit_in_its_tile(statement, fits, exceeds):
    assert codes(statement.format(fits)) == []
    assert codes(statement.format(exceeds)) == ["exceeds-tile"]


@pytest.mark.parametrize(("statement", "fits", "exceeds"), WRITES)
def test_the_simulator_agrees_on_what_is_written(statement, fits, exceeds):
    for size in (fits, exceeds):
        run = run_module(pipeline.render(lowered(statement.format(size))[0]).text, {})
        assert any(each.code == "out-of-bounds-access" for each in run.errors) == (size == exceeds)


@pytest.mark.parametrize(
    ("statement", "fits", "exceeds"),
    [
        (f"pto.mad({ANY_LEFT}, {ANY_RIGHT}, {ANY_SUMS}, 16, 16, {{}})", 4095, 4096),
        (f"pto.mad({ANY_LEFT}, {ANY_RIGHT}, {ANY_SUMS}, {{}}, 16, 16)", 1, 0),
        (f"pto.mte_l1_l0a({at('f32', 'MAT')}, {at('f32', 'LEFT')}, 16, {{}})", 2040, 2041),
        (f"pto.mte_l1_bt({at('f32', 'MAT')}, {at('f32', 'BIAS')}, 1, nburst=({{}}, 0, 0))", 4095, 4096),
        (f"pto.mte_gm_l1(far, {at('f16', 'MAT')}, 32, nburst=(2, {{}}, 32))", 0, -32),
        (f"pto.mte_l0c_gm({ANY_SUMS}, {at('f32', 'GM')}, 16, {{}}, 16, 16, 0, 0)", 4095, 4096),
        (FRACTALS + "shape=(1, 16), dst_group=(1, {}, 0, 0))", 65535, 65536),
    ],
)
def test_a_size_must_fit_in_its_field(statement, fits, exceeds):
    # Some fields can encode more than the memory holds.
    assert set(codes(statement.format(fits))) <= {"outside-memory"}
    assert set(codes(statement.format(exceeds))) - {"outside-memory"} == {"operand-range"}


@pytest.mark.parametrize(
    ("accumulator", "options", "right", "wrong"),
    [
        ("f32", "", ["f32"], ["f16", "bf16", "i8", "i32"]),
        ("i32", "", ["i32", "ui32"], ["f32", "i16"]),
        ("i32", "pre_quant=(0.5, 'req8_scalar')", ["ui8"], ["i8", "si8"]),
        ("f32", "pre_quant=(0.5, 'qf322b8_pre_scalar')", ["ui8"], ["i8"]),
        ("i32", f"pre_quant=({at('f32', 'SCALING')}, 'req8_vec')", ["ui8", "i8"], []),
        ("f32", "pre_quant=(0.5, 'qf322s4_pre_scalar')", [], ["i8"]),
        ("f32", "pre_quant=(0.5, 'qf322bf16_pre_scalar')", ["bf16"], []),
        ("f32", "pre_quant=(0.5, 'qf322fp8_pre_scalar')", ["f8e4m3"], []),
        ("f32", "pre_quant=(0.5, 'qf322hif8_pre_scalar')", ["hif8"], []),
        ("i32", "pre_quant=(0.5, 'qf162s16_pre_scalar')", ["i16"], []),
        ("i32", "pre_quant=(0.5, 'deqs32_int_scalar')", ["i32"], []),
        ("i32", "pre_quant=(0.5, 'deqf16_scalar'), atomic=('f16', 'add')", ["f16"], []),
        ("f32", "atomic=('s32', 'add')", [], ["f32"]),
        ("i32", "atomic=('s32', 'max')", ["i32"], ["ui32"]),
    ],
)
def test_a_writeback_must_produce_its_destinations_type(accumulator, options, right, wrong):
    for stored in right + wrong:
        statement = f"pto.mte_l0c_gm({at(accumulator, 'ACC')}, {at(stored, 'GM')}, 16, 16, 16, 16, 0, 0, {options})"
        assert codes(statement) == ["writeback-type"] * (stored in wrong), stored


@pytest.mark.parametrize(
    "statement",
    [
        f"pto.mad_mx({at('f8e4m3', 'LEFT')}, {at('f8e4m3', 'RIGHT')}, {at('i32', 'ACC')}, 16, 16, 64)",
        f"pto.mte_l0c_gm({at('f16', 'ACC')}, far, 16, 16, 16, 16, 0, 0)",
    ],
)
def test_an_accumulator_has_32_bits_of_the_right_kind(statement):
    assert codes(statement) == ["accumulator-type"]


SCALED = f"pto.mte_l0c_gm({ANY_SUMS}, far, 16, 16, 16, 16, 0, 0, pre_quant=({{}}, 'qf322f16_pre_vec'), "


@pytest.mark.parametrize(
    ("scales", "slopes", "expected"),
    [
        (128, 65600, []),
        (64, 65600, ["misaligned-access"]),
        (0, 65568, ["misaligned-access"]),
        (0, 128, ["table-bank"]),
        (65536, 65664, ["table-bank"]),
    ],
)
def test_each_table_has_its_bank_and_its_alignment(scales, slopes, expected):
    activation = f"pre_relu=('vector_relu', {at('f32', 'SCALING', slopes)}, None))"
    assert codes(SCALED.format(at("f32", "SCALING", scales)) + activation) == expected


def test_local_tables_are_placed_where_a_writeback_reads_them():
    body = """
first = pto.Tile([1, 40], pto.f32, pto.MemorySpace.SCALING)
scales = pto.Tile([1, 32], pto.f32, pto.MemorySpace.SCALING)
slopes = pto.Tile([1, 16], pto.f32, pto.MemorySpace.SCALING)
fixed = pto.Tile([1, 16], pto.f32, pto.MemorySpace.SCALING, addr=pto.i64(65600))
"""
    for scales, slopes in (("first", "fixed"), ("scales", "slopes")):
        body += SCALED.format(f"{scales}.as_ptr()") + f"pre_relu=('vector_relu', {slopes}.as_ptr(), None))\n"
    assert codes(body) == []
    (memory,) = lowered(body)[1].facts.memories
    assert [tile.address for tile in memory.tiles] == [0, 256, 65600, 65664]


@pytest.mark.parametrize("space", ["BIAS", "SCALING"])
def test_a_table_holds_4_kib(space):
    tile = f"pto.Tile([1, {{}}], pto.f32, pto.MemorySpace.{space})"
    assert codes(tile.format(1024)) == []
    assert codes(tile.format(1032)) == ["memory-capacity"]


def test_the_rows_of_a_writeback_to_l1_are_aligned():
    assert codes(f"pto.mte_l0c_l1({ANY_SUMS}, wide, 16, 12, 16, 12)") == ["misaligned-access"]
    assert codes(f"pto.mte_l0c_l1({ANY_SUMS}, wide, 1, 12, 16, 12)") == []
