"""The assignments of one variable that can reach a use: a forward data-flow analysis over the syntax tree."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from vpto_frontend.analysis import SemanticInfo, op_of
from vpto_frontend.ops import OPS
from vpto_frontend.syntax import nodes_in
from vpto_lsp.ide.support.scopes import Function

# The nodes of the assignments that reach a point, or None if the point is unreachable.
_State = frozenset[ast.AST] | None


class StaticFlow:
    """What one instance decides at compile time: the branches that it takes, and how often each loop is unrolled."""

    def __init__(self, info: SemanticInfo | None = None) -> None:
        self._outcomes: dict[ast.AST, list[bool | None]] = {}
        self._operands: dict[ast.AST, list[object]] = {}
        for _, branch, taken in info.static_branches if info else ():
            self._outcomes.setdefault(branch, []).append(taken)
        for _, node, operand in info.expressions if info else ():
            self._operands.setdefault(node, []).append(operand)

    def is_op(self, call: ast.expr, name: str) -> bool:
        callees = self._operands.get(call.func, ()) if isinstance(call, ast.Call) else ()
        return any(op_of(callee) is OPS[name] for callee in callees)

    def iterations(self, loop: ast.For) -> int | None:
        """Return the number of iterations of an unrolled loop that is entered once, if its bounds are known."""
        if not self.is_op(loop.iter, "static_range") or len(self._operands[loop.iter.func]) > 1:  # type: ignore[attr-defined]
            return None
        indices = self._operands.get(loop.target, ())
        return len(indices) if all(isinstance(getattr(index, "known", None), int) for index in indices) else None

    def outcome(self, branch: ast.If, iteration: tuple[int, int] | None) -> bool | None:
        """Return the branch's test if it is constant, in all of the function or in iteration `index` of `count`."""
        outcomes = self._outcomes.get(branch, [None])
        # A test that is computed at run time in some evaluation has no outcome for that one.
        if len(outcomes) < len(self._operands.get(branch.test, ())):
            return None
        if iteration and len(outcomes) == iteration[1]:
            return outcomes[iteration[0]]
        return outcomes[0] if len(set(outcomes)) == 1 else None


def reaching_definitions(
    body: Sequence[ast.stmt], definitions: Collection[ast.AST], use: ast.AST | None, flow: StaticFlow
) -> Collection[ast.AST]:
    """Return the definitions in a scope that reach `use`, or for None, that reach the scope's end."""
    parameters = frozenset(node for node in definitions if isinstance(node, ast.arg))
    # In a branch that the instance skips, its other decisions say nothing either.
    for each in (flow, StaticFlow()):
        analysis = _Analysis(set(definitions), use, each)
        end = analysis.block(body, parameters)
        if found := analysis.at_use if use else _join(end, analysis.returned):
            return found
    return ()


def _join(*states: _State) -> _State:
    reachable = [state for state in states if state is not None]
    return frozenset().union(*reachable) if reachable else None


