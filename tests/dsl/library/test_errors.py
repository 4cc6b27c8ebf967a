import pickle

import pytest

import tilelang_dsl as pto

TILE = {"shape": (8, 64), "memory_space": "ub"}
INVALID = """
    @pto.vkernel(op="a", dtypes=[(pto.f32,)])
    def kernel(x: pto.Tile):
        向量 = pto.vlds(x[0, 0:])
        和 = pto.vadd(向量, 向量, 12345)
        pto.vsts(向量, x[0, 0:], "all")
"""


@pytest.fixture
def error(load):
    kernel = load(INVALID).kernel.specialize(x=TILE)
    with pytest.raises(pto.TileLangFrontendError) as caught:
        kernel.mlir_text()
    return caught.value


def test_a_type_error_waits_for_lowering_and_has_its_location(error):
    assert error.path.endswith("kernels_0.py")
    assert (error.line, error.column) == (5, error.source_line.index("12345") + 1)
    assert str(error).splitlines()[:3] == [
        f"{error.path}:5:{error.column}: {error.message} [{error.code}]",
        "    和 = pto.vadd(向量, 向量, 12345)",
        "                              ^^^^^",
    ]


def test_every_error_is_reported_at_once(error):
    assert [diagnostic.span.line for diagnostic in error.diagnostics] == [5, 6]
    assert f"{error.path}:6:" in str(error)


@pytest.mark.parametrize("handler", [ValueError, TypeError, NotImplementedError])
def test_handlers_written_for_upstream_catch_it(error, handler):
    assert isinstance(error, handler)


def test_errors_cross_processes(error):
    for original in (error, pto.TileLangFrontendError("a.py", 1, 2, "wrong")):
        copy = pickle.loads(pickle.dumps(original))
        assert (type(copy), str(copy), copy.column) == (type(original), str(original), original.column)


@pytest.mark.parametrize(
    ("tile", "words"),
    [
        (3, "TileSpecialization"),
        ({"shape": (8, 64)}, "memory_space"),
        (TILE | {"shape": ("rows", 64)}, "static shape"),
        (TILE | {"shape": (1, 2, 3)}, "one or two"),
        (TILE | {"memory_space": pto.MemorySpace.GM}, "memory space"),
        (TILE | {"valid_shape": (9, 64)}, "from 1 to 8"),
        (TILE | {"config": {"b_layout": "diagonal"}}, "BLayout"),
    ],
)
def test_a_bad_specialization_is_reported_on_its_parameter(load, tile, words):
    with pytest.raises(pto.TileLangFrontendError, match=words) as caught:
        load(INVALID).kernel.specialize(x=tile)
    assert (caught.value.line, caught.value.column) == (3, 12)


@pytest.mark.parametrize(
    ("statement", "config", "words"),
    [
        ("pass", {"s_fractal_size": 16}, "32, 512 or 1024"),
        ("pass", {"pad_value": pto.PadValue.custom_f32(1.5)}, "custom pad"),
        ("pto.Tile((16, 16), pto.f16, pto.MemorySpace.MAT, fractal_size=16)", {}, "32, 512 or 1024"),
        ("pto.tpl('absent', x)", {}, "no slot 'absent'"),
    ],
)
def test_these_wait_for_lowering(load, statement, config, words):
    module = load(f"\n@pto.vkernel(op='a', dtypes=[(pto.f32,)])\ndef kernel(x: pto.Tile):\n    {statement}\n")
    kernel = module.kernel.specialize(x=TILE | {"config": config})
    with pytest.raises(pto.TileLangFrontendError, match=words):
        kernel.mlir_text()


def test_every_tile_and_no_other_name_is_specialized(load):
    kernel = load(INVALID).kernel
    with pytest.raises(pto.TileLangFrontendError, match=r"specialize\(\) bindings for the tiles: x"):
        kernel.mlir_text()
    with pytest.raises(TypeError, match="`y` is not a tile parameter"):
        kernel.specialize(y=TILE)


def test_an_error_leaves_the_output_file_alone(load, tmp_path):
    output = tmp_path / "kernel.mlir"
    output.write_text("earlier")
    with pytest.raises(pto.TileLangFrontendError):
        load(INVALID).kernel.specialize(x=TILE).emit(output)
    assert output.read_text() == "earlier"


def test_the_first_argument_is_the_message_with_its_location():
    error = pickle.loads(pickle.dumps(pto.TileLangFrontendError("k.py", 3, 5, "wrong")))
    assert (error.args, str(error), error.line) == (("k.py:3:5: wrong",), "k.py:3:5: wrong", 3)
