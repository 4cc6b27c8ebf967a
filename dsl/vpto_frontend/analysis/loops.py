"""`for` loops over a `range`, and their loop-carried values."""

import ast
import math
from collections.abc import Hashable, Sequence
from functools import partial
from typing import NamedTuple

from vpto_frontend import hir
from vpto_frontend.analysis.assignments import assign
from vpto_frontend.analysis.branches import analyse_arms, common_type, same_object, to_common_type, type_change_error
from vpto_frontend.analysis.events import note_change
from vpto_frontend.analysis.frame import RESULT, RETURNED, Binding, Frame, Locals, Unbound, statement
from vpto_frontend.analysis.names import Builtin
from vpto_frontend.analysis.procedures import specialization_key
from vpto_frontend.analysis.python_values import as_run_time
from vpto_frontend.analysis.returns import LoopReturnsValue, skip_statement
from vpto_frontend.analysis.stops import stop_at
from vpto_frontend.analysis.subscripts import index_of
from vpto_frontend.analysis.summary import names_in
from vpto_frontend.analysis.unrolling import unroll
from vpto_frontend.definitions import UNKNOWN, Absent
from vpto_frontend.diagnostics import RelatedInfo, Span
from vpto_frontend.hir import Bounds, Constant, Node, Operand, Region, SemanticError, Type, Value
from vpto_frontend.language import INDEX, i1, i32
from vpto_frontend.ops import OPS
from vpto_frontend.syntax import nodes_in

# For each local that the body assigns: its loop-carried type, or why it has no value at the start of an iteration.
CarriedTypes = dict[str, Type | Unbound]
_MAX_PASSES = 8


class _Range(NamedTuple):
    # The bounds of the emitted loop, which always counts upward.
    bounds: tuple[Value, Value, Value]
    # For a descending range, the loop variable is this value minus the induction variable.
    reflect_at: Value | None = None
    has_error: bool = False


def range_kind(frame: Frame, node: ast.For) -> str | None:
    """Whether the loop is over a `range` or a `static_range`, by that name. Any other loop is reported."""
    callee = frame.evaluate(node.iter.func) if isinstance(node.iter, ast.Call) else None
    if callee is UNKNOWN or (isinstance(node.iter, ast.Constant) and node.iter.value is ...):
        return None
    kind = "static_range" if callee is OPS["static_range"] else "range" if callee == Builtin("range") else None
    if not (isinstance(node.iter, ast.Call) and kind):
        message = "a loop in a kernel runs over `range(...)`, or over `pto.static_range(...)` to index a tuple"
        frame.error("unsupported-syntax", message, node.iter)
    elif node.iter.keywords or not 0 < len(node.iter.args) < 4:
        frame.error("unsupported-syntax", f"`{kind}` takes one to three arguments, by position", node.iter)
    elif not isinstance(node.target, ast.Name):
        frame.error("unpacking", "a loop over a range binds one name", node.target)
    else:
        return kind
    return None


def _invalid_range(frame: Frame, node: ast.For) -> _Range:
    span = frame.span(node.iter)
    unknown = frame.emitter.hole(INDEX, span)
    return _Range((unknown, unknown, Constant(INDEX, span, 1)), has_error=True)


def _range(frame: Frame, node: ast.For) -> _Range:
    span = frame.span(node.iter)
    assert isinstance(node.iter, ast.Call)
    frame.enclosed += 1
    bounds = [index_of(frame, bound, 0, span, "a bound of `range`") for bound in node.iter.args]
    frame.enclosed -= 1
    start, stop = bounds[:2] if len(bounds) > 1 else (Constant(INDEX, span, 0), bounds[0])
    step = bounds[2] if len(bounds) > 2 else Constant(INDEX, span, 1)
    stride = hir.constant_value(step)
    if stride == 0:
        frame.error("loop-step", "the step of a loop cannot be zero", node.iter.args[2])
        step = frame.emitter.hole(INDEX, span)
    if stride is None or stride >= 0:
        return _Range((start, stop, step))
    reflect_at = hir.index_arithmetic(frame.emitter, "+", start, stop, span)
    return _Range((stop, start, Constant(INDEX, span, -stride)), reflect_at)


