"""From `vpto-lsp build` to a launch: symbols, the header, the launcher, the JSON and docs/launching.md."""

import ctypes
import json
import re
import shlex
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import ml_dtypes
import numpy as np
import pytest

from fake_ptoas import REAL_PTOAS, REAL_PTOAS_060, FakePtoas, fake_cann, needs_ptoas, needs_ptoas_060
from fake_runtime import (
    FAKE_ACL,
    FAKE_TORCH,
    STREAM,
    WARNINGS,
    FakeTensor,
    execute,
    fake_launch_flags,
    launch_line,
    link_fake_library,
)
from vpto_lsp.cli import main

ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs/launching.md").read_text(encoding="utf-8")
HOST_FILES = ("--header", "build/kernels.h", "--launcher", "build/kernels.cpp", "--signature", "build/kernels.json")
IMPORT = "import tilelang_dsl as pto\n"

KERNELS = """\
import tilelang_dsl as pto

@pto.vkernel(op="scalars", advanced=True)
def scalars(
    flag: pto.i1, a: pto.i8, b: pto.ui8, c: pto.si16, d: pto.ui16, e: pto.i32, f: pto.ui32, g: pto.i64, h: pto.ui64,
    half: pto.f16, brain: pto.bf16, single: pto.f32, out: pto.ptr(pto.i64, pto.MemorySpace.GM),
):
    pto.store_scalar(out, pto.get_block_idx(), g)

# vpto: instance {"tiles": {"x": {"shape": [4, 64]}, "y": {"shape": [8, 64], "valid_shape": [null, 64]}}}
@pto.vkernel(op="buffers", dtypes=[(pto.f32, pto.f32, pto.f32, pto.i64)], advanced=True)
def buffers(x: pto.Tile, y: pto.Tile, gain: pto.f32, view: pto.TensorView):
    every = pto.make_mask(pto.f32, pto.PAT.ALL)
    for row in range(0, y.valid_shape[0], 1):
        pto.vsts(pto.vmuls(pto.vlds(x[0, 0:]), gain, every), y[row, 0:], every)
    pto.store_scalar(view.as_ptr(), view.strides[3] * view.shape[4] + view.shape[1], pto.i64(1))

@pto.ckernel(op="cube", dtypes=[(pto.f16, pto.i32)])
def cube(a: pto.ptr(pto.f16, pto.MemorySpace.GM), count: pto.i32):
    pto.pipe_barrier(pto.PIPE.ALL)
"""
# As in ptoas's host stubs. The last test compares the launcher with the real ones.
CHAR, LONG, POINTER = "signed char", "long long", "void *"
STUBS = {
    "scalars": [CHAR, CHAR, CHAR, "short", "short", "int", "int", LONG, LONG, "short", "short", "float", POINTER],
    "buffers": [POINTER, POINTER, LONG, "float", POINTER, LONG, LONG, LONG],
    "cube": [POINTER, "int"],
}
INTEGERS = (True, -128, 255, -32768, 65535, -(2**31), 2**32 - 1, -(2**62) - 1, 2**64 - 1)
# The floats are -1.5 as f16 and bf16, and 0.1.
SCALARS = ("?bBhHiIqQHHfP", *INTEGERS, 0xBE00, 0xBFC0, 0.1)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PTOAS", FakePtoas(tmp_path / "tools").path)


@pytest.fixture
def build(capfd):
    def build(files, *arguments, status=0):
        for name, source in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(source, encoding="utf-8")
        found = main(["build", "--emit", "llvm", *HOST_FILES, *(arguments or ["."])])
        out, err = capfd.readouterr()
        assert found == status, err
        return SimpleNamespace(out=out, err=err)

    return build


def instances():
    return json.loads(Path("build/kernels.json").read_text(), parse_constant=pytest.fail)["instances"]


def symbols():
    return [each["symbol"] for each in instances()]


def kernel(name, parameters="x: pto.i32", pins=(), options="", body="pass"):
    comments = "".join(f"# vpto: instance {json.dumps(pin)}\n" for pin in pins)
    return f"{comments}@pto.vkernel(op={name!r}, {options})\ndef {name}({parameters}):\n    {body}\n"


