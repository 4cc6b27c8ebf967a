"""The result of compiling a kernel with one assignment: its errors, and the code that it reached."""

import ast
from collections.abc import Iterable, Iterator, Set
from functools import cached_property
from typing import Self

from vpto_frontend.analysis import ResolvedCall, StaticBranch
from vpto_frontend.definitions import UNKNOWN, FunctionSource
from vpto_frontend.diagnostics import Diagnostic, Span, span_of
from vpto_frontend.hir import constant_value
from vpto_frontend.search.backend import CompiledInstance
from vpto_frontend.search.signatures import DeclaredSignature
from vpto_frontend.search.space import Assignment, Domains, SearchVariable, domains_of, unspecified_tiles
from vpto_frontend.syntax import nodes_in

DiagnosticKey = tuple[Span, str]
# A compile-time branch and the value of its condition. None means unresolved, so that both arms were analysed.
BranchArm = tuple[Span, bool | None]
# How far compilation got before a diagnostic. A greater tuple is further.
CompileProgress = tuple[int, ...]


def key_of(diagnostic: Diagnostic) -> DiagnosticKey:
    """Return what identifies a diagnostic across instances. Its message varies with the types."""
    return diagnostic.span, diagnostic.code


def arm_of(branch: StaticBranch) -> BranchArm:
    return span_of(branch.node, branch.source.anchor), branch.taken


def span_within(source: FunctionSource, diagnostic: Diagnostic) -> Span | None:
    """Return the diagnostic's span if it is in this function, or else the span of the call that leads to it."""
    function = span_of(source.node, source.anchor)
    spans = (diagnostic.span, *(related.span for related in reversed(diagnostic.related)))
    return next((span for span in spans if function.contains(span)), None)


