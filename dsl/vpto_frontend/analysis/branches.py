"""`if` statements and conditional expressions, and the merging of locals where two paths of control flow join."""

import ast
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import NamedTuple

from vpto_frontend import hir
from vpto_frontend.analysis.conditions import Condition, condition
from vpto_frontend.analysis.events import either_event, note_change
from vpto_frontend.analysis.frame import RESULT, RETURNED, Binding, Frame, Locals, Unbound, expression
from vpto_frontend.analysis.python_values import as_run_time
from vpto_frontend.analysis.results import StaticBranch
from vpto_frontend.analysis.summary import contains
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span
from vpto_frontend.hir import Constant, Emitter, Node, Operand, Region, SemanticError, Type, Value
from vpto_frontend.language import INDEX, UNKNOWN_DTYPE, Event, ScalarType, is_float, is_integer

# How many of the latest nodes are searched for the comparisons that a condition is made of.
_CONDITION_NODES = 16


class Arm(NamedTuple):
    nodes: list[Node]
    locals: Locals
    returns: bool


class Merge:
    """Builds a run-time branch, with one result for each value that differs between its arms."""

    def __init__(self, frame: Frame, span: Span, arms: Sequence[list[Node]]) -> None:
        self.frame = frame
        self.span = span
        self.arms = arms
        self.yielded: tuple[list[Value], list[Value]] = ([], [])
        self.results: list[Value] = []

    def operands(self, first: Operand, second: Operand, name: str = "") -> Operand:
        """Merge the two arms' operands into one. Raises `SemanticError` if they have no common type."""
        if first is UNKNOWN or second is UNKNOWN:
            return UNKNOWN
        if same_object(first, second):
            return first
        if isinstance(first, tuple) and isinstance(second, tuple) and len(first) == len(second):
            return tuple(map(self.operands, first, second))
        first, second = as_run_time(first, self.span), as_run_time(second, self.span)
        type_ = common_type(first, second) if isinstance(first, Value) and isinstance(second, Value) else None
        if type_ is None or not (isinstance(first, Value) and isinstance(second, Value)):
            message = "one side gives {}, and the other {}".format(*hir.describe_pair(first, second))
            raise SemanticError("type-change", message, found=hir.mismatch_facts(first, second))
        result = Value.named(type_, name, self.span)
        result.bounds = hir.bounds.union(hir.bounds.bounds_of(first), hir.bounds.bounds_of(second))
        result = self.frame.intern(result)
        if hir.is_concrete(type_):
            pair = []
            for nodes, value in zip(self.arms, (first, second), strict=True):
                with self.frame.emitter.into(nodes):
                    pair.append(to_common_type(self.frame.emitter, value, type_) or value)
            for yielded, value in zip(self.yielded, pair, strict=True):
                yielded.append(value)
            self.results.append(result)
        return result

    def finish(self, test: Value) -> None:
        then, otherwise = (Region((), nodes, tuple(it)) for nodes, it in zip(self.arms, self.yielded, strict=True))
        self.frame.emitter.nodes.append(hir.Branch(self.span, test, then, otherwise, tuple(self.results)))


def record_test(frame: Frame, node: ast.If | ast.IfExp) -> Condition:
    rule = partial(condition, frame, node.test)
    test = frame.cached(node.test, rule) if isinstance(node, ast.If) else rule()
    # An unrolled body is analysed with each index, and an arm may be valid only for those that take it.
    if isinstance(test, Value) and test.known is not None and any(contains(loop, node) for loop in frame.unrolled):
        test = UNKNOWN if test.known is UNKNOWN else bool(test.known)
    if not isinstance(test, Value):
        frame.info.static_branches.append(StaticBranch(frame.source, node, test if isinstance(test, bool) else None))
    return test


def analyse_if(frame: Frame, node: ast.If, rest: Sequence[ast.stmt]) -> bool:
    test = record_test(frame, node)
    if isinstance(test, bool):
        return frame.run([*(node.body if test else node.orelse), *rest])
    # If the `if` may return, the statements after it are analysed at the end of each arm that does not.
    return analyse_arms(frame, node, test, [*node.body, *rest], [*node.orelse, *rest])


