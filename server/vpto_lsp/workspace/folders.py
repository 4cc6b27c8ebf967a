"""Finds the source files under some paths."""

from __future__ import annotations

import os
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from vpto_lsp.workspace.settings import PROJECT_FILE, Settings, SettingsCache

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# The patterns of each .gitignore above a folder, outermost first, with the folder that they start from.
_Ignores = tuple[tuple[Path, "GitIgnoreSpec"], ...]

_NEVER_SOURCE = frozenset({"__pycache__", "node_modules", "site-packages"})
_IGNORE_FILE = ".gitignore"
_ENVIRONMENT_FILE = "pyvenv.cfg"
# The files that decide which others in their folder, and below it, are source.
RULE_FILES = (_IGNORE_FILE, _ENVIRONMENT_FILE, PROJECT_FILE)


class Folder(NamedTuple):
    """The rules that decide which entries of a folder are source."""

    settings: Settings
    ignores: _Ignores

    def skips_file(self, path: str) -> bool:
        return self.settings.excludes(path) or _ignored(path, False, self.ignores)

    def skips_folder(self, path: str) -> bool:
        name = path.rpartition(os.sep)[2]
        if name.startswith(".") or name in _NEVER_SOURCE:
            return True
        return self.settings.excludes(path, folder=True) or _ignored(path, True, self.ignores)


def source_files(paths: Iterable[str], settings_cache: SettingsCache, suffixes: Container[str] = (".py",)) -> list[str]:
    """Return each file once. A file that is named explicitly is skipped only by the `exclude` setting."""
    found: dict[str, None] = {}
    for path in map(Path, paths):
        if path.is_dir():
            found |= dict.fromkeys(_walk(str(path), None, settings_cache, suffixes))
        elif not settings_cache.settings(str(path)).excludes(str(path)):
            found[str(path)] = None
    return list(found)


def list_folder(
    path: str, parent: Folder | None, settings_cache: SettingsCache
) -> tuple[Folder, list[os.DirEntry[str]]]:
    """Return a folder's rules and entries. `parent` is None if the user named the folder. Raises `OSError`."""
    entries = {entry.name: entry for entry in os.scandir(path)}
    if parent and _ENVIRONMENT_FILE in entries:
        return parent, []
    settings = parent.settings if parent and PROJECT_FILE not in entries else settings_cache.of_folder(Path(path))
    ignores = parent.ignores if parent else _ignores_above(Path(path))
    return Folder(settings, ignores + (_ignores_in(Path(path)) if _IGNORE_FILE in entries else ())), [*entries.values()]


def _walk(path: str, parent: Folder | None, settings_cache: SettingsCache, suffixes: Container[str]) -> Iterator[str]:
    try:
        folder, entries = list_folder(path, parent, settings_cache)
    except OSError:
        yield path  # Reading it as a file fails too, which is reported.
        return
    for entry in sorted(entries, key=lambda entry: entry.name):
        if entry.is_dir(follow_symlinks=False):
            if not folder.skips_folder(entry.path):
                yield from _walk(entry.path, folder, settings_cache, suffixes)
        elif (file := Path(entry.path)).suffix.lower() in suffixes and file.is_file():
            yield from () if folder.skips_file(entry.path) else [entry.path]


def _ignored(path: str, is_folder: bool, ignores: _Ignores) -> bool:
    for base, patterns in reversed(ignores):
        ignored = patterns.check_file(Path(path).relative_to(base).as_posix() + "/" * is_folder).include
        if ignored is not None:
            return ignored
    return False


def _ignores_above(folder: Path) -> _Ignores:
    """Return the enclosing repository's patterns, unless they ignore `folder`, which the user named explicitly."""
    ignores: _Ignores = ()
    for parent in () if (folder / ".git").exists() else folder.parents:
        ignores = _ignores_in(parent) + ignores
        if (parent / ".git").exists():
            return () if _ignored(str(folder), True, ignores) else ignores
    return ()


def _ignores_in(folder: Path) -> _Ignores:
    try:
        lines = (folder / _IGNORE_FILE).read_text(encoding="utf-8-sig", errors="surrogateescape").splitlines()
    except OSError:
        return ()
    from pathspec import GitIgnoreSpec

    patterns = GitIgnoreSpec.from_lines([])
    for line in lines:
        with suppress(ValueError):  # Git also skips a malformed pattern.
            patterns += GitIgnoreSpec.from_lines([line])
    return ((folder, patterns),)
