"""The interpreter's representations of scopes, functions, classes and modules. Other values are Python's own."""

from __future__ import annotations

import ast
import builtins
import functools
import inspect
import sys
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from vpto_frontend.definitions import MISSING, UNKNOWN, FunctionSource, KernelDefinition, Namespace, Procedure
from vpto_frontend.diagnostics import Diagnostic, Span
from vpto_frontend.evaluation.sizes import OpaqueValue, export_value, get_variable
from vpto_frontend.prelude import PTO
from vpto_frontend.syntax import Chunk, walk_scope

# A module binds this pseudo-name if it may define any name, as after `from unknown import *`.
ANY_NAME = "*"
BUILTIN_NAMES = frozenset(dir(builtins)) | {"__file__", "__path__", "__builtins__", "__cached__", "__annotations__"}
_FOREIGN_PACKAGES = sys.stdlib_module_names | {"ml_dtypes", "numpy", "scipy", "torch"}

Arguments = Sequence[Any]
Keywords = Mapping[str, Any]


class _EvalNamespace(Namespace):
    @abstractmethod
    def get(self, name: str) -> object:
        """Return a name's value at the current point of evaluation, or MISSING."""

    def lookup(self, name: str) -> object:
        return export_value(self.get(name))


class ModuleScope(_EvalNamespace):
    """A module's global scope, as seen by the functions defined in it."""

    path: str

    @abstractmethod
    def suggestions(self, requester: Chunk) -> Iterable[str]:
        """Return all global names, and record that `requester` must be re-evaluated when the list changes."""

    @abstractmethod
    def invoke(self, callee: Callee, arguments: Arguments, keywords: Keywords) -> object:
        """Call an evaluated function from Python code."""


@dataclass(eq=False)
class Scope(Namespace):
    """The variables of one call, class body, comprehension or top-level statement."""

    module: ModuleScope
    chunk: Chunk
    variables: dict[str, Any]
    parent: Scope | None = None
    # False for a class body and the top level, whose variables nested functions do not close over.
    is_capturable: bool = True
    # Names declared `global` (True) or `nonlocal` (False).
    declared: dict[str, bool] = field(default_factory=dict)
    # A speculative branch may have executed `return`, `break`, `continue` or `raise`.
    may_have_exited: bool = False
    yielded: list[object] | None = None
    # For a comprehension, the nearest enclosing scope that is not one.
    enclosing: Scope | None = None

    def get(self, name: str) -> object:
        scope: Scope | None = self
        while scope and not scope.declared.get(name):
            if (value := get_variable(scope.variables, name)) is not MISSING:
                return value
            scope = scope.parent
        return self.module.get(name)

    def lookup(self, name: str) -> object:
        value = self.get(name)
        if value is not MISSING or name in BUILTIN_NAMES:
            return export_value(value)
        # The library resolves `pto` to the package even if it is not imported.
        return PTO if name == "pto" else self.undefined()

    def undefined(self) -> object:
        """Return the value of an unbound name: UNKNOWN if unmodelled code may bind it, otherwise MISSING."""
        return UNKNOWN if self.chunk.has_unknown_bindings else self.module.get(ANY_NAME)

    def names(self) -> Iterable[str]:
        return [*_names(self.variables), *(self.parent.names() if self.parent else self.module.suggestions(self.chunk))]

    def closure(self) -> Scope:
        """Return the scope that a function defined here closes over."""
        return self if self.is_capturable else self.parent or Scope(self.module, self.chunk, {})


class Callee(OpaqueValue):
    """A value that the interpreter can call. Calling it from Python evaluates it as a constraint."""

    __name__: str = "function"
    module: ModuleScope | None = None

    def __call__(self, /, *arguments: object, **keywords: object) -> object:
        return self.module.invoke(self, arguments, keywords) if self.module else UNKNOWN

    def __repr__(self) -> str:
        return f"<function {self.__name__}>"


class FunctionValue(Callee):
    """A `def` or a lambda, with the values of its default arguments."""

    def __init__(self, node: ast.FunctionDef, scope: Scope, defaults: dict[str, object]) -> None:
        self.node, self.defaults, self.scope = node, defaults, scope.closure()
        self.__name__, self.module = node.name, scope.module
        # Annotations are evaluated here, because they also see the names of an enclosing class body.
        self.defining_scope = scope if scope.parent else self.scope

    @cached_property
    def source(self) -> FunctionSource:
        return FunctionSource(self.node, self.scope.chunk.anchor, self.scope)

    @cached_property
    def span(self) -> Span:
        return self.scope.chunk.name_span(self.node)

    @cached_property
    def __signature__(self) -> inspect.Signature:
        kind, given = inspect.Parameter, self.node.args
        groups = (
            (kind.POSITIONAL_ONLY, given.posonlyargs),
            (kind.POSITIONAL_OR_KEYWORD, given.args),
            (kind.VAR_POSITIONAL, [given.vararg]),
            (kind.KEYWORD_ONLY, given.kwonlyargs),
            (kind.VAR_KEYWORD, [given.kwarg]),
        )
        names = [(node.arg, group) for group, nodes in groups for node in nodes if node]
        parameters = [kind(name, group, default=self.defaults.get(name, kind.empty)) for name, group in names]
        return inspect.Signature(parameters)

    @cached_property
    def is_generator(self) -> bool:
        return "yield" in self.scope.chunk.text and any(
            isinstance(node, ast.Yield | ast.YieldFrom) for node in walk_scope(self.node.body)
        )


