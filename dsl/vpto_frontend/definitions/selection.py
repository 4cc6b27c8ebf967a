"""Selects the kernel that implements a request, and says why each of the others does not."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Literal, NamedTuple

from vpto_frontend.definitions.constraints import ConstraintResult, check_constraints
from vpto_frontend.definitions.model import Instance, KernelDefinition
from vpto_frontend.definitions.signatures import format_signature, match_op, match_signature

Status = Literal[
    "op_mismatch",
    "dtype_mismatch",
    "constraint_failed",
    "constraint_error",
    "priority_shadowed",
    "priority_tie",
    "selected",
    "unknown",
]


class Candidate(NamedTuple):
    definition: KernelDefinition
    # With the op as the kernel declares it.
    instance: Instance
    status: Status
    reason: str | None = None
    constraint_result: ConstraintResult | None = None


def rank_candidates(requests: Iterable[tuple[KernelDefinition, Instance]], *, partial: bool = False) -> list[Candidate]:
    """Give each kernel its selection status. Each has its own instance, since kernels name tiles differently.

    With `partial`, a kernel that may or may not apply is "unknown", and so is any kernel that it might outrank.
    """
    candidates = [_qualify(definition, instance, partial) for definition, instance in requests]
    competitors = [candidate for candidate in candidates if candidate.status in ("selected", "unknown")]
    return [_rank(each, competitors) if each.status in ("selected", "unknown") else each for each in candidates]


def _qualify(definition: KernelDefinition, instance: Instance, partial: bool) -> Candidate:
    if instance.op is not None:
        op = match_op(definition, instance.op)
        if op is None:
            return Candidate(definition, instance, "op_mismatch", f"it does not implement {instance.op!r}")
        instance = replace(instance, op=op)
    dtypes = instance.dtypes or (None,) * len(definition.parameters) if partial else instance.dtypes
    if match_signature(definition, dtypes) is None:
        reason = f"no dtype signature matched {format_signature(dtypes)}"
        return Candidate(definition, instance, "dtype_mismatch", reason)
    verdict = check_constraints(definition, instance, partial=partial)
    if verdict.outcome == "failed":
        status: Status = "constraint_error" if verdict.error else "constraint_failed"
        return Candidate(definition, instance, status, verdict.reason, verdict)
    uncertain = verdict.outcome == "unknown" or definition.ops is None or definition.dtypes is None
    return Candidate(definition, instance, "unknown" if partial and uncertain else "selected", None, verdict)


def _rank(candidate: Candidate, competitors: list[Candidate]) -> Candidate:
    priority = candidate.definition.priority
    ahead = [other for other in competitors if other is not candidate and other.definition.priority >= priority]
    applicable = [other.definition for other in ahead if other.status == "selected"]
    best = max(applicable, key=lambda definition: definition.priority, default=None)
    if candidate.status == "unknown" or not ahead:
        return candidate
    if best and best.priority > priority:
        reason = f"shadowed by {best.name!r}, which has the higher priority={best.priority}"
        return candidate._replace(status="priority_shadowed", reason=reason)
    if best:
        return candidate._replace(status="priority_tie", reason=f"{best.name!r} has the same priority={priority}")
    return candidate._replace(status="unknown")
