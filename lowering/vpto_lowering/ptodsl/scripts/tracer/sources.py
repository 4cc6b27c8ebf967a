"""Loads the user's files from their text, never from bytecode, and tells their stack frames from a library's."""

import importlib.machinery
import importlib.util
import itertools
import linecache
import os
import site
import sys
import sysconfig
from collections.abc import Callable
from types import CodeType
from typing import Any

# A code object, the offset of its current instruction, and that instruction's line.
Frame = tuple[CodeType, int, int]


class Sources:
    def __init__(self, path: str, text: str, send: Callable[..., None]) -> None:
        self._path, self._text, self._send = path, text, send
        self._real_path = os.path.realpath(path)
        folders = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
        scripts = os.path.dirname(os.path.dirname(__file__))
        self._libraries = [os.path.realpath(each) + os.sep for each in (*folders, scripts)]
        self._is_user = {path: True}
        # The code that we compiled, by id. Any other code from the same files has been rewritten by ptodsl.
        self._original: dict[int, CodeType] = {}

    def exclude_package(self, name: str) -> None:
        """Treat a package as a library, even if it is a checkout among the user's files."""
        folders = getattr(sys.modules.get(name.partition(".")[0]), "__path__", ())
        self._libraries += [os.path.realpath(each) + os.sep for each in folders]

    def install_loader(self) -> None:
        loader: Any = importlib.machinery.SourceFileLoader
        from_cache = loader.get_code

        def get_code(instance: Any, name: str) -> Any:
            path = instance.get_filename(name)
            if not self.is_user_file(path):
                return from_cache(instance, name)
            if self.is_main_file(path):
                return self.compile(self._text, self._path)
            data = instance.get_data(path)
            self._publish(path, data)
            return self.compile(data, path)

        loader.get_code = get_code
        sys.dont_write_bytecode = True

    def is_main_file(self, path: str) -> bool:
        return os.path.realpath(path) == self._real_path

    def is_user_file(self, path: str) -> bool:
        if path not in self._is_user:
            is_library = os.path.realpath(path).startswith(tuple(self._libraries)) and not self.is_main_file(path)
            self._is_user[path] = not is_library and os.path.isfile(path)
        return self._is_user[path]

    def compile(self, source: Any, path: str, flags: int = 0) -> CodeType:
        code: CodeType = compile(source, path, "exec", flags, dont_inherit=True)
        pending = [code]
        for each in pending:
            self._original[id(each)] = each
            pending += [constant for constant in each.co_consts if isinstance(constant, CodeType)]
        return code

    def describe(self, frame: Frame) -> dict[str, Any]:
        code, offset, line = frame
        described: dict[str, Any] = {"path": code.co_filename, "line": line}
        if hasattr(code, "co_positions"):  # Python 3.10 knows only the line.
            position = next(itertools.islice(code.co_positions(), max(offset, 0) // 2, None), (None, None, None, None))
            if None not in position:
                described["range"] = [position[0], position[2], position[1], position[3]]
            if id(code) not in self._original:
                described["rewritten"] = code.co_qualname.partition(".")[0]
        return described

    def _publish(self, path: str, data: bytes) -> None:
        try:
            text = importlib.util.decode_source(data)
        except (SyntaxError, UnicodeError, LookupError):
            return  # Compiling it raises the error that the user should see.
        set_lines(path, text)
        self._send(source=os.path.abspath(path), text=text)


def set_lines(path: str, text: str) -> None:
    """Make `inspect`, and so ptodsl's AST rewriting, read this text. Without a time stamp it is never reloaded."""
    linecache.cache[path] = (len(text), None, [line + "\n" for line in text.split("\n")], path)
