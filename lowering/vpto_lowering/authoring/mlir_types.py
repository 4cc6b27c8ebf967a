"""Construction of MLIR types and attributes from the front end's objects."""

from __future__ import annotations

from vpto_frontend.hir import Attribute, EnumAttr, Type
from vpto_frontend.language import i32, is_float
from vpto_lowering.authoring.formatting import format_attribute, format_type
from vpto_lowering.authoring.plan import NumberAttr
from vpto_native import ir


class TypeCache(dict[Type, ir.Type]):
    """The types of one context. A type is constructed when it is first looked up."""

    def __init__(self, context: ir.Context) -> None:
        self.context = context

    def __missing__(self, type_: Type) -> ir.Type:
        built = self[type_] = ir.Type.parse(format_type(type_), self.context)
        return built


def build_attribute(value: Attribute | NumberAttr, types: TypeCache) -> ir.Attribute:
    context = types.context
    match value:
        case NumberAttr(number, dtype) if is_float(dtype):
            return ir.FloatAttr.get(types[dtype], number, ir.Location.unknown(context))
        case NumberAttr(number, dtype):
            return ir.IntegerAttr.get(types[dtype], int(number))
        case EnumAttr():
            return ir.Attribute.parse(format_attribute(value), context)
        case str():
            return ir.StringAttr.get(value.encode("utf-8", "replace"), context)
        case bool():
            return ir.BoolAttr.get(value, context)
        case int():
            return ir.IntegerAttr.get(types[i32], value)
    return ir.UnitAttr.get(context)
