"""What evaluating one chunk gave."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.evaluation.interpreter import Interpreter, call_blindly
from vpto_frontend.evaluation.values import Declaration
from vpto_frontend.limits import EVALUATION_STEPS
from vpto_frontend.syntax import Chunk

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
