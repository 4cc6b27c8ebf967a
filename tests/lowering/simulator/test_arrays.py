"""Arrays as users have them: strided, aliased, in other libraries' tensors, and in files."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest

import tilelang_dsl as pto
from vpto_lowering.simulator import ArgumentError, SimulationError, read_arrays, run_module
from vpto_text import BF16, F8E4M3, F8E5M2, assert_same, noise

f32 = np.float32
T = pto.TypeVar("T")
GM_F32 = pto.ptr(pto.f32, pto.MemorySpace.GM)


@pto.vkernel(op="by_strides", dtypes=[(T, T)], advanced=True)
def by_strides(x: pto.TensorView, y: pto.TensorView):
    for row in range(x.shape[3]):
        for column in range(x.shape[4]):
            value = pto.load_scalar(x.as_ptr(), row * x.strides[3] + column * x.strides[4])
            pto.store_scalar(value, y.as_ptr(), row * y.strides[3] + column * y.strides[4])


@pto.vkernel(op="copy_bytes", dtypes=[(T, pto.i32, T)], advanced=True)
def copy_bytes(x: pto.TensorView, size: pto.i32, y: pto.TensorView):
    staged = pto.Tile((1, 256), x.element_type, pto.MemorySpace.UB)
    pto.mte_gm_ub(x.as_ptr(), staged.as_ptr(), 0, size, nburst=(1, 0, 0))
    pto.pipe_barrier(pto.PIPE.ALL)
    pto.mte_ub_gm(staged.as_ptr(), y.as_ptr(), size, nburst=(1, 0, 0))


@pto.vkernel(op="linear", advanced=True)
def linear(x: GM_F32, count: pto.i32, y: GM_F32):
    for at in range(count):
        pto.store_scalar(pto.load_scalar(x, at), y, at)


@pto.vkernel(op="strides_of", dtypes=[(pto.f32, pto.i32)], advanced=True)
def strides_of(x: pto.TensorView, y: pto.TensorView):
    pto.store_scalar(pto.i32(x.strides[3]), y.as_ptr(), 0)
    pto.store_scalar(pto.i32(x.strides[4]), y.as_ptr(), 1)


VIEWS = {
    "transposed": lambda base: base[:6, :4].T,
    "sliced": lambda base: base[1:9:2, 3:9],
    "reversed": lambda base: base[7:3:-1, 11::-2],
}


@pytest.mark.parametrize("source", [*VIEWS.values(), lambda base: np.broadcast_to(base[0, :6], (4, 6))])
@pytest.mark.parametrize("target", VIEWS.values(), ids=VIEWS)
def test_a_view_keeps_its_strides(source, target):
    x, base, expected = source(noise(f32, 10, 12)), np.ones((10, 12), f32), np.ones((10, 12), f32)
    target(expected)[...] = x
    assert by_strides.simulate(x=x, y=target(base)).diagnostics == []
    assert_same(base, expected)
    assert strides_of.simulate(x=x, y=np.zeros(2, np.int32))["y"].tolist() == [each // 4 for each in x.strides]


@pytest.mark.parametrize("strided", ["x", "y"])
def test_an_access_between_a_views_elements_is_out_of_bounds(strided):
    base = np.ones((4, 16), f32)
    arrays = {"x": noise(f32, 4, 8), "y": np.zeros((4, 8), f32), strided: base[:, :8]}
    with pytest.raises(SimulationError, match="out-of-bounds-access") as caught:
        copy_bytes.simulate(**arrays, size=128)
    assert f"`{strided}`" in caught.value.message
    assert base[:, 8:].all()


def test_a_pointer_gets_the_elements_in_row_major_order():
    x, base = noise(f32, 3, 5).T, np.zeros((5, 6), f32)
    linear.simulate(x=x, count=15, y=base[:, ::2])
    assert_same(base[:, ::2], x)
    assert not base[:, 1::2].any()


def test_swapped_read_only_and_unaligned_views_work():
    x = noise(f32, 4, 6)
    frozen, swapped, records = np.zeros((6, 4), f32).T, np.zeros((4, 12), ">f4")[:, ::2], np.zeros((4, 6), "f4,u1")
    frozen.flags.writeable = False
    for y in (frozen, swapped, records["f0"], np.broadcast_to(f32(0), (4, 6))):
        np.testing.assert_array_equal(by_strides.simulate(x=x.astype(">f4"), y=y)["y"], x)
        np.testing.assert_array_equal(y, x * y.flags.writeable)


def test_overlapping_arrays_alias_and_interleaved_ones_do_not():
    base = np.arange(8, dtype=f32)
    linear.simulate(x=base[:-1], count=7, y=base[1:])
    assert not base.any()
    base = np.arange(8, dtype=f32)
    by_strides.simulate(x=base[::2], y=base[1::2])
    assert base.tolist() == [0, 0, 2, 2, 4, 4, 6, 6]


@pto.vkernel(op="two_stores", dtypes=[(pto.f32, pto.f32, pto.f32)], advanced=True)
def two_stores(first: GM_F32, second: GM_F32, third: pto.TensorView):
    pto.store_scalar(pto.f32(1.0), first, 0)
    pto.store_scalar(pto.f32(2.0), second, 1)
    pto.store_scalar(pto.f32(3.0), third.as_ptr(), 2 * third.strides[4])


@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
def test_copying_an_array_back_keeps_what_other_arguments_wrote(dtype):
    base = np.zeros(8, dtype)
    two_stores.simulate(first=base[::2], second=base[:6:2], third=base[::2])
    assert base.tolist() == [1, 0, 2, 0, 3, 0, 0, 0]


def test_a_read_only_output_does_not_change_through_an_input_that_it_overlaps():
    base = np.arange(1, 5, dtype=f32)
    frozen = base[1:]
    frozen.flags.writeable = False
    assert linear.simulate(x=base[:-1], count=3, y=frozen)["y"].tolist() == [1, 1, 1]
    assert base.tolist() == [1, 2, 3, 4]


def test_a_masked_array_can_be_copied_for_a_pointer():
    x = noise(f32, 2, 4).T
    assert_same(linear.simulate(x=np.ma.masked_less(x, 0), count=8, y=np.zeros((4, 2), f32))["y"], x)


def test_options_may_be_numpy_integers():
    with pytest.raises(SimulationError, match=r"\(block 0, 3rd iteration"):
        linear.simulate(x=np.ones(2, f32), count=3, blocks=np.int64(2))


@pto.vkernel(op="leak", dtypes=[(pto.f32,)], advanced=True)
def leak(y: pto.TensorView):
    fresh = pto.Tile((1, 8), pto.f32, pto.MemorySpace.UB)
    pto.mte_ub_gm(fresh.as_ptr(), pto.addptr(y.as_ptr(), y.strides[3] + 2 * y.strides[4]), 4, nburst=(1, 0, 0))


@pytest.mark.parametrize("view", [*VIEWS.values(), lambda base: base])
def test_an_undefined_output_is_named_by_its_index(view):
    with pytest.raises(SimulationError, match=r"of `fresh` .* reaches `y\[1, 2\]`"):
        leak.simulate(y=view(np.zeros((10, 12), f32)))


class Tensor:
    """The part of `torch.Tensor` that the simulator uses."""

    layout = "torch.strided"

    def __init__(self, array, device="cpu"):
        self.array, self.shape, self.dtype = array, array.shape, f"torch.{array.dtype.name}"
        self.device = SimpleNamespace(type=device)

    def data_ptr(self):
        return self.array.ctypes.data

    def stride(self):
        return tuple(each // self.array.itemsize for each in self.array.strides)


@pytest.mark.parametrize("dtype", [f32, BF16, F8E4M3, F8E5M2, np.int8])
def test_a_tensor_is_updated_in_place(dtype):
    x, y = noise(dtype, 32), np.zeros(32, dtype)
    run = copy_bytes.simulate(x=Tensor(x), size=Tensor(np.array(x.nbytes)), y=Tensor(y))
    assert_same(y, x)
    assert_same(run["y"], x)


def test_a_tensor_keeps_its_strides_and_must_be_on_the_cpu():
    x, y = noise(f32, 6, 4).T, np.zeros((4, 12), f32)[:, 1::2]
    by_strides.simulate(x=Tensor(x), y=Tensor(y))
    assert_same(y, x)
    with pytest.raises(ArgumentError, match=r"`x`: .* pass `\.cpu\(\)`"):
        by_strides.simulate(x=Tensor(x, "npu"))


def test_dlpack_is_accepted():
    x = noise(f32, 6, 4).T
    exporter = type("Exporter", (), {"__dlpack__": x.__dlpack__, "__dlpack_device__": x.__dlpack_device__})
    assert_same(by_strides.simulate(x=exporter())["y"], x)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("dtype", [F8E5M2, F8E4M3, BF16])
def test_numpy_saves_every_float_type_readably(tmp_path, save, dtype):
    x = np.asfortranarray(noise(dtype, 4, 8))
    save(tmp_path / "in.npz", x=x, scalar=x[0, 0])
    arrays = read_arrays(tmp_path / "in.npz")
    assert_same(arrays["x"].view(dtype), x)
    assert arrays["scalar"].view(dtype) == x[0, 0]


@pytest.mark.parametrize("type_", ["!pto.vreg<64xf32>", "memref<64xf32>", "!pto.align", "vector<4xf32>"])
def test_a_parameter_that_cannot_be_passed_is_rejected_by_name(type_):
    with pytest.raises(ArgumentError, match="`odd` has type"):
        run_module(f"func.func @k(%n: i32, %odd: {type_}) {{ return }}")


def test_errors_and_runs_survive_pickling():
    with pytest.raises(SimulationError) as caught:
        linear.simulate(x=np.ones(2, f32), count=3, y=np.zeros(4, f32))
    error, copy = caught.value, pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy), copy.code, copy.line) == (SimulationError, str(error), error.code, error.line)
    assert copy.run["y"].tolist() == [1, 1, 0, 0]
    assert copy.run.diagnostics == error.run.diagnostics
    with pytest.raises(ArgumentError) as rejected:
        linear.simulate(z=1)
    copy = pickle.loads(pickle.dumps(rejected.value))
    assert (type(copy), str(copy)) == (ArgumentError, str(rejected.value))
