"""Import statements: which file they mean, and what they bind. Nothing is ever really imported."""

# ruff: noqa: PTH117, PTH118, PTH120 (paths are plain keys here, and need not be files)
from __future__ import annotations

import ast
import os.path
import sys
from collections.abc import Iterator

from vpto_frontend.definitions import MISSING, UNKNOWN
from vpto_frontend.diagnostics import Diagnostic, span_of
from vpto_frontend.evaluation.attributes import attribute, attribute_names, describe_owner
from vpto_frontend.evaluation.expressions import Expressions
from vpto_frontend.evaluation.loading import Aspect, Loader, Question, Refusal
from vpto_frontend.evaluation.machine import Raised
from vpto_frontend.evaluation.standard import MODULES
from vpto_frontend.evaluation.values import ANY_NAME, ModuleValue, Scope
from vpto_frontend.prelude import LIBRARY_NAMES, PACKAGE_NAME, PTO, VALUES
from vpto_frontend.syntax import utf8_width

_PACKAGE_FILE = "__init__.py"


class Importer:
    """The imports of one statement, and the answers that they rest on. With no project, it finds no files."""

    def __init__(self, project: Loader | None) -> None:
        self._project = project
        self.answers: dict[Question, object] = {}
        # The file and the name there, for each name that `from` imports.
        self.origins: dict[str, tuple[str, str]] = {}
        self.uses_dsl = False
        self._roots: dict[str, tuple[str, ...]] = {}

    @property
    def may_change(self) -> bool:
        return bool(self.answers or self._roots)

    def is_current(self) -> bool:
        if self._project and any(tuple(self._project.roots(path)) != roots for path, roots in self._roots.items()):
            return False
        return all(self._answer(question) is answer for question, answer in self.answers.items())

    def bindings(
        self, machine: Expressions, node: ast.Import | ast.ImportFrom, scope: Scope
    ) -> Iterator[tuple[str, object]]:
        if isinstance(node, ast.ImportFrom) and node.module and scope.home.path.endswith(_PACKAGE_FILE):
            # A package gains the submodules that it imports from.
            yield from ((part, UNKNOWN) for part in _parts(node) if scope.get(part) is MISSING)
        for alias in node.names:
            machine.spend(10)
            if isinstance(node, ast.Import):
                yield self._import(machine, alias, scope)
            elif alias.name == "*":
                yield from self._import_all(machine, node, alias, scope)
            else:
                yield alias.asname or alias.name, self._import_from(machine, node, alias, scope)

    def _import(self, machine: Expressions, alias: ast.alias, scope: Scope) -> tuple[str, object]:
        parts = alias.name.split(".")
        if alias.asname:
            return alias.asname, self._module(machine, parts, 0, alias, scope)
        # `import a.b` binds `a`, and keeps the submodules that earlier imports gave it.
        chain = [self._module(machine, parts[: count + 1], 0, alias, scope) for count in range(len(parts))]
        earlier = scope.get(parts[0])
        for part, package, member in zip([*parts[1:], ""], chain, [*chain[1:], None], strict=True):
            if not isinstance(package, ModuleValue):
                break
            kept = earlier.members if isinstance(earlier, ModuleValue) and earlier.name == package.name else {}
            package.members = {**kept, **package.members, **({part: member} if part else {})}
            earlier = kept.get(part)
        return parts[0], chain[0]

    def _import_all(
        self, machine: Expressions, node: ast.ImportFrom, alias: ast.alias, scope: Scope
    ) -> Iterator[tuple[str, object]]:
        source = self._module(machine, _parts(node), node.level, alias, scope)
        listed: object = [*VALUES, *LIBRARY_NAMES] if source is PTO else UNKNOWN
        if isinstance(source, ModuleValue) and source.module:
            listed = source.module.get("__all__")
        names = None if listed is MISSING else machine.items(listed)
        if names is None and isinstance(source, ModuleValue):
            names = [name for name in source.names() if not name.startswith("_")]
        if source is not PTO and not (isinstance(source, ModuleValue) and source.is_complete):
            yield ANY_NAME, UNKNOWN
        for name in names or ():
            machine.spend(1)
            if isinstance(name, str) and (value := attribute(source, name)) is not MISSING:
                self._note_origin(name, source, name)
                yield name, value

    def _import_from(self, machine: Expressions, node: ast.ImportFrom, alias: ast.alias, scope: Scope) -> object:
        parts, name = _parts(node), alias.name
        submodule = self._find([*parts, name], node.level, scope.home.path)
        # Inside a package, its `__init__.py` is usually what is importing this file.
        if submodule and (not parts or scope.home.path.startswith(_folder_of(submodule) + os.sep)):
            return self._module(machine, [*parts, name], node.level, alias, scope)
        source = self._module(machine, parts, node.level, alias, scope, name)
        value = attribute(source, name)
        if submodule and (value is MISSING or value is UNKNOWN):
            return self._module(machine, [*parts, name], node.level, alias, scope)
        if value is not MISSING:
            self._note_origin(alias.asname or name, source, name)
            return value
        span = span_of(alias, scope.chunk.anchor)
        span = span._replace(end_line=span.line, end_column=span.column + utf8_width(name))
        message = f"{describe_owner(source)} has no `{name}`"
        fault = machine.unknown_name_error("unknown-name", message, span, name, list(attribute_names(source)))
        return machine.recover(Raised(ImportError(message), fault), alias, scope)

    def _note_origin(self, bound: str, source: object, name: str) -> None:
        if isinstance(source, ModuleValue) and source.module:
            self.origins[bound] = (source.module.path, name)

    def _module(
        self,
        machine: Expressions,
        parts: list[str],
        level: int,
        alias: ast.alias,
        scope: Scope,
        wanted: str | Aspect = Aspect.EVERYTHING,
    ) -> object:
        name = ".".join(parts)
        if not level and parts[0] == PACKAGE_NAME:
            self.uses_dsl = True
            return PTO if len(parts) == 1 else UNKNOWN
        known = {} if level else MODULES.get(name, {})
        path = self._find(parts, level, scope.home.path)
        answer = self._ask((path, wanted)) if path else None
        if isinstance(answer, Refusal):
            message = f"{answer.value}, so what it imports is unknown"
            machine.report(Diagnostic("limit", message, span_of(alias, scope.chunk.anchor), "warning"))
        if not (path and self._project) or isinstance(answer, Refusal):
            return ModuleValue(name, None, known, is_complete=False)
        module = self._project.loaded[path]
        is_complete = module.is_complete and not path.endswith(_PACKAGE_FILE)
        return ModuleValue(name, module, known, is_complete=is_complete and (bool(level) or not _is_standard(name)))

    def _find(self, parts: list[str], level: int, origin: str) -> str | None:
        if not os.path.isabs(origin) and level:
            return None
        if not level and parts[0] == PACKAGE_NAME:
            return None
        for folder in self._folders(level, origin):
            stem = os.sep.join((folder.rstrip(os.sep), *parts))
            for path in (f"{stem}{os.sep}{_PACKAGE_FILE}", f"{stem}.py")[: 2 if parts else 1]:
                # A `math.py` that imports `math` means the standard one.
                if path != origin and self._ask((path, Aspect.PRESENCE)):
                    return path
        return None

    def _folders(self, level: int, origin: str) -> Iterator[str]:
        """The file's own folder, the one that holds its outermost package, and then the project's roots."""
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
        return folder != os.path.dirname(folder) and bool(
            self._ask((f"{folder}{os.sep}{_PACKAGE_FILE}", Aspect.PRESENCE))
        )

    def _ask(self, question: Question) -> object:
        answer = self.answers[question] = self._answer(question)
        return answer

    def _answer(self, question: Question) -> object:
        """An object whose identity changes whenever that aspect of the file does."""
        path, wanted = question
        if self._project is None or wanted is Aspect.PRESENCE:
            return self._project is not None and self._project.exists(path)
        module = self._project.load(path)
        if isinstance(module, Refusal):
            return module
        value = module.get(wanted) if isinstance(wanted, str) else MISSING
        return module.version if value is MISSING else value


def _parts(node: ast.ImportFrom) -> list[str]:
    return node.module.split(".") if node.module else []


def _folder_of(module: str) -> str:
    return os.path.dirname(module.removesuffix(os.sep + _PACKAGE_FILE))


def _is_standard(name: str) -> bool:
    return name.partition(".")[0] in sys.stdlib_module_names
