"""Source breakpoints, log points and data breakpoints."""

import pytest


def values_at_stops(dap, stop, expression, command="continue"):
    values = []
    while stop["event"] == "stopped" and stop["reason"] != "entry":
        values.append(dap.value(expression))
        stop = dap.go(command)
    return values


def test_a_breakpoint_is_pending_until_the_launch(new_adapter, kernel, inputs, tmp_path):
    dap = new_adapter()
    dap.initialize()
    (link := tmp_path / "link.py").symlink_to(kernel.path)
    (pending,) = dap.break_at(link, kernel.line("comment"))
    assert (pending["verified"], pending["reason"], pending["line"]) == (False, "pending", kernel.line("comment"))
    stop = dap.start(kernel, input=inputs)
    assert dap.event("breakpoint")["breakpoint"] == {"id": pending["id"], "verified": True, "line": kernel.line("loop")}
    assert stop["hitBreakpointIds"] == [pending["id"]]
    # The frame names the file as the breakpoint did.
    assert dap.frames()[0]["source"]["path"] == str(link)


def test_a_breakpoint_moves_to_a_statement_or_says_why_not(dap, kernel, inputs):
    dap.start(kernel, input=inputs, stopOnEntry=True)
    moves = {"decorator": "first", "docstring": "first", "comment": "loop", "arguments": "store", "taken": "taken"}
    bound = dap.break_at(kernel, *moves)
    assert [(each["verified"], each["line"]) for each in bound] == [(True, kernel.line(to)) for to in moves.values()]
    failures = [
        ("skipped", "this branch is not taken"),
        ("else", "this branch is not taken"),
        ("constant", "this line is not in `double`"),
        (1000, "this line is not in `double`"),
        (("load", {"condition": "row =="}), "syntax"),
        (("load", {"hitCondition": "often"}), "the hit count `often` is not valid"),
        (("load", {"hitCondition": "%0"}), "the hit count `%0` is not valid"),
    ]
    for found, (_, message) in zip(dap.break_at(kernel, *(each for each, _ in failures)), failures, strict=True):
        assert not found["verified"]
        assert message in found["message"]
    assert dap.go("continue")["event"] == "terminated"


def test_statements_that_share_a_line_have_utf16_columns(dap, write):
    kernel = write("""
        @pto.vkernel(op="demo.line")
        def line(n: pto.i32):
            print("😀"); m = n + 1; print(m)  # all
        """)
    dap.start(kernel, stopOnEntry=True, scalars={"n": 4})
    line = kernel.line("all")
    found = dap.request("breakpointLocations", source={"path": str(kernel)}, line=1, endLine=line)["breakpoints"]
    assert found == [{"line": line, "column": column} for column in (5, 18, 29)]
    assert dap.break_at(kernel, ("all", {"column": 31}))[0]["column"] == 29
    dap.go("continue")
    assert (dap.frames()[0]["column"], dap.value("m"), dap.output("stdout")) == (29, "5", "😀\n")


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({"condition": "v[0] >= 128"}, ["2", "3"]),
        ({"hitCondition": "3"}, ["2"]),
        ({"hitCondition": ">= 3"}, ["2", "3"]),
        ({"hitCondition": "%2"}, ["1", "3"]),
        # Only the hits at which the condition holds are counted.
        ({"condition": "row != 0", "hitCondition": "2"}, ["2"]),
    ],
)
def test_conditions_and_hit_counts_are_the_same_in_both_directions(dap, kernel, inputs, options, rows):
    dap.break_at(kernel, "last")
    dap.start(kernel, input=inputs)
    dap.break_at(kernel, ("call", options))
    assert values_at_stops(dap, dap.go("reverseContinue"), "row", "reverseContinue") == rows[::-1]
    assert values_at_stops(dap, dap.go("continue"), "row") == rows


def test_a_condition_with_an_error_stops_and_says_so(dap, kernel, inputs):
    dap.break_at(kernel, ("call", {"condition": "rwo == 2"}))
    assert dap.start(kernel, input=inputs)["reason"] == "breakpoint"
    assert "cannot evaluate the condition `rwo == 2`" in dap.output("stderr")


def test_log_points_print_in_order_and_only_forwards(dap, kernel, inputs):
    dap.break_at(kernel, ("store", {"logMessage": "w is {w[1]}", "condition": "row < 2"}), "last")
    dap.start(kernel, input=inputs)
    assert dap.output().split("\n")[1:] == ["w is 2", "row 0", "w is 130", "row 1", "row 2", "row 3", ""]
    assert (dap.go("reverseContinue")["reason"], dap.output()) == ("entry", "")


