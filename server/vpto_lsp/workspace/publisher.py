"""From a diagnostic, whose spans are relative, to the problem that the author is shown now."""

from __future__ import annotations

from vpto_frontend.diagnostics import Diagnostic, Edit, Fix, Severity, Span
from vpto_frontend.evaluation import Project
from vpto_frontend.syntax import path_of
from vpto_lsp.workspace import comments
from vpto_lsp.workspace.settings import Projects
from vpto_lsp.workspace.values import FileDiagnostic, Location, Note, Position, QuickFix, Range, TextEdit


class Publisher:
    def __init__(self, project: Project, projects: Projects) -> None:
        self._project, self._projects = project, projects

    def locate(self, span: Span) -> Location | None:
        found = self._project.locate(span)
        return found and Location(*found)

    def resolve(self, diagnostic: Diagnostic) -> FileDiagnostic | None:
        problem = self.place(diagnostic)
        return problem and self._unless_silenced(problem)

    def place(self, diagnostic: Diagnostic) -> FileDiagnostic | None:
        location = self.locate(diagnostic.span)
        if location is None or self._follows_from_syntax(diagnostic):
            return None
        notes = (Note(message, place) for message, span in diagnostic.related if (place := self.locate(span)))
        fixes = tuple(filter(None, map(self._repair, diagnostic.fixes)))
        return FileDiagnostic(location, diagnostic.severity, diagnostic.code, diagnostic.message, tuple(notes), fixes)

    def on_line(
        self, path: str, line: int, code: str, message: str, severity: Severity = "error"
    ) -> FileDiagnostic | None:
        """A fault in a comment, which belongs to no definition and so has no span."""
        text = self._line(path, line).encode(errors="replace")
        start, end = Position(line, len(text) - len(text.lstrip())), Position(line, len(text.rstrip()))
        return self._unless_silenced(FileDiagnostic(Location(path, Range(start, end)), severity, code, message))

    def _follows_from_syntax(self, diagnostic: Diagnostic) -> bool:
        """Recovery has rewritten its line, so it may be about text that the author never wrote."""
        document = self._project.document(path_of(diagnostic.span.anchor))
        chunk = document.chunk(diagnostic.span.anchor) if document else None
        is_rewritten = chunk is not None and diagnostic.span.line in chunk.broken_lines
        return is_rewritten and diagnostic.code not in ("syntax", "limit")

    def _unless_silenced(self, problem: FileDiagnostic) -> FileDiagnostic | None:
        path, (start, _) = problem.location
        severity = self._projects.settings(path).severity.get(problem.code, problem.severity)
        if severity == "off" or problem.code in comments.ignored_codes(self._line(path, start.line)):
            return None
        return problem._replace(severity=severity)

    def _repair(self, fix: Fix) -> QuickFix | None:
        edits = tuple(filter(None, map(self._replacement, fix.edits)))
        return QuickFix(fix.title, edits) if len(edits) == len(fix.edits) else None

    def _replacement(self, edit: Edit) -> TextEdit | None:
        location = self.locate(edit.span)
        if location is None or "\n" not in edit.text:
            return location and TextEdit(location, edit.text)
        line = self._line(location.path, location.range.start.line)
        return TextEdit(location, edit.text.replace("\n", "\n" + line[: len(line) - len(line.lstrip())]))

    def _line(self, path: str, number: int) -> str:
        document = self._project.document(path)
        return document.line(number) if document else ""
