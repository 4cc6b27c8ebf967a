"""Reads the syntax tree, annotations and default arguments of an imported function."""

import ast
import inspect
import linecache
import warnings
from collections.abc import Mapping
from functools import lru_cache
from types import FunctionType

from tilelang_dsl._namespaces import FunctionNamespace, for_analysis
from vpto_frontend.definitions import FunctionSource, positional_parameters
from vpto_frontend.diagnostics import Diagnostic, KernelError, Span, span_of


def plain_function(decorated: object, decorator: str) -> FunctionType:
    function = inspect.unwrap(decorated) if callable(decorated) else decorated
    if not isinstance(function, FunctionType):
        raise TypeError(f"`{decorator}` decorates a function, and takes its options by keyword; found {decorated!r}")
    return function


def function_source(function: FunctionType) -> FunctionSource:
    code = function.__code__
    path, line = code.co_filename, code.co_firstlineno
    text = _source_text(function)
    node = _functions(text).get((line, code.co_name))
    if node is None:
        if code.co_name == "<lambda>" or code.co_flags & (inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR):
            message = "a kernel or procedure is written with a plain `def`"
        else:
            message = f"the source of `{code.co_name}` cannot be read: define it in a file or a notebook's cell"
        raise KernelError([Diagnostic("unsupported-syntax", message, Span(path, line, 0, line + 1, 0))])
    return FunctionSource(node, path, FunctionNamespace(function, text))


def _source_text(function: FunctionType) -> str:
    """The source of the function's file, notebook cell or interactive input; or else the empty string."""
    path = function.__code__.co_filename
    linecache.checkcache(path)
    try:
        # Only `inspect` finds what was typed at Python's interactive prompt.
        return "".join(linecache.getlines(path, function.__globals__) or inspect.findsource(function)[0])
    except OSError:
        return ""


@lru_cache(maxsize=8)
def _functions(text: str) -> dict[tuple[int, str], ast.FunctionDef]:
    """A file's functions, by their first line and name. The decorators of one file share one parse."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Python already showed them when it compiled the file.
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
    """The decorator's call expression, if it is written above the function under its own name."""
    for node in source.node.decorator_list:
        if isinstance(node, ast.Call) and name in (getattr(node.func, "attr", ""), getattr(node.func, "id", "")):
            return node
    return None


def annotations_of(function: FunctionType, source: FunctionSource) -> dict[str, object]:
    """The parameters' annotations. Quoted and postponed ones are evaluated where the function is being defined."""
    annotations = dict(function.__annotations__)
    for node in positional_parameters(source):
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
    return dict(zip(names[len(names) - len(values) :], map(for_analysis, values), strict=True))
