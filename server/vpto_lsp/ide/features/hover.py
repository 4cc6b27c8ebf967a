"""Hover: what an expression is, what its op does, and the VPTO that it became."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator
from enum import Enum

from vpto_frontend.analysis import SemanticKernel, op_of
from vpto_frontend.definitions import DECORATORS, Absent, Procedure, op_name
from vpto_frontend.diagnostics import Located, span_of
from vpto_frontend.hir import Instruction, Operand, Value, walk
from vpto_frontend.language import ScalarType
from vpto_frontend.ops import Call, Op, Overload, parameter_text, signature
from vpto_lsp.ide.features.ir_preview import memory_of
from vpto_lsp.ide.features.run import lanes_in_last_run
from vpto_lsp.ide.functions import Function, Knowledge
from vpto_lsp.ide.model import Cursor, Hover, MarkupBlock
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.display import (
    DECORATOR_OPTIONS,
    declaration,
    facts,
    op_summary,
    procedure_parameters,
    procedure_signature,
    short_op,
    summary_of,
)
from vpto_lsp.ide.support.ir_index import Listing
from vpto_lsp.ide.support.name_resolution import local_names, resolve
from vpto_lsp.ide.support.template_slots import slot_at
from vpto_lsp.workspace.kernels import Kernel

_MOST_LINES = 8
_WIDEST_SIGNATURE = 100


def hover(ide: Ide, cursor: Cursor) -> Hover | None:
    function = ide.function_at(cursor)
    if function is None:
        return None
    kernel = ide.kernel_for(function)
    if function.name_range.holds(cursor.position):
        if isinstance(function.definition, Procedure):
            return Hover(function.name_range, list(_procedure(function.definition)))
        return Hover(function.name_range, list(_kernel(ide, kernel))) if kernel else None
    nodes = function.nodes_at(cursor.position)
    # The colon and the comma of `tile[row, column:]` stand for the whole.
    while len(nodes) > 1 and _is_index(nodes[0], nodes[1]):
        del nodes[0]
    if not nodes or not isinstance(nodes[0], ast.expr | ast.arg | ast.keyword):
        return None
    node, parent = nodes[0], nodes[1] if len(nodes) > 1 else None
    knowledge = ide.knowledge(function)
    if isinstance(node, ast.keyword):
        blocks = list(_keyword(function, knowledge, node, parent))
    elif kernel and (slot := slot_at(ide, cursor)):
        blocks = _slot(kernel, slot.name)
    else:
        subject = parent if isinstance(parent, ast.Call) and node is parent.func else node
        in_body = nodes[-1] in function.node.body
        named = subject.func if isinstance(subject, ast.Call) else subject
        static = resolve(named, function.source.namespace, local_names(function.node) if in_body else ())
        blocks = list(_expression(knowledge, subject, static, in_body=in_body))
        # What a module holds is the same on every instance.
        varies = isinstance(subject, ast.Call) or isinstance(static, Absent)
        if blocks and kernel and varies and subject in knowledge.operands:
            blocks += _on_instance(ide, function, kernel, subject, knowledge.operands[subject])
    return Hover(function.place.name_range(node), blocks) if blocks else None


def _expression(knowledge: Knowledge, node: Located, static: object, *, in_body: bool) -> Iterator[MarkupBlock]:
    """`static` is what it names, or what it calls, if that is no local."""
    operands = knowledge.operands.get(node, [])
    results = [one for one in operands if one is not None] if isinstance(node, ast.Call) else []
    if call := knowledge.calls.get(node):
        yield MarkupBlock(_definition(call.op, call.overload, call), "python")
        yield MarkupBlock(op_summary(call.op))
        yield from _values("", [one for one in results if not (call.overload.returns and _is_plain(one))])
        yield from _paragraphs(*map(facts, results[:1]))
    elif (op := op_of(static)) and (in_body or isinstance(node, ast.Call)):
        yield MarkupBlock("\n".join(_definition(op, overload) for overload in op.overloads), "python")
        yield MarkupBlock(op_summary(op))
    elif isinstance(static, Procedure):
        yield from _procedure(static)
        yield from _values("", results)
    else:
        operands = operands or [static]
        yield from _values(_name(node, static), operands)
        summary = summary_of(type(static) if isinstance(static, Enum) and not isinstance(static, Absent) else static)
        yield from _paragraphs(facts(operands[0]), summary)


def _name(node: Located, static: object) -> str:
    """Empty where it would only repeat the value, as in `pto.f32 = f32`."""
    if isinstance(node, ast.arg):
        return node.arg
    name = ast.unparse(node) if _is_dotted(node) else ""
    return "" if isinstance(static, Enum | ScalarType) and name.rpartition(".")[2] == static.name else name


def _keyword(
    function: Function, knowledge: Knowledge, node: ast.keyword, parent: Located | None
) -> Iterator[MarkupBlock]:
    if parent in function.node.decorator_list and node.arg in DECORATOR_OPTIONS:
        yield MarkupBlock(DECORATOR_OPTIONS[node.arg])
    elif not isinstance(parent, ast.Call):
        return
    elif isinstance(callee := resolve(parent.func, function.source.namespace), Procedure):
        yield from (
            MarkupBlock(text, "python") for name, text in procedure_parameters(callee).items() if name == node.arg
        )
    elif call := knowledge.calls.get(parent):
        for param in call.overload.params:
            if node.arg in (param.name, *param.aliases):
                yield MarkupBlock(parameter_text(param, call), "python")
                yield from _paragraphs(param.doc)


def _slot(kernel: Kernel, name: str) -> list[MarkupBlock]:
    calls = (kernel.definition.templates or {}).get(name, {})
    lines = [f"{op}: {call}" for op, call in calls.items() if call]
    return (
        [MarkupBlock("A template slot. For each op, it calls:"), MarkupBlock(_clipped(lines), "text")] if lines else []
    )


def _is_index(node: ast.AST, parent: ast.AST) -> bool:
    return isinstance(node, ast.Slice) or (isinstance(node, ast.Tuple) and isinstance(parent, ast.Subscript))


def _is_dotted(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) or (isinstance(node, ast.Attribute) and _is_dotted(node.value))


def _is_plain(operand: Operand) -> bool:
    """Whether its type is all that there is to say of it."""
    members = operand if isinstance(operand, tuple) else (operand,)
    return all(isinstance(one, Value) and one.known is None for one in members)


def _values(name: str, operands: list[Operand]) -> Iterator[MarkupBlock]:
    lines = [line for line in dict.fromkeys(declaration(name, operand) for operand in operands) if line]
    if lines:
        yield MarkupBlock(_clipped(lines), "python")


def _paragraphs(*texts: str) -> list[MarkupBlock]:
    return [MarkupBlock(text) for text in texts if text]


def _definition(op: Op, overload: Overload, call: Call | None = None) -> str:
    """A long one has a line for each parameter."""
    text = f"def {signature(op, overload, call)}"
    if len(text) <= _WIDEST_SIGNATURE:
        return text
    parts = [parameter_text(param, call) for param in overload.params]
    if (
        first_keyword := next((at for at, param in enumerate(overload.params) if param.keyword_only), None)
    ) is not None:
        parts.insert(first_keyword, "*")
    return text.replace(", ".join(parts), "".join(f"\n    {part}," for part in parts) + "\n", 1)


def _procedure(procedure: Procedure) -> Iterator[MarkupBlock]:
    yield MarkupBlock(f"@inline_proc\ndef {procedure_signature(procedure)}", "python")
    yield from _paragraphs(summary_of(procedure))


def _on_instance(
    ide: Ide, function: Function, kernel: Kernel, node: Located, operands: list[Operand]
) -> Iterator[MarkupBlock]:
    yield from lanes_in_last_run(ide, kernel, operands[-1])
    if lines := _became(function, kernel, node, operands[0]):
        yield MarkupBlock(_clipped([short_op(line) for line in lines]), "mlir")
    through = "" if kernel.definition is function.definition else f", as `{kernel.name}` calls it"
    yield MarkupBlock(f"Instance: `{kernel.label(kernel.shown().instance)}`{through}")


def _became(function: Function, kernel: Kernel, node: Located, operand: Operand) -> list[str]:
    """The IR of the expression itself; for a name, that of the expression that gave it its value."""
    listing = Listing.of(kernel.shown())
    if listing is None:
        return []
    if isinstance(node, ast.Name) and isinstance(operand, Value):
        # One expression may give several values, and the casts of their later uses have its range too.
        return listing.lines_of(operand.span, _maker(kernel.shown().semantic, operand))
    return listing.lines_of(span_of(node, function.source.anchor))


def _maker(kernel: SemanticKernel, value: Value) -> str | None:
    """The instruction whose result it is, if it is one's."""
    nodes = (node for one in (kernel.entry, *kernel.procedures) if one for node in walk(one.body.nodes))
    return next((node.name for node in nodes if isinstance(node, Instruction) and value in node.results), None)


