"""Speculative analysis: finds the types and values that expressions would have at the cursor, even in broken code.

It analyses a copy of the function that is truncated at the cursor and ends with those expressions. The analyser's own
rules therefore decide scopes and types, including in a branch that the shown instance does not take.
"""

import ast
import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from vpto_frontend.analysis import SemanticInfo, analyse_procedure
from vpto_frontend.definitions import UNKNOWN, FunctionSource, KernelDefinition, Namespace
from vpto_frontend.hir import Operand
from vpto_frontend.syntax import nodes_in
from vpto_lsp.ide.functions import SourceFunction
from vpto_lsp.ide.model import Position
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.name_resolution import parse_expression

_Node = TypeVar("_Node", bound=ast.AST)


def evaluate_at(
    ide: Ide, function: SourceFunction, statement: Position, expressions: Iterable[str]
) -> dict[str, Operand]:
    """Evaluate the expressions just before the statement at that position. Those that are unknown are omitted."""
    nodes = {text: node for text in expressions if (node := parse_expression(text))}
    if not nodes:
        return {}
    appended = [ast.copy_location(ast.Expr(node), node) for node in nodes.values()]
    at = (function.locator.node_line(statement.line), statement.column)
    truncated = _copy_with(function.node, body=_truncate(function.node.body, at, appended))
    found = {node: operand for _, node, operand in reversed(_analyse(ide, function, truncated).expressions)}
    return {text: found[node] for text, node in nodes.items() if found.get(node, UNKNOWN) is not UNKNOWN}


def _analyse(ide: Ide, function: SourceFunction, node: ast.FunctionDef) -> SemanticInfo:
    truncated = replace(function.definition, source=replace(function.source, node=node))
    # `ide.kernel_for` is avoided, since it would wait for the keystroke's check.
    kernels = ide.kernels(function.path)
    if isinstance(truncated, KernelDefinition):
        kernel = next((each for each in kernels if each.definition is function.definition), None)
        variant = kernel and kernel.analyse_variant(truncated)
        return variant.info if variant else SemanticInfo()
    # A procedure's parameter types come from its caller, so analyse a calling kernel.
    for kernel in (each for each in kernels if _mentions(each.definition.source, function.definition)):
        source = kernel.definition.source
        source = replace(source, namespace=_SubstitutedNamespace(source.namespace, function.definition, truncated))
        variant = kernel.analyse_variant(replace(kernel.definition, source=source))
        if variant and any(expr_info.source is truncated.source for expr_info in variant.info.expressions):
            return variant.info
    return analyse_procedure(truncated)


def _mentions(source: FunctionSource, value: object) -> bool:
    names = {node.id for node in nodes_in(*source.node.body) if isinstance(node, ast.Name)}
    return any(source.namespace.lookup(name) is value for name in names)


def _truncate(body: Sequence[ast.stmt], at: tuple[int, int], appended: Sequence[ast.stmt]) -> list[ast.stmt]:
    before = [node for node in body if node.lineno < at[0] and not isinstance(node, ast.Return)]
    if not before or at[1] <= before[-1].col_offset:
        return [*before, *appended]
    *before, last = before
    if isinstance(last, ast.If):
        return [*before, *_truncate(last.orelse if _in_else(last, at[0]) else last.body, at, appended)]
    if isinstance(last, ast.For | ast.With):
        return [*before, _copy_with(last, body=_truncate(last.body, at, appended))]
    return [*before, last, *appended]


def _in_else(node: ast.If, line: int) -> bool:
    if not node.orelse:
        return False
    # The AST does not locate `else`, so assume that it directly follows the first branch.
    is_elif = node.orelse[0].col_offset == node.col_offset
    return line >= node.orelse[0].lineno or (not is_elif and line > (node.body[-1].end_lineno or 0) + 1)


def _copy_with(node: _Node, **fields: object) -> _Node:
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


class _SubstitutedNamespace(Namespace):
    """A view of a namespace in which one value is replaced by another."""

    def __init__(self, namespace: Namespace, old: object, new: object) -> None:
        self._namespace, self._old, self._new = namespace, old, new

    def lookup(self, name: str) -> object:
        value = self._namespace.lookup(name)
        return self._new if value is self._old else value

    def names(self) -> Iterable[str]:
        return self._namespace.names()

    def is_plain_function(self, value: object) -> bool:
        return self._namespace.is_plain_function(value)

    def call_twice(
        self, function: object, arguments: Sequence[object], keywords: Mapping[str, object]
    ) -> tuple[object, object]:
        return self._namespace.call_twice(function, arguments, keywords)
