"""Executes `raise`, `try` and `with`. Any unknown operation may raise, so it makes every handler a possible path."""

import ast
from collections.abc import Callable, Iterable
from functools import partial

from vpto_frontend.evaluation.classes import is_exception_class
from vpto_frontend.evaluation.code_facts import CodeFacts
from vpto_frontend.evaluation.context import TryBlock, UserException, unknown_after
from vpto_frontend.evaluation.paths import Exit, Jump, PathEvaluator
from vpto_frontend.evaluation.unknown import Unknown
from vpto_frontend.evaluation.values import Scope


class ExceptionEvaluator(PathEvaluator):
    _handling: UserException | None = None

    def execute_raise(self, node: ast.Raise, scope: Scope) -> Exit:
        if node.exc is None and self._handling:
            raise self._handling
        error = self.evaluate(node.exc, scope) if node.exc else None
        if is_exception_class(error):
            error = self.call(error, (), {})
        if node.cause:
            self.evaluate(node.cause, scope)
        if isinstance(error, BaseException):
            raise UserException(error)
        self.escape(cause := self.cause_in(error), (error,))
        self.may_raise(cause)
        self.uncertain_raise = self.uncertain_raise or cause
        self.has_skipped_code = True
        return Jump.UNREACHABLE

    def execute_with(self, node: ast.With, scope: Scope) -> Exit:
        """Context managers are not modelled, so assume that one may suppress any exception."""
        outer, pending, managers = self.branch, len(scope.exits), []
        for item in node.items:
            managers.append(manager := self.derive([self.evaluate(item.context_expr, scope)]))
            self.escape(manager, (manager,))
            if item.optional_vars:
                self.assign(item.optional_vars, manager, scope)
        block, exit_ = TryBlock(scope), None
        for statement in node.body:
            exit_, raised = self._guarded(block, (BaseException,), partial(self.execute, [statement], scope))
            if raised and raised.diagnostic:
                # The statements after it are still evaluated, since they may define kernels.
                cause = unknown_after(raised.diagnostic)
                self._guarded(block, (), partial(self.may_raise, cause))
                if raised.diagnostic.code != "evaluation":
                    self.recover(raised, statement, scope)
                self.abandon(statement, cause, scope)
            elif exit_ is not None:
                break
        exit_ = self.meet(exit_, block.states, block.speculation.cause if block.speculation else managers[0], scope)
        self.resume(outer, pending, scope)
        self.escape(managers[0], managers)
        self.may_raise(managers[0])
        return exit_

    def _guarded(
        self, block: TryBlock, errors: Iterable[type], run: Callable[[], Exit]
    ) -> tuple[Exit, UserException | None]:
        caught, self.caught = self.caught, (*dict.fromkeys((*self.caught, *errors)),)
        self.try_blocks.append(block)
        try:
            return run(), None
        except UserException as raised:
            return None, raised
        finally:
            self.caught = caught
            self.try_blocks.pop()

    def execute_try(self, node: ast.Try, scope: Scope) -> Exit:
        if not node.finalbody:
            return self._handle(node, scope)
        block, first, outer = TryBlock(scope), len(scope.exits), self.branch
        may_swallow = CodeFacts(node.finalbody).has_jump
        exit_, raised = self._guarded(block, [BaseException] * may_swallow, partial(self._handle, node, scope))
        pending = scope.exits[first:]
        # An exception that nothing catches ends the import, so then its path does not matter.
        raising = block.speculation if may_swallow or self.try_blocks else None
        if cause := raising.cause if raising else pending[0].cause if pending else None:
            self.meet(None, [*(block.states if raising else ()), *(each.variables for each in pending)], cause, scope)
        last = self.execute(node.finalbody, scope)
        scope.exits[first : first + len(pending)] = [it._replace(variables=scope.variables.copy()) for it in pending]
        if raising:
            self.may_raise(raising.cause)
        self.resume(outer, first, scope)
        if raised and last is None:
            raise raised
        return exit_ if last is None else last

    def _handle(self, node: ast.Try, scope: Scope) -> Exit:
        if not node.handlers:
            return self.execute(node.body, scope)
        handlers = [(handler, *self._errors(handler, scope)) for handler in node.handlers]
        block, outer, pending = TryBlock(scope), self.branch, len(scope.exits)
        caught = [error for _, errors, cause in handlers for error in ((BaseException,) if cause else errors)]
        exit_, raised = self._guarded(block, caught, partial(self.execute, node.body, scope))

        def proceed() -> Exit:
            if raised is None:
                return self.execute(node.orelse, scope) if exit_ is None else exit_
            for handler, errors, _ in handlers:
                if isinstance(raised.error, errors):
                    return self._run_handler(handler, raised, scope)
            raise raised

        def enter(handler: ast.ExceptHandler, cause: Unknown) -> Exit:
            self.merge(block.states, cause, scope)
            return self._run_handler(handler, None, scope)

        cause = block.speculation.cause if block.speculation else None
        if raised and (unknown_class := next((each for _, _, each in handlers if each), None)):
            block.states.append(scope.variables.copy())
            cause = cause or unknown_class
        if cause is None:
            return proceed()
        result = self.speculate([proceed, *(partial(enter, each, cause) for each in node.handlers)], cause, scope)
        self.resume(outer, pending, scope)
        return result

    def _run_handler(self, handler: ast.ExceptHandler, raised: UserException | None, scope: Scope) -> Exit:
        if handler.name:
            self.site = (handler.type or handler.body[0]), scope
            self.bind(handler.name, self.explain("the exception is not evaluated"), scope)
        handling, self._handling = self._handling, raised
        try:
            return self.execute(handler.body, scope)
        finally:
            self._handling = handling

    def _errors(self, handler: ast.ExceptHandler, scope: Scope) -> tuple[tuple[type, ...], Unknown | None]:
        """Return the known classes that a handler catches, and a cause if it may catch others too."""
        with self.speculating(Unknown()):  # Python evaluates them only after an exception.
            named = self.evaluate(handler.type, scope) if handler.type else BaseException
        errors = named if isinstance(named, tuple) else (named,)
        self.charge(len(errors))
        known = tuple(filter(is_exception_class, errors))
        return known, self.cause_in(*errors).aliasing() if len(known) < len(errors) else None
