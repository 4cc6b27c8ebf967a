"""Find references and document highlights, for variables, synchronisation calls and template slots."""

from vpto_lsp.ide.model import Cursor, Location, Occurrence, Search, run_to_end
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.sync_pairs import paired_calls
from vpto_lsp.ide.support.template_slots import slot_at
from vpto_lsp.ide.support.usages import find_usages, target_in_file, target_in_workspace


def references(ide: Ide, cursor: Cursor, with_declaration: bool) -> Search[list[Location]]:
    if special := _sync_or_slot_occurrences(ide, cursor):
        return sorted({one.location for one in special})
    target = yield from target_in_workspace(ide, cursor)
    uses = (yield from find_usages(target.resolver, target.variable)).uses if target else []
    first = next((one for one in uses if one.declares), None)
    return [one.location for one in uses if one.is_located and (with_declaration or one is not first)]


def highlights(ide: Ide, cursor: Cursor) -> list[Occurrence]:
    found = _sync_or_slot_occurrences(ide, cursor)
    if not found and (target := target_in_file(ide, cursor)):
        uses = run_to_end(find_usages(target.resolver, target.variable, within=[cursor.path])).uses
        found = [Occurrence(one.location, one.ref.writes) for one in uses if one.is_located]
    return sorted(one for one in found if one.location.path == cursor.path)


def _sync_or_slot_occurrences(ide: Ide, cursor: Cursor) -> list[Occurrence]:
    if slot := slot_at(ide, cursor):
        return [Occurrence(one, one in slot.keys) for one in slot.keys + slot.uses]
    return paired_calls(ide, cursor)
