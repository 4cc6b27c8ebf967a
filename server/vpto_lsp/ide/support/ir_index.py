"""The authoring IR of an instance, looked up by the source that it came from."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from vpto_frontend.diagnostics import Span
from vpto_lsp.workspace.compilation import Compilation

if TYPE_CHECKING:
    from vpto_native.pipeline import Printed

_OP_NAME = re.compile(r'\s*(?:%[^=]*= )?"?([\w.]+)')
# They say nothing that the source does not.
_SCAFFOLDING = ("module", "func.func", "return", "func.return", "scf.yield", "arith.constant")


class _Op(NamedTuple):
    source: Span
    name: str
    text: str
    # A procedure becomes one function for each way that it is called.
    function: int


class Listing:
    def __init__(self, printed: Printed) -> None:
        self._ops: list[_Op] = []
        function = 0
        for line, sources in zip(printed.text.split("\n"), printed.lines, strict=False):
            name = match[1] if (match := _OP_NAME.match(line)) else ""
            function += name == "func.func"
            if sources and name not in _SCAFFOLDING:
                self._ops.append(_Op(Span(*sources[0]), name, line, function))

    @classmethod
    def of(cls, compilation: Compilation) -> Listing | None:
        return cls(compilation.render()) if compilation.has_ir else None

    def lines_of(self, span: Span, instruction: str | None = None) -> list[str]:
        """The ops of the expression at a span, without those of its parts; with `instruction`, only those so named."""
        ops = _first_function([op for op in self._ops if op.source == span])
        return [op.text for op in ops if instruction is None or op.name == f"pto.{instruction.removeprefix('pto.')}"]

    def by_line(self, anchor: str) -> dict[int, list[str]]:
        """The names of the ops that start on each line of a top-level statement."""
        lines: dict[int, list[_Op]] = {}
        for op in self._ops:
            if op.source.anchor == anchor:
                lines.setdefault(op.source.line, []).append(op)
        return {line: [op.name for op in _first_function(ops)] for line, ops in lines.items()}

    def op_names(self) -> Iterator[str]:
        return (op.name.removeprefix("pto.") for op in self._ops if op.name.startswith("pto."))


def _first_function(ops: list[_Op]) -> list[_Op]:
    return [op for op in ops if op.function == ops[0].function]