def test_a_changed_file_is_reported_and_binds_no_breakpoints_until_a_restart(dap, kernel, inputs):
    dap.start(kernel, input=inputs, stopOnEntry=True)
    running = kernel.path.read_text()
    kernel.path.write_text(f"\n{running}")
    (moved,) = dap.break_at(kernel, kernel.line("store") + 1)
    assert not moved["verified"]
    assert "has changed" in moved["message"]
    dap.go("next")
    assert dap.output("important").count("kernel.py has changed") == 1
    # The client shows the text that is running, in which breakpoints still work.
    source = dap.frames()[0]["source"]
    assert "path" not in source
    assert dap.request("source", sourceReference=source["sourceReference"])["content"] == running
    dap.request("setBreakpoints", source=source, breakpoints=[{"line": kernel.line("call")}])
    assert (dap.go("continue")["reason"], dap.frames()[0]["line"]) == ("breakpoint", kernel.line("call"))
    dap.request("restart")
    dap.wait()
    assert (dap.go("continue")["hitBreakpointIds"], dap.marker) == ([moved["id"]], "store")


def watch(dap, access="write", *, info, **options):
    found = dap.request("dataBreakpointInfo", **info)
    items = [{"dataId": found["dataId"], "accessType": access, **options}]
    (bound,) = dap.request("setDataBreakpoints", breakpoints=items)["breakpoints"]
    assert bound["verified"]
    return bound["id"]


def test_data_breakpoints(dap, kernel, inputs):
    dap.start(kernel, input=inputs, stopOnEntry=True)
    rows = dap.children(dap.scopes()["Locals"])["y"]
    row = list(dap.children(rows).values())[1]
    element = list(dap.children(row))[5]

    number = watch(dap, info={"variablesReference": row["variablesReference"], "name": element})
    stop = dap.go("continue")
    assert (stop["reason"], stop["hitBreakpointIds"]) == ("data breakpoint", [number])
    assert stop["description"] == "Paused after a write to `y[1, 5]`"
    assert (dap.marker, dap.value("y[1, 5]")) == ("store", "138")

    watch(
        dap,
        info={
            "variablesReference": dap.evaluate("y")["variablesReference"],
            "name": list(dap.children(dap.evaluate("y")))[3],
        },
    )
    assert (dap.go("continue")["reason"], dap.value("row")) == ("data breakpoint", "3")

    watch(dap, "read", info={"name": "x[row - 1, 7]", "frameId": dap.frames()[0]["id"]})
    assert (dap.go("reverseContinue")["reason"], dap.marker, dap.value("row")) == ("data breakpoint", "load", "2")

    watch(dap, info={"name": "y"}, hitCondition="2")
    assert (dap.go("reverseContinue")["reason"], dap.value("row")) == ("data breakpoint", "1")
    dap.request("restart")
    dap.wait()
    assert values_at_stops(dap, dap.go("continue"), "row") == ["1"]


def test_a_data_breakpoint_on_a_column_stops_at_each_of_its_elements(dap, kernel, inputs):
    dap.start(kernel, input=inputs, stopOnEntry=True)
    assert dap.request("dataBreakpointInfo", name="y[1::2, 3]")["description"] == "y[1::2, 3] (8 bytes)"
    watch(dap, info={"name": "y[1::2, 3]"})
    assert values_at_stops(dap, dap.go("continue"), "row") == ["1", "3"]


def test_only_memory_of_this_kernel_can_be_watched(dap, kernel, inputs):
    dap.start(kernel, input=inputs, stopOnEntry=True)
    assert [dap.request("dataBreakpointInfo", name=name)["dataId"] for name in ("1 + 1", "y + 1")] == [None, None]
    assert dap.request("dataBreakpointInfo", name="y[1]")["description"] == "y[1] (256 bytes)"
    assert "`z`" in dap.request("dataBreakpointInfo", name="z")["description"]
    assert not dap.request("setDataBreakpoints", breakpoints=[{"dataId": "z"}])["breakpoints"][0]["verified"]
    number = watch(dap, info={"name": "y[0, 0]"})
    dap.take("breakpoint")
    assert dap.start(kernel, instance={"tiles": {name: {"shape": [4, 128]} for name in "xy"}})["event"] == "terminated"
    assert [(each["breakpoint"]["id"], each["breakpoint"]["verified"]) for each in dap.take("breakpoint")] == [
        (number, False)
    ]


def test_prints_keep_their_order_among_log_points_beyond_the_limit_of_output(dap, write):
    kernel = write("""
        @pto.vkernel(op="demo.chatty")
        def chatty(n: pto.i32):
            for i in range(n):
                print("print", i)  # print
        """)
    dap.break_at(kernel, ("print", {"condition": "i % 400 == 0", "logMessage": "log {i}"}))
    assert dap.start(kernel, scalars={"n": 1300})["event"] == "terminated"
    lines = [line for line in dap.output().split("\n") if line.startswith(("log", "print"))]
    wanted = [[f"log {i}"] * (i % 400 == 0) + [f"print {i}"] * (i < 1000) for i in range(1300)]
    assert lines == [line for each in wanted for line in each]
