"""Debugs PTODSL kernels over stdio, with the real ptodsl and ptoas."""

import os
import sys
from functools import partial

import numpy as np
import pytest

from fake_ptoas import REAL_PTOAS_060, is_alive
from real_ptodsl import PTODSL_PYTHON, needs_ptodsl_and_ptoas

TOOLCHAIN = {"execute": True, "python": PTODSL_PYTHON, "ptoas": REAL_PTOAS_060}


@pytest.fixture
def write_ptodsl(write):
    return partial(write, header="from ptodsl import pto, scalar\n")


def locals_of(dap, frame=0):
    return {name: each["value"] for name, each in dap.children(dap.scopes(frame)["Locals"]).items()}


def markers(dap, command, count):
    return [dap.go(command) and dap.marker for _ in range(count)]


def test_nothing_runs_without_execute(dap, write_ptodsl, tmp_path):
    file = write_ptodsl(f"open({str(tmp_path / 'ran')!r}, 'w')\n")
    message = dap.error("restart", arguments={"program": str(file), "python": PTODSL_PYTHON})
    assert "`execute`" in message
    assert not (tmp_path / "ran").exists()


def test_a_missing_interpreter_is_one_message(dap, write_ptodsl, tmp_path):
    arguments = {"program": str(write_ptodsl("")), "execute": True, "python": "bin/absent", "cwd": str(tmp_path)}
    assert f"{tmp_path}/bin/absent is not an executable file" in dap.error("restart", arguments=arguments)


def test_disconnecting_during_a_trace_leaves_no_process(new_adapter, write_ptodsl, tmp_path):
    # A stand-in for ptodsl, which is enough to run the file's top level.
    (tmp_path / "ptodsl").mkdir()
    (tmp_path / "ptodsl" / "__init__.py").write_text("scalar = None\n")
    (tmp_path / "ptodsl" / "pto.py").write_text("def jit(): ...\n")
    os.mkfifo(pipe := tmp_path / "pids")
    file = write_ptodsl(
        f"""
        import os, time
        with open({str(pipe)!r}, "w") as pipe:
            print(os.getpid(), os.getppid(), file=pipe)
        time.sleep(600)
        """
    )
    dap = new_adapter()
    dap.initialize()
    dap.send("launch", program=str(file), execute=True, python=sys.executable)
    pids = list(map(int, pipe.read_text().split()))
    dap.request("disconnect")
    assert dap.close() == 0
    assert list(map(is_alive, pids)) == [False, False]


@pytest.fixture
def tiles(write_ptodsl, tmp_path):
    """out = 2 * x + x, in bands of rows."""
    x = np.arange(6 * 64, dtype=np.float32).reshape(6, 64)
    np.savez(tmp_path / "in.npz", x=x, out=np.zeros_like(x))
    write_ptodsl(
        """
        def fetch(view, tile, top):
            pto.tile.load(view, tile, offsets=[top, 0])  # fetch
        """,
        "loading.py",
    )
    file = write_ptodsl(
        """
        from loading import fetch

        WIDTH = 64
        print("traced")

        @pto.tileop
        def twice(source: pto.Tile, target: pto.Tile, rows: pto.index):
            live, _ = pto.make_mask(pto.f32, 40)  # mask
            every = pto.make_mask(pto.f32, pto.MaskPattern.ALL)
            for row in range(rows):  # rows
                v = pto.vlds(source[row, 0:])  # load
                some = pto.vadd(v, v, live)
                pto.vsts(some, target[row, 0:], live)
                pto.vsts(pto.vadd(v, v, every), target[row, 0:], every)  # store

        @pto.jit(target="a5")
        def triple(x: pto.ptr(pto.f32, "gm"), out: pto.ptr(pto.f32, "gm"), rows: pto.i32, *, BAND: pto.const_expr = 2):
            xs = pto.make_tensor_view(x, shape=[rows, WIDTH], strides=[WIDTH, 1])  # first
            outs = pto.make_tensor_view(out, shape=[rows, WIDTH], strides=[WIDTH, 1])
            for top in range(0, rows, BAND):  # loop
                # comment
                height = scalar.min(rows - top, BAND)  # height
                a = pto.alloc_tile(shape=[BAND, WIDTH], dtype=pto.f32, valid_shape=[height, WIDTH])  # a
                b = pto.alloc_tile(shape=[BAND, WIDTH], dtype=pto.f32, valid_shape=[height, WIDTH])  # b
                fetch(xs, a, top)  # call
                twice(a, b, height)  # twice
                pto.tile.add(a, b, b)  # add
                pto.tile.store(b, outs, offsets=[top, 0])  # out
        """
    )
    launch = {"input": str(tmp_path / "in.npz"), "scalars": {"rows": 6}, "instance": {"constants": {"BAND": 4}}}
    return file, {**TOOLCHAIN, **launch}