class Partial(Callee):
    """A callable with some arguments bound: a `functools.partial` or a bound method."""

    def __init__(self, callee: object, arguments: Arguments = (), keywords: Keywords | None = None) -> None:
        self.callee, self.arguments, self.keywords = callee, arguments, keywords or {}
        if isinstance(callee, Callee):
            self.__name__, self.module = callee.__name__, callee.module

    @cached_property
    def __signature__(self) -> inspect.Signature:
        callee = self.callee if isinstance(self.callee, Callee) else Callee()
        return inspect.signature(functools.partial(callee, *self.arguments, **self.keywords))


class BuiltinFunction(Callee):
    """A built-in or standard library function. Its implementation takes the `EvalContext`, then the arguments."""

    def __init__(self, name: str, implementation: Callable[..., object]) -> None:
        self.__name__, self.implementation = name, implementation


class Decorator(Callee):
    """`vkernel`, `ckernel` or `inline_proc`, with any options that were passed to it."""

    def __init__(self, name: str, options: Keywords | None = None, call: ast.Call | None = None, anchor: str = ""):
        self.__name__, self.options, self.call, self.anchor = name, options or {}, call, anchor


class ClassValue(Callee, _EvalNamespace):
    """A class with no special methods. A dataclass or a named tuple has `fields`."""

    def __init__(self, name: str, attributes: dict[str, Any], bases: Sequence[ClassValue] = ()) -> None:
        self.__name__, self.attributes = name, attributes
        self.ancestors: list[ClassValue] = [self, *dict.fromkeys(each for base in bases for each in base.ancestors)]
        self.annotated: list[str] = []
        self.fields: list[str] | None = next((base.fields for base in bases if base.fields is not None), None)
        self.is_tuple: bool = any(base.is_tuple for base in bases)

    def get(self, name: str) -> object:
        values = (get_variable(owner.attributes, name) for owner in self.ancestors)
        return next((value for value in values if value is not MISSING), MISSING)

    def names(self) -> Iterable[str]:
        return [name for owner in self.ancestors for name in _names(owner.attributes)]


class InstanceValue(_EvalNamespace):
    """An instance of a `ClassValue`. Only its attributes are modelled, not how it compares or prints."""

    def __init__(self, type_: ClassValue, attributes: dict[str, Any]) -> None:
        self.type, self.attributes = type_, attributes

    def get(self, name: str) -> object:
        """Return an attribute. A missing one is unknown, since unmodelled code may have set it."""
        values = (get_variable(self.attributes, name), self.type.get(name), UNKNOWN)
        return next(value for value in values if value is not MISSING)

    def names(self) -> Iterable[str]:
        return [*_names(self.attributes), *self.type.names()]

    def __repr__(self) -> str:
        return f"<{self.type.__name__} object>"


class NamedTupleValue(tuple[Any, ...]):
    """An instance of a named tuple."""

    type: ClassValue


class EagerIterator(list[Any]):
    """A generator, iterator or dict view, with all its items computed in advance."""


class ModuleValue(_EvalNamespace):
    """The value of an imported module. If a file shadows a standard module, it has the names of both."""

    def __init__(
        self, name: str, module: ModuleScope | None, members: Mapping[str, object], *, is_complete: bool
    ) -> None:
        self.name, self.module, self.members = name, module, members
        # Whether all of its names are known.
        self.is_complete = is_complete

    def get(self, name: str) -> object:
        value = self.module.get(name) if self.module else MISSING
        if value is MISSING or value is UNKNOWN:
            value = self.members.get(name, value)
        return UNKNOWN if value is MISSING and not self.is_complete else value

    def names(self) -> Iterable[str]:
        return [*(self.module.names() if self.module else ()), *self.members]

    def may_hold_procedures(self) -> bool:
        return self.module is not None or self.name.partition(".")[0] not in _FOREIGN_PACKAGES

    def __repr__(self) -> str:
        return f"<module {self.name!r}>"


@dataclass(eq=False)
class Declaration:
    """One application of a DSL decorator. It keeps its identity until something that it depends on changes."""

    definition: KernelDefinition | Procedure
    diagnostics: tuple[Diagnostic, ...]
    # The function's name in its `def`.
    span: Span
    # Declared in a function that the file never calls, which was evaluated with unknown arguments.
    in_uncalled_function: bool = False


def _names(variables: Mapping[Any, object]) -> list[str]:
    return [name for name, value in variables.items() if isinstance(name, str) and value is not MISSING]
