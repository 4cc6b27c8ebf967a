"""Registries of kernels, and `select_kernel`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, overload

from tilelang_dsl._declarations.constraints import constraint_location, constraint_name
from tilelang_dsl._declarations.declare import TARGETS
from tilelang_dsl._declarations.model import OperandType, TypePattern
from tilelang_dsl._declarations.selection import Candidate, select
from tilelang_dsl._declarations.signatures import match_op, spell
from tilelang_dsl._library.descriptors import VKernelDescriptor, raise_constraint_error


class KernelRegistry:
    """The kernels among which `select_kernel` chooses."""

    def __init__(self, descriptors: Iterable[VKernelDescriptor] = ()) -> None:
        self._descriptors: list[VKernelDescriptor] = []
        for descriptor in descriptors:
            self.register(descriptor)

    def register(self, descriptor: VKernelDescriptor) -> VKernelDescriptor:
        if not isinstance(descriptor, VKernelDescriptor):
            raise TypeError(f"expected a function under `vkernel` or `ckernel`, found {descriptor!r}")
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


@dataclass(frozen=True)
class KernelSelectionCandidateMetadata:
    """How one kernel of the requested op fared."""

    descriptor: VKernelDescriptor
    status: str
    selected_op: str | None = None
    matched_dtype_signature: tuple[OperandType, ...] | None = None
    reason: str | None = None
    failed_constraint_index: int | None = None
    failed_constraint_name: str | None = None
    failed_constraint_location: str | None = None
    error_type: str | None = None
    error_message: str | None = None
    mlir_text: str | None = None
    mlir_error: str | None = None

    @property
    def name(self) -> str:
        return self.descriptor.name

    @property
    def priority(self) -> int:
        return self.descriptor.priority

    @property
    def match_ops(self) -> tuple[str, ...]:
        return self.descriptor.match_ops

    @property
    def dtype_signatures(self) -> tuple[tuple[TypePattern, ...], ...]:
        return self.descriptor.dtypes


@dataclass(frozen=True)
class KernelSelectionReport:
    """A selection's outcome. `final_status` is `selected`, `no_candidate` or `priority_tie`."""

    target: str
    op: str
    operand_types: tuple[OperandType, ...]
    selected: VKernelDescriptor | None
    candidates: tuple[KernelSelectionCandidateMetadata, ...] = ()
    final_status: str = "no_candidate"
    final_error: str | None = None
    context_attrs: dict[str, Any] = field(default_factory=dict, hash=False)

    @property
    def ok(self) -> bool:
        return self.selected is not None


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

    It raises LookupError if there is none, or a tie. With `return_metadata` it gives a report of every candidate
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
    fates = rank(requests)
    if not return_metadata:
        return winner(fates, target, op, dtypes)
    selected = next((kernel for kernel, fate in fates if fate.status == "selected"), None)
    status = "selected" if selected else "priority_tie" if _tied(fates) else "no_candidate"
    candidates = tuple(_metadata(kernel, fate, include_mlir) for kernel, fate in fates)
    error = None if selected else _failure(fates, target, op, dtypes)
    return KernelSelectionReport(target, op, dtypes, selected, candidates, status, error, dict(attributes))


Fates = Sequence[tuple[VKernelDescriptor, Candidate]]


def implementing(kernels: Iterable[VKernelDescriptor], target: str, op: str) -> list[tuple[VKernelDescriptor, str]]:
    """The kernels of an op, each with its own spelling of it."""
    if target not in TARGETS:
        raise ValueError(f"there is no target {target!r} (known: {', '.join(TARGETS)})")
    matches = ((kernel, match_op(kernel.definition, op)) for kernel in kernels if kernel.target == target)
    return [(kernel, declared) for kernel, declared in matches if declared]


def rank(requests: Sequence[VKernelDescriptor]) -> Fates:
    return list(zip(requests, select((kernel.definition, kernel.instance) for kernel in requests), strict=True))


def winner(fates: Fates, target: str, op: str, dtypes: Sequence[object]) -> VKernelDescriptor:
    for _, fate in fates:
        raise_constraint_error(fate.verdict)
    for kernel, fate in fates:
        if fate.status == "selected":
            return kernel
    raise LookupError(_failure(fates, target, op, dtypes))


def _tied(fates: Fates) -> list[VKernelDescriptor]:
    return [kernel for kernel, fate in fates if fate.status == "priority_tie"]


def _failure(fates: Fates, target: str, op: str, dtypes: Sequence[object]) -> str:
    request = f"target={target!r}, op={op!r}, operand_types={spell(dtypes)}"
    if tied := _tied(fates):
        names = ", ".join(kernel.name for kernel in tied)
        return f"multiple highest-priority kernels (priority={tied[0].priority}) match {request}: {names}"
    reasons = [f"\n  {kernel.name}: {fate.reason}" for kernel, fate in fates]
    return f"found no registered kernel for {request}" + "".join(reasons)


def _metadata(kernel: VKernelDescriptor, fate: Candidate, include_mlir: bool) -> KernelSelectionCandidateMetadata:
    if fate.verdict is None:
        unbound = kernel._bind(dtypes=())
        return KernelSelectionCandidateMetadata(unbound, fate.status, kernel.op, reason=fate.reason)
    found = KernelSelectionCandidateMetadata(kernel, fate.status, kernel.op, kernel.dtype_signature, fate.reason)
    if fate.verdict.outcome == "failed" and (index := fate.verdict.index) is not None:
        return replace(
            found,
            failed_constraint_index=index,
            failed_constraint_name=constraint_name(kernel.constraints[index]),
            failed_constraint_location=constraint_location(kernel.constraints[index]),
            error_type=type(fate.verdict.error).__name__ if fate.verdict.error else None,
            error_message=fate.reason,
        )
    try:
        return replace(found, mlir_text=kernel.mlir_text()) if include_mlir else found
    except (ValueError, TypeError, LookupError) as error:
        return replace(found, mlir_error=str(error))
