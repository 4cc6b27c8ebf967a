"""Inlay hints and semantic tokens for a part of a document. Each function's are kept until its analysis changes."""

from __future__ import annotations

from collections.abc import Collection

from vpto_lsp.ide.functions import Function
from vpto_lsp.ide.inlays import ir_hints, source_hints
from vpto_lsp.ide.model import Hint, HintKind, Location, Position, Token
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.tokens import function_tokens

_LONGEST_HINT = 60


def hints(ide: Ide, area: Location, kinds: Collection[HintKind]) -> list[Hint]:
    found: set[Hint] = set()
    for function in _functions_in(ide, area):
        if {*kinds} - {"ir"}:
            knowledge, shift = ide.knowledge(function), function.place.first_line
            if function.node not in knowledge.hints:
                knowledge.hints[function.node] = [_moved(hint, -shift) for hint in source_hints(function, knowledge)]
            found.update(_moved(hint, shift) for hint in knowledge.hints[function.node])
        if "ir" in kinds:
            found.update(ir_hints(ide, function))
    return [_clipped(hint) for hint in sorted(found) if hint.kind in kinds and area.range.holds(hint.position)]


def tokens(ide: Ide, area: Location) -> list[Token]:
    """In order, and never overlapping."""
    found: dict[tuple[int, int], Token] = {}
    for function in _functions_in(ide, area):
        knowledge, shift = ide.knowledge(function), function.place.first_line
        if function.node not in knowledge.tokens:
            made = function_tokens(function, knowledge)
            knowledge.tokens[function.node] = [token._replace(line=token.line - shift) for token in made]
        for line, column, end_column, kind, modifiers in knowledge.tokens[function.node]:
            if area.range.start.line <= line + shift <= area.range.end.line:
                found[line + shift, column] = Token(line + shift, column, end_column, kind, modifiers)
    return [found[key] for key in sorted(found)]


def _functions_in(ide: Ide, area: Location) -> list[Function]:
    first, last = area.range.start.line, area.range.end.line
    near = ide.functions(area.path, first, last)
    return [one for one in near if one.range.start.line <= last and first <= one.range.end.line]


def _moved(hint: Hint, lines: int) -> Hint:
    (line, column), label, kind = hint
    return Hint(Position(line + lines, column), label, kind)


def _clipped(hint: Hint) -> Hint:
    return hint if len(hint.label) <= _LONGEST_HINT else hint._replace(label=hint.label[: _LONGEST_HINT - 3] + "...")
