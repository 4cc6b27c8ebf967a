"""The paths that a command is given."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from vpto_lsp.cli import Failure
from vpto_lsp.workspace import folders
from vpto_lsp.workspace.settings import Projects, Settings


def existing(name: str) -> str:
    """The absolute path of a file or folder. Links stay as they are, so that messages show the name that was given."""
    try:
        path = os.path.abspath(name)  # noqa: PTH100
        Path(path).stat()
    except (OSError, ValueError) as error:
        raise Failure(f"cannot read {name!r}: {getattr(error, 'strerror', error)}") from None
    return path


def valid(settings: Settings) -> Settings:
    if settings.complaints:
        raise Failure("; ".join(settings.complaints))
    return settings


def python_files(names: Iterable[str]) -> list[str]:
    """Those under these paths that the settings and .gitignore files leave in."""
    projects = Projects()
    named = list(map(existing, names))
    # Wrong settings may leave out every file, and must not go unseen for that.
    for path in named:
        valid(projects.of_folder(Path(path)) if Path(path).is_dir() else projects.settings(path))
    paths = folders.python_files(named, projects)
    for path in paths:
        valid(projects.settings(path))
        if not Path(path).is_file():
            raise Failure(f"cannot read {path!r}: it is neither a regular file nor a folder that can be listed")
    return paths
