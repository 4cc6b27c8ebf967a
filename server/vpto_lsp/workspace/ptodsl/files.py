"""A traced PTODSL file, with the comments and settings that apply to it."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from threading import Event

from vpto_frontend.definitions import InstanceError
from vpto_frontend.diagnostics import Diagnostic, Severity, Span, closest_matches
from vpto_frontend.targets import Options
from vpto_lowering.ptodsl.model import CompiledKernel, Constants, TracedFile, TracedKernel
from vpto_lowering.ptodsl.tracing.tracer import Tracer
from vpto_lsp.workspace import comments, run_config
from vpto_lsp.workspace.ptodsl.instances import read_constants
from vpto_lsp.workspace.run_config import RunConfig, RunConfigError
from vpto_lsp.workspace.selection import NoKernelError
from vpto_lsp.workspace.settings import Settings
from vpto_lsp.workspace.values import FileDiagnostic, Location, Range, RelatedLocation, start_of, whole_line


@dataclass(frozen=True)
class PtodslFile:
    """Locations refer to the texts that were traced. It can be pickled."""

    traced: TracedFile
    settings: Settings

    @property
    def path(self) -> str:
        return self.traced.path

    def text(self, path: str) -> str:
        return self.traced.texts.get(path, "")

    def line(self, path: str, number: int) -> str:
        lines = self._lines.get(path, [])
        return lines[number] if number < len(lines) else ""

    def locate(self, span: Span) -> Location | None:
        if span.anchor not in self.traced.texts:
            return None
        return Location(span.anchor, Range.of(span.line - 1, span.column, span.end_line - 1, span.end_column))

    def locate_line(self, path: str, line: int) -> Location:
        return whole_line(path, line, self.line(path, line))

    def resolve(self, diagnostic: Diagnostic) -> FileDiagnostic | None:
        """Return the diagnostic with its locations, or None if a comment or a setting suppresses it."""
        return self._apply_settings(self.resolve_unfiltered(diagnostic))

    def resolve_unfiltered(self, diagnostic: Diagnostic) -> FileDiagnostic:
        location = self.locate(diagnostic.span) or start_of(self.path)
        notes = (RelatedLocation(text, target) for text, span in diagnostic.related if (target := self.locate(span)))
        severity, code, message = diagnostic.severity, diagnostic.code, diagnostic.message
        return FileDiagnostic(location, severity, code, message, tuple(notes), advice=diagnostic.advice)

    def diagnostics(self, compiled: Iterable[CompiledKernel] = ()) -> list[FileDiagnostic]:
        """Return those of tracing, of the comments and of these kernels, in order. Some may be in imported files."""
        groups = (
            self.traced.diagnostics,
            *(it.diagnostics for it in self.traced.kernels),
            *(it.diagnostics for it in compiled),
        )
        resolved = (self.resolve(diagnostic) for group in groups for diagnostic in group)
        unique: dict[tuple[Location | None, str], FileDiagnostic] = {}
        for diagnostic in filter(None, (*resolved, *self._comment_diagnostics())):
            location = None if diagnostic.code == "ptodsl-no-ptoas" else diagnostic.location  # Once for the file.
            unique.setdefault((location, diagnostic.code), diagnostic)
        return sorted(unique.values(), key=lambda each: each.location)

    def blocking_errors(self, kernel: TracedKernel, compiled: CompiledKernel | None = None) -> list[FileDiagnostic]:
        """Return why the kernel cannot be run or built, if it cannot. No setting or comment suppresses these.

        An error at the top level counts, since it may have left a value unset that the kernel reads.
        """
        found = [*self.traced.diagnostics, *kernel.diagnostics, *(compiled.diagnostics if compiled else ())]
        errors = [each for each in found if each.severity == "error"]
        reasons = errors or (kernel.diagnostics if kernel.ir is None else ())
        return list(map(self.resolve_unfiltered, reasons))

    def errors(self) -> list[FileDiagnostic]:
        """Return the errors that belong to no kernel. No setting or comment suppresses these."""
        return [self.resolve_unfiltered(each) for each in self.traced.diagnostics if each.severity == "error"]

    def named(self, name: str | None) -> list[TracedKernel]:
        """Return the first instance of each kernel with this name, or else symbol or function. None selects all."""
        first: dict[str, TracedKernel] = {}
        for kernel in self.traced.kernels:
            first.setdefault(kernel.name, kernel)
        named = [each for each in first.values() if name in (None, each.name)]
        return named or [each for each in first.values() if name in (each.symbol, self._function_name(each))]

    def select(self, name: str | None = None, line: int | None = None) -> list[TracedKernel]:
        """Like `named`, but prefer the kernels on `line`, and raise `NoKernelError` if there are none."""
        if named := self.named(name):
            return [it for it in named if line is not None and it.span.line <= line + 1 <= it.span.end_line] or named
        if errors := self.errors():
            raise NoKernelError("has errors", errors)
        names = [each.name for each in self.named(None)]
        if name is None or not names:
            raise NoKernelError("has no kernel")
        nearest = closest_matches(name, names)
        advice = f"did you mean `{nearest[0]}`?" if nearest else f"it has {', '.join(names)}"
        raise NoKernelError(f"has no kernel {name!r}; {advice}")

    def run_comments(self, kernel: TracedKernel) -> list[comments.Directive]:
        return self._directives(kernel, "run")

    def pin_diagnostics(self, kernel: TracedKernel) -> Iterator[FileDiagnostic]:
        for line, text in self._directives(kernel, "instance"):
            try:
                read_constants(text)
            except InstanceError as error:
                yield self._on_line(line, "invalid-pin", str(error))

    @cached_property
    def _lines(self) -> dict[str, list[str]]:
        return {path: text.split("\n") for path, text in self.traced.texts.items()}

    def _function_name(self, kernel: TracedKernel) -> str:
        path, line, start, _, end = kernel.name_span
        return self.line(path, line - 1).encode(errors="replace")[start:end].decode(errors="replace")

    def _directives(self, kernel: TracedKernel, name: str) -> list[comments.Directive]:
        return _directives_above(kernel.span, self.path, self._lines.get(self.path, []), name)

    def _comment_diagnostics(self) -> Iterator[FileDiagnostic | None]:
        for kernel in self.traced.kernels:
            yield from map(self._apply_settings, self.pin_diagnostics(kernel))
            if found := self.run_comments(kernel):
                yield from map(self._apply_settings, self._run_comment_diagnostics(found))
        for line, reason in comments.ineffective(self.text(self.path), ()):
            yield self._apply_settings(self._on_line(line, "ineffective-comment", reason, "warning"))

    def _run_comment_diagnostics(self, found: list[comments.Directive]) -> Iterator[FileDiagnostic]:
        try:
            config = read_run_comment(found, self.path)
        except RunConfigError as error:
            yield self._on_line(found[-1].line, "invalid-run-comment", str(error))
            return
        if missing := "; ".join(run_config.missing_files(config.files)):
            yield self._on_line(found[-1].line, "missing-run-file", missing, "warning")

    def _on_line(self, line: int, code: str, message: str, severity: Severity = "error") -> FileDiagnostic:
        return FileDiagnostic(self.locate_line(self.path, line), severity, code, message)

    def _apply_settings(self, diagnostic: FileDiagnostic) -> FileDiagnostic | None:
        path, (start, _) = diagnostic.location
        if diagnostic.code in comments.ignored_codes(self.line(path, start.line)):
            return None
        return next(iter(self.settings.apply_severity([diagnostic])), None)


def trace_file(
    tracer: Tracer,
    path: str,
    text: str,
    settings: Settings,
    *,
    instance: object = None,
    picked: Mapping[str, object] | None = None,
    only: str | None = None,
    for_run: bool = False,
    debug: bool = False,
    cancelled: Event | None = None,
) -> PtodslFile:
    """Run a file and trace its kernels. Raises `InstanceError`, `ToolchainError` or `CancelledError`.

    Each kernel is traced with `instance`; or else with the one `picked` for its name, and its pins; or else with its
    defaults. With `for_run`, the instance in its `# vpto: run` comment comes before the pins, and only one is traced.
    """
    given, lines = None if instance is None else read_constants(instance), text.split("\n")

    def instances(name: str, span: Span) -> Sequence[Constants]:
        if given is not None:
            return [given]
        stated = [(picked or {}).get(name)]
        with suppress(RunConfigError):
            if for_run and (found := _directives_above(span, path, lines, "run")):
                stated.append(read_run_comment(found, path).instance)
        valid = _valid([*stated, *(pin.text for pin in _directives_above(span, path, lines, "instance"))])
        return valid[:1] if for_run else valid

    roots = settings.import_roots
    traced = tracer.trace(
        path, text, instances=instances, only=only, import_roots=roots, debug=debug, cancelled=cancelled
    )
    return PtodslFile(traced, settings)


def compile_kernels(
    kernels: Iterable[TracedKernel], options: Options, jobs: int = 0, *, checks: bool = True, origins: bool = True
) -> Iterator[CompiledKernel]:
    """Give those that have IR to ptoas, several at once, and check its output. The results keep their order."""
    from vpto_lowering.ptodsl.compiling.compiler import compile_kernel  # It loads MLIR.

    with ThreadPoolExecutor(jobs or os.cpu_count()) as pool:
        try:
            compile_one = partial(compile_kernel, options=options, checks=checks, origins=origins)
            yield from pool.map(compile_one, (each for each in kernels if each.ir))
        except BaseException:
            options.cancelled.set()
            raise


def read_run_comment(found: Sequence[comments.Directive], path: str) -> RunConfig:
    config = run_config.read_comment(found, path)
    try:
        read_constants(config.instance or {})
    except InstanceError as error:
        raise RunConfigError(f"`instance`: {error}") from None
    return config


def _directives_above(span: Span, path: str, lines: list[str], name: str) -> list[comments.Directive]:
    in_file = span.anchor == path and span.line <= len(lines)
    return comments.directives_above(span.line - 1, lines.__getitem__, name) if in_file else []


def _valid(instances: Iterable[object]) -> list[Constants]:
    """Skip what is missing, repeated or invalid. `PtodslFile.diagnostics` reports the invalid comments."""
    found: list[Constants] = []
    for instance in instances:
        with suppress(InstanceError):
            if instance is not None and (constants := read_constants(instance)) not in found:
                found.append(constants)
    return found
