"""Evaluates the debugger's expressions, in which names may stand for the values of a running kernel."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import FunctionType
from typing import Any, ClassVar

from vpto_frontend.definitions import MISSING, UNKNOWN, Namespace
from vpto_frontend.diagnostics import RelatedInfo, Span, show_value
from vpto_frontend.evaluation import operators
from vpto_frontend.evaluation.context import UserException
from vpto_frontend.evaluation.interpreter import Evaluator
from vpto_frontend.evaluation.iteration import items
from vpto_frontend.evaluation.sizes import ModelValue, measure
from vpto_frontend.evaluation.stdlib import BUILTINS, MODULES
from vpto_frontend.evaluation.unknown import Unknown
from vpto_frontend.evaluation.values import (
    Arguments,
    BuiltinFunction,
    Callee,
    DictView,
    Keywords,
    LazyIterator,
    ModuleScope,
    ModuleValue,
    Scope,
)  # fmt: skip
from vpto_frontend.language import ScalarType
from vpto_frontend.limits import CALL_DEPTH, WATCH_LENGTH, WATCH_STEPS, LimitExceeded
from vpto_frontend.ops import Op
from vpto_frontend.syntax import Chunk, nodes_in, parse

Charge = Callable[[int], None]

_MATH = ModuleValue("math", None, MODULES["math"], RelatedInfo("", Span("", 1, 0, 1, 0)), is_complete=False)
_MAX_QUOTED_LENGTH = 80
_UNHELPFUL_BUILTINS = ("classmethod", "eval", "exec", "globals", "locals", "property", "staticmethod", "super", "vars")


class ExpressionError(Exception):
    """An expression cannot be parsed or evaluated. The message is for the user."""


class RuntimeValue(ModelValue, ABC):
    """A value of a running kernel. Where it does not implement an operation, its `to_python` stands for it."""

    @abstractmethod
    def to_python(self, charge: Charge) -> object:
        """Return a number or nested tuples of numbers. `charge` takes steps from the budget."""

    def attributes(self) -> Mapping[str, object]:
        """Return the attributes. A function among them is a method without parameters."""
        return {}

    def subscript(self, key: object, charge: Charge) -> object:
        """A key is a tuple, a slice, or any value."""
        raise ExpressionError(f"{show_value(self.to_python(charge))} cannot be indexed")

    def apply(self, operation: type | str, operands: Sequence[Any], charge: Charge) -> object:
        """Apply an operator, given by its class in `ast`, or a built-in function, given by its name.

        This value is one of the operands. Return `NotImplemented` to have Python's operation applied instead.
        """
        return NotImplemented


class Environment(ABC):
    """The names that an expression sees."""

    # The non-local names of the function, through which its module's functions are called.
    namespace: Namespace

    @abstractmethod
    def lookup(self, name: str) -> object:
        """Return a name's value, or MISSING."""

    @abstractmethod
    def names(self) -> Iterable[str]: ...

    @abstractmethod
    def call(self, callee: Op | ScalarType, arguments: Sequence[object]) -> object:
        """Call an op or a cast."""


class Expression:
    """A parsed expression, which can be evaluated many times. Both steps raise `ExpressionError`."""

    def __init__(self, text: str) -> None:
        if len(text) > WATCH_LENGTH.maximum:
            raise ExpressionError(WATCH_LENGTH.message)
        self.text = text.strip()
        self._chunk = Chunk("", self.text)
        match parse(self.text) if self._chunk.is_broken else self._chunk.body:
            case [ast.Expr(node)]:
                self.node = node
            case []:
                raise ExpressionError("the expression is empty")
            case [ast.Assign() | ast.AugAssign()]:
                raise ExpressionError("the debugger cannot assign to a variable; to compare, write `==`")
            case list():
                raise ExpressionError("expected one expression, found a statement")
            case error:
                raise ExpressionError(f"syntax error: {error.message}")
        self._operands = frozenset(_runtime_operands(self.node))

    def evaluate(self, environment: Environment) -> object:
        """Return the value. Any side effects on the module's values are undone."""
        evaluator = _WatchEvaluator(self._chunk, self._operands, environment)
        if isinstance(environment.namespace, Scope):
            evaluator.enter(environment.namespace.module)
        try:
            result = evaluator.evaluate(self.node, Scope(_Globals(environment), self._chunk, {}))
            if isinstance(result, LazyIterator | DictView):
                result = items(evaluator, result)
                if result is None:
                    raise _not_evaluated(self.node)
            measure(result)  # Whoever shows it must not meet a cycle.
            return result
        except UserException as raised:
            if raised.diagnostic and raised.diagnostic.code != "evaluation":
                raise ExpressionError(raised.diagnostic.message) from None
            error_type, detail = type(raised.error).__name__, str(raised.error)[:200]
            raise ExpressionError(f"{error_type}: {detail}" if detail else error_type) from None
        except (LimitExceeded, RecursionError) as error:
            raise ExpressionError((error.limit if isinstance(error, LimitExceeded) else CALL_DEPTH).message) from None
        finally:
            evaluator.undo_log.swap()


def builtin_names() -> list[str]:
    """Return the names that any expression can use, for completion."""
    return [*(name for name in BUILTINS if name.islower() and name not in _UNHELPFUL_BUILTINS), "math"]


