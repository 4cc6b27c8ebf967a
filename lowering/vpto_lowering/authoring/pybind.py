"""The builder that creates ops through their generated Python constructors. Each op carries its source range."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any, cast

from vpto_frontend.analysis import SemanticKernel
from vpto_frontend.diagnostics import Span
from vpto_frontend.dialect import INSTRUCTIONS
from vpto_frontend.hir import Attribute
from vpto_frontend.language import i64, is_float
from vpto_lowering.authoring.mlir_types import TypeCache, build_attribute
from vpto_lowering.authoring.plan import NumberAttr, PlannedBlock, PlannedFunction, PlannedModule, PlannedOp, SsaValue
from vpto_lowering.authoring.scalars import CAST
from vpto_lowering.authoring.walk import plan_module
from vpto_native import ir
from vpto_native.dialects import arith, builtin, func, memref, pto, scf

_CLASSES: dict[str, Any] = {
    member.OPERATION_NAME: member
    for dialect in (arith, builtin, func, memref, pto, scf)
    for member in vars(dialect).values()
    if isinstance(member, type) and hasattr(member, "OPERATION_NAME")
}
# The constructor's parameter for the list of result types, in those of MLIR's own ops that have variadic results.
_VARIADIC_RESULTS = {CAST: "outputs", "func.call": "result", "scf.for": "results_", "scf.if": "results_"}
_PREDICATES: dict[str, dict[str, int]] = {
    name: {str(member): int(member) for member in predicates}
    for name, predicates in (("arith.cmpi", arith.CmpIPredicate), ("arith.cmpf", arith.CmpFPredicate))
}
_SUBVIEW_BOUNDS = ("static_offsets", "static_sizes", "static_strides")


@cache
def _constructor(name: str) -> tuple[Any, str | tuple[str, ...]]:
    """Return an op's generated class, and its parameter for a list of result types or its parameter for each."""
    # MLIR hides some generated classes behind hand-written subclasses that take other parameters.
    generated = next(base for base in _CLASSES[name].__mro__ if base.__base__ is ir.OpView)
    if "results" in generated.__init__.__kwdefaults__:  # The op can infer its result types.
        return generated, "results"
    if name.startswith("pto."):
        return generated, INSTRUCTIONS[name.removeprefix("pto.")].results
    if name.startswith("arith."):
        return generated, ("out",)
    return generated, ("result",) if name == "memref.subview" else _VARIADIC_RESULTS.get(name, ())


def _variable_of(tile: SsaValue, block: PlannedBlock) -> str:
    """Return a tile's variable, or else that of its pointer, as in `sums = pto.Tile(...).as_ptr()`."""
    value, derived = tile, {tile}
    for op in block.operations:
        if value.hint:
            break
        if op.name in ("pto.tile_buf_addr", "pto.castptr") and not derived.isdisjoint(op.operands.values()):
            derived.add(value := op.results[0])
    return value.hint


class SharedContext:
    """A context for one thread that builds many modules, since creating one costs as much as building a small module.

    A context keeps every location that it has seen, so it is replaced after a fixed number of modules.
    """

    _MODULES = 64

    def __init__(self) -> None:
        self._uses = 0
        self._builder: _Builder | None = None

    def builder(self) -> _Builder:
        if self._builder is None or self._uses % self._MODULES == 0:
            self._builder = _Builder()
        self._uses += 1
        return self._builder


def build_module(kernel: SemanticKernel, shared: SharedContext | None = None) -> ir.Module:
    """Build a kernel's module, by default in a new context."""
    return (shared.builder() if shared else _Builder()).module(plan_module(kernel))


