"""Carries out the plan of `vpto-lsp build`."""

from __future__ import annotations

import argparse
import os
import signal
import sys
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from pathlib import Path

from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.targets import Options, Refused, TargetError
from vpto_lowering.targets.builder import Artifact, Builder, find_target
from vpto_lowering.targets.files import Cache
from vpto_lsp.cli import Failure, choice, text
from vpto_lsp.cli.batch import available_cores
from vpto_lsp.cli.outputs import STDOUT, protect_source, write_file, write_stdout
from vpto_lsp.cli.plans import Plan, Step, make_plan
from vpto_lsp.workspace.builds import Build, blocking_errors
from vpto_lsp.workspace.compilation import NoIrError
from vpto_lsp.workspace.values import FileDiagnostic


def build(options: argparse.Namespace) -> int:
    plan = make_plan(options)
    if plan.is_batch and options.output == STDOUT:
        raise Failure("only one instance can go to stdout; choose it with --kernel, or name a folder with -o")
    try:
        with _Builds(plan, options) as builds:
            return builds.carry_out()
    except TargetError as error:
        raise Failure(text.printable(str(error))) from None


class _Builds:
    """This thread lowers, reports and writes. Others only wait for the target."""

    def __init__(self, plan: Plan, options: argparse.Namespace) -> None:
        self._plan, self._options = plan, options
        self._pool = ThreadPoolExecutor(options.jobs or available_cores())
        self._builders: dict[str | None, Builder] = {}
        self._pending: dict[Future[Artifact], tuple[Step, Build, Builder]] = {}
        self._reported: set[FileDiagnostic] = set()
        self._built = self._cached = self._failed = 0

    def __enter__(self) -> _Builds:
        # Tools have process groups of their own, which these signals would not reach.
        self._handlers = {number: signal.signal(number, _interrupt) for number in (signal.SIGTERM, signal.SIGHUP)}
        return self

    def __exit__(self, *_: object) -> None:
        for builder in self._builders.values():
            builder.options.cancelled.set()
        self._pool.shutdown(cancel_futures=True)
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def carry_out(self) -> int:
        for step in self._plan.steps:
            self._start(step)
            for future in [future for future in self._pending if future.done()]:
                self._finish(future)
        for future in as_completed(list(self._pending)):
            self._finish(future)
        if self._plan.is_batch:
            failed = f"; {self._failed} failed" if self._failed else ""
            _say(f"Built {text.counted(self._built, 'instance')}, {self._cached} from the cache{failed}.")
        if any(problem.code == "internal-error" for problem in self._reported):
            return 2
        return int(bool(self._failed or self._plan.has_errors))

    def _start(self, step: Step) -> None:

        workspace, kernel, compilation = step.chosen
        machine = find_target(self._options.target).machine
        if problems := blocking_errors(workspace, kernel, compilation):
            self._print(step, problems)
            self._fail(step, "it has errors")
            return
        try:
            build = Build(compilation, machine, entry=not self._options.no_entry)
        except NoIrError as error:
            self._report(step, error.diagnostics)
            self._fail(step, str(error))
            return
        warnings = (workspace.resolve(each) for each in compilation.diagnostics if each.severity == "warning")
        builder = self._builder(self._options.ptoas or workspace.settings(kernel.path).ptoas)
        self._print(step, filter(None, warnings))
        self._pending[self._pool.submit(builder.build, build.vpto)] = step, build, builder

    def _builder(self, ptoas: str | None) -> Builder:

        if ptoas not in self._builders:
            options = Options(self._options.emit, ptoas, self._options.time_limit)
            self._builders[ptoas] = Builder(self._options.target, options, None if self._options.no_cache else Cache())
        return self._builders[ptoas]

    def _finish(self, future: Future[Artifact]) -> None:

        step, build, builder = self._pending.pop(future)
        try:
            artefact = future.result()
        except Refused as refusal:
            self._report(step, [build.diagnostic(builder.name, message) for message in refusal.messages])
            self._fail(step, f"{builder.name} refused it")
            return
        self._report(step, [build.diagnostic(builder.name, message) for message in artefact.warnings])
        place = self._deliver(step, builder.suffix, artefact.content)
        self._built += 1
        self._cached += artefact.cached
        _say(f"{self._progress()}{step.label} -> {place}{' (cached)' * artefact.cached}")
        if step.guesses:
            _say(f"  guessed: {', '.join(step.guesses)}; state them with --instance or `# vpto: instance`")
        if build.program.on_chip:
            _say(f"  the host cannot launch it, for lack of a way to pass {', '.join(build.program.on_chip)}")
        else:
            _say(f"  launch as {build.program.signature}")

    def _deliver(self, step: Step, suffix: str, content: bytes) -> str:
        output = self._options.output
        if output == STDOUT:
            write_stdout(content)
            return "stdout"
        path = Path(output or ("build" if self._plan.is_batch else "."))
        if self._plan.is_batch or os.path.isdir(path) or output.endswith(os.sep):  # noqa: PTH112
            path /= step.stem + suffix
        protect_source(path, step.chosen.kernel.path)
        write_file(path, content)
        return str(path)

    def _report(self, step: Step, diagnostics: list[Diagnostic]) -> None:
        self._print(step, filter(None, map(step.chosen.workspace.resolve, diagnostics)))

    def _print(self, step: Step, problems: Iterable[FileDiagnostic]) -> None:
        """Each once, however many instances share it."""
        new = [problem for problem in problems if problem not in self._reported]
        self._reported.update(new)
        choice.print_problems(new, step.chosen.workspace)

    def _fail(self, step: Step, reason: str) -> None:
        self._failed += 1
        _say(f"{self._progress()}cannot build {step.label}: {reason}")

    def _progress(self) -> str:
        return f"[{self._built + self._failed}/{len(self._plan.steps)}] " if self._plan.is_batch else ""


def _say(line: str) -> None:
    print(text.printable(line), file=sys.stderr)


def _interrupt(*_: object) -> None:
    raise KeyboardInterrupt
