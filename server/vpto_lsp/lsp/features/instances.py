"""Lists and pins the instance that the editor shows for each kernel, and explains which kernel an op selects."""

from typing import Any

import attrs
from lsprotocol import types

from vpto_lsp.ide.model import Cursor, Instances, Json, KernelName, Pin
from vpto_lsp.lsp.client import lookup
from vpto_lsp.lsp.handlers import IDLE, RequestContext, command, feature, queries

CHOOSE_INSTANCE = "vpto.server.chooseInstance"
_DEFAULT = "The default"


@attrs.define
class KernelParams:
    text_document: types.TextDocumentIdentifier
    position: types.Position
    kernel: str | None = attrs.field(default=None, kw_only=True)


@attrs.define
class PinParams(KernelParams):
    instance: Any = None


@attrs.define
class SelectParams:
    op: str
    operands: list[str]
    text_document: types.TextDocumentIdentifier | None = None
    context_attrs: Any = None


def kernel_json(context: RequestContext, path: str, kernel: KernelName) -> Json:
    ranges = {"range": context.range(path, kernel.range), "selectionRange": context.range(path, kernel.name_range)}
    return {"name": kernel.name, **ranges}


def kernel_argument(context: RequestContext, cursor: Cursor, name: str) -> Json:
    """Return the `KernelParams` with which a button finds this kernel later."""
    position = context.position(cursor.path, cursor.position)
    return {"textDocument": {"uri": context.uri(cursor.path)}, "position": position, "kernel": name}


def _instances_json(context: RequestContext, path: str, found: Instances) -> Json:
    return {"kernel": kernel_json(context, path, found.kernel), "instances": [each._asdict() for each in found.choices]}


@feature("vpto/instances", KernelParams)
async def instances(context: RequestContext, params: KernelParams) -> Json | None:
    cursor = context.cursor(params)
    found = await context.query(queries.instances, cursor)
    return _instances_json(context, cursor.path, found) if found else None


@feature("vpto/pinInstance", PinParams)
async def pin_instance(context: RequestContext, params: PinParams) -> Json | None:
    cursor = context.cursor(params)
    found = await context.query(queries.pin, cursor, params.instance)
    if found:
        _set_pin(context, cursor.path, found, params.instance)
    return _instances_json(context, cursor.path, found) if found else None


@command(CHOOSE_INSTANCE, KernelParams)
async def choose_instance(context: RequestContext, params: KernelParams) -> None:
    cursor = context.cursor(params)
    found = await context.query(queries.instances, cursor)
    if found is None:
        return
    values: Json = {choice.label: choice.value for choice in found.choices}
    if (cursor.path, found.kernel.name) in context.session.pins:
        values[_DEFAULT] = None
    prompt = {
        "type": types.MessageType.Info,
        "message": f"Instance of {found.kernel.name} to show",
        "actions": [{"title": title} for title in values],
    }
    title = lookup(await context.session.request("window/showMessageRequest", prompt), "title")
    if isinstance(title, str) and title in values:
        _set_pin(context, cursor.path, found, values[title])


def _set_pin(context: RequestContext, path: str, found: Instances, instance: Json | None) -> None:
    context.session.set_pin(path, found.kernel.name, None if instance is None else Pin(instance, found.comments))


@feature(IDLE, object)
async def drop_overridden_pins(context: RequestContext, _params: object) -> None:
    """The worker already ignores these. Dropping them keeps them from returning when the comment is removed."""
    session = context.session
    for key, pin in (await context.query(queries.overridden_pins)).items() if session.pins else ():
        if session.pins.get(key) == pin:
            session.set_pin(*key, None)


@feature("vpto/select", SelectParams)
async def select(context: RequestContext, params: SelectParams) -> Json:
    path = context.path(params.text_document) if params.text_document else None
    candidates = await context.search(queries.select, path, params.op, params.operands, params.context_attrs)
    return {"candidates": [{**each._asdict(), "location": context.location(each.location)} for each in candidates]}
