"""`Grid`, against a reference that visits each element."""

import base64
import json
import math

import ml_dtypes
import numpy as np
import pytest

from vpto_lowering.simulator import ArgumentError, Grid


def window(grid, row=0, column=0, rows=512, columns=512, row_step=1, column_step=1):
    asked = {"row": row, "column": column, "rows": rows, "columns": columns}
    result = grid.describe(asked | {"rowStep": row_step, "columnStep": column_step})
    found = json.loads(json.dumps(result, allow_nan=False))["window"]
    shape = found["rows"], found["columns"]
    found["values"] = np.frombuffer(base64.b64decode(found["values"]), "<f4").reshape(shape)
    found["marks"] = np.frombuffer(base64.b64decode(found["marks"]), np.uint8).reshape(shape)
    return found


@pytest.mark.parametrize("seed", range(30))
def test_a_window_has_the_mean_and_the_marks_of_each_cell(seed, monkeypatch):
    monkeypatch.setattr("vpto_lowering.simulator.grids.CHUNK", 40)
    monkeypatch.setattr("vpto_lowering.simulator.elements.CHUNK", 40)
    random = np.random.default_rng(seed)
    shape = tuple(random.integers(1, 12, random.integers(2, 4)))
    array = random.integers(-9, 9, shape).astype(np.float16 if seed % 2 else np.float32)
    array[random.random(shape) < 0.1 * (seed % 3)] = random.choice([np.nan, np.inf])
    undefined, wrong = random.random((2, *shape)) < 0.1 * (seed % 5)
    inactive = random.random(shape) < 0.8
    grid = Grid("a", array, "f16" if seed % 2 else "f32", undefined, np.where(wrong, 99, array), inactive=inactive)
    row, column, down, across = map(int, (*random.integers(0, 3, 2), *random.integers(1, 6, 2)))
    found = window(grid, row, column, 7, 7, down, across)

    array, undefined, wrong, inactive = (
        each.reshape(-1, shape[-1]) for each in (array, undefined, wrong | undefined, inactive)
    )
    starts = range(row, len(array), down)[:7], range(column, shape[-1], across)[:7]
    assert (found["rows"], found["columns"]) == tuple(map(len, starts))
    for i, j in np.ndindex(found["rows"], found["columns"]):
        cell = np.s_[starts[0][i] : starts[0][i] + down, starts[1][j] : starts[1][j] + across]
        defined = array[cell][~undefined[cell]].tolist()
        finite = list(filter(math.isfinite, defined))
        assert found["values"][i, j] == pytest.approx(sum(finite) / len(finite) if finite else np.nan, nan_ok=True)
        marks = wrong[cell].any(), undefined[cell].any(), finite != defined, inactive[cell].all()
        assert found["marks"][i, j] == sum(int(mark) << bit for bit, mark in enumerate(marks))
    result, finite = grid.describe(), array[np.isfinite(array) & ~undefined].tolist()
    assert (result["min"], result["max"]) == (min(finite, default=None), max(finite, default=None))
    assert (result["mismatches"], result["undefined"]) == (wrong.sum(), undefined.sum())
    assert result["firstMismatch"] == next(iter(np.argwhere(wrong).tolist()), None)


@pytest.mark.parametrize(
    ("array", "element", "text"),
    [
        (np.array([2**63 - 1, -(2**63)]), "i64", ["9223372036854775807", "-9223372036854775808"]),
        (np.array([2**64 - 1], np.uint64), "ui64", ["18446744073709551615"]),
        (np.array([0.1, 3, -0.0, 1e20, np.nan, -np.inf], ">f4"), "f32", ["0.1", "3", "-0", "1e+20", "nan", "-inf"]),
        (np.array([0.1, 65504], np.float16), "f16", ["0.1", "65504"]),
        (np.array([0.1, 12352], ml_dtypes.bfloat16), "bf16", ["0.1", "12352"]),
        (np.array([1.5], ml_dtypes.bfloat16).view("V2"), "bf16", ["1.5"]),
        (np.array([1.5, -448], ml_dtypes.float8_e4m3fn).view("V1"), "f8e4m3", ["1.5", "-448"]),
        (np.array([1.5], ml_dtypes.float8_e5m2), "f8e5m2", ["1.5"]),
        (np.array([1.5], ml_dtypes.float8_e5m2).view(np.uint8), "f8e5m2", ["1.5"]),
        (np.array([0x21], np.uint8), "f4e2m1x2", ["33"]),
        (np.array([True, False]), "i1", ["1", "0"]),
        (np.array(2.5, np.float32), "f32", ["2.5"]),
    ],
)
def test_the_text_is_exact(array, element, text):
    found = window(Grid("a", array, element, expected=array))
    assert (found["rows"], found["text"], found["expected"]) == (1, text, text)
    assert not (found["marks"] & 1).any()


@pytest.mark.parametrize(("shape", "size"), [((0,), (1, 0)), ((0, 4), (0, 4)), ((2, 0, 3), (0, 3))])
def test_an_empty_array(shape, size):
    grid = Grid("a", np.zeros(shape, np.float32), "f32", np.zeros(shape, bool), np.zeros(shape))
    result = grid.describe()
    assert (result["rows"], result["columns"], result["min"], result["firstMismatch"]) == (*size, None, None)
    assert window(grid)["text"] == []


def test_a_window_is_clipped_and_has_text_only_when_it_is_small():
    grid = Grid("a", np.ones((600, 600), np.int8), "i8")
    assert window(grid, rows=10**6)["values"].shape == (512, 512)
    assert window(grid, row=10**30)["values"].shape == (0, 512)
    assert window(grid, row_step=10**30, column_step=10**30)["values"].tolist() == [[1]]
    assert ["text" in window(grid, rows=rows, columns=128) for rows in (64, 65)] == [True, False]


@pytest.mark.parametrize("bad", [[], {"row": -1}, {"rowStep": 0}, {"columns": 1.5}, {"rows": None}])
def test_a_malformed_window_is_rejected(bad):
    with pytest.raises(ArgumentError, match="`window"):
        Grid("a", np.ones(4), "f64").describe(bad)
