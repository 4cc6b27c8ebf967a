"""What the search hands to the verdicts."""

from __future__ import annotations

from dataclasses import dataclass, field

from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.search.constraints import Attempt
from vpto_frontend.search.runs import Arm, Fault, Trial, fault_of
from vpto_frontend.search.signatures import DeclaredSignature


@dataclass
class Outcome:
    """How the search for a claim, or for an arm, ended."""

    claim: DeclaredSignature
    arm: Arm | None = None
    # None if the constraints accept no guess.
    best: Trial | None = None
    # The run of the claim with nothing guessed, if there was a reason for one.
    stated: Trial | None = None
    # Faults that rest on no guess.
    certain: set[Fault] = field(default_factory=set)
    # Faults that rest on attributes which have defaults.
    on_defaults: set[Fault] = field(default_factory=set)
    # Faults that the search did not get past, though it has reason to think that some instance does.
    undecided: set[Fault] = field(default_factory=set)
    # Faults in both arms of a branch whose condition is broken. An arm may be meant for other types.
    blind: set[Fault] = field(default_factory=set)
    # Warnings of the native passes that go when the guessed tiles are larger, or the guessed types others.
    shaky: set[Fault] = field(default_factory=set)
    # The constraints' answer to the nearest guess, if they accept none.
    refusal: Attempt | None = None
    # The limits that the constraints passed, and so could not answer.
    limits: list[Diagnostic] = field(default_factory=list)
    # They refuse what the claim states, whatever is guessed.
    excluded: bool = False

    @property
    def is_decided(self) -> bool:
        return self.best is not None and self.undecided.isdisjoint(map(fault_of, self.best.compilation.errors))

    @property
    def doubts(self) -> bool:
        """Whether the best trial has an error that another guess might not have."""
        return self.best is not None and self.best.first_doubt(self.certain) is not None
