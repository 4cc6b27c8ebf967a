"""Hill climbing from an assignment that gives errors to the best one near it.

It takes the first error, finds the variables that it depends on, and varies them until a run gets further into the
kernel. An error that no neighbour gets past is confirmed, and the search moves on to the next error.
"""

from collections.abc import Iterable, Iterator, Sequence, Set
from itertools import chain

from vpto_frontend.definitions import MISSING
from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.search.causes import NAME_ERRORS, ErrorCauses, find_causes
from vpto_frontend.search.goals import Goal
from vpto_frontend.search.hints import relevant_domains
from vpto_frontend.search.neighbours import all_assignments, neighbours
from vpto_frontend.search.runner import LARGE_BUDGET, SMALL_BUDGET, InstanceRunner, Steps
from vpto_frontend.search.runs import CompileProgress, DiagnosticKey, InstanceRun, arm_of, key_of
from vpto_frontend.search.space import Assignment, Domains, SearchVariable, fields_of, instance_of, with_unknown

_SIZE_KINDS = ("shape", "valid")
# A larger and a smaller tile, which are tried first on a native error.
_OTHER_SHAPES = ((32, 256), (8, 32))
# Enough for every pair of element types.
_TYPE_BUDGET = 400
# How many choices of types get a nested search for the remaining types.
_MAX_NESTED_SEARCHES = 3


