"""From a guess that fails to the best one near it.

It takes the first fault, finds the knobs that it rests on, and turns them until a run gets further. A fault that no
turn gets past is confirmed, and the next is taken.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence, Set
from itertools import chain
from typing import NamedTuple

from tilelang_dsl._declarations.model import MISSING
from tilelang_dsl._diagnostics.model import Diagnostic
from vpto_lsp.workspace.search.clues import Clues, options_of, words_of
from vpto_lsp.workspace.search.guesses import TILE_KNOBS, Guess, Knob, Knobs, fields_of, instance_of, without
from vpto_lsp.workspace.search.moves import assignments, moves
from vpto_lsp.workspace.search.outcomes import Outcome
from vpto_lsp.workspace.search.runner import FEW_RUNS, MANY_RUNS, Runner, Steps
from vpto_lsp.workspace.search.trials import Fault, Trial, fault_of

# The front end has already judged the other knobs.
_NATIVE_KINDS = ("dtype", "shape", "attribute")
_OTHER_SIZES = ((32, 256), (8, 32))
# Enough for every pair of types.
_RUNS_FOR_TYPES = 400
_MOST_LEADS = 3
# These rest on the branches that were taken before the call, and not on its arguments.
_ON_NAMES = ("unbound-name", "undefined-name")


class _Suspects(NamedTuple):
    clues: Clues
    knobs: Knobs


class Climber:
    def __init__(self, runner: Runner, outcome: Outcome, certain: Set[Fault], others: Sequence[Trial]) -> None:
        """`others` are the best trials of other searches."""
        self._runner, self._outcome, self._others = runner, outcome, others
        self._settled = set(certain)
        self._frozen: frozenset[Knob] = frozenset()

    def climb(self, start: Trial) -> Steps[Trial]:
        path, certain = [start], set(self._settled)
        while doubt := (trial := path[-1]).first_doubt(self._settled):
            # An arm's fault that other instances escape is not reported. Getting past it only adds coverage.
            harmless = self._outcome.arm is not None and trial.is_escaped(doubt, self._others)
            # A fault that another search has confirmed is reported anyway.
            brief = harmless or any(fault_of(doubt) in map(fault_of, each.front_errors) for each in self._others)
            # The native passes cost more to run, and their faults seldom rest on types or shapes.
            native = trial.is_native(doubt)
            runs = FEW_RUNS if brief or (native and not trial.findings.attributes) else MANY_RUNS
            better = yield from self._get_past(trial, doubt, {doubt.code}, runs)
            if not (better or brief or native):
                better = yield from self._retype(trial, doubt)
            if better:
                path.append(better)
            elif harmless:
                return trial
            else:
                self._settled.add(fault_of(doubt))
                self._outcome.undecided.update([fault_of(doubt)] if self._runner.is_spent else ())
        return _least_wrong(path, certain)

    def _get_past(self, trial: Trial, doubt: Diagnostic, heard: set[str], runs: int) -> Steps[Trial | None]:
        """A trial near this one that gets further than `doubt`."""
        native, mark = trial.is_native(doubt), trial.progress(doubt)
        clues, knobs = yield from self._suspects(trial, doubt)
        if any(knob.kind == "dtype" for knob in knobs):
            # Earlier lines may tie the other types to those at fault.
            knobs = {**self._free(trial, "dtype"), **knobs}
        resized = [trial.resized(shape) for shape in _OTHER_SIZES] if native else []
        for _, guess in self._allowed(trial, chain(resized, moves(trial.guess, knobs, clues)), runs):
            candidate = yield from self._runner.run(trial.claim, guess)
            if self._outcome.arm and self._outcome.arm not in candidate.arms:
                continue
            following = candidate.first_doubt(self._settled)
            if following is None or candidate.progress(following) > mark:
                if not native or candidate.reaches(doubt.span, native=True):
                    return candidate
            elif native and fault_of(following) == fault_of(doubt):
                # Words that change with the shape show that some other shape may do.
                if following.message != doubt.message and candidate.instance.dtypes == trial.instance.dtypes:
                    self._outcome.undecided.add(fault_of(doubt))
            elif candidate.progress(following) == mark and following.code not in heard:
                # Another complaint at the same place may be a step forward, and it has clues of its own.
                heard.add(following.code)
                if found := (yield from self._get_past(candidate, following, heard, runs // 2)):
                    return found
        return None

    def _retype(self, trial: Trial, doubt: Diagnostic) -> Steps[Trial | None]:
        """Find types that mend the fault while the other types are unknown, and then fit the others to them."""
        claim, mark, leads = trial.claim, trial.progress(doubt), 0
        clues, suspects = yield from self._suspects(trial, doubt)
        types = {knob: values for knob, values in suspects.items() if knob.kind == "dtype"}
        rest = {field for knob in self._free(trial, "dtype") if knob not in types for field in fields_of(claim, knob)}
        guesses = ({**trial.guess, **each} for each in assignments(types, clues))
        for _, guess in self._allowed(trial, guesses, _RUNS_FOR_TYPES) if types else ():
            vague = Trial(
                claim, guess, (yield from self._runner.compile(without(claim, instance_of(claim, guess), rest)))
            )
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

    def _suspects(self, trial: Trial, doubt: Diagnostic) -> Steps[_Suspects]:
        """The knobs that a fault rests on: it goes when what they set is unknown."""
        claim, knobs, clues = trial.claim, dict(self._free(trial)), Clues(words_of(doubt.message))
        blamed = {knob for knob in knobs if knob.kind in _NATIVE_KINDS and trial.is_native(doubt)}
        for kinds in () if trial.is_native(doubt) else (("dtype",), TILE_KNOBS, ("attribute",)):
            family = [knob for knob in knobs if knob.kind in kinds]
            if family and (yield from self._rests_on(trial, doubt, family)):
                alone = []
                for knob in family:
                    alone += [knob] * (yield from self._rests_on(trial, doubt, [knob]))
                # If no one matters alone, each of several is enough to cause it.
                blamed.update(alone or family)
        call = trial.call_at(doubt)
        if call and call.source is claim.definition.source and doubt.code not in _ON_NAMES:
            # Attributes are unknown only all at once, so the text must tell which of them the call takes.
            origins = self._runner.origins(call.source).clues(call.node)
            blamed -= {knob for knob in blamed if knob.kind == "attribute" and not origins.names(knob.name)}
        self._note_reasons(trial, doubt, blamed)
        if call and not trial.is_native(doubt) and any(knob.kind == "attribute" for knob in blamed):
            for option in options_of(call.call):
                clues.add(option)
        # Another way through the branches may lead around the fault.
        for choice in trial.findings.choices:
            for constant in self._runner.origins(choice.source).clues(choice.node.test).constants:
                clues.add(constant)
        # A complaint about a memory space names the ones that would do.
        knobs |= {
            knob: [values[0], *filter(clues.names, values)] for knob, values in knobs.items() if knob.kind == "space"
        }
        return _Suspects(clues, {knob: values for knob, values in knobs.items() if knob in blamed or not blamed})

    def _rests_on(self, trial: Trial, doubt: Diagnostic, knobs: Iterable[Knob]) -> Steps[bool]:
        fields = {field for knob in knobs for field in fields_of(trial.claim, knob)}
        vaguer = yield from self._runner.compile(without(trial.claim, trial.instance, fields))
        return fault_of(doubt) not in map(fault_of, vaguer.semantic.errors)

    def _note_reasons(self, trial: Trial, doubt: Diagnostic, blamed: Set[Knob]) -> None:
        """Some knobs have too many values for the search to be sure that all of them fail."""
        required = {name for name, default in trial.findings.attributes if default is MISSING}
        if names := {knob.name for knob in blamed if knob.kind == "attribute"}:
            (self._outcome.on_defaults if names.isdisjoint(required) else self._outcome.undecided).add(fault_of(doubt))
        fitted = (knob.kind in ("shape", "valid") and knob in trial.guess for knob in blamed)
        if trial.claim.definition.constraints and not trial.is_native(doubt) and any(fitted):
            self._outcome.undecided.add(fault_of(doubt))

    def _free(self, trial: Trial, kind: str | None = None) -> Knobs:
        knobs = trial.knobs.items()
        return {knob: values for knob, values in knobs if knob not in self._frozen and kind in (None, knob.kind)}

    def _allowed(self, trial: Trial, guesses: Iterable[Guess], runs: int) -> Iterable[tuple[object, Guess]]:
        return self._runner.allowed(((trial.claim, guess) for guess in guesses), runs)


def _least_wrong(path: Sequence[Trial], certain: Set[Fault]) -> Trial:
    """Where lines contradict each other, the odd one out is at fault, and not those that come after it."""
    last = path[-1]

    def doubts(trial: Trial) -> list[Diagnostic]:
        return [each for each in trial.front_errors if fault_of(each) not in certain]

    def understands_as_much(trial: Trial) -> bool:
        own = set(map(fault_of, trial.front_errors))
        return all(fault_of(each) in own or trial.accepts(each.span) for each in doubts(last))

    rivals = [trial for trial in path[:-1] if doubts(trial) and understands_as_much(trial)]
    return min([*rivals, last], key=lambda trial: len(doubts(trial)))
