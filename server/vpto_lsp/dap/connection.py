"""DAP's framing and envelopes. pygls's are those of JSON-RPC, and importing it would delay each session by 0.4 s."""

import json
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, BinaryIO, NamedTuple

Json = dict[str, Any]

_CONTENT_LENGTH = re.compile(rb"content-length:[ \t]*(\d{1,9})", re.IGNORECASE)


class Request(NamedTuple):
    seq: int
    command: str
    arguments: object


class RequestError(Exception):
    """A request fails. The message is for the user, and `code` is one of the protocol's, such as "notStopped"."""

    def __init__(self, message: str, code: str | None = None) -> None:
        super().__init__(message)
        self.code = code


class Connection:
    """Any thread may send."""

    def __init__(self, source: BinaryIO, sink: BinaryIO) -> None:
        self._source, self._sink = source, sink
        self._lock = threading.Lock()
        self._sent = 0
        self.on_broken_pipe: Callable[[], None] = lambda: None

    def requests(self) -> Iterator[Request]:
        """Yield requests until the input ends. A malformed message gets its error response here."""
        with suppress(EOFError, OSError):
            while True:
                try:
                    message = json.loads(self._read_body())
                except (ValueError, RecursionError) as error:
                    self.fail(Request(0, "", None), RequestError(f"the message is not JSON: {error}"))
                    continue
                fields = message if isinstance(message, dict) else {}
                seq, command = fields.get("seq"), fields.get("command")
                request = Request(
                    seq if type(seq) is int else 0, command if isinstance(command, str) else "", fields.get("arguments")
                )
                if fields.get("type") == "request" and type(seq) is int and request.command:
                    yield request
                elif fields.get("type") not in ("response", "event"):
                    self.fail(request, RequestError('a request needs `"type": "request"`, a `seq` and a `command`'))

    def respond(self, request: Request, body: Json | None = None) -> None:
        self._respond(request, {"success": True} | ({} if body is None else {"body": body}))

    def fail(self, request: Request, error: RequestError, *, show_user: bool = False) -> None:
        details: Json = {"id": 1, "format": str(error), "showUser": show_user}
        if "{" in str(error):
            # A client would take the braces for placeholders.
            details |= {"format": "{message}", "variables": {"message": str(error)}}
        self._respond(request, {"success": False, "message": error.code or str(error), "body": {"error": details}})

    def event(self, name: str, /, **body: object) -> None:
        self._send({"type": "event", "event": name, "body": body})

    def _respond(self, request: Request, result: Json) -> None:
        self._send({"type": "response", "request_seq": request.seq, "command": request.command, **result})

    def _send(self, message: Json) -> None:
        with self._lock:
            self._sent += 1
            body = json.dumps({"seq": self._sent, **message}).encode()
            try:
                self._sink.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
                self._sink.flush()
            except OSError:
                self.on_broken_pipe()

    def _read_body(self) -> bytes:
        """Return the body of the next message, which is empty if its headers give no length."""
        headers = b""
        while (line := self._source.readline()).strip() or (line and not headers.strip()):
            headers += line
        found = _CONTENT_LENGTH.search(headers)
        length = int(found[1]) if found else 0
        body = self._source.read(length)
        if not line or len(body) < length:
            raise EOFError
        return body
