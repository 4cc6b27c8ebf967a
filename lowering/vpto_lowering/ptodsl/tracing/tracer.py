"""Traces the kernels of a PTODSL file in the user's interpreter. This runs the user's code. It loads no MLIR."""

import contextlib
import dataclasses
import os
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span
from vpto_frontend.syntax import Files, UnreadableFileError
from vpto_lowering.ptodsl.interpreter import find_python
from vpto_lowering.ptodsl.jobs import Message, describe_status, stop_server
from vpto_lowering.ptodsl.model import Constants, ToolchainError, TracedFile, TracedKernel, unusable_python
from vpto_lowering.ptodsl.tracing.declarations import declare_kernels, instantiate, not_traced, undefined_kernels
from vpto_lowering.ptodsl.tracing.early_exits import check_early_exits
from vpto_lowering.ptodsl.tracing.errors import ErrorReporter, call_sites, unique
from vpto_lowering.ptodsl.tracing.origins import build_debug_info, build_listing
from vpto_lowering.ptodsl.tracing.process import Child, ChildExitError
from vpto_lowering.ptodsl.tracing.source_map import SourceMap
from vpto_lowering.targets.process import which

# Given a kernel's name and span, the constants to trace it with. None at all means its defaults.
Instances = Callable[[str, Span], Sequence[Constants]]

# The cause, and a remedy besides choosing another interpreter.
_UNUSABLE = {
    "missing": ("{python} has no `ptodsl`", "install the ptoas wheel"),
    "unrelated": ("the `ptodsl` at {detail} has no `pto.jit`, so it is another package of the same name", ""),
    "broken": ("{python} cannot import `ptodsl` ({detail})", "reinstall the ptoas wheel"),
}


