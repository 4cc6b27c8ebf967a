"""What evaluation makes beyond plain Python values: scopes, functions, classes and modules."""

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
from vpto_frontend.evaluation.sizes import Atom, exported, find
from vpto_frontend.prelude import PTO
from vpto_frontend.syntax import Chunk, walk_scope

# Bound in a module that may have any other name too, as after `from unknown import *`.
ANY_NAME = "*"
BUILTIN_NAMES = frozenset(dir(builtins)) | {"__file__", "__path__", "__builtins__", "__cached__", "__annotations__"}
_FOREIGN_PACKAGES = sys.stdlib_module_names | {"ml_dtypes", "numpy", "scipy", "torch"}

Arguments = Sequence[Any]
Keywords = Mapping[str, Any]


class Home(Namespace):
    """A module, as the functions defined in it see it."""

    path: str

    @abstractmethod
    def get(self, name: str) -> object:
        """A global as it is at this point of evaluation, or MISSING."""

    @abstractmethod
    def suggestions(self, asker: Chunk) -> Iterable[str]:
        """All the globals. Whatever `asker` defines is made again when that list changes."""

    @abstractmethod
    def invoke(self, callee: Callee, arguments: Arguments, keywords: Keywords) -> object:
        """Call a function from outside evaluation."""


@dataclass(eq=False)
class Scope(Namespace):
    """The variables of one call, class body, comprehension or top-level statement."""

    home: Home
    chunk: Chunk
    variables: dict[str, Any]
    parent: Scope | None = None
    # The functions defined in a class body or at the top do not close over its variables.
    encloses: bool = True
    # Names declared `global` (True) or `nonlocal` (False).
    declared: dict[str, bool] = field(default_factory=dict)
    # A `return`, `break` or `raise` may or may not have happened.
    unsure: bool = False
    yielded: list[object] | None = None
    # For a comprehension, the scope that it stands in.
    comprehends: Scope | None = None

    def get(self, name: str) -> object:
        scope: Scope | None = self
        while scope and not scope.declared.get(name):
            if (value := find(scope.variables, name)) is not MISSING:
                return value
            scope = scope.parent
        return self.home.get(name)

    def lookup(self, name: str) -> object:
        value = self.get(name)
        if value is not MISSING or name in BUILTIN_NAMES:
            return exported(value)
        # The library knows the package by this name, imported or not.
        return PTO if name == "pto" else self.undefined()

    def undefined(self) -> object:
        """What a name is that nothing seems to bind."""
        return UNKNOWN if self.chunk.has_unknown_bindings else self.home.get(ANY_NAME)

    def names(self) -> Iterable[str]:
        return [*_names(self.variables), *(self.parent.names() if self.parent else self.home.suggestions(self.chunk))]

    def closure(self) -> Scope:
        """What a function defined here sees."""
        return self if self.encloses else self.parent or Scope(self.home, self.chunk, {})


class Callee(Atom):
    """Something that evaluation can call. From Python, it is called as a constraint is."""

    __name__: str = "function"
    home: Home | None = None

    def __call__(self, /, *arguments: object, **keywords: object) -> object:
        return self.home.invoke(self, arguments, keywords) if self.home else UNKNOWN

    def __repr__(self) -> str:
        return f"<function {self.__name__}>"


class FunctionValue(Callee):
    """A `def` or a lambda, with the values of its default arguments."""

    def __init__(self, node: ast.FunctionDef, scope: Scope, defaults: dict[str, object]) -> None:
        self.node, self.defaults, self.scope = node, defaults, scope.closure()
        self.__name__, self.home = node.name, scope.home
        # Its annotations see a class body's names too. At the top, the module has them all.
        self.birthplace = scope if scope.parent else self.scope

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
        return inspect.Signature(
            [
                kind(node.arg, group, default=self.defaults.get(node.arg, kind.empty))
                for group, nodes in groups
                for node in nodes
                if node
            ]
        )

    @cached_property
    def is_generator(self) -> bool:
        return "yield" in self.scope.chunk.text and any(
            isinstance(node, ast.Yield | ast.YieldFrom) for node in walk_scope(self.node.body)
        )


