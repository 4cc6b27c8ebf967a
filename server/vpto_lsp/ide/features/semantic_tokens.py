"""Semantic tokens, which also dim the static branches that the shown instance skips."""

import ast
from collections.abc import Collection, Iterator
from enum import Enum

from vpto_frontend.analysis import op_of
from vpto_frontend.definitions import Absent, Namespace, Procedure
from vpto_frontend.hir import Operand, constant_value, values_in
from vpto_frontend.prelude import PTO, is_language_value
from vpto_frontend.syntax import nodes_in
from vpto_lsp.ide.functions import Locator, SemanticModel, SourceFunction
from vpto_lsp.ide.model import Location, Range, SemanticToken
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.name_resolution import local_names, resolve

_LIBRARY = ("defaultLibrary",)
# A token's type and modifiers.
_Classification = tuple[str, tuple[str, ...]]


def semantic_tokens(ide: Ide, area: Location) -> list[SemanticToken]:
    """Return the tokens in `area`, sorted and without overlaps. They are cached for each function and analysis."""
    found: dict[tuple[int, int], SemanticToken] = {}
    for function in ide.functions_in(area):
        model, shift = ide.semantic_model(function), function.locator.first_line
        if function.node not in model.tokens:
            fresh = _function_tokens(function, model)
            model.tokens[function.node] = [token._replace(line=token.line - shift) for token in fresh]
        for line, column, end_column, kind, modifiers in model.tokens[function.node]:
            if area.range.start.line <= line + shift <= area.range.end.line:
                found[line + shift, column] = SemanticToken(line + shift, column, end_column, kind, modifiers)
    return [found[key] for key in sorted(found)]


def _function_tokens(function: SourceFunction, model: SemanticModel) -> Iterator[SemanticToken]:
    locator, nodes = function.locator, nodes_in(function.node)
    own = set(nodes)
    skipped = [locator.range(node) for node in model.skipped_branches if node in own]
    skipped = [one for one in skipped if not any(other != one and other.contains_range(one) for other in skipped)]
    for branch in skipped:
        yield from _dimmed(locator, branch)
    names, parameters = local_names(function.node), {node.arg for node in nodes if isinstance(node, ast.arg)}
    for node in nodes:
        if not isinstance(node, ast.Name | ast.Attribute | ast.arg):
            continue
        name = node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else node.arg
        range_ = locator.name_range(node)
        if locator.text(range_) != name or any(one.contains_range(range_) for one in skipped):
            continue
        operands = model.operands.get(node, ())
        if name in names and not isinstance(node, ast.Attribute):
            classification = "parameter" if name in parameters else "variable", _readonly(operands)
        elif not isinstance(value := resolve(node, function.source.namespace, names), Absent):
            classification = _classify_global(value)
        elif isinstance(node, ast.Attribute) and any(not isinstance(one, Absent) for one in operands):
            classification = "property", _readonly(operands)
        else:
            continue
        yield SemanticToken(range_.start.line, range_.start.column, range_.end.column, *classification)


def _dimmed(locator: Locator, branch: Range) -> Iterator[SemanticToken]:
    """Yield one token per line, since few clients support multi-line tokens."""
    start, end = branch
    for line in range(start.line, end.line + 1):
        text = locator.line(line)
        first = start.column if line == start.line else len(text) - len(text.lstrip())
        if first < (last := end.column if line == end.line else len(text)):
            yield SemanticToken(line, first, last, "comment", ("skipped",))


def _readonly(operands: Collection[Operand]) -> tuple[str, ...]:
    known = all(constant_value(value) is not None for operand in operands for value in values_in(operand))
    return ("readonly",) if operands and known and not any(isinstance(one, Absent) for one in operands) else ()


def _classify_global(value: object) -> _Classification:
    if value is PTO or isinstance(value, Namespace):
        return "namespace", _LIBRARY if value is PTO else ()
    if isinstance(value, type):
        return "enum" if issubclass(value, Enum) else "type", _LIBRARY
    if isinstance(value, Procedure):
        return "macro", ()
    if isinstance(value, Enum):
        return "enumMember", _LIBRARY
    if callable(value):
        return "function", _LIBRARY if op_of(value) else ()
    return ("type", _LIBRARY) if is_language_value(value) else ("variable", ("readonly",))
