"""Turns the exceptions and verifier errors of a trace into diagnostics on the code that the user must change."""

import ast
import re
from collections.abc import Iterable, Iterator

from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span, unknown_name_error
from vpto_frontend.syntax import bound_name, nodes_in, walk_scope
from vpto_lowering.ptodsl.jobs import Message
from vpto_lowering.ptodsl.model import Origin
from vpto_lowering.ptodsl.tracing.source_map import Function, Node, SourceFile, SourceMap

_MAX_CALLS, _MAX_OWNER = 8, 40
_QUOTED = re.compile(r"['`\"](\w+)['`\"]")
_KERNEL_LOCATION = re.compile(r" \(kernel '\w+', .*?:\d+\)")
_BLOCKS = ast.If | ast.For | ast.While | ast.With
# Their names add nothing to their messages.
_PLAIN_TYPES = {"TypeError", "ValueError", "RuntimeError", "AttributeError", "NameError", "UnboundLocalError"}
_PLAIN_TYPES |= {"ImportError", "ModuleNotFoundError"}


class ErrorReporter:
    """Builds diagnostics, and remembers the failed top-level statements so that their consequences are not reported."""

    def __init__(self, sources: SourceMap) -> None:
        self._sources = sources
        # The names that a failed statement would have bound, and those whose value it would have changed.
        self._unbound: dict[str, Span] = {}
        self._incomplete: dict[str, Span] = {}

    def mark_failed(self, first: int, last: int | None = None) -> None:
        """Record that the top-level statements on these lines have failed."""
        file = self._sources.main
        statements = {
            found[0]: None for line in range(first, (last or first) + 1) if (found := file.statements_on(line))
        }
        for statement in statements:
            span = file.head_span(statement)
            for node in walk_scope([statement]):
                if name := bound_name(node):
                    self._unbound[name] = span
                elif name := _mutated_name(node):
                    self._incomplete[name] = span

    def failed_dependency(self, error: Message) -> Span | None:
        """Return the failed statement that has caused this error, if there is one."""
        if name := error.get("undefined"):
            is_local = "UnboundLocalError" in error["bases"]
            return None if is_local else self._unbound.get(name) or self._unbound.get("*")
        if error["stack"] and {"LookupError", "AttributeError"} & set(error.get("bases", ())):
            node = self._sources.file(error["stack"][0]["path"]).node_at(error["stack"][0])
            if isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.value, ast.Name):
                return self._incomplete.get(node.value.id)
        return None

    def diagnostics(self, errors: Iterable[Message], fallback: Span) -> list[Diagnostic]:
        """`fallback` is the span for an error that was raised outside the user's code."""
        return unique(self._diagnostic(error, fallback) for error in errors)

    def _diagnostic(self, error: Message, fallback: Span) -> Diagnostic:
        span, *calls = self._sources.origin(error["stack"]) or (fallback,)
        related = call_sites(tuple(calls))
        if error.get("is_verifier"):
            return self._verifier_diagnostic(error, span, related)
        if error.get("is_syntax"):
            return Diagnostic("syntax", error["message"], span, related=related)
        diagnostic = Diagnostic("ptodsl-exception", _message(error), span, related=related)
        file = self._sources.file(span.anchor)
        node = file.node_at(error["stack"][0] if error["stack"] else {"line": span.line})
        return _refine(diagnostic, error, file, node) if node else diagnostic

    def _verifier_diagnostic(self, error: Message, span: Span, related: tuple[RelatedInfo, ...]) -> Diagnostic:
        origins = ((each["message"], self._sources.origin(each["stack"])) for each in error["notes"])
        notes = [RelatedInfo(message, origin[0]) for message, origin in origins if origin]
        message, file = _one_line(error["message"]), self._sources.file(span.anchor)
        if "does not dominate" in message:
            message += "; a value that is computed in a loop or a branch is not available after it"
        block = next((file.span(each) for each in reversed(file.statements_on(span.line))), span)
        cause = next(filter(block.contains, reversed(self._sources.origin(error["cause"]))), span)
        if cause != span:
            notes.append(RelatedInfo("the variable is carried through this block", span))
            message, span = f"this value changes the type of a variable that its block carries: {message}", cause
        return Diagnostic("ptodsl-verifier", message, span, related=(*notes, *related))


def call_sites(calls: Origin) -> tuple[RelatedInfo, ...]:
    return tuple(RelatedInfo("in this call", span) for span in list(dict.fromkeys(calls))[:_MAX_CALLS])


