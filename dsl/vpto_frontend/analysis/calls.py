"""Calls, by what is called: an op, a type, a procedure or one of Python's built-ins."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from vpto_frontend.analysis.arguments import Argument, evaluate_arguments, is_half_typed, match, mismatch
from vpto_frontend.analysis.built_ins import BUILT_INS, extreme
from vpto_frontend.analysis.conditions import is_harmless
from vpto_frontend.analysis.expansion import Macro, expand
from vpto_frontend.analysis.frame import Frame, expression
from vpto_frontend.analysis.host import as_run_time
from vpto_frontend.analysis.names import Builtin
from vpto_frontend.analysis.op_calls import apply
from vpto_frontend.analysis.outline import root_name
from vpto_frontend.analysis.procedures import invoke
from vpto_frontend.definitions import UNKNOWN, KernelDefinition, Namespace, Procedure
from vpto_frontend.diagnostics import Diagnostic, unknown_name_error
from vpto_frontend.hir import BoundMethod, Operand, SemanticError, describe, explicit_cast, values_in
from vpto_frontend.language import DTYPES, ScalarType
from vpto_frontend.ops import ANYTHING, METHODS, OPS, Op, Param
from vpto_frontend.prelude import VALUES

_ONE_VALUE = (Param("value", ANYTHING),)
_ONLY_UNDER = {"vecscope": "`with`", "strict_vecscope": "`with`", "range": "`for`"}
# Some ops are also real functions and classes, which work outside a kernel too.
_OPS_BY_VALUE = {id(VALUES[name]): op for name, op in OPS.items() if name in VALUES}


def op_of(callee: Operand) -> Op | None:
    return callee if isinstance(callee, Op) else _OPS_BY_VALUE.get(id(callee))


@expression(ast.Call)
def _call(frame: Frame, node: ast.Call) -> Operand:
    callee, first = frame.evaluate(node.func), len(frame.emitter.nodes)
    op = op_of(callee)
    arguments = evaluate_arguments(frame, node)
    if fault := uncallable(frame, callee, node):
        return frame.report(fault)
    if arguments is None or callee is UNKNOWN:
        return UNKNOWN
    if op is OPS["tpl"]:
        return _from_template(frame, node, arguments)
    if op is not None:
        result = apply(frame, op, node, arguments)
        if op.name == "constexpr" and not isinstance(result, tuple) and is_harmless(frame.emitter.nodes[first:]):
            del frame.emitter.nodes[first:]
        return result
    if isinstance(callee, BoundMethod):
        assert isinstance(node.func, ast.Attribute)
        return apply(frame, METHODS[callee.name], node, [Argument(node.func.value, callee.receiver), *arguments])
    if isinstance(callee, Procedure):
        return invoke(frame, callee, node, arguments)
    if isinstance(callee, Macro):
        return expand(frame, callee, [argument.operand for argument in arguments], frame.span(node))
    assert isinstance(callee, ScalarType | Builtin)
    return _call_on_scalars(frame, callee, node, arguments)


def _call_on_scalars(
    frame: Frame, callee: ScalarType | Builtin, node: ast.Call, arguments: Sequence[Argument]
) -> Operand:
    name, operands, span = callee.name, [argument.operand for argument in arguments], frame.span(node)
    if name in ("min", "max") and operands and not node.keywords:
        return extreme(frame, name, operands, span)
    found = match(_ONE_VALUE, arguments)
    if found.stray or found.missing:
        return UNKNOWN if is_half_typed(arguments) else frame.report(mismatch(frame, name, node, _ONE_VALUE, found))
    try:
        if isinstance(callee, ScalarType):
            return explicit_cast(frame.emitter, as_run_time(operands[0], span), callee, span)
        return BUILT_INS[name](frame, operands[0], span)
    except SemanticError as error:
        return frame.refuse(error, arguments[0].node)


def uncallable(frame: Frame, callee: Operand, node: ast.Call) -> Diagnostic | None:
    if callee is UNKNOWN and not _is_host_library(frame, node.func):
        return None
    op = op_of(callee)
    name = op.name if op else callee.name if isinstance(callee, Builtin) else ""
    if name in _ONLY_UNDER:
        message = f"`{name}` can stand only directly under {_ONLY_UNDER[name]}"
    elif op or name in BUILT_INS or isinstance(callee, ScalarType | Procedure | Macro):
        return None
    elif isinstance(callee, BoundMethod):
        if isinstance(node.func, ast.Attribute):
            return None
        message = f"call `{callee.name}` directly on its value"
    elif isinstance(callee, Builtin):
        message = f"a kernel cannot call `{name}`; of Python's built-ins it has {', '.join(BUILT_INS)} and range"
    elif isinstance(callee, KernelDefinition) or values_in(callee) or isinstance(callee, str | tuple | None):
        message = f"{describe(callee)} cannot be called"
    else:
        message = (
            f"a kernel cannot call `{ast.unparse(node.func)[:60]}`; it calls `pto` and `@pto.inline_proc` functions"
        )
    return Diagnostic("not-callable", message, frame.span(node.func))


def _is_host_library(frame: Frame, callee: ast.expr) -> bool:
    """Whether it is a member of a module such as numpy, of which nothing is known but that it holds no procedure."""
    name = root_name(callee)
    module = None if name is None or name in frame.outline.locals else frame.source.namespace.lookup(name)
    return isinstance(module, Namespace) and not module.may_hold_procedures()


def _from_template(frame: Frame, node: ast.Call, arguments: Sequence[Argument]) -> Operand:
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
    choices = definition.templates[slot]
    if selected is not None and selected not in choices:
        return frame.error("template-slot", f"the slot {slot!r} has no call for the op {selected!r}", node.args[0])
    name = (choices[selected] if selected else None) or ""
    if name in DTYPES and len(arguments) == 2:
        return explicit_cast(frame.emitter, arguments[1].operand, DTYPES[name], frame.span(node))
    op = OPS.get(name)
    return UNKNOWN if op is None or op.name in (*_ONLY_UNDER, "tpl") else apply(frame, op, node, arguments[1:])
