"""The inlay hints of one function."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Callable, Iterator

from vpto_frontend.analysis import op_of
from vpto_frontend.definitions import Procedure
from vpto_frontend.hir import Operand
from vpto_frontend.syntax import nodes_in
from vpto_lsp.ide.functions import Function, Knowledge
from vpto_lsp.ide.model import InlayHint, Position
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.display import type_text, value_text
from vpto_lsp.ide.support.ir_index import Listing
from vpto_lsp.ide.support.name_resolution import resolve
from vpto_lsp.ide.support.overloads import parameter_for


def source_hints(function: Function, knowledge: Knowledge) -> Iterator[InlayHint]:
    place = function.place
    # Their type is written there, or is plain to see.
    obvious = set()
    for node in nodes_in(*function.node.body):
        if place.is_broken(node):
            continue
        if isinstance(node, ast.AnnAssign | ast.AugAssign | ast.For):
            obvious.add(node.target)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node not in obvious:
            if node.id != "_" and (type_ := _agreed(knowledge, node, type_text)) and "?" not in type_:
                yield InlayHint(place.range(node).end, f": {type_}", "type")
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value and not _is_literal(node.value):
            value = _agreed(knowledge, node.value, value_text)
            if value and not ast.unparse(node.value).endswith((value, f"({value})")):
                yield InlayHint(place.range(node).end, f"= {value}", "constant")
        elif isinstance(node, ast.Call):
            for argument, name in _argument_names(function, knowledge, node):
                yield InlayHint(place.range(argument).start, f"{name}=", "argument")


def _argument_names(function: Function, knowledge: Knowledge, node: ast.Call) -> Iterator[tuple[ast.expr, str]]:
    """Only numbers and bools get their parameter's name, and only among other arguments."""
    literals = [(index, one) for index, one in enumerate(node.args) if _is_literal(one) and len(node.args) > 1]
    if not literals:
        return
    callee = resolve(node.func, function.source.namespace)
    if isinstance(callee, Procedure):
        names = [parameter.arg for parameter in callee.source.node.args.args]
        yield from ((one, names[index]) for index, one in literals if index < len(names))
    elif call := knowledge.calls.get(node):
        written = op_of(callee)
        # A method has its object before the arguments, and a slot has its name among them.
        shift = 1 if written is None else 0 if written is call.op else -1
        for index, one in literals:
            param = parameter_for(call.overload.params, index + shift, None)
            if param and not param.variadic and not isinstance(getattr(one, "value", None), str):
                yield one, param.name


def ir_hints(ide: Ide, function: Function) -> Iterator[InlayHint]:
    kernel = ide.kernel_for(function)
    listing = Listing.of(kernel.shown()) if kernel else None
    for relative, names in listing.by_line(function.source.anchor).items() if listing else ():
        line = function.place.first_line + relative - 1
        if function.range.start.line <= line <= function.range.end.line:
            # Address arithmetic would crowd out the instructions.
            chief = [name for name in names if name.startswith("pto.") and name != "pto.tile_buf_addr"] or names
            runs = [(name, len(list(run))) for name, run in itertools.groupby(chief)]
            label = "; ".join(name if count == 1 else f"{count} x {name}" for name, count in runs)
            yield InlayHint(Position(line, len(function.place.line(line))), label, "ir")


def _agreed(knowledge: Knowledge, node: ast.AST, word: Callable[[Operand], str]) -> str:
    """What holds at every call of a procedure."""
    texts = set(map(word, knowledge.operands.get(node, ())))
    return texts.pop() if len(texts) == 1 else ""


def _is_literal(node: ast.expr) -> bool:
    if isinstance(node, ast.Tuple):
        return all(map(_is_literal, node.elts))
    return isinstance(node.operand if isinstance(node, ast.UnaryOp) else node, ast.Constant)
