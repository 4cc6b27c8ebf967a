"""`return`, and unsupported statements, which may contain one."""

import ast
from collections.abc import Sequence

from vpto_frontend.analysis.assignments import bind
from vpto_frontend.analysis.frame import RESULT, RETURNED, Binding, Frame, statement
from vpto_frontend.analysis.python_values import as_run_time
from vpto_frontend.analysis.summary import bound_by
from vpto_frontend.analysis.unsupported import unsupported
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.hir import Constant, describe, scalar_type, values_in
from vpto_frontend.language import AlignType, MaskType, ScalarType, VRegType, i1


class LoopReturnsValue(Exception):
    """A loop returns a scalar, so it must be analysed again with a loop-carried result of this type."""

    def __init__(self, dtype: ScalarType) -> None:
        super().__init__(dtype)
        self.dtype = dtype


@statement(ast.Return)
def _return(frame: Frame, node: ast.Return, rest: Sequence[ast.stmt]) -> bool:
    operand, span = frame.evaluate(node.value) if node.value else None, frame.span(node)
    if frame.analysis.definition and frame.source is frame.analysis.root.source:
        registers = [value for value in values_in(operand) if isinstance(value.type, VRegType | MaskType | AlignType)]
        if registers:
            message = f"a kernel cannot return {describe(registers[0])}; store its results in memory"
            operand = frame.error("expired-value", message, node)
    if frame.stops:
        frame.stops.at_return(frame, node, operand)
    if RETURNED in frame.locals:
        frame.locals[RETURNED] = Binding(Constant(i1, span, True), span)
        operand = as_run_time(operand, span)
        dtype = scalar_type(operand)
        if dtype is None:
            if operand is not None and operand is not UNKNOWN:
                message = f"a loop can return only a scalar, found {describe(operand)}; keep it in a local instead"
                frame.error("unsupported-syntax", message, node)
            return True
        if RESULT not in frame.locals:
            raise LoopReturnsValue(dtype)
    frame.locals[RESULT] = Binding(operand, span)
    return True


@statement(ast.stmt)
def _unsupported_statement(frame: Frame, node: ast.stmt, rest: Sequence[ast.stmt]) -> bool:
    frame.report(unsupported(node, frame.span(node)))
    return skip_statement(frame, node, rest)


def skip_statement(frame: Frame, node: ast.stmt, rest: Sequence[ast.stmt]) -> bool:
    """Skip a statement that cannot be analysed. Whatever it binds or returns becomes unknown."""
    for name in bound_by(node, frame.summary):
        bind(frame, name, UNKNOWN, frame.span(node))
    returns = frame.run(rest)
    if node in frame.summary.returning and RETURNED not in frame.locals:
        frame.locals[RESULT] = Binding(UNKNOWN, frame.span(node))
        return True
    return returns
