"""Signature help for ops, procedures and the kernel decorators."""

from collections.abc import Sequence

import tilelang_dsl
from vpto_frontend.decorators import KEYWORDS
from vpto_frontend.definitions import DECORATORS, Procedure, Unit
from vpto_frontend.ops import parameter_text, signature
from vpto_lsp.ide.model import Cursor, Signature, SignatureHelp
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support import display
from vpto_lsp.ide.support.completion_context import completion_context
from vpto_lsp.ide.support.cursor_context import Bracket
from vpto_lsp.ide.support.overloads import OverloadCandidate


def signature_help(ide: Ide, cursor: Cursor) -> SignatureHelp | None:
    context = completion_context(ide, cursor)
    if context is None or (call := context.syntax.call) is None:
        return None
    if candidates := context.candidates:
        # Keep the table's order, so that the list stays stable while the user types.
        best = min(range(len(candidates)), key=lambda index: candidates[index].penalty)
        return SignatureHelp([_op_signature(one) for one in candidates], best)
    if isinstance(callee := context.resolve(call.callee), Procedure):
        return SignatureHelp([_procedure_signature(callee, call)], 0)
    if unit := context.decorated_unit(call):
        return SignatureHelp([_decorator_signature(unit, call)], 0)
    return None


def _op_signature(candidate: OverloadCandidate) -> Signature:
    call = candidate.call
    return Signature(
        signature(call.op, call.overload._replace(params=candidate.params), call),
        [(parameter_text(param, call), param.doc) for param in candidate.params],
        display.op_summary(call.op),
        _index([param.name for param in candidate.params], candidate.current.name if candidate.current else None),
    )


def _procedure_signature(procedure: Procedure, call: Bracket) -> Signature:
    parameters = display.procedure_parameters(procedure)
    active = _index(list(parameters), call.keyword) if call.keyword else call.current
    labels = [(label, "") for label in parameters.values()]
    return Signature(display.procedure_signature(procedure), labels, display.summary_of(procedure), active)


def _decorator_signature(unit: Unit, call: Bracket) -> Signature:
    options = [(f"{name}={default!r}", display.DECORATOR_OPTIONS[name]) for name, default in KEYWORDS[unit].items()]
    label = f"{DECORATORS[unit]}(*, {', '.join(text for text, _ in options)})"
    summary = display.summary_of(getattr(tilelang_dsl, DECORATORS[unit]))
    return Signature(label, options, summary, _index(list(KEYWORDS[unit]), call.keyword))


def _index(names: Sequence[str], name: str | None) -> int | None:
    return names.index(name) if name in names else None