class HillClimbing:
    def __init__(
        self, runner: InstanceRunner, goal: Goal, definite: Set[DiagnosticKey], others: Sequence[InstanceRun]
    ) -> None:
        """No attempt is made to avoid the `definite` errors. `others` are the best runs of the other goals."""
        self._runner, self._goal, self._others = runner, goal, others
        self._confirmed = set(definite)
        self._fixed: frozenset[SearchVariable] = frozenset()
        self._visited: list[InstanceRun] = []

    def climb(self, start: InstanceRun) -> Steps[InstanceRun]:
        """Return the best run found. What is learnt about its errors is recorded in the goal."""
        path, definite = [start], set(self._confirmed)
        while error := (run := path[-1]).first_error(ignoring=self._confirmed):
            # An arm's error is not reported if another instance avoids it. Getting past it only adds coverage.
            unreported = self._goal.arm is not None and run.is_avoided_by(error, self._others)
            # An error that another goal has confirmed is reported in any case.
            low_priority = unreported or any(key_of(error) in map(key_of, it.semantic_errors) for it in self._others)
            # The native passes are slower, and their errors seldom depend on types or shapes.
            native = run.is_native(error)
            budget = SMALL_BUDGET if low_priority or (native and not run.info.attributes) else LARGE_BUDGET
            better = yield from self._try_neighbours(run, error, {error.code}, budget)
            if not (better or low_priority or native):
                better = yield from self._try_all_types(run, error)
            if better:
                path.append(better)
            elif unreported:
                return run
            else:
                self._confirmed.add(key_of(error))
                if self._runner.is_out_of_budget:
                    self._goal.inconclusive.add(key_of(error))
        # After an inconclusive error a valid instance may still exist, so do not prefer a run with other errors.
        return _with_fewest_errors(path, () if self._goal.inconclusive else self._visited, definite)

    def _try_neighbours(
        self, run: InstanceRun, error: Diagnostic, seen_codes: set[str], budget: int
    ) -> Steps[InstanceRun | None]:
        """Return a neighbouring run that gets further than `error`."""
        native, progress = run.is_native(error), run.progress(error)
        _, domains, hints = yield from self._causes(run, error)
        if any(variable.kind == "dtype" for variable in domains):
            # Earlier lines may require the other element types to change along with these.
            domains = {**self._free(run, "dtype"), **domains}
        resized = [run.resized(shape) for shape in _OTHER_SHAPES] if native else []
        for assignment in self._feasible(run, chain(resized, neighbours(run.assignment, domains, hints)), budget):
            candidate = yield from self._keep_in_arm((yield from self._runner.run(run.signature, assignment)))
            if candidate is None:
                continue
            self._visited.append(candidate)
            next_error = candidate.first_error(ignoring=self._confirmed)
            if next_error is None or candidate.progress(next_error) > progress:
                if not native or candidate.reaches(error.span, native=True):
                    return candidate
            elif key_of(next_error) == key_of(error) and (native or _differ_only_in_size(run, candidate)):
                # If the offending numbers change with the size, some other size may avoid the error.
                if next_error.found != error.found and candidate.instance.dtypes == run.instance.dtypes:
                    self._goal.inconclusive.add(key_of(error))
            elif candidate.progress(next_error) == progress and next_error.code not in seen_codes:
                # A different error at the same point may be a step forward, and it has its own hints.
                seen_codes.add(next_error.code)
                if better := (yield from self._try_neighbours(candidate, next_error, seen_codes, budget // 2)):
                    return better
        return None

    def _keep_in_arm(self, run: InstanceRun) -> Steps[InstanceRun | None]:
        """Return the run if it takes the goal's arm. If new types made it miss the arm, look for a size that does."""
        arm = self._goal.arm
        if arm is None or arm in run.arms:
            return run
        branch = next((each for each in run.info.static_branches if arm_of(each)[0] == arm[0]), None)
        if branch is None:
            return None
        hints = self._runner.dependences(branch.source).hints_for(branch.node.test)
        relevant = relevant_domains(hints, self._free(run), in_procedure=False)
        sizes = {variable: values for variable, values in relevant.items() if variable.kind in _SIZE_KINDS}
        if len(sizes) < len(relevant):
            for assignment in self._feasible(run, neighbours(run.assignment, sizes, hints), SMALL_BUDGET):
                resized = yield from self._runner.run(run.signature, assignment)
                if arm in resized.arms and _differ_only_in_size(run, resized):
                    return resized
        return None

    def _try_all_types(self, run: InstanceRun, error: Diagnostic) -> Steps[InstanceRun | None]:
        """Enumerate the element types that cause the error, with the other types unknown; then search for the rest."""
        signature, progress, nested_searches = run.signature, run.progress(error), 0
        _, domains, hints = yield from self._causes(run, error)
        types = {variable: values for variable, values in domains.items() if variable.kind == "dtype"}
        rest = {field for each in self._free(run, "dtype") if each not in types for field in fields_of(signature, each)}
        assignments = ({**run.assignment, **each} for each in all_assignments(types, hints))
        for assignment in self._feasible(run, assignments, _TYPE_BUDGET) if types else ():
            instance = with_unknown(signature, instance_of(signature, assignment), rest)
            partial = InstanceRun(signature, assignment, (yield from self._runner.compile(instance)))
            if not self._is_past(partial, progress) or not partial.reaches(error.span, native=False):
                continue
            self._goal.inconclusive.add(key_of(error))
            nested = HillClimbing(self._runner, Goal(signature, self._goal.arm), self._confirmed, ())
            nested._fixed = self._fixed | set(types)
            start = yield from self._runner.run(signature, assignment)
            if better := (yield from nested._climb_past(start, progress)):
                return better
            if (nested_searches := nested_searches + 1) == _MAX_NESTED_SEARCHES:
                break
        return None

    def _climb_past(self, start: InstanceRun, progress: CompileProgress) -> Steps[InstanceRun | None]:
        run: InstanceRun | None = start
        while run and not self._is_past(run, progress):
            error = run.first_error(ignoring=self._confirmed)
            assert error is not None
            neighbour = yield from self._try_neighbours(run, error, {error.code}, SMALL_BUDGET)
            run = neighbour or (yield from self._try_all_types(run, error))
        return run if run and self._goal.arm in (None, *run.arms) else None

    def _is_past(self, run: InstanceRun, progress: CompileProgress) -> bool:
        """Whether the front end reports only confirmed errors up to this point."""
        return all(run.progress(each) > progress for each in run.semantic_errors if key_of(each) not in self._confirmed)

    def _causes(self, run: InstanceRun, error: Diagnostic) -> Steps[ErrorCauses]:
        causes = yield from find_causes(self._runner, run, error, self._free(run))
        if _has_unbounded_causes(run, error, causes.variables):
            self._goal.inconclusive.add(key_of(error))
        elif any(variable.kind == "attribute" for variable in causes.variables):
            self._goal.attribute_dependent.add(key_of(error))
        return causes

    def _free(self, run: InstanceRun, kind: str | None = None) -> Domains:
        """Return the variables that this search may change, optionally only those of one kind."""
        domains = run.domains.items()
        return {each: values for each, values in domains if each not in self._fixed and kind in (None, each.kind)}

    def _feasible(self, run: InstanceRun, assignments: Iterable[Assignment], budget: int) -> Iterator[Assignment]:
        candidates = ((run.signature, assignment) for assignment in assignments)
        return (assignment for _, assignment in self._runner.feasible(candidates, budget))


def _has_unbounded_causes(run: InstanceRun, error: Diagnostic, causes: Set[SearchVariable]) -> bool:
    """Whether the error depends on variables with too many values for the search to show that all of them fail."""
    required = {name for name, default in run.info.attributes if default is MISSING}
    if any(variable.kind == "attribute" and variable.name in required for variable in causes):
        return True
    if run.is_native(error):
        return False
    if error.code in NAME_ERRORS:
        # The branch that binds the name may need a size or an attribute value that the search never tries.
        return any(variable.kind in (*_SIZE_KINDS, "attribute") for variable in causes)
    # A size that was chosen to meet the constraints is only one of many that would meet them.
    resized = any(variable.kind in _SIZE_KINDS and variable in run.assignment for variable in causes)
    return resized and bool(run.signature.definition.constraints)


def _differ_only_in_size(run: InstanceRun, other: InstanceRun) -> bool:
    changed = (variable for variable, value in other.assignment.items() if run.assignment.get(variable) != value)
    tiles = zip(run.instance.tiles.values(), other.instance.tiles.values(), strict=True)
    return all(each.kind in _SIZE_KINDS for each in changed) and all(len(a.shape) == len(b.shape) for a, b in tiles)


def _with_fewest_errors(
    path: Sequence[InstanceRun], visited: Sequence[InstanceRun], definite: Set[DiagnosticKey]
) -> InstanceRun:
    """If lines need contradictory instances, pick the run that suits most of them, so that the outlier is reported."""
    last = path[-1]

    def errors(run: InstanceRun) -> list[Diagnostic]:
        return [each for each in run.semantic_errors if key_of(each) not in definite]

    def hides_no_error(run: InstanceRun) -> bool:
        own = set(map(key_of, run.semantic_errors))
        return all(key_of(each) in own or run.fully_analysed(each.span) for each in errors(last))

    most = len(errors(last))
    candidates = (run for run in (*path, *visited) if 0 < len(errors(run)) <= most and hides_no_error(run))
    return min(candidates, key=lambda run: len(errors(run)), default=last)