def code_block(language):
    return re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1]


def run_python_recipe(monkeypatch, source):
    monkeypatch.setitem(sys.modules, "torch", FAKE_TORCH)
    monkeypatch.setitem(sys.modules, "torch_npu", SimpleNamespace())
    # The loader would reuse a library that an earlier test opened by the same relative path.
    exec(source.replace("build/libkernels.so", str(Path("build/libkernels.so").absolute())), names := {})
    return SimpleNamespace(**names)


def run_program(compiler, name, source):
    Path(name).write_text(source)
    execute(compiler, *WARNINGS, name, "-I.", "-Ibuild", "-Lbuild", "-lkernels", "-Wl,-rpath,build", "-o", "program")
    return execute("./program")


def check_host_code():
    """Compile the header as C and as C++, after headers that define many macros, and the launcher against it."""
    Path("twice.h").write_text('#include "build/kernels.h"\n' * 2)
    includes = [word for name in ("errno.h", "stdio.h", "complex.h") for word in ("-include", name)]
    execute("gcc", "-std=gnu17", *WARNINGS, "-fsyntax-only", *includes, "-xc", "twice.h")
    execute("gcc", "-std=c99", *WARNINGS, "-Wconversion", "-fsyntax-only", "-xc", "twice.h")
    execute("g++", "-std=c++11", *WARNINGS, "-fsyntax-only", "-xc++", "twice.h")
    execute("g++", *fake_launch_flags(), "-std=gnu++20", "-fsyntax-only", "-include", "twice.h", "build/kernels.cpp")


def test_the_page_from_top_to_bottom(capfd, monkeypatch):
    Path("examples").mkdir()
    shutil.copy(ROOT / "examples/tail_loop.py", "examples")
    assert main([*shlex.split(code_block("sh"))[1:], "--emit", "llvm"]) == 0
    assert "launch as affine_f16(x: f16*, gain: f16, offset: f16, y: f16*)" in capfd.readouterr().err
    stubs = {"affine_f32": [POINTER, "float", "float", POINTER], "affine_f16": [POINTER, "short", "short", POINTER]}
    link_fake_library("build/kernels.cpp", stubs, "build/libkernels.so")
    Path("acl").mkdir()
    Path("acl/acl.h").write_text(FAKE_ACL)
    assert run_program("g++", "main.cpp", code_block("cpp")) == launch_line("affine_f32", 1, "PffP", 1, 2.0, 0.5, 2)

    page = run_python_recipe(monkeypatch, code_block("python"))
    x, y = page.x.data_ptr(), page.y.data_ptr()
    assert capfd.readouterr().out == launch_line("affine_f16", 1, "PeeP", x, 2.0, 0.5, y)
    with pytest.raises(ValueError, match="argument 1 of vpto_launch_affine_f16"):
        page.launch("affine_f16", 2, page.x, 2.0, 0.5, page.y)
    with pytest.raises(ValueError, match="8192 bytes"):
        page.launch("affine_f32", 1, page.x, 2.0, 0.5, page.y)


