"""The client's capabilities and the user's settings."""

import logging
from collections.abc import Iterator
from typing import Any

from vpto_frontend.diagnostics import Advice
from vpto_lsp.ide.model import Json, Pin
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
    "run.stepLimit": 100_000_000,
    "run.checkFinite": False,
    "project": {},
    "ptodsl.execute": False,
    "ptodsl.python": "",
}
# These run the workspace's code, and many editors let a workspace's own files add to the configuration.
_USER_SETTINGS = ("ptodsl.execute", "ptodsl.python")


def lookup(value: Any, path: str) -> Any:
    """Return the member at a dotted path in any JSON value, or None if there is none."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def read_settings(section: Any) -> Json:
    """Return every setting by its dotted name. Clients may send the names nested or dotted."""
    settings = dict(DEFAULT_SETTINGS)
    for name, default in DEFAULT_SETTINGS.items():
        value = section.get(name, lookup(section, name)) if isinstance(section, dict) else None
        if type(value) is type(default):
            settings[name] = value
        elif value is not None:
            _LOG.warning("the setting vpto.%s takes a %s, not %.80r", name, type(default).__name__, value)
    return settings


def read_pins(saved: Any) -> Iterator[tuple[str, str, Pin]]:
    """Yield the URI, the kernel's name and the pin of each entry that `vpto/pins` once sent."""
    for entry in saved if isinstance(saved, list) else ():
        match entry:
            case {"uri": str(uri), "kernel": str(name), "instance": dict(instance), "comments": list(comments)}:
                yield uri, name, Pin(instance, tuple(map(str, comments)))
            case _:
                _LOG.warning("the initialization option `pins` has an invalid entry: %.80r", entry)


def program_error(settings: Json, name: str) -> Advice | None:
    """Reject a relative path in a setting that names a program, since it would depend on where the server runs."""
    program = settings[name]
    is_relative = "/" in program and not program.startswith(("/", "~"))
    remedy = "set {setting} to an absolute path"
    return Advice(f"{program} is relative", remedy=remedy, setting=f"vpto.{name}") if is_relative else None


class ClientInfo:
    """The params of `initialize`, read as plain JSON: lsprotocol's converters for them are strict and slow to build."""

    def __init__(self, initialize: Any) -> None:
        self._capabilities = lookup(initialize, "capabilities")
        self._options = lookup(initialize, "initializationOptions")
        offered = self.get_list("general.positionEncodings")
        self.encoding: Encoding = next((name for name in offered if name in ENCODINGS), "utf-16")
        self.pulls_diagnostics = self.has("textDocument.diagnostic") and self.option("diagnostics") != "push"
        # Whether the client promises that no workspace can change the settings that run code.
        self.has_user_settings = self.option("userSettings") is True

    def settings(self, section: Any) -> Json:
        """Return the settings in the client's configuration, or the initial ones if it has none."""
        initial = read_settings(self.option("settings"))
        settings = initial if section is None else read_settings(section)
        for name in () if self.has_user_settings else _USER_SETTINGS:
            if settings[name] not in (initial[name], DEFAULT_SETTINGS[name]):
                _LOG.warning("vpto.%s is ignored in the configuration; put it in the initialization options", name)
            settings[name] = initial[name]
        return settings

    def has(self, capability: str) -> bool:
        value = lookup(self._capabilities, capability)
        return value is not None and value is not False

    def get_list(self, capability: str) -> list[Any]:
        value = lookup(self._capabilities, capability)
        return value if isinstance(value, list) else []

    def get_int(self, capability: str) -> int | None:
        value = lookup(self._capabilities, capability)
        return value if type(value) is int and value >= 0 else None

    def option(self, name: str) -> Any:
        return lookup(self._options, name)

    def implements(self, command: str) -> bool:
        commands = self.option("commands")
        return isinstance(commands, list) and command in commands
