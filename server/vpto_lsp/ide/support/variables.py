"""Resolves a name to its variable, and finds the variable's uses across files."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from vpto_frontend.analysis import root_name
from vpto_frontend.definitions import UNKNOWN, Procedure
from vpto_frontend.diagnostics import Span
from vpto_frontend.evaluation import Module, ModuleValue
from vpto_frontend.syntax import nodes_in, path_of
from vpto_lsp.ide.functions import Locator
from vpto_lsp.ide.model import Cursor, Location, Position, Range
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.display import file_and_line
from vpto_lsp.ide.support.name_resolution import resolve
from vpto_lsp.ide.support.scopes import LexicalScope, NameRef, name_refs


class LocalVariable(NamedTuple):
    """A variable of a function, a class or a comprehension."""

    owner: ast.AST
    name: str


# A module-level variable is identified by the span of its definition, after following imports.
Variable = LocalVariable | Span


class Use(NamedTuple):
    variable: Variable | None
    # The name as written here, which may be an import alias.
    name: str
    location: Location
    ref: NameRef
    locator: Locator

    @property
    def declares(self) -> bool:
        return self.ref.writes and not isinstance(self.ref.node, ast.alias)

    @property
    def file_and_line(self) -> str:
        return file_and_line(self.location.path, self.location.range.start.line)


def use_at(ide: Ide, cursor: Cursor) -> Use | None:
    """Return the use at the cursor, in a kernel or procedure only. A general Python server handles other code."""
    function = ide.function_at(cursor)
    chunk = ide.module(cursor.path).document.chunk(function.source.anchor) if function else None
    if function is None or chunk is None:
        return None
    line = function.locator.node_line(cursor.position.line)
    near = (one for one in name_refs(chunk) if one.node.lineno <= line <= (one.node.end_lineno or line))
    uses = (use for ref in near for use in _uses(ide.module(cursor.path), function.locator, ref))
    return next((use for use in uses if use.variable and use.location.range.contains(cursor.position)), None)


def uses_of(ide: Ide, use: Use, *, everywhere: bool = True) -> list[Use]:
    candidates = same_name_uses(ide, use, everywhere=everywhere)
    found = {one.location: one for one in candidates if one.variable == use.variable}
    return [found[location] for location in sorted(found)]


def same_name_uses(ide: Ide, use: Use, *, everywhere: bool = True) -> Iterator[Use]:
    """Yield every use of this name or an alias of it, in the files that can see the variable."""
    origin = ide.locate(use.variable) if isinstance(use.variable, Span) else None
    names = {use.name}
    if isinstance(use.variable, Span) and (locator := ide.locator(use.variable.anchor)) and origin:
        names.add(locator.text(origin.range))
    for path in search_paths(ide, use, names) if everywhere else [use.location.path]:
        yield from uses_in(ide, path, names)


def search_paths(ide: Ide, use: Use, names: set[str]) -> list[str]:
    """Return the files that can see the variable and contain one of `names`."""
    here = use.location.path
    if isinstance(use.variable, Span):
        origin = path_of(use.variable.anchor)
    elif use.variable and use.name in parameter_names(use.variable.owner) and use.ref.call is None:
        origin = here  # Other files can name a procedure's parameters in keyword arguments.
    elif use.ref.call:
        return list(dict.fromkeys([here, *ide.files_with(use.name, beside=here)]))
    else:
        return [here]
    return list(dict.fromkeys([here, *(path for name in sorted(names) for path in ide.users_of(origin, name, here))]))


def uses_in(ide: Ide, path: str, names: set[str]) -> Iterator[Use]:
    module, names = ide.module(path), set(names)
    for chunk in module.document.chunks:
        if any(name in chunk.text for name in names) and (locator := ide.locator(chunk.anchor)):
            for ref in name_refs(chunk):
                if isinstance(ref.node, ast.alias) and ref.node.name in names:
                    names.add(ref.name)
                if ref.name in names:
                    yield from _uses(module, locator, ref)


def resolve_global(module: Module, node: ast.expr, scope: LexicalScope | None) -> object:
    """Return the value of `a.b.c` if `a` is a module-level name that `scope` does not shadow."""
    root = root_name(node)
    return UNKNOWN if root and scope and scope.owner(root) else resolve(node, module)


def parameter_names(function: ast.AST) -> list[str]:
    return [parameter.arg for parameter in function.args.args] if isinstance(function, ast.FunctionDef) else []


def _uses(module: Module, locator: Locator, ref: NameRef) -> Iterator[Use]:
    variable = _variable(module, ref)
    for name, range_ in _name_ranges(locator, ref):
        if locator.text(range_) == name:
            yield Use(variable, name, Location(locator.path, range_), ref, locator)


def _variable(module: Module, ref: NameRef) -> Variable | None:
    if ref.call:
        callee = _callee(module, ref.call.func, ref.scope)
        return LocalVariable(callee, ref.name) if callee and ref.name in parameter_names(callee) else None
    if isinstance(ref.node, ast.Attribute):
        value = resolve_global(module, ref.node.value, ref.scope)
        origin = value.module if isinstance(value, ModuleValue) else None
        return origin.binding(ref.name) if isinstance(origin, Module) else None
    return LocalVariable(ref.owner.node, ref.name) if ref.owner else module.binding(ref.name)


def _callee(module: Module, node: ast.expr, scope: LexicalScope | None) -> ast.AST | None:
    """Return the `def` of the procedure or plain function that `node` names."""
    if isinstance(node, ast.Name) and scope and (owner := scope.owner(node.id)):
        nested = (one for one in nodes_in(owner.node) if isinstance(one, ast.FunctionDef) and one.name == node.id)
        return next(nested, None)
    value = resolve_global(module, node, scope)
    source = getattr(value, "source", None) if isinstance(value, Procedure) or callable(value) else None
    return source.node if source else None


def _name_ranges(locator: Locator, ref: NameRef) -> Iterator[tuple[str, Range]]:
    node, name = ref.node, ref.name
    if isinstance(node, ast.alias):
        start, end = locator.range(node)
        first = node.name if node.asname else name
        yield first, Range(start, Position(start.line, start.column + len(first.encode())))
        if node.asname:
            yield name, Range(Position(end.line, end.column - len(name.encode())), end)
    elif isinstance(node, ast.stmt):
        line, column = locator.range(node).start
        if match := re.compile(rb"(?<=[\s,])%s(?!\w)" % re.escape(name.encode())).search(locator.line(line), column):
            yield name, Range.of(line, match.start(), line, match.end())
    else:
        yield name, locator.name_range(node)
