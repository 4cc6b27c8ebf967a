"""The interpreter's representations of scopes, functions, classes and modules. Other values are Python's own."""

from __future__ import annotations

import ast
import builtins
import functools
import inspect
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from vpto_frontend.definitions import MISSING, UNKNOWN, FunctionSource, KernelDefinition, Namespace, Procedure
from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span
from vpto_frontend.evaluation.code_facts import CodeFacts
from vpto_frontend.evaluation.sizes import Fidelity, ModelValue, export_value, get_variable
from vpto_frontend.evaluation.unknown import Unknown
from vpto_frontend.prelude import PTO, VALUES, is_host_library
from vpto_frontend.syntax import Chunk

# Pseudo-names that a module binds, and that all of its statements depend on.
# It may define any name.
ANY_NAME = "*"
# It may also have replaced any earlier global, as after `from unknown import *`.
CLOBBERED = "*clobbered"
# The functions that unknown code holds, and that assign to a global or a closure's variable.
CALLBACKS = "*callbacks"
# What it has mutated in other modules. Their own results are shared between importers, and so never change.
FOREIGN_WRITES = "*foreign"
# The prefix of a pseudo-name that says that a variable was bound only under an unknown condition.
MAYBE_UNBOUND = "?"

BUILTIN_NAMES = frozenset(dir(builtins)) | {"__file__", "__path__", "__builtins__", "__cached__", "__annotations__"}

Arguments = Sequence[Any]
Keywords = Mapping[str, Any]


class EvalNamespace(Namespace):
    @abstractmethod
    def get(self, name: str) -> object:
        """Return a name's value at the current point of evaluation, or MISSING."""

    def lookup(self, name: str) -> object:
        return export_value(self.get(name))


class ModuleScope(EvalNamespace):
    """A module's global scope, as seen by the functions defined in it."""

    path: str
    # The values that the user supplied for globals that are unknown.
    constants: Mapping[str, object]

    @abstractmethod
    def outdated(self, scope: Scope, name: str) -> Unknown | None:
        """Return why a name's value cannot be trusted, if this module has mutated it in another module."""

    @abstractmethod
    def suggestions(self, requester: Chunk) -> Iterable[str]:
        """Return all global names, and record that `requester` must be re-evaluated when the list changes."""

    @abstractmethod
    def invoke(self, callee: Callee, arguments: Arguments, keywords: Keywords) -> object:
        """Call an evaluated function from Python code."""


class PendingExit(NamedTuple):
    """A `return`, `break` or `continue` under an unknown condition, with the variables at that point."""

    exit: object
    variables: dict[str, Any]
    cause: Unknown


@dataclass(eq=False)
class Scope(EvalNamespace):
    """The variables of one call, class body, comprehension or top-level statement."""

    module: ModuleScope
    chunk: Chunk
    variables: dict[str, Any]
    parent: Scope | None = None
    # False for a class body and the top level, whose variables nested functions do not close over.
    is_capturable: bool = True
    # Names declared `global` (True) or `nonlocal` (False).
    declared: Mapping[str, bool] = field(default_factory=dict)
    # For a call, the function's locals, whether or not they are bound yet.
    local_names: frozenset[str] = frozenset()
    exits: list[PendingExit] = field(default_factory=list)
    # For a comprehension, the nearest enclosing scope that is not one.
    enclosing: Scope | None = None
    # For a call, the module whose top-level code made it.
    caller: ModuleScope | None = None

    def get(self, name: str) -> object:
        scope: Scope | None = self
        while scope and not scope.declared.get(name):
            if (value := scope.variables.get(name, MISSING)) is not MISSING:
                return value
            if name in scope.local_names:
                return UNKNOWN
            scope = scope.parent
        return self.module.get(name)

    def owner_of(self, name: str) -> Scope | None:
        """Return the enclosing call or comprehension that has this variable, or None for a global."""
        scope: Scope | None = self
        while scope and scope.parent and not scope.declared.get(name):
            if name in scope.local_names or name in scope.variables:
                return scope
            scope = scope.parent
        return None

    def resolve(self, name: str) -> object:
        """Return the value that a kernel sees, before it is exported."""
        value = (self.caller or self.module).outdated(self, name) or self.get(name)
        if value is not MISSING or name in BUILTIN_NAMES:
            return value
        # The library resolves `pto` to the package even if it is not imported.
        return PTO if name == "pto" else self.undefined()

    def lookup(self, name: str) -> object:
        return export_value(self.resolve(name))

    def is_plain_function(self, value: object) -> bool:
        return isinstance(value, FunctionValue | CachedFunction | Partial | BuiltinFunction)

    def call_twice(self, function: object, arguments: Arguments, keywords: Keywords) -> tuple[object, object]:
        # Both calls are one evaluation, since its side effects are undone at its end.
        both = BuiltinFunction("both", lambda ctx: tuple([ctx.call(function, arguments, keywords) for _ in range(2)]))
        both.module = self.caller or self.module
        results = both()
        return results if isinstance(results, tuple) else (UNKNOWN, UNKNOWN)

    def undefined(self) -> object:
        """Return the value of an unbound name: unknown if unmodelled code may bind it, otherwise MISSING."""
        return UNKNOWN if self.chunk.has_unknown_bindings else self.module.get(ANY_NAME)

    def names(self) -> Iterable[str]:
        return [*_names(self.variables), *(self.parent.names() if self.parent else self.module.suggestions(self.chunk))]

    def closure(self) -> Scope:
        """Return the scope that a function defined here closes over."""
        return self if self.is_capturable else self.parent or Scope(self.module, self.chunk, {})


