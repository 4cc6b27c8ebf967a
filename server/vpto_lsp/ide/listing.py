"""The authoring IR of an instance, looked up by the source that it came from."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tilelang_dsl._diagnostics.model import Span
from vpto_lsp.workspace.compilation import Compilation

if TYPE_CHECKING:
    from vpto_native.pipeline import Printed

_OP_NAME = re.compile(r'\s*(?:%[^=]*= )?"?([\w.]+)')
# They say nothing that the source does not.
_SCAFFOLDING = ("module", "func.func", "return", "func.return", "scf.yield", "arith.constant")


class Listing:
    def __init__(self, printed: Printed) -> None:
        self._ops = [
            (Span(*sources[0]), match[1], line)
            for line, sources in zip(printed.text.split("\n"), printed.lines, strict=False)
            if sources and (match := _OP_NAME.match(line)) and match[1] not in _SCAFFOLDING
        ]

    @classmethod
    def of(cls, compilation: Compilation) -> Listing | None:
        return cls(compilation.render()) if compilation.has_ir else None

    def lines_of(self, span: Span) -> list[str]:
        """The ops that came from within a span."""
        return [
            line
            for source, _, line in self._ops
            if source.anchor == span.anchor and span[1:3] <= source[1:3] and source[3:] <= span[3:]
        ]

    def by_line(self, anchor: str) -> dict[int, list[str]]:
        """The names of the ops that start on each line of a top-level statement."""
        names: dict[int, list[str]] = {}
        for source, name, _ in self._ops:
            if source.anchor == anchor:
                names.setdefault(source.line, []).append(name)
        return names

    def op_names(self) -> Iterator[str]:
        return (name.removeprefix("pto.") for _, name, _ in self._ops if name.startswith("pto."))
