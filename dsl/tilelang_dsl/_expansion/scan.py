"""Which files of a template folder may declare an op, told from their text alone.

A file is ruled out only if every kernel in it names its ops by plain strings, none of them is the op, and the same
holds of all that it imports. Whatever is in doubt gets loaded, so doubt costs time and never an answer.
"""

from __future__ import annotations

import re
import sys
from collections.abc import Mapping
from typing import NamedTuple

_STRING = rb"""(?:"[^"\\\n]*+"|'[^'\\\n]*+')"""
# Comments and long strings. A short string is matched too, and kept, since it may hold what looks like either.
_PROSE = (
    rb"""(?s)#[^\n]*+|"{3}(?:[^"\\]++|\\.|"(?!""))*+"{3}|'{3}(?:[^'\\]++|\\.|'(?!''))*+'{3}"""
    rb"""|("(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+')"""
)
_DECORATOR = re.compile(rb"kernel\b(?<=\b[vc]kernel)")
_TOKEN = re.compile(rb"""[^()\[\]{}"'#,]++|%s|.""" % _STRING, re.DOTALL)
_PLAIN_OPS = re.compile(rb"\s*ops?\s*=\s*(%s|[\[(](?:\s*%s\s*(?:,|(?=[\])])))+\s*[\])])\s*[,)]" % (_STRING, _STRING))
_IMPORT = re.compile(rb"import[ \t(\\]")
_IMPORTED = re.compile(rb"(?:^|[;:])\s*(?:from\s+(\S+)\s+import|import\s+([^#;]+))")
_HIDDEN_IMPORTS = (b"import_module", b"__import__", b"exec_module", b"runpy")


class Outline(NamedTuple):
    # The text of its `op=` and `ops=` arguments; None if one of them is not plain.
    ops: bytes | None
    imports: frozenset[str]


def outline(source: bytes) -> Outline:
    text = source.removeprefix(b"\xef\xbb\xbf").replace(b"\r", b"\n") + b"\n"
    if any(word in text for word in _HIDDEN_IMPORTS):
        return Outline(None, frozenset())
    ops = _ops(text)
    if ops is None:  # Removing the prose is slow, and most files are plain with it.
        ops = _ops(b"".join(filter(None, re.split(_PROSE, text))))
    places = (found.start() for found in _IMPORT.finditer(text))
    lines = (text[text.rfind(b"\n", 0, place) + 1 : text.find(b"\n", place)] for place in places)
    listed = (module or names for line in lines for module, names in _IMPORTED.findall(line))
    modules = (name.split()[0] for names in listed for name in names.split(b",") if name.strip())
    return Outline(ops, frozenset(module.partition(b".")[0].decode(errors="replace") for module in modules))


def _ops(text: bytes) -> bytes | None:
    declared = [_plain_ops(text, decorator.end()) for decorator in _DECORATOR.finditer(text)]
    return None if None in declared else b" ".join(filter(None, declared))


def _plain_ops(text: bytes, start: int) -> bytes | None:
    """The `op=` or `ops=` among the arguments that open at `start`."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] in b"([{") - (token[0] in b")]}")
        if depth == 0 or token[0] in b"#\"'":
            break
        if depth == 1 and token[0] in b"(," and (found := _PLAIN_OPS.match(text, token.end())):
            return found[1]
    return None


def may_declare(outlines: Mapping[str, Outline], op: str) -> list[str]:
    """The modules, among `outlines`, that must be loaded to find every kernel of `op`."""
    # The op ends where its string or its name does; an operand schema may follow.
    spelt = re.compile(rb"""["']\s*%s["'\s]""" % re.escape(op.encode(errors="replace")))
    # A module from elsewhere may make kernels out of sight.
    harmless = {*outlines, *sys.stdlib_module_names, "tilelang_dsl"}
    chosen = {
        name for name, (ops, imports) in outlines.items() if ops is None or spelt.search(ops) or imports - harmless
    }
    while importers := {name for name in outlines.keys() - chosen if outlines[name].imports & chosen}:
        chosen |= importers
    return sorted(chosen)
