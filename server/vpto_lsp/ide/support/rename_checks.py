"""The reasons to reject a rename: a use that cannot be traced, or a new name that would change a lookup."""

import ast
import builtins
import re
from collections.abc import Iterator
from pathlib import PurePath

from vpto_frontend.syntax import Chunk, nodes_in
from vpto_lsp.ide.model import RequestError, Search
from vpto_lsp.ide.support.display import file_and_line
from vpto_lsp.ide.support.scopes import LexicalScope, strings_in
from vpto_lsp.ide.support.source_files import SourceFile, Use
from vpto_lsp.ide.support.usages import Usages, global_for, origins_of
from vpto_lsp.ide.support.variables import ModuleRef, Resolver, Variable
from vpto_lsp.index.files import PACKAGE_FILE, module_name
from vpto_lsp.index.import_scanner import Import, imports, loads_by_name
from vpto_lsp.index.words import has_word

# These look up the variables of the calling scope by strings.
_REFLECTION = ("globals", "locals", "vars", "eval", "exec", "modules")
# Passing a module to one of these does not use its names.
_IGNORES_NAMES = ("reload", "print", "getfile", "getsourcefile")
_BY_ATTRIBUTE_NAME = ("getattr", "setattr", "hasattr", "delattr", "object")


def check_all_uses_found(resolver: Resolver, usages: Usages) -> Search[None]:
    name = next(iter(usages.variables)).name
    if name.startswith("__") and name.endswith("__"):
        raise RequestError(f"`{name}` has a special meaning in Python")
    modules = {each.path for each in usages.variables if each.owner is None}
    for variable in sorted(usages.variables, key=lambda each: each.path):
        _check_definitions(resolver, variable)
    paths = dict.fromkeys(usages.paths)
    for variable in sorted((each for each in usages.variables if each.is_shared), key=lambda each: each.path):
        yield from _check_links(resolver, variable, usages)
        # A file that loads a module by name has no use that resolves, but may have one that prevents the rename.
        for loader in (yield from resolver.graph.loaders(variable.path)):
            paths |= {loader: None} if has_word(resolver.graph.text(loader), name) else {}
            yield
    for path in paths:
        if modules or has_word(resolver.graph.text(path), name):
            file = resolver.file(path)
            # A local variable can occur only in its own function, or as a keyword of a call.
            own = {use.chunk for use in usages.uses if use.file is file}
            _check_syntax(file, name, None if modules else own)
            _check_ambiguous_uses(resolver, file, name, usages.variables)
            _check_strings(file, name, file.chunks_with("") if path in modules else own, modules)
            if modules:
                _check_module_objects(resolver, file, name, modules)
        yield
    for use in usages.uses:
        if not use.is_located:
            raise RequestError(f"`{name}` is not written plainly at {use.file_and_line}")


def check_no_conflict(resolver: Resolver, usages: Usages, new: str) -> Search[None]:
    """Raise if the new name would shadow, or be shadowed by, another variable."""
    if new.startswith("__"):
        raise RequestError(f"Python treats a name such as `{new}` specially, since it starts with two underscores")
    old = next(iter(usages.variables)).name
    for variable in sorted(usages.variables, key=lambda each: each.path):
        _check_scopes(resolver, variable, [use for use in usages.uses if use.ref.is_lexical], new)
        if variable.owner is None:
            _check_global(resolver, variable, new)
    for path in usages.paths if any(each.owner is None for each in usages.variables) else ():
        # A file that imports `*` gets the new name, even if it does not use the old one.
        file = resolver.file(path)
        if any(_star_reaches(resolver, star, old, new, usages.variables, set()) for star in file.star_imports):
            _check_scopes(resolver, Variable(path, old), [], new)
            _check_global(resolver, Variable(path, old), new)
        yield


def _where(file: SourceFile, chunk: Chunk, node: ast.expr) -> str:
    return file_and_line(file.path, file.locator(chunk).range(node).start.line)


