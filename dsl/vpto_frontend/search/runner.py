"""Runs guesses for one kernel: each instance once, within a budget, and as steps that can be interrupted."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import TypeVar

from vpto_frontend.definitions import Instance, KernelDefinition
from vpto_frontend.search import constraints
from vpto_frontend.search.backend import Backend, CompiledInstance
from vpto_frontend.search.hints import Origins
from vpto_frontend.search.runs import Trial
from vpto_frontend.search.signatures import DeclaredSignature
from vpto_frontend.search.space import Guess, instance_of

_T = TypeVar("_T")
# Work that yields before each run, so that the editor can put newer text first.
Steps = Generator[None, None, _T]

# How many runs may go to one question, and to all the guesses for one kernel.
FEW_RUNS, MANY_RUNS, _RUNS_FOR_KERNEL = 16, 80, 1500
# How many guesses the constraints may refuse, for each run that is allowed.
_REFUSALS_FOR_RUN = 4


# Says whether something more urgent has come.
ShouldYield = Callable[[], bool]


class _Interrupted(Exception):
    pass


class Runner:
    def __init__(self, definition: KernelDefinition, backend: Backend) -> None:
        self.definition, self._backend = definition, backend
        self.origins = cache(Origins)
        # Set while the editor works in the background, which a keystroke must not have to wait for.
        self.should_yield: ShouldYield | None = None
        self._compilations: dict[object, CompiledInstance] = {}

    @property
    def is_spent(self) -> bool:
        return len(self._compilations) >= _RUNS_FOR_KERNEL

    def run(self, claim: DeclaredSignature, guess: Guess) -> Steps[Trial]:
        return Trial(claim, guess, (yield from self.compile(instance_of(claim, guess))))

    def run_stated(self, claim: DeclaredSignature) -> Steps[Trial]:
        return Trial(claim, {}, (yield from self.compile(claim.stated)))

    def compile(self, instance: Instance) -> Steps[CompiledInstance]:
        key = instance.op, instance.dtypes, frozenset(instance.tiles.items()), repr(instance.context_attrs)
        if key not in self._compilations:
            yield
            with suppress(_Interrupted):
                self._compilations[key] = self._backend(self.definition, instance, self.should_yield and self._give_way)
        if key not in self._compilations:
            yield
            # This time to its end, so that a stream of questions cannot starve it.
            self._compilations[key] = self._backend(self.definition, instance, None)
        return self._compilations[key]

    def before_lowering(self, trial: Trial) -> Steps[None]:
        """In the background, building a module and lowering it are steps of their own."""
        if self.should_yield and trial.compilation.needs_lowering:
            yield
            trial.compilation.build_ahead()
            yield

    def accepts(self, claim: DeclaredSignature, guess: Guess) -> bool:
        return not self.definition.constraints or constraints.attempt(claim, guess).accepted

    def allowed(
        self, guesses: Iterable[tuple[DeclaredSignature, Guess]], runs: int
    ) -> Iterator[tuple[DeclaredSignature, Guess]]:
        """Those that the constraints accept, until so many new runs are spent."""
        last = len(self._compilations) + runs
        for claim, guess in islice(guesses, runs * _REFUSALS_FOR_RUN):
            if len(self._compilations) >= last or self.is_spent:
                return
            if self.accepts(claim, guess):
                yield claim, guess

    def _give_way(self) -> None:
        if self.should_yield and self.should_yield():
            raise _Interrupted


def finish(steps: Steps[_T]) -> _T:
    try:
        while True:
            next(steps)
    except StopIteration as stop:
        result: _T = stop.value
        return result