def _runtime_operands(root: ast.expr) -> Iterable[ast.AST]:
    """Yield the nodes whose value may stay a `RuntimeValue`. Any other node's is converted to Python's."""
    results = [root]
    for node in results:
        match node:
            case ast.Tuple(parts) | ast.List(parts):
                results += parts
            case ast.ListComp(part):
                results.append(part)
            case ast.IfExp(_, first, second):
                results += (first, second)
    yield from results
    for parent in nodes_in(root):
        match parent:
            case ast.Attribute(first) | ast.UnaryOp(_, first) | ast.IfExp(first):
                yield first
            case ast.Subscript(first, second) | ast.BinOp(first, _, second):
                yield from (first, second)
            case ast.Compare(first, _, parts):
                yield from (first, *parts)
            case ast.Call(_, parts) | ast.BoolOp(_, parts) | ast.comprehension(ifs=parts):
                yield from parts


def _not_evaluated(node: ast.expr) -> ExpressionError:
    text = ast.unparse(node)
    quoted = text if len(text) <= _MAX_QUOTED_LENGTH else f"{text[:_MAX_QUOTED_LENGTH]}..."
    return ExpressionError(f"`{quoted}` cannot be evaluated without running Python")


class _Globals(ModuleScope):
    path = ""

    def __init__(self, environment: Environment) -> None:
        self._environment, self.constants = environment, {}

    def get(self, name: str) -> object:
        value = self._environment.lookup(name) if name.isidentifier() else MISSING
        return _MATH if value is MISSING and name == "math" else value

    def names(self) -> Iterable[str]:
        return [*self._environment.names(), *builtin_names()]

    def outdated(self, scope: Scope, name: str) -> None:
        return None

    def suggestions(self, requester: Chunk) -> Iterable[str]:
        return self.names()

    def invoke(self, callee: Callee, arguments: Arguments, keywords: Keywords) -> object:
        return UNKNOWN


class _WatchEvaluator(Evaluator):
    """Gives a `RuntimeValue` the operations on it, so that the rest of the evaluator never meets one."""

    def __init__(self, chunk: Chunk, runtime_operands: frozenset[ast.AST], environment: Environment) -> None:
        super().__init__(WATCH_STEPS.maximum, limit=WATCH_STEPS)
        self.caught = (BaseException,)
        self._chunk, self._runtime_operands, self._environment = chunk, runtime_operands, environment

    def evaluate(self, node: ast.expr, scope: Scope) -> Any:
        value = super().evaluate(node, scope)
        if isinstance(value, RuntimeValue):
            return value if node in self._runtime_operands else value.to_python(self.charge)
        # In the module's own functions, an unknown value may not matter to the result.
        if isinstance(value, Unknown) and scope.chunk is self._chunk:
            raise _not_evaluated(node)
        return value

    def _plain(self, value: object) -> object:
        return value.to_python(self.charge) if isinstance(value, RuntimeValue) else value

    def _apply(self, operation: type | str, *operands: object) -> object:
        for operand in operands:
            if not isinstance(operand, RuntimeValue):
                continue
            if (result := operand.apply(operation, operands, self.charge)) is not NotImplemented:
                return result
        return NotImplemented

    def attribute_of(self, owner: object, node: ast.Attribute, scope: Scope) -> object:
        if not isinstance(owner, RuntimeValue):
            return super().attribute_of(owner, node, scope)
        attributes = owner.attributes()
        if isinstance(value := attributes.get(node.attr, MISSING), FunctionType):
            return BuiltinFunction(node.attr, lambda _: value())
        if value is not MISSING:
            return value
        if not attributes:
            return super().attribute_of(self._plain(owner), node, scope)
        raise ExpressionError(f"`{ast.unparse(node.value)}` has no `{node.attr}`; it has {', '.join(attributes)}")

    def _subscript(self, node: ast.Subscript, scope: Scope) -> object:
        container = self.evaluate(node.value, scope)
        if not isinstance(container, RuntimeValue):
            key = self._plain(self.key(node.slice, scope))
            self.site = node, scope
            return operators.subscript(self, container, key)
        if isinstance(node.slice, ast.Tuple):
            return container.subscript(tuple([self.key(part, scope) for part in node.slice.elts]), self.charge)
        return container.subscript(self.key(node.slice, scope), self.charge)

    def apply_binary(self, kind: type, left: object, right: object) -> object:
        result = self._apply(kind, left, right)
        return super().apply_binary(kind, self._plain(left), self._plain(right)) if result is NotImplemented else result

    def apply_comparison(self, kind: type, left: object, right: object) -> object:
        if (result := self._apply(kind, left, right)) is not NotImplemented:
            return result
        return super().apply_comparison(kind, self._plain(left), self._plain(right))

    def apply_unary(self, kind: type, value: object) -> object:
        result = self._apply(kind, value)
        return super().apply_unary(kind, self._plain(value)) if result is NotImplemented else result

    def call(self, callee: object, arguments: Arguments, keywords: Keywords) -> object:
        if isinstance(callee, Op | ScalarType) and not keywords:
            return self._environment.call(callee, arguments)
        name = "bool" if callee is bool else callee.__name__ if isinstance(callee, BuiltinFunction) else None
        result = self._apply(name, *arguments) if name and len(arguments) == 1 and not keywords else NotImplemented
        if result is not NotImplemented:
            return result
        return super().call(callee, [self._plain(each) for each in arguments], keywords)

    _EXPRESSIONS: ClassVar = {**Evaluator._EXPRESSIONS, ast.Subscript: _subscript}
