"""The outer loop of the search: one instance for each signature, then one for each arm of each compile-time branch."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

from vpto_frontend.analysis import StaticBranch
from vpto_frontend.definitions import Instance, check_constraints
from vpto_frontend.diagnostics import Diagnostic, span_of
from vpto_frontend.search.backend import FrontEndOnly
from vpto_frontend.search.constraints import solve_constraints
from vpto_frontend.search.goals import Goal
from vpto_frontend.search.hill_climbing import HillClimbing
from vpto_frontend.search.hints import Hints, relevant_domains
from vpto_frontend.search.neighbours import neighbours, with_extent_replaced
from vpto_frontend.search.runner import SMALL_BUDGET, InstanceRunner, SignatureAssignment, Steps
from vpto_frontend.search.runs import BranchArm, DiagnosticKey, InstanceRun, key_of
from vpto_frontend.search.signatures import DeclaredSignature
from vpto_frontend.search.space import Assignment, Domains
from vpto_frontend.search.valid_shapes import dynamic_shape_warnings

# How many assignments may be checked against the constraints for one signature.
_FEW_ATTEMPTS, _MANY_ATTEMPTS = 40, 600
# A native warning is reported only if it persists with tiles of this shape, and with this many other choices of types.
_LARGE_SHAPE, _OTHER_TYPES = (1024, 4096), 3
# Every instance evaluates every condition, so one instance for each arm would take quadratic time. The search for arms
# stops after this many conditions, once it has compiled this many instances.
_CONDITION_BUDGET, _MIN_ARM_INSTANCES = 6000, 32
# How many runs of one signature are varied to reach an arm.
_MAX_STARTS = 4


class CoverageSearch:
    def __init__(self, runner: InstanceRunner, signatures: Sequence[DeclaredSignature]) -> None:
        self._runner, self._definition, self._signatures = runner, runner.definition, signatures
        # The goals whose search has finished.
        self.goals: list[Goal] = []
        # The arms that the budget left no instance for.
        self.skipped_arms: set[BranchArm] = set()
        # Warnings about instances that the kernel accepts, and that no goal has.
        self.warnings: dict[DiagnosticKey, Diagnostic] = {}

    def cover_all(self) -> Steps[None]:
        yield from self.cover_signatures()
        yield from self._cover_arms()
        for goal in self.goals:
            if goal.arm is None and goal.best and self._may_hide_errors(goal.best):
                goal.stated = yield from self._runner.run_stated(goal.signature)
        yield from self._try_dynamic_shapes()

    def _try_dynamic_shapes(self) -> Steps[None]:
        # A test that fails leaves its branch unresolved, so one instance covers both arms.
        covered: set[BranchArm] = set()
        for index, run in enumerate(self._best_runs()):
            if index == 0 or not covered.issuperset(run.arms):
                warnings, arms = yield from dynamic_shape_warnings(self._runner, run)
                self.warnings |= {key_of(each): each for each in warnings}
                covered.update(run.arms, arms)

    def cover_signatures(self) -> Steps[None]:
        start: Assignment = {}
        for signature in self._signatures:
            goal = yield from self._cover_signature(signature, start)
            self.goals.append(goal)
            yield
            # The tiles and attributes that suit one signature usually suit the next.
            start = _without_types(goal.best.assignment) if goal.best and not signature.pin else start

    def try_assignment(self, signature: DeclaredSignature, assignment: Assignment) -> Steps[Goal]:
        """Compile one assignment, without searching. The result is not added to `goals`."""
        run = yield from self._runner.run(signature, assignment)
        run.compiled.keep_ir = True
        goal = Goal(signature, best=run)
        yield from self._record_definite(goal, run)
        return goal

    def try_front_end(self, signature: DeclaredSignature, assignment: Assignment) -> Steps[Goal]:
        """Like `try_assignment`, but without building IR."""
        run = yield from self._runner.run(signature, assignment)
        analysed = InstanceRun(signature, assignment, FrontEndOnly(run.compiled.semantic))
        goal = Goal(signature, best=analysed)
        yield from self._record_definite(goal, analysed)
        return goal

    def _cover_signature(self, signature: DeclaredSignature, start: Assignment) -> Steps[Goal]:
        goal = Goal(signature)
        if self._definition.constraints:
            goal.excluded = check_constraints(self._definition, signature.stated, partial=True).outcome == "failed"
            # If a long search has failed for one signature, it usually fails for the next.
            failed = any(each.rejection and not each.excluded and not each.signature.pin for each in self.goals)
            limit = 1 if goal.excluded else _FEW_ATTEMPTS if failed else _MANY_ATTEMPTS
            for attempt in islice(solve_constraints(signature, start), limit):
                goal.rejection = None if attempt.accepted else attempt.merge(goal.rejection)
                goal.exceeded_limits = [each for each in attempt.diagnostics if each.code == "limit"]
                start = attempt.assignment
                if not attempt.accepted:
                    yield
        if goal.rejection:
            goal.stated = None if goal.excluded else (yield from self._runner.run_stated(signature))
        else:
            yield from self._improve(goal, (yield from self._runner.run(signature, start)))
        return goal

    def _improve(self, goal: Goal, start: InstanceRun) -> Steps[None]:
        yield from self._record_definite(goal, start)
        best = goal.best = yield from HillClimbing(self._runner, goal, goal.definite, self._best_runs()).climb(start)
        yield from self._record_definite(goal, best)
        yield from self._record_avoidable_warnings(goal, best)

    def _record_avoidable_warnings(self, goal: Goal, best: InstanceRun) -> Steps[None]:
        """Try larger tiles and other types. A run with strictly fewer diagnostics replaces the best one."""
        warnings = {key_of(each) for each in best.compiled.native_diagnostics if each.severity != "error"}
        if not warnings:
            return
        others = [(yield from self._runner.run(best.signature, best.resized(_LARGE_SHAPE)))]
        types = {variable: values for variable, values in best.domains.items() if variable.kind == "dtype"}
        retyped = ((best.signature, assignment) for assignment in neighbours(best.assignment, types, Hints()))
        for signature, assignment in self._runner.feasible(retyped, SMALL_BUDGET):
            other = yield from self._runner.run(signature, assignment)
            if other.arms == best.arms and other.compiled.has_ir:
                if other.diagnostic_keys < best.diagnostic_keys:
                    goal.best = other
                    return (yield from self._record_avoidable_warnings(goal, other))
                others.append(other)
            if len(others) > _OTHER_TYPES:
                break
        goal.avoidable_warnings = {each for other in others for each in warnings.difference(other.diagnostic_keys)}

    def _record_definite(self, goal: Goal, run: InstanceRun) -> Steps[None]:
        """If the run has diagnostics, find out which of them remain when nothing is guessed."""
        yield from self._runner.before_lowering(run)
        if not (run.info.diagnostics or run.compiled.native_diagnostics):
            return
        goal.under_unresolved_branch |= yield from self._under_unresolved_branch(run)
        if not run.domains:
            goal.definite |= run.diagnostic_keys
        elif run.info.diagnostics:
            stated = goal.stated = yield from self._runner.run_stated(goal.signature)
            # An arm may be meant for another signature, so that this one never takes it.
            uncertain = (yield from self._under_unresolved_branch(stated)) if len(self._signatures) > 1 else set()
            goal.definite |= set(map(key_of, stated.info.diagnostics)) - uncertain

    def _under_unresolved_branch(self, run: InstanceRun) -> Steps[set[DiagnosticKey]]:
        """Return the diagnostics under an unresolved branch, except those that the kernel has with no instance."""
        keys = {key_of(each) for each in run.info.diagnostics if run.is_under_unresolved_branch(each)}
        if keys:
            generic = yield from self._runner.compile(Instance())
            keys -= set(map(key_of, generic.semantic.info.diagnostics))
        return keys

    def _cover_arms(self) -> Steps[None]:
        tried: set[BranchArm] = set()
        earlier = self._runner.compilations
        # This is a worklist: reaching an arm appends a goal, whose run may reveal nested branches.
        for goal in self.goals:
            branches = goal.best.info.static_branches if goal.best else ()
            for branch in branches:
                arm = _other_arm(branch)
                if branch.taken is not None and arm not in tried and not self._is_covered(arm):
                    tried.add(arm)
                    if self._runner.compilations - earlier < max(
                        _MIN_ARM_INSTANCES, _CONDITION_BUDGET // len(branches)
                    ):
                        yield from self._cover_arm(arm, branch)
                    else:
                        self.skipped_arms.add(arm)

    def _cover_arm(self, arm: BranchArm, branch: StaticBranch) -> Steps[None]:
        """An arm may be meant for only some signatures, so others are tried if the first has an error in it."""
        starts = _limit_per_signature(run for run in self._best_runs() if (arm[0], branch.taken) in run.arms)
        failed: list[DeclaredSignature] = []
        while starts:
            operands_passed = max(run.deciding_operand(branch)[0] for run in starts)
            candidates = (each for each in self._flip_candidates(starts, branch) if each[0] not in failed)
            closer = []
            for signature, assignment in self._runner.feasible(candidates, SMALL_BUDGET):
                run = yield from self._runner.run(signature, assignment)
                if arm in run.arms:
                    goal = Goal(signature, arm)
                    yield from self._improve(goal, run)
                    self.goals.append(goal)
                    if not goal.has_uncertain_error:
                        return
                    failed.append(signature)
                elif run.deciding_operand(branch)[0] > operands_passed:
                    # A condition with `and` or `or` is satisfied one operand at a time.
                    closer.append(run)
                    break
            starts = closer

    def _is_covered(self, arm: BranchArm) -> bool:
        return any(arm in run.arms for run in self._best_runs())

    def _best_runs(self) -> list[InstanceRun]:
        return [goal.best for goal in self.goals if goal.best]

    def _flip_candidates(self, starts: list[InstanceRun], branch: StaticBranch) -> Iterator[SignatureAssignment]:
        """Yield assignments that may take the branch the other way, drawing in turn on each run that reached it."""
        # The enclosing branches may need one run's tiles and attributes, and this branch another signature's types.
        others = [goal.best for goal in self.goals if goal.best and not goal.arm and goal.best not in starts]
        yield from ((run.signature, {**run.assignment, **_without_types(starts[0].assignment)}) for run in others)
        queue = [self._vary_condition(run, branch) for run in starts]
        while queue:
            candidates = queue.pop(0)
            if candidate := next(candidates, None):
                queue.append(candidates)
                yield candidate

    def _vary_condition(self, run: InstanceRun, branch: StaticBranch) -> Iterator[SignatureAssignment]:
        hints, domains = self._condition_inputs(run, branch)
        exact = with_extent_replaced(run.assignment, domains, run.unequal_sizes(branch))
        assignments = chain(exact, neighbours(run.assignment, domains, hints))
        yield from ((run.signature, assignment) for assignment in assignments)

    def _condition_inputs(self, run: InstanceRun, branch: StaticBranch) -> tuple[Hints, Domains]:
        hints = self._runner.dependences(branch.source).hints_for(run.deciding_operand(branch)[1])
        if in_procedure := branch.source is not self._definition.source:
            hints.add_all(self._runner.dependences(self._definition.source).attribute_values)
        return hints, relevant_domains(hints, run.domains, in_procedure=in_procedure)

    def _may_hide_errors(self, run: InstanceRun) -> bool:
        """Whether a guess kept this run out of an arm that no other instance of its signature has taken."""
        own = (goal.best for goal in self.goals if goal.signature is run.signature and not goal.has_uncertain_error)
        taken = {arm for best in own if best for arm in best.arms}
        branches = run.info.static_branches
        return any(_other_arm(each) not in taken and self._condition_inputs(run, each)[1] for each in branches)


def _limit_per_signature(runs: Iterable[InstanceRun]) -> list[InstanceRun]:
    seen: Counter[DeclaredSignature] = Counter()
    chosen = []
    for run in runs:
        seen[run.signature] += 1
        if seen[run.signature] <= _MAX_STARTS:
            chosen.append(run)
    return chosen


def _other_arm(branch: StaticBranch) -> BranchArm:
    return span_of(branch.node, branch.source.anchor), not branch.taken


def _without_types(assignment: Assignment) -> Assignment:
    return {variable: value for variable, value in assignment.items() if variable.kind != "dtype"}