def unique(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Drop repetitions, which come from unrolled loops and from helpers that are called several times."""
    first: dict[object, Diagnostic] = {}
    for diagnostic in diagnostics:
        first.setdefault(diagnostic[:3], diagnostic)
    return list(first.values())


def _mutated_name(node: ast.AST) -> str | None:
    """Return `x` for `x[i] = ...`, `x.a = ...` and the statement `x.method(...)`."""
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and isinstance(node.value.func, ast.Attribute):
        owner = node.value.func.value
        return owner.id if isinstance(owner, ast.Name) and owner.id != "pto" else None
    is_store = isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store)
    return getattr(getattr(node, "value", None), "id", None) if is_store else None


def _one_line(message: str) -> str:
    return " ".join(message.split())


def _message(error: Message) -> str:
    message = _KERNEL_LOCATION.sub("", _one_line(error["message"]))
    if "SystemExit" in error["bases"]:
        return (
            f'the code calls `sys.exit({message})`; put what only a script should do under `if __name__ == "__main__":`'
        )
    if message and (error["type"] in _PLAIN_TYPES or error["type"].startswith("PTODSL")):
        return message
    if message:
        return f"{error['type']}: {message}"
    return f"{error['type']} in `{error['raised_in']}`" if "raised_in" in error else str(error["type"])


def _refine(diagnostic: Diagnostic, error: Message, file: SourceFile, node: Node) -> Diagnostic:
    """Move or narrow a diagnostic to the name that the exception is about."""
    statements = file.statements_on(diagnostic.span.line)
    name = error.get("undefined") or error.get("attribute")
    if "undefined" in error and isinstance(node, _BLOCKS) and (use := _use_after(node, name, statements)):
        # ptodsl's code for a block reads the variables that are live after it.
        message = (
            f"`{name}` may be unbound here: assign it before the `{type(node).__name__.lower()}` on line {node.lineno}"
        )
        related = (RelatedInfo(f"`{name}` is not assigned on every path through this", diagnostic.span),)
        return diagnostic._replace(message=message, span=file.span(use), related=related + diagnostic.related)
    if name and name == getattr(node, "id", getattr(node, "attr", None)) and "UnboundLocalError" not in error["bases"]:
        span = file.span(node)
        span = span._replace(line=span.end_line, column=span.end_column - len(name.encode()))
        suggested = unknown_name_error(diagnostic.code, "", span, name, error.get("candidates", ()))
        message = diagnostic.message
        if isinstance(node, ast.Attribute) and message.endswith(f"has no attribute '{name}'"):
            owner = ast.unparse(node.value)  # The user's name for it says more than a private class's.
            message = f"`{owner}` has no attribute `{name}`" if len(owner) <= _MAX_OWNER else message
        # A message of whole sentences is ptodsl's own, and already says what to write instead.
        message += "" if message.endswith(".") else suggested.message
        return suggested._replace(message=message, related=diagnostic.related)
    if (
        isinstance(node, ast.Tuple | ast.List)
        and isinstance(node.ctx, ast.Store)
        and "unpack" not in diagnostic.message
    ):
        return diagnostic._replace(
            message=f"cannot unpack the value into {len(node.elts)} targets: {diagnostic.message}"
        )
    if "IndentationError" in error["bases"] and isinstance(node, Function) and (line := _outdented_line(node, file)):
        message = f"ptodsl cannot parse `{node.name}`, because this line is indented less than its `def`; indent it"
        return diagnostic._replace(message=message, span=file.line_span(line))
    names = _QUOTED.findall(error["message"])
    if "is_from_rewriting" in error and isinstance(node, ast.For | ast.While):
        # ptodsl names a variable of the loop that it cannot make available after the loop.
        uses = (_use_after(node, name, statements, or_inside=False) for name in names)
        if use := next(filter(None, uses), None):
            related = (RelatedInfo(f"`{use.id}` is assigned in this loop", diagnostic.span),)
            return diagnostic._replace(span=file.span(use), related=related + diagnostic.related)
    culprit = next((each for name in names for each in _parts_named(name, node, statements)), None)
    returns = [each for each in walk_scope([node]) if isinstance(each, ast.Return)]
    if not culprit and isinstance(node, _BLOCKS) and error["is_raised_on_exit"] and len(returns) == 1:
        message = f"`return` cannot leave a run-time block: {diagnostic.message}"
        return diagnostic._replace(message=message, span=file.span(returns[0]))
    return diagnostic._replace(span=file.span(culprit)) if culprit else diagnostic


def _outdented_line(function: Function, file: SourceFile) -> int | None:
    """ptodsl dedents a function's text to parse it, which a comment or a continuation line further left prevents."""
    spans = map(file.line_span, range(function.lineno, (function.end_lineno or 0) + 1))
    return next((each.line for each in spans if each.column < min(each.end_column, function.col_offset)), None)


def _use_after(block: ast.stmt, name: object, statements: list[ast.stmt], or_inside: bool = True) -> ast.Name | None:
    """Return the first read of a variable after a block that assigns it, or one inside that precedes the assignment."""
    inside = _occurrences(name, block)
    functions = [each for each in statements if isinstance(each, Function)]
    if not functions or not any(isinstance(each.ctx, ast.Store) for each in inside):
        return None
    reads = [each for each in _occurrences(name, functions[-1]) if isinstance(each.ctx, ast.Load)]
    first_store = next(each for each in inside if isinstance(each.ctx, ast.Store))
    early = (each for each in reads if or_inside and block.lineno <= each.lineno <= first_store.lineno)
    return next(early, None) or next((each for each in reads if each.lineno > (block.end_lineno or 0)), None)


def _occurrences(name: object, root: ast.AST) -> list[ast.Name]:
    found = (node for node in nodes_in(root) if isinstance(node, ast.Name) and node.id == name)
    return sorted(found, key=lambda node: (node.lineno, node.col_offset))


def _parts_named(name: str, node: Node, statements: list[ast.stmt]) -> Iterator[Node | ast.arg | ast.keyword]:
    """Yield the parts of the failed code that a name quoted in the exception may refer to, likeliest first."""
    function = next((each for each in reversed(statements) if isinstance(each, Function)), None)
    calls = function.decorator_list if function and node is function else [node]
    if function and (node is function or node in function.decorator_list):
        yield from (each for each in nodes_in(function.args) if isinstance(each, ast.arg) and each.arg == name)
    for call in calls:
        for keyword in call.keywords if isinstance(call, ast.Call) else ():
            if name in (keyword.arg, getattr(keyword.value, "value", None)):
                yield keyword
    if isinstance(node, _BLOCKS):  # ptodsl could not merge the values of a variable that the block assigns.
        yield from (each for each in reversed(_occurrences(name, node)) if isinstance(each.ctx, ast.Store))
