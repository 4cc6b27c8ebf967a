"""Fakes of ptoas and CANN. They assemble nothing, and only record how they were called."""

import json
import os
import sys
import time
from pathlib import Path

import pytest

REAL_PTOAS = os.environ.get("PTOAS")
needs_ptoas = pytest.mark.skipif(not REAL_PTOAS, reason="needs the real ptoas 0.49, named by $PTOAS")
REAL_PTOAS_060 = os.environ.get("PTOAS_060")
needs_ptoas_060 = pytest.mark.skipif(not REAL_PTOAS_060, reason="needs the real ptoas 0.60, named by $PTOAS_060")

_SCRIPT = """\
#!{python} -IS
import json, os, signal, subprocess, sys, time
arguments = sys.argv[1:]
if arguments == ["--help"]:
    sys.exit(print({usage!r}))
if arguments == ["--version"]:
    sys.exit(print("ptoas {version}"))
source, output = arguments[-3], arguments[-1]
text = open(source).read()

def record(**facts):
    with open({log!r}, "a") as log:
        print(json.dumps(dict(arguments=arguments, text=text, pid=os.getpid(), **facts)), file=log)

def report(word, severity="error"):
    line = next(number for number, each in enumerate(text.splitlines(), 1) if word in each)
    print(f'loc("{{source}}":{{line}}:5): {{severity}}: the fake ptoas objects to {{word}}', file=sys.stderr)

def hang():
    record(child=subprocess.Popen(["sleep", "600"]).pid)
    time.sleep(600)

with open(output, "w") as stream:
    stream.write("made by the fake ptoas\\n")
{behaviour}
record()
with open(output, "a") as stream:
    stream.write(text)
"""


class FakePtoas:
    """A fake ptoas. It writes a header to its output, runs the code `behaviour`, and then appends its input IR."""

    def __init__(self, folder, behaviour="", version="0.49", usage="--pto-arch --pto-backend --emit-vpto-llvm-ir"):
        folder.mkdir(parents=True, exist_ok=True)
        self.path = str(folder / "fake-ptoas")
        self._log = folder / "calls.jsonl"
        script = _SCRIPT.format(
            python=sys.executable, log=str(self._log), behaviour=behaviour, version=version, usage=usage
        )
        Path(self.path).write_text(script)
        Path(self.path).chmod(0o755)

    @property
    def calls(self):
        lines = self._log.read_text().splitlines(keepends=True) if self._log.exists() else []
        return [json.loads(line) for line in lines if line.endswith("\n")]

    @property
    def running(self):
        """The IDs of its processes, and of their children, that are still alive."""
        return [pid for call in self.calls for pid in (call["pid"], call.get("child")) if pid and is_alive(pid)]


def fake_cann(folder):
    for name in ("bin/bisheng", "bin/cce-ld", "tools/bisheng_compiler/bin/bisheng"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch(0o755)
    return str(folder)


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(pid):
    try:
        os.kill(pid, 0)
        return not Path("/proc").exists() or Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False
