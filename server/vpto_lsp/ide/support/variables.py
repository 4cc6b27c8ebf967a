"""Which variable a name is, and where else it is written, across files."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from vpto_frontend.analysis import root_name
from vpto_frontend.definitions import UNKNOWN, Procedure
from vpto_frontend.diagnostics import Span
from vpto_frontend.evaluation import Module, ModuleValue
from vpto_frontend.syntax import nodes_in, path_of
from vpto_lsp.ide.functions import Place
from vpto_lsp.ide.model import Cursor, Location, Position, Range
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.display import file_and_line
from vpto_lsp.ide.support.name_resolution import resolve
from vpto_lsp.ide.support.scopes import Mention, Scope, mentions


class Local(NamedTuple):
    """A variable of a function, a class or a comprehension."""

    owner: ast.AST
    name: str


# A module's variable is told by where it is bound, at the end of any chain of imports.
Variable = Local | Span


class Use(NamedTuple):
    variable: Variable | None
    # As it is spelt here, which an `as` may have changed.
    name: str
    location: Location
    mention: Mention
    place: Place

    @property
    def declares(self) -> bool:
        return self.mention.writes and not isinstance(self.mention.node, ast.alias)

    @property
    def where(self) -> str:
        return file_and_line(self.location.path, self.location.range.start.line)


def use_at(ide: Ide, cursor: Cursor) -> Use | None:
    """Only in a kernel or a procedure: elsewhere, a general Python server answers."""
    function = ide.function_at(cursor)
    chunk = ide.module(cursor.path).document.chunk(function.source.anchor) if function else None
    if function is None or chunk is None:
        return None
    line = function.place.node_line(cursor.position.line)
    near = (one for one in mentions(chunk) if one.node.lineno <= line <= (one.node.end_lineno or line))
    uses = (use for mention in near for use in _uses(ide.module(cursor.path), function.place, mention))
    return next((use for use in uses if use.variable and use.location.range.holds(cursor.position)), None)


def uses_of(ide: Ide, use: Use, *, everywhere: bool = True) -> list[Use]:
    found = {one.location: one for one in namesakes(ide, use, everywhere=everywhere) if one.variable == use.variable}
    return [found[location] for location in sorted(found)]


def namesakes(ide: Ide, use: Use, *, everywhere: bool = True) -> Iterator[Use]:
    """The uses of every variable that has this one's name, or an alias of it, wherever this one could be reached."""
    home = ide.locate(use.variable) if isinstance(use.variable, Span) else None
    names = {use.name}
    if isinstance(use.variable, Span) and (place := ide.place(use.variable.anchor)) and home:
        names.add(place.text(home.range))
    for path in search_paths(ide, use, names) if everywhere else [use.location.path]:
        yield from uses_in(ide, path, names)


def search_paths(ide: Ide, use: Use, names: set[str]) -> list[str]:
    """The files that could reach the variable, and that have one of its names."""
    here = use.location.path
    if isinstance(use.variable, Span):
        home = path_of(use.variable.anchor)
    elif use.variable and use.name in parameter_names(use.variable.owner) and use.mention.call is None:
        home = here  # Other files reach a procedure's parameters, as keywords.
    elif use.mention.call:
        return list(dict.fromkeys([here, *ide.files_with(use.name, beside=here)]))
    else:
        return [here]
    return list(dict.fromkeys([here, *(path for name in sorted(names) for path in ide.users_of(home, name, here))]))


def uses_in(ide: Ide, path: str, names: set[str]) -> Iterator[Use]:
    module, names = ide.module(path), set(names)
    for chunk in module.document.chunks:
        if any(name in chunk.text for name in names) and (place := ide.place(chunk.anchor)):
            for mention in mentions(chunk):
                if isinstance(mention.node, ast.alias) and mention.node.name in names:
                    names.add(mention.name)
                if mention.name in names:
                    yield from _uses(module, place, mention)


def outer_meaning(module: Module, node: ast.expr, scope: Scope | None) -> object:
    """The value of `a.b.c`, where `a` is the module's and no local of `scope`."""
    root = root_name(node)
    return UNKNOWN if root and scope and scope.owner(root) else resolve(node, module)


def parameter_names(function: ast.AST) -> list[str]:
    return [parameter.arg for parameter in function.args.args] if isinstance(function, ast.FunctionDef) else []


def _uses(module: Module, place: Place, mention: Mention) -> Iterator[Use]:
    variable = _variable(module, mention)
    for name, range_ in _spellings(place, mention):
        if place.text(range_) == name:
            yield Use(variable, name, Location(place.path, range_), mention, place)


def _variable(module: Module, mention: Mention) -> Variable | None:
    if mention.call:
        callee = _callee(module, mention.call.func, mention.scope)
        return Local(callee, mention.name) if callee and mention.name in parameter_names(callee) else None
    if isinstance(mention.node, ast.Attribute):
        value = outer_meaning(module, mention.node.value, mention.scope)
        home = value.module if isinstance(value, ModuleValue) else None
        return home.binding(mention.name) if isinstance(home, Module) else None
    return Local(mention.owner.node, mention.name) if mention.owner else module.binding(mention.name)


def _callee(module: Module, node: ast.expr, scope: Scope | None) -> ast.AST | None:
    """The `def` of a procedure or a plain function."""
    if isinstance(node, ast.Name) and scope and (owner := scope.owner(node.id)):
        nested = (one for one in nodes_in(owner.node) if isinstance(one, ast.FunctionDef) and one.name == node.id)
        return next(nested, None)
    value = outer_meaning(module, node, scope)
    source = getattr(value, "source", None) if isinstance(value, Procedure) or callable(value) else None
    return source.node if source else None


def _spellings(place: Place, mention: Mention) -> Iterator[tuple[str, Range]]:
    node, name = mention.node, mention.name
    if isinstance(node, ast.alias):
        start, end = place.range(node)
        first = node.name if node.asname else name
        yield first, Range(start, Position(start.line, start.column + len(first.encode())))
        if node.asname:
            yield name, Range(Position(end.line, end.column - len(name.encode())), end)
    elif isinstance(node, ast.stmt):
        line, column = place.range(node).start
        if match := re.compile(rb"(?<=[\s,])%s(?!\w)" % re.escape(name.encode())).search(place.line(line), column):
            yield name, Range.of(line, match.start(), line, match.end())
    else:
        yield name, place.name_range(node)
