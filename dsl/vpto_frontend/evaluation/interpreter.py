"""Evaluates calls and definitions. The entry points run a chunk, a constraint, or a function that is never called."""

import ast
from collections.abc import Callable
from contextlib import suppress

from vpto_frontend.definitions import MISSING, UNKNOWN, KernelDefinition, Procedure
from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span, span_of
from vpto_frontend.evaluation import values
from vpto_frontend.evaluation.builtins import CONSTRUCTORS
from vpto_frontend.evaluation.context import EvalContext, NotEvaluable, UserException, current_observation
from vpto_frontend.evaluation.definitions import PLAIN_DEF_MESSAGE, call_decorator
from vpto_frontend.evaluation.imports import Importer
from vpto_frontend.evaluation.sizes import MUTABLE, export_value, mark_unknown
from vpto_frontend.evaluation.statements import Definition, Returned, StmtEvaluator
from vpto_frontend.evaluation.values import Arguments, ClassValue, FunctionValue, Keywords, Scope
from vpto_frontend.limits import CALL_DEPTH, CONSTRAINT_STEPS, EVALUATION_STEPS, Limit, LimitExceeded
from vpto_frontend.ops import Op
from vpto_frontend.prelude import is_language_value
from vpto_frontend.syntax import bound_name, walk_scope

# A class with any other special method is unknown, since its instances' behaviour is not modelled.
_SUPPORTED_DUNDERS = ("__init__", "__slots__", "__repr__", "__str__", "__doc__")


