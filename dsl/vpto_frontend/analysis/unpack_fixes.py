"""Quick fixes for a call with several results that is assigned to one name."""

import ast
from collections.abc import Iterator, Sequence

from vpto_frontend.analysis.frame import Frame
from vpto_frontend.analysis.summary import COUNTING_CALLS, contains
from vpto_frontend.diagnostics import Edit, Fix
from vpto_frontend.hir import Type, Value, constant_value
from vpto_frontend.language import VREG_BYTES, AlignType, MaskType, PointerType
from vpto_frontend.ops import Call
from vpto_frontend.syntax import nodes_in


def name_results(frame: Frame, target: ast.Name, node: ast.Call, call: Call) -> tuple[Fix, ...]:
    """Offer the targets that keep what the code computes. There are none if the code does not show which those are."""
    nodes = nodes_in(frame.source.node)
    if any(isinstance(it, ast.Subscript) and _names(it.value) == {target.id} for it in nodes):
        return ()  # It is used as the tuple that it is.
    spare, read = "_", {it.id for it in nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Load)}
    while spare in read:
        spare += "_"
    if call.op.name in COUNTING_CALLS:
        count = _count_target(frame, nodes, node, call, spare)
        choices = [[target.id, count]] if count else []
    else:
        choices = list(_targets(frame, target.id, node, call, spare))
    texts = [", ".join(names) for names in choices]
    return tuple(Fix(f"Write `{text}`", (Edit(frame.span(target), text),)) for text in texts)


def _targets(frame: Frame, name: str, node: ast.Call, call: Call, spare: str) -> Iterator[list[str]]:
    """The name may be meant for any result of the first result's type. An updated state goes back to its variable."""
    types = call.result_types()
    arguments = [it.id for it in (*node.args, *(it.value for it in node.keywords)) if isinstance(it, ast.Name)]
    states: dict[Type, str] = {
        operand.type: argument
        for argument in arguments
        if argument in frame.locals and isinstance(operand := frame.locals[argument].operand, Value)
        if isinstance(operand.type, AlignType | PointerType)
    }
    for at, type_ in enumerate(types):
        if type_ == types[0]:
            yield [name if other == at else states.get(types[other], spare) for other in range(len(types))]


def _count_target(frame: Frame, nodes: Sequence[ast.AST], node: ast.Call, call: Call, spare: str) -> str | None:
    """The name for the remaining count: the count itself in a tail loop, `spare` if it is not needed, or else None."""
    count = _count_of(node)
    if not isinstance(count, ast.Name) or count.id not in frame.locals:
        return spare
    loops = [it for it in nodes if isinstance(it, ast.For) and contains(it, node)]
    scope = nodes_in(*loops[-1].body) if loops else nodes
    counts = (_count_of(it) for it in scope if isinstance(it, ast.Call) and it is not node and _is_counting(it))
    if any(isinstance(it, ast.Name) and it.id == count.id and (loops or it.lineno > node.lineno) for it in counts):
        return None  # The other call may need the same count, or the remaining one.
    for loop in reversed(loops):
        if count.id in frame.summary.bound[loop]:
            break
        if _visits_rows(loop):
            continue
        is_reset = len(loops) == 1 or count.id in frame.summary.bound[loops[-2]]
        is_tail_loop = loop is loops[-1] and _consumes(nodes, loop, count.id, frame, call)
        return count.id if is_tail_loop and is_reset and not _is_read_again(nodes, loop, count) else None
    return spare


def _is_read_again(nodes: Sequence[ast.AST], loop: ast.For, count: ast.Name) -> bool:
    """Whether other code in the loop, or after it, reads the count before it is assigned again."""
    names = [it for it in nodes if isinstance(it, ast.Name) and it.id == count.id and it is not count]
    later = [it for it in names if it.lineno >= loop.body[0].lineno]
    updated = {it.target for it in nodes if isinstance(it, ast.AugAssign)}
    line = min((it.lineno for it in later), default=0)
    return any(isinstance(it.ctx, ast.Load) or it in updated for it in later if it.lineno == line)


def _is_counting(node: ast.Call) -> bool:
    return getattr(node.func, "attr", getattr(node.func, "id", "")) in COUNTING_CALLS


def _count_of(node: ast.Call) -> ast.expr | None:
    named = (it.value for it in node.keywords if it.arg != "element_type")
    return next(named, node.args[-1] if node.args else None)


def _names(node: ast.AST) -> set[str]:
    return {it.id for it in nodes_in(node) if isinstance(it, ast.Name)}


def _visits_rows(loop: ast.For) -> bool:
    """Whether the loop's variable is used only as the row of `tile[row, column:]`."""
    nodes = nodes_in(*loop.body)
    rows = [it.slice.elts[0] for it in nodes if isinstance(it, ast.Subscript) and isinstance(it.slice, ast.Tuple)]
    as_rows = set(nodes_in(*(row for row in rows if not isinstance(row, ast.Slice))))
    uses = [it for it in nodes if isinstance(it, ast.Name) and it.id in _names(loop.target)]
    return bool(uses) and as_rows.issuperset(uses)


def _consumes(nodes: Sequence[ast.AST], loop: ast.For, count: str, frame: Frame, call: Call) -> bool:
    """Whether the loop steps through `count` elements, a vector at a time."""
    bounds = loop.iter.args if isinstance(loop.iter, ast.Call) else []
    if not bounds:
        return False
    if _sources(nodes, _names(bounds[len(bounds) > 1])) & _sources(nodes, {count}) & frame.summary.locals:
        return True
    # With constant bounds, a count of more than one vector shows it.
    number, (mask, _) = constant_value(frame.locals[count].operand), call.result_types()
    width = mask.granularity[1:] if isinstance(mask, MaskType) else ""
    return number is not None and width.isdigit() and number > 8 * VREG_BYTES // int(width)


def _sources(nodes: Sequence[ast.AST], names: set[str]) -> set[str]:
    """The names, and the numbers that they are computed from. The owner of an attribute, such as a tile, is not one."""
    values = [(it.targets[0], it.value) for it in nodes if isinstance(it, ast.Assign)]
    pending = list(names)
    for name in pending:
        for parts in (nodes_in(value) for target, value in values if getattr(target, "id", None) == name):
            owners = {it.value for it in parts if isinstance(it, ast.Attribute)}
            pending += {it.id for it in parts if isinstance(it, ast.Name) and it not in owners}.difference(pending)
    return set(pending)
