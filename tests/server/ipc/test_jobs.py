"""The guarantees of a job's subprocess."""

import asyncio
import os
import subprocess
import sys
import textwrap

import pytest

from fake_ptoas import FakePtoas, eventually
from vpto_lsp.ipc.parent import run_job


@pytest.fixture
def define(tmp_path, monkeypatch):
    """Write a module that jobs can import, and return the name of its function `job`."""
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    def define(source):
        (tmp_path / "plugin.py").write_text("import os, pathlib, time\n" + textwrap.dedent(source))
        return "plugin:job"

    return define


async def test_messages_larger_than_the_socket_buffer_arrive_whole(define):
    data = os.urandom(5_000_000)
    assert await run_job(define("def job(data): return data[::-1]"), {"data": data}) == data[::-1]


async def test_a_job_has_low_priority(define):
    assert await run_job(define("def job(): return os.nice(0)"), {}) == min(os.nice(0) + 10, 19)


async def test_prints_go_to_the_log_and_not_to_the_channel(define, capfd):
    job = define("""
        print("on import", flush=True)
        def job():
            os.system("echo from a program")
            return 7
        """)
    assert await run_job(job, {}) == 7
    assert capfd.readouterr() == ("", "on import\nfrom a program\n")


@pytest.mark.parametrize("body", ["os._exit(3)", "1 / 0", "return lambda: None"])
async def test_a_crash_is_reported(define, body):
    with pytest.raises(EOFError):
        await run_job(define(f"def job(): {body}"), {})


async def test_a_file_in_the_working_folder_is_not_imported(define, tmp_path, monkeypatch):
    (tmp_path / "workspace").mkdir()
    (tmp_path / "workspace/plugin.py").write_text("def job(): return 'workspace'")
    monkeypatch.chdir(tmp_path / "workspace")
    assert await run_job(define("def job(): return 'installed'"), {}) == "installed"


async def cancel_once_started(job, marker, grace_seconds):
    task = asyncio.create_task(run_job(job, {"marker": marker}, grace_seconds))
    await asyncio.to_thread(eventually, lambda: marker.exists() and marker.read_text())
    pid = int(marker.read_text())
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)


async def test_a_cancelled_job_can_clean_up(define, tmp_path):
    job = define("""
        def job(marker, cancelled):
            marker.write_text(str(os.getpid()))
            cancelled.wait()
            marker.unlink()
        """)
    await cancel_once_started(job, tmp_path / "marker", 30)
    assert not (tmp_path / "marker").exists()


@pytest.mark.parametrize("grace_seconds", [0, 0.1])
async def test_a_cancelled_job_is_killed_even_if_it_holds_the_interpreter_lock(define, tmp_path, grace_seconds):
    job = define("""
        import ctypes
        def job(marker, cancelled=None):
            marker.write_text(str(os.getpid()))
            ctypes.PyDLL(None).sleep(600)
        """)
    await cancel_once_started(job, tmp_path / "marker", grace_seconds)


def test_a_build_ends_when_its_server_is_killed(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    ptoas = FakePtoas(tmp_path, "hang()")
    arguments = {"target": "ptoas", "emit": "llvm", "ptoas": ptoas.path, "time_limit": 600, "vpto": "", "stem": "k"}
    program = (
        "import asyncio; from vpto_lsp.ipc.parent import run_job;"
        f"asyncio.run(run_job('vpto_lowering.targets.job:build', {arguments}, 2))"
    )
    with subprocess.Popen([sys.executable, "-c", program]) as server:
        try:
            eventually(lambda: len(ptoas.running) == 2)
        finally:
            server.kill()
    eventually(lambda: not ptoas.running)
