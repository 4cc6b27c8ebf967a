"""The entry points of the search."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from vpto_frontend.analysis import add_checked_fixes, check_without_instance
from vpto_frontend.definitions import Instance, InstanceError, KernelDefinition
from vpto_frontend.diagnostics import Diagnostic, Span
from vpto_frontend.limits import INSTANCES
from vpto_frontend.search.backend import Backend, CompiledInstance
from vpto_frontend.search.coverage import CoverageSearch
from vpto_frontend.search.goals import Goal
from vpto_frontend.search.reporting import format_signatures, reportable_diagnostics
from vpto_frontend.search.runner import InstanceRunner, ShouldYield, run_to_completion, run_until
from vpto_frontend.search.signatures import DeclaredSignature, declared_signatures
from vpto_frontend.search.space import Assignment, instance_of

# How many steps `first_result` searches for, if the warm start has an error that may be due to a guess.
_STEPS_AFTER_WARM_START = 8


class WarmStart(NamedTuple):
    """The assignment that suited the previous version of a kernel. It never affects the final result."""

    # What the signatures were computed from. `signature_index` is valid only while this is unchanged.
    declaration: object
    constraints: object
    signature_index: int
    assignment: Assignment


@dataclass
class SearchResult:
    diagnostics: list[Diagnostic]
    # The instance to show by default.
    representative: CompiledInstance | None = None
    warm_start: WarmStart | None = None
    # The fields after this one are filled in only in a final result.
    is_final: bool = False
    instances: list[Instance] = field(default_factory=list)
    # An error message for each pin that the constraints reject.
    pin_errors: dict[str, str] = field(default_factory=dict)


class InstanceSearch:
    """The search for one version of one kernel. Diagnostics about the kernel as a whole are put at `span`."""

    def __init__(
        self, definition: KernelDefinition, span: Span, signatures: Sequence[DeclaredSignature], backend: Backend
    ) -> None:
        self._definition, self._span, self._signatures = definition, span, signatures
        self._runner = InstanceRunner(definition, backend)
        self._coverage = CoverageSearch(self._runner, signatures[: INSTANCES.maximum])
        # If `CoverageSearch` held its own generator, the reference cycle would keep a cancelled search in memory.
        self._steps = self._coverage.cover_all()

    def front_end_diagnostics(self, start: WarmStart, should_yield: ShouldYield) -> list[Diagnostic] | None:
        """Return the definite diagnostics of the warm start that need no IR, and without the fixes that need a trial.

        Return None if `should_yield` interrupts the analysis, or if the warm start no longer applies.
        """
        if (signature := self._signature_of(start)) is None:
            return None
        self._runner.should_yield = should_yield
        try:
            goal = run_until(self._coverage.try_front_end(signature, start.assignment), should_yield)
        finally:
            self._runner.should_yield = None
        return reportable_diagnostics([goal], final=False) if goal else None

    def instance_of(self, start: WarmStart) -> Instance | None:
        """Return the instance that `first_result` would try first. This analyses nothing."""
        signature = self._signature_of(start)
        return instance_of(signature, start.assignment) if signature else None

    def first_result(self, warm_start: WarmStart | None = None) -> SearchResult:
        """Search only until there is an instance to show, and return the diagnostics that are already definite."""
        previous = self._try_warm_start(warm_start) if warm_start else None
        steps = 0
        while not (goal := _first_usable([previous, *self._coverage.goals] if previous else self._coverage.goals)):
            if previous and steps == _STEPS_AFTER_WARM_START:
                goal = previous
                break
            steps += 1
            if final := self.step():
                return final
        return self._result(goal, reportable_diagnostics([goal], final=False))

    def step(self, should_yield: ShouldYield | None = None) -> SearchResult | None:
        """Compile at most one more instance. Return the final result once the search is over."""
        self._runner.should_yield = should_yield
        return self._final_result() if next(self._steps, True) else None

    def _try_warm_start(self, start: WarmStart) -> Goal | None:
        signature = self._signature_of(start)
        return run_to_completion(self._coverage.try_assignment(signature, start.assignment)) if signature else None

    def _signature_of(self, start: WarmStart) -> DeclaredSignature | None:
        if start.declaration != self._declaration():
            return None
        signature = self._signatures[start.signature_index]
        unchanged = start.constraints == self._definition.constraints
        return signature if unchanged or self._runner.meets_constraints(signature, start.assignment) else None

    def _declaration(self) -> object:
        pins = [signature.pin for signature in self._signatures if signature.pin]
        return self._definition.parameters, self._definition.ops, self._definition.dtypes, pins

    def _result(self, goal: Goal | None, diagnostics: list[Diagnostic]) -> SearchResult:
        runs = [run for each in (goal, *self._coverage.goals) if each and (run := each.best or each.stated)]
        signatures = self._signatures
        generic = len({each.patterns for each in signatures}) > 1 or any(each.is_generic for each in signatures)
        kernels = list(dict.fromkeys(run.compiled.semantic for run in runs))
        result = SearchResult(add_checked_fixes(diagnostics, kernels, generic=generic) if diagnostics else [])
        if goal and (run := goal.best or goal.stated):
            result.representative = run.compiled
        if goal and goal.best:
            index, constraints = self._signatures.index(goal.signature), self._definition.constraints
            result.warm_start = WarmStart(self._declaration(), constraints, index, goal.best.assignment)
        return result

    def _final_result(self) -> SearchResult:
        goals = self._coverage.goals
        shown = _first_usable(goals) or next((it for it in goals if not it.arm and (it.best or it.stated)), None)
        diagnostics = [*reportable_diagnostics(goals, final=True), *self._in_unreached_code(), *self._search_failures()]
        result = self._result(shown, [*diagnostics, *self._coverage.warnings.values()])
        result.is_final = True
        for goal in goals:
            if goal.best and not (goal.arm and goal.has_uncertain_error):
                result.instances.append(goal.best.instance)
            if goal.signature.pin and goal.rejection:
                result.pin_errors[goal.signature.pin] = f"the instance is rejected: {goal.rejection.result.reason}"
        return result

    def _in_unreached_code(self) -> list[Diagnostic]:
        """Return the diagnostics that need no instance, for the code that no instance has reached."""
        runs = [run for goal in self._coverage.goals if (run := goal.best or goal.stated)]
        if not runs:
            return self._runner.backend(self._definition, Instance(), None).semantic.info.diagnostics
        arms = {arm for run in runs for arm in run.arms}
        if all(taken is None or (branch, not taken) in arms for branch, taken in arms):
            return []
        diagnostics = check_without_instance(self._definition)
        return [each for each in diagnostics if not any(run.reaches(each.span, native=False) for run in runs)]

    def _search_failures(self) -> Iterator[Diagnostic]:
        """Report the limits that were exceeded, and the signatures for which no instance was found."""
        goals, name = self._coverage.goals, self._definition.source.node.name
        if len(self._signatures) > INSTANCES.maximum:
            yield INSTANCES.diagnostic(self._span, "warning")
        yield from dict.fromkeys(each for goal in goals for each in goal.exceeded_limits)
        if skipped := len(self._coverage.skipped_arms):
            message = f"`{name}` has too many compile-time branches to find an instance for each: {skipped} have none"
            message += ", so some checks are skipped in them; pin one with `# vpto: instance {...}`"
            yield Diagnostic("no-instance", message, self._span, "hint")
        declared = [goal for goal in goals if not (goal.arm or goal.signature.pin)]
        rejections = [goal.rejection for goal in declared if goal.rejection]
        if rejections and len(rejections) == len(goals) and rejections[0].diagnostics:
            yield from rejections[0].diagnostics  # The constraints always raise, which explains the rest.
            return
        if declared and all(goal.excluded for goal in declared):
            message = f"`{name}` can never be selected: its constraints reject every op and signature it declares"
            yield Diagnostic("never-selected", message, self._span, "warning")
        checked = [goal.best.instance for goal in goals if goal.best and goal.is_conclusive]
        missed = [goal for goal in declared if not goal.excluded and not any(map(goal.signature.covers, checked))]
        if missed:
            names = format_signatures([goal.signature for goal in missed], self._signatures)
            scope, rejection = f" for {names}" if len(missed) < len(declared) else "", missed[0].rejection
            wanted = "meets its constraints" if rejection else "compiles"
            message = f"found no instance of `{name}`{scope} that {wanted}, so some checks are skipped"
            if rejection and rejection.result.error:
                message += f" (in the closest attempt, {rejection.result.reason})"
            yield Diagnostic("no-instance", f"{message}; pin one with `# vpto: instance {{...}}`", self._span, "hint")


def complete_instance(definition: KernelDefinition, given: Instance, backend: Backend) -> CompiledInstance:
    """Guess what `given` leaves unspecified, and return the best instance found. Raises `InstanceError` if none is."""
    signatures = list(islice(declared_signatures(definition, given), INSTANCES.maximum))
    coverage = CoverageSearch(InstanceRunner(definition, backend), signatures)
    goals = coverage.goals
    for _ in coverage.cover_signatures():
        if _first_usable(goals):
            break
    best = next((goal.best for goal in (_first_usable(goals), *goals) if goal and goal.best), None)
    if best is None:
        reason = next((goal.rejection.result.reason for goal in goals if goal.rejection), "its types disagree")
        raise InstanceError(f"found no such instance of `{definition.source.node.name}`: {reason}")
    return best.compiled


def _first_usable(goals: Sequence[Goal]) -> Goal | None:
    """Return the first goal that has an instance whose errors, if any, are not caused by a guess."""
    return next((goal for goal in goals if goal.best and not goal.has_uncertain_error), None)
