"""Evaluates calls and definitions. The entry points run a chunk, a constraint, or a function that is never called."""

import ast
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from vpto_frontend.definitions import MISSING, UNKNOWN, Procedure
from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span, span_of
from vpto_frontend.evaluation import classes, values
from vpto_frontend.evaluation.builtins import CONSTRUCTORS, make_exception
from vpto_frontend.evaluation.code_facts import Access, CodeFacts
from vpto_frontend.evaluation.context import EvalContext, UserException, current_observation, join, unknown_after
from vpto_frontend.evaluation.definitions import PLAIN_DEF_MESSAGE, call_decorator
from vpto_frontend.evaluation.generators import generate
from vpto_frontend.evaluation.imports import Importer
from vpto_frontend.evaluation.iteration import items, lazy
from vpto_frontend.evaluation.paths import Exit, Jump, Returned
from vpto_frontend.evaluation.sizes import Fidelity, export_value
from vpto_frontend.evaluation.statements import Definition, StmtEvaluator
from vpto_frontend.evaluation.stdlib import READING_FUNCTIONS, WRAPPING_FUNCTIONS
from vpto_frontend.evaluation.unknown import ATOMS, Unknown, as_unknown
from vpto_frontend.evaluation.values import Arguments, ClassValue, Code, FunctionValue, Keywords, Scope
from vpto_frontend.limits import CALL_DEPTH, CONSTRAINT_STEPS, EVALUATION_STEPS, Limit, LimitExceeded
from vpto_frontend.ops import Op
from vpto_frontend.prelude import is_language_value

