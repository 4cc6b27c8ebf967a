"""A parsed Python file, and where each name occurs in it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from vpto_frontend.evaluation import Module
from vpto_frontend.syntax import Chunk, Document, walk_scope
from vpto_lsp.ide.functions import Locator
from vpto_lsp.ide.model import Location, Position, Range
from vpto_lsp.ide.support.display import file_and_line
from vpto_lsp.ide.support.scopes import NameRef, listed_in_all, name_refs
from vpto_lsp.index.words import normalized

_STAR_IMPORT = re.compile(r"import[\s\\]*\*")


class Use(NamedTuple):
    """An occurrence of a name, at its place in a file."""

    ref: NameRef
    file: SourceFile
    chunk: Chunk

    @property
    def name(self) -> str:
        return self.ref.name

    @property
    def declares(self) -> bool:
        return self.ref.writes and not self.ref.is_import

    @property
    def locator(self) -> Locator:
        return self.file.locator(self.chunk)

    @property
    def location(self) -> Location:
        return Location(self.file.path, _name_range(self.locator, self.ref))

    @property
    def is_located(self) -> bool:
        """Whether the name is written at `location`. Error recovery and Unicode normalisation can change a name."""
        range_ = self.location.range
        return range_.start.line == range_.end.line and self.locator.text(range_) == self.name

    @property
    def file_and_line(self) -> str:
        return file_and_line(self.file.path, self.location.range.start.line)


class SourceFile:
    def __init__(self, document: Document, module: Module | None) -> None:
        self.path, self.document = document.path, document
        # None unless the file is open or uses the DSL. Other files are only parsed.
        self.module = module
        self._uses: dict[str, list[Use]] = {}

    @cached_property
    def lines(self) -> list[str]:
        return self.document.text.split("\n")

    def locator(self, chunk: Chunk) -> Locator:
        return Locator(self.path, self.document.first_line(chunk), self.lines, chunk)

    def chunks_with(self, word: str) -> list[Chunk]:
        return [chunk for chunk in self.document.chunks if word in normalized(chunk.text)]

    def uses(self, name: str) -> list[Use]:
        if name not in self._uses:
            chunks = self.chunks_with(name)
            self._uses[name] = [Use(ref, self, chunk) for chunk in chunks for ref in name_refs(chunk).get(name, ())]
        return self._uses[name]

    def uses_in(self, chunk: Chunk) -> Iterator[Use]:
        return (Use(ref, self, chunk) for refs in name_refs(chunk).values() for ref in refs)

    def use_at(self, position: Position) -> Use | None:
        for chunk in self.document.chunks_on(position.line, position.line):
            line = self.locator(chunk).node_line(position.line)
            for use in self.uses_in(chunk):
                is_near = use.ref.node.lineno <= line <= (use.ref.node.end_lineno or line)
                if is_near and use.location.range.contains(position) and use.is_located:
                    return use
        return None

    @cached_property
    def star_imports(self) -> list[Use]:
        chunks = (chunk for chunk in self.document.chunks if _STAR_IMPORT.search(chunk.text))
        return [Use(ref, self, chunk) for chunk in chunks for ref in name_refs(chunk).get("*", ())]

    @cached_property
    def all_items(self) -> list[tuple[ast.expr, Chunk]] | None:
        """The expressions that make up `__all__`, or None if the file has none."""
        if not any(use.ref.writes and use.ref.scope is None for use in self.uses("__all__")):
            return None
        statements = ((node, chunk) for chunk in self.chunks_with("__all__") for node in walk_scope(chunk.body))
        return [(item, chunk) for node, chunk in statements for item in listed_in_all(node)]

    def exports(self, name: str) -> bool:
        """Whether `import *` would take the name, if the file has it."""
        if self.all_items is None:
            return not name.startswith("_")
        return any(not isinstance(item, ast.Constant) or item.value == name for item, _ in self.all_items)


def _name_range(locator: Locator, ref: NameRef) -> Range:
    node, width = ref.node, len(ref.name.encode(errors="surrogatepass"))
    start, end = locator.range(node)
    if isinstance(node, ast.alias):
        start = Position(end.line, end.column - width) if node.asname and ref.writes else start
    elif isinstance(node, ast.Constant):
        start = Position(end.line, end.column - width - 1)
    elif isinstance(node, ast.expr | ast.arg | ast.keyword):
        return locator.name_range(node)
    elif isinstance(node, ast.MatchAs | ast.MatchStar):
        start = Position(end.line, end.column - width)
    else:
        # The tree does not say where in the statement the name is.
        before = rb"\bas\s+" if isinstance(node, ast.ExceptHandler) else rb"(?<![\w.])"
        word = re.compile(rb"%s(%s)(?![\w\x80-\xff])" % (before, re.escape(ref.name.encode())))
        for line in range(start.line, end.line + 1):
            if match := word.search(locator.line(line), start.column if line == start.line else 0):
                return Range.of(line, match.start(1), line, match.end(1))
    return Range(start, Position(start.line, start.column + width))
