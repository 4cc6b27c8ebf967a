"""Inlay hints: types, constant values, parameter names, and the IR of each line."""

import ast
from collections.abc import Callable, Collection, Iterator

from vpto_frontend.analysis import op_of
from vpto_frontend.definitions import Procedure
from vpto_frontend.hir import Operand
from vpto_frontend.syntax import nodes_in
from vpto_lsp.ide.functions import SemanticModel, SourceFunction
from vpto_lsp.ide.model import InlayHint, InlayHintKind, Location, Position
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.display import type_text, value_text
from vpto_lsp.ide.support.ir_index import IrIndex
from vpto_lsp.ide.support.ir_text import inline_label, shorten
from vpto_lsp.ide.support.name_resolution import resolve
from vpto_lsp.ide.support.overloads import parameter_for


def inlay_hints(ide: Ide, area: Location, kinds: Collection[InlayHintKind]) -> list[InlayHint]:
    """Return the hints in `area`. Source hints are cached for each function and analysis."""
    found: set[InlayHint] = set()
    for function in ide.functions_in(area):
        if {*kinds} - {"ir"}:
            model, shift = ide.semantic_model(function), function.locator.first_line
            if function.node not in model.hints:
                model.hints[function.node] = [_shifted(hint, -shift) for hint in _source_hints(function, model)]
            found.update(_shifted(hint, shift) for hint in model.hints[function.node])
        if "ir" in kinds:
            found.update(_ir_hints(ide, function))
    return [_truncated(hint) for hint in sorted(found) if hint.kind in kinds and area.range.contains(hint.position)]


def _shifted(hint: InlayHint, lines: int) -> InlayHint:
    (line, column), label, kind = hint
    return InlayHint(Position(line + lines, column), label, kind)


def _truncated(hint: InlayHint) -> InlayHint:
    return hint._replace(label=shorten(hint.label))


def _source_hints(function: SourceFunction, model: SemanticModel) -> Iterator[InlayHint]:
    locator = function.locator
    # Assignment targets whose type is annotated or obvious.
    obvious = set()
    for node in nodes_in(*function.node.body):
        if locator.is_broken(node):
            continue
        if isinstance(node, ast.AnnAssign | ast.AugAssign | ast.For):
            obvious.add(node.target)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node not in obvious:
            if node.id != "_" and (type_ := _common_text(model, node, type_text)) and "?" not in type_:
                yield InlayHint(locator.range(node).end, f": {type_}", "type")
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value and not _is_literal(node.value):
            value = _common_text(model, node.value, value_text)
            if value and not ast.unparse(node.value).endswith((value, f"({value})")):
                yield InlayHint(locator.range(node).end, f"= {value}", "constant")
        elif isinstance(node, ast.Call):
            for argument, name in _argument_names(function, model, node):
                yield InlayHint(locator.range(argument).start, f"{name}=", "argument")


def _argument_names(function: SourceFunction, model: SemanticModel, node: ast.Call) -> Iterator[tuple[ast.expr, str]]:
    """Yield the number and bool arguments with their parameters' names, if the call has several arguments."""
    literals = [(index, one) for index, one in enumerate(node.args) if _is_literal(one) and len(node.args) > 1]
    if not literals:
        return
    callee = resolve(node.func, function.source.namespace)
    if isinstance(callee, Procedure):
        names = [parameter.arg for parameter in callee.source.node.args.args]
        yield from ((one, names[index]) for index, one in literals if index < len(names))
    elif call := model.calls.get(node):
        named_op = op_of(callee)
        # A method call omits the first parameter, and `pto.tpl` adds the slot name before the arguments.
        shift = 1 if named_op is None else 0 if named_op is call.op else -1
        for index, one in literals:
            param = parameter_for(call.overload.params, index + shift, None)
            if param and not param.variadic and not isinstance(getattr(one, "value", None), str):
                yield one, param.name


def _ir_hints(ide: Ide, function: SourceFunction) -> Iterator[InlayHint]:
    kernel = ide.kernel_for(function)
    by_line = IrIndex(kernel.active_compilation()).by_line(function.source.anchor) if kernel else {}
    for relative, names in by_line.items():
        line = function.locator.first_line + relative - 1
        if function.range.start.line <= line <= function.range.end.line:
            yield InlayHint(Position(line, len(function.locator.line(line))), inline_label(names), "ir")


def _common_text(model: SemanticModel, node: ast.AST, format_: Callable[[Operand], str]) -> str:
    """Format the node's operand, or return "" if the result differs between calls of a procedure."""
    texts = set(map(format_, model.operands.get(node, ())))
    return texts.pop() if len(texts) == 1 else ""


def _is_literal(node: ast.expr) -> bool:
    if isinstance(node, ast.Tuple):
        return all(map(_is_literal, node.elts))
    return isinstance(node.operand if isinstance(node, ast.UnaryOp) else node, ast.Constant)
