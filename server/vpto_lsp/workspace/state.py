"""The workspace: buffers and settings go in, and kernels and problems come out.

Nothing is invalidated here. Static evaluation gives back the same declaration for as long as nothing that it can
reach has changed, and all results hang on that object. Work is done when it is asked for, or in steps.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext

from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span
from vpto_frontend.evaluation import Module, Project
from vpto_frontend.search import ShouldYield, fault_of, place_in
from vpto_frontend.syntax import Files, path_of
from vpto_lsp.workspace import comments
from vpto_lsp.workspace.compilation import Compilation
from vpto_lsp.workspace.files import File, Function
from vpto_lsp.workspace.kernels import Guard, Kernel
from vpto_lsp.workspace.places import extent_of, touches
from vpto_lsp.workspace.publisher import Publisher
from vpto_lsp.workspace.settings import PROJECT_FILE, Projects, Settings
from vpto_lsp.workspace.values import FileDiagnostic, Location


class Workspace:
    def __init__(self) -> None:
        self._sources = Files()
        self._projects = Projects()
        self.project = Project(self._sources, lambda path: self.settings(path).import_roots)
        self.guard: Guard = lambda _: nullcontext()
        self._publisher = Publisher(self.project, self._projects)
        self._files: dict[str, File] = {}
        # Counts the changes to files and settings.
        self.revision = 0

    def edit(self, path: str, text: str) -> None:
        self._sources.buffers[path] = text
        self.revision += 1

    def close(self, path: str) -> None:
        """Go back to the text on disk, and free the results."""
        self._sources.buffers.pop(path, None)
        self._files.pop(path, None)
        self.project.forget(path)
        self.revision += 1

    def touch(self, paths: Iterable[str]) -> None:
        """These files have changed on disk."""
        if any(path.endswith(PROJECT_FILE) for path in paths):
            self._projects.forget()
        self.revision += 1

    def configure(self, options: object) -> list[str]:
        """Take the editor's settings, and return what is wrong with them."""
        self.revision += 1
        return self._projects.configure(options)

    def settings(self, path: str) -> Settings:
        return self._projects.settings(path)

    def python_files(self, paths: Iterable[str]) -> list[str]:
        from vpto_lsp.workspace.folders import python_files

        return python_files(paths, self._projects)

    def module(self, path: str) -> Module:
        return self._file(path).module

    def kernels(self, path: str, *, dormant: bool = True) -> list[Kernel]:
        """A dormant kernel stands in a function that importing the file never calls."""
        file = self._file(path)
        return list(file.kernels.values() if dormant else file.live_kernels())

    def pin(self, kernel: Kernel, data: object) -> None:
        """Show this instance of the kernel from now on; with None, the default."""
        if data is not None:
            kernel.compile(data)
        kernel.choose(data)

    def locate(self, span: Span) -> Location | None:
        return self._publisher.locate(span)

    def resolve(self, diagnostic: Diagnostic) -> FileDiagnostic | None:
        """None if it is silenced, or its text is gone."""
        return self._publisher.resolve(diagnostic)

    def step(self, paths: Sequence[str], should_yield: ShouldYield | None = None) -> set[str] | None:
        """Do a little of what is left for these files. Gives those with news, or None if nothing was left."""
        for path in paths:
            if (news := self._file(path).step(should_yield)) is not None:
                return {path} if news else set()
        return None

    def diagnostics(self, path: str, *, settle: bool = True, imported: bool = False) -> list[FileDiagnostic]:
        """Those in the file, in order. With `imported`, also those in other files that its kernels run into.

        Without `settle`, an edited kernel is tried on one instance, and `step` does the rest.
        """
        file = self._file(path)
        if not file.module.uses_dsl and file.module.document.is_whole:
            return []
        while settle and file.step() is not None:
            pass
        found: dict[tuple[Location, str], FileDiagnostic] = {}
        for problem in (*map(self.resolve, self._diagnostics(file)), *self._comment_problems(file)):
            if problem and (imported or problem.location.path == path):
                found.setdefault((problem.location, problem.code), problem)
        return sorted(found.values(), key=lambda problem: problem.location)

    def blocking_errors(self, kernel: Kernel, compilation: Compilation) -> list[FileDiagnostic]:
        """Why an instance has no IR that can be relied on. No setting or comment silences these."""
        sources = {kernel.definition.source, *(expr_info.source for expr_info in compilation.semantic.info.expressions)}
        extents = list(map(extent_of, sources))
        modules = (self.module(path) for path in {kernel.path, *(path_of(extent.anchor) for extent in extents)})
        outer = [each for module in modules for each in module.diagnostics if each.severity == "error"]
        # An error elsewhere in the file matters only if it has left something unknown.
        outer = [each for each in outer if any(touches(extent, each.span) for extent in extents)] or (
            [] if compilation.has_ir or compilation.errors else outer
        )
        faults = [*outer, *compilation.errors]
        if not (faults or compilation.has_ir):
            kernel.settle()
            faults = [each for each in kernel.diagnostics() if each.span == kernel.span or each.severity == "error"]
        return sorted(set(filter(None, map(self._publisher.place, faults))))

    def has_ir(self, kernel: Kernel) -> bool:
        return not kernel.has_failed and kernel.shown().has_ir and not self.blocking_errors(kernel, kernel.shown())

    def _file(self, path: str) -> File:
        file = self._files.get(path)
        if file is None or file.revision != self.revision:
            module = self.project.module(path)
            file = self._files[path] = file or File(module, self._guarded)
            file.update(module)
            file.revision = self.revision
        return file

    def _guarded(self, kernel: Kernel) -> AbstractContextManager[object]:
        return self.guard(kernel)

    def _diagnostics(self, file: File) -> Iterator[Diagnostic]:
        yield from file.module.diagnostics
        for function in file.functions.values():
            yield from function.diagnostics
        for declaration, function in file.functions.items():
            faults = function.diagnostics
            if kernel := file.kernels.get(declaration):
                faults = kernel.diagnostics()
                yield from (self._blame(kernel, fault) for fault in _name_products(kernel, file)) if faults else ()
                yield from [file.shadowed[kernel]] if kernel in file.shadowed else ()
            yield from _unused(function, faults, file) if function.unused else ()

    def _blame(self, kernel: Kernel, fault: Diagnostic) -> Diagnostic:
        """An imported procedure may be right for other callers. Unless it is wrong for all, the call is at fault."""
        home = path_of(fault.span.anchor)
        if home == path_of(kernel.span.anchor) or self.locate(fault.span) is None:
            return fault
        own = (each for function in self._file(home).functions.values() for each in function.diagnostics)
        if same := next((each for each in own if fault_of(each) == fault_of(fault)), None):
            return same
        call = place_in(kernel.definition.source, fault) or kernel.span
        notes = (
            RelatedInfo("the procedure fails here", fault.span),
            *(each for each in fault.related if each.span != call),
        )
        return fault._replace(span=call, related=notes, fixes=())

    def _comment_problems(self, file: File) -> Iterator[FileDiagnostic | None]:
        path, document = file.module.path, file.module.document
        if comments.MARK not in document.text:
            return
        pinned = (kernel for kernel in file.kernels.values() if kernel.pins)
        pins = [(kernel, pin) for kernel in pinned for pin in file.pins(kernel.definition)]
        for kernel, pin in pins:
            if reason := kernel.pin_errors.get(pin.text):
                yield self._publisher.on_line(path, pin.line, "invalid-pin", reason)
        if document.is_whole:
            for line, reason in comments.ineffective(document.text, {pin.line for _, pin in pins}):
                yield self._publisher.on_line(path, line, "ineffective-comment", reason, "warning")


def _name_products(kernel: Kernel, file: File) -> Iterator[Diagnostic]:
    """A factory makes several kernels from one text. A fault that only some of them have says whose it is."""
    products = (each for each in file.kernels.values() if each.span == kernel.span)
    common = set.intersection(*(set(map(fault_of, each.diagnostics())) for each in products))
    for fault in kernel.diagnostics():
        message = f"{fault.message} [in the kernel `{kernel.definition.name}`]"
        yield fault if fault_of(fault) in common else fault._replace(message=message, fixes=())


def _unused(function: Function, faults: list[Diagnostic], file: File) -> list[Diagnostic]:
    """One mistake gives one report: a misspelt or broken line may hold the use, and a faulty one gives no value."""
    chunk = file.module.document.chunk(function.declaration.span.anchor)
    if chunk is None or chunk.broken_lines or any(fault.code == "undefined-name" for fault in faults):
        return []
    faulty = {fault.span[:2] for fault in faults if fault.severity == "error"}
    return [each for each in function.unused if each.span[:2] not in faulty]
