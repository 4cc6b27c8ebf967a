"""What the search is trying to reach, and what it has found out on the way."""

from dataclasses import dataclass, field

from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.search.constraints import ConstraintAttempt
from vpto_frontend.search.runs import BranchArm, DiagnosticKey, InstanceRun, key_of
from vpto_frontend.search.signatures import DeclaredSignature


@dataclass
class Goal:
    """The search for an error-free instance of one signature, which must take `arm` if that is given."""

    signature: DeclaredSignature
    arm: BranchArm | None = None
    # The run that the search ended with. None if the constraints accept no assignment.
    best: InstanceRun | None = None
    # The run with nothing guessed, if one was needed.
    stated: InstanceRun | None = None
    # Diagnostics that depend on no guess.
    definite: set[DiagnosticKey] = field(default_factory=set)
    # Errors that depend on an attribute that has a default.
    attribute_dependent: set[DiagnosticKey] = field(default_factory=set)
    # Errors that the search failed to avoid, although an instance that it did not try might.
    inconclusive: set[DiagnosticKey] = field(default_factory=set)
    # Diagnostics under a branch whose condition has an error. Both arms were checked, but one may be for other types.
    under_unresolved_branch: set[DiagnosticKey] = field(default_factory=set)
    # Warnings of the native passes that disappear with larger tiles or with other element types.
    avoidable_warnings: set[DiagnosticKey] = field(default_factory=set)
    # The closest attempt, if the constraints accept none.
    rejection: ConstraintAttempt | None = None
    # The evaluation limits that the constraints exceeded.
    exceeded_limits: list[Diagnostic] = field(default_factory=list)
    # The constraints reject the signature itself, whatever is guessed.
    excluded: bool = False

    @property
    def is_conclusive(self) -> bool:
        return self.best is not None and self.inconclusive.isdisjoint(map(key_of, self.best.compiled.errors))

    @property
    def has_uncertain_error(self) -> bool:
        """Whether the best run has an error that another assignment might not have."""
        return self.best is not None and self.best.first_error(ignoring=self.definite) is not None
