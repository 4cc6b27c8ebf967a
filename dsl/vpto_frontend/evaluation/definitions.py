"""Applying the language's decorators to evaluated functions."""

from __future__ import annotations

import ast

from vpto_frontend.decorators import declare_kernel, declare_procedure
from vpto_frontend.definitions import DECORATORS, UNKNOWN, KernelDefinition, Procedure
from vpto_frontend.diagnostics import Diagnostic
from vpto_frontend.evaluation.expressions import Expressions
from vpto_frontend.evaluation.sizes import exported
from vpto_frontend.evaluation.values import Arguments, Declaration, Decorator, FunctionValue, Keywords
from vpto_frontend.limits import DEFINITIONS, LimitExceeded
from vpto_frontend.syntax import parse

PLAIN_DEF = "a kernel or procedure is written with a plain `def`"
_UNITS = {name: unit for unit, name in DECORATORS.items()}
_STEPS_FOR_ONE = 100


def call_decorator(machine: Expressions, decorator: Decorator, arguments: Arguments, keywords: Keywords) -> object:
    """With a function it gives the definition, and without one a decorator that has these options."""
    function = arguments[0] if arguments else keywords.get("py_fn")
    call, scope = machine.site or (None, None)
    if keywords or not isinstance(function, FunctionValue):
        machine.is_known(*keywords.values())
        options = {name: exported(value) for name, value in keywords.items() if name != "*"}
        if "*" in keywords or (arguments and not isinstance(function, FunctionValue | None)):
            options["**"] = UNKNOWN
        decorator = Decorator(decorator.__name__, options, call, scope.chunk.anchor if scope else "")
    if isinstance(function, FunctionValue):
        return _declare(machine, decorator, function)
    return UNKNOWN if function is UNKNOWN else decorator


def _declare(machine: Expressions, decorator: Decorator, function: FunctionValue) -> object:
    if function.__name__ == "<lambda>":
        machine.report(Diagnostic("unsupported-syntax", PLAIN_DEF, function.span))
        return UNKNOWN
    if len(machine.declarations) >= DEFINITIONS.maximum:
        raise LimitExceeded(DEFINITIONS)
    machine.spend(_STEPS_FOR_ONE)
    machine.is_known(*decorator.options.values())
    source, node = function.source, function.node
    # Its spans would be read against the function's anchor.
    call = decorator.call if decorator.anchor == source.anchor else None
    definition: KernelDefinition | Procedure
    if unit := _UNITS.get(decorator.__name__):
        parameters = (*node.args.posonlyargs, *node.args.args)
        annotations = {each.arg: _annotation(machine, each.annotation, function) for each in parameters}
        definition, faults = declare_kernel(source, unit, decorator.options, annotations, call)
    else:
        defaults = {name: exported(value) for name, value in function.defaults.items()}
        definition, faults = declare_procedure(source, defaults, call)
    header = range(node.decorator_list[0].lineno if node.decorator_list else node.lineno, node.body[0].lineno)
    is_sound = function.scope.chunk.broken_lines.isdisjoint(header)
    machine.declarations.append(Declaration(definition, tuple(faults) if is_sound else (), function.span))
    # Its callers cannot be held to half a list of parameters.
    return definition if is_sound else UNKNOWN


def _annotation(machine: Expressions, node: ast.expr | None, function: FunctionValue) -> object:
    value = machine.evaluate(node, function.birthplace) if node else UNKNOWN
    if isinstance(value, str) and isinstance(node, ast.Constant):
        match parse(value.strip()):
            case [ast.Expr(quoted)]:
                for part in ast.walk(quoted):
                    ast.copy_location(part, node)
                value = machine.evaluate(quoted, function.birthplace)
    return exported(value)
