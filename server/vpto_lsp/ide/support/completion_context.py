"""The statement being typed, with the types and values of its parts. Completion and signature help start from it."""

import ast
from collections.abc import Container, Iterable, Iterator
from functools import cached_property

import tilelang_dsl
from vpto_frontend.analysis import op_of
from vpto_frontend.definitions import DECORATORS, UNKNOWN, KernelDefinition, Namespace, Unit
from vpto_frontend.hir import Operand
from vpto_frontend.ops import METHODS, OPS, Op
from vpto_frontend.prelude import PTO, is_language_value
from vpto_frontend.syntax import keyword_of
from vpto_lsp.ide.functions import SourceFunction
from vpto_lsp.ide.model import Cursor
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.cursor_context import Bracket, CursorContext, cursor_context
from vpto_lsp.ide.support.name_resolution import local_names, parse_expression, resolve
from vpto_lsp.ide.support.overloads import OverloadCandidate, TypedArgument, match_overloads
from vpto_lsp.ide.support.scopes import parameters
from vpto_lsp.ide.support.speculative_analysis import evaluate_at

# How many lines above and below the cursor are searched for the ends of a broken statement.
_WINDOW = 100


class CompletionContext:
    def __init__(self, ide: Ide, syntax: CursorContext, namespace: Namespace, function: SourceFunction | None) -> None:
        self.ide = ide
        self.syntax = syntax
        self.namespace = namespace
        # None in a decorator that has no function yet.
        self.function = function
        self.kernel = function.definition if function and isinstance(function.definition, KernelDefinition) else None
        self.in_decorator = syntax.statement.startswith("@")
        self.in_header = keyword_of(syntax.statement) == "def"
        self.in_body = function is not None and not self.in_decorator and not self.in_header
        self._locals = local_names(function.node) if function and self.in_body else {}

    def resolve(self, text: str) -> object:
        return resolve(parse_expression(text), self.namespace, self._locals)

    def operand(self, text: str) -> Operand:
        return self._operands.get(text, UNKNOWN)

    def visible_locals(self) -> dict[str, Operand]:
        """Return the locals in scope, the most recently assigned first."""
        return {name: self._operands[name] for name in self._assigned_above if name in self._operands}

    def evaluate(self, expressions: Iterable[str]) -> dict[str, Operand]:
        function = self.function if self.in_body else None
        return evaluate_at(self.ide, function, self.syntax.start, expressions) if function else {}

    @cached_property
    def _assigned_above(self) -> list[str]:
        """The locals that are assigned above the statement, the most recent first."""
        here = self.function.locator.node_line(self.syntax.start.line) if self.function else 0
        above = {name: [line for line in lines if line < here] for name, lines in self._locals.items()}
        return sorted(filter(above.get, above), key=lambda name: -max(above[name]))

    @cached_property
    def _operands(self) -> dict[str, Operand]:
        """Every expression that a feature is likely to need, evaluated in a single speculative analysis."""
        call = self.syntax.call
        parts = [call.callee.rpartition(".")[0], *(argument.text for argument in call.arguments)] if call else []
        return self.evaluate([*self._assigned_above, self.syntax.receiver or "", *parts])

    @cached_property
    def unit(self) -> Unit | None:
        """The unit whose ops the statement may call, if that is known. It is "mixed" outside the sections."""
        if self.kernel and self.kernel.unit != "mixed":
            return self.kernel.unit
        for call in self._enclosing_with_calls():
            if self.resolve(ast.unparse(call.func)) is OPS["section"]:
                arguments = [*call.args, *(each.value for each in call.keywords)]
                # A literal needs no analysis of the statements above it.
                named: list[object] = [it.value for it in arguments if isinstance(it, ast.Constant)]
                named += self.evaluate(ast.unparse(it) for it in arguments if not isinstance(it, ast.Constant)).values()
                return next((unit for unit in DECORATORS if unit in named), None)
        return self.kernel.unit if self.kernel else None

    def _enclosing_with_calls(self) -> Iterator[ast.Call]:
        if self.function is None:
            return
        line, body = self.function.locator.node_line(self.syntax.start.line), self.function.node.body
        # The statement may be broken or empty, so its indentation decides what it is in.
        while (above := [it for it in body if it.lineno < line]) and above[-1].col_offset < self.syntax.start.column:
            if isinstance(above[-1], ast.With):
                yield from (it.context_expr for it in above[-1].items if isinstance(it.context_expr, ast.Call))
            body = [it for it in ast.iter_child_nodes(above[-1]) if isinstance(it, ast.stmt)]

    def decorated_unit(self, call: Bracket) -> Unit | None:
        callee = self.resolve(call.callee)
        return next((unit for unit, name in DECORATORS.items() if callee is getattr(tilelang_dsl, name)), None)

    @cached_property
    def candidates(self) -> list[OverloadCandidate]:
        """The overloads of the op that the innermost call invokes."""
        call = self.syntax.call
        if call is None:
            return []
        owner, _, method = call.callee.rpartition(".")
        arguments = [TypedArgument(keyword, self.operand(text)) for keyword, text in call.arguments]
        current = call.current
        arguments[current] = arguments[current]._replace(keyword=call.keyword or arguments[current].keyword)
        op = op_of(self.resolve(call.callee))
        if op is None and method in METHODS and self.operand(owner) is not UNKNOWN:
            receiver = TypedArgument(None, self.operand(owner))
            return match_overloads(METHODS[method], [receiver, *arguments], current + 1, hidden=1)
        if op is OPS["tpl"] and current and (slot_op := self._slot_op(call)):
            return match_overloads(slot_op, arguments[1:], current - 1)
        return match_overloads(op, arguments, current) if op else []

    @cached_property
    def best_candidates(self) -> list[OverloadCandidate]:
        """The overloads that best match the other arguments, if the cursor is directly inside the call."""
        candidates = self.candidates if self.syntax.direct_call else []
        fewest = min((one.mismatches for one in candidates), default=0)
        return [one for one in candidates if one.mismatches == fewest]

    def _slot_op(self, call: Bracket) -> Op | None:
        kernel = self.ide.kernel_for(self.function) if self.function else None
        if kernel is None:
            return None
        calls = (kernel.definition.templates or {}).get(call.arguments[0].text.strip("\"'"), {})
        return OPS.get(calls.get(kernel.active_compilation().instance.op or "") or "")


