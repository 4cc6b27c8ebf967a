"""`print` and `assert`. They are always checked, but emit nodes only in an analysis for the simulator."""

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence

from vpto_frontend import hir
from vpto_frontend.analysis.arguments import unknown_keyword
from vpto_frontend.analysis.conditions import as_condition, is_speculatable, logical_not
from vpto_frontend.analysis.frame import Frame, statement
from vpto_frontend.analysis.messages import Message
from vpto_frontend.analysis.python_values import as_run_time
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span
from vpto_frontend.hir import Instruction, Node, Operand, Region, SemanticError, Value
from vpto_frontend.language import MaskType, VRegType, i1

_MAX_QUOTED_LENGTH = 200
# The instructions with both a result and an effect start with one of these.
_EFFECTS = ("alloc_tile", "pst", "vsst", "vst")


def call_print(frame: Frame, node: ast.Call) -> Operand:
    if not (isinstance(frame.statement, ast.Expr) and frame.statement.value is node):
        return frame.error("not-callable", "`print` can be used only as a statement of its own", node.func)

    def emit() -> None:
        separator, message = _separator(frame, node), Message(frame)
        for at, argument in enumerate(node.args):
            message.add_text(separator if at else "")
            message.add(argument)
        message.emit("debug.print", frame.span(node))

    _only_for_simulator(frame, "print", frame.span(node), emit)
    return None


def _separator(frame: Frame, node: ast.Call) -> str:
    separator = " "
    for keyword in node.keywords:
        operand = frame.evaluate_enclosed(keyword.value)
        if keyword.arg is None:
            frame.error("unsupported-syntax", "a kernel cannot contain `**` unpacking; name each argument", keyword)
        elif keyword.arg not in ("sep", "flush"):
            frame.report(unknown_keyword(frame, "print", keyword, ["sep"]))
        elif keyword.arg == "sep" and isinstance(operand, str):
            separator = operand
        elif keyword.arg == "sep" and operand is not None and operand is not UNKNOWN:
            frame.error("argument-type", f"`sep` is a string, found {hir.describe(operand)}", keyword.value)
    return separator


@statement(ast.Assert)
def _assert(frame: Frame, node: ast.Assert, rest: Sequence[ast.stmt]) -> None:
    def emit() -> None:
        first = len(frame.info.expressions)
        test, message = _test(frame, node.test), Message(frame)
        operands = {each.node: each.operand for each in frame.info.expressions[first:]}
        nodes: list[Node] = []
        with frame.emitter.into(nodes):
            message.add(node.msg) if node.msg else message.add_text(f"`{ast.unparse(node.test)[:_MAX_QUOTED_LENGTH]}`")
        if getattr(test, "known", test) is False and _is_surely_reached(frame, node):
            _report_false(frame, node.test, operands, message)
        elif isinstance(test := as_run_time(test, frame.span(node)), Value) and hir.is_concrete(test.type):
            _emit_assertion(frame, test, message, nodes, frame.span(node))

    _only_for_simulator(frame, "assert", frame.span(node), emit)


def _test(frame: Frame, node: ast.expr) -> Operand:
    operand = frame.evaluate_enclosed(node)
    type_ = operand.type if isinstance(operand, Value) else None
    if isinstance(type_, MaskType):
        return operand
    if isinstance(type_, VRegType | hir.TileType):
        message = f"an assertion tests a scalar or a mask, found {hir.describe(operand)}; compare lanes with `pto.vcmp`"
        return frame.error("operand-type", message, node)
    if isinstance(node, ast.Tuple) and node.elts:
        return frame.error("operand-type", "a tuple is always true; write `assert test, message`", node)
    try:
        return as_condition(frame, operand, frame.span(node))
    except SemanticError as error:
        return frame.report_error(error, node)


