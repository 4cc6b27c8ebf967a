"""The state that every feature receives: the workspace, the open documents, and lookups from cursor to analysis."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from weakref import WeakKeyDictionary

from vpto_frontend.analysis import SemanticInfo, analyse_procedure
from vpto_frontend.definitions import InstanceError, KernelDefinition, Procedure
from vpto_frontend.diagnostics import Span
from vpto_frontend.evaluation import Module
from vpto_frontend.search import ShouldYield
from vpto_frontend.syntax import Chunk, path_of
from vpto_lsp.ide.buffers import TextBuffer
from vpto_lsp.ide.functions import Locator, SemanticModel, SourceFunction
from vpto_lsp.ide.model import Cursor, FileDiagnostic, Json, LineChange, Location, Pin, Search
from vpto_lsp.index.files import is_within
from vpto_lsp.index.import_graph import ImportGraph, ProjectIndex
from vpto_lsp.workspace.compilation import Compilation
from vpto_lsp.workspace.ir_files import ir_diagnostics, is_other_dialect
from vpto_lsp.workspace.kernels import Kernel
from vpto_lsp.workspace.run_config import RunConfigError, read_comment
from vpto_lsp.workspace.state import Workspace

_LOG = logging.getLogger(__name__)


class Ide:
    def __init__(self) -> None:
        self.workspace = Workspace()
        self.roots: tuple[str, ...] = ()
        self.editor_watches_files = False
        self._index = ProjectIndex(self.workspace.settings_cache, ())
        self.buffers: dict[str, TextBuffer] = {}
        # By path and kernel name.
        self.pins: dict[tuple[str, str], Pin] = {}
        # By path, then kernel name: the latest compilation that had IR.
        self.last_good: dict[str, dict[str, Compilation]] = {}
        self._kernel_index: tuple[list[Kernel], dict[KernelDefinition, Kernel]] = [], {}
        # The files that have, or once had, a pinned instance.
        self._pinned_paths: set[str] = set()
        self._shown: dict[str, dict[Kernel, Compilation]] = {}
        self._ir_diagnostics: dict[str, list[FileDiagnostic]] = {}
        self._models: WeakKeyDictionary[object, SemanticModel] = WeakKeyDictionary()

    def open(self, path: str, lines: list[str], *, is_ir: bool = False) -> None:
        self.close(path)
        self.buffers[path] = TextBuffer(lines, is_ir=is_ir)
        self.change(path, ())

    def change(self, path: str, changes: Sequence[LineChange]) -> None:
        buffer = self.buffers[path]
        for change in changes:
            buffer.apply(change)
        if buffer.is_ir:
            self._ir_diagnostics.pop(path, None)
        else:
            self.workspace.edit(path, buffer.text)

    def close(self, path: str) -> None:
        if self.buffers.pop(path, None):
            self.workspace.close(path)
        for table in (self.last_good, self._shown, self._ir_diagnostics):
            table.pop(path, None)

    def configure(self, roots: tuple[str, ...], pins: dict[tuple[str, str], Pin], options: Json) -> None:
        if roots != self.roots or options != self.workspace.options:
            self._index = ProjectIndex(self.workspace.settings_cache, roots)
        self.roots = roots
        self._pinned_paths.update(path for path, _ in pins)
        self.pins = pins
        if options != self.workspace.options:
            for warning in self.workspace.configure(options):
                _LOG.warning("%s", warning)

    def pin(self, kernel: Kernel, instance: Json | None) -> None:
        self.workspace.pin(kernel, instance)
        self._pinned_paths.add(kernel.path)
        self.pins = {key: value for key, value in self.pins.items() if key != (kernel.path, kernel.name)}
        if instance is not None:
            self.pins[kernel.path, kernel.name] = Pin(instance, self.instance_comments(kernel))

    def instance_comments(self, kernel: Kernel) -> tuple[str, ...]:
        """Return the instances that the kernel's `instance` and `run` comments ask for, as text."""
        with suppress(RunConfigError):
            comments = self.workspace.run_comments(kernel)
            if comments and (instance := read_comment(comments, kernel.path, kernel.definition).instance):
                return *kernel.pins, instance
        return tuple(kernel.pins)

    def picked_instance(self, kernel: Kernel) -> Json | None:
        """Return the instance that the user picked, unless it has yielded to a comment or no longer fits the kernel."""
        with suppress(InstanceError):
            if (instance := self._pinned_instance(kernel)) is not None:
                kernel.compile(instance)
                return instance
        return None

    def _pinned_instance(self, kernel: Kernel) -> Json | None:
        pin = self.pins.get((kernel.path, kernel.name))
        return None if pin is None or pin.yields_to(self.instance_comments(kernel)) else pin.instance

    def diagnostics(self, path: str, *, fixes: bool = True) -> list[FileDiagnostic]:
        """Return the diagnostics known so far. Every kernel has been checked on at least its shown instance."""
        if self.is_ir(path):
            if path not in self._ir_diagnostics:
                lines = self.buffers[path].lines
                self._ir_diagnostics[path] = [] if is_other_dialect(path, lines) else ir_diagnostics(path, lines)
            return self.workspace.settings(path).apply_severity(self._ir_diagnostics[path])
        return self.workspace.diagnostics(path, finish_search=False, fixes=fixes)

    def step(self, paths: list[str], should_yield: ShouldYield) -> set[str] | None:
        return self.workspace.step([path for path in paths if not self.is_ir(path)], should_yield)

    def collect_changed_kernels(self, path: str) -> list[Kernel]:
        """Record the last good IR of a checked document, and return the kernels whose shown compilation changed."""
        kernels, before = self.kernels(path), self._shown.get(path, {})
        shown = {one: one.active_compilation() for one in kernels if not one.is_stale and _can_show(one)}
        self._shown[path] = shown
        if kernels != self._kernel_index[0]:
            self._kernel_index = [], {}  # Frees the old versions now, and not during the next request.
        changed = [kernel for kernel, compilation in shown.items() if before.get(kernel) is not compilation]
        if changed:
            good = self.last_good.get(path, {})
            good = self.last_good[path] = {kernel.name: good[kernel.name] for kernel in kernels if kernel.name in good}
            good |= {kernel.name: shown[kernel] for kernel in changed if self.workspace.has_ir(kernel)}
        return changed

    def module(self, path: str) -> Module:
        return self.workspace.module(path)

    def lines(self, path: str) -> list[str]:
        return self.buffers[path].lines if path in self.buffers else self.module(path).document.text.split("\n")

    def locate(self, span: Span) -> Location | None:
        return self.workspace.locate(span)

    def chunk(self, anchor: str) -> Chunk | None:
        document = self.workspace.project.document(path_of(anchor))
        return document.chunk(anchor) if document else None

    def locator(self, anchor: str) -> Locator | None:
        document = self.workspace.project.document(path_of(anchor))
        chunk = document.chunk(anchor) if document else None
        if document is None or chunk is None:
            return None
        return Locator(document.path, document.first_line(chunk), self.lines(document.path), chunk)

    def kernels(self, path: str) -> list[Kernel]:
        kernels = [] if self.is_ir(path) else self.workspace.kernels(path)
        for kernel in kernels if path in self._pinned_paths else ():
            kernel.choose(self._pinned_instance(kernel))
        return kernels

    def kernel_at(self, cursor: Cursor) -> Kernel | None:
        function = self.function_at(cursor) if cursor.kernel is None else self._function_named(cursor)
        return self.kernel_for(function) if function else None

    def _function_named(self, cursor: Cursor) -> SourceFunction | None:
        """Return the kernel that has the cursor's name or, of several, the nearest."""
        named = (self.function(one.definition) for one in self.kernels(cursor.path) if one.name == cursor.kernel)
        line = cursor.position.line
        return min(
            (function for function in named if function and function.path == cursor.path),
            key=lambda function: max(function.range.start.line - line, line - function.range.end.line, 0),
            default=None,
        )

    def kernel_for(self, function: SourceFunction) -> Kernel | None:
        """Return the function's kernel. For a procedure, that is the first kernel in the file that calls it."""
        kernels = self._kernels_by_definition(function.path)
        if isinstance(function.definition, KernelDefinition):
            kernel = kernels.get(function.definition)
            return kernel if kernel and _can_show(kernel) else None
        callers = (one for one in kernels.values() if _can_show(one) and function.source in self._model_of(one).sources)
        return next(callers, None)

    def function(self, definition: KernelDefinition | Procedure) -> SourceFunction | None:
        locator = self.locator(definition.source.anchor)
        return SourceFunction(definition, locator) if locator else None

    def functions(self, path: str, first: int = 0, last: int = 1 << 31) -> list[SourceFunction]:
        """Return the kernels and procedures of the top-level statements on these lines, in source order.

        If a factory creates several from one `def`, only the first is returned.
        """
        if self.is_ir(path):
            return []
        module = self.module(path)
        anchors = {chunk.anchor for chunk in module.document.chunks_on(first, last)}
        near = [one.definition for one in module.declarations if one.span.anchor in anchors]
        functions = map(self.function, {definition.source.node: definition for definition in reversed(near)}.values())
        return sorted(filter(None, functions), key=lambda one: one.range)

    def functions_in(self, area: Location) -> list[SourceFunction]:
        first, last = area.range.start.line, area.range.end.line
        near = self.functions(area.path, first, last)
        return [one for one in near if one.range.start.line <= last and first <= one.range.end.line]

    def function_at(self, cursor: Cursor) -> SourceFunction | None:
        near = self.functions(cursor.path, cursor.position.line, cursor.position.line)
        return next((one for one in reversed(near) if one.contains(cursor.position)), None)

    def semantic_model(self, function: SourceFunction) -> SemanticModel:
        if kernel := self.kernel_for(function):
            return self._model_of(kernel)
        definition = function.definition
        return _model_without_caller(definition) if isinstance(definition, Procedure) else SemanticModel(SemanticInfo())

    def files_changed(self, paths: Sequence[str]) -> None:
        self.workspace.files_changed(paths)
        self._index.files_changed(paths)

    def import_graph(self) -> ImportGraph:
        """Return a view of the files for one request. It knows a file's importers only after `refresh_index`."""
        return ImportGraph(self._index, self.buffers)

    def refresh_index(self, beside: str | None = None) -> Search[None]:
        """Bring the index up to date, for the workspace and, if that does not contain it, `beside`'s folder."""
        folders = [root for root in self.roots if root.startswith("/")]
        if beside and beside.startswith("/") and not is_within(beside, folders):
            folders.append(str(Path(beside).parent))
        yield from self._index.files.refresh(folders, self.roots if self.editor_watches_files else ())
        # The editor may not have reported a change, so evaluation must check its files again too.
        self.workspace.files_changed(())

    def _kernels_by_definition(self, path: str) -> dict[KernelDefinition, Kernel]:
        """Return a cached index, since one request may look up every kernel of a long file."""
        kernels = self.kernels(path)
        if kernels != self._kernel_index[0]:
            self._kernel_index = kernels, {kernel.definition: kernel for kernel in kernels}
        return self._kernel_index[1]

    def _model_of(self, kernel: Kernel) -> SemanticModel:
        semantic = kernel.active_compilation().semantic
        if semantic not in self._models:
            self._models[semantic] = SemanticModel(semantic.info)
        return self._models[semantic]

    def is_ir(self, path: str) -> bool:
        return path in self.buffers and self.buffers[path].is_ir


@lru_cache(maxsize=64)
def _model_without_caller(procedure: Procedure) -> SemanticModel:
    return SemanticModel(analyse_procedure(procedure))


def _can_show(kernel: Kernel) -> bool:
    """Return False if analysing the kernel raises or has crashed a worker. A diagnostic already reports that."""
    try:
        kernel.active_compilation()
    except Exception:
        return False
    return True
