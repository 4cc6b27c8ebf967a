"""The files that have been looked at, each evaluated after those that it imports."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from vpto_frontend.diagnostics import Span
from vpto_frontend.evaluation.loading import Aspect, Refusal
from vpto_frontend.evaluation.module import Module
from vpto_frontend.limits import IMPORT_DEPTH
from vpto_frontend.syntax import Document, FileProvider, Range, UnreadableFileError, path_of


class Project:
    """Nobody tells it of changes: each call of `module` asks the provider again for the files that matter."""

    def __init__(self, files: FileProvider, roots: Callable[[str], Iterable[str]] = lambda _: ()) -> None:
        self.files, self.roots = files, roots
        self.loaded: dict[str, Module] = {}
        # These last for one call of `module`, which so sees one state of the files.
        self._sources: dict[str, str | UnreadableFileError | None] = {}
        self._fresh: set[str] = set()
        self._loading: list[str] = []
        self._met_cycle = False

    def module(self, path: str) -> Module:
        """The file, brought up to date with all that it imports."""
        self._fresh.clear()
        self._met_cycle = False
        try:
            self.load(path)
        finally:
            self._sources.clear()
        return self.loaded[path]

    def document(self, path: str) -> Document | None:
        return self.loaded[path].document if path in self.loaded else None

    def locate(self, span: Span) -> tuple[str, Range] | None:
        document = self.document(path_of(span.anchor))
        place = document.range(span) if document else None
        return (document.path, place) if document and place else None

    def importers(self, path: str) -> set[str]:
        """The loaded files that import it, at any depth, or that would if it existed."""
        asked = {module.path: {file for file, _ in module.questions} for module in self.loaded.values()}
        found, level = set[str](), {path}
        while level := {importer for importer, files in asked.items() if not files.isdisjoint(level)} - found:
            found |= level
        return found - {path}

    def forget(self, path: str) -> None:
        self.loaded.pop(path, None)

    def exists(self, path: str) -> bool:
        return self._source(path) is not None

    def load(self, path: str) -> Module | Refusal:
        """Every import on a cycle is refused, so that no result depends on which file was asked for first."""
        if path in self._loading:
            self._met_cycle = True
            return Refusal.CYCLE
        if path not in self._fresh:
            if len(self._loading) > IMPORT_DEPTH.maximum:
                return Refusal.DEPTH
            self._update(path)
        return Refusal.CYCLE if self._met_cycle and self._leads_back(path) else self.loaded[path]

    def _update(self, path: str) -> None:
        source = self._source(path)
        if path not in self.loaded:
            self.loaded[path] = Module(path, self)
        self._loading.append(path)
        try:
            self.loaded[path].update(UnreadableFileError("there is no such file") if source is None else source)
        except BaseException:
            self.forget(path)  # It may be half updated.
            raise
        finally:
            self._loading.pop()
        self._fresh.add(path)

    def _source(self, path: str) -> str | UnreadableFileError | None:
        if path not in self._sources:
            try:
                self._sources[path] = self.files.read(path)
            except UnreadableFileError as error:
                self._sources[path] = error.with_traceback(None)
        return self._sources[path]

    def _leads_back(self, path: str) -> bool:
        seen, pending = {path}, [path]
        while pending:
            module = self.loaded.get(pending.pop())
            imported = {file for file, wanted in (module.questions if module else ()) if wanted is not Aspect.PRESENCE}
            if not imported.isdisjoint(self._loading):
                return True
            pending += imported - seen
            seen |= imported
        return False
