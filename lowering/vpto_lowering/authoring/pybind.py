"""The builder that creates ops through MLIR's generated Python classes. Each op carries its source range."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from vpto_frontend.analysis import SemanticKernel
from vpto_frontend.diagnostics import Span
from vpto_frontend.hir import Attribute, EnumAttr
from vpto_frontend.language import is_float
from vpto_lowering.authoring.plan import Block, Function, Number, Operation, Ssa, flatten
from vpto_lowering.authoring.spelling import spell_keyword
from vpto_lowering.authoring.walk import plan_module
from vpto_native import ir
from vpto_native.dialects import arith, builtin, func, memref, pto, scf

_CLASSES: dict[str, Any] = {
    member.OPERATION_NAME: member
    for dialect in (arith, builtin, func, memref, pto, scf)
    for member in vars(dialect).values()
    if isinstance(member, type) and hasattr(member, "OPERATION_NAME")
}
_PREDICATES: dict[str, dict[str, int]] = {
    name: {str(member): int(member) for member in predicates}
    for name, predicates in (("arith.cmpi", arith.CmpIPredicate), ("arith.cmpf", arith.CmpFPredicate))
}
_SUBVIEW_BOUNDS = ("static_offsets", "static_sizes", "static_strides")


class SharedContext:
    """For one thread that builds many modules: making and freeing a context costs as much as building a small one.

    A context keeps every location that it has seen, so it is replaced now and then.
    """

    _MODULES = 64

    def __init__(self) -> None:
        self._uses = 0
        self._current: tuple[ir.Context, dict[str, ir.Type]] | None = None

    def take(self) -> tuple[ir.Context, dict[str, ir.Type]]:
        """The context, and its types by their spelling."""
        if self._current is None or self._uses % self._MODULES == 0:
            self._current = ir.Context(), {}
        self._uses += 1
        return self._current


def build_module(kernel: SemanticKernel, shared: SharedContext | None = None) -> ir.Module:
    """By default, in a context of its own."""
    plan, builder = plan_module(kernel), _Builder(shared or SharedContext())
    module = ir.Module.create(builder.location(plan.functions[0].span))
    module.operation.attributes["pto.target_arch"] = builder.attribute(plan.target)
    for function in plan.functions:
        builder.function(function, ir.InsertionPoint(module.body))
    return module


class _Builder:
    def __init__(self, shared: SharedContext) -> None:
        self.context, self.types = shared.take()
        self.values: dict[Ssa, ir.Value[Any]] = {}
        self.locations: dict[Span, ir.Location] = {}

    def location(self, span: Span) -> ir.Location:
        location = self.locations.get(span)
        if location is None:
            anchor = span.anchor.encode("utf-8", "replace").decode()
            location = self.locations[span] = ir.Location.file(anchor, *span[1:], context=self.context)
        return location

    def type(self, spelling: str) -> ir.Type:
        type_ = self.types.get(spelling)
        if type_ is None:
            type_ = self.types[spelling] = ir.Type.parse(spelling, self.context)
        return type_

    def attribute(self, value: Attribute | Number) -> ir.Attribute:
        context = self.context
        match value:
            case Number(number, dtype) if is_float(dtype):
                return ir.FloatAttr.get(self.type(dtype.name), number, ir.Location.unknown(context))
            case Number(number, dtype):
                return ir.IntegerAttr.get(self.type(dtype.name), int(number))
            case EnumAttr():
                return ir.Attribute.parse(spell_keyword(value), context)
            case str():
                return ir.StringAttr.get(value.encode("utf-8", "replace"), context)
            case bool():
                return ir.BoolAttr.get(value, context)
            case int():
                return ir.IntegerAttr.get(self.type("i32"), value)
        return ir.UnitAttr.get(context)

    def attributes(self, op: Operation) -> dict[str, ir.Attribute]:
        if op.name == "memref.subview":
            dynamic = ir.DenseI64ArrayAttr.get([ir.ShapedType.get_dynamic_size()] * 2, self.context)
            return dict.fromkeys(_SUBVIEW_BOUNDS, dynamic)
        if op.name == "func.call":
            return {"callee": ir.FlatSymbolRefAttr.get(str(op.attributes["callee"]), self.context)}
        if op.name in _PREDICATES:
            return {
                "predicate": ir.IntegerAttr.get(self.type("i64"), _PREDICATES[op.name][str(op.attributes["predicate"])])
            }
        return {name: self.attribute(value) for name, value in op.attributes.items()}

    def function(self, function: Function, at: ir.InsertionPoint) -> None:
        inputs = [self.type(argument.type) for argument in function.body.arguments]
        signature = ir.FunctionType.get(inputs, [self.type(result) for result in function.result_types], self.context)
        named = {"sym_name": function.symbol, **function.attributes} | (
            {"sym_visibility": "private"} if function.private else {}
        )
        attributes = {name: self.attribute(value) for name, value in named.items()}
        attributes["function_type"] = ir.TypeAttr.get(signature, self.context)
        location = self.location(function.span)
        built = _CLASSES["func.func"].build_generic([], [], attributes, loc=location, ip=at)
        self.block(function.body, built.regions[0], location)

    def block(self, block: Block, region: ir.Region, location: ir.Location) -> None:
        argument_types = [self.type(argument.type) for argument in block.arguments]
        built = ir.Block.create_at_start(region, argument_types, [location] * len(argument_types))
        self.bind(block.arguments, built.arguments)
        at = ir.InsertionPoint(built)
        for op in block.operations:
            self.operation(op, at)

    def operation(self, op: Operation, at: ir.InsertionPoint) -> None:
        generated, values, location = _CLASSES[op.name], self.values, self.location(op.span)
        operands: list[Any]
        if generated._ODS_OPERAND_SEGMENTS is None:
            operands = [values[value] for value in flatten(op.operands)]
        else:
            operands = [
                [values[it] for it in group] if isinstance(group, tuple) else group and values[group]
                for group in op.operands
            ]
        results = [self.type(result.type) for result in op.results]
        built = generated.build_generic(results, operands, self.attributes(op), loc=location, ip=at)
        if results:
            self.bind(op.results, built.results)
        for at_region, block in enumerate(op.regions):
            if block is not None:
                self.block(block, built.regions[at_region], location)

    def bind(self, planned: Sequence[Ssa], built: Any) -> None:
        # By index: iterating over MLIR's lists ends with a C++ exception, which costs more than building an op.
        for at, value in enumerate(planned):
            self.values[value] = built[at]
