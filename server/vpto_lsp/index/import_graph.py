"""Which files import which. The edges are found on demand, and only around the files that a search is about.

Constant evaluation follows an import only where it is certain. A rename must also find the importers that rely on the
working directory, `PYTHONPATH` or `sys.path`, so here an import may resolve to any file with a matching path.
"""

# ruff: noqa: PTH113, PTH117, PTH118, PTH120
import os.path
import re
import sys
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from vpto_frontend.prelude import DECORATOR_NAMES, PACKAGE_NAME, is_host_library
from vpto_frontend.syntax import Files, UnreadableFileError
from vpto_lsp.index.files import PACKAGE_FILE, FileIndex, is_within, module_name, read_file
from vpto_lsp.index.import_scanner import (
    ANY_NAME,
    Import,
    attributes_used,
    imports,
    loads_by_name,
    names_ending_with,
    package_folder,
    with_aliases,
)
from vpto_lsp.index.sys_path import SysPath, added_folders
from vpto_lsp.index.words import has_word, normalized
from vpto_lsp.workspace.settings import PROJECT_FILE, SettingsCache

_DECORATOR = re.compile("|".join(DECORATOR_NAMES))
_WORD = re.compile(r"\w+")


class Buffer(Protocol):
    is_ir: bool

    @property
    def text(self) -> str: ...


class _Edge(NamedTuple):
    """One import of a module."""

    # The module's names that the importer uses, or `ANY_NAME`.
    used: set[str]
    # The name that the import binds, or `ANY_NAME` for `import *`.
    alias: str
    is_module: bool
    # False if it may just as well be of an installed package.
    is_certain: bool

    @property
    def reachable(self) -> set[str]:
        """The names that the importer, or a file that imports it in turn, may use."""
        return {ANY_NAME} if self.is_module and (self.is_certain or not self.used) else self.used


@dataclass
class _Importers:
    """The files on disk that import one module, or once did."""

    # How many of the index's batches for the module's name have been examined.
    examined: int = 0
    # By the name that they take from the module, or `ANY_NAME`.
    by_name: dict[str, set[str]] = field(default_factory=dict)
    # The files that may load it through `importlib` or the like.
    loaders: set[str] = field(default_factory=set)


class ProjectIndex:
    """What is kept from one search to the next."""

    def __init__(self, settings_cache: SettingsCache, roots: Sequence[str]) -> None:
        self.settings_cache, self.roots = settings_cache, roots
        self.files = FileIndex(settings_cache, self._on_add_or_remove)
        # By a module's name, and then its path.
        self.importers: dict[str, dict[str, _Importers]] = {}

    def files_changed(self, paths: Sequence[str]) -> None:
        self.files.files_changed(paths)
        if any(path.endswith(PROJECT_FILE) for path in paths):
            self.importers.clear()

    def _on_add_or_remove(self, module: str) -> None:
        """Forget the edges to every module with this name, since imports of it may now resolve differently."""
        self.importers.pop(module, None)


