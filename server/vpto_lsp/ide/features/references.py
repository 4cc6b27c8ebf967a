"""Find references and document highlights, for variables, synchronisation calls and template slots."""

from vpto_lsp.ide.model import Cursor, Location, Occurrence
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.sync_pairs import paired_calls
from vpto_lsp.ide.support.template_slots import slot_at
from vpto_lsp.ide.support.variables import use_at, uses_of


def references(ide: Ide, cursor: Cursor, with_declaration: bool) -> list[Location]:
    if special := _sync_or_slot_occurrences(ide, cursor):
        return sorted({one.location for one in special})
    use = use_at(ide, cursor)
    uses = uses_of(ide, use) if use else []
    first = next((one for one in uses if one.declares), None)
    return [one.location for one in uses if with_declaration or one is not first]


def highlights(ide: Ide, cursor: Cursor) -> list[Occurrence]:
    found = _sync_or_slot_occurrences(ide, cursor)
    if not found and (use := use_at(ide, cursor)):
        found = [Occurrence(one.location, one.ref.writes) for one in uses_of(ide, use, everywhere=False)]
    return sorted(one for one in found if one.location.path == cursor.path)


def _sync_or_slot_occurrences(ide: Ide, cursor: Cursor) -> list[Occurrence]:
    if slot := slot_at(ide, cursor):
        return [Occurrence(one, one in slot.keys) for one in slot.keys + slot.uses]
    return paired_calls(ide, cursor)
