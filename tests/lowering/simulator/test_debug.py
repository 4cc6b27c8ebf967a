"""`print` and `assert` on the simulator."""

import runpy
from itertools import product

import numpy as np
import pytest

import tilelang_dsl as pto
from kernels import analysed, kernel_text
from vpto_lowering.simulator import Options, SimulationError, run_kernel, run_module

X = np.arange(128, dtype=np.float32).reshape(2, 64) / 4
EVERY = "every = pto.make_mask(pto.f32, pto.PAT.ALL)\n"


def run(body, n=5, before="", **options):
    kernel = analysed(kernel_text(body, "x: pto.Tile, n: pto.i32", before=before), [pto.f32, pto.i32], x=(2, 64))
    assert not kernel.errors
    return run_kernel(kernel, {"x": X.copy(), "n": n}, Options(**options))


def output(body, **options):
    done = run(body, **options)
    assert done.diagnostics == []
    return list(done.output)


def listed(values):
    return str([float(value) for value in values])


def test_scalars_and_constants_print_as_in_python():
    body = """
        print("n is", n, n > 3, pto.f32(n) / 50, pto.f16(n) * 0.02, pto.ui32(-n), pto.f32(n) * 1e20)
        print(x.shape, (n, "a"), x.element_type, 0.1, None, f"{n=} {{braces}}", sep="|")
        print()
    """
    half = str(np.float16(5) * np.float16(0.02))
    assert output(body) == [
        f"n is 5 True 0.1 {half} 4294967291 5e+20",
        "(2, 64)|(5, 'a')|f32|0.1|None|n=5 {braces}",
        "",
    ]


@pytest.mark.parametrize("n", [0, 37, -1234])
def test_a_format_gives_what_python_gives(n):
    flags = ["".join(parts) for parts in product(["", "<", ">"], ["", "+", " "], ["", "9", "09"])]
    for_integers = [flag + type_ for flag in flags for type_ in ("", "d", "x", ".1f")] + ["#x", "#010b", "#o", "#X"]
    for_floats = [flag + type_ for flag in flags for type_ in ("", "f", ".2e", ".3g")] + [".3", ".1", ".6", "E"]
    lines = [f'print(f"{{n:{each}}}")' for each in for_integers] + [f'print(f"{{q:{each}}}")' for each in for_floats]
    expected = [format(n, each) for each in for_integers] + [format(n / 4, each) for each in for_floats]
    assert output("\n".join(["q = pto.f32(n) / 4", *lines]), n=n) == expected


def test_vectors_masks_and_tiles():
    body = """
        live, _ = pto.make_mask(pto.f32, n + 6)
        local = pto.Tile((2, 64), pto.f32, UB, valid_shape=(2, n + 7))
        v = pto.vlds(x[1, 0:])
        print(v)
        print(live)
        pto.vsts(v, local[0, 0:], live)
        print(f"{local:.0f}")
        print(x[1, 61:], x[0, n], x[9 - n, 0])
    """
    assert output(body) == [
        listed(X[1]),
        "11111111 11100000" + " 00000000" * 6,
        "[[16, 16, 16, 17, 17, 17, 18, 18, 18, 18, 18, ?],",
        " [" + ", ".join("?" * 12) + "]]",
        listed(X[1, 61:]) + " 1.25 ?",
    ]


def test_an_index_out_of_range_does_not_print_another_element():
    assert output("print(x[1, n - 6], x[0, n + 59], x[1, n - 5], x[0, n + 58])") == ["? ? 16.0 15.75"]


def test_a_tile_is_read_through_its_layout_and_abridged():
    body = """
        nz = pto.Tile((64, 32), pto.f16, pto.MemorySpace.MAT)
        pto.mte_gm_l1_frac(a, nz.as_ptr(), pto.FractalMode.ND2NZ, shape=(64, 32), src_layout=(64,),
                           dst_group=(1, 1, 64, 0), ctrl=(0, False))
        print(f"{nz:.0f}")
        print(nz[17, 0:])
    """
    kernel = analysed(kernel_text(body, "a: pto.ptr(pto.f16, GM)", "ckernel"), [pto.f16])
    a = np.arange(2048, dtype=np.float16).reshape(64, 32)
    lines = run_kernel(kernel, {"a": a}).output
    assert lines[0] == "[[0, 1, 2, 3, ..., 28, 29, 30, 31],"
    assert lines[4:6] == (" ...,", " [1920, 1921, 1922, 1923, ..., 1948, 1949, 1950, 1951],")
    assert lines[9:] == (listed(a[17]),)


