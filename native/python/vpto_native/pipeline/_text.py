"""Parsing, verifying and printing modules."""

from vpto_native import ir
from vpto_native._mlir_libs import _vpto
from vpto_native._values import Diagnostic, Printed, SourceRange, to_diagnostics, to_ranges

from ._mlir_messages import find_unknown_op


class ParseError(ValueError):
    """The text is not a valid module."""

    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(
            f"{at.file}:{at.line}:{at.column}: {each.message}" if (at := each.range) else each.message
            for each in self.diagnostics
        )


class UnknownOpError(ParseError):
    """The text uses an op that this dialect does not define. It may still be valid for ptoas, which has more ops."""

    def __init__(self, diagnostics: list[Diagnostic], op: str) -> None:
        super().__init__(diagnostics)
        self.args = (diagnostics, op)
        self.op = op


class ParserCrashError(ParseError):
    """MLIR crashed or timed out on the text, so the error has no precise location."""


def parse(text: str, name: str = "<text>") -> ir.Module:
    """Parse and verify `text` in a new context. `name` is the file name that its locations get."""
    source = text.encode(errors="replace")
    module, raw, crashed = _vpto.parse(ir.Context(), source, name.encode(errors="replace"))
    if module is not None:
        return module
    diagnostics = to_diagnostics(raw)
    if crashed:
        raise ParserCrashError(diagnostics)
    for diagnostic in diagnostics:
        if op := find_unknown_op(diagnostic, source):
            raise UnknownOpError(diagnostics, op)
    raise ParseError(diagnostics)


def verify(module: ir.Module) -> list[Diagnostic]:
    """Return every verifier error in `module`. `Operation.verify` reports only the first in each function."""
    return to_diagnostics(_vpto.verify(module))


def render(module: ir.Module, generic: bool = False, *, assume_verified: bool = False) -> Printed:
    """Print `module` as text that ptoas can parse, with a source map. An invalid module is printed in generic form.

    `assume_verified` saves a third of the time, but an invalid module may then abort the process.
    """
    text, lines = _vpto.render(module, generic, assume_verified)
    return Printed(text, tuple(map(to_ranges, lines)))


def source_ranges(location: ir.Location) -> tuple[SourceRange, ...]:
    """Return a location's range, followed by the call sites it was inlined through. An unknown location has none."""
    return to_ranges(_vpto.source_ranges(location))