class ImportGraph:
    """One request's view of the files, with open documents in place of the files on disk."""

    def __init__(self, index: ProjectIndex, buffers: Mapping[str, Buffer]) -> None:
        self._index = index
        self._buffers = {path: buffer for path, buffer in buffers.items() if not buffer.is_ir}
        self._texts: dict[str, str | UnreadableFileError] = {}
        self._sys_paths: dict[str, SysPath] = {}
        self._is_file: dict[str, bool] = {}
        self._dependents: dict[tuple[str, str | None], list[str]] = {}

    def source(self, path: str) -> str | UnreadableFileError:
        if path not in self._texts:
            self._texts[path] = self._buffers[path].text if path in self._buffers else _read(path)
        return self._texts[path]

    def text(self, path: str) -> str:
        return source if isinstance(source := self.source(path), str) else ""

    def resolve(self, importer: str, module: Import) -> list[str]:
        """Return the file that an import names, or all that it may name."""
        found = self._find(importer, module, None)
        if found is not None:
            return found
        named = self._index.files.modules_named(module.parts[-1])
        return [path for path in named if _ends_with(path, module) and path != importer and self._is_source(path)]

    def dependents(self, path: str, name: str | None) -> Generator[None, None, list[str]]:
        """Return a file, and those that may use one of its globals through any number of imports and aliases.

        For None, return those that may use any of its globals, or any value that is computed from one.
        """
        if (path, name) not in self._dependents:
            self._dependents[path, name] = yield from self._find_dependents(path, name)
        return self._dependents[path, name]

    def loaders(self, target: str) -> Generator[None, None, list[str]]:
        """Return the files that may load a module by its name, in a string."""
        on_disk = (yield from self._importers_on_disk(target)).loaders - self._buffers.keys()
        is_open = (path for path in self._buffers if loads_by_name(self.text(path), target))
        return sorted([*filter(self._is_source, on_disk), *is_open])

    def other_paths(self, path: str) -> list[str]:
        """Return the other paths that symbolic links give a file."""
        return self._index.files.other_paths(path)

    def kernel_files(self) -> Generator[None, None, list[str]]:
        """Return the files that import the DSL, and those that get its decorators from one of these."""
        found = []
        batches, package = self._index.files.mentions(PACKAGE_NAME), PACKAGE_NAME.encode()
        on_disk = {path for batch in batches for path, summary in batch.items() if package in summary}
        for path in dict.fromkeys([*self._buffers, *sorted(on_disk)]):
            if self._is_source(path) and PACKAGE_NAME in self.text(path):
                found.append(path)
            yield
        seen = set(found)
        for each in found:
            names = {it.alias for it in imports(self.text(each))} | set(DECORATOR_NAMES)
            importers = (yield from self._importers(each, {ANY_NAME, *self._with_aliases(each, names)})) - seen
            seen |= importers
            for path in sorted(importers):
                found += [path] if _DECORATOR.search(self.text(path)) else []
                yield
        return found

    def with_dependencies(self, paths: Sequence[str]) -> Generator[None, None, list[str]]:
        """Return these files, and those that they import directly or indirectly."""
        found, seen = list(paths), set(paths)
        for each in found:
            modules = {it.module for it in imports(self.text(each)) if not _is_library(it.module)}
            imported = {path for module in modules for path in self.resolve(each, module)}
            found += sorted(imported - seen)
            seen |= imported
            yield
        return found

    def _find_dependents(self, path: str, name: str | None) -> Generator[None, None, list[str]]:
        users, pending = {path: None}, []
        # For each file, its names that may lead to the global.
        found: dict[str, set[str]] = {}

        def reach(file: str, names: set[str]) -> None:
            if not names <= found.setdefault(file, set()):
                found[file] |= self._with_aliases(file, names) if name else names | self._words(file)
                pending.append(file)

        reach(path, {name or ANY_NAME})
        for each in pending:
            wanted = {ANY_NAME, *found[each]}
            # Importing a submodule makes it an attribute of its package.
            package = os.path.join(package_folder(each, 1 + each.endswith(PACKAGE_FILE)), PACKAGE_FILE)
            if self._exists(package) and has_word(self._scannable_text(package), module_name(each)):
                reach(package, {module_name(each)})
            for importer in sorted((yield from self._importers(each, wanted))):
                text = self._scannable_text(importer)
                edges = [edge for edge in self._edges(importer, text, each) if not wanted.isdisjoint(edge.reachable)]
                # The other files only pass a module on, and need not be parsed.
                if any(not wanted.isdisjoint(edge.used) for edge in edges) or f".{module_name(path)}." in text:
                    users[importer] = None
                aliases = {word for edge in edges for word in edge.alias.split(".")}
                reach(importer, aliases | found[each] if ANY_NAME in aliases else aliases)
                yield
        return list(users)

    def _scannable_text(self, path: str) -> str:
        """Return the text with its names as Python reads them, even if the file cannot be decoded."""
        source = self.source(path)
        return normalized(source) if isinstance(source, str) else _read_roughly(path)

    def _words(self, path: str) -> set[str]:
        return set(_WORD.findall(self._scannable_text(path)))

    def _with_aliases(self, path: str, names: set[str]) -> set[str]:
        return names | with_aliases(self._scannable_text(path), names - {ANY_NAME})

    def _importers(self, target: str, names: set[str]) -> Generator[None, None, set[str]]:
        """Return the files that may take one of these names from a module."""
        known = yield from self._importers_on_disk(target)
        on_disk = {path for name in names for path in known.by_name.get(name, ())} - self._buffers.keys()
        found = set(filter(self._is_source, on_disk))
        for path in self._buffers:
            if module_name(target) in self.text(path) or target.endswith(PACKAGE_FILE):
                edges = self._edges(path, self._scannable_text(path), target)
                found.update(path for edge in edges if not names.isdisjoint(edge.reachable))
        yield
        return found

    def _importers_on_disk(self, target: str) -> Generator[None, None, _Importers]:
        name = module_name(target)
        known = self._index.importers.setdefault(name, {}).setdefault(target, _Importers())
        batches, word = self._index.files.mentions(name), os.fsencode(name)
        while known.examined < len(batches):
            for path, summary in batches[known.examined].items():
                if word in summary and any(_may_name(it, path, target) for it in names_ending_with(summary, word)):
                    self._record(path, target, known)
            known.examined += 1
            yield
        return known

    def _record(self, importer: str, target: str, known: _Importers) -> None:
        # The text is not kept, since any number of unrelated files may import another module of this name.
        text = _read_roughly(importer)
        for name in (name for edge in self._edges(importer, text, target) for name in edge.reachable):
            known.by_name.setdefault(name, set()).add(importer)
        if loads_by_name(text, target):
            known.loaders.add(importer)

    def _edges(self, importer: str, text: str, target: str) -> list[_Edge]:
        edges, is_package, own_name = [], target.endswith(PACKAGE_FILE), module_name(target)
        for module, name, alias in imports(text, "" if is_package else own_name):
            # This test needs no system call, and rules out nearly every other module of the same name.
            if _ends_with(target, module) if module.parts else is_package:
                found = self._find(importer, module, text)
                if found is None or found == [target]:
                    used = {name} if name else attributes_used(text, alias.rpartition(".")[2])
                    edges.append(_Edge(used, alias, name is None, found is not None))
            elif name == own_name and (used := attributes_used(text, alias) - {ANY_NAME}):
                # `from other import module` gets the module if `other` imports it.
                edges.append(_Edge(used, alias, is_module=True, is_certain=False))
        return edges

    def _find(self, importer: str, module: Import, text: str | None) -> list[str] | None:
        """Return the file that an import names, if there is one. None means that it may be any matching file."""
        if module.level:
            return self._first([package_folder(importer, module.level)], module, "") if os.path.isabs(importer) else []
        if not module.parts or module.parts[0] == PACKAGE_NAME:
            return []
        if importer not in self._sys_paths:
            self._sys_paths[importer] = added_folders(importer, self.text(importer) if text is None else text)
        added = self._sys_paths[importer]
        found = self._first([*added.prepended, *self._search_path(importer), *added.appended], module, importer)
        if found or module.parts[0] in sys.stdlib_module_names:
            return found
        return (self._first(list(self._ancestors(importer)), module, importer) or None) if added.is_complete else None

    def _search_path(self, importer: str) -> Iterator[str]:
        if os.path.isabs(importer):
            yield (folder := os.path.dirname(importer))
            while folder != os.path.dirname(folder) and self._exists(os.path.join(folder, PACKAGE_FILE)):
                folder = os.path.dirname(folder)
            yield folder
        yield from self._index.settings_cache.settings(importer).import_roots

    def _ancestors(self, path: str) -> Iterator[str]:
        while path != os.path.dirname(path) and is_within(path := os.path.dirname(path), self._index.roots):
            yield path

    def _first(self, folders: Sequence[str], module: Import, other_than: str) -> list[str]:
        for folder in folders:
            stem = os.path.join(folder, *module.parts)
            for path in (os.path.join(stem, PACKAGE_FILE), f"{stem}.py")[: 2 if module.parts else 1]:
                if path != other_than and self._exists(path):
                    return [path]
        return []

    def _exists(self, path: str) -> bool:
        if path not in self._is_file:
            self._is_file[path] = path in self._buffers or os.path.isfile(path)
        return self._is_file[path]

    def _is_source(self, path: str) -> bool:
        return path in self._buffers or self._index.files.is_source(path)


def _may_name(name: Import, importer: str, target: str) -> bool:
    return _ends_with(target, name) and (not name.level or is_within(target, [package_folder(importer, name.level)]))


def _ends_with(path: str, module: Import) -> bool:
    stem = os.sep + os.sep.join(module.parts)
    return path.endswith((f"{stem}.py", f"{stem}{os.sep}{PACKAGE_FILE}"))


def _is_library(module: Import) -> bool:
    """Whether a module is a large library, such as NumPy, of which a workspace may have a copy."""
    name = ".".join(module.parts[:1])
    return not module.level and name not in sys.stdlib_module_names and is_host_library(name)


def _read(path: str) -> str | UnreadableFileError:
    try:
        return Files().read(path) or ""
    except UnreadableFileError as error:
        return error.with_traceback(None)


def _read_roughly(path: str) -> str:
    """Read a file well enough to scan its imports, in a fraction of the time that decoding it properly takes."""
    try:
        data = read_file(path)[1].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    except OSError:
        return ""
    return normalized(data.decode(errors="replace"))
