"""Finds out what expressions would mean at the cursor, where the statement may be half-typed or not yet begun.

It analyses a copy of the function that ends there, with those expressions as its last statements. So the analyser's own
rules say which names are in scope and what their types are, also in a branch that the instance shown does not take.
"""

from __future__ import annotations

import ast
import copy
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from vpto_frontend.analysis import SemanticInfo, analyse, analyse_procedure
from vpto_frontend.definitions import UNKNOWN, KernelDefinition, Namespace
from vpto_frontend.hir import Operand
from vpto_lsp.ide.functions import Function
from vpto_lsp.ide.model import Position
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.name_resolution import parse_expression

_Node = TypeVar("_Node", bound=ast.AST)


def probe(ide: Ide, function: Function, statement: Position, expressions: Iterable[str]) -> dict[str, Operand]:
    """The meaning of each expression that has one, just before the statement that starts at that position."""
    nodes = {text: node for text in expressions if (node := parse_expression(text))}
    if not nodes:
        return {}
    probes = [ast.copy_location(ast.Expr(node), node) for node in nodes.values()]
    at = (function.place.node_line(statement.line), statement.column)
    shortened = _changed(function.node, body=_cut(function.node.body, at, probes))
    found = {
        expr_info.node: expr_info.operand for expr_info in reversed(_analyse(ide, function, shortened).expressions)
    }
    return {text: found[node] for text, node in nodes.items() if found.get(node, UNKNOWN) is not UNKNOWN}


def _analyse(ide: Ide, function: Function, node: ast.FunctionDef) -> SemanticInfo:
    cut = replace(function.definition, source=replace(function.source, node=node))
    kernel = ide.kernel_for(function)
    if isinstance(cut, KernelDefinition):
        return analyse(cut, kernel.shown().instance).info if kernel else SemanticInfo()
    if kernel:
        # A procedure has the types that its caller gives it.
        source = kernel.definition.source
        source = replace(source, namespace=_Swapped(source.namespace, function.definition, cut))
        info = analyse(replace(kernel.definition, source=source), kernel.shown().instance).info
        if any(expr_info.source is cut.source for expr_info in info.expressions):
            return info
    return analyse_procedure(cut)


def _cut(body: Sequence[ast.stmt], at: tuple[int, int], probes: Sequence[ast.stmt]) -> list[ast.stmt]:
    before = [node for node in body if node.lineno < at[0] and not isinstance(node, ast.Return)]
    if not before or at[1] <= before[-1].col_offset:
        return [*before, *probes]
    *before, last = before
    if isinstance(last, ast.If):
        return [*before, *_cut(last.orelse if _in_else(last, at[0]) else last.body, at, probes)]
    if isinstance(last, ast.For | ast.With):
        return [*before, _changed(last, body=_cut(last.body, at, probes))]
    return [*before, last, *probes]


def _in_else(node: ast.If, line: int) -> bool:
    if not node.orelse:
        return False
    # An `else` has no node, so it is taken to follow the first branch at once.
    is_elif = node.orelse[0].col_offset == node.col_offset
    return line >= node.orelse[0].lineno or (not is_elif and line > (node.body[-1].end_lineno or 0) + 1)


def _changed(node: _Node, **fields: object) -> _Node:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


class _Swapped(Namespace):
    """A namespace in which one value stands in for another."""

    def __init__(self, namespace: Namespace, old: object, new: object) -> None:
        self._namespace, self._old, self._new = namespace, old, new

    def lookup(self, name: str) -> object:
        value = self._namespace.lookup(name)
        return self._new if value is self._old else value

    def names(self) -> Iterable[str]:
        return self._namespace.names()
