"""Evaluates expressions."""

import ast
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar
from weakref import WeakKeyDictionary

from vpto_frontend.definitions import MISSING, UNKNOWN
from vpto_frontend.diagnostics import Diagnostic, Span, closest_matches, span_of, unknown_name_error
from vpto_frontend.evaluation import operators
from vpto_frontend.evaluation.attributes import attribute, attribute_names, describe_owner, load_attribute
from vpto_frontend.evaluation.builtins import CONSTRUCTORS, any_or_all, make_dict
from vpto_frontend.evaluation.code_facts import CodeFacts
from vpto_frontend.evaluation.context import EvalContext, UserException, join
from vpto_frontend.evaluation.escapes import overwritten_variable
from vpto_frontend.evaluation.formatting import format_value
from vpto_frontend.evaluation.iteration import UnknownItems, check_iterable, items, iterate, lazy
from vpto_frontend.evaluation.sizes import check_size
from vpto_frontend.evaluation.stdlib import BUILTINS
from vpto_frontend.evaluation.unknown import ATOMS, Unknown, as_unknown
from vpto_frontend.evaluation.values import BUILTIN_NAMES, MAYBE_UNBOUND, Code, FunctionValue, GlobalsValue, Scope
from vpto_frontend.prelude import DECORATOR_NAMES
from vpto_frontend.syntax import utf8_width

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
# The facts of each function's body, keyed by its parameter list, to which they hold no reference.
_FUNCTION_FACTS: WeakKeyDictionary[ast.arguments, CodeFacts] = WeakKeyDictionary()
# The attributes of a function or a frame that may be this module's globals.
_NAMESPACE_ATTRIBUTES = ("__globals__", "f_globals", "f_locals")


