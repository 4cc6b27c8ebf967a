"""Instances in a few words."""

from __future__ import annotations

from collections.abc import Sequence

from vpto_frontend.definitions import Instance, format_signature, op_name
from vpto_frontend.hir import format_shape
from vpto_frontend.language import MemorySpace, TileConfig, TileSpecialization
from vpto_frontend.search.signatures import DeclaredSignature

_MOST_LISTED = 3


def label(instance: Instance) -> str:
    """Such as `pto.tadd (f32, f32, f32) 16x128`."""
    tiles = {name: _tile(tile) for name, tile in instance.tiles.items()}
    alike = len(set(tiles.values())) == 1
    details = list(tiles.values())[:1] if alike else [f"{name}: {tile}" for name, tile in tiles.items()]
    details += [f"{name}={value!r}" for name, value in (instance.context_attrs or {}).items()]
    words = [
        op_name(instance.op or ""),
        format_signature(instance.dtypes) if instance.dtypes else "",
        ", ".join(details),
    ]
    return " ".join(filter(None, words)) or "any instance"


def name_claims(some: Sequence[DeclaredSignature], every: Sequence[DeclaredSignature]) -> str:
    """`some`, by what sets them apart from the rest."""
    ops, signatures = {claim.given.op for claim in some}, {claim.signature for claim in some}
    declared = [claim for claim in every if not claim.pin]
    by_op = sum(claim.given.op in ops for claim in declared) == len(some)
    by_signature = sum(claim.signature in signatures for claim in declared) == len(some)

    def name(claim: DeclaredSignature) -> str:
        op, signature = op_name(claim.given.op or ""), format_signature(claim.signature)
        if claim.pin:
            return f"the pinned {label(claim.stated)}"
        return signature if by_signature else op if by_op else f"{op} {signature}"

    names = list(dict.fromkeys(map(name, some)))
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more


def _tile(tile: TileSpecialization) -> str:
    words = [format_shape(tile.shape)]
    if tile.valid_shape not in (None, tile.shape):
        words.append(f"valid {format_shape(tile.valid_shape or ())}")
    if tile.memory_space is not MemorySpace.UB:
        words.append(tile.memory_space.name)
    for name, usual in TileConfig.for_memory_space(tile.memory_space).fields:
        value = getattr(tile.config or TileConfig(), name)
        if value != usual:
            words.append(f"{name}={getattr(value, 'name', value)}")
    return " ".join(words)
