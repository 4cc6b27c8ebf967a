"""Reads from traced IR what ptoas's output no longer shows: the tile ops, and the sizes of their tiles and views.

Our dialect has no tile ops, so this reads the text. A tile op is any op with `outs(...)`. Text in another format gives
no results.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from vpto_frontend.diagnostics import Span
from vpto_lowering.authoring.formatting import format_symbol
from vpto_lowering.ptodsl.model import Origin, TracedKernel

_VALUE = re.compile(r"%[\w$.-]+")
_OP = re.compile(r"( *)(?:(%[^=(]*) = )?([\w.]+)(.*)")
_CASTS = ("arith.index_cast", "arith.index_castui", "arith.extsi", "arith.extui", "builtin.unrealized_conversion_cast")


class Limit(NamedTuple):
    """A parameter is a valid extent of the tile allocated at `origin`, which has this many rows or columns."""

    maximum: int
    axis: str
    origin: Origin


@dataclass(eq=False)
class TracedOp:
    """An op, which also stands for its result. A block argument is an op with no name."""

    name: str = ""
    # What follows the name.
    text: str = ""
    origin: Origin = ()
    # Its operands, by their names in `text`.
    names: dict[str, TracedOp] = field(default_factory=dict)
    is_conditional: bool = False
    is_constant: bool = False
    # For a parameter of the kernel, its name.
    parameter: str = ""

    @property
    def is_tile_op(self) -> bool:
        return " outs(" in self.text

    @property
    def operands(self) -> list[TracedOp]:
        return [self.names[name] for name in _VALUE.findall(self.text)]

    @property
    def source(self) -> TracedOp:
        return next(iter(self.operands), TracedOp())

    @property
    def value(self) -> TracedOp | int:
        """The same for two results that are certainly equal."""
        if self.name in _CASTS:
            return self.source.value
        number = re.match(r" (-?\d+) :", self.text) if self.name == "arith.constant" else None
        return int(number[1]) if number else self

    @property
    def tile_type(self) -> tuple[str, int, int] | None:
        """The memory, the rows and the columns of the first tile among its types."""
        found = re.search(r"tile_buf<(\w+), (\d+)x(\d+)x", self.text)
        return (found[1], int(found[2]), int(found[3])) if found else None

    def named(self, keyword: str) -> list[TracedOp]:
        """Return the operands in `keyword = %a` or `keyword = [%a, %b]`."""
        found = re.search(rf"\b{keyword} = (\[.*?\]|\S+)", self.text)
        return [self.names[name] for name in _VALUE.findall(found[1])] if found else []


def template_spans(traced: TracedKernel) -> frozenset[Span]:
    """Return the spans at which the instructions come from ptoas's templates, rather than from the user."""
    ops = list(read_ops(traced))
    if not any(op.is_tile_op for op in ops):
        return frozenset()
    # An instruction whose origin was lost is attributed to the loop or the function around it.
    origins = (op.origin for op in ops if op.is_tile_op or op.text.endswith("{"))
    return frozenset({traced.name_span, *(origin[0] for origin in origins if origin)})


def parameter_limits(traced: TracedKernel) -> dict[str, Limit]:
    """Return the lowest limit of each parameter that a tile op always uses as a valid extent."""
    limits = [
        (extent.value.parameter, Limit(size, axis, tile.origin))
        for op in read_ops(traced)
        if op.is_tile_op and not op.is_conditional
        for tile in op.operands
        if tile.name == "pto.alloc_tile" and (shape := tile.tile_type)
        for keyword, axis, size in (("valid_row", "rows", shape[1]), ("valid_col", "columns", shape[2]))
        for extent in tile.named(keyword)
        if isinstance(extent.value, TracedOp) and extent.value.parameter
    ]
    return dict(sorted(limits, key=lambda pair: -pair[1].maximum))


def read_ops(traced: TracedKernel) -> Iterator[TracedOp]:
    """Yield each op in order. Sibling regions reuse names, so a name means its last definition."""
    if traced.ir is None:
        return
    values: dict[str, TracedOp] = {}
    enclosing: dict[int, str] = {}
    for line, origin in zip(traced.ir.text.split("\n"), traced.ir.origins, strict=False):
        if not (match := _OP.match(line)):
            continue
        indent, results, name, text = match.groups("")
        if name == "func.func":
            parameters = traced.parameters if f"{format_symbol(traced.symbol)}(" in text else ()
            values = {it: TracedOp(parameter=each) for it, each in zip(_VALUE.findall(text), parameters, strict=False)}
        enclosing = {depth: each for depth, each in enclosing.items() if depth < len(indent)}
        operands = {each: values.setdefault(each, TracedOp()) for each in _VALUE.findall(text)}
        is_constant = name.startswith(("arith.", "builtin.")) and all(it.is_constant for it in operands.values())
        op = TracedOp(name, text, origin, operands, "scf.if" in enclosing.values(), is_constant)
        enclosing[len(indent)] = name
        values.update(dict.fromkeys(_VALUE.findall(results), op))
        yield op
