"""Go to definition, for variables, synchronisation calls and template slots."""

import ast

from vpto_frontend.diagnostics import Span
from vpto_lsp.ide.model import Cursor, Location
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.sync_pairs import counterpart, paired_calls
from vpto_lsp.ide.support.template_slots import slot_at
from vpto_lsp.ide.support.variables import use_at, uses_of


def definition(ide: Ide, cursor: Cursor) -> list[Location]:
    if calls := paired_calls(ide, cursor):
        return counterpart(calls, cursor)
    if slot := slot_at(ide, cursor):
        return slot.keys
    use = use_at(ide, cursor)
    if use is None:
        return []
    if isinstance(use.variable, Span):
        return [location] if (location := ide.locate(use.variable)) else []
    writes = [one for one in uses_of(ide, use, everywhere=isinstance(use.ref.node, ast.keyword)) if one.ref.writes]
    # A target on the same line, like the left-hand `x` in `x = f(x)`, is assigned after the use.
    line = use.location.path, use.location.range.start.line
    earlier = [one for one in writes if (one.location.path, one.location.range.start.line) < line]
    return [one.location for one in ([use] if use.ref.writes else earlier[-1:] or writes[:1])]
