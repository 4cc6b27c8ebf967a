"""What the client says that it can do, and the author's settings."""

from __future__ import annotations

import logging
from typing import Any

from vpto_lsp.ide.model import Json
from vpto_lsp.lsp.documents import ENCODINGS, Encoding

_LOG = logging.getLogger(__name__)

DEFAULT_SETTINGS: Json = {
    "inlayHints.types": True,
    "inlayHints.constants": True,
    "inlayHints.argumentNames": True,
    "inlayHints.ir": False,
    "codeLens.enable": True,
    "build.onSave": False,
    "build.target": "ptoas",
    "build.emit": "",
    "build.ptoas": "",
    "build.timeLimit": 120,
    "run.stepLimit": 5_000_000,
    "run.checkFinite": False,
    "project": {},
}


def dig(value: Any, path: str) -> Any:
    """The member at a dotted path of any JSON value, or None."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def read_settings(section: Any) -> Json:
    """Every setting by its dotted name. Some clients nest the names, and some do not."""
    settings = dict(DEFAULT_SETTINGS)
    for name, default in DEFAULT_SETTINGS.items():
        value = section.get(name, dig(section, name)) if isinstance(section, dict) else None
        if type(value) is type(default):
            settings[name] = value
        elif value is not None:
            _LOG.warning("the setting vpto.%s takes a %s, not %.80r", name, type(default).__name__, value)
    return settings


class Client:
    """Reads `initialize` as plain JSON: it is forgiving, and lsprotocol's converters for it take long to make."""

    def __init__(self, initialize: Any) -> None:
        self._capabilities = dig(initialize, "capabilities")
        self._options = dig(initialize, "initializationOptions")
        offered = self.offers("general.positionEncodings")
        self.encoding: Encoding = next((name for name in offered if name in ENCODINGS), "utf-16")
        self.pulls = self.has("textDocument.diagnostic") and self.option("diagnostics") != "push"

    def has(self, capability: str) -> bool:
        value = dig(self._capabilities, capability)
        return value is not None and value is not False

    def offers(self, capability: str) -> list[Any]:
        value = dig(self._capabilities, capability)
        return value if isinstance(value, list) else []

    def limit(self, capability: str) -> int | None:
        value = dig(self._capabilities, capability)
        return value if type(value) is int and value >= 0 else None

    def option(self, name: str) -> Any:
        return dig(self._options, name)

    def implements(self, command: str) -> bool:
        commands = self.option("commands")
        return isinstance(commands, list) and command in commands