def _uncertain_targets(root: ast.AST, inside: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """A `:=` in an expression may be skipped or precede the use, and a nested function may assign at any time."""
    for node in inside:
        if isinstance(node, Function):
            yield from nodes_in(node)[1:]
        elif isinstance(node, ast.NamedExpr) and node is not root:
            yield node.target


@dataclass
class _Loop:
    breaks: _State = None
    continues: _State = None


@dataclass
class _Analysis:
    definitions: set[ast.AST]
    use: ast.AST | None
    flow: StaticFlow
    at_use: _State = None
    returned: _State = None
    loops: list[_Loop] = field(default_factory=list)
    # The index and the number of iterations of the unrolled loop that is being replayed.
    iteration: tuple[int, int] | None = None
    # Every definition passed so far in the innermost `try`. An exception can follow any of them.
    passed: set[ast.AST] = field(default_factory=set)
    # The state at the head of each loop. Starting from it again keeps nested loops from taking exponential time.
    heads: dict[tuple[ast.AST, object], _State] = field(default_factory=dict)

    def block(self, body: Iterable[ast.stmt], state: _State) -> _State:
        for statement in body:
            state = None if state is None else self._statement(statement, state)
        return state

    def _statement(self, node: ast.stmt, state: _State) -> _State:
        match node:
            case ast.If():
                return self._if(node, state)
            case ast.For() | ast.AsyncFor() | ast.While():
                return self._loop(node, state)
            case ast.Try() | ast.TryStar():
                return self._try(node, state)
            case ast.With(items, body) | ast.AsyncWith(items, body):
                end = self.block(body, self._evaluate(state, *items))
                # A strict scope has its own variables, and does not change the outer ones.
                return state if state and end and self.flow.is_op(items[0].context_expr, "strict_vecscope") else end
            case ast.Match(subject, cases):
                state, ends = self._evaluate(state, subject), []
                for case in cases:
                    ends.append(self.block(case.body, self._evaluate(state, case.pattern, case.guard)))
                    if isinstance(case.pattern, ast.MatchAs) and not (case.pattern.pattern or case.guard):
                        state = None
                return _join(state, *ends)
            case ast.AnnAssign(_, annotation, None):
                return self._evaluate(state, annotation)
            case ast.Return() | ast.Raise():
                state = self._evaluate(state, node)
                self.returned = _join(self.returned, state if isinstance(node, ast.Return) else None)
                return None
            case ast.Break() | ast.Continue() if self.loops:
                loop = self.loops[-1]
                if isinstance(node, ast.Break):
                    loop.breaks = _join(loop.breaks, state)
                else:
                    loop.continues = _join(loop.continues, state)
                return None
        return self._evaluate(state, node)

    def _if(self, node: ast.If, state: _State) -> _State:
        ends = []
        while True:  # An `elif` chain may be too long for recursion.
            state = self._evaluate(state, node.test)
            taken = self.flow.outcome(node, self.iteration)
            ends.append(None if taken is False else self.block(node.body, state))
            match node.orelse:
                case _ if taken:
                    return _join(*ends)
                case [ast.If() as following]:
                    node = following
                case _:
                    return _join(*ends, self.block(node.orelse, state))

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While, state: _State) -> _State:
        first = node.test if isinstance(node, ast.While) else node.target
        state = state if isinstance(node, ast.While) else self._evaluate(state, node.iter)
        self.loops.append(loop := _Loop())
        count = self.flow.iterations(node) if isinstance(node, ast.For) else None
        outer = self.iteration
        if count is not None:
            for index in range(count):
                self.iteration = index, count
                state = self.block(node.body, self._evaluate(state, first))
        else:
            if isinstance(node, ast.For) and self.flow.is_op(node.iter, "static_range"):
                self.iteration = None  # Its branches have several outcomes for each iteration of the outer loop.
            state, previous = _join(state, self.heads.get((node, outer))), None
            while state != previous:
                end = self.block(node.body, self._evaluate(state, first))
                previous, state = state, _join(state, end, loop.continues)
            self.heads[node, outer] = state
        self.iteration = outer
        self.loops.pop()
        if isinstance(node, ast.While):
            is_endless = isinstance(first, ast.Constant) and first.value
            state = None if is_endless else self._evaluate(state, first)
        return _join(self.block(node.orelse, state), loop.breaks)

    def _try(self, node: ast.Try | ast.TryStar, state: _State) -> _State:
        outer, self.passed = self.passed, set()
        end = self.block(node.body, state)
        raised = _join(state, frozenset(self.passed))
        ends = [self.block(node.orelse, end)]
        ends += [self.block(it.body, self._define(self._evaluate(raised, it.type), it)) for it in node.handlers]
        # `finally` also runs on the paths that leave by an exception or a jump.
        before_finally = frozenset(self.passed)
        self.block(node.finalbody, _join(state, before_finally))
        if added := self.definitions.intersection(nodes_in(*node.finalbody)):
            for loop in self.loops[-1:]:
                loop.breaks, loop.continues = (it if it is None else it | added for it in (loop.breaks, loop.continues))
        self.passed |= outer
        return self.block(node.finalbody, _join(*ends))

    def _evaluate(self, state: _State, *nodes: ast.AST | None) -> _State:
        """Pass through code that has no statements of this scope in it."""
        for node in filter(None, nodes) if state is not None else ():
            inside = nodes_in(node)
            written = [each for each in inside if each in self.definitions]
            possible = frozenset(written).intersection(_uncertain_targets(node, inside) if written else ())
            state = _join(state, possible)
            self.passed |= possible
            if self.use in inside:
                self.at_use = _join(self.at_use, state)
            for each in written:
                state = state if each in possible else self._define(state, each)
        return state

    def _define(self, state: _State, node: ast.AST) -> _State:
        if state is None or node not in self.definitions:
            return state
        self.passed.add(node)
        return frozenset() if isinstance(getattr(node, "ctx", None), ast.Del) else frozenset([node])
