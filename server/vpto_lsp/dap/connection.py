"""DAP's framing and envelopes. pygls's are those of JSON-RPC, and importing it would delay each session by 0.4 s."""

import json
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple
from urllib.parse import quote

from vpto_frontend.diagnostics import Advice
from vpto_lsp.workspace.notices import Action, Notice

Json = dict[str, Any]

_CONTENT_LENGTH = re.compile(rb"content-length:[ \t]*(\d{1,9})", re.IGNORECASE)
_LAUNCH_KEYS = {"vpto.ptodsl.execute": "execute", "vpto.ptodsl.python": "python", "vpto.build.ptoas": "ptoas"}


class Request(NamedTuple):
    seq: int
    command: str
    arguments: object


class RequestError(Exception):
    """A request fails. The message is for the user, and `code` is one of the protocol's, such as "notStopped"."""

    def __init__(self, message: str | Advice | Notice, code: str | None = None) -> None:
        super().__init__(message.message if isinstance(message, Notice) else message)
        self.code, self._message = code, message

    def notice(self, *, is_vscode: bool) -> Notice:
        if not isinstance(advice := self._message, Advice):
            return advice if isinstance(advice, Notice) else Notice(advice)
        notice = Notice.of_advice(advice.about("The launch failed") if advice.remedy else advice)
        # VS Code's extension fills in these keys from its settings. In other editors the user writes them.
        if not is_vscode and advice.setting in _LAUNCH_KEYS:
            return Notice(
                notice.text, advice.remedy_naming(f"`{_LAUNCH_KEYS[advice.setting]}` in the launch configuration")
            )
        return notice


def _command_url(action: Action) -> str:
    """An error's URL is the only button that DAP has. The extension implements this command."""
    # VS Code decodes the query twice.
    return f"command:vpto.runAction?{quote(quote(json.dumps([action.to_json(lambda path: Path(path).as_uri())])))}"


class Connection:
    """Any thread may send."""

    def __init__(self, source: BinaryIO, sink: BinaryIO) -> None:
        self._source, self._sink = source, sink
        self._lock = threading.Lock()
        self._sent = 0
        self.is_vscode = False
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
        notice = error.notice(is_vscode=self.is_vscode)
        details: Json = {"id": 1, "format": notice.message, "showUser": show_user}
        if self.is_vscode and notice.actions:
            details |= {"url": _command_url(notice.actions[0]), "urlLabel": notice.actions[0].title}
        if "{" in notice.message:
            # A client would take the braces for placeholders.
            details |= {"format": "{message}", "variables": {"message": notice.message}}
        self._respond(request, {"success": False, "message": error.code or notice.message, "body": {"error": details}})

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