def analyse_arms(
    frame: Frame, node: ast.stmt, test: Operand, then: Sequence[ast.stmt], otherwise: Sequence[ast.stmt]
) -> bool:
    return merge_arms(frame, node, test, partial(frame.run, then), partial(frame.run, otherwise))


def merge_arms(
    frame: Frame, node: ast.stmt, test: Operand, then: Callable[[], bool], otherwise: Callable[[], bool]
) -> bool:
    """Analyse two arms and merge their locals. `test` is a run-time `Value`, or UNKNOWN if the instance cannot tell."""
    arms = []
    for run, truth in ((then, True), (otherwise, False)):
        nodes: list[Node] = []
        locals_ = dict(frame.locals)
        with _assuming(frame, test, truth), frame.region(nodes, locals_, node):
            arms.append(Arm(nodes, locals_, run()))
    span, returns = frame.span(node), any(arm.returns for arm in arms)
    sides = [_visible_locals(frame, arm, span, returns) for arm in arms]
    names = [name for name in sides[0] | sides[1] if sides[0].get(name) is not sides[1].get(name)]
    if isinstance(test, Value):
        merge = Merge(frame, span, [arm.nodes for arm in arms])
        merged = {name: _merge_binding(frame, merge, name, sides[0].get(name), sides[1].get(name)) for name in names}
        merge.finish(test)
    else:
        frame.emitter.complete = False
        merged = {name: _merge_unknown_binding(frame, [side[name] for side in sides if name in side]) for name in names}
    frame.locals.update(merged)
    return all(arm.returns for arm in arms) or (returns and RETURNED not in frame.locals)


@contextmanager
def _assuming(frame: Frame, test: Operand, truth: bool) -> Iterator[None]:
    frame.analysis.conditions.append((test, truth))
    latest = islice((it for it in reversed(frame.emitter.nodes) if not isinstance(it, hir.Marker)), _CONDITION_NODES)
    try:
        with hir.bounds.assuming(test, list(latest), truth=truth):
            yield
    finally:
        frame.analysis.conditions.pop()


def _visible_locals(frame: Frame, arm: Arm, span: Span, some_arm_returns: bool) -> Locals:
    """The bindings of an arm that are visible after the branch."""
    if RETURNED in frame.locals:
        hidden = {name: arm.locals[name] for name in (RESULT, RETURNED) if name in arm.locals}
        return frame.locals | hidden if arm.returns else arm.locals
    if some_arm_returns:
        return {RESULT: arm.locals[RESULT] if arm.returns else Binding(None, span)}
    return arm.locals


def _merge_binding(frame: Frame, merge: Merge, name: str, first: Binding | None, second: Binding | None) -> Binding:
    present = [it for it in (first, second) if it and not isinstance(it.operand, Unbound)]
    if first is None or second is None or len(present) < 2:
        if not present:
            return first or second or Binding(UNKNOWN, merge.span)
        related = RelatedInfo(f"`{name}` is bound here", present[0].typed_at)
        reason = "is bound in one branch only; give it a value before the `if`"
        return Binding(Unbound("unbound-name", reason, (related,)), present[0].typed_at)
    outer = frame.locals.get(name)
    here, there = (first, second) if outer and second.typed_at == outer.typed_at else (second, first)
    if name == RESULT and here.operand is None:
        here, there = there, here
    try:
        merged = merge.operands(first.operand, second.operand, name)
    except SemanticError:
        note_change(frame, name, first.operand, second.operand)
        if name == RESULT or hir.values_in(first.operand) or hir.values_in(second.operand):
            return Binding(frame.report(type_change_error(name, here, there, "otherwise")), here.typed_at)
        reason = "is a compile-time value that a run-time branch changes; decide the branch with `pto.constexpr`"
        return Binding(Unbound("unbound-name", reason, (RelatedInfo("it changes here", here.typed_at),)), here.typed_at)
    if isinstance(merged, Value):
        merged.name = merged.name or name
    return Binding(merged, here.typed_at)


