"""The instance of a kernel that a caller's arguments call for."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tilelang_dsl._declarations.instances import InstanceError, tile_specialization
from tilelang_dsl._declarations.model import Instance, KernelDefinition, OperandType, Parameter
from tilelang_dsl._declarations.signatures import Signature, choices, fits, spell, usable_signatures
from tilelang_dsl._language.enums import MemorySpace
from tilelang_dsl._language.tiles import TileSpecialization
from vpto_lowering.simulator.formats import is_integer
from vpto_lowering.simulator.parameters import ArgumentError, check_names, holds, refuse


def instance_for(
    definition: KernelDefinition, instance: Instance, arguments: Mapping[str, object], guess: Instance | None = None
) -> Instance:
    """`instance`, with the dtypes and tiles that it leaves open taken from `arguments`, as far as they tell.

    A tile that is taken from an array has the memory and layout that `guess` gives it, or else is a plain one in UB.
    """
    check_names(arguments, [parameter.name for parameter in definition.parameters])
    tiles = _tiles(definition, instance, arguments, guess.tiles if guess else {})
    dtypes = _dtypes(definition, instance, arguments) if arguments or guess is None else instance.dtypes
    return replace(instance, dtypes=dtypes, tiles=tiles)


def _dtypes(
    definition: KernelDefinition, instance: Instance, given: Mapping[str, object]
) -> tuple[OperandType | None, ...]:
    bound = instance.dtypes or (None,) * len(definition.parameters)
    signatures = [signature for signature in usable_signatures(definition) if fits(signature, bound)]
    if None not in bound or not signatures:
        return bound
    for signature in signatures:
        if dtypes := _match(definition, signature, list(bound), given):
            return dtypes
    arrays = [given.get(each.name) if _is_array(each) else None for each in definition.parameters]
    found = ", ".join(str(array.dtype) if isinstance(array, np.ndarray) else "?" for array in arrays)
    raise ArgumentError(f"`{definition.name}` takes {' or '.join(map(spell, signatures))}, found ({found})")


def _is_array(parameter: Parameter) -> bool:
    return parameter.kind not in ("scalar", "mask")


def _match(
    definition: KernelDefinition, signature: Signature, dtypes: list[OperandType | None], given: Mapping[str, object]
) -> tuple[OperandType | None, ...] | None:
    parameters = definition.parameters
    # Arrays decide. What is left follows them where it may.
    for index in sorted(
        range(len(dtypes)), key=lambda at: not (_is_array(parameters[at]) and parameters[at].name in given)
    ):
        if dtypes[index] is None:
            parameter, value = parameters[index], given.get(parameters[index].name)
            allowed = [
                each for each in choices(signature[index], parameter) if fits(signature, _with(dtypes, index, each))
            ]
            ranked = sorted(allowed, key=lambda each: (not _suits(value, repr(each)), each not in dtypes))
            if not ranked or (
                _is_array(parameter) and isinstance(value, np.ndarray) and not _suits(value, repr(ranked[0]))
            ):
                return None
            dtypes[index] = ranked[0]
    return tuple(dtypes)


def _with(dtypes: list[OperandType | None], index: int, dtype: OperandType) -> list[OperandType | None]:
    return [*dtypes[:index], dtype, *dtypes[index + 1 :]]


def _suits(value: object, element: str) -> bool:
    if isinstance(value, np.ndarray | np.generic) and (value.ndim or value.dtype.itemsize < 8):
        return holds(value.dtype, element)
    # A number of Python's says only whether it is whole.
    return value is None or is_integer(element) == (np.asarray(value).dtype.kind in "iub")


def _tiles(
    definition: KernelDefinition,
    instance: Instance,
    given: Mapping[str, object],
    guessed: Mapping[str, TileSpecialization],
) -> dict[str, TileSpecialization]:
    names = [each.name for each in definition.parameters if each.kind == "tile" and each.name not in instance.tiles]
    shapes = {}
    for name in given.keys() & names:
        array = given[name]
        if not isinstance(array, np.ndarray) or array.ndim not in (1, 2) or not array.size:
            raise refuse(name, "an array of one or two dimensions for a tile", array)
        shapes[name] = array.shape
    tiles = dict(instance.tiles)
    for name in names if shapes else ():
        # One that is left out is like the first that is given.
        shape = shapes.get(name) or next(shapes[other] for other in names if other in shapes)
        like = guessed.get(name) or TileSpecialization(shape, MemorySpace.UB)
        try:
            tiles[name] = tile_specialization(replace(like, shape=shape, valid_shape=None))
        except InstanceError as error:
            raise ArgumentError(f"`{name}`: {error}") from None
    return tiles
