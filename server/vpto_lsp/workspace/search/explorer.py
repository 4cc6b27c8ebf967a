"""The search for the instances that show most about a kernel.

For each claim it looks for one instance that works. Then it looks for one that takes each arm of each compile-time
branch. Where an instance fails, it turns the knobs that the fault rests on until the run gets further. A fault that
no turn gets past is left for `verdicts` to judge.

The search is a generator that yields before each run, so that the editor can put newer text first. It is
deterministic: its result never depends on earlier versions of the kernel.
"""

from __future__ import annotations

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from typing import TypeVar

from tilelang_dsl._declarations.constraints import check_constraints
from tilelang_dsl._declarations.model import MISSING, Instance, KernelDefinition
from tilelang_dsl._diagnostics.model import Diagnostic, span_of
from tilelang_dsl._semantic.kernel import Choice
from vpto_lsp.workspace.compilation import Compilation
from vpto_lsp.workspace.places import holds, place_in
from vpto_lsp.workspace.search import constraints
from vpto_lsp.workspace.search.claims import Claim
from vpto_lsp.workspace.search.clues import Clues, Origins, bearing_on, moves, options_of, words_of
from vpto_lsp.workspace.search.guesses import Guess, Knob, Knobs, fields_of, instance_of, knobs_of, open_tiles, without
from vpto_lsp.workspace.search.trials import Arm, Fault, Trial, fault_of

_T = TypeVar("_T")
Steps = Generator[None, None, _T]

# How many runs may go to one fault or arm, and to one kernel.
_FEW_RUNS, _MANY_RUNS, _RUNS_FOR_KERNEL = 16, 80, 1000
# How many guesses the constraints may refuse, for each run that is allowed.
_REFUSALS_FOR_RUN = 4
# The front end has already judged the other knobs.
_NATIVE_KINDS = ("dtype", "shape", "attribute")
_ROOMY = (1024, 4096)


@dataclass
class Outcome:
    """How the search for a claim, or for an arm, ended."""

    claim: Claim
    arm: Arm | None = None
    # None if the constraints accept no guess.
    best: Trial | None = None
    # The run of the claim with nothing guessed, if there was a reason for one.
    stated: Trial | None = None
    # Faults that rest on no guess.
    certain: set[Fault] = field(default_factory=set)
    # Faults that rest on attributes which have defaults.
    on_defaults: set[Fault] = field(default_factory=set)
    # Faults that rest on an attribute which has none, or on a shape that was made to fit the constraints.
    # There are too many of those to be sure that all of them fail.
    undecided: set[Fault] = field(default_factory=set)
    # Warnings of the native passes that go when the guessed tiles are larger.
    shaky: set[Fault] = field(default_factory=set)
    # The constraints' answer to the first guess, if they accept none.
    refusal: constraints.Attempt | None = None
    # They refuse what the claim states, whatever is guessed.
    excluded: bool = False

    @property
    def is_decided(self) -> bool:
        return self.best is not None and self.undecided.isdisjoint(map(fault_of, self.best.front_errors))

    @property
    def doubts(self) -> bool:
        """Whether the best trial has an error that another guess might not have."""
        return self.best is not None and _first_doubt(self.best, self.certain) is not None


