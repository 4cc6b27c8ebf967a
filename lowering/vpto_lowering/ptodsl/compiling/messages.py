"""Turns ptoas's messages about traced IR into diagnostics on the Python source."""

import re
from collections.abc import Iterable, Iterator
from math import prod

from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Severity
from vpto_frontend.targets import Message
from vpto_lowering.ptodsl.compiling.units import Unit
from vpto_lowering.ptodsl.model import Origin, TracedKernel

_MAX_LENGTH = 500
_MAX_NOTES = 8
_OVERFLOW = re.compile(r"(\w+) overflow, requires (\d+) bits while (\d+) bits")
_TILE = re.compile(
    r"= pto\.alloc_\w*tile\b.*?tile_buf<(?:loc=)?(\w+), (\d+)x(\d+)x[a-z!.A-Z]*(\d+)(?:.*count ?= ?(\d+))?"
)
# ptoas gives each of an op's templates with the reason why it does not fit.
_REPEATED_REASON = re.compile(r"; (template_\w+): ([^;]+)(?:; template_\w+: \2(?=;|$))+")
# For the messages that speak of ptoas's flags or its structure, which a kernel controls through its decorator.
_HINTS = {
    "contain only kernel submodules": "it cannot tell which kind of core runs this, so set `kernel_kind` in `@pto.jit`",
    "--pto-level=level3": 'that level is `mode="explicit"`',
    "--enable-insert-sync": "that flag is `insert_sync`",
}
_MEMORIES = {"vec": "UB", "mat": "L1", "left": "L0A", "right": "L0B", "acc": "L0C"}


def diagnostic_at(origin: Origin, traced: TracedKernel, code: str, message: str, severity: Severity) -> Diagnostic:
    span, *calls = origin or (traced.name_span,)
    return Diagnostic(code, message, span, severity, tuple(RelatedInfo("in this call", call) for call in calls))


def translate_messages(messages: Iterable[Message], traced: TracedKernel, unit: Unit) -> list[Diagnostic]:
    return list(dict.fromkeys(_translate(each, traced, unit) for each in messages))


def origin_of(line: int, traced: TracedKernel, unit: Unit) -> Origin:
    """`line` is an index into the unit's text."""
    origins = traced.ir.origins if traced.ir else ()
    return origins[unit.lines[line]] if 0 <= line < len(unit.lines) and unit.lines[line] < len(origins) else ()


def _translate(message: Message, traced: TracedKernel, unit: Unit) -> Diagnostic:
    line, text = (message.line or 0) - 1, message.text
    if (overflow := _OVERFLOW.match(text)) and (tiles := sorted(_tiles_in(unit, line, overflow[1]), reverse=True)):
        return _out_of_memory(overflow, [(size, origin_of(at, traced, unit)) for size, at in tiles], traced)
    text = _REPEATED_REASON.sub(lambda run: f"; {run[1]} and {run[0].count('; ') - 1} more: {run[2]}", text)
    text = text if len(text) <= _MAX_LENGTH else f"{text[:_MAX_LENGTH]}..."
    text = "; ".join([f"ptoas: {text}", *(hint for words, hint in _HINTS.items() if words in text)])
    return diagnostic_at(origin_of(line, traced, unit), traced, "target-message", text, message.severity)


def _tiles_in(unit: Unit, function: int, memory: str) -> Iterator[tuple[int, int]]:
    """Yield the size in bytes and the line of each tile that a function allocates in this memory."""
    for index, line in enumerate(unit.text.split("\n")[function + 1 :], function + 1):
        if function >= 0 and line.lstrip().startswith("func.func"):
            return
        if (tile := _TILE.search(line)) and tile[1] == memory:
            yield prod(map(int, tile.groups("1")[1:])) // 8, index


def _out_of_memory(overflow: re.Match[str], tiles: list[tuple[int, Origin]], traced: TracedKernel) -> Diagnostic:
    """ptoas reports this on the function. The largest tile is the most likely one to shrink."""
    (size, origin), *others = tiles
    memory, needed, capacity = _MEMORIES.get(overflow[1], overflow[1]), int(overflow[2]) // 8, int(overflow[3]) // 8
    text = f"ptoas: the kernel's tiles need {needed} bytes of {memory}, which has {capacity}; this one takes {size}"
    diagnostic = diagnostic_at(origin, traced, "target-message", text, "error")
    notes = dict.fromkeys(RelatedInfo(f"this tile takes {size} bytes", at[0]) for size, at in others if at)
    return diagnostic._replace(related=(*diagnostic.related, *list(notes)[:_MAX_NOTES]))
