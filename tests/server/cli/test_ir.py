import json
import subprocess
import sys

import pytest

from vpto_native.pipeline import parse

KERNELS = """\
import tilelang_dsl as pto

@pto.vkernel(op="demo.abs", name="magnitude")
def first(x: pto.Tile, y: pto.Tile):
    every = pto.make_mask(y.element_type, pto.PAT.ALL)
    pto.vsts(pto.vabs(pto.vlds(x[0, 0:]), every), y[0, 0:], every)

@pto.vkernel(op="demo.fill", dtypes=[(pto.i32,)], constraints=[lambda y: y.shape[0] < 32])
def second(y: pto.Tile):
    pto.vsts(pto.vbr(pto.i32(7)), y[0, 0:], pto.make_mask(pto.i32, pto.PAT.ALL))
"""


@pytest.fixture(autouse=True)
def _file(write):
    write("k.py", KERNELS)


def test_every_kernel_gets_verified_ir_for_a_named_instance(vpto):
    done = vpto("ir", "k.py")
    first, second = done.out.split("// -----\n")
    assert (done.status, done.err) == (0, "")
    assert "pto.vabs" in str(parse(first))
    assert "pto.vbr" in str(parse(second))
    assert "shape=(16, 128)" in first


@pytest.mark.parametrize("name", ["first", "magnitude"])
def test_a_kernel_goes_by_either_name(vpto, name):
    assert vpto("ir", "k.py", "--kernel", name).out == vpto("ir", "k.py").out.split("// -----\n")[0]


def test_what_an_instance_leaves_out_is_guessed(vpto):
    instance = {"dtypes": ["f16", None], "tiles": {"y": {"shape": [4, 256]}}}
    text = vpto("ir", "k.py", "--instance", json.dumps(instance)).out
    assert "4x256xf16" in text
    assert "16x128xf16" in text
    assert "-----" not in text


@pytest.mark.parametrize("stage", ["authoring", "lowered"])
@pytest.mark.parametrize("form", [[], ["--generic"]])
def test_both_backends_give_the_stage_and_form_asked_for(vpto, stage, form):
    for backend in ("text", "pybind"):
        text = vpto("ir", "k.py", "--kernel", "first", "--stage", stage, "--backend", backend, *form).out
        parse(text)
        assert ("pto.vecscope" in text) == (stage == "lowered")
        assert ('"pto.vabs"' in text) == bool(form)


@pytest.mark.parametrize(
    "breakage", [("vabs", "vabss"), ("y: pto.Tile):\n    every", "y: pto.Tile)\n    every"), ("name=", "nmae=")]
)
def test_a_broken_kernel_has_no_ir_and_its_neighbour_has(vpto, write, breakage):
    write("k.py", KERNELS.replace(*breakage))
    done = vpto("ir", "k.py")
    assert done.status == 1
    assert done.out == vpto("ir", "k.py", "--kernel", "second").out != ""
    assert done.err.count("error[") == 1


def test_a_silenced_error_still_says_why_there_is_no_ir(vpto, write):
    write(
        "k.py",
        KERNELS.replace("vabs", "vabss").replace("y[0, 0:], every)", "y[0, 0:], every) # vpto: ignore[unknown-op]"),
    )
    assert vpto("check").status == 0
    assert "error[unknown-op]" in vpto("ir", "k.py").err


def test_a_value_that_needs_running_gives_no_ir(vpto, write):
    write("k.py", "from elsewhere import SEVEN\n" + KERNELS.replace("(7)", "(SEVEN)"))
    done = vpto("ir", "k.py", "--kernel", "second")
    assert (done.status, done.out) == (1, "")
    assert "without running the file" in done.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["gone.py"], "cannot read 'gone.py'"),
        (["."], "not a regular file"),
        (["k.py", "--kernel", "secnod"], "did you mean `second`?"),
        (["k.py", "--instance", "{"], "not JSON"),
        (["k.py", "--kernel", "second", "--instance", '{"dtypes": ["f32"]}'], "does not take (f32)"),
        (["k.py", "--kernel", "second", "--instance", '{"tiles": {"y": {"shape": [64, 64]}}}'], "returned False"),
    ],
)
def test_bad_arguments_give_one_line(vpto, arguments, message):
    done = vpto("ir", *arguments)
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err


@pytest.mark.parametrize("command", ["ir", "check"])
def test_commands_load_only_what_they_need(tmp_path, command):
    program = "import sys; from vpto_lsp.cli import main; main(sys.argv[1:]); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", program, command, tmp_path / "k.py"], capture_output=True, text=True, check=True
    )
    loaded = set(done.stderr.split())
    assert "vpto_native.pipeline" in loaded
    assert not loaded & {"numpy", "pygls", "lsprotocol", "tree_sitter", "multiprocessing", "tomllib", "pathspec"}
