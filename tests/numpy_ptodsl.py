"""Runs a PTODSL kernel as plain Python on NumPy arrays, to tell what each variable should hold before each line.

It has only the ops that the debugger's tests use. NaN stands for an element whose value is not specified.
"""

import contextlib
import copy
import sys
from types import SimpleNamespace

import numpy as np

LANES = 64


def _decorator(function=None, **_):
    return function or (lambda function: function)


def _alloc_tile(shape, dtype, valid_shape=None, addr=None):
    return np.full(valid_shape or shape, np.nan, dtype)


def _view(pointer, shape, strides):
    return np.lib.stride_tricks.as_strided(pointer, shape, [each * pointer.itemsize for each in strides])


def _partition(view, offsets, sizes):
    return view[tuple(slice(start, start + size) for start, size in zip(offsets, sizes, strict=True))]


def _mask(_dtype, count):
    return np.ones(LANES, bool) if count == "all" else (np.arange(LANES) < count, max(count - LANES, 0))


def _lanewise(function):
    return lambda *operands: np.where(operands[-1], function(*operands[:-1]), np.float32("nan"))


def _load_vector(memory, at=0):
    return np.concatenate([memory[at:], np.full(LANES, np.nan, memory.dtype)])[:LANES]


def _store_vector(vector, memory, *rest):
    *at, mask = rest
    memory[np.flatnonzero(mask) + sum(at)] = vector[mask]


_ARITHMETIC = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "adds": np.add, "muls": np.multiply}
pto = SimpleNamespace(
    **dict.fromkeys(("jit", "func", "tileop"), _decorator),
    **{f"v{name}": _lanewise(each) for name, each in {**_ARITHMETIC, "exp": np.exp, "abs": np.abs}.items()},
    tile=SimpleNamespace(
        **_ARITHMETIC,
        load=lambda view, tile, offsets=(0, 0): np.copyto(tile, _partition(view, offsets, tile.shape)),
        store=lambda tile, view, offsets=(0, 0): np.copyto(_partition(view, offsets, tile.shape), tile),
    ),
    ptr=lambda *_: None,
    Tile=None,
    MaskPattern=SimpleNamespace(ALL="all"),
    i32=int,
    index=int,
    f32=np.float32,
    const=lambda value, dtype=int: dtype(value),
    const_expr=bool,
    static_range=range,
    vecscope=contextlib.nullcontext,
    alloc_tile=_alloc_tile,
    make_tensor_view=_view,
    partition_view=_partition,
    make_mask=_mask,
    vlds=_load_vector,
    vsts=_store_vector,
    vdup=_lanewise(lambda value: value),
    vcmps=lambda vector, value, mask, _mode: (vector < value) & mask,
    vsel=lambda one, other, mask: np.where(mask, one, other),
    CmpMode=SimpleNamespace(LT=None),
)
scalar = SimpleNamespace(
    load=lambda array, at: array[at],
    store=lambda value, array, at: array.__setitem__(at, value),
    min=min,
    max=max,
    index_cast=lambda *arguments: arguments[-1],
)


def states_of(path, text, kernel, arguments):
    """Run a kernel. Return each line that it reached, with a copy of the variables there. `text` has no imports."""
    namespace, states = {"pto": pto, "scalar": scalar, "__name__": __name__}, []
    exec(compile(text, path, "exec"), namespace)

    def record(frame, event, _):
        if event == "line" and frame.f_code.co_filename == path:
            own = {name: each for name, each in frame.f_globals.items() if isinstance(each, int | float | list)}
            states.append((frame.f_lineno, copy.deepcopy(own | frame.f_locals)))
        return record

    previous = sys.gettrace()
    sys.settrace(record)
    try:
        namespace[kernel](**copy.deepcopy(arguments))
    finally:
        sys.settrace(previous)
    return states
