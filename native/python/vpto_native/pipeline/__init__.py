"""What is done to a whole module. The work is in C++ and releases the GIL; the answers are plain values."""

from ._lower import clone, lower
from ._text import ParseError, UnknownOpError, parse, render, source_ranges, verify
from ._values import Diagnostic, Insertion, Note, Printed, SourceRange

__all__ = [
    "Diagnostic",
    "Insertion",
    "Note",
    "ParseError",
    "Printed",
    "SourceRange",
    "UnknownOpError",
    "clone",
    "lower",
    "parse",
    "render",
    "source_ranges",
    "verify",
]
