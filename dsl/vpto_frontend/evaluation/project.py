"""The set of loaded files. Each is evaluated after the files that it imports."""

from collections.abc import Callable, Iterable, Mapping

from vpto_frontend.diagnostics import Span
from vpto_frontend.evaluation.imports import DependencyKind, ImportFailure
from vpto_frontend.evaluation.module import Module
from vpto_frontend.limits import IMPORT_DEPTH
from vpto_frontend.syntax import Document, FileProvider, Range, UnreadableFileError, path_of


class Project:
    """Loads and caches modules. It needs no change notifications: `module` reads the relevant files again."""

    def __init__(
        self,
        files: FileProvider,
        roots: Callable[[str], Iterable[str]] = lambda _: (),
        constants: Callable[[Document], Mapping[str, object]] = lambda _: {},
    ) -> None:
        self.files, self.roots, self.constants = files, roots, constants
        self.loaded: dict[str, Module] = {}
        # Caches for one call of `module`, which therefore sees a consistent snapshot of the files.
        self._sources: dict[str, str | UnreadableFileError | None] = {}
        self._up_to_date: set[str] = set()
        self._loading: list[str] = []
        self._found_cycle = False

    def module(self, path: str) -> Module:
        """Return the file's module, after bringing it and its imports up to date."""
        self._up_to_date.clear()
        self._found_cycle = False
        try:
            self.load(path)
        finally:
            self._sources.clear()
        return self.loaded[path]

    def document(self, path: str) -> Document | None:
        return self.loaded[path].document if path in self.loaded else None

    def locate(self, span: Span) -> tuple[str, Range] | None:
        document = self.document(path_of(span.anchor))
        range_ = document.range(span) if document else None
        return (document.path, range_) if document and range_ else None

    def importers(self, path: str) -> set[str]:
        """Return the loaded files that import `path`, directly or not, or that would if it existed."""
        imports = {module.path: {file for file, _ in module.dependencies} for module in self.loaded.values()}
        found, level = set[str](), {path}
        while level := {importer for importer, files in imports.items() if not files.isdisjoint(level)} - found:
            found |= level
        return found - {path}

    def forget(self, path: str) -> None:
        self.loaded.pop(path, None)

    def exists(self, path: str) -> bool:
        return self._source(path) is not None

    def load(self, path: str) -> Module | ImportFailure:
        """Load a module. Every import on a cycle fails, so that results do not depend on which file is loaded first."""
        if path in self._loading:
            self._found_cycle = True
            return ImportFailure.CYCLE
        if path not in self._up_to_date:
            if len(self._loading) > IMPORT_DEPTH.maximum:
                return ImportFailure.DEPTH
            self._update(path)
        return ImportFailure.CYCLE if self._found_cycle and self._is_on_cycle(path) else self.loaded[path]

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
        self._up_to_date.add(path)

    def _source(self, path: str) -> str | UnreadableFileError | None:
        if path not in self._sources:
            try:
                self._sources[path] = self.files.read(path)
            except UnreadableFileError as error:
                self._sources[path] = error.with_traceback(None)
        return self._sources[path]

    def _is_on_cycle(self, path: str) -> bool:
        seen, pending = {path}, [path]
        while pending:
            module = self.loaded.get(pending.pop())
            dependencies = module.dependencies if module else ()
            imported = {file for file, needed in dependencies if needed is not DependencyKind.EXISTENCE}
            if not imported.isdisjoint(self._loading):
                return True
            pending += imported - seen
            seen |= imported
        return False
