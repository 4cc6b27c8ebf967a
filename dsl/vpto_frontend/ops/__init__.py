"""The op table: every call that a kernel can make."""

from pathlib import Path

from vpto_frontend.ops.families import (
    arithmetic,
    conversion,
    cube,
    dma,
    lanes,
    language,
    loads,
    masks,
    pointers,
    sorting,
    stores,
    sync,
    writeback,
)
from vpto_frontend.ops.families.conversion import conversion_options
from vpto_frontend.ops.families.tiles import check_config
from vpto_frontend.ops.operands import memory, options, registers, scalars
from vpto_frontend.ops.operands.memory import EXPECTED_SLICE, pointer_through_buffer
from vpto_frontend.ops.operands.options import ANYTHING, BoolOption, DType, EnumOption
from vpto_frontend.ops.operands.scalars import Bool, OneOf
from vpto_frontend.ops.schema import Call, Op, OperandConstraint, Overload, Param, parameter_text, signature
from vpto_frontend.ops.unavailable import UNAVAILABLE

__all__ = [
    "ANYTHING",
    "COMPOSED_SOURCE",
    "EXPECTED_SLICE",
    "FAMILIES",
    "METHODS",
    "OPS",
    "UNAVAILABLE",
    "Bool",
    "BoolOption",
    "Call",
    "DType",
    "EnumOption",
    "OneOf",
    "Op",
    "OperandConstraint",
    "Overload",
    "Param",
    "check_config",
    "conversion_options",
    "memory",
    "options",
    "parameter_text",
    "pointer_through_buffer",
    "registers",
    "scalars",
    "signature",
]

FAMILIES = {
    "Compile time and structure": language.LANGUAGE,
    "Masks": masks.MASKS,
    "Loads": loads.LOADS,
    "Stores": stores.STORES,
    "Arithmetic": arithmetic.ARITHMETIC,
    "Comparison": arithmetic.COMPARISON,
    "Reduction": arithmetic.REDUCTION,
    "Conversion": conversion.CONVERSION,
    "Filling and rearranging": lanes.LANES,
    "Sorting": sorting.SORTING,
    "Pointers and scalars": pointers.POINTERS,
    "Copies": dma.DMA,
    "Synchronisation": sync.SYNC,
    "Cube": cube.CUBE,
    "Cube write-back": writeback.WRITE_BACK,
}
OPS = {op.name: op for family in FAMILIES.values() for op in family}
METHODS = {op.name: op for op in language.METHODS}
COMPOSED_SOURCE = Path(__file__).with_name("composed.py")
