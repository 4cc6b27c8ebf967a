"""Resolves import statements to files, and computes the names that they bind. Nothing is really imported."""

# ruff: noqa: PTH117, PTH118, PTH120 (paths are plain keys here, and need not be files)
import ast
import os.path
import sys
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum, auto
from typing import Protocol

from vpto_frontend.definitions import MISSING, UNKNOWN
from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span, span_of
from vpto_frontend.evaluation.attributes import attribute, attribute_names, describe_owner, load_attribute
from vpto_frontend.evaluation.context import UserException
from vpto_frontend.evaluation.expressions import ExprEvaluator
from vpto_frontend.evaluation.iteration import items
from vpto_frontend.evaluation.stdlib import MODULES, PORTABLE_MODULES
from vpto_frontend.evaluation.unknown import Unknown, as_unknown
from vpto_frontend.evaluation.values import (
    ANY_NAME,
    CLOBBERED,
    FOREIGN_WRITES,
    MAYBE_UNBOUND,
    ModuleScope,
    ModuleValue,
    Scope,
)
from vpto_frontend.limits import IMPORT_DEPTH
from vpto_frontend.prelude import LIBRARY_NAMES, PACKAGE_NAME, PTO, VALUES
from vpto_frontend.syntax import Document, utf8_width

_PACKAGE_FILE = "__init__.py"


class DependencyKind(Enum):
    """What an import depends on in a file, when that is not a single name."""

    EXISTENCE = auto()
    WHOLE_MODULE = auto()
    # Whether importing it may raise.
    FAILURE = auto()


class ImportFailure(Enum):
    CYCLE = "this import is part of a cycle, which static evaluation does not follow"
    DEPTH = IMPORT_DEPTH.message


Dependency = tuple[str, str | DependencyKind]


class LoadedModule(ModuleScope):
    """A module, as seen by the files that import it."""

    # Replaced by a new object whenever any of the module's values may have changed.
    version: object

    @property
    @abstractmethod
    def is_complete(self) -> bool:
        """Whether all of the module's global names are known, so that any other name is an error."""

    @property
    @abstractmethod
    def import_may_fail(self) -> bool:
        """Whether its top-level code has an error or an unknown operation, either of which may end the import."""

    @abstractmethod
    def binding(self, name: str) -> Span | None:
        """Return the span of a global's last binding, following `from` imports to other files."""


class ModuleLoader(Protocol):
    """The interface through which evaluating one file depends on other files."""

    # Returns the extra folders in which to resolve a file's imports.
    roots: Callable[[str], Iterable[str]]

    # Returns the values that the user supplied for a file's unknown globals.
    constants: Callable[[Document], Mapping[str, object]]

    @property
    def loaded(self) -> Mapping[str, LoadedModule]: ...

    def exists(self, path: str) -> bool: ...

    def load(self, path: str) -> LoadedModule | ImportFailure: ...


