"""Validates and expands the paths on the command line."""

import os
from collections.abc import Iterable
from pathlib import Path

from vpto_lsp.cli import CommandError
from vpto_lsp.workspace import folders
from vpto_lsp.workspace.settings import Settings, SettingsCache


def existing_path(name: str) -> str:
    """Return the absolute path of a file or folder. Symbolic links are kept, so messages show the name as given."""
    try:
        path = os.path.abspath(name)  # noqa: PTH100
        Path(path).stat()
    except (OSError, ValueError) as error:
        raise CommandError(f"cannot read {name!r}: {getattr(error, 'strerror', error)}") from None
    return path


def require_valid(settings: Settings) -> Settings:
    if settings.errors:
        raise CommandError("; ".join(settings.errors))
    return settings


def source_files(names: Iterable[str], *other_suffixes: str) -> list[str]:
    """Return the source files under these paths, except those that the settings or .gitignore files exclude."""
    projects = SettingsCache()
    named = list(map(existing_path, names))
    # Invalid settings may exclude every file, so validate them before listing any.
    for path in named:
        require_valid(projects.of_folder(Path(path)) if Path(path).is_dir() else projects.settings(path))
    paths = folders.source_files(named, projects, (".py", *other_suffixes))
    for path in paths:
        require_valid(projects.settings(path))
        if not Path(path).is_file():
            raise CommandError(f"cannot read {path!r}: it is neither a regular file nor a folder that can be listed")
    return paths
