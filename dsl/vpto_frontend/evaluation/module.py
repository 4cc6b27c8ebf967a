"""One file as importing it would leave it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from itertools import chain
from operator import attrgetter
from pathlib import PurePath
from typing import NamedTuple

from vpto_frontend.definitions import MISSING
from vpto_frontend.diagnostics import Diagnostic, Span, span_of
from vpto_frontend.evaluation.interpreter import call_from_outside
from vpto_frontend.evaluation.loading import Loaded, Loader
from vpto_frontend.evaluation.sizes import exported
from vpto_frontend.evaluation.state import State
from vpto_frontend.evaluation.values import (
    ANY_NAME,
    Arguments,
    Callee,
    Declaration,
    Keywords,
)
from vpto_frontend.syntax import Chunk, Document, UnreadableFileError, bound_name, walk_scope

_KERNEL_FILE = re.compile(
    r"^[ \t]*(?:@[\w.]*\b(?:[vc]kernel|inline_proc)|(?:import|from) tilelang_dsl)\b", re.MULTILINE
)


class _Summary(NamedTuple):
    declarations: tuple[Declaration, ...]
    diagnostics: tuple[Diagnostic, ...]


class Module(Loaded):
    """It stays the same object as its file changes."""

    def __init__(self, path: str, project: Loader) -> None:
        self.path, self._project = path, project
        self.version = object()
        self._name = PurePath(path).stem
        self._state = State(self, project)
        self._source: str | UnreadableFileError = ""
        self._summary: _Summary | None = None

    def update(self, source: str | UnreadableFileError) -> None:
        old = self.document
        document = old if source == self._source else Document(self.path, source, old)
        self._source = source
        if self._state.update(document) or document.is_whole != old.is_whole:
            self.version, self._summary = object(), None
        elif document.chunks != old.chunks:
            self._summary = None

    @property
    def document(self) -> Document:
        return self._state.document

    @property
    def declarations(self) -> tuple[Declaration, ...]:
        """In the order in which importing would make them, and then the dormant ones."""
        return self._summarise().declarations

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """Of syntax, of the top-level code and of declarations."""
        return (*self.document.diagnostics, *self._summarise().diagnostics)

    @property
    def uses_dsl(self) -> bool:
        """Whether it is a kernel file, perhaps one whose import is missing or half typed."""
        if self.declarations or any(run.importer.uses_dsl for run in self._state.runs.values()):
            return True
        return bool(self.diagnostics and _KERNEL_FILE.search(self.document.text))

    @property
    def is_complete(self) -> bool:
        return not self.document.diagnostics and all(self.get(name) is MISSING for name in (ANY_NAME, "__getattr__"))

    @property
    def questions(self) -> Iterable[tuple[str, object]]:
        """What its imports have asked about other files."""
        return chain.from_iterable(run.importer.answers for run in self._state.importing)

    def binding(self, name: str) -> Span | None:
        if name not in self._state.writers:
            return None
        run = self._state.writers[name][-1]
        path, original = run.importer.origins.get(name, ("", name))
        if (module := self._project.loaded.get(path)) and (span := module.binding(original)):
            return span
        spans = (
            run.chunk.name_span(node)
            if isinstance(node, ast.FunctionDef | ast.ClassDef)
            else span_of(node, run.chunk.anchor)
            for node in walk_scope(run.chunk.body)
            if isinstance(node, ast.stmt | ast.expr | ast.alias) and bound_name(node) == name
        )
        return max(spans, default=None)

    def get(self, name: str) -> object:
        value = self._state.get(name)
        return self._name if value is MISSING and name == "__name__" else value

    def lookup(self, name: str) -> object:
        return exported(self.get(name))

    def names(self) -> Iterable[str]:
        return self._state.names()

    def suggestions(self, asker: Chunk) -> Iterable[str]:
        self._state.note_curious(asker)
        return self.names()

    def invoke(self, callee: Callee, arguments: Arguments, keywords: Keywords) -> object:
        return call_from_outside(callee, arguments, keywords)

    def _summarise(self) -> _Summary:
        if self._summary is None:
            runs = list(map(self._state.runs.__getitem__, self.document.chunks))
            declarations = list(chain.from_iterable(map(attrgetter("declarations"), runs)))
            faults = list(chain.from_iterable(map(attrgetter("diagnostics"), runs)))
            if factories := [run for run in filter(attrgetter("helpers"), runs) if run.dormant[0]]:
                called = {each.span.anchor for each in declarations}
                for run in factories:
                    if run.chunk.anchor not in called:
                        declarations += run.dormant[0]
                        faults += run.dormant[1]
            # A factory repeats its mistakes.
            distinct = {(fault.code, fault.span): fault for fault in reversed(faults)}
            self._summary = _Summary(tuple(declarations), tuple(reversed(distinct.values())))
        return self._summary
