"""Lowering from authoring VPTO to a kernel that ptoas can compile to LLVM IR."""

from collections.abc import Sequence

from vpto_native import ir
from vpto_native._mlir_libs import _vpto
from vpto_native._values import Diagnostic, first_range, to_diagnostics
from vpto_native.lowered import A5, Argument, Facts, Lowered, Machine, Memory, PlacedTile

from ._export import name_releases


def clone(module: ir.Module) -> ir.Module:
    """Return a copy of `module` in the same context. Use it to keep the original, since `lower` works in place."""
    return _vpto.clone(module)


def lower(module: ir.Module, machine: Machine = A5, *, hazards: bool = True) -> Lowered:
    """Verify a single-kernel module and lower it in place. This invalidates all handles to its ops.

    Pass `hazards=False` if statements were omitted from the kernel, since they may have included synchronisation.
    """
    raw, complete, memories, pipes, arguments = _vpto.lower(module, machine.memories, hazards)
    diagnostics = tuple(map(name_releases, to_diagnostics(raw)))
    layouts = tuple(
        Memory(
            space,
            capacity,
            used,
            tuple(PlacedTile(tile[0], tile[1], first_range(tile[2]), *tile[3:]) for tile in tiles),
        )
        for space, capacity, used, tiles in memories
    )
    facts = Facts(layouts, dict(pipes), tuple(map(Argument._make, arguments)))
    return Lowered(diagnostics, facts, complete and all(each.severity != "error" for each in diagnostics))


def check_ptoas_output(functions: Sequence[ir.Operation], machine: Machine = A5) -> tuple[list[Diagnostic], bool]:
    """Check a kernel that ptoas has compiled from PTODSL: one function, or one for each kind of core.

    Also returns whether the checks could run. If not, the diagnostics say why, and are no errors in the kernel.
    """
    raw, ran = _vpto.check_ptoas_output(list(functions), machine.memories)
    return to_diagnostics(raw), ran
