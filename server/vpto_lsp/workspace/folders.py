"""Finds the source files under some paths."""

from __future__ import annotations

import os
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from vpto_lsp.workspace.settings import SettingsCache

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# The patterns of each .gitignore above a folder, outermost first, with the folder that they start from.
_Ignores = tuple[tuple[Path, "GitIgnoreSpec"], ...]

_NEVER_SOURCE = frozenset({"__pycache__", "node_modules", "site-packages"})


def source_files(paths: Iterable[str], settings_cache: SettingsCache, suffixes: Container[str] = (".py",)) -> list[str]:
    """Return each file once. A file that is named explicitly is skipped only by the `exclude` setting."""
    found: dict[str, None] = {}
    for path in map(Path, paths):
        if path.is_dir():
            found |= dict.fromkeys(_walk(path, settings_cache, suffixes, _ignores_above(path)))
        elif not settings_cache.settings(str(path)).excludes(str(path)):
            found[str(path)] = None
    return list(found)


def _walk(folder: Path, settings_cache: SettingsCache, suffixes: Container[str], ignores: _Ignores) -> Iterator[str]:
    settings = settings_cache.of_folder(folder)
    ignores += _ignores_in(folder)
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError:
        yield str(folder)  # Reading it as a file fails too, which is reported.
        return
    for entry in entries:
        path, is_folder = Path(entry.path), entry.is_dir(follow_symlinks=False)
        wanted = _may_contain_source(path) if is_folder else path.suffix.lower() in suffixes and path.is_file()
        if wanted and not settings.excludes(entry.path, folder=is_folder) and not _ignored(path, is_folder, ignores):
            yield from _walk(path, settings_cache, suffixes, ignores) if is_folder else [entry.path]


def _may_contain_source(folder: Path) -> bool:
    is_environment = os.path.exists(folder / "pyvenv.cfg")  # noqa: PTH110 (`Path.exists` can raise PermissionError)
    return not (folder.name.startswith(".") or folder.name in _NEVER_SOURCE or is_environment)


def _ignored(path: Path, is_folder: bool, ignores: _Ignores) -> bool:
    for base, patterns in reversed(ignores):
        ignored = patterns.check_file(path.relative_to(base).as_posix() + "/" * is_folder).include
        if ignored is not None:
            return ignored
    return False


def _ignores_above(folder: Path) -> _Ignores:
    """Return the enclosing repository's patterns, unless they ignore `folder`, which the user named explicitly."""
    ignores: _Ignores = ()
    for parent in () if (folder / ".git").exists() else folder.parents:
        ignores = _ignores_in(parent) + ignores
        if (parent / ".git").exists():
            return () if _ignored(folder, True, ignores) else ignores
    return ()


def _ignores_in(folder: Path) -> _Ignores:
    try:
        lines = (folder / ".gitignore").read_text(encoding="utf-8-sig", errors="surrogateescape").splitlines()
    except OSError:
        return ()
    from pathspec import GitIgnoreSpec

    patterns = GitIgnoreSpec.from_lines([])
    for line in lines:
        with suppress(ValueError):  # Git also skips a malformed pattern.
            patterns += GitIgnoreSpec.from_lines([line])
    return ((folder, patterns),)
