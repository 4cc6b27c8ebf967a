"""The analysis results for one version of one kernel. They are discarded when it, or anything it reads, changes."""

from __future__ import annotations

import ast
import logging
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cached_property, partial
from typing import cast

from vpto_frontend import search
from vpto_frontend.analysis import SemanticKernel, StatementCache, analyse
from vpto_frontend.definitions import FunctionSource, Instance, InstanceError, KernelDefinition, read_instance
from vpto_frontend.diagnostics import Diagnostic, Span, span_of
from vpto_frontend.evaluation import Declaration
from vpto_frontend.syntax import Chunk
from vpto_lsp.workspace import unchecked
from vpto_lsp.workspace.compilation import Compilation

_LOG = logging.getLogger(__name__)

# Wraps all analysis of a kernel, so that the worker can tell which kernel crashed or hung it.
AnalysisGuard = Callable[["Kernel"], AbstractContextManager[object]]
_EXPLAINS_NO_IR = ("no-instance", "never-selected")


class AnalysisSkipped(Exception):
    """Raised by an `AnalysisGuard` to prevent a kernel from being analysed."""


def definition_span(source: FunctionSource) -> Span:
    return function_span(source.node, source.anchor)


def function_span(node: ast.FunctionDef, anchor: str) -> Span:
    """Return the span of a function, including its decorators."""
    first_line = node.decorator_list[0].lineno if node.decorator_list else node.lineno
    return span_of(node, anchor)._replace(line=first_line)


def _never() -> bool:
    return False


class _Backend:
    """Compiles the search's instances. A method of `Kernel`, which holds the search, would make a cycle."""

    def __init__(self) -> None:
        # The instances that have been analysed, and that have neither IR nor an error.
        self.incomplete: list[SemanticKernel] = []
        # Set while a keystroke waits. The search's other instances would only crowd the cache.
        self.statements: StatementCache | None = None

    def __call__(
        self, definition: KernelDefinition, instance: Instance, pause: Callable[[], None] | None
    ) -> Compilation:
        compilation = Compilation(definition, instance, pause, self.statements)
        if not (compilation.semantic.complete or compilation.semantic.errors):
            self.incomplete.append(compilation.semantic)
        return compilation