def _merge_unknown_binding(frame: Frame, bindings: Sequence[Binding]) -> Binding:
    """Merge under an unknown condition. A later branch may repeat it, so a name bound in one arm counts as bound."""
    present = [it for it in bindings if not isinstance(it.operand, Unbound)] or bindings[:1]
    return Binding(_merge_unknown(frame, present[0].operand, present[-1].operand), present[-1].typed_at)


def _merge_unknown(frame: Frame, first: Operand, second: Operand) -> Operand:
    def placeholder(value: Value) -> Value:
        return frame.emitter.hole(value.type, value.span, UNKNOWN if isinstance(value.type, ScalarType) else None)

    if isinstance(first, Unbound) or (first is second and isinstance(first, Constant)):
        return first
    if isinstance(first, Value) and isinstance(second, Value) and first.type == second.type:
        either = placeholder(first)
        either.weak = first.weak or second.weak
        return either
    return hir.map_values(first, placeholder) if same_object(first, second) else UNKNOWN


@expression(ast.IfExp)
def _conditional(frame: Frame, node: ast.IfExp) -> Operand:
    test = record_test(frame, node)
    if isinstance(test, bool):
        return frame.evaluate(node.body if test else node.orelse)
    arms: tuple[list[Node], list[Node]] = ([], [])
    sides = []
    for nodes, side in zip(arms, (node.body, node.orelse), strict=True):
        with _assuming(frame, test, side is node.body), frame.region(nodes, frame.locals, node):
            sides.append(frame.evaluate(side))
    if not isinstance(test, Value):
        return _merge_unknown(frame, *sides)
    if all(isinstance(side, Event | hir.EventNumber) for side in sides) and not same_object(*sides):
        return either_event(frame, test, sides, arms, frame.span(node))
    merge = Merge(frame, frame.span(node), arms)
    result = merge.operands(sides[0], sides[1])
    merge.finish(test)
    return result


def common_type(first: Value, second: Value) -> Type | None:
    """The type of a value that may be either one.

    An index converts to an integer type that holds it, and a plain float to any float type.
    """
    if hir.may_equal(first.type, second.type):
        return first.type if hir.is_concrete(second.type) else second.type
    for loose, typed in ((first, second), (second, first)):
        if isinstance(other := typed.type, ScalarType) and isinstance(loose.type, ScalarType):
            if loose.type is INDEX and is_integer(other) and hir.bounds.may_change(loose, other):
                return INDEX if all(hir.bounds.excess(it, INDEX) is None for it in (loose, typed)) else other
            is_plain_float = loose.weak and hir.constant_value(loose) is not None and is_float(loose.type)
            if (loose.type is INDEX and is_integer(other)) or (is_plain_float and is_float(other)):
                return other
    return None


def to_common_type(emitter: Emitter, value: Value, type_: Type) -> Value | None:
    """Convert a value to the type that `common_type` chose."""
    if type_ is INDEX and value.type is not INDEX and is_integer(hir.scalar_type(value) or UNKNOWN_DTYPE):
        emitter.widenings += 1
        return hir.convert(emitter, value, INDEX, value.span)
    return hir.coerce(emitter, value, type_, value.span)


def same_object(first: Operand, second: Operand) -> bool:
    """Whether two operands are the same run-time value, or equal compile-time values."""
    if isinstance(first, tuple) and isinstance(second, tuple):
        return len(first) == len(second) and all(map(same_object, first, second))
    return first is second or (type(first) is type(second) and not hir.values_in(first) and first == second)


def type_change_error(name: str, here: Binding, there: Binding, elsewhere: str) -> Diagnostic:
    subject = "the function returns" if name == RESULT else f"`{name}` is"
    found, other = hir.describe_pair(here.operand, there.operand)
    message = f"{subject} {found} here, and {other} {elsewhere}"
    related = RelatedInfo(f"this is {other}", there.typed_at)
    facts = hir.mismatch_facts(here.operand, there.operand)
    return Diagnostic("type-change", message, here.typed_at, related=(related,), found=facts)
