"""The call hierarchy of kernels and procedures."""

import ast
from collections.abc import Iterator

from vpto_frontend.definitions import Procedure
from vpto_frontend.syntax import nodes_in
from vpto_lsp.ide.features.document_symbols import symbol_of
from vpto_lsp.ide.functions import SourceFunction
from vpto_lsp.ide.model import Calls, Cursor, Range, Search, Symbol
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.name_resolution import local_names, resolve
from vpto_lsp.ide.support.usages import find_usages
from vpto_lsp.ide.support.variables import Resolver


def function_symbol(ide: Ide, cursor: Cursor) -> Symbol | None:
    """Return the procedure that is called at the cursor, or the function whose `def` name is there."""
    function = ide.function_at(cursor)
    if function is None or function.name_range.contains(cursor.position):
        return symbol_of(function) if function else None
    named = (callee for callee, range_ in _calls(function) if range_.contains(cursor.position))
    callee = next(map(ide.function, named), None)
    return symbol_of(callee) if callee else None


def callees(ide: Ide, cursor: Cursor) -> list[Calls]:
    function = ide.function_at(cursor)
    sites: dict[Procedure, list[Range]] = {}
    for callee, range_ in _calls(function) if function else ():
        sites.setdefault(callee, []).append(range_)
    return [Calls(symbol_of(one), sorted(sites[callee])) for callee in sites if (one := ide.function(callee))]


def callers(ide: Ide, cursor: Cursor) -> Search[list[Calls]]:
    function = ide.function_at(cursor)
    if function is None:
        return []
    yield from ide.refresh_index(cursor.path)
    resolver = Resolver(ide)
    # Evaluation finds a procedure that a factory returns, and name resolution one that only `sys.path` leads to.
    use = resolver.use_at(Cursor(function.path, function.name_range.start))
    variable = resolver.variable(use) if use else None
    uses = (yield from find_usages(resolver, variable)).uses if variable else []
    named = [use.location for use in uses if use.ref.is_called]
    has_other_names = not variable or variable.owner or any(use.ref.is_passed_on for use in uses)
    dependents = set(
        (yield from resolver.graph.dependents(function.path, None if has_other_names else function.node.name))
    )
    found = []
    for path in (path for path in (yield from resolver.graph.kernel_files()) if path in dependents):
        for caller in ide.functions(path):
            sites = {range_ for callee, range_ in _calls(caller) if callee.source.node is function.node}
            sites |= {each.range for each in named if each.path == path and caller.range.contains_range(each.range)}
            found += [Calls(symbol_of(caller), sorted(sites))] if sites else []
        yield
    return found


def _calls(function: SourceFunction) -> Iterator[tuple[Procedure, Range]]:
    shadowing = local_names(function.node)
    for node in nodes_in(function.node):
        if isinstance(node, ast.Call):
            callee = resolve(node.func, function.source.namespace, shadowing)
            if isinstance(callee, Procedure):
                yield callee, function.locator.name_range(node.func)
