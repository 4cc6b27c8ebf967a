"""The workspace: it takes buffers and settings, and returns kernels and diagnostics.

There is no explicit invalidation. Constant evaluation returns the same declaration object until something that the
declaration depends on changes, and all results are cached under that object. Work is done on demand, or in steps.
"""

import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext

from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span
from vpto_frontend.evaluation import Module, Project
from vpto_frontend.search import ShouldYield, key_of, span_within
from vpto_frontend.syntax import Files, path_of
from vpto_lsp.workspace import comments, run_config, unchecked
from vpto_lsp.workspace.compilation import Compilation
from vpto_lsp.workspace.constants import constant_comments, supplied_constants
from vpto_lsp.workspace.files import FileState, FunctionChecks
from vpto_lsp.workspace.kernels import AnalysisGuard, Kernel, definition_span
from vpto_lsp.workspace.ptodsl_detection import ptodsl_warnings
from vpto_lsp.workspace.resolver import DiagnosticResolver
from vpto_lsp.workspace.settings import Settings, SettingsCache
from vpto_lsp.workspace.values import FileDiagnostic, Location


class Workspace:
    def __init__(self) -> None:
        self._sources = Files()
        self.settings_cache = SettingsCache()
        self.project = Project(
            self._sources,
            lambda path: self.settings(path).import_roots,
            lambda document: supplied_constants(document, self.settings(document.path).constants),
        )
        self.guard: AnalysisGuard = lambda _: nullcontext()
        self._resolver = DiagnosticResolver(self.project, self.settings_cache)
        self.locate, self.resolve, self.line = self._resolver.locate, self._resolver.resolve, self._resolver.line
        self.resolve_unfiltered, self.locate_line = self._resolver.resolve_unfiltered, self._resolver.locate_line
        self._files: dict[str, FileState] = {}
        # Counts the changes to files and settings.
        self.revision = 0
        # The editor's settings, as last given to `configure`.
        self.options: object = {}

    def edit(self, path: str, text: str) -> None:
        self._sources.buffers[path] = text
        self.revision += 1

    def close(self, path: str) -> None:
        """Go back to the text on disk, and free the results."""
        self._sources.buffers.pop(path, None)
        self._files.pop(path, None)
        self.project.forget(path)
        self.revision += 1

    def files_changed(self, paths: Sequence[str]) -> None:
        """Record that these files or folders have changed on disk."""
        if self.settings_cache.depends_on(paths):
            self.settings_cache.forget()
        self.revision += 1

    def configure(self, options: object) -> list[str]:
        """Apply the editor's settings, and return an error message for each invalid one."""
        self.revision += 1
        self.options = options
        return self.settings_cache.configure(options)

    def settings(self, path: str) -> Settings:
        return self.settings_cache.settings(path)

    def text(self, path: str) -> str:
        document = self.project.document(path)
        return document.text if document else ""

    def module(self, path: str) -> Module:
        return self._file(path).module

    def kernels(self, path: str, *, in_uncalled_function: bool = True) -> list[Kernel]:
        """Return the file's kernels, by default including those in functions that importing the file never calls."""
        file = self._file(path)
        return list(file.kernels.values() if in_uncalled_function else file.live_kernels())

    def pin(self, kernel: Kernel, data: object) -> None:
        """Validate this instance of the kernel, and show it from now on. None restores the default."""
        if data is not None:
            kernel.compile(data)
        kernel.choose(data)

    def step(self, paths: Sequence[str], should_yield: ShouldYield | None = None) -> set[str] | None:
        """Do one step of these files' pending work. Return those whose results changed, or None if none was pending."""
        for path in paths:
            if (changed := self._file(path).step(should_yield)) is not None:
                return {path} if changed else set()
        return None

    def check_front_end(self, path: str, should_yield: ShouldYield) -> bool:
        """Analyse the file's edited kernels without building IR. Return False if `should_yield` interrupts that."""
        return all(kernel.check_front_end(should_yield) for kernel in self._file(path).unfinished_kernels())

    def awaits_lowering(self, path: str) -> bool:
        return any(kernel.awaits_lowering for kernel in self._file(path).unfinished_kernels())

    def lower(self, path: str) -> None:
        """Build, verify and lower the instances that `check_front_end` has analysed."""
        for kernel in self._file(path).unfinished_kernels():
            if kernel.awaits_lowering:
                kernel.check_shown_instance()

    def diagnostics(
        self, path: str, *, finish_search: bool = True, imported: bool = False, fixes: bool = True, lower: bool = True
    ) -> list[FileDiagnostic]:
        """Return the file's diagnostics in order. With `imported`, include those that its kernels cause in other files.

        Without `finish_search`, an edited kernel is checked with one instance, and `step` does the rest.
        Without `lower` as well, a kernel that `check_front_end` has analysed keeps its earlier native diagnostics.
        """
        file = self._file(path)
        notices = list(filter(None, map(self.resolve, ptodsl_warnings(file.module.document))))
        if not file.module.uses_dsl and file.module.document.is_fully_parsed:
            return notices
        if lower:
            self.lower(path)
        while finish_search and file.step() is not None:
            pass
        unique: dict[tuple[Location, str], FileDiagnostic] = {}
        resolved = (self.resolve(each if fixes else each._replace(fixes=())) for each in self._diagnostics(file))
        for diagnostic in (*notices, *resolved, *self._comment_diagnostics(file)):
            if diagnostic and (imported or diagnostic.location.path == path):
                unique.setdefault((diagnostic.location, diagnostic.code), diagnostic)
        return sorted(unique.values(), key=lambda each: each.location)

    def blocking_errors(self, kernel: Kernel, compilation: Compilation) -> list[FileDiagnostic]:
        """Return the errors that leave an instance without reliable IR. No setting or comment suppresses these."""
        sources = {kernel.definition.source, *(expr_info.source for expr_info in compilation.semantic.info.expressions)}
        functions = list(map(definition_span, sources))
        modules = (self.module(path) for path in {kernel.path, *(path_of(function.anchor) for function in functions)})
        outer = [each for module in modules for each in module.diagnostics if each.severity == "error"]
        inside = [each for each in outer if any(_starts_within(function, each.span) for function in functions)]
        errors = [*inside, *compilation.errors]
        if not (errors or compilation.has_ir):
            reason = unchecked.unknown_value(kernel.declaration, compilation.semantic)
            # An error elsewhere matters only if it has left something unknown.
            errors = _causes(reason, outer) if reason else outer
            errors = errors or ([reason] if reason else [])
        if not (errors or compilation.has_ir):
            kernel.finish_search()
            errors = [each for each in kernel.diagnostics() if each.span == kernel.span or each.severity == "error"]
            errors = errors or [kernel.unchecked or unchecked.no_ir(kernel.declaration, compilation.semantic, ())]
        return sorted(set(filter(None, map(self._resolver.resolve_unfiltered, errors))))

    def undeclared_kernels(self, path: str, name: str | None = None) -> list[FileDiagnostic]:
        """Return why functions that seem to be kernels are not among `kernels`. Nothing suppresses these."""
        found = (
            it for it in self.module(path).undeclared_kernels if name is None or (it.node and it.node.name == name)
        )
        return list(filter(None, (self._resolver.resolve_unfiltered(unchecked.undeclared(each)) for each in found)))

    def missing_kernels(self, path: str, name: str | None = None) -> list[FileDiagnostic]:
        """Return why importing the file does not define what seem to be its kernels. Nothing suppresses these."""
        uncalled = (kernel for kernel in self.kernels(path) if kernel.declaration.in_uncalled_function)
        found = [
            *ptodsl_warnings(self.module(path).document),
            *(unchecked.uncalled(it.declaration) for it in uncalled if name in (None, it.name, it.definition.name)),
        ]
        return [*self.undeclared_kernels(path, name), *filter(None, map(self.resolve_unfiltered, found))]

    def unknown_options(self, kernel: Kernel) -> list[FileDiagnostic]:
        """Return why the kernel's default instance may not be one that it declares. Nothing suppresses this."""
        warning = unchecked.unknown_option(kernel.declaration, ())
        return list(filter(None, [warning and self.resolve_unfiltered(warning)]))

    def pin_diagnostics(self, kernel: Kernel) -> Iterator[FileDiagnostic]:
        """Yield the errors in a kernel's pins. They are complete once its search has finished."""
        for pin in self._file(kernel.path).directives(kernel.definition, "instance") if kernel.pin_errors else ():
            message = kernel.pin_errors.get(pin.text)
            if message and (error := self._resolver.on_line(kernel.path, pin.line, "invalid-pin", message)):
                yield error

    def run_comments(self, kernel: Kernel) -> list[comments.Directive]:
        return self._file(kernel.path).directives(kernel.definition, "run")

    def has_ir(self, kernel: Kernel) -> bool:
        compilation = None if kernel.has_failed else kernel.active_compilation()
        return compilation is not None and compilation.has_ir and not self.blocking_errors(kernel, compilation)

    def _file(self, path: str) -> FileState:
        file = self._files.get(path)
        if file is None or file.revision != self.revision:
            module = self.project.module(path)
            file = self._files[path] = file or FileState(module, self._guarded)
            file.update(module)
            file.revision = self.revision
        return file

    def _guarded(self, kernel: Kernel) -> AbstractContextManager[object]:
        return self.guard(kernel)

    def _diagnostics(self, file: FileState) -> Iterator[Diagnostic]:
        yield from file.module.diagnostics
        for function in file.functions.values():
            yield from function.diagnostics
        for declaration, function in file.functions.items():
            diagnostics = function.diagnostics
            if kernel := file.kernels.get(declaration):
                diagnostics = kernel.diagnostics()
                for diagnostic in _with_kernel_name(kernel, file) if diagnostics else ():
                    yield self._move_to_call(kernel, diagnostic)
                if kernel.unchecked and not self._has_error(file, kernel.full_span, kernel.unchecked):
                    yield unchecked.in_declaring_file(declaration, kernel.unchecked)
                yield from [file.shadowed[kernel]] if kernel in file.shadowed else ()
            yield from _unused(function, diagnostics, file) if function.unused else ()
        for candidate in file.module.undeclared_kernels:
            warning = unchecked.undeclared(candidate)
            # An error anywhere in the top-level statement may be why it was not reached.
            if not self._has_error(file, candidate.span._replace(line=0, end_line=sys.maxsize), warning):
                yield warning

    def _has_error(self, file: FileState, function: Span, warning: Diagnostic) -> bool:
        """Whether an error in the file's top-level code already explains why a function is not checked."""
        errors = [each for each in file.module.diagnostics if each.severity == "error"]
        if any(_starts_within(function, each.span) for each in errors):
            return True
        return any(map(self.resolve, _causes(warning, errors)))

    def _move_to_call(self, kernel: Kernel, diagnostic: Diagnostic) -> Diagnostic:
        """Move a diagnostic in an imported procedure to the call, unless the procedure has it for any arguments."""
        path = path_of(diagnostic.span.anchor)
        if path == path_of(kernel.span.anchor) or self.locate(diagnostic.span) is None:
            return diagnostic
        own = (each for function in self._file(path).functions.values() for each in function.diagnostics)
        if same := next((each for each in own if key_of(each) == key_of(diagnostic)), None):
            return same
        call = span_within(kernel.definition.source, diagnostic) or kernel.span
        origin = RelatedInfo("the procedure fails here", diagnostic.span)
        others = (each for each in diagnostic.related if each.span != call)
        return diagnostic._replace(span=call, related=(origin, *others), fixes=())

    def _comment_diagnostics(self, file: FileState) -> Iterator[FileDiagnostic | None]:
        path, document = file.module.path, file.module.document
        if comments.PREFIX not in document.text:
            return
        attached: set[int] = set()
        for kernel in file.kernels.values():
            if kernel.pins:
                attached.update(pin.line for pin in file.directives(kernel.definition, "instance"))
                yield from self.pin_diagnostics(kernel)
            if found := file.directives(kernel.definition, "run"):
                attached.update(comment.line for comment in found)
                yield self._run_comment_diagnostic(kernel, found)
        if document.is_fully_parsed:
            for line, reason in comments.ineffective(document.text, attached):
                yield self._resolver.on_line(path, line, "ineffective-comment", reason, "warning")
            for line, name, _, error in constant_comments(document):
                if error or not (document.diagnostics or file.module.is_supplied(name)):
                    state = "is known without it" if name in file.module.names() else "is not a global of this file"
                    message = error or f"this value is not used, because `{name}` {state}"
                    yield self._resolver.on_line(path, line, "ineffective-comment", message, "warning")

    def _run_comment_diagnostic(self, kernel: Kernel, found: list[comments.Directive]) -> FileDiagnostic | None:
        path, line = kernel.path, found[-1].line
        try:
            config = run_config.read_comment(found, path, kernel.definition)
        except run_config.RunConfigError as error:
            return self._resolver.on_line(path, line, "invalid-run-comment", str(error))
        # Only a warning, since data files are often generated and not checked in.
        missing = "; ".join(run_config.missing_files(config.files))
        return self._resolver.on_line(path, line, "missing-run-file", missing, "warning") if missing else None