def completion_context(ide: Ide, cursor: Cursor) -> CompletionContext | None:
    """Return None outside kernels, procedures and their decorators, unless the cursor follows a name of the DSL."""
    if cursor.path not in ide.buffers or ide.buffers[cursor.path].is_ir:
        return None
    return _in_kernel_code(ide, cursor) or _after_dsl_name(ide, cursor)


def _after_dsl_name(ide: Ide, cursor: Cursor) -> CompletionContext | None:
    """Return the context after `pto.` or `pto.MemorySpace.`, in top-level code or in what may be a constraint."""
    module, line = ide.module(cursor.path), cursor.position.line
    chunks = module.document.chunks_on(line, line)
    if not chunks or "." not in ide.lines(cursor.path)[line]:
        return None
    first = min(module.document.first_line(chunks[0]), line)
    syntax = cursor_context(ide.lines(cursor.path), first, line + _WINDOW, cursor.position)
    receiver = parse_expression(syntax.receiver or "") if syntax else None
    if syntax is None or receiver is None or keyword_of(syntax.statement) in ("import", "from"):
        return None
    shadowing: Container[str] = ()
    match chunks[0].body:
        case [ast.FunctionDef() as function] if syntax.start.column:
            # A constraint takes its operands as parameters. A function with none counts if other code calls it.
            is_called = any(function.name in each.text for each in module.document.chunks if each is not chunks[0])
            if not (parameters(function) or is_called):
                return None
            shadowing = local_names(function)
    owner = resolve(receiver, module, shadowing)
    is_ours = owner is PTO or (isinstance(owner, type) and is_language_value(owner))
    return CompletionContext(ide, syntax, module, None) if is_ours else None


def _in_kernel_code(ide: Ide, cursor: Cursor) -> CompletionContext | None:
    lines, line = ide.lines(cursor.path), cursor.position.line
    if function := ide.function_at(cursor):
        first: int | None = _statement_start(function, line)
    else:
        # The cursor may be in a decorator with no function yet, or on an unindented continuation line of a broken call.
        above = range(line, max(line - _WINDOW, -1), -1)
        first = next((number for number in above if lines[number].startswith(("@", "def "))), None)
    syntax = None if first is None else cursor_context(lines, first, line + _WINDOW, cursor.position)
    if syntax is None:
        return None
    if function := function or ide.function_at(Cursor(cursor.path, syntax.start)):
        return CompletionContext(ide, syntax, function.source.namespace, function)
    context = CompletionContext(ide, syntax, ide.module(cursor.path), None)
    is_ours = not syntax.brackets or context.decorated_unit(syntax.brackets[0])
    return context if context.in_decorator and syntax.start.column == 0 and is_ours else None


def _statement_start(function: SourceFunction, line: int) -> int:
    """Return a line at or above `line` on which a statement starts, to avoid lexing all of a long function."""
    locator, start = function.locator, function.range.start.line
    limit = min([locator.node_line(line), *locator.chunk.broken_lines])
    body = function.node.body
    while above := [statement for statement in body if statement.lineno < limit]:
        first = locator.range(above[-1]).start
        if not locator.line(first.line)[: first.column].strip():
            start = first.line
        body = [child for child in ast.iter_child_nodes(above[-1]) if isinstance(child, ast.stmt)]
    return start
