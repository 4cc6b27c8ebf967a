"""`for` loops over `pto.static_range`, which are unrolled: the body is analysed once for each index."""

import ast
from collections.abc import Sequence
from typing import cast

from vpto_frontend import hir
from vpto_frontend.analysis.assignments import assign, bind, bind_as_is
from vpto_frontend.analysis.branches import analyse_arms
from vpto_frontend.analysis.frame import Frame, statement
from vpto_frontend.analysis.results import ExprInfo
from vpto_frontend.analysis.stops import stop_at
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span
from vpto_frontend.hir import Constant, Operand, SemanticError
from vpto_frontend.language import INDEX, UNKNOWN_DTYPE, is_integer
from vpto_frontend.limits import UNROLLING

# For each iteration, its index and the number of diagnostics that were reported before it.
_Starts = list[tuple[int, int]]


class _Iteration(ast.stmt):
    """Binds the loop variable. The iterations form one list of statements, so that `return` needs no special case."""

    loop: ast.For
    # None if the instance does not give the bounds.
    index: int | None
    starts: _Starts


def unroll(frame: Frame, node: ast.For, rest: Sequence[ast.stmt]) -> bool:
    indices, after = _indices(frame, node), [*node.orelse, *rest]
    frame.unrolled.add(node)
    if indices is None:
        return _unroll_unknown(frame, node, after)
    if not indices:
        frame.analysis.skipped += [(frame.source, each) for each in node.body]
    starts: _Starts = []
    body = [*node.body, *stop_at(frame, "iteration", node)]
    iterations = [each for index in indices for each in (_iteration(node, index, starts), *body)]
    try:
        return frame.run([*iterations, *after])
    finally:
        _report_once(frame, node, starts)


def _iteration(node: ast.For, index: int | None, starts: _Starts) -> _Iteration:
    iteration = ast.copy_location(_Iteration(), node.iter)
    iteration.loop, iteration.index, iteration.starts = node, index, starts
    return iteration


@statement(_Iteration)
def _begin_iteration(frame: Frame, node: _Iteration, rest: Sequence[ast.stmt]) -> None:
    target, span = node.loop.target, frame.span(node.loop.target)
    if node.index is None:
        unspecified = frame.emitter.hole(INDEX, span, UNKNOWN)
        unspecified.weak = True
        assign(frame, target, unspecified)
        return
    # A rollback may have removed diagnostics since the earlier iterations began.
    reported = len(frame.info.diagnostics)
    while node.starts and node.starts[-1][1] > reported:
        node.starts.pop()
    node.starts.append((node.index, reported))
    assert isinstance(target, ast.Name)
    index = Constant(INDEX, span, node.index, weak=True)
    index.name = target.id
    operand = bind_as_is(frame, target.id, frame.intern(index), span)
    frame.info.expressions.append(ExprInfo(frame.source, target, operand))


def _indices(frame: Frame, node: ast.For) -> range | None:
    """The values of the loop variable, or None if they are unknown or invalid."""
    assert isinstance(node.iter, ast.Call)
    operands = [frame.evaluate_enclosed(bound) for bound in node.iter.args]
    if (assumed := frame.analysis.assumed_unrolled) and node in assumed:
        assumed[node] = all(getattr(operand, "known", UNKNOWN) is not None for operand in operands)
        return None
    bounds = [_bound(frame, *pair) for pair in zip(node.iter.args, operands, strict=True)]
    if bounds[2:] == [0]:
        frame.error("loop-step", "the step of a loop cannot be zero", node.iter.args[2])
        return None
    if None in bounds:
        return None
    indices = range(*cast(list[int], bounds))
    if indices[UNROLLING.maximum :]:
        count = (indices[-1] - indices[0]) // indices.step + 1
        message = f"{UNROLLING.message}, with {count:,}; use `range`, or unroll an inner loop"
        frame.report(Diagnostic("limit", message, frame.span(node.iter), found=(count,)))
        return None
    return indices


def _bound(frame: Frame, node: ast.expr, operand: Operand) -> int | None:
    dtype = hir.scalar_type(operand)
    if operand is UNKNOWN:
        return None
    if dtype is None or not (is_integer(dtype) or dtype is UNKNOWN_DTYPE):
        frame.error("index-type", f"a bound of `static_range` must be an integer, found {hir.describe(operand)}", node)
        return None
    if isinstance(operand, hir.Value) and operand.known is None:
        message = "a bound of `static_range` must be known at compile time, but this one is computed at run time"
        frame.report_error(SemanticError("not-constant", message), node)
    number = hir.constant_value(operand)
    return None if number is None else int(number)


def _unroll_unknown(frame: Frame, node: ast.For, after: Sequence[ast.stmt]) -> bool:
    """Analyse one iteration that stands for all. An earlier one may have given any name in the body any value."""

    def forget() -> None:
        for name in frame.summary.bound[node]:
            bind(frame, name, UNKNOWN, frame.span(node.target))

    forget()
    body = [_iteration(node, None, []), *node.body]
    if node in frame.summary.returning:
        return analyse_arms(frame, node, UNKNOWN, [*body, *after], after)
    analyse_arms(frame, node, UNKNOWN, body, ())
    forget()
    return frame.run(after)


def _report_once(frame: Frame, node: ast.For, starts: _Starts) -> None:
    """Keep each diagnostic of the body from the first iteration that has it, and note which one that is."""
    diagnostics = frame.info.diagnostics
    if not starts or len(diagnostics) <= starts[0][1]:
        return
    assert isinstance(node.target, ast.Name)
    body = Span(*frame.span(node.body[0])[:3], *frame.span(node.body[-1])[3:])
    first: dict[tuple[str, Span], int] = {}
    kept = []
    for at, diagnostic in enumerate(diagnostics[starts[0][1] :], starts[0][1]):
        if any(map(body.contains, (diagnostic.span, *(each.span for each in diagnostic.related)))):
            index = next(index for index, start in reversed(starts) if start <= at)
            if first.setdefault((diagnostic.code, diagnostic.span), index) != index:
                continue
            if index != starts[0][0]:
                note = RelatedInfo(f"in the iteration where `{node.target.id}` is {index}", frame.span(node.target))
                diagnostic = diagnostic._replace(related=(note, *diagnostic.related))
        kept.append(diagnostic)
    diagnostics[starts[0][1] :] = kept
