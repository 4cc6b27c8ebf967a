"""pygls's JSON-RPC, with the answers that it leaves out: every request gets one, however malformed or ill-timed."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable
from typing import Any

import attrs
from lsprotocol import types
from pygls.exceptions import (
    JsonRpcException,
    JsonRpcInternalError,
    JsonRpcInvalidRequest,
    JsonRpcMethodNotFound,
    JsonRpcParseError,
    JsonRpcServerNotInitialized,
)
from pygls.protocol import JsonRPCNotification, JsonRPCProtocol, JsonRPCRequestMessage, JsonRPCResponseMessage

from vpto_lsp.lsp.client import dig

_LOG = logging.getLogger(__name__)
_ENVELOPES = (JsonRPCNotification, JsonRPCRequestMessage, JsonRPCResponseMessage)


class Protocol(JsonRPCProtocol):
    initialized = False
    shut_down = False
    exited = False
    # pygls would allow a notification only one handler.
    on_notification: Callable[[str, Any], None]

    def receive(self, body: bytes) -> bool:
        """Handle one message, and say whether it was a request."""
        try:
            message = json.loads(body)
        except (ValueError, RecursionError) as error:
            self._refuse(None, JsonRpcParseError(f"the message is not JSON: {error}"))
            return False
        method, identifier = dig(message, "method"), dig(message, "id")
        if type(identifier) not in (int, str):
            identifier = None
        if isinstance(method, str) and "id" not in message:
            self._notification(method, message.get("params"))
        elif isinstance(method, str) and identifier is not None:
            self._request(identifier, method, message.get("params"))
            return True
        elif method is None and isinstance(message, dict) and ("result" in message or "error" in message):
            self._response(identifier, message)
        else:
            self._refuse(identifier, JsonRpcInvalidRequest("the message is no request, notification or response"))
        return False

    def _request(self, identifier: int | str, method: str, params: Any) -> None:
        if self.shut_down:
            self._refuse(identifier, JsonRpcInvalidRequest("the server has been shut down"))
        elif method == "initialize" and self.initialized:
            self._refuse(identifier, JsonRpcInvalidRequest("the server is already initialized"))
        elif method != "initialize" and not self.initialized:
            self._refuse(identifier, JsonRpcServerNotInitialized("`initialize` must come first"))
        elif method == "shutdown":
            self.shut_down = True
            self._send_response(identifier)
        elif method not in self.fm.features:
            self._refuse(identifier, JsonRpcMethodNotFound.of(method))
        else:
            self._handle_request(identifier, method, params)

    def _notification(self, method: str, params: Any) -> None:
        if method == "exit":
            self.exited = True
        elif method == "$/cancelRequest":
            identifier = dig(params, "id")
            if type(identifier) in (int, str) and identifier in self._request_futures:
                self._handle_cancel_notification(identifier)
        elif self.initialized and not self.shut_down:
            self.on_notification(method, params)

    def _response(self, identifier: Any, message: dict[str, Any]) -> None:
        if identifier not in self._result_types:
            _LOG.warning("the client answered %r, which was not asked", identifier)
            return
        del self._result_types[identifier]
        error = None
        if "error" in message:
            error = types.ResponseError(JsonRpcInternalError.CODE, str(dig(message, "error.message")))
        self._handle_response(identifier, message.get("result"), error)

    def _refuse(self, identifier: int | str | None, error: JsonRpcException) -> None:
        self._send_data({"jsonrpc": "2.0", "id": identifier, "error": error.to_response_error()})

    def _serialize_message(self, data: Any) -> dict[str, Any]:
        if isinstance(data, _ENVELOPES):  # Their content is JSON already, which the converter would copy.
            return attrs.asdict(
                data, recurse=False, filter=lambda key, value: value is not None or key.name != "params"
            )
        return super()._serialize_message(data)
