"""Converts a native diagnostic to the front end's `Diagnostic`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span

if TYPE_CHECKING:
    from vpto_native import pipeline


def translate_diagnostic(native: pipeline.Diagnostic, default_span: Span) -> Diagnostic:
    notes = tuple(RelatedInfo(note.message, Span(*note.range)) for note in native.notes if note.range)
    span = Span(*native.range or default_span)
    return Diagnostic(native.code, native.message, span, native.severity, notes, found=native.arguments)
