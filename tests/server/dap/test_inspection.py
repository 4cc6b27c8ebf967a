"""Variables, expressions and arrays. What each kind of value looks like is tested with `Inspector`."""

import json

import numpy as np
import pytest


@pytest.fixture
def stopped(dap, kernel, inputs):
    """At the store of the second row."""
    dap.break_at(kernel, ("store", {"hitCondition": "2"}))
    dap.start(kernel, input=inputs)
    return dap


def test_variables_are_paged_and_last_until_the_next_step(stopped):
    dap, scope = stopped, stopped.scopes()["Locals"]
    found = dap.children(scope)
    assert list(found) == ["x", "y", "every", "row", "v", "w"]
    assert list(dap.children(scope, start=3, count=2)) == ["row", "v"]
    assert (found["row"]["value"], found["row"]["variablesReference"]) == ("1", 0)
    assert [name for name in ("x", "row", "w") if found[name].get("__vscodeVariableMenuContext") == "vptoArray"] == [
        "x",
        "w",
    ]
    assert found["w"]["indexedVariables"] == 64
    lanes = dap.children(found["w"], filter="indexed", start=62, count=10).values()
    assert [(each["evaluateName"], each["value"]) for each in lanes] == [("w[62]", "252"), ("w[63]", "254")]
    assert dap.children(found["w"], filter="named") == {}
    frame = dap.frames()[0]["id"]
    dap.go("next")
    assert "at this stop" in dap.error("variables", variablesReference=scope["variablesReference"])
    assert "at this stop" in dap.error("scopes", frameId=frame)


def test_evaluate(stopped, tmp_path):
    dap = stopped
    for context in ("watch", "hover", "repl"):
        assert dap.evaluate("v[5] + row * 64", context=context)["result"] == "133.0"
    assert dap.request("evaluate", expression="row")["result"] == "1"
    assert [each["value"] for each in dap.children(dap.evaluate("x[2, 0:2]")).values()] == ["128", "129"]
    assert json.loads(dap.evaluate("x", context="clipboard")["result"]) == np.arange(256).reshape(4, 64).tolist()
    assert "`nothing`" in dap.error("evaluate", expression="nothing", context="hover")
    dap.error("evaluate", expression=f"open({str(tmp_path / 'made')!r}, 'w')")
    assert not (tmp_path / "made").exists()


def test_completions(stopped):
    targets = stopped.request("completions", text="'😀' + eve + 1", column=11)["targets"]
    assert [(each["label"], each["length"]) for each in targets] == [("every", 3)]


def test_an_array_at_the_stop_and_after_the_run(stopped):
    dap, window = stopped, {"row": 0, "column": 1, "rows": 4, "columns": 1}
    now = dap.request("vpto/array", expression="y", frameId=dap.frames()[0]["id"], window=window)
    assert (now["shape"], now["window"]["text"]) == ([4, 64], ["2", "0", "0", "0"])
    final = dap.request("vpto/array", expression="y", window=window)
    assert final["window"]["text"] == ["2", "130", "258", "386"]
    assert "is not an array" in dap.error("vpto/array", expression="row", frameId=dap.frames()[0]["id"])
    assert "no array `z`" in dap.error("vpto/array", expression="z")
    assert "`window.rows`" in dap.error("vpto/array", expression="y", window={"rows": -1})


def test_go_to_the_write_before_the_stop_or_of_the_whole_run(stopped):
    dap = stopped
    frame = dap.frames()[0]["id"]
    assert dap.error("vpto/goToWrite", expression="y", frameId=frame, index=[1, 0]) == "nothing has written `y[1, 0]`"
    assert dap.error("vpto/goToWrite", expression="x", index=[1, 0]) == "nothing writes `x[1, 0]`"
    assert "the shape of `y` is (4, 64)" in dap.error("vpto/goToWrite", expression="y", index=[4, 0])
    dap.request("vpto/goToWrite", expression="y[0]", frameId=frame, index=[9])
    assert dap.event("continued")["allThreadsContinued"]
    assert (dap.wait()["reason"], dap.marker, dap.value("row")) == ("data breakpoint", "store", "0")
    dap.request("vpto/goToWrite", expression="y", index=[3, 0])
    dap.wait()
    assert dap.value("row") == "3"


def test_going_to_a_write_again_follows_a_copy(dap, write):
    kernel = write("""
        @pto.vkernel(op="demo.copy", advanced=True)
        def copy(y: pto.ptr(pto.f32, pto.MemorySpace.GM)):
            staged = pto.Tile([2, 64], pto.f32, pto.MemorySpace.UB)
            for row in range(2):
                pto.vsts(pto.vbr(pto.f32(row)), staged[row, 0:], pto.make_mask(pto.f32, pto.PAT.ALL))  # store
            pto.set_flag(pto.PIPE.V, pto.PIPE.MTE3, pto.EVENT.ID0)
            pto.wait_flag(pto.PIPE.V, pto.PIPE.MTE3, pto.EVENT.ID0)
            pto.mte_ub_gm(staged.as_ptr(), y, 512, nburst=(1, 0, 0))  # copy
        """)
    shape = np.zeros((2, 64), np.float32)
    np.savez(kernel.path.with_name("in.npz"), y=shape)
    arguments = {"input": str(kernel.path.with_name("in.npz")), "stopAtWrite": {"name": "y", "index": [0, 3]}}
    assert (dap.start(kernel, **arguments)["reason"], dap.marker) == ("data breakpoint", "copy")
    assert dap.take("output")[-1]["line"] == kernel.line("store")
    dap.request("vpto/goToWrite", expression="y", index=[0, 3])
    dap.wait()
    assert (dap.marker, dap.value("row")) == ("store", "0")
    dap.request("vpto/goToWrite", expression="y", index=[1, 3], throughCopies=True)
    dap.wait()
    assert (dap.marker, dap.value("row")) == ("store", "1")
    arguments["stopAtWrite"]["throughCopies"] = True
    dap.start(kernel, **arguments)
    assert (dap.marker, dap.value("row")) == ("store", "0")
