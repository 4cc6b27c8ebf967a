"""Advises `pto.static_range` where an error needs a constant and has the variable of a `range` loop."""

import ast
from collections.abc import Callable, Iterable, Sequence

from vpto_frontend.analysis.names import lookup_nonlocal
from vpto_frontend.analysis.results import SemanticInfo
from vpto_frontend.analysis.summary import root_name
from vpto_frontend.definitions import FunctionSource
from vpto_frontend.diagnostics import Diagnostic, Edit, Fix, RelatedInfo, join_words, span_of
from vpto_frontend.hir import A_CONSTANT
from vpto_frontend.prelude import PTO

# Analyses the kernel again as if these loops were unrolled, and sets each one's entry to whether it could be.
Trial = Callable[[dict[ast.For, bool]], SemanticInfo]
_Loops = dict[ast.For, FunctionSource]
_MAX_TRIALS = 16


def advise_unrolling(diagnostics: list[Diagnostic], loops: _Loops, trial: Trial) -> None:
    errors = [at for at, each in enumerate(diagnostics) if each.code == "not-constant" or A_CONSTANT in each.expected]
    # The errors in one loop usually have one cause.
    outcomes: dict[frozenset[ast.For], tuple[SemanticInfo, bool]] = {}

    def attempt(error: Diagnostic, nodes: Iterable[ast.For]) -> tuple[bool, bool]:
        """Whether unrolling these loops removes the error, and whether they can be unrolled."""
        if (key := frozenset(nodes)) not in outcomes:
            assumed = dict.fromkeys(key, True)
            outcomes[key] = trial(assumed), all(assumed.values())
        info, can_unroll = outcomes[key]
        return not any(each.span == error.span and each.code == error.code for each in info.diagnostics), can_unroll

    for at in errors:
        error = diagnostics[at]
        needed = _enclosing(error, loops)
        if not needed or len(outcomes) > _MAX_TRIALS or not attempt(error, needed)[0]:
            continue
        for node in list(needed):
            others = [other for other in needed if other is not node]
            if others and attempt(error, others) >= attempt(error, needed):
                needed = others
        diagnostics[at] = _with_advice(error, needed, loops, can_unroll=attempt(error, needed)[1])


def _enclosing(error: Diagnostic, loops: _Loops) -> list[ast.For]:
    """The loops around an error, and around the calls that lead to it."""
    spans = (error.span, *(each.span for each in error.related))
    return [
        node
        for node, source in loops.items()
        if any(span_of(statement, source.anchor).contains(span) for statement in node.body for span in spans)
    ]


def _with_advice(error: Diagnostic, needed: Sequence[ast.For], loops: _Loops, *, can_unroll: bool) -> Diagnostic:
    names = join_words((ast.unparse(node.target) for node in needed), "and")
    callees = {node: span_of(getattr(node.iter, "func", node.iter), loops[node].anchor) for node in needed}
    notes = tuple(RelatedInfo("this loop runs at run time", span) for span in callees.values())
    lead = error.message.partition("; ")[0]
    if not can_unroll:
        advice = f"{names} has run-time bounds, so give its loop a step, and index with an inner `pto.static_range`"
        return error._replace(message=f"{lead}; {advice}", related=notes + error.related)
    edits = tuple(Edit(span, f"{_package_name(loops[node])}.static_range") for node, span in callees.items())
    message = f"{lead}; unroll the loop{'s' * (len(needed) > 1)} over {names} with `pto.static_range`"
    fix = Fix("Unroll with `pto.static_range`", edits)
    return error._replace(message=message, related=notes + error.related, fixes=(fix, *error.fixes))


def _package_name(source: FunctionSource) -> str:
    names = (root_name(getattr(each, "func", each)) for each in source.node.decorator_list)
    return next((name for name in names if name and lookup_nonlocal(source.namespace, name) is PTO), "pto")