def test_each_statement_runs_once_and_in_order():
    before = "@pto.inline_proc\ndef noisy(k):\n    print('called', k)\n    return k > 0"
    body = """
        left = n
        mask = pto.make_mask(pto.f32, pto.PAT.ALL)
        if n > 0:
            print("chosen")
            mask = pto.make_mask(pto.f32, pto.PAT.VL1)
        for row in range(2):
            live, left = pto.make_mask(pto.f32, left + 64)
            print("row", row)
            pto.vsts(pto.vbr(1.0), x[row, 0:], live)
        pto.pipe_barrier(pto.Pipe.ALL)
        pto.vsts(pto.vbr(2.0), x[0, 0:], mask)
        if left < 0 and noisy(1) or noisy(2):
            print(left, x[0, 0], x[0, 1])
    """
    assert output(body, before=before) == ["chosen", "row 0", "row 1", "called 2", "5 2.0 1.0"]


def test_output_names_the_block_is_bounded_and_ignores_threads():
    body = "for i in range(400): print(pto.get_block_idx(), i)"
    lines = output(body, blocks=8, threads=1)
    assert lines[:1000] == [f"[block {block}] {block} {i}" for block in range(3) for i in range(400)][:1000]
    assert lines[1000:] == ["(at least 2,200 more lines are left out)"]
    assert output(body, blocks=8, threads=4) == lines
    assert len(output(f"print('{'é' * 9000}')")[0]) < 2100


def test_output_names_the_core_of_a_mixed_kernel():
    body = """
        with pto.section("cube"):
            print("multiply")
        with pto.section("vector"):
            print(pto.get_subblock_idx())
    """
    lines = run_kernel(analysed(kernel_text(body, decorator="mkernel")), {}).output
    assert lines == ("[cube core] multiply", "[vector core 0] 0", "[vector core 1] 1")


def test_text_stays_text():
    assert output(r"""print('%s {} " \\ é \x1b[2J\r\0\u202e', n)""") == [r'%s {} " \ é \x1b[2J\r\x00\u202e 5']
    assert run(r"assert n < 0, '\x1b[2J'").errors[0].message.startswith(r"assertion failed: \x1b[2J")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("assert n < 5", "assertion failed: `n < 5`"),
        ("assert n == 0 or 10 // n > 2, f'{n} and {x[0, 1]}'", "assertion failed: 5 and 0.25"),
        ("assert pto.vcmps(pto.vlds(x[0, 0:]), 3.0, every, pto.CmpMode.LT), 'big'", "assertion failed in lane 12: big"),
        ("if n > 4: assert False, 'unreachable'", "assertion failed: unreachable"),
        ("e = (pto.Event.ID0, pto.Event.ID1)[n]", "assertion failed: a tuple of 2 has no member 5"),
    ],
)
def test_a_failed_assertion_stops_the_run_on_its_line(line, message):
    done = run(f"{EVERY}print('before')\n{line}\nprint('after')")
    (error,) = done.diagnostics
    assert (error.code, error.span.line, done.finished) == ("assertion-failed", 5, False)
    assert error.message.startswith(message)
    assert done.output == ("before",)


def test_the_message_of_an_assertion_that_holds_is_not_computed():
    assert output(f"{EVERY}assert n == 0, 1 // n\nassert every", n=0) == []


def test_simulate_prints_the_output_even_if_the_run_fails(tmp_path, capsys):
    (path := tmp_path / "kernel.py").write_text(kernel_text("print('n is', n)\nassert n > 0", "n: pto.i32"))
    kernel = runpy.run_path(str(path))["kernel"]
    assert kernel.simulate(n=1).output == ("n is 1",)
    with pytest.raises(SimulationError, match="assertion failed"):
        kernel.simulate(n=0)
    assert capsys.readouterr().out == "n is 1\nn is 0\n"
    assert "debug" not in kernel.mlir_text().partition("module")[2]


@pytest.mark.parametrize("format_", ["{} {}", "{", "{999999}", "{s}"])
def test_a_malformed_format_in_ir_is_reported(format_):
    text = f'func.func @k(%n: i32) {{ pto.debug.print "{format_}", %n : i32 return }}'
    assert [each.code for each in run_module(text, [1]).errors] == ["not-simulated"]
