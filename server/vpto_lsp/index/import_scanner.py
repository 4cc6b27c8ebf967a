"""Finds a file's imports without parsing it, at nearly the speed of reading it. It may find more, but never fewer."""

# ruff: noqa: PTH119, PTH120 (`Path` would cost as much as the scan)
import os.path
import re
from collections.abc import Iterator
from typing import NamedTuple

# The rest of a statement: up to a line end that is outside parentheses and not escaped.
_REST = rb"(?:[^\n(\\#]++|\((?:[^)#]++|#[^\n]*+)*+|\\\r?\n?|#[^\n]*+)*+"
_IMPORT_BLOCK = re.compile(rb"%s(?:\s++(?:from|import) %s)*+" % (_REST, _REST))
_WORDS_ONLY = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else ord(" ") for byte in range(256))
_OWN_PACKAGE = re.compile(rb"from ?(\.+) *import")
_STATEMENT = re.compile(r"(?:\bfrom\b([. \t\w]{1,400}?))?\bimport\b[ \t]*(\([^)]*|[^\n;]*)")
_COMMENT_OR_CONTINUATION = re.compile(r"#.*|\\\n")
# A file that mentions one of these beside `import` may load any module that one of its strings names.
_LOADERS = frozenset({b"import_module", b"__import__", b"spec_from_file_location", b"importorskip", b"runpy"})
_END_OF_STRING = re.compile(rb"""["'./](\w++)(?:\.py)?(?=["'])""")


class Import(NamedTuple):
    """A module, as an import statement names it."""

    level: int
    parts: tuple[str, ...]

    def child(self, name: str) -> "Import":
        return Import(self.level, (*self.parts, name))


def imported_words(path: str, data: bytes) -> set[bytes]:
    """Return words that include the name of every module that the file imports."""
    statements = _import_statements(data)
    words = set(statements.translate(_WORDS_ONLY).split())
    for dots in _OWN_PACKAGE.findall(statements):
        words.add(os.fsencode(os.path.basename(package_folder(path, len(dots)))))
    if not _LOADERS.isdisjoint(words):
        words.update(_END_OF_STRING.findall(data))
    return words


def imports(text: str) -> Iterator[tuple[Import, str]]:
    """Yield each module whose names the file can reach, with the name that it takes, or "*" if it may take any."""
    code = _COMMENT_OR_CONTINUATION.sub(" ", _import_statements(_encode(text)).decode(errors="replace"))
    for source, listed in _STATEMENT.findall(code):
        names = [words[0] for alias in listed.lstrip("(").split(",") if (words := alias.split())]
        if dotted := "".join(source.split()):
            module = Import(len(dotted) - len(dotted.lstrip(".")), tuple(filter(None, dotted.split("."))))
            yield from ((module, name) for name in names)
            yield from ((module.child(name), "*") for name in names if name != "*")
        else:
            for parts in (tuple(name.split(".")) for name in names):
                yield from ((Import(0, parts[: count + 1]), "*") for count in range(len(parts)))


def loads_by_name(text: str, module_name: str) -> bool:
    """Whether the file may load the module through `importlib` or the like."""
    data = _encode(text)
    has_loader = not _LOADERS.isdisjoint(_import_statements(data).translate(_WORDS_ONLY).split())
    return has_loader and _encode(module_name) in _END_OF_STRING.findall(data)


def package_folder(path: str, level: int) -> str:
    """Return the folder that a relative import with this many dots starts from."""
    for _ in range(level):
        path = os.path.dirname(path)
    return path


def _import_statements(data: bytes) -> bytes:
    pieces, end = [], 0
    while (at := data.find(b"import", end)) >= 0:
        start = data.rfind(b"\n", 0, at) + 1
        while start > end and data.endswith((b"\\\n", b"\\\r\n"), 0, start):
            start = data.rfind(b"\n", 0, start - 1) + 1
        end = _IMPORT_BLOCK.match(data, at).end()  # type: ignore[union-attr]  # It matches any text.
        pieces.append(data[start:end])
    return b"\n".join(pieces)


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
