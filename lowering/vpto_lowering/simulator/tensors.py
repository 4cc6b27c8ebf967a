"""Views other libraries' tensors as NumPy arrays, without copying them or importing those libraries."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vpto_lowering.simulator.formats import Array, dtype_named
from vpto_lowering.simulator.memory import bytes_at
from vpto_lowering.simulator.parameters import ArgumentError

# Each element is a byte that holds two numbers, which NumPy has no type for.
_PACKED_TYPES = {"float4_e2m1fn_x2": "uint8"}


def as_arrays(arguments: Mapping[str, object]) -> dict[str, object]:
    """Replace each tensor with an array that shares its memory."""
    return {name: _as_array(name, value) for name, value in arguments.items()}


def _as_array(name: str, value: Any) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value
    try:
        # PyTorch exports neither bf16 and float8 tensors to NumPy, nor those that require a gradient.
        if hasattr(value, "data_ptr"):
            return _from_torch(value)
        if hasattr(value, "__dlpack__"):
            return np.from_dlpack(value)
        return np.asarray(value) if hasattr(value, "__array__") or hasattr(value, "__array_interface__") else value
    except (TypeError, ValueError, RuntimeError, BufferError) as error:
        raise ArgumentError(f"`{name}`: cannot use this `{type(value).__name__}` as an array: {error}") from None


def _from_torch(tensor: Any) -> Array:
    if tensor.device.type != "cpu":
        raise ValueError(f"it is on the device `{tensor.device}`; pass `.cpu()`")
    if str(getattr(tensor, "layout", "torch.strided")) != "torch.strided":
        raise ValueError("it is sparse; pass `.to_dense()`")
    if hasattr(tensor, "is_neg") and tensor.is_neg():
        raise ValueError("its negation is deferred; pass `.resolve_neg()`")
    type_name = str(tensor.dtype).removeprefix("torch.")
    dtype = dtype_named(_PACKED_TYPES.get(type_name, type_name))
    shape, strides = tuple(tensor.shape), [stride * dtype.itemsize for stride in tensor.stride()]
    if not all(shape):
        return np.empty(shape, dtype)
    if not tensor.data_ptr():
        raise ValueError("it has no data")
    size = sum((extent - 1) * stride for extent, stride in zip(shape, strides, strict=True)) + dtype.itemsize
    return np.ndarray(shape, dtype, bytes_at(tensor.data_ptr(), size, tensor, writable=True), strides=strides)
