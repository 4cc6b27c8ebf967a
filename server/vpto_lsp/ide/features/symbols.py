"""Symbols of a document and of the workspace, and the calls between them."""

from __future__ import annotations

import ast
from collections.abc import Iterator

import tilelang_dsl
from vpto_frontend.definitions import KernelDefinition, Procedure, op_name
from vpto_frontend.syntax import nodes_in
from vpto_lsp.ide.functions import Function
from vpto_lsp.ide.model import Calls, Cursor, Range, Symbol
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.name_resolution import local_names, resolve
from vpto_lsp.ide.support.template_slots import slot_keys

_MOST_SYMBOLS = 500


def document_symbols(ide: Ide, path: str) -> list[Symbol]:
    return [_symbol(one)._replace(children=list(_children(ide, one))) for one in ide.functions(path)]


def workspace_symbols(ide: Ide, query: str) -> list[Symbol]:
    """Those whose name, or one of whose ops, has the query's letters in order."""
    found: dict[Symbol, None] = {}
    for path in ide.files_with("tilelang_dsl"):
        for declaration in ide.module(path).declarations:
            if function := ide.function(declaration.definition):
                symbol = _symbol(function)
                # Editors filter the answer by name once more, so a match by op must show in the name.
                names = [symbol.name, *(f"{op} ({symbol.name})" for op in _ops(function))]
                if name := next((name for name in names if _has_letters(name, query)), None):
                    found[symbol._replace(name=name)] = None
    return list(found)[:_MOST_SYMBOLS]


def function_symbol(ide: Ide, cursor: Cursor) -> Symbol | None:
    """The procedure that is named at the cursor, or the function whose own name is there."""
    function = ide.function_at(cursor)
    if function is None or function.name_range.holds(cursor.position):
        return _symbol(function) if function else None
    named = (callee for callee, range_ in _calls(function) if range_.holds(cursor.position))
    callee = next(map(ide.function, named), None)
    return _symbol(callee) if callee else None


def callees(ide: Ide, cursor: Cursor) -> list[Calls]:
    function = ide.function_at(cursor)
    sites: dict[Procedure, list[Range]] = {}
    for callee, range_ in _calls(function) if function else ():
        sites.setdefault(callee, []).append(range_)
    return [Calls(_symbol(one), sorted(sites[callee])) for callee in sites if (one := ide.function(callee))]


def callers(ide: Ide, cursor: Cursor) -> list[Calls]:
    function = ide.function_at(cursor)
    if function is None:
        return []
    paths = dict.fromkeys(ide.users_of(cursor.path, function.node.name, cursor.path))
    return [
        Calls(_symbol(caller), sorted(sites))
        for path in paths
        for caller in ide.functions(path)
        if (sites := [range_ for callee, range_ in _calls(caller) if callee.source.node is function.node])
    ]


def _calls(function: Function) -> Iterator[tuple[Procedure, Range]]:
    shadowing = local_names(function.node)
    for node in nodes_in(function.node):
        if isinstance(node, ast.Call):
            callee = resolve(node.func, function.source.namespace, shadowing)
            if isinstance(callee, Procedure):
                yield callee, function.place.name_range(node.func)


def _ops(function: Function) -> list[str]:
    definition = function.definition
    return [op_name(op) for op in definition.ops or ()] if isinstance(definition, KernelDefinition) else []


def _symbol(function: Function) -> Symbol:
    location = function.place.location(function.node)._replace(range=function.range)
    if isinstance(function.definition, Procedure):
        return Symbol(function.node.name, "procedure", "inline procedure", location, function.name_range)
    return Symbol(function.node.name, "kernel", ", ".join(_ops(function)), location, function.name_range)


def _children(ide: Ide, function: Function) -> Iterator[Symbol]:
    for slot, location in slot_keys(ide, function):
        if location.path == function.path and function.range.covers(location.range):
            yield Symbol(slot, "slot", "template slot", location, location.range)
    for node in nodes_in(function.node):
        match node:
            case ast.Assign([ast.Name(name) as target], ast.Call(callee)):
                if resolve(callee, function.source.namespace) is tilelang_dsl.Tile:
                    yield Symbol(name, "tile", "tile", function.place.location(node), function.place.range(target))


def _has_letters(name: str, query: str) -> bool:
    letters = iter(name.lower())
    return all(letter in letters for letter in query.lower())
