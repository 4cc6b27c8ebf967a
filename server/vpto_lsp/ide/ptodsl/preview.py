"""The IR preview: the traced IR or ptoas's output, and why it is missing or out of date."""

from vpto_lsp.ide import model
from vpto_lsp.ide.model import Cursor, Range, RequestError, Stage
from vpto_lsp.ide.ptodsl.document import TracedDocument, TracedDocuments
from vpto_lsp.ide.ptodsl.instances import choice_of, requested_instance
from vpto_lsp.ide.ptodsl.kernels import kernel_at
from vpto_lsp.ide.ptodsl.model import InstanceResult
from vpto_lsp.ide.support.ir_text import compact_ir, stale_reason


def preview(
    documents: TracedDocuments, cursor: Cursor, stage: Stage, instance: object, compact: bool
) -> model.Preview | None:
    if (found := kernel_at(documents, cursor)) is None:
        return _lost_preview(documents[cursor.path], cursor, stage, compact)
    document, kernel, name = found
    chosen, reason = document.shown(kernel.name), document.outdated_reason()
    if requested := requested_instance(documents, cursor, instance):
        if (other := document.instance(*requested)) is None:
            raise RequestError(reason or "that instance has not been traced")
        chosen = other
    choice, ir = choice_of(document, kernel, chosen), chosen.ir.get(stage)
    text = ir.text if ir else "" if requested else document.last_good.get((kernel.name, stage), "")
    text = compact_ir(text) if compact else text
    if reason or ir is None:
        return model.Preview(text, name, choice, reason or why_incomplete(document, chosen), {}, ())
    stacks = {line: stack for line, stack in enumerate(ir.stacks) if stack}
    sources = {line: stack[0] for line, stack in stacks.items()}
    calls = {line: stack[1:] for line, stack in stacks.items() if stack[1:]}
    return model.Preview(text, name, choice, None, sources, (), calls=calls)


def why_incomplete(document: TracedDocument, instance: InstanceResult) -> str:
    if instance.errors:
        return stale_reason(instance.errors[0], document.path)
    if document.request is not None:
        return "ptoas is compiling the kernel"
    return document.failure or "an edit has cancelled ptoas; save the file to compile it again"


def _lost_preview(document: TracedDocument, cursor: Cursor, stage: Stage, compact: bool) -> model.Preview | None:
    """Say why a kernel is missing, if an error may have hidden it."""
    errors = [each for each in document.result.diagnostics if each.severity == "error"] if document.result else []
    # A client that has shown a kernel asks for that one next.
    if not (errors or document.failure) or (cursor.kernel is None and (document.kernels or document.last_good)):
        return None
    reason = document.outdated_reason() or stale_reason(errors[0], document.path) if errors else document.failure
    name, here = cursor.kernel or "", Range(cursor.position, cursor.position)
    text = document.last_good.get((name, stage), "")
    return model.Preview(
        compact_ir(text) if compact else text, model.KernelName(name, here, here), model.NO_INSTANCE, reason, {}, ()
    )
