"""The types that an instance gives to a kernel's parameters."""

from vpto_frontend import language
from vpto_frontend.analysis.frame import Frame
from vpto_frontend.analysis.summary import parameters_of
from vpto_frontend.definitions import UNKNOWN, Instance, KernelDefinition, OperandType, Parameter
from vpto_frontend.hir import Operand, SemanticError, TileType, Type, Value, ViewType
from vpto_frontend.language import MaskType, PointerType, ScalarType, TileSpecialization, VectorType
from vpto_frontend.ops import check_config


def parameter_operands(frame: Frame, definition: KernelDefinition, instance: Instance) -> dict[str, Operand]:
    nodes = {node.arg: node for node in parameters_of(definition.source.node)}
    operands: dict[str, Operand] = {}
    for at, parameter in enumerate(definition.parameters):
        bound, node = instance.dtypes[at] if at < len(instance.dtypes) else None, nodes[parameter.name]
        try:
            type_ = _type(parameter, bound, instance.tiles.get(parameter.name))
            value = None if type_ is None else Value.named(type_, node.arg, frame.span(node))
            operands[parameter.name] = frame.intern(value) if value else UNKNOWN
        except SemanticError as error:
            operands[parameter.name] = frame.report_error(error, node)
    return operands


def _type(parameter: Parameter, bound: OperandType | None, tile: TileSpecialization | None) -> Type | None:
    annotation, dtype = parameter.annotation, bound if isinstance(bound, ScalarType) else language.UNKNOWN_DTYPE
    if isinstance(annotation, PointerType | VectorType | MaskType):
        return annotation
    match parameter.kind:
        case "tile":
            return _tile(dtype, tile) if tile else TileType(dtype)
        case "tensorview" | "partition_tensor_view":
            return ViewType(dtype, parameter.kind == "partition_tensor_view")
        case "mask":
            return bound if isinstance(bound, MaskType) else language.UNKNOWN_MASK
        case "scalar" if isinstance(bound, MaskType):
            return bound
        case "scalar":
            dtype = annotation if isinstance(annotation, ScalarType) else dtype
            if language.is_storage(dtype):
                raise SemanticError("element-type", f"there are no {dtype} scalars; pass a tile or a pointer")
            return dtype
    return None


def _tile(dtype: ScalarType, tile: TileSpecialization) -> TileType:
    config = tile.config or language.TileConfig()
    check_config(config)
    return TileType(dtype, tile.shape, tile.valid_shape or tile.shape, language.MemorySpace(tile.memory_space), config)
