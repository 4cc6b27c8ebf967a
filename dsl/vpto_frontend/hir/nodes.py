"""The steps of an analysed kernel, in execution order. Every value in them has a concrete type."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from vpto_frontend.diagnostics import Span
from vpto_frontend.hir.values import Value


class EnumAttr(NamedTuple):
    """An enum attribute of the dialect: `#pto.pipe<PIPE_V>` is `Keyword("pipe", "PIPE_V")`."""

    enum: str
    case: str


# None is a flag, which means something by being present.
Attribute = str | bool | int | EnumAttr | None
# As the dialect groups operands: one, an optional one, or any number.
OperandGroup = Value | tuple[Value, ...] | None


class Instruction(NamedTuple):
    """One op of the `pto` dialect."""

    span: Span
    name: str
    operands: tuple[OperandGroup, ...]
    attributes: Mapping[str, Attribute]
    results: tuple[Value, ...]


class Binary(NamedTuple):
    """Python's `operator`, as it is written, or `min` or `max`, on two scalars of one type."""

    span: Span
    operator: str
    left: Value
    right: Value
    result: Value


class Convert(NamedTuple):
    span: Span
    source: Value
    result: Value


class Subview(NamedTuple):
    """The rest of a tile's row, from a column on."""

    span: Span
    tile: Value
    row: Value
    column: Value
    result: Value


class Hole(NamedTuple):
    """Stands for a value whose code is broken, so that the rest of the kernel still has IR."""

    span: Span
    result: Value


class Region(NamedTuple):
    parameters: tuple[Value, ...]
    nodes: Sequence[Node]
    yielded: tuple[Value, ...] = ()


class Loop(NamedTuple):
    """Counts up. The body takes the counter and then the carried values."""

    span: Span
    bounds: tuple[Value, Value, Value]
    initial: tuple[Value, ...]
    body: Region
    results: tuple[Value, ...]


class Branch(NamedTuple):
    span: Span
    condition: Value
    then: Region
    otherwise: Region
    results: tuple[Value, ...]


class VectorScope(NamedTuple):
    """A vector scope. A strict one has `captures`, and its body sees nothing else."""

    span: Span
    captures: tuple[Value, ...] | None
    body: Region


class Function(NamedTuple):
    """The kernel, or a procedure specialised for its arguments."""

    span: Span
    symbol: str
    body: Region


class ProcedureCall(NamedTuple):
    span: Span
    callee: Function
    arguments: tuple[Value, ...]
    results: tuple[Value, ...]


Node = Instruction | Binary | Convert | Subview | Hole | Loop | Branch | VectorScope | ProcedureCall


def walk(nodes: Sequence[Node]) -> Iterator[Node]:
    """Every node, nested ones too, but not those of the procedures that are called."""
    for node in nodes:
        yield node
        if isinstance(node, Loop | VectorScope):
            yield from walk(node.body.nodes)
        elif isinstance(node, Branch):
            yield from walk(node.then.nodes)
            yield from walk(node.otherwise.nodes)
