"""Recognises files written in PTODSL, which resembles TileLang DSL but can only be compiled by running it."""

import ast
from typing import TypeGuard

from vpto_frontend.diagnostics import Diagnostic, span_of
from vpto_frontend.syntax import Document, nodes_in

_PACKAGE = "ptodsl"
_DECORATOR = "pto.jit"
_MESSAGE = (
    "this file uses PTODSL, the language that replaces TileLang DSL in newer versions of ptoas; "
    "vpto-lsp checks only TileLang DSL (`tilelang_dsl`), so PTODSL kernels are not checked"
)


def ptodsl_warnings(document: Document) -> list[Diagnostic]:
    """Return one warning at the first import of PTODSL or use of its kernel decorator, if the file has either."""
    if _PACKAGE in document.text or _DECORATOR in document.text:
        for chunk in document.chunks:
            if _PACKAGE in chunk.text or _DECORATOR in chunk.text:
                spans = [span_of(node, chunk.anchor) for node in nodes_in(*chunk.body) if _names_ptodsl(node)]
                if spans:
                    return [Diagnostic("ptodsl-file", _MESSAGE, min(spans), "warning")]
    return []


def _names_ptodsl(node: ast.AST) -> TypeGuard[ast.stmt | ast.expr]:
    match node:
        case ast.Import(names=names):
            return any(alias.name.partition(".")[0] == _PACKAGE for alias in names)
        case ast.ImportFrom(module=str(module), level=0):
            return module.partition(".")[0] == _PACKAGE
        case ast.Attribute(value=ast.Name(id=name), attr=attribute):
            return f"{name}.{attribute}" == _DECORATOR
    return False
