"""What one run of a kernel shows."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Set
from functools import cached_property

from vpto_frontend.analysis import ResolvedCall, StaticBranch
from vpto_frontend.definitions import UNKNOWN, FunctionSource, Instance
from vpto_frontend.diagnostics import Diagnostic, Span, span_of
from vpto_frontend.search.backend import CompiledInstance
from vpto_frontend.search.signatures import DeclaredSignature
from vpto_frontend.search.space import Guess, Knob, Knobs, knobs_of, open_tiles
from vpto_frontend.search.spans import holds, place_in

# The same fault has other words under other types.
Fault = tuple[Span, str]
# A compile-time branch, and which way it goes. None is either way.
Arm = tuple[Span, bool | None]


def fault_of(diagnostic: Diagnostic) -> Fault:
    return diagnostic.span, diagnostic.code


def arm_of(choice: StaticBranch) -> Arm:
    return span_of(choice.node, choice.source.anchor), choice.taken


class Trial:
    def __init__(self, claim: DeclaredSignature, guess: Guess, compilation: CompiledInstance) -> None:
        self.claim, self.guess, self.compilation = claim, guess, compilation
        self.info = compilation.semantic.info

    @property
    def instance(self) -> Instance:
        return self.compilation.instance

    @cached_property
    def front_errors(self) -> list[Diagnostic]:
        return sorted(self.compilation.semantic.errors, key=self.progress)

    @cached_property
    def native_errors(self) -> list[Diagnostic]:
        errors = (each for each in self.compilation.native_diagnostics if each.severity == "error")
        return sorted(errors, key=self.progress)

    @cached_property
    def arms(self) -> dict[Arm, None]:
        return dict.fromkeys(map(arm_of, self.info.static_branches))

    @property
    def faults(self) -> set[Fault]:
        return set(map(fault_of, self.compilation.diagnostics))

    @cached_property
    def knobs(self) -> Knobs:
        return knobs_of(self.claim, (name for name, _ in self.info.attributes))

    def resized(self, shape: tuple[int, int]) -> Guess:
        """This guess, with every guessed tile at one size. Each keeps its rank."""
        ranks = {name: len(self.instance.tiles[name].shape) for name in open_tiles(self.claim)}
        return {**self.guess, **{Knob("shape", name): shape[-rank:] for name, rank in ranks.items()}}

    def first_doubt(self, settled: Set[Fault]) -> Diagnostic | None:
        """The first error that is not settled. The native passes run only if the front end leaves none."""
        doubt = next((error for error in self.front_errors if fault_of(error) not in settled), None)
        return doubt or next((error for error in self.native_errors if fault_of(error) not in settled), None)

    def is_native(self, diagnostic: Diagnostic) -> bool:
        return diagnostic not in self.info.diagnostics

    def is_conditional(self, diagnostic: Diagnostic) -> bool:
        """Whether a branch that this run leaves open decides if the place is reached."""
        places = (diagnostic.span, place_in(self.claim.definition.source, diagnostic) or diagnostic.span)
        return any(
            holds(region, place) and not holds(test, place) for region, test in self._open_branches for place in places
        )

    def progress(self, diagnostic: Diagnostic) -> tuple[int, ...]:
        """How far the run got before this fault. A call is judged after its arguments, so ends count."""
        place = place_in(self.claim.definition.source, diagnostic) or diagnostic.span
        if self.is_native(diagnostic):
            return 1, *place[3:], *diagnostic.span[3:]
        refused = self.call_at(diagnostic)
        if refused and self._is_in_broken_argument(diagnostic.span, refused):
            refused = None
        end = (refused.call.span if refused else diagnostic.span)[3:]
        return 0, *(end if place == diagnostic.span else place[3:]), *end, refused.call.checks if refused else 0

    def call_at(self, diagnostic: Diagnostic) -> ResolvedCall | None:
        """The innermost call of an op of which the diagnostic marks a part; the native passes mark it whole."""
        span, whole = diagnostic.span, self.is_native(diagnostic)
        calls = (each for each in self.info.resolved_calls if holds(each.call.span, span))
        return next((each for each in calls if whole or each.call.span != span), None)

    def expression_at(self, diagnostic: Diagnostic) -> tuple[FunctionSource, ast.expr] | None:
        """The outermost expression of which the diagnostic marks a part."""
        # An expression is recorded after its parts.
        for source, node, _ in reversed(self.info.expressions):
            if isinstance(node, ast.expr) and holds(span_of(node, source.anchor), diagnostic.span):
                return source, node
        return None

    def decisive_part(self, choice: StaticBranch) -> tuple[int, ast.expr]:
        """The operand that cut a condition's `and` or `or` short, with its position; or else the whole condition."""
        logical = next((node for node in ast.walk(choice.node.test) if isinstance(node, ast.BoolOp)), None)
        if logical:
            operands = {each.node: each.operand for each in self.info.expressions}
            for position, part in enumerate(logical.values):
                operand = operands.get(part)
                if getattr(operand, "known", operand) is isinstance(logical.op, ast.Or):
                    return position, part
        return 0, choice.node.test

    def accepts(self, span: Span) -> bool:
        """Whether the run came to this line, and knew all its values."""
        line = (each.operand for each in self.info.expressions if (each.source.anchor, each.node.lineno) == span[:2])
        return self.reaches(span, native=False) and not any(operand is UNKNOWN for operand in line)

    def reaches(self, span: Span, *, native: bool) -> bool:
        """Whether the run looked at this place. The native passes see no code that a guessed shape makes dead."""
        if (span.anchor, span.line) not in self._lines or any(holds(arm, span) for arm in self._skipped):
            return False
        return not (native and self.compilation.has_ir) or self.compilation.survives_lowering(span)

    def is_escaped(self, diagnostic: Diagnostic, others: Iterable[Trial]) -> bool:
        """Whether one of the others comes to the line of this trial's diagnostic, and has no fault there."""
        native, mark, line = self.is_native(diagnostic), self.progress(diagnostic), diagnostic.span[:2]
        shared = set(map(fault_of, self.info.diagnostics + (self.native_errors if native else [])))

        def escapes(other: Trial) -> bool:
            # Another error on the way may have made a value unknown, and so have hidden this one.
            return other.reaches(diagnostic.span, native=native) and not any(
                each.span[:2] == line or (other.progress(each) < mark and fault_of(each) not in shared)
                for each in other.compilation.diagnostics
                if each.severity in ("error", diagnostic.severity)
            )

        return any(map(escapes, others))

    def _is_in_broken_argument(self, span: Span, resolved: ResolvedCall) -> bool:
        """Such a fault comes before the call's own checks, which an unknown argument passes."""
        expressions = (each for each in self.info.expressions if each.operand is UNKNOWN)
        unknowns = (span_of(node, source.anchor) for source, node, _ in expressions if node is not resolved.node)
        return any(holds(resolved.call.span, unknown) and holds(unknown, span) for unknown in unknowns)

    @cached_property
    def _open_branches(self) -> list[tuple[Span, Span]]:
        """For each branch that this run leaves open: all the code that it decides on, and its condition."""
        branches = []
        for source, node, taken in self.info.static_branches:
            if taken is None:
                region = span_of(node, source.anchor)
                if _may_return(node):
                    region = region._replace(end_line=(source.node.end_lineno or 0) + 1)
                branches.append((region, span_of(node.test, source.anchor)))
        return branches

    @cached_property
    def _skipped(self) -> list[Span]:
        """The arms of conditional expressions that were never taken. They share their line with code that was."""
        return [
            span_of(node.orelse if taken else node.body, source.anchor)
            for source, node, taken in self.info.static_branches
            if isinstance(node, ast.IfExp) and taken is not None
            if (span_of(node, source.anchor), not taken) not in self.arms
        ]

    @cached_property
    def _lines(self) -> set[tuple[str, int]]:
        return {(source.anchor, node.lineno) for source, node, _ in self.info.expressions}


def _may_return(node: ast.AST) -> bool:
    if isinstance(node, ast.If | ast.For | ast.With):
        return any(map(_may_return, (*node.body, *getattr(node, "orelse", ()))))
    return isinstance(node, ast.Return)
