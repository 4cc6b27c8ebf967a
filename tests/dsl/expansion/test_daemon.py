import shutil
import socket
import stat
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest

from tilelang_dsl import daemon_helper


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def listens(path):
    with socket.socket(socket.AF_UNIX) as probe:
        return probe.connect_ex(str(path)) == 0


@pytest.fixture
def address():
    # A socket's path is limited to about a hundred bytes, which pytest's own folders can exceed.
    with tempfile.TemporaryDirectory() as short:
        yield Path(short, "daemon.sock")


@pytest.fixture
def command(folder, address):
    return [sys.executable, "-m", "tilelang_dsl.daemon", "--socket", str(address), "--template-dir", str(folder.path)]


@pytest.fixture
def daemon(command, address):
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(str(address))
    with subprocess.Popen(command) as process:
        try:
            wait_until(lambda: listens(address))
            yield process
        finally:
            process.terminate()


@pytest.fixture
def ask(folder, address, capsys):
    def ask(op):
        status = daemon_helper.main(["--socket", str(address), *folder.flags(op)])
        output, errors = capsys.readouterr()
        assert (status, bool(output), bool(errors)) in ((0, True, False), (1, False, True))
        return output or errors

    return ask


@pytest.mark.usefixtures("daemon")
def test_it_follows_the_folder(folder, ask):
    step = "import tilelang_dsl as pto\n@pto.inline_proc\ndef step(v, m):\n    return pto.{}(v, m)"
    assert "no registered kernel" in ask("pto.a")
    folder.write("steps", step.format("vneg"))
    folder.template("first", 'op="pto.a"', "step", "from steps import step")
    assert "pto.vneg" in ask("pto.a")
    folder.write("steps", step.format("vexp"))
    assert "pto.vexp" in ask("pto.a")
    folder.template("first", 'op="pto.a"', "pto.vadd")
    assert "first.py:7:" in ask("pto.a")
    shutil.rmtree(folder.path)
    assert "not a folder" in ask("pto.a")
    folder.path.mkdir()
    folder.template("second", 'op="pto.a"')
    assert "@second" in ask("pto.a")


@pytest.mark.usefixtures("daemon")
def test_it_sees_a_helper_in_a_subfolder_fixed_and_edited(folder, ask):
    (folder.path / "common").mkdir()
    folder.write("common/calls", "half typed")
    folder.template("first", "op='pto.a', templates={'core': {'pto.a': CALL}}", head="from common.calls import CALL")
    assert "no registered kernel" in ask("pto.a")
    folder.write("common/calls", "CALL = 'vneg'")
    assert "@first" in ask("pto.a")
    folder.write("common/calls", "CALL = 'none'")
    assert "no registered kernel" in ask("pto.a")


@pytest.mark.usefixtures("daemon")
def test_it_loads_once_and_survives_bad_clients(folder, address, ask, tmp_path):
    log = tmp_path / "loads"
    folder.template("first", 'ops=["pto.a", "pto.b"]', head=f"print('loaded', file=open({str(log)!r}, 'a'))")
    for garbage in (b"", b"\xff{", b"[1]", b"[" * 100_000):
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(str(address))
            client.sendall(garbage)
    assert all("@first" in ask(op) for op in ("pto.a", "pto.b", "pto.a"))
    assert log.read_text() == "loaded\n"


def test_its_socket_is_private_and_goes_with_it(daemon, command, address, ask):
    assert stat.S_IMODE(address.stat().st_mode) == 0o600
    second = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (second.returncode, "another process listens" in second.stderr) == (1, True)
    daemon.terminate()
    assert (daemon.wait(), address.exists()) == (0, False)
    assert "no answer from the daemon" in ask("pto.a")


def test_it_ends_when_its_parent_is_killed(command, address):
    parent = [sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])", *command]
    with subprocess.Popen(parent) as process:
        try:
            wait_until(address.exists)
        finally:
            process.kill()
    wait_until(lambda: not address.exists())


def test_it_replaces_no_file(command, address):
    address.write_text("precious")
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, address.read_text()) == (1, "precious")
    assert "is not a socket" in done.stderr
