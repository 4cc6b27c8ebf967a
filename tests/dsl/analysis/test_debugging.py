"""`print` and `assert` in the front end: their errors, and that they leave no trace in a build."""

import pytest

import tilelang_dsl as pto
from kernels import analysed, kernel_text, lower
from markers import check
from vpto_frontend.analysis import for_simulator
from vpto_lowering.authoring.pybind import build_module
from vpto_lowering.authoring.text import write_text
from vpto_native import pipeline

# Each line that ends with `#` is left out of one version.
PROCEDURES = """
@pto.inline_proc
def twice(n):
    assert n < 100, f"{n} is too large"  #
    return n * 2

@pto.inline_proc
def load(tile, row):
    print("loading", row)  #
    return pto.vlds(tile[row, 0:])
"""
BODY = """
local = pto.Tile((4, 64), pto.f32, UB)
print(load(y, 1), twice(pto.i16(n)), x.valid_shape)  #
either = n or n + 7
print(either)  #
every = pto.make_mask(pto.f32, pto.PAT.ALL)
left = n
for row in range(4):
    live, left = pto.make_mask(pto.f32, left)
    v = load(x, row)
    print(f"{row:2d} {left} {v:.2f} {live}", local, x[row, 0:], sep="\\n")  #
    assert pto.vcmp(v, v, every, pto.CmpMode.EQ), f"NaN in {v}"  #
    if either and twice(n) > 3:
        assert n // row > 0, n % row  #
        pto.vsts(v, local[row, 0:], live)
pto.pipe_barrier(pto.Pipe.ALL)
print(every, left)  #
assert pto.load_scalar(local.as_ptr(), 0) >= 0  #
pto.vsts(pto.vlds(local[0, 0:]), y[0, 0:], every)
"""


def example(*, debugging):
    text = kernel_text(BODY, "x: pto.Tile, y: pto.Tile, n: pto.i32", before=PROCEDURES)
    lines = [line if debugging or not line.endswith("#") else "" for line in text.splitlines()]
    return analysed("\n".join(lines), [pto.f32, pto.f32, pto.i32], x=(4, 64), y=(4, 64))


def lowered(kernel):
    module = build_module(kernel)
    result = pipeline.lower(module)
    assert result.ok, result.diagnostics
    return pipeline.render(module).text, result.diagnostics, result.facts.arguments


def test_a_build_is_the_same_with_and_without_them():
    debugging, plain = example(debugging=True), example(debugging=False)
    assert lower(debugging) == lower(plain)
    assert lowered(debugging) == lowered(plain)
    assert for_simulator(plain) is plain


def test_the_simulator_gets_them_from_both_backends_in_the_same_scopes():
    kernel = for_simulator(example(debugging=True))
    assert pto.compare_backends(kernel).matches
    assert write_text(kernel).count("pto.debug.assert") == 5
    text, plain = lowered(kernel)[0], lowered(example(debugging=False))[0]
    assert text.count("pto.debug.print") == 6
    # The one more scope prints the mask before the scalar load.
    assert text.count("pto.vecscope") == plain.count("pto.vecscope") + 1


@pytest.mark.parametrize(
    "line",
    [
        "assert 1 > 2  # error[static-assertion] `1 > 2`",
        "assert x.element_type == pto.f16, f'{x.element_type} and {n}'  # error[static-assertion] f32 and ?",
        "assert False, 'a\\x1b[2J'  # error[static-assertion] a\\x1b[2J",
        "if n > 0: assert len(x.shape) == 3  # error[static-assertion]",
        "for i in pto.static_range(9): assert i < 2  # error[static-assertion]",
        "assert (n > 0, 'text')  # error[operand-type] always true",
        "assert pto.vlds(x[0, 0:])  # error[operand-type] `pto.vcmp`",
        "assert n, missing  # error[undefined-name]",
        "print(x.as_ptr())  # error[argument-type]",
        "print(n, end='')  # error[unknown-keyword]",
        "print(n, sep=1)  # error[argument-type]",
        "print(*x.shape)  # error[unsupported-syntax]",
        "k = print(n)  # error[not-callable]",
        "print(f'{n:.2}')  # error[format-specification]",
        "print(f'{n:^9}')  # error[format-specification]",
        "print(f'{1:s}')  # error[format-specification]",
        "print(f'{1:99999999999}')  # error[format-specification]",
        "print(f'{n:{n}}')  # error[not-constant]",
        "k = f'{n}'  # error[not-constant]",
        "print(pto.pipe_barrier(pto.Pipe.V))  # error[debug-side-effect]",
    ],
)
def test_a_mistake_is_one_error(line):
    check(line)


@pytest.mark.parametrize(
    "line",
    [
        "if n > 9: assert False",
        "if 32 > 64: assert 32 % 64 == 0",
        "assert x.shape[1] == 200 and x.shape[0] % 3 == 0",
        "assert x.shape[1] % 512 == 0",
        "pto.pipe_barrier(f'PIPE_MTE{1 + 1}')",
    ],
)
def test_there_is_no_false_error(line):
    check(line)


def test_a_procedure_may_reject_the_types_that_it_is_not_for():
    check("""
        @pto.inline_proc
        def only_f32(tile):
            if pto.constexpr(tile.element_type != pto.f32):
                assert False, "f32 only"

        @pto.vkernel(op="example", dtypes=[(pto.f32,)])
        def example(x: pto.Tile):
            only_f32(x)
    """)
