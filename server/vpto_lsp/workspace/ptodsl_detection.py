"""Recognises files written in PTODSL, which resembles TileLang DSL but can only be compiled by running it."""

import ast
from collections.abc import Callable

from vpto_frontend.diagnostics import Advice, Diagnostic, Span, span_of
from vpto_frontend.prelude import PACKAGE_NAME
from vpto_frontend.syntax import Document, nodes_in

_PACKAGE = "ptodsl"
_DECORATOR = "pto.jit"
# The language server adds the editor's remedy, which depends on the client.
_NOT_RUN = Advice(
    "this file uses PTODSL, whose kernels are checked only by running the file", "to allow that, pass `--execute`"
)
_NEVER_RUN = (
    f"this file uses PTODSL, whose kernels are checked only by running the file, but one that imports `{PACKAGE_NAME}` "
    "is never run; move them to a file of their own"
)


def is_ptodsl(text: str) -> bool:
    """Whether a file may be run if the user asks for that. One that imports TileLang DSL never is."""
    if _PACKAGE not in text and _DECORATOR not in text:
        return False
    document = Document("", text)
    return _find_ptodsl(document) is not None and not _imports_tilelang(document)


def ptodsl_warnings(document: Document) -> list[Diagnostic]:
    """Return one warning at the first import of PTODSL or use of its kernel decorator, if the file has either."""
    if (span := _find_ptodsl(document)) is None:
        return []
    if _imports_tilelang(document):
        return [Diagnostic("ptodsl-file", _NEVER_RUN, span, "warning")]
    return [Diagnostic("ptodsl-file", str(_NOT_RUN), span, "warning", advice=_NOT_RUN)]


def _find_ptodsl(document: Document) -> Span | None:
    return _find(document, (_PACKAGE, _DECORATOR), lambda node: _imports(node, _PACKAGE) or _is_decorator(node))


def _imports_tilelang(document: Document) -> bool:
    return _find(document, (PACKAGE_NAME,), lambda node: _imports(node, PACKAGE_NAME)) is not None


def _find(document: Document, words: tuple[str, ...], matches: Callable[[ast.AST], bool]) -> Span | None:
    """Return the first node that matches. Only text that has one of `words` is searched."""
    for chunk in document.chunks if any(word in document.text for word in words) else ():
        nodes = nodes_in(*chunk.body) if any(word in chunk.text for word in words) else ()
        if spans := [span_of(it, chunk.anchor) for it in nodes if isinstance(it, ast.stmt | ast.expr) and matches(it)]:
            return min(spans)
    return None


def _imports(node: ast.AST, package: str) -> bool:
    match node:
        case ast.Import(names=names):
            return any(alias.name.partition(".")[0] == package for alias in names)
        case ast.ImportFrom(module=str(module), level=0):
            return module.partition(".")[0] == package
    return False


def _is_decorator(node: ast.AST) -> bool:
    match node:
        case ast.Attribute(value=ast.Name(id=name), attr=attribute):
            return f"{name}.{attribute}" == _DECORATOR
    return False
