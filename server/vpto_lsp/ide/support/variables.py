"""Resolves a name to its variable, across files, from the syntax alone. It therefore also sees code that never runs."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from vpto_frontend.definitions import KernelDefinition, Procedure
from vpto_frontend.prelude import LIBRARY_NAMES, PACKAGE_NAME, VALUES
from vpto_frontend.syntax import Document, UnreadableFileError, path_of
from vpto_lsp.ide.model import Cursor
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.scopes import LexicalScope, keyword_parameters
from vpto_lsp.ide.support.source_files import SourceFile, Use
from vpto_lsp.index.import_scanner import Import

# The methods of a kernel whose keywords are its parameters.
KERNEL_METHODS = ("specialize", "simulate")
_MAX_DEPTH = 60


class Variable(NamedTuple):
    path: str
    name: str
    # The function, class or comprehension that it belongs to. None for a global.
    owner: ast.AST | None = None

    @property
    def is_shared(self) -> bool:
        """Whether other files can name it: as a global, or as a parameter in a call."""
        return self.owner is None or self.name in keyword_parameters(self.owner)


class ModuleRef(NamedTuple):
    """A module, as one file imports it."""

    importer: str
    module: Import

    @property
    def is_dsl(self) -> bool:
        return not self.module.level and self.module.parts[:1] == (PACKAGE_NAME,)


class FunctionRef(NamedTuple):
    path: str
    node: ast.AST
    # One of `KERNEL_METHODS` for that method of a kernel, or "run" for the result of `simulate`.
    part: str = ""


# What an expression may evaluate to. None stands for anything else.
Values = set[ModuleRef | FunctionRef | None]


class Resolver:
    """Lives for one request, and so sees one version of each file."""

    def __init__(self, ide: Ide) -> None:
        self.ide, self.graph = ide, ide.import_graph()
        self._files: dict[str, SourceFile] = {}
        self._modules: dict[ModuleRef, list[str]] = {}
        self._sources: dict[Variable, list[Variable]] = {}
        self._values: dict[Variable, Values] = {}
        self._depth = 0

    def file(self, path: str) -> SourceFile:
        if path not in self._files:
            # Evaluation keeps its results, which is worthwhile only for kernels.
            if path in self.ide.buffers or PACKAGE_NAME in self.graph.text(path):
                module = self.ide.module(path)
                self._files[path] = SourceFile(module.document, module)
            else:
                self._files[path] = SourceFile(_parse(path, self.graph.source(path)), None)
        return self._files[path]

    def use_at(self, cursor: Cursor) -> Use | None:
        return None if self.ide.is_ir(cursor.path) else self.file(cursor.path).use_at(cursor.position)

    def variable(self, use: Use) -> Variable | None:
        """Return the variable that a name certainly refers to."""
        candidates = self.candidates(use)
        return candidates.pop() if len(candidates) == 1 else None

    def candidates(self, use: Use) -> set[Variable | None]:
        """Return the variables that a name may refer to. None stands for one that is not known."""
        ref = use.ref
        if ref.is_lexical:
            return {_lexical(use.file, ref.name, ref.scope)}
        if ref.is_import:
            return set(self.imported_by(use)) or {None}
        if isinstance(ref.node, ast.Attribute):
            owners = self.values(use.file, ref.node.value, ref.scope)
            found = (self._members(each, ref.name) if isinstance(each, ModuleRef) else [] for each in owners)
            return {variable for members in found for variable in members or (None,)}
        return {
            Variable(each.path, ref.name, each.node)
            if isinstance(each, FunctionRef) and ref.name in keyword_parameters(each.node)
            else None
            for each in self.callees(use)
        }

    def callees(self, keyword: Use) -> Values:
        assert isinstance(keyword.ref.parent, ast.Call)
        return self.values(keyword.file, keyword.ref.parent.func, keyword.ref.scope)

    def bindings(self, variable: Variable) -> list[Use]:
        """Return the names that bind a variable. An `import *` is not among them."""
        file, name = self.file(variable.path), variable.name
        return [use for use in file.uses(name) if use.ref.writes and _lexical(file, name, use.ref.scope) == variable]

    def is_defined(self, variable: Variable) -> bool:
        return bool(self.bindings(variable) or self.sources(variable))

    def sources(self, variable: Variable) -> list[Variable]:
        """Return the globals of other files that imports copy to this variable."""
        if variable not in self._sources:
            self._sources[variable] = []  # Imports may form a cycle.
            self._depth += 1
            imports = [*self.bindings(variable), *self.star_imports(variable)] if self._depth < _MAX_DEPTH else []
            found = (self.imported_by(use, variable.name) for use in imports)
            self._sources[variable] = [each[0] for each in found if len(each) == 1]
            self._depth -= 1
        return self._sources[variable]

    def star_imports(self, variable: Variable) -> list[Use]:
        """Return the `import *` statements of its file, except those after which it is at once assigned."""
        file = self.file(variable.path)
        if variable.owner or not file.star_imports:
            return []
        uses = [use for use in file.uses(variable.name) if use.ref.is_lexical and use.ref.owner is None]
        first = [use for use in uses if use.chunk is uses[0].chunk]
        match first:
            case [Use(ref, _, chunk)] if ref.writes and _always_binds(ref.parent or ref.node, chunk.body):
                line = file.document.first_line
                return [star for star in file.star_imports if line(star.chunk) >= line(chunk)]
        return file.star_imports

    def imported_by(self, use: Use, name: str = "") -> list[Variable]:
        """Return the variable that a `from` import reads, or several if its module is ambiguous. `name` is for `*`."""
        if not (use.ref.is_import and isinstance(use.ref.parent, ast.ImportFrom)):
            return []
        if use.name != "*":
            return self._members(self.module_of(use), use.ref.node.name, other_than=use.file.path)
        paths = (path for path in self.paths(self.module_of(use)) if self.file(path).exports(name))
        return [variable for path in paths if self.is_defined(variable := Variable(path, name))]

    def imports_from_dsl(self, file: SourceFile, name: str) -> bool:
        """Whether `from tilelang_dsl import *` binds the name."""
        is_public = name in VALUES or name in LIBRARY_NAMES
        return is_public and any(self.module_of(star).is_dsl for star in file.star_imports)

    def module_of(self, use: Use) -> ModuleRef:
        """Return the module that a `from` import reads from, or that a plain import binds."""
        statement, alias = use.ref.parent, use.ref.node
        if isinstance(statement, ast.ImportFrom):
            parts = statement.module.split(".") if statement.module else []
            return ModuleRef(use.file.path, Import(statement.level, tuple(parts)))
        return ModuleRef(use.file.path, Import(0, tuple(alias.name.split(".")[: None if alias.asname else 1])))

    def paths(self, module: ModuleRef) -> list[str]:
        if module not in self._modules:
            self._modules[module] = self.graph.resolve(*module)
        return self._modules[module]

    def values(self, file: SourceFile, node: ast.expr, scope: LexicalScope | None) -> Values:
        """Follow an expression through imports and plain assignments, to the modules and functions that it may be."""
        if self._depth > _MAX_DEPTH:
            return {None}
        self._depth += 1
        found = set(self._evaluate(file, node, scope))
        self._depth -= 1
        return found

    def values_of(self, variable: Variable) -> Values:
        if variable not in self._values:
            self._values[variable] = set()  # As in `k = k.specialize(...)`.
            found = {value for use in self.bindings(variable) for value in self._bound_values(use)}
            for star in self.star_imports(variable):
                found.update(*map(self.values_of, self.imported_by(star, variable.name)))
            if not found and self.imports_from_dsl(self.file(variable.path), variable.name):
                found = {ModuleRef(variable.path, Import(0, (PACKAGE_NAME, variable.name)))}
            self._values[variable] = {self._evaluated(variable)} if found <= {None} else found
        return self._values[variable]

    def _members(self, module: ModuleRef, name: str, other_than: str = "") -> list[Variable]:
        variables = (Variable(path, name) for path in self.paths(module) if path != other_than)
        return [variable for variable in variables if self.is_defined(variable)]

    def _member_values(self, module: ModuleRef, name: str, other_than: str = "") -> Values:
        if members := self._members(module, name, other_than):
            return {value for member in members for value in self.values_of(member)}
        return {module._replace(module=module.module.child(name))}

    def _bound_values(self, use: Use) -> Values:
        ref = use.ref
        if isinstance(ref.node, ast.FunctionDef | ast.AsyncFunctionDef):
            return {FunctionRef(use.file.path, ref.node)}
        if ref.is_import and isinstance(ref.parent, ast.ImportFrom):
            return self._member_values(self.module_of(use), ref.node.name, other_than=use.file.path)
        if ref.is_import:
            return {self.module_of(use)}
        return self.values(use.file, ref.assigned_value, ref.scope) if ref.assigned_value else {None}

    def _evaluate(
        self, file: SourceFile, node: ast.expr, scope: LexicalScope | None
    ) -> Iterator[ModuleRef | FunctionRef | None]:
        match node:
            case ast.Name(name):
                yield from self.values_of(_lexical(file, name, scope))
            case ast.Constant(None):
                pass
            case ast.Attribute(inner, name):
                for owner in self.values(file, inner, scope):
                    if isinstance(owner, ModuleRef):
                        yield from self._member_values(owner, name)
                    elif owner and not owner.part and name in KERNEL_METHODS:
                        yield owner._replace(part=name)
                    else:
                        yield owner if owner and (owner.part, name) == ("run", "arrays") else None
            case ast.Call(function):
                for callee in self.values(file, function, scope):
                    is_method = isinstance(callee, FunctionRef) and callee.part in KERNEL_METHODS
                    yield callee._replace(part="run" * (callee.part == "simulate")) if is_method else None  # type: ignore[union-attr,call-arg]
            case _:
                yield None

    def _evaluated(self, variable: Variable) -> FunctionRef | None:
        """Return the kernel or procedure that a factory made, which only evaluation can tell."""
        module = None if variable.owner else self.file(variable.path).module
        value = module.lookup(variable.name) if module else None
        if isinstance(value, KernelDefinition | Procedure) and self.file(path_of(value.source.anchor)).module:
            return FunctionRef(path_of(value.source.anchor), value.source.node)
        return None


def _lexical(file: SourceFile, name: str, scope: LexicalScope | None) -> Variable:
    owner = scope.owner(name) if scope else None
    return Variable(file.path, name, owner.node if owner else None)


def _always_binds(statement: ast.AST, top_level: list[ast.stmt]) -> bool:
    has_value = isinstance(statement, ast.AnnAssign) and statement.value is not None
    return statement in top_level and (has_value or isinstance(statement, ast.Assign | ast.FunctionDef | ast.ClassDef))


@lru_cache(maxsize=64)
def _parse(path: str, source: str | UnreadableFileError) -> Document:
    return Document(path, source)
