"""Incremental evaluation: keeps a module's globals equal to the result of evaluating its chunks in order.

An edit re-evaluates the new chunks and, transitively, the chunks that use a name that they bind. So a value is rebuilt
when anything that it can reach changes, and otherwise keeps its identity. A chunk that mutates a container also
invalidates the chunk that created it.
"""

import ast
import re
from bisect import bisect_left, insort
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property
from itertools import filterfalse

from vpto_frontend.definitions import MISSING
from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.evaluation.imports import Importer, ModuleLoader
from vpto_frontend.evaluation.interpreter import Evaluator, call_with_unknown_arguments
from vpto_frontend.evaluation.name_index import NameIndex
from vpto_frontend.evaluation.undeclared import KernelCandidate, kernel_candidates
from vpto_frontend.evaluation.values import CLOBBERED, Declaration, ModuleScope, Scope, survives_clobbering
from vpto_frontend.limits import EVALUATION_STEPS, FILE_STEPS, TABLE_STEPS
from vpto_frontend.syntax import Chunk, Document

# Once the file's budget is spent, a statement may still take this many steps for each character of its text.
_MIN_STEPS_PER_CHARACTER = 4
# Re-evaluation may reveal more dependants. After this many rounds, the whole file is evaluated instead.
_MAX_ROUNDS = 4
_NESTED_DECLARATION = re.compile(r"^[ \t]+@|kernel\(|inline_proc\(", re.MULTILINE)
_UNCALLED_STEPS_PER_CHARACTER = 10


