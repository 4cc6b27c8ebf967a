"""The report that `select_kernel(..., return_metadata=True)` returns."""

from dataclasses import dataclass, field, replace
from typing import Any

from tilelang_dsl._descriptors import VKernelDescriptor
from vpto_frontend.definitions import Candidate, OperandType, TypePattern, constraint_location, constraint_name


@dataclass(frozen=True)
class KernelSelectionCandidateMetadata:
    """The outcome of selection for one kernel."""

    descriptor: VKernelDescriptor
    status: str
    reason: str | None
    # Set if a constraint rejected the kernel. `error_type` names the exception's class, if the constraint raised one.
    failed_constraint_index: int | None = None
    failed_constraint_name: str | None = None
    failed_constraint_location: str | None = None
    error_type: str | None = None
    error_message: str | None = None
    # One of these is set if the kernel qualified and was lowered.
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

    @property
    def selected_op(self) -> str:
        return self.descriptor.op

    @property
    def matched_dtype_signature(self) -> tuple[OperandType, ...] | None:
        return None if self.status == "dtype_mismatch" else self.descriptor.dtype_signature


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


def candidate_metadata(
    kernel: VKernelDescriptor, candidate: Candidate, include_mlir: bool
) -> KernelSelectionCandidateMetadata:
    metadata = KernelSelectionCandidateMetadata(kernel, candidate.status, candidate.reason)
    result = candidate.constraint_result
    if result is None:  # The requested types do not fit, so it is not bound to them.
        return replace(metadata, descriptor=kernel._bind(dtypes=()))
    if result.outcome == "failed" and result.index is not None:
        return replace(
            metadata,
            failed_constraint_index=result.index,
            failed_constraint_name=constraint_name(kernel.constraints[result.index]),
            failed_constraint_location=constraint_location(kernel.constraints[result.index]),
            error_type=type(result.error).__name__ if result.error else None,
            error_message=candidate.reason,
        )
    try:
        return replace(metadata, mlir_text=kernel.mlir_text()) if include_mlir else metadata
    except (ValueError, TypeError, LookupError) as error:
        return replace(metadata, mlir_error=str(error))
