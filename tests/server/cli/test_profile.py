"""`vpto-lsp profile`."""

import json
from pathlib import Path

import numpy as np
import pytest

# With the settings below, a load takes 100 cycles and a store 60.
KERNEL = """\
import tilelang_dsl as pto
from tilelang_dsl import EVENT, PIPE

ROWS = 256
GM = pto.ptr(pto.f32, pto.MemorySpace.GM)

@pto.vkernel(op="copy", advanced=True)
def copy(x: GM, y: GM, rows: pto.i32):
    t = pto.Tile([ROWS, 64], pto.f32, pto.MemorySpace.UB)
    print("copying")
    for row in range(rows):
        buffer = pto.addptr(t.as_ptr(), row * 64)
        pto.mte_gm_ub(pto.addptr(x, row * 64), buffer, 0, 256, nburst=(1, 0, 0))
        pto.set_flag(PIPE.MTE2, PIPE.MTE3, EVENT.ID0)
        pto.wait_flag(PIPE.MTE2, PIPE.MTE3, EVENT.ID0)
        pto.mte_ub_gm(buffer, pto.addptr(y, row * 64), 256, nburst=(1, 0, 0))
"""
SERIAL = f"""{KERNEL}\
        pto.set_flag(PIPE.MTE3, PIPE.MTE2, EVENT.ID1)
        pto.wait_flag(PIPE.MTE3, PIPE.MTE2, EVENT.ID1)
"""
SETTINGS = """\
[tool.vpto-lsp.timing]
scalar = { op = 0, issue = 0 }
sync.flag = 0
copy.gm_ub = { startup = 34, bandwidth = 4 }
copy.ub_gm = { startup = 26, bandwidth = 8 }
"""
TILES = """\
import tilelang_dsl as pto

@pto.vkernel(op="twice", dtypes=[(pto.f32, pto.f32)])
def twice(x: pto.Tile, y: pto.Tile):
    live, _ = pto.make_mask(pto.f32, 32)
    for row in range(x.shape[0]):
        v = pto.vlds(x[row, 0:])
        pto.vsts(pto.vadd(v, v, live), y[row, 0:], live)
"""
FOUR = "--scalar", "rows=4"


@pytest.fixture
def profile(vpto, write):
    write("fast.py", KERNEL)
    write("slow.py", SERIAL)
    write("pyproject.toml", SETTINGS)
    return lambda *arguments: vpto("profile", *arguments)


def json_of(result):
    assert result.status == 0, result.err
    return json.loads(result.out)


def test_the_report(profile):
    status, out, _ = profile("slow.py", *FOUR)
    lines = [" ".join(line.split()) for line in out.splitlines()]
    assert (status, lines[:2]) == (0, ["copying", "Estimate: 640 cycles"])
    assert len(lines) <= 30
    assert "MTE2 400 62% 240 38% 1,024 4" in lines
    assert "Critical path: MTE2 62%, MTE3 38%" in lines
    assert any(line.startswith("62% MTE2 line 13 pto.mte_gm_ub(") for line in lines)
    assert "28% line 18: MTE2 waits for flag ID1 from MTE3 to MTE2, set on line 17" in lines
    assert any(line.startswith("Resting on assumptions: 100% of the critical path") for line in lines)
    assert lines[-1].startswith("The kernel is bound by a lack of overlap")


def test_json(profile):
    report = json_of(profile("slow.py", *FOUR, "--format", "json"))
    assert (report["cycles"], report["pipes"]["MTE2"]["busy"], report["pipes"]["MTE2"]["bytes"]) == (640, 400, 1024)
    wait = report["waits"][0]
    assert (wait["file"], wait["line"], wait["set"]["line"], wait["critical"]) == ("slow.py", 18, 17, 180)
    assert "copy.gm_ub.burst" in report["assumptions"]["parameters"]
    assert report["overrides"]["copy.gm_ub.startup"] == 34


