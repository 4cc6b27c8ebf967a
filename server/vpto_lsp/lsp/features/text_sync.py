"""Keeps the session in sync with the editor: documents, files on disk, workspace folders and settings."""

import os
from typing import Any

from lsprotocol import types

from vpto_lsp.ide.model import Json
from vpto_lsp.lsp.client import lookup
from vpto_lsp.lsp.handlers import RequestContext, feature
from vpto_lsp.lsp.session import Session
from vpto_lsp.lsp.snapshot import path_of
from vpto_lsp.workspace.ir_files import IR_SUFFIXES

_SYNC = {"openClose": True, "change": types.TextDocumentSyncKind.Incremental, "save": True}
_WORKSPACE = {
    "workspaceFolders": {"supported": True, "changeNotifications": True},
    "fileOperations": {"didRename": {"filters": [{"scheme": "file", "pattern": {"glob": "**"}}]}},
}
_SUFFIXES = (".py", ".toml", ".npz", ".gitignore")
_WATCHERS = [
    *({"globPattern": f"**/*{suffix}"} for suffix in _SUFFIXES),
    # When a folder is deleted or moved, there is one event for it, and none for its files.
    {"globPattern": "**", "kind": types.WatchKind.Create | types.WatchKind.Delete},
]
_REGISTRATIONS: Json = {
    "didChangeWatchedFiles": {"watchers": _WATCHERS},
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
    path = path_of(params.text_document.uri)
    context.session.ptodsl.on_save(path)
    context.session.files_changed([path])


@feature("workspace/didChangeWatchedFiles", types.DidChangeWatchedFilesParams)
def did_change_files(context: RequestContext, params: types.DidChangeWatchedFilesParams) -> None:
    if changed := [path_of(change.uri) for change in params.changes if _may_matter(change)]:
        context.session.files_changed(changed)


def _may_matter(change: types.FileEvent) -> bool:
    path = path_of(change.uri)
    if path.endswith((*_SUFFIXES, *IR_SUFFIXES)):
        return True
    # Git and Python create and delete files there all the time. Any other deleted path may have been a folder.
    if {".git", "__pycache__"}.intersection(path.split("/")):
        return False
    return change.type == types.FileChangeType.Deleted or os.path.isdir(path)  # noqa: PTH112 (this never raises)


@feature("workspace/didRenameFiles", types.RenameFilesParams)
def did_rename_files(context: RequestContext, params: types.RenameFilesParams) -> None:
    def renamed(path: str) -> str:
        for old, new in ((path_of(file.old_uri), path_of(file.new_uri)) for file in params.files):
            if f"{path}/".startswith(f"{old}/"):
                return new + path.removeprefix(old)
        return path

    if pins := context.session.pins:
        context.session.set_pins({(renamed(path), kernel): pin for (path, kernel), pin in pins.items()})


@feature("workspace/didChangeWorkspaceFolders", types.DidChangeWorkspaceFoldersParams, {"workspace": _WORKSPACE})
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
    settings = session.client.settings(section)
    if settings != session.settings:
        session.settings = settings
        session.configure()
