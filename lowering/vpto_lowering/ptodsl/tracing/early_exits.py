"""Finds a `return`, `break` or `continue` that leaves a run-time branch or loop while it is being traced.

Tracing runs the body of such a block exactly once, whatever its condition. So the jump is always taken, and the code
that it skips is missing from the IR. The origins of the `scf` ops tell run-time blocks from trace-time ones.
"""

import ast
import re
from collections.abc import Iterator

from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span
from vpto_frontend.syntax import walk_scope
from vpto_lowering.ptodsl.model import Listing, Origin
from vpto_lowering.ptodsl.tracing.errors import unique
from vpto_lowering.ptodsl.tracing.source_map import Function, SourceFile, SourceMap

_CONTROL_FLOW = re.compile(r"\s*(?:%\S+ = )?scf\.(if|for|while)\b")
_Jump = ast.Return | ast.Break | ast.Continue
_Loop = ast.For | ast.While


def check_early_exits(listing: Listing, sources: SourceMap) -> tuple[Diagnostic, ...]:
    return tuple(unique(_find_early_exits(listing, sources)))


def _find_early_exits(listing: Listing, sources: SourceMap) -> Iterator[Diagnostic]:
    # The run-time blocks, for each chain of calls: a helper's `if` may be run-time in one call only.
    calls: dict[tuple[str, Origin], dict[ast.stmt, str]] = {}
    pairs = zip(listing.text.splitlines(), listing.origins, strict=True)
    for kind, origin in dict.fromkeys((op[1], origin) for line, origin in pairs if (op := _CONTROL_FLOW.match(line))):
        for depth, span in enumerate(origin):
            block = _block_at(span, sources.file(span.anchor))
            # Further up the stack, only a `with` statement can hold the op's region open.
            if block and (depth == 0 or isinstance(block, ast.With)):
                calls.setdefault((span.anchor, origin[depth + 1 :]), {}).setdefault(block, kind)
    for (path, callers), blocks in calls.items():
        file = sources.file(path)
        jumps = {node: None for node in walk_scope(blocks) if isinstance(node, _Jump)}
        for jump in sorted(jumps, key=lambda node: node.lineno):
            if block := _abandoned_block(jump, blocks, file, _traced_lines(listing, path, callers)):
                yield _warning(jump, block, blocks[block], file)


def _block_at(span: Span, file: SourceFile) -> ast.stmt | None:
    for statement in file.statements_on(span.line):
        managers = [file.span(item.context_expr) for item in getattr(statement, "items", ())]
        if isinstance(statement, ast.If | _Loop | ast.With) and span in (file.head_span(statement), *managers):
            return statement
    return None


def _traced_lines(listing: Listing, path: str, callers: Origin) -> set[int]:
    """Return the lines that created ops during one call of a function."""
    depth = len(callers)
    origins = (each for each in listing.origins if len(each) > depth and each[len(each) - depth :] == callers)
    return {span.line for origin in origins if (span := origin[-depth - 1]).anchor == path}


def _abandoned_block(jump: _Jump, blocks: dict[ast.stmt, str], file: SourceFile, traced: set[int]) -> ast.stmt | None:
    """Return the innermost run-time block that the jump leaves, if it is taken and skips something."""
    span = file.span(jump)
    around = [each for each in file.statements_on(jump.lineno) if each is not jump and file.span(each).contains(span)]
    targets = [each for each in around if isinstance(each, Function if isinstance(jump, ast.Return) else _Loop)]
    if not targets:
        return None
    left = around[around.index(targets[-1]) + 1 :]
    # ptodsl rewrites or rejects a `break` or `continue` under a Python `if`.
    is_return = isinstance(jump, ast.Return)
    run_time = [each for each in left if each in blocks and (is_return or isinstance(each, ast.With))]
    if not run_time:
        return None
    body: list[ast.stmt] = getattr(targets[-1], "body", [])
    later = [each for each in walk_scope(body) if isinstance(each, ast.stmt) and each.lineno > span.end_line]
    if any(not isinstance(each, ast.With) and each not in blocks for each in left[left.index(run_time[-1]) :]):
        # A trace-time condition decides. The jump was taken if a call that would follow it has created no op.
        following = [each for outer in (targets[-1], *left) for each in _following(outer, jump)]
        skips_call = any(map(_is_op, following))
        return run_time[-1] if skips_call and not any(each.lineno in traced for each in later) else None
    in_loop = isinstance(jump, ast.Break) or any(
        isinstance(each, _Loop) or blocks.get(each, "if") != "if" for each in left
    )
    return run_time[-1] if in_loop or not all(map(_does_nothing, later)) else None


def _following(outer: ast.stmt, jump: _Jump) -> list[ast.stmt]:
    """Return the statements after the jump in the clause of `outer` that holds it."""
    for clause in (getattr(outer, "body", []), getattr(outer, "orelse", [])):
        if clause and clause[0].lineno <= jump.lineno <= clause[-1].end_lineno:
            return [each for each in clause if each.lineno > jump.lineno]
    return []


def _is_op(statement: ast.stmt) -> bool:
    """Whether the statement looks like an op with an effect, such as `pto.vsts(...)`."""
    is_call = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)
    return is_call and ast.unparse(statement).startswith(("pto.", "scalar."))


def _does_nothing(statement: ast.stmt) -> bool:
    is_empty_return = isinstance(statement, ast.Return) and ast.unparse(statement) in ("return", "return None")
    return is_empty_return or isinstance(statement, ast.Pass)


def _warning(jump: _Jump, block: ast.stmt, kind: str, file: SourceFile) -> Diagnostic:
    keyword = type(jump).__name__.lower()
    is_loop = isinstance(block, _Loop) or (isinstance(block, ast.With) and kind != "if")
    if isinstance(jump, ast.Return):
        function = [each for each in file.statements_on(jump.lineno) if isinstance(each, Function)][-1]
        lost = f"the rest of `{function.name}`"
        advice = "use `break`" if is_loop else "put the rest under the opposite condition"
    else:
        lost = "the rest of the loop" if isinstance(jump, ast.Break) else "the rest of the iteration"
        advice = "use a Python `if` in a `for ... in range(...)`"
    place = "in a run-time loop" if is_loop else "under a run-time condition"
    message = f"this `{keyword}` {place} is always taken while tracing, so {lost} is dropped from the IR; {advice}"
    related = (RelatedInfo("the device evaluates this", file.head_span(block)),)
    return Diagnostic("ptodsl-early-exit", message, file.span(jump), "warning", related)
