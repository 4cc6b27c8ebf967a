"""Signature help, for ops, procedures and the decorators."""

from __future__ import annotations

from collections.abc import Sequence

import tilelang_dsl
from vpto_frontend.decorators import KEYWORDS
from vpto_frontend.definitions import DECORATORS, Procedure, Unit
from vpto_frontend.ops import parameter_text, signature
from vpto_lsp.ide.model import Cursor, Signature, SignatureHelp
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.completion_context import draft_at
from vpto_lsp.ide.support.cursor_context import Bracket
from vpto_lsp.ide.support.display import (
    DECORATOR_OPTIONS,
    op_summary,
    procedure_parameters,
    procedure_signature,
    summary_of,
)
from vpto_lsp.ide.support.overloads import Binding


def signatures(ide: Ide, cursor: Cursor) -> SignatureHelp | None:
    draft = draft_at(ide, cursor)
    if draft is None or (call := draft.site.call) is None:
        return None
    if bindings := draft.bindings:
        # In the table's order, so that the list does not jump about while the author types.
        likeliest = min(range(len(bindings)), key=lambda index: bindings[index].unlikeliness)
        return SignatureHelp([_of_op(one) for one in bindings], likeliest)
    if isinstance(callee := draft.static(call.callee), Procedure):
        return SignatureHelp([_of_procedure(callee, call)], 0)
    if unit := draft.decorator_unit(call):
        return SignatureHelp([_of_decorator(unit, call)], 0)
    return None


def _of_op(binding: Binding) -> Signature:
    call = binding.call
    return Signature(
        signature(call.op, call.overload._replace(params=binding.params), call),
        [(parameter_text(param, call), param.doc) for param in binding.params],
        op_summary(call.op),
        _index([param.name for param in binding.params], binding.current.name if binding.current else None),
    )


def _of_procedure(procedure: Procedure, call: Bracket) -> Signature:
    parameters = procedure_parameters(procedure)
    active = _index(list(parameters), call.keyword) if call.keyword else call.current
    labels = [(label, "") for label in parameters.values()]
    return Signature(procedure_signature(procedure), labels, summary_of(procedure), active)


def _of_decorator(unit: Unit, call: Bracket) -> Signature:
    options = [(f"{name}={default!r}", DECORATOR_OPTIONS[name]) for name, default in KEYWORDS[unit].items()]
    label = f"{DECORATORS[unit]}(*, {', '.join(text for text, _ in options)})"
    summary = summary_of(getattr(tilelang_dsl, DECORATORS[unit]))
    return Signature(label, options, summary, _index(list(KEYWORDS[unit]), call.keyword))


def _index(names: Sequence[str], name: str | None) -> int | None:
    return names.index(name) if name in names else None
