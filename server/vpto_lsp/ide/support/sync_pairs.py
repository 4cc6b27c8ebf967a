"""The calls that signal and wait on one flag, or that take and release one buffer."""

from __future__ import annotations

import ast
from typing import NamedTuple

from vpto_frontend.diagnostics import span_of
from vpto_frontend.ops import Call
from vpto_lsp.ide.model import Cursor, Location, Occurrence
from vpto_lsp.ide.state import Ide


class _Pair(NamedTuple):
    opens: str
    closes: str
    # The arguments that must agree.
    identity: tuple[str, ...]

    def flag(self, call: Call) -> list[object]:
        return [getattr(argument, "known", argument) for argument in map(call.arguments.get, self.identity)]


_PAIRS = {
    name: pair
    for pair in (
        _Pair("set_flag", "wait_flag", ("pipe_from", "pipe_to", "event")),
        _Pair("get_buf", "rls_buf", ("buf_id",)),
    )
    for name in (pair.opens, pair.closes)
}


def flag_calls(ide: Ide, cursor: Cursor) -> list[Occurrence]:
    """On the name of such a call: all calls on the same flag, in the order that they run. Those that open it write."""
    function = ide.function_at(cursor)
    nodes = function.nodes_at(cursor.position) if function else []
    if not (function and len(nodes) > 1 and isinstance(nodes[1], ast.Call) and nodes[1].func is nodes[0]):
        return []
    knowledge = ide.knowledge(function)
    here = knowledge.calls.get(nodes[1])
    if here is None or (pair := _PAIRS.get(here.op.name)) is None:
        return []
    found = [
        Occurrence(location, call.op.name == pair.opens)
        for source, node, call in knowledge.info.resolved_calls
        if _PAIRS.get(call.op.name) is pair and pair.flag(call) == pair.flag(here)
        if (location := ide.locate(span_of(node.func, source.anchor)))
    ]
    return list(dict.fromkeys(found)) if any(cursor.is_in(one.location) for one in found) else []


def counterpart(calls: list[Occurrence], cursor: Cursor) -> list[Location]:
    """A signal leads to the next wait, and a wait to the signal before it. A loop may wrap either around."""
    at, here = next((at, one) for at, one in enumerate(calls) if cursor.is_in(one.location))
    ring = calls[at + 1 :] + calls[:at]
    others = [one.location for one in ring if one.writes != here.writes]
    return others[:1] if here.writes else others[-1:]
