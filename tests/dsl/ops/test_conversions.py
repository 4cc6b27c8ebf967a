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
    pointer, mask = f"!pto.ptr<{format_type(DTYPES[source])}, ub>", mask_for(DTYPES[source])
    attributes = ", ".join(f'{name} = "{word}"' for name, word in options.items())
    # ptoas cannot emit a store of 64-bit lanes, so those are stored as 32-bit ones.
    is_wide = bit_width(DTYPES[target]) == 64
    stored = DTYPES["i32" if is_wide else target]
    value, store_mask = format_type(vreg(stored)), mask_for(stored)
    destination = f"!pto.ptr<{format_type(stored)}, ub>"
    lines = [
        f"func.func @f{number}(%p: {pointer}, %q: {destination}, %i: index) {{ pto.vecscope {{",
        f'%m = pto.pset_{mask.granularity} "PAT_ALL" : {format_type(mask)}',
        f'%n = pto.pset_{store_mask.granularity} "PAT_ALL" : {format_type(store_mask)}',
        f"%v = pto.vlds %p[%i] : {pointer} -> {vector}",
        f"%r = pto.vcvt %v, %m {{{attributes}}} : {vector}, {format_type(mask)} -> {result}",
        f"%w = pto.vbitcast %r : {result} -> {value}" if is_wide else "",
        f"pto.vsts %{'w' if is_wide else 'r'}, %q[%i], %n : {value}, {destination}, {format_type(store_mask)}",
        "} return }",
    ]
    return " ".join(lines)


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
    differences = {
        (source, target, options["rnd"], accepted)
        for number, ((source, target, options), accepted) in enumerate(
            zip(conversions, accepted_by_the_front_end(conversions), strict=True)
        )
        if accepted == (number in rejected)
    }
    # The verifier also reads the roundings that ptoas 0.60 added, which its manual does not list.
    assert differences == set(product(["f32"], ["f8e4m3", "f8e5m2"], "AZH", [False]))


@needs_ptoas
def test_ptoas_accepts_the_same_conversions(tmp_path):
    # ptoas stops at its first error, so each rejected case needs a run. Signless integers only repeat the signed ones.
    conversions = [case for case in cases() if not any(name.startswith("i") for name in case[:2])]
    verdicts = list(zip(conversions, accepted_by_the_front_end(conversions), strict=True))
    result = run_ptoas([case for case, accepted in verdicts if accepted], tmp_path, "--emit-vpto")
    assert result.returncode == 0, result.stderr[:2000]
    rejected = [case for case, accepted in verdicts if not accepted]
    assert [case for case in rejected if "'pto.vcvt' op" not in run_ptoas([case], tmp_path, "--emit-vpto").stderr] == []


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
