"""Properties of symbols and parameter names, for names that are made to collide."""

import random
from dataclasses import replace
from pathlib import PurePath

import tilelang_dsl as pto
from vpto_frontend.definitions import Instance
from vpto_lowering.targets.identifiers import is_identifier, is_symbol, to_parameter, to_symbol
from vpto_lowering.targets.symbols import ExportedInstance, assign_symbols

PIECES = ["", "_", "-", "2", "é", "u00e9", "A", "k", "f32", "int", "8_t", "exp", "kernel", "_mix_aiv", "vpto_launch_"]


@pto.vkernel(op="k")
def k(x: pto.i32):
    pass


def random_name(generator):
    return "".join(generator.choices(PIECES, k=generator.randint(1, 4))) or "_"


def test_any_name_becomes_valid():
    generator, taken = random.Random(0), set()
    for count in range(1, 3000):
        name = random_name(generator)
        assert is_symbol(to_symbol(name))
        assert to_symbol(name) == name or not is_symbol(name)
        assert is_identifier(to_parameter(name, taken))
        assert len(taken) == count


def test_symbols_are_distinct_and_never_move_to_another_instance():
    generator, definition = random.Random(0), k.specialize().semantic_kernel().definition
    pool = [
        ExportedInstance(replace(definition, name=name), Instance("k", (dtype,), {}, attributes), PurePath(module))
        for name in ("k", "k_f32", "a_k", "a_k_f32", "k-f32", "exp", "exp_kernel", "_")
        for dtype in (pto.f32, pto.f16)
        for attributes in ({}, {"mode": 1})
        for module in ("a", "b/a", "b_a", "b-a")
    ]
    for _ in range(100):
        instances = generator.sample(pool, 12)
        symbols = assign_symbols(instances)
        assert len(set(filter(is_symbol, symbols))) == len(instances)
        assert assign_symbols(instances[::-1]) == symbols[::-1]
        for index, earlier in enumerate(assign_symbols(instances[:8])):
            assert earlier == symbols[index] or earlier not in symbols
