"""Executes statements."""

import ast
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from enum import Enum, auto
from functools import partial
from typing import Any, ClassVar, NamedTuple, get_args

from vpto_frontend.definitions import MISSING, UNKNOWN
from vpto_frontend.evaluation import operators
from vpto_frontend.evaluation.attributes import set_attribute
from vpto_frontend.evaluation.context import NotEvaluable, UserException, truth
from vpto_frontend.evaluation.expressions import ExprEvaluator
from vpto_frontend.evaluation.values import Scope
from vpto_frontend.syntax import bound_name, walk_scope

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


class Jump(Enum):
    BREAK = auto()
    CONTINUE = auto()


class Returned(NamedTuple):
    value: object


# How control leaves a statement. None falls through to the next one.
Exit = Jump | Returned | None


class StmtEvaluator(ExprEvaluator):
    # The scope of the top-level statement that is being evaluated.
    top: Scope | None = None
    _handling: UserException | None = None

    @abstractmethod
    def define(self, node: Definition, scope: Scope) -> None: ...

    @abstractmethod
    def import_(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None: ...

    def execute(self, block: Sequence[ast.stmt], scope: Scope) -> Exit:
        for node in block:
            self.charge(1)
            try:
                exit_ = self._STATEMENTS.get(type(node), StmtEvaluator._unsupported)(self, node, scope)
            except UserException as raised:
                raised.locate(scope.chunk.first_line_span(node))
                raise
            except NotEvaluable as error:
                if scope is not self.top:
                    raise
                self._skip_statement(node, scope, error.container)
                continue
            if exit_ is not None:
                return exit_
        return None

    def bind_unknown(self, block: Iterable[ast.AST], scope: Scope) -> None:
        """Set every name that these statements bind to UNKNOWN."""
        for node in walk_scope(block):
            if name := bound_name(node):
                scope.variables[name] = UNKNOWN

    def _unsupported(self, node: ast.stmt, scope: Scope) -> None:
        self.bind_unknown([node], scope)

    def _skip_statement(self, statement: ast.stmt, scope: Scope, container: object) -> None:
        self.has_skipped_code = True
        self.bind_unknown([statement], scope)
        for node in walk_scope([statement]) if container is not None else ():
            if isinstance(node, ast.Name) and scope.get(node.id) is container:
                scope.variables[node.id] = UNKNOWN

    def bind(self, name: str, value: object, scope: Scope) -> None:
        if name not in scope.declared or scope is self.top:
            scope.variables[name] = value
            return
        owner = self.top if scope.declared[name] else scope.parent
        while owner and name not in owner.variables and owner.parent:
            owner = owner.parent
        if owner is None:
            raise NotEvaluable
        if owner is not self.top:
            self.log_mutation(owner.variables)
        owner.variables[name] = UNKNOWN if self.speculation_depth else value

    def assign(self, target: ast.expr, value: object, scope: Scope) -> None:
        self.charge(1)
        if isinstance(target, ast.Name):
            self.bind(target.id, value, scope)
        elif isinstance(target, ast.Subscript):
            operators.store_item(self, self.evaluate(target.value, scope), self.key(target.slice, scope), value)
        elif isinstance(target, ast.Attribute):
            set_attribute(self, self.evaluate(target.value, scope), target.attr, value)
        elif isinstance(target, ast.Starred):
            self.assign(target.value, value, scope)
        elif isinstance(target, ast.Tuple | ast.List):
            for part, member in zip(target.elts, self._unpack(target.elts, value), strict=True):
                self.assign(part, member, scope)

    def _unpack(self, targets: list[ast.expr], value: object) -> list[object]:
        members = self.items(value)
        if members is None:
            return [UNKNOWN] * len(targets)
        star = next((index for index, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
        if star is not None and len(members) >= len(targets) - 1:
            end = len(members) - len(targets) + star + 1
            members[star:end] = [self.track(members[star:end])]
        if len(members) != len(targets):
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
        left, right = self.evaluate(node.target, scope), self.evaluate(node.value, scope)
        self.assign(node.target, operators.augmented(self, type(node.op), left, right), scope)

    def _delete(self, node: ast.Delete, scope: Scope) -> None:
        for target in node.targets:
            if isinstance(target, ast.Subscript):
                operators.delete_item(self, self.evaluate(target.value, scope), self.key(target.slice, scope))
            else:
                self.assign(target, MISSING if isinstance(target, ast.Name) else UNKNOWN, scope)

    def _declare(self, node: ast.Global | ast.Nonlocal, scope: Scope) -> None:
        if isinstance(node, ast.Global) and not (self.top and self.top.module is scope.module):
            raise NotEvaluable  # Only a module's own statements can change its globals.
        if scope is not self.top:
            scope.declared |= dict.fromkeys(node.names, isinstance(node, ast.Global))

    def _return(self, node: ast.Return, scope: Scope) -> Exit:
        return Returned(self.evaluate(node.value, scope) if node.value else None)

    def _raise(self, node: ast.Raise, scope: Scope) -> None:
        if node.exc is None and self._handling:
            raise self._handling
        error = self.evaluate(node.exc, scope) if node.exc else UNKNOWN
        if isinstance(error, type):
            error = self.call(error, (), {})
        raise UserException(error) if isinstance(error, BaseException) else NotEvaluable

    def _assert(self, node: ast.Assert, scope: Scope) -> None:
        if truth(self.evaluate(node.test, scope)) is False:
            raise UserException(self.call(AssertionError, [self.evaluate(node.msg, scope)] if node.msg else [], {}))

    def _if(self, node: ast.If, scope: Scope) -> Exit:
        condition = truth(self.evaluate(node.test, scope))
        if condition is None:
            return self._speculate([partial(self.execute, block, scope) for block in (node.body, node.orelse)], scope)
        return self.execute(node.body if condition else node.orelse, scope)

    def _speculate(self, branches: Sequence[Callable[[], Exit]], scope: Scope) -> Exit:
        """Execute every branch speculatively and merge the results. A name stays known only if the branches agree."""
        before, outcomes, exits = scope.variables.copy(), [], []
        for branch in branches:
            self.charge(len(before))
            exit_: Exit = Returned(UNKNOWN)
            with self.speculating(), suppress(UserException, NotEvaluable):
                exit_ = branch()
            exits.append(exit_)
            # A closure made in a branch that returns still needs that branch's names.
            outcomes.append((isinstance(exit_, Returned), scope.variables.copy()))
            scope.variables.clear()
            scope.variables.update(before)
        continuing = [variables for left, variables in outcomes if not left]
        for name in dict.fromkeys(name for _, variables in outcomes for name in variables):
            self.charge(len(branches))
            old = scope.get(name) if name in before or scope is self.top else MISSING
            values = [value for variables in continuing if (value := variables.get(name, old)) is not MISSING]
            values = values or [variables[name] for _, variables in outcomes if name in variables]
            scope.variables[name] = values[0] if all(value is values[0] for value in values) else UNKNOWN
        if any(exit_ is not None for exit_ in exits):
            scope.may_have_exited = True
        # After a possible early exit, the rest of the call or top-level statement is speculative.
        self.speculation_depth += scope.may_have_exited
        return None if continuing else Returned(UNKNOWN)

    def _for(self, node: ast.For, scope: Scope) -> Exit:
        members = self.iterate(self.evaluate(node.iter, scope))
        return self._loop(node, (None,) if members is None else self._bindings(node, members, scope), scope)

    def _bindings(self, node: ast.For, members: Iterable[object], scope: Scope) -> Iterable[bool | None]:
        for member in members:
            self.assign(node.target, member, scope)
            yield True

    def _while(self, node: ast.While, scope: Scope) -> Exit:
        return self._loop(node, iter(lambda: truth(self.evaluate(node.test, scope)), False), scope)

    def _loop(self, node: ast.For | ast.While, iterations: Iterable[bool | None], scope: Scope) -> Exit:
        """Execute a loop. `iterations` yields True for each iteration, and None once their number is unknown."""
        exited_earlier, scope.may_have_exited = scope.may_have_exited, False
        exit_: Exit = None
        for continues in iterations:
            # Stop a `while` that may have exited, or it would use up the budget.
            if continues is None or (scope.may_have_exited and isinstance(node, ast.While)):
                self._speculate([partial(self._unknown_iteration, node, scope), lambda: None], scope)
                break
            exit_ = self.execute(node.body, scope)
            if exit_ is not None and exit_ is not Jump.CONTINUE:
                break
        else:
            exit_ = None
        if scope.may_have_exited:
            self._widen_assigned(node, scope)
        exited_here, scope.may_have_exited = scope.may_have_exited, scope.may_have_exited or exited_earlier
        if exit_ is Jump.BREAK or isinstance(exit_, Returned):
            return None if exit_ is Jump.BREAK else exit_
        if exited_here and node.orelse:
            return self._speculate([partial(self.execute, node.orelse, scope), lambda: None], scope)
        return self.execute(node.orelse, scope)

    def _unknown_iteration(self, node: ast.For | ast.While, scope: Scope) -> Exit:
        self._widen_assigned(node, scope)
        return self.execute(node.body, scope)

    def _widen_assigned(self, loop: ast.stmt, scope: Scope) -> None:
        for node in walk_scope([loop]):
            self.charge(1)
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
                self.bind(node.id, UNKNOWN, scope)

    def _match(self, node: ast.Match, scope: Scope) -> Exit:
        self.evaluate(node.subject, scope)
        self.bind_unknown([case.pattern for case in node.cases], scope)
        return self._speculate([*(partial(self.execute, case.body, scope) for case in node.cases), lambda: None], scope)

    def _with(self, node: ast.With, scope: Scope) -> Exit:
        """Context managers are not modelled, so assume that one may suppress any exception."""
        for item in node.items:
            self.evaluate(item.context_expr, scope)
            if item.optional_vars:
                self.assign(item.optional_vars, UNKNOWN, scope)
        for statement in node.body:
            try:
                if (exit_ := self._catching((BaseException,), [statement], scope)) is not None:
                    return exit_
            except UserException as raised:
                if raised.diagnostic and raised.diagnostic.code != "evaluation":
                    self.recover(raised, statement, scope)
                self.bind_unknown([statement], scope)
        return None

    def _catching(self, errors: tuple[type, ...], block: list[ast.stmt], scope: Scope) -> Exit:
        caught, self.caught = self.caught, (*dict.fromkeys((*self.caught, *errors)),)
        try:
            return self.execute(block, scope)
        finally:
            self.caught = caught

    def _try(self, node: ast.Try, scope: Scope) -> Exit:
        """Unknown operations are assumed not to raise."""
        try:
            exit_ = self._handle(node, scope)
        except UserException:
            if (last := self.execute(node.finalbody, scope)) is None:
                raise
            return last
        return exit_ if (last := self.execute(node.finalbody, scope)) is None else last

    def _handle(self, node: ast.Try, scope: Scope) -> Exit:
        handlers = [(handler, self._errors(handler, scope)) for handler in node.handlers]
        try:
            exit_ = self._catching(tuple(error for _, errors in handlers for error in errors), node.body, scope)
        except UserException as raised:
            handler = next((handler for handler, errors in handlers if isinstance(raised.error, errors)), None)
            if handler is None:
                raise
            if handler.name:
                self.bind(handler.name, UNKNOWN, scope)
            handling, self._handling = self._handling, raised
            try:
                return self.execute(handler.body, scope)
            finally:
                self._handling = handling
        return self.execute(node.orelse, scope) if exit_ is None else exit_

    def _errors(self, handler: ast.ExceptHandler, scope: Scope) -> tuple[type, ...]:
        with self.speculating():
            named = self.evaluate(handler.type, scope) if handler.type else BaseException
        errors = named if isinstance(named, tuple) else (named,)
        self.charge(len(errors))
        return tuple(error if isinstance(error, type) else BaseException for error in errors)

    _STATEMENTS: ClassVar[dict[type, Callable[[Any, Any, Scope], Exit]]] = {
        ast.Expr: _expression,
        ast.AugAssign: _augment,
        ast.Delete: _delete,
        ast.Return: _return,
        ast.Raise: _raise,
        ast.Assert: _assert,
        ast.If: _if,
        ast.For: _for,
        ast.While: _while,
        ast.Match: _match,
        ast.With: _with,
        ast.Try: _try,
        ast.Pass: lambda *_: None,
        ast.Break: lambda *_: Jump.BREAK,
        ast.Continue: lambda *_: Jump.CONTINUE,
        **dict.fromkeys((ast.Assign, ast.AnnAssign), _assign),
        **dict.fromkeys((ast.Global, ast.Nonlocal), _declare),
        **dict.fromkeys((ast.Import, ast.ImportFrom), lambda self, node, scope: self.import_(node, scope)),
        **dict.fromkeys(get_args(Definition), lambda self, node, scope: self.define(node, scope)),
    }
