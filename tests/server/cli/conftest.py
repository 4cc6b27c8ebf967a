import textwrap
from typing import NamedTuple

import pytest

from fake_ptoas import FakePtoas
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


@pytest.fixture
def use(tmp_path, monkeypatch):
    """Installs a fake ptoas as $PTOAS."""

    def use(behaviour="", **options):
        ptoas = FakePtoas(tmp_path / "tools", behaviour, **options)
        monkeypatch.setenv("PTOAS", ptoas.path)
        return ptoas

    return use


@pytest.fixture
def run(capfd):
    """Runs the command, and also captures what it writes to the file descriptors."""
    return lambda *arguments: (main(list(arguments)), *capfd.readouterr())
