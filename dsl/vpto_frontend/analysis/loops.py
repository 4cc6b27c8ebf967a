"""`for` over a `range`, and the values that it carries from trip to trip."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import NamedTuple

from vpto_frontend.analysis.assignments import assign
from vpto_frontend.analysis.branches import fork
from vpto_frontend.analysis.frame import RESULT, RETURNED, Binding, Frame, Locals, Unbound, statement
from vpto_frontend.analysis.host import as_run_time
from vpto_frontend.analysis.joins import changes_type, common_type, same_object
from vpto_frontend.analysis.names import Builtin
from vpto_frontend.analysis.outline import names_in
from vpto_frontend.analysis.returns import FirstResult, forget
from vpto_frontend.analysis.subscripts import index_of
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span
from vpto_frontend.hir import (
    Constant,
    Loop,
    Node,
    Operand,
    Region,
    SemanticError,
    Type,
    Value,
    coerce,
    constant_value,
    index_arithmetic,
    is_concrete,
)
from vpto_frontend.language import INDEX, i1, i32

# For each name that changes: the type that it is carried as, or why it has no value at the top of a trip.
Plan = dict[str, Type | Unbound]
_MOST_ATTEMPTS = 8


class _Range(NamedTuple):
    # As the loop counts, which is upward.
    bounds: tuple[Value, Value, Value]
    # For a falling range, the loop's variable is this less the counter.
    mirror: Value | None = None
    broken: bool = False


def is_range(frame: Frame, node: ast.For) -> bool:
    """Reports a loop of any other form."""
    callee = frame.evaluate(node.iter.func) if isinstance(node.iter, ast.Call) else None
    if callee is UNKNOWN or (isinstance(node.iter, ast.Constant) and node.iter.value is ...):
        return False
    if not (isinstance(node.iter, ast.Call) and callee == Builtin("range")):
        frame.error("unsupported-syntax", "a loop in a kernel runs over `range(...)`", node.iter)
    elif node.iter.keywords or not 0 < len(node.iter.args) < 4:
        frame.error("unsupported-syntax", "`range` takes one to three arguments, by position", node.iter)
    elif not isinstance(node.target, ast.Name):
        frame.error("unpacking", "a loop over a range binds one name", node.target)
    else:
        return True
    return False


def _range(frame: Frame, node: ast.For) -> _Range:
    span = frame.span(node.iter)
    if not is_range(frame, node):
        unknown = frame.emitter.hole(INDEX, span)
        return _Range((unknown, unknown, Constant(INDEX, span, 1)), broken=True)
    assert isinstance(node.iter, ast.Call)
    frame.enclosed += 1
    bounds = [index_of(frame, bound, 0, span, "a bound of `range`") for bound in node.iter.args]
    frame.enclosed -= 1
    start, stop = bounds[:2] if len(bounds) > 1 else (Constant(INDEX, span, 0), bounds[0])
    step = bounds[2] if len(bounds) > 2 else Constant(INDEX, span, 1)
    stride = constant_value(step)
    if stride == 0:
        frame.error("loop-step", "the step of a loop cannot be zero", node.iter.args[2])
        step = frame.emitter.hole(INDEX, span)
    if stride is None or stride >= 0:
        return _Range((start, stop, step))
    return _Range(
        (stop, start, Constant(INDEX, span, -stride)), index_arithmetic(frame.emitter, "+", start, stop, span)
    )


@statement(ast.For)
def _for(frame: Frame, node: ast.For, rest: Sequence[ast.stmt]) -> bool:
    steps, span = _range(frame, node), frame.span(node)
    if frame.outline.returning.isdisjoint(node.body):
        _loop(frame, node, steps)
        return frame.run([*node.orelse, *rest])
    # A trip cannot leave the loop, so a flag skips the later trips and then what follows.
    if RETURNED in frame.locals:
        _loop(frame, node, steps)
        return fork(frame, node, frame.locals[RETURNED].operand, (), [*node.orelse, *rest])
    frame.locals[RETURNED] = Binding(Constant(i1, span, False), span)
    roll_back = frame.analysis.checkpoint()
    try:
        _loop(frame, node, steps)
    except FirstResult as first:
        roll_back()
        frame.carried.clear()
        frame.locals[RESULT] = Binding(Constant(first.dtype, span, 0), span)
        _loop(frame, node, steps)
    returned = frame.locals.pop(RETURNED).operand
    if not isinstance(returned, Value):
        return forget(frame, node, rest)
    if isinstance(returned, Constant):
        return frame.run([*node.orelse, *rest])
    result = ast.copy_location(ast.Name(RESULT), node) if RESULT in frame.locals else None
    leave = ast.copy_location(ast.Return(result), node)
    frame.outline.returning.add(leave)
    try:
        return fork(frame, node, returned, [leave], [*node.orelse, *rest])
    finally:
        frame.outline.returning.remove(leave)


def _loop(frame: Frame, node: ast.For, steps: _Range) -> None:
    """Guess what is carried, analyse the body, and try again until the guess is what the body shows."""
    hidden = (RESULT, RETURNED) if node in frame.outline.returning else ()
    outer = {
        name: it._replace(operand=as_run_time(it.operand, it.typed_at) if name in hidden else it.operand)
        for name in (*frame.outline.bound[node], *hidden)
        if (it := frame.locals.get(name)) and not isinstance(it.operand, Unbound)
    }
    plan = _first_guess(frame, node, outer)
    for attempt in range(_MOST_ATTEMPTS):
        roll_back = frame.analysis.checkpoint()
        trip = _Trip(frame, node, steps, outer, plan)
        plan = trip.revised_plan()
        if plan == trip.plan or attempt == _MOST_ATTEMPTS - 1:
            break
        roll_back()
    frame.carried[node] = {name: (_type_of(outer[name].operand), plan.get(name)) for name in outer}
    trip.finish()


def _type_of(operand: Operand) -> Type | None:
    return operand.type if isinstance(operand, Value) else None


def _first_guess(frame: Frame, node: ast.For, outer: Locals) -> Plan:
    plan: Plan = {}
    earlier = frame.carried.get(node, {})
    for name, binding in outer.items():
        type_ = _type_of(binding.operand)
        entered_as, carried_as = earlier.get(name, (UNKNOWN, None))
        if entered_as != type_ or isinstance(carried_as, Unbound):
            carried_as = i32 if type_ is INDEX and name in frame.outline.counts else type_
        if carried_as is not None:
            plan[name] = carried_as
    return plan


class _Trip:
    """One attempt at a loop's body."""

    def __init__(self, frame: Frame, node: ast.For, steps: _Range, outer: Locals, plan: Plan) -> None:
        self.frame, self.node, self.steps, self.outer, self.plan = frame, node, steps, outer, plan
        self.span = frame.span(node)
        self.counter = Value(INDEX, frame.span(node.target))
        self.entry: dict[str, Operand] = {}
        self.locals = dict(frame.locals)
        for name, carried in plan.items():
            self.entry[name] = carried if isinstance(carried, Unbound) else _named(carried, name, outer[name].typed_at)
            self.locals[name] = Binding(self.entry[name], outer[name].typed_at)
        self.nodes: list[Node] = []
        with frame.region(self.nodes, self.locals, node):
            self._run_body()

    def _run_body(self) -> None:
        frame, node, mirror = self.frame, self.node, self.steps.mirror
        variable = (
            index_arithmetic(frame.emitter, "-", mirror, self.counter, self.counter.span) if mirror else self.counter
        )
        for name in names_in(node.target):
            assign(frame, name, UNKNOWN if self.steps.broken else variable)
        if RETURNED in self.locals and node in frame.outline.returning:
            fork(frame, node, self.locals[RETURNED].operand, (), node.body)
        else:
            frame.run(node.body)

    def revised_plan(self) -> Plan:
        plan: Plan = {}
        for name, binding in self.outer.items():
            entry, last = self.entry.get(name, binding.operand), self.locals[name]
            first, final = as_run_time(binding.operand, self.span), as_run_time(last.operand, self.span)
            if isinstance(entry, Unbound) or (final is UNKNOWN and name in self.plan):
                plan[name] = self.plan[name]
            elif isinstance(final, Unbound):
                plan[name] = final
            elif same_object(last.operand, entry) or first is UNKNOWN or final is UNKNOWN:
                continue
            elif isinstance(first, Value) and isinstance(final, Value):
                plan[name] = common_type(first, final) or self.plan.get(name, first.type)
            elif isinstance(first, Value):
                plan[name] = first.type
            elif isinstance(final, Value):
                continue  # `finish` reports both of these as a change of type.
            else:
                reason = "changes from trip to trip, and a loop carries only single run-time values"
                plan[name] = Unbound("unbound-name", reason, (RelatedInfo("it changes here", last.typed_at),))
        return plan

    def finish(self) -> None:
        """Emit the loop, and bind what each name is after it."""
        frame = self.frame
        initial, parameters, yielded, results = [], [self.counter], [], []
        for name, binding in self.locals.items():
            entry = self.entry.get(name)
            if isinstance(entry, Value):
                result = self._carry(name, entry, binding)
                if is_concrete(entry.type):
                    initial.append(self._as(as_run_time(self.outer[name].operand, self.span), entry))
                    with frame.emitter.into(self.nodes):
                        yielded.append(self._as(as_run_time(binding.operand, self.span), entry))
                    parameters.append(entry)
                    results.append(result if isinstance(result, Value) else Value(entry.type, self.span))
                frame.locals[name] = Binding(result, self.outer[name].typed_at)
            elif entry is not None or (name in self.outer and binding.operand is UNKNOWN):
                frame.locals[name] = Binding(entry or UNKNOWN, binding.typed_at)
            elif name in self.outer:
                if self._becomes_a_value(name):
                    frame.locals[name] = Binding(self._changed(name, binding), binding.typed_at)
            elif binding is not frame.locals.get(name):
                frame.locals[name] = Binding(self._only_inside(name, binding), binding.typed_at)
        body = Region(tuple(parameters), self.nodes, tuple(yielded))
        frame.emitter.nodes.append(Loop(self.span, self.steps.bounds, tuple(initial), body, tuple(results)))

    def _becomes_a_value(self, name: str) -> bool:
        """Whether the name holds a compile-time object, such as None, until the body gives it a run-time value."""
        first, final = self.outer[name].operand, self.locals[name].operand
        return first is not UNKNOWN and not isinstance(first, Value | bool) and isinstance(final, Value | bool)

    def _carry(self, name: str, entry: Value, last: Binding) -> Operand:
        """What the name is after the loop."""
        final = as_run_time(last.operand, self.span)
        if final is UNKNOWN:
            # A plain number gets its type from the code that is unknown.
            return UNKNOWN if getattr(self.outer[name].operand, "weak", False) else _named(entry.type, name, self.span)
        if isinstance(final, Value) and common_type(entry, final) is not None:
            return _named(entry.type, name, self.span)
        return self._changed(name, last)

    def _changed(self, name: str, last: Binding) -> Operand:
        if any(name == target.id for target in names_in(self.node.target)):
            return self._only_inside(name, last)
        return self.frame.report(changes_type(name, last, self.outer[name], "when the loop starts"))

    def _only_inside(self, name: str, last: Binding) -> Operand:
        if last.operand is UNKNOWN or name in self.frame.read_too_early:
            return UNKNOWN
        if isinstance(last.operand, Unbound):
            return last.operand
        reason = "is bound only inside a loop, which may not run; give it a value before the loop"
        return Unbound("unbound-name", reason, (RelatedInfo(f"`{name}` is bound here", last.typed_at),))

    def _as(self, operand: Operand, entry: Value) -> Value:
        emitter = self.frame.emitter
        try:
            adapted = isinstance(operand, Value) and coerce(emitter, operand, entry.type, operand.span)
        except SemanticError as error:
            adapted = False
            self.frame.report(Diagnostic(error.code, error.message, self.span))
        is_inside = emitter.nodes is self.nodes
        return adapted or (entry if is_inside else emitter.hole(entry.type, self.span))


def _named(type_: Type, name: str, span: Span) -> Value:
    value = Value(type_, span)
    value.name = name
    return value
