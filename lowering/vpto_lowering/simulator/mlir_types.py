"""Reads MLIR types as the language's element types and memory spaces."""

from typing import Literal, NamedTuple

from vpto_lowering.simulator.formats import DTYPES
from vpto_native import ir
from vpto_native.dialects import pto

# The language's name for each address space.
MEMORY_SPACES: dict[int, str] = {
    pto.AddressSpace.Zero: "GM",
    pto.AddressSpace.GM: "GM",
    pto.AddressSpace.UB: "UB",
    pto.AddressSpace.L1: "MAT",
    pto.AddressSpace.L0A: "LEFT",
    pto.AddressSpace.L0B: "RIGHT",
    pto.AddressSpace.L0C: "ACC",
    pto.AddressSpace.Bias: "BIAS",
    pto.AddressSpace.Scaling: "SCALING",
}
# The language's name for each element type other than the integers.
_ELEMENT_NAMES: dict[type, str] = {
    ir.IndexType: "index",
    ir.F16Type: "f16",
    ir.BF16Type: "bf16",
    ir.F32Type: "f32",
    ir.F64Type: "f64",
    ir.Float8E4M3Type: "f8e4m3",
    ir.Float8E4M3FNType: "f8e4m3",
    ir.Float8E5M2Type: "f8e5m2",
    pto.HiF8Type: "hif8",
    pto.F4E1M2x2Type: "f4e1m2x2",
    pto.F4E2M1x2Type: "f4e2m1x2",
}


class Type(NamedTuple):
    kind: Literal["scalar", "vector", "mask", "pointer", "align", "other"]
    # The language's name for it, such as "f32" or "index". For a mask, the integer type as wide as its lanes.
    element: str = ""
    space: str = ""


def element_name(type_: ir.Type) -> str:
    """Return the language's name for an element type, which is also its key in `DTYPES`."""
    if isinstance(type_, ir.IntegerType):
        return f"{'si' if type_.is_signed else 'ui' if type_.is_unsigned else 'i'}{type_.width}"
    # The rest are `!pto.f8E8M0`, which has no class in the bindings, and types that are not simulated.
    return _ELEMENT_NAMES.get(type(type_)) or str(type_).removeprefix("!pto.").lower()


def read_type(type_: ir.Type) -> Type:
    if isinstance(type_, pto.VRegType):
        return Type("vector", element_name(type_.element_type))
    if isinstance(type_, pto.MaskType):
        return Type("mask", f"i{type_.lane_bits}")
    if isinstance(type_, pto.PtrType):
        return Type("pointer", element_name(type_.element_type), MEMORY_SPACES[type_.space])
    if isinstance(type_, pto.AlignType):
        return Type("align")
    is_scalar = isinstance(type_, ir.IntegerType | ir.FloatType) or element_name(type_) in DTYPES
    return Type("scalar", element_name(type_)) if is_scalar else Type("other", str(type_))