class Kernel:
    def __init__(
        self, path: str, declaration: Declaration, chunk: Chunk | None, pins: Sequence[str], guard: AnalysisGuard
    ) -> None:
        definition = cast(KernelDefinition, declaration.definition)
        self.path, self.definition, self.span, self.pins = path, definition, declaration.span, pins
        self.declaration, self._chunk = declaration, chunk
        # Why it is not fully checked, although it has no error.
        self.unchecked: Diagnostic | None = None
        self._backend = _Backend()
        self.name = definition.source.node.name
        # The error message for each invalid pin, keyed by the pin's text.
        self.pin_errors: dict[str, str] = {}
        # Whether the search has finished, so that the diagnostics are final.
        self.search_finished = False
        # Whether the analysis raised an exception. It is not retried.
        self.has_failed = False
        self._guard = guard
        self._diagnostics: list[Diagnostic] | None = None
        self._representative: Compilation | None = None
        self._instances: list[Instance] = []
        # The results of `compile` for its last argument and for the chosen instance, by their repr.
        self._compiled: dict[str, Compilation] = {}
        self._chosen: object = None
        self._search: search.InstanceSearch | None = None
        # Kept until the next background step, so that a keystroke does not wait for it to be freed.
        self._previous_search: search.InstanceSearch | None = None
        self._warm_start: search.WarmStart | None = None
        # The previous version's diagnostics, if only a dependency has changed. They are shown until this is analysed.
        self._stale_diagnostics: list[Diagnostic] | None = None
        # Shared by all the versions after the first.
        self._statements: StatementCache | None = None
        # Set while the shown instance has been analysed, but not lowered.
        self._front_end_diagnostics: list[Diagnostic] | None = None
        self._was_preempted = False
        # What the previous version showed besides its front end's diagnostics. These stay until lowering refutes them.
        self._retained: list[Diagnostic] = []

    def inherit(self, previous: Kernel) -> None:
        """Carry state over from the previous version of this kernel."""
        self._warm_start, self._chosen, self._previous_search = previous._warm_start, previous._chosen, previous._search
        self._statements = previous._statements or StatementCache()
        self._retained = list(filter(None, (self._moved(each, previous) for each in previous._later_diagnostics())))
        self.unchecked = previous.unchecked and self._moved(previous.unchecked, previous)
        if previous.definition.source.node is self.definition.source.node:
            known, self.unchecked = previous._diagnostics, previous.unchecked
            self._stale_diagnostics = previous._stale_diagnostics if known is None else known

    def _later_diagnostics(self) -> list[Diagnostic]:
        """Return the diagnostics that the shown instance does not have before it is lowered."""
        if self._diagnostics is None:
            return self._retained
        early = self._representative.semantic.info.diagnostics if self._representative and self._diagnostics else []
        keys = set(map(search.key_of, early))
        return [each for each in self._diagnostics if search.key_of(each) not in keys]

    def _moved(self, diagnostic: Diagnostic, previous: Kernel) -> Diagnostic | None:
        """Return a diagnostic of the previous version as it lies in this one. Its fixes may no longer apply."""
        old, new = previous._chunk, self._chunk
        if old is new or not (old and new):
            return diagnostic
        notes = ((each, new.moved_span(each.span, old)) for each in diagnostic.related)
        related = tuple(each._replace(span=span) for each, span in notes if span)
        span = new.moved_span(diagnostic.span, old)
        return span and diagnostic._replace(span=span, related=related, fixes=())

    @property
    def awaits_lowering(self) -> bool:
        """Whether `diagnostics` gives only those of the front end, until `check_shown_instance` is called."""
        return self._front_end_diagnostics is not None

    @property
    def is_stale(self) -> bool:
        """Whether a dependency changed since the last analysis. `active_compilation` analyses it again."""
        return self._stale_diagnostics is not None and self._representative is None and not self.search_finished

    @property
    def full_span(self) -> Span:
        return definition_span(self.definition.source)

    @cached_property
    def signatures(self) -> list[search.DeclaredSignature]:
        signatures, self.pin_errors = search.signatures_to_check(self.definition, self.pins)
        return signatures

    def diagnostics(self) -> list[Diagnostic]:
        """Return all diagnostics once the search has finished. Until then, return the definite ones of one instance."""
        if self._diagnostics is None and self._stale_diagnostics is not None:
            return self._stale_diagnostics
        if self._front_end_diagnostics is not None:
            return [*self._front_end_diagnostics, *self._retained]
        self.check_shown_instance()
        return self._diagnostics or []

    def check_front_end(self, should_yield: search.ShouldYield) -> bool:
        """Analyse an edited kernel's shown instance, without building IR. Return False if it had to yield."""
        if self._diagnostics is not None or self._stale_diagnostics is not None or self.awaits_lowering:
            return True
        # The retry cannot be preempted, so that a stream of requests does not hold back the diagnostics.
        is_retry, self._was_preempted = self._was_preempted, True
        self._attempt(partial(self._analyse_warm_start, _never if is_retry else should_yield))
        return is_retry or self.awaits_lowering or not should_yield()

    def check_shown_instance(self) -> None:
        if self._diagnostics is None:
            self._advance()

    def analyse_variant(self, definition: KernelDefinition) -> SemanticKernel | None:
        """Analyse a changed copy of this kernel on its shown instance. That does not wait for an edit's check."""
        try:
            with self._guard(self):
                start = self._warm_start if self._diagnostics is None and self._chosen is None else None
                expected = start and self._started_search().instance_of(start)
            instance = expected or self.active_compilation().instance
        except Exception:
            return None  # Checking the kernel reports it.
        return analyse(definition, instance, cache=self._statements and self._statements.copy())

    def step(self, should_yield: search.ShouldYield | None = None) -> bool:
        """Advance the search by about one instance, and return whether there is anything new to show."""
        before, self._previous_search = (self._diagnostics, self._representative, self.unchecked), None
        self._advance(should_yield)
        return before != (self._diagnostics, self._representative, self.unchecked)

    def finish_search(self) -> None:
        """Run the search to its end."""
        while not self.search_finished:
            self.step()

    def active_compilation(self) -> Compilation:
        """Return the instance that the editor and the commands use: the user's choice, or else the search's."""
        if self._chosen is not None:
            try:
                return self.compile(self._chosen)
            except InstanceError:
                self._chosen = None  # It no longer fits the edited kernel.
        self.check_shown_instance()
        if self._representative is None:
            with self._guard(self):
                self._representative = Compilation(self.definition, Instance())
        return self._representative

    def choose(self, data: object) -> None:
        """Show this instance from now on. None restores the default."""
        self._chosen = data

    def instances(self) -> list[Instance]:
        self.finish_search()
        return self._instances

    def compile(self, data: object) -> Compilation:
        """Compile the best instance that agrees with `data`, which is an `Instance` or its JSON form."""
        if (key := repr(data)) not in self._compiled:
            given = data if isinstance(data, Instance) else read_instance(self.definition, data)
            with self._guard(self):
                backend = partial(Compilation, statements=self._statements)
                compiled = search.complete_instance(self.definition, given, backend)
            self._compiled = {old: kept for old, kept in self._compiled.items() if old == repr(self._chosen)}
            self._compiled[key] = cast(Compilation, compiled)
        return self._compiled[key]

    def _started_search(self) -> search.InstanceSearch:
        if self._search is None:
            self._search = search.InstanceSearch(self.definition, self.span, self.signatures, self._backend)
        return self._search

    def _analyse_warm_start(self, should_yield: search.ShouldYield) -> None:
        if self._warm_start and not self.awaits_lowering:
            self._backend.statements = self._statements
            try:
                found = self._started_search().front_end_diagnostics(self._warm_start, should_yield)
            finally:
                self._backend.statements = None
            self._front_end_diagnostics = found
            if found and any(each.severity == "error" for each in found):
                self.unchecked = None

    def _advance(self, should_yield: search.ShouldYield | None = None) -> None:
        """Start or continue the search."""

        def advance() -> None:
            if self._diagnostics is None:
                self._analyse_warm_start(_never)
                self._store(self._started_search().first_result(self._warm_start))
            elif result := self._started_search().step(should_yield):
                self._store(result)

        self._attempt(advance)

    def _attempt(self, work: Callable[[], None]) -> None:
        """Do some of the search's work. An internal error affects only this kernel."""
        try:
            with self._guard(self):
                work()
        except AnalysisSkipped as skipped:
            self._fail(str(skipped))
        except Exception as error:
            _LOG.exception("checking `%s` in %s failed", self.name, self.path)
            self._fail(f"checking `{self.name}` failed with {error!r}")

    def _store(self, result: search.SearchResult) -> None:
        self._representative = cast(Compilation | None, result.representative) or self._representative
        self._warm_start = result.warm_start or self._warm_start
        self.unchecked, self._front_end_diagnostics = self._why_unchecked(result), None
        if result.is_final:
            self._backend.incomplete.clear()
            self.pin_errors |= result.pin_errors
            self._diagnostics, self._instances, self.search_finished = result.diagnostics, result.instances, True
            self._search = self._previous_search = None
        else:
            # The stale diagnostics are probably still right, and should not flicker.
            self._diagnostics = [*result.diagnostics, *self._confirmed(result)] or self._stale_diagnostics or []

    def _confirmed(self, result: search.SearchResult) -> list[Diagnostic]:
        """Return the retained diagnostics that lowering has found again, but that may depend on a guess."""
        if not (self._retained and result.representative) or self._stale_diagnostics:
            return []
        keys = set(map(search.key_of, result.representative.native_diagnostics))
        keys.difference_update(map(search.key_of, result.diagnostics))
        return [each for each in self._retained if search.key_of(each) in keys]

    def _why_unchecked(self, result: search.SearchResult) -> Diagnostic | None:
        """Return the warning, if the kernel needs one. Until the search has finished, only a definite one."""
        if any(each.severity == "error" for each in result.diagnostics):
            return None
        shown = self._representative
        for kernel in self._backend.incomplete:
            is_checked = (shown and kernel is shown.semantic) or kernel.instance in result.instances
            if is_checked and (warning := unchecked.unknown_value(self.declaration, kernel)):
                return warning
        if not result.is_final or (shown and shown.has_ir):
            return unchecked.unknown_option(self.declaration, result.instances)
        if any(each.code in _EXPLAINS_NO_IR for each in result.diagnostics):
            # With no IR at all, a failed search is more than a hint.
            result.diagnostics = [
                each._replace(severity="warning") if each.code == "no-instance" else each for each in result.diagnostics
            ]
            return None
        option = unchecked.unknown_option(self.declaration, result.instances)
        semantic, errors = (shown.semantic, shown.errors) if shown else (None, [])
        return option or unchecked.no_ir(self.declaration, semantic, errors)

    def _fail(self, message: str) -> None:
        self.has_failed = True
        self._store(search.SearchResult([Diagnostic("internal-error", message, self.span)], is_final=True))
