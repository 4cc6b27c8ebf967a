import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import tilelang_dsl as pto
from fake_ptoas import REAL_PTOAS, needs_ptoas
from tilelang_dsl import expand_helper


def expand(folder, *flags):
    command = [sys.executable, "-m", "tilelang_dsl.expand_helper", "--template-dir", folder.path, *flags]
    return subprocess.run(command, capture_output=True, encoding="utf-8", check=False)


def test_only_the_templates_that_can_match_are_run(folder):
    folder.template("absolute", 'op="pto.tabs"', head="print('loading absolute')")
    folder.template("negate", 'op="pto.tneg"', head="print('loading negate')")
    done = expand(folder, *folder.flags("pto.tabs"))
    assert (done.returncode, done.stderr) == (0, "loading absolute\n")
    assert "v_col=?" in done.stdout
    assert "pto.vabs" in str(pto.LoweringResult(text=done.stdout).as_module())


def test_templates_import_their_siblings(folder):
    folder.write("__init__", "")
    folder.write("steps", "import tilelang_dsl as pto\n@pto.inline_proc\ndef step(v, m):\n    return pto.vneg(v, m)")
    folder.write("math", "raise SystemExit('this is not the standard module')")
    folder.template("plain", 'op="pto.a"', "step", "import math\nfrom steps import step")
    folder.template("packaged", 'op="pto.b"', "step", "from Templates.steps import step")
    folder.write("again", "from plain import plain")
    for op in ("pto.a", "pto.b"):
        done = expand(folder, *folder.flags(op))
        assert (done.stderr, "pto.vneg" in done.stdout) == ("", True)


def test_a_broken_file_is_named_and_the_others_answer(folder):
    folder.template("broken", 'op="pto.tabs"', call="pto.vabsolute")
    folder.template("sound", 'op="pto.tabs"')
    done = expand(folder, *folder.flags("pto.tabs"))
    assert "@sound" in done.stdout
    assert "broken.py:7:" in done.stderr


def test_constraints_see_every_kind_of_operand(folder):
    folder.write(
        "mixed",
        """
        import tilelang_dsl as pto

        def wanted(view, count, sizes, tile, mode):
            dense = view.strides[4] == 1 and view.config.layout == pto.ViewLayout.ND
            padded = tile.config.pad_value == pto.PadValue.ZERO
            return dense and padded and count.value == 7 and sizes.shape[0] == 4 and mode == "fast"

        @pto.vkernel(op="pto.mixed", constraints=[wanted], priority=1)
        def special(view: pto.PartitionTensorView, count: pto.i32, sizes: pto.vector(pto.i16, 4), tile: pto.Tile):
            return

        @pto.vkernel(op="pto.mixed")
        def general(view: pto.PartitionTensorView, count: pto.i32, sizes: pto.vector(pto.i16, 4), tile: pto.Tile):
            return

        @pto.vkernel(op="pto.mixed", priority=2)
        def other_kinds(view: pto.Tile, count: pto.i32, sizes: pto.vector(pto.i16, 4), tile: pto.Tile):
            return
        """,
    )
    for stride, answer in ((1, "@special"), (2, "@general")):
        view = {"shape": [1, 1, 1, None, 64], "strides": [None, None, None, 128, stride], "config": {"layout": "nd"}}
        flags = folder.flags(
            "pto.mixed",
            {"kind": "view", "dtype": "f32", **view},
            {"kind": "scalar", "dtype": "i32", "value": 7},
            {"kind": "vector", "dtype": "i16", "shape": [4]},
            {"config": {"pad_value": "0x1"}},
        )
        assert answer in expand(folder, *flags, "--context-attrs", '{"mode": "fast"}').stdout


def test_one_tile_needs_no_json(folder):
    folder.write("one", "import tilelang_dsl as pto\n@pto.vkernel(op='pto.one')\ndef one(x: pto.Tile):\n    return")
    done = expand(folder, "--op", "pto.one", "--dtype", "f16", "--shape", "16,32", "--memory-space", "mat")
    assert "loc=mat, dtype=f16, rows=16, cols=32" in done.stdout


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ([], "either --operand-specs"),
        (["--operand-specs", "["], "not JSON"),
        (["--operand-specs", "[]"], "one operand or more"),
        (["--operand-specs", '[{"kind": "cube"}]'], "operand 0 of --operand-specs: expected a kind"),
        (["--operand-specs", json.dumps([{"kind": "view", "dtype": "f32", "shape": [1.5]}])], "integers or nulls"),
        (["--dtype", "f33", "--shape", "8"], "expected a dtype"),
        (["--dtype", "f32", "--shape", "8,x"], "integers or nulls"),
        (["--dtype", "f32", "--shape", "8", "--context-attrs", "[]"], "JSON object"),
        (["--dtype", "f32", "--shape", "8", "--target", "a3"], "no target 'a3'"),
        (["--dtype", "f32", "--shape", "8", "--template-dir", "/no/such/folder"], "not a folder"),
        (["--dtype", "f32", "--shape", "8"], "no registered kernel"),
    ],
)
def test_a_bad_request_gets_one_line(folder, capsys, flags, words):
    assert expand_helper.main(["--template-dir", str(folder.path), "--op", "pto.tabs", *flags]) == 1
    output, errors = capsys.readouterr()
    assert (output, errors.count("\n")) == ("", 1)
    assert words in errors


@needs_ptoas
def test_the_real_ptoas_expands_a_tile_op_with_our_package(folder, tmp_path):
    # No other implementation negates for `tabs`, or knows a range of one argument.
    folder.write(
        "absolute",
        """
        import tilelang_dsl as pto

        @pto.vkernel(op="pto.tabs")
        def absolute(src: pto.Tile, dst: pto.Tile):
            every = pto.make_mask(pto.f32, pto.PAT.ALL)
            for row in range(8):
                pto.vsts(pto.vneg(pto.vlds(src[row, 0:]), every), dst[row, 0:], every)
        """,
    )
    tile = "!pto.tile_buf<vec, 8x64xf32>"
    source = tmp_path / "input.pto"
    source.write_text(f"""
        module attributes {{pto.target_arch = "a5", pto.kernel_kind = #pto.kernel_kind<vector>}} {{
          func.func @main() attributes {{pto.kernel}} {{
            %a = pto.alloc_tile : {tile}
            %b = pto.alloc_tile : {tile}
            pto.tabs ins(%a : {tile}) outs(%b : {tile})
            return
          }}
        }}""")
    command = [REAL_PTOAS, "--pto-arch=a5", "--pto-backend=vpto", "--emit-vpto", source, "-o", "-"]
    command += [f"--tilelang-path={folder.path}", f"--tilelang-pkg-path={Path(pto.__file__).parent.parent}"]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    done = subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True, check=False)
    assert "pto.vneg" in done.stdout, done.stderr
