"""Converts files and positions between the client's conventions and ours, and notices files that have changed."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from vpto_frontend.syntax import Document, Files, LineIndex, UnreadableFileError
from vpto_lsp.dap.arguments import Arguments
from vpto_lsp.dap.connection import Json, RequestError
from vpto_lsp.workspace.values import Location, Position


class Conventions(NamedTuple):
    """What the client chose in `initialize`. Its columns are always UTF-16 code units."""

    first_line: int = 1
    first_column: int = 1
    uses_uris: bool = False

    @classmethod
    def read(cls, arguments: Arguments) -> "Conventions":
        path_format = arguments.get("pathFormat", str, "path")
        if path_format not in ("path", "uri"):
            raise RequestError(f'`pathFormat`: expected "path" or "uri", found {path_format!r}')
        lines, columns = (int(arguments.get(name, bool, True)) for name in ("linesStartAt1", "columnsStartAt1"))
        return cls(lines, columns, path_format == "uri")


def local_path(name: str) -> str:
    """Return the path that a file URI names. Anything else is a path already."""
    return unquote(urlsplit(name).path, errors="surrogateescape") if name.startswith("file:/") else name


def real_path(name: str) -> str:
    """Return what identifies a file, however it is named."""
    try:
        return os.path.realpath(local_path(name))
    except ValueError as error:
        raise RequestError(f"{name!r} is not a path: {error}") from None


def utf16_width(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


class SourceKey(NamedTuple):
    """A source that the client has named."""

    path: str
    # True for the text that is running, which the client gets from us once the file has changed.
    is_snapshot: bool


class Sources:
    def __init__(self) -> None:
        self.conventions = Conventions()
        # These two are keyed by real path. A client opens a second editor for another spelling of a path.
        self._spellings: dict[str, str] = {}
        self._texts: dict[str, LineIndex] = {}
        # Real paths. A `sourceReference` is an index plus one.
        self._snapshots: list[str] = []
        self._disk = Files()

    def load(self, texts: Mapping[str, str]) -> None:
        """Record the text of each file, as it was compiled."""
        self._texts = {real_path(path): LineIndex(text) for path, text in texts.items()}
        # A client caches a snapshot by its reference, so a new run must not reuse one.
        self._snapshots = [""] * len(self._snapshots)

    def identify(self, source: Arguments) -> SourceKey:
        if reference := source.get("sourceReference", int):
            return SourceKey(self._snapshot_path(reference), is_snapshot=True)
        name = source.require("path", str)
        self._spellings[real_path(name)] = name
        return SourceKey(real_path(name), is_snapshot=False)

    def has_changed(self, path: str) -> bool:
        if (compiled := self._texts.get(path := real_path(path))) is None:
            return False
        try:
            text = self._disk.read(path)
        except UnreadableFileError:
            return True
        return text is None or (text != compiled.text and Document(path, text).text != compiled.text)

    def changed(self) -> list[str]:
        return list(filter(self.has_changed, self._texts))

    def snapshot(self, reference: int) -> str:
        if (lines := self._texts.get(self._snapshot_path(reference))) is None:
            raise RequestError("this source belongs to an earlier run")
        return lines.text

    def line(self, path: str, number: int) -> str:
        lines = self._texts.get(real_path(path))
        return lines.line(number) if lines else ""

    def source(self, path: str) -> Json:
        real = real_path(path)
        if self.has_changed(real):
            if real not in self._snapshots:
                self._snapshots.append(real)
            reference = self._snapshots.index(real) + 1
            return {"name": Path(path).name, "sourceReference": reference, "origin": "the text that is running"}
        spelling = self._spellings.get(real) or (Path(path).as_uri() if self.conventions.uses_uris else path)
        return {"name": Path(path).name, "path": spelling}

    def start(self, location: Location) -> Json:
        line, column = self._to_client(location.path, location.range.start)
        return {"line": line, "column": column}

    def end(self, location: Location) -> Json:
        line, column = self._to_client(location.path, location.range.end)
        return {"endLine": line, "endColumn": column}

    def _to_client(self, path: str, position: Position) -> tuple[int, int]:
        before = self.line(path, position.line).encode(errors="surrogatepass")[: position.column]
        column = utf16_width(before.decode(errors="replace"))
        return position.line + self.conventions.first_line, column + self.conventions.first_column

    def _snapshot_path(self, reference: int) -> str:
        if not 0 < reference <= len(self._snapshots):
            raise RequestError(f"there is no source with the reference {reference}")
        return self._snapshots[reference - 1]
