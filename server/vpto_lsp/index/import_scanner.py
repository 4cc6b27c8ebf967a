"""Finds a file's imports without parsing it, at nearly the speed of reading it. It may find more, but never fewer."""

# ruff: noqa: PTH118, PTH119, PTH120 (`Path` would cost as much as the scan)
import os.path
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from vpto_lsp.index.words import word_pattern

# The rest of a statement: up to a line end that is outside parentheses and not escaped.
_REST = rb"(?:[^\n(\\#]++|\((?:[^)#]++|#[^\n]*+)*+|\\\r?\n?|#[^\n]*+)*+"
# From the word `import`, or a loader's name, to the end of the imports that follow. `re` skips faster to the rarer `m`.
_IMPORT_BLOCK = re.compile(rb"mport(?<=import)(?:(?![a-z])|lib|orskip)%s(?:\s++(?:from|import) %s)*+" % (_REST, _REST))
_NAMES_ONLY = bytes(byte if byte > 127 or chr(byte).isalnum() or byte in b"_." else ord(" ") for byte in range(256))
_WORDS_ONLY = _NAMES_ONLY.replace(b".", b" ")
_OWN_PACKAGE = re.compile(rb"from ?(\.+) *import")
_STATEMENT = re.compile(r"(?:\bfrom\b([. \t\w]{1,400}?))?\bimport\b[ \t]*(\([^)]*|[^\n;]*)")
_NAME = re.compile(r"[\w.*]+")
_COMMENT_OR_CONTINUATION = re.compile(r"#.*|\\\n")
# A file that calls one of these may load any module that one of its strings names.
_LOADERS = (b"import_module", b"__import__", b"spec_from_file_location", b"importorskip", b"runpy")
# The last word of a string, with or without `.py`, backwards. Quotes are rare, so a search from them is fast.
_REVERSED_END_OF_STRING = re.compile(rb'"(?:yp\.)?+(\w++)(?=["./])')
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


def summarize(path: str, data: bytes) -> bytes:
    """Return the parts of a file that name every module that it imports or loads."""
    parts = [statements := _import_statements(data)]
    parts += [os.fsencode(os.path.basename(package_folder(path, len(it)))) for it in _OWN_PACKAGE.findall(statements)]
    if _calls_loader(statements):
        parts.append(b" ".join(_REVERSED_END_OF_STRING.findall(data[::-1].replace(b"'", b'"')))[::-1])
    if b"mock" in statements or b"monkeypatch" in data:
        parts += _PATCHED.findall(data)
    return b"\n".join(parts)


def words_in(summary: bytes) -> set[bytes]:
    return set(summary.translate(_WORDS_ONLY).split())


def names_ending_with(summary: bytes, word: bytes) -> Iterator[Import]:
    """Yield each dotted name in a summary up to this word. Unlike `imports`, it does not tell what the name is for."""
    pieces = summary.replace(b"from .", b"from.").translate(_NAMES_ONLY).split(word)
    # The word may also occur earlier in the name, as in `my_utils.utils`.
    name = b""
    for piece in pieces[:-1]:
        name = (name + piece).rpartition(b" ")[2] + word
        yield _module(os.fsdecode(name.removeprefix(b"from") if name.startswith(b"from.") else name.lstrip(b".")))


def imports(text: str, word: str = "") -> Iterator[ImportedName]:
    """Yield what the imports that have this word take. `from a import b` takes a name of `a`, or the module `a.b`."""
    code = _COMMENT_OR_CONTINUATION.sub(" ", _import_statements(_encode(text)).decode(errors="replace"))
    for source, listed in (each for each in _STATEMENT.findall(code) if word in each[0] or word in each[1]):
        dotted = "".join(source.split())
        module = _module(dotted)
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
    for match in re.finditer(word_pattern(module), text):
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
    for target in _PATCHED.findall(_encode(text)):
        package, found, _ = f".{target.decode()}".partition(f".{name}.")
        if found and stem.endswith(f"{package}.{name}".replace(".", os.sep)):
            return True
    for match in re.finditer(rf"""{re.escape(name)}(?:\.py)?["']""", text):
        before = _REVERSED_FOLDERS.match(text[max(match.start() - 400, 0) : match.start()][::-1])
        if before and stem.endswith(os.sep.join(["", *re.findall(r"[\w-]+", before[1][::-1]), name])):
            return _calls_loader(_import_statements(_encode(text)))
    return False


def package_folder(path: str, level: int) -> str:
    """Return the folder that a relative import with this many dots starts from."""
    for _ in range(level):
        path = os.path.dirname(path)
    return path


def _module(dotted: str) -> Import:
    return Import(len(dotted) - len(dotted.lstrip(".")), tuple(filter(None, dotted.split("."))))


def _calls_loader(statements: bytes) -> bool:
    return any(map(statements.__contains__, _LOADERS))


def _import_statements(data: bytes) -> bytes:
    pieces, end = [], 0
    for block in _IMPORT_BLOCK.finditer(data):
        start = data.rfind(b"\n", 0, block.start()) + 1
        while start > end and data.endswith((b"\\\n", b"\\\r\n"), 0, start):
            start = data.rfind(b"\n", 0, start - 1) + 1
        end = block.end()
        pieces.append(data[start:end])
    return b"\n".join(pieces)


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
