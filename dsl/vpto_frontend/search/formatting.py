"""Short descriptions of instances and signatures, for messages."""

from collections.abc import Sequence

from vpto_frontend.definitions import Instance, format_signature, op_name
from vpto_frontend.hir import format_shape
from vpto_frontend.language import MemorySpace, TileConfig, TileSpecialization
from vpto_frontend.search.signatures import DeclaredSignature

_MAX_LISTED = 3


def format_instance(instance: Instance) -> str:
    """Describe an instance, as in `pto.tadd (f32, f32, f32) 16x128`."""
    tiles = {name: _format_tile(tile) for name, tile in instance.tiles.items()}
    all_equal = len(set(tiles.values())) == 1
    details = list(tiles.values())[:1] if all_equal else [f"{name}: {tile}" for name, tile in tiles.items()]
    details += [f"{name}={value!r}" for name, value in (instance.context_attrs or {}).items()]
    parts = [
        op_name(instance.op or ""),
        format_signature(instance.dtypes) if instance.dtypes else "",
        ", ".join(details),
    ]
    return " ".join(filter(None, parts)) or "any instance"


def format_signatures(subset: Sequence[DeclaredSignature], signatures: Sequence[DeclaredSignature]) -> str:
    """Describe subset of a kernel's signatures. The op, or the types, are omitted where that is unambiguous."""
    ops, patterns = {signature.given.op for signature in subset}, {signature.patterns for signature in subset}
    declared = [signature for signature in signatures if not signature.pin]
    by_op = sum(signature.given.op in ops for signature in declared) == len(subset)
    by_types = sum(signature.patterns in patterns for signature in declared) == len(subset)

    def name(signature: DeclaredSignature) -> str:
        op, types = op_name(signature.given.op or ""), format_signature(signature.patterns)
        if signature.pin:
            return f"the pinned {format_instance(signature.stated)}"
        return types if by_types else op if by_op else f"{op} {types}"

    names = list(dict.fromkeys(map(name, subset)))
    more = f" and {len(names) - _MAX_LISTED} more" if len(names) > _MAX_LISTED else ""
    return ", ".join(names[:_MAX_LISTED]) + more


def _format_tile(tile: TileSpecialization) -> str:
    parts = [format_shape(tile.shape)]
    if tile.valid_shape not in (None, tile.shape):
        parts.append(f"valid {format_shape(tile.valid_shape or ())}")
    if tile.memory_space is not MemorySpace.UB:
        parts.append(tile.memory_space.name)
    for name, default in TileConfig.for_memory_space(tile.memory_space).fields:
        value = getattr(tile.config or TileConfig(), name)
        if value != default:
            parts.append(f"{name}={getattr(value, 'name', value)}")
    return " ".join(parts)
