"""The inputs of Run, Profile and Build, and the versions that tell when their results are out of date."""

import json
from contextlib import suppress
from pathlib import Path

from vpto_lsp.ide import model
from vpto_lsp.ide.model import Cursor, Json
from vpto_lsp.ide.ptodsl.document import TracedDocument, TracedDocuments
from vpto_lsp.ide.ptodsl.kernels import kernel_at, kernels_of
from vpto_lsp.ide.ptodsl.model import InstanceResult, KernelResult
from vpto_lsp.workspace.notices import Action, Notice
from vpto_lsp.workspace.values import Lanes


def run_input(documents: TracedDocuments, cursor: Cursor) -> model.RunInput | None:
    if (found := kernel_at(documents, cursor)) is None:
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
    if found := kernel_at(documents, cursor):
        document, kernel, _ = found
        document.lanes[kernel.name] = _instance_to_run(document, kernel), lanes


def profiled_kernel(documents: TracedDocuments, path: str, wanted: str) -> tuple[object, model.Position] | None:
    found = (each for each in kernels_of(documents[path]) if each[1].name == wanted)
    return next(((_run_version(document, kernel), name.name_range.start) for document, kernel, name in found), None)


def build_input(documents: TracedDocuments, cursor: Cursor, _target: str) -> model.BuildInput | None:
    if (found := kernel_at(documents, cursor)) is None:
        return None
    document, kernel, name = found
    shown, location = document.shown(kernel.name), model.Location(document.path, name.name_range)
    base = model.BuildInput(
        kernel.name, kernel.stem, _fingerprint(document, kernel), location, shown.label, shown.stated
    )
    if (error := _why_unusable(document, shown)) or shown.program is None:
        return base._replace(error=error)
    ir = shown.ir["authoring"]
    lines = dict(enumerate(ir.stacks, 1))
    return base._replace(vpto=ir.text, line_locations=lines, ptodsl=_for_job(shown))


def build_fingerprints(documents: TracedDocuments, path: str) -> dict[str, model.Fingerprint]:
    return {kernel.name: _fingerprint(documents[path], kernel) for kernel in documents[path].kernels}


def _why_unusable(document: TracedDocument, instance: InstanceResult) -> Notice | None:
    """Return why the instance cannot be run or built, if it cannot."""
    edited = [path for path, lines in {**document.maps, document.path: document.saved}.items() if lines.is_edited]
    if edited:
        name = Path(edited[0]).name
        return Notice(f"{name} has unsaved changes", f"save {name}", (Action("Save All", "saveAll"),))
    if instance.program and not document.is_superseded:
        return None
    if instance.errors and not document.is_superseded:
        return Notice.of_diagnostic(instance.errors[0], document.path)
    if document.request is not None:
        return Notice("the file is being traced", "try again in a moment")
    return Notice(document.failure or "an edit has cancelled tracing", "save the file to trace it again")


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
