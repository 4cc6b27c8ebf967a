"""Go to definition, for variables, synchronisation calls and template slots."""

import ast
from collections.abc import Iterator

from vpto_lsp.ide.model import Cursor, Location
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.reaching_definitions import StaticFlow, reaching_definitions
from vpto_lsp.ide.support.scopes import Comprehension
from vpto_lsp.ide.support.source_files import Use
from vpto_lsp.ide.support.sync_pairs import counterpart, paired_calls
from vpto_lsp.ide.support.template_slots import slot_at
from vpto_lsp.ide.support.usages import target_in_file
from vpto_lsp.ide.support.variables import Resolver, Variable


def definition(ide: Ide, cursor: Cursor) -> list[Location]:
    if calls := paired_calls(ide, cursor):
        return counterpart(calls, cursor)
    if slot := slot_at(ide, cursor):
        return slot.keys
    target = target_in_file(ide, cursor)
    if target is None:
        return []
    resolver, use, variable = target
    if isinstance(use.ref.node, ast.keyword):
        found = [each for each in resolver.bindings(variable) if isinstance(each.ref.node, ast.arg)]
    elif use.ref.writes and not isinstance(use.ref.parent, ast.AugAssign):
        found = [use]
    else:
        function = ide.function_at(cursor)
        is_local = function and function.node is variable.owner
        flow = StaticFlow(ide.semantic_model(function).info if function and is_local else None)
        found = _reaching(resolver, variable, use if _runs_in_place(use, variable) else None, flow)
    return sorted({each.location for each in _through_imports(resolver, variable, found, {variable})})


def _runs_in_place(use: Use, variable: Variable) -> bool:
    """Whether a use runs as part of the variable's scope. One in a nested function sees the scope's final value."""
    scope = use.ref.scope
    while scope and scope.node is not variable.owner and isinstance(scope.node, Comprehension | ast.ClassDef):
        scope = scope.parent
    is_read = isinstance(use.ref.node, ast.Name)
    return is_read and (scope.node if scope else None) is variable.owner


def _reaching(resolver: Resolver, variable: Variable, use: Use | None, flow: StaticFlow) -> list[Use]:
    stars = [star for star in resolver.star_imports(variable) if resolver.imported_by(star, variable.name)]
    definitions = {each.ref.node: each for each in (*resolver.bindings(variable), *stars)}
    if variable.owner is None:
        chunks = {each.chunk for each in (*definitions.values(), use) if each}
        body = [
            node for chunk in resolver.file(variable.path).document.chunks if chunk in chunks for node in chunk.body
        ]
    else:
        body = variable.owner.body if isinstance(variable.owner, ast.FunctionDef | ast.AsyncFunctionDef) else []
    # Where none reaches, the code has an error, and every definition is a candidate for the fix.
    nodes = reaching_definitions(body, definitions, use.ref.node if use else None, flow) or definitions
    return [definitions[node] for node in nodes]


def _through_imports(resolver: Resolver, variable: Variable, found: list[Use], seen: set[Variable]) -> Iterator[Use]:
    """Replace each import with the definitions that it imports, if those are in the project."""
    for use in found:
        sources = resolver.imported_by(use, variable.name)
        if not sources:
            yield use
        for source in (each for each in sources if each not in seen):
            seen.add(source)
            yield from _through_imports(resolver, source, _reaching(resolver, source, None, StaticFlow()), seen)
