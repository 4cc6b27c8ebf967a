"""The editor's Build of a PTODSL kernel, which the server calls in a subprocess."""

from threading import Event

from vpto_frontend.diagnostics import Advice, Diagnostic
from vpto_frontend.targets import Message, Options, TargetError
from vpto_lowering.ptodsl.compiling.building import build_kernel
from vpto_lowering.ptodsl.model import CompiledKernel, TracedKernel
from vpto_lowering.targets.files import Cache
from vpto_lowering.targets.job import BuildOutcome, cache_advice
from vpto_lsp.workspace.notices import Notice
from vpto_lsp.workspace.ptodsl.files import PtodslFile

_TARGET = "ptoas"


def build(
    program: tuple[PtodslFile, CompiledKernel],
    target: str,
    emit: str,
    ptoas: str | None,
    time_limit: float,
    stem: str,
    cancelled: Event,
) -> BuildOutcome | Notice:
    """Build into the cache, as the file `stem` plus the format's suffix. Messages are on lines of the traced IR."""
    file, compiled = program
    kernel, cache = compiled.traced, Cache()
    options = Options(emit, ptoas or file.settings.ptoas, time_limit, cancelled)
    if target != _TARGET:
        cause = f"the target {target!r} cannot build PTODSL kernels"
        return BuildOutcome("failed", Advice(cause, remedy="set {setting} to `ptoas`", setting="vpto.build.target"))
    if errors := file.blocking_errors(kernel, compiled):
        return Notice.of_diagnostic(errors[0], file.path)
    try:
        built = build_kernel(kernel, options, cache)
        messages = tuple(_message(kernel, each) for each in built.diagnostics if each not in compiled.diagnostics)
        if built.content is None:
            return BuildOutcome("refused", messages=messages)
        return BuildOutcome("built", str(cache.write(stem + built.suffix, built.content)), messages)
    except TargetError as error:
        return BuildOutcome("failed", Advice.of(error))
    except OSError as error:
        return BuildOutcome("failed", cache_advice(cache, error))


def _message(kernel: TracedKernel, diagnostic: Diagnostic) -> Message:
    origins = enumerate(kernel.ir.origins if kernel.ir else (), 1)
    line = next((line for line, origin in origins if origin[:1] == (diagnostic.span,)), None)
    # The server adds the target's name.
    text = diagnostic.message.removeprefix(f"{_TARGET}: ")
    return Message(text, line, "error" if diagnostic.severity == "error" else "warning")
