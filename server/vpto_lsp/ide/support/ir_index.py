"""An index from source spans to the printed authoring IR of one instance. It is empty if there is no IR."""

from collections.abc import Iterator
from typing import NamedTuple

from vpto_frontend.diagnostics import Span
from vpto_lsp.ide.support.ir_text import STRUCTURAL_OPS, op_on_line
from vpto_lsp.workspace.compilation import Compilation


class _PrintedOp(NamedTuple):
    source: Span
    name: str
    text: str
    # The index of the enclosing IR function. A procedure has one for each specialisation.
    function: int


class IrIndex:
    def __init__(self, compilation: Compilation) -> None:
        self._ops: list[_PrintedOp] = []
        text, lines = compilation.render() if compilation.has_ir else ("", ())
        function = 0
        for line, sources in zip(text.split("\n"), lines, strict=False):
            name = op_on_line(line)
            function += name == "func.func"
            if sources and name not in STRUCTURAL_OPS:
                self._ops.append(_PrintedOp(Span(*sources[0]), name, line, function))

    def lines_of(self, span: Span, instruction: str | None = None) -> list[str]:
        """Return the IR of the expression at `span`, without its subexpressions. `instruction` filters by op name."""
        ops = _first_function([op for op in self._ops if op.source == span])
        return [op.text for op in ops if instruction is None or op.name == f"pto.{instruction.removeprefix('pto.')}"]

    def by_line(self, anchor: str) -> dict[int, list[str]]:
        """Map each line of a chunk to the names of the ops that start on it."""
        lines: dict[int, list[_PrintedOp]] = {}
        for op in self._ops:
            if op.source.anchor == anchor:
                lines.setdefault(op.source.line, []).append(op)
        return {line: [op.name for op in _first_function(ops)] for line, ops in lines.items()}

    def op_names(self) -> Iterator[str]:
        return (op.name.removeprefix("pto.") for op in self._ops if op.name.startswith("pto."))


def _first_function(ops: list[_PrintedOp]) -> list[_PrintedOp]:
    return [op for op in ops if op.function == ops[0].function]
