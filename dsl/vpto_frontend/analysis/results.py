"""The results of analysing one instance of a kernel."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from vpto_frontend.definitions import FunctionSource, Instance, KernelDefinition
from vpto_frontend.diagnostics import Diagnostic, Span
from vpto_frontend.hir import Function, Operand, StopKind, Value
from vpto_frontend.language import MaskType
from vpto_frontend.ops import Call


class ExprInfo(NamedTuple):
    """The value of an expression, an assigned name or a parameter."""

    source: FunctionSource
    node: ast.expr | ast.arg
    operand: Operand


class ResolvedCall(NamedTuple):
    """A call of an op, with its resolved overload and the element types that its arguments bound."""

    source: FunctionSource
    node: ast.Call
    call: Call


class StaticBranch(NamedTuple):
    """A branch that is decided at compile time. `taken` is None if the instance cannot tell."""

    source: FunctionSource
    node: ast.If | ast.IfExp
    taken: bool | None


class MaskMismatch(NamedTuple):
    """A mask of the wrong width, with what its quick fix needs."""

    span: Span
    use: ResolvedCall
    argument: ast.expr
    mask: Value
    wanted: MaskType
    # The locals that are masks of the right width.
    others: Mapping[str, Value]


class StatementInfo(NamedTuple):
    """A place where the debugger can stop. Its position in `SemanticInfo.statements` is its `debug.statement`'s ID."""

    source: FunctionSource
    # Of a compound statement, only the header.
    span: Span
    # The locals that are bound here. At a "return" stop, the local "return value" is the function's result.
    locals: Mapping[str, Operand]
    # The IDs of the `debug.value` ops that record each value in those locals, except constants and align states. A tile
    # has (pointer, valid rows, valid columns), a view (pointer, 5 extents, 5 strides), and any other value one ID.
    values: Mapping[Value, tuple[int, ...]]
    kind: StopKind = "statement"
    # The locals that hold an event as its number, because a branch or a loop changes it.
    events: frozenset[str] = frozenset()


@dataclass
class SemanticInfo:
    """What analysis recorded about the kernel and the procedures that it calls."""

    diagnostics: list[Diagnostic] = field(default_factory=list)
    expressions: list[ExprInfo] = field(default_factory=list)
    resolved_calls: list[ResolvedCall] = field(default_factory=list)
    static_branches: list[StaticBranch] = field(default_factory=list)
    mask_mismatches: list[MaskMismatch] = field(default_factory=list)
    # The `print` and `assert` statements, and the other checks that only the simulator makes.
    debug_statements: list[Span] = field(default_factory=list)
    # The name and default (or MISSING) of each `get_op_attr`.
    attributes: list[tuple[str, Operand]] = field(default_factory=list)
    # Empty unless the kernel comes from `for_debugger`.
    statements: list[StatementInfo] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class SemanticKernel:
    definition: KernelDefinition
    instance: Instance
    info: SemanticInfo
    # None if a parameter's type is not fully known, in which case there is no IR.
    entry: Function | None
    procedures: tuple[Function, ...]
    # False if erroneous or unknown code was left out of the functions.
    complete: bool
    # Set by `for_debugger`, to the kernel that it was given.
    without_debug_info: "SemanticKernel | None" = None

    @property
    def errors(self) -> list[Diagnostic]:
        return [diagnostic for diagnostic in self.info.diagnostics if diagnostic.severity == "error"]
