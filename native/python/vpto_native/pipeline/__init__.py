"""Parse, verify, lower and print modules. These functions run in C++, release the GIL and return plain data."""

from vpto_native._values import Diagnostic, Insertion, Note, Printed, SourceRange

from ._export import export
from ._lower import check_ptoas_output, clone, lower
from ._text import ParseError, ParserCrashError, UnknownOpError, parse, render, source_ranges, verify

__all__ = [
    "Diagnostic",
    "Insertion",
    "Note",
    "ParseError",
    "ParserCrashError",
    "Printed",
    "SourceRange",
    "UnknownOpError",
    "check_ptoas_output",
    "clone",
    "export",
    "lower",
    "parse",
    "render",
    "source_ranges",
    "verify",
]
