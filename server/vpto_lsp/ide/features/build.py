"""Prepares the shown instance of a kernel for a build, which runs in another process."""

from uuid import uuid4
from weakref import WeakKeyDictionary

from vpto_lsp.ide.model import BuildInput, Cursor, Fingerprint, RequestError
from vpto_lsp.ide.state import Ide
from vpto_lsp.workspace.compilation import NoIrError
from vpto_lsp.workspace.kernels import AnalysisSkipped, Kernel
from vpto_lsp.workspace.values import start_of

_IDENTITIES: WeakKeyDictionary[object, str] = WeakKeyDictionary()


def build_input(ide: Ide, cursor: Cursor, target: str) -> BuildInput | None:
    from vpto_frontend.targets import TargetError
    from vpto_lowering.targets.builder import find_target
    from vpto_lsp.workspace.builds import Build, blocking_errors, file_stem

    kernel = ide.kernel_at(cursor)
    if kernel is None:
        return None
    shown = kernel.active_compilation()
    location = ide.locate(kernel.span) or start_of(kernel.path)
    base = BuildInput(kernel.name, file_stem(kernel.name), fingerprint_of(kernel), location)
    if errors := blocking_errors(ide.workspace, kernel, shown):
        return base._replace(error=errors[0].message)
    try:
        with ide.workspace.guard(kernel):
            build = Build(shown, find_target(target).machine)
    except TargetError as error:
        raise RequestError(str(error)) from None
    except (NoIrError, AnalysisSkipped) as error:
        return base._replace(error=str(error))
    lines = range(1, build.vpto.count("\n") + 1)
    located = {span: ide.locate(span) for span in {span for line in lines for span in build.spans(line)}}
    locations = {line: tuple(filter(None, map(located.get, build.spans(line)))) for line in lines}
    return base._replace(vpto=build.vpto, line_locations=locations)


def build_fingerprints(ide: Ide, path: str) -> dict[str, Fingerprint]:
    kernels = filter(None, map(ide.kernel_for, ide.functions(path)))
    return {kernel.name: fingerprint_of(kernel) for kernel in kernels}


def fingerprint_of(kernel: Kernel) -> Fingerprint:
    parts = kernel.definition, kernel.active_compilation()
    return Fingerprint(*(_IDENTITIES.setdefault(one, uuid4().hex) for one in parts))
