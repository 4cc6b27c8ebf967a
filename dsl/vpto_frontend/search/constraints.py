"""Finds an assignment that a kernel's `constraints` accept.

A constraint is an arbitrary predicate, but the evaluator records the comparisons that it makes. The more it makes
before it returns False, the closer the assignment was, and the last few show which values it wanted. So this is a
best-first search, scored by that count.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from vpto_frontend.definitions import ConstraintResult, check_constraints
from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.evaluation import observe
from vpto_frontend.search.hints import Hints
from vpto_frontend.search.neighbours import neighbours
from vpto_frontend.search.signatures import DeclaredSignature
from vpto_frontend.search.space import TILE_DOMAINS, Assignment, domains_of, fields_of, instance_of

# How many of the last comparisons are used as hints.
_RECENT_COMPARISONS = 3


class _Score(NamedTuple):
    """How far the constraints got before one failed. Higher is better."""

    constraint_index: int
    comparisons: int
    fields_read: int
    # A constraint that raises has at least got past its last comparison.
    raised: bool


class ConstraintAttempt(NamedTuple):
    """The result of evaluating the constraints on one assignment."""

    assignment: Assignment
    result: ConstraintResult
    # The operands of the last comparisons.
    compared: list[object]
    score: _Score
    # The exceptions that the constraints raised, located in their source.
    diagnostics: list[Diagnostic]

    @property
    def accepted(self) -> bool:
        return self.result.outcome != "failed"

    def merge(self, earlier: ConstraintAttempt | None) -> ConstraintAttempt:
        """Keep the better of two rejected attempts. Drop what only one raised, as its assignment may be the cause."""
        if earlier is None:
            return self
        spans = {each.span for each in self.diagnostics}
        better = max(earlier, self, key=lambda each: each.score)
        return better._replace(diagnostics=[each for each in earlier.diagnostics if each.span in spans])


def try_constraints(signature: DeclaredSignature, assignment: Assignment) -> ConstraintAttempt:
    with observe() as seen:
        result = check_constraints(signature.definition, instance_of(signature, assignment))
    compared = [side for each in reversed(seen.comparisons[-_RECENT_COMPARISONS:]) for side in (each.right, each.left)]
    score = _Score(result.index or 0, len(seen.comparisons), len(result.read), result.error is not None)
    return ConstraintAttempt(assignment, result, compared, score, list(seen.diagnostics))


def solve_constraints(signature: DeclaredSignature, start: Assignment) -> Iterator[ConstraintAttempt]:
    """Yield each attempt, until one is accepted or there is nothing left to try."""
    # For each score, the untried neighbours of the first assignment that reached it.
    frontier: dict[_Score, Iterator[Assignment]] = {}
    explored = set()
    assignment: Assignment | None = start
    while assignment is not None:
        yield (latest := try_constraints(signature, assignment))
        if latest.accepted:
            return
        if latest.score not in explored:
            explored.add(latest.score)
            frontier[latest.score] = _neighbours_of(signature, latest)
        assignment = None
        while frontier and (assignment := next(frontier[max(frontier)], None)) is None:
            del frontier[max(frontier)]


def _neighbours_of(signature: DeclaredSignature, failure: ConstraintAttempt) -> Iterator[Assignment]:
    """Vary only what the constraints read."""
    read = failure.result.read
    attributes = sorted(field.partition(".")[2] for field in read if field.startswith("context_attrs."))
    # An attribute that is named after a parameter describes a view or a scalar, which is best left dynamic.
    prefixes = tuple(f"{parameter.name}_" for parameter in signature.definition.parameters if parameter.kind != "tile")
    domains = domains_of(signature, (name for name in attributes if not name.startswith(prefixes)))
    relevant = {each: values for each, values in domains.items() if not read.isdisjoint(fields_of(signature, each))}
    hints = Hints()
    hints.add_all(failure.compared)
    # Built-in constraints, such as `tensor_rank`, record no comparisons.
    may_test_rank = {"1", "2"} <= hints.names or not failure.compared
    if not may_test_rank:
        # A one-dimensional shape would vacuously pass any test of the second extent.
        shapes = [shape for shape in TILE_DOMAINS["shape"] if len(shape) == 2]
        relevant |= {variable: shapes for variable in relevant if variable.kind == "shape"}
    return neighbours(failure.assignment, relevant, hints)
