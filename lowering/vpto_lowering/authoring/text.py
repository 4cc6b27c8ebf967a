"""The builder that writes VPTO as text. It never loads MLIR."""

from __future__ import annotations

import re
from collections.abc import Sequence

from vpto_frontend.analysis import SemanticKernel
from vpto_lowering.authoring.plan import Block, Function, Number, Operation, Ssa, flatten
from vpto_lowering.authoring.spelling import quoted
from vpto_lowering.authoring.syntax import dictionary, rule_for, symbol, types, values
from vpto_lowering.authoring.walk import plan_module

_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_]")
_SHORT_NAMES = {"func.return": "return"}


def write_text(kernel: SemanticKernel) -> str:
    module = plan_module(kernel)
    lines = [f"module attributes {{pto.target_arch = {quoted(module.target)}}} {{"]
    for function in module.functions:
        _FunctionWriter(lines).write(function)
    return "\n".join([*lines, "}", ""])


class _FunctionWriter:
    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.names: dict[Ssa, str] = {}
        self.taken: set[str] = set()

    def write(self, function: Function) -> None:
        for at, argument in enumerate(function.body.arguments):
            self.name(argument, f"arg{at}")
        returns = f" -> ({', '.join(function.result_types)})" if function.result_types else ""
        self.lines.append(
            f"  func.func {'private ' * function.private}{symbol(function.symbol)}"
            f"({self.declared(function.body.arguments)}){returns} attributes{dictionary(function.attributes)} {{"
        )
        self.block(function.body, "    ")
        self.lines.append("  }")

    def name(self, value: Ssa, stem: str = "") -> str:
        stem = stem or (value.hint and _NOT_IN_A_NAME.sub("_", value.hint))
        name = stem or str(len(self.names))
        while name in self.taken:
            name = f"{name}_{len(self.names)}"
        self.taken.add(name)
        self.names[value] = name = f"%{name}"
        return name

    def declared(self, arguments: Sequence[Ssa]) -> str:
        return ", ".join(f"{self.names.get(it) or self.name(it)}: {it.type}" for it in arguments)

    def block(self, block: Block, indent: str) -> None:
        for op in block.operations:
            number = op.attributes.get("value")
            stem = _constant_name(number) if isinstance(number, Number) else ""
            results = ", ".join([self.name(result, stem) for result in op.results])
            head = f"{indent}{results} = {op.name}" if results else indent + _SHORT_NAMES.get(op.name, op.name)
            if op.regions:
                self.regions(op, head, indent)
            elif op.name != "scf.yield" or op.operands[0]:
                self.lines.append(head + rule_for(op.name)(op, self.names))

    def regions(self, op: Operation, head: str, indent: str) -> None:
        first, *others = op.regions
        assert first is not None
        arrow, tail = f" -> ({types(op.results)})" if op.results else "", ""
        if op.name == "scf.for":
            counter, *carried = [self.name(argument) for argument in first.arguments]
            start, stop, step, *initial = [self.names[value] for value in flatten(op.operands)]
            pairs = ", ".join(f"{name} = {value}" for name, value in zip(carried, initial, strict=True))
            head += f" {counter} = {start} to {stop} step {step}{pairs and f' iter_args({pairs})'}{arrow} {{"
        elif op.name == "pto.strict_vecscope":
            head += f"({values(op.operands, self.names)}) {{\n{indent}^bb0({self.declared(first.arguments)}):"
            tail = f" : ({types(op.operands)}) -> ()"
        else:
            head = " ".join(filter(None, (head, values(op.operands, self.names) + arrow, "{")))
        self.lines.append(head)
        self.block(first, indent + "  ")
        for block in filter(None, others):
            self.lines.append(indent + "} else {")
            self.block(block, indent + "  ")
        self.lines.append(f"{indent}}}{tail}")


def _constant_name(number: Number) -> str:
    if isinstance(number.value, bool):
        return str(number.value).lower()
    digits = _NOT_IN_A_NAME.sub("_", repr(number.value))
    return f"c{digits}" if number.dtype.name == "index" else f"c{digits}_{number.dtype}"
