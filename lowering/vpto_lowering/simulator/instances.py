"""The instance of a kernel that a caller's arguments call for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from vpto_frontend.definitions import (
    Instance,
    InstanceError,
    KernelDefinition,
    OperandType,
    Parameter,
    Signature,
    check_constraints,
    format_signature,
    matching_types,
    signature_accepts,
    tile_specialization,
    usable_signatures,
)
from vpto_frontend.language import MemorySpace, TileSpecialization
from vpto_lowering.simulator.formats import DTYPES, is_integer
from vpto_lowering.simulator.fractals import round_up
from vpto_lowering.simulator.memory import BLOCK
from vpto_lowering.simulator.parameters import ArgumentError, check_names, holds, refuse


def instance_for(
    definition: KernelDefinition, instance: Instance, arguments: Mapping[str, object], guess: Instance | None = None
) -> Instance:
    """`instance`, with the dtypes and tiles that it leaves open taken from `arguments`, as far as they tell.

    `guess` is the instance that would be taken with no arguments, where the caller can fill in what is still open.
    A tile that is taken from an array has the memory and layout that it has there, or else is a plain one in UB.
    """
    check_names(arguments, [parameter.name for parameter in definition.parameters])
    tiles = _tiles(definition, instance, arguments, guess)
    dtypes = _dtypes(definition, instance, arguments) if arguments or guess is None else instance.dtypes
    found = replace(instance, dtypes=dtypes, tiles=tiles)
    if guess is not None and is_refused(definition, found):
        # The tiles that were left out cannot be like those given, so they stay open.
        return replace(
            found, tiles={name: tiles[name] for name in tiles if name in arguments or name in instance.tiles}
        )
    return found


def paddings(definition: KernelDefinition, instance: Instance) -> dict[str, TileSpecialization]:
    """For each tile whose rows are not whole blocks, one that has room for such rows, of which as much is valid."""
    padded = {}
    for parameter, dtype in zip(definition.parameters, instance.dtypes, strict=False):
        tile = instance.tiles.get(parameter.name)
        if tile is not None and len(tile.shape) == 2 and repr(dtype) in DTYPES:
            rows, columns = tile.shape
            width = round_up(columns, BLOCK // DTYPES[repr(dtype)].itemsize)
            if rows > 1 and width > columns:
                padded[parameter.name] = replace(tile, shape=(rows, width), valid_shape=(rows, None))
    return padded


def is_refused(definition: KernelDefinition, instance: Instance) -> bool:
    return check_constraints(definition, instance, partial=True).outcome == "failed"


def _dtypes(
    definition: KernelDefinition, instance: Instance, given: Mapping[str, object]
) -> tuple[OperandType | None, ...]:
    bound = instance.dtypes or (None,) * len(definition.parameters)
    signatures = [signature for signature in usable_signatures(definition) if signature_accepts(signature, bound)]
    if None not in bound or not signatures:
        return bound
    for signature in signatures:
        if dtypes := _match(definition, signature, list(bound), given):
            return dtypes
    arrays = [given.get(each.name) if _is_array(each) else None for each in definition.parameters]
    found = ", ".join(str(array.dtype) if isinstance(array, np.ndarray) else "?" for array in arrays)
    raise ArgumentError(f"`{definition.name}` takes {' or '.join(map(format_signature, signatures))}, found ({found})")


def _is_array(parameter: Parameter) -> bool:
    return parameter.kind not in ("scalar", "mask")


def _match(
    definition: KernelDefinition, signature: Signature, dtypes: list[OperandType | None], given: Mapping[str, object]
) -> tuple[OperandType | None, ...] | None:
    """`dtypes`, completed within `signature`. The arrays decide, and what is left follows them where it may."""
    parameters = definition.parameters
    arrays = {
        at for at, each in enumerate(parameters) if _is_array(each) and isinstance(given.get(each.name), np.ndarray)
    }
    open_places = [at for at, dtype in enumerate(dtypes) if dtype is None]
    for at in sorted(open_places, key=lambda at: at not in arrays):
        allowed = [
            each
            for each in matching_types(signature[at], parameters[at])
            if signature_accepts(signature, _with(dtypes, at, each))
        ]
        suited = [each for each in allowed if _suits(given.get(parameters[at].name), repr(each))]
        candidates = suited if at in arrays else suited or allowed
        if not candidates:
            return None
        dtypes[at] = next((each for each in candidates if each in dtypes), candidates[0])
    return tuple(dtypes)


def _with(dtypes: list[OperandType | None], index: int, dtype: OperandType) -> list[OperandType | None]:
    return [*dtypes[:index], dtype, *dtypes[index + 1 :]]


def _suits(value: object, element: str) -> bool:
    if isinstance(value, np.ndarray | np.generic) and (value.ndim or value.dtype.itemsize < 8):
        return holds(value.dtype, element)
    # A number of Python's says only whether it is whole.
    return value is None or is_integer(element) == (np.asarray(value).dtype.kind in "iub")


def _tiles(
    definition: KernelDefinition, instance: Instance, given: Mapping[str, object], guess: Instance | None
) -> dict[str, TileSpecialization]:
    names = [each.name for each in definition.parameters if each.kind == "tile"]
    open_names = [name for name in names if name not in instance.tiles]
    shapes = {name: _shape(name, given[name]) for name in open_names if name in given}
    guessed = guess.tiles if guess else {}
    tiles = dict(instance.tiles)
    # One that is left out is like the first that is given.
    if shapes:
        first = next(iter(shapes.values()))
        tiles |= {name: _tile(name, shapes.get(name, first), guessed.get(name)) for name in open_names}
    elif guess is None and (models := [tiles[name] for name in names if name in given]):
        tiles |= dict.fromkeys(open_names, models[0])
    return tiles


def _shape(name: str, array: object) -> tuple[int, ...]:
    if not isinstance(array, np.ndarray) or array.ndim not in (1, 2) or not array.size:
        raise refuse(name, "an array of one or two dimensions for a tile", array)
    return tuple(array.shape)


def _tile(name: str, shape: tuple[int, ...], like: TileSpecialization | None) -> TileSpecialization:
    tile = replace(like, shape=shape, valid_shape=None) if like else TileSpecialization(shape, MemorySpace.UB)
    try:
        return tile_specialization(tile)
    except InstanceError as error:
        raise ArgumentError(f"`{name}`: {error}") from None
