"""The front end, the verifier and ptoas accept the same `vcvt` conversions."""

import re
import subprocess
from itertools import product

import pytest

from fake_ptoas import REAL_PTOAS, needs_ptoas
from kernels import analysed, kernel_text, lower
from vpto_frontend.dialect import CONVERSIONS, vcvt_options
from vpto_frontend.language import DTYPES, bit_width, mask_for, vreg
from vpto_lowering.authoring.formatting import format_type
from vpto_native import pipeline

ELEMENTS = [name for name in DTYPES if name != "i1"]
WORDS = {"rnd": tuple("RAFCZOH"), "sat": ("SAT", "NOSAT"), "part": ("EVEN", "ODD", "P0", "P1", "P2", "P3")}


def cases():
    """Yield every pair of types, and for each pair that converts, every value of every option, or none."""
    for source, target in product(ELEMENTS, repeat=2):
        required = {name: words[0] for name, words in (vcvt_options(source, target) or {}).items()}
        yield source, target, required
        for name, words in WORDS.items() if required else ():
            others = {key: word for key, word in required.items() if key != name}
            yield source, target, others
            yield from ((source, target, others | {name: word}) for word in words)


def call(source, target, options):
    vector = f"pto.vlds(pto.castptr(0, pto.ptr(pto.{source}, UB)), 0)"
    keywords = "".join(f', {name}="{word}"' for name, word in options.items())
    return f"pto.vcvt({vector}, pto.{target}, pto.make_mask(pto.{source}, pto.PAT.ALL){keywords})"


def accepted_by_the_front_end(conversions):
    kernel = analysed(kernel_text("\n".join(call(*case) for case in conversions)))
    first = kernel.definition.source.node.body[0].lineno
    rejected = {error.span.line - first for error in kernel.errors}
    return [number not in rejected for number in range(len(conversions))]


def function(number, source, target, options):
    """Return a function, on one line, that loads a vector, converts it and stores the result."""
    vector, result = (format_type(vreg(DTYPES[name])) for name in (source, target))
    loaded, stored = (f"!pto.ptr<{format_type(DTYPES[name])}, ub>" for name in (source, target))
    mask, store_mask = (format_type(mask_for(DTYPES[name])) for name in (source, target))
    attributes = ", ".join(f'{name} = "{word}"' for name, word in options.items())
    return (
        f"func.func @f{number}(%p: {loaded}, %q: {stored}, %i: index) {{ pto.vecscope {{"
        f' %m = pto.pset_b{min(bit_width(DTYPES[source]), 32)} "PAT_ALL" : {mask}'
        f' %n = pto.pset_b{min(bit_width(DTYPES[target]), 32)} "PAT_ALL" : {store_mask}'
        f" %v = pto.vlds %p[%i] : {loaded} -> {vector}"
        f" %r = pto.vcvt %v, %m {{{attributes}}} : {vector}, {mask} -> {result}"
        f" pto.vsts %r, %q[%i], %n : {result}, {stored}, {store_mask} }} return }}"
    )


def module(conversions):
    """Return a module in which conversion N is on line N + 2."""
    functions = "\n".join(function(number, *case) for number, case in enumerate(conversions))
    return (
        f'module attributes {{pto.target_arch = "a5", pto.kernel_kind = #pto.kernel_kind<vector>}} {{\n{functions}\n}}'
    )


def run_ptoas(conversions, folder, *flags):
    (folder / "in.mlir").write_text(module(conversions))
    command = [REAL_PTOAS, "--pto-arch=a5", "--pto-backend=vpto", *flags, folder / "in.mlir", "-o", folder / "out"]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)


def test_hybrid_rounding_is_accepted_from_f32_to_f16():
    text = lower(analysed(kernel_text(call("f32", "f16", {"rnd": "H", "sat": "SAT", "part": "EVEN"}))))
    assert '{rnd = "H", sat = "SAT", part = "EVEN"}' in text


def test_the_front_end_and_the_verifier_accept_the_same_conversions():
    conversions = list(cases())
    with pytest.raises(pipeline.ParseError) as raised:
        pipeline.parse(module(conversions))
    rejected = {error.range.line - 2 for error in raised.value.diagnostics}
    assert accepted_by_the_front_end(conversions) == [number not in rejected for number in range(len(conversions))]


@needs_ptoas
def test_ptoas_accepts_the_same_conversions(tmp_path):
    conversions = list(cases())
    output = run_ptoas(conversions, tmp_path, "--emit-vpto").stderr
    rejected = {int(line) - 2 for line in re.findall(r"in.mlir\"?:(\d+):\d+\)?: error", output)}
    assert accepted_by_the_front_end(conversions) == [number not in rejected for number in range(len(conversions))]


@needs_ptoas
def test_ptoas_emits_an_intrinsic_for_every_conversion_and_rounding_mode(tmp_path):
    conversions = [
        (source, target, {name: words[0] for name, words in options.items()} | rounding)
        for source, targets in CONVERSIONS.items()
        for target, options in targets.items()
        for rounding in [{"rnd": word} for word in options.get("rnd", ())] or [{}]
    ]
    result = run_ptoas(conversions, tmp_path, "--emit-vpto-llvm-ir")
    assert result.returncode == 0, result.stderr[:2000]
    assert len(re.findall(r"call .*@llvm.hivm.vcvt", (tmp_path / "out").read_text())) == len(conversions)