class Partial(Callee):
    """A callee with some of its arguments: `functools.partial`, or a bound method."""

    def __init__(self, callee: object, arguments: Arguments = (), keywords: Keywords | None = None) -> None:
        self.callee, self.arguments, self.keywords = callee, arguments, keywords or {}
        if isinstance(callee, Callee):
            self.__name__, self.home = callee.__name__, callee.home

    @cached_property
    def __signature__(self) -> inspect.Signature:
        callee = self.callee if isinstance(self.callee, Callee) else Callee()
        return inspect.signature(functools.partial(callee, *self.arguments, **self.keywords))


class Native(Callee):
    """A function of Python or of its library, written so as to keep within the limits."""

    def __init__(self, name: str, run: Callable[..., object]) -> None:
        self.__name__ = name
        # It takes the `Machine`, and then the arguments.
        self.run = run


class Decorator(Callee):
    """`vkernel`, `ckernel` or `inline_proc`, with the options that it has been given so far."""

    def __init__(self, name: str, options: Keywords | None = None, call: ast.Call | None = None, anchor: str = ""):
        self.__name__, self.options, self.call, self.anchor = name, options or {}, call, anchor


class Class(Callee, Namespace):
    """A class with no special methods. A dataclass or a named tuple has `fields`."""

    def __init__(self, name: str, attributes: dict[str, Any], bases: Sequence[Class] = ()) -> None:
        self.__name__, self.attributes = name, attributes
        self.lineage: list[Class] = [self, *dict.fromkeys(ancestor for base in bases for ancestor in base.lineage)]
        self.annotated: list[str] = []
        self.fields: list[str] | None = next((base.fields for base in bases if base.fields is not None), None)
        self.is_tuple: bool = any(base.is_tuple for base in bases)

    def get(self, name: str) -> object:
        values = (find(owner.attributes, name) for owner in self.lineage)
        return next((value for value in values if value is not MISSING), MISSING)

    def lookup(self, name: str) -> object:
        return exported(self.get(name))

    def names(self) -> Iterable[str]:
        return [name for owner in self.lineage for name in _names(owner.attributes)]


class Object(Namespace):
    """An instance of a `Class`. Only its attributes are known: not how it compares or prints."""

    def __init__(self, type_: Class, attributes: dict[str, Any]) -> None:
        self.type, self.attributes = type_, attributes

    def get(self, name: str) -> object:
        """Code that was not followed may have given it any other attribute."""
        values = (find(self.attributes, name), self.type.get(name), UNKNOWN)
        return next(value for value in values if value is not MISSING)

    def lookup(self, name: str) -> object:
        return exported(self.get(name))

    def names(self) -> Iterable[str]:
        return [*_names(self.attributes), *self.type.names()]

    def __repr__(self) -> str:
        return f"<{self.type.__name__} object>"


class Record(tuple[Any, ...]):
    """An instance of a named tuple."""

    type: Class


class Stream(list[Any]):
    """What a generator, an iterator or a view of a dict would give, computed at once."""


class ModuleValue(Namespace):
    """What `import name` binds. A file may share its name with a standard module, and then either may be meant."""

    def __init__(self, name: str, module: Home | None, members: Mapping[str, object], *, is_complete: bool) -> None:
        self.name, self.module, self.members = name, module, members
        # It has no names but those that are known.
        self.is_complete = is_complete

    def get(self, name: str) -> object:
        value = self.module.get(name) if self.module else MISSING
        if value is MISSING or value is UNKNOWN:
            value = self.members.get(name, value)
        return UNKNOWN if value is MISSING and not self.is_complete else value

    def lookup(self, name: str) -> object:
        return exported(self.get(name))

    def names(self) -> Iterable[str]:
        return [*(self.module.names() if self.module else ()), *self.members]

    def may_hold_procedures(self) -> bool:
        return self.module is not None or self.name.partition(".")[0] not in _FOREIGN_PACKAGES

    def __repr__(self) -> str:
        return f"<module {self.name!r}>"


@dataclass(eq=False)
class Declaration:
    """One application of a decorator. It is the same object until something that it can reach changes."""

    definition: KernelDefinition | Procedure
    diagnostics: tuple[Diagnostic, ...]
    # The function's name in its `def`.
    span: Span
    # In a function that importing the file never calls, so evaluated with unknown arguments.
    dormant: bool = False


def _names(variables: Mapping[Any, object]) -> list[str]:
    return [name for name, value in variables.items() if isinstance(name, str) and value is not MISSING]
