"""An index from names to the chunks that use them.

It indexes the words in the text, which is fast, and walks a chunk's tree only to confirm a match.
"""

import ast
import re
from collections.abc import Iterable, Iterator

from vpto_frontend.evaluation.values import ANY_NAME, MAYBE_UNBOUND
from vpto_frontend.syntax import Chunk, bound_name, nodes_in, walk_scope

_WORD = re.compile(r"[^\W\d]\w*")


class NameIndex:
    def __init__(self, chunks: Iterable[Chunk]) -> None:
        self._by_word: dict[str, set[Chunk]] = {}
        self._names: dict[Chunk, frozenset[str]] = {}
        # The chunk added last is not indexed, since the next keystroke is likely to replace it.
        self._latest: Chunk | None = None
        for chunk in chunks:
            self.add(chunk)

    def add(self, chunk: Chunk) -> None:
        previous, self._latest = self._latest, chunk
        if previous:
            for word in self._words(previous):
                self._by_word.setdefault(word, set()).add(previous)

    def remove(self, chunk: Chunk) -> None:
        if chunk is self._latest:
            self._latest = None
        else:
            for word in self._words(chunk):
                self._by_word[word].discard(chunk)
                if not self._by_word[word]:
                    del self._by_word[word]
        self._names.pop(chunk, None)

    def chunks_using(self, name: str, exclude: set[Chunk]) -> list[Chunk]:
        name = ANY_NAME if name.startswith(ANY_NAME) else name.removeprefix(MAYBE_UNBOUND)
        chunks = self._by_word.get(name, set()) | ({self._latest} if self._latest else set())
        return [chunk for chunk in chunks - exclude if name == ANY_NAME or name in self._names_in(chunk)]

    def _words(self, chunk: Chunk) -> set[str]:
        # Python normalises names that are not ASCII.
        return {ANY_NAME, *(_WORD.findall(chunk.text) if chunk.text.isascii() else self._names_in(chunk))}

    def _names_in(self, chunk: Chunk) -> frozenset[str]:
        if chunk not in self._names:
            self._names[chunk] = frozenset(_used_names(chunk))
        return self._names[chunk]


def _used_names(chunk: Chunk) -> Iterator[str]:
    for node in nodes_in(*chunk.body):
        if isinstance(node, ast.Name):
            yield node.id
        elif isinstance(node, ast.Global):
            yield from node.names
        elif isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names if not alias.asname)
        elif isinstance(node, ast.ImportFrom):
            yield from (node.module or "").split(".")
        elif isinstance(node, ast.arg) and isinstance(node.annotation, ast.Constant):
            yield from _WORD.findall(str(node.annotation.value))
    for statement in chunk.body:
        if isinstance(statement, ast.If | ast.For | ast.While | ast.Match | ast.Try | ast.With):
            # Merging speculative branches reads the previous value of each name that they bind.
            yield from filter(None, map(bound_name, walk_scope([statement])))
