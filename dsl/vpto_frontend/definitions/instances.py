"""Instances as users give them: tile specializations, and the JSON form `{op, dtypes, tiles, context_attrs}`."""

import json
from collections.abc import Collection, Mapping
from enum import Enum

from vpto_frontend.definitions.model import Instance, KernelDefinition, OperandType, Origin
from vpto_frontend.definitions.signatures import (
    OPERAND_TYPES,
    format_signature,
    match_op,
    match_signature,
    usable_signatures,
)
from vpto_frontend.diagnostics import closest_matches, show_value
from vpto_frontend.language import MemorySpace, PadValue, TileConfig, TileSpecialization, ViewConfig

_FIELDS = ("op", "dtypes", "tiles", "context_attrs")
# In a list of instances, these fields say which kernel each is for.
_LABELS = ("name", "kernel")
_TILE_FIELDS = ("shape", "memory_space", "config", "valid_shape")
_TILE_SPACES = {space.value: space for space in MemorySpace if space is not MemorySpace.GM}
_LARGEST_EXTENT = (1 << 31) - 1


class InstanceError(ValueError):
    """An instance is malformed, or does not fit its kernel."""


def tile_specialization(given: object) -> TileSpecialization:
    """Validate and normalise a `TileSpecialization`, or a dict of its fields."""
    fields = vars(given) if isinstance(given, TileSpecialization) else given
    if not isinstance(fields, Mapping):
        raise InstanceError(f"expected a TileSpecialization or a dict of its fields, found {show_value(given)}")
    if missing := [name for name in ("shape", "memory_space") if name not in fields]:
        raise InstanceError(f"a tile needs a `{missing[0]}`")
    shape, space = fields["shape"], fields["memory_space"]
    if not isinstance(shape, list | tuple) or len(shape) not in (1, 2):
        raise InstanceError(f"expected a shape of one or two extents, found {show_value(shape)}")
    if not all(map(_is_extent, shape)):
        raise InstanceError(f"expected a static shape of positive integers, found {show_value(shape)}")
    space = _one_of(_TILE_SPACES, space.strip().lower() if isinstance(space, str) else space, "a tile's memory space")
    valid_shape = _valid_shape(fields.get("valid_shape"), tuple(shape))
    return TileSpecialization(tuple(map(int, shape)), _TILE_SPACES[space], _config(fields.get("config")), valid_shape)


def read_instance(definition: KernelDefinition, data: object, origin: Origin = "pinned") -> Instance:
    """Read an instance of `definition` from JSON text or parsed JSON. Any field may be left out."""
    fields = _object(parse_json(data, "the instance") if isinstance(data, str) else data, "an instance")
    for name in fields.keys() - _LABELS:
        _one_of(_FIELDS, name, "a field of an instance")
    op = _read_op(definition, fields.get("op"))
    dtypes = _read_dtypes(definition, fields.get("dtypes"))
    tiles = {name: _read_tile(definition, name, tile) for name, tile in _object(fields.get("tiles"), "`tiles`").items()}
    attributes = _object(fields.get("context_attrs"), "`context_attrs`")
    given = [
        *(["op"] if op else []),
        *(f"dtypes.{parameter.name}" for parameter, dtype in zip(definition.parameters, dtypes, strict=False) if dtype),
        *(f"tiles.{name}" for name in tiles),
        *(f"context_attrs.{name}" for name in attributes),
    ]
    context_attrs = None if fields.get("context_attrs") is None else attributes
    return Instance(op, dtypes, tiles, context_attrs, dict.fromkeys(given, origin))


def write_instance(instance: Instance) -> dict[str, object]:
    """The inverse of `read_instance`, ready for `json.dumps`."""
    fields = (instance.op, instance.dtypes or None, instance.tiles or None, instance.context_attrs)
    return {name: _to_json(value) for name, value in zip(_FIELDS, fields, strict=True) if value is not None}


def declared_arguments(definition: KernelDefinition, instance: Instance) -> dict[str, object]:
    """For each parameter, what the instance says: a tile's or a view's shape, or a scalar's value."""
    declared: dict[str, object] = {name: tile.shape for name, tile in instance.tiles.items()}
    for name, kind in ((parameter.name, parameter.kind) for parameter in definition.parameters):
        attribute = (instance.context_attrs or {}).get(f"{name}_value" if kind == "scalar" else f"{name}_shape")
        is_shape = isinstance(attribute, list | tuple) and all(map(_is_extent, attribute))
        if isinstance(attribute, int | float) if kind == "scalar" else is_shape:
            declared.setdefault(name, attribute)
    return declared