class Importer:
    """Resolves the imports of one chunk, and records their dependencies. Without a project, it finds no files."""

    def __init__(self, project: ModuleLoader | None) -> None:
        self._project = project
        # Each dependency's fingerprint at the time of the import.
        self.dependencies: dict[Dependency, object] = {}
        # The source file and original name of each name that a `from` import binds.
        self.origins: dict[str, tuple[str, str]] = {}
        self.uses_dsl = False
        self._roots: dict[str, tuple[str, ...]] = {}

    @property
    def has_dependencies(self) -> bool:
        return bool(self.dependencies or self._roots)

    def is_current(self) -> bool:
        if self._project and any(tuple(self._project.roots(path)) != roots for path, roots in self._roots.items()):
            return False
        return all(self._fingerprint(dependency) is old for dependency, old in self.dependencies.items())

    def bindings(
        self, ctx: ExprEvaluator, node: ast.Import | ast.ImportFrom, scope: Scope
    ) -> Iterator[tuple[str, object]]:
        if isinstance(node, ast.ImportFrom) and node.module and scope.module.path.endswith(_PACKAGE_FILE):
            # Importing from a submodule also binds the submodule's name in its package.
            unknown = ctx.explain("this submodule is not followed")
            yield from ((part, unknown) for part in _parts(node) if scope.get(part) is MISSING)
        for alias in node.names:
            ctx.charge(10)
            ctx.site = alias, scope
            if isinstance(node, ast.Import):
                yield self._import(ctx, alias, scope)
            elif alias.name == "*":
                yield from self._import_all(ctx, node, alias, scope)
            else:
                yield alias.asname or alias.name, self._import_from(ctx, node, alias, scope)

    def _import(self, ctx: ExprEvaluator, alias: ast.alias, scope: Scope) -> tuple[str, object]:
        parts = alias.name.split(".")
        if alias.asname:
            return alias.asname, self._module(ctx, parts, 0, alias, scope)
        # `import a.b` binds `a`, and keeps the submodules that earlier imports gave it.
        chain = [self._module(ctx, parts[: count + 1], 0, alias, scope) for count in range(len(parts))]
        earlier = scope.get(parts[0])
        for part, package, member in zip([*parts[1:], ""], chain, [*chain[1:], None], strict=True):
            if not isinstance(package, ModuleValue):
                break
            kept = earlier.members if isinstance(earlier, ModuleValue) and earlier.name == package.name else {}
            package.members = {**kept, **package.members, **({part: member} if part else {})}
            earlier = kept.get(part)
        return parts[0], chain[0]

    def _import_all(
        self, ctx: ExprEvaluator, node: ast.ImportFrom, alias: ast.alias, scope: Scope
    ) -> Iterator[tuple[str, object]]:
        source = self._module(ctx, _parts(node), node.level, alias, scope)
        listed: object = [*VALUES, *LIBRARY_NAMES] if source is PTO else MISSING
        # What makes the list of names unknown, so that the import may replace any global.
        cause = as_unknown(source)
        if isinstance(source, ModuleValue) and source.module:
            listed = source.module.get("__all__")
            cause = as_unknown(listed) or as_unknown(source.module.get(CLOBBERED))
        elif isinstance(source, ModuleValue) and source.name in MODULES and source.name in sys.modules:
            real = sys.modules[source.name]
            listed = list(getattr(real, "__all__", None) or (name for name in dir(real) if not name.startswith("_")))
        elif isinstance(source, ModuleValue):
            cause = Unknown((source.note,))
        names = None if listed is MISSING else items(ctx, listed)
        if cause:
            ctx.clobber(scope.module, cause)
        elif isinstance(source, ModuleValue) and source.module and not source.is_complete:
            yield ANY_NAME, Unknown((source.note,))
        if names is None and isinstance(source, ModuleValue):
            names = [name for name in source.names() if not name.startswith("_")]
        for name in names or ():
            ctx.charge(1)
            if isinstance(name, str) and (value := load_attribute(ctx, source, name)) is not MISSING:
                self._record_origin(name, source, name)
                module = source.module if isinstance(source, ModuleValue) else None
                # A name that the module may not bind, or may not list, may keep its old value.
                doubt = as_unknown(listed) or (as_unknown(module.get(MAYBE_UNBOUND + name)) if module else None)
                old = scope.get(name) if doubt else MISSING
                yield name, doubt.aliasing(old, value) if doubt and old is not MISSING and old is not value else value

    def _import_from(self, ctx: ExprEvaluator, node: ast.ImportFrom, alias: ast.alias, scope: Scope) -> object:
        parts, name = _parts(node), alias.name
        submodule = self._find([*parts, name], node.level, scope.module.path)
        # Prefer the submodule inside a package: its `__init__.py` usually imports this file, which is a cycle.
        if submodule and (not parts or scope.module.path.startswith(_folder_of(submodule) + os.sep)):
            return self._module(ctx, [*parts, name], node.level, alias, scope)
        source = self._module(ctx, parts, node.level, alias, scope, name)
        value = attribute(source, name)
        if submodule and (value is MISSING or value is UNKNOWN or isinstance(value, Unknown)):
            return self._module(ctx, [*parts, name], node.level, alias, scope)
        if value is UNKNOWN and isinstance(source, ModuleValue):
            value = Unknown((source.note,), qualified_name=f"{source.name}.{name}")
            ctx.may_raise(value)
        elif value is not MISSING:
            value = load_attribute(ctx, source, name)
        if value is not MISSING:
            self._record_origin(alias.asname or name, source, name)
            return value
        span = span_of(alias, scope.chunk.anchor)
        span = span._replace(end_line=span.line, end_column=span.column + utf8_width(name))
        message = f"{describe_owner(source)} has no `{name}`"
        diagnostic = ctx.unknown_name_error("unknown-name", message, span, name, list(attribute_names(source)))
        return ctx.recover(UserException(ImportError(message), diagnostic), alias, scope)

    def _record_origin(self, bound: str, source: object, name: str) -> None:
        if isinstance(source, ModuleValue) and source.module:
            self.origins[bound] = (source.module.path, name)

    def _module(
        self,
        ctx: ExprEvaluator,
        parts: list[str],
        level: int,
        alias: ast.alias,
        scope: Scope,
        needed: str | DependencyKind = DependencyKind.WHOLE_MODULE,
    ) -> object:
        name = ".".join(parts)
        if not level and parts[0] == PACKAGE_NAME:
            self.uses_dsl = True
            return PTO if len(parts) == 1 else ctx.derive([])
        known = {} if level else MODULES.get(name, {})
        path = self._find(parts, level, scope.module.path)
        fingerprint = self._depend_on((path, needed)) if path else None
        span = span_of(alias, scope.chunk.anchor)
        if isinstance(fingerprint, ImportFailure):
            message = f"{fingerprint.value}, so the imported names are unknown"
            ctx.report(Diagnostic("limit", message, span, "warning"))
        if not (path and self._project) or isinstance(fingerprint, ImportFailure):
            note = RelatedInfo(fingerprint.value if isinstance(fingerprint, ImportFailure) else _not_found(name), span)
            if level or not (name in MODULES or parts[0] in PORTABLE_MODULES):
                ctx.may_raise(Unknown((note,)))
            return ModuleValue(name, None, known, note, is_complete=False)
        module, note = self._project.loaded[path], RelatedInfo(f"not all the names of `{name}` are known", span)
        if isinstance(writes := self._depend_on((path, FOREIGN_WRITES)), dict):
            ctx.foreign_writes = {**writes, **ctx.foreign_writes}
        if ctx.try_blocks:
            self._depend_on((path, DependencyKind.WHOLE_MODULE))
        # A relative import fails unless the file is imported as part of a package.
        failure = self._depend_on((path, DependencyKind.FAILURE))
        if failure or level:
            ctx.may_raise(Unknown((RelatedInfo(f"importing `{name}` may fail", span),)))
        is_complete = module.is_complete and not path.endswith(_PACKAGE_FILE)
        is_complete &= bool(level) or not _is_standard(name)
        return ModuleValue(name, module, known, note, is_complete=is_complete)

    def _find(self, parts: list[str], level: int, origin: str) -> str | None:
        if (level and not os.path.isabs(origin)) or (not level and parts[0] == PACKAGE_NAME):
            return None
        for folder in self._search_path(level, origin):
            stem = os.sep.join((folder.rstrip(os.sep), *parts))
            for path in (f"{stem}{os.sep}{_PACKAGE_FILE}", f"{stem}.py")[: 2 if parts else 1]:
                # A `math.py` that imports `math` means the standard one.
                if path != origin and self._depend_on((path, DependencyKind.EXISTENCE)):
                    return path
        return None

    def _search_path(self, level: int, origin: str) -> Iterator[str]:
        """Yield the search path: the file's folder, the parent of its outermost package, and the import roots."""
        folder = os.path.dirname(origin)
        for _ in range(level - 1):
            folder = os.path.dirname(folder)
        if os.path.isabs(origin):
            yield (outside := folder)
            while not level and self._is_package(outside):
                outside = os.path.dirname(outside)
            if outside != folder:
                yield outside
        if self._project and not level:
            self._roots[origin] = tuple(self._project.roots(origin))
            yield from self._roots[origin]

    def _is_package(self, folder: str) -> bool:
        init_file = f"{folder}{os.sep}{_PACKAGE_FILE}"
        return folder != os.path.dirname(folder) and bool(self._depend_on((init_file, DependencyKind.EXISTENCE)))

    def _depend_on(self, dependency: Dependency) -> object:
        fingerprint = self.dependencies[dependency] = self._fingerprint(dependency)
        return fingerprint

    def _fingerprint(self, dependency: Dependency) -> object:
        """Return an object whose identity changes whenever the dependency does."""
        path, needed = dependency
        if self._project is None or needed is DependencyKind.EXISTENCE:
            return self._project is not None and self._project.exists(path)
        module = self._project.load(path)
        if isinstance(module, ImportFailure):
            return module
        if needed is DependencyKind.FAILURE:
            return module.import_may_fail
        value = module.get(needed) if isinstance(needed, str) else MISSING
        return module.version if value is MISSING and needed != FOREIGN_WRITES else value


def _not_found(name: str) -> str:
    if _is_standard(name):
        return f"most of the standard module `{name}` is not evaluated"
    return f"`{name}` was not found beside this file or in `import-roots`, and installed packages are not evaluated"


def _parts(node: ast.ImportFrom) -> list[str]:
    return node.module.split(".") if node.module else []


def _folder_of(module: str) -> str:
    return os.path.dirname(module.removesuffix(os.sep + _PACKAGE_FILE))


def _is_standard(name: str) -> bool:
    return name.partition(".")[0] in sys.stdlib_module_names
