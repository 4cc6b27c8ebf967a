"""Finds where a value that a kernel reads became unknown."""

import ast

from vpto_frontend.definitions import UNKNOWN, FunctionSource
from vpto_frontend.evaluation.sizes import export_value
from vpto_frontend.evaluation.unknown import GlobalName, Unknown, as_unknown, find_unknown
from vpto_frontend.evaluation.values import EvalNamespace, ModuleValue, Scope


def origin_of(source: FunctionSource, node: ast.expr) -> Unknown | None:
    """Return the unknown value in a non-local name, or in a chain of attributes and subscripts that starts with one."""
    scope = source.namespace
    if not isinstance(scope, Scope):
        return None
    value = _resolve(scope, node)
    return find_unknown(value) or (Unknown() if export_value(value) is UNKNOWN else None)


def _resolve(scope: Scope, node: ast.expr) -> object:
    if isinstance(node, ast.Name):
        value = scope.resolve(node.id)
        return value if scope.owner_of(node.id) else _through(value, GlobalName(scope.module.path, node.id))
    if not isinstance(node, ast.Attribute | ast.Subscript):
        return None
    owner = _resolve(scope, node.value)
    if as_unknown(owner):
        return owner
    if isinstance(node, ast.Subscript):
        try:
            return owner[ast.literal_eval(node.slice)] if isinstance(owner, tuple | list | dict) else None
        except (LookupError, TypeError, ValueError):
            return owner
    value = owner.get(node.attr) if isinstance(owner, EvalNamespace) else None
    if not isinstance(owner, ModuleValue):
        return value
    if value is UNKNOWN:
        return Unknown((owner.note,))
    return _through(value, GlobalName(owner.key, node.attr))


def _through(value: object, name: GlobalName) -> object:
    unknown = as_unknown(value)
    return unknown.bound_to(name) if unknown else value