@statement(ast.For)
def _for(frame: Frame, node: ast.For, rest: Sequence[ast.stmt]) -> bool:
    kind = range_kind(frame, node)
    if kind == "static_range" or node in frame.analysis.assumed_unrolled:
        return unroll(frame, node, rest)
    if kind and not frame.expanded_at:
        frame.analysis.loops.append((node, frame.source))
    range_ = frame.cached(node.iter, partial(_range, frame, node)) if kind else _invalid_range(frame, node)
    span = frame.span(node)
    if frame.summary.returning.isdisjoint(node.body):
        _loop(frame, node, range_)
        return frame.run([*node.orelse, *rest])
    # The IR has no early exit, so a flag skips the remaining iterations and the code after the loop.
    if RETURNED in frame.locals:
        _loop(frame, node, range_)
        return analyse_arms(frame, node, frame.locals[RETURNED].operand, (), [*node.orelse, *rest])
    frame.locals[RETURNED] = Binding(Constant(i1, span, False), span)
    roll_back = frame.analysis.checkpoint()
    try:
        _loop(frame, node, range_)
    except LoopReturnsValue as first:
        roll_back()
        frame.carried.clear()
        frame.locals[RESULT] = Binding(Constant(first.dtype, span, 0), span)
        _loop(frame, node, range_)
    returned = frame.locals.pop(RETURNED).operand
    if not isinstance(returned, Value):
        return skip_statement(frame, node, rest)
    if isinstance(returned, Constant):
        return frame.run([*node.orelse, *rest])
    result = ast.copy_location(ast.Name(RESULT), node) if RESULT in frame.locals else None
    leave = ast.copy_location(ast.Return(result), node)
    frame.summary.returning.add(leave)
    try:
        return analyse_arms(frame, node, returned, [leave], [*node.orelse, *rest])
    finally:
        frame.summary.returning.remove(leave)


def _loop(frame: Frame, node: ast.For, range_: _Range) -> None:
    """Analyse the body repeatedly, until the loop-carried types and their bounds reach a fixed point."""
    hidden = (RESULT, RETURNED) if node in frame.summary.returning else ()
    outer = {
        name: it._replace(operand=as_run_time(it.operand, it.typed_at) if name in hidden else it.operand)
        for name in (*frame.summary.bound[node], *hidden)
        if (it := frame.locals.get(name)) and not isinstance(it.operand, Unbound)
    }
    at_start, carried_types = dict(frame.locals), _initial_types(frame, node, outer)
    grown: dict[str, Bounds] = {}
    for attempt in range(_MAX_PASSES):
        roll_back = frame.analysis.checkpoint()
        analysed = _BodyAnalysis(frame, node, range_, outer, carried_types, grown)
        carried_types, outgrown = analysed.revised_types(), analysed.outgrown_indices()
        if (carried_types == analysed.carried_types and not outgrown) or attempt == _MAX_PASSES - 1:
            break
        grown |= outgrown
        roll_back()
    frame.carried[node] = at_start, carried_types
    analysed.finish()


def _is_entered(range_: _Range, span: Span) -> Operand:
    """Whether the loop has an iteration, as a condition that emits no node."""
    start, stop, _ = range_.bounds
    if start.known is UNKNOWN or stop.known is UNKNOWN or range_.has_error:
        return UNKNOWN
    first, end = hir.constant_value(start), hir.constant_value(stop)
    return Value(i1, span, None if first is None or end is None else first < end)


def _type_of(operand: Operand) -> Type | None:
    return operand.type if isinstance(operand, Value) else None


def _inputs(locals_: Locals, names: set[str]) -> dict[str, Hashable]:
    """What analysis knows, at the start of a loop, of each local that the loop mentions."""
    operands = {name: locals_[name].operand for name in names & locals_.keys()}
    return {name: specialization_key(it) for name, it in operands.items() if not isinstance(it, Unbound)}


def _initial_types(frame: Frame, node: ast.For, outer: Locals) -> CarriedTypes:
    carried_types: CarriedTypes = {}
    is_repeat = node in frame.carried
    earlier_locals, earlier = frame.carried.get(node, ({}, {}))
    names = {RESULT, RETURNED, *(it.id for it in nodes_in(node) if isinstance(it, ast.Name))} if is_repeat else set()
    inputs, earlier_inputs = _inputs(frame.locals, names), _inputs(earlier_locals, names)
    # A type that was found for other inputs, as in another unrolled iteration, may be too narrow for these. An index
    # narrows nothing, and ignoring that it got a type keeps the analysis of nested loops from being exponential.
    index = specialization_key(Value(INDEX, frame.span(node)))
    changed = {name for name in inputs | earlier_inputs if inputs.get(name) != earlier_inputs.get(name)}
    is_stale = any(earlier_inputs.get(name) != index for name in changed)
    for name, binding in outer.items():
        type_ = _type_of(binding.operand)
        carried_as = earlier.get(name)
        if is_stale or name in changed or not is_repeat or isinstance(carried_as, Unbound):
            carried_as = i32 if type_ is INDEX and name in frame.summary.counts else type_
        if carried_as is not None:
            carried_types[name] = carried_as
    return carried_types


