"""Chooses among the corrections of a misspelt name, by analysing its statement with each of them."""

import ast
from collections.abc import Sequence

from vpto_frontend.analysis.frame import Frame
from vpto_frontend.analysis.summary import contains
from vpto_frontend.syntax import SIMPLE_STATEMENTS


def best_spellings(frame: Frame, node: ast.Name | ast.Attribute, candidates: Sequence[str]) -> Sequence[str]:
    """Return the candidates with which the statement has the fewest errors."""
    statement = frame.statement
    if isinstance(statement, ast.If | ast.Return):
        head = statement.test if isinstance(statement, ast.If) else statement.value
        statement = ast.copy_location(ast.Expr(head), head) if head else None
    # With substitutions in place this is a trial already, and its diagnostics are only counted.
    if frame.analysis.substitutions or not isinstance(statement, SIMPLE_STATEMENTS) or not contains(statement, node):
        return candidates
    errors = [_count_errors(frame, statement, node, candidate) for candidate in candidates]
    return [candidate for candidate, count in zip(candidates, errors, strict=True) if count == min(errors)]


def _count_errors(frame: Frame, statement: ast.stmt, node: ast.Name | ast.Attribute, name: str) -> int:
    analysis, diagnostics = frame.analysis, frame.info.diagnostics
    corrected = ast.Name(name, node.ctx) if isinstance(node, ast.Name) else ast.Attribute(node.value, name, node.ctx)
    roll_back, earlier, steps = analysis.checkpoint(), len(diagnostics), analysis.steps
    trial = Frame(analysis, frame.source)
    trial.locals, trial.partitions = dict(frame.locals), dict(frame.partitions)
    analysis.substitutions[node] = ast.copy_location(corrected, node)
    try:
        trial.run([statement])
        return sum(diagnostic.severity == "error" for diagnostic in diagnostics[earlier:])
    finally:
        analysis.substitutions.clear()
        analysis.steps = steps
        roll_back()