def test_a_flag_overrides_the_settings(profile):
    assert json_of(profile("fast.py", *FOUR, "--format=json", "--timing", "copy.gm_ub.startup=134"))["cycles"] == 860


def test_two_files_are_compared_on_the_same_sizes(profile, write):
    # Alone, this one would be given other sizes.
    write("slow.py", SERIAL.replace("@pto", '# vpto: run {"scalars": {"rows": 77}}\n@pto'))
    report = json_of(profile("fast.py", "--compare", "slow.py", "--format", "json"))
    rows, other = report["drawn"]["rows"], report["comparison"]["other"]
    assert (report["cycles"], other["cycles"]) == (100 * rows + 60, 160 * rows)
    assert report["comparison"]["ratio"] == other["cycles"] / report["cycles"]
    out = profile("fast.py", *FOUR, "--compare", "slow.py").out
    assert "Cycles 460 640 1.39" in " ".join(out.split())
    assert out.endswith("A is faster: it takes 28% fewer cycles than B.\n")


def test_two_instances_are_compared(profile, write):
    write("tiles.py", TILES)
    small, large = (json.dumps({"tiles": {name: {"shape": [rows, 64]} for name in "xy"}}) for rows in (2, 32))
    report = json_of(profile("tiles.py", "--instance", small, "--compare-instance", large, "--format", "json"))
    assert [each["ops"]["pto.vadd"] for each in (report, report["comparison"]["other"])] == [2, 32]
    assert (report["comparison"]["ratio"] > 1, report["lane_utilisation"]) == (True, 0.5)


def test_a_file_of_vpto(profile, vpto):
    Path("slow.pto").write_text(vpto("ir", "slow.py", "--stage", "lowered").out)
    report = json_of(profile("slow.pto", "--format", "json"))
    [rows] = report["drawn"].values()
    assert report["cycles"] == 160 * rows
    assert "pto.wait_flag" in Path("slow.pto").read_text().splitlines()[report["waits"][0]["line"] - 1]


def test_the_timeline_has_flows_from_sets_to_waits(profile):
    assert profile("slow.py", *FOUR, "--timeline", "out.json").status == 0
    events = json.loads(Path("out.json").read_text())["traceEvents"]
    rows = {each["tid"]: each["args"]["name"] for each in events if each["name"] == "thread_name"}
    slices = [each for each in events if each["ph"] == "X"]
    loads = [(each["ts"], each["dur"], rows[each["tid"]]) for each in slices if each["name"] == "mte_gm_ub"]
    assert loads == [(160 * row, 100, "MTE2") for row in range(4)]

    def around(point):
        own = (each for each in slices if (each["pid"], each["tid"]) == (point["pid"], point["tid"]))
        return {each["name"] for each in own if each["ts"] <= point["ts"] <= each["ts"] + each["dur"]}

    starts, ends = ({each["id"]: each for each in events if each["ph"] == phase} for phase in "sf")
    assert (starts.keys() == ends.keys(), len(starts)) == (True, 8)
    for flow, start in starts.items():
        flag = "flag ID0 from MTE2 to MTE3" if rows[start["tid"]] == "MTE2" else "flag ID1 from MTE3 to MTE2"
        assert f"set {flag}" in around(start)
        assert f"wait for {flag}" in around(ends[flow])
        assert start["ts"] <= ends[flow]["ts"]


def test_a_run_with_errors_gives_no_estimate(profile, write):
    write("racy.py", "".join(line for line in KERNEL.splitlines(keepends=True) if "_flag" not in line))
    for arguments in (["racy.py"], ["fast.py", "--compare", "racy.py"]):
        status, out, err = profile(*arguments, *FOUR, "--format", "json", "--timeline", "out.json")
        assert (status, out, Path("out.json").exists()) == (1, "", False)
        assert "no estimate, since the run of racy.py has errors" in err


