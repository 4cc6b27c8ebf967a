"""The lines of an open document and its tree-sitter tree, which is reparsed incrementally on demand."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from vpto_lsp.ide.model import LineChange

if TYPE_CHECKING:
    from tree_sitter import Node, Parser, Tree

# tree-sitter's Python scanner crashes at 511 levels of indentation, and Python itself rejects 100.
_MAX_INDENTS = 250


class TextBuffer:
    def __init__(self, lines: list[str], *, is_ir: bool = False) -> None:
        self.lines = lines
        self.is_ir = is_ir
        self._tree: Tree | None = None
        self._parsed = False

    @property
    def text(self) -> str:
        return "\n".join(self.lines)

    def apply(self, change: LineChange) -> None:
        if self._tree:
            self._edit(self._tree, change)
        self.lines[change.start : change.stop] = change.lines
        self._parsed = False

    def root(self) -> Node | None:
        """Return the root of the syntax tree, or None if the text could crash the parser."""
        if not self._parsed:
            self._parsed = True
            if len({line[: len(line) - len(line.lstrip())] for line in self.lines}) > _MAX_INDENTS:
                self._tree = None
            else:
                source = _encode(self.lines)
                self._tree = _parser().parse(source, self._tree) if self._tree else _parser().parse(source)
        return self._tree.root_node if self._tree else None

    def _edit(self, tree: Tree, change: LineChange) -> None:
        start = len(_encode(self.lines[: change.start]))
        old, new = _encode(self.lines[change.start : change.stop]), _encode(change.lines)
        ends = (change.stop, 0), (change.start + len(change.lines), 0)
        tree.edit(start, start + len(old), start + len(new), (change.start, 0), *ends)


def _encode(lines: list[str]) -> bytes:
    return "\n".join([*lines, ""]).encode(errors="surrogatepass")


@cache
def _parser() -> Parser:
    import tree_sitter
    import tree_sitter_python

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_python.language()))
