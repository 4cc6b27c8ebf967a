"""The documents at one moment, and the conversion between LSP positions in them and ours."""

import os
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Protocol
from urllib.parse import unquote, urlsplit

from lsprotocol import types

from vpto_lsp.ide.model import Cursor, Json, Location, PlainLocation, PlainRange, Position, Range, TextEdit
from vpto_lsp.lsp.client import ClientInfo
from vpto_lsp.lsp.documents import ClientDocument, DocumentText


class NotOpenError(Exception):
    """The request is about a document that the client has not opened, so its result is null."""


class PositionParams(Protocol):
    text_document: types.TextDocumentIdentifier
    position: types.Position


@lru_cache(maxsize=1024)
def path_of(uri: str) -> str:
    """Return the file's path, or the URI itself if it does not name a local file."""
    try:
        parts = urlsplit(uri)
        path = unquote(parts.path, errors="surrogateescape")
        local = parts.scheme == "file" and parts.netloc in ("", "localhost") and b"\0" not in os.fsencode(path)
    except ValueError:
        local = False
    if local and path.startswith("/"):
        return os.path.normpath(path)
    return f"buffer:{uri}" if uri.startswith("/") else uri


class Snapshot:
    def __init__(self, client: ClientInfo, documents: Mapping[str, ClientDocument]) -> None:
        self.client = client
        self._documents = documents
        self._closed: dict[str, DocumentText] = {}

    def path(self, document: types.TextDocumentIdentifier) -> str:
        path = path_of(document.uri)
        if path not in self._documents:
            raise NotOpenError
        return path

    def version(self, path: str) -> int | None:
        return self._documents[path].version if path in self._documents else None

    def cursor(self, params: PositionParams) -> Cursor:
        path = self.path(params.text_document)
        return Cursor(path, self.decode(path, params.position), getattr(params, "kernel", None))

    def decode_range(self, document: types.TextDocumentIdentifier, range_: types.Range | None) -> Location:
        """Return the location of a range in a document, or of the whole document."""
        path = self.path(document)
        if range_ is None:
            return Location(path, Range.of(0, 0, 1 << 31, 0))
        return Location(path, Range(self.decode(path, range_.start), self.decode(path, range_.end)))

    def decode(self, path: str, position: types.Position) -> Position:
        return self.text(path).decode(position.line, position.character)

    def text(self, path: str) -> DocumentText:
        if path in self._documents:
            return self._documents[path].text
        if path not in self._closed:
            self._closed[path] = DocumentText.of(read_file(path), self.client.encoding)
        return self._closed[path]

    def uri(self, path: str) -> str:
        if path in self._documents:
            return self._documents[path].uri
        return Path(path).as_uri() if path.startswith("/") else path

    def position(self, path: str, position: Position) -> Json:
        return {"line": position.line, "character": self.text(path).encode(position)}

    def range(self, path: str, range_: PlainRange) -> Json:
        (start, end), encode = range_, self.text(path).encode
        return {
            "start": {"line": start[0], "character": encode(start)},
            "end": {"line": end[0], "character": encode(end)},
        }

    def location(self, location: PlainLocation) -> Json:
        return {"uri": self.uri(location[0]), "range": self.range(*location)}

    def text_edit(self, edit: TextEdit) -> Json:
        newline = self.text(edit.location.path).newline
        return {"range": self.range(*edit.location), "newText": edit.text.replace("\n", newline)}

    def workspace_edit(self, edits: Iterable[TextEdit]) -> Json:
        by_path: dict[str, list[Json]] = {}
        for edit in edits:
            by_path.setdefault(edit.location.path, []).append(self.text_edit(edit))
        if not self.client.has("workspace.workspaceEdit.documentChanges"):
            return {"changes": {self.uri(path): changes for path, changes in by_path.items()}}
        documents = {path: {"uri": self.uri(path), "version": self.version(path)} for path in by_path}
        return {"documentChanges": [{"textDocument": documents[path], "edits": by_path[path]} for path in by_path]}


def read_file(path: str) -> str:
    """Read a file that is not open, in the same way as the worker."""
    from vpto_frontend.syntax import Files, UnreadableFileError

    try:
        return Files().read(path) or ""
    except UnreadableFileError:
        return ""
