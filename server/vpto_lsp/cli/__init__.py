"""The `vpto-lsp` command. Exit status 0: success; 1: the input has errors; 2: the command could not do its work."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

# Each command is a module with `configure(parser)` and `run(options)`. Only the one that runs is imported.
COMMANDS = {
    "check": "report the errors and warnings in kernel files",
    "explain": "give the reason for a diagnostic code, with examples",
    "ir": "print the VPTO of a kernel",
    "select": "explain which kernel serves an op",
    "run": "run a kernel on the CPU",
    "debug": "run the debug adapter on stdio",
    "profile": "estimate a kernel's cycles, and find what bounds it",
    "build": "compile kernels with ptoas or another target",
    "targets": "list the targets, and what each can build here",
    "serve": "run the language server on stdio",
    "doctor": "check this installation and the tools that it uses",
}

_INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


class CommandError(Exception):
    """The command cannot do its work. The message is one line."""


class InputError(Exception):
    """The input has errors, which have been printed."""


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        arguments = sys.argv[1:]
        # Imports and analysis allocate many small objects but little garbage, and collecting at exit is wasted time.
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)
    # Python sets a stream to None if its descriptor was closed when the process started.
    sys.stderr = sys.stderr or open(os.devnull, "w")  # noqa: PTH123, SIM115
    if not sys.stdout:
        print("vpto-lsp: standard output is closed; to discard the output, redirect it to /dev/null", file=sys.stderr)
        return 2
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        status = _run(arguments)
        sys.stdout.flush()
    except CommandError as error:
        from vpto_lsp.cli.text import log

        log(f"vpto-lsp: {error}")
        return 2
    except InputError:
        return 1
    except OSError as error:
        # A closed pipe is not worth a message.
        if not isinstance(error, BrokenPipeError):
            print(f"vpto-lsp: {error}", file=sys.stderr)
        _discard_output()
        return 2
    except ImportError as error:
        print(f"vpto-lsp: the installation is broken ({error}); run `vpto-lsp doctor`", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception:
        # Python would exit with status 1, which means that the input has errors.
        sys.excepthook(*sys.exc_info())
        print("vpto-lsp: internal error; please report it with the traceback above", file=sys.stderr)
        return 2
    return status


def version() -> str:
    from importlib import metadata

    return metadata.version("vpto-lsp")


def _run(arguments: Sequence[str]) -> int:
    if not (arguments and arguments[0] in COMMANDS):
        return _run_without_command(arguments)
    name, *rest = arguments
    command, summary = import_module(f"{__name__}.{name}"), COMMANDS[name]
    parser = argparse.ArgumentParser(f"vpto-lsp {name}", description=summary[0].upper() + summary[1:] + ".")
    command.configure(parser)
    # `parse_intermixed_args` accepts paths on both sides of an option, but does not honour `--`.
    parse = parser.parse_args if "--" in rest else parser.parse_intermixed_args
    return int(command.run(parse(rest)))


def _run_without_command(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser("vpto-lsp", description="Check and compile kernels for Ascend A5.")
    parser.add_argument("--version", action="store_true", help="print the version and exit")
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, summary in COMMANDS.items():
        commands.add_parser(name, help=summary)
    if not parser.parse_args(arguments).version:
        parser.error("name a command; `vpto-lsp --help` lists them")
    print(f"vpto-lsp {version()}")
    return 0


def _discard_output() -> None:
    """Discard output that cannot be written, or Python's flush at exit would fail again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
