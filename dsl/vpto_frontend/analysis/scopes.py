"""`with` statements: `pto.vecscope()`, `pto.strict_vecscope(...)` and `pto.section(...)`."""

import ast
from collections.abc import Sequence

from vpto_frontend import hir
from vpto_frontend.analysis.assignments import assign
from vpto_frontend.analysis.calls import op_of
from vpto_frontend.analysis.fixes import append_argument, end_of
from vpto_frontend.analysis.frame import RESULT, RETURNED, Binding, Frame, Locals, Stop, Unbound, statement
from vpto_frontend.analysis.op_calls import check_placement
from vpto_frontend.analysis.returns import skip_statement
from vpto_frontend.analysis.sections import inside, section_unit
from vpto_frontend.analysis.stops import stop_at, without_stops
from vpto_frontend.analysis.summary import names_in
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import Edit, Fix, RelatedInfo, Span
from vpto_frontend.hir import Constant, Node, Operand, Region, TileType, Value
from vpto_frontend.ops import pointer_through_buffer

_OPENERS = ("vecscope", "strict_vecscope", "section")


def scope_call(frame: Frame, node: ast.With) -> tuple[ast.Call, str] | None:
    """The call that opens a vector scope or a section, and the name of its op. Any other `with` is reported."""
    item = node.items[0]
    call = item.context_expr
    callee = frame.evaluate(call.func if isinstance(call, ast.Call) else call)
    op = op_of(callee)
    if callee is UNKNOWN:
        return None
    if not isinstance(call, ast.Call) or op is None or op.name not in _OPENERS or len(node.items) > 1:
        message = "`with` opens one `pto.vecscope()`, `pto.strict_vecscope(...)` or `pto.section(...)`"
        frame.error("unsupported-syntax", message, node.items[-1].context_expr)
        return None
    strict, names = op.name == "strict_vecscope", _names(item)
    is_placed = check_placement(frame, op, call)
    if op.name == "section":
        if item.optional_vars:
            frame.error("surplus-argument", "`section` binds no name", item.optional_vars)
        return None if item.optional_vars else (call, op.name)
    if not is_placed:
        return None
    if call.keywords or (not strict and (call.args or item.optional_vars)):
        takes = "its captures by position" if strict else "no arguments and binds no name"
        frame.error("surplus-argument", f"`{op.name}` takes {takes}", call)
        return None
    if len(names) != len(call.args) or not all(isinstance(name, ast.Name) for name in names):
        message = f"each capture needs one name after `as`, found {len(call.args)} and {len(names)}"
        frame.error("unpacking", message, item.optional_vars or call)
        return None
    return call, op.name


def _names(item: ast.withitem) -> Sequence[ast.expr]:
    target = item.optional_vars
    return target.elts if isinstance(target, ast.Tuple | ast.List) else [target] if target else []


@statement(ast.With)
def _with(frame: Frame, node: ast.With, rest: Sequence[ast.stmt]) -> bool:
    opened = scope_call(frame, node)
    unit = section_unit(frame, opened[0]) if opened and opened[1] == "section" else None
    if unit is UNKNOWN and isinstance(frame.analysis.section, str):
        # A nested section. Its ops would be reported again as part of the outer one.
        return skip_statement(frame, node, rest)
    if opened is None or unit is UNKNOWN:
        for target in filter(None, (item.optional_vars for item in node.items)):
            for name in names_in(target):
                assign(frame, name, UNKNOWN)
        with inside(frame, UNKNOWN):
            return frame.run([*node.body, *rest])
    call, strict, span = opened[0], opened[1] == "strict_vecscope", frame.span(opened[0])
    returns = node in frame.summary.returning
    if returns and (RETURNED in frame.locals or not all(map(_is_bare_return, without_stops(rest)))):
        message = "a `return` cannot leave a vector scope that has code after it; move the test out of the scope"
        if unit:
            message = "a `return` cannot leave a section that has code after it; put the rest of the section in an `if`"
        frame.error("unsupported-syntax", message, call)
        return skip_statement(frame, node, rest)
    captures: list[Value] = []
    parameters: list[Value] = []
    operands = [_capture(frame, frame.evaluate_enclosed(it), captures, parameters) for it in call.args if strict]
    inner = _isolated(frame, call, node.items[0]) if strict else dict(frame.locals)
    nodes: list[Node] = []
    with frame.region(nodes, inner, node), inside(frame, unit or frame.analysis.section):
        for target, operand in zip(_names(node.items[0]), operands, strict=True):
            assign(frame, target, operand)
        has_returned = frame.run([*node.body, *_stops_of(frame, rest)])
    body = Region(tuple(parameters), nodes)
    scope = hir.Section(span, unit, body) if unit else hir.VectorScope(span, tuple(captures) if strict else None, body)
    frame.emitter.nodes.append(scope)
    _leave(frame, inner, span, strict=strict, section=unit)
    if has_returned and isinstance(frame.locals[RESULT].operand, Unbound):
        result = frame.error("expired-value", "a value of this scope cannot be returned from it", call)
        frame.locals[RESULT] = Binding(result, span)
    return has_returned


