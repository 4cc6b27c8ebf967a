"""A module's globals, kept equal to what evaluating its chunks in order would give.

After an edit, the chunks that are new are evaluated, with all that mention a name which those bind, and so on. So
every value is made again when something that it can reach changes, and otherwise keeps its identity. A chunk that
changes a container counts as binding the names that hold it.
"""

from __future__ import annotations

import ast
from bisect import bisect_left, insort
from collections.abc import Callable, Iterable
from itertools import filterfalse

from vpto_frontend.definitions import MISSING
from vpto_frontend.evaluation.imports import Importer
from vpto_frontend.evaluation.interpreter import Interpreter
from vpto_frontend.evaluation.loading import Loader
from vpto_frontend.evaluation.mentions import Mentions
from vpto_frontend.evaluation.runs import Run
from vpto_frontend.evaluation.values import Home, Scope
from vpto_frontend.limits import EVALUATION_STEPS, FILE_STEPS
from vpto_frontend.syntax import Chunk, Document

# Once the file's budget is spent, a statement may still take this many steps for each character of its text.
_SPARE_STEPS = 4
# A round may show that more depends on the edit than was known. After this many, everything is evaluated.
_ROUNDS = 4


class State:
    def __init__(self, home: Home, project: Loader) -> None:
        self._home, self._project = home, project
        self.document = Document(home.path, "")
        self.runs: dict[Chunk, Run] = {}
        # The runs that bind each name, in the order of the file.
        self.writers: dict[str, list[Run]] = {}
        self.importing: set[Run] = set()
        # The chunks that have asked for the list of all names.
        self._curious: set[Chunk] = set()
        self._changers: set[Run] = set()
        self._owners: dict[int, Run] = {}
        self._mentions: Mentions | None = None
        self._steps = 0
        self._running: tuple[int, dict[str, object]] | None = None

    def get(self, name: str) -> object:
        writers = self.writers.get(name, ())
        count = len(writers)
        if self._running:
            place, writes = self._running
            if name in writes:
                return writes[name]
            count = bisect_left(writers, place, key=self._place)
        return writers[count - 1].writes[name] if count else MISSING

    def names(self) -> list[str]:
        names = {*self.writers, *(self._running[1] if self._running else ())}
        return sorted(name for name in names if name.isidentifier() and self.get(name) is not MISSING)

    def note_curious(self, chunk: Chunk) -> None:
        if self.document.chunk(chunk.anchor):
            self._curious.add(chunk)

    def update(self, document: Document) -> bool:
        """Returns whether anything was evaluated or dropped."""
        old, self.document = self.document, document
        if not self.runs or (self._is_short_of_steps and document is not old):
            return self._start_again() or bool(old.chunks)
        gone, new = self.runs.keys() - document.chunks, set(filterfalse(self.runs.__contains__, document.chunks))
        moved = [] if document is old else _reordered(old, document, gone, new)
        before = self._bound_names(gone, old)
        if document is not old and self._mentions is None:
            self._mentions = Mentions(old.chunks)
        for chunk in gone:
            self._index.remove(chunk)
        for chunk in new:
            self._index.add(chunk)
        stale = self._dependants([*gone, *new, *filter(self._cares_for_order, moved)])
        if moved:
            stale = self._dependants([*stale, *self._curious])
        dropped = self._drop(stale)
        refreshed, seeds = self._refresh_imports()
        dropped |= self._drop(affected := self._dependants(seeds))
        stale = (stale | affected) - gone
        if stale or gone or refreshed:
            self._settle(stale, dropped, lambda: self._bound_names(new, document) != before)
        return bool(stale or gone or refreshed)

    def _settle(self, stale: set[Chunk], dropped: dict[Chunk, Run], has_new_names: Callable[[], bool]) -> None:
        for round_ in range(_ROUNDS):
            self._evaluate(stale)
            if self._is_short_of_steps:
                break
            seeds = self._surprises(stale, dropped)
            if self._curious and round_ == 0 and has_new_names():
                seeds += self._curious - stale
            if not seeds:
                return
            dropped = self._drop(stale := self._dependants(seeds))
        self._start_again()

    def _surprises(self, evaluated: set[Chunk], dropped: dict[Chunk, Run]) -> list[Chunk]:
        """The other chunks that these turn out to affect: by binding new names, or by changing containers."""
        seeds: list[Chunk] = []
        for chunk in evaluated:
            run = self.runs[chunk]
            seeds += (owner for owner in self._owners_of(run) if owner not in evaluated)
            for name in run.writes:
                if chunk not in dropped or name not in dropped[chunk].writes:
                    seeds += self._index.users(name, but=evaluated)
            if chunk in dropped and _bound(dropped[chunk]) != _bound(run):
                seeds += self._curious - evaluated
        return seeds

    def _refresh_imports(self) -> tuple[bool, list[Chunk]]:
        """Whether any import is out of date, and the chunks that must then be evaluated."""
        outdated = [run for run in sorted(self.importing, key=self._place) if not run.importer.is_current()]
        seeds: list[Chunk] = []
        for old in outdated:
            if not all(isinstance(node, ast.ImportFrom) for node in old.chunk.body):
                seeds.append(old.chunk)
                continue
            # Of the names that one statement imports, an edit seldom changes more than one.
            self._drop({old.chunk})
            self._evaluate({old.chunk})
            new = self.runs[old.chunk]
            for name in old.writes.keys() | new.writes.keys():
                if old.writes.get(name, MISSING) is not new.writes.get(name, MISSING):
                    seeds += self._index.users(name, but={old.chunk})
            if _bound(old) != _bound(new):
                seeds += self._curious
        return bool(outdated), seeds

    @property
    def _is_short_of_steps(self) -> bool:
        """Then what a chunk may spend depends on all the chunks before it."""
        return self._steps > FILE_STEPS.maximum - EVALUATION_STEPS.maximum

    def _start_again(self) -> bool:
        self._drop(set(self.runs))
        self._mentions = None
        self._curious.clear()
        self._evaluate(set(self.document.chunks))
        return bool(self.runs)

    @property
    def _index(self) -> Mentions:
        """Built at the first edit, since most files are only read."""
        if self._mentions is None:
            self._mentions = Mentions(self.document.chunks)
        return self._mentions

    def _place(self, run: Run) -> int:
        return self.document.chunk_indices[run.chunk.anchor]

    def _bound_names(self, chunks: set[Chunk], document: Document) -> list[tuple[int, set[str]]]:
        return sorted((document.chunk_indices[chunk.anchor], _bound(self.runs[chunk])) for chunk in chunks)

    def _owners_of(self, run: Run) -> list[Chunk]:
        return [self._owners[key].chunk for key in run.journal.entries if key in self._owners]

    def _cares_for_order(self, chunk: Chunk) -> bool:
        """A definition that nothing uses can move past anything that also may: a constant that it reads may not."""
        run, index = self.runs[chunk], self._index
        return run in self._changers or any(
            len(self.writers[name]) > 1 or index.users(name, but={chunk}) for name in run.writes
        )

    def _dependants(self, seeds: Iterable[Chunk]) -> set[Chunk]:
        found = set(seeds)
        pending, names = list(found), set[str]()
        while pending:
            if (run := self.runs.get(pending.pop())) is None:
                continue
            more = set(self._owners_of(run)) - found
            for name in run.writes.keys() - names:
                more.update(self._index.users(name, but=found))
            names.update(run.writes)
            found |= more
            pending += more
        return found

    def _drop(self, chunks: set[Chunk]) -> dict[Chunk, Run]:
        dropped = {chunk: self.runs.pop(chunk) for chunk in chunks if chunk in self.runs}
        for run in dropped.values():
            self._steps -= run.steps
            self.importing.discard(run)
            self._changers.discard(run)
            self._curious.discard(run.chunk)
            for key in run.owned:
                self._owners.pop(key, None)
        for name in {name for run in dropped.values() for name in run.writes}:
            self.writers[name] = [run for run in self.writers[name] if run.chunk not in dropped]
            if not self.writers[name]:
                del self.writers[name]
        return dropped

    def _evaluate(self, chunks: set[Chunk]) -> None:
        """Each chunk must see containers as they were at its place, so later changes are undone and then redone."""
        places = self.document.chunk_indices
        first = min((places[chunk.anchor] for chunk in chunks), default=len(places))
        later = sorted((run for run in self._changers if self._place(run) > first), key=self._place)
        for run in reversed(later):
            run.journal.toggle()
        for chunk in sorted([*chunks, *(run.chunk for run in later)], key=lambda chunk: places[chunk.anchor]):
            if chunk in chunks:
                self._install(self._run(chunk))
            else:
                self.runs[chunk].journal.toggle()

    def _run(self, chunk: Chunk) -> Run:
        left = max(FILE_STEPS.maximum - self._steps, _SPARE_STEPS * len(chunk.text))
        machine = Interpreter(
            min(left, EVALUATION_STEPS.maximum),
            lambda container: id(container) in self._owners,
            Importer(self._project),
            EVALUATION_STEPS if left >= EVALUATION_STEPS.maximum else FILE_STEPS,
        )
        writes: dict[str, object] = {}
        self._running = (self.document.chunk_indices[chunk.anchor], writes)
        try:
            machine.run(Scope(self._home, chunk, writes, encloses=False))
        finally:
            self._running = None
        return Run(chunk, writes, machine)

    def _install(self, run: Run) -> None:
        self.runs[run.chunk] = run
        self._steps += run.steps
        self._owners.update(dict.fromkeys(run.owned, run))
        for name in run.writes:
            insort(self.writers.setdefault(name, []), run, key=self._place)
        if run.importer.may_change:
            self.importing.add(run)
        if run.journal.entries:
            self._changers.add(run)


def _bound(run: Run) -> set[str]:
    return {name for name, value in run.writes.items() if value is not MISSING}


def _reordered(old: Document, new: Document, gone: set[Chunk], added: set[Chunk]) -> list[Chunk]:
    """The chunks of both versions, from the first to the last that has another neighbour now."""
    before = list(filterfalse(gone.__contains__, old.chunks))
    after = list(filterfalse(added.__contains__, new.chunks))
    if before == after:
        return []
    differing = [index for index, pair in enumerate(zip(before, after, strict=True)) if pair[0] is not pair[1]]
    return after[differing[0] : differing[-1] + 1]
