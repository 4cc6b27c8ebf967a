"""Runs the builds of `vpto-lsp build`."""

import argparse
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, as_completed

from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.targets import Options, Refused, TargetError
from vpto_lowering.targets.builder import Artifact, Builder, find_target
from vpto_lowering.targets.files import Cache
from vpto_lowering.targets.host_interface import BuiltInstance
from vpto_lowering.targets.identifiers import is_c_library_name, is_symbol
from vpto_lsp.cli import CommandError, kernel_options, text
from vpto_lsp.cli.build_host import HostFiles
from vpto_lsp.cli.build_plan import BuildPlan, BuildStep, NothingToBuildError, make_plan
from vpto_lsp.cli.check_driver import available_cores
from vpto_lsp.cli.outputs import STDOUT, artifact_path, write_artifact
from vpto_lsp.cli.signals import interrupt_on_termination
from vpto_lsp.workspace.builds import Build, blocking_errors
from vpto_lsp.workspace.compilation import NoIrError
from vpto_lsp.workspace.values import FileDiagnostic


def build(options: argparse.Namespace, *, may_be_empty: bool = False) -> int:
    try:
        plan = make_plan(options)
    except NothingToBuildError:
        if may_be_empty:
            return 0
        raise
    if plan.is_batch and options.output == STDOUT:
        raise CommandError("only one instance can go to stdout; choose it with --kernel, or name a folder with -o")
    driver = _BuildDriver(plan, options)
    with interrupt_on_termination():
        try:
            return driver.run()
        except TargetError as error:
            raise CommandError(text.printable(str(error))) from None
        finally:
            driver.stop()


class _BuildDriver:
    """The main thread lowers, reports and writes. The pool's threads only wait for the target."""

    def __init__(self, plan: BuildPlan, options: argparse.Namespace) -> None:
        self._plan, self._options = plan, options
        self._host_files = HostFiles(options, {step.selected.kernel.path for step in plan.steps})
        self._pool = ThreadPoolExecutor(options.jobs or available_cores())
        self._builders: dict[str | None, Builder] = {}
        self._pending: dict[Future[Artifact], tuple[BuildStep, Build, Builder]] = {}
        self._reported: set[FileDiagnostic] = set()
        self._built: dict[str, BuiltInstance] = {}
        self._cached = self._failed = 0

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
        built = [self._built[step.symbol] for step in self._plan.steps if step.symbol in self._built]
        has_host_files = self._host_files.write(built)
        if self._plan.is_batch:
            failed = f"; {self._failed} failed" if self._failed else ""
            text.log(f"Built {text.pluralize(len(built), 'instance')}, {self._cached} from the cache{failed}.")
        if any(diagnostic.code == "internal-error" for diagnostic in self._reported):
            return 2
        return int(bool(self._failed or self._plan.has_errors or not has_host_files))

    def _start(self, step: BuildStep) -> None:
        workspace, kernel, compilation = step.selected
        machine = find_target(self._options.target).machine
        if diagnostics := blocking_errors(workspace, kernel, compilation):
            self._print(step, diagnostics)
            self._fail(step, "it has errors" if diagnostics[0].severity == "error" else "it has no IR")
            return
        try:
            build = Build(compilation, machine, entry=not self._options.no_entry, symbol=step.symbol)
        except NoIrError as error:
            self._report(step, error.diagnostics)
            self._fail(step, str(error))
            return
        builder = self._builder(self._options.ptoas or workspace.settings(kernel.path).ptoas)
        profile = builder.ptoas.profile if builder.ptoas else None
        warnings = (workspace.resolve(each, profile) for each in compilation.diagnostics if each.severity == "warning")
        self._print(step, filter(None, warnings))
        self._pending[self._pool.submit(builder.build, build.vpto)] = step, build, builder

    def _builder(self, ptoas: str | None) -> Builder:
        if ptoas not in self._builders:
            options = Options(self._options.emit, ptoas, self._options.time_limit)
            self._builders[ptoas] = Builder(self._options.target, options, None if self._options.no_cache else Cache())
            if (found := self._builders[ptoas].ptoas) and found.note:
                text.log(f"note: {text.printable(found.note)}")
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
        output = self._write_output(step, builder.suffix, artifact.content)
        _, kernel, compilation = step.selected
        built = BuiltInstance(
            kernel.definition, compilation.instance, build.signature, text.short_path(kernel.path), output
        )
        self._built[step.symbol] = built
        self._cached += artifact.cached
        text.log(f"{self._progress()}{step.label} -> {output or 'stdout'}{' (cached)' * artifact.cached}")
        for note in _notes(built):
            text.log(f"  {note}")

    def _write_output(self, step: BuildStep, suffix: str, content: bytes) -> str | None:
        """Return the path that was written, or None for stdout."""
        path = artifact_path(self._options.output, step.stem + suffix, is_batch=self._plan.is_batch)
        if path:
            self._host_files.check_unused(str(path), "the build")
        write_artifact(content, path, step.selected.kernel.path)
        return str(path) if path else None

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
        return f"[{len(self._built) + self._failed}/{len(self._plan.steps)}] " if self._plan.is_batch else ""


def _notes(built: BuiltInstance) -> Iterator[str]:
    name, signature = built.definition.name, built.signature
    if built.guessed:
        yield f"guessed: {', '.join(built.guessed)}; state them with --instance or `# vpto: instance`"
    if not is_symbol(name):
        yield f"`{name}` is reserved, or is not a C identifier, so the symbol differs from it"
    if is_c_library_name(signature.symbol):
        yield f"the symbol `{signature.symbol}` clashes with the C library's; choose another with --symbol"
    if signature.launch_error:
        yield f"exported as {signature.symbol}, but the host cannot launch it: {signature.launch_error}"
    else:
        yield f"launch as {signature}"
