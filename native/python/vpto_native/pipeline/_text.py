"""Reading, verifying and printing modules."""

import re

from vpto_native import ir
from vpto_native._mlir_libs import _vpto

from ._values import Diagnostic, Printed, SourceRange, diagnostics, ranges

# How MLIR refuses an op that it lacks, in custom and in generic form.
_UNKNOWN_OP = re.compile(r"(?:custom op|unregistered operation) '(\w+\.[\w.]+)'(?: is unknown| found|\s*$)")
# For a generic op of a dialect that it lacks it gives no name, but points just past it.
_UNKNOWN_DIALECT = "operation being parsed with an unregistered dialect"
_GENERIC_NAME = re.compile(rb'"(\w+\.[\w.]+)"\s*$')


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
    """The text uses an op that we lack. It may be right all the same: ptoas has tile and SIMT ops too."""

    def __init__(self, diagnostics: list[Diagnostic], op: str) -> None:
        super().__init__(diagnostics)
        self.args = (diagnostics, op)
        self.op = op


def _unknown_op(fault: Diagnostic, source: bytes) -> str | None:
    if fault.range and fault.message.startswith(_UNKNOWN_DIALECT):
        before = source.split(b"\n")[fault.range.line - 1][: fault.range.column - 1]
        return name[1].decode() if (name := _GENERIC_NAME.search(before)) else None
    return found[1] if (found := _UNKNOWN_OP.search(fault.message)) else None


def parse(text: str, name: str = "<text>") -> ir.Module:
    """The verified module that `text` holds, in a context of its own. `name` is the file of its locations."""
    source = text.encode(errors="replace")
    module, raw = _vpto.parse(ir.Context(), source, name.encode(errors="replace"))
    if module is not None:
        return module
    faults = diagnostics(raw)
    for fault in faults:
        if op := _unknown_op(fault, source):
            raise UnknownOpError(faults, op)
    raise ParseError(faults)


def verify(module: ir.Module) -> list[Diagnostic]:
    """Every fault of the module, where `Operation.verify` stops at a function's first."""
    return diagnostics(_vpto.verify(module))


def render(module: ir.Module, generic: bool = False, *, assume_verified: bool = False) -> Printed:
    """Text that ptoas reads, and where each line came from. An invalid module comes out in generic form.

    `assume_verified` saves a third of the time, but an invalid module may then end the process.
    """
    text, lines = _vpto.render(module, generic, assume_verified)
    return Printed(text, tuple(map(ranges, lines)))


def source_ranges(location: ir.Location) -> tuple[SourceRange, ...]:
    """A location's range, then the calls through which it was inlined. Empty for an unknown location."""
    return ranges(_vpto.source_ranges(location))
