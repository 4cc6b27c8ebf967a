import textwrap
from typing import NamedTuple

import pytest

from vpto_lsp.cli import main


class CommandResult(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def vpto(tmp_path, monkeypatch, capsys):
    """Runs the command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        status = main(arguments)
        return CommandResult(status, *capsys.readouterr())

    return run


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        return path

    return write
