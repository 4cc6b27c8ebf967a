"""The latest diagnostics of each document, which are pushed to the client or kept for it to pull."""

import asyncio
import itertools
from collections.abc import Callable
from typing import NamedTuple

from pygls.protocol import JsonRPCProtocol

from vpto_lsp.ide.model import FileDiagnostic, Json
from vpto_lsp.lsp.client import ClientInfo
from vpto_lsp.lsp.snapshot import Snapshot
from vpto_lsp.workspace.races import merge_races

_SEVERITIES = {"error": 1, "warning": 2, "info": 3, "hint": 4}
_UNNECESSARY = 1


def diagnostic_json(snapshot: Snapshot, diagnostic: FileDiagnostic) -> Json:
    item = {
        "range": snapshot.range(*diagnostic.location),
        "severity": _SEVERITIES[diagnostic.severity],
        "code": diagnostic.code,
        "source": "vpto",
        "message": diagnostic.editor_message,
    }
    if diagnostic.related and snapshot.client.has("textDocument.publishDiagnostics.relatedInformation"):
        item["relatedInformation"] = [
            {"message": message, "location": snapshot.location(location)} for message, location in diagnostic.related
        ]
    tags = snapshot.client.get_list("textDocument.publishDiagnostics.tagSupport.valueSet")
    if diagnostic.code.startswith("unused-") and _UNNECESSARY in tags:
        item["tags"] = [_UNNECESSARY]
    return item


class DiagnosticReport(NamedTuple):
    id: str
    items: list[Json]


class DiagnosticStore:
    def __init__(
        self,
        protocol: JsonRPCProtocol,
        client: ClientInfo,
        complete: Callable[[str, list[FileDiagnostic]], list[FileDiagnostic]],
    ) -> None:
        """`complete` takes a document's path and the worker's diagnostics, and returns those to show."""
        self._protocol = protocol
        self._client = client
        self._complete = complete
        self._from_worker: dict[str, list[FileDiagnostic]] = {}
        self._ids = itertools.count()
        self._reports: dict[str, DiagnosticReport] = {}
        # By path, then by source: the worker or the jobs.
        self._items: dict[str, dict[str, list[FileDiagnostic]]] = {}
        # The documents whose latest text has no report yet.
        self._pending: dict[str, asyncio.Event] = {}
        # Whether a report has changed since the client pulled it.
        self._outdated = False

    def invalidate(self, path: str) -> None:
        self._pending.setdefault(path, asyncio.Event())
        self._items[path] = {}

    def update(self, snapshot: Snapshot, path: str, diagnostics: list[FileDiagnostic]) -> None:
        self._from_worker[path] = diagnostics
        self._items[path]["worker"] = self._complete(path, diagnostics)
        self._publish(snapshot, path, first=self._wake_pullers(path))

    def republish(self, snapshot: Snapshot, path: str) -> None:
        """Publish a change in what `complete` returns, unless the worker's next report is about to."""
        if path in self._from_worker and path not in self._pending:
            self.update(snapshot, path, self._from_worker[path])
            self.request_refresh()

    def set_job_diagnostics(self, snapshot: Snapshot, path: str, diagnostics: list[FileDiagnostic]) -> None:
        """Show these beside the worker's diagnostics until the next edit or the next call."""
        if path in self._items:
            self._items[path]["jobs"] = diagnostics
            if path not in self._pending:
                self._publish(snapshot, path, first=False)
                self.request_refresh()

    def close(self, path: str, uri: str) -> None:
        self._reports.pop(path, None)
        self._items.pop(path, None)
        self._from_worker.pop(path, None)
        self._wake_pullers(path)
        self._push({"uri": uri, "diagnostics": []})

    def request_refresh(self) -> None:
        """Ask a client that pulls diagnostics to pull again, if any have changed."""
        client = self._client
        if self._outdated and client.pulls_diagnostics and client.has("workspace.diagnostics.refreshSupport"):
            self._protocol.send_request("workspace/diagnostic/refresh")
        self._outdated = False

    async def pull(self, path: str) -> DiagnosticReport | None:
        if path in self._pending:
            await self._pending[path].wait()
        return self._reports.get(path)

    def _publish(self, snapshot: Snapshot, path: str, *, first: bool) -> None:
        checked, from_jobs = (self._items[path].get(source, []) for source in ("worker", "jobs"))
        items = [diagnostic_json(snapshot, each) for each in merge_races(checked, from_jobs)]
        if path not in self._reports or self._reports[path].items != items:
            self._reports[path] = DiagnosticReport(str(next(self._ids)), items)
            self._outdated |= not first
        elif not first:
            return
        self._push({"uri": snapshot.uri(path), "version": snapshot.version(path), "diagnostics": items})

    def _wake_pullers(self, path: str) -> bool:
        event = self._pending.pop(path, None)
        if event:
            event.set()
        return event is not None

    def _push(self, params: Json) -> None:
        if not self._client.pulls_diagnostics:
            self._protocol.notify("textDocument/publishDiagnostics", params)