def parse_json(text: str, what: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InstanceError(f"{what} is not JSON: {error}") from None


def _is_extent(value: object, largest: int = _LARGEST_EXTENT) -> bool:
    return isinstance(value, int) and not isinstance(value, bool) and 0 < value <= largest


def _valid_shape(given: object, shape: tuple[int, ...]) -> tuple[int | None, ...] | None:
    if given is None:
        return None
    if not isinstance(given, list | tuple) or len(given) != len(shape):
        expected = f"a valid shape with as many extents as the shape {shape}"
        raise InstanceError(f"expected {expected}, found {show_value(given)}")
    # A string names an extent that is known only at run time.
    valid = [None if isinstance(extent, str) else extent for extent in given]
    for extent, largest in zip(valid, shape, strict=True):
        if extent is not None and not _is_extent(extent, largest):
            expected = f"a valid extent from 1 to {largest}, or a dynamic one"
            raise InstanceError(f"expected {expected}, found {show_value(extent)}")
    return tuple(None if extent is None else int(extent) for extent in valid)


def _config(given: object) -> TileConfig | None:
    if given is None:
        return None
    if not isinstance(given, TileConfig | Mapping):
        raise InstanceError(f"expected a TileConfig or a dict of its fields, found {show_value(given)}")
    try:
        return TileConfig.from_mapping(dict(given.fields) if isinstance(given, TileConfig) else given)
    except (TypeError, ValueError) as error:
        raise InstanceError(str(error)) from None


def _object(value: object, what: str) -> dict[str, object]:
    if value is not None and not isinstance(value, Mapping):
        raise InstanceError(f"expected a JSON object for {what}, found {show_value(value)}")
    return dict(value or {})


def _one_of(names: Collection[str], name: object, what: str) -> str:
    if isinstance(name, str) and name in names:
        return name
    nearest = closest_matches(name, names) if isinstance(name, str) else []
    advice = f"did you mean `{nearest[0]}`?" if len(nearest) == 1 else f"choose from: {', '.join(names) or 'nothing'}"
    raise InstanceError(f"{show_value(name)} is not {what}; {advice}")


def _read_op(definition: KernelDefinition, op: object) -> str | None:
    if op is None:
        return None
    declared = match_op(definition, op) if isinstance(op, str) else None
    return declared or _one_of(definition.ops or (), op, f"an op of `{definition.name}`")


def _read_dtypes(definition: KernelDefinition, names: object) -> tuple[OperandType | None, ...]:
    if names is None:
        return ()
    if not isinstance(names, list | tuple) or len(names) != len(definition.parameters):
        listed = ", ".join(parameter.name for parameter in definition.parameters)
        raise InstanceError(f"expected in `dtypes` one type for each parameter ({listed}), found {show_value(names)}")
    dtypes = tuple(None if name is None else OPERAND_TYPES[_one_of(OPERAND_TYPES, name, "a type")] for name in names)
    if match_signature(definition, dtypes) is None:
        signatures = ", ".join(map(format_signature, usable_signatures(definition))) or "nothing"
        raise InstanceError(f"`{definition.name}` does not take {format_signature(dtypes)}; it takes {signatures}")
    return dtypes


def _read_tile(definition: KernelDefinition, name: str, tile: object) -> TileSpecialization:
    tiles = [parameter.name for parameter in definition.parameters if parameter.kind in ("tile", "unknown")]
    _one_of(tiles, name, f"a tile parameter of `{definition.name}`")
    try:
        fields = _object(tile, "a tile")
        for field in fields:
            _one_of(_TILE_FIELDS, field, "a field of a tile")
        specialization = tile_specialization({"memory_space": MemorySpace.UB} | fields)
        for setting, _ in specialization.config.fields if specialization.config else ():
            _one_of(dict(TileConfig.for_memory_space(MemorySpace.UB).fields), setting, "a field of a configuration")
    except InstanceError as error:
        raise InstanceError(f"tile `{name}`: {error}") from None
    return specialization


def _to_json(value: object) -> object:
    if isinstance(value, TileSpecialization):
        value = {name: field for name, field in vars(value).items() if field is not None}
    if isinstance(value, TileConfig | ViewConfig):
        value = dict(value.fields)
    if isinstance(value, Mapping):
        return {key: _to_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_to_json, value))
    if isinstance(value, Enum | PadValue):
        return value.value if isinstance(value, Enum) else value.text
    return value if value is None or isinstance(value, str | int | float) else repr(value)
