"""The tracer's processes, against the stand-in for ptodsl: whatever the user's code does, we get a result."""

import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import pytest

from fake_ptodsl import FakePtodsl
from vpto_lowering.ptodsl.interpreter import find_python
from vpto_lowering.ptodsl.model import CancelledError, ToolchainError
from vpto_lowering.ptodsl.tracing.tracer import Tracer

HEADER = "from ptodsl import pto\nimport os, subprocess, sys, threading, time\n"
GOOD = '\n@pto.jit()\ndef good():\n    pto.op("good")\n'
# Starts a process in the trace's group and one outside it, and writes down every id.
SPAWN = """
sleepers = [subprocess.Popen(["sleep", "600"], start_new_session=own).pid for own in (False, True)]
threading.Thread(target=time.sleep, args=(600,)).start()
with open(__file__ + ".new", "w") as file:
    print(os.getenv("SERVER_PID"), os.getpid(), *sleepers, file=file)
os.rename(__file__ + ".new", __file__ + ".pids")
"""
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process adopt its orphans")


@pytest.fixture
def fake(tmp_path):
    fake = FakePtodsl(tmp_path)
    with (fake.package / "__init__.py").open("a") as file:
        file.write("import os\nos.environ['SERVER_PID'] = str(os.getpid())\n")
    return fake


@pytest.fixture
def tracer(fake):
    with Tracer(fake.python) as tracer:
        yield tracer


@pytest.fixture
def path(tmp_path):
    return str(tmp_path / "kérnel.py")


def summary(traced):
    found = [*traced.diagnostics, *(each for kernel in traced.kernels for each in kernel.diagnostics)]
    return [(each.code, each.span.line) for each in found], [kernel.name for kernel in traced.kernels if kernel.ir]


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def spawned(path):
    wait_for(Path(path + ".pids").exists)
    return list(map(int, Path(path + ".pids").read_text().split()))


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def test_output_is_captured_and_input_is_empty(tracer, path):
    body = 'print("é {}")\nos.write(1, b"one\\n")\nos.write(2, b"two\\xff\\n")\nprint(repr(sys.stdin.read()))\n'
    traced = tracer.trace(path, HEADER + body + GOOD)
    assert traced.output == "é {}\none\ntwo\ufffd\n''\n"
    assert summary(traced) == ([], ["good"])


def test_long_output_is_cut_off(tracer, path):
    traced = tracer.trace(path, HEADER + 'print("x" * 1_000_000)\n' + GOOD)
    assert traced.output == "x" * 65536 + "\n[further output is omitted]\n"
    assert summary(traced) == ([], ["good"])


@pytest.mark.parametrize(
    ("statement", "code", "words"),
    [
        ("sys.exit(3)", "ptodsl-exception", "sys.exit(3)"),
        ("input()", "ptodsl-exception", "EOFError"),
        ("raise KeyboardInterrupt", "ptodsl-exception", "KeyboardInterrupt"),
        ("(lambda f: f(f))(lambda f: f(f))", "ptodsl-exception", "RecursionError"),
        ("os._exit(0)", "ptodsl-crash", "exited with status 0"),
        ("__import__('ctypes').string_at(0)", "ptodsl-crash", "signal 11"),
        ("os.abort()", "ptodsl-crash", "signal 6"),
    ],
)
def test_a_fatal_statement_or_kernel_does_not_hide_the_others(tracer, path, statement, code, words):
    traced = tracer.trace(path, f"{HEADER}{statement}\n@pto.jit()\ndef bad():\n    pass\n    {statement}\n{GOOD}")
    assert summary(traced) == ([(code, 3), (code, 7)], ["good"])
    assert words in traced.diagnostics[0].message


def test_a_kill_without_a_stack_is_reported_on_the_statement(tracer, path):
    traced = tracer.trace(path, f"{HEADER}x = os.kill(os.getpid(), 9)\nprint(x)\n{GOOD}")
    assert summary(traced) == ([("ptodsl-crash", 3)], ["good"])