class _Builder:
    """Builds modules in one context, and caches the types, attributes and locations that it has created there."""

    def __init__(self) -> None:
        self.context = ir.Context()
        self.types = TypeCache(self.context)
        self.attributes: dict[object, ir.Attribute] = {}
        self.locations: dict[Span, ir.Location] = {}
        self.values: dict[SsaValue, ir.Value[Any]] = {}

    def location(self, span: Span) -> ir.Location:
        location = self.locations.get(span)
        if location is None:
            anchor = span.anchor.encode("utf-8", "replace").decode()
            location = self.locations[span] = ir.Location.file(anchor, *span[1:], context=self.context)
        return location

    def attribute(self, value: Attribute | NumberAttr) -> ir.Attribute:
        # The key must tell 0.0 from -0.0, and True from 1.
        key = repr(value) if type(value) is NumberAttr and is_float(value.dtype) else (type(value), value)
        attribute = self.attributes.get(key)
        if attribute is None:
            attribute = self.attributes[key] = build_attribute(value, self.types)
        return attribute

    def op_attributes(self, op: PlannedOp) -> dict[str, ir.Attribute]:
        if op.name == "memref.subview":
            dynamic = ir.DenseI64ArrayAttr.get([ir.ShapedType.get_dynamic_size()] * 2, self.context)
            return dict.fromkeys(_SUBVIEW_BOUNDS, dynamic)
        if op.name == "func.call":
            return {"callee": ir.FlatSymbolRefAttr.get(str(op.attributes["callee"]), self.context)}
        if op.name in ("pto.debug.statement", "pto.debug.value"):
            return {"id": ir.IntegerAttr.get(self.types[i64], cast(int, op.attributes["id"]))}
        if op.name in _PREDICATES:
            return {"predicate": self.attribute(NumberAttr(_PREDICATES[op.name][str(op.attributes["predicate"])], i64))}
        return {name: self.attribute(value) for name, value in op.attributes.items()}

    def module(self, plan: PlannedModule) -> ir.Module:
        module = ir.Module.create(self.location(plan.functions[0].span))
        module.operation.attributes["pto.target_arch"] = self.attribute(plan.target)
        try:
            for function in plan.functions:
                self.function(function, ir.InsertionPoint(module.body))
        finally:
            self.values.clear()
        return module

    def function(self, function: PlannedFunction, at: ir.InsertionPoint) -> None:
        inputs = [self.types[argument.type] for argument in function.body.arguments]
        signature = ir.FunctionType.get(inputs, [self.types[result] for result in function.result_types], self.context)
        location = self.location(function.span)
        built = _constructor("func.func")[0](
            sym_name=self.attribute(function.symbol),
            function_type=ir.TypeAttr.get(signature, self.context),
            sym_visibility=self.attribute("private") if function.private else None,
            loc=location,
            ip=at,
        )
        for name, value in function.attributes.items():
            built.attributes[name] = self.attribute(value)
        self.block(function.body, built.regions[0], location)

    def block(self, block: PlannedBlock, region: ir.Region, location: ir.Location) -> None:
        argument_types = [self.types[argument.type] for argument in block.arguments]
        built = ir.Block.create_at_start(region, argument_types, [location] * len(argument_types))
        self.bind(block.arguments, built.arguments)
        at = ir.InsertionPoint(built)
        for op in block.operations:
            self.operation(op, at, block)

    def operation(self, op: PlannedOp, at: ir.InsertionPoint, parent: PlannedBlock) -> None:
        span, name, operands, results, attributes, blocks = op
        (constructor, result_names), values, types = _constructor(name), self.values, self.types
        arguments: dict[str, Any] = self.op_attributes(op) if attributes or name == "memref.subview" else {}
        for key, operand in operands.items():
            arguments[key] = [values[it] for it in operand] if isinstance(operand, tuple) else values[operand]
        if isinstance(result_names, str):
            arguments[result_names] = [types[result.type] for result in results]
        else:
            for index, key in enumerate(result_names):
                arguments[key] = types[results[index].type] if index < len(results) else None
        location = self.location(span)
        if name == "pto.alloc_tile" and (variable := _variable_of(results[0], parent)):
            # The simulator's diagnostics call the tile by this name.
            location = ir.Location.name(variable, location, self.context)
        built = constructor(loc=location, ip=at, **arguments)
        if len(results) == 1:
            values[results[0]] = built.operation.result
        elif results:
            self.bind(results, built.results)
        for index, block in enumerate(blocks):
            self.block(block, built.regions[index], location)

    def bind(self, planned: Sequence[SsaValue], built: Any) -> None:
        # By index, because iterating over MLIR's lists ends with a C++ exception, which costs more than building an op.
        for index, value in enumerate(planned):
            self.values[value] = built[index]
