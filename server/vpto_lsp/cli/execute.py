"""The flags that let a command run PTODSL files."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from vpto_lsp.cli import CommandError
from vpto_lsp.cli.files import existing_path, source_files
from vpto_lsp.workspace.ir_files import is_ir_file


def add_execute_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("for PTODSL files").add_argument
    add("--execute", action="store_true", help="run them, to trace their kernels; files in TileLang DSL are never run")
    add("--python", metavar="PATH", help="an interpreter that imports `ptodsl`; default: the one that ptoas uses")


def executed_files(names: Iterable[str], options: argparse.Namespace) -> list[str]:
    """Return the PTODSL files under these paths, if the user has asked to run those."""
    if not options.execute:
        if options.python is not None:
            raise CommandError("--python needs --execute")
        return []
    return [path for path in source_files(names) if not is_ir_file(path) and _is_ptodsl(path)]


def is_executed(name: str, options: argparse.Namespace) -> bool:
    """Like `executed_files`, for a command that takes one file."""
    return not Path(existing_path(name)).is_dir() and bool(executed_files([name], options))


def _is_ptodsl(path: str) -> bool:
    from vpto_frontend.syntax import Files, UnreadableFileError
    from vpto_lsp.workspace.ptodsl_detection import is_ptodsl

    try:
        return is_ptodsl(Files().read(path) or "")
    except UnreadableFileError:
        return False  # The usual analysis reports it.
