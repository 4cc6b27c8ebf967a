"""Hover: the type and value of an expression, the documentation of its op, and the VPTO generated for it."""

import ast
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import Enum

from vpto_frontend.analysis import SemanticKernel, op_of, root_name
from vpto_frontend.definitions import DECORATORS, Absent, Procedure, op_name
from vpto_frontend.diagnostics import Located, span_of
from vpto_frontend.hir import Instruction, Operand, Value, walk
from vpto_frontend.language import ScalarType
from vpto_frontend.ops import Call, Op, Overload, parameter_text, signature
from vpto_frontend.search import format_instance
from vpto_lsp.ide.features.ir_preview import memory_of
from vpto_lsp.ide.features.run import lanes_in_last_run
from vpto_lsp.ide.functions import SemanticModel, SourceFunction
from vpto_lsp.ide.model import Cursor, Hover, MarkupBlock
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support import display, option_docs
from vpto_lsp.ide.support.ir_index import IrIndex
from vpto_lsp.ide.support.ir_text import first_lines, short_op
from vpto_lsp.ide.support.name_resolution import local_names, resolve
from vpto_lsp.ide.support.overloads import parameter_for
from vpto_lsp.ide.support.template_slots import slot_at
from vpto_lsp.workspace.kernels import Kernel

_MAX_SIGNATURE_WIDTH = 100


def hover(ide: Ide, cursor: Cursor) -> Hover | None:
    function = ide.function_at(cursor)
    if function is None:
        return None
    kernel = ide.kernel_for(function)
    if function.name_range.contains(cursor.position):
        if isinstance(function.definition, Procedure):
            return Hover(function.name_range, list(_procedure(function.definition)))
        return Hover(function.name_range, list(_kernel(ide, kernel))) if kernel else None
    nodes = function.nodes_at(cursor.position)
    # On the colon or comma of `tile[row, column:]`, describe the whole subscript.
    while len(nodes) > 1 and _is_index(nodes[0], nodes[1]):
        del nodes[0]
    if not nodes or not isinstance(nodes[0], ast.expr | ast.arg | ast.keyword):
        return None
    node, parent = nodes[0], nodes[1] if len(nodes) > 1 else None
    model = ide.semantic_model(function)
    if isinstance(node, ast.keyword):
        blocks = list(_keyword(function, model, node, parent))
    elif kernel and (slot := slot_at(ide, cursor)):
        blocks = _slot(kernel, slot.name)
    else:
        subject = parent if isinstance(parent, ast.Call) and node is parent.func else node
        in_body = nodes[-1] in function.node.body
        named = subject.func if isinstance(subject, ast.Call) else subject
        resolved = resolve(named, function.source.namespace, local_names(function.node) if in_body else ())
        blocks = list(_expression(model, subject, resolved, in_body=in_body))
        blocks += _argument(function, model, nodes)
        # Module-level values do not depend on the instance.
        varies = isinstance(subject, ast.Call) or isinstance(resolved, Absent)
        if blocks and kernel and varies and subject in model.operands:
            blocks += _instance_details(ide, function, kernel, subject, model.operands[subject])
    return Hover(function.locator.name_range(node), blocks) if blocks else None


