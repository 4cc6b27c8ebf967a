"""Chooses the symbols of instances that are built together, so that a host can link them all."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from hashlib import sha256
from pathlib import PurePath
from typing import NamedTuple

from vpto_frontend.definitions import Instance, KernelDefinition, op_name, write_instance
from vpto_lowering.targets.identifiers import is_c_library_name, to_ascii, to_symbol, unique

_MAX_DETAILS_LENGTH = 64


class ExportedInstance(NamedTuple):
    definition: KernelDefinition
    instance: Instance
    # The source file, relative to the folder that is built and without its suffix.
    module: PurePath


def assign_symbols(instances: Sequence[ExportedInstance]) -> list[str]:
    """Give each instance the first of its candidate symbols that no other instance asks for.

    A contested symbol goes to no one. So the result does not depend on the order of the instances, and adding one
    cannot redirect a host's calls to other code.
    """
    if len(instances) == 1:
        return [to_symbol(instances[0].definition.name)]
    remaining = [iter(dict.fromkeys(_candidates(each))) for each in instances]
    chosen: list[str | None] = [next(each) for each in remaining]
    requests = Counter(filter(None, chosen))
    while contested := [index for index, symbol in enumerate(chosen) if symbol and requests[symbol] > 1]:
        for index in contested:
            chosen[index] = next(remaining[index], None)
        requests.update(filter(None, (chosen[index] for index in contested)))
    # What has no symbol yet is declared twice in one file, and only the order tells those apart.
    taken = set(requests)
    return [symbol or unique(_symbol(_describe(each)), taken) for symbol, each in zip(chosen, instances, strict=True)]


def _candidates(exported: ExportedInstance) -> Iterator[str]:
    yield _symbol(exported.definition.name)
    description, digest, folders = _describe(exported), _digest(exported), exported.module.parts
    for start in range(len(folders), -1, -1):
        yield _symbol(*folders[start:], description)
        yield _symbol(*folders[start:], description, digest)
    # Two paths can differ only in punctuation, and one can be the end of another.
    yield _symbol(description, _digest(exported, *folders))


def _symbol(*parts: str) -> str:
    symbol = to_symbol("_".join(parts))
    return f"{symbol}_kernel" if is_c_library_name(symbol) else symbol


def _describe(exported: ExportedInstance) -> str:
    """Return the kernel's name with the op, the types and the stated tile shapes, as in `binary_add_f32_16x64`."""
    definition, instance = exported.definition, _without_guesses(exported.instance)
    op = op_name(instance.op or "").rpartition(".")[2]
    tiles = [instance.tiles[each.name] for each in definition.parameters if each.name in instance.tiles]
    dtypes = [str(dtype) for dtype in exported.instance.dtypes]
    shapes = ["x".join(map(str, tile.shape)) for tile in tiles]
    details = [op * (op != definition.name), *_collapse(dtypes), *_collapse(shapes)]
    suffix = to_ascii("".join(f"_{detail}" for detail in details if detail))
    return definition.name + suffix[:_MAX_DETAILS_LENGTH]


def _collapse(items: list[str]) -> list[str]:
    return items[:1] if len(set(items)) == 1 else items


def _digest(exported: ExportedInstance, *path: str) -> str:
    names = exported.definition.name, exported.definition.source.node.name
    identity = path, names, write_instance(_without_guesses(exported.instance))
    return sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:8]


def _without_guesses(instance: Instance) -> Instance:
    """Drop the guessed tiles and attributes, which an edit to the kernel's body can change."""
    guessed = {field for field, origin in instance.origins.items() if origin == "guessed"}
    tiles = {name: tile for name, tile in instance.tiles.items() if f"tiles.{name}" not in guessed}
    attributes = instance.context_attrs or {}
    stated = {name: value for name, value in attributes.items() if f"context_attrs.{name}" not in guessed}
    return replace(instance, tiles=tiles, context_attrs=stated)
