"""Launch configurations, the lifecycle, and bad input."""

import json
import os
import signal
import subprocess
import sys
from urllib.parse import unquote

import numpy as np
import pytest

_TWO_KERNELS = """
@pto.inline_proc
def show(n):
    print("second", n)  # procedure

@pto.vkernel(op="demo.first")
def first(n: pto.i32):
    print("first", n)  # first

# vpto: run {"scalars": {"n": 7}}
@pto.vkernel(op="demo.second")  # second
def second(n: pto.i32):
    show(n)
"""


@pytest.mark.parametrize("choice", ["kernel", "line", "line as text", "line in a procedure"])
def test_choosing_a_kernel_and_reading_its_run_comment(dap, write, choice):
    file = write(_TWO_KERNELS)
    arguments = {
        "kernel": {"kernel": "second", "line": file.line("first")},
        "line": {"line": file.line("second")},
        "line as text": {"line": str(file.line("second"))},
        "line in a procedure": {"line": file.line("procedure")},
    }
    dap.start(file, **arguments[choice])
    assert dap.output("stdout") == "second 7\n"


def test_a_launch_without_debugging_ignores_breakpoints_and_names_random_inputs(dap, kernel, write):
    dap.break_at(kernel, "first")
    instance = '{"tiles": {"x": {"shape": [4, 64]}, "y": {"shape": [4, 64]}}}'
    assert dap.start(kernel, noDebug=True, stopOnEntry=True, instance=instance)["event"] == "terminated"
    *prints, summary = dap.output().splitlines()
    assert prints == ["row 0", "row 1", "row 2", "row 3", "done 1"]
    assert summary.startswith("`double`, as ")
    assert summary.endswith("Random inputs: x.")
    dap.start(write(_TWO_KERNELS, "two.py"), kernel="first", seed=3)
    start, printed, *_ = dap.output().splitlines()
    assert start.endswith(f"Random inputs: n = {printed.removeprefix('first ')}.")


def test_auto_stops_on_entry_only_if_this_kernel_has_no_breakpoint(dap, write):
    file = write(_TWO_KERNELS)
    dap.break_at(file, "procedure")
    assert (dap.start(file, kernel="first", stopOnEntry="auto")["reason"], dap.marker) == ("entry", "first")
    assert (dap.start(file, kernel="second", stopOnEntry="auto")["reason"], dap.marker) == ("breakpoint", "procedure")


def test_the_default_instance_yields_to_the_arrays(dap, kernel, inputs):
    shown = {"defaultInstance": {"tiles": {"x": {"shape": [8, 128]}, "y": {"shape": [8, 128]}}}, "stopOnEntry": True}
    dap.start(kernel, **shown)
    assert dap.value("x.shape[1]") == "128"
    dap.start(kernel, **shown, input=inputs)
    assert dap.value("x.shape[1]") == "64"


def test_the_step_limit(dap, kernel, inputs):
    assert dap.start(kernel, input=inputs, stepLimit=12)["reason"] == "exception"
    assert dap.request("exceptionInfo", threadId=dap.thread)["exceptionId"] == "step-limit"
    dap.go("continue")
    assert dap.output().count("[step-limit]") == 1


def test_in_vs_code_an_error_names_the_setting_and_has_a_button(new_adapter, write):
    dap, program = new_adapter(), write("", "traced.py", "from ptodsl import pto\n")
    dap.initialize(clientID="vscode")
    for setting, arguments in (("execute", {}), ("python", {"execute": True, "python": "/no/python"})):
        error = dap.response(dap.send("launch", program=str(program), **arguments))["body"]["error"]
        assert error["format"].startswith(f"Set `vpto.ptodsl.{setting}` to ")
        (action,) = json.loads(unquote(unquote(error["url"].removeprefix("command:vpto.runAction?"))))
        assert action == {"title": error["urlLabel"], "kind": "openSetting", "setting": f"vpto.ptodsl.{setting}"}


