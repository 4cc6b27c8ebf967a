"""The fork server, with a fake `ptoas` package that only reports on its process."""

import os
import shutil
import signal
import sys
import threading
from pathlib import Path

import pytest

from fake_ptoas import eventually, is_alive
from fake_ptodsl import STAND_IN
from vpto_frontend.targets import Options, TargetError
from vpto_lowering.ptodsl.compiling.runner import run_ptoas
from vpto_lowering.ptodsl.interpreter import entry_point_python
from vpto_lowering.ptodsl.jobs import stop_servers
from vpto_lowering.ptodsl.tracing.tracer import Tracer

ENTRY_POINT = "import sys\nfrom ptoas.fake import main\nsys.exit(main())\n"
FAKE = """\
import os, subprocess, sys, time
import ptoas

def main():
    ptoas.runs += 1
    return eval(sys.argv[1])

def hang():
    child = subprocess.Popen(["sleep", "600"])
    with open("pids.part", "w") as file:
        print(os.getpid(), child.pid, file=file)
    os.rename("pids.part", "pids")
    time.sleep(600)
"""


@pytest.fixture
def ptoas(tmp_path, monkeypatch):
    (package := tmp_path / "site" / "ptoas").mkdir(parents=True)
    (package / "__init__.py").write_text("import os\nloaded_by, runs = os.getpid(), 0\n")
    (package / "fake.py").write_text(FAKE)
    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    (script := tmp_path / "fake-ptoas").write_text(f"#!{sys.executable}\n{ENTRY_POINT}")
    script.chmod(0o755)
    stop_servers()
    yield script
    stop_servers()


def evaluate(ptoas, code, options=None):
    return run_ptoas([str(ptoas), code], options or Options("vpto"), ptoas.parent)


def server_id(ptoas):
    return int(evaluate(ptoas, "print(ptoas.loaded_by)")[1])


def test_ptoas_is_imported_once_and_each_run_starts_afresh(ptoas, monkeypatch):
    server = server_id(ptoas)
    monkeypatch.setenv("LATER", "set")
    code = "print(ptoas.loaded_by, ptoas.runs, os.getcwd(), os.environ['LATER']) or 3"
    assert evaluate(ptoas, code) == (3, f"{server} 1 {ptoas.parent.resolve()} set\n")
    assert evaluate(ptoas, "'it failed'") == (1, "it failed\n")
    status, output = evaluate(ptoas, "1 / 0")
    assert (status, output.split()[-4]) == (1, "ZeroDivisionError:")
    with pytest.raises(TargetError, match="fake-ptoas crashed"):
        evaluate(ptoas, "os.kill(os.getpid(), 11)")
    assert server_id(ptoas) == server
    stop_servers()
    assert not is_alive(server)


def test_tracing_and_ptoas_share_a_server(ptoas):
    shutil.copytree(STAND_IN, ptoas.parent / "site" / "ptodsl")
    with Tracer(sys.executable) as tracer:
        traced = tracer.trace(str(ptoas.with_name("k.py")), "import ptoas\nprint(ptoas.loaded_by)\n")
        assert int(traced.output) == server_id(ptoas)


def test_stopping_the_server_does_not_affect_a_run(ptoas):
    started, stopped = ptoas.with_name("started"), ptoas.with_name("stopped")

    def stop():
        eventually(started.exists)
        stop_servers()
        stopped.touch()

    threading.Thread(target=stop).start()
    assert evaluate(ptoas, "os.system('touch started; until [ -e stopped ]; do sleep 0.01; done') + 3") == (3, "")


def test_a_long_log_is_complete(ptoas):
    assert evaluate(ptoas, "print('x' * 1_000_000)") == (0, "x" * 1_000_000 + "\n")


def test_a_missing_interpreter_is_one_message(ptoas):
    ptoas.write_text(f"#!{ptoas.parent}/python\n{ENTRY_POINT}")
    with pytest.raises(TargetError, match=r"cannot run fake-ptoas: .*/python: No such file"):
        evaluate(ptoas, "0")


def test_a_dead_or_outdated_server_is_replaced(ptoas):
    os.kill(first := server_id(ptoas), signal.SIGKILL)
    eventually(lambda: not is_alive(first))
    second = server_id(ptoas)
    with (ptoas.parent / "site" / "ptoas" / "__init__.py").open("a") as file:
        file.write("# reinstalled\n")
    assert len({first, second, server_id(ptoas)}) == 3
    assert not is_alive(second)


def test_a_cancelled_run_leaves_no_process_and_does_not_block_others(ptoas):
    options, pids, answers = Options("vpto"), ptoas.with_name("pids"), []

    def cancel():
        eventually(pids.exists)
        answers.append(evaluate(ptoas, "print(1)"))
        options.cancelled.set()

    threading.Thread(target=cancel).start()
    with pytest.raises(TargetError, match="cancelled"):
        evaluate(ptoas, "hang()", options)
    assert answers == [(0, "1\n")]
    eventually(lambda: not any(is_alive(int(each)) for each in pids.read_text().split()))


@pytest.mark.parametrize(
    ("script", "python"),
    [
        (f"#!/env/bin/python3.12\n{ENTRY_POINT}", "/env/bin/python3.12"),
        (f"#!/bin/sh\n'''exec' \"/my env/python\" \"$0\" \"$@\"\n' '''\n{ENTRY_POINT}", "/my env/python"),
        (f"#!/bin/sh\n'''exec' /long/python \"$0\" \"$@\"\n' '''\n{ENTRY_POINT}", "/long/python"),
        (f"#!/env/bin/python -I\n{ENTRY_POINT}", None),
        (f"#!/env/bin/python\nimport sys\nsys.path.insert(0, '/build')\n{ENTRY_POINT}", None),
        ('#!/bin/sh\nexec /env/bin/ptoas "$@"\n', None),
    ],
)
def test_only_an_installed_entry_point_is_kept_warm(tmp_path, script, python):
    Path(path := tmp_path / "ptoas").write_text(script)
    assert entry_point_python(str(path)) == python
