"""Finds a guess that a kernel's `constraints` accept.

A constraint is a black box that says yes or no. But the more comparisons it makes before it says no, the nearer the
guess was, and the last ones tell what it wanted. So this is a best-first search on that count.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from vpto_frontend.definitions import ConstraintResult, check_constraints
from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.evaluation import observe
from vpto_frontend.search.hints import Clues
from vpto_frontend.search.neighbours import moves
from vpto_frontend.search.signatures import DeclaredSignature
from vpto_frontend.search.space import TILE_KNOBS, Guess, fields_of, instance_of, knobs_of

# How many of the last comparisons give clues.
_RECENT = 3


class Progress(NamedTuple):
    constraint: int
    comparisons: int
    # How many fields of the instance it looked at.
    fields: int
    # It got past its last comparison, if only to raise.
    raised: bool


class Attempt(NamedTuple):
    guess: Guess
    verdict: ConstraintResult
    # What the last comparisons were between.
    compared: list[object]
    progress: Progress
    # What the constraints raised, at their own lines.
    diagnostics: list[Diagnostic]

    @property
    def accepted(self) -> bool:
        return self.verdict.outcome != "failed"

    def after(self, earlier: Attempt | None) -> Attempt:
        """The nearer of two refusals. What only one of them raised may be due to its guess, and is dropped."""
        if earlier is None:
            return self
        places = {each.span for each in self.diagnostics}
        nearer = max(earlier, self, key=lambda each: each.progress)
        return nearer._replace(diagnostics=[each for each in earlier.diagnostics if each.span in places])


def attempt(claim: DeclaredSignature, guess: Guess) -> Attempt:
    with observe() as seen:
        verdict = check_constraints(claim.definition, instance_of(claim, guess))
    compared = [side for each in reversed(seen.comparisons[-_RECENT:]) for side in (each.right, each.left)]
    progress = Progress(verdict.index or 0, len(seen.comparisons), len(verdict.read), verdict.error is not None)
    return Attempt(guess, verdict, compared, progress, list(seen.diagnostics))


def attempts(claim: DeclaredSignature, start: Guess) -> Iterator[Attempt]:
    """Each guess tried. The last one is accepted, if any is."""
    # For each degree of progress, the moves that are left from the first guess that made it.
    frontier: dict[Progress, Iterator[Guess]] = {}
    explored = set()
    guess: Guess | None = start
    while guess is not None:
        yield (latest := attempt(claim, guess))
        if latest.accepted:
            return
        if latest.progress not in explored:
            explored.add(latest.progress)
            frontier[latest.progress] = _moves_from(claim, latest)
        guess = None
        while frontier and (guess := next(frontier[max(frontier)], None)) is None:
            del frontier[max(frontier)]


def _moves_from(claim: DeclaredSignature, failure: Attempt) -> Iterator[Guess]:
    read = failure.verdict.read
    attributes = sorted(field.partition(".")[2] for field in read if field.startswith("context_attrs."))
    # Those that are named after a parameter describe a view or a scalar, which is best left dynamic.
    prefixes = tuple(f"{parameter.name}_" for parameter in claim.definition.parameters if parameter.kind != "tile")
    knobs = knobs_of(claim, (name for name in attributes if not name.startswith(prefixes)))
    relevant = {knob: values for knob, values in knobs.items() if not read.isdisjoint(fields_of(claim, knob))}
    clues = Clues()
    clues.add_all(failure.compared)
    # A ready-made constraint shows no comparisons.
    may_test_rank = {"1", "2"} <= clues.words or not failure.compared
    if not may_test_rank:
        # One dimension would pass any test of the second, which does not exist.
        shapes = [shape for shape in TILE_KNOBS["shape"] if len(shape) == 2]
        relevant |= {knob: shapes for knob in relevant if knob.kind == "shape"}
    return moves(failure.guess, relevant, clues)
