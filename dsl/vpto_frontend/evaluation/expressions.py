"""Evaluates expressions."""

import ast
from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import Any, ClassVar

from vpto_frontend.definitions import MISSING, UNKNOWN
from vpto_frontend.diagnostics import Diagnostic, Span, closest_matches, span_of, unknown_name_error
from vpto_frontend.evaluation import operators
from vpto_frontend.evaluation.attributes import attribute, attribute_names, describe_owner
from vpto_frontend.evaluation.builtins import CONSTRUCTORS, any_or_all, make_dict
from vpto_frontend.evaluation.context import EvalContext, UserException, truth
from vpto_frontend.evaluation.formatting import format_value
from vpto_frontend.evaluation.sizes import MUTABLE, check_size, is_marked_unknown
from vpto_frontend.evaluation.stdlib import BUILTINS
from vpto_frontend.evaluation.values import BUILTIN_NAMES, EagerIterator, FunctionValue, Scope
from vpto_frontend.prelude import DECORATOR_NAMES
from vpto_frontend.syntax import utf8_width

Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
# Marks an unknown number of items in the results of a comprehension.
_UNKNOWN_ITEMS = object()
_SHORT_CIRCUITS = ((BUILTINS["any"], True), (BUILTINS["all"], False))


class ExprEvaluator(EvalContext):
    @abstractmethod
    def assign(self, target: ast.expr, value: object, scope: Scope) -> None: ...

    def evaluate(self, node: ast.expr, scope: Scope) -> Any:
        self.charge(1)
        rule = self._EXPRESSIONS.get(type(node))
        try:
            value = rule(self, node, scope) if rule else UNKNOWN
        except UserException as raised:
            return self.recover(raised, node, scope)
        return UNKNOWN if isinstance(value, MUTABLE) and is_marked_unknown(value) else value

    def function(self, node: ast.FunctionDef, scope: Scope) -> FunctionValue:
        given = node.args
        positional = [*given.posonlyargs, *given.args]
        self.charge(len(positional) + len(given.kwonlyargs))
        optional = [*positional[len(positional) - len(given.defaults) :], *given.kwonlyargs]
        pairs = zip(optional, [*given.defaults, *given.kw_defaults], strict=True)
        if scope.is_capturable:
            self.track(scope.variables)
        defaults = {name.arg: self.evaluate(default, scope) for name, default in pairs if default}
        return FunctionValue(node, scope, defaults)

    def _constant(self, node: ast.Constant, _: Scope) -> object:
        return UNKNOWN if node.value is ... else node.value if type(node.value) is str else self.track(node.value)

    def _name(self, node: ast.Name, scope: Scope) -> object:
        name = node.id
        value = scope.get(name)
        if value is MISSING:
            value = BUILTINS.get(name, UNKNOWN) if name in BUILTIN_NAMES else scope.undefined()
        if value is not MISSING or self.speculation_depth:
            return UNKNOWN if value is MISSING else value
        message, span = f"`{name}` is not defined", span_of(node, scope.chunk.anchor)
        diagnostic = self.unknown_name_error("undefined-name", message, span, name, list(scope.names()))
        raise UserException(NameError(message), diagnostic._replace(found=(name,)))

    def unknown_name_error(self, code: str, message: str, span: Span, name: str, candidates: list[str]) -> Diagnostic:
        """Build the error, and charge the budget for the slow search for similar names."""
        self.charge(min(len(candidates), 1000))
        return unknown_name_error(code, message, span, name, candidates)

    def _attribute(self, node: ast.Attribute, scope: Scope) -> object:
        owner = self.evaluate(node.value, scope)
        value = self.call_python(attribute, owner, node.attr)
        if value is not MISSING or self.speculation_depth:
            return UNKNOWN if value is MISSING else value
        span, names = span_of(node, scope.chunk.anchor), list(attribute_names(owner))
        span = span._replace(line=span.end_line, column=max(span.end_column - utf8_width(node.attr), 0))
        message = f"{describe_owner(owner)} has no `{node.attr}`"
        diagnostic = self.unknown_name_error("unknown-name", message, span, node.attr, names)
        self.recover(UserException(AttributeError(message), diagnostic), node, scope)
        # Continue with the intended decorator, so that a kernel under a misspelt one is still checked.
        nearest = closest_matches(node.attr, DECORATOR_NAMES)
        intended = attribute(owner, nearest[0]) if len(nearest) == 1 else MISSING
        return UNKNOWN if intended is MISSING else intended

    def _subscript(self, node: ast.Subscript, scope: Scope) -> object:
        container, key = self.evaluate(node.value, scope), self.key(node.slice, scope)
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
        for node in nodes:
            if isinstance(node, ast.Starred):
                spread = self.items(self.evaluate(node.value, scope))
                members += spread or ()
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
        for key, value in zip(node.keys, node.values, strict=True):
            if key:
                pairs.append((self.evaluate(key, scope), self.evaluate(value, scope)))
            else:
                spread = self.evaluate(value, scope)
                pairs += spread.items() if isinstance(spread, dict) else [UNKNOWN]
                check_size(len(pairs))
        return self.call_python(make_dict, self, pairs)

    def _comprehension(self, node: Comprehension, scope: Scope) -> object:
        results = list(self._comprehension_items(node, scope))
        if any(result is _UNKNOWN_ITEMS for result in results):
            return UNKNOWN
        if isinstance(node, ast.DictComp | ast.SetComp):
            return self.call_python(CONSTRUCTORS[dict if isinstance(node, ast.DictComp) else set], self, results)
        return self.track(results if isinstance(node, ast.ListComp) else EagerIterator(results))

    def _comprehension_items(self, node: Comprehension, scope: Scope) -> Iterator[object]:
        first = self.evaluate(node.generators[0].iter, scope)
        # `:=` binds in the enclosing scope.
        inner = Scope(scope.module, scope.chunk, {}, scope.closure(), enclosing=scope.enclosing or scope)
        return self._generate(node, 0, first, inner)

    def _generate(self, node: Comprehension, level: int, iterable: object, scope: Scope) -> Iterator[object]:
        clause, members = node.generators[level], self.iterate(iterable)
        for member in (UNKNOWN,) if members is None else members:
            self.charge(1)
            self.assign(clause.target, member, scope)
            passed = any_or_all(self, (self.evaluate(test, scope) for test in clause.ifs), stop_on=False)
            if passed is True and members is not None:
                yield from self._generate_body(node, level + 1, scope)
            elif passed is not False:
                with self.speculating():  # It may define kernels.
                    list(self._generate_body(node, level + 1, scope))
                yield _UNKNOWN_ITEMS

    def _generate_body(self, node: Comprehension, level: int, scope: Scope) -> Iterator[object]:
        if level < len(node.generators):
            yield from self._generate(node, level, self.evaluate(node.generators[level].iter, scope), scope)
        elif isinstance(node, ast.DictComp):
            yield self.evaluate(node.key, scope), self.evaluate(node.value, scope)
        else:
            yield self.evaluate(node.elt, scope)

    def _binary(self, node: ast.BinOp, scope: Scope) -> object:
        return operators.binary(self, type(node.op), self.evaluate(node.left, scope), self.evaluate(node.right, scope))

    def _unary(self, node: ast.UnaryOp, scope: Scope) -> object:
        value = self.evaluate(node.operand, scope)
        if value is UNKNOWN:
            return UNKNOWN
        return not value if isinstance(node.op, ast.Not) else self.call_python(operators.UNARY[type(node.op)], value)

    def _boolean(self, node: ast.BoolOp, scope: Scope) -> object:
        value: object = UNKNOWN
        for index, operand in enumerate(node.values):
            value = self.evaluate(operand, scope)
            if value is UNKNOWN:
                return self._speculate_operands(node.values[index + 1 :], scope)
            if bool(value) is isinstance(node.op, ast.Or):
                break
        return value

    def _conditional(self, node: ast.IfExp, scope: Scope) -> object:
        condition = truth(self.evaluate(node.test, scope))
        if condition is None:
            return self._speculate_operands([node.body, node.orelse], scope)
        return self.evaluate(node.body if condition else node.orelse, scope)

    def _speculate_operands(self, nodes: list[ast.expr], scope: Scope) -> object:
        """Speculatively evaluate operands that may be skipped at run time, since they may define kernels."""
        with self.speculating():
            for node in nodes:
                self.evaluate(node, scope)
        return UNKNOWN

    def _compare(self, node: ast.Compare, scope: Scope) -> object:
        left, outcome = self.evaluate(node.left, scope), UNKNOWN
        for index, (operator, comparator) in enumerate(zip(node.ops, node.comparators, strict=True)):
            right = self.evaluate(comparator, scope)
            outcome = operators.compare(self, type(operator), left, right)
            if self.observation is not None:
                symbol = operators.COMPARISONS[type(operator)][0]
                self.trace_compare(left, symbol, right, outcome, span_of(node, scope.chunk.anchor))
            if outcome is UNKNOWN:
                return self._speculate_operands(node.comparators[index + 1 :], scope)
            if not outcome:
                break
            left = right
        return outcome

    def _f_string(self, node: ast.JoinedStr, scope: Scope) -> object:
        parts = [self.evaluate(part, scope) for part in node.values]
        return self.track("".join(parts)) if self.is_known(parts) else UNKNOWN

    def _formatted(self, node: ast.FormattedValue, scope: Scope) -> object:
        value = self.evaluate(node.value, scope)
        specification = self.evaluate(node.format_spec, scope) if node.format_spec else ""
        return format_value(self, value, specification, chr(node.conversion) if node.conversion > 0 else None)

    def _named_expression(self, node: ast.NamedExpr, scope: Scope) -> object:
        value = self.evaluate(node.value, scope)
        self.assign(node.target, UNKNOWN if self.speculation_depth else value, scope.enclosing or scope)
        return value

    def _lambda(self, node: ast.Lambda, scope: Scope) -> object:
        body = ast.copy_location(ast.Return(node.body), node.body)
        function: Any = ast.FunctionDef  # Its fields differ between versions of Python.
        return self.function(ast.copy_location(function("<lambda>", node.args, [body], []), node), scope)

    def _yield(self, node: ast.Yield | ast.YieldFrom, scope: Scope) -> None:
        value = self.evaluate(node.value, scope) if node.value else None
        members = [value] if isinstance(node, ast.Yield) else self.items(value)
        if scope.yielded is not None and self.try_mutate(scope.yielded, is_known=members is not None):
            scope.yielded += members or ()

    def _call(self, node: ast.Call, scope: Scope) -> object:
        callee = self.evaluate(node.func, scope)
        for function, stop_on in _SHORT_CIRCUITS:
            if callee is function and len(node.args) == 1 and isinstance(node.args[0], ast.GeneratorExp):
                items = self._comprehension_items(node.args[0], scope)
                return any_or_all(self, (UNKNOWN if item is _UNKNOWN_ITEMS else item for item in items), stop_on)
        arguments = self._elements(node.args, scope)
        keywords = self._keywords(node, scope)
        self.call_site = (node, scope)
        if arguments is None:
            arguments, keywords["*"] = [], UNKNOWN
        return self.call(callee, arguments, keywords)

    def _keywords(self, node: ast.Call, scope: Scope) -> dict[str, object]:
        """Evaluate the keyword arguments. The key `**` marks an unknown `**kwargs`."""
        keywords: dict[str, object] = {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value, scope)
            given = {keyword.arg: value} if keyword.arg else value if isinstance(value, dict) else {"**": UNKNOWN}
            self.charge(len(given))
            for name, argument in given.items():
                if not isinstance(name, str):
                    raise UserException(TypeError("keywords must be strings"))
                if name in keywords and name != "**":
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
        **dict.fromkeys((ast.Yield, ast.YieldFrom), _yield),
        **dict.fromkeys((ast.Tuple, ast.List, ast.Set), _display),
        **dict.fromkeys((ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), _comprehension),
    }
