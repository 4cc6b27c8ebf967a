"""Definitions, references and highlights: of variables, of flags, and of template slots."""

from __future__ import annotations

import ast

from vpto_frontend.diagnostics import Span
from vpto_lsp.ide.model import Cursor, Location, Occurrence
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.sync_pairs import counterpart, flag_calls
from vpto_lsp.ide.support.template_slots import slot_at
from vpto_lsp.ide.support.variables import use_at, uses_of


def definition(ide: Ide, cursor: Cursor) -> list[Location]:
    if calls := flag_calls(ide, cursor):
        return counterpart(calls, cursor)
    if slot := slot_at(ide, cursor):
        return slot.keys
    use = use_at(ide, cursor)
    if use is None:
        return []
    if isinstance(use.variable, Span):
        return [home] if (home := ide.locate(use.variable)) else []
    own = [one for one in uses_of(ide, use, everywhere=isinstance(use.mention.node, ast.keyword)) if one.mention.writes]
    earlier = [one for one in own if one.location < use.location and not _assigns_from(one.location, use.location)]
    return [one.location for one in ([use] if use.mention.writes else earlier[-1:] or own[:1])]


def references(ide: Ide, cursor: Cursor, with_declaration: bool) -> list[Location]:
    if special := _of_flag_or_slot(ide, cursor):
        return sorted({one.location for one in special})
    use = use_at(ide, cursor)
    uses = uses_of(ide, use) if use else []
    first = next((one for one in uses if one.declares), None)
    return [one.location for one in uses if with_declaration or one is not first]


def highlights(ide: Ide, cursor: Cursor) -> list[Occurrence]:
    found = _of_flag_or_slot(ide, cursor)
    if not found and (use := use_at(ide, cursor)):
        found = [Occurrence(one.location, one.mention.writes) for one in uses_of(ide, use, everywhere=False)]
    return sorted(one for one in found if one.location.path == cursor.path)


def _assigns_from(target: Location, use: Location) -> bool:
    """Whether this is the `x` on the left of `x = f(x)`."""
    return target.path == use.path and target.range.start.line == use.range.start.line


def _of_flag_or_slot(ide: Ide, cursor: Cursor) -> list[Occurrence]:
    if slot := slot_at(ide, cursor):
        return [Occurrence(one, one in slot.keys) for one in slot.keys + slot.uses]
    return flag_calls(ide, cursor)
