"""The op table: every call that a kernel can make."""

from pathlib import Path

from vpto_frontend.ops.documentation import diagram_of, meaning_of
from vpto_frontend.ops.families import (
    arithmetic, buffer, compile_time, conversion, cube_load, dma, load, mask, matmul, permute, reduction, scope, sort,
    store, sync, system, unaligned, writeback,
)  # fmt: skip
from vpto_frontend.ops.operands import events, memory, options, registers, scalars
from vpto_frontend.ops.operands.memory import EXPECTED_SLICE, pointer_through_buffer
from vpto_frontend.ops.operands.options import ANYTHING, BoolOption, DType, EnumOption
from vpto_frontend.ops.operands.scalars import Bool, Group, OneOf
from vpto_frontend.ops.schema import Call, Op, OperandConstraint, Overload, Param, parameter_text, signature
from vpto_frontend.ops.tiles import check_config, layout_of
from vpto_frontend.ops.unavailable import UNAVAILABLE

__all__ = [
    "ANYTHING", "COMPOSED_SOURCE", "EXPECTED_SLICE", "FAMILIES", "METHODS", "OPS", "UNAVAILABLE", "Bool", "BoolOption",
    "Call", "DType", "EnumOption", "Group", "OneOf", "Op", "OperandConstraint", "Overload", "Param", "check_config",
    "diagram_of", "events", "layout_of", "meaning_of", "memory", "options", "parameter_text", "pointer_through_buffer",
    "registers", "scalars", "signature",
]  # fmt: skip

FAMILIES = {
    "Compile time": compile_time.COMPILE_TIME,
    "Scopes": scope.SCOPE,
    "Masks": mask.MASK,
    "Loads": load.LOAD,
    "Stores": store.STORE,
    "Unaligned loads and stores": unaligned.UNALIGNED,
    "Arithmetic and comparison": arithmetic.ARITHMETIC,
    "Reduction": reduction.REDUCTION,
    "Conversion": conversion.CONVERSION,
    "Filling and permuting": permute.PERMUTE,
    "Sorting": sort.SORT,
    "Tiles, pointers and scalar accesses": buffer.BUFFER,
    "DMA": dma.DMA,
    "Cube loads": cube_load.CUBE_LOAD,
    "Matrix multiplication": matmul.MATMUL,
    "Cube writeback": writeback.WRITEBACK,
    "Synchronisation": sync.SYNC,
    "System": system.SYSTEM,
}
OPS = {op.name: op for family in FAMILIES.values() for op in family}
METHODS = {op.name: op for op in compile_time.METHODS}
COMPOSED_SOURCE = Path(__file__).with_name("composed.py")
