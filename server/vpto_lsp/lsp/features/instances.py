"""Lists and pins the instance that the editor shows for each kernel, and explains which kernel an op selects."""

from typing import Any

import attrs
from lsprotocol import types

from vpto_lsp.ide.model import Cursor, Instances, Json, KernelName
from vpto_lsp.lsp.client import lookup
from vpto_lsp.lsp.handlers import RequestContext, command, feature, queries

CHOOSE_INSTANCE = "vpto.server.chooseInstance"
_DEFAULT = "The default"


@attrs.define
class KernelParams:
    text_document: types.TextDocumentIdentifier
    position: types.Position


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
        _set_pin(context, cursor, found.kernel, params.instance)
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
        _set_pin(context, cursor, found.kernel, values[title])


def _set_pin(context: RequestContext, cursor: Cursor, kernel: KernelName, value: Json | None) -> None:
    if value is None:
        context.session.pins.pop((cursor.path, kernel.name), None)
    else:
        context.session.pins[cursor.path, kernel.name] = value
    context.session.configure()


@feature("vpto/select", SelectParams)
async def select(context: RequestContext, params: SelectParams) -> Json:
    path = context.path(params.text_document) if params.text_document else None
    candidates = await context.query(queries.select, path, params.op, params.operands, params.context_attrs)
    return {"candidates": [{**each._asdict(), "location": context.location(each.location)} for each in candidates]}