def test_a_wrong_launch_gives_one_message_and_can_be_corrected(dap, write, kernel, tmp_path):
    write(_TWO_KERNELS, "two.py")
    write("@pto.vkernel(op='demo.bad')\ndef bad(n: pto.i32):\n    print(m)\n", "bad.py")
    write("def (:\n", "syntax.py")
    write("", "empty.py")
    (tmp_path / "traced.py").write_text("from ptodsl import pto\n@pto.jit\ndef traced(): ...\n")
    (tmp_path / "kernel.pto").write_text("module {}")
    (tmp_path / "text.npz").write_text("text")
    np.savez(tmp_path / "flat.npz", x=np.zeros((2, 2, 2), np.float32))
    np.savez(tmp_path / "other.npz", z=np.zeros(4))
    np.savez(tmp_path / "in.npz", x=np.zeros((4, 64), np.float32))
    cases = [
        ({"program": None}, "`program` is missing"),
        ({"program": 5}, "`program`: expected a string, found 5"),
        ({"program": "absent.py"}, "absent.py does not exist"),
        ({"program": "."}, "is not a regular file"),
        ({"program": "a\0b"}, "is not a path"),
        ({"program": "two.py"}, "two.py has several kernels; choose one with `kernel`: first, second"),
        ({"program": "two.py", "kernel": "secnod"}, "did you mean `second`?"),
        ({"program": "bad.py"}, "bad.py:4: "),
        ({"program": "syntax.py"}, "syntax.py:2: "),
        ({"program": "empty.py"}, "empty.py has no kernel"),
        (
            {"program": "traced.py"},
            "Set `execute` in the launch configuration to true. The launch failed: traced.py is PTODSL, so debugging",
        ),
        ({"program": "kernel.pto"}, "kernel.pto is VPTO"),
        ({"cwd": "/absent"}, "`cwd`: /absent is not a folder"),
        ({"inputs": "in.npz"}, "no key `inputs`; did you mean `input`?"),
        ({"input": "absent.npz"}, "absent.npz does not exist"),
        ({"input": "text.npz"}, "text.npz"),
        ({"input": "flat.npz"}, "`x`"),
        ({"input": "other.npz"}, "`z`"),
        ({"input": "in.npz", "expected": "flat.npz"}, "`x` has the shape (2, 2, 2)"),
        ({"blocks": 0}, "`blocks`: expected an integer from 1"),
        ({"stepLimit": 0}, "`stepLimit`: expected an integer of at least 1"),
        ({"project": {"severity": 3}}, "severity"),
        ({"stopOnEntry": "yes"}, "`stopOnEntry`: expected true or false"),
        ({"instance": "{"}, "`instance`: "),
        ({"instance": {"dtypes": ["i8", "i8"]}}, "`instance`: "),
        ({"input": "in.npz", "stopAtWrite": {"name": "y", "index": [9, 9]}}, "there is no `y[9, 9]`"),
    ]
    for arguments, message in cases:
        found = dap.error("launch", {"program": "kernel.py", "cwd": str(tmp_path), **arguments})
        assert message in found
        assert "\n" not in found
        assert "internal error" not in found
    assert not dap.events
    editors_keys = {"name": "Debug", "type": "vpto", "request": "launch", "__sessionId": "1", "linux": {}}
    assert (
        dap.start("kernel.py", cwd=str(tmp_path), input="in.npz", stopOnEntry=True, **editors_keys)["reason"] == "entry"
    )
    assert "use `restart`" in dap.error("launch", program=str(kernel))


def test_the_file_is_not_run(dap, write, tmp_path):
    file = write(f"open({str(tmp_path / 'made')!r}, 'w')\n{_TWO_KERNELS}")
    assert dap.start(file, kernel="first", stopOnEntry=True)["reason"] == "entry"
    assert not (tmp_path / "made").exists()


