"""Decoding MLIR types for the simulator."""

import pytest

from vpto_lowering.simulator.mlir_types import read_type
from vpto_native import ir


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("index", ("scalar", "index", "")),
        ("i128", ("scalar", "i128", "")),
        ("ui16", ("scalar", "ui16", "")),
        ("f8E4M3", ("scalar", "f8e4m3", "")),
        ("!pto.f8E8M0", ("scalar", "f8e8m0", "")),
        ("!pto.hif8", ("scalar", "hif8", "")),
        ("!pto.vreg<256xf8E4M3FN>", ("vector", "f8e4m3", "")),
        ("!pto.vreg<256x!pto.f4E2M1x2>", ("vector", "f4e2m1x2", "")),
        ("!pto.mask<b16>", ("mask", "i16", "")),
        ("!pto.align", ("align", "", "")),
        ("!pto.ptr<si8>", ("pointer", "si8", "GM")),
        ("!pto.ptr<bf16, l0b>", ("pointer", "bf16", "RIGHT")),
        ("memref<4xf32>", ("other", "memref<4xf32>", "")),
    ],
)
def test_read_type(text, expected):
    assert read_type(ir.Type.parse(text, ir.Context())) == expected
