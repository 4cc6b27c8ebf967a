"""Turns the engine's reports into diagnostics that say where in the run each one happened."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span
from vpto_frontend.dialect import INSTRUCTIONS
from vpto_lowering.simulator.launch import Launch
from vpto_lowering.simulator.modules import UNKNOWN_SPAN
from vpto_lowering.simulator.options import Options
from vpto_lowering.simulator.output import escape
from vpto_native.simulation import Instruction, Position, Report

_ORDINAL_SUFFIXES = {1: "st", 2: "nd", 3: "rd"}


def spans_of(instruction: Instruction) -> list[Span]:
    """Return an instruction's span, and then the call sites that it was inlined through, innermost first."""
    return [Span(*each) for each in instruction.ranges] or [UNKNOWN_SPAN]


def call_notes(calls: Sequence[Span]) -> tuple[RelatedInfo, ...]:
    return tuple(RelatedInfo("in this call", call) for call in calls)


class Reporter:
    def __init__(self, instructions: Sequence[Instruction], options: Options) -> None:
        self.instructions, self.options = instructions, options

    def reports(self, launch: Launch) -> list[Report]:
        """Return the first report for each code and span, including those of undefined outputs."""
        first: dict[tuple[str, Span], Report] = {}
        for report in self._adjust_for_templates((*launch.outcome.reports, *self._undefined_outputs(launch))):
            first.setdefault(self.key(report), report)
        causes: dict[object, Report] = {}
        for report in first.values():
            causes.setdefault(self._cause(report), report)
        return list(causes.values())

    def _cause(self, report: Report) -> object:
        """A pipe runs in order, so the flag that orders its first access after another op orders the later ones too."""
        op = INSTRUCTIONS.get(self.instructions[report.position.instruction].name.removeprefix("pto."))
        if report.code not in ("pipe-race", "core-race") or not (op and op.pipe):
            return self.key(report)
        earlier = self.instructions[report.notes[0][1]].ranges
        return report.code, report.severity, earlier or self.key(report), report.position.core, op.pipe

    def key(self, report: Report) -> tuple[str, Span]:
        return report.code, self.span(report.position.instruction)

    def span(self, instruction: int) -> Span:
        return spans_of(self.instructions[instruction])[0]

    def diagnostic(self, report: Report) -> Diagnostic:
        span, *calls = spans_of(self.instructions[report.position.instruction])
        notes = tuple(RelatedInfo(message, self.span(instruction)) for message, instruction in report.notes)
        where = self.describe(report.position)
        message = escape(f"{report.message} ({where})" if where else report.message)
        return Diagnostic(report.code, message, span, report.severity, notes + call_notes(calls))

    def describe(self, position: Position) -> str:
        """Return, for example, "block 3, vector core 1, 2nd iteration of the loop on line 14"."""
        parts = [f"block {position.block}"] * (self.options.blocks > 1) + [position.core] * bool(position.core)
        here = path_of(self.span(position.instruction))
        for depth, (instruction, iteration) in enumerate(position.iterations):
            loop = self.span(instruction)
            file = f" of {PurePath(path_of(loop)).name}" * (path_of(loop) != here)
            noun = "of the one" if depth else "iteration of the loop"
            parts.append(f"{_ordinal(iteration + 1)} {noun} on line {self.options.line_of(loop)}{file}")
        return ", ".join(parts)

    def _adjust_for_templates(self, reports: Iterable[Report]) -> Iterator[Report]:
        for report in reports:
            involved = report.position.instruction, *(instruction for _, instruction in report.notes)
            if self.options.template_spans.isdisjoint(map(self.span, involved)):
                yield report
            elif report.code == "misaligned-access":
                # Upstream's tests of these templates expect the results that we compute.
                yield report._replace(message=f"{report.message}, in ptoas's code for this op", severity="warning")
            # ptoas merges templates into one vector scope, and leaves their `mem_bar` to the vendor's compiler.
            elif report.code != "missing-mem-bar":
                yield report

    def _undefined_outputs(self, launch: Launch) -> Iterator[Report]:
        for name, array in launch.bindings.arrays.items():
            for report, offset in launch.arrays[name].undefined:
                # Arrays that alias share their reports, so skip those about another's elements.
                if (index := array.index_at(offset)) is not None:
                    message = f"{report.message}, and the result reaches `{name}[{', '.join(map(str, index))}]`"
                    notes = [note for note in report.notes if self.span(note[1]) != self.key(report)[1]]
                    yield report._replace(message=message, notes=notes)


def path_of(span: Span) -> str:
    """The editor's anchors end with the number of a definition."""
    path, _, number = span.anchor.rpartition("#")
    return path if number.isdigit() else span.anchor


def _ordinal(number: int) -> str:
    return f"{number}{'th' if number % 100 in (11, 12, 13) else _ORDINAL_SUFFIXES.get(number % 10, 'th')}"
