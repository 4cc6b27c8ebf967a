"""Kernels that can never be selected, because another in their file takes everything that they take."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from vpto_frontend.definitions import UNKNOWN_PATTERN
from vpto_frontend.diagnostics import Diagnostic, RelatedInfo
from vpto_frontend.search import DeclaredSignature
from vpto_lsp.workspace.kernels import Kernel


def shadowed(kernels: Sequence[Kernel]) -> Iterator[tuple[Kernel, Diagnostic]]:
    known = [kernel for kernel in kernels if kernel.definition.ops and kernel.definition.dtypes]
    # Only a kernel with no constraints is sure to apply.
    unconstrained: dict[str | None, list[Kernel]] = {}
    for kernel in known:
        for op in () if kernel.definition.constraints else kernel.definition.ops or ():
            unconstrained.setdefault(op, []).append(kernel)
    for kernel in known:
        winners = []
        for claim in kernel.signatures:
            rivals = unconstrained.get(claim.given.op, ())
            winner = next((rival for rival in rivals if rival is not kernel and _beats(rival, claim)), None)
            if winner is None:
                break
            winners.append(winner)
        if winners and len(winners) == len(kernel.signatures):
            yield kernel, _report(kernel, winners[0])


def _beats(rival: Kernel, claim: DeclaredSignature) -> bool:
    # Operands of other kinds, such as a scalar and a tile swapped, select apart.
    definitions = rival.definition, claim.definition
    kinds = [[parameter.kind for parameter in each.parameters] for each in definitions]
    if rival.definition.priority < claim.definition.priority or kinds[0] != kinds[1]:
        return False
    return any(_includes(wide, claim) for wide in rival.signatures if wide.given.op == claim.given.op and not wide.pin)


def _includes(wide: DeclaredSignature, narrow: DeclaredSignature) -> bool:
    if UNKNOWN_PATTERN in wide.signature:
        return False
    for group, allowed in wide.groups.items():
        parts = [types for other, types in narrow.groups.items() if not set(other).isdisjoint(group)]
        types = {dtype for part in parts for dtype in part}
        if not types.issubset(allowed) or (len(parts) > 1 and len(types) > 1):
            return False
    return True


def _report(kernel: Kernel, winner: Kernel) -> Diagnostic:
    higher = winner.definition.priority > kernel.definition.priority
    how = "a higher priority" if higher else "the same priority, which makes selection fail"
    message = f"`{kernel.definition.name}` can never be selected: `{winner.definition.name}` takes the same with {how}"
    return Diagnostic(
        "never-selected", message, kernel.span, "warning", (RelatedInfo("the other kernel", winner.span),)
    )
