"""Lists and pins the instances of a kernel, and labels its code lens with the one shown."""

from dataclasses import replace

from vpto_lsp.ide import model
from vpto_lsp.ide.model import Cursor, Json, Range, RequestError
from vpto_lsp.ide.ptodsl.document import TracedDocument, TracedDocuments
from vpto_lsp.ide.ptodsl.kernels import kernel_at, kernels_of
from vpto_lsp.ide.ptodsl.model import InstanceResult, KernelResult


def code_lenses(documents: TracedDocuments, path: str) -> list[model.CodeLens]:
    mark = " (out of date)" if documents[path].outdated_reason() else ""
    lenses: dict[Range, model.CodeLens] = {}
    for document, kernel, name in kernels_of(documents[path]):
        shown = choice_of(document, kernel, document.shown(kernel.name))
        # Of a factory's kernels that have no variable of their own, the first has the lenses.
        lenses.setdefault(name.range, model.CodeLens(name, shown._replace(label=shown.label + mark)))
    return list(lenses.values())


def instances(documents: TracedDocuments, cursor: Cursor) -> model.Instances | None:
    if (found := kernel_at(documents, cursor)) is None:
        return None
    document, kernel, name = found
    shown = document.shown(kernel.name)
    others = [each for each in document.instances(kernel.name) if each.is_checked]
    listed = others if any(each is shown for each in others) else [shown, *others]
    return model.Instances(name, [choice_of(document, kernel, each) for each in listed], kernel.comments)


def pin(documents: TracedDocuments, cursor: Cursor, instance: Json | None) -> model.Instances | None:
    """Return the instances as they will be once the session has the pin."""
    pinned = replace(documents[cursor.path], find_pin=lambda _name: None if instance is None else model.Pin(instance))
    return instances({cursor.path: pinned}, cursor)


def requested_instance(documents: TracedDocuments, cursor: Cursor, instance: object) -> tuple[str, Json] | None:
    """Validate an instance that a request names. Return the kernel's name and the constants."""
    from vpto_frontend.definitions import InstanceError
    from vpto_lsp.workspace.ptodsl.instances import read_constants

    if instance is None or (found := kernel_at(documents, cursor)) is None:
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


def choice_of(document: TracedDocument, kernel: KernelResult, instance: InstanceResult) -> model.InstanceChoice:
    shown = instance is document.shown(kernel.name)
    picked = shown and document.find_pin(kernel.name) is not None
    pinned = picked or (shown and bool(instance.stated))
    return model.InstanceChoice(instance.label, {"constants": instance.stated}, shown, pinned, picked=picked)
