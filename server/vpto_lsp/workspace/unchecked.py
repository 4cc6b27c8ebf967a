"""The warning `unchecked-kernel`: says why a kernel that has no error was not fully checked."""

import ast
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PurePath

from vpto_frontend.analysis import SemanticKernel
from vpto_frontend.definitions import UNKNOWN, FunctionSource, Instance, KernelDefinition, Procedure, check_constraints
from vpto_frontend.diagnostics import Diagnostic, RelatedInfo, Span, span_of
from vpto_frontend.evaluation import Declaration, KernelCandidate, Unknown, observe, origin_of, origin_of_default
from vpto_frontend.syntax import path_of

CODE = "unchecked-kernel"
_MAX_QUOTED_LENGTH = 60


def unknown_value(declaration: Declaration, kernel: SemanticKernel) -> Diagnostic | None:
    """Return the warning for the first unknown value that leaves this instance without IR, if there is one."""
    name = kernel.definition.source.node.name
    parameter = next((each for each in declaration.unknown_inputs if each.parameter), None)
    if parameter:
        return _warning(f"`{name}` is not checked, because {parameter.description} is unknown", *parameter[1:3])
    found = _first_unknown(kernel)
    if found is None:
        return None
    index, cause = found
    expressions, own = kernel.info.expressions, kernel.definition.source
    source, node, _ = expressions[index]
    text = node.arg if isinstance(node, ast.arg) else ast.unparse(node)[:_MAX_QUOTED_LENGTH]
    message, use = (
        f"`{name}` is not checked, because `{text}` is unknown without running the file",
        span_of(node, source.anchor),
    )
    # A literal cannot be supplied for a callee, or for the owner of an attribute.
    supply = None if any(_callee_or_owner(each.node) is node for each in expressions[index:]) else -1
    if source is own:
        return _warning(message, use, cause, supply)
    # An expression is recorded after all that it evaluates, so the kernel's next one is the call.
    call = next((each.node for each in expressions[index:] if each.source is own), None)
    note = RelatedInfo(f"`{text}` is used here, in `{source.node.name}`", use)
    span = span_of(call, own.anchor) if call else declaration.span
    return _warning(message, span, cause, supply, note)


def _callee_or_owner(node: ast.AST) -> ast.expr | None:
    return node.func if isinstance(node, ast.Call) else node.value if isinstance(node, ast.Attribute) else None


def in_declaring_file(declaration: Declaration, warning: Diagnostic) -> Diagnostic:
    """Move the warning for a kernel from another file's factory to the statement that calls the factory."""
    if declaration.statement_span is None:
        return warning
    use = RelatedInfo("the kernel needs it here", warning.span)
    return warning._replace(span=declaration.statement_span, related=(*warning.related, use))


def _first_unknown(kernel: SemanticKernel) -> tuple[int, Unknown] | None:
    """Return the index of the first expression that reads an unknown value from outside the kernel, and that value."""
    expressions = kernel.info.expressions
    procedures = {each.operand.source: each.operand for each in expressions if isinstance(each.operand, Procedure)}
    local_names: dict[FunctionSource, set[str]] = {}

    def origin(source: FunctionSource, node: ast.expr | ast.arg) -> Unknown | None:
        if isinstance(node, ast.arg):
            return origin_of_default(procedures[source], node.arg) if source in procedures else None
        if source not in local_names:
            local_names[source] = set(_bound_names(source.node))
        root = node
        while isinstance(root, ast.Attribute | ast.Subscript):
            root = root.value
        return origin_of(source, node) if isinstance(root, ast.Name) and root.id not in local_names[source] else None

    # A value that is only partly unknown, such as a tuple, is the cause only if no other is.
    for is_whole in (True, False):
        for index, (source, node, operand) in enumerate(expressions):
            may_be_cause = operand is UNKNOWN if is_whole else isinstance(operand, tuple | dict)
            if may_be_cause and (cause := origin(source, node)):
                return index, cause
    return None


def _bound_names(function: ast.FunctionDef) -> Iterator[str]:
    for node in ast.walk(function):
        if isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id


def unknown_option(declaration: Declaration, instances: Iterable[Instance]) -> Diagnostic | None:
    """Return the warning for a kernel that has IR, but perhaps not for the instances that it declares."""
    definition = declaration.definition
    assert isinstance(definition, KernelDefinition)
    lead = f"`{definition.source.node.name}` is not fully checked, because"
    for description, span, cause, _ in declaration.unknown_inputs:
        return _warning(f"{lead} {description} is unknown", span, cause)
    for instance in instances if definition.constraints else ():
        with observe() as seen:
            outcome = check_constraints(definition, instance).outcome
        if outcome == "unknown" and seen.unknown_results:
            span = declaration.constraints_span or declaration.span
            return _warning(f"{lead} the result of a constraint is unknown", span, seen.unknown_results[0], -1)
    return None


def no_ir(declaration: Declaration, kernel: SemanticKernel | None, errors: Sequence[Diagnostic]) -> Diagnostic:
    """Return the warning for a kernel that has no IR for any other reason. `errors` are those of a guessed instance."""
    source = declaration.definition.source
    lead = f"`{source.node.name}` is not checked, because"
    if errors:
        message = f"{lead} no instance that was tried compiles; pin one with `# vpto: instance {{...}}`"
        return Diagnostic(CODE, message, declaration.span, "warning", (RelatedInfo(errors[0].message, errors[0].span),))
    unknown = (
        (each.node for each in kernel.info.expressions if each.source is source and each.operand is UNKNOWN)
        if kernel
        else ()
    )
    if node := next(iter(unknown), None):
        return Diagnostic(CODE, f"{lead} this value is unknown", span_of(node, source.anchor), "warning")
    return Diagnostic(CODE, f"{lead} some of its types or values are unknown", declaration.span, "warning")


def uncalled(declaration: Declaration) -> Diagnostic:
    name = declaration.definition.source.node.name
    message = f"`{name}` is not defined when the file is imported; call the function that contains it at the top level"
    return Diagnostic(CODE, message, declaration.span, "warning")


def undeclared(candidate: KernelCandidate) -> Diagnostic:
    node, span, cause, _, notes = candidate
    subject = f"`{node.name}`" if node else "this kernel"
    if cause is None:
        message = f"{subject} is not checked, because evaluating the file does not apply this decorator"
        return Diagnostic(CODE, message, span, "warning", notes)
    return _warning(
        f"{subject} is not checked, because its {'decorator' if node else 'function'} is unknown", span, cause, None
    )


def _warning(message: str, span: Span, cause: Unknown, supply: int | None = 0, *notes: RelatedInfo) -> Diagnostic:
    """`supply` is the index, among the globals that the value passed through, of the one to suggest supplying."""
    if supply is not None and cause.constants:
        path, name = cause.constants[supply]
        where = "" if path == path_of(span.anchor) else f" in {PurePath(path).name}"
        message += f"; supply a value with `# vpto: constant {name} = VALUE`{where}, or with the `constants` setting"
    return Diagnostic(CODE, message, span, "warning", (*cause.notes, *notes))
