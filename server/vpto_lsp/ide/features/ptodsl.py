"""The queries about kernels, for PTODSL documents. Each has the name, arguments and result of one in `ide.queries`.

They run in the LSP process, so this module must not import the analysis.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from vpto_lsp.ide import model
from vpto_lsp.ide.features.ptodsl_lines import hover, inlay_hints, sources_on_line
from vpto_lsp.ide.model import Cursor, Json, Range, RequestError, Stage
from vpto_lsp.ide.ptodsl_model import InstanceResult, KernelResult
from vpto_lsp.ide.ptodsl_state import TracedDocument, TracedDocuments
from vpto_lsp.ide.support.ir_text import compact_ir, stale_reason
from vpto_lsp.workspace.values import Lanes

__all__ = [
    "build_fingerprints", "build_input", "code_actions", "code_lenses", "document_symbols", "hover", "inlay_hints",
    "instances", "kernel_name", "pin", "preview", "profiled_kernel", "record_run", "run_input", "run_versions",
]  # fmt: skip

_Found = tuple[TracedDocument, KernelResult, model.KernelName]


def kernel_name(documents: TracedDocuments, cursor: Cursor) -> str | None:
    found = _kernel_at(documents, cursor)
    return found[1].name if found else None


def document_symbols(documents: TracedDocuments, path: str) -> list[model.Symbol]:
    return [
        model.Symbol(name.name, "kernel", "", model.Location(path, name.range), name.name_range)
        for _, _, name in _kernels(documents[path])
    ]


def code_actions(_documents: TracedDocuments, _area: model.Location) -> list[model.CodeAction]:
    """The worker would offer to silence its `ptodsl-file` warning, which is not shown."""
    return []


def code_lenses(documents: TracedDocuments, path: str) -> list[model.CodeLens]:
    mark = " (out of date)" if documents[path].outdated_reason() else ""
    lenses: dict[Range, model.CodeLens] = {}
    for document, kernel, name in _kernels(documents[path]):
        shown = _choice(document, kernel, document.shown(kernel.name))
        # Of a factory's kernels that have no variable of their own, the first has the lenses.
        lenses.setdefault(name.range, model.CodeLens(name, shown._replace(label=shown.label + mark)))
    return list(lenses.values())


def instances(documents: TracedDocuments, cursor: Cursor) -> model.Instances | None:
    if (found := _kernel_at(documents, cursor)) is None:
        return None
    document, kernel, name = found
    shown = document.shown(kernel.name)
    others = [each for each in document.instances(kernel.name) if each.is_checked]
    listed = others if any(each is shown for each in others) else [shown, *others]
    return model.Instances(name, [_choice(document, kernel, each) for each in listed], kernel.comments)


def pin(documents: TracedDocuments, cursor: Cursor, instance: Json | None) -> model.Instances | None:
    """Return the instances as they will be once the session has the pin."""
    pinned = replace(documents[cursor.path], find_pin=lambda _name: None if instance is None else model.Pin(instance))
    return instances({cursor.path: pinned}, cursor)


def requested_instance(documents: TracedDocuments, cursor: Cursor, instance: object) -> tuple[str, Json] | None:
    """Validate an instance that a request names. Return the kernel's name and the constants."""
    from vpto_frontend.definitions import InstanceError
    from vpto_lsp.workspace.ptodsl.instances import read_constants

    if instance is None or (found := _kernel_at(documents, cursor)) is None:
        return None
    document, kernel, _ = found
    try:
        if not isinstance(instance, dict):
            raise InstanceError("expected a JSON object")
        constants = dict(read_constants(instance))
    except InstanceError as error:
        raise RequestError(str(error)) from None
    known = document.instances(kernel.name)[0].constant_names
    if known is not None and (unknown := [name for name in constants if name not in known]):
        listed = ", ".join(known) or "none"
        raise RequestError(f"`{kernel.name}` has no `const_expr` parameter `{unknown[0]}`; it has {listed}")
    return kernel.name, constants


def preview(
    documents: TracedDocuments, cursor: Cursor, stage: Stage, instance: object, compact: bool
) -> model.Preview | None:
    if (found := _kernel_at(documents, cursor)) is None:
        return _lost_preview(documents[cursor.path], cursor, stage, compact)
    document, kernel, name = found
    chosen, reason = document.shown(kernel.name), document.outdated_reason()
    if requested := requested_instance(documents, cursor, instance):
        if (other := document.instance(*requested)) is None:
            raise RequestError(reason or "that instance has not been traced")
        chosen = other
    choice, ir = _choice(document, kernel, chosen), chosen.ir.get(stage)
    text = ir.text if ir else "" if requested else document.last_good.get((kernel.name, stage), "")
    text = compact_ir(text) if compact else text
    if reason or ir is None:
        return model.Preview(text, name, choice, reason or _why_incomplete(document, chosen), {}, ())
    stacks = {line: stack for line, stack in enumerate(ir.stacks) if stack}
    sources = {line: stack[0] for line, stack in stacks.items()}
    calls = {line: stack[1:] for line, stack in stacks.items() if stack[1:]}
    return model.Preview(text, name, choice, None, sources, (), calls=calls)


def run_input(documents: TracedDocuments, cursor: Cursor) -> model.RunInput | None:
    if (found := _kernel_at(documents, cursor)) is None:
        return None
    document, kernel, _ = found
    picked, chosen = document.picked_constants(kernel.name), _instance_to_run(document, kernel)
    program: Json = {
        "path": document.path,
        "shown": {"constants": chosen.stated},
        "chosen": None if picked is None else json.dumps({"constants": picked}),
        "ptodsl": _for_job(chosen),
    }
    fingerprint, error = _fingerprint(document, kernel), _why_unusable(document, chosen)
    return model.RunInput(kernel.name, fingerprint, program, _run_version(document, kernel), error)


