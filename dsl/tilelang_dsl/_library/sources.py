"""From an imported function to what analysis reads: its syntax tree, and the live values of the names around it."""

from __future__ import annotations

import ast
import inspect
import linecache
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import EnumType
from functools import lru_cache
from types import FunctionType, ModuleType
from typing import Any, cast

from tilelang_dsl._declarations.model import MISSING, FunctionSource, Namespace, Procedure
from tilelang_dsl._diagnostics.model import Diagnostic, Span, span_of
from tilelang_dsl._library.errors import KernelError

_PACKAGE = "tilelang_dsl"
_PROCEDURES = "__tilelang_procedures__"


@dataclass(frozen=True)
class InlineProcDescriptor:
    """A function under `@pto.inline_proc`, which kernels and other procedures may call."""

    name: str
    py_fn: Callable[..., Any] = field(repr=False)
    procedure: Procedure = field(repr=False)

    @property
    def signature(self) -> inspect.Signature:
        return inspect.signature(self.py_fn)

    @property
    def source_info(self) -> FunctionSource:
        return self.procedure.source

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        raise TypeError(f"`{self.name}` can only be called inside a kernel or an inline procedure")


class FunctionNamespace(Namespace):
    """A function's closure and then its globals, read when they are asked for, as Python does."""

    def __init__(self, function: FunctionType, text: str) -> None:
        self._text = text
        self._cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        self._globals = function.__globals__

    def value(self, name: str) -> object:
        if name not in self._cells:
            return self._globals.get(name, self._procedures().get(name, MISSING))
        with suppress(ValueError):  # The cell is still empty.
            return self._cells[name].cell_contents
        return MISSING

    def lookup(self, name: str) -> object:
        return _for_analysis(self.value(name))

    def names(self) -> Iterable[str]:
        return [*self._cells, *self._globals, *self._procedures()]

    def may_bind(self, name: str) -> bool:
        """Unless the file only ever calls it."""
        return re.search(rf"\bdef\s+{name}\b|\b{name}\b(?!\s*\()|import\s*\*", self._text) is not None

    def _procedures(self) -> Mapping[str, InlineProcDescriptor]:
        return cast(Mapping[str, InlineProcDescriptor], self._globals.get(_PROCEDURES, {}))


def publish(descriptor: InlineProcDescriptor, function: FunctionType) -> InlineProcDescriptor:
    """As in upstream, a procedure is known throughout its module, even if a class or a function defines it."""
    function.__globals__.setdefault(_PROCEDURES, {})[descriptor.name] = descriptor
    return descriptor


class _Attributes(Namespace):
    def __init__(self, owner: object) -> None:
        self._owner = owner

    def lookup(self, name: str) -> object:
        return _for_analysis(getattr(self._owner, name, MISSING))

    def names(self) -> Iterable[str]:
        return dir(self._owner)


def _for_analysis(value: object) -> object:
    if isinstance(value, InlineProcDescriptor):
        return value.procedure
    if isinstance(value, ModuleType):
        return value if value.__name__ == _PACKAGE else _Attributes(value)
    if isinstance(value, type) and not isinstance(value, EnumType):
        return value if value.__module__.partition(".")[0] in (_PACKAGE, "builtins") else _Attributes(value)
    return value


def plain_function(decorated: object, decorator: str) -> FunctionType:
    function = inspect.unwrap(decorated) if callable(decorated) else decorated
    if not isinstance(function, FunctionType):
        raise TypeError(f"`{decorator}` decorates a function, and takes its options by keyword; found {decorated!r}")
    return function


def function_source(function: FunctionType) -> FunctionSource:
    code = function.__code__
    path, line = code.co_filename, code.co_firstlineno
    linecache.checkcache(path)
    text = "".join(linecache.getlines(path, function.__globals__))
    node = _functions(text).get((line, code.co_name))
    if node is None:
        if code.co_name == "<lambda>" or code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
            message = "a kernel or procedure is written with a plain `def`"
        else:
            message = f"the source of `{code.co_name}` cannot be read: define it in a file or a notebook's cell"
        raise KernelError([Diagnostic("unsupported-syntax", message, Span(path, line, 0, line + 1, 0))])
    return FunctionSource(node, path, FunctionNamespace(function, text))


@lru_cache(maxsize=8)
def _functions(text: str) -> dict[tuple[int, str], ast.FunctionDef]:
    """A file's functions, by their first line and name. The decorators of one file share one parse."""
    try:
        pending: list[ast.AST] = [*ast.parse(text).body]
    except SyntaxError:  # It was edited after it was imported.
        return {}
    found = {}
    while pending:
        node = pending.pop()
        if isinstance(node, ast.FunctionDef):
            found[node.decorator_list[0].lineno if node.decorator_list else node.lineno, node.name] = node
        for block in ("body", "orelse", "finalbody", "handlers", "cases"):
            pending += getattr(node, block, ())
    return found


def decorator_call(source: FunctionSource, name: str) -> ast.Call | None:
    """Where the decorator's arguments are written, if it stands above the function under its own name."""
    calls = (node for node in source.node.decorator_list if isinstance(node, ast.Call))
    return next(
        (call for call in calls if name in (getattr(call.func, "attr", ""), getattr(call.func, "id", ""))), None
    )


def annotations_of(function: FunctionType, source: FunctionSource) -> dict[str, object]:
    """The parameters' annotations. Quoted and postponed ones are evaluated where the function is being defined."""
    annotations = dict(function.__annotations__)
    for node in (*source.node.args.posonlyargs, *source.node.args.args):
        if isinstance(text := annotations.get(node.arg), str):
            try:
                annotations[node.arg] = eval(text, function.__globals__, _defining_scope(function))
            except Exception as error:
                message = f"the annotation of `{node.arg}` cannot be evaluated: {error}"
                span = span_of(node.annotation or node, source.anchor)
                raise KernelError([Diagnostic("parameter-annotation", message, span)]) from error
    return annotations


def _defining_scope(function: FunctionType) -> Mapping[str, object]:
    frame = inspect.currentframe()
    while frame and not any(constant is function.__code__ for constant in frame.f_code.co_consts):
        frame = frame.f_back
    return frame.f_locals if frame else {}


def defaults_of(function: FunctionType) -> dict[str, object]:
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    values = function.__defaults__ or ()
    return dict(zip(names[len(names) - len(values) :], map(_for_analysis, values), strict=True))
