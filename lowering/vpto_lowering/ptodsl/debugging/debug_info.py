"""Adds debug information to what ptoas has emitted for a kernel. ptoas never sees it, so it cannot change the code."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from vpto_frontend.analysis import StatementInfo
from vpto_frontend.diagnostics import Span
from vpto_frontend.targets import Options, TargetError
from vpto_lowering.ptodsl.compiling.compiler import compile_kernel, load_module, location_of
from vpto_lowering.ptodsl.compiling.target import assemble, find_ptoas
from vpto_lowering.ptodsl.compiling.units import compile_flags, split_units
from vpto_lowering.ptodsl.debugging.matching import Matching
from vpto_lowering.ptodsl.debugging.stops import StopFinder
from vpto_lowering.ptodsl.debugging.trace import Block, Node, Trace
from vpto_lowering.ptodsl.debugging.values import Point, ValueRecorder
from vpto_lowering.ptodsl.model import CompiledKernel, Listing, TracedKernel
from vpto_lowering.simulator.debug_info import has_same_reports, relaunch
from vpto_lowering.simulator.modules import core_kind, find_kernel, load, operations_in
from vpto_lowering.simulator.ptoas_output import decode_output
from vpto_lowering.simulator.replay import Replay
from vpto_native import ir, pipeline
from vpto_native.profiles import select_profile

# The anchor of a span that is a line of the traced text.
TRACED = "<traced>"
_LINES = "vpto.traced_lines"
_ALLOCATION = re.compile(r"(= pto\.alloc_tile [^{:]*)(\{)?")
_CONSTANT = re.compile(r"\s*(%\S+) = arith\.constant (\d+) : i64")
_PLANNED = re.compile(r"pto\.alloc_tile addr = (%\S+).*\bvpto\.line = (\d+)")


class DebugMap(NamedTuple):
    """What ptoas has made of the traced ops."""

    # Its output, in which an op's origin is a line of `TRACED`.
    numbered: CompiledKernel
    # The address that it gave each tile, by the traced line of the allocation.
    addresses: Mapping[int, int]


def map_output(traced: TracedKernel, options: Options) -> DebugMap:
    assert traced.ir
    origins = tuple((Span(TRACED, line, 0, line, 0),) for line in range(1, len(traced.ir.origins) + 1))
    with ThreadPoolExecutor(1) as pool:
        addresses = pool.submit(_tile_addresses, traced, replace(options, emit="vpto"))
        numbered = compile_kernel(replace(traced, ir=Listing(traced.ir.text, origins)), options, checks=False)
        return DebugMap(numbered, addresses.result())


def _tile_addresses(traced: TracedKernel, options: Options) -> dict[int, int]:
    """The output has no tiles, but ptoas can also print the IR in which it has just placed them."""
    assert traced.ir
    if traced.mode == "explicit" or "pto.alloc_tile" not in traced.ir.text:
        return {}
    lines = [
        _ALLOCATION.sub(lambda it: f"{it[1]}{{vpto.line = {number}{', ' if it[2] else '} '}", line)  # noqa: B023
        for number, line in enumerate(traced.ir.text.split("\n"), 1)
    ]
    found: dict[int, set[int | None]] = defaultdict(set)
    flags = (*compile_flags(traced), "--emit-pto-ir")
    for unit in split_units("\n".join(lines), traced.backend):
        constants = {}
        for line in (assemble(unit.text, flags, unit.backend, find_ptoas(options), options).text or "").split("\n"):
            if constant := _CONSTANT.match(line):
                constants[constant[1]] = int(constant[2])
            elif planned := _PLANNED.search(line):
                found[int(planned[2])].add(constants.get(planned[1]) if planned[1].startswith("%c") else None)
    return {line: first for line, (first, *others) in found.items() if first is not None and not others}


def with_debug_info(
    replay: Replay, compiled: CompiledKernel, mapped: DebugMap, texts: Mapping[str, str]
) -> tuple[Replay, list[StatementInfo]]:
    """Repeat a run with debug information. The kernel has been traced with `debug`, from these texts.

    Computing a variable that the kernel never uses may fail, as a division by zero does. Then no variable is computed.
    """
    trace = Trace(compiled.traced)
    stops = StopFinder(trace, texts)
    decode = partial(decode_output, profile=select_profile(compiled.version).profile)
    for recompute in (True, False):
        module = load_module(compiled)
        functions = find_kernel(module, compiled.traced.symbol)
        with module.context, ir.Location.unknown():
            _add_traced_lines(module, mapped.numbered)
            writer = _Writer(trace, stops, mapped.addresses, recompute=recompute)
            for function in functions:
                _inline_calls(function, module, (function,))
                writer.annotate(function)
        repeated = relaunch(replay, load(module, functions, replay.options.line_of, decode))
        if has_same_reports(repeated, replay):
            break
    return repeated, writer.statements


def _add_traced_lines(module: ir.Module, numbered: CompiledKernel) -> None:
    ops = operations_in(module.operation)
    copy = load_module(numbered) if numbered.output else None
    twins = operations_in(copy.operation) if copy else []
    if [each.name for each in ops] != [each.name for each in twins]:
        raise TargetError("ptoas gave different outputs for the same kernel")
    for op, twin in zip(ops, twins, strict=True):
        spans = (Span(*each) for each in pipeline.source_ranges(twin.location))
        op.attributes[_LINES] = ir.DenseI64ArrayAttr.get([each.line for each in spans if each.anchor == TRACED])


def _lines_of(op: Any) -> tuple[int, ...]:
    return tuple(op.attributes[_LINES])


def _inline_calls(function: Any, module: ir.Module, callers: tuple[Any, ...]) -> None:
    """The engine would inline them too. This gives each call its own stops and variables."""
    for call in [op for op in operations_in(function) if op.name == "func.call"]:
        defined = (op for op in operations_in(module.operation) if op.name == "func.func" and len(op.regions[0].blocks))
        named = (each for each in defined if each.attributes["sym_name"].value == call.attributes["callee"].value)
        # A mixed kernel has a copy for each kind of core.
        callee = min(named, key=lambda each: each.parent != callers[-1].parent, default=None)
        if callee is None or callee in callers:
            continue
        copy = callee.clone(ip=ir.InsertionPoint(callee)).operation
        for op in operations_in(copy):
            op.attributes[_LINES] = ir.DenseI64ArrayAttr.get([*_lines_of(op), *_lines_of(call)])
            op.location = ir.Location.callsite(op.location, [call.location])
        copy.attributes["sym_name"] = ir.StringAttr.get(f"vpto.inlined.{len(callers)}")
        _inline_calls(copy, module, (*callers, callee))
        body = copy.regions[0].blocks[0]
        for argument, operand in zip(body.arguments, call.operands, strict=True):
            argument.replace_all_uses_with(operand)
        *ops, returned = body.operations
        for op in ops:
            op.move_before(call)
        for result, operand in zip(call.results, returned.operands, strict=True):
            result.replace_all_uses_with(operand)
        call.erase()
        copy.erase()


class _Writer:
    def __init__(self, trace: Trace, stops: StopFinder, addresses: Mapping[int, int], *, recompute: bool) -> None:
        self._trace, self._stops, self._addresses, self._recompute = trace, stops.stops, addresses, recompute
        self.statements: list[StatementInfo] = []
        self._ids: dict[Any, int] = {}

    def annotate(self, function: Any) -> None:
        has_sections = any(op.name.startswith("pto.section") for op in operations_in(function))
        self._matching = Matching(self._trace, function, _lines_of, "" if has_sections else core_kind(function))
        self._values = ValueRecorder(self._trace, self._matching, self._addresses, self._ids, recompute=self._recompute)
        # An op's call stack must be that of its statement, even where ptoas has inlined the function.
        for op, node in self._matching.nodes.items():
            if node.frames:
                op.location = location_of([each.span for each in reversed(node.frames)])
        for where, nodes in self._matching.reached:
            self._mark(nodes, Point(where))

    def _mark(self, nodes: Sequence[Node], point: Point) -> None:
        for node in nodes:
            for kind, source, frame, spans in self._stops.get(node, ()) if self._matching.runs_here(node) else ():
                with location_of(spans):
                    operands, values = self._values.operands(self._trace.variables(frame), node, point)
                    id_ = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), len(self.statements))
                    ir.Operation.create("pto.debug.statement", attributes={"id": id_}, ip=point.insertion)
                self.statements.append(StatementInfo(source, spans[0], operands, values, kind))
            if node.name == "scf.if" and self._matching.entered.isdisjoint(node.blocks):
                self._mark_removed_branch(node, point)

    def _mark_removed_branch(self, node: Node, point: Point) -> None:
        """ptoas turns a branch that only chooses values into selects. Its stops get a branch of their own."""
        if not node.frames or not self._recompute or any(map(self._matching.has_effects, node.blocks)):
            return
        with location_of([each.span for each in reversed(node.frames)]):
            if (condition := self._values.condition(node, point)) is not None:
                guard = ir.Operation.create("scf.if", operands=[condition], regions=2, ip=point.insertion)
                for region, block in zip(guard.regions, node.blocks, strict=False):
                    end = ir.Operation.create("scf.yield", ip=ir.InsertionPoint(region.blocks.append()))
                    self._mark(_nodes_of(block), Point(end.operation))


def _nodes_of(block: Block) -> list[Node]:
    calls = (
        [node, *(_nodes_of(node.blocks[0]) if node.name == "func.call" and node.blocks else ())] for node in block.nodes
    )
    return [node for each in calls for node in each]