def test_a_forked_copy_does_not_answer(tracer, path):
    assert summary(tracer.trace(path, f"{HEADER}if os.fork():\n    os.wait()\n{GOOD}")) == ([], ["good"])


@pytest.mark.parametrize("loop", ["while True: pass", "while True: print('x' * 999)", "time.sleep(600)"])
def test_the_time_limit_is_reported_on_the_running_line(tracer, path, loop):
    text = f"{HEADER}def spin():\n    {loop}\n@pto.jit()\ndef slow():\n    spin()\n{GOOD}"
    traced = tracer.trace(path, text, time_limit=1)
    assert summary(traced) == ([("ptodsl-time-limit", 4), ("ptodsl-not-traced", 10)], [])
    assert [each.span.line for each in traced.kernels[0].diagnostics[0].related] == [7]
    assert summary(tracer.trace(path, HEADER + GOOD)) == ([], ["good"])


@linux_only
@pytest.mark.parametrize("ending", ["", "os._exit(1)", "time.sleep(600)"])
def test_only_the_warm_process_outlives_a_trace(tracer, path, ending):
    tracer.trace(path, HEADER + SPAWN + ending, time_limit=2 if "sleep" in ending else 60)
    server, *others = spawned(path)
    assert (is_alive(server), any(map(is_alive, others))) == (True, False)
    tracer.close()
    assert not is_alive(server)


@linux_only
@pytest.mark.parametrize("how", ["cancel", "close"])
def test_a_cancelled_trace_leaves_nothing_running(tracer, path, how):
    cancelled = threading.Event()
    thread = threading.Thread(target=lambda: spawned(path) and (cancelled.set if how == "cancel" else tracer.close)())
    thread.start()
    with pytest.raises(CancelledError):
        tracer.trace(path, HEADER + SPAWN + "time.sleep(600)", cancelled=cancelled)
    thread.join()
    assert [is_alive(pid) for pid in spawned(path)] == [how == "cancel", False, False, False]
    assert summary(tracer.trace(path, HEADER + GOOD)) == ([], ["good"])


@linux_only
@pytest.mark.parametrize("during", ["trace", "import of ptodsl"])
def test_nothing_outlives_a_killed_client(fake, path, during):
    if during == "trace":
        Path(path).write_text(HEADER + SPAWN + "time.sleep(600)")
    else:
        Path(path).write_text("")
        note = f"open({path!r}, 'w').write(str(os.getpid()))\nos.rename({path!r}, {path + '.pids'!r})"
        (fake.package / "__init__.py").write_text(f"import os, time\n{note}\ntime.sleep(600)\n")
    script = (
        "import sys; from vpto_lowering.ptodsl.tracing.tracer import Tracer; Tracer(sys.argv[1]).trace(sys.argv[2])"
    )
    with subprocess.Popen([sys.executable, "-c", script, fake.python, path]) as client:
        try:
            pids = spawned(path)
        finally:
            client.kill()
    wait_for(lambda: not any(map(is_alive, pids)))


def test_the_process_stays_warm_until_it_dies_or_ptodsl_changes(tracer, fake, path):
    def server_and_version():
        return tracer.trace(path, HEADER + 'print(os.getenv("SERVER_PID"), getattr(pto, "VERSION", 1))').output.split()

    first = server_and_version()
    assert server_and_version() == first
    os.kill(int(first[0]), signal.SIGKILL)
    second = server_and_version()
    assert (second[0] != first[0], second[1]) == (True, "1")
    with (fake.package / "pto.py").open("a") as file:
        file.write("VERSION = 2\n")
    assert server_and_version()[1] == "2"


