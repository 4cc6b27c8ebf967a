"""The `vpto-lsp` command. Exit status 0: fine; 1: the input has errors; 2: the command could not do its work."""

from __future__ import annotations

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

# Each command is the module of its name, with `configure(parser)` and `run(options)`. Only the one that runs is loaded.
COMMANDS = {
    "serve": "run the language server on stdio",
    "check": "report the problems in kernel files",
    "ir": "print the VPTO of a kernel",
    "build": "compile kernels with ptoas or another target",
    "targets": "list the targets, and what each can build here",
    "doctor": "examine this installation and the tools that it uses",
    "select": "explain which kernel serves an op",
    "run": "run a kernel on the CPU",
    "explain": "give the reason for a diagnostic code, with examples",
}

_INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


class Failure(Exception):
    """The command cannot do its work. The message is one line."""


class Rejected(Exception):
    """The input has errors, which have been printed."""


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        arguments = sys.argv[1:]
        # Importing and analysis make many small objects and little garbage, and at exit none is worth looking for.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    parser = _parser(next((word for word in arguments if word in COMMANDS), None))
    options = parser.parse_args(arguments)
    if options.version:
        print(f"vpto-lsp {version()}")
        return 0
    if options.command is None:
        parser.error("name a command")
    try:
        status: int = import_module(f"{__name__}.{options.command}").run(options)
        sys.stdout.flush()
    except Failure as failure:
        print(f"vpto-lsp: {failure}", file=sys.stderr)
        return 2
    except Rejected:
        return 1
    except BrokenPipeError:
        # The reader has gone. Python flushes once more at exit, which must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 2
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception:
        # Python's own status would be 1, which blames the input.
        sys.excepthook(*sys.exc_info())
        print("vpto-lsp: internal error; please report it with the traceback above", file=sys.stderr)
        return 2
    return status


def version() -> str:
    from importlib import metadata

    return metadata.version("vpto-lsp")


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="vpto-lsp", description="Check and compile TileLang DSL kernels.")
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")
        if name == chosen:
            import_module(f"{__name__}.{name}").configure(command)
    return parser
