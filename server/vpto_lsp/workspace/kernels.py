"""One version of one kernel, and all that is known of it. It is thrown away when it, or anything it reads, changes."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import cached_property, partial
from itertools import chain, islice
from typing import NamedTuple, cast

from vpto_frontend.analysis import check_without_instance
from vpto_frontend.definitions import Instance, InstanceError, KernelDefinition, read_instance
from vpto_frontend.diagnostics import Diagnostic, Span
from vpto_frontend.limits import INSTANCES
from vpto_frontend.search import (
    DeclaredSignature,
    Explorer,
    Guess,
    Outcome,
    Search,
    ShouldYield,
    declared_signatures,
    finish,
    judge,
    label,
    name_claims,
)
from vpto_lsp.workspace.compilation import Compilation
from vpto_lsp.workspace.places import extent_of

_LOG = logging.getLogger(__name__)
# How long a keystroke waits for the search, if the guess from before the edit leaves a doubt.
_STEPS_ON_KEYSTROKE = 8

Guard = Callable[["Kernel"], AbstractContextManager[object]]


class AnalysisSkipped(Exception):
    """A guard raises this to keep a kernel from being analysed."""


class Seed(NamedTuple):
    """The guess that an earlier version was shown with. It saves a keystroke the search, and decides nothing."""

    declaration: object
    constraints: object
    claim: int
    guess: Guess


class Kernel:
    def __init__(self, path: str, definition: KernelDefinition, span: Span, pins: Sequence[str], guard: Guard) -> None:
        self.path, self.definition, self.span, self.pins = path, definition, span, pins
        self.name = definition.source.node.name
        # Why a pin, by its text, is of no use.
        self.pin_errors: dict[str, str] = {}
        self.settled = False
        # Checking it raised, and would again.
        self.has_failed = False
        self._guard = guard
        self._diagnostics: list[Diagnostic] | None = None
        self._shown: Compilation | None = None
        self._instances: list[Instance] = []
        self._asked: tuple[str, Compilation] | None = None
        self._chosen: object = None
        self._search: Search | None = None
        # The version before's, kept so that the keystroke does not wait for it to be freed.
        self._abandoned: Search | None = None
        self._seed: Seed | None = None
        self._interim: list[Diagnostic] | None = None

    def succeed(self, older: Kernel) -> None:
        """Take over from the version before. If only what it reads has changed, its faults stand until its turn."""
        self._seed, self._chosen, self._abandoned = older._seed, older._chosen, older._search
        if older.definition.source.node is self.definition.source.node:
            self._interim = older._interim if older._diagnostics is None else older._diagnostics

    @property
    def is_waiting(self) -> bool:
        """Whether it is a dependant of an edit whose turn has not come. Asking for `shown` makes it come."""
        return self._interim is not None and self._shown is None and not self.settled

    @property
    def extent(self) -> Span:
        return extent_of(self.definition.source)

    @cached_property
    def signatures(self) -> list[DeclaredSignature]:
        """The pinned ones first. One more than the limit tells that it is passed."""
        pinned: list[DeclaredSignature] = []
        for text in self.pins:
            try:
                pinned += islice(declared_signatures(self.definition, read_instance(self.definition, text), text), 1)
            except InstanceError as error:
                self.pin_errors[text] = str(error)
        return list(islice(chain(pinned, declared_signatures(self.definition, Instance())), INSTANCES.maximum + 1))

    def diagnostics(self) -> list[Diagnostic]:
        """All of them once the kernel is settled; until then, the certain ones of the instance on screen."""
        if self._diagnostics is None and self._interim is not None:
            return self._interim
        self._ensure_begun()
        return self._diagnostics or []

    def step(self, should_yield: ShouldYield | None = None) -> bool:
        """Try about one more instance, and say whether there is anything new to show."""
        before, self._abandoned = (self._diagnostics, self._shown), None
        self._attempt(self._begin if self._diagnostics is None else partial(self._go_on, should_yield))
        return before != (self._diagnostics, self._shown)

    def settle(self) -> None:
        while not self.settled:
            self.step()

    def shown(self) -> Compilation:
        if self._chosen is not None:
            try:
                return self.compile(self._chosen)
            except InstanceError:
                self._chosen = None  # An edit has changed what fits.
        self._ensure_begun()
        if self._shown is None:
            with self._guard(self):
                self._shown = Compilation(self.definition, Instance())
        return self._shown

    def choose(self, data: object) -> None:
        """Show this instance from now on; with None, the default."""
        self._chosen = data

    def instances(self) -> list[Instance]:
        self.settle()
        return self._instances

    def compile(self, data: object) -> Compilation:
        """The best instance that agrees with `data`, which is an `Instance` or its JSON form."""
        if self._asked is None or self._asked[0] != repr(data):
            given = data if isinstance(data, Instance) else read_instance(self.definition, data)
            with self._guard(self):
                self._asked = repr(data), self._complete(given)
        return self._asked[1]

    def label(self, instance: Instance) -> str:
        return label(instance)

    def _complete(self, given: Instance) -> Compilation:
        explorer = Explorer(
            self.definition, list(islice(declared_signatures(self.definition, given), INSTANCES.maximum)), Compilation
        )
        for _ in explorer.explore_claims():
            if _fit_to_show(explorer.outcomes):
                break
        outcomes = explorer.outcomes
        best = next((each.best for each in (_fit_to_show(outcomes), *outcomes) if each and each.best), None)
        if best is None:
            reason = next((each.refusal.verdict.reason for each in outcomes if each.refusal), "its types disagree")
            raise InstanceError(f"found no such instance of `{self.name}`: {reason}")
        return cast(Compilation, best.compilation)

    def _searching(self) -> Search:
        if self._search is None:
            self._search = Search(self.definition, self.signatures[: INSTANCES.maximum], Compilation)
        return self._search

    def _ensure_begun(self) -> None:
        if self._diagnostics is None:
            self._attempt(self._begin)

    def _go_on(self, should_yield: ShouldYield | None) -> None:
        if not self._searching().advance(should_yield):
            self._conclude()

    def _begin(self) -> None:
        search, seed, glance = self._searching(), self._seed, None
        explorer = search.explorer
        if seed and seed.declaration == self._declaration():
            accepted = seed.constraints == self.definition.constraints
            glance = finish(explorer.glance(self.signatures[seed.claim], seed.guess, accepted=accepted))
        steps = 0
        while not (outcome := _fit_to_show([glance, *explorer.outcomes] if glance else explorer.outcomes)):
            if glance and steps == _STEPS_ON_KEYSTROKE:
                outcome = glance
                break
            steps += 1
            if not search.advance():
                self._conclude()
                return
        self._show(outcome)
        # A dependant's faults are likely as they were, and should not flicker.
        self._diagnostics = judge([outcome], final=False) or self._interim or []

    def _conclude(self) -> None:
        outcomes = self._searching().explorer.outcomes
        claimed = [outcome for outcome in outcomes if outcome.arm is None]
        if shown := _fit_to_show(outcomes) or next((each for each in claimed if each.best or each.stated), None):
            self._show(shown)
        for outcome in claimed:
            if outcome.claim.pin and outcome.refusal:
                self.pin_errors[outcome.claim.pin] = f"the instance is refused: {outcome.refusal.verdict.reason}"
        self._instances = [each.best.instance for each in outcomes if each.best and not (each.arm and each.doubts)]
        found = judge(outcomes, final=True)
        self._finish([*found, *self._unreached(outcomes), *self._gaps(outcomes)])

    def _unreached(self, outcomes: list[Outcome]) -> list[Diagnostic]:
        """The faults that need no instance, in code that none has come to."""
        trials = [trial for outcome in outcomes if (trial := outcome.best or outcome.stated)]
        if not trials:
            return Compilation(self.definition, Instance()).semantic.info.diagnostics
        arms = {arm for trial in trials for arm in trial.arms}
        if all(taken is None or (branch, not taken) in arms for branch, taken in arms):
            return []
        surface = check_without_instance(self.definition)
        return [each for each in surface if not any(trial.reaches(each.span, native=False) for trial in trials)]

    def _gaps(self, outcomes: list[Outcome]) -> Iterator[Diagnostic]:
        """What the search could not do."""
        if len(self.signatures) > INSTANCES.maximum:
            yield INSTANCES.diagnostic(self.span, "warning")
        yield from dict.fromkeys(each for outcome in outcomes for each in outcome.limits)
        declared = [outcome for outcome in outcomes if not (outcome.arm or outcome.claim.pin)]
        refusals = [outcome.refusal for outcome in declared if outcome.refusal]
        raised = refusals[0].diagnostics if refusals and len(refusals) == len(outcomes) else []
        yield from raised
        if declared and all(outcome.excluded for outcome in declared) and not raised:
            message = f"`{self.name}` can never be selected: its constraints refuse every op and signature it declares"
            yield Diagnostic("never-selected", message, self.span, "warning")
        tried = [outcome.best.instance for outcome in outcomes if outcome.best and outcome.is_decided]
        lost = [each for each in declared if not each.excluded and not any(map(each.claim.covers, tried))]
        if lost and not raised:
            scope = f" for {name_claims([each.claim for each in lost], self.signatures)}" * (len(lost) < len(declared))
            refusal = lost[0].refusal
            wanted = "meets its constraints" if refusal else "suits its body"
            message = f"found no instance of `{self.name}`{scope} that {wanted}, so some checks are left out"
            message += f" (at best, {refusal.verdict.reason})" if refusal and refusal.verdict.error else ""
            yield Diagnostic("no-instance", f"{message}; pin one with `# vpto: instance {{...}}`", self.span, "hint")

    def _show(self, outcome: Outcome) -> None:
        if trial := outcome.best or outcome.stated:
            self._shown = cast(Compilation, trial.compilation)
        if outcome.best:
            claim = self.signatures.index(outcome.claim)
            self._seed = Seed(self._declaration(), self.definition.constraints, claim, outcome.best.guess)

    def _declaration(self) -> object:
        """What the claims are made from."""
        return self.definition.parameters, self.definition.ops, self.definition.dtypes, self.pins

    def _finish(self, diagnostics: list[Diagnostic]) -> None:
        self._diagnostics, self.settled = diagnostics, True
        self._search = self._abandoned = None

    def _attempt(self, work: Callable[[], None]) -> None:
        """A fault of ours costs this kernel alone."""
        try:
            with self._guard(self):
                work()
        except AnalysisSkipped as skipped:
            self._fail(str(skipped))
        except Exception as error:
            _LOG.exception("checking `%s` in %s failed", self.name, self.path)
            self._fail(f"checking `{self.name}` failed with {error!r}")

    def _fail(self, message: str) -> None:
        self.has_failed = True
        self._finish([Diagnostic("internal-error", message, self.span)])


def _fit_to_show(outcomes: Sequence[Outcome]) -> Outcome | None:
    """The first whose errors, if it has any, are not due to a guess."""
    return next((outcome for outcome in outcomes if outcome.best and not outcome.doubts), None)