def _is_bare_return(node: ast.stmt) -> bool:
    match node:
        case ast.Return(None | ast.Constant(None)):
            return True
    return False


def _stops_of(frame: Frame, rest: Sequence[ast.stmt]) -> list[Stop]:
    """The stops after a scope that may return. They go at its end, where a path that has returned skips them."""
    stops: list[Stop] = []
    for node in rest:
        if not isinstance(node, Stop):
            return [*stops, *stop_at(frame, "statement", node), *stop_at(frame, "return", node)]
        stops.append(node)
    return stops


def _capture(frame: Frame, operand: Operand, captures: list[Value], parameters: list[Value]) -> Operand:
    def receive(value: Value) -> Value:
        type_ = value.type._replace(by_address=True) if isinstance(value.type, TileType) else value.type
        parameter = value.copy(value.span, type_)
        if hir.is_concrete(type_):
            captures.append(value if type_ == value.type else pointer_through_buffer(frame.emitter, value, value.span))
            parameters.append(parameter)
        return parameter

    return hir.map_values(operand, receive)


def _isolated(frame: Frame, call: ast.Call, item: ast.withitem) -> Locals:
    related = (RelatedInfo("this scope sees only its captures", frame.span(call)),)
    inner = dict(frame.locals)
    for name, binding in frame.locals.items():
        if hir.values_in(binding.operand):
            unbound = Unbound("not-captured", "is not captured", related, _add_capture(frame, call, item, name))
            inner[name] = Binding(unbound, binding.typed_at)
    return inner


def _add_capture(frame: Frame, call: ast.Call, item: ast.withitem, name: str) -> tuple[Fix, ...]:
    names = _names(item)
    if isinstance(item.optional_vars, ast.Name):
        naming = Edit(frame.span(item.optional_vars), f"({item.optional_vars.id}, {name})")
    elif names:
        naming = Edit(end_of(frame.span(names[-1])), f", {name}")
    elif item.optional_vars:
        naming = Edit(frame.span(item.optional_vars), f"({name},)")
    else:
        naming = Edit(end_of(frame.span(call)), f" as ({name},)")
    return (Fix(f"Capture `{name}`", (append_argument(frame.source.anchor, call, name), naming)),)


def _leave(frame: Frame, inner: Locals, span: Span, *, strict: bool, section: str | None) -> None:
    """A scope has no results, so only constants and values defined outside it remain valid after it."""
    outside = {value for binding in frame.locals.values() for value in hir.values_in(binding.operand)}
    place, reason = "inside this scope", "ended with its vector scope; compute or load it again"
    if section:
        place = "inside this section"
        reason = f"ended with its {section} section; to share it, make it before the sections and do not rebind it"

    def surviving(value: Value) -> Value:
        dtype, number = hir.scalar_type(value), hir.constant_value(value)
        return value if value in outside or dtype is None or number is None else Constant(dtype, value.span, number)

    for name, binding in inner.items():
        if binding is frame.locals.get(name) or (strict and name in frame.locals):
            continue
        operand = binding.operand
        made_inside = [value.known for value in hir.values_in(operand) if value not in outside]
        if None in made_inside:
            related = RelatedInfo(f"`{name}` is bound here", binding.typed_at), RelatedInfo(place, span)
            operand = Unbound("expired-value", reason, related)
        elif UNKNOWN in made_inside:
            operand = UNKNOWN
        elif not isinstance(operand, Constant | Unbound):
            operand = hir.map_values(operand, surviving)
        frame.locals[name] = Binding(operand, binding.typed_at)
