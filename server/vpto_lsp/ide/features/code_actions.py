"""Code actions: the fixes attached to a diagnostic, followed by an action that suppresses it."""

from collections.abc import Iterator

from vpto_frontend.syntax import utf8_width
from vpto_lsp.ide.model import CodeAction, FileDiagnostic, Location, Range, TextEdit
from vpto_lsp.ide.state import Ide
from vpto_lsp.workspace.comments import add_ignore_comment

# Suppressing these would leave the file broken, and hide why it has no IR.
_NOT_SUPPRESSIBLE = ("syntax", "unreadable", "internal-error", "invalid-pin")


def code_actions(ide: Ide, area: Location) -> list[CodeAction]:
    if ide.buffers[area.path].is_ir:
        return []
    start, end = area.range
    in_file = ide.diagnostics(area.path)
    diagnostics = [one for one in in_file if one.location.range.start <= end and start <= one.location.range.end]
    fixes = [
        CodeAction(title, diagnostic, edits, preferred=len(diagnostic.fixes) == 1)
        for diagnostic in diagnostics
        for title, edits in diagnostic.fixes
    ]
    suppressions = {action.edits[0]: action for diagnostic in diagnostics for action in _suppression(ide, diagnostic)}
    return [*fixes, *suppressions.values()]


def _suppression(ide: Ide, diagnostic: FileDiagnostic) -> Iterator[CodeAction]:
    path, ((line, _), _) = diagnostic.location
    text = ide.lines(path)[line]
    if diagnostic.code not in _NOT_SUPPRESSIBLE and (insertion := add_ignore_comment(text, diagnostic.code)):
        column = utf8_width(text[: insertion[0]])
        edit = TextEdit(Location(path, Range.of(line, column, line, column)), insertion[1])
        yield CodeAction(f"Silence `{diagnostic.code}` on this line", diagnostic, [edit], preferred=False)