@needs_ptodsl_and_ptoas
def test_stepping_and_variables_of_a_tile_kernel(dap, tiles):
    file, launch = tiles
    assert dap.start(file, stopOnEntry=True, **launch)["reason"] == "entry"
    assert dap.output("stdout") == "traced\n"
    assert locals_of(dap) == {"x": "&x[0, 0]", "out": "&out[0, 0]", "rows": "6", "BAND": "4"}
    assert dap.children(dap.scopes()["Constants"])["WIDTH"]["value"] == "64"
    body = ["height", "a", "b", "call", "twice", "add", "out", "loop"]
    assert markers(dap, "next", 14) == ["", "loop", *body, *body[:4]]
    assert [dap.value(it) for it in ("top", "height", "a.valid_shape", "xs[5, 1]")] == ["4", "2", "(2, 64)", "321"]

    assert markers(dap, "stepIn", 1) == ["fetch"]
    assert [(it["name"], it["source"]["name"]) for it in dap.frames()] == [
        ("fetch", "loading.py"),
        ("triple", "kernel.py"),
    ]
    assert markers(dap, "stepOut", 1) + markers(dap, "next", 1) == ["call", "twice"]
    assert dap.value("a[1, 0:3]") == "[320, 321, 322]"
    assert dap.value("UB.f32[65]") == "321"
    memories = dap.children(dap.scopes()["Memory"])
    assert (memories["L1"]["value"], dap.children(memories["UB"])["f16"]["evaluateName"]) == ("not used yet", "UB.f16")

    dap.break_at(file, ("store", {"condition": "row == 1"}))
    assert dap.go("continue")["reason"] == "breakpoint"
    assert [dap.value(it) for it in ("v[2]", "some[2]", "source[1, 2]")] == ["322", "644", "322"]
    assert dap.value("live").startswith("40 of 64 active")
    assert dap.value("height", frame=1) == "2"
    assert markers(dap, "stepOut", 1) + markers(dap, "next", 2) == ["twice", "add", "out"]
    assert dap.value("b[1, 63]") == str(3 * 383)
    assert markers(dap, "stepBack", 1) == ["add"]
    assert dap.value("b[1, 63]") == str(2 * 383)
    assert dap.request("vpto/array", expression="b", frameId=dap.frames()[0]["id"])["shape"] == [4, 64]


@needs_ptodsl_and_ptoas
def test_breakpoints_and_the_last_write(dap, tiles):
    file, launch = tiles
    dap.start(file, stopAtWrite={"name": "out", "index": [5, 1], "throughCopies": True}, **launch)
    assert (dap.marker, dap.value("top")) == ("add", "4")
    moved, _, _ = dap.break_at(file, "comment", ("load", {"logMessage": "row {row}"}), ("out", {"hitCondition": "2"}))
    assert moved["line"] == file.line("height")
    dap.go("reverseContinue")
    assert (dap.marker, dap.value("top")) == ("height", "4")
    dap.output()
    dap.go("continue")
    assert (dap.marker, dap.output("console")) == ("out", "row 0\nrow 1\n")

    dap.break_at(file)
    target = dap.request("dataBreakpointInfo", name="a[0, 0]", frameId=dap.frames()[0]["id"])
    dap.request("setDataBreakpoints", breakpoints=[{"dataId": target["dataId"]}])
    assert dap.go("reverseContinue")["reason"] == "data breakpoint"
    assert (dap.marker, dap.value("tile[0, 0]"), dap.value("top", frame=1)) == ("fetch", "256", "4")


@needs_ptodsl_and_ptoas
def test_an_error_stops_at_its_op(dap, tiles):
    file, launch = tiles
    stop = dap.start(file, **{**launch, "scalars": {"rows": 7}})
    assert (stop["reason"], stop["description"]) == ("exception", "Paused on out-of-bounds-access")
    assert dap.value("height", frame=len(dap.frames()) - 1) == "3"