class Code(NamedTuple):
    """Code that may run without being evaluated, and the scope in which its names are looked up."""

    facts: CodeFacts
    scope: Scope


class Callee(ModelValue):
    """A value that the interpreter can call. Calling it from Python evaluates it as a constraint."""

    __name__: str = "function"
    module: ModuleScope | None = None

    def __call__(self, /, *arguments: object, **keywords: object) -> object:
        return self.module.invoke(self, arguments, keywords) if self.module else UNKNOWN

    def __repr__(self) -> str:
        return f"<function {self.__name__}>"


class FunctionValue(Callee):
    """A `def` or a lambda, with the values of its default arguments."""

    fidelity = Fidelity.COMPARE

    def __init__(self, node: ast.FunctionDef, scope: Scope, defaults: dict[str, object], facts: CodeFacts) -> None:
        self.node, self.defaults, self.scope, self.facts = node, defaults, scope.closure(), facts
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


class CachedFunction(Callee):
    """A function under `functools.cache` or `lru_cache`."""

    def __init__(self, function: Callee, results: dict[object, object], capacity: int | None) -> None:
        self.function, self.results, self.capacity = function, results, capacity
        self.__name__, self.module = function.__name__, function.module

    @cached_property
    def __signature__(self) -> inspect.Signature:
        return inspect.signature(self.function)


class Descriptor(Unknown):
    """A `property` with only a getter, or a `classmethod`. It is unknown unless it is read as an attribute."""

    __slots__ = ("function", "is_property")

    def __init__(self, cause: Unknown, function: object, *, is_property: bool) -> None:
        super().__init__(cause.notes, (function,))
        self.function, self.is_property = function, is_property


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

    def __init__(self, name: str, implementation: Callable[..., object], *, is_method: bool = False) -> None:
        self.__name__, self.implementation, self.is_method = name, implementation, is_method


class Decorator(Callee):
    """A kernel decorator or `inline_proc`, with any options that were passed to it."""

    def __init__(self, name: str, options: Keywords | None = None, call: ast.Call | None = None, anchor: str = ""):
        self.__name__, self.options, self.call, self.anchor = name, options or {}, call, anchor


class ClassValue(Callee, EvalNamespace):
    """A class with no special methods. `ancestors` is its method resolution order."""

    fidelity = Fidelity.COMPARE

    def __init__(self, name: str, attributes: dict[str, Any], ancestors: Sequence[ClassValue] = ()) -> None:
        self.__name__, self.attributes = name, attributes
        self.ancestors: list[ClassValue] = [self, *ancestors]
        # The names that its body annotates, or None if an annotation changes what a dataclass does.
        self.annotated: list[str] | None = []
        self.is_tuple: bool = any(base.is_tuple for base in ancestors)
        # The fields of a named tuple.
        self.fields: list[str] | None = next((base.fields for base in ancestors if base.fields is not None), None)

    def get(self, name: str) -> object:
        values = (get_variable(owner.attributes, name) for owner in self.ancestors)
        return next((value for value in values if value is not MISSING), MISSING)

    def names(self) -> Iterable[str]:
        return [name for owner in self.ancestors for name in _names(owner.attributes)]


