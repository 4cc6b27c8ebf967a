"""Runs the builds of `vpto-lsp build`."""

import argparse
import os
import signal
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from pathlib import Path

from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.targets import Options, Refused, TargetError
from vpto_lowering.targets.builder import Artifact, Builder, find_target
from vpto_lowering.targets.files import Cache
from vpto_lsp.cli import CommandError, kernel_options, text
from vpto_lsp.cli.build_plan import BuildPlan, BuildStep, make_plan
from vpto_lsp.cli.check_driver import available_cores
from vpto_lsp.cli.outputs import STDOUT, protect_source, write_file, write_stdout
from vpto_lsp.workspace.builds import Build, blocking_errors
from vpto_lsp.workspace.compilation import NoIrError
from vpto_lsp.workspace.values import FileDiagnostic


def build(options: argparse.Namespace) -> int:
    plan = make_plan(options)
    if plan.is_batch and options.output == STDOUT:
        raise CommandError("only one instance can go to stdout; choose it with --kernel, or name a folder with -o")
    driver = _BuildDriver(plan, options)
    # Tools run in their own process groups, which these signals would not reach.
    handlers = {number: signal.signal(number, signal.default_int_handler) for number in (signal.SIGTERM, signal.SIGHUP)}
    try:
        return driver.run()
    except TargetError as error:
        raise CommandError(text.printable(str(error))) from None
    finally:
        driver.stop()
        for number, handler in handlers.items():
            signal.signal(number, handler)


class _BuildDriver:
    """The main thread lowers, reports and writes. The pool's threads only wait for the target."""

    def __init__(self, plan: BuildPlan, options: argparse.Namespace) -> None:
        self._plan, self._options = plan, options
        self._pool = ThreadPoolExecutor(options.jobs or available_cores())
        self._builders: dict[str | None, Builder] = {}
        self._pending: dict[Future[Artifact], tuple[BuildStep, Build, Builder]] = {}
        self._reported: set[FileDiagnostic] = set()
        self._built = self._cached = self._failed = 0

    def stop(self) -> None:
        for builder in self._builders.values():
            builder.options.cancelled.set()
        self._pool.shutdown(cancel_futures=True)

    def run(self) -> int:
        for step in self._plan.steps:
            self._start(step)
            for future in [future for future in self._pending if future.done()]:
                self._finish(future)
        for future in as_completed(list(self._pending)):
            self._finish(future)
        if self._plan.is_batch:
            failed = f"; {self._failed} failed" if self._failed else ""
            text.log(f"Built {text.pluralize(self._built, 'instance')}, {self._cached} from the cache{failed}.")
        if any(diagnostic.code == "internal-error" for diagnostic in self._reported):
            return 2
        return int(bool(self._failed or self._plan.has_errors))

    def _start(self, step: BuildStep) -> None:
        workspace, kernel, compilation = step.selected
        machine = find_target(self._options.target).machine
        if diagnostics := blocking_errors(workspace, kernel, compilation):
            self._print(step, diagnostics)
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
            artifact = future.result()
        except Refused as error:
            self._report(step, [build.diagnostic(builder.name, message) for message in error.messages])
            self._fail(step, f"{builder.name} rejected it")
            return
        self._report(step, [build.diagnostic(builder.name, message) for message in artifact.warnings])
        destination = self._write_output(step, builder.suffix, artifact.content)
        self._built += 1
        self._cached += artifact.cached
        text.log(f"{self._progress()}{step.label} -> {destination}{' (cached)' * artifact.cached}")
        if step.guesses:
            text.log(f"  guessed: {', '.join(step.guesses)}; state them with --instance or `# vpto: instance`")
        if build.program.on_chip:
            text.log(f"  the host cannot launch it, for lack of a way to pass {', '.join(build.program.on_chip)}")
        else:
            text.log(f"  launch as {build.program.signature}")

    def _write_output(self, step: BuildStep, suffix: str, content: bytes) -> str:
        output = self._options.output
        if output == STDOUT:
            write_stdout(content)
            return "stdout"
        path = Path(output or ("build" if self._plan.is_batch else "."))
        if self._plan.is_batch or os.path.isdir(path) or output.endswith(os.sep):  # noqa: PTH112
            path /= step.stem + suffix
        protect_source(path, step.selected.kernel.path)
        write_file(path, content)
        return str(path)

    def _report(self, step: BuildStep, diagnostics: list[Diagnostic]) -> None:
        self._print(step, filter(None, map(step.selected.workspace.resolve, diagnostics)))

    def _print(self, step: BuildStep, diagnostics: Iterable[FileDiagnostic]) -> None:
        """Print each diagnostic once, however many instances have it."""
        new = [diagnostic for diagnostic in diagnostics if diagnostic not in self._reported]
        self._reported.update(new)
        kernel_options.print_diagnostics(new, step.selected.workspace)

    def _fail(self, step: BuildStep, reason: str) -> None:
        self._failed += 1
        text.log(f"{self._progress()}cannot build {step.label}: {reason}")

    def _progress(self) -> str:
        return f"[{self._built + self._failed}/{len(self._plan.steps)}] " if self._plan.is_batch else ""
