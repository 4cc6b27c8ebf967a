"""Translation validation: our lowered IR and what the real ptoas emits for it give the same numbers.

A difference is a bug in the simulator, in our export or in ptoas. With `-s`, the tests print how many kernels ran.
"""

import runpy
from collections import defaultdict
from functools import cache
from pathlib import Path

import numpy as np
import pytest

from fake_ptoas import needs_ptoas_060
from lowering.targets.sweep import listed_instances, make_case
from lowering.targets.test_releases import CONFORMANCE, needs_cases
from lowering.targets.transfers import transfer_cases
from lowering.targets.translation import TRIALS, emit_all, run_both
from ptoas_llvm import PROGRAMS, with_each_ptoas
from vpto_lowering.simulator import Options, run_kernel
from vpto_lowering.targets import A5
from vpto_lowering.targets.program import prepare
from vpto_lsp.workspace.state import Workspace
from vpto_native.profiles import NEWEST
from vpto_text import BF16, noise

EXAMPLES = sorted(Path(__file__).parents[3].glob("examples/*.py"))
# Sizes that reach the examples' stores, and every part of their loops.
SIZES = {"length": 9001, "m": 200, "n": 176, "k": 320}


@cache
def instances():
    prepared = {name: prepare(kernel, A5, entry=False) for name, kernel in listed_instances(Path(CONFORMANCE, "valid"))}
    return [(make_case(name, each.printed.text, ()), each.signature) for name, each in prepared.items()]


@cache
def transfers():
    return [(case, None) for case in transfer_cases()]


def validate(cases, profile, trials):
    """Return the names of the cases by verdict."""
    emitted, verdicts = emit_all([case for case, _ in cases], profile), defaultdict(list)
    for case, signature in cases:
        verdicts[judge(list(run_both(case, emitted[case.name], profile, signature, trials)))].append(case.name)
    print(f"\nptoas {profile}:", {verdict: len(names) for verdict, names in verdicts.items()})
    return verdicts


def judge(pairs):
    if any(ours != theirs for ours, theirs in pairs):
        return "different"
    if any(ours.wrote and not ours.stopped for ours, _ in pairs):
        return "same"
    return f"stopped at {pairs[0][0].stopped}" if all(ours.stopped for ours, _ in pairs) else "wrote nothing"


@needs_cases
@with_each_ptoas
def test_the_conformance_instances(profile):
    verdicts = validate(instances(), profile, TRIALS)
    assert verdicts["different"] == []
    assert len(verdicts["same"]) > 0.95 * len(instances())


@with_each_ptoas
def test_the_overloads_of_the_cube_and_dma_ops(profile):
    verdicts = validate(transfers(), profile, TRIALS[1:3])
    assert verdicts["different"] == []
    # The rest have writeback modes that are not simulated.
    assert len(verdicts["same"]) > 0.9 * len(transfers())


@needs_ptoas_060
@pytest.mark.parametrize(
    ("right", "wrong"), [("set_loop1_stride_outtoub", "set_loop2_stride_outtoub"), ("pto.copy_gm_to_ubuf", "//")]
)
def test_a_wrong_translation_is_noticed(right, wrong):
    case = next(case for case in transfer_cases() if "loops=" in case.name)
    emitted = emit_all([case], NEWEST)[case.name]
    assert judge(list(run_both(case, emitted, NEWEST))) == "same"
    assert judge(list(run_both(case, emitted.replace(right, wrong), NEWEST))) == "different"


def assert_same_run(ours, theirs):
    assert ours.finished
    assert not ours.coverage.unwritten
    assert [(each.code, each.span) for each in theirs.diagnostics] == [
        (each.code, each.span) for each in ours.diagnostics
    ]
    assert {name: array.tobytes() for name, array in theirs.arrays.items()} == {
        name: array.tobytes() for name, array in ours.arrays.items()
    }


@with_each_ptoas
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_the_examples(path, profile):
    for kernel in Workspace().kernels(str(path)):
        semantic = kernel.compile(next(iter(kernel.pins), "{}")).semantic
        scalars = [each.name for each in kernel.definition.parameters if each.kind == "scalar"]
        sizes = {name: SIZES[name] for name in scalars if name in SIZES}
        programs = None, PROGRAMS[profile]
        assert_same_run(*(run_kernel(semantic, sizes, Options(trials=0, ptoas=each)) for each in programs))


@needs_cases
@with_each_ptoas
def test_the_benchmark_kernel(profile):
    path = Path(CONFORMANCE).parent / "bench/add_rmsnorm_quant.py"
    if not path.exists():
        pytest.skip("needs the folder of benchmarks beside $VPTO_CONFORMANCE")
    kernel, shape = runpy.run_path(str(path))["add_rmsnorm_quant"], (19, 4090)

    def simulate(program):
        inputs = {"x": noise(BF16, *shape), "residual": noise(BF16, *shape, seed=1), "gamma": noise(BF16, shape[1])}
        outputs = {"h": np.zeros(shape, BF16), "q": np.zeros(shape, np.int8), "scale": np.zeros(shape[0], np.float32)}
        return kernel.simulate(**inputs, **outputs, rows=shape[0], cols=shape[1], eps=1e-6, blocks=4, ptoas=program)

    assert_same_run(simulate(None), simulate(PROGRAMS[profile]))
