"""The kernels that a run of the file has defined: their names, their places in the file, and their constants."""

import ast
import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence

from vpto_frontend.diagnostics import Diagnostic, Severity, Span, join_words
from vpto_lowering.ptodsl.jobs import Message
from vpto_lowering.ptodsl.model import Constants, TracedKernel
from vpto_lowering.ptodsl.tracing.source_map import Function, SourceFile, SourceMap, first_line


def declare_kernels(found: list[Message], sources: SourceMap) -> list[TracedKernel]:
    """Return each kernel with its default constants, and without IR."""
    return [_declare(name, described, sources) for name, described in zip(_unique_names(found), found, strict=True)]


def instantiate(kernel: TracedKernel, stated: Constants, known: Sequence[str]) -> TracedKernel:
    """Return the kernel with these constants. It has a diagnostic if it cannot be traced with them."""
    constants, diagnostics = {**kernel.constants, **stated}, []
    if unknown := [name for name in stated if name not in known]:
        choices = f"it has {join_words(known, 'and')}" if known else "it has none"
        message = f"`{kernel.name}` has no `const_expr` parameter {join_words(unknown, 'or')}; {choices}"
        diagnostic = Diagnostic("ptodsl-unknown-constant", message, kernel.name_span)
        diagnostics.append(diagnostic._replace(expected=tuple(known), found=tuple(unknown)))
    elif missing := [name for name in known if name not in constants]:
        comment = f'# vpto: instance {{"constants": {{"{missing[0]}": ...}}}}'
        reason = f"give {join_words(missing, 'and')} a default, or write `{comment}` above the kernel"
        diagnostics.append(not_traced(kernel.name, kernel.name_span, reason, "warning"))
    return dataclasses.replace(kernel, stated=dict(stated), constants=constants, diagnostics=tuple(diagnostics))


def not_traced(name: str, span: Span, reason: str, severity: Severity = "info") -> Diagnostic:
    """The default severity is for a kernel whose reason has been reported as an error."""
    return Diagnostic("ptodsl-not-traced", f"`{name}` was not traced: {reason}", span, severity)


def undefined_kernels(kernels: list[TracedKernel], file: SourceFile) -> Iterator[Diagnostic]:
    """Report the kernels whose `def` never ran, so that the absence of errors is not taken for a clean result."""
    defined = {kernel.name_span for kernel in kernels}
    for function in (node for node in file.nodes if isinstance(node, Function)):
        if any(map(_is_entry_decorator, function.decorator_list)) and file.name_span(function) not in defined:
            reason = "importing the file does not run its `def`; if it is in a factory, call that at the top level"
            yield not_traced(function.name, file.name_span(function), reason, "warning")


def _is_entry_decorator(node: ast.expr) -> bool:
    is_jit = isinstance(node, ast.Call) and ast.unparse(node.func) in ("pto.jit", "jit")
    return is_jit and all(each.arg not in ("entry", None) for each in getattr(node, "keywords", ()))


def _declare(name: str, described: Message, sources: SourceMap) -> TracedKernel:
    main, definition = sources.main, described["definition"]
    statements = main.statements_on(definition["line"]) if definition and definition["path"] == main.path else []
    functions = (each for each in statements if isinstance(each, Function) and first_line(each) == definition["line"])
    if function := next(functions, None):
        span, name_span = main.span(function)._replace(line=first_line(function)), main.name_span(function)
    else:  # A factory in another file has made it, so the call stands for the definition.
        calls = [frame for frame in described["stack"] if frame["path"] == main.path]
        name_span = sources.span(calls[0]) if calls else main.line_span(1)
        statements = main.statements_on(name_span.line)
        span = main.span(statements[-1]) if statements else name_span
    options = {"insert_sync": described["options"].get("mode") != "explicit", **described["options"]}
    parameters = tuple(described["parameters"])
    return TracedKernel(
        name, span, name_span, parameters, {}, described["defaults"], symbol=described["symbol"], **options
    )


def _unique_names(kernels: list[Message]) -> list[str]:
    """Name each kernel by its variable, else by its symbol if that is unique, else by where the file keeps it."""
    variables = [each["expression"] if (each["expression"] or "").isidentifier() else None for each in kernels]
    symbols = Counter(variable or each["symbol"] for variable, each in zip(variables, kernels, strict=True))
    names, counts = [], Counter(filter(None, variables))
    for variable, each in zip(variables, kernels, strict=True):
        name = variable or (symbols[each["symbol"]] > 1 and each["expression"]) or each["symbol"]
        counts[name] += variable is None
        names.append(name if counts[name] == 1 or variable else f"{name}#{counts[name]}")
    return names
