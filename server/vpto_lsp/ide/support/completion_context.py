"""The statement that is being typed, with what its parts mean. Completion and signature help both start from it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from functools import cached_property

import tilelang_dsl
from vpto_frontend.analysis import op_of
from vpto_frontend.definitions import DECORATORS, UNKNOWN, KernelDefinition, Namespace, Unit
from vpto_frontend.hir import Operand
from vpto_frontend.ops import METHODS, OPS, Op
from vpto_lsp.ide.functions import Function
from vpto_lsp.ide.model import Cursor
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.cursor_context import Bracket, Site, read_site
from vpto_lsp.ide.support.name_resolution import local_names, parse_expression, resolve
from vpto_lsp.ide.support.overloads import Binding, Given, bind
from vpto_lsp.ide.support.speculative_analysis import probe

_TOP_LEVEL = re.compile(r"[^\s#)\]}]")
_DEF = re.compile(r"(async\s+)?def\b")


class Draft:
    def __init__(self, ide: Ide, site: Site, namespace: Namespace, function: Function | None) -> None:
        self.ide = ide
        self.site = site
        self.namespace = namespace
        # None in a decorator that has no function yet.
        self.function = function
        self.in_decorator = site.statement.startswith("@")
        self.in_header = bool(_DEF.match(site.statement))
        self.in_body = function is not None and not self.in_decorator and not self.in_header
        self._locals = local_names(function.node) if function and self.in_body else {}

    @cached_property
    def kernel(self) -> KernelDefinition | None:
        """The function, if it is one."""
        definition = self.function.definition if self.function else None
        return definition if isinstance(definition, KernelDefinition) else None

    def static(self, text: str) -> object:
        return resolve(parse_expression(text), self.namespace, self._locals)

    def operand(self, text: str) -> Operand:
        return self._operands.get(text, UNKNOWN)

    def visible_locals(self) -> dict[str, Operand]:
        """The one that was assigned last comes first."""
        return {name: self._operands[name] for name in self._assigned if name in self._operands}

    def probe(self, expressions: Iterable[str]) -> dict[str, Operand]:
        return probe(self.ide, self.function, self.site.start, expressions) if self.function and self.in_body else {}

    @cached_property
    def _assigned(self) -> list[str]:
        """The locals that some line above binds, the latest first."""
        here = self.function.place.node_line(self.site.start.line) if self.function else 0
        above = {name: [line for line in lines if line < here] for name, lines in self._locals.items()}
        return sorted(filter(above.get, above), key=lambda name: -max(above[name]))

    @cached_property
    def _operands(self) -> dict[str, Operand]:
        """One analysis gives all that is likely to be asked."""
        call = self.site.call
        parts = [call.callee.rpartition(".")[0], *(argument.text for argument in call.arguments)] if call else []
        return self.probe([*self._assigned, self.site.receiver or "", *parts])

    def decorator_unit(self, call: Bracket) -> Unit | None:
        callee = self.static(call.callee)
        return next((unit for unit, name in DECORATORS.items() if callee is getattr(tilelang_dsl, name)), None)

    @cached_property
    def bindings(self) -> list[Binding]:
        """The forms of the op that the innermost call is of."""
        call = self.site.call
        if call is None:
            return []
        owner, _, method = call.callee.rpartition(".")
        given = [Given(keyword, self.operand(text)) for keyword, text in call.arguments]
        current = call.current
        given[current] = given[current]._replace(keyword=call.keyword or given[current].keyword)
        op = op_of(self.static(call.callee))
        if op is None and method in METHODS and self.operand(owner) is not UNKNOWN:
            return bind(METHODS[method], [Given(None, self.operand(owner)), *given], current + 1, hidden=1)
        if op is OPS["tpl"] and current and (filled := self._slot_op(call)):
            return bind(filled, given[1:], current - 1)
        return bind(op, given, current) if op else []

    @cached_property
    def likely_bindings(self) -> list[Binding]:
        """Those that the other arguments fit best, if the cursor stands directly in the call."""
        bindings = self.bindings if self.site.direct_call else []
        fewest = min((one.misfits for one in bindings), default=0)
        return [one for one in bindings if one.misfits == fewest]

    def _slot_op(self, call: Bracket) -> Op | None:
        kernel = self.ide.kernel_for(self.function) if self.function else None
        if kernel is None:
            return None
        calls = (kernel.definition.templates or {}).get(call.arguments[0].text.strip("\"'"), {})
        return OPS.get(calls.get(kernel.shown().instance.op or "") or "")


def draft_at(ide: Ide, cursor: Cursor) -> Draft | None:
    """None outside kernels, procedures and their decorators."""
    if cursor.path not in ide.buffers or ide.buffers[cursor.path].is_ir:
        return None
    lines, line = ide.lines(cursor.path), cursor.position.line
    if function := ide.function_at(cursor):
        site = read_site(lines, _sound_start(function, line), function.range.end.line, cursor.position)
        return Draft(ide, site, function.source.namespace, function) if site else None
    first = next((number for number in range(line, -1, -1) if _TOP_LEVEL.match(lines[number])), 0)
    site = read_site(lines, first, line, cursor.position) if lines[first].startswith("@") else None
    draft = Draft(ide, site, ide.module(cursor.path), None) if site else None
    if draft and draft.in_decorator and (not draft.site.brackets or draft.decorator_unit(draft.site.brackets[0])):
        return draft
    return None


def _sound_start(function: Function, line: int) -> int:
    """A line at or above this one where a statement surely starts, so that a long function need not be read whole."""
    place, start = function.place, function.range.start.line
    limit = min([place.node_line(line), *place.broken_lines])
    body = function.node.body
    while above := [statement for statement in body if statement.lineno < limit]:
        first = place.range(above[-1]).start
        if not place.line(first.line)[: first.column].strip():
            start = first.line
        body = [child for child in ast.iter_child_nodes(above[-1]) if isinstance(child, ast.stmt)]
    return start
