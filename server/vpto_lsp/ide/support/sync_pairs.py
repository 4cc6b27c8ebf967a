"""Pairs synchronisation calls: `set_flag` and `wait_flag` on one event, `get_buf` and `rls_buf` on one buffer."""

import ast
from typing import NamedTuple

from vpto_frontend.diagnostics import span_of
from vpto_frontend.ops import Call
from vpto_lsp.ide.model import Cursor, Location, Occurrence
from vpto_lsp.ide.state import Ide


class _SyncPair(NamedTuple):
    opener: str
    closer: str
    # The parameters that identify the event or buffer.
    key_parameters: tuple[str, ...]

    def key(self, call: Call) -> list[object]:
        return [getattr(argument, "known", argument) for argument in map(call.arguments.get, self.key_parameters)]


_PAIRS = {
    name: pair
    for pair in (
        _SyncPair("set_flag", "wait_flag", ("pipe_from", "pipe_to", "event")),
        _SyncPair("get_buf", "rls_buf", ("buf_id",)),
    )
    for name in (pair.opener, pair.closer)
}


def paired_calls(ide: Ide, cursor: Cursor) -> list[Occurrence]:
    """Return the calls on the same event or buffer as the call at the cursor, in program order. Openers are writes."""
    function = ide.function_at(cursor)
    nodes = function.nodes_at(cursor.position) if function else []
    if not (function and len(nodes) > 1 and isinstance(nodes[1], ast.Call) and nodes[1].func is nodes[0]):
        return []
    model = ide.semantic_model(function)
    here = model.calls.get(nodes[1])
    if here is None or (pair := _PAIRS.get(here.op.name)) is None:
        return []
    found = [
        Occurrence(location, call.op.name == pair.opener)
        for source, node, call in model.info.resolved_calls
        if _PAIRS.get(call.op.name) is pair and pair.key(call) == pair.key(here)
        if (location := ide.locate(span_of(node.func, source.anchor)))
    ]
    return list(dict.fromkeys(found)) if any(cursor.is_in(one.location) for one in found) else []


def counterpart(calls: list[Occurrence], cursor: Cursor) -> list[Location]:
    """Return the next closer for an opener, or the previous opener for a closer, wrapping around as a loop does."""
    at, here = next((at, one) for at, one in enumerate(calls) if cursor.is_in(one.location))
    rotated = calls[at + 1 :] + calls[:at]
    others = [one.location for one in rotated if one.writes != here.writes]
    return others[:1] if here.writes else others[-1:]
