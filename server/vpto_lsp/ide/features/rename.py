"""Rename. It changes every use, or is rejected with the reason."""

import keyword
import unicodedata

from vpto_lsp.ide.model import Cursor, Location, Range, RequestError, Search, TextEdit
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.parameter_references import parameter_references
from vpto_lsp.ide.support.rename_checks import check_all_uses_found, check_no_conflict
from vpto_lsp.ide.support.usages import Target, Usages, find_usages, target_in_workspace
from vpto_lsp.workspace.constants import constant_comments


def prepare_rename(ide: Ide, cursor: Cursor) -> Search[Range | None]:
    target = yield from target_in_workspace(ide, cursor)
    return target.use.location.range if target and (yield from _locations(target, target.use.name)) else None


def rename(ide: Ide, cursor: Cursor, name: str) -> Search[list[TextEdit]]:
    target = yield from target_in_workspace(ide, cursor)
    if target is None:
        return []
    if not name.isidentifier() or keyword.iskeyword(name) or unicodedata.normalize("NFKC", name) != name:
        raise RequestError(f"`{name}` cannot be a name in Python")
    return [TextEdit(location, name) for location in (yield from _locations(target, name))]


def _locations(target: Target, name: str) -> Search[list[Location]]:
    resolver, use, variable = target
    # For an aliased import, rename only the alias or only the original, whichever is at the cursor.
    usages = yield from find_usages(resolver, variable, aliases=False)
    yield from check_all_uses_found(resolver, usages)
    others = yield from parameter_references(resolver, variable, usages, name)
    if name != use.name:
        yield from check_no_conflict(resolver, usages, name)
    return sorted({*(one.location for one in usages.uses), *others, *_in_constant_comments(target, usages)})


def _in_constant_comments(target: Target, usages: Usages) -> list[Location]:
    found, name = [], target.use.name
    for file in (target.resolver.file(each.path) for each in usages.variables if each.owner is None):
        for line in (comment.line for comment in constant_comments(file.document) if comment.name == name):
            text = file.lines[line]
            column = len(
                text[: text.index(name, text.index("constant", text.index("vpto:")) + len("constant"))].encode()
            )
            found.append(Location(file.path, Range.of(line, column, line, column + len(name.encode()))))
    return found
