"""What a claim leaves open, as knobs with a few telling values each, and the instance that a setting of them makes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple

from vpto_frontend.definitions import VIEW_KINDS, Instance, Origin
from vpto_frontend.language import (
    BLayout,
    CompactMode,
    MemorySpace,
    PadValue,
    SLayout,
    TileConfig,
    TileSpecialization,
    ViewLayout,
)
from vpto_frontend.search.signatures import DeclaredSignature


class Knob(NamedTuple):
    # "dtype", "attribute", or a key of `TILE_KNOBS` or `VIEW_KNOBS`.
    kind: str
    # Of the parameter or the attribute.
    name: str


# The knobs that are turned. The others stand at their first value.
Guess = Mapping[Knob, Any]
Knobs = Mapping[Knob, Sequence[Any]]

ROWS, COLUMNS = 16, 128
# The first of each is what most kernels expect. None stands for what goes with the other knobs.
TILE_KNOBS: Mapping[str, tuple[Any, ...]] = {
    "space": (MemorySpace.UB, *(space for space in MemorySpace if space not in (MemorySpace.UB, MemorySpace.GM))),
    "layout": (
        None,
        (BLayout.COL_MAJOR, SLayout.NONE_BOX),
        (BLayout.COL_MAJOR, SLayout.ROW_MAJOR),
        (BLayout.ROW_MAJOR, SLayout.COL_MAJOR),
        (BLayout.ROW_MAJOR, SLayout.NONE_BOX),
        (BLayout.ROW_MAJOR, SLayout.ROW_MAJOR),
    ),
    "shape": (
        (ROWS, COLUMNS),
        (1, COLUMNS),
        (COLUMNS,),
        (ROWS, 64),
        (ROWS, 256),
        (ROWS, 32),
        (64, 64),
        (8, 8),
        (ROWS, 1),
        (1, 1),
        (1, 2048),
    ),
    "valid": ("full", "ragged", "dynamic", "row", "column", "cell"),
    "pad": (PadValue.NULL, PadValue.ZERO, PadValue.MAX, PadValue.MIN),
    "compact": tuple(CompactMode),
    "fractal": (None, 1024, 512, 32),
}
VIEW_KNOBS: Mapping[str, tuple[Any, ...]] = {"view": (None, *ViewLayout)}
# For an attribute of which nothing is known.
_ATTRIBUTE_VALUES = (None, 1, 64, True, 1.0, 0, False, "?")


def knobs_of(claim: DeclaredSignature, attributes: Iterable[str] = ()) -> dict[Knob, Sequence[Any]]:
    """The open knobs with their values. Only running the kernel or its constraints tells its `attributes`."""
    parameters, given = claim.definition.parameters, claim.given
    knobs: dict[Knob, Sequence[Any]] = {
        Knob("dtype", parameters[group[0]].name): types for group, types in claim.groups.items() if len(types) > 1
    }
    for kind, values in TILE_KNOBS.items():
        knobs |= {Knob(kind, name): values for name in open_tiles(claim)}
    for kind, values in VIEW_KNOBS.items():
        knobs |= {Knob(kind, parameter.name): values for parameter in parameters if parameter.kind in VIEW_KINDS}
    fixed = given.context_attrs or {}
    return knobs | {Knob("attribute", name): _ATTRIBUTE_VALUES for name in attributes if name not in fixed}


def open_tiles(claim: DeclaredSignature) -> list[str]:
    tiles = (parameter.name for parameter in claim.definition.parameters if parameter.kind == "tile")
    return [name for name in tiles if name not in claim.given.tiles]


def fields_of(claim: DeclaredSignature, knob: Knob) -> set[str]:
    """What a knob sets, spelt as in `Instance.origins`."""
    if knob.kind == "dtype":
        names = [parameter.name for parameter in claim.definition.parameters]
        group = next(group for group in claim.groups if names[group[0]] == knob.name)
        return {f"dtypes.{names[index]}" for index in group}
    if knob.kind in TILE_KNOBS:
        return {f"tiles.{knob.name}"}
    return {f"context_attrs.{knob.name}" + "_config" * (knob.kind in VIEW_KNOBS)}


def instance_of(claim: DeclaredSignature, guess: Guess) -> Instance:
    parameters, stated = claim.definition.parameters, claim.stated
    dtypes = list(stated.dtypes)
    for group, types in claim.groups.items():
        for index in group:
            dtypes[index] = guess.get(Knob("dtype", parameters[group[0]].name), types[0])
    # ptoas always states the layout, and constraints count on that.
    explicit = bool(claim.definition.constraints)
    tiles = {
        name: _tile(explicit, *(guess.get(Knob(kind, name), values[0]) for kind, values in TILE_KNOBS.items()))
        for name in open_tiles(claim)
    }
    attributes = {
        knob.name + "_config" * (knob.kind == "view"): {"layout": value.value} if knob.kind == "view" else value
        for knob, value in guess.items()
        if knob.kind in ("attribute", "view") and value is not None
    }
    guessed = [
        *(f"dtypes.{parameter.name}" for parameter in parameters),
        *(f"tiles.{name}" for name in tiles),
        *(f"context_attrs.{name}" for name in attributes),
    ]
    origins: dict[str, Origin] = {**dict.fromkeys(guessed, "guessed"), **stated.origins}
    attributes |= stated.context_attrs or {}
    return Instance(stated.op, tuple(dtypes), {**tiles, **stated.tiles}, attributes, origins)


def without(claim: DeclaredSignature, instance: Instance, fields: set[str]) -> Instance:
    """`instance`, with these fields unknown."""
    names = (parameter.name for parameter in claim.definition.parameters)
    dtypes = (None if f"dtypes.{name}" in fields else dtype for name, dtype in zip(names, instance.dtypes, strict=True))
    tiles = {name: tile for name, tile in instance.tiles.items() if f"tiles.{name}" not in fields}
    attributes = None if any(field.startswith("context_attrs.") for field in fields) else instance.context_attrs
    return replace(instance, dtypes=tuple(dtypes), tiles=tiles, context_attrs=attributes)


@lru_cache(maxsize=1024)
def _tile(
    explicit: bool,
    space: MemorySpace,
    layout: tuple[BLayout, SLayout] | None,
    shape: tuple[int, ...],
    valid: str,
    pad: PadValue,
    compact: CompactMode,
    fractal: int | None,
) -> TileSpecialization:
    fields = dict(TileConfig.for_memory_space(space).fields) | {"pad_value": pad, "compact_mode": compact}
    fields |= {"b_layout": layout[0], "s_layout": layout[1]} if layout else {}
    fields |= {"s_fractal_size": fractal} if fractal else {}
    usual = TileConfig.for_memory_space(MemorySpace.UB).fields
    stated = {name: fields[name] for name, value in usual if fields[name] != value or (explicit and "layout" in name)}
    valid_shapes: dict[str, tuple[int | None, ...]] = {
        "ragged": tuple(max(1, extent - 3) for extent in shape),
        "dynamic": (None,) * len(shape),
        "row": (1, *shape[1:]),
        "column": (*shape[:-1], 1),
        "cell": (1,) * len(shape),
    }
    return TileSpecialization(
        shape, space, TileConfig.from_mapping(stated) if stated else None, valid_shapes.get(valid)
    )
