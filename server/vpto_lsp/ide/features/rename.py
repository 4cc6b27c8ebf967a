"""Renaming, which is refused wherever it could change what the code means."""

from __future__ import annotations

import ast
import keyword
import re
import unicodedata
from pathlib import PurePath

from vpto_frontend.diagnostics import Span
from vpto_lsp.ide.model import Cursor, Range, RequestError, TextEdit
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.display import file_and_line
from vpto_lsp.ide.support.kernel_parameters import outside_mentions
from vpto_lsp.ide.support.scopes import Scope
from vpto_lsp.ide.support.variables import Local, Use, namesakes, search_paths, use_at, uses_in, uses_of


def renamable(ide: Ide, cursor: Cursor) -> Range | None:
    use = use_at(ide, cursor)
    return use.location.range if use and rename(ide, cursor, use.name) else None


def rename(ide: Ide, cursor: Cursor, name: str) -> list[TextEdit]:
    use = use_at(ide, cursor)
    if use is None:
        return []
    if not name.isidentifier() or keyword.iskeyword(name) or unicodedata.normalize("NFKC", name) != name:
        raise RequestError(f"`{name}` cannot be a name in Python")
    # Of a name that is imported under another, only the spelling at the cursor changes.
    uses = [one for one in uses_of(ide, use) if one.name == use.name]
    if not any(one.declares or getattr(one.mention.node, "asname", None) == use.name for one in uses):
        raise RequestError(f"`{use.name}` is defined outside the project")
    outside = outside_mentions(ide, use)
    _check_nothing_hidden(ide, use, uses)
    if name != use.name:
        _check_free(ide, uses, name)
    return [TextEdit(location, name) for location in (*(one.location for one in uses), *outside)]


def _check_nothing_hidden(ide: Ide, use: Use, uses: list[Use]) -> None:
    """Refuse if the name is written where it cannot be followed."""
    word = re.compile(rf"(?<!\w){re.escape(use.name)}(?!\w)")
    is_global = isinstance(use.variable, Span)
    for path in search_paths(ide, use, {use.name}) if is_global else {one.location.path for one in uses}:
        document = ide.module(path).document
        for chunk in document.chunks:
            first = document.first_line(chunk)
            if is_global or any((one.place.path, one.place.first_line) == (path, first) for one in uses):
                lines = chunk.text.split("\n")
                hidden = [number for number in chunk.broken_lines if word.search("".join(lines[number - 1 : number]))]
                if hidden:
                    raise RequestError(f"mend the syntax error at {file_and_line(path, first + min(hidden) - 1)} first")
                if is_global and chunk.text.startswith("__all__") and word.search(chunk.text):
                    raise RequestError(f"`{use.name}` is exported by `__all__`, at {file_and_line(path, first)}")
    for other in namesakes(ide, use) if is_global else ():
        if isinstance(other.mention.node, ast.alias) and isinstance(other.variable, Local):
            raise RequestError(f"`{use.name}` is imported inside a function, at {other.where}")


def _check_free(ide: Ide, uses: list[Use], name: str) -> None:
    """Refuse if the new name is taken where the variable is used, or is read where the variable would hide it."""
    variable = uses[0].variable
    plain = [one for one in uses if not isinstance(one.mention.node, ast.Attribute | ast.keyword)]
    for path in dict.fromkeys(one.location.path for one in plain):
        for other in uses_in(ide, path, {name}):
            if other.name != name or isinstance(other.mention.node, ast.Attribute | ast.keyword):
                continue
            theirs = other.variable.owner if isinstance(other.variable, Local) else None
            captured = _sees(other.mention.scope, variable.owner if isinstance(variable, Local) else None, theirs)
            shadows = theirs and any(_sees(one.mention.scope, theirs, None) for one in plain)
            if captured or shadows:
                raise RequestError(f"`{name}` is already used, at {other.where}")
        if isinstance(variable, Span) and ide.module(path).binding(name):
            raise RequestError(f"{PurePath(path).name} already has a `{name}`")


def _sees(scope: Scope | None, wanted: ast.AST | None, stop: ast.AST | None) -> bool:
    """Whether a search outwards from `scope` reaches `wanted` no later than `stop`. None is the module."""
    while scope and scope.node is not wanted:
        if scope.node is stop:
            return False
        scope = scope.parent
    return scope is not None or wanted is None
