"""Template slots: their entries in `templates`, and their uses in `pto.tpl`."""

import ast
from typing import NamedTuple

from vpto_frontend.analysis import op_of
from vpto_frontend.definitions import KernelDefinition
from vpto_frontend.diagnostics import span_of
from vpto_frontend.ops import OPS
from vpto_frontend.syntax import nodes_in
from vpto_lsp.ide.functions import SourceFunction
from vpto_lsp.ide.model import Cursor, Location
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.name_resolution import resolve


class TemplateSlot(NamedTuple):
    name: str
    keys: list[Location]
    uses: list[Location]


def slot_at(ide: Ide, cursor: Cursor) -> TemplateSlot | None:
    """Return the slot whose name is the string literal at the cursor."""
    function = ide.function_at(cursor)
    nodes = function.nodes_at(cursor.position) if function else []
    if not (function and nodes and isinstance(nodes[0], ast.Constant) and isinstance(name := nodes[0].value, str)):
        return None
    kernel = ide.kernel_for(function)
    declaring = ide.function(kernel.definition) if kernel else None
    keys = [key for slot, key in slot_keys(ide, declaring) if slot == name] if declaring else []
    uses = [
        function.locator.location(node.args[0])
        for node in nodes_in(function.node)
        if isinstance(node, ast.Call) and node.args and getattr(node.args[0], "value", None) == name
        if op_of(resolve(node.func, function.source.namespace)) is OPS["tpl"]
    ]
    return TemplateSlot(name, keys, uses) if any(map(cursor.is_in, keys + uses)) else None


def slot_keys(ide: Ide, function: SourceFunction) -> list[tuple[str, Location]]:
    """Return each slot and its declaration, which is in the decorator or in a constant that the decorator names."""
    if not isinstance(function.definition, KernelDefinition) or not function.definition.templates:
        return []
    calls = [one for one in function.node.decorator_list if isinstance(one, ast.Call)]
    templates = next((keyword.value for call in calls for keyword in call.keywords if keyword.arg == "templates"), None)
    if templates is None:
        return []
    trees: list[tuple[str, ast.AST]] = [(function.source.anchor, templates)]
    for name in (node.id for node in nodes_in(templates) if isinstance(node, ast.Name)):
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
    return [(slot, keys.get(slot) or function.locator.location(templates)) for slot in function.definition.templates]
