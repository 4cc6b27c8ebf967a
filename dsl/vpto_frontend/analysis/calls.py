"""Dispatches a call by its callee: an op, a method, a procedure, an element type or a Python built-in."""

import ast
from collections.abc import Sequence

from vpto_frontend.analysis.arguments import CallArgument, evaluate_arguments, has_recovered_argument, match, mismatch
from vpto_frontend.analysis.built_ins import BUILT_INS, min_or_max
from vpto_frontend.analysis.conditions import is_speculatable
from vpto_frontend.analysis.debugging import call_print
from vpto_frontend.analysis.frame import Frame, expression
from vpto_frontend.analysis.macros import Macro, expand
from vpto_frontend.analysis.names import Builtin
from vpto_frontend.analysis.op_calls import call_op
from vpto_frontend.analysis.plain_calls import call_plain_function
from vpto_frontend.analysis.procedures import call_procedure
from vpto_frontend.analysis.python_values import as_run_time
from vpto_frontend.analysis.summary import root_name
from vpto_frontend.definitions import UNKNOWN, KernelDefinition, Namespace, Procedure
from vpto_frontend.diagnostics import Diagnostic, unknown_name_error
from vpto_frontend.hir import BoundMethod, Operand, SemanticError, describe, explicit_cast, values_in
from vpto_frontend.language import DTYPES, ScalarType
from vpto_frontend.ops import ANYTHING, METHODS, OPS, Op, Param
from vpto_frontend.prelude import VALUES

_ONE_VALUE = (Param("value", ANYTHING),)
_REQUIRED_STATEMENT = {
    "vecscope": "a `with`",
    "strict_vecscope": "a `with`",
    "section": "a `with`",
    "range": "a `for`",
    "static_range": "a `for`",
}
# Some ops are also real functions and classes, which work outside a kernel too.
_OPS_BY_VALUE = {id(VALUES[name]): op for name, op in OPS.items() if name in VALUES}


def op_of(callee: Operand) -> Op | None:
    return callee if isinstance(callee, Op) else _OPS_BY_VALUE.get(id(callee))


@expression(ast.Call)
def _call(frame: Frame, node: ast.Call) -> Operand:
    callee, first = frame.evaluate(node.func), len(frame.emitter.nodes)
    if isinstance(callee, Builtin) and callee.name == "print":
        return call_print(frame, node)
    op = op_of(callee)
    arguments = evaluate_arguments(frame, node)
    if error := check_callable(frame, callee, node):
        return frame.report(error)
    if arguments is None or callee is UNKNOWN:
        return UNKNOWN
    if op is OPS["tpl"]:
        return _from_template(frame, node, arguments)
    if op is not None:
        result = call_op(frame, op, node, arguments)
        if op.name == "constexpr" and not isinstance(result, tuple) and is_speculatable(frame.emitter.nodes[first:]):
            del frame.emitter.nodes[first:]
        return result
    if isinstance(callee, BoundMethod):
        assert isinstance(node.func, ast.Attribute)
        return call_op(frame, METHODS[callee.name], node, [CallArgument(node.func.value, callee.receiver), *arguments])
    if isinstance(callee, Procedure):
        return call_procedure(frame, callee, node, arguments)
    if isinstance(callee, Macro):
        return expand(frame, callee, [argument.operand for argument in arguments], frame.span(node))
    if not isinstance(callee, ScalarType | Builtin):
        return call_plain_function(frame, callee, node, arguments)
    return _call_on_scalars(frame, callee, node, arguments)


def _call_on_scalars(
    frame: Frame, callee: ScalarType | Builtin, node: ast.Call, arguments: Sequence[CallArgument]
) -> Operand:
    name, operands, span = callee.name, [argument.operand for argument in arguments], frame.span(node)
    if name in ("min", "max") and operands and not node.keywords:
        return min_or_max(frame, name, operands, span)
    found = match(_ONE_VALUE, arguments)
    if found.unexpected or found.missing:
        if not has_recovered_argument(arguments):
            frame.report(mismatch(frame, name, node, _ONE_VALUE, found))
        return UNKNOWN
    try:
        if isinstance(callee, ScalarType):
            return explicit_cast(frame.emitter, as_run_time(operands[0], span), callee, span)
        return BUILT_INS[name](frame, operands[0], span)
    except SemanticError as error:
        return frame.report_error(error, arguments[0].node)


def check_callable(frame: Frame, callee: Operand, node: ast.Call) -> Diagnostic | None:
    if callee is UNKNOWN and not _is_host_library(frame, node.func):
        return None
    op = op_of(callee)
    name = op.name if op else callee.name if isinstance(callee, Builtin) else ""
    if name in _REQUIRED_STATEMENT:
        message = f"`{name}` can be used only directly in {_REQUIRED_STATEMENT[name]}"
    elif op or name in (*BUILT_INS, "print") or isinstance(callee, ScalarType | Procedure | Macro):
        return None
    elif isinstance(callee, BoundMethod):
        if isinstance(node.func, ast.Attribute):
            return None
        message = f"call `{callee.name}` directly on its value"
    elif frame.source.namespace.is_plain_function(callee):
        return None
    elif isinstance(callee, Builtin):
        message = f"a kernel cannot call `{name}`; of Python's built-ins it has {', '.join(BUILT_INS)}, print and range"
    elif isinstance(callee, KernelDefinition) or values_in(callee) or isinstance(callee, str | tuple | None):
        message = f"{describe(callee)} cannot be called"
    else:
        text = ast.unparse(node.func)[:60]
        message = f"a kernel cannot call `{text}`; it calls `pto`, procedures, `math` and your own plain functions"
    return Diagnostic("not-callable", message, frame.span(node.func))


def _is_host_library(frame: Frame, callee: ast.expr) -> bool:
    """Whether the callee belongs to a module such as numpy, which is unknown but cannot contain procedures."""
    name = root_name(callee)
    module = None if name is None or name in frame.summary.locals else frame.source.namespace.lookup(name)
    return name != "math" and isinstance(module, Namespace) and not module.may_hold_procedures()


def _from_template(frame: Frame, node: ast.Call, arguments: Sequence[CallArgument]) -> Operand:
    slot = arguments[0].operand if node.args else None
    definition = frame.analysis.definition
    if slot is not UNKNOWN and type(slot) is not str:
        return frame.error("template-slot", "`tpl` needs the name of a slot first", node.args[0] if node.args else node)
    if definition is None or definition.templates is None or not isinstance(slot, str):
        return UNKNOWN
    if slot not in definition.templates:
        message, slots = f"the kernel's `templates` have no slot {slot[:40]!r}", map(repr, definition.templates)
        return frame.report(unknown_name_error("template-slot", message, frame.span(node.args[0]), repr(slot), slots))
    declared = definition.ops or ()
    selected = frame.analysis.instance.op or (declared[0] if len(declared) == 1 else None)
    calls_by_op = definition.templates[slot]
    if selected is not None and selected not in calls_by_op:
        return frame.error("template-slot", f"the slot {slot!r} has no call for the op {selected!r}", node.args[0])
    name = (calls_by_op[selected] if selected else None) or ""
    if name in DTYPES and len(arguments) == 2:
        return explicit_cast(frame.emitter, arguments[1].operand, DTYPES[name], frame.span(node))
    if name not in OPS or name in (*_REQUIRED_STATEMENT, "tpl"):
        return UNKNOWN
    return call_op(frame, OPS[name], node, arguments[1:])
