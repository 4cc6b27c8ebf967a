"""Diagnostics as plain values, helpers for their messages, and the exceptions that carry them."""

from vpto_frontend.diagnostics.advice import Advice
from vpto_frontend.diagnostics.errors import KernelError, TileLangFrontendError, raise_errors
from vpto_frontend.diagnostics.messages import closest_matches, join_words, show_value, unknown_name_error
from vpto_frontend.diagnostics.model import Diagnostic, Edit, Fix, Located, RelatedInfo, Severity, Span, span_of

__all__ = [
    "Advice", "Diagnostic", "Edit", "Fix", "KernelError", "Located", "RelatedInfo", "Severity", "Span",
    "TileLangFrontendError", "closest_matches", "join_words", "raise_errors", "show_value", "span_of",
    "unknown_name_error",
]  # fmt: skip
