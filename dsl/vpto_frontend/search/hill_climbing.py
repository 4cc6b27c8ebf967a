"""From a guess that fails to the best one near it.

It takes the first fault, finds the knobs that it rests on, and turns them until a run gets further. A fault that no
turn gets past is confirmed, and the next is taken.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Set
from itertools import chain

from vpto_frontend.definitions import MISSING
from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.search.causes import ON_NAMES, Suspects, suspects_of
from vpto_frontend.search.goals import Outcome
from vpto_frontend.search.hints import bearing_on
from vpto_frontend.search.neighbours import assignments, moves
from vpto_frontend.search.runner import FEW_RUNS, MANY_RUNS, Runner, Steps
from vpto_frontend.search.runs import Fault, Trial, arm_of, fault_of
from vpto_frontend.search.space import Guess, Knob, Knobs, fields_of, instance_of, without

_SIZE_KINDS = ("shape", "valid")
_OTHER_SIZES = ((32, 256), (8, 32))
# Enough for every pair of types.
_RUNS_FOR_TYPES = 400
_MOST_LEADS = 3


class Climber:
    def __init__(self, runner: Runner, outcome: Outcome, certain: Set[Fault], others: Sequence[Trial]) -> None:
        """`others` are the best trials of other searches."""
        self._runner, self._outcome, self._others = runner, outcome, others
        self._settled = set(certain)
        self._frozen: frozenset[Knob] = frozenset()
        self._visited: list[Trial] = []

    def climb(self, start: Trial) -> Steps[Trial]:
        path, certain = [start], set(self._settled)
        while doubt := (trial := path[-1]).first_doubt(self._settled):
            # An arm's fault that other instances escape is not reported. Getting past it only adds coverage.
            harmless = self._outcome.arm is not None and trial.is_escaped(doubt, self._others)
            # A fault that another search has confirmed is reported anyway.
            brief = harmless or any(fault_of(doubt) in map(fault_of, each.front_errors) for each in self._others)
            # The native passes cost more to run, and their faults seldom rest on types or shapes.
            native = trial.is_native(doubt)
            runs = FEW_RUNS if brief or (native and not trial.info.attributes) else MANY_RUNS
            better = yield from self._get_past(trial, doubt, {doubt.code}, runs)
            if not (better or brief or native):
                better = yield from self._retype(trial, doubt)
            if better:
                path.append(better)
            elif harmless:
                return trial
            else:
                self._settled.add(fault_of(doubt))
                if self._runner.is_spent:
                    self._outcome.undecided.add(fault_of(doubt))
        # If some instance may be free of all faults, no other has to take the blame.
        return _least_wrong(path, () if self._outcome.undecided else self._visited, certain)

    def _get_past(self, trial: Trial, doubt: Diagnostic, heard: set[str], runs: int) -> Steps[Trial | None]:
        """A trial near this one that gets further than `doubt`."""
        native, mark = trial.is_native(doubt), trial.progress(doubt)
        _, knobs, clues = yield from self._suspects(trial, doubt)
        if any(knob.kind == "dtype" for knob in knobs):
            # Earlier lines may tie the other types to those at fault.
            knobs = {**self._free(trial, "dtype"), **knobs}
        resized = [trial.resized(shape) for shape in _OTHER_SIZES] if native else []
        for _, guess in self._allowed(trial, chain(resized, moves(trial.guess, knobs, clues)), runs):
            candidate = yield from self._within_arm((yield from self._runner.run(trial.claim, guess)))
            if candidate is None:
                continue
            self._visited.append(candidate)
            following = candidate.first_doubt(self._settled)
            if following is None or candidate.progress(following) > mark:
                if not native or candidate.reaches(doubt.span, native=True):
                    return candidate
            elif fault_of(following) == fault_of(doubt) and (native or _differ_only_in_size(trial, candidate)):
                # Numbers that change with the size show that some other size may do.
                if following.found != doubt.found and candidate.instance.dtypes == trial.instance.dtypes:
                    self._outcome.undecided.add(fault_of(doubt))
            elif candidate.progress(following) == mark and following.code not in heard:
                # Another complaint at the same place may be a step forward, and it has clues of its own.
                heard.add(following.code)
                if found := (yield from self._get_past(candidate, following, heard, runs // 2)):
                    return found
        return None

    def _within_arm(self, trial: Trial) -> Steps[Trial | None]:
        """The trial, if it takes the arm that is being explored. If its types lead it away, a size may lead it back."""
        arm = self._outcome.arm
        if arm is None or arm in trial.arms:
            return trial
        choice = next((each for each in trial.info.static_branches if arm_of(each)[0] == arm[0]), None)
        if choice is None:
            return None
        clues = self._runner.origins(choice.source).clues(choice.node.test)
        deciders = bearing_on(clues, self._free(trial), in_procedure=False)
        sizes = {knob: values for knob, values in deciders.items() if knob.kind in _SIZE_KINDS}
        if len(sizes) < len(deciders):
            for _, guess in self._allowed(trial, moves(trial.guess, sizes, clues), FEW_RUNS):
                resized = yield from self._runner.run(trial.claim, guess)
                if arm in resized.arms and _differ_only_in_size(trial, resized):
                    return resized
        return None

    def _retype(self, trial: Trial, doubt: Diagnostic) -> Steps[Trial | None]:
        """Find types that mend the fault while the other types are unknown, and then fit the others to them."""
        claim, mark, leads = trial.claim, trial.progress(doubt), 0
        _, suspects, clues = yield from self._suspects(trial, doubt)
        types = {knob: values for knob, values in suspects.items() if knob.kind == "dtype"}
        rest = {field for knob in self._free(trial, "dtype") if knob not in types for field in fields_of(claim, knob)}
        guesses = ({**trial.guess, **each} for each in assignments(types, clues))
        for _, guess in self._allowed(trial, guesses, _RUNS_FOR_TYPES) if types else ():
            compilation = yield from self._runner.compile(without(claim, instance_of(claim, guess), rest))
            vague = Trial(claim, guess, compilation)
            if not self._passes(vague, mark) or not vague.reaches(doubt.span, native=False):
                continue
            self._outcome.undecided.add(fault_of(doubt))
            inner = Climber(self._runner, Outcome(claim, self._outcome.arm), self._settled, ())
            inner._frozen = self._frozen | set(types)
            if found := (yield from inner._climb_past((yield from self._runner.run(claim, guess)), mark)):
                return found
            if (leads := leads + 1) == _MOST_LEADS:
                break
        return None

    def _climb_past(self, start: Trial, mark: tuple[int, ...]) -> Steps[Trial | None]:
        trial: Trial | None = start
        while trial and not self._passes(trial, mark):
            doubt = trial.first_doubt(self._settled)
            assert doubt is not None
            nearby = yield from self._get_past(trial, doubt, {doubt.code}, FEW_RUNS)
            trial = nearby or (yield from self._retype(trial, doubt))
        return trial if trial and self._outcome.arm in (None, *trial.arms) else None

    def _passes(self, trial: Trial, mark: tuple[int, ...]) -> bool:
        """Whether the front end has no doubt up to a point."""
        return all(trial.progress(each) > mark for each in trial.front_errors if fault_of(each) not in self._settled)

    def _suspects(self, trial: Trial, doubt: Diagnostic) -> Steps[Suspects]:
        suspects = yield from suspects_of(self._runner, trial, doubt, self._free(trial))
        if _has_too_many_causes(trial, doubt, suspects.blamed):
            self._outcome.undecided.add(fault_of(doubt))
        elif any(knob.kind == "attribute" for knob in suspects.blamed):
            self._outcome.on_defaults.add(fault_of(doubt))
        return suspects

    def _free(self, trial: Trial, kind: str | None = None) -> Knobs:
        knobs = trial.knobs.items()
        return {knob: values for knob, values in knobs if knob not in self._frozen and kind in (None, knob.kind)}

    def _allowed(self, trial: Trial, guesses: Iterable[Guess], runs: int) -> Iterable[tuple[object, Guess]]:
        return self._runner.allowed(((trial.claim, guess) for guess in guesses), runs)


def _has_too_many_causes(trial: Trial, doubt: Diagnostic, blamed: Set[Knob]) -> bool:
    """Whether the fault rests on knobs with too many values for the search to be sure that all of them fail."""
    required = {name for name, default in trial.info.attributes if default is MISSING}
    if any(knob.kind == "attribute" and knob.name in required for knob in blamed):
        return True
    if trial.is_native(doubt):
        return False
    if doubt.code in ON_NAMES:
        # The branch that binds the name may need a size or a value that we never think of.
        return any(knob.kind in (*_SIZE_KINDS, "attribute") for knob in blamed)
    fitted = any(knob.kind in _SIZE_KINDS and knob in trial.guess for knob in blamed)
    return fitted and bool(trial.claim.definition.constraints)


def _differ_only_in_size(trial: Trial, other: Trial) -> bool:
    turned = (knob for knob, value in other.guess.items() if trial.guess.get(knob) != value)
    tiles = zip(trial.instance.tiles.values(), other.instance.tiles.values(), strict=True)
    return all(knob.kind in _SIZE_KINDS for knob in turned) and all(len(a.shape) == len(b.shape) for a, b in tiles)


def _least_wrong(path: Sequence[Trial], visited: Sequence[Trial], certain: Set[Fault]) -> Trial:
    """Where lines contradict each other, the odd one out is at fault, and not the many that agree."""
    last = path[-1]

    def doubts(trial: Trial) -> list[Diagnostic]:
        return [each for each in trial.front_errors if fault_of(each) not in certain]

    def understands_as_much(trial: Trial) -> bool:
        own = set(map(fault_of, trial.front_errors))
        return all(fault_of(each) in own or trial.accepts(each.span) for each in doubts(last))

    most = len(doubts(last))
    rivals = (trial for trial in (*path, *visited) if 0 < len(doubts(trial)) <= most and understands_as_much(trial))
    return min(rivals, key=lambda trial: len(doubts(trial)), default=last)
