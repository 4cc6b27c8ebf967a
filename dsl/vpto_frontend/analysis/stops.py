"""Marks the places where the debugger can stop, during an analysis for the debugger.

Analysis must make the same decisions as without the markers. So they compute nothing and count no steps, and
`debug_info.py` turns them into ops only once it is over.
"""

import ast
from collections import ChainMap
from collections.abc import Sequence

from vpto_frontend.analysis.frame import RESULT, RETURNED, Frame, Locals, Stop, Unbound
from vpto_frontend.diagnostics import Located, Span
from vpto_frontend.hir import Marker, Operand, StopKind

# How many locals a snapshot may override in the map that it shares with earlier ones.
_MAX_OVERRIDES = 16


class StopMarker:
    def __init__(self, function: ast.FunctionDef) -> None:
        # The statements that the user wrote and that run, as opposed to those that analysis makes up.
        self._written = {node for node in ast.walk(function) if isinstance(node, ast.stmt) and _runs(node)}
        self.joined: dict[ast.expr, ast.If] = {}
        # The last full snapshot, and the bindings that it was taken of.
        self._shared: dict[str, Operand] = {}
        self._bindings: Locals = {}

    def before(self, frame: Frame, node: ast.stmt) -> None:
        if isinstance(node, Stop):
            self._mark(frame, node.kind, node.span, self._snapshot(frame.locals))
        elif node in self._written:
            self._mark(frame, "statement", header_span(frame, node), self._snapshot(frame.locals))

    def at_return(self, frame: Frame, node: ast.Return, result: Operand) -> None:
        if node in self._written:
            locals_ = self._snapshot(frame.locals)
            self._mark(frame, "return", frame.span(node), locals_.new_child({RESULT: result} if node.value else {}))

    @staticmethod
    def _mark(frame: Frame, kind: StopKind, span: Span, locals_: ChainMap[str, Operand]) -> None:
        frame.emitter.nodes.append(Marker(span, frame.source, kind, locals_))

    def _snapshot(self, bindings: Locals) -> ChainMap[str, Operand]:
        earlier = self._bindings
        changed = {name: it for name, it in bindings.items() if it is not earlier.get(name)}
        overrides = _readable(changed)
        unbound = (earlier.keys() - bindings.keys()) | (changed.keys() - overrides.keys())
        if len(changed) > _MAX_OVERRIDES or not unbound.isdisjoint(self._shared):
            self._bindings, self._shared, overrides = dict(bindings), _readable(bindings), {}
        return ChainMap(overrides, self._shared)


def _readable(bindings: Locals) -> dict[str, Operand]:
    visible = ((name, it.operand) for name, it in bindings.items() if name not in (RESULT, RETURNED))
    return {name: operand for name, operand in visible if not isinstance(operand, Unbound)}


def _runs(node: ast.stmt) -> bool:
    match node:
        case ast.Expr(ast.Constant(str())) | ast.AnnAssign(value=None):
            return False
    return True


def header_span(frame: Frame, node: ast.stmt) -> Span:
    return Span(*frame.span(node)[:3], *frame.span(header_end(node))[3:])


def header_end(node: ast.stmt) -> Located:
    """The last node of a statement, without the statements that are nested in it."""
    last: Located
    match node:
        case ast.If(test=last) | ast.While(test=last) | ast.For(iter=last):
            pass
        case ast.With([*_, item]):
            last = item.optional_vars or item.context_expr
        case _:
            last = node
    return last


def stop_at(frame: Frame, kind: StopKind, node: ast.stmt) -> list[Stop]:
    """The statements that add a stop on the line of `node`: none, unless the analysis is for the debugger."""
    if frame.stops is None:
        return []
    stop = Stop()
    stop.kind, stop.span = kind, header_span(frame, node)
    return [stop]


def stop_at_end(frame: Frame) -> list[Stop]:
    """The stop of a function that ends without a `return`. The last line itself may be in a branch that did not run."""
    return stop_at(frame, "return", frame.source.node.body[-1])


def without_stops(statements: Sequence[ast.stmt]) -> list[ast.stmt]:
    return [node for node in statements if not isinstance(node, Stop)]
