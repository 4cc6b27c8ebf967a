"""Property test on random kernels: lowering either reports an error or preserves the kernel's side effects."""

import operator
import random

import pytest

from ptoas_llvm import to_llvm, with_each_ptoas
from small_kernels import module_text
from vpto_native import ir, pipeline

PARAMETERS = "%x: !ub, %gm: !gm, %out: !gm, %n: index, %p: i1, %t: !tile, %u: !tile"
ARGUMENTS = [1 << 20, 2 << 20, 3 << 20, 2, True, 4 << 20, 5 << 20]
# The result types and text of each statement. `{type}` is a placeholder for any value of that type.
STATEMENTS = [
    ("index", "arith.addi {index}, {index} : index"),
    ("index", "arith.muli {index}, %c8 : index"),
    ("index", "arith.index_cast {i32} : i32 to index"),
    ("i1", "arith.cmpi slt, {index}, {index} : index"),
    ("f32", "pto.load_scalar {ub}[{index}] : !ub -> f32"),
    ("ub", "pto.addptr {ub}, {index} : !ub -> !ub"),
    ("ub", "pto.tile_buf_addr {tile} : !tile -> !ub"),
    ("whole", "pto.tile_buf_addr {tile} : !tile -> !whole"),
    ("row", "memref.subview {whole}[{index}, {index}] [%c1, %c8] [%c1, %c1] : !whole to !row"),
    ("v", "pto.vlds {row}[{index}] : !row -> !v"),
    ("v", "load {ub}[{index}]"),
    ("v", "pto.vbr {f32} : f32 -> !v"),
    ("v", "pto.vadd {v}, {v}, {m} : !v, !v, !m -> !v"),
    ("v", "arith.select {i1}, {v}, {v} : !v"),
    ("m i32", "pto.plt_b32 {i32} : i32 -> !m, i32"),
    *[("", "store {v}, {ub}[{index}], {m}")] * 4,
    ("", "pto.store_scalar {f32}, {ub}[{index}] : !ub, f32"),
    ("", "copy_in {ub}"),
    ("", "set MTE2 V 0"),
    ("", "wait MTE2 V 0"),
    ("", 'pto.mem_bar "VST_VLD"'),
]
INITIAL_VALUES = {"index": "%n %c0 %c1", "i1": "%p %false", "i32": "%i100", "m": "%all", "ub": "%x", "tile": "%t %u"}


class KernelGenerator:
    def __init__(self, seed):
        self.random, self.count = random.Random(seed), 0

    def define(self, kinds, values):
        names = [f"%r{self.count + i}" for i in range(len(kinds))]
        self.count += len(kinds)
        for kind, name in zip(kinds, names, strict=True):
            values[kind] = [*values.get(kind, []), name]
        return names

    def pick(self, values):
        return {kind: self.random.choice(names[-3:]) for kind, names in values.items()}

    def block(self, values, depth):
        lines = []
        for _ in range(self.random.randint(2, 16 >> depth)):
            kinds, text = self.random.choice(STATEMENTS)
            kinds = kinds.split()
            if depth < 3 and self.random.random() < 0.15:
                kinds = self.random.choices(sorted(values), k=self.random.randint(0, 2))
                text = self.region(kinds, values, depth + 1)
            else:
                try:
                    text = text.format(**self.pick(values))
                except KeyError:
                    continue
            lines.append(f"{', '.join(self.define(kinds, values))} = {text}" if kinds else text)
        return "\n".join(lines)

    def region(self, kinds, values, depth):
        types = ", ".join(kind if kind in ("index", "i1", "i32", "f32") else f"!{kind}" for kind in kinds)

        def body(inner):
            text = self.block(inner, depth)
            yielded = ", ".join(self.pick(inner)[kind] for kind in kinds)
            return f"{{\n{text}\nscf.yield {yielded} : {types}\n}}" if kinds else f"{{\n{text}\n}}"

        if self.random.random() < 0.5:
            return f"scf.if {self.pick(values)['i1']} -> ({types}) {body(dict(values))} else {body(dict(values))}"
        inner = dict(values)
        counter, *names = self.define(["index", *kinds], inner)
        carried = ", ".join(f"{name} = {self.pick(values)[kind]}" for name, kind in zip(names, kinds, strict=True))
        head = f"for {counter} < {self.random.choice(['%n', '%c0', '%c1', '%c3'])}"
        return f"{head} iter_args({carried}) -> ({types}) {body(inner)}" if kinds else f"{head} {body(inner)}"


