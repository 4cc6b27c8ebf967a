"""Finds a file's imports without parsing it, at nearly the speed of reading it. It may find more, but never fewer."""

# ruff: noqa: PTH118, PTH119, PTH120 (`Path` would cost as much as the scan)
import os.path
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

# The rest of a statement: up to a line end that is outside parentheses and not escaped.
_REST = rb"(?:[^\n(\\#]++|\((?:[^)#]++|#[^\n]*+)*+|\\\r?\n?|#[^\n]*+)*+"
_IMPORT_BLOCK = re.compile(rb"%s(?:\s++(?:from|import) %s)*+" % (_REST, _REST))
_WORDS_ONLY = bytes(byte if byte > 127 or chr(byte).isalnum() or byte == ord("_") else ord(" ") for byte in range(256))
_OWN_PACKAGE = re.compile(rb"from ?(\.+) *import")
_STATEMENT = re.compile(r"(?:\bfrom\b([. \t\w]{1,400}?))?\bimport\b[ \t]*(\([^)]*|[^\n;]*)")
_NAME = re.compile(r"[\w.*]+")
_COMMENT_OR_CONTINUATION = re.compile(r"#.*|\\\n")
# A file that mentions one of these beside `import` may load any module that one of its strings names.
_LOADERS = frozenset({b"import_module", b"__import__", b"spec_from_file_location", b"importorskip", b"runpy"})
_END_OF_STRING = re.compile(rb"""["'./](\w++)(?:\.py)?(?=["'])""")
# The `"a.b.` or `"../a/b/` before a module's name in a string, backwards.
_REVERSED_FOLDERS = re.compile(r"""((?:[./][\w./-]*)?)["'}]""")
# The target of `mock.patch` or `monkeypatch.setattr`, which imports its module.
_PATCHED = re.compile(rb"""patch(?:\.\w+)?\(\s*["']([\w.]+)""")
_ATTRIBUTE = re.compile(r"[\s\\]*\.[\s\\]*(?!__dict__)(\w+)")
_IN_IMPORT_OR_COMMENT = re.compile(r"\s*(?:(?:from|import)\b[^;]*|#.*)")
# Stands for all of a module's names, as in `import *`.
ANY_NAME = "*"


class Import(NamedTuple):
    """A module, as an import statement names it."""

    level: int
    parts: tuple[str, ...]

    def child(self, name: str) -> "Import":
        return Import(self.level, (*self.parts, name))


class ImportedName(NamedTuple):
    module: Import
    # None for the module itself.
    name: str | None
    # How the file refers to it.
    alias: str


def imported_words(path: str, data: bytes) -> set[bytes]:
    """Return words that include the name of every module that the file imports."""
    statements = _import_statements(data)
    words = set(statements.translate(_WORDS_ONLY).split())
    for dots in _OWN_PACKAGE.findall(statements):
        words.add(os.fsencode(os.path.basename(package_folder(path, len(dots)))))
    if not _LOADERS.isdisjoint(words):
        words.update(_END_OF_STRING.findall(data))
    for target in _PATCHED.findall(data):
        words.update(target.split(b"."))
    return words


def imports(text: str, word: str = "") -> Iterator[ImportedName]:
    """Yield what the imports that have this word take. `from a import b` takes a name of `a`, or the module `a.b`."""
    code = _COMMENT_OR_CONTINUATION.sub(" ", _import_statements(_encode(text)).decode(errors="replace"))
    for source, listed in (each for each in _STATEMENT.findall(code) if word in each[0] or word in each[1]):
        dotted = "".join(source.split())
        module = Import(len(dotted) - len(dotted.lstrip(".")), tuple(filter(None, dotted.split("."))))
        for words in filter(None, map(_NAME.findall, listed.split(","))):
            name, alias = words[0], words[-1]
            if dotted:
                yield ImportedName(module, name, alias)
                yield from [ImportedName(module.child(name), None, alias)] if name != ANY_NAME else ()
            else:
                parts = tuple(name.split("."))
                yield ImportedName(Import(0, parts), None, alias)
                yield from (ImportedName(Import(0, parts[:end]), None, parts[end - 1]) for end in range(1, len(parts)))


def attributes_used(text: str, module: str) -> set[str]:
    """Return the attributes that a file takes from a module, with `ANY_NAME` if it may use the module as a value."""
    found = set()
    for match in re.finditer(rf"{re.escape(module)}(?!\w)(?<!\w{re.escape(module)})", text):
        line_start = text.rfind("\n", 0, match.start()) + 1
        if not _IN_IMPORT_OR_COMMENT.fullmatch(text, line_start, match.start()):
            attribute = _ATTRIBUTE.match(text, match.end())
            found.add(attribute[1] if attribute else ANY_NAME)
    return found


def with_aliases(text: str, names: Iterable[str]) -> set[str]:
    """Return the names, and those that the file may assign one of them to, as in `alias = package.name`."""
    found = set(names)
    new = {name for name in found if name in text}
    while new:
        values = rf"=[\s(\\]*(?:\w+\s*\.\s*)*(?:{'|'.join(map(re.escape, new))})(?!\w)"
        targets = (text[text.rfind("\n", 0, it.start()) + 1 : it.start()] for it in re.finditer(values, text))
        new = set(re.findall(r"\w+", " ".join(targets))) - found
        found |= new
    return found


def loads_by_name(text: str, path: str) -> bool:
    """Whether a file may load the module at `path` through `importlib`, `mock.patch` or the like."""
    stem = path.removesuffix(".py").removesuffix(f"{os.sep}__init__")
    name = os.path.basename(stem)
    for before, found, _ in (f".{each.decode()}".partition(f".{name}.") for each in _PATCHED.findall(_encode(text))):
        if found and stem.endswith(f"{before}.{name}".replace(".", os.sep)):
            return True
    for match in re.finditer(rf"""{re.escape(name)}(?:\.py)?["']""", text):
        before = _REVERSED_FOLDERS.match(text[max(match.start() - 400, 0) : match.start()][::-1])
        if before and stem.endswith(os.sep.join(["", *re.findall(r"[\w-]+", before[1][::-1]), name])):
            return not _LOADERS.isdisjoint(_import_statements(_encode(text)).translate(_WORDS_ONLY).split())
    return False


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
