"""What is done to a whole module. The work is in C++ and releases the GIL; the answers are plain values."""

from ._text import ParseError, UnknownOpError, parse, render, source_ranges, verify
from ._values import Diagnostic, Note, Printed, SourceRange

__all__ = [
    "Diagnostic",
    "Note",
    "ParseError",
    "Printed",
    "SourceRange",
    "UnknownOpError",
    "parse",
    "render",
    "source_ranges",
    "verify",
]
