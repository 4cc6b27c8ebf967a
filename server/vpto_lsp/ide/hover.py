"""Hover: what an expression is, what its op does, and the VPTO that it became."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator

from tilelang_dsl._declarations.declare import DECORATORS
from tilelang_dsl._declarations.model import KernelDefinition, Procedure
from tilelang_dsl._declarations.signatures import op_name
from tilelang_dsl._diagnostics.model import Located, span_of
from tilelang_dsl._ops.schema import Op, parameter_text, signature
from tilelang_dsl._semantic.values import Operand, Value
from vpto_lsp.ide.functions import Function, Knowledge
from vpto_lsp.ide.listing import Listing
from vpto_lsp.ide.model import Block, Cursor, Hover
from vpto_lsp.ide.names import as_op, local_names, resolve
from vpto_lsp.ide.preview import memory_of
from vpto_lsp.ide.run import lanes_in_last_run
from vpto_lsp.ide.signatures import procedure_parameters
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.wording import DECORATOR_OPTIONS, declaration, facts, op_summary, short_op, summary_of
from vpto_lsp.workspace.kernels import Kernel

_MOST_LINES = 8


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
    subject = parent if isinstance(parent, ast.Call) and node is parent.func else node
    blocks = list(_Subject(function, knowledge).describe(subject, parent, in_body=nodes[-1] in function.node.body))
    if not blocks:
        return None
    if kernel and subject in knowledge.operands:
        blocks += lanes_in_last_run(ide, kernel, knowledge.operands[subject][-1])
        blocks += _became(function, knowledge, kernel, subject)
        blocks.append(Block(f"Instance: `{kernel.label(kernel.shown().instance)}`" + _through(function, kernel)))
    return Hover(function.place.name_range(node), blocks)


class _Subject:
    def __init__(self, function: Function, knowledge: Knowledge) -> None:
        self._function = function
        self._knowledge = knowledge

    def describe(self, node: Located, parent: Located | None, *, in_body: bool) -> Iterator[Block]:
        if isinstance(node, ast.keyword):
            yield from self._keyword(node, parent)
            return
        named = node.func if isinstance(node, ast.Call) else node
        shadowing = local_names(self._function.node) if in_body else ()
        static = resolve(named, self._function.source.namespace, shadowing)
        operands = self._knowledge.operands.get(node, [])
        if node in self._knowledge.calls:
            call = self._knowledge.calls[node]
            yield Block(f"def {signature(call.op, call.form, call)}", "python")
            yield Block(op_summary(call.op))
            yield from _values(
                "", [one for one in operands if one is not None and not (call.form.returns and _is_plain(one))]
            )
            yield from (Block(text) for operand in operands[:1] if (text := facts(operand)))
        elif (op := as_op(static)) and (in_body or isinstance(node, ast.Call)):
            yield from _op(op)
        elif isinstance(static, Procedure):
            yield from _procedure(static)
            yield from _values("", operands if isinstance(node, ast.Call) else [])
        else:
            name = node.arg if isinstance(node, ast.arg) else ast.unparse(node) if _is_dotted(node) else ""
            operands = operands or [static]
            yield from _values(name, operands)
            yield from (Block(text) for text in (facts(operands[0]), summary_of(static)) if text)

    def _keyword(self, node: ast.keyword, parent: Located | None) -> Iterator[Block]:
        if call := self._knowledge.calls.get(parent) if parent else None:
            for param in call.form.params:
                if node.arg in (param.name, *param.aliases):
                    yield Block(parameter_text(param, call), "python")
                    yield from [Block(param.doc)] if param.doc else []
        elif parent in self._function.node.decorator_list and node.arg in DECORATOR_OPTIONS:
            yield Block(DECORATOR_OPTIONS[node.arg])


def _is_index(node: ast.AST, parent: ast.AST) -> bool:
    return isinstance(node, ast.Slice) or (isinstance(node, ast.Tuple) and isinstance(parent, ast.Subscript))


def _is_dotted(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) or (isinstance(node, ast.Attribute) and _is_dotted(node.value))


def _is_plain(operand: Operand) -> bool:
    """Whether its type is all that there is to say of it."""
    members = operand if isinstance(operand, tuple) else (operand,)
    return all(isinstance(one, Value) and one.known is None for one in members)


def _values(name: str, operands: list[Operand]) -> Iterator[Block]:
    lines = [line for line in dict.fromkeys(declaration(name, operand) for operand in operands) if line]
    if lines:
        yield Block(_clipped(lines), "python")


def _op(op: Op) -> Iterator[Block]:
    yield Block(_clipped([f"def {signature(op, form)}" for form in op.forms]), "python")
    yield Block(op_summary(op))


def _procedure(procedure: Procedure) -> Iterator[Block]:
    parameters = ", ".join(procedure_parameters(procedure).values())
    yield Block(f"@inline_proc\ndef {procedure.source.node.name}({parameters})", "python")
    if summary := summary_of(procedure):
        yield Block(summary)


def _became(function: Function, knowledge: Knowledge, kernel: Kernel, node: Located) -> list[Block]:
    """The ops of the expression itself; for a name, those of the expression that gave it its value."""
    operand = knowledge.operands[node][0]
    by_name = isinstance(node, ast.Name) and isinstance(operand, Value)
    span = operand.span if by_name and isinstance(operand, Value) else span_of(node, function.source.anchor)
    listing = Listing.of(kernel.shown())
    lines = [short_op(line) for line in listing.lines_of(span)] if listing else []
    return [Block(_clipped(lines), "mlir")] if lines else []


def _through(function: Function, kernel: Kernel) -> str:
    return "" if kernel.definition is function.definition else f", as `{kernel.name}` calls it"


def _kernel(ide: Ide, kernel: Kernel) -> Iterator[Block]:
    definition: KernelDefinition = kernel.definition
    ops = ", ".join(f'"{op_name(op)}"' for op in definition.ops or ())
    yield Block(f"@{DECORATORS[definition.unit]}({ops})\ndef {kernel.name}", "python")
    if summary := ast.get_docstring(definition.source.node):
        yield Block(summary.split("\n\n")[0])
    shown = kernel.shown()
    label = kernel.label(shown.instance)
    others = [text for text in map(kernel.label, kernel.instances()) if text != label]
    yield Block(f"Instance: `{label}`" + (". Also checked:" if others else ""))
    if others:
        yield Block(_clipped(others), "text")
    for memory in memory_of(ide, shown):
        share = f"{memory.used:,} of {memory.capacity:,} bytes ({memory.used / memory.capacity:.0%})"
        yield Block(f"{memory.space}: {share}, in {len(memory.tiles)} tile{'s' * (len(memory.tiles) != 1)}.")
    if listing := Listing.of(shown):
        counts = Counter(listing.op_names())
        yield Block("Ops: " + (", ".join(f"{count} `{name}`" for name, count in counts.most_common()) or "none") + ".")


def _clipped(lines: list[str]) -> str:
    more = len(lines) - _MOST_LINES
    return "\n".join([*lines[:_MOST_LINES], f"... and {more} more"] if more > 1 else lines)
