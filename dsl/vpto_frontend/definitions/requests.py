"""A request from ptoas to expand a tile op, and the instance that it implies for a kernel."""

from typing import Any, NamedTuple

from vpto_frontend.definitions.instances import parse_json, tile_specialization
from vpto_frontend.definitions.model import Instance, KernelDefinition
from vpto_frontend.diagnostics import show_value
from vpto_frontend.language import DTYPES, MemorySpace, ScalarType, TileSpecialization, ViewConfig

# The kinds of parameter that take each kind of operand.
_PARAMETERS = {
    "tile": ("tile",),
    "view": ("tensorview", "partition_tensor_view"),
    "vector": ("vector", "scalar"),
    "scalar": ("scalar",),
}


class OperandSpec(NamedTuple):
    kind: str
    dtype: ScalarType
    tile: TileSpecialization | None
    # The attributes that constraints can read, without their `argN_` prefix.
    properties: dict[str, object]


class ExpansionRequest(NamedTuple):
    target: str
    op: str
    operands: list[OperandSpec]
    attributes: dict[str, object]

    def instance(self, definition: KernelDefinition) -> Instance | None:
        """Bind the operands to the parameters by position. Returns None if their number or kinds differ."""
        if len(definition.parameters) != len(self.operands):
            return None
        pairs = list(zip(definition.parameters, self.operands, strict=True))
        if any(parameter.kind not in _PARAMETERS[operand.kind] for parameter, operand in pairs):
            return None
        tiles = dict(sorted((parameter.name, operand.tile) for parameter, operand in pairs if operand.tile))
        attributes = {
            f"arg{index}_{name}": value
            for index, operand in enumerate(self.operands)
            for name, value in {"kind": operand.kind, "dtype": operand.dtype, **operand.properties}.items()
            if value is not None
        } | self.attributes
        return Instance(self.op, tuple(operand.dtype for operand in self.operands), tiles, attributes)


def read_request(target: str, op: str, operand_specs: str, context_attrs: str) -> ExpansionRequest:
    """Parse a request from the text of its command-line flags. Raises ValueError if it is malformed."""
    specs = parse_json(operand_specs, "--operand-specs")
    attributes = parse_json(context_attrs or "{}", "--context-attrs")
    if not (isinstance(specs, list) and specs):
        raise ValueError(f"expected a JSON array of one operand or more for --operand-specs, found {show_value(specs)}")
    if not isinstance(attributes, dict):
        raise ValueError(f"expected a JSON object for --context-attrs, found {show_value(attributes)}")
    operands = []
    for index, spec in enumerate(specs):
        try:
            operands.append(read_operand(spec))
        except (TypeError, ValueError) as error:
            raise ValueError(f"operand {index} of --operand-specs: {error}") from None
    return ExpansionRequest(target, op, operands, attributes)


def read_operand(spec: object) -> OperandSpec:
    if not isinstance(spec, dict):
        raise ValueError(f"expected an object, found {show_value(spec)}")
    for field, known in (("kind", _PARAMETERS), ("dtype", DTYPES)):
        if str(spec.get(field)) not in known:
            raise ValueError(f"expected a {field} ({', '.join(known)}), found {show_value(spec.get(field))}")
    kind, dtype = spec["kind"], DTYPES[spec["dtype"]]
    if kind == "scalar":
        return OperandSpec(kind, dtype, None, {"value": None if spec.get("value") is None else int(spec["value"])})
    shape = _extents(spec, "shape")
    properties: dict[str, object] = {"shape": shape, "rank": len(shape)}
    tile = tile_specialization(spec) if kind == "tile" else None
    if tile:
        properties |= {"memory_space": tile.memory_space.value, "valid_shape": tile.valid_shape or shape}
        properties["config"] = tile.config
    elif kind == "view":
        properties["memory_space"] = MemorySpace(spec.get("memory_space", "gm")).value
        properties["strides"] = _extents(spec, "strides") if spec.get("strides") else None
        properties["config"] = None if spec.get("config") is None else ViewConfig.from_mapping(spec["config"])
    return OperandSpec(kind, dtype, tile, properties)


def _extents(spec: dict[str, Any], field: str) -> tuple[int | None, ...]:
    extents = spec.get(field)
    if not (isinstance(extents, list) and extents and all(each is None or type(each) is int for each in extents)):
        raise ValueError(f"expected integers or nulls for `{field}`, found {show_value(extents)}")
    return tuple(extents)