class ChunkResult:
    """The cached result of evaluating one chunk."""

    def __init__(self, chunk: Chunk, writes: dict[str, object], evaluator: Evaluator) -> None:
        self.chunk, self.writes = chunk, writes
        # The steps that built tables count for less, so that a few tables do not use up the file's budget.
        spent = min(evaluator.steps, evaluator.budget)
        weight = TABLE_STEPS.maximum // EVALUATION_STEPS.maximum
        self.steps = min(max(spent - evaluator.granted_steps, spent // weight), EVALUATION_STEPS.maximum)
        self.may_raise = evaluator.first_unknown_operation is not None or chunk.is_broken
        self.known_branches, self.supplied = evaluator.known_branches, evaluator.supplied
        self.declarations, self.importer = evaluator.declarations, evaluator.importer
        # The containers that this chunk created, and its mutations of those that other chunks created.
        self.owned, self.undo_log = evaluator.owned, evaluator.undo_log
        self.helpers = evaluator.helpers
        self.diagnostics = _collect_diagnostics(chunk, evaluator.diagnostics.values(), self.declarations)
        self.candidates: list[KernelCandidate] = kernel_candidates(chunk, evaluator)

    @cached_property
    def uncalled(self) -> tuple[list[Declaration], list[Diagnostic]]:
        """The declarations and diagnostics that the chunk's functions would produce if they were called."""
        if not _NESTED_DECLARATION.search(self.chunk.text):
            return [], []
        budget = min(len(self.chunk.text) * _UNCALLED_STEPS_PER_CHARACTER, EVALUATION_STEPS.maximum)
        found: dict[ast.AST, Declaration] = {}
        diagnostics: list[Diagnostic] = []
        for helper in self.helpers:
            evaluator = call_with_unknown_arguments(helper, budget)
            budget -= evaluator.steps
            own = [each for each in evaluator.declarations if each.span.anchor == self.chunk.anchor]
            found = {each.definition.source.node: replace(each, in_uncalled_function=True) for each in own} | found
            # Raising may be the function's purpose, so report only other errors, such as a misspelt name.
            diagnostics += (each for each in evaluator.diagnostics.values() if own and each.code != "evaluation")
        declarations = sorted(found.values(), key=lambda each: each.span)
        return declarations, _collect_diagnostics(self.chunk, diagnostics, declarations)


def _collect_diagnostics(chunk: Chunk, own: Iterable[Diagnostic], declarations: list[Declaration]) -> list[Diagnostic]:
    found = [*own, *(diagnostic for each in declarations for diagnostic in each.diagnostics)]
    return [each for each in found if each.span.anchor != chunk.anchor or each.span.line not in chunk.broken_lines]


class IncrementalEvaluator:
    def __init__(self, module: ModuleScope, project: ModuleLoader) -> None:
        self._module, self._project = module, project
        self.document = Document(module.path, "")
        self.results: dict[Chunk, ChunkResult] = {}
        # The results that bind each name, in file order.
        self.writers: dict[str, list[ChunkResult]] = {}
        self.importing: set[ChunkResult] = set()
        # The chunks that depend on the list of all names, for "did you mean" suggestions.
        self._name_listers: set[Chunk] = set()
        self._mutators: set[ChunkResult] = set()
        self._owners: dict[int, ChunkResult] = {}
        self._name_index: NameIndex | None = None
        self._steps = 0
        self._running: tuple[int, dict[str, object]] | None = None

    def get(self, name: str) -> object:
        if self._running and name in self._running[1]:
            return self._running[1][name]
        writer = self._last_writer(name)
        value = writer.writes[name] if writer else MISSING
        is_clobbered_now = self._running and CLOBBERED in self._running[1]
        if value is MISSING or not (is_clobbered_now or CLOBBERED in self.writers) or survives_clobbering(name, value):
            return value
        if self._running and is_clobbered_now:
            return self._running[1][CLOBBERED]
        clobberer = self._last_writer(CLOBBERED)
        is_later = writer and clobberer and self._position(clobberer) > self._position(writer)
        return clobberer.writes[CLOBBERED] if clobberer and is_later else value

    def _last_writer(self, name: str) -> ChunkResult | None:
        writers = self.writers.get(name)
        if not writers:
            return None
        count = bisect_left(writers, self._running[0], key=self._position) if self._running else len(writers)
        return writers[count - 1] if count else None

    def names(self) -> list[str]:
        names = {*self.writers, *(self._running[1] if self._running else ())}
        return sorted(name for name in names if name.isidentifier() and self.get(name) is not MISSING)

    def note_name_lister(self, chunk: Chunk) -> None:
        if self.document.chunk(chunk.anchor) is chunk:
            self._name_listers.add(chunk)

    def update(self, document: Document, *, from_scratch: bool = False) -> bool:
        """Update to a new version of the file. Return whether any chunk was evaluated or dropped."""
        old, self.document = self.document, document
        if from_scratch or not self.results or (self._is_budget_low and document is not old):
            return self._evaluate_all() or bool(old.chunks)
        removed = self.results.keys() - document.chunks
        new = set(filterfalse(self.results.__contains__, document.chunks))
        moved = [] if document is old else _reordered(old, document, removed, new)
        before = self._bound_names(removed, old)
        if document is not old and self._name_index is None:
            self._name_index = NameIndex(old.chunks)
        for chunk in removed:
            self._index.remove(chunk)
        for chunk in new:
            self._index.add(chunk)
        stale = self._dependants([*removed, *new, *filter(self._is_order_dependent, moved)])
        if moved:
            stale = self._dependants([*stale, *self._name_listers])
        dropped = self._drop(stale)
        refreshed, seeds = self._refresh_imports()
        dropped |= self._drop(affected := self._dependants(seeds))
        stale = (stale | affected) - removed
        if stale or removed or refreshed:
            self._run_to_fixpoint(stale, dropped, lambda: self._bound_names(new, document) != before)
        return bool(stale or removed or refreshed)

    def _run_to_fixpoint(
        self, stale: set[Chunk], dropped: dict[Chunk, ChunkResult], has_new_names: Callable[[], bool]
    ) -> None:
        for round_ in range(_MAX_ROUNDS):
            self._evaluate(stale)
            if self._is_budget_low:
                break
            seeds = self._newly_affected(stale, dropped)
            if self._name_listers and round_ == 0 and has_new_names():
                seeds += self._name_listers - stale
            if not seeds:
                return
            dropped = self._drop(stale := self._dependants(seeds))
        self._evaluate_all()

    def _newly_affected(self, evaluated: set[Chunk], dropped: dict[Chunk, ChunkResult]) -> list[Chunk]:
        """Return the other chunks that the evaluated ones affect, by binding new names or mutating containers."""
        seeds: list[Chunk] = []
        for chunk in evaluated:
            result = self.results[chunk]
            seeds += (owner for owner in self._owners_of(result) if owner not in evaluated)
            for name in result.writes:
                if chunk not in dropped or name not in dropped[chunk].writes:
                    seeds += self._index.chunks_using(name, exclude=evaluated)
            if chunk in dropped and _bound(dropped[chunk]) != _bound(result):
                seeds += self._name_listers - evaluated
        return seeds

    def _refresh_imports(self) -> tuple[bool, list[Chunk]]:
        """Return whether any import is out of date, and the chunks to re-evaluate as a result."""
        outdated = [result for result in sorted(self.importing, key=self._position) if not result.importer.is_current()]
        seeds: list[Chunk] = []
        for old in outdated:
            if not all(isinstance(node, ast.ImportFrom) for node in old.chunk.body):
                seeds.append(old.chunk)
                continue
            # Invalidate only the users of the names that changed, which are usually few.
            self._drop({old.chunk})
            self._evaluate({old.chunk})
            new = self.results[old.chunk]
            for name in old.writes.keys() | new.writes.keys():
                if old.writes.get(name, MISSING) is not new.writes.get(name, MISSING):
                    seeds += self._index.chunks_using(name, exclude={old.chunk})
            if _bound(old) != _bound(new):
                seeds += self._name_listers
        return bool(outdated), seeds

    @property
    def _is_budget_low(self) -> bool:
        """Whether the file's budget is so low that a chunk's budget depends on all the chunks before it."""
        return self._steps > FILE_STEPS.maximum - EVALUATION_STEPS.maximum

    def _evaluate_all(self) -> bool:
        self._drop(set(self.results))
        self._name_index = None
        self._name_listers.clear()
        self._evaluate(set(self.document.chunks))
        return bool(self.results)

    @property
    def _index(self) -> NameIndex:
        """The name index. It is built on the first edit, since most files are never edited."""
        if self._name_index is None:
            self._name_index = NameIndex(self.document.chunks)
        return self._name_index

    def _position(self, result: ChunkResult) -> int:
        return self.document.chunk_indices[result.chunk.anchor]

    def _bound_names(self, chunks: set[Chunk], document: Document) -> list[tuple[int, set[str]]]:
        return sorted((document.chunk_indices[chunk.anchor], _bound(self.results[chunk])) for chunk in chunks)

    def _owners_of(self, result: ChunkResult) -> list[Chunk]:
        return [self._owners[key].chunk for key in result.undo_log.entries if key in self._owners]

    def _is_order_dependent(self, chunk: Chunk) -> bool:
        """Whether moving the chunk can change a result: it mutates a container, or its names are used or rebound."""
        result, index = self.results[chunk], self._index
        return result in self._mutators or any(
            len(self.writers[name]) > 1 or index.chunks_using(name, exclude={chunk}) for name in result.writes
        )

    def _dependants(self, seeds: Iterable[Chunk]) -> set[Chunk]:
        found = set(seeds)
        pending, names = list(found), set[str]()
        while pending:
            if (result := self.results.get(pending.pop())) is None:
                continue
            more = set(self._owners_of(result)) - found
            for name in result.writes.keys() - names:
                more.update(self._index.chunks_using(name, exclude=found))
            names.update(result.writes)
            found |= more
            pending += more
        return found

    def _drop(self, chunks: set[Chunk]) -> dict[Chunk, ChunkResult]:
        dropped = {chunk: self.results.pop(chunk) for chunk in chunks if chunk in self.results}
        for result in dropped.values():
            self._steps -= result.steps
            self.importing.discard(result)
            self._mutators.discard(result)
            self._name_listers.discard(result.chunk)
            for key in result.owned:
                self._owners.pop(key, None)
        for name in {name for result in dropped.values() for name in result.writes}:
            self.writers[name] = [result for result in self.writers[name] if result.chunk not in dropped]
            if not self.writers[name]:
                del self.writers[name]
        return dropped

    def _evaluate(self, chunks: set[Chunk]) -> None:
        """Evaluate chunks in file order. Mutations by later chunks are undone first, and redone in turn."""
        indices = self.document.chunk_indices
        first = min((indices[chunk.anchor] for chunk in chunks), default=len(indices))
        later = sorted((result for result in self._mutators if self._position(result) > first), key=self._position)
        for result in reversed(later):
            result.undo_log.swap()
        for chunk in sorted([*chunks, *(result.chunk for result in later)], key=lambda chunk: indices[chunk.anchor]):
            if chunk in chunks:
                self._install(self._evaluate_chunk(chunk))
            else:
                self.results[chunk].undo_log.swap()

    def _evaluate_chunk(self, chunk: Chunk) -> ChunkResult:
        remaining = max(FILE_STEPS.maximum - self._steps, _MIN_STEPS_PER_CHARACTER * len(chunk.text))
        evaluator = Evaluator(
            min(remaining, EVALUATION_STEPS.maximum),
            lambda container: id(container) in self._owners,
            Importer(self._project),
            EVALUATION_STEPS if remaining >= EVALUATION_STEPS.maximum else FILE_STEPS,
        )
        evaluator.table_steps = TABLE_STEPS.maximum if remaining >= EVALUATION_STEPS.maximum else 0
        writes: dict[str, object] = {}
        self._running = (self.document.chunk_indices[chunk.anchor], writes)
        try:
            evaluator.run(Scope(self._module, chunk, writes, is_capturable=False))
        finally:
            self._running = None
        return ChunkResult(chunk, writes, evaluator)

    def _install(self, result: ChunkResult) -> None:
        self.results[result.chunk] = result
        self._steps += result.steps
        self._owners.update(dict.fromkeys(result.owned, result))
        for name in result.writes:
            insort(self.writers.setdefault(name, []), result, key=self._position)
        if result.importer.has_dependencies:
            self.importing.add(result)
        if result.undo_log.entries:
            self._mutators.add(result)


def _bound(result: ChunkResult) -> set[str]:
    return {name for name, value in result.writes.items() if value is not MISSING}


def _reordered(old: Document, new: Document, removed: set[Chunk], added: set[Chunk]) -> list[Chunk]:
    """Return the chunks common to both versions, from the first to the last whose relative position changed."""
    before = list(filterfalse(removed.__contains__, old.chunks))
    after = list(filterfalse(added.__contains__, new.chunks))
    if before == after:
        return []
    differing = [index for index, pair in enumerate(zip(before, after, strict=True)) if pair[0] is not pair[1]]
    return after[differing[0] : differing[-1] + 1]