def test_every_argument_arrives_with_its_width_and_value(build, capfd, monkeypatch):
    build({"k.py": KERNELS})
    check_host_code()
    link_fake_library("build/kernels.cpp", STUBS, "build/libkernels.so")
    program = f"""
        #include "kernels.h"
        int main(void) {{
          void *s = (void *){STREAM}, *x = (void *)0x100000001, *y = (void *)0x200000002, *v = (void *)0x300000003;
          return vpto_launch_scalars(48, s, true, -128, 255, -32768, 65535, INT32_MIN, UINT32_MAX, {INTEGERS[7]},
                                     UINT64_MAX, vpto_f16_bits(-1.5f), vpto_bf16_bits(-1.5f), 0.1f, x)
              || vpto_launch_buffers(1, s, x, y, 8, 0.1f, v, 0, {2**40}, {-(2**33)})
              || vpto_launch_cube(0, s, x, 1) != 1
              || vpto_launch_buffers(2, s, x, y, 8, 0, v, 1, 1, 1) != 1
              || vpto_launch_buffers(1, s, x, 0, 8, 0, v, 1, 1, 1) != 4
              || vpto_launch_buffers(1, s, x, y, 9, 0, v, 1, 1, 1) != 5
              || vpto_launch_buffers(1, s, x, y, -1, 0, v, 1, 1, 1) != 5
              || vpto_launch_buffers(1, s, x, y, 8, 0, v, 1, -1, 1) != 9;
        }}
    """

    def expected(x, y, view):
        buffers = launch_line("buffers", 1, "PPqfPqqq", x, y, 8, 0.1, view, 0, 2**40, -(2**33))
        return launch_line("scalars", 48, *SCALARS, x) + buffers

    assert run_program("gcc", "main.c", program) == expected(0x100000001, 0x200000002, 0x300000003)

    page = run_python_recipe(monkeypatch, code_block("python").partition("\nx = ")[0])
    x, y, view = (np.zeros((rows, 64), np.float32).view(FakeTensor) for rows in (4, 8, 1))
    page.launch("scalars", 48, *INTEGERS, -1.5, -1.5, 0.1, x)
    page.launch("buffers", 1, x, y, 8, 0.1, view, 0, 2**40, -(2**33))
    assert capfd.readouterr().out == expected(x.data_ptr(), y.data_ptr(), view.data_ptr())


def test_the_header_rounds_floats_as_numpy_does(build):
    build({"k.py": IMPORT + kernel("k", "x: pto.f16")})
    Path("round.c").write_text("""
        #include "build/kernels.h"
        void convert(const float *in, uint16_t *out, int n) {
          for (int i = 0; i < n; ++i) out[i] = vpto_f16_bits(in[i]), out[n + i] = vpto_bf16_bits(in[i]);
        }
    """)
    execute("gcc", *WARNINGS, "-shared", "-fPIC", "round.c", "-o", "round.so")
    # Every tie of either format, and the floats on both sides of it.
    ties = np.arange(1 << 20, dtype=np.uint32) << 12
    values = np.concatenate([ties - 1, ties, ties + 1]).view(np.float32)
    found = np.zeros((2, len(values)), np.uint16)
    ctypes.CDLL(str(Path("round.so").absolute())).convert(values.ctypes, found.ctypes, len(values))
    for bits, dtype in zip(found, (np.float16, ml_dtypes.bfloat16), strict=True):
        with np.errstate(all="ignore"):
            numbers = ~np.isnan(values)
            np.testing.assert_array_equal(bits[numbers], values[numbers].astype(dtype).view(np.uint16))
            assert np.isnan(bits[~numbers].view(dtype)).all()


def test_the_json_and_the_comments_describe_the_buffers(build):
    build({"k.py": KERNELS})
    scalars, buffers, cube = instances()
    assert json.loads(Path("build/kernels.json").read_text())["version"] == 1
    rules = [(each["unit"], each["max_blocks"], each["reads_block_index"]) for each in (scalars, buffers, cube)]
    assert rules == [("vector", None, True), ("vector", 1, False), ("cube", None, False)]
    assert (buffers["source"], Path(buffers["output"]).is_file(), buffers["guessed"]) == ("k.py", True, [])
    assert [(each["name"], each["kind"], each["dtype"], each.get("axis")) for each in buffers["arguments"]] == [
        ("x", "tile", "f32", None),
        ("y", "tile", "f32", None),
        ("y.valid_shape[0]", "extent", "i64", 0),
        ("gain", "scalar", "f32", None),
        ("view", "view", "i64", None),
        ("view.shape[1]", "extent", "i64", 1),
        ("view.shape[4]", "extent", "i64", 4),
        ("view.strides[3]", "stride", "i64", 3),
    ]
    tiles = [[each[key] for key in ("shape", "valid_shape", "bytes", "written")] for each in buffers["arguments"][:2]]
    assert tiles == [[[4, 64], [4, 64], 1024, False], [[8, 64], [None, 64], 2048, True]]
    header = Path("build/kernels.h").read_text()
    assert "y: a tile of 8x64 f32 (valid: ?x64), row_major, 2048 bytes; read, and written back." in header
    assert "blocks: must be 1" in header
    assert "const void *x," in header
    keys = {*buffers, *(key for each in buffers["arguments"] for key in each)}
    assert [key for key in keys if f"`{key}`" not in PAGE.partition("## The signature as JSON")[2]] == []
    build({}, "k.py", "--kernel", "buffers", "--instance", json.dumps(buffers["instance"]))
    assert instances()[0]["arguments"] == buffers["arguments"]


