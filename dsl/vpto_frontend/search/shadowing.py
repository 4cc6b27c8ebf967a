"""Finds kernels that can never be selected, because another kernel matches every call that they match."""

from collections.abc import Iterator, Sequence
from typing import Protocol, TypeVar

from vpto_frontend.definitions import UNKNOWN_PATTERN, KernelDefinition
from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span
from vpto_frontend.search.signatures import DeclaredSignature


class DeclaredKernel(Protocol):
    definition: KernelDefinition
    span: Span

    @property
    def signatures(self) -> Sequence[DeclaredSignature]: ...


_K = TypeVar("_K", bound=DeclaredKernel)


def shadowed_kernels(kernels: Sequence[_K]) -> Iterator[tuple[_K, Diagnostic]]:
    """Yield each kernel whose signatures are all shadowed by the others, with its warning."""
    known = [kernel for kernel in kernels if kernel.definition.ops and kernel.definition.dtypes]
    # Only a kernel with no constraints is certain to match.
    unconstrained: dict[str | None, list[_K]] = {}
    for kernel in known:
        for op in () if kernel.definition.constraints else kernel.definition.ops or ():
            unconstrained.setdefault(op, []).append(kernel)
    for kernel in known:
        shadowing = []
        for signature in kernel.signatures:
            candidates = unconstrained.get(signature.given.op, ())
            other = next((each for each in candidates if each is not kernel and _shadows(each, signature)), None)
            if other is None:
                break
            shadowing.append(other)
        if shadowing and len(shadowing) == len(kernel.signatures):
            yield kernel, _warning(kernel, shadowing[0])


def _shadows(kernel: DeclaredKernel, signature: DeclaredSignature) -> bool:
    # Selection tells kernels apart by their kinds of parameter, such as (tile, scalar) and (scalar, tile).
    kinds = [[parameter.kind for parameter in each.parameters] for each in (kernel.definition, signature.definition)]
    if kernel.definition.priority < signature.definition.priority or kinds[0] != kinds[1]:
        return False
    same_op = (each for each in kernel.signatures if each.given.op == signature.given.op and not each.pin)
    return any(_subsumes(each, signature) for each in same_op)


def _subsumes(general: DeclaredSignature, specific: DeclaredSignature) -> bool:
    """Whether `general` accepts every combination of element types that `specific` accepts."""
    if UNKNOWN_PATTERN in general.patterns:
        return False
    for group, allowed in general.type_groups.items():
        overlapping = [types for other, types in specific.type_groups.items() if not set(other).isdisjoint(group)]
        types = {dtype for each in overlapping for dtype in each}
        if not types.issubset(allowed) or (len(overlapping) > 1 and len(types) > 1):
            return False
    return True


def _warning(kernel: DeclaredKernel, other: DeclaredKernel) -> Diagnostic:
    higher = other.definition.priority > kernel.definition.priority
    priority = "a higher priority" if higher else "the same priority, which makes selection fail"
    reason = f"`{other.definition.name}` matches the same calls with {priority}"
    message = f"`{kernel.definition.name}` can never be selected: {reason}"
    return Diagnostic("never-selected", message, kernel.span, "warning", (RelatedInfo("the other kernel", other.span),))
