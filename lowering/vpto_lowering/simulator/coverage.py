"""Says what the runs of a kernel left unchecked, and judges the diagnostics that rest on a guessed size."""

from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

from vpto_frontend.diagnostics import Diagnostic, Span
from vpto_lowering.simulator.arguments import Effects
from vpto_lowering.simulator.reports import Reporter, call_notes, spans_of
from vpto_lowering.simulator.results import Coverage, Trial
from vpto_lowering.simulator.search import FAILED_ASSERTION, INCONCLUSIVE, OUT_OF_BOUNDS, Attempt, best_of, total_counts
from vpto_native.simulation import Instruction, Report

# A size that the kernel was never meant for can cause these. The others are about synchronisation.
_SIZE_DEPENDENT = (
    OUT_OF_BOUNDS,
    FAILED_ASSERTION,
    "misaligned-access",
    "uninitialised-output",
    "zero-divisor",
    "invalid-operand",
    "non-finite-value",
    "open-result",
)
# A loop's first, second and third iterations differ in which buffers and flags they use.
_DISTINCT_ITERATIONS = 3
# Lowering may hoist or share these ops, so that one has run says little about its line.
_MOVABLE = ("arith.", "builtin.", "pto.addptr", "pto.castptr")

# The anchor and the line of each call site, outermost first, and then of the op.
_Line = tuple[tuple[str, int], ...]


def choose(attempts: Sequence[Attempt], blocks: int) -> Attempt:
    """Return the run to give the caller: the first, unless it failed or wrote nothing only because of its sizes."""
    first, best = attempts[0], best_of(attempts)
    if best is None:
        return first
    if first.passed:
        return best if best.written > first.written and best.reports.keys() <= first.reports.keys() else first
    errors = [report for report in first.reports.values() if report.severity == "error"]
    return best if all(_is_escaped(report, first, attempts, blocks) for report in errors) else first


def demoted_diagnostics(attempts: Sequence[Attempt], chosen: Attempt, reporter: Reporter) -> list[Diagnostic]:
    """Return as warnings the diagnostics of a first run that `choose` passed over."""
    return [each for attempt, each in _trial_diagnostics(attempts, chosen, reporter) if attempt is attempts[0]]


def measure(
    attempts: Sequence[Attempt], chosen: Attempt, reporter: Reporter, outputs: Sequence[str], kernel: Span
) -> Coverage:
    """Summarise all the runs. `outputs` names the arrays that the kernel should write."""
    diagnostics = [
        each for attempt, each in _trial_diagnostics(attempts, chosen, reporter) if attempt is not attempts[0]
    ]
    unreached: list[Span] = []
    unwritten: list[str] = []
    # After an error, it is no news that the rest did not run.
    if chosen.passed:
        written = {name for each in attempts if not each.skip_reason for name in each.written}
        unwritten = [name for name in outputs if name not in written]
        diagnostics += (
            Diagnostic("unwritten-output", f"`{it}` was never written", kernel, "warning") for it in unwritten
        )
        for spans, diagnostic in _unreached_code(total_counts(attempts), reporter):
            unreached += spans
            diagnostics.append(diagnostic)
    trials = tuple(_as_trial(each) for each in attempts if each is not chosen)
    sizes = _as_trial(chosen).sizes if trials else {}
    return Coverage(tuple(unreached), tuple(unwritten), sizes, trials, tuple(diagnostics))


def expected_outputs(arrays: Sequence[str], effects: Effects) -> list[str]:
    # A kernel with no store at all was probably meant to write the arrays that it does not read.
    return [name for name in arrays if (name in effects.writes if effects.writes else name not in effects.reads)]


def _is_escaped(report: Report, failing: Attempt, attempts: Sequence[Attempt], blocks: int) -> bool:
    """Whether some sizes run the ops of an error and pass.

    A loop that is too short to reuse a buffer does not escape an error in its synchronisation.
    """
    enough = 1 if report.code in _SIZE_DEPENDENT else _DISTINCT_ITERATIONS * blocks
    ops = [report.position.instruction, *(instruction for _, instruction in report.notes)]
    return report.code not in INCONCLUSIVE and any(
        each.passed and all(each.counts[op] >= min(max(failing.counts[op], 1), enough) for op in ops)
        for each in attempts
    )


def _trial_diagnostics(
    attempts: Sequence[Attempt], chosen: Attempt, reporter: Reporter
) -> Iterator[tuple[Attempt, Diagnostic]]:
    """Yield the diagnostics that the chosen run lacks, each with the first sizes that caused it."""
    seen = set(chosen.reports)
    is_usable = any(each.passed and each.written for each in attempts)
    for attempt in attempts:
        for key, report in attempt.reports.items():
            if attempt.skip_reason or key in seen or report.code == FAILED_ASSERTION:
                continue
            seen.add(key)
            # If some size gives a result, the kernel may not be meant for the sizes that reach this error.
            is_doubtful = is_usable and report.code in _SIZE_DEPENDENT
            if is_doubtful or _is_escaped(report, attempt, attempts, reporter.options.blocks):
                report = report._replace(severity="warning")
            diagnostic = reporter.diagnostic(report)
            sizes = ", ".join(f"{size.name} = {value}" for size, value in attempt.values.items())
            yield attempt, diagnostic._replace(message=f"with {sizes}: {diagnostic.message}")


def _as_trial(attempt: Attempt) -> Trial:
    codes = tuple(dict.fromkeys(code for code, _ in attempt.reports))
    return Trial({size.name: value for size, value in attempt.values.items()}, codes, attempt.skip_reason)


def _unreached_code(counts: Sequence[int], reporter: Reporter) -> Iterator[tuple[list[Span], Diagnostic]]:
    """Yield each stretch of lines that never ran, with its diagnostic. Each call of a procedure counts on its own."""
    pairs = zip(reporter.instructions, counts, strict=True)
    ops = [(op, count) for op, count in pairs if op.ranges and op.name != "pto.trap"]  # A trap is not meant to run.
    ran = {(_line_of(op), weight) for op, count in ops if count for weight in range(_weight(op) + 1)}
    reported: set[_Line] = set()
    for has_run, group in groupby(ops, key=lambda pair: pair[1] > 0):
        stacks = []
        for op, _ in () if has_run else group:
            line = _line_of(op)
            if (line, _weight(op)) not in ran and line not in reported:
                reported.add(line)
                stacks.append(spans_of(op)[::-1])
        if stacks:
            yield _describe_stretch(stacks, reporter)


def _weight(op: Instruction) -> int:
    """A line has run only if its weightiest op has: a constant counts for least, and then a branch or a loop."""
    return 0 if op.name.startswith(_MOVABLE) else 2 if op.is_op else 1


def _line_of(op: Instruction) -> _Line:
    return tuple((each.file, each.line) for each in reversed(op.ranges))


def _describe_stretch(stacks: list[list[Span]], reporter: Reporter) -> tuple[list[Span], Diagnostic]:
    """Describe ops in the innermost function that contains them all."""
    shared = takewhile(lambda calls: len(set(calls)) == 1, zip(*(stack[:-1] for stack in stacks), strict=False))
    calls = [call for call, *_ in shared]
    spans = sorted({stack[len(calls)] for stack in stacks}, key=lambda span: (span.line, span.column, -span.end_column))
    first, last = (reporter.options.line_of(span) for span in (spans[0], spans[-1]))
    message = "this line never ran" if first == last else f"lines {first} to {last} never ran"
    diagnostic = Diagnostic("never-ran", message, spans[0], "info", call_notes(calls[::-1]))
    return [stack[-1] for stack in stacks], diagnostic
