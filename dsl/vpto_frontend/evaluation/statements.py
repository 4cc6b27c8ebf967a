"""Executes statements."""

import ast
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, ClassVar, get_args

from vpto_frontend.definitions import MISSING, UNKNOWN
from vpto_frontend.evaluation import operators
from vpto_frontend.evaluation.attributes import load_attribute, set_attribute
from vpto_frontend.evaluation.code_facts import CodeFacts
from vpto_frontend.evaluation.context import UserException
from vpto_frontend.evaluation.exceptions import ExceptionEvaluator
from vpto_frontend.evaluation.iteration import UnknownItems, items, iterate
from vpto_frontend.evaluation.paths import Exit, Jump, Returned, Variables
from vpto_frontend.evaluation.unknown import Unknown, as_unknown
from vpto_frontend.evaluation.values import LazyIterator, Scope

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
Loop = ast.For | ast.While


class StmtEvaluator(ExceptionEvaluator):
    @abstractmethod
    def define(self, node: Definition, scope: Scope) -> None: ...

    @abstractmethod
    def import_(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None: ...

    def execute(self, block: Sequence[ast.stmt], scope: Scope) -> Exit:
        first = len(self.operands)
        for node in block:
            self.charge(1)
            self.site = node, scope
            try:
                exit_ = self._STATEMENTS.get(type(node), StmtEvaluator._unsupported)(self, node, scope)
            except UserException as raised:
                raised.locate(scope.chunk.first_line_span(node))
                raise
            del self.operands[first:]
            if exit_ is not None:
                return exit_
        return None

    def _unsupported(self, node: ast.stmt, scope: Scope) -> Exit:
        cause, facts = self.explain("this kind of statement is not evaluated"), CodeFacts([node])
        self.havoc(facts, cause, scope)
        exits: list[Exit] = [Returned(cause), Jump.BREAK, Jump.CONTINUE] if facts.has_jump else []
        return self.speculate([partial(lambda it: it, exit_) for exit_ in (*exits, None)], cause, scope)

    def assign(self, target: ast.expr, value: object, scope: Scope) -> None:
        self.charge(1)
        if isinstance(target, ast.Name):
            self.bind(target.id, value, scope)
        elif isinstance(target, ast.Subscript):
            container, key = self.evaluate(target.value, scope), self.key(target.slice, scope)
            self.site = target, scope
            operators.store_item(self, container, key, value)
        elif isinstance(target, ast.Attribute):
            owner = self.evaluate(target.value, scope)
            self.site = target, scope
            set_attribute(self, owner, target.attr, value)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, value, scope)
        elif isinstance(target, ast.Tuple | ast.List):
            for part, member in zip(target.elts, self._unpack(target.elts, value), strict=True):
                self.assign(part, member, scope)

    def _unpack(self, targets: list[ast.expr], value: object) -> list[object]:
        members = items(self, value)
        if members is None:
            return [self.derive(self.operands[-1:])] * len(targets)
        star = next((index for index, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
        if star is not None and len(members) >= len(targets) - 1:
            end = len(members) - len(targets) + star + 1
            members[star:end] = [self.track(members[star:end])]
        if len(members) != len(targets):
            if isinstance(value, LazyIterator):  # Python would have stopped at the first surplus item.
                self.escape(self.cause_in(), (value,))
            raise UserException(ValueError(f"expected {len(targets)} values to unpack, found {len(members)}"))
        return members

    def _expression(self, node: ast.Expr, scope: Scope) -> None:
        self.evaluate(node.value, scope)

    def _assign(self, node: ast.Assign | ast.AnnAssign, scope: Scope) -> None:
        if node.value:
            value = self.evaluate(node.value, scope)
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                self.assign(target, value, scope)

    def _augment(self, node: ast.AugAssign, scope: Scope) -> None:
        """The target's subexpressions are evaluated only once."""
        target = node.target
        if isinstance(target, ast.Name):
            left, store = self.evaluate(target, scope), partial(self.assign, target, scope=scope)
        elif isinstance(target, ast.Attribute):
            owner = self.evaluate(target.value, scope)
            left, store = load_attribute(self, owner, target.attr), partial(set_attribute, self, owner, target.attr)
            if left is MISSING:
                raise UserException(AttributeError(f"there is no attribute `{target.attr}`"))
        else:
            owner, key = self.evaluate(target.value, scope), self.key(target.slice, scope)
            left, store = operators.subscript(self, owner, key), partial(operators.store_item, self, owner, key)
        right = self.evaluate(node.value, scope)
        self.site = node, scope
        result = operators.augmented(self, type(node.op), left, right)
        store(self.derive([]) if result is UNKNOWN else result)

    def _delete(self, node: ast.Delete | ast.Tuple | ast.List, scope: Scope) -> None:
        for target in node.targets if isinstance(node, ast.Delete) else node.elts:
            if isinstance(target, ast.Tuple | ast.List):
                self._delete(target, scope)
            elif isinstance(target, ast.Subscript):
                operators.delete_item(self, self.evaluate(target.value, scope), self.key(target.slice, scope))
            elif isinstance(target, ast.Name):
                if self.try_blocks:  # It may be unbound.
                    self.evaluate(target, scope)
                self.assign(target, MISSING, scope)
            else:
                self.assign(target, self.derive([]), scope)

    def _return(self, node: ast.Return, scope: Scope) -> Exit:
        return Returned(self.evaluate(node.value, scope) if node.value else None)

    def _assert(self, node: ast.Assert, scope: Scope) -> Exit:
        def fail() -> Exit:
            raise UserException(self.call(AssertionError, [self.evaluate(node.msg, scope)] if node.msg else [], {}))

        condition = self.evaluate(node.test, scope)
        if isinstance(condition, Unknown):
            return self.speculate([fail, lambda: None], self.derive([condition], ()), scope)
        return None if condition else fail()

    def _if(self, node: ast.If, scope: Scope) -> Exit:
        condition = self.evaluate(node.test, scope)
        if isinstance(condition, Unknown):
            branches = [partial(self.execute, block, scope) for block in (node.body, node.orelse)]
            return self.speculate(branches, self.derive([condition], ()), scope)
        self.known_branches.add((node, bool(condition)))
        return self.execute(node.body if condition else node.orelse, scope)

    def _for(self, node: ast.For, scope: Scope) -> Exit:
        def iterations() -> Iterator[None]:
            for member in iterate(self, iterable):
                self.assign(node.target, member, scope)
                yield None

        self.allow_items(iterable := self.evaluate(node.iter, scope))
        self.site = node.iter, scope
        return self._loop(node, iterations(), scope)

    def _while(self, node: ast.While, scope: Scope) -> Exit:
        def iterations() -> Iterator[None]:
            while not isinstance(condition := self.evaluate(node.test, scope), Unknown):
                if not condition:
                    return
                yield None
            raise UnknownItems(self.derive([condition], ()))

        # Nothing shows that this loop ends, so the loops inside it add nothing to the budget.
        table_steps, self.table_steps = self.table_steps, 0
        try:
            return self._loop(node, iterations(), scope)
        finally:
            self.table_steps = table_steps

    def _loop(self, node: Loop, iterations: Iterator[None], scope: Scope) -> Exit:
        outer, pending = self.branch, len(scope.exits)
        # The variables at each `break` under an unknown condition, and the first such condition.
        breaks: list[Variables] = []
        cause: Unknown | None = None
        exit_: Exit = None

        done, is_exhausted = object(), False
        try:
            while True:
                first, branch = len(scope.exits), self.branch
                try:
                    if is_exhausted := next(iterations, done) is done:
                        break
                    exit_ = self.execute(node.body, scope)
                except UserException as raised:
                    if not (cause or len(scope.exits) > pending):
                        raise
                    exit_ = self.attempt(partial(_reraise, raised), cause or scope.exits[-1].cause)
                exit_ = None if exit_ is Jump.CONTINUE else exit_
                if len(scope.exits) > first:
                    condition = scope.exits[first].cause
                    exit_ = self.meet(exit_, _take(scope, first, Jump.CONTINUE), condition, scope)
                    self.resume(branch, first, scope)
                    breaks += _take(scope, first, Jump.BREAK)
                    cause = cause or (condition if breaks or len(scope.exits) > first else None)
                if exit_ is not None:
                    break
                # Stop a `while` that may have exited, or it would use up the budget.
                if cause and isinstance(node, ast.While):
                    raise UnknownItems(cause)
        except UnknownItems as stop:
            cause = cause or stop.cause
            breaks += self._unknown_iterations(node, stop, scope)
            is_exhausted = True
        if cause is None:
            return self.execute(node.orelse, scope) if is_exhausted else None if exit_ is Jump.BREAK else exit_
        if is_exhausted:
            with self.speculating(cause):
                exit_ = self.attempt(partial(self.execute, node.orelse, scope), cause)
        elif exit_ is Jump.BREAK:
            exit_ = None
        exit_ = self.meet(exit_, breaks, cause, scope)
        self.resume(outer, pending, scope)
        return exit_

    def _unknown_iterations(self, node: Loop, stop: UnknownItems, scope: Scope) -> list[Variables]:
        """Evaluate an unknown number of further iterations. Return the states in which it may break."""
        cause, first = stop.cause, len(scope.exits)
        facts = self.facts_of(
            node, lambda: CodeFacts([node.target if isinstance(node, ast.For) else node.test, *node.body])
        )
        self.havoc(facts, cause, scope)

        def iteration(member: object) -> Exit:
            if isinstance(node, ast.For):
                self.assign(node.target, member, scope)
            return self.execute(node.body, scope)

        # The body is still evaluated, since it may define kernels.
        for member in (cause,) if stop.members is None else stop.members:
            self.speculate([partial(iteration, member), lambda: None], cause, scope)
            self.meet(None, _take(scope, first, Jump.CONTINUE) + _take(scope, first, Jump.BREAK), cause, scope)
            self.widen(facts.bindings, cause, scope)
        return [scope.variables.copy()] if facts.has_jump else []

    def _match(self, node: ast.Match, scope: Scope) -> Exit:
        subject = self.evaluate(node.subject, scope)
        self.site = node, scope
        cause = (as_unknown(subject) or self.explain("`match` is not evaluated")).aliasing(subject)
        self.havoc(
            CodeFacts([part for case in node.cases for part in (case.pattern, case.guard) if part]), cause, scope
        )
        branches = [partial(self.execute, case.body, scope) for case in node.cases]
        return self.speculate([*branches, lambda: None], cause.aliasing(), scope)

    _STATEMENTS: ClassVar[dict[type, Callable[[Any, Any, Scope], Exit]]] = {
        ast.Expr: _expression,
        ast.AugAssign: _augment,
        ast.Delete: _delete,
        ast.Return: _return,
        ast.Raise: ExceptionEvaluator.execute_raise,
        ast.Assert: _assert,
        ast.If: _if,
        ast.For: _for,
        ast.While: _while,
        ast.Match: _match,
        ast.With: ExceptionEvaluator.execute_with,
        ast.Try: ExceptionEvaluator.execute_try,
        ast.Break: lambda *_: Jump.BREAK,
        ast.Continue: lambda *_: Jump.CONTINUE,
        **dict.fromkeys((ast.Pass, ast.Global, ast.Nonlocal), lambda *_: None),
        **dict.fromkeys((ast.Assign, ast.AnnAssign), _assign),
        **dict.fromkeys((ast.Import, ast.ImportFrom), lambda self, node, scope: self.import_(node, scope)),
        **dict.fromkeys(get_args(Definition), lambda self, node, scope: self.define(node, scope)),
    }


def _take(scope: Scope, first: int, jump: Jump) -> list[Variables]:
    """Remove the pending exits of one kind, from the index `first` on, and return their variables."""
    taken = [each.variables for each in scope.exits[first:] if each.exit is jump]
    scope.exits[first:] = [each for each in scope.exits[first:] if each.exit is not jump]
    return taken


def _reraise(raised: UserException) -> Exit:
    raise raised
