"""Random pipelines between the cores. Skipping loop iterations must add no warning, and hide no unpaired signal."""

import random

from vpto_native import pipeline

WRITE = (
    "pto.mte_l0c_ub %sums, {}, %k16, %k16, %k16, %k16, dst_mode(split_m), nz2nd"
    " : !pto.ptr<f32, l0c>, !pto.ptr<f32, ub>, i64, i64, i64, i64"
)
COPY = "pto.mte_ub_gm {}, %own, %k32 nburst(%k1, %k32, %k32) : !pto.ptr<f32, ub>, !pto.ptr<f32, gm>, i64, i64, i64, i64"


class Writer:
    """Writes a ring of buffers from the cube core to the vector cores, with its loops kept or unrolled."""

    def __init__(self, seed, unroll):
        self.random, self.unroll, self.names = random.Random(seed), unroll, 0

    def name(self):
        self.names += 1
        return f"%n{self.names}"

    def compute(self, lines, op, left, right):
        lines.append(f"{(name := self.name())} = arith.{op} {left}, {right} : index")
        return name

    def loop(self, lines, count, body):
        if self.unroll:
            for number in range(count):
                body(f"%c{number}")
        else:
            lines.append(f"scf.for {(name := self.name())} = %c0 to %c{count} step %c1 {{")
            body(name)
            lines.append("}")

    def section(self, unit, slots, outer, inner):
        lines, is_cube = [f"pto.section.{unit} {{"], unit == "cube"
        dropped = self.random.choice(["edge", "wait", "set", *[None] * 6])
        extra, pipe = self.random.choice([0] * 8 + [1]), "FIX" if is_cube else "MTE3"
        waiting_pipe = self.random.choice([pipe] * 5 + ["MTE2"])

        def signal(kind, slot, on=pipe):
            for offset in (0, 16) if is_cube else (0,):
                lines.append(f"pto.sync.{kind} <PIPE_{on}>, {self.compute(lines, 'addi', slot, f'%c{offset}')}")

        def step(number):
            slot = self.compute(lines, "remui", number, f"%c{slots}")
            offset, buffer = self.compute(lines, "muli", slot, "%c128"), self.name()
            lines.append(f"{buffer} = pto.addptr %ring, {offset} : !pto.ptr<f32, ub> -> !pto.ptr<f32, ub>")
            if dropped != "wait":
                signal("wait", slot, waiting_pipe)
            lines.append((WRITE if is_cube else COPY).format(buffer))
            if dropped != "set":
                signal("set", slot)

        def edge():
            if dropped != "edge":
                self.loop(lines, slots, lambda slot: signal("wait" if is_cube else "set", slot))

        if not is_cube:
            edge()
        if self.random.random() < 0.5:
            self.loop(lines, outer * inner + extra, step)
        else:
            self.loop(lines, outer, lambda _: self.loop(lines, inner + extra, step))
        if is_cube:
            edge()
        return [*lines, "}"]

    def kernel(self):
        slots = self.random.randint(1, 3)
        shape = slots, self.random.randint(1, 9), slots * self.random.randint(1, 5)
        lines = [
            "func.func @kernel(%out: !pto.ptr<f32, gm>) {",
            *(f"%c{number} = arith.constant {number} : index" for number in range(140)),
            *(f"%k{number} = arith.constant {number} : i64" for number in (0, 1, 16, 32)),
            "%sums = pto.castptr %k0 : i64 -> !pto.ptr<f32, l0c>",
            "%ring = pto.castptr %k0 {vpto.bytes = 1536, vpto.fixed} : i64 -> !pto.ptr<f32, ub>",
            "%core = pto.get_subblock_idx",
            "%index = arith.index_cast %core : i64 to index",
            "%start = arith.muli %index, %c8 : index",
            "%own = pto.addptr %out, %start : !pto.ptr<f32, gm> -> !pto.ptr<f32, gm>",
            *self.section("cube", *shape),
            *self.section("vector", *shape),
        ]
        return "\n".join([*lines, "return", "}"])


def codes(seed, unroll):
    return {each.code for each in pipeline.lower(pipeline.parse(Writer(seed, unroll).kernel())).diagnostics}


def test_loops_get_the_warnings_of_their_unrolled_code():
    seen = set()
    for seed in range(60):
        exact = codes(seed, unroll=True)
        assert codes(seed, unroll=False) == exact, seed
        seen.add(frozenset(exact))
    assert {frozenset(), frozenset({"unset-signal"}), frozenset({"core-hazard"})} <= seen
    assert any("unawaited-signal" in each for each in seen)
