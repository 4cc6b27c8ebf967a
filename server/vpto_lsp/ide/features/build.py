"""Prepares the shown instance of a kernel for a build, which runs in another process."""

import json
from collections.abc import Iterator
from uuid import uuid4
from weakref import WeakKeyDictionary

from vpto_frontend.definitions import Instance, write_instance
from vpto_frontend.search import format_instance
from vpto_lsp.ide.model import BuildInput, Cursor, Fingerprint, Location, Range, TextEdit
from vpto_lsp.ide.state import Ide
from vpto_lsp.workspace.comments import directives_above
from vpto_lsp.workspace.compilation import NoIrError
from vpto_lsp.workspace.kernels import AnalysisSkipped, Kernel
from vpto_lsp.workspace.notices import Notice
from vpto_lsp.workspace.values import start_of

_IDENTITIES: WeakKeyDictionary[object, str] = WeakKeyDictionary()
_STATE_IT = "state its instance in a `# vpto: instance` comment"


def build_input(ide: Ide, cursor: Cursor, target: str) -> BuildInput | None:
    from vpto_frontend.targets import TargetError
    from vpto_lowering.targets.builder import find_target
    from vpto_lsp.workspace.builds import Build, blocking_errors, file_stem

    kernel = ide.kernel_at(cursor)
    if kernel is None:
        return None
    shown = kernel.active_compilation()
    location = ide.locate(kernel.span) or start_of(kernel.path)
    described = format_instance(shown.instance), write_instance(shown.instance), list(_guesses(kernel, shown.instance))
    base = BuildInput(kernel.name, file_stem(kernel.name), fingerprint_of(kernel), location, *described)
    if errors := blocking_errors(ide.workspace, kernel, shown):
        return base._replace(error=Notice.of_diagnostic(errors[0], kernel.path))
    try:
        with ide.workspace.guard(kernel):
            build = Build(shown, find_target(target).machine)
    except TargetError as error:
        return base._replace(error=Notice.of_error(error), lacks_target=True)
    except NoIrError as error:
        found = next(filter(None, map(ide.workspace.resolve_unfiltered, error.diagnostics)), None)
        return base._replace(error=Notice.of_diagnostic(found, kernel.path) if found else Notice(str(error), _STATE_IT))
    except AnalysisSkipped as error:
        return base._replace(error=Notice.of_crash(str(error)))
    lines = range(1, build.vpto.count("\n") + 1)
    located = {span: ide.locate(span) for span in {span for line in lines for span in build.spans(line)}}
    locations = {line: tuple(filter(None, map(located.get, build.spans(line)))) for line in lines}
    return base._replace(vpto=build.vpto, line_locations=locations)


def instance_comment(ide: Ide, cursor: Cursor) -> TextEdit | None:
    """Return the edit that pins the shown instance. It goes above any other pin, since the first is the default."""
    kernel = ide.kernel_at(cursor)
    if kernel is None or (extent := ide.locate(kernel.full_span)) is None:
        return None
    lines, decorator = ide.lines(extent.path), extent.range.start.line
    line = next((each.line for each in directives_above(decorator, lines.__getitem__, "instance")), decorator)
    indent = lines[decorator].removesuffix(lines[decorator].lstrip())
    instance = json.dumps(write_instance(kernel.active_compilation().instance))
    return TextEdit(Location(extent.path, Range.of(line, 0, line, 0)), f"{indent}# vpto: instance {instance}\n")


def _guesses(kernel: Kernel, instance: Instance) -> Iterator[str]:
    """Describe each guessed part, as in "`x` is 16x128"."""
    dtypes = dict(zip((each.name for each in kernel.definition.parameters), instance.dtypes, strict=False))
    for field, origin in instance.origins.items():
        part, _, name = field.partition(".")
        if origin == "guessed" and part == "tiles":
            yield f"`{name}` is {format_instance(Instance(tiles={name: instance.tiles[name]}))}"
        elif origin == "guessed":
            value = dtypes.get(name) if part == "dtypes" else (instance.context_attrs or {}).get(name)
            yield f"`{name}` is {value}"


def build_fingerprints(ide: Ide, path: str) -> dict[str, Fingerprint]:
    kernels = filter(None, map(ide.kernel_for, ide.functions(path)))
    return {kernel.name: fingerprint_of(kernel) for kernel in kernels}


def fingerprint_of(kernel: Kernel) -> Fingerprint:
    parts = kernel.definition, kernel.active_compilation()
    return Fingerprint(*(_IDENTITIES.setdefault(one, uuid4().hex) for one in parts))