def run_versions(documents: TracedDocuments, path: str) -> dict[str, object]:
    return {kernel.name: _run_version(documents[path], kernel) for kernel in documents[path].kernels}


def record_run(documents: TracedDocuments, cursor: Cursor, lanes: Lanes) -> None:
    if found := _kernel_at(documents, cursor):
        document, kernel, _ = found
        document.lanes[kernel.name] = _instance_to_run(document, kernel), lanes


def profiled_kernel(documents: TracedDocuments, path: str, wanted: str) -> tuple[object, model.Position] | None:
    found = (each for each in _kernels(documents[path]) if each[1].name == wanted)
    return next(((_run_version(document, kernel), name.name_range.start) for document, kernel, name in found), None)


def build_input(documents: TracedDocuments, cursor: Cursor, _target: str) -> model.BuildInput | None:
    if (found := _kernel_at(documents, cursor)) is None:
        return None
    document, kernel, name = found
    shown, location = document.shown(kernel.name), model.Location(document.path, name.name_range)
    base = model.BuildInput(kernel.name, kernel.stem, _fingerprint(document, kernel), location)
    if (error := _why_unusable(document, shown)) or shown.program is None:
        return base._replace(error=error)
    ir = shown.ir["authoring"]
    lines = dict(enumerate(ir.stacks, 1))
    return base._replace(vpto=ir.text, line_locations=lines, ptodsl=_for_job(shown))


def build_fingerprints(documents: TracedDocuments, path: str) -> dict[str, model.Fingerprint]:
    return {kernel.name: _fingerprint(documents[path], kernel) for kernel in documents[path].kernels}


def _kernels(document: TracedDocument) -> Iterator[_Found]:
    """Yield the kernels of which some lines remain."""
    for kernel in document.kernels:
        lines = document.maps[document.path]
        if extent := lines.enclose(kernel.extent.range):
            name_range = lines.move(kernel.name_location.range) or Range(extent.start, extent.start)
            yield document, kernel, model.KernelName(kernel.name, extent, name_range)


def _kernel_at(documents: TracedDocuments, cursor: Cursor) -> _Found | None:
    """In a helper function, this is the first kernel of the file that has IR from the cursor's line."""
    document, line = documents[cursor.path], cursor.position.line
    kernels = list(_kernels(document))
    if cursor.kernel is not None:
        return next((each for each in kernels if each[1].name == cursor.kernel), None)
    for each in kernels:
        if each[2].range.start.line <= line <= each[2].range.end.line:
            return each
    return next((each for each in kernels if sources_on_line(document, each[1].name, cursor.path, line)), None)


def _lost_preview(document: TracedDocument, cursor: Cursor, stage: Stage, compact: bool) -> model.Preview | None:
    """Say why a kernel is missing, if an error may have hidden it."""
    errors = [each for each in document.result.diagnostics if each.severity == "error"] if document.result else []
    # A client that has shown a kernel asks for that one next.
    if not (errors or document.failure) or (cursor.kernel is None and (document.kernels or document.last_good)):
        return None
    reason = document.outdated_reason() or stale_reason(errors[0], document.path) if errors else document.failure
    name, here = cursor.kernel or "", Range(cursor.position, cursor.position)
    text, choice = document.last_good.get((name, stage), ""), model.InstanceChoice("none", {}, False, False)
    return model.Preview(
        compact_ir(text) if compact else text, model.KernelName(name, here, here), choice, reason, {}, ()
    )


def _choice(document: TracedDocument, kernel: KernelResult, instance: InstanceResult) -> model.InstanceChoice:
    shown = instance is document.shown(kernel.name)
    picked = shown and document.find_pin(kernel.name) is not None
    pinned = picked or (shown and bool(instance.stated))
    return model.InstanceChoice(instance.label, {"constants": instance.stated}, shown, pinned, picked=picked)


def _why_incomplete(document: TracedDocument, instance: InstanceResult) -> str:
    if instance.errors:
        return stale_reason(instance.errors[0], document.path)
    if document.request is not None:
        return "ptoas is compiling the kernel"
    return document.failure or "an edit has cancelled ptoas; save the file to compile it again"


def _why_unusable(document: TracedDocument, instance: InstanceResult) -> str:
    """Return why the instance cannot be run or built, or "" if it can."""
    return document.outdated_reason() or ("" if instance.program else _why_incomplete(document, instance))


def _instance_to_run(document: TracedDocument, kernel: KernelResult) -> InstanceResult:
    """As for TileLang, the run comment's instance comes after a picked one, and before the one shown."""
    stated = None if document.find_pin(kernel.name) else document.instance(kernel.name, kernel.run_constants)
    return stated or document.shown(kernel.name)


def _for_job(instance: InstanceResult) -> object:
    return instance.program and instance.program.for_job()


def _fingerprint(document: TracedDocument, kernel: KernelResult) -> model.Fingerprint:
    """Saving the same text again keeps the fingerprint, unless it then traces differently."""
    assert document.result
    texts = tuple(hash(tuple(lines.lines)) for lines in document.maps.values())
    first, shown = document.instances(kernel.name)[0], document.shown(kernel.name)
    definition = hash((texts, _authoring_text(first)))
    compilation = hash((definition, _authoring_text(shown), shown.label, document.result.settings))
    return model.Fingerprint(str(definition), str(compilation))


def _authoring_text(instance: InstanceResult) -> str:
    return instance.ir["authoring"].text if instance.ir else ""


def _run_version(document: TracedDocument, kernel: KernelResult) -> object:
    times = []
    with suppress(OSError):
        times = [Path(path).stat().st_mtime_ns for path in kernel.run_files]
    return _fingerprint(document, kernel), document.picked_constants(kernel.name), times