def _check_definitions(resolver: Resolver, variable: Variable) -> None:
    name, file, bindings = variable.name, resolver.file(variable.path), resolver.bindings(variable)
    for use in bindings:
        if use.ref.is_import and not use.ref.node.asname and not resolver.imported_by(use):
            values = resolver.values_of(variable)
            if any(isinstance(value, ModuleRef) and resolver.paths(value) for value in values):
                raise RequestError(f"rename its file, or import it with `as`, because `{name}` is a module")
            raise RequestError(f"`{name}` is defined outside the project, and imported at {use.file_and_line}")
    if isinstance(variable.owner, ast.ClassDef):
        raise RequestError(f"`{name}` becomes an attribute of a class at {bindings[0].file_and_line}")
    if variable.owner:
        return
    if bindings and (hasattr(builtins, name) or resolver.imports_from_dsl(file, name)):
        first = file.document.first_line(bindings[0].chunk)
        for use in file.uses(name):
            is_early = file.document.first_line(use.chunk) <= first and use.ref.scope is None
            if is_early and isinstance(use.ref.node, ast.Name) and not use.ref.writes:
                raise RequestError(f"`{name}` may still have its earlier meaning at {use.file_and_line}")
    constants = resolver.ide.workspace.settings(file.path).constants
    if name in constants or f"{module_name(file.path)}.{name}" in constants:
        raise RequestError(f"rename it in the settings first, because the setting `constants` gives `{name}` a value")
    for item, chunk in file.all_items or ():
        if not (isinstance(item, ast.Constant) or getattr(item, "attr", None) == "__all__"):
            raise RequestError(f"`__all__` is computed at {_where(file, chunk, item)}, so it may list `{name}`")


def _check_links(resolver: Resolver, variable: Variable, usages: Usages) -> Search[None]:
    """Raise if a file imports the variable's file by another path, and so sees it as another variable."""
    for other in resolver.graph.other_paths(variable.path):
        for path in (yield from resolver.graph.dependents(other, global_for(resolver, variable)))[1:]:
            if path not in usages.paths:
                raise RequestError(f"{path} imports {PurePath(variable.path).name} by another path (a symbolic link)")


def _check_syntax(file: SourceFile, name: str, only: set[Chunk] | None) -> None:
    if not file.document.is_fully_parsed:
        raise RequestError(f"{PurePath(file.path).name} may use `{name}`, but could not be read to its end")
    for chunk in file.chunks_with(name):
        lines = chunk.text.split("\n")
        for number in sorted(chunk.broken_lines):
            line = "".join(lines[number - 1 : number])
            if has_word(line, name) and (only is None or chunk in only or re.search(rf"[(,]\s*{name}\s*=", line)):
                where = file_and_line(file.path, file.document.first_line(chunk) + number - 1)
                raise RequestError(f"fix the syntax error at {where} first")


def _check_ambiguous_uses(resolver: Resolver, file: SourceFile, name: str, variables: set[Variable]) -> None:
    def is_ours(candidate: Variable | None) -> bool:
        return candidate is not None and not variables.isdisjoint(origins_of(resolver, candidate, aliases=False))

    for use in (*file.uses(name), *file.star_imports):
        imports_name = use.ref.is_import and use.ref.node.name in (name, "*")
        candidates = set(resolver.imported_by(use, name)) if imports_name else resolver.candidates(use)
        if len(candidates) > 1 and any(map(is_ours, candidates)):
            files = sorted({str(PurePath(*PurePath(each.path).parts[-2:])) for each in candidates if each})
            options = f": it is in {' and '.join(files[:3])}" if len(files) > 1 else ""
            raise RequestError(f"cannot tell which `{name}` is meant at {use.file_and_line}{options}")
        # A class body reads the outer variable until it has assigned its own.
        owner = use.ref.owner if isinstance(use.ref.node, ast.Name) and not use.ref.writes else None
        if owner and isinstance(owner.node, ast.ClassDef) and Variable(file.path, name) in variables:
            raise RequestError(f"cannot tell which `{name}` is meant at {use.file_and_line}")


def _check_strings(file: SourceFile, name: str, scope: list[Chunk] | set[Chunk], modules: set[str]) -> None:
    """Raise if a string may name the variable. `scope` is the code that can look it up by name."""
    reflection = [use for word in _REFLECTION for use in file.uses(word) if use.chunk in scope and _reflects(use)]
    for use in reflection:
        for node in nodes_in(*use.chunk.body):
            is_lookup = (
                isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load) and node.value is use.ref.parent
            )
            if is_lookup and use.name != "modules" and not isinstance(node.slice, ast.Constant):  # type: ignore[attr-defined]
                raise RequestError(f"`{use.name}` may look up `{name}` by a computed name, at {use.file_and_line}")
    listed = {use.ref.node for use in file.uses(name)}
    qualified = tuple(f"{module_name(path)}{separator}{name}" for path in modules for separator in ".:")
    for chunk in file.chunks_with(name):
        for node, parent in strings_in(chunk):
            text = str(node.value)
            is_annotation = node in (getattr(parent, "annotation", None), getattr(parent, "returns", None))
            is_code = (chunk in scope and (is_annotation or reflection)) or _imports_from(text, name, modules)
            if node not in listed and has_word(text, name) and (is_code or text.endswith(qualified)):
                raise RequestError(f"a string may refer to `{name}`, at {_where(file, chunk, node)}")