def tile_kernel(*pins):
    return IMPORT + kernel("k", "x: pto.Tile", pins, "dtypes=[(pto.f32,)]")


def pin(rows, valid=None, **attributes):
    return {"tiles": {"x": {"shape": [rows, 64], "valid_shape": valid}}, "context_attrs": attributes}


def test_instances_built_together_get_distinct_symbols(build):
    pins = pin(1), pin(2), pin(2, [None, 64]), pin(2, mode=1), pin(2, mode=2), pin(3), pin(3)
    same = IMPORT + kernel("same")
    files = {"k.py": tile_kernel(*pins), "m.py": same, "n.py": same, "x/n.py": same, "o-p.py": same, "o_p.py": same}
    err = build({**files, "z.py": IMPORT + kernel("alone")}).err
    assert len(set(symbols())) == 13
    assert {"k_f32_1x64", "m_same_i32", "x_n_same_i32", "alone"} <= set(symbols())
    for each in instances():
        assert f"func.func @{each['symbol']}(" in Path(each["output"]).read_text()
        assert f"launch as {each['symbol']}(" in err
    check_host_code()


def test_symbols_survive_additions_reordering_and_errors(build):
    def by_instance():
        return {(each["source"], json.dumps(each["instance"])): each["symbol"] for each in instances()}

    pins = [pin(1), pin(2, mode=1), pin(2, mode=2)]
    build({"a/k.py": tile_kernel(*pins), "a/m.py": IMPORT + kernel("m")}, "a")
    before = by_instance()
    build({"a/k.py": tile_kernel(pin(4), pin(2, mode=0), *reversed(pins)), "b/other.py": IMPORT + kernel("other")})
    assert by_instance().items() > before.items()

    typed = "x: pto.AnyType", (), "dtypes=[(pto.f32,), (pto.i32,)]"
    build({"c.py": IMPORT + kernel("k", *typed, body="y = x & 1")}, "c.py", "--all", status=1)
    assert symbols() == ["k_i32"]


def test_a_contested_symbol_goes_to_no_one(build):
    two = IMPORT + kernel("k", "x: pto.AnyType", options="dtypes=[(pto.f32,), (pto.f16,)]")
    build({"k.py": two})
    assert symbols() == ["k_f32", "k_f16"]
    build({"k.py": two + kernel("k_f32")})
    assert ("k_f32" in symbols(), symbols()[1], len(set(symbols()))) == (False, "k_f16", 3)
    build({"k.py": IMPORT + kernel("k") + kernel("k_i32")})
    assert symbols() == ["k", "k_i32"]


AWKWARD_NAMES = {
    **{name: f"{name}_kernel" for name in ("double", "new", "restrict", "main", "linux", "int32_t", "exp", "NULL")},
    **{name: f"{name}_kernel" for name in ("f_mix_aiv", "f_mix_aic", "aivscope_dummy", "vpto_f16_bits")},
    **{name: name for name in ("f", "matmul_t", "ROW_MAX", "_private", "blocks", "stream", "x")},
    "2d": "kernel_2d",
    "__copy": "kernel_copy",
    "row-max": "row_max",
    "größe": "gru00f6u00dfe",
    "llvm.trap": "llvm_trap",
    "vpto_launch_f": "kernel_vpto_launch_f",
    "VPTO_GM": "kernel_VPTO_GM",
}


