"""What `select_kernel(..., return_metadata=True)` gives."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

from tilelang_dsl._declarations.constraints import constraint_location, constraint_name
from tilelang_dsl._declarations.model import OperandType, TypePattern
from tilelang_dsl._declarations.selection import Candidate
from tilelang_dsl._library.descriptors import VKernelDescriptor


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


def describe_fate(kernel: VKernelDescriptor, fate: Candidate, include_mlir: bool) -> KernelSelectionCandidateMetadata:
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