def _expression(model: SemanticModel, node: Located, resolved: object, *, in_body: bool) -> Iterator[MarkupBlock]:
    """Describe an expression. `resolved` is the non-local value that it names or calls, if any."""
    operands = model.operands.get(node, [])
    results = [one for one in operands if one is not None] if isinstance(node, ast.Call) else []
    if call := model.calls.get(node):
        yield MarkupBlock(_format_overload(call.op, call.overload, call), "python")
        yield MarkupBlock(display.op_summary(call.op))
        yield from option_docs.blocks(*option_docs.of_op(call.op))
        yield from _values("", [one for one in results if not (call.overload.returns and _has_only_type(one))])
        yield from _paragraphs(*map(display.hardware_details, results[:1]))
    elif (op := op_of(resolved)) and (in_body or isinstance(node, ast.Call)):
        yield MarkupBlock("\n".join(_format_overload(op, overload) for overload in op.overloads), "python")
        yield MarkupBlock(display.op_summary(op))
        yield from option_docs.blocks(*option_docs.of_op(op))
    elif isinstance(resolved, Procedure):
        yield from _procedure(resolved)
        yield from _values("", results)
    else:
        operands = operands or [resolved]
        yield from _values(_display_name(node, resolved), operands)
        documented = type(resolved) if isinstance(resolved, Enum) and not isinstance(resolved, Absent) else resolved
        yield from _paragraphs(display.hardware_details(operands[0]), display.summary_of(documented))
        if len(set(map(id, operands))) == 1 and isinstance(operands[0], Enum):
            yield from option_docs.blocks(*option_docs.of_member(operands[0]))


def _argument(function: SourceFunction, model: SemanticModel, nodes: Sequence[Located]) -> Iterator[MarkupBlock]:
    """Describe the first of `nodes` as an argument of an op: a string option's meaning, or its parameter's unit."""
    node, parent = nodes[0], next((one for one in nodes[1:] if isinstance(one, ast.Call)), None)
    if parent is None:
        return
    call = model.calls.get(parent)
    # A call with an error has no overload, but its options still have meanings.
    op = call.op if call else op_of(resolve(parent.func, function.source.namespace))
    if op and isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield from option_docs.blocks(*option_docs.of_string(op, node.value))
    elif call and isinstance(node, ast.expr) and node in parent.args:
        # Positions shift for a method, a template slot and an unpacked tuple.
        is_direct = op_of(resolve(parent.func, function.source.namespace)) is call.op
        if is_direct and not any(isinstance(argument, ast.Starred) for argument in parent.args):
            param = parameter_for(call.overload.params, parent.args.index(node), None)
            if param and param.doc:
                yield MarkupBlock(f"`{param.name}`: {param.doc}")


def _display_name(node: Located, resolved: object) -> str:
    """Return the name to show, or "" where it would only repeat the value, as in `pto.f32 = f32`."""
    if isinstance(node, ast.arg):
        return node.arg
    name = ast.unparse(node) if isinstance(node, ast.expr) and root_name(node) else ""
    return "" if isinstance(resolved, Enum | ScalarType) and name.rpartition(".")[2] == resolved.name else name


def _keyword(
    function: SourceFunction, model: SemanticModel, node: ast.keyword, parent: Located | None
) -> Iterator[MarkupBlock]:
    if parent in function.node.decorator_list and node.arg in display.DECORATOR_OPTIONS:
        yield MarkupBlock(display.DECORATOR_OPTIONS[node.arg])
    elif not isinstance(parent, ast.Call):
        return
    elif isinstance(callee := resolve(parent.func, function.source.namespace), Procedure):
        if text := display.procedure_parameters(callee).get(node.arg or ""):
            yield MarkupBlock(text, "python")
    elif call := model.calls.get(parent):
        for param in call.overload.params:
            if node.arg in (param.name, *param.aliases):
                yield MarkupBlock(parameter_text(param, call), "python")
                yield from _paragraphs(param.doc)


def _slot(kernel: Kernel, name: str) -> list[MarkupBlock]:
    calls = (kernel.definition.templates or {}).get(name, {})
    lines = [f"{op}: {call}" for op, call in calls.items() if call]
    heading = MarkupBlock("A template slot. For each op, it calls:")
    return [heading, MarkupBlock(first_lines(lines), "text")] if lines else []


def _is_index(node: ast.AST, parent: ast.AST) -> bool:
    return isinstance(node, ast.Slice) or (isinstance(node, ast.Tuple) and isinstance(parent, ast.Subscript))


def _has_only_type(operand: Operand) -> bool:
    """Return whether the operand is a run-time value, with no constant to show beside its type."""
    members = operand if isinstance(operand, tuple) else (operand,)
    return all(isinstance(one, Value) and one.known is None for one in members)


