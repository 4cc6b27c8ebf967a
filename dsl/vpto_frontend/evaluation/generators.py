"""Runs the body of a generator function lazily. A `yield` must be a statement, inside only `if`, `for` and `while`."""

import ast
from collections.abc import Generator, Iterator, Sequence

from vpto_frontend.evaluation.code_facts import CodeFacts
from vpto_frontend.evaluation.context import UserException
from vpto_frontend.evaluation.iteration import UnknownItems, iterate
from vpto_frontend.evaluation.paths import Exit, Jump
from vpto_frontend.evaluation.statements import StmtEvaluator
from vpto_frontend.evaluation.unknown import truth
from vpto_frontend.evaluation.values import Scope


def generate(ctx: StmtEvaluator, block: Sequence[ast.stmt], scope: Scope) -> Generator[object, None, Exit]:
    for node in block:
        ctx.charge(1)
        exit_ = (yield from _statement(ctx, node, scope)) if _yields(ctx, node) else ctx.execute([node], scope)
        if scope.exits or exit_ is Jump.UNREACHABLE:
            raise UnknownItems(scope.exits[0].cause if scope.exits else ctx.cause_in())
        if exit_ is not None:
            return exit_
    return None


def _yields(ctx: StmtEvaluator, node: ast.AST | None) -> bool:
    return node is not None and ctx.facts_of(node, lambda: CodeFacts([node])).is_generator


def _statement(ctx: StmtEvaluator, node: ast.stmt, scope: Scope) -> Generator[object, None, Exit]:
    ctx.site = node, scope
    try:
        match node:
            case ast.Expr(ast.Yield(value)) if not _yields(ctx, value):
                yield ctx.evaluate(value, scope) if value else None
                return None
            case ast.Expr(ast.YieldFrom(value)) if not _yields(ctx, value):
                yield from iterate(ctx, ctx.evaluate(value, scope))
                return None
            case ast.If(test) if not _yields(ctx, test):
                return (yield from generate(ctx, node.body if _holds(ctx, test, scope) else node.orelse, scope))
            case ast.For(iter=header) | ast.While(test=header) if not _yields(ctx, header):
                for _ in _iterations(ctx, node, scope):
                    exit_ = yield from generate(ctx, node.body, scope)
                    if exit_ is not None and exit_ is not Jump.CONTINUE:
                        return None if exit_ is Jump.BREAK else exit_
                return (yield from generate(ctx, node.orelse, scope))
    except UserException as raised:
        raised.locate(scope.chunk.first_line_span(node))
        raise
    raise UnknownItems(ctx.explain("this use of `yield` is not evaluated"))


def _iterations(ctx: StmtEvaluator, node: ast.For | ast.While, scope: Scope) -> Iterator[None]:
    if isinstance(node, ast.While):
        while _holds(ctx, node.test, scope):
            yield None
    else:
        ctx.allow_items(iterable := ctx.evaluate(node.iter, scope))
        for member in iterate(ctx, iterable):
            ctx.assign(node.target, member, scope)
            yield None


def _holds(ctx: StmtEvaluator, test: ast.expr, scope: Scope) -> bool:
    value = ctx.evaluate(test, scope)
    if truth(value) is None:
        raise UnknownItems(ctx.derive([value], ()))
    return bool(value)
