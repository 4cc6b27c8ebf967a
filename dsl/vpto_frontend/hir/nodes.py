"""The nodes of the typed IR, in execution order. Every value in them has a concrete type."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from vpto_frontend.definitions import FunctionSource
from vpto_frontend.diagnostics import Span
from vpto_frontend.hir.values import Operand, Value


class EnumAttr(NamedTuple):
    """An enum attribute of the dialect: `#pto.pipe<PIPE_V>` is `EnumAttr("pipe", "PIPE_V")`."""

    enum: str
    case: str


# None is a unit attribute.
Attribute = str | bool | int | EnumAttr | None


class Instruction(NamedTuple):
    """One op of the `pto` dialect. Its operands and attributes have their ODS names, and omitted ones are absent."""

    span: Span
    name: str
    operands: Mapping[str, Value | tuple[Value, ...]]
    attributes: Mapping[str, Attribute]
    results: tuple[Value, ...]


class Binary(NamedTuple):
    """A binary operation on two scalars of one type. `operator` is Python's symbol for it, or `min` or `max`."""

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
    """A view of one row of a tile, from `column` to the row's end."""

    span: Span
    tile: Value
    row: Value
    column: Value
    result: Value


class Hole(NamedTuple):
    """A placeholder for a value whose code has an error, so that the rest of the kernel still has IR."""

    span: Span
    result: Value


# The start of a statement; a `for` line, reached again at the end of an iteration; and a function's end.
StopKind = Literal["statement", "iteration", "return"]


class Marker(NamedTuple):
    """A place where the debugger can stop. It exists only during analysis, and then becomes a `debug.statement`."""

    span: Span
    source: FunctionSource
    kind: StopKind
    locals: ChainMap[str, Operand]


class Region(NamedTuple):
    parameters: tuple[Value, ...]
    nodes: Sequence["Node"]
    yielded: tuple[Value, ...] = ()


class Loop(NamedTuple):
    """A loop with a positive step. The body's parameters are the induction variable and the loop-carried values."""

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
    """A vector scope. A strict one has `captures`, and its body can use no other outer value."""

    span: Span
    captures: tuple[Value, ...] | None
    body: Region


class Section(NamedTuple):
    """The code of a mixed kernel that only the cores of one unit run."""

    span: Span
    unit: str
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


Node = Instruction | Binary | Convert | Subview | Hole | Marker | Loop | Branch | VectorScope | Section | ProcedureCall


def walk(nodes: Sequence[Node]) -> Iterator[Node]:
    """Yield every node, including nested ones, without entering called procedures."""
    for node in nodes:
        yield node
        if isinstance(node, Loop | VectorScope | Section):
            yield from walk(node.body.nodes)
        elif isinstance(node, Branch):
            yield from walk(node.then.nodes)
            yield from walk(node.otherwise.nodes)
