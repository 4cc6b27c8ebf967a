"""Long chains of guard clauses and of `elif`, which would nest too deeply as one branch inside another.

The conditions are computed one after another, each only if none before it was true. A balanced tree of branches then
runs the body that was chosen, so that a chain of n conditions nests log n deep.
"""

import ast
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

from vpto_frontend import hir
from vpto_frontend.analysis.branches import analyse_if, merge_arms, record_test
from vpto_frontend.analysis.conditions import Condition, is_speculatable, logical_not
from vpto_frontend.analysis.frame import Binding, Frame, Locals, statement
from vpto_frontend.analysis.stops import without_stops
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import Span
from vpto_frontend.hir import Constant, Node, Operand, Region, Value
from vpto_frontend.language import MaskType, PointerType, ScalarType, VRegType, i1, is_storage


class _Case(NamedTuple):
    node: ast.If
    statements: Sequence[ast.stmt]
    locals: Locals
    # Whether neither this case nor an earlier one is taken: an `i1`, or UNKNOWN.
    is_passed: Operand = UNKNOWN
    # The condition, and the nodes that compute it.
    test: Operand = UNKNOWN
    nodes: Sequence[Node] = ()


@statement(ast.If)
def _if(frame: Frame, node: ast.If, rest: Sequence[ast.stmt]) -> bool:
    if not frame.analysis.flattens_branches:
        return analyse_if(frame, node, rest)
    cases: list[_Case] = []
    pending = given = [node, *rest]
    at: int | None = 0
    while at is not None and isinstance(branch := pending[at], ast.If):
        branch = _joined(frame, branch)
        nodes: list[Node] = []
        roll_back, locals_ = frame.analysis.checkpoint(), dict(frame.locals)
        with frame.region(nodes, locals_, branch):
            frame.run(pending[:at])
            if frame.stops and pending is not given:
                frame.stops.before(frame, pending[at])
            test = record_test(frame, branch)
        is_open = cases[-1].is_passed if cases else True
        guarded = _emit_if_reached(frame, is_open, nodes, locals_, test, frame.span(branch))
        if guarded is None:
            roll_back()
            break
        rest = pending[at + 1 :]
        pending = [*(branch.body if test is True else branch.orelse), *rest]
        if not isinstance(test, bool):
            is_passed = logical_not(frame, guarded, frame.span(branch))
            if cases:
                is_passed = hir.binary(frame.emitter, "&", is_open, is_passed, frame.span(branch))
            cases.append(_Case(branch, [*branch.body, *rest], dict(frame.locals), is_passed, test, nodes))
        if (at := _next_branch(frame, pending)) is not None:
            frame.analysis.spend(1, frame.span(pending[at]))
    cases.append(_Case(node, pending, dict(frame.locals)))
    return _dispatch(frame, cases, 0, len(cases))


def _next_branch(frame: Frame, pending: Sequence[ast.stmt]) -> int | None:
    """The position of the next statement that may return, or of an `elif` that is all that remains."""
    if len(written := without_stops(pending)) == 1:
        return pending.index(written[0])
    return next((at for at, node in enumerate(pending) if node in frame.summary.returning), None)


def _joined(frame: Frame, node: ast.If) -> ast.If:
    """Read `if a: if b: return` as `if a and b: return`, so that the code after it is analysed once."""
    inner = node.body[0]
    if node not in frame.summary.returning or len(node.body) > 1 or not isinstance(inner, ast.If):
        return node
    if node.orelse or inner.orelse:
        return node
    original, inner = inner, _joined(frame, inner)
    tests = inner.test.values if isinstance(inner.test, ast.BoolOp) and type(inner.test.op) is ast.And else [inner.test]
    if frame.stops:
        frame.stops.joined[tests[0]] = original
    test = ast.copy_location(ast.BoolOp(ast.And(), [node.test, *tests]), node.test)
    return ast.copy_location(ast.If(test, inner.body, []), node)


def _emit_if_reached(
    frame: Frame, is_reached: Operand, nodes: list[Node], locals_: Locals, test: Condition, span: Span
) -> Condition | None:
    """Emit nodes that must take effect only if `is_reached`, bind their locals, and return their condition.

    Return None if one of the locals has no placeholder for the path that skips them.
    """
    has_loop = any(isinstance(node, hir.Loop) for node in hir.walk(nodes))
    if not isinstance(is_reached, Value) or (is_speculatable(nodes) and not has_loop):
        frame.analysis.speculate(() if is_reached is UNKNOWN else nodes, is_reached, truth=True)
        frame.locals.update(locals_)
        return test
    outside = dict.fromkeys(value for it in frame.locals.values() for value in hir.values_in(it.operand))
    changed = {name: it for name, it in locals_.items() if it is not frame.locals.get(name)}
    results: dict[Value, Value] = {}
    placeholders: list[Value] = []
    for value in hir.values_in((test, *(it.operand for it in changed.values()))):
        if value in outside or value in results or isinstance(value, Constant) or not hir.is_concrete(value.type):
            continue
        placeholder = _placeholder(value, list(outside), span)
        if placeholder is None:
            return None
        results[value] = value.copy(value.span)
        results[value].name = value.name
        placeholders.append(placeholder)
    then, otherwise = Region((), nodes, tuple(results)), Region((), (), tuple(placeholders))
    frame.emitter.nodes.append(hir.Branch(span, is_reached, then, otherwise, tuple(results.values())))
    for name, binding in changed.items():
        frame.locals[name] = Binding(hir.map_values(binding.operand, lambda it: results.get(it, it)), binding.typed_at)
    return results.get(test, test) if isinstance(test, Value) else test


def _placeholder(value: Value, outside: Sequence[Value], span: Span) -> Value | None:
    """Any value of the same type. Nothing that has an effect reads it."""
    type_ = value.type
    if isinstance(type_, ScalarType) and not is_storage(type_):
        return Constant(type_, span, hir.constant_value(value) or (False if type_ is i1 else 0))
    is_mergeable = isinstance(type_, VRegType | MaskType | PointerType)
    return next((other for other in reversed(outside) if other.type == type_), None) if is_mergeable else None


def _dispatch(frame: Frame, cases: Sequence[_Case], start: int, stop: int) -> bool:
    """Analyse a range of the cases, one of which is known to be taken. Returns whether all of them return."""
    frame.locals.clear()
    frame.locals.update(cases[start].locals)
    if stop - start > 1:
        middle = (start + stop) // 2
        last = cases[middle - 1]
        is_taken = logical_not(frame, last.is_passed, frame.span(last.node))
        arms = partial(_dispatch, frame, cases, start, middle), partial(_dispatch, frame, cases, middle, stop)
        return merge_arms(frame, last.node, is_taken, *arms)
    is_last = stop == len(cases)
    with ExitStack() as assumptions:
        for case in cases[:start] if is_last else cases[start:stop]:
            assumptions.enter_context(hir.bounds.assuming(case.test, case.nodes, truth=not is_last))
        return frame.run(cases[start].statements)
