"""Finds the files of a template folder that may declare an op, without running them.

A file is ruled out only if every kernel in it names its ops with string literals, none of them is the op, and the same
is true of everything that it imports. Any other file is loaded, which costs time but never changes the result.
"""

import re
import sys
from collections.abc import Mapping
from typing import NamedTuple

_STRING = rb"""(?:"[^"\\\n]*+"|'[^'\\\n]*+')"""
# Comments and triple-quoted strings. Other strings are matched and kept, since they may contain `#` or quotes.
_COMMENTS_AND_STRINGS = (
    rb"""(?s)#[^\n]*+|"{3}(?:[^"\\]++|\\.|"(?!""))*+"{3}|'{3}(?:[^'\\]++|\\.|'(?!''))*+'{3}"""
    rb"""|("(?:[^"\\\n]++|\\.)*+"|'(?:[^'\\\n]++|\\.)*+')"""
)
_DECORATOR = re.compile(rb"kernel\b(?<=\b[vc]kernel)")
_TOKEN = re.compile(rb"""[^()\[\]{}"'#,]++|%s|.""" % _STRING, re.DOTALL)
_LITERAL_OPS = re.compile(rb"\s*ops?\s*=\s*(%s|[\[(](?:\s*%s\s*(?:,|(?=[\])])))+\s*[\])])\s*[,)]" % (_STRING, _STRING))
_IMPORT = re.compile(rb"import[ \t(\\]")
_IMPORTED = re.compile(rb"(?:^|[;:])\s*(?:from\s+(\S+)\s+import|import\s+([^#;]+))")
_HIDDEN_IMPORTS = (b"import_module", b"__import__", b"exec_module", b"runpy")


class FileSummary(NamedTuple):
    # The text of its `op=` and `ops=` arguments, or None if one of them is not a literal.
    ops: bytes | None
    imports: frozenset[str]


def summarize(source: bytes) -> FileSummary:
    text = source.removeprefix(b"\xef\xbb\xbf").replace(b"\r", b"\n") + b"\n"
    if any(word in text for word in _HIDDEN_IMPORTS):
        return FileSummary(None, frozenset())
    ops = _ops(text)
    if ops is None:  # Removing comments and docstrings is slow, and seldom needed.
        ops = _ops(b"".join(filter(None, re.split(_COMMENTS_AND_STRINGS, text))))
    offsets = (found.start() for found in _IMPORT.finditer(text))
    lines = (text[text.rfind(b"\n", 0, offset) + 1 : text.find(b"\n", offset)] for offset in offsets)
    listed = (module or names for line in lines for module, names in _IMPORTED.findall(line))
    modules = (name.split()[0] for names in listed for name in names.split(b",") if name.strip())
    return FileSummary(ops, frozenset(module.partition(b".")[0].decode(errors="replace") for module in modules))


def _ops(text: bytes) -> bytes | None:
    declared = [_literal_ops(text, decorator.end()) for decorator in _DECORATOR.finditer(text)]
    return None if None in declared else b" ".join(filter(None, declared))


def _literal_ops(text: bytes, start: int) -> bytes | None:
    """The `op=` or `ops=` literal in the argument list that starts at `start`."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        depth += (token[0] in b"([{") - (token[0] in b")]}")
        if depth == 0 or token[0] in b"#\"'":
            break
        if depth == 1 and token[0] in b"(," and (found := _LITERAL_OPS.match(text, token.end())):
            return found[1]
    return None


def may_declare(summaries: Mapping[str, FileSummary], op: str) -> list[str]:
    """The modules, among `summaries`, that must be loaded to find every kernel of `op`."""
    # The op ends where its string or its name does; an operand schema may follow.
    pattern = re.compile(rb"""["']\s*%s["'\s]""" % re.escape(op.encode(errors="replace")))
    # A module from outside the folder may declare kernels that this scan cannot see.
    known = {*summaries, *sys.stdlib_module_names, "tilelang_dsl"}
    chosen = {
        name for name, (ops, imports) in summaries.items() if ops is None or pattern.search(ops) or imports - known
    }
    while importers := {name for name in summaries.keys() - chosen if summaries[name].imports & chosen}:
        chosen |= importers
    return sorted(chosen)
