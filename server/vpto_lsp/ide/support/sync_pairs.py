"""Pairs synchronisation calls: `set_flag` and `wait_flag` on one event, `get_buf` and `rls_buf` on one buffer."""

import ast

from vpto_frontend.diagnostics import span_of
from vpto_frontend.hir import EventNumber, Value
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
    # An unrolled call has one entry for each iteration.
    here = [call for _, node, call in model.info.resolved_calls if node is nodes[1] and _key(call)]
    found = [
        Occurrence(location, call.op.name in _OPENERS)
        for source, node, call in model.info.resolved_calls
        if any(_may_match(call, one) for one in here)
        if (location := ide.locate(span_of(node.func, source.anchor)))
    ]
    return list(dict.fromkeys(found)) if any(cursor.is_in(one.location) for one in found) else []


def _key(call: Call) -> list[set[object]]:
    """Return the possible values of the arguments that identify an event or a buffer. Other ops have none."""
    arguments = map(call.arguments.get, _KEY_PARAMETERS.get(call.op.name, ()))
    return [_possible_values(one) for one in arguments]


def _possible_values(argument: object) -> set[object]:
    if isinstance(argument, EventNumber):
        return {f"EVENT_ID{number}" for number in argument.choices}
    return {getattr(argument, "known", argument) if isinstance(argument, Value | str) else None}


def _may_match(first: Call, second: Call) -> bool:
    keys = _key(first), _key(second)
    return len(keys[0]) == len(keys[1]) and not any(map(set.isdisjoint, *keys))


def counterpart(calls: list[Occurrence], cursor: Cursor) -> list[Location]:
    """Return the next closer for an opener, or the previous opener for a closer, wrapping around as a loop does."""
    at, here = next((at, one) for at, one in enumerate(calls) if cursor.is_in(one.location))
    rotated = calls[at + 1 :] + calls[:at]
    others = [one.location for one in rotated if one.writes != here.writes]
    return others[:1] if here.writes else others[-1:]
