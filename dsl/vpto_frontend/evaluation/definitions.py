"""Applies the language's decorators to evaluated functions."""

import ast

from vpto_frontend.decorators import declare_kernel, declare_procedure
from vpto_frontend.definitions import DECORATORS, UNKNOWN, KernelDefinition, Procedure, positional_parameters
from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.evaluation.expressions import ExprEvaluator
from vpto_frontend.evaluation.sizes import export_value
from vpto_frontend.evaluation.values import Arguments, Declaration, Decorator, FunctionValue, Keywords
from vpto_frontend.limits import DEFINITIONS, LimitExceeded
from vpto_frontend.syntax import parse

PLAIN_DEF_MESSAGE = "a kernel or procedure must be defined with a plain `def`"
_UNITS = {name: unit for unit, name in DECORATORS.items()}
_STEPS_PER_DEFINITION = 100


def call_decorator(ctx: ExprEvaluator, decorator: Decorator, arguments: Arguments, keywords: Keywords) -> object:
    """Given a function, return its definition. Given only options, return a decorator that carries them."""
    function = arguments[0] if arguments else keywords.get("py_fn")
    call, scope = ctx.call_site or (None, None)
    if keywords or not isinstance(function, FunctionValue):
        ctx.is_known(*keywords.values())
        options = {name: export_value(value) for name, value in keywords.items() if name != "*"}
        if "*" in keywords or (arguments and not isinstance(function, FunctionValue | None)):
            options["**"] = UNKNOWN
        decorator = Decorator(decorator.__name__, options, call, scope.chunk.anchor if scope else "")
    if isinstance(function, FunctionValue):
        return _declare(ctx, decorator, function)
    return UNKNOWN if function is UNKNOWN else decorator


def _declare(ctx: ExprEvaluator, decorator: Decorator, function: FunctionValue) -> object:
    if function.__name__ == "<lambda>":
        ctx.report(Diagnostic("unsupported-syntax", PLAIN_DEF_MESSAGE, function.span))
        return UNKNOWN
    if len(ctx.declarations) >= DEFINITIONS.maximum:
        raise LimitExceeded(DEFINITIONS)
    ctx.charge(_STEPS_PER_DEFINITION)
    ctx.is_known(*decorator.options.values())
    source, node = function.source, function.node
    # A call in another chunk is dropped, because its spans would be resolved against the function's anchor.
    call = decorator.call if decorator.anchor == source.anchor else None
    definition: KernelDefinition | Procedure
    if unit := _UNITS.get(decorator.__name__):
        annotations = {each.arg: _annotation(ctx, each.annotation, function) for each in positional_parameters(source)}
        definition, diagnostics = declare_kernel(source, unit, decorator.options, annotations, call)
    else:
        defaults = {name: export_value(value) for name, value in function.defaults.items()}
        definition, diagnostics = declare_procedure(source, defaults, call)
    header = range(node.decorator_list[0].lineno if node.decorator_list else node.lineno, node.body[0].lineno)
    is_valid = function.scope.chunk.broken_lines.isdisjoint(header)
    ctx.declarations.append(Declaration(definition, tuple(diagnostics) if is_valid else (), function.span))
    # Calls cannot be checked against a parameter list that has a syntax error.
    return definition if is_valid else UNKNOWN


def _annotation(ctx: ExprEvaluator, node: ast.expr | None, function: FunctionValue) -> object:
    value = ctx.evaluate(node, function.defining_scope) if node else UNKNOWN
    if isinstance(value, str) and isinstance(node, ast.Constant):
        match parse(value.strip()):
            case [ast.Expr(quoted)]:
                for part in ast.walk(quoted):
                    ast.copy_location(part, node)
                value = ctx.evaluate(quoted, function.defining_scope)
    return export_value(value)
