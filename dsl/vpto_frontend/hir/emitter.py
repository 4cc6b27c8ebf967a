"""Collects the nodes of a region, omitting those whose types are not fully known."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from vpto_frontend.definitions import UNKNOWN, Absent
from vpto_frontend.diagnostics import Diagnostic, Span
from vpto_frontend.dialect import INSTRUCTIONS, InstructionDef
from vpto_frontend.hir.nodes import Attribute, EnumAttr, Hole, Instruction, Node
from vpto_frontend.hir.types import Type, is_concrete
from vpto_frontend.hir.values import Constant, Value


class Emitter:
    def __init__(self, report: Callable[[Diagnostic], None] = lambda warning: None) -> None:
        self.report = report
        self.nodes: list[Node] = []
        self.complete = True
        # How often the bounds of a value have changed the nodes or their types.
        self.widenings = 0

    @contextmanager
    def into(self, nodes: list[Node]) -> Iterator[None]:
        outer, self.nodes = self.nodes, nodes
        try:
            yield
        finally:
            self.nodes = outer

    def hole(self, type_: Type, span: Span, known: Absent | None = None) -> Value:
        """Return a placeholder value, of which only the type is known."""
        self.complete = False
        value = Value(type_, span, known)
        value.bounds = UNKNOWN
        if is_concrete(type_):
            self.nodes.append(Hole(span, value))
        return value

    def instruction(
        self, span: Span, name: str, result_types: Sequence[Type], arguments: Mapping[str, Any]
    ) -> tuple[Value, ...]:
        """Emit an op of the dialect. `arguments` has its operands and attributes by ODS name; None omits one."""
        definition, (required, allowed) = INSTRUCTIONS[name], _argument_names(name)
        if not required <= arguments.keys() <= allowed:
            unexpected, missing = sorted(arguments.keys() - allowed), sorted(required - arguments.keys())
            raise TypeError(f"pto.{name}: unexpected arguments {unexpected}, missing arguments {missing}")
        operands = {key: value for key in definition.operands if (value := arguments.get(key)) is not None}
        attributes = _attributes(definition, arguments) if definition.attributes else {}
        results = tuple([Value(type_, span) for type_ in result_types])
        self.nodes.append(Instruction(span, name, operands, attributes, results))
        return results

    def single_result(self, span: Span, name: str, result_type: Type, **operands: Value) -> Value:
        """Emit an op with one result and no attributes, or a hole if any type is unknown."""
        if not (is_concrete(result_type) and all(is_concrete(operand.type) for operand in operands.values())):
            return self.hole(result_type, span)
        return self.instruction(span, name, (result_type,), operands)[0]


@cache
def _argument_names(name: str) -> tuple[set[str], set[str]]:
    """Return the names of an op's required operands and attributes, and the names of all of them."""
    definition = INSTRUCTIONS[name]
    names = {*definition.operands, *definition.attributes}
    return names.difference(definition.optional), names


def _attributes(definition: InstructionDef, arguments: Mapping[str, Any]) -> dict[str, Attribute]:
    attributes: dict[str, Attribute] = {}
    for name, (kind, _, enum) in definition.attributes.items():
        value = arguments.get(name)
        if isinstance(value, Constant):
            attributes[name] = int(value.known)
        elif kind == "unit":
            if value:
                attributes[name] = None
        elif value is not None:
            attributes[name] = EnumAttr(enum, value) if enum else value
    return attributes
