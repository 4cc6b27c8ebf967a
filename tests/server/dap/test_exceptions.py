"""Stopping where a run's diagnostics arise."""

import numpy as np
import pytest

_HEADER = """
@pto.vkernel(op="demo.wrong", dtypes=[(pto.f32, pto.f32, pto.i32)], advanced=True)
def wrong(x: pto.ptr(pto.f32, pto.MemorySpace.GM), y: pto.Tile, n: pto.i32):
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    for i in range(4):
"""


@pytest.fixture
def launch(dap, write):
    def launch(*body, **arguments):
        kernel = write(_HEADER + "".join(f"        {line}\n" for line in body))
        return dap.start(kernel, scalars={"n": 2}, instance={"tiles": {"y": {"shape": [4, 64]}}}, **arguments)

    return launch


@pytest.mark.parametrize(
    ("code", "name", "iteration", "body"),
    [
        ("assertion-failed", "assertion", "2", ["assert i != n, 'not this one'  # here"]),
        ("out-of-bounds-access", "bounds", "2", ["pto.vsts(pto.vbr(pto.f32(1)), y[i + n, 0:], every)  # here"]),
        ("zero-divisor", "error", "2", ["print(7 // (i - n))  # here"]),
        (
            "pipe-race",
            "race",
            "2",
            [
                "if i == n: pto.mte_gm_ub(x, y.as_ptr(), 0, 256, nburst=(1, 0, 0))",
                "pto.vsts(pto.vbr(pto.f32(1)), y[(i + 2) % 4, 0:], every)  # here",
            ],
        ),
    ],
)
def test_an_error_stops_where_it_arises_unless_its_filter_is_off(dap, launch, code, name, iteration, body):
    stop = launch(*body)
    assert (stop["reason"], dap.marker, dap.value("i")) == ("exception", "here", iteration)
    info = dap.request("exceptionInfo", threadId=dap.thread)
    assert (info["exceptionId"], info["description"]) == (code, stop["text"])
    shown = next(each for each in dap.take("output") if each["category"] == "stderr")
    assert shown["line"] == dap.frames()[0]["line"]
    assert f"error[{code}]" in shown["output"]
    assert shown["output"].endswith("# here\n")
    assert dap.go("continue")["event"] == "terminated"
    assert dap.event("exited")["exitCode"] == 1
    assert f"[{code}]" not in dap.output()

    others = [each for each in ("race", "bounds", "assertion", "error") if each != name]
    dap.request("setExceptionBreakpoints", filters=others)
    assert launch(*body)["event"] == "terminated"
    assert f"error[{code}]" in dap.output("stderr")


def test_a_deadlock_shows_the_wait_above_the_place_that_the_core_has_reached(dap, launch):
    launch("if i == n: pto.wait_flag(pto.PIPE.V, pto.PIPE.MTE2, pto.EVENT.ID0)  # here", "print(i)")
    assert ([each["name"] for each in dap.frames()], dap.marker) == (["wrong (waiting)", "wrong"], "here")
    (pipes,) = dap.scopes().values()
    assert "MTE2" in str(dap.children(pipes))
    assert "has run on" in dap.error("evaluate", expression="n", frameId=dap.frames()[0]["id"])
    assert dap.value("n", frame=1) == "2"


def test_a_step_stops_at_an_error_and_can_go_back(dap, launch):
    launch("assert n == 0  # here", stopOnEntry=True)
    assert [dap.go("next")["reason"] for _ in range(3)] == ["step", "step", "exception"]
    assert (dap.go("stepBack")["reason"], dap.marker) == ("step", "here")
    assert "has not stopped on an exception" in dap.error("exceptionInfo", threadId=dap.thread)


def test_the_first_nan_stops_on_request_even_after_the_launch(dap, launch):
    body = "pto.vsts(pto.vsqrt(pto.vbr(pto.f32(n - pto.i32(i))), every), y[i, 0:], every)  # here"
    assert launch(body)["event"] == "terminated"
    launch(body, stopOnEntry=True)
    found = dap.request("setExceptionBreakpoints", filters=["nonFinite", "other"])["breakpoints"]
    assert [each["verified"] for each in found] == [True, False]
    stop = dap.go("continue")
    assert (stop["reason"], dap.marker, dap.value("i")) == ("exception", "here", "3")
    assert "the first NaN" in stop["text"]


def test_a_warning_stops_on_request(dap, launch):
    body = "print(pto.f32(1) / pto.f32(n - pto.i32(i)))  # here"
    assert launch(body)["event"] == "terminated"
    assert "warning[zero-divisor]" in dap.output()
    dap.request("setExceptionBreakpoints", filters=["warning"])
    assert (launch(body)["reason"], dap.marker, dap.value("i")) == ("exception", "here", "2")


def test_a_mismatch_stops_at_the_write_of_the_first_wrong_element(dap, kernel, inputs, tmp_path):
    expected = 2 * np.load(inputs)["x"]
    expected[2, 5] = -1
    np.savez(tmp_path / "expected.npz", y=expected)
    stop = dap.start(kernel, cwd=str(tmp_path), input="in.npz", expected="expected.npz")
    assert (stop["reason"], dap.marker, dap.value("row")) == ("exception", "store", "2")
    assert "`y[2, 5]` is 266, expected -1" in stop["text"]
    assert dap.value("y[2, 5]") == "266 (expected -1)"
    assert dap.children(dap.scopes()["Pipes and flags"])["pipe V"]["value"].startswith("running line")
    assert [(each["name"], each["output"], each["mismatches"]) for each in dap.request("vpto/arrays")["arrays"]] == [
        ("x", False, 0),
        ("y", True, 1),
    ]
    assert dap.request("vpto/array", expression="y")["firstMismatch"] == [2, 5]
    dap.go("continue")
    assert dap.event("exited")["exitCode"] == 1
    assert "`y` differs in 1 of 256 elements" in dap.output()
