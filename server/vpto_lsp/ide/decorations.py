"""Inlay hints and semantic tokens."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Callable, Collection, Iterable, Iterator
from enum import Enum

import tilelang_dsl
from tilelang_dsl._declarations.model import Absent, Namespace, Procedure
from tilelang_dsl._semantic.values import Operand, number_of, values_in
from tilelang_dsl._syntax.trees import nodes_in
from vpto_lsp.ide.binding import parameter_for
from vpto_lsp.ide.functions import Function, Knowledge
from vpto_lsp.ide.listing import Listing
from vpto_lsp.ide.model import Hint, HintKind, Location, Position, Range, Token
from vpto_lsp.ide.names import as_op, local_names, resolve
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.wording import type_text, value_text

_LONGEST_HINT = 60


def hints(ide: Ide, area: Location, kinds: Collection[HintKind]) -> list[Hint]:
    found: set[Hint] = set()
    for function in _functions_in(ide, area):
        if {*kinds} - {"ir"}:
            found.update(_remembered_hints(function, ide.knowledge(function)))
        if "ir" in kinds:
            found.update(_ir_hints(ide, function))
    shown = (hint for hint in sorted(found) if hint.kind in kinds and area.range.holds(hint.position))
    return [hint if len(hint.label) <= _LONGEST_HINT else _clipped(hint) for hint in shown]


def tokens(ide: Ide, area: Location) -> list[Token]:
    """In order, and never overlapping."""
    found: dict[tuple[int, int], Token] = {}
    for function in _functions_in(ide, area):
        knowledge, shift = ide.knowledge(function), function.place.first_line
        if function.node not in knowledge.tokens:
            made = _tokens(function, knowledge)
            knowledge.tokens[function.node] = [token._replace(line=token.line - shift) for token in made]
        for line, column, end_column, kind, modifiers in knowledge.tokens[function.node]:
            if area.range.start.line <= line + shift <= area.range.end.line:
                found[line + shift, column] = Token(line + shift, column, end_column, kind, modifiers)
    return [found[key] for key in sorted(found)]


def _functions_in(ide: Ide, area: Location) -> list[Function]:
    first, last = area.range.start.line, area.range.end.line
    return [
        one
        for one in ide.functions(area.path, first, last)
        if one.range.start.line <= last and first <= one.range.end.line
    ]


def _remembered_hints(function: Function, knowledge: Knowledge) -> list[Hint]:
    def moved(hints: Iterable[Hint], lines: int) -> list[Hint]:
        return [Hint(Position(line + lines, column), label, kind) for (line, column), label, kind in hints]

    if function.node not in knowledge.hints:
        knowledge.hints[function.node] = moved(_source_hints(function, knowledge), -function.place.first_line)
    return moved(knowledge.hints[function.node], function.place.first_line)


def _source_hints(function: Function, knowledge: Knowledge) -> Iterator[Hint]:
    place = function.place
    annotated = set()
    for node in nodes_in(*function.node.body):
        if place.is_broken(node):
            continue
        if isinstance(node, ast.AnnAssign | ast.AugAssign):
            annotated.add(node.target)
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node not in annotated:
            if node.id != "_" and (type_ := _agreed(knowledge, node, type_text)) and "?" not in type_:
                yield Hint(place.range(node).end, f": {type_}", "type")
        elif isinstance(node, ast.Assign | ast.AnnAssign) and node.value and not _is_literal(node.value):
            value = _agreed(knowledge, node.value, value_text)
            if value and not ast.unparse(node.value).endswith((value, f"({value})")):
                yield Hint(place.range(node).end, f"= {value}", "constant")
        elif isinstance(node, ast.Call):
            for argument, name in _argument_names(function, knowledge, node):
                yield Hint(place.range(argument).start, f"{name}=", "argument")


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
        written = as_op(callee)
        # A method has its object before the arguments, and a slot has its name among them.
        shift = 1 if written is None else 0 if written is call.op else -1
        for index, one in literals:
            param = parameter_for(call.form.params, index + shift, None)
            if param and not param.variadic and not isinstance(getattr(one, "value", None), str):
                yield one, param.name


def _ir_hints(ide: Ide, function: Function) -> Iterator[Hint]:
    kernel = ide.kernel_for(function)
    listing = Listing.of(kernel.shown()) if kernel else None
    for relative, names in listing.by_line(function.source.anchor).items() if listing else ():
        line = function.place.first_line + relative - 1
        if function.range.start.line <= line <= function.range.end.line:
            # Address arithmetic would crowd out the instructions.
            chief = [name for name in names if name.startswith("pto.") and name != "pto.tile_buf_addr"] or names
            runs = [(name, len(list(run))) for name, run in itertools.groupby(chief)]
            label = "; ".join(name if count == 1 else f"{count} x {name}" for name, count in runs)
            yield Hint(Position(line, len(function.place.line(line))), label, "ir")


def _agreed(knowledge: Knowledge, node: ast.AST, word: Callable[[Operand], str]) -> str:
    """What holds at every call of a procedure."""
    texts = set(map(word, knowledge.operands.get(node, ())))
    return texts.pop() if len(texts) == 1 else ""


def _is_literal(node: ast.expr) -> bool:
    if isinstance(node, ast.Tuple):
        return all(map(_is_literal, node.elts))
    return isinstance(node.operand if isinstance(node, ast.UnaryOp) else node, ast.Constant)


def _clipped(hint: Hint) -> Hint:
    return hint._replace(label=hint.label[: _LONGEST_HINT - 3] + "...")


def _tokens(function: Function, knowledge: Knowledge) -> Iterator[Token]:
    place, nodes = function.place, nodes_in(function.node)
    own = set(nodes)
    skipped = [place.range(node) for node in knowledge.skipped if node in own]
    skipped = [one for one in skipped if not any(other != one and other.covers(one) for other in skipped)]
    for start, end in skipped:
        for line in range(start.line, end.line + 1):
            text = place.line(line)
            first = start.column if line == start.line else len(text) - len(text.lstrip())
            if first < (last := end.column if line == end.line else len(text)):
                yield Token(line, first, last, "comment", ("skipped",))
    names, parameters = local_names(function.node), {node.arg for node in nodes if isinstance(node, ast.arg)}
    for node in nodes:
        if not isinstance(node, ast.Name | ast.Attribute | ast.arg):
            continue
        name = node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else node.arg
        range_: Range = place.name_range(node)
        if place.text(range_) != name or any(one.covers(range_) for one in skipped):
            continue
        operands = knowledge.operands.get(node, ())
        if name in names and not isinstance(node, ast.Attribute):
            kind = "parameter" if name in parameters else "variable", _readonly(operands)
        else:
            kind = _classify(resolve(node, function.source.namespace, names), node, operands)
        if kind[0]:
            yield Token(range_.start.line, range_.start.column, range_.end.column, *kind)


def _readonly(operands: Collection[Operand]) -> tuple[str, ...]:
    known = all(number_of(value) is not None for operand in operands for value in values_in(operand))
    return ("readonly",) if operands and known and not any(isinstance(one, Absent) for one in operands) else ()


def _classify(value: object, node: ast.AST, operands: Collection[Operand]) -> tuple[str, tuple[str, ...]]:
    ours = ("defaultLibrary",)
    if isinstance(value, Absent):
        known = isinstance(node, ast.Attribute) and any(not isinstance(one, Absent) for one in operands)
        return "property" if known else "", _readonly(operands)
    if value is tilelang_dsl or isinstance(value, Namespace):
        return "namespace", ours if value is tilelang_dsl else ()
    if isinstance(value, type):
        return "enum" if issubclass(value, Enum) else "type", ours
    if as_op(value) or isinstance(value, Procedure):
        return ("macro", ()) if isinstance(value, Procedure) else ("function", ours)
    if isinstance(value, Enum):
        return "enumMember", ours
    if callable(value):
        return "function", ()
    return ("type", ours) if type(value).__module__.startswith("tilelang_dsl.") else ("variable", ("readonly",))
