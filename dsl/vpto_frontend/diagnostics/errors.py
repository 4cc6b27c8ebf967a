"""Diagnostics as exceptions."""

import linecache
from collections.abc import Iterable, Sequence

from vpto_frontend.diagnostics.model import Diagnostic, Span


class TileLangFrontendError(ValueError):
    """An error at a location in a kernel's source. `line` and `column` count characters from 1."""

    def __init__(self, path: str, line: int, column: int, message: str) -> None:
        super().__init__(f"{path}:{line}:{column}: {message}")
        self.path, self.line, self.column, self.message = path, line, column, message

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.path, self.line, self.column, self.message), vars(self)


class KernelError(TileLangFrontendError, TypeError, NotImplementedError):
    """All the errors that one step found. The attributes describe the first.

    Upstream raises any of these three base classes for an error in a kernel, so a handler for each must catch it.
    """

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        first = diagnostics[0]
        self.source_line = _line(first.span)
        column = _characters_before(first.span.column, self.source_line) + 1
        super().__init__(first.span.anchor, first.span.line, column, first.message)
        self.diagnostics, self.code = tuple(diagnostics), first.code
        # The file may be edited before the exception is printed.
        self._report = "\n".join(map(_describe, diagnostics))

    def __str__(self) -> str:
        return self._report

    def __reduce__(self) -> tuple[object, ...]:
        return KernelError, (self.diagnostics,), vars(self)


def raise_errors(diagnostics: Iterable[Diagnostic]) -> None:
    if errors := [diagnostic for diagnostic in diagnostics if diagnostic.severity == "error"]:
        raise KernelError(errors)


def _describe(diagnostic: Diagnostic) -> str:
    parts = [_excerpt(diagnostic.span, f"{diagnostic.message} [{diagnostic.code}]")]
    parts += [_excerpt(related.span, f"note: {related.message}") for related in diagnostic.related]
    return "\n".join(parts)


def _excerpt(span: Span, message: str) -> str:
    line = _line(span)
    start = _characters_before(span.column, line)
    head = f"{span.anchor}:{span.line}:{start + 1}: {message}"
    if not line.strip():
        return head
    end = _characters_before(span.end_column, line) if span.end_line == span.line else len(line)
    indent = len(line) - len(line.lstrip())
    carets = " " * _display_width(line[indent:start]) + "^" * max(1, _display_width(line[start:end]))
    return f"{head}\n    {line[indent:]}\n    {carets}"


def _line(span: Span) -> str:
    return linecache.getline(span.anchor, span.line).rstrip()


def _characters_before(column: int, line: str) -> int:
    """A span's columns count UTF-8 bytes."""
    return len(line.encode()[:column].decode(errors="ignore")) if line else column


def _display_width(text: str) -> int:
    from unicodedata import east_asian_width

    return sum(1 + (east_asian_width(character) in "WF") for character in text)
