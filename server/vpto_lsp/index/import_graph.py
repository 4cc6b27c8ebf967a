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
from typing import Protocol

from vpto_frontend.prelude import DECORATOR_NAMES, PACKAGE_NAME
from vpto_frontend.syntax import Files, UnreadableFileError
from vpto_lsp.index.files import PACKAGE_FILE, FileIndex, is_within, module_name
from vpto_lsp.index.import_scanner import Import, imports, loads_by_name, package_folder
from vpto_lsp.index.sys_path import SysPath, added_folders
from vpto_lsp.workspace.settings import PROJECT_FILE, SettingsCache

_DECORATOR = re.compile("|".join(DECORATOR_NAMES))
# A module that has one of these may have names that are not in its text.
_OPEN_ENDED = re.compile(r"import\s*\*|__getattr__")


class Buffer(Protocol):
    is_ir: bool

    @property
    def text(self) -> str: ...


@dataclass
class _Importers:
    """The files on disk that import one module, or once did."""

    # How many entries of the index's list for the module's name have been examined.
    examined: int = 0
    # By the name that they take from the module, or "*".
    by_name: dict[str, set[str]] = field(default_factory=dict)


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
        return _text_of(self.source(path))

    def resolve(self, importer: str, module: Import, text: str | None = None) -> list[str]:
        """Return the file that an import names, or all that it may name."""
        if module.level:
            folder = package_folder(importer, module.level)
            return self._first([folder], module, "") if os.path.isabs(importer) else []
        if not module.parts or module.parts[0] == PACKAGE_NAME:
            return []
        if importer not in self._sys_paths:
            self._sys_paths[importer] = added_folders(importer, self.text(importer) if text is None else text)
        added = self._sys_paths[importer]
        found = self._first([*added.prepended, *self._search_path(importer), *added.appended], module, importer)
        if found or module.parts[0] in sys.stdlib_module_names:
            return found
        if added.is_complete and (found := self._first(list(self._ancestors(importer)), module, importer)):
            return found
        stem = os.sep + os.sep.join(module.parts)
        endings = f"{stem}.py", f"{stem}{os.sep}{PACKAGE_FILE}"
        named = self._index.files.modules_named(module.parts[-1])
        return [path for path in named if path.endswith(endings) and path != importer and self._is_source(path)]

    def dependents(self, path: str) -> Generator[None, None, list[str]]:
        """Return a file and those that can reach its names through any number of imports."""
        if path not in self._dependents:
            found, seen = [path], {path}
            for each in found:
                importers = yield from self._importers(each)
                found += sorted(importers - seen)
                seen |= importers
            self._dependents[path] = found
        return self._dependents[path]

    def kernel_files(self) -> Generator[None, None, list[str]]:
        """Return the files that import the DSL, and those that get its decorators from one of these."""
        found = []
        for path in dict.fromkeys([*self._buffers, *sorted(self._index.files.mentions(PACKAGE_NAME))]):
            if self._is_source(path) and PACKAGE_NAME in self.text(path):
                found.append(path)
            yield
        seen = set(found)
        for each in found:
            importers = (yield from self._importers(each)) - seen
            seen |= importers
            for path in sorted(importers):
                found += [path] if _DECORATOR.search(self.text(path)) else []
                yield
        return found

    def with_dependencies(self, paths: Sequence[str]) -> Generator[None, None, list[str]]:
        """Return these files, and those that they import directly or indirectly."""
        found, seen = list(paths), set(paths)
        for each in found:
            modules = {module for module, _ in imports(self.text(each))}
            imported = {path for module in modules for path in self.resolve(each, module)}
            found += sorted(imported - seen)
            seen |= imported
            yield
        return found

    def _importers(self, target: str) -> Generator[None, None, set[str]]:
        name = module_name(target)
        known = self._index.importers.setdefault(name, {}).setdefault(target, _Importers())
        candidates = self._index.files.mentions(name)
        while known.examined < len(candidates):
            path = candidates[known.examined]
            # The text is not kept, since any number of unrelated files may import another module of this name.
            for taken in self._names_taken(path, _text_of(_read(path)), target):
                known.by_name.setdefault(taken, set()).add(path)
            known.examined += 1
            yield
        text = self.text(target)
        has_any_name = _OPEN_ENDED.search(text) or not text.isascii()
        wanted = (paths for taken, paths in known.by_name.items() if has_any_name or taken == "*" or taken in text)
        found = {path for paths in wanted for path in paths if path not in self._buffers and self._is_source(path)}
        for path in self._buffers:
            if (name in self.text(path) or target.endswith(PACKAGE_FILE)) and self._names_taken(path, None, target):
                found.add(path)
        yield
        return found

    def _names_taken(self, importer: str, text_on_disk: str | None, target: str) -> set[str]:
        name, text = module_name(target), self.text(importer) if text_on_disk is None else text_on_disk
        named = [(module, taken) for module, taken in imports(text) if module.parts[-1:] in ((name,), ())]
        reaching = {each for each in dict(named) if target in self.resolve(importer, each, text_on_disk)}
        return {"*"} if loads_by_name(text, name) else {taken for module, taken in named if module in reaching}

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


def _read(path: str) -> str | UnreadableFileError:
    try:
        return Files().read(path) or ""
    except UnreadableFileError as error:
        return error.with_traceback(None)


def _text_of(source: str | UnreadableFileError) -> str:
    return source if isinstance(source, str) else ""