class Explorer:
    def __init__(self, definition: KernelDefinition, claims: Sequence[Claim]) -> None:
        self.definition, self.claims = definition, claims
        self.outcomes: list[Outcome] = []
        self.runs = 0
        self._compilations: dict[object, Compilation] = {}
        self._origins = cache(Origins)

    def explore(self) -> Steps[None]:
        yield from self.explore_claims()
        yield from self._explore_arms()
        for outcome in self.outcomes:
            if outcome.arm is None and outcome.best and self._may_hide_faults(outcome.best):
                outcome.stated = yield from self._stated(outcome.claim)

    def explore_claims(self) -> Steps[None]:
        start: Guess = {}
        for claim in self.claims:
            outcome = yield from self._explore_claim(claim, start)
            self.outcomes.append(outcome)
            yield
            # What suits one signature mostly suits the next.
            start = _but_types(outcome.best.guess) if outcome.best and not claim.pin else start

    def glance(self, claim: Claim, guess: Guess) -> Steps[Outcome | None]:
        """What one guess shows, with no search. None if the constraints refuse it."""
        if not self._accepts(claim, guess):
            return None
        outcome = Outcome(claim, best=(yield from self._run(claim, guess)))
        yield from self._note_certain(outcome)
        return outcome

    def _explore_claim(self, claim: Claim, start: Guess) -> Steps[Outcome]:
        outcome = Outcome(claim)
        if self.definition.constraints:
            outcome.excluded = check_constraints(self.definition, claim.stated, partial=True).outcome == "failed"
            for attempt in islice(constraints.attempts(claim, start), 1 if outcome.excluded else None):
                outcome.refusal = None if attempt.accepted else outcome.refusal or attempt
                start = attempt.guess
                if not attempt.accepted:
                    yield
        if outcome.refusal:
            outcome.stated = None if outcome.excluded else (yield from self._stated(claim))
        else:
            outcome.best = yield from self._run(claim, start)
            yield from self._climb(outcome)
        return outcome

    def _climb(self, outcome: Outcome) -> Steps[None]:
        """Replace the best trial until each of its errors is one that no move gets past."""
        confirmed: set[Fault] = set()
        while outcome.best:
            yield from self._note_certain(outcome)
            settled = confirmed | outcome.certain
            doubt = _first_doubt(outcome.best, settled)
            if doubt is None:
                yield from self._note_shaky(outcome, outcome.best)
                return
            # Other instances get past this fault, so it will not be reported. Getting past it only adds coverage.
            harmless = outcome.arm is not None and outcome.best.is_escaped(doubt, self._bests())
            runs = _FEW_RUNS if harmless or outcome.best.is_native(doubt) else _MANY_RUNS
            if better := (yield from self._get_past(outcome, outcome.best, doubt, settled, {doubt.code}, runs)):
                outcome.best = better
            elif harmless:
                return
            else:
                confirmed.add(fault_of(doubt))

    def _note_certain(self, outcome: Outcome) -> Steps[None]:
        trial = outcome.best
        if trial and not self._knobs(trial):
            outcome.certain |= set(map(fault_of, trial.compilation.diagnostics))
        elif trial and trial.findings.diagnostics:
            stated = outcome.stated = yield from self._stated(outcome.claim)
            conditional = [each for each in stated.findings.diagnostics if self._is_conditional(stated, each)]
            # One claim may never take an arm that is meant for another.
            doubtful = set(map(fault_of, conditional)) if len(self.claims) > 1 else set()
            if doubtful:
                generic = yield from self._compile(Instance())
                doubtful -= set(map(fault_of, generic.semantic.findings.diagnostics))
            outcome.certain |= set(map(fault_of, stated.findings.diagnostics)) - doubtful

    def _note_shaky(self, outcome: Outcome, trial: Trial) -> Steps[None]:
        warnings = [each for each in trial.compilation.native_diagnostics if each.severity != "error"]
        shapes = {
            Knob("shape", name): _ROOMY[-len(trial.instance.tiles[name].shape) :] for name in open_tiles(trial.claim)
        }
        if warnings and shapes:
            roomy = yield from self._run(trial.claim, {**trial.guess, **shapes})
            outcome.shaky = set(map(fault_of, warnings)) - set(map(fault_of, roomy.compilation.diagnostics))

    def _is_conditional(self, stated: Trial, diagnostic: Diagnostic) -> bool:
        places = (diagnostic.span, place_in(self.definition.source, diagnostic) or diagnostic.span)
        return any(taken is None and holds(branch, place) for branch, taken in stated.arms for place in places)

    def _get_past(
        self, outcome: Outcome, trial: Trial, doubt: Diagnostic, settled: set[Fault], heard: set[str], runs: int
    ) -> Steps[Trial | None]:
        """A trial near this one that gets further than `doubt`."""
        native, mark = trial.is_native(doubt), trial.progress(doubt)
        clues, knobs = yield from self._suspects(outcome, trial, doubt)
        for claim, guess in self._allowed(((trial.claim, each) for each in moves(trial.guess, knobs, clues)), runs):
            candidate = yield from self._run(claim, guess)
            if outcome.arm and outcome.arm not in candidate.arms:
                continue
            following = _first_doubt(candidate, settled)
            if following is None or candidate.progress(following) > mark:
                if not native or candidate.reaches(doubt.span, native=True):
                    return candidate
            elif candidate.progress(following) == mark and following.code not in heard:
                # Another complaint at the same place may be a step forward, and it has clues of its own.
                heard.add(following.code)
                if found := (yield from self._get_past(outcome, candidate, following, settled, heard, runs // 2)):
                    return found
        return None

    def _suspects(self, outcome: Outcome, trial: Trial, doubt: Diagnostic) -> Steps[tuple[Clues, Knobs]]:
        """The knobs that a fault rests on: it goes when what they set is unknown."""
        knobs, clues, fault = self._knobs(trial), Clues(words_of(doubt.message)), fault_of(doubt)
        if trial.is_native(doubt):
            return clues, {knob: values for knob, values in knobs.items() if knob.kind in _NATIVE_KINDS}
        blamed = set()
        for knob in knobs:
            vaguer = yield from self._compile(without(trial.claim, trial.instance, fields_of(trial.claim, knob)))
            if knob.kind != "view" and fault not in map(fault_of, vaguer.semantic.errors):
                blamed.add(knob)
        attributes = {knob for knob in blamed if knob.kind == "attribute"}
        if attributes and (refused := trial.call_at(doubt)):
            # Attributes are unknown only all at once, so the text must tell which of them the call takes.
            origins = self._origins(refused.source).clues(refused.node)
            if refused.source is self.definition.source:
                blamed -= {knob for knob in attributes if not origins.names(knob.name)}
            for option in options_of(refused.call):
                clues.add(option)
        required = {name for name, default in trial.findings.attributes if default is MISSING}
        if names := {knob.name for knob in blamed & attributes}:
            (outcome.on_defaults if names.isdisjoint(required) else outcome.undecided).add(fault)
        if self.definition.constraints and any(knob.kind in ("shape", "valid") for knob in blamed & set(trial.guess)):
            outcome.undecided.add(fault)
        # Earlier lines may tie the other types to the one at fault.
        if any(knob.kind == "dtype" for knob in blamed):
            blamed.update(knob for knob in knobs if knob.kind == "dtype")
        return clues, {knob: values for knob, values in knobs.items() if knob in blamed or not blamed}

    def _explore_arms(self) -> Steps[None]:
        tried: set[Arm] = set()
        # The list grows as arms are reached, and with it the branches that are known.
        for outcome in self.outcomes:
            for choice in outcome.best.findings.choices if outcome.best else ():
                arm = (span_of(choice.node, choice.source.anchor), not choice.taken)
                if choice.taken is not None and arm not in tried and not self._is_reached(arm):
                    tried.add(arm)
                    if trial := (yield from self._reach(arm, choice)):
                        found = Outcome(trial.claim, arm, trial)
                        yield from self._climb(found)
                        self.outcomes.append(found)

    def _is_reached(self, arm: Arm) -> bool:
        return any(arm in trial.arms for trial in self._bests())

    def _bests(self) -> list[Trial]:
        return [outcome.best for outcome in self.outcomes if outcome.best]

    def _reach(self, arm: Arm, choice: Choice) -> Steps[Trial | None]:
        visitors = [trial for trial in self._bests() if (arm[0], choice.taken) in trial.arms]
        for claim, guess in self._allowed(self._flips(visitors, choice), _FEW_RUNS):
            trial = yield from self._run(claim, guess)
            if arm in trial.arms:
                return trial
        return None

    def _flips(self, visitors: list[Trial], choice: Choice) -> Iterator[tuple[Claim, Guess]]:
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

    def _flips_of(self, trial: Trial, choice: Choice) -> Iterator[tuple[Claim, Guess]]:
        clues, knobs = self._deciders(trial, choice)
        return ((trial.claim, guess) for guess in moves(trial.guess, knobs, clues))

    def _deciders(self, trial: Trial, choice: Choice) -> tuple[Clues, Knobs]:
        clues = self._origins(choice.source).clues(choice.node.test)
        return clues, bearing_on(clues, self._knobs(trial), in_procedure=choice.source is not self.definition.source)

    def _may_hide_faults(self, trial: Trial) -> bool:
        """Whether a guess kept this claim out of an arm that no other instance of it has taken."""
        own = (each.best for each in self.outcomes if each.claim is trial.claim and not each.doubts)
        taken = {arm for best in own if best for arm in best.arms}
        return any(
            (span_of(choice.node, choice.source.anchor), not choice.taken) not in taken
            and self._deciders(trial, choice)[1]
            for choice in trial.findings.choices
        )

    def _allowed(self, guesses: Iterable[tuple[Claim, Guess]], runs: int) -> Iterator[tuple[Claim, Guess]]:
        """Those that the constraints accept, until `runs` new runs are spent."""
        last = min(self.runs + runs, _RUNS_FOR_KERNEL)
        for claim, guess in islice(guesses, runs * _REFUSALS_FOR_RUN):
            if self.runs >= last:
                return
            if self._accepts(claim, guess):
                yield claim, guess

    def _accepts(self, claim: Claim, guess: Guess) -> bool:
        return not self.definition.constraints or constraints.attempt(claim, guess).accepted

    def _knobs(self, trial: Trial) -> Knobs:
        return knobs_of(trial.claim, (name for name, _ in trial.findings.attributes))

    def _run(self, claim: Claim, guess: Guess) -> Steps[Trial]:
        return Trial(claim, guess, (yield from self._compile(instance_of(claim, guess))))

    def _stated(self, claim: Claim) -> Steps[Trial]:
        return Trial(claim, {}, (yield from self._compile(claim.stated)))

    def _compile(self, instance: Instance) -> Steps[Compilation]:
        key = instance.op, instance.dtypes, frozenset(instance.tiles.items()), repr(instance.context_attrs)
        if key not in self._compilations:
            yield
            self.runs += 1
            self._compilations[key] = Compilation(self.definition, instance)
        return self._compilations[key]


def finish(steps: Steps[_T]) -> _T:
    try:
        while True:
            next(steps)
    except StopIteration as stop:
        result: _T = stop.value
        return result


def _first_doubt(trial: Trial, settled: set[Fault]) -> Diagnostic | None:
    """The native passes run only if the front end leaves no doubt."""
    doubt = next((error for error in trial.front_errors if fault_of(error) not in settled), None)
    return doubt or next((error for error in trial.native_errors if fault_of(error) not in settled), None)


def _but_types(guess: Guess) -> Guess:
    return {knob: value for knob, value in guess.items() if knob.kind != "dtype"}
