"""The least that an editor must be to time a language server."""

from __future__ import annotations

import itertools
import json
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, Any, Self, cast

Json = dict[str, Any]

_CAPABILITIES = {
    "textDocument": {
        "publishDiagnostics": {"versionSupport": True},
        "hover": {"contentFormat": ["markdown"]},
        "completion": {"completionList": {"itemDefaults": ["editRange"]}},
    }
}


class Client:
    def __init__(self, command: Sequence[str], folder: Path) -> None:
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._to, self._from = cast(IO[bytes], self.process.stdin), cast(IO[bytes], self.process.stdout)
        self._ids = itertools.count()
        folders = [{"uri": folder.as_uri(), "name": folder.name}]
        self.ask("initialize", processId=None, capabilities=_CAPABILITIES, workspaceFolders=folders)
        self.tell("initialized")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()

    def tell(self, method: str, **params: Any) -> None:
        self._write({"method": method, "params": params})

    def start(self, method: str, **params: Any) -> int:
        """Send a request without waiting for its response, and return its id."""
        identifier = next(self._ids)
        self._write({"id": identifier, "method": method, "params": params})
        return identifier

    def ask(self, method: str, **params: Any) -> Any:
        identifier = self.start(method, **params)
        return self._until(lambda message: message.get("id") == identifier)["result"]

    def open(self, file: Path, text: str) -> Json:
        self.tell(
            "textDocument/didOpen",
            textDocument={"uri": file.as_uri(), "languageId": "python", "version": 0, "text": text},
        )
        return {"uri": file.as_uri()}

    def diagnostics(self, document: Json, version: int) -> list[Json]:
        def is_wanted(message: Json) -> bool:
            params = message["params"] if message.get("method") == "textDocument/publishDiagnostics" else {}
            return (params.get("uri"), params.get("version")) == (document["uri"], version)

        return list(self._until(is_wanted)["params"]["diagnostics"])

    def _write(self, message: Json) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self._to.write(f"Content-Length: {len(body)}\r\n\r\n".encode() + body)
        self._to.flush()

    def _until(self, is_wanted: Callable[[Json], bool]) -> Json:
        while True:
            headers = dict(line.lower().split(b":") for line in iter(lambda: self._from.readline().strip(), b""))
            if not headers:
                raise EOFError("the server has ended")
            message: Json = json.loads(self._from.read(int(headers[b"content-length"])))
            if "method" in message and "id" in message:
                self._write({"id": message["id"], "result": None})
            elif is_wanted(message):
                return message
