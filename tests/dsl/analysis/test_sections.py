"""Mixed kernels in the front end: which code may go where, and what the sections share."""

import runpy

import pytest

import tilelang_dsl as pto
from kernels import analysed, kernel_text, lower
from markers import check

FILL = """
@pto.inline_proc
def fill(tile):
    pto.vsts(pto.vbr(pto.f32(1)), tile[0, 0:], pto.make_mask(pto.f32, pto.PAT.ALL))
"""
TILE = "tile = pto.Tile([1, 64], pto.f32, UB)"


def mixed(body, before=""):
    return kernel_text(body, "n: pto.i32", "mkernel", before)


def test_both_backends_emit_the_sections_and_no_kernel_kind():
    body = f"""
        {TILE}
        with pto.section("cube"):
            pto.set_intra_block(pto.PIPE.FIX, 0)
        with pto.section(unit="vector"):
            fill(tile)
    """
    text = lower(analysed(mixed(body, FILL), [pto.i32]))
    assert text.index("pto.alloc_tile") < text.index("pto.section.cube {") < text.index("pto.section.vector {")
    assert "kernel_kind" not in text


def test_each_section_has_the_ops_of_its_unit():
    body = """
        pto.vbr(1.0)  # error[wrong-unit] belongs in `with pto.section("vector"):`, because every core
        pto.set_intra_block(pto.PIPE.FIX, 0)  # error[wrong-unit] belongs in a section
        with pto.section("cube"):
            pto.vbr(1.0)  # error[wrong-unit] this is the cube section
            with pto.section("vector"):  # error[wrong-unit] cannot be nested
                pto.vbr(1.0)
        with pto.section("vector"):
            pto.mad()  # error[wrong-unit] belongs in `with pto.section("cube"):`
            with pto.vecscope():
                pto.vbr(1.0)
        pto.pipe_barrier(pto.PIPE.ALL)
    """
    check(mixed(body))


def test_a_procedure_is_checked_for_each_section_that_calls_it():
    procedure = """
        @pto.inline_proc
        def one():
            return pto.vbr(1.0)  # error[wrong-unit] this is the cube section
    """
    check(mixed('with pto.section("vector"):\n    one()\nwith pto.section("cube"):\n    one()', procedure))


def test_a_procedure_may_open_a_section():
    procedure = """
        @pto.inline_proc
        def part(unit):
            with pto.section(unit):
                pto.pipe_barrier(pto.PIPE.ALL)
    """
    text = lower(analysed(mixed('part("cube")\npart("vector")', procedure), [pto.i32]))
    assert (text.count("pto.section.cube"), text.count("pto.section.vector")) == (1, 1)


def test_only_a_mixed_kernel_has_sections():
    check("""
        with pto.section("vector"):  # error[wrong-unit] `@pto.mkernel`
            pto.vbr(1.0)
    """)


@pytest.mark.parametrize(
    "header",
    [
        'with pto.section("vectr"):  # error[invalid-option] fix: "vector"',
        "with pto.section():  # error[missing-argument]",
        'with pto.section("vector") as part:  # error[surplus-argument]',
        'with pto.sectoin("vector"):  # error[unknown-op] fix: section',
    ],
)
def test_a_wrong_header_gives_one_error(header):
    check(mixed(f"{header}\n    pto.vbr(1.0)"))


def test_run_time_values_end_with_their_section():
    body = """
        count = n + 1
        with pto.section("cube"):
            lanes = 64
            count += 1
            tile = pto.Tile([1, 64], pto.f32, UB)
        with pto.section("vector"):
            pto.vbr(pto.i32(lanes))
            pto.vbr(count)  # error[expired-value] ended with its cube section
            pto.vlds(tile[0, 0:])  # error[expired-value] make it before the sections
    """
    check(mixed(body))


def test_only_the_last_section_may_return():
    body = """
        with pto.section("cube"):  # error[unsupported-syntax] cannot leave a section
            if n > 0:
                return
        with pto.section("vector"):
            if n > 0:
                return
            pto.vbr(1.0)
    """
    check(mixed(body))


def test_the_library_checks_units_at_decoration(tmp_path):
    path = tmp_path / "kernel.py"
    path.write_text(mixed('with pto.section("vector"):\n    pto.vbr(1.0)\n    return\n    pto.vbr(2.0)'))
    kernel = runpy.run_path(str(path))["kernel"]
    assert kernel.kernel_family == "mixed"
    assert "pto.section.vector" in kernel.mlir_text()
    path.write_text(mixed('with pto.section("cube"):\n    pto.vbr(1.0)').replace('"test"', '"other"'))
    with pytest.raises(pto.TileLangFrontendError, match="this is the cube section"):
        runpy.run_path(str(path))
