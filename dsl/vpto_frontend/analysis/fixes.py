"""Quick fixes for errors in calls."""

import ast
from collections.abc import Mapping, Sequence

from vpto_frontend.analysis.arguments import CallArgument
from vpto_frontend.analysis.frame import Frame
from vpto_frontend.definitions import FunctionSource
from vpto_frontend.diagnostics import Edit, Fix, Span, span_of
from vpto_frontend.hir import Type, Value, is_concrete
from vpto_frontend.language import MaskType
from vpto_frontend.ops import Call, EnumOption

_MAX_FIXES = 3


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


def use_mask(
    frame: Frame, node: ast.Call, call: Call, given: Mapping[str, CallArgument], parameter: str, wanted: Type | None
) -> tuple[Fix, ...]:
    """One fix for each local mask of the right type. If there is none, a fix that makes a suitable mask."""
    if not isinstance(wanted, MaskType) or not is_concrete(wanted):
        return ()
    fitting = [name for name, it in frame.locals.items() if isinstance(it.operand, Value) and it.operand.type == wanted]
    titles = {name: f"Use the mask `{name}`" for name in reversed(fitting[-_MAX_FIXES:])}
    if not titles and (prefix := _prefix(node)):
        lanes = next((dtype.name for dtype, _, _ in call.elements.values()), "")
        lanes = lanes if lanes.endswith(wanted.granularity[1:]) else f"i{wanted.granularity[1:]}"
        if make_mask := _single_use_make_mask(frame, given.get(parameter)):
            return (Fix(f"Make the mask for {lanes}", (Edit(frame.span(make_mask.args[0]), prefix + lanes),)),)
        titles = {f"{prefix}make_mask({prefix}{lanes}, {prefix}PAT.ALL)": "Use a mask of all lanes"}
    edits = {title: _set_argument(frame, node, call, given, parameter, text) for text, title in titles.items()}
    return tuple(Fix(title, (edit,)) for title, edit in edits.items())


def _single_use_make_mask(frame: Frame, mask: CallArgument | None) -> ast.Call | None:
    """The `make_mask` call whose result only this argument uses. Changing its type keeps the active lanes."""
    if mask is None or not isinstance(mask.operand, Value):
        return None
    if isinstance(mask.node, ast.Name):
        names = (node for node in ast.walk(frame.source.node) if isinstance(node, ast.Name))
        if sum(name.id == mask.node.id for name in names) != 2:
            return None
    calls = (it for it in frame.info.resolved_calls if it.source is frame.source and it.call.op.name == "make_mask")
    return next((it.node for it in calls if it.node.args and frame.span(it.node) == mask.operand.span), None)


def use_options(
    frame: Frame, node: ast.Call, call: Call, given: Mapping[str, CallArgument], words: Mapping[str, str]
) -> tuple[Fix, ...]:
    constraints, prefix = {param.name: param.constraint for param in call.overload.params}, _prefix(node)
    texts = {}
    for name, word in words.items():
        constraint = constraints[name]
        if not isinstance(constraint, EnumOption) or not (prefix or constraint.strings):
            return ()
        (text,) = constraint.source_texts([word])
        texts[name] = f'"{word}"' if not prefix or text[0] == '"' else prefix + text
    edits = [Edit(frame.span(given[name].node), text) for name, text in texts.items() if name in given]
    if added := ", ".join(f"{name}={text}" for name, text in texts.items() if name not in given):
        edits.append(append_argument(frame.source.anchor, node, added))
    title = f"Add `{added}`" if added else f"Change to `{', '.join(texts.values())}`"
    return (Fix(title, tuple(edits)),) if edits else ()


def _set_argument(
    frame: Frame, node: ast.Call, call: Call, given: Mapping[str, CallArgument], parameter: str, text: str
) -> Edit:
    if parameter in given:
        return Edit(frame.span(given[parameter].node), text)
    is_next = [param.name for param in call.overload.params].index(parameter) == len(node.args) > 0
    return append_argument(frame.source.anchor, node, text if is_next else f"{parameter}={text}", positional=is_next)


def _prefix(node: ast.Call) -> str:
    """The qualifier that this call uses for the package, such as `pto.`."""
    match node.func:
        case ast.Attribute(ast.Name(package)):
            return f"{package}."
    return ""