@linux_only
def test_a_trace_that_loses_its_supervisor_is_killed(tracer, path):
    text = f"{HEADER}if print(os.getpid()) or os.kill(os.getppid(), 9) or time.sleep(600): pass\n{GOOD}"
    traced = tracer.trace(path, text)
    assert summary(traced) == ([("ptodsl-crash", 3)], ["good"])
    wait_for(lambda: not is_alive(int(traced.output)))


def test_no_descriptor_leaks(tracer, path):
    def count():
        tracer.trace(path, HEADER + "os._exit(1)\n" + GOOD)
        return len(list(Path("/dev/fd").iterdir()))

    assert count() == count()


def test_our_packages_are_not_importable(tracer, path):
    output = tracer.trace(path, HEADER + "print(__name__, *sys.path, sep='\\n')").output.splitlines()
    assert output[:2] == ["kérnel", str(Path(path).parent)]
    assert [each for each in output if "vpto_lowering" in each] == []


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("pto.py", "def to_ir_module(): ...", "another package of the same name"),
        ("pto.py", None, "another package of the same name"),
        ("pto.py", "import libmissing", "cannot import `ptodsl` .*No module named 'libmissing'"),
        ("__init__.py", "import os; os.abort()", "cannot import ptodsl .*signal 6"),
        ("", None, "has no `ptodsl`"),
    ],
)
def test_an_unusable_ptodsl_is_one_message_until_it_is_repaired(tracer, fake, path, name, text, words):
    target, saved = fake.package / name, fake.package.with_name("saved")
    target.rename(saved)
    if text:
        target.write_text(text)
    with pytest.raises(ToolchainError, match=words) as raised:
        tracer.trace(path, HEADER + GOOD)
    assert "\n" not in str(raised.value)
    saved.replace(target)
    assert summary(tracer.trace(path, HEADER + GOOD)) == ([], ["good"])


def test_a_checkout_of_ptodsl_in_an_import_root_is_used(tracer, path, tmp_path):
    checkout = FakePtodsl(tmp_path / "checkout").package
    text = HEADER + "print(pto.__file__)" + GOOD
    traced = tracer.trace(path, text, import_roots=[str(checkout.parent)])
    assert traced.output.strip() == str(checkout / "pto.py")
    assert [[span.line for span in origin] for origin in traced.kernels[0].ir.origins if origin] == [[6]]


@pytest.mark.parametrize(
    ("script", "words"), [(None, "is not an executable file"), ("echo no >&2; exit 1", ": no; name the")]
)
def test_an_interpreter_that_does_not_run_is_one_message(tmp_path, path, script, words):
    if script:
        (tmp_path / "python").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "python").chmod(0o755)
    with Tracer(str(tmp_path / "python")) as tracer, pytest.raises(ToolchainError, match=words):
        tracer.trace(path, HEADER)


def test_without_the_hooks_there_is_one_warning_and_still_ir_and_exceptions(tracer, fake, path):
    for file in (fake.package / "pto.py", fake.package / "mlir" / "ir.py"):
        file.write_text(file.read_text().replace("create(", "build("))
    text = HEADER + GOOD + GOOD.replace("good", "other") + "@pto.jit()\ndef bad():\n    1 / 0\n"
    expected = [("ptodsl-no-locations", 1), ("ptodsl-exception", 13)], ["good", "other"]
    assert summary(tracer.trace(path, text)) == expected


@pytest.mark.parametrize(
    ("header", "found"),
    [
        ("#!{python}", True),
        ("#!/usr/bin/env {python} -E", True),
        ("#!/bin/sh\n'''exec' \"{python}\" \"$0\" \"$@\"\n' '''", True),
        ("#!/bin/sh\nexec other", False),
        ("\x7fELF\0", False),
    ],
)
def test_the_default_interpreter_is_the_one_that_ptoas_runs_in(fake, tmp_path, header, found):
    (ptoas := tmp_path / "ptoas").write_text(textwrap.dedent(header).format(python=fake.python) + "\n")
    ptoas.chmod(0o755)
    assert find_python(str(ptoas)) == (fake.python if found else sys.executable)
