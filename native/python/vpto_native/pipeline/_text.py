"""Parsing, verifying and printing modules."""

import re

from vpto_native import ir
from vpto_native._mlir_libs import _vpto
from vpto_native._values import Diagnostic, Printed, SourceRange, to_diagnostics, to_ranges

from ._mlir_messages import find_unknown_op, find_unknown_type

# The name at the start of a statement. A name followed by `=`, `,` or `}` is the key of an attribute.
_OP_NAME = re.compile(rb'^[ \t]*(?:%[^=\n]*=[ \t]*)?"?(\w+\.[\w.]+)(?![\w.]|\s*[=,}])', re.MULTILINE)
# The types and attributes of other dialects, and those of ptoas that only its higher-level ops use.
_OUT_OF_SCOPE = re.compile(
    r".(?!pto\.)|.pto\.(vmi\.|(tile|multi_tile_buf|pipe|\w+_array|async_\w+|prefetch_async_context|\w+_core_type)$)"
)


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
    """The text uses an op, or failing that a type or attribute, that we lack. It may still be valid for ptoas."""

    def __init__(self, diagnostics: list[Diagnostic], op: str) -> None:
        super().__init__(diagnostics)
        self.args = (diagnostics, op)
        self.op = op


class ParserCrashError(ParseError):
    """MLIR crashed or timed out on the text, so the error has no precise location."""


def parse(text: str, name: str = "<text>") -> ir.Module:
    """Parse and verify `text` in a new context. `name` is the file name that its locations get."""
    source = text.encode(errors="replace")
    context = ir.Context()
    module, raw, crashed = _vpto.parse(context, source, name.encode(errors="replace"))
    if module is not None:
        return module
    diagnostics = to_diagnostics(raw)
    if crashed:
        raise ParserCrashError(diagnostics)
    for diagnostic in diagnostics:
        if op := find_unknown_op(diagnostic, source):
            raise UnknownOpError(diagnostics, op)
        if unknown := find_unknown_type(diagnostic):
            # The parser stops at a type in a signature before it reaches the op that the type belongs to.
            if found := _first_unknown_op(context, source, name):
                op, at = found
                raise UnknownOpError([diagnostic._replace(message=f"unknown op '{op}'", range=at)], op)
            if _OUT_OF_SCOPE.match(unknown):
                raise UnknownOpError(diagnostics, unknown)
    raise ParseError(diagnostics)


def _first_unknown_op(context: ir.Context, source: bytes, file: str) -> tuple[str, SourceRange] | None:
    for match in _OP_NAME.finditer(source):
        if not context.is_registered_operation(op := match[1].decode()):
            line, column = source.count(b"\n", 0, match.start()) + 1, match.start(1) - match.start() + 1
            return op, SourceRange(file, line, column, line, column)
    return None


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
