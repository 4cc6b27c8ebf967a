"""Parse, verify, lower and print modules. These functions run in C++, release the GIL and return plain data."""

from ._lower import clone, lower
from ._text import ParseError, ParserCrashError, UnknownOpError, parse, render, source_ranges, verify
from ._values import Diagnostic, Insertion, Note, Printed, SourceRange

__all__ = [
    "Diagnostic",
    "Insertion",
    "Note",
    "ParseError",
    "ParserCrashError",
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
