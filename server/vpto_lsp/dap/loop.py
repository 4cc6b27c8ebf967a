"""The main loop. The thread that reads requests and the worker post tasks to it, and it owns all other state."""

import threading
import traceback
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue

from vpto_lowering.debugger.variables import ExpressionError
from vpto_lowering.simulator import ArgumentError
from vpto_lsp.dap.connection import Connection, Request, RequestError
from vpto_lsp.dap.worker import Task

# These do not wait for a pending request.
_URGENT = ("cancel", "disconnect", "pause", "terminate", "threads")


class RequestLoop:
    """Handles requests in order. `on_request` responds, raises, or makes its request the `pending` one."""

    def __init__(
        self, connection: Connection, on_request: Callable[[Request], None], on_failure: Callable[[Exception], None]
    ) -> None:
        self._connection, self._on_request, self._on_failure = connection, on_request, on_failure
        self._tasks: SimpleQueue[Task | None] = SimpleQueue()
        # The request whose response depends on long work, and those that wait behind it.
        self.pending: Request | None = None
        self._waiting: list[Request] = []

    def run(self) -> None:
        """Return after `quit`, or when the client has gone."""
        self._connection.on_broken_pipe = self.quit
        threading.Thread(target=self._read, daemon=True).start()
        while task := self._tasks.get():
            try:
                task()
            except Exception as error:
                self._on_failure(error)
            while self._waiting and not self.pending:
                self._handle(self._waiting.pop(0))

    def post(self, task: Task) -> None:
        self._tasks.put(task)

    def quit(self) -> None:
        self._tasks.put(None)

    def settle(self, error: Exception | None = None) -> None:
        """Respond to the pending request."""
        request, self.pending = self.pending, None
        if request and error:
            self._fail(request, error)
        elif request:
            self._connection.respond(request)

    def cancel(self, seq: int | None) -> None:
        """Cancel a request if it is still waiting."""
        for each in [each for each in self._waiting if each.seq == seq]:
            self._waiting.remove(each)
            self._connection.fail(each, RequestError("the request was cancelled", "cancelled"))

    def cancel_all(self) -> None:
        for each in filter(None, (self.pending, *self._waiting)):
            self._connection.fail(each, RequestError("the session has ended", "cancelled"))
        self.pending, self._waiting = None, []

    def _read(self) -> None:
        try:
            for request in self._connection.requests():
                self.post(partial(self._handle, request))
        finally:
            self.quit()

    def _handle(self, request: Request) -> None:
        if self.pending and request.command not in _URGENT:
            self._waiting.append(request)
            return
        try:
            self._on_request(request)
        except Exception as error:
            self._fail(request, error)

    def _fail(self, request: Request, error: Exception) -> None:
        self._connection.fail(request, for_user(error), show_user=request.command in ("launch", "restart"))


def for_user(error: Exception) -> RequestError:
    """An error that is not the user's is also logged, with its traceback."""
    if isinstance(error, RequestError):
        return error
    if isinstance(error, ExpressionError | ArgumentError):
        return RequestError(str(error))
    traceback.print_exception(error)
    return RequestError(f"please report this, with the traceback on the adapter's stderr: internal error: {error!r}")
