"""Which files import which. The edges are found on demand, and only around the files that a search is about.

Constant evaluation follows an import only where it is certain. A rename must also find the importers that rely on the
working directory, `PYTHONPATH` or `sys.path`, so here an import may resolve to any file with a matching path.
"""

# ruff: noqa: PTH113, PTH117, PTH118, PTH120
import os.path
import re
import sys
import unicodedata
from collections.abc import Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from vpto_frontend.prelude import DECORATOR_NAMES, PACKAGE_NAME, is_host_library
from vpto_frontend.syntax import Files, UnreadableFileError
from vpto_lsp.index.files import PACKAGE_FILE, FileIndex, is_within, module_name, read_file
from vpto_lsp.index.import_scanner import Import, imports, loads_by_name, package_folder
from vpto_lsp.index.sys_path import SysPath, added_folders
from vpto_lsp.workspace.settings import PROJECT_FILE, SettingsCache

_DECORATOR = re.compile("|".join(DECORATOR_NAMES))
_STAR = re.compile(r"import[\s\\]*\*")
_WORD = re.compile(r"\w+")
# The key of the importers that can reach any of a module's names.
_ANY_NAME = "*"


class Buffer(Protocol):
    is_ir: bool

    @property
    def text(self) -> str: ...


@dataclass
class _Importers:
    """The files on disk that import one module, or once did."""

    # How many entries of the index's list for the module's name have been examined.
    examined: int = 0
    # By the name that they take from the module, or `_ANY_NAME`.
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

    def _on_add_or_remove(self, path: str) -> None:
        """Forget the edges to every module with this file's name, since imports of it may now resolve differently."""
        self.importers.pop(module_name(path), None)


class ImportGraph:
    """One request's view of the files, with open documents in place of the files on disk."""

    def __init__(self, index: ProjectIndex, buffers: Mapping[str, Buffer]) -> None:
        self._index = index
        self._buffers = {path: buffer for path, buffer in buffers.items() if not buffer.is_ir}
        self._texts: dict[str, str | UnreadableFileError] = {}
        self._sys_paths: dict[str, SysPath] = {}
        self._is_file: dict[str, bool] = {}
        self._dependents: dict[str, list[str]] = {}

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

    def dependents(self, path: str) -> Generator[None, None, list[str]]:
        """Return a file and those that can reach its names through any number of imports."""
        if path not in self._dependents:
            found = {path: self._words(path)}
            for each in (pending := [path]):
                for importer in sorted((yield from self._importers(each, found[each]))):
                    # After `import *`, a module has names that are not in its text.
                    names = self._words(importer) | (found[each] if _STAR.search(self.text(importer)) else set())
                    if importer not in found or not names <= found[importer]:
                        found[importer] = names | found.get(importer, set())
                        pending.append(importer)
                    yield
            self._dependents[path] = list(found)
        return self._dependents[path]

    def loaders(self, target: str) -> Generator[None, None, list[str]]:
        """Return the files that may load a module by its name, in a string."""
        on_disk = (yield from self._importers_on_disk(target)).loaders - self._buffers.keys()
        is_open = (path for path in self._buffers if loads_by_name(self.text(path), target))
        return sorted([*filter(self._is_source, on_disk), *is_open])

    def kernel_files(self) -> Generator[None, None, list[str]]:
        """Return the files that import the DSL, and those that get its decorators from one of these."""
        found = []
        for path in dict.fromkeys([*self._buffers, *sorted(self._index.files.mentions(PACKAGE_NAME))]):
            if self._is_source(path) and PACKAGE_NAME in self.text(path):
                found.append(path)
            yield
        seen = set(found)
        for each in found:
            importers = (yield from self._importers(each, self._words(each))) - seen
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

    def _words(self, path: str) -> set[str]:
        return set(_WORD.findall(unicodedata.normalize("NFKC", self.text(path))))

    def _importers(self, target: str, names: set[str]) -> Generator[None, None, set[str]]:
        """Return the files that may take one of these names from a module."""
        names, known = {_ANY_NAME, *names}, (yield from self._importers_on_disk(target))
        on_disk = {path for name in names for path in known.by_name.get(name, ())} - self._buffers.keys()
        found = set(filter(self._is_source, on_disk))
        for path in self._buffers:
            may_import = module_name(target) in self.text(path) or target.endswith(PACKAGE_FILE)
            if may_import and not names.isdisjoint(self._names_taken(path, self.text(path), target)):
                found.add(path)
        yield
        return found

    def _importers_on_disk(self, target: str) -> Generator[None, None, _Importers]:
        name = module_name(target)
        known = self._index.importers.setdefault(name, {}).setdefault(target, _Importers())
        candidates = self._index.files.mentions(name)
        while known.examined < len(candidates):
            path = candidates[known.examined]
            # The text is not kept, since any number of unrelated files may import another module of this name.
            text = _read_roughly(path)
            for taken in self._names_taken(path, text, target):
                known.by_name.setdefault(taken, set()).add(path)
            if loads_by_name(text, target):
                known.loaders.add(path)
            known.examined += 1
            yield
        return known

    def _names_taken(self, importer: str, text: str, target: str) -> Iterator[str]:
        is_package = target.endswith(PACKAGE_FILE)
        for module, name, alias in imports(text, "" if is_package else module_name(target)):
            # This test needs no system call, and rules out nearly every other module of the same name.
            if not (_ends_with(target, module) if module.parts else is_package):
                continue
            found = self._find(importer, module, text)
            if found == [target]:
                yield name or _ANY_NAME
            elif found is None:
                # The import may just as well be of an installed package, so only the names that it uses count.
                yield from [name] if name else _attributes_used(text, alias)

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


def _attributes_used(text: str, module: str) -> list[str]:
    name = re.escape(module)
    is_value = re.search(rf"[(\[=]\s*{name}(?![\w.])", text)
    return re.findall(rf"{name}\s*\.\s*(\w+)", text) or ([_ANY_NAME] if is_value else [])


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
        return read_file(path)[1].replace(b"\r\n", b"\n").replace(b"\r", b"\n").decode(errors="replace")
    except OSError:
        return ""