def random_kernel(seed):
    values = {kind: names.split() for kind, names in INITIAL_VALUES.items()}
    return module_text(KernelGenerator(seed).block(values, 0), PARAMETERS)


def wrapped(number, bits):
    return (number + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


# A buffer is modelled as the index of its first element.
SEMANTICS = {
    **dict.fromkeys(("arith.addi", "pto.addptr"), operator.add),
    **dict.fromkeys(("arith.index_cast", "pto.tile_buf_addr", "pto.vbitcast", "pto.pbitcast"), lambda same: same),
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.maxui": max,
    "arith.xori": operator.xor,
    "arith.select": lambda condition, one, other: one if condition else other,
    "memref.subview": lambda tile, row, column, *_: tile + 64 * row + column,
}
COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]


class SymbolicInterpreter:
    """Interprets a kernel symbolically, and records its side effects."""

    def __init__(self, module):
        self.values, self.effects, self.writes = {}, [], 0
        self.run(module.body.operations[0].regions[0], ARGUMENTS)

    def run(self, region, arguments):
        for block in region.blocks:
            self.values.update(zip(block.arguments, arguments, strict=True))
            for op in block:
                operands = [self.values[each] for each in op.operands]
                if op.name == "scf.yield":
                    return operands
                self.values.update(zip(op.results, self.evaluate(op, operands), strict=True))
        return []

    def evaluate(self, op, operands):
        match op.name, operands:
            case "scf.for", [first, limit, step, *carried]:
                for counter in range(first, limit, step):
                    carried = self.run(op.regions[0], [counter, *carried])
                return carried
            case "scf.if" | "pto.vecscope", _:
                return self.run(op.regions[operands == [False]], [])
            case "arith.constant", _:
                return [op.value.value]
            case "arith.cmpi", _:
                return [COMPARISONS[ir.IntegerAttr(op.predicate).value](*operands)]
            case "pto.plt_b32", [count]:
                return [("lanes", count), max(count - 64, 0)]
            case "pto.vlds" | "pto.load_scalar", [base, offset]:
                return [(op.name, base + offset, self.writes)]
            case "pto.vsts", [value, base, offset, mask]:
                operands = [value, base + offset, mask]
            case name, _ if name in SEMANTICS:
                result = SEMANTICS[name](*operands)
                return [wrapped(result, 64) if type(result) is int else result]
        if op.results:
            return [hash((op.name, *operands))]
        self.effects.append((op.name, *operands))
        self.writes += op.name in ("pto.vsts", "pto.store_scalar", "pto.copy_gm_to_ubuf")
        return []


def lowered_texts(seeds):
    for seed in seeds:
        module = pipeline.parse(random_kernel(seed))
        effects = SymbolicInterpreter(module).effects
        result = pipeline.lower(module)
        errors = {each.code for each in result.diagnostics if each.severity == "error"}
        assert errors <= {"register-lifetime", "copy-alignment"}, (seed, result.diagnostics)
        assert result.ok == (not errors), seed
        if result.ok:
            text = pipeline.render(module).text
            assert SymbolicInterpreter(pipeline.parse(text)).effects == effects, seed
            yield text


@pytest.mark.parametrize("first", range(0, 400, 100))
def test_side_effects_are_preserved(first):
    assert len(list(lowered_texts(range(first, first + 100)))) > 50


@with_each_ptoas
def test_ptoas_compiles_the_lowered_kernels(profile):
    for text in lowered_texts(range(30)):
        assert "define void @kernel" in to_llvm(text, profile)
