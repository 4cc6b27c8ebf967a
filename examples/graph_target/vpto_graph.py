"""A target that draws the data flow between a kernel's `pto` ops, as Graphviz source or as an SVG image."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from tilelang_dsl.targets import Message, Options, Target, TargetError
from vpto_lowering.targets import A5, run
from vpto_native import ir


class Graph(Target):
    summary = "a drawing of the kernel's data flow"
    machine = A5
    formats = {"dot": ".dot", "svg": ".svg"}  # noqa: RUF012

    def probe(self, options: Options) -> str:
        if options.emit == "dot":
            return "vpto-graph 0.1.0"
        if not shutil.which("dot"):
            raise TargetError("a picture needs Graphviz, and `dot` is not on PATH; `--emit dot` needs nothing")
        return f"vpto-graph 0.1.0, {run(['dot', '-V'], options)[1].strip()}"

    def build(self, vpto: str, output: Path, options: Options) -> Sequence[Message]:
        source = output.with_suffix(".dot")
        module = ir.Module.parse(vpto, ir.Context())
        source.write_text("\n".join(["digraph {", *_statements(module), "}", ""]))
        if options.emit == "svg":
            status, log = run(["dot", "-Tsvg", str(source), "-o", str(output)], options, output.parent)
            if status != 0:
                raise TargetError(f"dot failed: {log.strip()}")
        return []


def _statements(module: ir.Module) -> Iterator[str]:
    producers: dict[object, int] = {}
    for number, op in enumerate(op for op in _walk(module.operation) if op.name.startswith("pto.")):
        yield f'  {number} [label="{op.name}"]'
        yield from (f"  {producers[operand]} -> {number}" for operand in op.operands if operand in producers)
        producers.update(dict.fromkeys(op.results, number))


def _walk(parent: ir.Operation) -> Iterator[ir.Operation]:
    for op in (op.operation for region in parent.regions for block in region.blocks for op in block.operations):
        yield op
        yield from _walk(op)
