"""Infers a kernel's instance from the caller's arguments."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from vpto_frontend import definitions
from vpto_frontend.definitions import Instance, KernelDefinition, OperandType, Parameter, Signature, signature_accepts
from vpto_frontend.language import MemorySpace, ScalarType, TileSpecialization
from vpto_lowering.simulator.formats import DTYPES, is_integer
from vpto_lowering.simulator.parameters import BLOCK, ArgumentError, bad_argument, can_hold, check_names


def infer_instance(
    definition: KernelDefinition, instance: Instance, arguments: Mapping[str, object], guess: Instance | None = None
) -> Instance:
    """Return `instance` with its unspecified dtypes and tiles inferred from `arguments`, where possible.

    A caller that can complete the instance itself passes `guess`: the instance that it would use with no arguments. A
    tile that is inferred from an array takes its memory space and layout from `guess`, or else is row-major in UB.
    """
    check_names(arguments, [parameter.name for parameter in definition.parameters])
    tiles = _infer_tiles(definition, instance, arguments, guess)
    dtypes = _infer_dtypes(definition, instance, arguments) if arguments or guess is None else instance.dtypes
    inferred = replace(instance, dtypes=dtypes, tiles=tiles)
    if guess is not None and fails_constraints(definition, inferred):
        # The constraints do not let the omitted tiles copy a given tile's shape, so leave them unspecified.
        known = {name: tiles[name] for name in tiles if name in arguments or name in instance.tiles}
        return replace(inferred, tiles=known)
    return inferred


def padded_tiles(definition: KernelDefinition, instance: Instance) -> dict[str, TileSpecialization]:
    """Return a wider tile for each one whose rows are not whole blocks. Its valid shape is the original shape."""
    padded = {}
    for parameter, dtype in zip(definition.parameters, instance.dtypes, strict=False):
        tile = instance.tiles.get(parameter.name)
        if tile is not None and len(tile.shape) == 2 and isinstance(dtype, ScalarType) and dtype.name in DTYPES:
            rows, columns = tile.shape
            width = columns + -columns % (BLOCK // DTYPES[dtype.name].itemsize)
            if rows > 1 and width > columns:
                padded[parameter.name] = replace(tile, shape=(rows, width), valid_shape=(rows, None))
    return padded


def fails_constraints(definition: KernelDefinition, instance: Instance) -> bool:
    return definitions.check_constraints(definition, instance, partial=True).outcome == "failed"


def _infer_dtypes(
    definition: KernelDefinition, instance: Instance, given: Mapping[str, object]
) -> tuple[OperandType | None, ...]:
    bound = instance.dtypes or (None,) * len(definition.parameters)
    signatures = [each for each in definitions.usable_signatures(definition) if signature_accepts(each, bound)]
    if None not in bound or not signatures:
        return bound
    for signature in signatures:
        if dtypes := _match(definition, signature, list(bound), given):
            return dtypes
    arrays = [given.get(each.name) if _is_array(each) else None for each in definition.parameters]
    actual = ", ".join(str(array.dtype) if isinstance(array, np.ndarray) else "?" for array in arrays)
    expected = " or ".join(map(definitions.format_signature, signatures))
    raise ArgumentError(f"`{definition.name}` takes {expected}, found ({actual})")


def _is_array(parameter: Parameter) -> bool:
    return parameter.kind not in ("scalar", "mask")


def _match(
    definition: KernelDefinition, signature: Signature, dtypes: list[OperandType | None], given: Mapping[str, object]
) -> tuple[OperandType | None, ...] | None:
    """Complete `dtypes` to fit `signature`, or return None. Arrays decide first, and the others follow if they can."""
    parameters = definition.parameters
    arrays = {
        at for at, each in enumerate(parameters) if _is_array(each) and isinstance(given.get(each.name), np.ndarray)
    }
    unspecified = [at for at, dtype in enumerate(dtypes) if dtype is None]
    for at in sorted(unspecified, key=lambda at: at not in arrays):
        types = definitions.matching_types(signature[at], parameters[at])
        allowed = [each for each in types if signature_accepts(signature, [*dtypes[:at], each, *dtypes[at + 1 :]])]
        compatible = [each for each in allowed if _is_compatible(given.get(parameters[at].name), each)]
        candidates = compatible if at in arrays else compatible or allowed
        if not candidates:
            return None
        dtypes[at] = next((each for each in candidates if each in dtypes), candidates[0])
    return tuple(dtypes)


def _is_compatible(value: object, dtype: OperandType) -> bool:
    if not isinstance(dtype, ScalarType):
        return True  # A mask is checked when it is bound.
    if isinstance(value, np.ndarray | np.generic) and (value.ndim or value.dtype.itemsize < 8):
        return can_hold(value.dtype, dtype.name)
    # A Python number has no width, so it only tells integer from float.
    return value is None or is_integer(dtype.name) == (np.asarray(value).dtype.kind in "iub")


def _infer_tiles(
    definition: KernelDefinition, instance: Instance, given: Mapping[str, object], guess: Instance | None
) -> dict[str, TileSpecialization]:
    names = [each.name for each in definition.parameters if each.kind == "tile"]
    unspecified = [name for name in names if name not in instance.tiles]
    shapes = {name: _shape(name, given[name]) for name in unspecified if name in given}
    guessed = guess.tiles if guess else {}
    tiles = dict(instance.tiles)
    # An omitted tile takes the shape of the first tile that is given.
    if shapes:
        first = next(iter(shapes.values()))
        tiles |= {name: _tile(name, shapes.get(name, first), guessed.get(name)) for name in unspecified}
    elif guess is None and (given_tiles := [tiles[name] for name in names if name in given]):
        tiles |= dict.fromkeys(unspecified, given_tiles[0])
    return tiles


def _shape(name: str, array: object) -> tuple[int, ...]:
    if not isinstance(array, np.ndarray) or array.ndim not in (1, 2) or not array.size:
        raise bad_argument(name, "an array of one or two dimensions for a tile", array)
    return tuple(array.shape)


def _tile(name: str, shape: tuple[int, ...], template: TileSpecialization | None) -> TileSpecialization:
    tile = replace(template, shape=shape, valid_shape=None) if template else TileSpecialization(shape, MemorySpace.UB)
    try:
        return definitions.tile_specialization(tile)
    except definitions.InstanceError as error:
        raise ArgumentError(f"`{name}`: {error}") from None
