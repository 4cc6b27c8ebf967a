"""Definitions, references and highlights: of variables, of flags, and of template slots."""

from __future__ import annotations

import ast

from tilelang_dsl._declarations.model import KernelDefinition
from tilelang_dsl._diagnostics.model import Span, span_of
from tilelang_dsl._syntax.trees import nodes_in
from vpto_lsp.ide.functions import Function
from vpto_lsp.ide.model import Cursor, Location, Occurrence
from vpto_lsp.ide.names import as_op, resolve
from vpto_lsp.ide.references import use_at, uses_of
from vpto_lsp.ide.state import Ide

# The op that signals, the op that waits for it, and the arguments that must agree.
_PAIRS = (
    ("set_flag", "wait_flag", ("pipe_from", "pipe_to", "event")),
    ("get_buf", "rls_buf", ("buf_id",)),
)


def definition(ide: Ide, cursor: Cursor) -> list[Location]:
    if flags := _flags(ide, cursor):
        at = next(index for index, one in enumerate(flags) if _holds(one.location, cursor))
        # A signal leads to the next wait, and a wait to the signal before it. A loop may wrap either around.
        ring = flags[at + 1 :] + flags[:at]
        return [one.location for one in (ring if flags[at].writes else ring[::-1]) if one.writes != flags[at].writes][
            :1
        ]
    if slots := _slots(ide, cursor):
        return [one.location for one in slots if one.writes]
    use = use_at(ide, cursor)
    if use is None:
        return []
    if isinstance(use.variable, Span):
        return [home] if (home := ide.locate(use.variable)) else []
    own = [one for one in uses_of(ide, use, everywhere=isinstance(use.mention.node, ast.keyword)) if one.mention.writes]
    earlier = [one for one in own if one.location < use.location and not _assigns_from(one.location, use.location)]
    return [one.location for one in ([use] if use.mention.writes else earlier[-1:] or own[:1])]


def references(ide: Ide, cursor: Cursor, with_declaration: bool) -> list[Location]:
    if special := _flags(ide, cursor) or _slots(ide, cursor):
        return sorted({one.location for one in special})
    use = use_at(ide, cursor)
    uses = uses_of(ide, use) if use else []
    first = next((one for one in uses if one.declares), None)
    return [one.location for one in uses if with_declaration or one is not first]


def highlights(ide: Ide, cursor: Cursor) -> list[Occurrence]:
    found = _flags(ide, cursor) or _slots(ide, cursor)
    if not found and (use := use_at(ide, cursor)):
        found = [Occurrence(one.location, one.mention.writes) for one in uses_of(ide, use, everywhere=False)]
    return sorted(one for one in found if one.location.path == cursor.path)


def _assigns_from(target: Location, use: Location) -> bool:
    """Whether this is the `x` on the left of `x = f(x)`."""
    return target.path == use.path and target.range.start.line == use.range.start.line


def _holds(location: Location, cursor: Cursor) -> bool:
    return location.path == cursor.path and location.range.holds(cursor.position)


def _flags(ide: Ide, cursor: Cursor) -> list[Occurrence]:
    """On the name of a call that signals or waits: all calls on the same flag, in the order that they run."""
    function = ide.function_at(cursor)
    if function is None:
        return []
    nodes = function.nodes_at(cursor.position)
    if len(nodes) < 2 or not isinstance(nodes[1], ast.Call) or nodes[1].func is not nodes[0]:
        return []
    knowledge = ide.knowledge(function)
    here = knowledge.calls.get(nodes[1])
    pair = next((pair for pair in _PAIRS if here and here.op.name in pair), None)
    if here is None or pair is None:
        return []

    def flag(arguments: dict[str, object]) -> list[object]:
        return [getattr(arguments.get(name), "known", arguments.get(name)) for name in pair[2]]

    found = [
        Occurrence(location, call.op.name == pair[0])
        for source, node, call in knowledge.findings.applications
        if call.op.name in pair and flag(call.arguments) == flag(here.arguments)
        if (location := ide.locate(span_of(node.func, source.anchor)))
    ]
    return list(dict.fromkeys(found)) if any(_holds(one.location, cursor) for one in found) else []


def _slots(ide: Ide, cursor: Cursor) -> list[Occurrence]:
    """On a slot's name: its entry in `templates`, and its uses."""
    function = ide.function_at(cursor)
    nodes = function.nodes_at(cursor.position) if function else []
    if not (function and nodes and isinstance(nodes[0], ast.Constant) and isinstance(slot := nodes[0].value, str)):
        return []
    kernel = ide.kernel_for(function)
    declaring = ide.function(kernel.definition) if kernel else None
    keys = [Occurrence(key, True) for name, key in slot_keys(ide, declaring) if name == slot] if declaring else []
    uses = [
        Occurrence(function.place.location(node.args[0]), False)
        for node in nodes_in(function.node)
        if isinstance(node, ast.Call) and node.args and getattr(node.args[0], "value", None) == slot
        if (op := as_op(resolve(node.func, function.source.namespace))) and op.name == "tpl"
    ]
    return keys + uses if any(_holds(one.location, cursor) for one in keys + uses) else []


def slot_keys(ide: Ide, function: Function) -> list[tuple[str, Location]]:
    """Where each slot is declared: in the decorator, or in the constant that it names."""
    if not isinstance(function.definition, KernelDefinition) or not function.definition.templates:
        return []
    calls = [one for one in function.node.decorator_list if isinstance(one, ast.Call)]
    written = next((keyword.value for call in calls for keyword in call.keywords if keyword.arg == "templates"), None)
    if written is None:
        return []
    trees: list[tuple[str, ast.AST]] = [(function.source.anchor, written)]
    for name in (node.id for node in nodes_in(written) if isinstance(node, ast.Name)):
        if (span := ide.module(function.path).binding(name)) and (chunk := ide.chunk(span.anchor)):
            trees += [(span.anchor, statement) for statement in chunk.body]
    keys = {
        key.value: ide.locate(span_of(key, anchor))
        for anchor, tree in reversed(trees)
        for node in reversed(nodes_in(tree))
        if isinstance(node, ast.Dict)
        for key in node.keys
        if isinstance(key, ast.Constant)
    }
    return [(slot, keys.get(slot) or function.place.location(written)) for slot in function.definition.templates]
