"""A VPTO module decoded to plain data, so that running it never calls MLIR."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np

from vpto_frontend.diagnostics import Span
from vpto_frontend.dialect import ENUMS
from vpto_frontend.language import VREG_BYTES
from vpto_lowering.simulator.formats import DTYPES
from vpto_native import ir
from vpto_native.dialects import pto
from vpto_native.pipeline import source_ranges

# The language's name for each address space.
MEMORY_SPACES: dict[int, str] = {
    pto.AddressSpace.Zero: "GM",
    pto.AddressSpace.GM: "GM",
    pto.AddressSpace.UB: "UB",
    pto.AddressSpace.L1: "MAT",
    pto.AddressSpace.L0A: "LEFT",
    pto.AddressSpace.L0B: "RIGHT",
    pto.AddressSpace.L0C: "ACC",
    pto.AddressSpace.Bias: "BIAS",
    pto.AddressSpace.Scaling: "SCALING",
}
# The language's name for each element type other than the integers.
_ELEMENT_NAMES: dict[type, str] = {
    ir.IndexType: "index",
    ir.F16Type: "f16",
    ir.BF16Type: "bf16",
    ir.F32Type: "f32",
    ir.F64Type: "f64",
    ir.Float8E4M3Type: "f8e4m3",
    ir.Float8E4M3FNType: "f8e4m3",
    ir.Float8E5M2Type: "f8e5m2",
    pto.HiF8Type: "hif8",
    pto.F4E1M2x2Type: "f4e1m2x2",
    pto.F4E2M1x2Type: "f4e2m1x2",
}
UNKNOWN_SPAN = Span("", 1, 0, 1, 0)


class Type(NamedTuple):
    kind: Literal["scalar", "vector", "mask", "pointer", "align", "other"]
    # The language's name for it, such as "f32" or "index". For a mask, the integer type as wide as its lanes.
    element: str = ""
    space: str = ""

    @property
    def dtype(self) -> np.dtype[Any]:
        return DTYPES[self.element]

    @property
    def size(self) -> int:
        """The size of one element in bytes."""
        return self.dtype.itemsize

    @property
    def lanes(self) -> int:
        return VREG_BYTES // self.size


@dataclass(eq=False, slots=True)
class SimOp:
    name: str
    # Values are numbered in order of definition, so an op's results and a region's arguments are consecutive.
    operands: tuple[int, ...]
    results: tuple[int, ...]
    operand_types: tuple[Type, ...]
    result_types: tuple[Type, ...]
    attributes: dict[str, Any]
    regions: tuple[SimRegion, ...]
    span: Span
    # The call sites that it was inlined through, innermost first.
    calls: tuple[Span, ...]

    @property
    def mnemonic(self) -> str:
        return self.name.removeprefix("pto.")


class SimRegion(NamedTuple):
    arguments: tuple[int, ...]
    ops: tuple[SimOp, ...]
    # The operands of its terminator.
    yields: tuple[int, ...]

    def walk(self) -> Iterator[SimOp]:
        for op in self.ops:
            yield op
            for region in op.regions:
                yield from region.walk()


class Program(NamedTuple):
    functions: dict[str, SimRegion]
    value_count: int

    def walk(self) -> Iterator[SimOp]:
        for body in self.functions.values():
            yield from body.walk()


def functions_in(container: Any) -> Iterator[Any]:
    """Yield each function that has a body, including those in nested modules."""
    for op in container.regions[0].blocks[0].operations:
        if op.operation.name == "builtin.module":
            yield from functions_in(op.operation)
        elif op.operation.name == "func.func" and len(op.regions[0].blocks):
            yield op.operation


def name_of(function: Any) -> str:
    return str(function.attributes["sym_name"].value)


def read_program(module: ir.Module) -> Program:
    numbers: dict[Any, int] = {}
    type_of = cache(read_type)  # Not a global cache, which would keep every MLIR context alive.
    cases = {pto.enum_attr(name, case, module.context): case for name, enum in ENUMS.items() for case in enum.cases}

    def define(values: Any) -> tuple[int, ...]:
        return tuple(numbers.setdefault(value, len(numbers)) for value in values)

    def read_region(region: Any) -> SimRegion:
        if not len(region.blocks):
            return SimRegion((), (), ())
        block = region.blocks[0]
        arguments = define(block.arguments)
        ops = [read_op(op.operation) for op in block.operations]
        terminated = ops and ops[-1].name in ("scf.yield", "scf.condition", "func.return")
        yields = ops.pop().operands if terminated else ()
        return SimRegion(arguments, tuple(ops), yields)

    def read_op(op: Any) -> SimOp:
        span, *calls = [Span(*location) for location in source_ranges(op.location)] or [UNKNOWN_SPAN]
        return SimOp(
            op.name,
            define(op.operands),
            define(op.results),
            tuple(type_of(value.type) for value in op.operands),
            tuple(type_of(value.type) for value in op.results),
            {name: _read_attribute(op.attributes[name], cases) for name in op.attributes},
            tuple(map(read_region, op.regions)),
            span,
            tuple(calls),
        )

    functions = {name_of(function): read_region(function.regions[0]) for function in functions_in(module.operation)}
    return Program(functions, len(numbers))


def element_name(type_: ir.Type) -> str:
    """Return the language's name for an element type, which is also its key in `DTYPES`."""
    if isinstance(type_, ir.IntegerType):
        return f"{'si' if type_.is_signed else 'ui' if type_.is_unsigned else 'i'}{type_.width}"
    # The rest are `!pto.f8E8M0`, which has no class in the bindings, and types that are not simulated.
    return _ELEMENT_NAMES.get(type(type_)) or str(type_).removeprefix("!pto.").lower()


def read_type(type_: ir.Type) -> Type:
    if isinstance(type_, pto.VRegType):
        return Type("vector", element_name(type_.element_type))
    if isinstance(type_, pto.MaskType):
        return Type("mask", f"i{type_.lane_bits}")
    if isinstance(type_, pto.PtrType):
        return Type("pointer", element_name(type_.element_type), MEMORY_SPACES[type_.space])
    if isinstance(type_, pto.AlignType):
        return Type("align")
    is_scalar = isinstance(type_, ir.IntegerType | ir.FloatType) or element_name(type_) in DTYPES
    return Type("scalar", element_name(type_)) if is_scalar else Type("other", str(type_))


def _read_attribute(attribute: Any, enum_cases: Mapping[ir.Attribute, str]) -> object:
    if isinstance(attribute, ir.DenseI32ArrayAttr):
        return list(attribute)
    if isinstance(attribute, ir.BoolAttr | ir.IntegerAttr | ir.FloatAttr | ir.StringAttr | ir.FlatSymbolRefAttr):
        return attribute.value
    return enum_cases.get(attribute, True)  # A unit attribute is true by being present.
