"""The walk over an analysed kernel, which plans every op for both builders."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import Any

from vpto_frontend import hir
from vpto_frontend.analysis import SemanticKernel
from vpto_frontend.diagnostics import Span
from vpto_frontend.hir import BufferType, Constant, TileType, Value
from vpto_frontend.language import INDEX, ScalarType, i1, is_float, signless, wrap
from vpto_lowering.authoring import scalars
from vpto_lowering.authoring.plan import (
    NumberAttr,
    Operands,
    PlannedBlock,
    PlannedFunction,
    PlannedModule,
    PlannedOp,
    SsaValue,
)
from vpto_lowering.authoring.signs import SignAnalysis

CAST = "builtin.unrealized_conversion_cast"
# The name of each terminator's operand.
_TERMINATORS = {"func.return": "operands_", "scf.yield": "results_"}


def plan_module(kernel: SemanticKernel) -> PlannedModule:
    if kernel.entry is None:
        raise ValueError(
            f"{kernel.definition.name!r} has no IR, since its instance leaves a parameter's type unspecified"
        )
    planner = _Planner((kernel.entry, *kernel.procedures))
    kind = hir.EnumAttr("kernel_kind", kernel.definition.unit)
    functions = []
    for function in planner.functions:
        private = function is not kernel.entry
        role = "pto.tilelang.inline_proc" if private else "pto.tilelang.instance"
        attributes = {"pto.entry": None, role: None, "pto.kernel_kind": kind}
        body = planner.isolated(function.body, function.span, "func.return")
        result_types = [value.type for value in function.body.yielded]
        functions.append(PlannedFunction(function.span, function.symbol, private, attributes, body, result_types))
    return PlannedModule(kernel.definition.target, functions)


class _Planner:
    def __init__(self, functions: Sequence[hir.Function]) -> None:
        self.functions = functions
        self.values: dict[Value, SsaValue] = {}
        # For a signed or unsigned result of arithmetic, the signless value that it was cast from.
        self.signless_values: dict[Value, SsaValue] = {}
        self.operations: list[PlannedOp] = []
        # The parameters of the current function or strict scope, and the ops that are hoisted to its start.
        self.parameters: Sequence[Value] = ()
        self.preamble: list[PlannedOp] = []
        self.hoisted: dict[Hashable, SsaValue] = {}

    @cached_property
    def signs(self) -> SignAnalysis:
        return SignAnalysis(self.functions)

    def is_non_negative(self, value: Value) -> bool:
        return self.signs.is_non_negative(value)

    def isolated(self, region: hir.Region, span: Span, terminator: str | None) -> PlannedBlock:
        outer = self.parameters, self.preamble, self.hoisted
        self.parameters, self.preamble, self.hoisted = region.parameters, [], {}
        arguments, operations = self.block(region, span, terminator)
        block = PlannedBlock(arguments, [*self.preamble, *operations])
        self.parameters, self.preamble, self.hoisted = outer
        return block

    def block(self, region: hir.Region, span: Span, terminator: str | None) -> PlannedBlock:
        outer, self.operations = self.operations, []
        arguments = self.define(region.parameters)
        for node in region.nodes:
            _VISITORS[type(node)](self, node)
        if terminator:
            self.operations.append(
                PlannedOp(span, terminator, {_TERMINATORS[terminator]: self.uses(region.yielded, span)})
            )
        block, self.operations = PlannedBlock(arguments, self.operations), outer
        return block

    def define(self, values: Sequence[Value]) -> list[SsaValue]:
        defined = [SsaValue(value.type, value.name) for value in values]
        self.values.update(zip(values, defined, strict=True))
        return defined

    def use(self, value: Value, span: Span) -> SsaValue:
        if isinstance(value, Constant):
            return self.constant(value.known, value.type, span)
        return self.values[value]

    def uses(self, values: Sequence[Value], span: Span) -> tuple[SsaValue, ...]:
        return tuple([self.use(value, span) for value in values])

    def hoist(self, key: Hashable, operation: PlannedOp) -> SsaValue:
        self.preamble.append(operation)
        self.hoisted[key] = operation.results[0]
        return operation.results[0]

    def constant(self, number: float, dtype: ScalarType, span: Span) -> SsaValue:
        # A float's `repr` tells 0.0 from -0.0, and makes a NaN equal to itself.
        key = (dtype, repr(float(number)) if is_float(dtype) else number)
        if key in self.hoisted:
            return self.hoisted[key]
        plain = signless(dtype)
        if plain is not dtype:
            bits = self.constant(number, plain, span)
            return self.hoist(key, PlannedOp(span, CAST, {"inputs": (bits,)}, [SsaValue(dtype)]))
        stored = float(number) if is_float(dtype) else bool(number) if dtype is i1 else wrap(int(number), dtype)
        return self.hoist(
            key, PlannedOp(span, "arith.constant", {}, [SsaValue(dtype)], {"value": NumberAttr(stored, dtype)})
        )

    def signless(self, value: Value, span: Span) -> SsaValue:
        assert isinstance(value.type, ScalarType)
        plain = signless(value.type)
        if isinstance(value, Constant):
            return self.constant(value.known, plain, span)
        if plain is value.type:
            return self.values[value]
        return self.signless_values.get(value) or self.emit(span, CAST, {"inputs": (self.values[value],)}, plain)

    def emit(self, span: Span, name: str, operands: Operands, type_: ScalarType, **attributes: str) -> SsaValue:
        result = SsaValue(type_)
        self.operations.append(PlannedOp(span, name, operands, [result], attributes))
        return result

    def arith(
        self, span: Span, name: str, dtype: ScalarType, lhs: SsaValue, rhs: SsaValue, **attributes: str
    ) -> SsaValue:
        return self.emit(span, f"arith.{name}", {"lhs": lhs, "rhs": rhs}, dtype, **attributes)

    def cast(self, span: Span, name: str, dtype: ScalarType, source: SsaValue) -> SsaValue:
        return self.emit(span, f"arith.{name}", {"in_": source}, dtype)

    def scalar(self, node: hir.Binary | hir.Convert) -> None:
        bits = scalars.compute(self, node) if isinstance(node, hir.Binary) else scalars.convert(self, node)
        result, type_ = bits, node.result.type
        assert isinstance(type_, ScalarType)
        if bits.type is not type_:
            self.signless_values[node.result], result = bits, self.emit(node.span, CAST, {"inputs": (bits,)}, type_)
        result.hint = result.hint or node.result.name
        self.values[node.result] = result

    def instruction(self, node: hir.Instruction) -> None:
        span = node.span
        operands = {
            name: self.uses(operand, span) if isinstance(operand, tuple) else self.use(operand, span)
            for name, operand in node.operands.items()
        }
        self.operations.append(
            PlannedOp(span, f"pto.{node.name}", operands, self.define(node.results), node.attributes)
        )

    def subview(self, node: hir.Subview) -> None:
        span, tile = node.span, node.tile.type
        assert isinstance(tile, TileType)
        assert tile.shape is not None
        memory = self.hoisted.get(node.tile)
        if memory is None:
            memory = SsaValue(BufferType(tile.element_dtype, tile.memory_space, tile.shape))
            address = PlannedOp(span, "pto.tile_buf_addr", {"src": self.values[node.tile]}, [memory])
            if node.tile in self.parameters:
                self.hoist(node.tile, address)
            else:
                self.operations.append(address)
        row, column, one = self.use(node.row, span), self.use(node.column, span), self.constant(1, INDEX, span)
        rest = self.arith(span, "subi", INDEX, self.constant(tile.shape[1], INDEX, span), column)
        operands: Operands = {"source": memory, "offsets": (row, column), "sizes": (one, rest), "strides": (one, one)}
        self.operations.append(PlannedOp(span, "memref.subview", operands, self.define([node.result])))

    def hole(self, node: hir.Hole) -> None:
        self.operations.append(PlannedOp(node.span, CAST, {"inputs": ()}, self.define([node.result])))

    def loop(self, node: hir.Loop) -> None:
        span = node.span
        (start, stop, step), initial = self.uses(node.bounds, span), self.uses(node.initial, span)
        operands: Operands = {"lowerBound": start, "upperBound": stop, "step": step, "initArgs": initial}
        body = self.block(node.body, span, "scf.yield")
        self.operations.append(PlannedOp(span, "scf.for", operands, self.define(node.results), blocks=[body]))

    def branch(self, node: hir.Branch) -> None:
        span, operands = node.span, {"condition": self.use(node.condition, node.span)}
        regions = [node.then, node.otherwise] if node.otherwise.nodes or node.results else [node.then]
        blocks = [self.block(region, span, "scf.yield") for region in regions]
        self.operations.append(PlannedOp(span, "scf.if", operands, self.define(node.results), blocks=blocks))

    def scope(self, node: hir.VectorScope) -> None:
        span = node.span
        if node.captures is None:
            self.operations.append(PlannedOp(span, "pto.vecscope", {}, blocks=[self.block(node.body, span, None)]))
            return
        captures, body = self.uses(node.captures, span), self.isolated(node.body, span, None)
        self.operations.append(PlannedOp(span, "pto.strict_vecscope", {"captures": captures}, blocks=[body]))

    def call(self, node: hir.ProcedureCall) -> None:
        operands, callee = {"operands_": self.uses(node.arguments, node.span)}, {"callee": node.callee.symbol}
        self.operations.append(PlannedOp(node.span, "func.call", operands, self.define(node.results), callee))


_VISITORS: dict[type, Callable[[_Planner, Any], None]] = {
    hir.Instruction: _Planner.instruction,
    hir.Binary: _Planner.scalar,
    hir.Convert: _Planner.scalar,
    hir.Subview: _Planner.subview,
    hir.Hole: _Planner.hole,
    hir.Loop: _Planner.loop,
    hir.Branch: _Planner.branch,
    hir.VectorScope: _Planner.scope,
    hir.ProcedureCall: _Planner.call,
}
