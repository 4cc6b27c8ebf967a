"""Finds the functions that seem to be kernels, but that evaluation did not declare, and so nothing would check."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from vpto_frontend.definitions import DECORATORS
from vpto_frontend.diagnostics import RelatedInfo, Span, span_of
from vpto_frontend.evaluation.code_facts import decorator_named, dotted_name
from vpto_frontend.evaluation.interpreter import Evaluator
from vpto_frontend.evaluation.unknown import Unknown
from vpto_frontend.evaluation.values import Declaration, FunctionValue
from vpto_frontend.ops import OPS
from vpto_frontend.prelude import DECORATOR_NAMES, PTO, VALUES
from vpto_frontend.syntax import Chunk

_KERNEL_DECORATORS = tuple(DECORATORS.values())
# An `if`, and the value that its condition has in one arm.
Arm = tuple[ast.If, bool]


class KernelCandidate(NamedTuple):
    # None if the function itself is unknown.
    node: ast.FunctionDef | None
    span: Span
    # The unknown decorator or function. None if the definition was never evaluated.
    cause: Unknown | None
    # The arms that enclose the definition.
    arms: tuple[Arm, ...] = ()
    # The limit that ended its top-level statement, if any.
    notes: tuple[RelatedInfo, ...] = ()


def kernel_candidates(chunk: Chunk, evaluator: Evaluator) -> list[KernelCandidate]:
    """Return the possible kernels that evaluating this chunk did not declare. Another chunk may declare them."""
    declared = {each.definition.source.node for each in evaluator.declarations}
    found = [KernelCandidate(None, span, cause) for span, cause in evaluator.unknown_kernels]
    for function, cause in evaluator.passed_to_unknown.items():
        if function.node not in declared and _seems_kernel(function):
            found.append(KernelCandidate(function.node, function.span, cause))
    if not declared.issuperset(chunk.body) and "kernel" in chunk.text:
        limits = (each for each in evaluator.diagnostics.values() if each.code == "limit")
        notes = tuple(RelatedInfo(each.message, each.span) for each in limits)
        for node, arms in _functions(chunk.body, ()):
            if node not in declared and (decorator := decorator_named(node, _KERNEL_DECORATORS)):
                found.append(KernelCandidate(node, span_of(decorator, chunk.anchor), None, arms, notes))
    return found


def undeclared_kernels(
    candidates: Sequence[KernelCandidate], declarations: Sequence[Declaration], branches: Iterable[Arm]
) -> tuple[KernelCandidate, ...]:
    """Drop the candidates that were declared after all, and those that a known condition rules out."""
    declared, taken = {each.definition.source.node for each in declarations}, set(branches)
    found: dict[object, KernelCandidate] = {}
    for candidate in sorted(candidates, key=lambda each: each.cause is None):
        skipped = (node for node, arm in candidate.arms if (node, not arm) in taken and (node, arm) not in taken)
        # Running the file as a script does define a kernel under a test of `__name__`.
        if candidate.node not in declared and all("__name__" in ast.dump(node.test) for node in skipped):
            found.setdefault(candidate.node or candidate.span, candidate)
    return tuple(found.values())


def _functions(nodes: Iterable[ast.AST], arms: tuple[Arm, ...]) -> Iterator[tuple[ast.FunctionDef, tuple[Arm, ...]]]:
    for node in nodes:
        if isinstance(node, ast.FunctionDef):
            yield node, arms
        if isinstance(node, ast.If):
            yield from _functions(node.body, (*arms, (node, True)))
            yield from _functions(node.orelse, (*arms, (node, False)))
        elif not isinstance(node, ast.expr):
            yield from _functions(ast.iter_child_nodes(node), arms)


def _seems_kernel(function: FunctionValue) -> bool:
    """Whether it has a kernel's decorator, or else annotates all its parameters and calls an op."""
    node = function.node
    if decorator_named(node, DECORATOR_NAMES):
        return decorator_named(node, _KERNEL_DECORATORS) is not None
    if not node.args.args or not all(each.annotation for each in node.args.args):
        return False
    paths = (dotted_name(each.func) for each in ast.walk(node) if isinstance(each, ast.Call))
    return any(
        len(it) == 2 and it[1] in OPS and it[1] not in VALUES and function.scope.get(it[0]) is PTO for it in paths
    )