class Tracer:
    """Traces each file in a fresh fork of the interpreter. Calls from several threads take turns."""

    def __init__(self, python: str | None = None) -> None:
        self.python = python or find_python()
        self._lock, self._closing = threading.Lock(), threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def trace(
        self,
        path: str,
        text: str | None = None,
        *,
        instances: Instances | None = None,
        only: str | None = None,
        import_roots: Sequence[str] = (),
        debug: bool = False,
        time_limit: float = 60,
        cancelled: threading.Event | None = None,
    ) -> TracedFile:
        """Run the file, or `text` in its place, and trace its kernels. Raises `ToolchainError` or `CancelledError`.

        With `only`, kernels that have neither that name nor that function name are listed without IR.
        """
        path = os.path.abspath(path)  # noqa: PTH100
        try:
            if text is None and (text := Files().read(path)) is None:
                raise UnreadableFileError("cannot read the file: it does not exist")
        except UnreadableFileError as error:
            span = Span(path, error.line + 1, 0, error.line + 1, 0)
            return TracedFile(path, {path: ""}, (), (Diagnostic(error.code, str(error), span),))
        sources = SourceMap(path, text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
        options = {"import_roots": [str(Path(each).absolute()) for each in import_roots], "debug": debug}

        def is_cancelled() -> bool:
            return self._closing.is_set() or (cancelled is not None and cancelled.is_set())

        with self._lock:
            trace = _Trace(self.python, lambda: self._fork(is_cancelled), sources, options, time_limit)
            try:
                with contextlib.closing(trace):
                    kernels = trace.trace_kernels(instances, only)
            except ToolchainError:
                self._stop_server()  # So that the next trace sees a ptodsl that has been installed meanwhile.
                raise
        return trace.result(kernels)

    def close(self) -> None:
        """Cancel any trace in progress, and end the interpreter's fork server. A later job starts it again."""
        self._closing.set()
        with self._lock:
            self._closing.clear()
            self._stop_server()

    def _stop_server(self) -> None:
        if program := which(self.python):
            stop_server(program)

    def _fork(self, is_cancelled: Callable[[], bool]) -> Child:
        if (program := which(self.python)) is None:
            raise unusable_python(f"cannot run Python: {self.python} is not an executable file")
        return Child(program, is_cancelled)


class _Trace:
    """One trace of a file. After a crash it runs the file again in a new child, without what has crashed."""

    def __init__(
        self, python: str, fork: Callable[[], Child], sources: SourceMap, options: Message, time_limit: float
    ) -> None:
        self._python, self._fork, self._sources, self._options = python, fork, sources, options
        self._time_limit, self._deadline, self._timed_out = time_limit, 0.0, False
        self._reporter = ErrorReporter(sources)
        self._child: Child | None = None
        self._output = ""
        self._diagnostics: list[Diagnostic] = []
        self._crashed_statements: list[int] = []
        document = sources.main.document
        self._chunks = {document.first_line(chunk) + 1: chunk for chunk in document.chunks}

    def close(self) -> None:
        if self._child is not None:
            output = self._child.close()
            self._output = self._output or output
            self._child = None

    def result(self, kernels: list[TracedKernel]) -> TracedFile:
        # A file that compiles a kernel itself gets that kernel's errors a second time.
        reported = {each[:3] for kernel in kernels for each in kernel.diagnostics}
        diagnostics = [each for each in unique(self._diagnostics) if each[:3] not in reported]
        diagnostics.sort(key=lambda each: each.span)
        texts = {path: file.text for path, file in self._sources.files.items()}
        return TracedFile(self._sources.main.path, texts, tuple(kernels), tuple(diagnostics), self._output)

    def trace_kernels(self, instances: Instances | None, only: str | None) -> list[TracedKernel]:
        document = self._sources.main.document
        if not document.is_fully_parsed:
            self._diagnostics += map(self._absolute, document.diagnostics)
            return []
        found, kernels = self._run_file(), []
        declared = declare_kernels(found, self._sources)
        if not self._diagnostics:  # An error is reason enough for a kernel to be missing.
            self._diagnostics += undefined_kernels(declared, self._sources.main)
        for index, (kernel, described) in enumerate(zip(declared, found, strict=True)):
            if not described["is_kernel"]:
                message = "`pto.jit` has not made a kernel of this function; write `@pto.jit()`, with parentheses"
                self._diagnostics.append(Diagnostic("ptodsl-not-a-kernel", message, kernel.name_span, "warning"))
            elif only not in (None, kernel.name, described["function"], kernel.symbol):
                kernels.append(kernel)
            else:
                for stated in (instances and instances(kernel.name, kernel.span)) or [{}]:
                    instance = instantiate(kernel, stated, described["constants"])
                    kernels.append(instance if instance.diagnostics else self._trace_instance(index, instance))
        return kernels

    def _run_file(self) -> list[Message]:
        """Run the top-level statements in a new child, and return the kernels that they define."""
        main = self._sources.main
        chunks = [(first, self._last_line(first)) for first in self._chunks]
        while not self._timed_out:
            self._child, line = self._fork(), 0
            self._deadline = self._deadline or time.monotonic() + self._time_limit
            request = {"path": main.path, "text": main.text, "chunks": chunks, "skipped": self._crashed_statements}
            self._child.send(**request, **self._options, cwd=_working_directory())
            try:
                while "kernels" not in (message := self._receive()):
                    line = message.get("statement", line)
                    self._on_top_level_message(message)
                return list(message["kernels"])
            except ChildExitError as error:
                self._diagnostics.append(self._on_exit(error, main.line_span(line or 1)))
                if not line or line in self._crashed_statements:
                    break
                self._crashed_statements.append(line)
                self._reporter.mark_failed(line)
        return []

    def _last_line(self, chunk: int) -> int:
        return chunk + self._chunks[chunk].text.count("\n") - 1

    def _receive(self) -> Message:
        assert self._child is not None
        while "source" in (message := self._child.receive(self._deadline)):
            self._sources.add(message["source"], message["text"])
        if "unusable" in message:
            detail = " ".join(str(message["detail"]).split())
            cause, alternative = _UNUSABLE[message["unusable"]]
            raise unusable_python(cause.format(python=self._python, detail=detail), alternative)
        return message

    def _on_top_level_message(self, message: Message) -> None:
        main = self._sources.main
        if first := message.get("unparsed"):
            # The user's Python decides what is a syntax error, but our parser finds all of them, and more precisely.
            theirs = Diagnostic("syntax", message["message"], main.line_span(message["line"] or first))
            self._diagnostics += list(map(self._absolute, self._chunks[first].diagnostics)) or [theirs]
            self._reporter.mark_failed(first, self._last_line(first))
        elif "errors" in message:
            errors = [each for each in message["errors"] if not self._reporter.failed_dependency(each)]
            self._diagnostics += self._reporter.diagnostics(errors, main.line_span(message["line"]))
            self._reporter.mark_failed(message["line"])

    def _absolute(self, diagnostic: Diagnostic) -> Diagnostic:
        found = self._sources.main.document.range(diagnostic.span)
        assert found is not None
        start, end = found
        return diagnostic._replace(
            span=Span(self._sources.main.path, start.line + 1, start.column, end.line + 1, end.column)
        )

    def _on_exit(self, error: ChildExitError, fallback: Span) -> Diagnostic:
        self.close()
        self._timed_out = error.timed_out
        stack = [frame for frame in error.stack if frame["path"] in self._sources.files]
        span, *calls = self._sources.origin(stack) or (fallback,)
        if error.timed_out:
            message = f"tracing was stopped here, at its time limit of {self._time_limit:g} s"
            return Diagnostic("ptodsl-time-limit", message, span, related=call_sites(tuple(calls)))
        message = f"Python {describe_status(error.status)} while it ran this"
        return Diagnostic("ptodsl-crash", message, span, related=call_sites(tuple(calls)))

    def _trace_instance(self, index: int, kernel: TracedKernel) -> TracedKernel:
        def failed(*diagnostics: Diagnostic) -> TracedKernel:
            return dataclasses.replace(kernel, diagnostics=diagnostics)

        if self._child is None and index >= len(self._run_file()):
            self.close()
            reason = "the time limit was reached first" if self._timed_out else "the file failed on its second run"
            return failed(not_traced(kernel.name, kernel.name_span, reason))
        assert self._child is not None
        self._child.send(kernel=index, constants=kernel.stated)
        try:
            message = self._receive()
        except ChildExitError as error:
            return failed(self._on_exit(error, kernel.name_span))
        if errors := message.get("errors"):
            if cause := self._reporter.failed_dependency(errors[0]):
                reason = f"it depends on the statement on line {cause.line}, which has failed"
                note = not_traced(kernel.name, kernel.name_span, reason)
                return failed(note._replace(related=(RelatedInfo("this has failed", cause),)))
            return failed(*self._reporter.diagnostics(errors, kernel.name_span))
        listing = build_listing(message, kernel.symbol, self._sources)
        if not message["stacks"] and not message["is_from_text"]:
            text = "this version of ptodsl creates its ops in a way that hides their source lines; update vpto-lsp"
            self._diagnostics.append(
                Diagnostic("ptodsl-no-locations", text, self._sources.main.line_span(1), "warning")
            )
        return dataclasses.replace(
            kernel,
            ir=listing,
            python=self._python,
            debug_info=build_debug_info(message, self._sources),
            diagnostics=check_early_exits(listing, self._sources),
        )


def _working_directory() -> str:
    try:
        return str(Path.cwd())
    except OSError:  # It has been deleted.
        return os.sep
