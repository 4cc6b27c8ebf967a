"""The semantic tokens of one function."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator
from enum import Enum

from vpto_frontend.analysis import op_of
from vpto_frontend.definitions import Absent, Namespace, Procedure
from vpto_frontend.hir import Operand, constant_value, values_in
from vpto_frontend.prelude import PTO, is_language_value
from vpto_frontend.syntax import nodes_in
from vpto_lsp.ide.functions import Function, Knowledge, Place
from vpto_lsp.ide.model import Range, SemanticToken
from vpto_lsp.ide.support.name_resolution import local_names, resolve

_OURS = ("defaultLibrary",)
# A token's type and modifiers.
_Look = tuple[str, tuple[str, ...]]


def function_tokens(function: Function, knowledge: Knowledge) -> Iterator[SemanticToken]:
    place, nodes = function.place, nodes_in(function.node)
    own = set(nodes)
    skipped = [place.range(node) for node in knowledge.skipped if node in own]
    skipped = [one for one in skipped if not any(other != one and other.covers(one) for other in skipped)]
    for branch in skipped:
        yield from _dimmed(place, branch)
    names, parameters = local_names(function.node), {node.arg for node in nodes if isinstance(node, ast.arg)}
    for node in nodes:
        if not isinstance(node, ast.Name | ast.Attribute | ast.arg):
            continue
        name = node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else node.arg
        range_ = place.name_range(node)
        if place.text(range_) != name or any(one.covers(range_) for one in skipped):
            continue
        operands = knowledge.operands.get(node, ())
        if name in names and not isinstance(node, ast.Attribute):
            look = "parameter" if name in parameters else "variable", _readonly(operands)
        elif not isinstance(value := resolve(node, function.source.namespace, names), Absent):
            look = _outer_look(value)
        elif isinstance(node, ast.Attribute) and any(not isinstance(one, Absent) for one in operands):
            look = "property", _readonly(operands)
        else:
            continue
        yield SemanticToken(range_.start.line, range_.start.column, range_.end.column, *look)


def _dimmed(place: Place, branch: Range) -> Iterator[SemanticToken]:
    """One for each line, since few clients take a token over several."""
    start, end = branch
    for line in range(start.line, end.line + 1):
        text = place.line(line)
        first = start.column if line == start.line else len(text) - len(text.lstrip())
        if first < (last := end.column if line == end.line else len(text)):
            yield SemanticToken(line, first, last, "comment", ("skipped",))


def _readonly(operands: Collection[Operand]) -> tuple[str, ...]:
    known = all(constant_value(value) is not None for operand in operands for value in values_in(operand))
    return ("readonly",) if operands and known and not any(isinstance(one, Absent) for one in operands) else ()


def _outer_look(value: object) -> _Look:
    if value is PTO or isinstance(value, Namespace):
        return "namespace", _OURS if value is PTO else ()
    if isinstance(value, type):
        return "enum" if issubclass(value, Enum) else "type", _OURS
    if isinstance(value, Procedure):
        return "macro", ()
    if isinstance(value, Enum):
        return "enumMember", _OURS
    if callable(value):
        return "function", _OURS if op_of(value) else ()
    return ("type", _OURS) if is_language_value(value) else ("variable", ("readonly",))
