"""Document symbols and workspace symbols."""

import ast
from collections.abc import Iterator

import tilelang_dsl
from vpto_frontend.definitions import KernelDefinition, Procedure, op_name
from vpto_frontend.syntax import nodes_in
from vpto_lsp.ide.functions import SourceFunction
from vpto_lsp.ide.model import Location, Search, Symbol
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.name_resolution import resolve
from vpto_lsp.ide.support.template_slots import slot_keys
from vpto_lsp.index.files import is_within

_MAX_SYMBOLS = 500


def document_symbols(ide: Ide, path: str) -> list[Symbol]:
    return [symbol_of(one)._replace(children=list(_children(ide, one))) for one in ide.functions(path)]


def workspace_symbols(ide: Ide, query: str) -> Search[list[Symbol]]:
    """Return the kernels and procedures whose name, or one of whose ops, has the query's letters in order."""
    found: dict[Symbol, None] = {}
    yield from ide.refresh_index()
    for path in (yield from ide.import_graph().kernel_files()):
        yield
        # The index also has the folders of files that were opened outside the workspace.
        if not (path in ide.buffers or is_within(path, ide.roots)):
            continue
        for declaration in ide.module(path).declarations:
            if function := ide.function(declaration.definition):
                symbol = symbol_of(function)
                # Editors filter the results by name again, so a match by op must appear in the name.
                names = [symbol.name, *(f"{op} ({symbol.name})" for op in _ops(function))]
                if name := next((name for name in names if _is_subsequence(name, query)), None):
                    found[symbol._replace(name=name)] = None
    return list(found)[:_MAX_SYMBOLS]


def _ops(function: SourceFunction) -> list[str]:
    definition = function.definition
    return [op_name(op) for op in definition.ops or ()] if isinstance(definition, KernelDefinition) else []


def symbol_of(function: SourceFunction) -> Symbol:
    location = Location(function.path, function.range)
    if isinstance(function.definition, Procedure):
        return Symbol(function.node.name, "procedure", "inline procedure", location, function.name_range)
    return Symbol(function.node.name, "kernel", ", ".join(_ops(function)), location, function.name_range)


def _children(ide: Ide, function: SourceFunction) -> Iterator[Symbol]:
    for slot, location in slot_keys(ide, function):
        if location.path == function.path and function.range.contains_range(location.range):
            yield Symbol(slot, "slot", "template slot", location, location.range)
    for node in nodes_in(function.node):
        match node:
            case ast.Assign([ast.Name(name) as target], ast.Call(callee)):
                if resolve(callee, function.source.namespace) is tilelang_dsl.Tile:
                    yield Symbol(name, "tile", "tile", function.locator.location(node), function.locator.range(target))


def _is_subsequence(name: str, query: str) -> bool:
    letters = iter(name.lower())
    return all(letter in letters for letter in query.lower())