def _values(name: str, operands: list[Operand]) -> Iterator[MarkupBlock]:
    lines = [line for line in dict.fromkeys(display.declaration(name, operand) for operand in operands) if line]
    if lines:
        yield MarkupBlock(first_lines(lines), "python")


def _paragraphs(*texts: str) -> list[MarkupBlock]:
    return [MarkupBlock(text) for text in texts if text]


def _format_overload(op: Op, overload: Overload, call: Call | None = None) -> str:
    """Format the signature, with one parameter per line if it is long."""
    text = f"def {signature(op, overload, call)}"
    if len(text) <= _MAX_SIGNATURE_WIDTH:
        return text
    parts = [parameter_text(param, call) for param in overload.params]
    if keyword_only := [at for at, param in enumerate(overload.params) if param.keyword_only]:
        parts.insert(keyword_only[0], "*")
    return text.replace(", ".join(parts), "".join(f"\n    {part}," for part in parts) + "\n", 1)


def _procedure(procedure: Procedure) -> Iterator[MarkupBlock]:
    yield MarkupBlock(f"@inline_proc\ndef {display.procedure_signature(procedure)}", "python")
    yield from _paragraphs(display.summary_of(procedure))


def _instance_details(
    ide: Ide, function: SourceFunction, kernel: Kernel, node: Located, operands: list[Operand]
) -> Iterator[MarkupBlock]:
    yield from lanes_in_last_run(ide, kernel, operands[-1])
    if lines := _generated_ir(function, kernel, node, operands[0]):
        yield MarkupBlock(first_lines([short_op(line) for line in lines]), "mlir")
    through = "" if kernel.definition is function.definition else f", as `{kernel.name}` calls it"
    yield MarkupBlock(f"Instance: `{format_instance(kernel.active_compilation().instance)}`{through}")


def _generated_ir(function: SourceFunction, kernel: Kernel, node: Located, operand: Operand) -> list[str]:
    """Return the IR of the expression. For a name, return the IR of the expression that defined its value."""
    index = IrIndex(kernel.active_compilation())
    if isinstance(node, ast.Name) and isinstance(operand, Value):
        # Filter by name: an expression may produce several values, and casts at later uses share its span.
        return index.lines_of(operand.span, _defining_instruction(kernel.active_compilation().semantic, operand))
    return index.lines_of(span_of(node, function.source.anchor))


def _defining_instruction(kernel: SemanticKernel, value: Value) -> str | None:
    """Return the name of the instruction that produces `value`, if there is one."""
    nodes = (node for one in (kernel.entry, *kernel.procedures) if one for node in walk(one.body.nodes))
    return next((node.name for node in nodes if isinstance(node, Instruction) and value in node.results), None)


def _kernel(ide: Ide, kernel: Kernel) -> Iterator[MarkupBlock]:
    definition, shown = kernel.definition, kernel.active_compilation()
    ops = ", ".join(f'"{op_name(op)}"' for op in definition.ops or ())
    yield MarkupBlock(f"@{DECORATORS[definition.unit]}({ops})\ndef {kernel.name}", "python")
    yield from _paragraphs(display.summary_of(definition))
    label = format_instance(shown.instance)
    others = [text for text in map(format_instance, kernel.instances()) if text != label]
    yield MarkupBlock(f"Instance: `{label}`" + (". Also checked:" if others else ""))
    if others:
        yield MarkupBlock(first_lines(others), "text")
    for memory in memory_of(shown, ide.locate):
        share = f"{memory.used:,} of {memory.capacity:,} bytes ({memory.used / memory.capacity:.0%})"
        yield MarkupBlock(f"{memory.space}: {share}, in {len(memory.tiles)} tile{'s' * (len(memory.tiles) != 1)}.")
    if shown.has_ir:
        counts = Counter(IrIndex(shown).op_names()).most_common()
        yield MarkupBlock(f"Ops: {', '.join(f'{count} `{name}`' for name, count in counts) or 'none'}.")
