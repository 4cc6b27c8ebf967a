"""Names the source lines that a report mentions."""

import linecache
from collections.abc import Callable
from typing import NamedTuple

from vpto_frontend.diagnostics import Span


class SourceLine(NamedTuple):
    file: str
    # Counted from 1.
    line: int
    text: str = ""


Locator = Callable[[Span], SourceLine]


def locate_in_file(span: Span) -> SourceLine:
    """Locate a span whose anchor is a path, as those of an imported kernel are."""
    return SourceLine(span.anchor, span.line, linecache.getline(span.anchor, span.line).strip())
