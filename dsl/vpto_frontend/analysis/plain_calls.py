"""Calls of plain Python functions, which are evaluated at compile time."""

import ast
from collections.abc import Sequence

from vpto_frontend import hir
from vpto_frontend.analysis.arguments import CallArgument
from vpto_frontend.analysis.frame import Frame
from vpto_frontend.analysis.python_values import from_python, to_python
from vpto_frontend.analysis.tuples import expand_extents
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import Diagnostic, show_value
from vpto_frontend.hir import A_CONSTANT, Operand, Value


def call_plain_function(frame: Frame, callee: object, node: ast.Call, arguments: Sequence[CallArgument]) -> Operand:
    name, span, unknown = ast.unparse(node.func)[:60], frame.span(node), frame.analysis.unknown_functions
    positional: list[object] = []
    keywords: dict[str, object] = {}
    for argument in arguments:
        operand = _expanded(frame, argument.operand, argument.node)
        if run_time := [value for value in hir.values_in(operand) if value.known is None]:
            return _report_run_time_argument(frame, name, argument.node, run_time[0])
        value = _argument(operand)
        if argument.keyword and argument.keyword.arg:
            keywords[argument.keyword.arg] = value
        else:
            positional.append(value)
    if id(callee) in unknown or any(value is UNKNOWN for value in (*positional, *keywords.values())):
        return UNKNOWN
    try:
        result, repeated = frame.source.namespace.call_twice(callee, positional, keywords)
    except Exception as error:
        # A `TypeError` is what a call with the wrong arguments raises, and so does an op outside a kernel.
        code, detail = "not-callable" if isinstance(error, TypeError) else "evaluation", str(error)[:200]
        message = f"`{name}` raises {type(error).__name__}{': ' * bool(detail)}{detail}"
        return frame.report(Diagnostic(code, message, span, found=_facts((*positional, *keywords.values()))))
    if result is UNKNOWN:
        # The kernel has no IR now, and the function may have used up its whole step budget.
        unknown.add(id(callee))
    elif _differ(result, repeated):
        message = f"`{name}` gives {show_value(result)} and then {show_value(repeated)} for the same arguments"
        return frame.error("not-callable", f"{message}; a kernel can call only a function that keeps no state", node)
    return from_python(result, span)


def _expanded(frame: Frame, operand: Operand, node: ast.expr) -> Operand:
    if type(operand) is tuple:
        return tuple([_expanded(frame, member, node) for member in operand])
    return expand_extents(frame, operand, frame.span(node))


def _argument(operand: Operand) -> object:
    """Like `to_python`, but a named tuple keeps its class, at any depth."""
    if type(operand) is tuple:
        members = tuple(map(_argument, operand))
        return UNKNOWN if any(member is UNKNOWN for member in members) else members
    return operand if isinstance(operand, tuple) else to_python(operand, "it")


def _report_run_time_argument(frame: Frame, name: str, node: ast.expr, value: Value) -> Operand:
    message = f"`{name}` is a plain Python function, so it cannot take {hir.describe(value)} that only the run knows"
    advice = "a function under `@pto.inline_proc` can"
    expected = (A_CONSTANT,) if hir.scalar_type(value) else ()
    return frame.report(Diagnostic("not-callable", f"{message}; {advice}", frame.span(node), expected=expected))


def _facts(values: Sequence[object]) -> tuple[object, ...]:
    """The numbers and types among the arguments, any of which a guessed instance may have supplied."""
    flat = [member for value in values for member in (_facts(value) if isinstance(value, tuple) else (value,))]
    return (*(value for value in flat if isinstance(value, int)), *hir.type_facts(*flat))


def _differ(first: object, second: object) -> bool:
    """Compare the parts of two results that are plain data. Other objects may be new in each call."""
    if isinstance(first, tuple | list) and isinstance(second, tuple | list):
        return len(first) != len(second) or any(map(_differ, first, second))
    return isinstance(first, int | float | str) and second is not UNKNOWN and repr(first) != repr(second)
