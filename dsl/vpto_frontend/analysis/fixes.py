"""Quick fixes for errors in calls."""

import ast
from collections.abc import Mapping, Sequence
from itertools import product

from vpto_frontend.analysis.arguments import CallArgument
from vpto_frontend.analysis.frame import Frame
from vpto_frontend.definitions import FunctionSource
from vpto_frontend.diagnostics import Edit, Fix, Span, span_of
from vpto_frontend.hir import Type, Value, is_concrete
from vpto_frontend.language import MaskType
from vpto_frontend.ops import Call, EnumOption

_MAX_FIXES = 10


def end_of(span: Span) -> Span:
    return span._replace(line=span.end_line, column=span.end_column)


def append_argument(anchor: str, node: ast.Call, text: str, *, positional: bool = False) -> Edit:
    """Add a positional argument after the last positional one, or a keyword argument at the end."""
    before: Sequence[ast.expr | ast.keyword] = node.args if positional else [*node.args, *node.keywords]
    if before:
        return Edit(end_of(span_of(before[-1], anchor)), f", {text}")
    span = end_of(span_of(node, anchor))
    return Edit(span._replace(column=span.column - 1, end_column=span.column - 1), text)


def enable_advanced(source: FunctionSource) -> tuple[Fix, ...]:
    decorator = source.node.decorator_list[-1] if source.node.decorator_list else None
    if not isinstance(decorator, ast.Call) or any(keyword.arg is None for keyword in decorator.keywords):
        return ()
    stated = next((keyword.value for keyword in decorator.keywords if keyword.arg == "advanced"), None)
    if stated:
        edit = Edit(span_of(stated, source.anchor), "True")
    else:
        edit = append_argument(source.anchor, decorator, "advanced=True")
    return (Fix("Set `advanced=True`", (edit,)),)


def masks_in_scope(frame: Frame, wanted: Type | None) -> dict[str, Value]:
    if not isinstance(wanted, MaskType) or not is_concrete(wanted):
        return {}
    operands = ((name, binding.operand) for name, binding in frame.locals.items())
    return {name: operand for name, operand in operands if isinstance(operand, Value) and operand.type == wanted}


def add_mask(frame: Frame, node: ast.Call, call: Call, parameter: str, wanted: Type | None) -> tuple[Fix, ...]:
    """Pass the only mask of the right width. With more or fewer, any choice might enable the wrong lanes."""
    masks = masks_in_scope(frame, wanted)
    if len(set(masks.values())) != 1:
        return ()
    name = next(iter(masks))
    is_next = [param.name for param in call.overload.params].index(parameter) == len(node.args) > 0
    edit = append_argument(frame.source.anchor, node, name if is_next else f"{parameter}={name}", positional=is_next)
    return (Fix(f"Use the mask `{name}`", (edit,)),)


def use_options(
    frame: Frame, node: ast.Call, call: Call, given: Mapping[str, CallArgument], words: Mapping[str, str]
) -> tuple[Fix, ...]:
    """Correct the options in `words`. One that is missing may have several valid values, and each is offered."""
    constraints, prefix = {param.name: param.constraint for param in call.overload.params}, package_prefix(node)
    choices = []
    for name, word in words.items():
        constraint = constraints[name]
        if not isinstance(constraint, EnumOption) or not (prefix or constraint.strings):
            return ()
        is_missing = name not in given or given[name].operand is None
        valid = list(dict.fromkeys((word, *(constraint.valid_words(call) if is_missing else ()))))
        texts = zip(valid, constraint.source_texts(valid), strict=True)
        choices.append([f'"{each}"' if not prefix or text[0] == '"' else prefix + text for each, text in texts])
    # Those that differ least from the first come first, so that every value of every option is among them.
    combinations = sorted(product(*choices), key=lambda texts: sum(map(str.__ne__, texts, (it[0] for it in choices))))
    chosen = combinations[:_MAX_FIXES] if words else []
    return tuple(_set_options(frame, node, given, dict(zip(words, texts, strict=True))) for texts in chosen)


def _set_options(frame: Frame, node: ast.Call, given: Mapping[str, CallArgument], texts: Mapping[str, str]) -> Fix:
    edits = [Edit(frame.span(given[name].node), text) for name, text in texts.items() if name in given]
    if added := ", ".join(f"{name}={text}" for name, text in texts.items() if name not in given):
        edits.append(append_argument(frame.source.anchor, node, added))
    return Fix(f"Add `{added}`" if added else f"Change to `{', '.join(texts.values())}`", tuple(edits))


def package_prefix(node: ast.Call) -> str:
    """The qualifier that this call uses for the package, such as `pto.`."""
    match node.func:
        case ast.Attribute(ast.Name(package)):
            return f"{package}."
    return ""