def _with_kernel_name(kernel: Kernel, file: FileState) -> Iterator[Diagnostic]:
    """A factory makes several kernels from one definition. Name the kernel in a diagnostic that only some have."""
    siblings = (each for each in file.kernels.values() if each.span == kernel.span)
    common = set.intersection(*(set(map(key_of, each.diagnostics())) for each in siblings))
    for diagnostic in kernel.diagnostics():
        message = f"{diagnostic.message} [in the kernel `{kernel.definition.name}`]"
        yield diagnostic if key_of(diagnostic) in common else diagnostic._replace(message=message, fixes=())


def _unused(function: FunctionChecks, diagnostics: list[Diagnostic], file: FileState) -> list[Diagnostic]:
    """Return the unused-value warnings that do not follow from an error, such as a misspelt use of the name."""
    chunk = file.module.document.chunk(function.declaration.span.anchor)
    if chunk is None or chunk.broken_lines or any(each.code == "undefined-name" for each in diagnostics):
        return []
    error_lines = {each.span[:2] for each in diagnostics if each.severity == "error"}
    return [each for each in function.unused if each.span[:2] not in error_lines]


def _causes(warning: Diagnostic, errors: list[Diagnostic]) -> list[Diagnostic]:
    """Return the errors in the top-level statement where an unknown value began, or all if that is not known."""
    return [each for each in errors if not warning.related or each.span.anchor == warning.related[0].span.anchor]


def _starts_within(outer: Span, span: Span) -> bool:
    """Whether `span` starts on a line of `outer`."""
    return outer.anchor == span.anchor and outer.line <= span.line <= outer.end_line
