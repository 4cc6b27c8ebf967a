"""Collects the nodes of a region, and leaves out those that IR could not name."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from vpto_frontend.definitions import Absent
from vpto_frontend.diagnostics import Span
from vpto_frontend.hir.nodes import Attribute, Hole, Instruction, Node, OperandGroup
from vpto_frontend.hir.types import Type, is_concrete
from vpto_frontend.hir.values import Value


class Emitter:
    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self.complete = True

    @contextmanager
    def into(self, nodes: list[Node]) -> Iterator[None]:
        outer, self.nodes = self.nodes, nodes
        try:
            yield
        finally:
            self.nodes = outer

    def hole(self, type_: Type, span: Span, known: Absent | None = None) -> Value:
        """A value of which only the type can be told."""
        self.complete = False
        value = Value(type_, span, known)
        if is_concrete(type_):
            self.nodes.append(Hole(span, value))
        return value

    def instruction(
        self,
        span: Span,
        name: str,
        operands: Sequence[OperandGroup],
        attributes: Mapping[str, Attribute],
        result_types: Sequence[Type],
    ) -> tuple[Value, ...]:
        results = tuple([Value(type_, span) for type_ in result_types])
        self.nodes.append(Instruction(span, name, tuple(operands), attributes, results))
        return results

    def query(self, span: Span, name: str, operands: Sequence[Value], result_type: Type) -> Value:
        """An op with one result and no attributes, or a hole if a type is unknown."""
        if not (is_concrete(result_type) and all(is_concrete(operand.type) for operand in operands)):
            return self.hole(result_type, span)
        return self.instruction(span, name, operands, {}, (result_type,))[0]