class InstanceValue(EvalNamespace):
    """An instance of a `ClassValue`. Only its attributes are modelled, not how it compares or prints."""

    def __init__(self, type_: ClassValue, attributes: dict[str, Any]) -> None:
        self.type, self.attributes = type_, attributes

    def get(self, name: str) -> object:
        """Return an attribute. A missing one is unknown, since unmodelled code may have set it."""
        values = (get_variable(self.attributes, name), self.type.get(name), UNKNOWN)
        return next(value for value in values if value is not MISSING)

    def lookup(self, name: str) -> object:
        value = super().lookup(name)
        is_method = isinstance(value, FunctionValue | CachedFunction) and name not in self.attributes
        return Partial(value, (self,)) if is_method else value

    def names(self) -> Iterable[str]:
        return [*_names(self.attributes), *self.type.names()]

    def __repr__(self) -> str:
        return f"<{self.type.__name__} object>"


class NamedTupleValue(tuple[Any, ...], ModelValue):
    """An instance of a named tuple."""

    type: ClassValue

    # Semantic analysis reads the fields as it does those of a real named tuple.
    @property
    def _fields(self) -> tuple[str, ...]:
        return tuple(self.type.fields or ())


class LazyIterator(ModelValue):
    """A generator or another iterator. As in Python, each item is computed when it is asked for, and only once."""

    fidelity = Fidelity.NONE

    def __init__(self, start: Callable[[Any], Iterator[object]], sources: Sequence[object], state: list[Any]) -> None:
        # Takes the `EvalContext` of the statement that first asks for an item.
        self.start = start
        # The iterables, functions and `Code` that it uses.
        self.sources = sources
        # Empty at first, then that context's token and the Python iterator, and at the end None.
        self.state = state


class DictView(ModelValue):
    """The result of `keys`, `values` or `items`, which follows later changes to the dict."""

    fidelity = Fidelity.NONE

    def __init__(self, table: dict[Any, Any], kind: str) -> None:
        self.table, self.kind = table, kind

    def __len__(self) -> int:
        return len(self.table)


class GlobalsValue(ModelValue):
    """The result of `globals()`. What is read from it is unknown, and so is each global that is assigned through it."""

    fidelity = Fidelity.NONE

    def __init__(self, module: ModuleScope) -> None:
        self.module = module


class ModuleValue(EvalNamespace):
    """The value of an imported module. If a file shadows a standard module, it has the names of both."""

    def __init__(
        self,
        name: str,
        module: ModuleScope | None,
        members: Mapping[str, object],
        note: RelatedInfo,
        *,
        is_complete: bool,
    ) -> None:
        self.name, self.module, self.members = name, module, members
        # Says, at the import, why a name of this module may be unknown.
        self.note = note
        # Whether all of its names are known.
        self.is_complete = is_complete

    @property
    def key(self) -> str:
        """What identifies the module, however it was imported."""
        return self.module.path if self.module else self.name

    def get(self, name: str) -> object:
        value = self.module.get(name) if self.module else MISSING
        if value is MISSING or isinstance(value, Unknown):
            value = self.members.get(name, value)
        return UNKNOWN if value is MISSING and not self.is_complete else value

    def names(self) -> Iterable[str]:
        return [*(self.module.names() if self.module else ()), *self.members]

    def may_hold_procedures(self) -> bool:
        return self.module is not None or not is_host_library(self.name)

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
    # The decorator's options, the annotations and the defaults that are not fully known, in source order.
    unknown_inputs: tuple[UnknownInput, ...] = ()
    # Where the decorator lists its constraints.
    constraints_span: Span | None = None
    # If the function is in another file, the top-level statement that declared it.
    statement_span: Span | None = None


class UnknownInput(NamedTuple):
    """A part of a declaration that is unknown. `parameter` is set for an annotation or a default."""

    description: str
    span: Span
    value: Unknown
    parameter: str | None = None


def survives_clobbering(name: str, value: object) -> bool:
    """Whether a global is assumed to keep its value when unknown code may replace any global."""
    is_imported = value is PTO or isinstance(value, ModuleValue | Decorator) or VALUES.get(name, MISSING) is value
    return is_imported or isinstance(value, Procedure | KernelDefinition) or not name.isidentifier()


def _names(variables: Mapping[Any, object]) -> list[str]:
    bound = (name for name, value in variables.items() if isinstance(name, str) and value is not MISSING)
    return [name for name in bound if name.isidentifier() and not name.startswith("__")]
