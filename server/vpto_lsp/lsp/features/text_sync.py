"""Keeps the session in sync with the editor: documents, files on disk, workspace folders and settings."""

from typing import Any

from lsprotocol import types

from vpto_lsp.ide.model import Json
from vpto_lsp.lsp.client import lookup, read_settings
from vpto_lsp.lsp.handlers import RequestContext, feature
from vpto_lsp.lsp.session import Session
from vpto_lsp.lsp.snapshot import path_of
from vpto_lsp.worker.messages import FilesChanged

_SYNC = {"openClose": True, "change": types.TextDocumentSyncKind.Incremental, "save": True}
_FOLDERS = {"workspaceFolders": {"supported": True, "changeNotifications": True}}
_REGISTRATIONS: Json = {
    "didChangeWatchedFiles": {"watchers": [{"globPattern": f"**/*.{suffix}"} for suffix in ("py", "toml", "npz")]},
    "didChangeConfiguration": {"section": "vpto"},
}


@feature("initialized", object)
async def initialized(context: RequestContext, _params: object) -> None:
    registrations = [
        {"id": name, "method": f"workspace/{name}", "registerOptions": options}
        for name, options in _REGISTRATIONS.items()
        if context.client.has(f"workspace.{name}.dynamicRegistration")
    ]
    if registrations:
        await context.session.request("client/registerCapability", {"registrations": registrations})
    await _load_settings(context.session, None)


@feature("textDocument/didOpen", types.DidOpenTextDocumentParams, {"textDocumentSync": _SYNC})
def did_open(context: RequestContext, params: types.DidOpenTextDocumentParams) -> None:
    context.session.open(params.text_document)


@feature("textDocument/didChange", types.DidChangeTextDocumentParams)
def did_change(context: RequestContext, params: types.DidChangeTextDocumentParams) -> None:
    context.session.change(params.text_document.uri, params.text_document.version, params.content_changes)


@feature("textDocument/didClose", types.DidCloseTextDocumentParams)
def did_close(context: RequestContext, params: types.DidCloseTextDocumentParams) -> None:
    context.session.close(params.text_document.uri)


@feature("textDocument/didSave", types.DidSaveTextDocumentParams)
def did_save(context: RequestContext, params: types.DidSaveTextDocumentParams) -> None:
    context.session.worker.send(FilesChanged([path_of(params.text_document.uri)]))


@feature("workspace/didChangeWatchedFiles", types.DidChangeWatchedFilesParams)
def did_change_files(context: RequestContext, params: types.DidChangeWatchedFilesParams) -> None:
    context.session.worker.send(FilesChanged([path_of(change.uri) for change in params.changes]))


@feature("workspace/didChangeWorkspaceFolders", types.DidChangeWorkspaceFoldersParams, {"workspace": _FOLDERS})
def did_change_folders(context: RequestContext, params: types.DidChangeWorkspaceFoldersParams) -> None:
    removed = {path_of(folder.uri) for folder in params.event.removed}
    kept = [root for root in context.session.roots if root not in removed]
    context.session.roots = tuple(dict.fromkeys([*kept, *(path_of(folder.uri) for folder in params.event.added)]))
    context.session.configure()


@feature("workspace/didChangeConfiguration", object)
async def did_change_configuration(context: RequestContext, params: object) -> None:
    await _load_settings(context.session, lookup(params, "settings.vpto"))


async def _load_settings(session: Session, section: Any) -> None:
    if session.client.has("workspace.configuration"):
        response = await session.request("workspace/configuration", {"items": [{"section": "vpto"}]})
        section = (response[0] if isinstance(response, list) and response else None) or section
    settings = read_settings(session.client.option("settings") if section is None else section)
    if settings != session.settings:
        session.settings = settings
        session.configure()
