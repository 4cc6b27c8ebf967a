"""Construction of MLIR types and attributes from the front end's objects."""

from collections.abc import Callable
from enum import IntEnum

from vpto_frontend.hir import Attribute, BufferType, EnumAttr, TileType, Type, ViewType
from vpto_frontend.language import AlignType, MaskType, ScalarType, VectorType, VRegType, bit_width, i32, is_float
from vpto_lowering.authoring.plan import NumberAttr, address_space, as_matrix
from vpto_native import ir
from vpto_native.dialects import pto

_FLOATS: dict[str, Callable[[ir.Context], ir.Type]] = {
    "f16": ir.F16Type.get,
    "bf16": ir.BF16Type.get,
    "f32": ir.F32Type.get,
    "f8e4m3": ir.Float8E4M3FNType.get,
    "f8e5m2": ir.Float8E5M2Type.get,
    "hif8": pto.HiF8Type.get,
    "f4e1m2x2": pto.F4E1M2x2Type.get,
    "f4e2m1x2": pto.F4E2M1x2Type.get,
}
_INTEGERS = {"i": ir.IntegerType.get_signless, "s": ir.IntegerType.get_signed, "u": ir.IntegerType.get_unsigned}


def _case(enum: type[IntEnum], keyword: str) -> int:
    return next(case for case in enum if str(case) == keyword)


class TypeCache(dict[Type, ir.Type]):
    """The types of one context. A type is constructed when it is first looked up."""

    def __init__(self, context: ir.Context) -> None:
        self.context = context

    def __missing__(self, type_: Type) -> ir.Type:
        built = self[type_] = self._construct(type_)
        return built

    def _construct(self, type_: Type) -> ir.Type:
        context = self.context
        match type_:
            case ScalarType(name="index"):
                return ir.IndexType.get(context)
            case ScalarType(name=name):
                return _FLOATS[name](context) if name in _FLOATS else _INTEGERS[name[0]](bit_width(type_), context)
            case MaskType():
                return pto.MaskType.get(int(type_.granularity.removeprefix("b")), context)
            case AlignType():
                return pto.AlignType.get(context)
        element, location = self[type_.element_dtype], ir.Location.unknown(context)
        match type_:
            case VRegType():
                return pto.VRegType.get(type_.lanes, element)
            case VectorType():
                return ir.VectorType.get(list(type_.shape), element, loc=location)
            case ViewType():
                return (pto.PartitionViewType if type_.partition else pto.TensorViewType).get(type_.extents, element)
        space = address_space(type_.memory_space)
        match type_:
            case BufferType(shape=shape):
                size, stride = ir.ShapedType.get_dynamic_size(), ir.ShapedType.get_dynamic_stride_or_offset()
                layout = None if shape else ir.StridedLayoutAttr.get(stride, [stride, stride], context)
                memory = pto.enum_attr("address_space", space, context)
                return ir.MemRefType.get(list(shape or (size, size)), element, layout, memory, location)
            case TileType(by_address=False, config=config):
                return pto.TileBufType.get(
                    shape=as_matrix(type_.shape),
                    element_type=element,
                    valid_shape=as_matrix(type_.valid_shape),
                    space=_case(pto.AddressSpace, space),
                    block_layout=_case(pto.BlockLayout, config.b_layout.value),
                    box_layout=_case(pto.BoxLayout, config.s_layout.value),
                    fractal_bytes=config.s_fractal_size,
                    pad=config.pad_value.encoded,
                    compact=_case(pto.CompactMode, config.compact_mode.value),
                )
        return pto.PtrType.get(element, _case(pto.AddressSpace, space))


def build_attribute(value: Attribute | NumberAttr, types: TypeCache) -> ir.Attribute:
    context = types.context
    match value:
        case NumberAttr(number, dtype) if is_float(dtype):
            return ir.FloatAttr.get(types[dtype], number, ir.Location.unknown(context))
        case NumberAttr(number, dtype):
            return ir.IntegerAttr.get(types[dtype], int(number))
        case EnumAttr(enum, case):
            return pto.enum_attr(enum, case, context)
        case str():
            return ir.StringAttr.get(value.encode("utf-8", "replace"), context)
        case bool():
            return ir.BoolAttr.get(value, context)
        case int():
            return ir.IntegerAttr.get(types[i32], value)
    return ir.UnitAttr.get(context)