class _BodyAnalysis:
    """One analysis of a loop's body, under assumed loop-carried types."""

    def __init__(
        self,
        frame: Frame,
        node: ast.For,
        range_: _Range,
        outer: Locals,
        carried_types: CarriedTypes,
        grown: dict[str, Bounds],
    ) -> None:
        self.frame, self.node, self.range_, self.outer, self.carried_types = frame, node, range_, outer, carried_types
        self.span = frame.span(node)
        is_variable = not (range_.reflect_at or range_.has_error)
        counter = Value.named(INDEX, getattr(node.target, "id", "") if is_variable else "", frame.span(node.target))
        counter.bounds = hir.bounds.of_range(*range_.bounds)
        self.counter = frame.intern(counter)
        self.entry: dict[str, Operand] = {}
        self.locals = dict(frame.locals)
        for name, carried in carried_types.items():
            if isinstance(carried, Unbound):
                self.entry[name] = carried
            else:
                entry = Value.named(carried, name, outer[name].typed_at)
                if carried is INDEX:
                    entry.bounds = grown.get(name) or hir.bounds.of_carried(_bounds(outer[name].operand))
                self.entry[name] = frame.intern(entry)
            self.locals[name] = Binding(self.entry[name], outer[name].typed_at)
        self.nodes: list[Node] = []
        frame.analysis.conditions.append((_is_entered(range_, self.span), True))
        try:
            with frame.region(self.nodes, self.locals, node):
                self._run_body()
        finally:
            frame.analysis.conditions.pop()

    def _run_body(self) -> None:
        frame, node, variable = self.frame, self.node, self.counter
        if self.range_.reflect_at:
            variable = hir.index_arithmetic(frame.emitter, "-", self.range_.reflect_at, variable, variable.span)
            lowest, highest, _ = self.range_.bounds
            visited = hir.bounds.of_range(lowest, highest, Constant(INDEX, self.span, 1))
            variable.bounds = hir.bounds.shifted(visited, 1)
        for name in names_in(node.target):
            assign(frame, name, UNKNOWN if self.range_.has_error else variable)
        body = [*node.body, *stop_at(frame, "iteration", node)]
        if RETURNED in self.locals and node in frame.summary.returning:
            analyse_arms(frame, node, self.locals[RETURNED].operand, (), body)
        else:
            frame.run(body)

    def revised_types(self) -> CarriedTypes:
        carried_types: CarriedTypes = {}
        for name, binding in self.outer.items():
            entry, last = self.entry.get(name, binding.operand), self.locals[name]
            first, final = as_run_time(binding.operand, self.span), as_run_time(last.operand, self.span)
            note_change(self.frame, name, first, final)
            if isinstance(entry, Unbound) or (final is UNKNOWN and name in self.carried_types):
                carried_types[name] = self.carried_types[name]
            elif isinstance(final, Unbound):
                carried_types[name] = final
            elif same_object(last.operand, entry) or first is UNKNOWN or final is UNKNOWN:
                continue
            elif isinstance(first, Value) and isinstance(final, Value):
                # An integer that was widened to an index stays one, or the passes would alternate.
                is_widened = self.carried_types.get(name) is INDEX and first.type is not INDEX
                common = common_type(first, final) or self.carried_types.get(name, first.type)
                carried_types[name] = INDEX if is_widened and final.type in (INDEX, first.type) else common
            elif isinstance(first, Value):
                carried_types[name] = first.type
            elif isinstance(final, Value):
                continue  # `finish` reports both of these as a change of type.
            else:
                reason = "changes between iterations, and a loop carries only single run-time values"
                carried_types[name] = Unbound("unbound-name", reason, (RelatedInfo("it changes here", last.typed_at),))
        return carried_types

    def outgrown_indices(self) -> dict[str, Bounds]:
        """The bounds of the loop-carried indices that were assumed to fit in 32 bits, and grow past that."""
        found = {}
        for name, entry in self.entry.items():
            if isinstance(entry, Value) and entry.type is INDEX and hir.bounds.excess(entry, i32) is None:
                final = _bounds(self.locals[name].operand)
                grown = hir.bounds.extrapolated(_bounds(entry), final, self.counter, self.range_.bounds[2])
                grown = self._multiplied(name, entry, skipped=1) or grown
                if isinstance(grown, Bounds) and not hir.bounds.within(grown.likely, i32):
                    found[name] = grown
        return found

    def _coefficient(self, name: str, entry: Value) -> int:
        final = self.locals[name].operand
        return hir.bounds.coefficient(entry, final, self.nodes) if isinstance(final, Value) else 0

    def _multiplied(self, name: str, entry: Value, skipped: int) -> Bounds | None:
        """The bounds of an index that a loop with constant bounds multiplies, after all but `skipped` iterations."""
        count, factor = hir.bounds.iterations(self.counter, self.range_.bounds[2]), self._coefficient(name, entry)
        if count is None or math.isinf(count) or factor < 2:
            return None
        grown = hir.bounds.multiplied(_bounds(self.outer[name].operand), factor, count - skipped)
        return grown if isinstance(grown, Bounds) else None

    def _after_loop(self, name: str, entry: Value, final: Value) -> Bounds | Absent:
        """The bounds of an index after the last iteration, which an enclosing loop extrapolates in turn."""
        last = self._multiplied(name, entry, skipped=0) or _bounds(final)
        is_unbounded = isinstance(last, Bounds) and all(map(math.isinf, last.possible))
        if is_unbounded and hir.bounds.excess(entry, i32) is None and self._coefficient(name, entry) == 1:
            last = hir.bounds.extrapolated(_bounds(entry), last, self.counter, self.range_.bounds[2])
        return hir.bounds.union(_bounds(self.outer[name].operand), last)

    def finish(self) -> None:
        """Emit the loop, and bind each local to its value after the loop."""
        frame = self.frame
        initial, parameters, yielded, results = [], [self.counter], [], []
        for name, binding in self.locals.items():
            entry = self.entry.get(name)
            if isinstance(entry, Value):
                result = self._carry(name, entry, binding)
                if hir.is_concrete(entry.type):
                    initial.append(self._coerce_to(as_run_time(self.outer[name].operand, self.span), entry))
                    with frame.emitter.into(self.nodes):
                        yielded.append(self._coerce_to(as_run_time(binding.operand, self.span), entry))
                    parameters.append(entry)
                    results.append(result if isinstance(result, Value) else Value(entry.type, self.span))
                frame.locals[name] = Binding(result, self.outer[name].typed_at)
            elif entry is not None or (name in self.outer and binding.operand is UNKNOWN):
                frame.locals[name] = Binding(entry or UNKNOWN, binding.typed_at)
            elif name in self.outer:
                if self._becomes_a_value(name):
                    frame.locals[name] = Binding(self._report_type_change(name, binding), binding.typed_at)
            elif binding is not frame.locals.get(name):
                frame.locals[name] = Binding(self._bound_only_inside(name, binding), binding.typed_at)
        body = Region(tuple(parameters), self.nodes, tuple(yielded))
        frame.emitter.nodes.append(hir.Loop(self.span, self.range_.bounds, tuple(initial), body, tuple(results)))

    def _becomes_a_value(self, name: str) -> bool:
        """Whether the name holds a compile-time object, such as None, until the body gives it a run-time value."""
        first, final = self.outer[name].operand, self.locals[name].operand
        return first is not UNKNOWN and not isinstance(first, Value | bool) and isinstance(final, Value | bool)

    def _carry(self, name: str, entry: Value, last: Binding) -> Operand:
        """The value of a loop-carried local after the loop."""
        final = as_run_time(last.operand, self.span)
        if final is UNKNOWN:
            # An untyped number would have taken its type from the unknown code.
            is_weak = getattr(self.outer[name].operand, "weak", False)
            return UNKNOWN if is_weak else self.frame.intern(Value.named(entry.type, name, self.span))
        if isinstance(final, Value) and common_type(entry, final) is not None:
            result = Value.named(entry.type, name, self.span)
            if entry.type is INDEX:
                result.bounds = self._after_loop(name, entry, final)
            return self.frame.intern(result)
        return self._report_type_change(name, last)

    def _report_type_change(self, name: str, last: Binding) -> Operand:
        if any(name == target.id for target in names_in(self.node.target)):
            return self._bound_only_inside(name, last)
        return self.frame.report(type_change_error(name, last, self.outer[name], "when the loop starts"))

    def _bound_only_inside(self, name: str, last: Binding) -> Operand:
        if last.operand is UNKNOWN or name in self.frame.read_too_early:
            return UNKNOWN
        if isinstance(last.operand, Unbound):
            return last.operand
        reason = "is bound only inside a loop, which may not run; give it a value before the loop"
        return Unbound("unbound-name", reason, (RelatedInfo(f"`{name}` is bound here", last.typed_at),))

    def _coerce_to(self, operand: Operand, entry: Value) -> Value:
        emitter = self.frame.emitter
        try:
            coerced = isinstance(operand, Value) and to_common_type(emitter, operand, entry.type)
        except SemanticError as error:
            coerced = False
            self.frame.report_error(error, self.node)
        is_inside = emitter.nodes is self.nodes
        return coerced or (entry if is_inside else emitter.hole(entry.type, self.span))


def _bounds(operand: Operand) -> Bounds | Absent:
    return hir.bounds.bounds_of(operand) if isinstance(operand, Value) else UNKNOWN
