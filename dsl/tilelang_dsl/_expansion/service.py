"""Handles the daemon's requests, and caches the responses until a template changes."""

from functools import lru_cache

from tilelang_dsl._expansion.command import FAILURES
from tilelang_dsl._expansion.folder import TemplateFolder
from vpto_frontend.definitions import read_request


class Service:
    def __init__(self, path: str, cache_size: int) -> None:
        self._path, self._folder = path, TemplateFolder(path)
        self._expand = lru_cache(cache_size)(lambda *flags: self._folder.expand(read_request(*flags)))

    def respond(self, flags: object) -> dict[str, str]:
        if not (isinstance(flags, list) and len(flags) == 4 and all(isinstance(flag, str) for flag in flags)):
            return {"error": "expected [target, op, operand specs, context attributes]"}
        try:
            if not self._folder.is_current():
                self._folder.unload()
                self._expand.cache_clear()
                self._folder = TemplateFolder(self._path)
            return {"text": self._expand(*flags)}
        except FAILURES as error:
            return {"error": str(error)}