def _report_false(
    frame: Frame, test: ast.expr, operands: Mapping[ast.expr | ast.arg, Operand], message: Message
) -> None:
    """Underline the first false operand of an `and`, which also lets instance search satisfy them one at a time."""
    parts = test.values if isinstance(test, ast.BoolOp) and isinstance(test.op, ast.And) else []
    false = next((it for it in parts if getattr(operands.get(it), "known", operands.get(it)) is False), test)
    sizes = (hir.constant_value(operands.get(it)) for it in ast.walk(false) if isinstance(it, ast.expr))
    text, facts = message.text_at_compile_time(), tuple(size for size in sizes if type(size) is int)
    frame.report(Diagnostic("static-assertion", f"this assertion is false: {text}", frame.span(false), found=facts))


def _is_surely_reached(frame: Frame, node: ast.Assert) -> bool:
    """False in an arm that constants rule out, and for `assert False` in one that the run must not take."""
    for test, truth in frame.analysis.conditions:
        known = test.known if isinstance(test, Value) else UNKNOWN
        if isinstance(node.test, ast.Constant) if known is None else known is UNKNOWN or bool(known) != truth:
            return False
    return True


def _emit_assertion(frame: Frame, test: Value, message: Message, nodes: list[Node], span: Span) -> None:
    """`nodes` compute the message. As in Python, they do not run if a scalar test holds."""
    with frame.emitter.into(nodes):
        needs_guard = test.type is i1 and not is_speculatable(nodes)
        message.emit("debug.assert", span, condition=test)
    if needs_guard and isinstance(failed := logical_not(frame, test, span), Value):
        frame.emitter.nodes.append(hir.Branch(span, failed, Region((), nodes), Region((), ()), ()))
    else:
        frame.analysis.speculate(nodes, test if test.type is i1 else None, truth=False)


def assert_in_range(frame: Frame, index: Value, count: int, span: Span) -> None:
    """Have the simulator check a run-time index into a tuple."""

    def emit() -> None:
        message = Message(frame)
        message.add_text(f"a tuple of {count} has no member ")
        message.add_operand(index, span)
        limits = [
            hir.index_arithmetic(frame.emitter, *test, span) for test in ((">=", index, -count), ("<", index, count))
        ]
        message.emit(
            "debug.assert", span, condition=hir.index_arithmetic(frame.emitter, "&", limits[0], limits[1], span)
        )

    _only_for_simulator(frame, "index", span, emit)
    # Calls that differ in the bounds of this index must not share one function.
    frame.emitter.widenings += frame.analysis.for_simulator


def _only_for_simulator(frame: Frame, noun: str, span: Span, emit: Callable[[], None]) -> None:
    """Run `emit`. Unless the analysis is for the simulator, leave nothing of it but diagnostics and types."""
    analysis, emitter = frame.analysis, frame.emitter
    specialized, widenings, reported = len(analysis.specializations), emitter.widenings, len(frame.info.diagnostics)
    was_complete, emitter.complete = emitter.complete, True
    analysis.info.debug_statements.append(span)
    nodes: list[Node] = []
    with emitter.into(nodes):
        emit()
    if effect := next(_effects(nodes), None):
        message = f"a build leaves out `{noun}`, and with it the effect of `{effect.name}`; give that its own statement"
        frame.report(Diagnostic("debug-side-effect", message, span, related=(RelatedInfo("the effect", effect.span),)))
    is_known = emitter.complete
    emitter.complete = was_complete and all(each.severity != "error" for each in frame.info.diagnostics[reported:])
    if analysis.for_simulator and is_known:
        emitter.nodes.extend(nodes)
        return
    emitter.widenings = widenings
    while len(analysis.specializations) > specialized:
        analysis.specializations.popitem()
    if analysis.for_simulator:
        notice = Message(frame)
        notice.add_text(f"(this `{noun}` is skipped: it needs a value that is unknown without running the file)")
        notice.emit("debug.print", span)


def _effects(nodes: Sequence[Node]) -> Iterator[Instruction]:
    for node in hir.walk(nodes):
        if isinstance(node, hir.ProcedureCall):
            yield from _effects(node.callee.body.nodes)
        elif isinstance(node, Instruction) and not node.name.startswith("debug."):
            yield from [node] if not node.results or node.name.startswith(_EFFECTS) else ()
