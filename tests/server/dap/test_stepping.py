"""Stepping, threads and stack frames."""

import pytest


def walk(dap, *commands):
    markers = []
    for command in commands:
        assert dap.go(command)["reason"] == "step"
        markers.append(dap.marker)
    return markers


def test_step_over_visits_each_line_of_a_loop(dap, kernel, inputs):
    stop = dap.start(kernel, input=inputs, stopOnEntry=True)
    assert (stop["reason"], stop["allThreadsStopped"], dap.marker) == ("entry", True, "first")
    assert walk(dap, *["next"] * 7) == ["loop", "load", "call", "store", "print", "loop", "load"]
    assert dap.value("row") == "1"


def test_step_into_a_procedure_of_another_file_and_out(dap, kernel, helpers, inputs):
    dap.break_at(kernel, "call")
    dap.start(kernel, input=inputs)
    assert walk(dap, "stepIn") == ["double"]
    inner, outer = dap.frames()
    assert (inner["name"], inner["source"]["path"], inner["column"]) == ("twice", str(helpers), 5)
    assert (outer["name"], outer["source"]["path"], outer["line"]) == ("double", str(kernel), kernel.line("call"))
    page = dap.request("stackTrace", threadId=dap.thread, startFrame=1, levels=1)
    assert page == {"stackFrames": [outer], "totalFrames": 2}
    assert (dap.value("vector[3]"), dap.value("v[3]", frame=1)) == ("3", "3")
    assert walk(dap, "stepOut") == ["call"]
    assert (len(dap.frames()), dap.value("return_value[3]")) == (1, "6")
    assert walk(dap, "next") == ["store"]


def test_a_return_stops_on_the_line_of_the_call_before_its_next_call(dap, write):
    kernel = write("""
        @pto.inline_proc
        def limit(n):
            if n > 2:  # test
                return 2  # early
            return n  # late

        @pto.mkernel(op="demo.calls")
        def calls(n: pto.i32):
            total = limit(n) + limit(n + 5)  # calls
            print(total)  # print
        """)
    dap.start(kernel, stopOnEntry=True, scalars={"n": 1})
    assert walk(dap, "stepIn", "stepOut") == ["test", "calls"]
    assert dap.children(dap.scopes()["Locals"]).keys() == {"n", "return value"}
    assert walk(dap, "stepIn", "next", "next") == ["test", "early", "calls"]
    assert (dap.value("n"), dap.value("return_value")) == ("1", "2")
    assert walk(dap, *["stepBack"] * 4) == ["early", "test", "calls", "late"]
    assert walk(dap, "stepOut", "next") == ["calls", "print"]


def test_a_step_stops_at_a_breakpoint_that_it_crosses(dap, kernel, helpers, inputs):
    dap.break_at(kernel, "call")
    (inner,) = dap.break_at(helpers, "give")
    dap.start(kernel, input=inputs)
    stop = dap.go("next")
    assert (stop["reason"], stop["hitBreakpointIds"], dap.marker) == ("breakpoint", [inner["id"]], "give")


def test_going_back_restores_memory_and_repeats_no_print(dap, kernel, inputs):
    dap.break_at(kernel, "print")
    dap.start(kernel, input=inputs)
    dap.go("continue")
    assert (dap.value("y[1, 2]"), dap.output("stdout")) == ("132", "row 0\n")
    assert walk(dap, "stepBack", "stepBack") == ["store", "call"]
    assert dap.value("y[1, 2]") == "0"
    assert (dap.go("reverseContinue")["reason"], dap.value("row")) == ("breakpoint", "0")
    assert (dap.go("reverseContinue")["reason"], dap.marker) == ("entry", "first")
    dap.break_at(kernel)
    assert dap.go("continue")["event"] == "terminated"
    assert dap.output("stdout") == "row 1\nrow 2\nrow 3\ndone 1\n"
    assert dap.event("exited")["exitCode"] == 0


def test_each_core_of_each_block_is_a_thread(dap, write):
    kernel = write("""
        @pto.mkernel(op="demo.mixed")
        def mixed(n: pto.i32):
            with pto.section("cube"):
                print("cube")  # cube
            with pto.section("vector"):
                part = pto.get_subblock_idx()
                print("vector", part)  # vector
        """)
    dap.break_at(kernel, "cube", "vector")
    stop, seen = dap.start(kernel, blocks=2), []
    while stop["event"] == "stopped":
        threads = {each["id"]: each["name"] for each in dap.request("threads")["threads"]}
        assert len(threads) == 3
        seen.append((threads[dap.thread], dap.marker, dap.marker == "vector" and dap.value("part")))
        assert all(len(dap.frames(each)) <= 1 for each in threads)
        stop = dap.go("continue")
    cores = [("cube core", "cube", False), ("vector core 0", "vector", "0"), ("vector core 1", "vector", "1")]
    assert seen == [(f"Block {block}, {name}", *rest) for block in range(2) for name, *rest in cores]
    events = [(each["threadId"], each["reason"]) for each in dap.take("thread")]
    assert sorted(events) == [(thread, reason) for thread in range(1, 7) for reason in ("exited", "started")]


@pytest.fixture
def long_kernel(write):
    """It takes long only under a conditional breakpoint, so that the first, whole run is quick."""
    return write("""
        @pto.vkernel(op="demo.long")
        def long(n: pto.i32):
            total = n
            for i in range(300000):
                total = total * 3 + 1  # body
                total = total + n  # other
            print(total)
        """)


def run_slowly(dap, kernel):
    dap.break_at(kernel, ("body", {"condition": "sum(range(200)) < i * 0"}))
    dap.start(kernel, stopOnEntry=True, scalars={"n": 1})
    dap.request("continue", threadId=dap.thread)


def test_pause_and_requests_while_running(dap, long_kernel):
    run_slowly(dap, long_kernel)
    assert dap.response(dap.send("stackTrace", threadId=1))["message"] == "notStopped"
    assert dap.request("threads")["threads"] == [{"id": 1, "name": "Block 0, vector core"}]
    dap.request("pause", threadId=1)
    assert dap.wait()["reason"] == "pause"
    assert dap.value("n") == "1"
    dap.request("continue", threadId=1)
    dap.break_at(long_kernel, "other")
    assert (dap.wait()["reason"], dap.marker) == ("breakpoint", "other")


def test_restart_and_terminate_while_running(dap, long_kernel):
    run_slowly(dap, long_kernel)
    dap.request("restart")
    assert dap.wait()["reason"] == "entry"
    dap.request("continue", threadId=1)
    dap.request("terminate")
    assert dap.wait()["event"] == "terminated"
    assert dap.request("threads")["threads"] == []


def test_the_adapter_ends_with_its_input_while_running(new_adapter, long_kernel):
    dap = new_adapter()
    dap.initialize()
    run_slowly(dap, long_kernel)
    assert dap.close() == 0
