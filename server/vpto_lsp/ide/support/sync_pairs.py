"""Pairs synchronisation calls: `set_flag` and `wait_flag` on one event, `get_buf` and `rls_buf` on one buffer, and the
two ends of a signal between the sections of a mixed kernel.
"""

import ast
from collections.abc import Sequence

from vpto_frontend.diagnostics import span_of
from vpto_frontend.hir import Bounds, EventNumber, Value, bounds
from vpto_frontend.language import Event
from vpto_frontend.ops import Call
from vpto_lsp.ide.model import Cursor, Location, Occurrence
from vpto_lsp.ide.state import Ide

_EVENT, _BUFFER = ("pipe_from", "pipe_to", "event"), ("buf_id",)
# For each op, the parameters that identify its event or buffer.
_KEY_PARAMETERS = {"set_flag": _EVENT, "wait_flag": _EVENT, "get_buf": _BUFFER, "rls_buf": _BUFFER}
_SIGNALS = ("set_intra_block", "wait_intra_core")
_OPENERS = ("set_flag", "get_buf", "set_intra_block")
# The cube core adds this to an event to address the second vector core.
_EVENTS_PER_CORE = 16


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
    if call.op.name in _SIGNALS and call.section:
        is_from_cube = (call.section == "cube") == (call.op.name in _OPENERS)
        return [{"from cube" if is_from_cube else "to cube"}, _possible_signals(call.arguments.get("event"))]
    arguments = map(call.arguments.get, _KEY_PARAMETERS.get(call.op.name, ()))
    key = [_possible_values(one) for one in arguments]
    # Each core has its own flags and buffers.
    return key and [{call.section}, *key]


def _possible_signals(event: object) -> set[object]:
    numbers: Sequence[int] = range(_EVENTS_PER_CORE)
    if isinstance(event, EventNumber):
        numbers = list(event.choices)
    elif isinstance(event, str):
        numbers = [list(Event).index(Event(event))]
    elif isinstance(event, Value) and isinstance(known := bounds.bounds_of(event), Bounds):
        low, high = known.possible
        numbers = range(int(low), int(high) + 1) if high - low < _EVENTS_PER_CORE else numbers
    return {number % _EVENTS_PER_CORE for number in numbers}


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
