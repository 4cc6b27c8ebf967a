"""Finds the uses of a variable across files, and decides whether it has anything to do with kernels."""

import ast
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from vpto_frontend.prelude import DECORATOR_NAMES
from vpto_frontend.syntax import Chunk
from vpto_lsp.ide.model import Cursor, Search, run_to_end
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.scopes import name_refs
from vpto_lsp.ide.support.source_files import SourceFile, Use
from vpto_lsp.ide.support.variables import FunctionRef, ModuleRef, Resolver, Variable
from vpto_lsp.index.words import has_word


class Target(NamedTuple):
    """The name at the cursor."""

    resolver: Resolver
    use: Use
    variable: Variable


class Usages(NamedTuple):
    # The variable, and those that imports connect to it.
    variables: set[Variable]
    uses: list[Use]
    # The files that can see one of the variables.
    paths: list[str]


def target_in_file(ide: Ide, cursor: Cursor) -> Target | None:
    """Return the name at the cursor, if that is in code that the kernels of its own file depend on."""
    target = _target(Resolver(ide), cursor)
    if target is None or ide.function_at(cursor):
        return target
    resolver, use, variable = target
    is_ours = _is_kernel_code(resolver, use.file, use.chunk)
    starts = [variable] if use.ref.is_import else _globals_bound_in(use.file, use.chunk)
    return target if is_ours or run_to_end(_kernels_depend_on(resolver, starts, [cursor.path])) else None


def target_in_workspace(ide: Ide, cursor: Cursor) -> Search[Target | None]:
    """Return the name at the cursor, if any kernel depends on it. A general Python server handles the others."""
    resolver = Resolver(ide)
    use = resolver.use_at(cursor)
    if use is None:
        return None
    target = _target(resolver, cursor)
    if target and _is_private_to_file(resolver, target.variable) and ide.function_at(cursor):
        return target
    yield from ide.refresh_index(cursor.path)
    # With the index, more imports resolve.
    target = _target(resolver := Resolver(ide), cursor)
    if target is None or ide.function_at(cursor):
        return target
    origins = origins_of(resolver, target.variable)
    starts = [variable for variable in origins if variable.owner is None]
    for use in () if starts else resolver.bindings(target.variable)[:1]:
        if _is_kernel_code(resolver, use.file, use.chunk):
            return target
        starts = _globals_bound_in(use.file, use.chunk)
    if (yield from _kernels_depend_on(resolver, starts, [cursor.path])):
        return target
    paths = yield from resolver.graph.with_dependencies((yield from resolver.graph.kernel_files()))
    reachable = set(paths)
    starts = [variable for variable in starts if variable.path in reachable]
    return target if (yield from _kernels_depend_on(resolver, starts, paths)) else None


def origins_of(resolver: Resolver, variable: Variable, *, aliases: bool = True) -> list[Variable]:
    """Return a variable, and those that it is imported from, directly or not."""
    found = [variable]
    for each in found:
        found += [it for it in resolver.sources(each) if it not in found and (aliases or it.name == each.name)]
    return found


def find_usages(
    resolver: Resolver, variable: Variable, *, aliases: bool = True, within: Sequence[str] | None = None
) -> Search[Usages]:
    """Find the uses in the workspace, or only `within` some files.

    With `aliases`, also follow `import a as b`, and the imports that may be of another file with the same name.
    """
    variables = set(origins_of(resolver, variable, aliases=aliases))
    searched: set[tuple[str, str]] = set()
    candidates: dict[Variable, list[Use]] = {}
    # The variables that imports bind, and what each may be imported from.
    importers: dict[Variable, list[Variable]] = {}
    while True:
        paths = list(within) if within else (yield from _paths_that_see(resolver, variables))
        names = sorted({each.name for each in variables})
        pending = [(path, name) for path in paths for name in names if (path, name) not in searched]
        if not pending:
            uses = {use for each in variables for use in candidates.get(each, ())}
            return Usages(variables, sorted(uses, key=lambda use: use.location), paths)
        searched.update(pending)
        for path, name in pending:
            for use in resolver.file(path).uses(name) if has_word(resolver.graph.text(path), name) else ():
                for found in filter(None, resolver.candidates(use) if aliases else [resolver.variable(use)]):
                    candidates.setdefault(found, []).append(use)
                if aliases and use.ref.is_import:
                    for bound in use.file.uses(use.ref.node.asname or name):
                        if bound.ref.node is use.ref.node and bound.ref.writes and (own := resolver.variable(bound)):
                            importers[own] = resolver.imported_by(bound)
            yield
        groups = [origins_of(resolver, each, aliases=aliases) for each in (*candidates, *importers)]
        count = 0
        while count < len(variables):
            count = len(variables)
            variables.update(*(group for group in groups if not variables.isdisjoint(group)))
            variables.update([each for each, sources in importers.items() if not variables.isdisjoint(sources)])


