"""An open document's lines, and its tree-sitter tree. Edits reach the tree at once; it is reparsed when it is read."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from vpto_lsp.ide.model import LineChange

if TYPE_CHECKING:
    from tree_sitter import Node, Parser, Tree

# tree-sitter's Python scanner crashes at 511 levels of indentation, and Python itself refuses 100.
_MOST_INDENTS = 250


class Buffer:
    def __init__(self, lines: list[str], *, is_ir: bool = False) -> None:
        self.lines = lines
        self.is_ir = is_ir
        self._tree: Tree | None = None
        self._source = b""
        self._parsed = False

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    def apply(self, splice: LineChange) -> None:
        if self._tree:
            self._edit(self._tree, splice)
        self.lines[splice.start : splice.stop] = splice.lines
        self._parsed = False

    def root(self) -> Node | None:
        """None for text that is not safe to parse."""
        if not self._parsed:
            self._parsed = True
            if len({line[: len(line) - len(line.lstrip())] for line in self.lines}) > _MOST_INDENTS:
                self._tree = None
            else:
                self._source = _encode(self.lines)
                self._tree = _parser().parse(self._source, self._tree) if self._tree else _parser().parse(self._source)
        return self._tree.root_node if self._tree else None

    def _edit(self, tree: Tree, splice: LineChange) -> None:
        start = len(_encode(self.lines[: splice.start]))
        old, new = _encode(self.lines[splice.start : splice.stop]), _encode(splice.lines)
        ends = (splice.stop, 0), (splice.start + len(splice.lines), 0)
        tree.edit(start, start + len(old), start + len(new), (splice.start, 0), *ends)


def _encode(lines: list[str]) -> bytes:
    return "\n".join([*lines, ""]).encode(errors="surrogatepass")


@cache
def _parser() -> Parser:
    import tree_sitter
    import tree_sitter_python

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_python.language()))
