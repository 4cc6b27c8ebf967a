"""Inlay hints and semantic tokens for a part of a document. Each function's are kept until its analysis changes."""

from __future__ import annotations

from collections.abc import Collection

from vpto_lsp.ide.features.inlay_hints import ir_hints, source_hints
from vpto_lsp.ide.features.semantic_tokens import function_tokens
from vpto_lsp.ide.functions import Function
from vpto_lsp.ide.model import InlayHint, InlayHintKind, Location, Position, SemanticToken
from vpto_lsp.ide.state import Ide

_LONGEST_HINT = 60


def hints(ide: Ide, area: Location, kinds: Collection[InlayHintKind]) -> list[InlayHint]:
    found: set[InlayHint] = set()
    for function in _functions_in(ide, area):
        if {*kinds} - {"ir"}:
            knowledge, shift = ide.knowledge(function), function.place.first_line
            if function.node not in knowledge.hints:
                knowledge.hints[function.node] = [_moved(hint, -shift) for hint in source_hints(function, knowledge)]
            found.update(_moved(hint, shift) for hint in knowledge.hints[function.node])
        if "ir" in kinds:
            found.update(ir_hints(ide, function))
    return [_clipped(hint) for hint in sorted(found) if hint.kind in kinds and area.range.holds(hint.position)]


def tokens(ide: Ide, area: Location) -> list[SemanticToken]:
    """In order, and never overlapping."""
    found: dict[tuple[int, int], SemanticToken] = {}
    for function in _functions_in(ide, area):
        knowledge, shift = ide.knowledge(function), function.place.first_line
        if function.node not in knowledge.tokens:
            made = function_tokens(function, knowledge)
            knowledge.tokens[function.node] = [token._replace(line=token.line - shift) for token in made]
        for line, column, end_column, kind, modifiers in knowledge.tokens[function.node]:
            if area.range.start.line <= line + shift <= area.range.end.line:
                found[line + shift, column] = SemanticToken(line + shift, column, end_column, kind, modifiers)
    return [found[key] for key in sorted(found)]


def _functions_in(ide: Ide, area: Location) -> list[Function]:
    first, last = area.range.start.line, area.range.end.line
    near = ide.functions(area.path, first, last)
    return [one for one in near if one.range.start.line <= last and first <= one.range.end.line]


def _moved(hint: InlayHint, lines: int) -> InlayHint:
    (line, column), label, kind = hint
    return InlayHint(Position(line + lines, column), label, kind)


def _clipped(hint: InlayHint) -> InlayHint:
    return hint if len(hint.label) <= _LONGEST_HINT else hint._replace(label=hint.label[: _LONGEST_HINT - 3] + "...")
