"""Control flow under unknown conditions: evaluates each path, and merges the variables where paths meet."""

import ast
from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from vpto_frontend.definitions import MISSING, KernelDefinition, Procedure
from vpto_frontend.evaluation.code_facts import CodeFacts
from vpto_frontend.evaluation.context import Speculation, UserException, join
from vpto_frontend.evaluation.expressions import ExprEvaluator
from vpto_frontend.evaluation.unknown import GlobalName, Unknown
from vpto_frontend.evaluation.values import BUILTIN_NAMES, CLOBBERED, MAYBE_UNBOUND, Code, PendingExit, Scope

Variables = dict[str, Any]


class Jump(Enum):
    BREAK = auto()
    CONTINUE = auto()
    # Every path has left, by an exception that may be caught or by an exit that is pending in the scope.
    UNREACHABLE = auto()


class Returned(NamedTuple):
    value: object


# How control leaves a statement. None falls through to the next one.
Exit = Jump | Returned | None


class PathEvaluator(ExprEvaluator):
    # The unknown condition of the first `raise` that was evaluated under one.
    uncertain_raise: Unknown | None = None

    @abstractmethod
    def execute(self, block: Sequence[ast.stmt], scope: Scope) -> Exit: ...

    def bind(self, name: str, value: object, scope: Scope) -> None:
        if scope is self.top:
            if isinstance(value, Unknown) and name.isidentifier():
                supplied = scope.module.constants.get(name, MISSING)
                self.supplied |= set() if supplied is MISSING else {name}
                value = value.bound_to(GlobalName(scope.module.path, name)) if supplied is MISSING else supplied
            scope.variables[name] = value
        elif name not in scope.declared:
            if not scope.is_capturable and not self._may_bind_in_class(scope, value):
                return
            scope.variables[name] = value
        else:
            owner = None if scope.declared[name] else scope.owner_of(name)
            self.store_outer(owner or scope.module, name, value, self.condition_on())

    def _may_bind_in_class(self, scope: Scope, value: object) -> bool:
        """A class body's variables are unknown once they have escaped through `locals()`."""
        cause = self.current(scope.variables)
        if isinstance(cause, Unknown):
            self.escape(cause, (value,))
        return not isinstance(cause, Unknown)

    def widen(self, names: Iterable[str], cause: Unknown, scope: Scope) -> None:
        """Make variables unknown. Each may still have its present value."""
        for name in dict.fromkeys(names):
            self.steps += 1
            self.bind(name, cause.aliasing(cause, scope.get(name)), scope)

    def havoc(self, facts: CodeFacts, cause: Unknown, scope: Scope) -> None:
        """Make unknown whatever some statements could change, however often they run."""
        self.widen(facts.bindings, cause, scope)
        self.escape(cause, [Code(facts, scope)])
        self.may_raise(cause)

    def abandon(self, node: ast.stmt, cause: Unknown, scope: Scope) -> None:
        """Make the names that an unfinished statement binds unknown, except for the definitions that it has made."""
        bound = CodeFacts([node]).bindings
        self.widen(
            [it for it in bound if not isinstance(scope.variables.get(it), KernelDefinition | Procedure)], cause, scope
        )

    def attempt(self, path: Callable[[], Exit], cause: Unknown) -> Exit:
        """Evaluate a path that may not be taken, so that its exception only may be raised."""
        try:
            return path()
        except UserException:
            self.may_raise(cause)
            self.uncertain_raise = self.uncertain_raise or cause
            return Jump.UNREACHABLE

    def speculate(self, branches: Sequence[Callable[[], Exit]], cause: Unknown, scope: Scope) -> Exit:
        """Execute every branch speculatively and merge the results. A name stays known only if the branches agree."""
        before, outer, pending = scope.variables.copy(), self.branch, len(scope.exits)
        continuing: list[Variables] = []
        left: Variables = {}
        for branch in branches:
            self.charge(len(before))
            restore(scope, before)
            with self.speculating(cause):
                exit_ = self.attempt(branch, cause)
            if exit_ is None:
                continuing.append(scope.variables.copy())
            else:
                self.defer(exit_, cause, scope)
                left |= scope.variables
        self.merge(continuing or [before], cause, scope)
        # A closure that was made in a branch that leaves still needs that branch's names.
        for name, value in left.items():
            if name.isidentifier() and name not in scope.variables and scope.is_capturable:
                scope.variables |= {name: value, MAYBE_UNBOUND + name: cause}
        self.resume(outer, pending, scope)
        return None if continuing else Jump.UNREACHABLE

    def defer(self, exit_: Exit, cause: Unknown, scope: Scope) -> None:
        """Record an exit that only some paths take, for the loop or the call that it leaves."""
        if exit_ is not Jump.UNREACHABLE:
            scope.exits.append(PendingExit(exit_, scope.variables.copy(), cause))

    def resume(self, outer: Speculation | None, pending: int, scope: Scope) -> None:
        """Continue after a statement. The code that follows is speculative if the statement may have left."""
        self.branch = self.new_speculation(scope.exits[-1].cause) if len(scope.exits) > pending else outer

    def meet(self, exit_: Exit, others: Sequence[Variables], cause: Unknown, scope: Scope) -> Exit:
        """Merge the current path, which ends with `exit_`, with others that continue after the statement."""
        if not others:
            return exit_
        if exit_ is not None:
            self.defer(exit_, cause, scope)
        self.merge([scope.variables.copy(), *others] if exit_ is None else others, cause, scope)
        return None

    def merge(self, states: Sequence[Variables], cause: Unknown, scope: Scope) -> None:
        """Replace the scope's variables with the join of several states."""
        scope.variables.clear()
        merged: Variables = {}
        for name in dict.fromkeys(name for state in states for name in state):
            self.charge(1 + len(states) // 8)
            outer = MISSING if scope.is_capturable or not isinstance(name, str) else scope.get(name)
            values = [
                state.get(name, outer if not str(name).isidentifier() else state.get(CLOBBERED, outer))
                for state in states
            ]
            value = merged[name] = join(values, cause)
            if value is MISSING or not str(name).isidentifier():
                continue
            is_class_body = not scope.is_capturable and scope is not self.top
            if is_class_body and not all(name in state for state in states):
                merged[name] = cause.aliasing(*values)
            elif any(each is MISSING for each in values):
                merged[MAYBE_UNBOUND + name] = cause
                merged[name] = cause.aliasing(value) if name in BUILTIN_NAMES or is_class_body else value
        scope.variables.update(merged)
        if scope is self.top:
            for name, value in merged.items():
                if isinstance(value, Unknown) and value.constants[-1:] != ((scope.module.path, name),):
                    self.bind(name, value, scope)


def restore(scope: Scope, variables: Variables) -> None:
    scope.variables.clear()
    scope.variables.update(variables)
