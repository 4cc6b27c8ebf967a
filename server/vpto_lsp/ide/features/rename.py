"""Rename. It is rejected wherever it could change the meaning of the code."""

import ast
import keyword
import re
import unicodedata
from pathlib import PurePath

from vpto_frontend.diagnostics import Span
from vpto_lsp.ide.model import Cursor, Range, RequestError, TextEdit
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.display import file_and_line
from vpto_lsp.ide.support.kernel_parameters import external_references
from vpto_lsp.ide.support.scopes import LexicalScope
from vpto_lsp.ide.support.variables import LocalVariable, Use, same_name_uses, search_paths, use_at, uses_in, uses_of


def prepare_rename(ide: Ide, cursor: Cursor) -> Range | None:
    use = use_at(ide, cursor)
    return use.location.range if use and rename(ide, cursor, use.name) else None


def rename(ide: Ide, cursor: Cursor, name: str) -> list[TextEdit]:
    use = use_at(ide, cursor)
    if use is None:
        return []
    if not name.isidentifier() or keyword.iskeyword(name) or unicodedata.normalize("NFKC", name) != name:
        raise RequestError(f"`{name}` cannot be a name in Python")
    # For an aliased import, rename only the alias or only the original, whichever is at the cursor.
    uses = [one for one in uses_of(ide, use) if one.name == use.name]
    if not any(one.declares or getattr(one.ref.node, "asname", None) == use.name for one in uses):
        raise RequestError(f"`{use.name}` is defined outside the project")
    outside = external_references(ide, use)
    _check_all_uses_found(ide, use, uses)
    if name != use.name:
        _check_no_conflict(ide, uses, name)
    return [TextEdit(location, name) for location in (*(one.location for one in uses), *outside)]


def _check_all_uses_found(ide: Ide, use: Use, uses: list[Use]) -> None:
    """Raise if the name occurs where it cannot be traced: in broken code, `__all__` or a function-level import."""
    word = re.compile(rf"(?<!\w){re.escape(use.name)}(?!\w)")
    is_global = isinstance(use.variable, Span)
    for path in search_paths(ide, use, {use.name}) if is_global else {one.location.path for one in uses}:
        document = ide.module(path).document
        for chunk in document.chunks:
            first = document.first_line(chunk)
            if is_global or any((one.locator.path, one.locator.first_line) == (path, first) for one in uses):
                lines = chunk.text.split("\n")
                broken = [number for number in chunk.broken_lines if word.search("".join(lines[number - 1 : number]))]
                if broken:
                    raise RequestError(f"fix the syntax error at {file_and_line(path, first + min(broken) - 1)} first")
                if is_global and chunk.text.startswith("__all__") and word.search(chunk.text):
                    raise RequestError(f"`{use.name}` is exported by `__all__`, at {file_and_line(path, first)}")
    for other in same_name_uses(ide, use) if is_global else ():
        if isinstance(other.ref.node, ast.alias) and isinstance(other.variable, LocalVariable):
            raise RequestError(f"`{use.name}` is imported inside a function, at {other.file_and_line}")


def _check_no_conflict(ide: Ide, uses: list[Use], name: str) -> None:
    """Raise if the new name would shadow, or be shadowed by, another variable."""
    variable = uses[0].variable
    owner = variable.owner if isinstance(variable, LocalVariable) else None
    plain = [one for one in uses if not isinstance(one.ref.node, ast.Attribute | ast.keyword)]
    for path in dict.fromkeys(one.location.path for one in plain):
        for other in uses_in(ide, path, {name}):
            if other.name != name or isinstance(other.ref.node, ast.Attribute | ast.keyword):
                continue
            other_owner = other.variable.owner if isinstance(other.variable, LocalVariable) else None
            captured = _reaches(other.ref.scope, owner, other_owner)
            shadows = other_owner and any(_reaches(one.ref.scope, other_owner, None) for one in plain)
            if captured or shadows:
                raise RequestError(f"`{name}` is already used, at {other.file_and_line}")
        if isinstance(variable, Span) and ide.module(path).binding(name):
            raise RequestError(f"{PurePath(path).name} already has a `{name}`")


def _reaches(scope: LexicalScope | None, wanted: ast.AST | None, stop: ast.AST | None) -> bool:
    """Return whether a lookup outwards from `scope` reaches `wanted` no later than `stop`. None is the module."""
    while scope and scope.node is not wanted:
        if scope.node is stop:
            return False
        scope = scope.parent
    return scope is not None or wanted is None