def test_bad_messages_get_an_error_and_the_adapter_goes_on(dap, kernel, inputs):
    dap.start(kernel, input=inputs, stopOnEntry=True)
    for body in (b"{", b"", b"\xff", b"[1]", b'{"type": "request", "command": "threads"}', b"[" * 100_000):
        dap.write(body)
        assert not dap.response(0)["success"]
    assert "`attach` is not supported" in dap.error("attach")
    assert "already initialized" in dap.error("initialize", adapterID="vpto")
    assert "`arguments`: expected an object" in dap.error("stackTrace", [1])
    assert "there is no thread 9" in dap.error("next", threadId=9)
    wrong = {"threadId": True, "frameId": "1", "source": [], "breakpoints": 1, "filters": 1, "variablesReference": 0.5}
    wrong |= {"expression": 1, "name": 1, "text": 1, "sourceReference": {}, "requestId": "1", "arguments": 1}
    commands = "setBreakpoints breakpointLocations setExceptionBreakpoints dataBreakpointInfo setDataBreakpoints"
    commands += " stackTrace exceptionInfo scopes variables evaluate completions source vpto/array vpto/goToWrite"
    for command in f"{commands} next stepIn stepOut stepBack cancel restart".split():
        assert ": expected " in dap.error(command, wrong), command
    assert (dap.go("next")["reason"], dap.marker) == ("step", "loop")


def test_a_client_that_counts_from_zero_uses_uris_and_does_not_wait(new_adapter, write):
    file = write("@pto.vkernel(op='demo.check')\ndef check(n: pto.i32):\n    print(n)\n    assert n == 0\n", "a é.py")
    # Whatever a library prints must not reach the protocol.
    noisy = "import sys, os; from vpto_lsp.cli import main; import vpto_lsp.workspace.state as it; "
    noisy += "new = it.Workspace.__init__; it.Workspace.__init__ = lambda self: os.write(1, b'noise') and new(self); "
    dap, source = new_adapter(["-c", f"{noisy}main(['debug'])"]), {"path": file.path.as_uri()}
    assert "`initialize` must come first" in dap.error("threads")
    capabilities = dap.initialize(linesStartAt1=False, columnsStartAt1=False, pathFormat="uri")
    defaults = [each["filter"] for each in capabilities["exceptionBreakpointFilters"] if each["default"]]
    assert defaults == ["race", "bounds", "assertion", "error", "mismatch"]
    dap.send("launch", program=source["path"], scalars={"n": 1})
    bound = dap.send("setBreakpoints", source=source, lines=[3])
    dap.send("configurationDone")
    assert dap.response(bound)["body"]["breakpoints"] == [{"id": 1, "verified": True, "line": 3}]
    dap.wait()
    (frame,) = dap.frames()
    assert (frame["source"]["path"], frame["line"], frame["column"]) == (source["path"], 3, 4)
    # It never set the exception filters.
    assert dap.go("continue")["reason"] == "exception"
    dap.request("disconnect")
    assert dap.process.wait(60) == 0


def test_pause_cancel_and_terminate_do_not_wait_for_a_launch(dap, write, tmp_path):
    file = write("""
        @pto.vkernel(op="demo.endless")
        def endless(n: pto.i32):
            for i in range(2**40):
                assert i >= 0
        """)
    arguments = {"program": str(file), "stepLimit": 3_000_000, "scalars": {"n": 1}}
    dap.start(file, stepLimit=5)
    with dap.batch():
        restart, waiting = dap.send("restart", arguments=arguments), dap.send("vpto/arrays")
        dap.send("cancel", requestId=waiting)
        dap.send("pause", threadId=1)
    assert dap.response(waiting)["message"] == "cancelled"
    assert dap.response(restart)["success"]
    assert dap.wait()["reason"] == "pause"
    assert "will then pause at its first statement" in dap.output()
    with dap.batch():
        restart, _ = dap.send("restart"), dap.send("terminate")
    assert dap.response(restart)["message"] == "cancelled"
    assert dap.wait()["event"] == "terminated"


def test_an_interrupt_is_a_normal_end(new_adapter):
    dap = new_adapter()
    dap.initialize()
    dap.process.send_signal(signal.SIGINT)
    assert dap.process.wait(120) == 0


def test_the_adapter_ends_when_its_output_is_closed():
    unread, output = os.pipe()
    os.close(unread)
    with subprocess.Popen([sys.executable, "-m", "vpto_lsp", "debug"], stdin=subprocess.PIPE, stdout=output) as adapter:
        os.close(output)
        adapter.stdin.write(b"content-length: 2\r\n\r\n{}")
        adapter.stdin.flush()
        assert adapter.wait(120) == 0
