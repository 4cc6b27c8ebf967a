"""Compiles the instances of one kernel: with a cache, within a budget, and in steps that can be interrupted."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import TypeVar

from vpto_frontend.definitions import Instance, KernelDefinition
from vpto_frontend.search.backend import Backend, CompiledInstance
from vpto_frontend.search.constraints import try_constraints
from vpto_frontend.search.hints import Dependences
from vpto_frontend.search.runs import InstanceRun
from vpto_frontend.search.signatures import DeclaredSignature
from vpto_frontend.search.space import Assignment, instance_of

_T = TypeVar("_T")
# A coroutine that yields before each compilation, so that the caller can handle a newer edit first.
Steps = Generator[None, None, _T]
# Returns True when the caller has more urgent work.
ShouldYield = Callable[[], bool]
SignatureAssignment = tuple[DeclaredSignature, Assignment]

# Budgets, in compilations: for avoiding one error or reaching one arm, and for a whole kernel.
SMALL_BUDGET, LARGE_BUDGET, _KERNEL_BUDGET = 16, 80, 1500
# How many candidates may be checked against the constraints, per compilation in the budget.
_CANDIDATES_PER_COMPILATION = 4


class _Preempted(Exception):
    pass


class InstanceRunner:
    def __init__(self, definition: KernelDefinition, backend: Backend) -> None:
        self.definition, self.backend = definition, backend
        self.dependences = cache(Dependences)
        # Set during background work, which must not delay a keystroke.
        self.should_yield: ShouldYield | None = None
        self._compiled: dict[object, CompiledInstance] = {}
        self._runs: dict[tuple[DeclaredSignature, str], InstanceRun] = {}

    @property
    def compilations(self) -> int:
        return len(self._compiled)

    @property
    def is_out_of_budget(self) -> bool:
        return len(self._compiled) >= _KERNEL_BUDGET

    def run(self, signature: DeclaredSignature, assignment: Assignment) -> Steps[InstanceRun]:
        # The same candidate comes up for many branches, and a run caches what it has found out about itself.
        key = signature, repr(assignment)
        if key not in self._runs:
            compiled = yield from self.compile(instance_of(signature, assignment))
            self._runs[key] = InstanceRun(signature, assignment, compiled)
        return self._runs[key]

    def run_stated(self, signature: DeclaredSignature) -> Steps[InstanceRun]:
        """Run with nothing guessed: whatever the signature leaves unspecified stays unknown."""
        return InstanceRun(signature, {}, (yield from self.compile(signature.stated)))

    def compile(self, instance: Instance) -> Steps[CompiledInstance]:
        key = instance.op, instance.dtypes, frozenset(instance.tiles.items()), repr(instance.context_attrs)
        if key not in self._compiled:
            yield
            with suppress(_Preempted):
                self._compiled[key] = self.backend(self.definition, instance, self.should_yield and self._preempt)
        if key not in self._compiled:
            yield
            # The retry cannot be preempted, so that a stream of requests does not starve the search.
            self._compiled[key] = self.backend(self.definition, instance, None)
        return self._compiled[key]

    def before_lowering(self, run: InstanceRun) -> Steps[None]:
        """In the background, make building the IR and lowering it separate steps."""
        if self.should_yield and run.compiled.needs_lowering:
            yield
            run.compiled.build_ahead()
            yield

    def meets_constraints(self, signature: DeclaredSignature, assignment: Assignment) -> bool:
        return not self.definition.constraints or try_constraints(signature, assignment).accepted

    def feasible(self, candidates: Iterable[SignatureAssignment], budget: int) -> Iterator[SignatureAssignment]:
        """Yield the candidates that meet the constraints, until the caller has compiled `budget` new instances."""
        limit = len(self._compiled) + budget
        for signature, assignment in islice(candidates, budget * _CANDIDATES_PER_COMPILATION):
            if len(self._compiled) >= limit or self.is_out_of_budget:
                return
            if self.meets_constraints(signature, assignment):
                yield signature, assignment

    def _preempt(self) -> None:
        if self.should_yield and self.should_yield():
            raise _Preempted


def run_to_completion(steps: Steps[_T]) -> _T:
    try:
        while True:
            next(steps)
    except StopIteration as stop:
        result: _T = stop.value
        return result


def run_until(steps: Steps[_T], should_yield: ShouldYield) -> _T | None:
    """Return the result, or None if the caller has more urgent work first. Finished compilations stay cached."""
    try:
        while not should_yield():
            next(steps)
    except StopIteration as stop:
        result: _T = stop.value
        return result
    return None
