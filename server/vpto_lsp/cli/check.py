"""`vpto-lsp check`: the editor's diagnostics for files and folders."""

import argparse
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

from vpto_lsp.cli import CommandError, text
from vpto_lsp.cli.check_driver import CheckResult, available_cores, check_files
from vpto_lsp.cli.execute import add_execute_options, executed_files
from vpto_lsp.cli.files import existing_path, source_files
from vpto_lsp.cli.formats import FORMATS
from vpto_lsp.cli.snippets import DiagnosticWithSource
from vpto_lsp.workspace.ir_files import IR_SUFFIXES, is_other_dialect, read_lines

_ERASE_LINE = "\r\x1b[K"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", default=["."], metavar="PATH", help="files and folders; default: .")
    parser.add_argument("--format", choices=("text", *FORMATS), default="text", help="default: %(default)s")
    parser.add_argument("--strict", action="store_true", help="exit with status 1 on warnings too")
    parser.add_argument("-j", "--jobs", type=positive_int, metavar="N", help="processes; default: one for each core")
    parser.add_argument("--ptoas", metavar="PATH", help="with --execute, as for `build`")
    add_execute_options(parser)


def run(options: argparse.Namespace) -> int:
    named = set(map(existing_path, options.paths))
    paths = [path for path in source_files(options.paths, *IR_SUFFIXES) if path in named or not _is_other_mlir(path)]
    executed = executed_files(options.paths, options)
    results, failure = list[CheckResult](), None
    try:
        results.extend(_with_progress(_check(paths, executed, options), len(paths)))
    except CommandError as error:
        failure = error  # PTODSL's toolchain is missing. The other files have been checked by now.
    # An error in a shared procedure is reported by every file that calls it.
    unique = {(each.diagnostic.location, each.diagnostic.code): each for result in results for each in result.reports}
    reports = [unique[key] for key in sorted(unique)]
    if failure and not results:
        raise failure
    if options.format == "text":
        colour = text.wants_colour(sys.stdout)
        print("".join(text.render(report, colour=colour) + "\n" for report in reports) + _summary(results, reports))
    else:
        print(FORMATS[options.format]([report.diagnostic for report in reports]), end="")
    if failure:
        sys.stdout.flush()
        raise failure
    if any(report.diagnostic.code == "internal-error" for report in reports):
        return 2
    failing = ("error", "warning") if options.strict else ("error",)
    return int(any(report.diagnostic.severity in failing for report in reports))


def _check(paths: list[str], executed: list[str], options: argparse.Namespace) -> Iterator[CheckResult]:
    jobs = options.jobs or available_cores()
    yield from check_files(sorted(set(paths).difference(executed)), jobs)
    if executed:
        from vpto_lsp.cli import ptodsl_commands

        yield from ptodsl_commands.check_files(executed, options, jobs)


def positive_int(argument: str) -> int:
    if not (argument.isdecimal() and int(argument)):
        raise argparse.ArgumentTypeError(f"expected a positive number, found {argument!r}")
    return int(argument)


def _is_other_mlir(path: str) -> bool:
    with suppress(OSError):  # Checking the file reports it.
        return path.lower().endswith(".mlir") and is_other_dialect(path, read_lines(path))
    return False


def _with_progress(results: Iterable[CheckResult], total: int) -> Iterator[CheckResult]:
    if total < 2 or not text.is_terminal(sys.stderr):
        yield from results
        return
    try:
        for done, result in enumerate(results, 1):
            print(f"{_ERASE_LINE}Checking: {done} of {total} files", end="", file=sys.stderr, flush=True)
            yield result
    finally:
        print(_ERASE_LINE, end="", file=sys.stderr, flush=True)


def _summary(results: list[CheckResult], reports: list[DiagnosticWithSource]) -> str:
    kernels, verified = sum(each.kernels for each in results), sum(each.verified for each in results)
    files = text.pluralize(sum(each.uses_dsl for each in results), "file")
    counts = Counter(report.diagnostic.severity for report in reports)
    found = ", ".join(text.pluralize(counts[level], level) for level in ("error", "warning") if counts[level])
    ir_files = sum(each.is_ir for each in results)
    checked = [f"{text.pluralize(kernels, 'kernel')} in {files}, {verified} with verified IR"]
    if ir_files:
        checked = [*(checked if kernels else []), text.pluralize(ir_files, "IR file")]
    return f"Checked {', and '.join(checked)}: {found or 'no errors'}."
