"""What evaluating one chunk gave, and an index of the names that chunks mention."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property

from tilelang_dsl._diagnostics.model import Diagnostic
from tilelang_dsl._evaluation.interpreter import Interpreter, call_blindly
from tilelang_dsl._evaluation.values import ANY_NAME, Declaration, bound_name, walk_scope
from tilelang_dsl._limits import EVALUATION_STEPS
from tilelang_dsl._syntax import Chunk
from tilelang_dsl._syntax.trees import nodes_in

_WORD = re.compile(r"[^\W\d]\w*")
_NESTED_DECLARATION = re.compile(r"^[ \t]+@|kernel\(|inline_proc\(", re.MULTILINE)
_BLIND_STEPS_PER_CHARACTER = 10


class Run:
    def __init__(self, chunk: Chunk, writes: dict[str, object], machine: Interpreter) -> None:
        self.chunk, self.writes = chunk, writes
        self.steps = min(machine.steps, machine.allowance)
        self.declarations, self.importer = machine.declarations, machine.importer
        # The containers that it made, and its changes to those that other runs made.
        self.owned, self.journal = machine.owned, machine.journal
        self.helpers = machine.helpers
        self.diagnostics = _all_faults(chunk, machine.diagnostics.values(), self.declarations)

    @cached_property
    def dormant(self) -> tuple[list[Declaration], list[Diagnostic]]:
        """What its functions would declare if they were called."""
        if not _NESTED_DECLARATION.search(self.chunk.text):
            return [], []
        allowance = min(len(self.chunk.text) * _BLIND_STEPS_PER_CHARACTER, EVALUATION_STEPS.maximum)
        found: dict[ast.AST, Declaration] = {}
        faults: list[Diagnostic] = []
        for helper in self.helpers:
            machine = call_blindly(helper, allowance)
            allowance -= machine.steps
            own = [each for each in machine.declarations if each.span.anchor == self.chunk.anchor]
            found = {each.definition.source.node: replace(each, dormant=True) for each in own} | found
            # An exception may be what the function is for, but a misspelt name is not.
            faults += (each for each in machine.diagnostics.values() if own and each.code != "evaluation")
        declarations = sorted(found.values(), key=lambda each: each.span)
        return declarations, _all_faults(self.chunk, faults, declarations)


def _all_faults(chunk: Chunk, own: Iterable[Diagnostic], declarations: list[Declaration]) -> list[Diagnostic]:
    faults = [*own, *(fault for each in declarations for fault in each.diagnostics)]
    return [each for each in faults if each.span.anchor != chunk.anchor or each.span.line not in chunk.broken_lines]


class Mentions:
    """Which chunks use a name. Splitting text into words is quick, so a tree is walked only when a word matches."""

    def __init__(self, chunks: Iterable[Chunk]) -> None:
        self._by_word: dict[str, set[Chunk]] = {}
        self._names: dict[Chunk, frozenset[str]] = {}
        for chunk in chunks:
            self.add(chunk)

    def add(self, chunk: Chunk) -> None:
        for word in self._words(chunk):
            self._by_word.setdefault(word, set()).add(chunk)

    def remove(self, chunk: Chunk) -> None:
        for word in self._words(chunk):
            self._by_word[word].discard(chunk)
            if not self._by_word[word]:
                del self._by_word[word]
        self._names.pop(chunk, None)

    def users(self, name: str, but: set[Chunk]) -> list[Chunk]:
        chunks = self._by_word.get(name, set()) - but
        return [chunk for chunk in chunks if name == ANY_NAME or name in self._names_in(chunk)]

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
        elif isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names if not alias.asname)
        elif isinstance(node, ast.ImportFrom):
            yield from (node.module or "").split(".")
        elif isinstance(node, ast.arg) and isinstance(node.annotation, ast.Constant):
            yield from _WORD.findall(str(node.annotation.value))
    for statement in chunk.body:
        if isinstance(statement, ast.If | ast.For | ast.While | ast.Match | ast.Try | ast.With):
            # Under an unknown condition, what it binds is compared with the earlier value.
            yield from filter(None, map(bound_name, walk_scope([statement])))
