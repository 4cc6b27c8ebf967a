"""The typed IR that analysis produces: values in SSA form, and the nodes that compute them."""

from vpto_frontend.hir import bounds
from vpto_frontend.hir.arithmetic import (
    binary, check_64_bits, index_arithmetic, invert, negate, require_scalar, to_bool,
)  # fmt: skip
from vpto_frontend.hir.conversions import checked_literal, coerce, convert, explicit_cast, to_index
from vpto_frontend.hir.emitter import Emitter
from vpto_frontend.hir.errors import (
    A_CONSTANT, SemanticError, describe, describe_pair, describe_type, mismatch_facts, type_facts,
)  # fmt: skip
from vpto_frontend.hir.lossy import check_narrowing
from vpto_frontend.hir.nodes import (
    Attribute, Binary, Branch, Convert, EnumAttr, Function, Hole, Instruction, Loop, Marker, Node, ProcedureCall,
    Region, Section, StopKind, Subview, VectorScope, walk,
)  # fmt: skip
from vpto_frontend.hir.types import BufferType, TileType, Type, ViewType, format_shape, is_concrete, may_equal
from vpto_frontend.hir.values import (
    BoundMethod, Bounds, Constant, ConstexprValue, EventNumber, Extents, Operand, TileAttribute, TileSlice, Value,
    constant_value, is_fully_known, literal, map_values, scalar_type, values_in,
)  # fmt: skip

__all__ = [
    "A_CONSTANT", "Attribute", "Binary", "BoundMethod", "Bounds", "Branch", "BufferType", "Constant", "ConstexprValue",
    "Convert", "Emitter", "EnumAttr", "EventNumber", "Extents", "Function", "Hole", "Instruction", "Loop", "Marker",
    "Node", "Operand", "ProcedureCall", "Region", "Section", "SemanticError", "StopKind", "Subview", "TileAttribute",
    "TileSlice", "TileType", "Type", "Value", "VectorScope", "ViewType", "binary", "bounds", "check_64_bits",
    "check_narrowing", "checked_literal", "coerce", "constant_value", "convert", "describe", "describe_pair",
    "describe_type", "explicit_cast", "format_shape", "index_arithmetic", "invert", "is_concrete", "is_fully_known",
    "literal", "map_values", "may_equal", "mismatch_facts", "negate", "require_scalar", "scalar_type", "to_bool",
    "to_index", "type_facts", "values_in", "walk",
]  # fmt: skip
