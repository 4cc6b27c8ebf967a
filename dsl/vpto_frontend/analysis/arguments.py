"""Matches a call's arguments to parameters, as Python does."""

import ast
from collections.abc import Sequence
from typing import NamedTuple

from vpto_frontend.analysis.frame import Frame
from vpto_frontend.definitions import MISSING, UNKNOWN
from vpto_frontend.diagnostics import Diagnostic, join_words, unknown_name_error
from vpto_frontend.hir import Operand
from vpto_frontend.ops import Param


class CallArgument(NamedTuple):
    node: ast.expr
    operand: Operand
    keyword: ast.keyword | None = None
    # The range of nodes in the current region that compute this argument.
    nodes: slice = slice(0, 0)


class Match(NamedTuple):
    given: dict[str, CallArgument]
    # Arguments that no parameter takes, and required parameters that no argument fills.
    unexpected: list[CallArgument]
    missing: list[Param]


def evaluate_arguments(frame: Frame, node: ast.Call) -> list[CallArgument] | None:
    """Evaluate the arguments in source order. Returns None if `*` or `**` hides how many there are."""
    nodes, arguments = frame.emitter.nodes, []
    frame.enclosed += 1
    try:
        for value, keyword in [*((it, None) for it in node.args), *((it.value, it) for it in node.keywords)]:
            start = len(nodes)
            arguments.append(CallArgument(value, frame.evaluate(value), keyword, slice(start, len(nodes))))
    finally:
        frame.enclosed -= 1
    for keyword in node.keywords:
        if keyword.arg is None:
            frame.error("unsupported-syntax", "a kernel cannot contain `**` unpacking; name each argument", keyword)
            return None
    return None if any(type(value) is ast.Starred for value in node.args) else arguments


def match(params: Sequence[Param], arguments: Sequence[CallArgument]) -> Match:
    given: dict[str, CallArgument] = {}
    unexpected = []
    for at, argument in enumerate(arguments):
        if argument.keyword is None:
            name = params[at].name if at < len(params) and not params[at].keyword_only else None
        else:
            name = parameter_named(params, argument.keyword.arg)
        if name is None or name in given:
            unexpected.append(argument)
        else:
            given[name] = argument
    missing = [param for param in params if param.default is MISSING and param.name not in given]
    return Match(given, unexpected, missing)


def parameter_named(params: Sequence[Param], keyword: str | None) -> str | None:
    return next((param.name for param in params if keyword == param.name or keyword in param.aliases), None)


def mismatch(frame: Frame, callee: str, node: ast.Call, params: Sequence[Param], found: Match) -> Diagnostic:
    """The one diagnostic to report for arguments that do not match the parameters."""
    if not found.unexpected:
        names = join_words((param.name for param in found.missing), "and")
        return Diagnostic("missing-argument", f"`{callee}` needs {names}", frame.span(node.func))
    first = found.unexpected[0]
    if first.keyword is None:
        most = sum(not param.keyword_only for param in params)
        last = [argument for argument in found.unexpected if argument.keyword is None][-1]
        end = frame.span(last.node)
        span = frame.span(first.node)._replace(end_line=end.end_line, end_column=end.end_column)
        message = f"`{callee}` takes {most} positional argument{'s' * (most != 1)}, found {len(node.args)}"
        return Diagnostic("surplus-argument", message, span)
    name = parameter_named(params, first.keyword.arg)
    if name is not None:
        return Diagnostic("surplus-argument", f"`{callee}` is given `{name}` twice", frame.span(first.keyword))
    unused = [param.name for param in params if param.name not in found.given]
    return unknown_keyword(frame, callee, first.keyword, unused)


def unknown_keyword(frame: Frame, callee: str, keyword: ast.keyword, names: Sequence[str]) -> Diagnostic:
    word, span = keyword.arg or "", frame.span(keyword)
    span = span._replace(end_line=span.line, end_column=span.column + len(word.encode()))
    return unknown_name_error("unknown-keyword", f"`{callee}` has no parameter `{word}`", span, word, names)


def has_recovered_argument(arguments: Sequence[CallArgument]) -> bool:
    """Whether error recovery replaced part of the argument list, so that its length is not reliable."""
    return any(it.operand is UNKNOWN and isinstance(it.node, ast.Constant) for it in arguments)
