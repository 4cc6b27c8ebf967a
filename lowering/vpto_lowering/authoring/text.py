"""The builder that writes VPTO as text. It never loads MLIR."""

import re
from collections.abc import Sequence

from vpto_frontend.analysis import SemanticKernel
from vpto_lowering.authoring.formatting import format_dictionary, format_symbol, format_type, quoted
from vpto_lowering.authoring.plan import NumberAttr, PlannedBlock, PlannedFunction, SsaValue
from vpto_lowering.authoring.syntax import printer_for
from vpto_lowering.authoring.walk import plan_module

_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_]")
_SHORT_NAMES = {"func.return": "return"}


def write_text(kernel: SemanticKernel) -> str:
    module = plan_module(kernel)
    functions = "".join(_FunctionWriter().write(function) for function in module.functions)
    return f"module attributes {{pto.target_arch = {quoted(module.target)}}} {{\n{functions}}}\n"


class _FunctionWriter:
    def __init__(self) -> None:
        self.names: dict[SsaValue, str] = {}
        self.taken: set[str] = set()
        self.indent = "  "

    def write(self, function: PlannedFunction) -> str:
        arguments = function.body.arguments
        names = [self.name(argument, f"arg{index}") for index, argument in enumerate(arguments)]
        results = ", ".join(map(format_type, function.result_types))
        return (
            f"  func.func {'private ' * function.private}{format_symbol(function.symbol)}"
            f"({_typed(names, arguments)}){results and f' -> ({results})'}"
            f" attributes{format_dictionary(function.attributes)} {self.region(function.body)}\n"
        )

    def name(self, value: SsaValue, stem: str = "") -> str:
        stem = stem or (value.hint and _NOT_IN_A_NAME.sub("_", value.hint))
        name = stem or str(len(self.names))
        while name in self.taken:
            name = f"{name}_{len(self.names)}"
        self.taken.add(name)
        self.names[value] = name = f"%{name}"
        return name

    def declare(self, values: Sequence[SsaValue]) -> list[str]:
        return [self.name(value) for value in values]

    def region(self, block: PlannedBlock, *, label: bool = False) -> str:
        outer, self.indent = self.indent, self.indent + "  "
        lines = ["{"]
        if label:
            lines.append(f"{outer}^bb0({_typed(self.declare(block.arguments), block.arguments)}):")
        for op in block.operations:
            if op.name == "scf.yield" and not op.operands["results_"]:
                continue
            number = op.attributes.get("value")
            stem = _constant_name(number) if isinstance(number, NumberAttr) else ""
            results = ", ".join([self.name(result, stem) for result in op.results])
            head = f"{results} = {op.name}" if results else _SHORT_NAMES.get(op.name, op.name)
            lines.append(self.indent + head + printer_for(op.name)(op, self))
        self.indent = outer
        return "\n".join([*lines, outer + "}"])


def _typed(names: Sequence[str], values: Sequence[SsaValue]) -> str:
    return ", ".join(f"{name}: {format_type(value.type)}" for name, value in zip(names, values, strict=True))


def _constant_name(number: NumberAttr) -> str:
    if isinstance(number.value, bool):
        return str(number.value).lower()
    digits = _NOT_IN_A_NAME.sub("_", repr(number.value))
    return f"c{digits}" if number.dtype.name == "index" else f"c{digits}_{number.dtype}"
