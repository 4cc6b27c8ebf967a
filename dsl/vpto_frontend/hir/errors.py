"""The exception for an error in a kernel. Analysis catches it, and reports it at a span."""

from collections.abc import Iterable, Mapping

from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span
from vpto_frontend.hir.types import Type


class SemanticError(Exception):
    def __init__(
        self,
        code: str,
        message: str,
        *,
        parameter: str | None = None,
        related: tuple[RelatedInfo, ...] = (),
        expected: Iterable[object] = (),
        found: Iterable[object] = (),
        expected_type: Type | None = None,
        suggested_options: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.code, self.message, self.related = code, message, related
        self.expected, self.found = tuple(expected), tuple(found)
        # The parameter whose argument is wrong or missing.
        self.parameter = parameter
        # For quick fixes: the type that the argument needs, and the options that would be accepted, by parameter.
        self.expected_type = expected_type
        self.suggested_options = suggested_options or {}

    def at(self, span: Span) -> Diagnostic:
        return Diagnostic(self.code, self.message, span, "error", self.related, (), self.expected, self.found)
