"""The queries that are in progress. A query that returns a `Search` runs one step at a time, between other tasks."""

from collections.abc import Callable
from typing import Any, NamedTuple

from vpto_lsp.ide.model import Search
from vpto_lsp.worker.messages import WorkerRequest, WorkerResponse


class _Running(NamedTuple):
    request: WorkerRequest
    search: Search[Any]


class Searches:
    def __init__(self) -> None:
        self._running: dict[int, _Running] = {}

    def __bool__(self) -> bool:
        return bool(self._running)

    def add(self, request: WorkerRequest, search: Search[Any]) -> None:
        self._running[request.id] = _Running(request, search)

    def cancel(self, identifier: int) -> None:
        self._running.pop(identifier, None)

    def abandon(self) -> list[WorkerResponse]:
        """End every search, since the text that it has read may have changed. The server sends its request again."""
        running, self._running = self._running, {}
        return [WorkerResponse(identifier, "outdated", None) for identifier in running]

    def step(self, run: Callable[[WorkerRequest, Callable[[], Any]], None]) -> None:
        """Pass the next step of the search that has waited longest to `run`. It returns the result, or the search."""
        request, search = self._running.pop(next(iter(self._running)))

        def advance() -> Any:
            try:
                next(search)
            except StopIteration as end:
                return end.value
            return search

        run(request, advance)