def _target(resolver: Resolver, cursor: Cursor) -> Target | None:
    use = resolver.use_at(cursor)
    variable = resolver.variable(use) if use else None
    # The uses of a class's attribute cannot be found without types.
    if use is None or variable is None or isinstance(variable.owner, ast.ClassDef):
        return None
    is_imported = any(resolver.imported_by(star, use.name) for star in resolver.star_imports(variable))
    return Target(resolver, use, variable) if is_imported or resolver.is_defined(variable) else None


def _is_private_to_file(resolver: Resolver, variable: Variable) -> bool:
    return not (variable.is_shared or any(use.ref.is_import for use in resolver.bindings(variable)))


def _paths_that_see(resolver: Resolver, variables: Iterable[Variable]) -> Search[list[str]]:
    paths: dict[str, None] = {}
    for variable in sorted(variables, key=lambda each: each.path):
        if variable.is_shared:
            paths |= dict.fromkeys(
                (yield from resolver.graph.dependents(variable.path, global_for(resolver, variable)))
            )
        paths[variable.path] = None
    return list(paths)


def global_for(resolver: Resolver, variable: Variable) -> str | None:
    """Return the name through which other files reach a variable: its own or, for a parameter, its function's."""
    if variable.owner is None:
        return variable.name
    function = Variable(variable.path, getattr(variable.owner, "name", ""))
    is_global = any(use.ref.node is variable.owner for use in resolver.bindings(function))
    return function.name if is_global else None


def _kernels_depend_on(resolver: Resolver, starts: Iterable[Variable], paths: Sequence[str]) -> Search[bool]:
    """Whether a kernel in these files uses one of the globals, or a global that is computed from one."""
    pending = list(starts)
    for variable in pending:
        for use in (yield from find_usages(resolver, variable, within=paths)).uses:
            if _is_kernel_code(resolver, use.file, use.chunk):
                return True
            if not use.ref.is_import:
                pending += [each for each in _globals_bound_in(use.file, use.chunk) if each not in pending]
    return False


def _globals_bound_in(file: SourceFile, chunk: Chunk) -> list[Variable]:
    refs = (use.ref for use in file.uses_in(chunk) if use.declares)
    return list(dict.fromkeys(Variable(file.path, ref.name) for ref in refs if ref.owner is None))


def _is_kernel_code(resolver: Resolver, file: SourceFile, chunk: Chunk) -> bool:
    """Whether a top-level statement defines a kernel or a procedure, calls a factory, or assigns a value of the DSL."""
    if _has_decorator(chunk) or (
        file.module and any(it.span.anchor == chunk.anchor for it in file.module.declarations)
    ):
        return True
    is_assignment = all(isinstance(statement, ast.Assign | ast.AnnAssign) for statement in chunk.body)
    for ref in (use.ref for use in file.uses_in(chunk) if isinstance(use.ref.node, ast.Name | ast.Attribute)):
        if is_assignment or (ref.is_called and ref.scope is None):
            for value in resolver.values(file, ref.node, ref.scope):
                if isinstance(value, ModuleRef) and value.is_dsl and is_assignment:
                    return True
                if isinstance(value, FunctionRef) and ref.is_called and _is_factory(value):
                    return True
    return False


def _has_decorator(chunk: Chunk) -> bool:
    return any(not ref.is_import for name in DECORATOR_NAMES for ref in name_refs(chunk).get(name, ()))


def _is_factory(function: FunctionRef) -> bool:
    nodes = (node for statement in getattr(function.node, "body", ()) for node in ast.walk(statement))
    return any(getattr(node, "attr", getattr(node, "id", None)) in DECORATOR_NAMES for node in nodes)
