"""How a rule says no. Analysis catches it, and knows where in the source it belongs."""

from __future__ import annotations

from collections.abc import Mapping

from tilelang_dsl._diagnostics.model import Related
from tilelang_dsl._semantic.types import Type


class Refusal(Exception):
    def __init__(
        self,
        code: str,
        message: str,
        *,
        parameter: str | None = None,
        related: tuple[Related, ...] = (),
        wanted: Type | None = None,
        words: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        # The argument at fault. If the call leaves it out, the fault is that it is missing.
        self.parameter = parameter
        self.related = related
        # For fixes: the type that a local would need in order to serve, and the options that would, by parameter.
        self.wanted = wanted
        self.words = words or {}