def named_kernels(names):
    return IMPORT + "".join(kernel(f"k{at}", "x: pto.f16", options=f"name={name!r}") for at, name in enumerate(names))


def test_awkward_kernel_and_parameter_names(build):
    names = "int, new, this, I, errno, stdout, blocks, stream, uint32_t, __gm__, VPTO_GM, 宽, a, A, a_2, g_bits, k"
    parameters = "g: pto.f16, " + names.replace(",", ": pto.i32,") + ": pto.i32"
    build({"k.py": named_kernels(AWKWARD_NAMES) + kernel("k", parameters)})
    assert symbols() == [*AWKWARD_NAMES.values(), "k"]
    assert [each["name"] for each in instances()[-1]["arguments"]] == ["g", *names.split(", ")]
    check_host_code()


@pytest.mark.parametrize(
    ("name", "arguments", "symbol", "note"),
    [
        ("scale", [], "scale", "launch as scale("),
        ("scale", ["--all"], "scale", "launch as scale("),
        ("scale", ["--symbol", "mine"], "mine", "launch as mine("),
        ("double", [], "double_kernel", "`double` is reserved"),
        ("exp", [], "exp", "clashes with the C library's"),
    ],
)
def test_the_symbol_of_a_single_instance(build, name, arguments, symbol, note):
    assert note in build({"k.py": named_kernels([name])}, "k.py", *arguments).err
    assert f"func.func @{symbol}(" in Path(instances()[0]["output"]).read_text()


def test_the_users_text_stays_text(build):
    text = "*/ #error a\n/* b *\\\n/ c ??/\n#error d\r#error e \\ \n\u202e \ud800 \0 {0} 说明 **// " + "*/" * 99 + "\\"
    pins = [{"context_attrs": {text: text, "big": float("inf")}}]
    source = kernel("k", pins=pins, options=f"name={text!r}", body=repr(text)).replace("op='k'", "op='a*/b??/'")
    blocked = kernel("u", "p: pto.ptr(pto.f32, pto.MemorySpace.UB)", options=f"name={text + '2'!r}, advanced=True")
    build({"*/*/k\\.py": IMPORT + source + blocked})
    check_host_code()
    assert "#error" not in execute("gcc", "-std=c99", "-E", "build/kernels.h")
    assert "说明" in Path("build/kernels.h").read_text(encoding="utf-8")
    first = instances()[0]
    assert (first["kernel"], first["source"]) == (text, "*/*/k\\.py")
    assert first["instance"]["context_attrs"] == {text: text, "big": "Infinity"}


@pytest.mark.parametrize(
    ("parameter", "reason"),
    [("pto.ptr(pto.f32, pto.MemorySpace.UB)", "`p` is in on-chip memory"), ("pto.mask_b32", "`p` is a mask")],
)
def test_a_kernel_that_cannot_be_launched(build, parameter, reason):
    source = IMPORT + kernel("inner", f"p: {parameter}", options="advanced=True")
    err = build({"k.py": source}, "k.py", status=1).err
    assert f"exported as inner, but the host cannot launch it: {reason}" in err
    assert "cannot write the launcher" in err
    assert [path.name for path in Path("build").iterdir()] == ["kernels.json"]
    build({"k.py": source + kernel("outer")})
    assert [(each["launcher"], bool(each["launch_error"])) for each in instances()] == [
        (None, True),
        ("vpto_launch_outer", False),
    ]
    assert f"inner has no launcher: {reason}" in Path("build/kernels.h").read_text()
    check_host_code()


def test_a_failed_build_keeps_the_previous_files(build):
    build({"k.py": IMPORT + kernel("k")})
    before = {path: path.read_bytes() for path in Path("build").glob("kernels.*")}
    build({"k.py": IMPORT + kernel("k", "y: pto.f32", body="missing()")}, status=1)
    assert ({path: path.read_bytes() for path in before}, len(before)) == (before, 3)


