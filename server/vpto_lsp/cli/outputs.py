"""Writes a command's output to a file or to stdout."""

import os
import sys
from pathlib import Path

from vpto_lowering.targets.files import write_atomically
from vpto_lsp.cli import CommandError

STDOUT = "-"


def protect_source(output: Path, source: str, flag: str = "-o", what: str = "the source") -> None:
    if os.path.exists(output) and output.samefile(source):  # noqa: PTH110
        raise CommandError(f"{flag} {output} would overwrite {what}")


def write_file(path: Path, content: bytes) -> None:
    try:
        write_atomically(path, content)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CommandError(f"cannot write {path}: {error.strerror}") from None


def write_stdout(content: bytes) -> None:
    if sys.stdout.isatty() and b"\0" in content:
        raise CommandError("the output is binary; name a file with -o, or redirect stdout")
    try:
        # Unbuffered, so that a failed write does not fail again when Python flushes at exit.
        while content:
            content = content[os.write(sys.stdout.fileno(), content) :]
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CommandError(f"cannot write stdout: {error.strerror}") from None


def artifact_path(output: str | None, name: str, *, is_batch: bool) -> Path | None:
    """Return where `build -o output` puts a file whose default name is `name`, or None for stdout."""
    if output == STDOUT:
        return None
    path = Path(output or ("build" if is_batch else "."))
    return path / name if is_batch or os.path.isdir(path) or (output or "").endswith(os.sep) else path  # noqa: PTH112


def write_artifact(content: bytes, path: Path | None, source: str) -> None:
    if path is None:
        write_stdout(content)
    else:
        protect_source(path, source)
        write_file(path, content)
