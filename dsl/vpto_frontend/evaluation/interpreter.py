"""Calls and definitions, and the three ways in: a top-level statement, a constraint, and a function nobody calls."""

from __future__ import annotations

import ast
from collections.abc import Callable
from contextlib import suppress

from vpto_frontend.definitions import UNKNOWN, KernelDefinition, Procedure
from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span, span_of
from vpto_frontend.evaluation import observation
from vpto_frontend.evaluation.calls import bind_arguments, instantiate, is_open
from vpto_frontend.evaluation.definitions import PLAIN_DEF, call_decorator
from vpto_frontend.evaluation.imports import Importer
from vpto_frontend.evaluation.machine import Raised, Unknowable
from vpto_frontend.evaluation.natives import CONSTRUCTORS
from vpto_frontend.evaluation.sizes import MUTABLE, exported, spoil
from vpto_frontend.evaluation.statements import Definition, Returned, Statements
from vpto_frontend.evaluation.values import (
    ANY_NAME,
    Arguments,
    Callee,
    Class,
    Decorator,
    FunctionValue,
    Keywords,
    Native,
    Partial,
    Scope,
    Stream,
)
from vpto_frontend.limits import CALL_DEPTH, CONSTRAINT_STEPS, EVALUATION_STEPS, Limit, LimitExceeded
from vpto_frontend.ops import Op
from vpto_frontend.prelude import is_language_value
from vpto_frontend.syntax import bound_name, walk_scope

# With any other special method, what its instances do cannot be told.
_HARMLESS_METHODS = ("__init__", "__slots__", "__repr__", "__str__", "__doc__")