def test_the_signature_on_stdout(build):
    out = build({"k.py": IMPORT + kernel("k")}, "k.py", "--signature", "-").out
    assert json.loads(out)["instances"][0]["output"] == "k.ll"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--header", "k.py"], "--header k.py would overwrite the source"),
        (["--header", "."], "takes the path of a file"),
        (["--header", "./build/kernels.cpp"], "--header and --launcher would both write"),
        (["--kernel", "a", "--header", "a.ll"], "--header and the build would both write a.ll"),
        (["--kernel", "a", "--signature", "-", "-o", "-"], "--signature and -o would both write stdout"),
        (["--symbol", "mine"], "--symbol needs a single instance"),
        (["--kernel", "a", "--symbol", "a_mix_aiv"], "try `a_mix_aiv_kernel`"),
    ],
)
def test_conflicting_options_write_nothing(build, arguments, message):
    assert message in build({"k.py": IMPORT + kernel("a") + kernel("b")}, "k.py", *arguments, status=2).err
    assert [path.name for path in Path().iterdir()] == ["k.py"]


# Saves what ptoas gives it to compile, and writes a placeholder for the output.
FAKE_COMPILER = """\
#!/bin/sh
for argument; do
  [ "$previous" = -o ] && echo fake > "$argument"
  case $argument in *.cpp) cp "$argument" "$(mktemp '{saved}/XXXXXX.cpp')";; esac
  [ "$previous $argument" = "-x ir" ] && cat > "$(mktemp '{saved}/XXXXXX.ll')"
  previous=$argument
done
exit 0
"""
LLVM_TYPES = {
    "scalars": "i1 i8 i8 i16 i16 i32 i32 i64 i64 half bfloat float ptr",
    "buffers": "ptr ptr i64 float ptr i64 i64 i64",
    "cube": "ptr i32",
    "f_mix_aiv_kernel": "half",
}


@pytest.mark.parametrize(
    "ptoas",
    [
        pytest.param(REAL_PTOAS, marks=needs_ptoas, id="0.49"),
        pytest.param(REAL_PTOAS_060, marks=needs_ptoas_060, id="0.60"),
    ],
)
@pytest.mark.parametrize("cann", ["8.5.0", "9.0.0"])  # The version selects ptoas's LLVM emitter.
def test_the_launcher_agrees_with_the_real_ptoas(build, tmp_path, monkeypatch, ptoas, cann):
    home, saved = Path(fake_cann(tmp_path / "cann")), tmp_path / "saved"
    for folder in (saved, home / "compiler"):
        folder.mkdir(exist_ok=True)
    for name in ("bin/bisheng", "bin/ld.lld", "tools/bisheng_compiler/bin/bisheng"):
        (home / name).write_text(FAKE_COMPILER.format(saved=saved))
        (home / name).chmod(0o755)
    (home / "compiler/version.info").write_text(f"Version={cann}\n")
    monkeypatch.setenv("ASCEND_HOME_PATH", str(home))
    build({"k.py": KERNELS, "n.py": named_kernels(["f_mix_aiv"])}, ".", "--emit", "object", "--ptoas", ptoas)

    llvm = "".join(path.read_text() for path in saved.glob("*.ll"))
    defined = re.findall(r"^define void @([\w.]+)\((.*)\)", llvm, re.MULTILINE)
    types = {name: " ".join(each.split()[0] for each in arguments.split(", ")) for name, arguments in defined}
    assert types == {name + ("_mix_aic" if name == "cube" else "_mix_aiv"): LLVM_TYPES[name] for name in symbols()}

    # The link fails if a symbol is missing, and the compilation if a parameter's type differs.
    stubs = [word for path in saved.glob("*.cpp") for word in ("-include", str(path))]
    plain = "-D__global__=", "-D__gm__=", "-DAICORE=", "-Wno-unused-parameter"
    Path("configure.h").write_text('extern "C" void fake_configure(unsigned, void *) {}\n')
    flags = *fake_launch_flags(), *plain, *stubs, "-include", "configure.h", "-shared", "-fPIC", "-Wl,--no-undefined"
    execute("g++", *flags, "build/kernels.cpp", "-o", "libkernels.so")