class Evaluator(StmtEvaluator):
    def __init__(
        self,
        budget: int,
        may_mutate: Callable[[object], bool] = lambda _: True,
        importer: Importer | None = None,
        limit: Limit = EVALUATION_STEPS,
    ) -> None:
        super().__init__(budget, may_mutate, limit)
        self.importer = importer or Importer(None)
        # The outermost functions that are not kernels or procedures. They may be kernel factories.
        self.helpers: list[FunctionValue] = []
        self._depth = 0

    def run(self, scope: Scope) -> None:
        """Evaluate a chunk. If a statement fails, the names that it binds become unknown and evaluation continues."""
        self.top = scope
        for node in scope.chunk.body:
            self.speculation_depth, scope.may_have_exited = 0, False
            try:
                self.execute([node], scope)
                continue
            except UserException as raised:
                if not self.speculation_depth:
                    self.report(raised.locate(scope.chunk.first_line_span(node)))
            except (LimitExceeded, RecursionError) as error:
                self.report(_limit_warning(error, scope.chunk.first_line_span(node)))
            except Exception as error:
                self.report(_internal_error(error, scope.chunk.first_line_span(node)))
            # The statement was aborted, so the containers that it mutated may be incomplete.
            for container, _ in self.undo_log.entries.values():
                mark_unknown(container)
            for name in filter(None, map(bound_name, walk_scope([node]))):
                if not isinstance(scope.variables.get(name), KernelDefinition | Procedure):
                    scope.variables[name] = UNKNOWN

    def call(self, callee: object, arguments: Arguments, keywords: Keywords) -> object:
        self.charge(1)
        if isinstance(callee, FunctionValue):
            return self._call_function(callee, arguments, keywords)
        if isinstance(callee, values.Partial):
            self.charge(len(callee.arguments) + len(callee.keywords))
            return self.call(callee.callee, (*callee.arguments, *arguments), {**callee.keywords, **keywords})
        if isinstance(callee, values.Decorator):
            return call_decorator(self, callee, arguments, keywords)
        if _has_unknown_arguments(keywords):
            return UNKNOWN
        if isinstance(callee, values.BuiltinFunction):
            return self.call_python(lambda: callee.implementation(self, *arguments, **keywords))
        if isinstance(callee, ClassValue):
            return _instantiate(self, callee, arguments, keywords)
        if isinstance(callee, type) and callee in CONSTRUCTORS:
            return self.call_python(lambda: CONSTRUCTORS[callee](self, *arguments, **keywords))
        if callable(callee) and is_language_value(callee) and self.is_known(*arguments, *keywords.values()):
            return self.call_python(lambda: callee(*arguments, **keywords))
        if isinstance(callee, Op | Procedure):
            name = f"pto.{callee.name}" if isinstance(callee, Op) else callee.source.node.name
            raise UserException(TypeError(f"`{name}` can only be called inside a kernel or an inline procedure"))
        if callee is None or isinstance(callee, int | float | str | tuple | list | dict):
            raise UserException(TypeError(f"{type(callee).__name__!r} object is not callable"))
        # Assume that an unknown function mutates no argument, except that it fills empty containers.
        for argument in (*arguments, *keywords.values()):
            if isinstance(argument, MUTABLE) and not argument:
                self.try_mutate(argument, is_known=False)
        return UNKNOWN

    def _call_function(self, function: FunctionValue, arguments: Arguments, keywords: Keywords) -> object:
        if self._depth >= CALL_DEPTH.maximum:
            if self.speculation_depth:  # The unknown condition may be the recursion's base case.
                return UNKNOWN
            raise LimitExceeded(CALL_DEPTH)
        outer, call_site, speculation = function.scope, self.call_site, self.speculation_depth
        if outer.chunk.has_unknown_bindings:
            arguments, keywords = (), {"*": UNKNOWN}
        scope = Scope(outer.module, outer.chunk, _bind_arguments(self, function, arguments, keywords), outer)
        if function.is_generator:
            scope.yielded = self.track(values.EagerIterator())
        self._depth += 1
        try:
            exit_ = self.execute(function.node.body, scope)
        except NotEvaluable:
            self.has_skipped_code = True
            return UNKNOWN
        except UserException as raised:
            if scope.may_have_exited:
                return UNKNOWN
            if call_site and call_site[0] and self.top:
                _move_to_call_site(raised, span_of(call_site[0], call_site[1].chunk.anchor))
            raise
        finally:
            self._depth, self.speculation_depth = self._depth - 1, speculation
        # A function with a syntax error, or an uncertain `return`, may have returned anything.
        if scope.may_have_exited or outer.chunk.is_broken:
            return UNKNOWN
        if scope.yielded is not None:
            return scope.yielded
        return exit_.value if isinstance(exit_, Returned) else None

    def allow_any_global(self) -> None:
        if self.top:
            self.top.variables[values.ANY_NAME] = UNKNOWN

    def import_(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        for name, value in self.importer.bindings(self, node, scope):
            self.bind(name, value, scope)

    def define(self, node: Definition, scope: Scope) -> None:
        decorators = [(each, self.evaluate(each, scope)) for each in node.decorator_list]
        is_declared = any(isinstance(decorator, values.Decorator) for _, decorator in decorators)
        original: object = UNKNOWN
        if isinstance(node, ast.FunctionDef):
            original = function = self.function(node, scope)
            if not is_declared and not self._depth:
                self.helpers.append(function)
        elif is_declared:
            self.report(Diagnostic("unsupported-syntax", PLAIN_DEF_MESSAGE, scope.chunk.first_line_span(node)))
        elif isinstance(node, ast.ClassDef):
            original = self._class(node, scope)
        value = original
        for expression, decorator in reversed(decorators):
            # Assume that an unknown inner decorator only wraps the function. The library would unwrap it.
            argument = original if isinstance(decorator, values.Decorator) and value is UNKNOWN else value
            self.call_site = (None, scope)
            try:
                value = self.call(decorator, (argument,), {})
            except UserException as raised:
                value = self.recover(raised, expression, scope)
        self.bind(node.name, value, scope)

    def _class(self, node: ast.ClassDef, scope: Scope) -> object:
        bases = [base for each in node.bases if (base := self.evaluate(each, scope)) is not object]
        body = Scope(scope.module, scope.chunk, self.track({}), scope.closure(), is_capturable=False)
        self.execute(node.body, body)
        is_special = any(name[:2] == name[-2:] == "__" and name not in _SUPPORTED_DUNDERS for name in body.variables)
        if is_special or node.keywords or not all(isinstance(base, ClassValue) for base in bases):
            return UNKNOWN
        type_ = ClassValue(node.name, body.variables, bases)
        self.charge(len(type_.ancestors))
        annotated = (each for each in node.body if isinstance(each, ast.AnnAssign))
        targets = (each.target for each in annotated if "ClassVar" not in ast.dump(each.annotation))
        type_.annotated = [target.id for target in targets if isinstance(target, ast.Name)]
        if type_.is_tuple and type_.fields is None:
            type_.fields = type_.annotated
        return type_


def _has_unknown_arguments(keywords: Keywords) -> bool:
    """Whether the call unpacks an unknown `*args` or `**kwargs`, which the keys `*` and `**` mark."""
    return "*" in keywords or "**" in keywords


def _bind_arguments(
    ctx: EvalContext, function: FunctionValue, arguments: Arguments, keywords: Keywords
) -> dict[str, object]:
    parameters, name = function.node.args, function.__name__
    positional = [node.arg for node in (*parameters.posonlyargs, *parameters.args)]
    named = positional[len(parameters.posonlyargs) :] + [node.arg for node in parameters.kwonlyargs]
    ctx.charge(len(named) + len(keywords))
    if len(arguments) > len(positional) and not parameters.vararg:
        raise UserException(TypeError(f"`{name}` takes {len(positional)} arguments, but got {len(arguments)}"))
    variables: dict[str, object] = dict(zip(positional, arguments, strict=False))
    extra: dict[str, object] = {}
    for keyword, value in keywords.items():
        if keyword in named and keyword in variables:
            raise UserException(TypeError(f"`{name}` got multiple values for `{keyword}`"))
        (variables if keyword in named else extra)[keyword] = value
    is_unpacked = _has_unknown_arguments(keywords)
    if extra and not parameters.kwarg and not is_unpacked:
        raise UserException(TypeError(f"`{name}` has no parameter `{next(iter(extra))}`"))
    for parameter in (*positional, *named):
        if parameter not in variables:
            if not is_unpacked and parameter not in function.defaults:
                raise UserException(TypeError(f"`{name}` needs an argument for `{parameter}`"))
            variables[parameter] = UNKNOWN if is_unpacked else function.defaults[parameter]
    if parameters.vararg:
        variables[parameters.vararg.arg] = UNKNOWN if is_unpacked else ctx.track(tuple(arguments[len(positional) :]))
    if parameters.kwarg:
        variables[parameters.kwarg.arg] = UNKNOWN if is_unpacked else ctx.track(extra)
    return variables


def _instantiate(ctx: EvalContext, type_: ClassValue, arguments: Arguments, keywords: Keywords) -> object:
    initialiser = type_.get("__init__")
    if type_.fields is not None and initialiser is MISSING:
        return _instantiate_fields(ctx, type_, arguments, keywords)
    if type_.is_tuple:
        return UNKNOWN
    instance = values.InstanceValue(type_, ctx.track({}))
    if initialiser is not MISSING and ctx.call(initialiser, (instance, *arguments), keywords) is UNKNOWN:
        return UNKNOWN
    return instance


def _instantiate_fields(ctx: EvalContext, type_: ClassValue, arguments: Arguments, keywords: Keywords) -> object:
    fields = type_.fields or ()
    ctx.charge(len(fields))
    given = {name: type_.get(name) for name in fields} | dict(zip(fields, arguments, strict=False)) | dict(keywords)
    if len(given) > len(fields) or len(arguments) > len(fields) or any(each is MISSING for each in given.values()):
        return UNKNOWN
    if not type_.is_tuple:
        return values.InstanceValue(type_, ctx.track(given))
    record = values.NamedTupleValue(given.values())
    record.type = type_
    return record


def call_constraint(callee: values.Callee, arguments: Arguments, keywords: Keywords) -> object:
    """Call a constraint from Python. Its exceptions propagate, and its side effects are undone."""
    evaluator = Evaluator(CONSTRAINT_STEPS.maximum, limit=CONSTRAINT_STEPS)
    evaluator.caught = (BaseException,)
    observed = evaluator.observation = current_observation.get()
    try:
        return export_value(evaluator.call(callee, arguments, keywords))
    except UserException as raised:
        if observed and raised.diagnostic:
            observed.diagnostics.append(raised.diagnostic)
        # `SystemExit` must not end the checker.
        raise (raised.error if isinstance(raised.error, Exception) else RuntimeError(raised.error)) from None
    except (LimitExceeded, RecursionError, NotEvaluable) as error:
        if observed and isinstance(callee, FunctionValue) and not isinstance(error, NotEvaluable):
            observed.diagnostics.append(_limit_warning(error, callee.span))
        return UNKNOWN
    finally:
        evaluator.undo_log.swap()
        if observed:
            observed.steps += evaluator.steps


def call_with_unknown_arguments(function: FunctionValue, budget: int) -> Evaluator:
    """Call a function with unknown arguments to find the kernels that it declares. Its side effects are undone."""
    evaluator = Evaluator(budget)
    try:
        with suppress(UserException, LimitExceeded, RecursionError):
            evaluator.call(function, (), {"*": UNKNOWN})
    except Exception as error:
        evaluator.report(_internal_error(error, function.span))
    evaluator.undo_log.swap()
    return evaluator


def _limit_warning(error: LimitExceeded | RecursionError, span: Span) -> Diagnostic:
    """Report an exceeded limit. It is only a warning, since Python may run the code without trouble."""
    diagnostic = (error.limit if isinstance(error, LimitExceeded) else CALL_DEPTH).diagnostic(span, "warning")
    return diagnostic._replace(message=f"{diagnostic.message}, so its result is unknown")


def _internal_error(error: Exception, span: Span) -> Diagnostic:
    """Log and report a bug in the evaluator. Only the current statement is lost."""
    import logging

    logging.getLogger(__name__).error("evaluating %s failed", span, exc_info=error)
    return Diagnostic("internal-error", f"evaluating this failed with {error!r}", span)


def _move_to_call_site(raised: UserException, call: Span) -> None:
    """Move an exception's diagnostic to the call, since a function usually raises to reject its arguments."""
    diagnostic = raised.diagnostic
    if diagnostic and diagnostic.code == "evaluation":
        related = diagnostic.related or (RelatedInfo("raised here", diagnostic.span),)
        raised.diagnostic = diagnostic._replace(span=call, related=related)
