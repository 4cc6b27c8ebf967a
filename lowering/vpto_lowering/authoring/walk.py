"""The one walk over an analysed kernel. It decides every op, for both builders."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from typing import Any

from vpto_frontend import hir
from vpto_frontend.analysis import SemanticKernel
from vpto_frontend.diagnostics import Span
from vpto_frontend.hir import BufferType, Constant, TileType, Value
from vpto_frontend.language import INDEX, ScalarType, i1, is_float, signless, wrap
from vpto_lowering.authoring import scalars
from vpto_lowering.authoring.plan import Block, Function, Group, Module, Number, Operation, Ssa
from vpto_lowering.authoring.signs import Signs
from vpto_lowering.authoring.spelling import spell

CAST = "builtin.unrealized_conversion_cast"
_NONE: Mapping[str, hir.Attribute] = {}


def plan_module(kernel: SemanticKernel) -> Module:
    if kernel.entry is None:
        raise ValueError(f"{kernel.definition.name!r} has no IR, since its instance leaves a parameter's type open")
    walk = _Walk((kernel.entry, *kernel.procedures))
    kind = hir.EnumAttr("kernel_kind", kernel.definition.unit)
    functions = []
    for function in walk.functions:
        private = function is not kernel.entry
        role = "pto.tilelang.inline_proc" if private else "pto.tilelang.instance"
        attributes = {"pto.entry": None, role: None, "pto.kernel_kind": kind}
        body = walk.isolated(function.body, function.span, "func.return")
        result_types = [spell(value.type) for value in function.body.yielded]
        functions.append(Function(function.span, function.symbol, private, attributes, body, result_types))
    return Module(kernel.definition.target, functions)


class _Walk:
    def __init__(self, functions: Sequence[hir.Function]) -> None:
        self.functions = functions
        self.values: dict[Value, Ssa] = {}
        # For a signed or unsigned integer that arithmetic made: the same bits with no sign.
        self.bare_bits: dict[Value, Ssa] = {}
        self.operations: list[Operation] = []
        # Of the function or strict scope at hand: its parameters, and what is computed once at its top.
        self.parameters: Sequence[Value] = ()
        self.preamble: list[Operation] = []
        self.hoisted: dict[Hashable, Ssa] = {}

    @cached_property
    def signs(self) -> Signs:
        return Signs(self.functions)

    def is_natural(self, value: Value) -> bool:
        return self.signs.is_natural(value)

    def isolated(self, region: hir.Region, span: Span, terminator: str | None) -> Block:
        outer = self.parameters, self.preamble, self.hoisted
        self.parameters, self.preamble, self.hoisted = region.parameters, [], {}
        arguments, operations = self.block(region, span, terminator)
        block = Block(arguments, [*self.preamble, *operations])
        self.parameters, self.preamble, self.hoisted = outer
        return block

    def block(self, region: hir.Region, span: Span, terminator: str | None) -> Block:
        outer, self.operations = self.operations, []
        arguments = self.define(region.parameters)
        for node in region.nodes:
            _RULES[type(node)](self, node)
        if terminator:
            self.operations.append(Operation(span, terminator, [self.uses(region.yielded, span)], _NONE))
        block, self.operations = Block(arguments, self.operations), outer
        return block

    def define(self, values: Sequence[Value]) -> list[Ssa]:
        defined = [Ssa(spell(value.type), value.name) for value in values]
        self.values.update(zip(values, defined, strict=True))
        return defined

    def use(self, value: Value, span: Span) -> Ssa:
        if isinstance(value, Constant):
            return self.constant(value.known, value.type, span)
        return self.values[value]

    def uses(self, values: Sequence[Value], span: Span) -> tuple[Ssa, ...]:
        return tuple([self.use(value, span) for value in values])

    def hoist(self, key: Hashable, operation: Operation) -> Ssa:
        self.preamble.append(operation)
        self.hoisted[key] = operation.results[0]
        return operation.results[0]

    def constant(self, number: float, dtype: ScalarType, span: Span) -> Ssa:
        # By its spelling, which tells the zeros apart and makes a NaN equal to itself.
        key = (dtype, repr(float(number)) if is_float(dtype) else number)
        if key in self.hoisted:
            return self.hoisted[key]
        plain = signless(dtype)
        if plain is not dtype:
            bits = self.constant(number, plain, span)
            return self.hoist(key, Operation(span, CAST, [(bits,)], _NONE, [Ssa(dtype.name)]))
        held = float(number) if is_float(dtype) else bool(number) if dtype is i1 else wrap(int(number), dtype)
        return self.hoist(key, Operation(span, "arith.constant", (), {"value": Number(held, dtype)}, [Ssa(dtype.name)]))

    def signless(self, value: Value, span: Span) -> Ssa:
        assert isinstance(value.type, ScalarType)
        plain = signless(value.type)
        if isinstance(value, Constant):
            return self.constant(value.known, plain, span)
        if plain is value.type:
            return self.values[value]
        return self.bare_bits.get(value) or self.emit(span, CAST, [(self.values[value],)], plain.name)

    def emit(
        self,
        span: Span,
        name: str,
        operands: Sequence[Group],
        type_: str,
        attributes: Mapping[str, hir.Attribute] = _NONE,
    ) -> Ssa:
        result = Ssa(type_)
        self.operations.append(Operation(span, name, operands, attributes, [result]))
        return result

    def arith(self, span: Span, name: str, dtype: ScalarType, *operands: Ssa, predicate: str = "") -> Ssa:
        return self.emit(span, f"arith.{name}", operands, dtype.name, {"predicate": predicate} if predicate else _NONE)

    def scalar(self, node: hir.Binary | hir.Convert) -> None:
        bits = scalars.compute(self, node) if isinstance(node, hir.Binary) else scalars.convert(self, node)
        result, type_ = bits, spell(node.result.type)
        if bits.type != type_:
            self.bare_bits[node.result], result = bits, self.emit(node.span, CAST, [(bits,)], type_)
        result.hint = result.hint or node.result.name
        self.values[node.result] = result

    def instruction(self, node: hir.Instruction) -> None:
        span = node.span
        operands: list[Group] = [
            self.use(group, span) if isinstance(group, Value) else None if group is None else self.uses(group, span)
            for group in node.operands
        ]
        self.operations.append(
            Operation(span, f"pto.{node.name}", operands, node.attributes, self.define(node.results))
        )

    def window(self, node: hir.Subview) -> None:
        span, tile = node.span, node.tile.type
        assert isinstance(tile, TileType)
        assert tile.shape is not None
        memory = self.hoisted.get(node.tile)
        if memory is None:
            memory = Ssa(spell(BufferType(tile.element_dtype, tile.memory_space, tile.shape)))
            address = Operation(span, "pto.tile_buf_addr", [self.values[node.tile]], _NONE, [memory])
            if node.tile in self.parameters:
                self.hoist(node.tile, address)
            else:
                self.operations.append(address)
        row, column, one = self.use(node.row, span), self.use(node.column, span), self.constant(1, INDEX, span)
        rest = self.arith(span, "subi", INDEX, self.constant(tile.shape[1], INDEX, span), column)
        operands: list[Group] = [memory, (row, column), (one, rest), (one, one)]
        self.operations.append(Operation(span, "memref.subview", operands, _NONE, self.define([node.result])))

    def hole(self, node: hir.Hole) -> None:
        self.operations.append(Operation(node.span, CAST, [()], _NONE, self.define([node.result])))

    def loop(self, node: hir.Loop) -> None:
        span = node.span
        operands: list[Group] = [*self.uses(node.bounds, span), self.uses(node.initial, span)]
        body = self.block(node.body, span, "scf.yield")
        self.operations.append(Operation(span, "scf.for", operands, _NONE, self.define(node.results), [body]))

    def branch(self, node: hir.Branch) -> None:
        span, condition = node.span, self.use(node.condition, node.span)
        then = self.block(node.then, span, "scf.yield")
        otherwise = self.block(node.otherwise, span, "scf.yield") if node.otherwise.nodes or node.results else None
        self.operations.append(
            Operation(span, "scf.if", [condition], _NONE, self.define(node.results), [then, otherwise])
        )

    def scope(self, node: hir.VectorScope) -> None:
        span = node.span
        if node.captures is None:
            self.operations.append(Operation(span, "pto.vecscope", (), _NONE, (), [self.block(node.body, span, None)]))
            return
        captures, body = self.uses(node.captures, span), self.isolated(node.body, span, None)
        self.operations.append(Operation(span, "pto.strict_vecscope", [captures], _NONE, (), [body]))

    def invoke(self, node: hir.ProcedureCall) -> None:
        arguments, callee = self.uses(node.arguments, node.span), {"callee": node.callee.symbol}
        self.operations.append(Operation(node.span, "func.call", [arguments], callee, self.define(node.results)))


_RULES: dict[type, Callable[[_Walk, Any], None]] = {
    hir.Instruction: _Walk.instruction,
    hir.Binary: _Walk.scalar,
    hir.Convert: _Walk.scalar,
    hir.Subview: _Walk.window,
    hir.Hole: _Walk.hole,
    hir.Loop: _Walk.loop,
    hir.Branch: _Walk.branch,
    hir.VectorScope: _Walk.scope,
    hir.ProcedureCall: _Walk.invoke,
}