def test_the_parameters_are_listed_with_their_sources(profile):
    listed = json_of(profile("--list-timing", "--format", "json"))
    assert (listed["sync.flag"]["basis"], listed["matmul.b16"]["basis"]) == ("override", "assumption")
    assert len(profile("--list-timing").out.splitlines()) == len(listed)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "name the FILE"),
        (["fast.py", "--timing", "sync.flg=1"], "--timing: there is no timing parameter `sync.flg`; did you mean"),
        (["fast.py", "--timing", "sync.flag"], "expected NAME=VALUE"),
        (["fast.py", "--timing", "sync.flag=inf"], "must be a number from 0"),
        (["fast.py", "--compare", "slow.py", "--timeline", "slow.py"], "would overwrite the source"),
        (["fast.py", "--timeline", "nowhere/out.json"], "cannot write"),
    ],
)
def test_bad_flags(profile, arguments, message):
    status, _, err = profile(*arguments)
    assert (status, message in err) == (2, True), err


def test_a_bad_setting_names_its_file(profile, write):
    write("pyproject.toml", "[tool.vpto-lsp.timing]\nsync.flag = -1\n")
    status, _, err = profile("fast.py")
    assert (status, "pyproject.toml: [tool.vpto-lsp]: `timing`: the timing parameter `sync.flag`" in err) == (2, True)


def test_a_comparison_says_when_the_two_did_different_work(profile, write):
    write("half.py", KERNEL.replace("range(rows)", "range(rows // 2)"))
    assert profile("fast.py", *FOUR, "--compare", "half.py").out.endswith(
        "B takes 43% fewer cycles than A, but they may not do the same work: A writes 256 elements and B 128.\n"
    )

    def differences(*arguments):
        return json_of(profile(*arguments, "--format=json"))["comparison"]["differences"]

    write("renamed.py", KERNEL.replace("rows", "count"))
    assert differences("fast.py", "--compare", "renamed.py") == ["only B has `count`, which is arbitrary"]
    three, five = (json.dumps({"context_attrs": {"rows_value": rows}}) for rows in (3, 5))
    assert differences("fast.py", "--instance", three, "--compare-instance", five)[0] == "`rows` is 3 in A and 5 in B"


def test_the_sizes_of_a_pinned_instance_carry_over_to_the_second_kernel(profile, write):
    write("fast.py", KERNEL.replace("@pto", '# vpto: instance {"context_attrs": {"rows_value": 77}}\n@pto'))
    comparison = json_of(profile("fast.py", "--compare", "slow.py", "--format=json"))["comparison"]
    assert (comparison["other"]["sizes"], comparison["differences"]) == ({"rows": 77}, [])


def test_the_table_says_what_its_figures_are_of_if_there_are_several_cores(profile, write):
    write("tiles.py", TILES)
    for extra in ([], ["--compare", "tiles.py"]):
        assert "totals of all cores" in profile("tiles.py", "--blocks", "2", *extra).out
        assert "totals of all cores" not in profile("tiles.py", *extra).out


@pytest.mark.parametrize("flag", ["--timeline", "-o"])
def test_the_input_is_not_overwritten(profile, write, flag):
    np.savez("in.npz", rows=4)
    write("fast.py", KERNEL.replace("@pto", '# vpto: run {"input": "in.npz"}\n@pto'))
    before = Path("in.npz").read_bytes()
    status, _, err = profile("fast.py", "--compare", "slow.py", flag, "in.npz")
    assert (status, "would overwrite the input arrays" in err, Path("in.npz").read_bytes()) == (2, True, before)


def test_a_hidden_error_also_gives_no_estimate(profile, write):
    lines = (line for line in KERNEL.splitlines() if "_flag" not in line)
    write("racy.py", "".join(f"{line}{'  # vpto: ignore[pipe-race]' * ('pto.mte' in line)}\n" for line in lines))
    status, _, err = profile("racy.py", *FOUR)
    assert (status, err.endswith("has errors, which comments or settings hide\n")) == (1, True)
