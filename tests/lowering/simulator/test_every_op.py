"""What holds for every op that the engine has. tests/native/test_fuzz.py runs them in random kernels."""

import random

import fuzz_simulator as fuzz
from random_ir import CASES_BY_OP, STRUCT_OPS, random_kernel
from vpto_native import simulation


def test_the_fuzzer_has_a_case_of_every_op():
    structure = {"scf.for", "scf.while", "scf.if", "func.call", "arith.constant", "pto.strict_vecscope"}
    structure |= {"pto.vecscope", "pto.section.cube", "pto.section.vector", *STRUCT_OPS}
    assert simulation.simulated_ops() - structure <= set(CASES_BY_OP)


def test_the_baseline_instruction_set_gives_the_same_bits():
    rng = random.Random(0)
    for op in CASES_BY_OP:
        module = random_kernel(rng, op)
        [function] = fuzz.kernels_in(module)
        kernel, baseline = fuzz.decode(function), fuzz.decode(function, baseline=True)
        assert op in {instruction.name for instruction in kernel.instructions}
        for _ in range(4):
            launch = fuzz.random_launch(function, rng, hostility=0)
            assert fuzz.run(kernel, launch) == fuzz.run(baseline, launch), op
