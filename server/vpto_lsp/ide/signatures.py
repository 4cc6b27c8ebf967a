"""Signature help, for ops, procedures and the decorators."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from tilelang_dsl._declarations.declare import DECORATORS, KEYWORDS
from tilelang_dsl._declarations.model import Procedure, Unit
from tilelang_dsl._ops.schema import parameter_text
from vpto_lsp.ide.binding import Binding
from vpto_lsp.ide.draft import draft_at
from vpto_lsp.ide.model import Cursor, Signature, Signatures
from vpto_lsp.ide.site import Bracket
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.wording import DECORATOR_OPTIONS, op_summary, summary_of


def signatures(ide: Ide, cursor: Cursor) -> Signatures | None:
    draft = draft_at(ide, cursor)
    if draft is None or (call := draft.site.call) is None:
        return None
    if draft.bindings:
        # In the table's order, so that the list does not jump about while the author types.
        forms = draft.bindings[0].call.op.forms
        ordered = sorted(draft.bindings, key=lambda one: [form is one.call.form for form in forms].index(True))
        active = [one is draft.bindings[0] for one in ordered].index(True)
        return Signatures([_of_op(one) for one in ordered], active)
    if isinstance(callee := draft.static(call.callee), Procedure):
        return Signatures([_of_procedure(callee, call)], 0)
    if unit := draft.decorator_unit(call):
        return Signatures([_of_decorator(unit, call)], 0)
    return None


def procedure_parameters(procedure: Procedure) -> dict[str, str]:
    """Each as it is declared, by name."""
    declared = procedure.source.node.args
    defaults = [None] * (len(declared.args) - len(declared.defaults)) + declared.defaults[-len(declared.args) :]
    return {
        node.arg: ast.unparse(node) + (f" = {ast.unparse(default)}" if default else "")
        for node, default in zip(declared.args, defaults, strict=False)
    }


def _of_op(binding: Binding) -> Signature:
    call = binding.call
    results = ", ".join(kind.text(call) for kind in call.form.returns)
    return Signature(
        call.op.name,
        [(parameter_text(param, call), param.doc) for param in binding.params],
        f"({results})" if len(call.form.returns) > 1 else results,
        op_summary(call.op),
        _index([param.name for param in binding.params], binding.current.name if binding.current else None),
    )


def _of_procedure(procedure: Procedure, call: Bracket) -> Signature:
    parameters = procedure_parameters(procedure)
    active = _index(list(parameters), call.keyword) if call.keyword else call.current
    labels = [(label, "") for label in parameters.values()]
    return Signature(procedure.source.node.name, labels, "", summary_of(procedure), active)


def _of_decorator(unit: Unit, call: Bracket) -> Signature:
    options = [(f"{name}={default!r}", DECORATOR_OPTIONS[name]) for name, default in KEYWORDS[unit].items()]
    summary = f"Declare a {unit} kernel."
    return Signature(DECORATORS[unit], options, "", summary, _index(list(KEYWORDS[unit]), call.keyword))


def _index(names: Sequence[str], name: str | None) -> int | None:
    return names.index(name) if name in names else None
