"""Resolves a diagnostic's relative spans against the current text, and applies the settings and `ignore` comments."""

from typing import TYPE_CHECKING

from vpto_frontend.diagnostics import Diagnostic, Edit, Fix, Severity, Span
from vpto_frontend.evaluation import Project
from vpto_frontend.syntax import path_of
from vpto_lsp.workspace import comments
from vpto_lsp.workspace.settings import SettingsCache
from vpto_lsp.workspace.values import FileDiagnostic, Location, QuickFix, RelatedLocation, TextEdit, whole_line

if TYPE_CHECKING:
    from vpto_native.profiles import Profile


class DiagnosticResolver:
    def __init__(self, project: Project, settings_cache: SettingsCache) -> None:
        self._project, self._settings_cache = project, settings_cache

    def locate(self, span: Span) -> Location | None:
        found = self._project.locate(span)
        return found and Location(*found)

    def resolve(self, diagnostic: Diagnostic, profile: "Profile | None" = None) -> FileDiagnostic | None:
        """Return the diagnostic with absolute locations, or None if it is suppressed or its text no longer exists.

        `profile` is the release of ptoas that will run, which takes precedence over the setting `ptoas-version`.
        """
        resolved = self.resolve_unfiltered(diagnostic)
        if resolved and diagnostic.code == "ptoas-lacks":
            profile = profile or self._settings_cache.settings(resolved.location.path).ptoas_version
            if profile and not profile.is_affected(diagnostic.found):
                return None
        return resolved and self._apply_settings(resolved)

    def resolve_unfiltered(self, diagnostic: Diagnostic) -> FileDiagnostic | None:
        """Like `resolve`, but no setting or comment can suppress the diagnostic or change its severity."""
        location = self.locate(diagnostic.span)
        if location is None or self._is_on_recovered_line(diagnostic):
            return None
        notes = (RelatedLocation(text, target) for text, span in diagnostic.related if (target := self.locate(span)))
        fixes = tuple(filter(None, map(self._resolve_fix, diagnostic.fixes)))
        severity, code, message = diagnostic.severity, diagnostic.code, diagnostic.message
        return FileDiagnostic(location, severity, code, message, tuple(notes), fixes, diagnostic.advice)

    def on_line(
        self, path: str, line: int, code: str, message: str, severity: Severity = "error"
    ) -> FileDiagnostic | None:
        """Make a diagnostic for a whole line. A comment belongs to no definition, and so has no span."""
        return self._apply_settings(FileDiagnostic(self.locate_line(path, line), severity, code, message))

    def locate_line(self, path: str, line: int) -> Location:
        return whole_line(path, line, self.line(path, line))

    def _is_on_recovered_line(self, diagnostic: Diagnostic) -> bool:
        """Whether error recovery rewrote the line, so that the diagnostic may be about text the user never wrote."""
        document = self._project.document(path_of(diagnostic.span.anchor))
        chunk = document.chunk(diagnostic.span.anchor) if document else None
        is_rewritten = chunk is not None and diagnostic.span.line in chunk.broken_lines
        return is_rewritten and diagnostic.code not in ("syntax", "limit")

    def _apply_settings(self, diagnostic: FileDiagnostic) -> FileDiagnostic | None:
        path, (start, _) = diagnostic.location
        if diagnostic.code in comments.ignored_codes(self.line(path, start.line)):
            return None
        return next(iter(self._settings_cache.settings(path).apply_severity([diagnostic])), None)

    def _resolve_fix(self, fix: Fix) -> QuickFix | None:
        edits = tuple(filter(None, map(self._resolve_edit, fix.edits)))
        return QuickFix(fix.title, edits) if len(edits) == len(fix.edits) else None

    def _resolve_edit(self, edit: Edit) -> TextEdit | None:
        location = self.locate(edit.span)
        if location is None or "\n" not in edit.text:
            return location and TextEdit(location, edit.text)
        line = self.line(location.path, location.range.start.line)
        return TextEdit(location, edit.text.replace("\n", "\n" + line[: len(line) - len(line.lstrip())]))

    def line(self, path: str, number: int) -> str:
        document = self._project.document(path)
        return document.line(number) if document else ""