class ExprEvaluator(EvalContext):
    @abstractmethod
    def assign(self, target: ast.expr, value: object, scope: Scope) -> None: ...

    def evaluate(self, node: ast.expr, scope: Scope) -> Any:
        """Return the node's value. A rule returns UNKNOWN to derive an `Unknown` from its operands."""
        self.charge(1)
        rule, operands = self._EXPRESSIONS.get(type(node)), self.operands
        first = len(operands)
        try:
            value = rule(self, node, scope) if rule else UNKNOWN
        except UserException as raised:
            value = self.recover(raised, node, scope)
        if value is UNKNOWN:
            self.site = node, scope
            value = self.derive(operands[first:])
        del operands[first:]
        if type(value) not in ATOMS:
            operands.append(value := self.current(value))
        return value

    def facts_of(self, node: ast.AST, compute: Callable[[], CodeFacts]) -> CodeFacts:
        if node not in self.facts:
            self.facts[node] = compute()
        return self.facts[node]

    def function(self, node: ast.FunctionDef, scope: Scope) -> FunctionValue:
        given = node.args
        positional = [*given.posonlyargs, *given.args]
        self.charge(len(positional) + len(given.kwonlyargs))
        optional = [*positional[len(positional) - len(given.defaults) :], *given.kwonlyargs]
        pairs = zip(optional, [*given.defaults, *given.kw_defaults], strict=True)
        if scope.is_capturable:
            self.track(scope.variables)
        defaults = {name.arg: self.evaluate(default, scope) for name, default in pairs if default}
        if given not in _FUNCTION_FACTS:
            _FUNCTION_FACTS[given] = CodeFacts(node.body, [each.arg for each in _parameters(given)])
        return FunctionValue(node, scope, self.track(defaults), _FUNCTION_FACTS[given])

    def _constant(self, node: ast.Constant, _: Scope) -> object:
        return UNKNOWN if node.value is ... else node.value if type(node.value) is str else self.track(node.value)

    def _name(self, node: ast.Name, scope: Scope) -> object:
        name = node.id
        value = scope.get(name)
        if self.foreign_writes and (cause := overwritten_variable(self.foreign_writes, scope, name)):
            return self.derive([cause], (value,))
        if self.try_blocks and (cause := as_unknown(scope.get(MAYBE_UNBOUND + name)) or as_unknown(value)):
            self.may_raise(cause)
        if value is not MISSING:
            return value
        if name in BUILTINS:
            return BUILTINS[name]
        if name in BUILTIN_NAMES:
            self.site = node, scope
            return Unknown(self.explain(f"`{name}` is not evaluated").notes, qualified_name=name)
        if (value := scope.undefined()) is not MISSING or self.speculation:
            return self.derive([value]) if isinstance(value, Unknown) else UNKNOWN
        message, span = f"`{name}` is not defined", span_of(node, scope.chunk.anchor)
        diagnostic = self.unknown_name_error("undefined-name", message, span, name, list(scope.names()))
        raise UserException(NameError(message), diagnostic._replace(found=(name,)))

    def unknown_name_error(self, code: str, message: str, span: Span, name: str, candidates: list[str]) -> Diagnostic:
        """Build the error, and charge the budget for the slow search for similar names."""
        self.charge(min(len(candidates), 1000))
        return unknown_name_error(code, message, span, name, candidates)

    def _attribute(self, node: ast.Attribute, scope: Scope) -> object:
        return self.attribute_of(self.evaluate(node.value, scope), node, scope)

    def attribute_of(self, owner: object, node: ast.Attribute, scope: Scope) -> object:
        self.site = node, scope
        value = load_attribute(self, owner, node.attr)
        if node.attr in _NAMESPACE_ATTRIBUTES and isinstance(value, Unknown):
            return value.aliasing(value, GlobalsValue(scope.module))
        if value is not MISSING or self.speculation:
            return UNKNOWN if value is MISSING else value
        span, names = span_of(node, scope.chunk.anchor), list(attribute_names(owner))
        span = span._replace(line=span.end_line, column=max(span.end_column - utf8_width(node.attr), 0))
        message = f"{describe_owner(owner)} has no `{node.attr}`"
        diagnostic = self.unknown_name_error("unknown-name", message, span, node.attr, names)
        unknown = self.recover(UserException(AttributeError(message), diagnostic), node, scope)
        # Continue with the intended decorator, so that a kernel under a misspelt one is still checked.
        nearest = closest_matches(node.attr, DECORATOR_NAMES)
        intended = attribute(owner, nearest[0]) if len(nearest) == 1 else MISSING
        return unknown if intended is MISSING else intended

    def _subscript(self, node: ast.Subscript, scope: Scope) -> object:
        container, key = self.evaluate(node.value, scope), self.key(node.slice, scope)
        self.site = node, scope
        if isinstance(container, Unknown) and container.qualified_name == "sys.modules":
            # `sys.modules[__name__]` is this module.
            is_own = key == scope.module.get("__name__")
            return container.aliasing(GlobalsValue(scope.module)) if is_own else UNKNOWN
        if self.observation is not None and isinstance(container, dict):
            found = operators.compare(self, ast.In, key, container)
            self.trace_compare(key, "in", container, found, span_of(node, scope.chunk.anchor))
        return operators.subscript(self, container, key)

    def key(self, node: ast.expr, scope: Scope) -> object:
        """Evaluate a subscript. Only this creates slices, since `measure` does not look inside them."""
        if not isinstance(node, ast.Slice):
            return self.evaluate(node, scope)
        return slice(*(part and self.evaluate(part, scope) for part in (node.lower, node.upper, node.step)))

    def _elements(self, nodes: list[ast.expr], scope: Scope) -> list[Any] | None:
        members: list[Any] = []
        is_known = True
        self.allow_items(nodes)
        for node in nodes:
            if isinstance(node, ast.Starred):
                spread = items(self, self.evaluate(node.value, scope))
                members += spread or ()
                self.operands.append(tuple(spread or ()))
                is_known &= spread is not None
            else:
                members.append(self.evaluate(node, scope))
        return members if is_known else None

    def _display(self, node: ast.Tuple | ast.List | ast.Set, scope: Scope) -> object:
        members = self._elements(node.elts, scope)
        if members is None:
            return UNKNOWN
        if isinstance(node, ast.Set):
            return self.call_python(CONSTRUCTORS[set], self, members)
        return self.track(members if isinstance(node, ast.List) else tuple(members))

    def _dict(self, node: ast.Dict, scope: Scope) -> object:
        pairs: list[object] = []
        is_known = True
        self.allow_items(node.keys)
        for key, value in zip(node.keys, node.values, strict=True):
            if key:
                pairs.append((self.evaluate(key, scope), self.evaluate(value, scope)))
            else:
                spread = self.evaluate(value, scope)
                pairs += spread.items() if isinstance(spread, dict) else ()
                is_known &= isinstance(spread, dict)
                check_size(len(pairs))
        return self.call_python(make_dict, self, pairs) if is_known else UNKNOWN

    def _comprehension(self, node: Comprehension, scope: Scope) -> object:
        first = self.evaluate(node.generators[0].iter, scope)
        check_iterable(first)
        # `:=` binds in the enclosing scope.
        inner = Scope(scope.module, scope.chunk, {}, scope.closure(), enclosing=scope.enclosing or scope)
        inner.caller = scope.caller
        if isinstance(node, ast.GeneratorExp):
            code = Code(_comprehension_facts(node, 0), inner)
            return lazy(self, lambda consumer: consumer._generate_lazily(node, first, inner), first, code)
        results = list(self._generate(node, 0, first, inner))
        if causes := [result.cause for result in results if isinstance(result, UnknownItems)]:
            return causes[0].aliasing(*causes, *(each for each in results if not isinstance(each, UnknownItems)))
        if isinstance(node, ast.ListComp):
            return self.track(results)
        return self.call_python(CONSTRUCTORS[dict if isinstance(node, ast.DictComp) else set], self, results)

    def _generate_lazily(self, node: ast.GeneratorExp, first: object, scope: Scope) -> Iterator[object]:
        if self.facts_of(node, lambda: CodeFacts([node.elt, *node.generators[0].ifs, *node.generators[1:]])).bindings:
            raise UnknownItems(self._widen_walruses(node, self.explain("`:=` in a generator is not evaluated"), scope))
        results = self._generate(node, 0, first, scope)
        for result in results:
            if isinstance(result, UnknownItems):
                with self.speculating(result.cause):  # The rest may define kernels.
                    rest = [each.cause if isinstance(each, UnknownItems) else each for each in results]
                raise UnknownItems(result.cause.aliasing(result.cause, *rest))
            yield result

    def _generate(self, node: Comprehension, level: int, iterable: object, scope: Scope) -> Iterator[object]:
        """Yield the results of one `for` clause. An `UnknownItems` among them stands for any number of results."""
        clause, first = node.generators[level], len(self.operands)
        self.allow_items(iterable)
        try:
            for member in iterate(self, iterable):
                self.charge(1)
                self.assign(clause.target, member, scope)
                tests = (self.evaluate(test, scope) for test in clause.ifs)
                passed = any_or_all(self, tests, stop_on=False) if clause.ifs else True
                if passed is True:
                    yield from self._generate_body(node, level + 1, scope)
                elif isinstance(passed, Unknown):
                    yield self._speculate_body(node, level + 1, passed, scope)
                if not isinstance(node, ast.GeneratorExp):
                    del self.operands[first:]
        except UnknownItems as stop:
            cause = stop.cause
            self.assign(clause.target, cause, scope)
            self.escape(self._widen_walruses(node, cause, scope), [Code(_comprehension_facts(node, level), scope)])
            for member in (cause,) if stop.members is None else stop.members:
                with self.speculating(cause):
                    self.assign(clause.target, member, scope)
                yield self._speculate_body(node, level + 1, cause, scope)
            self.assign(clause.target, cause, scope)

    def _widen_walruses(self, node: Comprehension, cause: Unknown, scope: Scope) -> Unknown:
        with self.speculating(cause):
            for part in ast.walk(node):
                if isinstance(part, ast.NamedExpr):
                    self._assign_named(part.target, cause, scope)
        return cause

    def _speculate_body(self, node: Comprehension, level: int, cause: Unknown, scope: Scope) -> UnknownItems:
        """Evaluate results that Python may skip, since they may define kernels."""
        with self.speculating(cause):
            results = [
                it.cause if isinstance(it, UnknownItems) else it for it in self._generate_body(node, level, scope)
            ]
        return UnknownItems(cause.aliasing(*results))

    def _generate_body(self, node: Comprehension, level: int, scope: Scope) -> Iterator[object]:
        if level < len(node.generators):
            yield from self._generate(node, level, self.evaluate(node.generators[level].iter, scope), scope)
        elif isinstance(node, ast.DictComp):
            yield self.evaluate(node.key, scope), self.evaluate(node.value, scope)
        else:
            yield self.evaluate(node.elt, scope)

    def _binary(self, node: ast.BinOp, scope: Scope) -> object:
        left, right = self.evaluate(node.left, scope), self.evaluate(node.right, scope)
        self.site = node, scope
        return self.apply_binary(type(node.op), left, right)

    def _unary(self, node: ast.UnaryOp, scope: Scope) -> object:
        return self.apply_unary(type(node.op), self.evaluate(node.operand, scope))

    def apply_unary(self, kind: type, value: object) -> object:
        if isinstance(value, Unknown | GlobalsValue):
            return self.derive([value], ())
        return not value if kind is ast.Not else self.call_python(operators.UNARY[kind], value)

    # Methods, so that the debugger's evaluator can extend them.
    apply_binary = operators.binary
    apply_comparison = operators.compare

    def _boolean(self, node: ast.BoolOp, scope: Scope) -> object:
        value: object = UNKNOWN
        for index, operand in enumerate(node.values, 1):
            value = self.evaluate(operand, scope)
            if isinstance(value, Unknown) and index < len(node.values):
                cause = self.derive([value], ())
                return cause.aliasing(value, *self._speculate_operands(node.values[index:], cause, scope))
            if bool(value) is isinstance(node.op, ast.Or):
                break
        return value

    def _conditional(self, node: ast.IfExp, scope: Scope) -> object:
        condition = self.evaluate(node.test, scope)
        if isinstance(condition, Unknown):
            cause = self.derive([condition], ())
            return join(self._speculate_operands([node.body, node.orelse], cause, scope), cause)
        return self.evaluate(node.body if condition else node.orelse, scope)

    def _speculate_operands(self, nodes: Iterable[ast.expr], cause: Unknown, scope: Scope) -> list[object]:
        """Speculatively evaluate operands that may be skipped at run time, since they may define kernels."""
        results = []
        for node in nodes:
            with self.speculating(cause):
                results.append(self.evaluate(node, scope))
        return results

    def _compare(self, node: ast.Compare, scope: Scope) -> object:
        left, outcome = self.evaluate(node.left, scope), None
        for index, (operator, comparator) in enumerate(zip(node.ops, node.comparators, strict=True)):
            right = self.evaluate(comparator, scope)
            self.site = node, scope
            outcome = self.apply_comparison(type(operator), left, right)
            if self.observation is not None:
                symbol = operators.COMPARISONS[type(operator)][0]
                self.trace_compare(left, symbol, right, outcome, span_of(node, scope.chunk.anchor))
            if isinstance(outcome, Unknown):
                self._speculate_operands(node.comparators[index + 1 :], outcome, scope)
                break
            if index + 1 < len(node.ops) and not outcome:
                break
            left = right
        return outcome

    def _f_string(self, node: ast.JoinedStr, scope: Scope) -> object:
        parts = [self.evaluate(part, scope) for part in node.values]
        return self.track("".join(parts)) if self.is_known(parts) else UNKNOWN

    def _formatted(self, node: ast.FormattedValue, scope: Scope) -> object:
        value = self.evaluate(node.value, scope)
        specification = self.evaluate(node.format_spec, scope) if node.format_spec else ""
        self.site = node, scope
        return format_value(self, value, specification, chr(node.conversion) if node.conversion > 0 else None)

    def _named_expression(self, node: ast.NamedExpr, scope: Scope) -> object:
        value = self.evaluate(node.value, scope)
        self._assign_named(node.target, value, scope)
        return value

    def _assign_named(self, target: ast.Name, value: object, scope: Scope) -> None:
        owner = scope.enclosing or scope
        if cause := self.condition_on():  # No statement merges the paths through an expression.
            value = cause.aliasing(owner.get(target.id), value)
        self.assign(target, value, owner)

    def _lambda(self, node: ast.Lambda, scope: Scope) -> object:
        body = ast.copy_location(ast.Return(node.body), node.body)
        function: Any = ast.FunctionDef  # Its fields differ between versions of Python.
        return self.function(ast.copy_location(function("<lambda>", node.args, [body], []), node), scope)

    def _call(self, node: ast.Call, scope: Scope) -> object:
        callee, first = self.evaluate(node.func, scope), len(self.operands)
        arguments = self._elements(node.args, scope)
        spread = self.cause_in(*self.operands[first:]).aliasing(*self.operands[first:]) if arguments is None else None
        keywords = self._keywords(node, scope)
        self.site = self.call_site = (node, scope)
        return self.call(callee, arguments or (), keywords | {"*": spread} if spread else keywords)

    def _keywords(self, node: ast.Call, scope: Scope) -> dict[str, object]:
        """Evaluate the keyword arguments. The keys `*` and `**` mark an unknown `*args` and `**kwargs`."""
        keywords: dict[str, object] = {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value, scope)
            if not (keyword.arg or isinstance(value, dict)):
                keywords["**"] = self.derive([value], (value, keywords.get("**")))
                continue
            given = {keyword.arg: value} if keyword.arg else value
            self.charge(len(given))
            for name, argument in given.items():
                if not isinstance(name, str):
                    raise UserException(TypeError("keywords must be strings"))
                if name in keywords:
                    self.recover(UserException(TypeError(f"the argument `{name}` is given twice")), keyword, scope)
                keywords.setdefault(name, argument)
        return keywords

    _EXPRESSIONS: ClassVar[dict[type, Callable[[Any, Any, Scope], object]]] = {
        ast.Constant: _constant,
        ast.Name: _name,
        ast.Attribute: _attribute,
        ast.Subscript: _subscript,
        ast.Dict: _dict,
        ast.BinOp: _binary,
        ast.UnaryOp: _unary,
        ast.BoolOp: _boolean,
        ast.IfExp: _conditional,
        ast.Compare: _compare,
        ast.JoinedStr: _f_string,
        ast.FormattedValue: _formatted,
        ast.NamedExpr: _named_expression,
        ast.Lambda: _lambda,
        ast.Call: _call,
        **dict.fromkeys((ast.Tuple, ast.List, ast.Set), _display),
        **dict.fromkeys((ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), _comprehension),
    }


def _parameters(given: ast.arguments) -> list[ast.arg]:
    return [*given.posonlyargs, *given.args, *given.kwonlyargs, *filter(None, (given.vararg, given.kwarg))]


def _comprehension_facts(node: Comprehension, level: int) -> CodeFacts:
    """Return the facts of what one `for` clause repeats."""
    results = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
    return CodeFacts([*node.generators[level].ifs, *node.generators[level + 1 :], *results])