class Interpreter(Statements):
    def __init__(
        self,
        allowance: int,
        may_change: Callable[[object], bool] = lambda _: True,
        importer: Importer | None = None,
        limit: Limit = EVALUATION_STEPS,
    ) -> None:
        super().__init__(allowance, may_change, limit)
        self.importer = importer or Importer(None)
        # The functions that are defined outside any other, and have no decorator of the language.
        self.helpers: list[FunctionValue] = []
        self._depth = 0

    def run(self, scope: Scope) -> None:
        """Evaluate a chunk. What a statement leaves unfinished is unknown, and the next one still runs."""
        self.top = scope
        for node in scope.chunk.body:
            self.doubts, scope.unsure = 0, False
            try:
                self.execute([node], scope)
                continue
            except Raised as raised:
                if not self.doubts:
                    self.report(raised.locate(scope.chunk.head_span(node)))
            except (LimitExceeded, RecursionError) as error:
                self.report(_past_limit(error, scope.chunk.head_span(node)))
            except Exception as error:
                self.report(_own_fault(error, scope.chunk.head_span(node)))
            # It was cut short, so what it was filling is incomplete.
            for container, _ in self.journal.entries.values():
                spoil(container)
            for name in filter(None, map(bound_name, walk_scope([node]))):
                if not isinstance(scope.variables.get(name), KernelDefinition | Procedure):
                    scope.variables[name] = UNKNOWN

    def call(self, callee: object, arguments: Arguments, keywords: Keywords) -> object:
        self.spend(1)
        if isinstance(callee, FunctionValue):
            return self._call_function(callee, arguments, keywords)
        if isinstance(callee, Partial):
            self.spend(len(callee.arguments) + len(callee.keywords))
            return self.call(callee.callee, (*callee.arguments, *arguments), {**callee.keywords, **keywords})
        if isinstance(callee, Decorator):
            return call_decorator(self, callee, arguments, keywords)
        if is_open(keywords):
            return UNKNOWN
        if isinstance(callee, Native):
            return self.attempt(lambda: callee.run(self, *arguments, **keywords))
        if isinstance(callee, Class):
            return instantiate(self, callee, arguments, keywords)
        if isinstance(callee, type) and callee in CONSTRUCTORS:
            return self.attempt(lambda: CONSTRUCTORS[callee](self, *arguments, **keywords))
        if callable(callee) and is_language_value(callee) and self.is_known(*arguments, *keywords.values()):
            return self.attempt(lambda: callee(*arguments, **keywords))
        if isinstance(callee, Op | Procedure):
            name = f"pto.{callee.name}" if isinstance(callee, Op) else callee.source.node.name
            raise Raised(TypeError(f"`{name}` can only be called inside a kernel or an inline procedure"))
        if callee is None or isinstance(callee, int | float | str | tuple | list | dict):
            raise Raised(TypeError(f"{type(callee).__name__!r} object is not callable"))
        # An unknown function is taken to leave its arguments alone, but an empty one is there to be filled.
        for argument in (*arguments, *keywords.values()):
            if isinstance(argument, MUTABLE) and not argument:
                self.change(argument, is_known=False)
        return UNKNOWN

    def _call_function(self, function: FunctionValue, arguments: Arguments, keywords: Keywords) -> object:
        if self._depth >= CALL_DEPTH.maximum:
            if self.doubts:  # The unknown condition may be the one that ends a recursion.
                return UNKNOWN
            raise LimitExceeded(CALL_DEPTH)
        outer, site, doubts = function.scope, self.site, self.doubts
        if outer.chunk.has_unknown_bindings:
            arguments, keywords = (), {"*": UNKNOWN}
        scope = Scope(outer.home, outer.chunk, bind_arguments(self, function, arguments, keywords), outer)
        if function.is_generator:
            scope.yielded = self.made(Stream())
        self._depth += 1
        try:
            exit_ = self.execute(function.node.body, scope)
        except Unknowable:
            self.has_lost_effects = True
            return UNKNOWN
        except Raised as raised:
            if scope.unsure:
                return UNKNOWN
            if site and site[0] and self.top:
                _blame_caller(raised, span_of(site[0], site[1].chunk.anchor))
            raise
        finally:
            self._depth, self.doubts = self._depth - 1, doubts
        # A function whose lines were lost may have returned anything.
        if scope.unsure or outer.chunk.is_broken:
            return UNKNOWN
        if scope.yielded is not None:
            return scope.yielded
        return exit_.value if isinstance(exit_, Returned) else None

    def admit_any_name(self) -> None:
        if self.top:
            self.top.variables[ANY_NAME] = UNKNOWN

    def import_(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        for name, value in self.importer.bindings(self, node, scope):
            self.bind(name, value, scope)

    def define(self, node: Definition, scope: Scope) -> None:
        decorators = [(each, self.evaluate(each, scope)) for each in node.decorator_list]
        is_declared = any(isinstance(decorator, Decorator) for _, decorator in decorators)
        original: object = UNKNOWN
        if isinstance(node, ast.FunctionDef):
            original = function = self.function(node, scope)
            if not is_declared and not self._depth:
                self.helpers.append(function)
        elif is_declared:
            self.report(Diagnostic("unsupported-syntax", PLAIN_DEF, scope.chunk.head_span(node)))
        elif isinstance(node, ast.ClassDef):
            original = self._class(node, scope)
        value = original
        for written, decorator in reversed(decorators):
            # An unknown decorator under the language's is taken to wrap the function, which the library unwraps.
            argument = original if isinstance(decorator, Decorator) and value is UNKNOWN else value
            self.site = (None, scope)
            try:
                value = self.call(decorator, (argument,), {})
            except Raised as raised:
                value = self.recover(raised, written, scope)
        self.bind(node.name, value, scope)

    def _class(self, node: ast.ClassDef, scope: Scope) -> object:
        bases = [base for each in node.bases if (base := self.evaluate(each, scope)) is not object]
        body = Scope(scope.home, scope.chunk, self.made({}), scope.closure(), encloses=False)
        self.execute(node.body, body)
        is_special = any(name[:2] == name[-2:] == "__" and name not in _HARMLESS_METHODS for name in body.variables)
        if is_special or node.keywords or not all(isinstance(base, Class) for base in bases):
            return UNKNOWN
        type_ = Class(node.name, body.variables, bases)
        self.spend(len(type_.lineage))
        type_.annotated = [
            each.target.id
            for each in node.body
            if isinstance(each, ast.AnnAssign)
            and isinstance(each.target, ast.Name)
            and "ClassVar" not in ast.dump(each.annotation)
        ]
        if type_.is_tuple and type_.fields is None:
            type_.fields = type_.annotated
        return type_


def call_from_outside(callee: Callee, arguments: Arguments, keywords: Keywords) -> object:
    """Call a constraint. Its exceptions are raised, and its effects are undone."""
    machine = Interpreter(CONSTRAINT_STEPS.maximum, limit=CONSTRAINT_STEPS)
    machine.caught = (BaseException,)
    seen = machine.observation = observation.current.get()
    try:
        return exported(machine.call(callee, arguments, keywords))
    except Raised as raised:
        if seen and raised.diagnostic:
            seen.diagnostics.append(raised.diagnostic)
        # `SystemExit` must not end the checker.
        raise (raised.error if isinstance(raised.error, Exception) else RuntimeError(raised.error)) from None
    except (LimitExceeded, RecursionError, Unknowable) as error:
        if seen and isinstance(callee, FunctionValue) and not isinstance(error, Unknowable):
            seen.diagnostics.append(_past_limit(error, callee.span))
        return UNKNOWN
    finally:
        machine.journal.toggle()
        if seen:
            seen.steps += machine.steps


def call_blindly(function: FunctionValue, allowance: int) -> Interpreter:
    """Run a function on unknown arguments, to find what it declares. Its effects are undone."""
    machine = Interpreter(allowance)
    try:
        with suppress(Raised, LimitExceeded, RecursionError):
            machine.call(function, (), {"*": UNKNOWN})
    except Exception as error:
        machine.report(_own_fault(error, function.span))
    machine.journal.toggle()
    return machine


def _past_limit(error: LimitExceeded | RecursionError, span: Span) -> Diagnostic:
    """Only a warning: Python may well run the code."""
    fault = (error.limit if isinstance(error, LimitExceeded) else CALL_DEPTH).diagnostic(span, "warning")
    return fault._replace(message=f"{fault.message}, so what it computes is unknown")


def _own_fault(error: Exception, span: Span) -> Diagnostic:
    """A bug here costs one statement."""
    import logging

    logging.getLogger(__name__).error("evaluating %s failed", span, exc_info=error)
    return Diagnostic("internal-error", f"evaluating this failed with {error!r}", span)


def _blame_caller(raised: Raised, call: Span) -> None:
    """A function that raises is usually refusing its arguments."""
    fault = raised.diagnostic
    if fault and fault.code == "evaluation":
        raised.diagnostic = fault._replace(
            span=call, related=fault.related or (RelatedInfo("raised here", fault.span),)
        )
