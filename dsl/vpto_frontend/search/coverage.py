"""The search for the instances that show most about a kernel.

For each claim it looks for one instance that works. Then it looks for one that takes each arm of each compile-time
branch. It is deterministic: its result never depends on earlier versions of the kernel.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from vpto_frontend.analysis import StaticBranch
from vpto_frontend.definitions import Instance, KernelDefinition, check_constraints
from vpto_frontend.diagnostics import span_of
from vpto_frontend.search import constraints
from vpto_frontend.search.backend import Backend
from vpto_frontend.search.goals import Outcome
from vpto_frontend.search.hill_climbing import Climber
from vpto_frontend.search.hints import Clues, bearing_on
from vpto_frontend.search.neighbours import moves
from vpto_frontend.search.runner import FEW_RUNS, Runner, ShouldYield, Steps
from vpto_frontend.search.runs import Arm, Fault, Trial, fault_of
from vpto_frontend.search.signatures import DeclaredSignature
from vpto_frontend.search.space import Guess, Knobs

# How many guesses may be put to the constraints for one claim.
_FEW_ATTEMPTS, _MANY_ATTEMPTS = 40, 600
_ROOMY = (1024, 4096)
# How many other types must have a warning too.
_SECOND_OPINIONS = 3


class Search:
    """An explorer on its way. If it held its own steps, what it found would wait for a pause of the cycle collector."""

    def __init__(self, definition: KernelDefinition, claims: Sequence[DeclaredSignature], backend: Backend) -> None:
        self.explorer = Explorer(definition, claims, backend)
        self._steps = self.explorer.explore()

    def advance(self, should_yield: ShouldYield | None = None) -> bool:
        """Take the next step, and say whether more may follow."""
        self.explorer.runner.should_yield = should_yield
        return next(self._steps, False) is None


class Explorer:
    def __init__(self, definition: KernelDefinition, claims: Sequence[DeclaredSignature], backend: Backend) -> None:
        self.definition, self.claims = definition, claims
        self.outcomes: list[Outcome] = []
        self.runner = Runner(definition, backend)

    def explore(self) -> Steps[None]:
        yield from self.explore_claims()
        yield from self._explore_arms()
        for outcome in self.outcomes:
            if outcome.arm is None and outcome.best and self._may_hide_faults(outcome.best):
                outcome.stated = yield from self.runner.run_stated(outcome.claim)

    def explore_claims(self) -> Steps[None]:
        start: Guess = {}
        for claim in self.claims:
            outcome = yield from self._explore_claim(claim, start)
            self.outcomes.append(outcome)
            yield
            # What suits one signature mostly suits the next.
            start = _but_types(outcome.best.guess) if outcome.best and not claim.pin else start

    def glance(self, claim: DeclaredSignature, guess: Guess, *, accepted: bool) -> Steps[Outcome | None]:
        """What one guess shows, with no search. None if the constraints refuse it, unless it counts as `accepted`."""
        if not (accepted or self.runner.accepts(claim, guess)):
            return None
        outcome = Outcome(claim, best=(trial := (yield from self.runner.run(claim, guess))))
        trial.compilation.keep_ir = True
        yield from self._note_certain(outcome, trial)
        return outcome

    def _explore_claim(self, claim: DeclaredSignature, start: Guess) -> Steps[Outcome]:
        outcome = Outcome(claim)
        if self.definition.constraints:
            outcome.excluded = check_constraints(self.definition, claim.stated, partial=True).outcome == "failed"
            # Where a long search has failed for one signature, it mostly fails for the next.
            failed = any(each.refusal and not each.excluded and not each.claim.pin for each in self.outcomes)
            most = 1 if outcome.excluded else _FEW_ATTEMPTS if failed else _MANY_ATTEMPTS
            for attempt in islice(constraints.attempts(claim, start), most):
                outcome.refusal = None if attempt.accepted else attempt.after(outcome.refusal)
                outcome.limits = [each for each in attempt.diagnostics if each.code == "limit"]
                start = attempt.guess
                if not attempt.accepted:
                    yield
        if outcome.refusal:
            outcome.stated = None if outcome.excluded else (yield from self.runner.run_stated(claim))
        else:
            yield from self._improve(outcome, (yield from self.runner.run(claim, start)))
        return outcome

    def _improve(self, outcome: Outcome, start: Trial) -> Steps[None]:
        yield from self._note_certain(outcome, start)
        best = outcome.best = yield from Climber(self.runner, outcome, outcome.certain, self._bests()).climb(start)
        yield from self._note_certain(outcome, best)
        yield from self._note_shaky(outcome, best)

    def _note_shaky(self, outcome: Outcome, best: Trial) -> Steps[None]:
        warnings = {fault_of(each) for each in best.compilation.native_diagnostics if each.severity != "error"}
        if not warnings:
            return
        others = [(yield from self.runner.run(best.claim, best.resized(_ROOMY)))]
        types = {knob: values for knob, values in best.knobs.items() if knob.kind == "dtype"}
        retyped = ((best.claim, guess) for guess in moves(best.guess, types, Clues()))
        for claim, guess in self.runner.allowed(retyped, FEW_RUNS):
            other = yield from self.runner.run(claim, guess)
            if other.arms == best.arms and other.compilation.has_ir:
                if other.faults < best.faults:
                    outcome.best = other
                    return (yield from self._note_shaky(outcome, other))
                others.append(other)
            if len(others) > _SECOND_OPINIONS:
                break
        outcome.shaky = {each for other in others for each in warnings.difference(other.faults)}

    def _note_certain(self, outcome: Outcome, trial: Trial) -> Steps[None]:
        yield from self.runner.before_lowering(trial)
        if not (trial.info.diagnostics or trial.compilation.native_diagnostics):
            return
        outcome.blind |= yield from self._conditional_faults(trial)
        if not trial.knobs:
            outcome.certain |= trial.faults
        elif trial.info.diagnostics:
            stated = outcome.stated = yield from self.runner.run_stated(outcome.claim)
            # One claim may never take an arm that is meant for another.
            doubtful = (yield from self._conditional_faults(stated)) if len(self.claims) > 1 else set()
            outcome.certain |= set(map(fault_of, stated.info.diagnostics)) - doubtful

    def _conditional_faults(self, trial: Trial) -> Steps[set[Fault]]:
        """Those that need an instance, and lie behind a branch that the trial leaves open."""
        faults = {fault_of(each) for each in trial.info.diagnostics if trial.is_conditional(each)}
        if faults:
            generic = yield from self.runner.compile(Instance())
            faults -= set(map(fault_of, generic.semantic.info.diagnostics))
        return faults

    def _explore_arms(self) -> Steps[None]:
        tried: set[Arm] = set()
        # The list grows as arms are reached, and with it the branches that are known.
        for outcome in self.outcomes:
            for choice in outcome.best.info.static_branches if outcome.best else ():
                arm = _other_arm(choice)
                if choice.taken is not None and arm not in tried and not self._is_reached(arm):
                    tried.add(arm)
                    yield from self._explore_arm(arm, choice)

    def _explore_arm(self, arm: Arm, choice: StaticBranch) -> Steps[None]:
        """An arm may be meant for some claims only, so a few are tried if the first fails in it."""
        visitors = [trial for trial in self._bests() if (arm[0], choice.taken) in trial.arms]
        failed: list[DeclaredSignature] = []
        while visitors:
            passed = max(trial.decisive_part(choice)[0] for trial in visitors)
            flips = (flip for flip in self._flips(visitors, choice) if flip[0] not in failed)
            nearer = []
            for claim, guess in self.runner.allowed(flips, FEW_RUNS):
                trial = yield from self.runner.run(claim, guess)
                if arm in trial.arms:
                    outcome = Outcome(claim, arm)
                    yield from self._improve(outcome, trial)
                    self.outcomes.append(outcome)
                    if not outcome.doubts:
                        return
                    failed.append(claim)
                elif trial.decisive_part(choice)[0] > passed:
                    # A condition of several parts is met one part at a time.
                    nearer.append(trial)
                    break
            visitors = nearer

    def _is_reached(self, arm: Arm) -> bool:
        return any(arm in trial.arms for trial in self._bests())

    def _bests(self) -> list[Trial]:
        return [outcome.best for outcome in self.outcomes if outcome.best]

    def _flips(self, visitors: list[Trial], choice: StaticBranch) -> Iterator[tuple[DeclaredSignature, Guess]]:
        """Guesses that may take a branch the other way, from the trials that came to it."""
        # The outer branches may need one trial's guess, and this one another claim's types.
        unvisited = [each.best for each in self.outcomes if each.best and not each.arm and each.best not in visitors]
        yield from ((other.claim, {**other.guess, **_but_types(visitors[0].guess)}) for other in unvisited)
        sources = [self._flips_of(trial, choice) for trial in visitors]
        while sources:
            source = sources.pop(0)
            if flip := next(source, None):
                sources.append(source)
                yield flip

    def _flips_of(self, trial: Trial, choice: StaticBranch) -> Iterator[tuple[DeclaredSignature, Guess]]:
        clues, knobs = self._deciders(trial, choice)
        yield from ((trial.claim, guess) for guess in moves(trial.guess, knobs, clues))

    def _deciders(self, trial: Trial, choice: StaticBranch) -> tuple[Clues, Knobs]:
        clues = self.runner.origins(choice.source).clues(trial.decisive_part(choice)[1])
        if in_procedure := choice.source is not self.definition.source:
            clues.add_all(self.runner.origins(self.definition.source).attribute_values)
        return clues, bearing_on(clues, trial.knobs, in_procedure=in_procedure)

    def _may_hide_faults(self, trial: Trial) -> bool:
        """Whether a guess kept this claim out of an arm that no other instance of it has taken."""
        own = (each.best for each in self.outcomes if each.claim is trial.claim and not each.doubts)
        taken = {arm for best in own if best for arm in best.arms}
        return any(
            _other_arm(each) not in taken and self._deciders(trial, each)[1] for each in trial.info.static_branches
        )


def _other_arm(choice: StaticBranch) -> Arm:
    return span_of(choice.node, choice.source.anchor), not choice.taken


def _but_types(guess: Guess) -> Guess:
    return {knob: value for knob, value in guess.items() if knob.kind != "dtype"}