def _kernel(ide: Ide, kernel: Kernel) -> Iterator[MarkupBlock]:
    definition, shown = kernel.definition, kernel.shown()
    ops = ", ".join(f'"{op_name(op)}"' for op in definition.ops or ())
    yield MarkupBlock(f"@{DECORATORS[definition.unit]}({ops})\ndef {kernel.name}", "python")
    yield from _paragraphs(summary_of(definition))
    label = kernel.label(shown.instance)
    others = [text for text in map(kernel.label, kernel.instances()) if text != label]
    yield MarkupBlock(f"Instance: `{label}`" + (". Also checked:" if others else ""))
    if others:
        yield MarkupBlock(_clipped(others), "text")
    for memory in memory_of(ide, shown):
        share = f"{memory.used:,} of {memory.capacity:,} bytes ({memory.used / memory.capacity:.0%})"
        yield MarkupBlock(f"{memory.space}: {share}, in {len(memory.tiles)} tile{'s' * (len(memory.tiles) != 1)}.")
    if listing := Listing.of(shown):
        counts = Counter(listing.op_names())
        yield MarkupBlock(
            "Ops: " + (", ".join(f"{count} `{name}`" for name, count in counts.most_common()) or "none") + "."
        )


def _clipped(lines: list[str]) -> str:
    more = len(lines) - _MOST_LINES
    return "\n".join([*lines[:_MOST_LINES], f"... and {more} more"] if more > 1 else lines)