@needs_ptodsl_and_ptoas
def test_both_cores_of_each_block(dap, write_ptodsl):
    file = write_ptodsl(
        """
        @pto.jit(target="a5", mode="explicit")
        def mixed(out: pto.ptr(pto.i32, "gm")):
            at = pto.get_block_idx() * 64
            with pto.section("cube"):
                at = at + 16
                scalar.store(pto.i32(1), out, at)  # cube
            with pto.section("vector"):
                at = at + 32 + 16 * pto.get_subblock_idx()
                scalar.store(pto.i32(2), out, at)  # vector
        """
    )
    dap.break_at(file, "cube", "vector")
    stop, seen = dap.start(file, blocks=2, **TOOLCHAIN), []
    while stop["event"] == "stopped":
        names = {each["id"]: each["name"] for each in dap.request("threads")["threads"]}
        seen.append((names[dap.thread], dap.marker, int(dap.value("at"))))
        stop = dap.go("continue")
    cores = [("cube core", "cube", 16), ("vector core 0", "vector", 32), ("vector core 1", "vector", 48)]
    assert sorted(seen) == [(f"Block {n}, {core}", line, 64 * n + at) for n in (0, 1) for core, line, at in cores]


@needs_ptodsl_and_ptoas
def test_containers_and_branches_that_ptoas_merges(dap, write_ptodsl, tmp_path):
    file = write_ptodsl(
        """
        class Buffers:
            def __init__(self):
                self.tiles = [pto.alloc_tile(shape=[1, 64], dtype=pto.f32) for _ in range(2)]

        @pto.jit(target="a5", entry=False, mode="explicit", kernel_kind="vector")
        def clear(flags: pto.ptr(pto.i32, "gm"), at: pto.i32):
            scalar.store(pto.i32(0), flags, at)  # clear

        @pto.jit(target="a5", mode="explicit", kernel_kind="vector")
        def modules(flags: pto.ptr(pto.i32, "gm")):
            for at in pto.static_range(3, 6, 2):
                clear(flags, pto.i32(at))

        @pto.jit(target="a5")
        def merged(x: pto.ptr(pto.f32, "gm"), n: pto.i32):
            view, buffers = pto.make_tensor_view(x, shape=[1, 64], strides=[64, 1]), {"all": Buffers()}
            a, b = buffers["all"].tiles  # no op
            pto.tile.load(view, a)  # load
            if n > 1:  # if
                pto.tile.add(a, a, b)  # add
            else:
                pto.tile.mul(a, a, b)  # multiply
            if n > 1:  # again
                pto.tile.muls(b, 10.0, b)  # scale
            pto.tile.store(b, view)  # store
        """
    )
    np.savez(tmp_path / "in.npz", x=np.full(64, 3, np.float32))
    dap.break_at(file, "no op", "clear")
    for n, path, value in [(2, ["add", "again", "scale"], "60"), (1, ["multiply", "again"], "9")]:
        dap.start(file, kernel="merged", input=str(tmp_path / "in.npz"), scalars={"n": n}, **TOOLCHAIN)
        assert [dap.marker, *markers(dap, "next", len(path) + 2)] == ["load", "if", *path, "store"]
        assert dap.value("buffers['all'].tiles[1][0, 5]") == value
    dap.start(file, line=file.line("clear"), **TOOLCHAIN)
    assert (dap.value("at"), dap.go("continue")["reason"], dap.value("at")) == ("3", "breakpoint", "5")


@needs_ptodsl_and_ptoas
def test_names_outside_ascii_in_a_file_from_windows(dap, write_ptodsl, tmp_path):
    file = write_ptodsl(
        """
        @pto.func(returns=pto.i32)
        def 加倍(数: pto.i32):
            return 数 + 数  # double

        @pto.jit(target="a5", kernel_kind="vector")
        def 核(data: pto.ptr(pto.i32, "gm")):
            名 = "字"; 值 = scalar.load(data, 0)
            scalar.store(加倍(值), data, 1)  # store
        """
    )
    file.path.write_bytes(file.path.read_text(encoding="utf-8").replace("\n", "\r\n").encode("utf-8-sig"))
    np.savez(tmp_path / "in.npz", data=np.array([21, 0], np.int32))
    dap.break_at(file, "double")
    dap.start(file, input=str(tmp_path / "in.npz"), **TOOLCHAIN)
    assert [(it["name"], it["line"]) for it in dap.frames()] == [
        ("加倍", file.line("double")),
        ("核", file.line("store")),
    ]
    assert (locals_of(dap), locals_of(dap, 1)) == ({"数": "21"}, {"data": "&data[0]", "名": "'字'", "值": "21"})
