"""From authoring VPTO to a kernel that ptoas takes to LLVM."""

from vpto_native import ir
from vpto_native._mlir_libs import _vpto
from vpto_native.lowered import A5, Argument, Capacity, Facts, Lowered, Machine, Memory, PlacedTile

from ._values import diagnostics, first_range

# By the numbers of the dialect's address spaces.
_SPACES = ("ZERO", "GM", "MAT", "LEFT", "RIGHT", "ACC", "UB", "BIAS", "SCALING")


def clone(module: ir.Module) -> ir.Module:
    """A copy in the same context, for `lower` to rewrite when the original is still needed."""
    return _vpto.clone(module)


def lower(module: ir.Module, machine: Machine = A5, *, hazards: bool = True) -> Lowered:
    """Verifies the module of one kernel and rewrites it in place, so that handles to its ops are void afterwards.

    Turn `hazards` off if statements were left out of the kernel: one of them may have been the flag.
    """
    capacities = [machine.memories.get(space, Capacity(0, 1)) for space in _SPACES]
    raw, complete, memories, pipes, arguments = _vpto.lower(module, capacities, hazards)
    found = tuple(diagnostics(raw))
    plans = tuple(
        Memory(
            _SPACES[space],
            capacity,
            used,
            tuple(PlacedTile(tile[0], tile[1], first_range(tile[2]), *tile[3:]) for tile in tiles),
        )
        for space, capacity, used, tiles in memories
    )
    facts = Facts(plans, dict(pipes), tuple(map(Argument._make, arguments)))
    return Lowered(found, facts, complete and all(each.severity != "error" for each in found))
