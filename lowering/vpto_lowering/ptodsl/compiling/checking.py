"""Runs our checks of flags, hazards and accesses on ptoas's output."""

import re
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from vpto_frontend.diagnostics import Diagnostic, RelatedInfo
from vpto_lowering.ptodsl.compiling.messages import diagnostic_at
from vpto_lowering.ptodsl.compiling.tiles import template_spans
from vpto_lowering.ptodsl.model import Origin, TracedKernel
from vpto_lowering.targets.ptoas_ops import restore_operand_order
from vpto_native import ir, pipeline

# The parser forks, and its child would hang on a lock that another thread held in MLIR at that moment.
MLIR_LOCK = threading.Lock()
# The checks between cores know only the signals within a block.
_CROSS_CORE_SIGNAL = re.compile(r"^\s*(pto\.sync\.(?:set|wait)|pto\.\w+_cross_block)\b", re.MULTILINE)
_VECTOR_TYPE = re.compile(r"!pto\.(vreg|vmi\.)")
# About how an instruction is written, which the user does not choose if it comes from a template of ptoas.
_INSTRUCTION_CODES = frozenset(
    {"missing-mem-bar", "misaligned-access", "undocumented-type", "padding-type", "missing-vsqz"}
)


class Skipped(NamedTuple):
    """Why a check has not run, and the line of the output that prevents it."""

    message: str
    line: int = 0


class Checked(NamedTuple):
    """Results in terms of the output's lines, so that they stay valid when the source moves."""

    diagnostics: tuple[pipeline.Diagnostic, ...] = ()
    # Set if our dialect cannot read the output.
    unreadable: Skipped | None = None
    skipped: Skipped | None = None


@lru_cache(maxsize=256)
def check_output(text: str, symbol: str, *, checks: bool) -> Checked:
    with MLIR_LOCK:
        return _check_output(text, symbol, checks=checks)


def _check_output(text: str, symbol: str, *, checks: bool) -> Checked:
    try:
        module = pipeline.parse(text, "<ptoas>")
    except pipeline.UnknownOpError as error:
        return Checked(unreadable=_skipped(f"the simulator does not know `{error.op}`", error.diagnostics))
    except pipeline.ParseError as error:
        reason = f"the simulator cannot read what ptoas emitted ({error.diagnostics[0].message})"
        return Checked(unreadable=_skipped(reason, error.diagnostics))
    entries = _find_entries(module, symbol)
    if not entries:
        return Checked(unreadable=Skipped(f"ptoas has emitted no function `{symbol}`"))
    if not checks:
        return Checked()
    groups, skipped = [entries], None
    if len(entries) > 1 and (signal := _CROSS_CORE_SIGNAL.search(text)):
        reason = f"signals and hazards between the cores are not checked, since the kernel uses `{signal[1]}`"
        groups, skipped = [[each] for each in entries], Skipped(reason, text.count("\n", 0, signal.end()) + 1)
    found: list[pipeline.Diagnostic] = []
    for group in groups:
        diagnostics, ran = pipeline.check_ptoas_output(group)
        if ran:
            found += diagnostics
        else:
            reason = next((f": {each.message}" for each in diagnostics), "")
            skipped = _skipped(f"flags, hazards and accesses are not checked{reason}", diagnostics)
    return Checked(tuple(found), skipped=skipped)


def translate_checks(checked: Checked, traced: TracedKernel, locate: Callable[[int], Origin]) -> Iterator[Diagnostic]:
    """`locate` gives the origin of a line of the output, counted from 1. It is slow, and is called only if needed."""
    has_vector_code = bool(traced.ir and _VECTOR_TYPE.search(traced.ir.text))
    relevant = [each for each in checked.diagnostics if has_vector_code or each.code != "missing-mem-bar"]
    templates = template_spans(traced) if relevant else frozenset()
    for each in relevant:
        origin = tuple(span for at in (each.range, *each.calls) if at for span in locate(at.line))
        notes = [(note.message, locate(note.range.line)) for note in each.notes if note.range]
        spans = [at[0] for at in (origin, *(at for _, at in notes)) if at]
        if each.code in _INSTRUCTION_CODES and not templates.isdisjoint(spans):
            continue
        message = ", ".join([*_context(each, traced.parameters), each.message])
        diagnostic = diagnostic_at(origin, traced, each.code, message, each.severity)
        related = (*(RelatedInfo(text, at[0]) for text, at in notes if at), *diagnostic.related)
        yield diagnostic._replace(related=related, found=each.arguments)
    if checked.skipped:
        message, line = checked.skipped
        yield diagnostic_at(locate(line), traced, "ptodsl-not-checked", message, "info")


def _context(diagnostic: pipeline.Diagnostic, parameters: Sequence[str]) -> Iterator[str]:
    """Yield the clauses that name a diagnostic's buffer, and the arguments that cause it."""
    names = dict(enumerate(parameters))
    if diagnostic.subject and (index := diagnostic.subject.parameter) in names:
        yield f"in `{names[index]}`"
    if values := [f"`{names[index]}` is {value}" for index, value in diagnostic.witness if index in names]:
        yield "when " + " and ".join(values)


def _skipped(reason: str, diagnostics: Sequence[pipeline.Diagnostic]) -> Skipped:
    return Skipped(reason, next((each.range.line for each in diagnostics if each.range), 0))


def _find_entries(module: ir.Module, symbol: str) -> list[Any]:
    """Return the kernel's function for each kind of core. Also prepare the ops for the checks."""
    entries = []

    def visit(op: Any) -> ir.WalkResult:
        restore_operand_order(op)
        if op.name == "func.func" and op.attributes["sym_name"].value == symbol and len(op.regions[0].blocks):
            entries.append(op)
        return ir.WalkResult.ADVANCE

    module.operation.walk(visit, ir.WalkOrder.PRE_ORDER)
    return entries
