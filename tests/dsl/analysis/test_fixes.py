"""Quick fixes, tested by mutation: break a valid kernel, apply each fix that is offered, and simulate the result."""

import re
from pathlib import Path

import numpy as np
import pytest

from markers import PATH, source, workspace_of
from vpto_frontend.syntax import LineIndex
from vpto_lowering.simulator import Options, run_kernel

EXAMPLES = Path(__file__).parents[3] / "examples"
KERNELS = {name: (EXAMPLES / f"{name}.py").read_text() for name in ("tail_loop", "softmax", "layer_norm")}
KERNELS["mixed"] = source("""
    @pto.inline_proc
    def doubled(v, live):
        return pto.vadd(v, v, live)

    @pto.vkernel(op="mixed", dtypes=[(pto.f32, pto.f32)], advanced=True)
    def mixed(x: pto.Tile, y: pto.Tile):
        rows, columns = y.valid_shape
        every = pto.make_mask(pto.f32, pto.PAT.ALL)
        some = pto.pset_b32(pto.PAT.VL16)
        for row in range(rows):
            left = columns
            for part in range((columns + 63) // 64):
                live, left = pto.make_mask(pto.f32, left)
                v = pto.vabs(pto.vlds(x[row, part * 64 :]), every)
                pto.vsts(doubled(v, live), y[row, part * 64 :], live)
        width = columns - 60
        for row in range(rows):
            head, _ = pto.make_mask(pto.f32, width)
            low, _ = pto.vintlv(pto.vlds(x[row, 0:]), pto.vlds(y[row, 0:]))
            pto.vsts(pto.vsel(low, pto.vneg(low, head), some), y[row, 0:], head)
        for column in range(0, columns, 64):
            rest, _ = pto.make_mask(pto.f32, columns - column)
            pto.vsts(pto.vmuls(pto.vlds(y[0, column:]), 3.0, rest), y[0, column:], rest)
""")
# What to replace, and with what. Each match is one mutant.
MUTATIONS = {
    "mask_width": (r"(?<=make_mask\()[\w.]+|(?<=pset_)b32", lambda old: "b8" if old == "b32" else "pto.i8"),
    "missing_mask": (r", (live|every|head|rest)(?=\))", lambda old: ""),
    "missing_unpack": (r", \w+(?= = pto\.(make_mask|vintlv))", lambda old: ""),
    "dropped_letter": (r"(?<=pto\.)(vsts|vlds|make_mask)\b", lambda old: old[:-1]),
    "misspelt_local": (r"(?<=, )(live|every)(?=\))", lambda old: old[:-2] + old[-1]),
}


def errors_and_kernel(text):
    workspace = workspace_of(text)
    return [each for each in workspace.diagnostics(PATH) if each.severity == "error"], workspace.kernels(PATH)[-1]


def applied(text, fix):
    lines = LineIndex(text)
    for (_, (start, end)), new in sorted(fix.edits, reverse=True):
        text = text[: lines.offset(start)] + new + text[lines.offset(end) :]
    return text


def simulated(kernel):
    """The tiles after a run of each signature, on a valid shape that leaves a tail."""
    names, results = [each.name for each in kernel.definition.parameters if each.kind == "tile"], []
    for signature in kernel.definition.dtypes:
        tiles = {name: {"shape": [2, 128], "valid_shape": [2, 100]} for name in names}
        semantic = kernel.compile({"dtypes": [dtype.name for dtype in signature], "tiles": tiles}).semantic
        dtype, rng = np.dtype(f"float{signature[0].name[1:]}"), np.random.default_rng(0)
        arguments = {each.name: 1.5 for each in kernel.definition.parameters}
        arguments |= {name: rng.standard_normal((2, 128)).astype(dtype) for name in names}
        assert not run_kernel(semantic, arguments, Options()).errors
        results += [arguments[name].tobytes() for name in names]
    return results


@pytest.mark.parametrize("mutation", MUTATIONS)
@pytest.mark.parametrize("name", KERNELS)
def test_a_fix_restores_what_the_kernel_computes(name, mutation):
    original, (pattern, change) = KERNELS[name], MUTATIONS[mutation]
    expected, matches = simulated(errors_and_kernel(original)[1]), list(re.finditer(pattern, original))
    assert matches
    for match in matches[:6]:
        mutant = original[: match.start()] + change(match[0]) + original[match.end() :]
        errors, _ = errors_and_kernel(mutant)
        assert errors, mutant
        fixes = list(dict.fromkeys(fix for error in errors for fix in error.fixes))
        assert fixes or mutation == "missing_mask", mutant
        outcomes = []
        for text in (applied(mutant, fix) for fix in fixes):
            remaining, kernel = errors_and_kernel(text) if text != original else ([], None)
            outcomes.append(not remaining and (kernel is None or simulated(kernel) == expected))
        # Either result of `vintlv` may be the one that was meant, so the user chooses.
        is_ambiguous = mutant[match.start() :].startswith(" = pto.vintlv")
        assert outcomes == ([True, False] if is_ambiguous else [True] * len(fixes)), (mutant, fixes)


