"""Finds the errors that need no instance. The library raises these at decoration, and all others at lowering."""

import ast

from vpto_frontend.analysis.arguments import CallArgument, parameter_named, unknown_keyword
from vpto_frontend.analysis.calls import check_callable, op_of
from vpto_frontend.analysis.frame import Frame, is_supported
from vpto_frontend.analysis.loops import range_kind
from vpto_frontend.analysis.names import lookup_nonlocal
from vpto_frontend.analysis.op_calls import check_placement
from vpto_frontend.analysis.procedures import bind_arguments
from vpto_frontend.analysis.scopes import scope_call
from vpto_frontend.analysis.sections import inside, literal_unit
from vpto_frontend.analysis.summary import root_name
from vpto_frontend.analysis.unsupported import unsupported
from vpto_frontend.definitions import MISSING, UNKNOWN, Procedure
from vpto_frontend.ops import METHODS, OPS


def scan(frame: Frame, node: ast.AST) -> None:
    enclosed: list[ast.expr] = []
    inner: list[ast.AST] = []
    if isinstance(node, ast.expr | ast.stmt) and not is_supported(node) and not isinstance(node, ast.Slice):
        frame.report(unsupported(node, frame.span(node)))
    elif isinstance(node, ast.Call):
        _scan_call(frame, node)
        # Upstream checks keyword arguments only at lowering, and one of its template files relies on that to load.
        enclosed = node.args
    elif isinstance(node, ast.For):
        if not (isinstance(node.iter, ast.Call) and _is_unresolved(frame, node.iter)):
            range_kind(frame, node)
        enclosed, inner = getattr(node.iter, "args", []), [*node.body, *node.orelse]
    elif isinstance(node, ast.With):
        _scan_with(frame, node)
        enclosed = getattr(node.items[0].context_expr, "args", [])
    elif isinstance(node, ast.If | ast.IfExp):
        enclosed, inner = [node.test], [it for it in ast.iter_child_nodes(node) if it is not node.test]
    elif isinstance(node, ast.BoolOp):
        enclosed = node.values
    elif isinstance(node, ast.Assert):
        enclosed = [node.test, *filter(None, [node.msg])]
    elif isinstance(node, ast.JoinedStr):
        enclosed = [part.value for part in node.values if isinstance(part, ast.FormattedValue)]
    elif isinstance(node, ast.AnnAssign):
        inner = [node.value] if node.value else []
    elif not isinstance(node, ast.Name | ast.Constant):
        inner = [it for it in ast.iter_child_nodes(node) if isinstance(it, ast.expr | ast.stmt)]
    frame.enclosed += 1
    for child in enclosed:
        scan(frame, child)
    frame.enclosed -= 1
    for part in inner:
        scan(frame, part)


def _scan_with(frame: Frame, node: ast.With) -> None:
    opened = None if _is_unresolved(frame, node.items[0].context_expr) else scope_call(frame, node)
    section = frame.analysis.section if opened else UNKNOWN
    if opened and opened[1] == "section":
        section = literal_unit(opened[0])
    with inside(frame, section):
        for statement in node.body:
            scan(frame, statement)


def _is_unresolved(frame: Frame, node: ast.expr) -> bool:
    """Whether a callee cannot be resolved yet: it starts with a local, or a name that the module may bind later."""
    name = root_name(node.func if isinstance(node, ast.Call) else node)
    if name is None or name in frame.summary.locals:
        return True
    namespace = frame.source.namespace
    return lookup_nonlocal(namespace, name) is MISSING and (not frame.analysis.definition or namespace.may_bind(name))


def _scan_call(frame: Frame, node: ast.Call) -> None:
    if _is_unresolved(frame, node):
        if isinstance(node.func, ast.Attribute) and isinstance(node.func.value, ast.Name) and node.func.attr in METHODS:
            check_placement(frame, METHODS[node.func.attr], node)
        return
    callee = frame.evaluate(node.func)
    op = op_of(callee)
    if error := check_callable(frame, callee, node):
        frame.report(error)
    elif isinstance(callee, Procedure):
        if not any(isinstance(it, ast.Starred) for it in node.args) and all(it.arg for it in node.keywords):
            arguments = [CallArgument(it, None) for it in node.args]
            arguments += [CallArgument(it.value, None, it) for it in node.keywords]
            bind_arguments(frame, callee, node, arguments)
    elif op is not None and op is not OPS["tpl"] and check_placement(frame, op, node):
        params = [param for overload in op.overloads for param in overload.params]
        for keyword in node.keywords:
            if keyword.arg and parameter_named(params, keyword.arg) is None:
                frame.report(unknown_keyword(frame, op.name, keyword, [param.name for param in params]))
                break
