"""The walk over an analysed kernel, which plans every op for both builders."""

from collections.abc import Callable, Sequence
from typing import Any

from vpto_frontend import hir
from vpto_frontend.analysis import SemanticKernel
from vpto_frontend.diagnostics import Span
from vpto_frontend.hir import BufferType, Constant, TileType, Value
from vpto_frontend.language import INDEX
from vpto_lowering.authoring.plan import Operands, PlannedBlock, PlannedFunction, PlannedModule, PlannedOp, SsaValue
from vpto_lowering.authoring.scalars import CAST, ScalarPlanner

# The attribute that says how much of a kernel's debug information lowering keeps: "full" or "used".
DEBUG_INFO = "vpto.debug_info"
# The name of each terminator's operand.
_TERMINATORS = {"func.return": "operands_", "scf.yield": "results_"}


def plan_module(kernel: SemanticKernel) -> PlannedModule:
    if kernel.entry is None:
        name = kernel.definition.name
        raise ValueError(f"{name!r} has no IR, since its instance leaves a parameter's type unspecified")
    planner = _Planner((kernel.entry, *kernel.procedures))
    unit = kernel.definition.unit
    # ptoas takes the kinds of a mixed kernel from its sections.
    kind = {} if unit == "mixed" else {"pto.kernel_kind": hir.EnumAttr("kernel_kind", unit)}
    functions = []
    for function in planner.functions:
        private = function is not kernel.entry
        role = "pto.tilelang.inline_proc" if private else "pto.tilelang.instance"
        attributes: dict[str, hir.Attribute] = {"pto.entry": None, role: None, **kind}
        if kernel.info.statements and not private:
            attributes[DEBUG_INFO] = "full"
        body = planner.isolated(function.body, function.span, "func.return")
        result_types = [value.type for value in function.body.yielded]
        functions.append(PlannedFunction(function.span, function.symbol, private, attributes, body, result_types))
    return PlannedModule(kernel.definition.target, functions)


class _Planner(ScalarPlanner):
    def __init__(self, functions: Sequence[hir.Function]) -> None:
        super().__init__(functions)
        # The parameters of the current function or strict scope.
        self.parameters: Sequence[Value] = ()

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
            operands = {_TERMINATORS[terminator]: self.uses(region.yielded, span)}
            self.operations.append(PlannedOp(span, terminator, operands))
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

    def instruction(self, node: hir.Instruction) -> None:
        span = node.span
        operands = {
            name: self.uses(operand, span) if isinstance(operand, tuple) else self.use(operand, span)
            for name, operand in node.operands.items()
        }
        results = self.define(node.results)
        self.operations.append(PlannedOp(span, f"pto.{node.name}", operands, results, node.attributes))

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

    def section(self, node: hir.Section) -> None:
        body = self.block(node.body, node.span, None)
        self.operations.append(PlannedOp(node.span, f"pto.section.{node.unit}", {}, blocks=[body]))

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
    hir.Section: _Planner.section,
    hir.ProcedureCall: _Planner.call,
}
