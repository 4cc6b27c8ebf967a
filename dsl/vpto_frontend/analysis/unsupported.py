"""The Python syntax that kernels do not support, with what to write instead."""

import ast

from vpto_frontend.diagnostics import Diagnostic, Span

_OUTSIDE = "do this outside the kernel"
_LOOP = "write a `for` loop over a `range`, and store each result in a tile"
_GUARD = "put the rest of the loop's body under an `if`"
_CONSTRUCTS: dict[tuple[type, ...], tuple[str, str]] = {
    (ast.While,): ("a `while` loop", "write a `for` loop over a `range`"),
    (ast.Break,): ("`break`", f"{_GUARD}, or `return`"),
    (ast.Continue,): ("`continue`", _GUARD),
    (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp): ("a comprehension", _LOOP),
    (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda): ("a function", "define it outside, under `@pto.inline_proc`"),
    (ast.ClassDef,): ("a class", _OUTSIDE),
    (ast.Import, ast.ImportFrom): ("an import", _OUTSIDE),
    (ast.Dict, ast.Set): ("a dictionary or a set", "build it outside the kernel, or use a tuple"),
    (ast.Try, ast.TryStar, ast.Raise): ("exception handling", "the device has none"),
    (ast.Match,): ("`match`", "write `if` and `elif`"),
    (ast.Global, ast.Nonlocal): ("an assignment to an outer name", "a kernel's results go to memory"),
    (ast.Delete,): ("`del`", "remove it"),
    (ast.NamedExpr,): ("`:=`", "assign on a line of its own"),
    (ast.Starred,): ("`*` unpacking", "name each member"),
    (ast.Slice,): ("a slice here", "only tiles, views and tuples can be sliced"),
}
_ADVICE = {kind: words for kinds, words in _CONSTRUCTS.items() for kind in kinds}


def unsupported(node: ast.expr | ast.stmt, span: Span) -> Diagnostic:
    noun, advice = _ADVICE.get(type(node), ("this Python", _OUTSIDE))
    if hasattr(node, "body") and isinstance(node, ast.stmt):
        span = _keyword_span(node, span)
    return Diagnostic("unsupported-syntax", f"a kernel cannot contain {noun}; {advice}", span)


def _keyword_span(node: ast.stmt, span: Span) -> Span:
    """The span of a compound statement's first keyword."""
    word = {ast.FunctionDef: "def", ast.ClassDef: "class", ast.TryStar: "try"}.get(type(node), type(node).__name__)
    return span._replace(end_line=span.line, end_column=span.column + (5 if word.startswith("Async") else len(word)))
