"""The cached result of evaluating one chunk."""

import ast
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.evaluation.interpreter import Evaluator, call_with_unknown_arguments
from vpto_frontend.evaluation.values import Declaration
from vpto_frontend.limits import EVALUATION_STEPS
from vpto_frontend.syntax import Chunk

_NESTED_DECLARATION = re.compile(r"^[ \t]+@|kernel\(|inline_proc\(", re.MULTILINE)
_STEPS_PER_CHARACTER = 10


class ChunkResult:
    def __init__(self, chunk: Chunk, writes: dict[str, object], evaluator: Evaluator) -> None:
        self.chunk, self.writes = chunk, writes
        self.steps = min(evaluator.steps, evaluator.budget)
        self.declarations, self.importer = evaluator.declarations, evaluator.importer
        # The containers that this chunk created, and its mutations of those that other chunks created.
        self.owned, self.undo_log = evaluator.owned, evaluator.undo_log
        self.helpers = evaluator.helpers
        self.diagnostics = _collect_diagnostics(chunk, evaluator.diagnostics.values(), self.declarations)

    @cached_property
    def uncalled(self) -> tuple[list[Declaration], list[Diagnostic]]:
        """The declarations and diagnostics that the chunk's functions would produce if they were called."""
        if not _NESTED_DECLARATION.search(self.chunk.text):
            return [], []
        budget = min(len(self.chunk.text) * _STEPS_PER_CHARACTER, EVALUATION_STEPS.maximum)
        found: dict[ast.AST, Declaration] = {}
        diagnostics: list[Diagnostic] = []
        for helper in self.helpers:
            evaluator = call_with_unknown_arguments(helper, budget)
            budget -= evaluator.steps
            own = [each for each in evaluator.declarations if each.span.anchor == self.chunk.anchor]
            found = {each.definition.source.node: replace(each, in_uncalled_function=True) for each in own} | found
            # Raising may be the function's purpose, so report only other errors, such as a misspelt name.
            diagnostics += (each for each in evaluator.diagnostics.values() if own and each.code != "evaluation")
        declarations = sorted(found.values(), key=lambda each: each.span)
        return declarations, _collect_diagnostics(self.chunk, diagnostics, declarations)


def _collect_diagnostics(chunk: Chunk, own: Iterable[Diagnostic], declarations: list[Declaration]) -> list[Diagnostic]:
    found = [*own, *(diagnostic for each in declarations for diagnostic in each.diagnostics)]
    return [each for each in found if each.span.anchor != chunk.anchor or each.span.line not in chunk.broken_lines]