_IMPORTING_FUNCTIONS = ("__import__", "importlib.import_module", "sys.modules.get")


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
        # The functions that were passed to an unknown one, which may be a wrapper of a kernel decorator.
        self.passed_to_unknown: dict[FunctionValue, Unknown] = {}
        self._depth = 0

    def run(self, scope: Scope) -> None:
        """Evaluate a chunk. If a statement fails, the names that it binds become unknown and evaluation continues."""
        self.top = scope
        self.enter(scope.module)
        writes, callbacks = self.foreign_writes, self.callbacks
        for node in scope.chunk.body:
            self.branch, scope.exits = None, []
            span = None
            try:
                self.execute([node], scope)
                continue
            except UserException as raised:
                diagnostic = raised.locate(scope.chunk.first_line_span(node))
            except (LimitExceeded, RecursionError) as error:
                diagnostic = _limit_warning(error, span := scope.chunk.first_line_span(node))
            except Exception as error:
                diagnostic = _internal_error(error, span := scope.chunk.first_line_span(node))
            self.report(diagnostic)
            self.branch, cause = None, unknown_after(diagnostic)
            # The statement was aborted, so the containers that it mutated may be incomplete.
            for container, _ in list(self.undo_log.entries.values()):
                if id(container) in self.closure_tables:
                    container.update(dict.fromkeys(container, cause))
                else:
                    self.forget_contents(container, cause)
            if span:  # Python would run the rest of it.
                self.escape(cause, [Code(CodeFacts([node]), scope)])
            self.abandon(node, cause, scope)
            self.may_raise(cause)
        if self.foreign_writes is not writes:
            scope.variables[values.FOREIGN_WRITES] = self.foreign_writes
        if self.callbacks is not callbacks:
            scope.variables[values.CALLBACKS] = self.callbacks

    def call(self, callee: object, arguments: Arguments, keywords: Keywords) -> object:
        self.charge(1)
        if isinstance(callee, FunctionValue) and not as_unknown(callee.defaults):
            return self._call_function(callee, arguments, keywords)
        if isinstance(callee, values.Partial):
            self.charge(len(callee.arguments) + len(callee.keywords))
            return self.call(callee.callee, (*callee.arguments, *arguments), {**callee.keywords, **keywords})
        site, first = self.site, len(self.operands)
        arguments = [each if type(each) in ATOMS else self.current(each) for each in arguments]
        keywords = {name: self.current(value) for name, value in keywords.items()}
        result = self._call_modelled(callee, arguments, keywords)
        if result is not MISSING and result is not UNKNOWN:
            return result
        self.site, given = site, (*arguments, *keywords.values())
        if result is MISSING:
            return self._call_unknown(callee, given)
        unknown = self.derive([*self.operands[first:], *given])
        # A built-in mutates no argument, but may call one, and pass it the members of the others.
        if any(isinstance(each, values.Callee) for each in given) and not isinstance(callee, values.Decorator):
            self.escape(unknown, given, Access.READ)
        return unknown

    def _call_modelled(self, callee: object, arguments: Arguments, keywords: Keywords) -> object:
        """Return the result, UNKNOWN if an argument is unknown, or MISSING if the call may do anything."""
        if isinstance(callee, values.Decorator):
            return call_decorator(self, callee, arguments, keywords)
        if isinstance(callee, values.CachedFunction):
            return self._call_cached(callee, arguments, keywords)
        if callable(callee) and is_language_value(callee):
            is_known = not _has_unknown_arguments(keywords)
            is_known = is_known and self.is_known(*arguments, *keywords.values(), to=Fidelity.STORE)
            if is_known:
                return self.call_python(lambda: callee(*arguments, **keywords))
            return self.derive([*arguments, *keywords.values()])
        if _has_unknown_arguments(keywords):
            return MISSING
        if isinstance(callee, values.BuiltinFunction):
            if callee.is_method and isinstance(arguments[0], Unknown):
                return MISSING
            return self.call_python(lambda: callee.implementation(self, *arguments, **keywords))
        if isinstance(callee, ClassValue):
            return classes.instantiate(self, callee, arguments, keywords)
        if isinstance(callee, type) and callee in CONSTRUCTORS:
            return self.call_python(lambda: CONSTRUCTORS[callee](self, *arguments, **keywords))
        if isinstance(callee, type) and issubclass(callee, BaseException):
            return self.call_python(make_exception, self, callee, (*arguments, *keywords.values()))
        if isinstance(callee, Op | Procedure):
            name = f"pto.{callee.name}" if isinstance(callee, Op) else callee.source.node.name
            raise UserException(TypeError(f"`{name}` can only be called inside a kernel or an inline procedure"))
        if callee is None or isinstance(callee, int | float | str | tuple | list | dict):
            raise UserException(TypeError(f"{type(callee).__name__!r} object is not callable"))
        return MISSING

    def _call_unknown(self, callee: object, given: Arguments) -> Unknown:
        """Assume that the callee mutates, calls and keeps whatever it can reach, and that it may raise."""
        name = callee.qualified_name if isinstance(callee, Unknown) else ""
        result = self.cause_in(callee, *given).aliasing(callee, *given)
        if name and "(" not in name:
            here = self.explain(f"`{name}` is called here, and its result is known only when the file runs").notes
            earlier = [note for note in result.notes if not any(it.span.contains(note.span) for it in here)]
            result = Unknown((*here, *earlier), result.aliases, (), f"{name}()")
        is_decorator = self.call_site is not None and self.call_site[0] is None
        if WRAPPING_FUNCTIONS.fullmatch(name.removesuffix("()") if is_decorator else name):
            self.may_raise(result)
            return result  # It aliases the arguments, so they escape when it is called.
        # A library's wrapper of a function, such as `numpy.vectorize(f)`, passes its arguments to that function.
        is_wrapper = isinstance(callee, Unknown) and any(isinstance(each, values.Callee) for each in callee.aliases)
        is_reading = READING_FUNCTIONS.fullmatch(name.replace("()", "")) and not is_wrapper
        self.escape(result, (callee, *given), Access.RUN if is_reading else Access.WRITE)
        self.may_raise(result)
        self.passed_to_unknown |= {each: result for each in given if isinstance(each, FunctionValue)}
        if name == "copy.deepcopy" and not any(isinstance(each, values.Callee) for each in given):
            return result.aliasing()
        if name in _IMPORTING_FUNCTIONS and self.site and given[:1] == (self.site[1].module.get("__name__"),):
            return result.aliasing(values.GlobalsValue(self.site[1].module))
        return result

    def _call_cached(self, callee: values.CachedFunction, arguments: Arguments, keywords: Keywords) -> object:
        results, given = callee.results, (*arguments, *keywords.values())
        cause = as_unknown(results)
        if cause is None and self.is_known(*given) and not _has_unknown_arguments(keywords):
            # As in Python, a lone `int` or `str` is its own key, so that `f(1)` and `f(1.0)` are cached separately.
            is_lone = len(given) == len(arguments) == 1 and type(given[0]) in (int, str)
            key = given[0] if is_lone else (tuple(arguments), tuple(keywords.items()))
            if self.call_python(results.__contains__, key):
                return results[key]
            if self.owns(results) and not self.condition_on(results):
                result = self.call(callee.function, arguments, keywords)
                if self.try_mutate(results, result, is_known=callee.capacity is None or len(results) < callee.capacity):
                    results[key] = result
                return result
            if not self.owns(results):
                return self._call_foreign_cached(callee, arguments, keywords)
        # It cannot be told whether this call, or any later one, is the first with its arguments.
        cause = cause or self.condition_on(results) or self.cause_in(*given)
        with self.speculating(cause):
            result = self.call(callee.function, arguments, keywords)
        self.forget_contents(results, cause, result)
        return self.derive([cause], (results, result))

    def _call_foreign_cached(self, callee: values.CachedFunction, arguments: Arguments, keywords: Keywords) -> object:
        """Another file's cache is not updated. Only an immutable result of a call without side effects is known."""
        cause = self.explain("this result of a cached function of another file may be shared with other calls")
        with self.speculating(cause):
            result = self.call(callee.function, arguments, keywords)
        if _is_immutable(result, ATOMS) and _is_immutable((*arguments, *keywords.values()), ATOMS - {bool, float}):
            return result
        return self.derive([result, cause], (result,))

    def _call_function(self, function: FunctionValue, arguments: Arguments, keywords: Keywords) -> object:
        if self._depth >= CALL_DEPTH.maximum:
            if cause := self.condition_on():  # The unknown condition may be the recursion's base case.
                return self._call_unknown(cause.aliasing(function), (*arguments, *keywords.values()))
            raise LimitExceeded(CALL_DEPTH)
        outer, facts, site, call_site, branch = function.scope, function.facts, self.site, self.call_site, self.branch
        if outer.chunk.has_unknown_bindings:
            arguments, keywords = (), {"*": _after_syntax_error(function)}
        variables = _bind_arguments(self, function, arguments, keywords)
        scope = Scope(outer.module, outer.chunk, variables, outer, True, facts.declared, facts.local_names)
        scope.caller = self.top.module if self.top else None
        if facts.is_generator:
            return lazy(self, lambda consumer: generate(consumer, function.node.body, scope), Code(facts, scope))
        self._depth += 1
        try:
            exit_ = self.execute(function.node.body, scope)
        except UserException as raised:
            if not scope.exits:
                if call_site and call_site[0] and self.top:
                    _move_to_call_site(raised, span_of(call_site[0], call_site[1].chunk.anchor))
                raise
            self.may_raise(scope.exits[0].cause)
            self.uncertain_raise = self.uncertain_raise or scope.exits[0].cause
            exit_ = Jump.UNREACHABLE
        finally:
            self._depth, self.branch, self.site, self.call_site = self._depth - 1, branch, site, call_site
        if outer.chunk.is_broken:  # It may have returned anything.
            return _after_syntax_error(function)
        return self._result(exit_, facts, scope)

    def _result(self, exit_: Exit, facts: CodeFacts, scope: Scope) -> object:
        """Return a call's result, given how its last path ends."""
        exits = [*(each.exit for each in scope.exits), exit_ or Returned(None)]
        results = [each.value for each in exits if isinstance(each, Returned)]
        raising = next(filter(None, (block.speculation for block in self.try_blocks)), None)
        cause = scope.exits[0].cause if scope.exits else raising.cause if raising else None
        if cause:
            # A closure sees the variables as they were when the call ended, which may have been at any exit.
            for name, count in Counter(facts.bindings).items():
                if name in scope.variables and (count > 1 or facts.has_loop):
                    states = (scope.variables, *(each.variables for each in scope.exits))
                    scope.variables[name] = cause.aliasing(*(state.get(name) for state in states))
        if not results:
            return self.derive([self.uncertain_raise])
        return join(results, cause) if cause else results[0]

    def import_(self, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
        for name, value in self.importer.bindings(self, node, scope):
            self.bind(name, value, scope)

    def define(self, node: Definition, scope: Scope) -> None:
        decorators = [(each, self.evaluate(each, scope)) for each in node.decorator_list]
        is_declared = any(isinstance(decorator, values.Decorator) for _, decorator in decorators)
        if isinstance(node, ast.FunctionDef):
            original: object = self.function(node, scope)
            if isinstance(original, FunctionValue) and not is_declared and not self._depth:
                self.helpers.append(original)
        elif is_declared:
            diagnostic = Diagnostic("unsupported-syntax", PLAIN_DEF_MESSAGE, scope.chunk.first_line_span(node))
            self.report(diagnostic)
            original = unknown_after(diagnostic)
        elif isinstance(node, ast.ClassDef):
            original = self._class(node, scope)
        else:
            original = self.explain("a coroutine is not evaluated", Code(CodeFacts(node.body), scope.closure()))
        value = original
        for expression, decorator in reversed(decorators):
            self.site, self.call_site = (expression, scope), (None, scope)
            # Assume that an unknown inner decorator only wraps the function. The library would unwrap it.
            if is_declared and isinstance(decorator, Unknown) and isinstance(value, FunctionValue):
                continue
            argument = original if isinstance(decorator, values.Decorator) and isinstance(value, Unknown) else value
            try:
                value = self.call(decorator, (argument,), {})
            except UserException as raised:
                value = self.recover(raised, expression, scope)
        self.bind(node.name, value, scope)

    def _class(self, node: ast.ClassDef, scope: Scope) -> object:
        bases = [base for each in node.bases if (base := self.evaluate(each, scope)) is not object]
        options = [self.evaluate(keyword.value, scope) for keyword in node.keywords]
        body = Scope(scope.module, scope.chunk, self.track({}), scope.closure(), False, CodeFacts(node.body).declared)
        body.caller = scope.caller
        self.execute(node.body, body)
        self.site = node, scope
        class_ = classes.make_class(self, node, bases, body.variables)
        if options and isinstance(class_, Unknown):  # A metaclass runs at once.
            return self._call_unknown(class_, options)
        return class_


def _after_syntax_error(function: FunctionValue) -> Unknown:
    return Unknown((RelatedInfo("this function has a syntax error", function.span),))


def _is_immutable(value: object, atoms: frozenset[object], depth: int = 3) -> bool:
    if type(value) is tuple:
        return depth > 0 and all(_is_immutable(member, atoms, depth - 1) for member in value)
    return type(value) in atoms or is_language_value(value)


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
    spread = None
    if is_unpacked:
        given = (*arguments, *keywords.values())
        spread = ctx.derive([keywords.get("*"), keywords.get("**")], (*given, *function.defaults.values()))
    if extra and not parameters.kwarg and not is_unpacked:
        raise UserException(TypeError(f"`{name}` has no parameter `{next(iter(extra))}`"))
    for parameter in (*positional, *named):
        if parameter not in variables:
            if not is_unpacked and parameter not in function.defaults:
                raise UserException(TypeError(f"`{name}` needs an argument for `{parameter}`"))
            variables[parameter] = spread or function.defaults[parameter]
    if parameters.vararg:
        variables[parameters.vararg.arg] = spread or ctx.track(tuple(arguments[len(positional) :]))
    if parameters.kwarg:
        variables[parameters.kwarg.arg] = spread or ctx.track(extra)
    return variables


def call_constraint(callee: values.Callee, arguments: Arguments, keywords: Keywords) -> object:
    """Call a constraint from Python. Its exceptions propagate, and its side effects are undone."""
    evaluator = Evaluator(CONSTRAINT_STEPS.maximum, limit=CONSTRAINT_STEPS)
    evaluator.caught = (BaseException,)
    observed = evaluator.observation = current_observation.get()
    if callee.module:
        evaluator.enter(callee.module)
    try:
        result = evaluator.call(callee, arguments, keywords)
        cause = as_unknown(result) or (evaluator.uncertain_raise if result else None)
        if observed and cause:
            observed.unknown_results.append(cause)
        return UNKNOWN if cause else export_value(result)
    except UserException as raised:
        if observed and raised.diagnostic:
            observed.diagnostics.append(raised.diagnostic)
        # `SystemExit` must not end the checker.
        raise (raised.error if isinstance(raised.error, Exception) else RuntimeError(raised.error)) from None
    except (LimitExceeded, RecursionError) as error:
        if observed and isinstance(callee, FunctionValue):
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
            note = f"this file never calls `{function.__name__}`, so its arguments are unknown"
            result = evaluator.call(function, (), {"*": Unknown((RelatedInfo(note, function.span),))})
            if function.facts.is_generator:
                items(evaluator, result)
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