def fixed_lines(body):
    """For each fix of the first error, the lines that it changes."""
    text = source(body)
    error = errors_and_kernel(text)[0][0]
    return [line.strip() for fix in error.fixes for line in applied(text, fix).splitlines() if line not in text]


TAIL_LOOP = "left = n\nfor c in range(0, n, 64):\n    {}\n    pto.vsts(pto.vlds(x[0, c:]), y[0, c:], live)\n"
ALSO_AS_F16 = "pto.vsts(pto.vabs(pto.vlds(x[0, 0:]).astype(pto.f16), live).astype(pto.f32), y[0, 0:], live)"
EVERY = "every = pto.make_mask(pto.f32, pto.PAT.ALL)\n"


@pytest.mark.parametrize(
    "body",
    [
        # The tail mask is needed at its own width too, and its count has changed since.
        EVERY + f"live, n = pto.make_mask(pto.f16, n)\n{ALSO_AS_F16}",
        "pto.vsts(pto.vlds(x[0, 0:]), y[0, 0:])",
        EVERY + "live, _ = pto.make_mask(pto.f32, n)\npto.vsts(pto.vlds(x[0, 0:]), y[0, 0:])",
        # Rebinding `n` would leave nothing for the second row.
        (
            "for r in range(2):\n    for c in range(0, n, 64):\n        live = pto.make_mask(pto.f32, n)\n"
            "        pto.vsts(pto.vlds(x[r, c:]), y[r, c:], live)"
        ),
        TAIL_LOOP.format("live = pto.make_mask(pto.f32, left); other, left = pto.make_mask(pto.f32, left)"),
    ],
)
def test_no_fix_guesses_the_active_lanes(body):
    assert fixed_lines(body) == []


def test_a_mask_that_is_needed_at_two_widths_is_made_twice():
    (line,) = fixed_lines(EVERY + f"live, _ = pto.make_mask(pto.f16, n)\n{ALSO_AS_F16}")
    assert line.endswith("y[0, 0:], pto.make_mask(pto.f32, n)[0])")


def test_a_mask_whose_bits_are_read_keeps_its_width():
    body = "live = pto.make_mask(pto.f16, pto.PAT.VL8)\nwide = pto.punpack(live, pto.PredicatePart.LOWER)\n"
    (line,) = fixed_lines(body + "pto.vsts(pto.vabs(pto.vlds(x[0, 0:]), wide), y[0, 0:], live)")
    assert line.endswith("y[0, 0:], pto.make_mask(pto.f32, pto.PAT.VL8))")


def test_a_kernel_with_several_types_gets_the_type_of_its_tile():
    mutant = KERNELS["tail_loop"].replace("make_mask(dtype", "make_mask(pto.f32")
    assert fixed_lines(mutant) == ["live, remaining = pto.make_mask(x.element_type, remaining)"]


def test_an_alignment_state_goes_back_to_its_variable():
    body = "state = pto.vldas(x.as_ptr())\nv = pto.vldus(x.as_ptr(), state)"
    assert fixed_lines(body) == ["v, state = pto.vldus(x.as_ptr(), state)"]


def test_each_name_that_type_checks_is_offered():
    lines = fixed_lines(EVERY + "v = pto.vlds(x[0, 0:]).astype(pto.i32)\nw = pto.vad(v, v, every)")
    assert lines == ["w = pto.vadd(v, v, every)", "w = pto.vand(v, v, every)"]


def test_each_value_of_a_missing_option_is_offered():
    lines = fixed_lines(EVERY + "w = pto.vcvt(pto.vlds(x[0, 0:]), pto.i32, every, rnd='R')")
    assert [line.rpartition(".")[2] for line in lines] == ["SAT)", "NOSAT)"]


def test_a_procedure_that_other_kernels_may_call_gets_the_type_of_its_argument():
    text = """
        @pto.inline_proc
        def copy(x, y):
            pto.vsts(pto.vlds(x[0, 0:]), y[0, 0:], pto.make_mask(pto.i8, pto.PAT.VL8))

        @pto.vkernel(op="copy", dtypes=[(pto.f32, pto.f32)])
        def kernel(x: pto.Tile, y: pto.Tile):
            copy(x, y)
    """
    (line,) = fixed_lines(text)
    assert line.endswith("pto.make_mask(y.element_type, pto.PAT.VL8))")
