"""Connects pygls to the client, and works around its defects. It uses only pygls's public API.

pygls dispatches and cancels requests, matches responses to ours, and serialises. This module replaces its read loop,
which switches threads for every line, hangs on a lower-case header, does not respond to malformed messages, and
does not enforce LSP's lifecycle. `LanguageServer` is not used because its document store corrupts some texts.
"""

import asyncio
import json
import logging
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import attrs
from lsprotocol import converters, types
from pygls import exceptions
from pygls.io_ import StdoutWriter
from pygls.protocol import JsonRPCNotification, JsonRPCProtocol, JsonRPCRequestMessage, JsonRPCResponseMessage
from pygls.server import JsonRPCServer

from vpto_lsp.lsp.client import lookup

_LOG = logging.getLogger(__name__)
_CONTENT_LENGTH = re.compile(rb"content-length:[ \t]*(\d{1,10})", re.IGNORECASE)


class StdioServer(JsonRPCServer):
    """Register requests with `feature`. Notifications bypass pygls, which allows a method only one handler."""

    def __init__(self, sink: int, on_notification: Callable[[str, Any], None]) -> None:
        self.converter = converters.get_converter()
        for envelope in (JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage):
            self.converter.register_unstructure_hook(envelope, _unstructure_shallowly)
        super().__init__(JsonRPCProtocol, lambda: self.converter)
        os.set_blocking(sink, True)
        self._output = _Output(os.fdopen(sink, "wb"))
        self._on_notification = on_notification
        self.is_initialized = self.is_shut_down = False
        self.protocol.set_writer(self._output)
        self.feature("shutdown")(lambda _params: setattr(self, "is_shut_down", True))
        # pygls warns of ordinary events, such as a late cancellation, and logs a traceback for each error response.
        logger = logging.getLogger("pygls.protocol.json_rpc")
        logger.setLevel(logging.ERROR)
        logger.addFilter(lambda log: not (log.exc_info and isinstance(log.exc_info[1], exceptions.JsonRpcException)))

    def report_server_error(self, error: Exception, source: type[Exception]) -> None:
        """Do nothing: pygls has logged the error already."""

    async def serve(self, source: int) -> None:
        """Handle the messages on a descriptor until `exit` or the end of the input."""
        stream, loop = asyncio.StreamReader(sys.maxsize), asyncio.get_running_loop()

        def feed() -> None:
            with suppress(ConnectionError):
                if data := os.read(source, 1 << 16):
                    return stream.feed_data(data)
            loop.remove_reader(source)
            return stream.feed_eof()

        loop.add_reader(source, feed)
        with suppress(EOFError):
            while True:
                try:
                    message = json.loads(await _read_body(stream))
                except (ValueError, RecursionError) as error:
                    self._send_error(None, exceptions.JsonRpcParseError(f"the message is not JSON: {error}"))
                    continue
                if lookup(message, "method") == "exit" and "id" not in message:
                    return
                try:
                    await self._handle(message)
                except Exception:
                    _LOG.exception("a message could not be handled")

    async def _handle(self, message: Any) -> None:
        method, identifier, params = (lookup(message, key) for key in ("method", "id", "params"))
        if type(identifier) not in (int, str):
            identifier = None
        if isinstance(method, str) and "id" not in message:
            if method == "$/cancelRequest" and type(lookup(params, "id")) in (int, str):
                self.protocol.handle_message(JsonRPCNotification(method, "2.0", types.CancelParams(params["id"])))
            elif self.is_initialized and not self.is_shut_down:
                self._on_notification(method, params)
        elif isinstance(method, str) and identifier is not None:
            if error := self._lifecycle_error(method):
                self._send_error(identifier, error)
            else:
                self.protocol.handle_message(JsonRPCRequestMessage(identifier, method, "2.0", params))
                await asyncio.sleep(0)  # The handler must reach the worker before any edit that follows the request.
        elif method is None and isinstance(message, dict) and ("result" in message or "error" in message):
            # This also makes pygls forget the request, which it fails to do for an error response.
            envelope = {"jsonrpc": "2.0", "id": str(identifier), "result": message.get("result")}
            response = self.protocol.structure_message(envelope)
            if "error" in message:
                failure = exceptions.JsonRpcInternalError(str(lookup(message, "error.message")))
                response = types.ResponseErrorMessage(response.id, failure.to_response_error())
            self.protocol.handle_message(response)
        else:
            error = exceptions.JsonRpcInvalidRequest("the message is not a request, a notification or a response")
            self._send_error(identifier, error)

    def _lifecycle_error(self, method: str) -> exceptions.JsonRpcException | None:
        if self.is_shut_down:
            return exceptions.JsonRpcInvalidRequest("the server has been shut down")
        if method == "initialize" and self.is_initialized:
            return exceptions.JsonRpcInvalidRequest("the server is already initialized")
        if method != "initialize" and not self.is_initialized:
            return exceptions.JsonRpcServerNotInitialized("`initialize` must come first")
        return None

    def _send_error(self, identifier: int | str | None, error: exceptions.JsonRpcException) -> None:
        body = json.dumps({"jsonrpc": "2.0", "id": identifier, "error": {"code": error.code, "message": error.message}})
        self._output.write(f"Content-Length: {len(body)}\r\n\r\n{body}".encode())


async def _read_body(stream: asyncio.StreamReader) -> bytes:
    """Return the body of the next message, which is empty if its headers give no length."""
    headers = b""
    while (line := await stream.readuntil(b"\n")).strip() or not headers.strip():
        headers += line
    length = _CONTENT_LENGTH.search(headers)
    return await stream.readexactly(int(length[1]) if length else 0)


def _unstructure_shallowly(envelope: Any) -> dict[str, Any]:
    """Our params and results are JSON already, and the default hook would copy them deeply."""
    return attrs.asdict(envelope, recurse=False, filter=lambda key, value: value is not None or key.name != "params")


class _Output(StdoutWriter):
    def write(self, data: bytes) -> None:
        with suppress(ConnectionError):  # The client has gone, and the end of the input will stop the server.
            super().write(data)
