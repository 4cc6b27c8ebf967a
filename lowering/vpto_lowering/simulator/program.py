"""A function of VPTO as plain data, so that running it never calls MLIR."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np

from vpto_frontend.diagnostics import Span
from vpto_frontend.language import VREG_BYTES
from vpto_lowering.simulator.formats import DTYPES
from vpto_native import ir
from vpto_native.pipeline import source_ranges

# A pointer's memory as the IR spells it, and as the language does.
_SPACES = {
    "gm": "GM",
    "ub": "UB",
    "l1": "MAT",
    "l0a": "LEFT",
    "l0b": "RIGHT",
    "l0c": "ACC",
    "bt": "BIAS",
    "fb": "SCALING",
}
_ELEMENTS = {"f8E4M3FN": "f8e4m3"}
NOWHERE = Span("", 1, 0, 1, 0)


class Type(NamedTuple):
    kind: Literal["scalar", "vector", "mask", "pointer", "align", "other"]
    # As the language names it: "f32", "index". For a mask, "b32".
    element: str = ""
    space: str = ""

    @property
    def dtype(self) -> np.dtype[Any]:
        return DTYPES[self.element]

    @property
    def size(self) -> int:
        """The bytes in one element, or in one lane of a mask."""
        return int(self.element[1:]) // 8 if self.kind == "mask" else self.dtype.itemsize

    @property
    def lanes(self) -> int:
        return VREG_BYTES // self.size


@dataclass(eq=False, slots=True)
class Op:
    name: str
    # Values are numbered as they are defined, so an op's results, and a block's arguments, are consecutive.
    operands: tuple[int, ...]
    results: tuple[int, ...]
    operand_types: tuple[Type, ...]
    result_types: tuple[Type, ...]
    attributes: dict[str, Any]
    regions: tuple[Block, ...]
    span: Span
    # The calls through which it was inlined, innermost first.
    calls: tuple[Span, ...]

    @property
    def mnemonic(self) -> str:
        return self.name.removeprefix("pto.")


class Block(NamedTuple):
    arguments: tuple[int, ...]
    ops: tuple[Op, ...]
    # The operands of its terminator.
    yields: tuple[int, ...]

    def walk(self) -> Iterator[Op]:
        for op in self.ops:
            yield op
            for region in op.regions:
                yield from region.walk()


class Program(NamedTuple):
    functions: dict[str, Block]
    value_count: int

    def walk(self) -> Iterator[Op]:
        for body in self.functions.values():
            yield from body.walk()


def functions_in(container: Any) -> Iterator[Any]:
    """The functions of a module that have a body, those of nested modules too."""
    for op in container.regions[0].blocks[0].operations:
        if op.operation.name == "builtin.module":
            yield from functions_in(op.operation)
        elif op.operation.name == "func.func" and len(op.regions[0].blocks):
            yield op.operation


def name_of(function: Any) -> str:
    return str(function.attributes["sym_name"].value)


def read_program(module: ir.Module) -> Program:
    numbers: dict[Any, int] = {}

    def define(values: Any) -> tuple[int, ...]:
        return tuple(numbers.setdefault(value, len(numbers)) for value in values)

    def read_region(region: Any) -> Block:
        if not len(region.blocks):
            return Block((), (), ())
        block = region.blocks[0]
        arguments = define(block.arguments)
        ops = [read_op(op.operation) for op in block.operations]
        terminated = ops and ops[-1].name in ("scf.yield", "scf.condition", "func.return")
        yields = ops.pop().operands if terminated else ()
        return Block(arguments, tuple(ops), yields)

    def read_op(op: Any) -> Op:
        span, *calls = [Span(*place) for place in source_ranges(op.location)] or [NOWHERE]
        return Op(
            op.name,
            define(op.operands),
            define(op.results),
            tuple(read_type(str(value.type)) for value in op.operands),
            tuple(read_type(str(value.type)) for value in op.results),
            {name: _read_attribute(op.attributes[name]) for name in op.attributes},
            tuple(map(read_region, op.regions)),
            span,
            tuple(calls),
        )

    functions = {name_of(function): read_region(function.regions[0]) for function in functions_in(module.operation)}
    return Program(functions, len(numbers))


def element_name(spelling: str) -> str:
    return _ELEMENTS.get(spelling) or spelling.removeprefix("!pto.").lower()


@cache
def read_type(text: str) -> Type:
    if match := re.fullmatch(r"!pto\.vreg<\d+x(.+)>", text):
        return Type("vector", element_name(match[1]))
    if match := re.fullmatch(r"!pto\.mask<(.+)>", text):
        return Type("mask", match[1])
    if match := re.fullmatch(r"!pto\.ptr<(.+?)(?:, (\w+))?>", text):
        return Type("pointer", element_name(match[1]), _SPACES.get(match[2], "GM"))
    if text == "!pto.align":
        return Type("align")
    return Type("other", text) if "<" in text else Type("scalar", element_name(text))


def _read_attribute(attribute: Any) -> object:
    if isinstance(attribute, ir.DenseI32ArrayAttr):
        return list(attribute)
    if isinstance(attribute, ir.BoolAttr | ir.IntegerAttr | ir.FloatAttr | ir.StringAttr | ir.FlatSymbolRefAttr):
        return attribute.value
    # An enumeration ends with its case, and a unit attribute is there or not.
    case = re.search(r"(\w+)>$", str(attribute))
    return case[1] if case else True
