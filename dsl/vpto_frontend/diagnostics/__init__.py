"""Faults as plain values, and the rules that they break."""

from vpto_frontend.diagnostics.errors import KernelError, TileLangFrontendError, raise_errors
from vpto_frontend.diagnostics.messages import listed, misspelt, nearest_names, show
from vpto_frontend.diagnostics.model import Diagnostic, Edit, Fix, Located, Related, Severity, Span, span_of

__all__ = [
    "Diagnostic",
    "Edit",
    "Fix",
    "KernelError",
    "Located",
    "Related",
    "Severity",
    "Span",
    "TileLangFrontendError",
    "listed",
    "misspelt",
    "nearest_names",
    "raise_errors",
    "show",
    "span_of",
]