class InstanceRun:
    def __init__(self, signature: DeclaredSignature, assignment: Assignment, compiled: CompiledInstance) -> None:
        self.signature, self.assignment, self.compiled = signature, assignment, compiled
        self.instance, self.info = compiled.instance, compiled.semantic.info

    @cached_property
    def semantic_errors(self) -> list[Diagnostic]:
        return sorted(self.compiled.semantic.errors, key=self.progress)

    @cached_property
    def native_errors(self) -> list[Diagnostic]:
        errors = (each for each in self.compiled.native_diagnostics if each.severity == "error")
        return sorted(errors, key=self.progress)

    @cached_property
    def arms(self) -> dict[BranchArm, None]:
        """The arms that were taken, as an ordered set."""
        return dict.fromkeys(map(arm_of, self.info.static_branches))

    @property
    def diagnostic_keys(self) -> set[DiagnosticKey]:
        return set(map(key_of, self.compiled.diagnostics))

    @cached_property
    def domains(self) -> Domains:
        return domains_of(self.signature, (name for name, _ in self.info.attributes))

    def resized(self, shape: tuple[int, int]) -> Assignment:
        """Return this run's assignment with every guessed tile set to one shape. Each tile keeps its rank."""
        ranks = {name: len(self.instance.tiles[name].shape) for name in unspecified_tiles(self.signature)}
        return {**self.assignment, **{SearchVariable("shape", name): shape[-rank:] for name, rank in ranks.items()}}

    def first_error(self, ignoring: Set[DiagnosticKey]) -> Diagnostic | None:
        """Return the first error that is not ignored. The native passes run only if the front end has none."""
        error = next((each for each in self.semantic_errors if key_of(each) not in ignoring), None)
        return error or next((each for each in self.native_errors if key_of(each) not in ignoring), None)

    def is_native(self, diagnostic: Diagnostic) -> bool:
        return diagnostic not in self.info.diagnostics

    def is_under_unresolved_branch(self, diagnostic: Diagnostic) -> bool:
        """Whether reaching the diagnostic depends on a compile-time branch that this run could not resolve."""
        spans = (diagnostic.span, self._span_in_kernel(diagnostic))
        branches = self._unresolved_branches
        return any(region.contains(span) and not test.contains(span) for region, test in branches for span in spans)

    def progress(self, diagnostic: Diagnostic) -> CompileProgress:
        """Order diagnostics by stage, position in the kernel, position in a procedure, and checks of the call passed.

        A call is checked after its arguments, so the positions are the ends of spans.
        """
        outer = self._span_in_kernel(diagnostic)
        if self.is_native(diagnostic):
            return 1, *outer[3:], *diagnostic.span[3:]
        rejected = self.call_at(diagnostic)
        if rejected and self._is_in_invalid_argument(diagnostic.span, rejected):
            rejected = None
        end = (rejected.call.span if rejected else diagnostic.span)[3:]
        return 0, *(end if outer == diagnostic.span else outer[3:]), *end, rejected.call.checks if rejected else 0

    def call_at(self, diagnostic: Diagnostic) -> ResolvedCall | None:
        """Return the innermost op call around a diagnostic. Only the native passes underline a whole call."""
        span, native = diagnostic.span, self.is_native(diagnostic)
        calls = (each for each in self.info.resolved_calls if each.call.span.contains(span))
        return next((each for each in calls if native or each.call.span != span), None)

    def expression_at(self, diagnostic: Diagnostic) -> tuple[FunctionSource, ast.expr] | None:
        """Return the outermost expression around a diagnostic."""
        # An expression is recorded after its subexpressions.
        for source, node, _ in reversed(self.info.expressions):
            if isinstance(node, ast.expr) and span_of(node, source.anchor).contains(diagnostic.span):
                return source, node
        return None

    def deciding_operand(self, branch: StaticBranch) -> tuple[int, ast.expr]:
        """Return the index and node of the operand that short-circuited a condition, or else the whole condition."""
        logical = next((node for node in ast.walk(branch.node.test) if isinstance(node, ast.BoolOp)), None)
        if logical:
            for index, node in enumerate(logical.values):
                operand = self._operands.get(node)
                if getattr(operand, "known", operand) is isinstance(logical.op, ast.Or):
                    return index, node
        return 0, branch.node.test

    def unequal_sizes(self, branch: StaticBranch) -> Iterator[tuple[int, int]]:
        """Yield the two sides, in both orders, of each test for equality that found two different positive integers."""
        for node in nodes_in(self.deciding_operand(branch)[1]):
            if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Eq | ast.NotEq):
                left, right = (constant_value(self._operands.get(side)) for side in (node.left, node.comparators[0]))
                if type(left) is int and type(right) is int and left != right and min(left, right) > 0:
                    yield from ((left, right), (right, left))

    def fully_analysed(self, span: Span) -> bool:
        """Whether the run reached this line, and no value on it was unknown."""
        line = (each.operand for each in self.info.expressions if (each.source.anchor, each.node.lineno) == span[:2])
        return self.reaches(span, native=False) and not any(operand is UNKNOWN for operand in line)

    def reaches(self, span: Span, *, native: bool) -> bool:
        """Whether the run checked this span. The native passes do not check code that a guessed shape makes dead."""
        if (span.anchor, span.line) not in self._lines or any(arm.contains(span) for arm in self._skipped_arms):
            return False
        return not (native and self.compiled.has_ir) or self.compiled.survives_lowering(span)

    def is_avoided_by(self, diagnostic: Diagnostic, others: Iterable[Self]) -> bool:
        """Whether another run reaches the line of this run's diagnostic, and reports nothing there."""
        native, progress, line = self.is_native(diagnostic), self.progress(diagnostic), diagnostic.span[:2]
        own = set(map(key_of, self.info.diagnostics + (self.native_errors if native else [])))

        def avoids(other: InstanceRun) -> bool:
            # An earlier error that only the other run has may have made a value unknown, and so hidden this one.
            return other.reaches(diagnostic.span, native=native) and not any(
                each.span[:2] == line or (other.progress(each) < progress and key_of(each) not in own)
                for each in other.compiled.diagnostics
                if each.severity in ("error", diagnostic.severity)
            )

        return any(map(avoids, others))

    def _span_in_kernel(self, diagnostic: Diagnostic) -> Span:
        return span_within(self.signature.definition.source, diagnostic) or diagnostic.span

    def _is_in_invalid_argument(self, span: Span, resolved: ResolvedCall) -> bool:
        """An error inside an argument precedes the call's own checks, which an unknown argument always passes."""
        expressions = (each for each in self.info.expressions if each.operand is UNKNOWN)
        unknowns = (span_of(node, source.anchor) for source, node, _ in expressions if node is not resolved.node)
        return any(resolved.call.span.contains(unknown) and unknown.contains(span) for unknown in unknowns)

    @cached_property
    def _unresolved_branches(self) -> list[tuple[Span, Span]]:
        """For each unresolved branch, the span of all the code that it controls and the span of its condition."""
        branches = []
        for source, node, taken in self.info.static_branches:
            if taken is None:
                region = span_of(node, source.anchor)
                if _may_return(node):
                    region = region._replace(end_line=(source.node.end_lineno or 0) + 1)
                branches.append((region, span_of(node.test, source.anchor)))
        return branches

    @cached_property
    def _skipped_arms(self) -> list[Span]:
        """The arms of conditional expressions that were never taken. Line numbers alone would count them as reached."""
        return [
            span_of(node.orelse if taken else node.body, source.anchor)
            for source, node, taken in self.info.static_branches
            if isinstance(node, ast.IfExp) and taken is not None
            if (span_of(node, source.anchor), not taken) not in self.arms
        ]

    @cached_property
    def _operands(self) -> dict[ast.AST, object]:
        return {each.node: each.operand for each in self.info.expressions}

    @cached_property
    def _lines(self) -> set[tuple[str, int]]:
        return {(source.anchor, node.lineno) for source, node, _ in self.info.expressions}


def _may_return(node: ast.AST) -> bool:
    if isinstance(node, ast.If | ast.For | ast.With):
        return any(map(_may_return, (*node.body, *getattr(node, "orelse", ()))))
    return isinstance(node, ast.Return)