def _imports_from(code: str, name: str, modules: set[str]) -> bool:
    sources = {it.module.parts[-1] for it in imports(code) if it.module.parts and it.name in (name, None)}
    return not sources.isdisjoint(map(module_name, modules))


def _reflects(use: Use) -> bool:
    if use.name == "modules":
        return isinstance(use.ref.node, ast.Attribute) and getattr(use.ref.node.value, "id", None) == "sys"
    return use.ref.is_called and isinstance(use.ref.node, ast.Name)


def _check_module_objects(resolver: Resolver, file: SourceFile, name: str, modules: set[str]) -> None:
    """Raise if one of the modules is used in a way that hides which of its attributes are read."""
    if any(loads_by_name(file.document.text, path) for path in modules) or any(map(_reflects, file.uses("modules"))):
        for use in file.uses(name):
            if isinstance(use.ref.node, ast.Attribute) and resolver.variable(use) is None:
                raise RequestError(f"`{name}` may be read from a module that is loaded by name, at {use.file_and_line}")
        for chunk in file.chunks_with(name):
            for node, parent in strings_in(chunk):
                if node.value == name and not isinstance(parent, ast.keyword) and file.path not in modules:
                    raise RequestError(f"a string may refer to `{name}`, at {_where(file, chunk, node)}")
    for use in _whole_module_uses(file, name):
        for value in resolver.values(file, use.ref.node, use.ref.scope):
            if isinstance(value, ModuleRef) and not value.is_dsl and not modules.isdisjoint(resolver.paths(value)):
                raise RequestError(
                    f"the module `{use.name}` is used as a value at {use.file_and_line}, "
                    f"so not every use of its `{name}` can be found"
                )


def _whole_module_uses(file: SourceFile, name: str) -> Iterator[Use]:
    """Yield the expressions that, if they are modules, give away their attribute `name`."""
    for use in (use for chunk in file.document.chunks for use in file.uses_in(chunk)):
        match use.ref.parent:
            case ast.Attribute(_, "__dict__"):
                yield use
            case ast.Call(ast.Name(callee) | ast.Attribute(_, callee)) if callee in _IGNORES_NAMES:
                pass
            case ast.Call(ast.Name(callee) | ast.Attribute(_, callee), [first, ast.Constant(other), *_]) if (
                callee in _BY_ATTRIBUTE_NAME and first is use.ref.node and other != name
            ):
                pass
            case _ if use.ref.is_passed_on:
                yield use


def _check_scopes(resolver: Resolver, variable: Variable, uses: list[Use], new: str) -> None:
    own = [use for use in uses if resolver.variable(use) == variable]
    for other in resolver.file(variable.path).uses(new):
        if other.ref.is_lexical:
            other_owner = other.ref.owner.node if other.ref.owner else None
            captured = _reaches(other.ref.scope, variable.owner, other_owner)
            if captured or (other_owner and any(_reaches(use.ref.scope, other_owner, None) for use in own)):
                raise RequestError(f"`{new}` is already used, at {other.file_and_line}")


def _check_global(resolver: Resolver, variable: Variable, new: str) -> None:
    file, file_name = resolver.file(variable.path), PurePath(variable.path).name
    is_submodule = file_name == PACKAGE_FILE and resolver.graph.resolve(file.path, Import(1, (new,)))
    if is_submodule or resolver.is_defined(Variable(file.path, new)) or resolver.imports_from_dsl(file, new):
        raise RequestError(f"{file_name} already has a `{new}`")
    for star in resolver.star_imports(variable) if new.startswith("_") else ():
        sources = resolver.imported_by(star, variable.name)
        if any(resolver.file(source.path).all_items is None for source in sources):
            raise RequestError(
                f"`import *` at {star.file_and_line} would skip `{new}`, which starts with an underscore"
            )


def _star_reaches(resolver: Resolver, star: Use, old: str, new: str, variables: set[Variable], seen: set[str]) -> bool:
    """Whether an `import *` takes one of the variables, before or after the rename."""
    for file in map(resolver.file, set(resolver.paths(resolver.module_of(star))) - seen):
        seen.add(file.path)
        if file.exports(old) or (file.all_items is None and file.exports(new)):
            further = (_star_reaches(resolver, each, old, new, variables, seen) for each in file.star_imports)
            if Variable(file.path, old) in variables or any(further):
                return True
    return False


def _reaches(scope: LexicalScope | None, wanted: ast.AST | None, stop: ast.AST | None) -> bool:
    """Return whether a lookup outwards from `scope` reaches `wanted` no later than `stop`. None is the module."""
    while scope and scope.node is not wanted:
        if scope.node is stop:
            return False
        scope = scope.parent
    return scope is not None or wanted is None
