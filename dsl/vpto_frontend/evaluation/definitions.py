"""Applies the language's decorators to evaluated functions."""

import ast
from collections.abc import Iterator, Mapping

from vpto_frontend.decorators import declare_kernel, declare_procedure
from vpto_frontend.definitions import DECORATORS, UNKNOWN, KernelDefinition, Procedure, positional_parameters
from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, span_of
from vpto_frontend.evaluation.context import unknown_after
from vpto_frontend.evaluation.expressions import ExprEvaluator
from vpto_frontend.evaluation.sizes import export_value
from vpto_frontend.evaluation.unknown import Unknown, find_unknown
from vpto_frontend.evaluation.values import Arguments, Declaration, Decorator, FunctionValue, Keywords, UnknownInput
from vpto_frontend.limits import DEFINITIONS, LimitExceeded
from vpto_frontend.syntax import parse

PLAIN_DEF_MESSAGE = "a kernel or procedure must be defined with a plain `def`"
_UNITS = {name: unit for unit, name in DECORATORS.items()}
_STEPS_PER_DEFINITION = 100
# These options affect neither the checks of a kernel nor its IR.
_UNCHECKED_OPTIONS = ("priority", "verify", "py_fn")


class _Defaults(Mapping[str, object]):
    """A procedure's defaults. They are exported on use, since a later statement may mutate one."""

    def __init__(self, values: Mapping[str, object]) -> None:
        self.values_by_name = dict(values)

    def __getitem__(self, name: str) -> object:
        return export_value(self.values_by_name[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self.values_by_name)

    def __len__(self) -> int:
        return len(self.values_by_name)

    def __repr__(self) -> str:
        return repr(dict(self))


def origin_of_default(procedure: Procedure, name: str) -> Unknown | None:
    defaults = procedure.defaults
    return find_unknown(defaults.values_by_name.get(name)) if isinstance(defaults, _Defaults) else None


def call_decorator(ctx: ExprEvaluator, decorator: Decorator, arguments: Arguments, keywords: Keywords) -> object:
    """Given a function, return its definition. Given only options, return a decorator that carries them."""
    function = arguments[0] if arguments else keywords.get("py_fn")
    call, scope = ctx.call_site or (None, None)
    # `@pto.vkernel(...)` is a mistake, and not a call with an unknown function.
    if call and call.args and isinstance(call.args[0], ast.Constant) and call.args[0].value is ...:
        function = ...
    if keywords or not isinstance(function, FunctionValue):
        options = {"**" if name == "*" else name: value for name, value in keywords.items()}
        if arguments and not isinstance(function, FunctionValue | None):
            options["**"] = ctx.cause_in(function)
        decorator = Decorator(decorator.__name__, options, call, scope.chunk.anchor if scope else "")
    if isinstance(function, FunctionValue):
        return _declare(ctx, decorator, function)
    if isinstance(function, Unknown) and call and scope and decorator.__name__ in _UNITS:
        ctx.unknown_kernels.append((span_of(call.args[0] if call.args else call, scope.chunk.anchor), function))
    return UNKNOWN if isinstance(function, Unknown) else decorator


def _declare(ctx: ExprEvaluator, decorator: Decorator, function: FunctionValue) -> object:
    if function.__name__ == "<lambda>":
        ctx.report(diagnostic := Diagnostic("unsupported-syntax", PLAIN_DEF_MESSAGE, function.span))
        return unknown_after(diagnostic)
    if len(ctx.declarations) >= DEFINITIONS.maximum:
        raise LimitExceeded(DEFINITIONS)
    ctx.charge(_STEPS_PER_DEFINITION)
    ctx.is_known(*decorator.options.values())
    source, node = function.source, function.node
    # A call in another chunk is dropped, because its spans would be resolved against the function's anchor.
    call = decorator.call if decorator.anchor == source.anchor else None
    definition: KernelDefinition | Procedure
    keywords = {each.arg: span_of(each.value, source.anchor) for each in call.keywords} if call else {}
    inputs: list[UnknownInput] = []
    if unit := _UNITS.get(decorator.__name__):
        options = {name: ctx.current(value) for name, value in decorator.options.items()}
        for name, value in options.items():
            if name not in _UNCHECKED_OPTIONS and (unknown := find_unknown(value)):
                span = keywords.get(name) or keywords.get(None) or function.span
                inputs.append(
                    UnknownInput(
                        "an option of its decorator" if name == "**" else f"its `{name}` option", span, unknown
                    )
                )
        annotations = {}
        for parameter in positional_parameters(source):
            value = _annotation(ctx, parameter.annotation, function)
            annotations[parameter.arg] = export_value(value)
            if parameter.annotation and (unknown := find_unknown(value)):
                span = span_of(parameter.annotation, source.anchor)
                inputs.append(UnknownInput(f"the type of `{parameter.arg}`", span, unknown, parameter.arg))
        exported = {name: export_value(value) for name, value in options.items()}
        definition, diagnostics = declare_kernel(source, unit, exported, annotations, call)
    else:
        definition, diagnostics = declare_procedure(source, _Defaults(function.defaults), call)
    header = range(node.decorator_list[0].lineno if node.decorator_list else node.lineno, node.body[0].lineno)
    is_valid = function.scope.chunk.broken_lines.isdisjoint(header)
    declaration = Declaration(definition, tuple(diagnostics) if is_valid else (), function.span)
    declaration.unknown_inputs, declaration.constraints_span = tuple(inputs), keywords.get("constraints")
    if ctx.top and ctx.top.module is not function.module:
        declaration.statement_span = ctx.top.chunk.first_line_span(ctx.top.chunk.body[0])
    ctx.declarations.append(declaration)
    # Calls cannot be checked against a parameter list that has a syntax error.
    return definition if is_valid else Unknown((RelatedInfo("this definition has a syntax error", function.span),))


def _annotation(ctx: ExprEvaluator, node: ast.expr | None, function: FunctionValue) -> object:
    value = ctx.evaluate(node, function.defining_scope) if node else UNKNOWN
    if isinstance(value, str) and isinstance(node, ast.Constant):
        match parse(value.strip()):
            case [ast.Expr(quoted)]:
                for part in ast.walk(quoted):
                    ast.copy_location(part, node)
                value = ctx.evaluate(quoted, function.defining_scope)
    return value
