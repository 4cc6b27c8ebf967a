"""Writes the header, the launcher and the signature for `vpto-lsp build`."""

import argparse
import os
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from vpto_lowering.targets.host_code import format_header, format_launcher
from vpto_lowering.targets.host_interface import BuiltInstance, format_json
from vpto_lsp.cli import CommandError, text
from vpto_lsp.cli.outputs import STDOUT, protect_source, write_file, write_stdout

_FORMATTERS: dict[str, Callable[[Sequence[BuiltInstance]], str]] = {
    "header": format_header,
    "launcher": format_launcher,
    "signature": format_json,
}


class HostFiles:
    """The files that the options ask for. Their paths are checked before anything is built."""

    def __init__(self, options: argparse.Namespace, sources: Collection[str]) -> None:
        self._paths: dict[str, str] = {name: path for name in _FORMATTERS if (path := vars(options)[name]) is not None}
        self._flags: dict[str, str] = {}
        for name, path in self._paths.items():
            if path != STDOUT and (not path or path.endswith(os.sep) or os.path.isdir(path)):  # noqa: PTH112
                raise CommandError(f"--{name} takes the path of a file, found {path!r}")
            for source in sources if path != STDOUT else ():
                protect_source(Path(path), source, f"--{name}")
            self.check_unused(path, f"--{name}")
            self._flags[_identity(path)] = f"--{name}"
        if options.output:
            self.check_unused(options.output, "-o")

    def check_unused(self, path: str, writer: str) -> None:
        if flag := self._flags.get(_identity(path)):
            raise CommandError(f"{flag} and {writer} would both write {'stdout' if path == STDOUT else path}")

    def write(self, instances: Sequence[BuiltInstance]) -> bool:
        """Write the files, and return whether all could be generated. If nothing was built, the old ones remain."""
        complete = True
        for name, path in self._paths.items() if instances else ():
            if name != "signature" and all(each.signature.launch_error for each in instances):
                text.log(f"cannot write the {name}: the host cannot launch any instance that was built")
                complete = False
                continue
            content = _FORMATTERS[name](instances).encode()
            if path == STDOUT:
                write_stdout(content)
            else:
                write_file(Path(path), content)
            text.log(f"{name} -> {'stdout' if path == STDOUT else path}")
        return complete


def _identity(path: str) -> str:
    return path if path == STDOUT else os.path.realpath(path)
