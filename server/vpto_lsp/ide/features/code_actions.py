"""Quick fixes: the repairs that come with a diagnostic, and then silencing it."""

from __future__ import annotations

from collections.abc import Iterator

from vpto_lsp.ide.model import CodeAction, FileDiagnostic, Location, Range, TextEdit
from vpto_lsp.ide.state import Ide
from vpto_lsp.workspace.comments import add_ignore_comment

# Silence would leave the file as broken as it was, and hide why it has no IR.
_NEVER_SILENCED = ("syntax", "unreadable", "internal-error", "invalid-pin")


def quick_fixes(ide: Ide, area: Location) -> list[CodeAction]:
    if ide.buffers[area.path].is_ir:
        return []
    problems = [one for one in ide.diagnostics(area.path) if _meet(one.location.range, area.range)]
    fixes = [
        CodeAction(title, problem, edits, preferred=len(problem.fixes) == 1)
        for problem in problems
        for title, edits in problem.fixes
    ]
    silences = {action.edits[0]: action for problem in problems for action in _silence(ide, problem)}
    return [*fixes, *silences.values()]


def _meet(one: Range, other: Range) -> bool:
    return one.start <= other.end and other.start <= one.end


def _silence(ide: Ide, problem: FileDiagnostic) -> Iterator[CodeAction]:
    path, ((line, _), _) = problem.location
    text = ide.lines(path)[line]
    if problem.code not in _NEVER_SILENCED and (insertion := add_ignore_comment(text, problem.code)):
        column = len(text[: insertion[0]].encode(errors="surrogatepass"))
        edit = TextEdit(Location(path, Range.of(line, column, line, column)), insertion[1])
        yield CodeAction(f"Silence `{problem.code}` on this line", problem, [edit], preferred=False)
