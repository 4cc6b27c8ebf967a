"""The result of evaluating one file: its globals, declarations and diagnostics."""

import ast
import re
from collections.abc import Iterable, Mapping
from itertools import chain
from operator import attrgetter
from pathlib import PurePath
from typing import NamedTuple

from vpto_frontend.definitions import MISSING, UNKNOWN
from vpto_frontend.diagnostics import Diagnostic, Span, span_of
from vpto_frontend.evaluation.escapes import overwritten_part, overwritten_variable
from vpto_frontend.evaluation.imports import LoadedModule, ModuleLoader
from vpto_frontend.evaluation.incremental import IncrementalEvaluator
from vpto_frontend.evaluation.interpreter import call_constraint
from vpto_frontend.evaluation.sizes import export_value
from vpto_frontend.evaluation.undeclared import KernelCandidate, undeclared_kernels
from vpto_frontend.evaluation.unknown import Unknown, find_unknown
from vpto_frontend.evaluation.values import ANY_NAME, FOREIGN_WRITES, Arguments, Callee, Declaration, Keywords, Scope
from vpto_frontend.prelude import DECORATOR_NAMES, PACKAGE_NAME
from vpto_frontend.syntax import Chunk, Document, UnreadableFileError, bound_name, walk_scope

_KERNEL_FILE = re.compile(rf"(?m)^[ \t]*(?:@[\w.]*\b(?:{'|'.join(DECORATOR_NAMES)})|(?:import|from) {PACKAGE_NAME})\b")


class _Summary(NamedTuple):
    declarations: tuple[Declaration, ...]
    diagnostics: tuple[Diagnostic, ...]
    undeclared: tuple[KernelCandidate, ...]


class Module(LoadedModule):
    """An evaluated file. It is updated in place when the file changes."""

    def __init__(self, path: str, project: ModuleLoader) -> None:
        self.path, self._project = path, project
        self.version = object()
        self.constants: Mapping[str, object] = {}
        self._name = PurePath(path).stem
        self._evaluator = IncrementalEvaluator(self, project)
        self._source: str | UnreadableFileError = ""
        self._summary: _Summary | None = None

    def update(self, source: str | UnreadableFileError) -> None:
        old = self.document
        document = old if source == self._source else Document(self.path, source, old)
        self._source = source
        constants = self._project.constants(document)
        # `repr` tells 1 from 1.0 and True.
        if is_changed := constants is not self.constants and repr(constants) != repr(self.constants):
            self.constants = constants
        if self._evaluator.update(document, from_scratch=is_changed) or document.is_fully_parsed != old.is_fully_parsed:
            self.version, self._summary = object(), None
        elif document.chunks != old.chunks:
            self._summary = None

    @property
    def document(self) -> Document:
        return self._evaluator.document

    @property
    def declarations(self) -> tuple[Declaration, ...]:
        """The declarations in execution order, followed by those in functions that are never called."""
        return self._summarise().declarations

    @property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """The errors and warnings from parsing, top-level code and declarations."""
        return (*self.document.diagnostics, *self._summarise().diagnostics)

    @property
    def undeclared_kernels(self) -> tuple[KernelCandidate, ...]:
        """The functions that seem to be kernels, but that evaluation did not declare."""
        return self._summarise().undeclared

    @property
    def import_may_fail(self) -> bool:
        return any(map(attrgetter("may_raise"), self._evaluator.results.values()))

    @property
    def uses_dsl(self) -> bool:
        """Whether this is a kernel file, even if its import of the DSL is missing or half typed."""
        if self.declarations or any(result.importer.uses_dsl for result in self._evaluator.results.values()):
            return True
        return bool(self.undeclared_kernels or (self.diagnostics and _KERNEL_FILE.search(self.document.text)))

    @property
    def is_complete(self) -> bool:
        return not self.document.diagnostics and all(self.get(name) is MISSING for name in (ANY_NAME, "__getattr__"))

    @property
    def dependencies(self) -> Iterable[tuple[str, object]]:
        """The dependencies of its imports on other files."""
        return chain.from_iterable(result.importer.dependencies for result in self._evaluator.importing)

    def binding(self, name: str) -> Span | None:
        if name not in self._evaluator.writers:
            return None
        result = self._evaluator.writers[name][-1]
        path, original = result.importer.origins.get(name, ("", name))
        if (module := self._project.loaded.get(path)) and (span := module.binding(original)):
            return span
        spans = (
            result.chunk.name_span(node)
            if isinstance(node, ast.FunctionDef | ast.ClassDef)
            else span_of(node, result.chunk.anchor)
            for node in walk_scope(result.chunk.body)
            if isinstance(node, ast.stmt | ast.expr | ast.alias) and bound_name(node) == name
        )
        return max(spans, default=None)

    def get(self, name: str) -> object:
        value = self._evaluator.get(name)
        if name in self.constants and (self.get(ANY_NAME) is not MISSING if value is MISSING else find_unknown(value)):
            return self.constants[name]
        return self._name if value is MISSING and name == "__name__" else value

    def lookup(self, name: str) -> object:
        writes, value = self._evaluator.get(FOREIGN_WRITES), self.get(name)
        return UNKNOWN if isinstance(writes, dict) and overwritten_part(writes, value) else export_value(value)

    def is_supplied(self, name: str) -> bool:
        """Whether the value that the user supplied for a global is in effect, because the global is unknown."""
        writers, value = self._evaluator.writers.get(name, ()), self._evaluator.get(name)
        if value is MISSING:
            return self.get(ANY_NAME) is not MISSING
        return bool(find_unknown(value)) or any(name in each.supplied for each in writers)

    def outdated(self, scope: Scope, name: str) -> Unknown | None:
        writes = self._evaluator.get(FOREIGN_WRITES)
        if not isinstance(writes, dict) or name in self.constants:
            return None
        return overwritten_variable(writes, scope, name) or overwritten_part(writes, scope.get(name), follow_code=True)

    def names(self) -> Iterable[str]:
        return self._evaluator.names()

    def suggestions(self, requester: Chunk) -> Iterable[str]:
        self._evaluator.note_name_lister(requester)
        return self.names()

    def invoke(self, callee: Callee, arguments: Arguments, keywords: Keywords) -> object:
        return call_constraint(callee, arguments, keywords)

    def _summarise(self) -> _Summary:
        if self._summary is None:
            results = list(map(self._evaluator.results.__getitem__, self.document.chunks))
            declarations = list(chain.from_iterable(map(attrgetter("declarations"), results)))
            diagnostics = list(chain.from_iterable(map(attrgetter("diagnostics"), results)))
            if factories := [result for result in filter(attrgetter("helpers"), results) if result.uncalled[0]]:
                called = {each.span.anchor for each in declarations}
                for result in factories:
                    if result.chunk.anchor not in called:
                        declarations += result.uncalled[0]
                        diagnostics += result.uncalled[1]
            # A factory that is called several times repeats its diagnostics.
            distinct = {(diagnostic.code, diagnostic.span): diagnostic for diagnostic in reversed(diagnostics)}
            candidates = list(chain.from_iterable(map(attrgetter("candidates"), results)))
            branches = chain.from_iterable(map(attrgetter("known_branches"), results))
            undeclared = undeclared_kernels(candidates, declarations, branches) if candidates else ()
            self._summary = _Summary(tuple(declarations), tuple(reversed(distinct.values())), undeclared)
        return self._summary
