"""Pairs synchronisation calls: `set_flag` and `wait_flag` on one event, `get_buf` and `rls_buf` on one buffer."""

import ast

from vpto_frontend.diagnostics import span_of
from vpto_frontend.ops import Call
from vpto_lsp.ide.model import Cursor, Location, Occurrence
from vpto_lsp.ide.state import Ide

_EVENT, _BUFFER = ("pipe_from", "pipe_to", "event"), ("buf_id",)
# For each op, the parameters that identify its event or buffer.
_KEY_PARAMETERS = {"set_flag": _EVENT, "wait_flag": _EVENT, "get_buf": _BUFFER, "rls_buf": _BUFFER}
_OPENERS = ("set_flag", "get_buf")


def paired_calls(ide: Ide, cursor: Cursor) -> list[Occurrence]:
    """Return the calls on the same event or buffer as the call at the cursor, in program order. Openers are writes."""
    function = ide.function_at(cursor)
    nodes = function.nodes_at(cursor.position) if function else []
    if not (function and len(nodes) > 1 and isinstance(nodes[1], ast.Call) and nodes[1].func is nodes[0]):
        return []
    model = ide.semantic_model(function)
    here = model.calls.get(nodes[1])
    if here is None or not (key := _key(here)):
        return []
    found = [
        Occurrence(location, call.op.name in _OPENERS)
        for source, node, call in model.info.resolved_calls
        if _key(call) == key
        if (location := ide.locate(span_of(node.func, source.anchor)))
    ]
    return list(dict.fromkeys(found)) if any(cursor.is_in(one.location) for one in found) else []


def _key(call: Call) -> list[object]:
    """Return the arguments that identify the call's event or buffer. For any other op there are none."""
    return [getattr(one, "known", one) for one in map(call.arguments.get, _KEY_PARAMETERS.get(call.op.name, ()))]


def counterpart(calls: list[Occurrence], cursor: Cursor) -> list[Location]:
    """Return the next closer for an opener, or the previous opener for a closer, wrapping around as a loop does."""
    at, here = next((at, one) for at, one in enumerate(calls) if cursor.is_in(one.location))
    rotated = calls[at + 1 :] + calls[:at]
    others = [one.location for one in rotated if one.writes != here.writes]
    return others[:1] if here.writes else others[-1:]
