"""The newest diagnostics of each document, pushed to the client or kept for it to pull."""

from __future__ import annotations

import asyncio
import itertools
from typing import NamedTuple

from pygls.protocol import JsonRPCProtocol

from vpto_lsp.ide.model import FileDiagnostic, Json
from vpto_lsp.lsp.client import Client
from vpto_lsp.lsp.snapshot import Snapshot

_SEVERITIES = {"error": 1, "warning": 2, "info": 3, "hint": 4}
_UNNECESSARY = 1


def diagnostic(snapshot: Snapshot, problem: FileDiagnostic) -> Json:
    item = {
        "range": snapshot.range(*problem.location),
        "severity": _SEVERITIES[problem.severity],
        "code": problem.code,
        "source": "vpto",
        "message": problem.message,
    }
    if problem.related and snapshot.client.has("textDocument.publishDiagnostics.relatedInformation"):
        item["relatedInformation"] = [
            {"message": message, "location": snapshot.location(location)} for message, location in problem.related
        ]
    tags = snapshot.client.offers("textDocument.publishDiagnostics.tagSupport.valueSet")
    if problem.code.startswith("unused-") and _UNNECESSARY in tags:
        item["tags"] = [_UNNECESSARY]
    return item


class Report(NamedTuple):
    id: str
    items: list[Json]


class Reports:
    def __init__(self, protocol: JsonRPCProtocol, client: Client) -> None:
        self._protocol = protocol
        self._client = client
        self._ids = itertools.count()
        self._reports: dict[str, Report] = {}
        # By document, then by who found them. The worker is "".
        self._items: dict[str, dict[str, list[Json]]] = {}
        # Documents whose newest text has no report yet.
        self._awaited: dict[str, asyncio.Event] = {}
        # Whether a report has changed since the client pulled it.
        self._outdated = False

    def expect(self, path: str) -> None:
        self._awaited.setdefault(path, asyncio.Event())
        self._items[path] = {}

    def update(self, snapshot: Snapshot, path: str, problems: list[FileDiagnostic]) -> None:
        self._items[path][""] = [diagnostic(snapshot, problem) for problem in problems]
        self._publish(snapshot, path, first=self._release(path))

    def supplement(self, snapshot: Snapshot, path: str, finder: str, problems: list[FileDiagnostic]) -> None:
        """Show these beside the worker's until the next edit, in place of what `finder` gave before."""
        if path in self._items:
            self._items[path][finder] = [diagnostic(snapshot, problem) for problem in problems]
            if path not in self._awaited:
                self._publish(snapshot, path, first=False)
                self.announce()

    def close(self, path: str, uri: str) -> None:
        self._reports.pop(path, None)
        self._items.pop(path, None)
        self._release(path)
        self._push({"uri": uri, "diagnostics": []})

    def announce(self) -> None:
        """Tell a client that pulls if what it has pulled is out of date."""
        if self._outdated and self._client.pulls and self._client.has("workspace.diagnostics.refreshSupport"):
            self._protocol.send_request("workspace/diagnostic/refresh")
        self._outdated = False

    async def pull(self, path: str) -> Report | None:
        if path in self._awaited:
            await self._awaited[path].wait()
        return self._reports.get(path)

    def _publish(self, snapshot: Snapshot, path: str, *, first: bool) -> None:
        items = [item for found in self._items[path].values() for item in found]
        if path not in self._reports or self._reports[path].items != items:
            self._reports[path] = Report(str(next(self._ids)), items)
            self._outdated |= not first
        elif not first:
            return
        self._push({"uri": snapshot.uri(path), "version": snapshot.version(path), "diagnostics": items})

    def _release(self, path: str) -> bool:
        event = self._awaited.pop(path, None)
        if event:
            event.set()
        return event is not None

    def _push(self, params: Json) -> None:
        if not self._client.pulls:
            self._protocol.notify("textDocument/publishDiagnostics", params)
