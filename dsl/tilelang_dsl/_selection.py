"""Registries of kernels, and `select_kernel`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

from tilelang_dsl._descriptors import VKernelDescriptor, raise_constraint_error
from vpto_frontend.definitions import TARGETS, Candidate, OperandType, format_signature, match_op, rank_candidates

if TYPE_CHECKING:
    from tilelang_dsl._report import KernelSelectionReport


class KernelRegistry:
    """The kernels among which `select_kernel` chooses."""

    def __init__(self, descriptors: Iterable[VKernelDescriptor] = ()) -> None:
        self._descriptors: list[VKernelDescriptor] = []
        for descriptor in descriptors:
            self.register(descriptor)

    def register(self, descriptor: VKernelDescriptor) -> VKernelDescriptor:
        if not isinstance(descriptor, VKernelDescriptor):
            raise TypeError(f"expected a function under `vkernel`, `ckernel` or `mkernel`, found {descriptor!r}")
        self._descriptors.append(descriptor)
        return descriptor

    @property
    def descriptors(self) -> tuple[VKernelDescriptor, ...]:
        return tuple(self._descriptors)

    def __iter__(self) -> Iterator[VKernelDescriptor]:
        return iter(self._descriptors)

    def __len__(self) -> int:
        return len(self._descriptors)


DEFAULT_REGISTRY = KernelRegistry()


@overload
def select_kernel(
    target: str,
    op: str,
    operand_types: Sequence[OperandType],
    context_attrs: Mapping[str, Any] | None = None,
    registry: KernelRegistry | None = None,
    *,
    return_metadata: Literal[False] = False,
    include_mlir: bool = True,
) -> VKernelDescriptor: ...
@overload
def select_kernel(
    target: str,
    op: str,
    operand_types: Sequence[OperandType],
    context_attrs: Mapping[str, Any] | None = None,
    registry: KernelRegistry | None = None,
    *,
    return_metadata: Literal[True],
    include_mlir: bool = True,
) -> KernelSelectionReport: ...
def select_kernel(
    target: str,
    op: str,
    operand_types: Sequence[OperandType],
    context_attrs: Mapping[str, Any] | None = None,
    registry: KernelRegistry | None = None,
    *,
    return_metadata: bool = False,
    include_mlir: bool = True,
) -> VKernelDescriptor | KernelSelectionReport:
    """The kernel of highest priority that takes the op and the types and whose constraints hold, bound to them.

    It raises LookupError if there is none, or a tie. With `return_metadata` it returns a report of every candidate
    instead, with the IR of those that qualify if `include_mlir`.
    """
    typed = isinstance(operand_types, list | tuple) and all(isinstance(each, OperandType) for each in operand_types)
    for name, value, holds, what in (
        ("target", target, isinstance(target, str), "a string"),
        ("op", op, isinstance(op, str) and op, "the name of an op"),
        ("operand_types", operand_types, typed, "a sequence of element or mask types"),
        ("context_attrs", context_attrs, isinstance(context_attrs, Mapping | None), "a mapping"),
        ("registry", registry, isinstance(registry, KernelRegistry | None), "a KernelRegistry"),
        ("return_metadata", return_metadata, isinstance(return_metadata, bool), "True or False"),
        ("include_mlir", include_mlir, isinstance(include_mlir, bool), "True or False"),
    ):
        if not holds:
            raise TypeError(f"expected {what} for `{name}`, found {value!r}")
    dtypes, attributes = tuple(operand_types), dict(context_attrs or {})
    requests = [
        kernel._bind(op=declared, dtypes=dtypes, context_attrs=attributes)
        for kernel, declared in implementing(DEFAULT_REGISTRY if registry is None else registry, target, op)
    ]
    ranking = rank(requests)
    if not return_metadata:
        return winner(ranking, target, op, dtypes)
    from tilelang_dsl._report import KernelSelectionReport, candidate_metadata  # ptoas's requests need none.

    selected = next((kernel for kernel, candidate in ranking if candidate.status == "selected"), None)
    status = "selected" if selected else "priority_tie" if _tied(ranking) else "no_candidate"
    candidates = tuple(candidate_metadata(kernel, candidate, include_mlir) for kernel, candidate in ranking)
    error = None if selected else _failure_message(ranking, target, op, dtypes)
    return KernelSelectionReport(target, op, dtypes, selected, candidates, status, error, dict(attributes))


Ranking = Sequence[tuple[VKernelDescriptor, Candidate]]


def implementing(kernels: Iterable[VKernelDescriptor], target: str, op: str) -> list[tuple[VKernelDescriptor, str]]:
    """The kernels that implement an op, each with the op as that kernel declares it."""
    if target not in TARGETS:
        raise ValueError(f"there is no target {target!r} (known: {', '.join(TARGETS)})")
    matches = ((kernel, match_op(kernel.definition, op)) for kernel in kernels if kernel.target == target)
    return [(kernel, declared) for kernel, declared in matches if declared]


def rank(requests: Sequence[VKernelDescriptor]) -> Ranking:
    candidates = rank_candidates((kernel.definition, kernel.instance) for kernel in requests)
    return list(zip(requests, candidates, strict=True))


def winner(ranking: Ranking, target: str, op: str, dtypes: Sequence[object]) -> VKernelDescriptor:
    for _, candidate in ranking:
        raise_constraint_error(candidate.constraint_result)
    for kernel, candidate in ranking:
        if candidate.status == "selected":
            return kernel
    raise LookupError(_failure_message(ranking, target, op, dtypes))


def _tied(ranking: Ranking) -> list[VKernelDescriptor]:
    return [kernel for kernel, candidate in ranking if candidate.status == "priority_tie"]


def _failure_message(ranking: Ranking, target: str, op: str, dtypes: Sequence[object]) -> str:
    request = f"target={target!r}, op={op!r}, operand_types={format_signature(dtypes)}"
    if tied := _tied(ranking):
        message = f"multiple highest-priority kernels (priority={tied[0].priority}) match {request}: "
        message += ", ".join(kernel.name for kernel in tied)
        # A reloaded module or a re-run notebook cell ties with itself, which the locations make clear.
        sources = (kernel.definition.source for kernel in tied)
        return message + "".join(f"\n  {each.anchor}:{each.node.lineno}: {each.node.name}" for each in sources)
    reasons = [f"\n  {kernel.name}: {candidate.reason}" for kernel, candidate in ranking]
    return f"found no registered kernel for {request}" + "".join(reasons)
