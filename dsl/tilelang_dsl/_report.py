"""The report that `select_kernel(..., return_metadata=True)` returns."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tilelang_dsl._descriptors import VKernelDescriptor
from vpto_frontend.definitions import Candidate, OperandType, TypePattern, constraint_location, constraint_name


class _FailedConstraint(NamedTuple):
    constraint: int
    # The name of the exception's class, if the constraint raised one.
    raised: str | None


class _LoweringAttempt(NamedTuple):
    text: str | None = None
    error: str | None = None


@dataclass(frozen=True)
class KernelSelectionCandidateMetadata:
    """The outcome of selection for one kernel. The other attributes derive from these fields."""

    descriptor: VKernelDescriptor
    status: str
    reason: str | None
    # The constraint that rejected it, or the result of lowering it; None if neither step was reached.
    _details: _FailedConstraint | _LoweringAttempt | None = None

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

    @property
    def failed_constraint_index(self) -> int | None:
        return self._details.constraint if isinstance(self._details, _FailedConstraint) else None

    @property
    def failed_constraint_name(self) -> str | None:
        return self._of_failed_constraint(constraint_name)

    @property
    def failed_constraint_location(self) -> str | None:
        return self._of_failed_constraint(constraint_location)

    @property
    def error_message(self) -> str | None:
        return self.reason if isinstance(self._details, _FailedConstraint) else None

    @property
    def error_type(self) -> str | None:
        return self._details.raised if isinstance(self._details, _FailedConstraint) else None

    @property
    def mlir_text(self) -> str | None:
        return self._details.text if isinstance(self._details, _LoweringAttempt) else None

    @property
    def mlir_error(self) -> str | None:
        return self._details.error if isinstance(self._details, _LoweringAttempt) else None

    def _of_failed_constraint(self, describe: Callable[[Any], str | None]) -> str | None:
        index = self.failed_constraint_index
        return None if index is None else describe(self.descriptor.constraints[index])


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
    verdict = candidate.verdict
    details: _FailedConstraint | _LoweringAttempt | None = None
    if verdict is None:  # The requested types do not fit, so it is not bound to them.
        kernel = kernel._bind(dtypes=())
    elif verdict.outcome == "failed" and verdict.index is not None:
        details = _FailedConstraint(verdict.index, type(verdict.error).__name__ if verdict.error else None)
    elif include_mlir:
        details = _lower(kernel)
    return KernelSelectionCandidateMetadata(kernel, candidate.status, candidate.reason, details)


def _lower(kernel: VKernelDescriptor) -> _LoweringAttempt:
    try:
        return _LoweringAttempt(kernel.mlir_text())
    except (ValueError, TypeError, LookupError) as error:
        return _LoweringAttempt(error=str(error))
