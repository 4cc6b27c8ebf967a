"""The search space: the types, tiles and attributes that a signature leaves unspecified, and the values to try."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from vpto_frontend import language
from vpto_frontend.definitions import VIEW_KINDS, Instance, Origin
from vpto_frontend.language import BLayout, MemorySpace, PadValue, SLayout, TileConfig, TileSpecialization
from vpto_frontend.search.signatures import DeclaredSignature


class SearchVariable(NamedTuple):
    # "dtype", "attribute", "view" (the layout of a view), or a key of `TILE_DOMAINS`.
    kind: str
    # The name of the parameter or the attribute.
    name: str


# Values for some variables. A variable that is left out has the first value of its domain.
Assignment = Mapping[SearchVariable, Any]
# The values to try for each variable.
Domains = Mapping[SearchVariable, Sequence[Any]]

_SHAPES = (16, 128), (1, 128), (128,), (16, 64), (16, 256), (16, 32), (64, 64), (8, 8), (16, 1), (1, 1), (1, 2048)
# The first value of each is what most kernels expect. None means the default for the tile's memory space.
TILE_DOMAINS: Mapping[str, tuple[Any, ...]] = {
    "space": (MemorySpace.UB, *(space for space in MemorySpace if space not in (MemorySpace.UB, MemorySpace.GM))),
    "layout": (
        None,
        (BLayout.COL_MAJOR, SLayout.NONE_BOX),
        (BLayout.COL_MAJOR, SLayout.ROW_MAJOR),
        (BLayout.ROW_MAJOR, SLayout.COL_MAJOR),
        (BLayout.ROW_MAJOR, SLayout.NONE_BOX),
        (BLayout.ROW_MAJOR, SLayout.ROW_MAJOR),
    ),
    "shape": _SHAPES,
    "valid": ("full", "ragged", "dynamic", "row", "column", "cell"),
    "pad": (PadValue.NULL, PadValue.ZERO, PadValue.MAX, PadValue.MIN),
    "compact": tuple(language.CompactMode),
    "fractal": (None, 1024, 512, 32),
}
_VIEW_LAYOUTS = (None, *language.ViewLayout)
# The domain of an attribute, before hints extend it. None leaves the attribute out.
_ATTRIBUTE_VALUES = (None, 1, 64, True, 1.0, 0, False, "?")


def domains_of(signature: DeclaredSignature, attributes: Iterable[str] = ()) -> dict[SearchVariable, Sequence[Any]]:
    """Return the signature's variables and their domains. `attributes` are those that a run was seen to read."""
    parameters, given = signature.definition.parameters, signature.given
    views = [parameter.name for parameter in parameters if parameter.kind in VIEW_KINDS]
    domains: dict[SearchVariable, Sequence[Any]] = {}
    for group, types in signature.type_groups.items():
        if len(types) > 1:
            domains[SearchVariable("dtype", parameters[group[0]].name)] = types
    for kind, values in TILE_DOMAINS.items():
        domains |= {SearchVariable(kind, name): values for name in unspecified_tiles(signature)}
    domains |= {SearchVariable("view", name): _VIEW_LAYOUTS for name in views}
    fixed = given.context_attrs or {}
    return domains | {SearchVariable("attribute", name): _ATTRIBUTE_VALUES for name in attributes if name not in fixed}


def unspecified_tiles(signature: DeclaredSignature) -> list[str]:
    tiles = (parameter.name for parameter in signature.definition.parameters if parameter.kind == "tile")
    return [name for name in tiles if name not in signature.given.tiles]


def fields_of(signature: DeclaredSignature, variable: SearchVariable) -> set[str]:
    """Return the fields of an instance that a variable sets, named as in `Instance.origins`."""
    if variable.kind == "dtype":
        names = [parameter.name for parameter in signature.definition.parameters]
        group = next(group for group in signature.type_groups if names[group[0]] == variable.name)
        return {f"dtypes.{names[index]}" for index in group}
    if variable.kind in TILE_DOMAINS:
        return {f"tiles.{variable.name}"}
    return {f"context_attrs.{variable.name}" + ("_config" if variable.kind == "view" else "")}


def instance_of(signature: DeclaredSignature, assignment: Assignment) -> Instance:
    parameters, stated = signature.definition.parameters, signature.stated
    dtypes = list(stated.dtypes)
    for group, types in signature.type_groups.items():
        for index in group:
            dtypes[index] = assignment.get(SearchVariable("dtype", parameters[group[0]].name), types[0])
    # ptoas always passes a tile's layout explicitly, and constraints rely on that.
    explicit_layout = bool(signature.definition.constraints)
    tiles, attributes = {}, {}
    for name in unspecified_tiles(signature):
        values = (assignment.get(SearchVariable(kind, name), domain[0]) for kind, domain in TILE_DOMAINS.items())
        tiles[name] = _tile(explicit_layout, *values)
    for (kind, name), value in assignment.items():
        if kind == "attribute" and value is not None:
            attributes[name] = value
        elif kind == "view" and value is not None:
            attributes[f"{name}_config"] = {"layout": value.value}
    guessed = [
        *(f"dtypes.{parameter.name}" for parameter in parameters),
        *(f"tiles.{name}" for name in tiles),
        *(f"context_attrs.{name}" for name in attributes),
    ]
    origins: dict[str, Origin] = {**dict.fromkeys(guessed, "guessed"), **stated.origins}
    attributes |= stated.context_attrs or {}
    return Instance(stated.op, tuple(dtypes), {**tiles, **stated.tiles}, attributes, origins)


def with_unknown(signature: DeclaredSignature, instance: Instance, fields: set[str]) -> Instance:
    """Return a copy of `instance` in which these fields are unknown."""
    names = (parameter.name for parameter in signature.definition.parameters)
    dtypes = (None if f"dtypes.{name}" in fields else dtype for name, dtype in zip(names, instance.dtypes, strict=True))
    tiles = {name: tile for name, tile in instance.tiles.items() if f"tiles.{name}" not in fields}
    attributes = None if any(field.startswith("context_attrs.") for field in fields) else instance.context_attrs
    return replace(instance, dtypes=tuple(dtypes), tiles=tiles, context_attrs=attributes)


@lru_cache(maxsize=1024)
def _tile(
    explicit_layout: bool,
    space: MemorySpace,
    layout: tuple[BLayout, SLayout] | None,
    shape: tuple[int, ...],
    valid: str,
    pad: PadValue,
    compact: language.CompactMode,
    fractal: int | None,
) -> TileSpecialization:
    fields = dict(TileConfig.for_memory_space(space).fields) | {"pad_value": pad, "compact_mode": compact}
    fields |= {"b_layout": layout[0], "s_layout": layout[1]} if layout else {}
    fields |= {"s_fractal_size": fractal} if fractal else {}
    defaults = TileConfig.for_memory_space(MemorySpace.UB).fields
    required = ("b_layout", "s_layout") if explicit_layout else ()
    config = {name: fields[name] for name, default in defaults if fields[name] != default or name in required}
    valid_shapes: dict[str, tuple[int | None, ...]] = {
        "ragged": tuple(max(1, extent - 3) for extent in shape),
        "dynamic": (None,) * len(shape),
        "row": (1, *shape[1:]),
        "column": (*shape[:-1], 1),
        "cell": (1,) * len(shape),
    }
    tile_config = TileConfig.from_mapping(config) if config else None
    return TileSpecialization(shape, space, tile_config, valid_shapes.get(valid))
