"""The quick fix for a mask of the wrong width. It keeps the mask's active lanes, and is checked on every instance."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from vpto_frontend.analysis.fixes import package_prefix
from vpto_frontend.analysis.results import MaskMismatch, ResolvedCall, SemanticInfo
from vpto_frontend.analysis.summary import contains
from vpto_frontend.definitions import FunctionSource
from vpto_frontend.diagnostics import Diagnostic, Edit, Fix, span_of
from vpto_frontend.hir import Operand, Value, constant_value, is_fully_known
from vpto_frontend.language import UNKNOWN_MASK, MaskType, mask_for
from vpto_frontend.syntax import nodes_in

# An analysed instance, and a function that analyses it again with some expressions replaced.
Trial = tuple[SemanticInfo, Callable[[Mapping[ast.expr, ast.expr]], SemanticInfo]]

_MAKES_MASK = re.compile(r"make_mask|(pset|pge|plt)_b\d+")
# These take a mask of any width, and mean the same for each.
_LANEWISE = ("pnot", "pand", "por", "pxor", "psel")
# How many calls are tried, for a mask that came through a procedure or a branch.
_MAX_ORIGINS = 4


class _Replacement(NamedTuple):
    title: str
    source: FunctionSource
    node: ast.expr
    text: str


def with_mask_fixes(diagnostics: Sequence[Diagnostic], trials: Sequence[Trial], *, generic: bool) -> list[Diagnostic]:
    """Add a fix to each `mask-width` diagnostic that has one. A `generic` kernel has several element types."""
    mismatches = {each.span: (each, info) for info, _ in reversed(trials) for each in info.mask_mismatches}
    outcomes: dict[tuple[ast.expr, str, int], list[Diagnostic]] = {}

    def is_right(replacement: _Replacement, diagnostic: Diagnostic) -> bool:
        _, source, node, text = replacement
        edited = span_of(node, source.anchor)
        for at, (info, analyse) in enumerate(trials):
            if (node, text, at) not in outcomes:
                outcomes[node, text, at] = analyse({node: _parsed(text, node)}).diagnostics
            known = {(each.span, each.code) for each in info.diagnostics} - {(diagnostic.span, diagnostic.code)}
            new = (each for each in outcomes[node, text, at] if (each.span, each.code) not in known)
            if any(each.code in ("mask-width", "type-change") or each.span[:3] == edited[:3] for each in new):
                return False
        return True

    def fixed(diagnostic: Diagnostic) -> Diagnostic:
        if diagnostic.code == "mask-width" and diagnostic.span in mismatches:
            for replacement in _replacements(*mismatches[diagnostic.span], generic):
                if is_right(replacement, diagnostic):
                    edit = Edit(span_of(replacement.node, replacement.source.anchor), replacement.text)
                    return diagnostic._replace(fixes=(Fix(replacement.title, (edit,)),))
        return diagnostic

    return list(map(fixed, diagnostics))


def _parsed(text: str, at: ast.expr) -> ast.expr:
    tree = ast.parse(text, mode="eval").body
    for node in nodes_in(tree):
        ast.copy_location(node, at)
    return tree


def _replacements(mismatch: MaskMismatch, info: SemanticInfo, generic: bool) -> Iterator[_Replacement]:
    """Yield the edits that give the argument the same active lanes at the right width, the best first."""
    makers = [each for each in info.resolved_calls if _MAKES_MASK.fullmatch(each.call.op.name) and _lanes_of(each)]
    by_span = {each.call.span: each for each in makers}
    origin = by_span.get(mismatch.mask.span)
    same_type = [each for each in by_span.values() if each.call.result_types()[0] == mismatch.mask.type]
    for maker in [origin] if origin else same_type[-_MAX_ORIGINS:]:
        if not _width_matters(maker, info):
            yield from _retyped(maker, mismatch, info, generic)
    if origin is None:
        return
    source = mismatch.use.source
    for name, mask in mismatch.others.items():
        if (other := by_span.get(mask.span)) and _is_same(_lanes_of(other), _lanes_of(origin)):
            yield _Replacement(f"Use the mask `{name}`", source, mismatch.argument, name)
    if origin.source is source and origin.call.op.name == "make_mask" and _can_repeat(origin):
        lanes, index = ast.unparse(origin.node.args[1]), "[0]" * (len(origin.call.overload.returns) > 1)
        for dtype in _type_texts(origin, mismatch, info, generic):
            text = f"{ast.unparse(origin.node.func)}({dtype}, {lanes}){index}"
            yield _Replacement(f"Make another mask for `{dtype}`", source, mismatch.argument, text)


def _retyped(maker: ResolvedCall, mismatch: MaskMismatch, info: SemanticInfo, generic: bool) -> Iterator[_Replacement]:
    source, node, call = maker
    if call.op.name != "make_mask":
        name = f"{call.op.name.partition('_')[0]}_{mismatch.wanted.granularity}"
        yield _Replacement(f"Make the mask with `{name}`", source, node.func, package_prefix(node) + name)
        return
    argument = next(iter(node.args), None) or next(each.value for each in node.keywords if each.arg == "element_type")
    for dtype in _type_texts(maker, mismatch, info, generic):
        yield _Replacement(f"Make the mask for `{dtype}`", source, argument, dtype)


def _type_texts(maker: ResolvedCall, mismatch: MaskMismatch, info: SemanticInfo, generic: bool) -> Iterator[str]:
    """Yield expressions for the type of the lanes, as they could be written where the mask is made."""
    bound = (dtype for dtype, _, _ in mismatch.use.call.elements.values())
    lanes = next((dtype for dtype in bound if mask_for(dtype) == mismatch.wanted), None)
    # Another kernel may call a procedure with other types.
    is_in_procedure = maker.source is not info.expressions[0].source
    if lanes and (generic or is_in_procedure):
        # The operands of the call say the most, and then the last parameter, which is usually the result.
        named = [
            (not contains(mismatch.use.node, node), isinstance(node, ast.Name), -at, name)
            for at, (source, node, operand) in enumerate(info.expressions)
            if source is maker.source and isinstance(operand, Value)
            if getattr(operand.type, "element_dtype", None) is lanes
            if (name := node.arg if isinstance(node, ast.arg) else getattr(node, "id", None))
        ]
        yield from (f"{name}.element_type" for name in list(dict.fromkeys(each[-1] for each in sorted(named)))[:6])
    yield package_prefix(maker.node) + (lanes.name if lanes else f"i{mismatch.wanted.granularity[1:]}")


def _lanes_of(maker: ResolvedCall) -> tuple[Operand, slice] | None:
    """The argument that says which lanes are active: a pattern or a count."""
    return maker.call.source_arguments.get(maker.call.overload.params[-1].name)


def _is_same(first: tuple[Operand, slice] | None, second: tuple[Operand, slice] | None) -> bool:
    if first is None or second is None:
        return False
    number = constant_value(first[0])
    return first[0] is second[0] or (number is not None and number == constant_value(second[0]))


def _can_repeat(maker: ResolvedCall) -> bool:
    """Whether the call's pattern or count has the same value wherever its mask is used."""
    if len(maker.node.args) != 2:
        return False
    parts, function = nodes_in(maker.node.args[1]), maker.source.node
    stores = [node.id for node in nodes_in(function) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]
    stores += [node.arg for node in function.args.args]
    has_call = any(isinstance(part, ast.Call) for part in parts)
    return not has_call and all(stores.count(part.id) <= 1 for part in parts if isinstance(part, ast.Name))


def _width_matters(maker: ResolvedCall, info: SemanticInfo) -> bool:
    """Whether some call reads the mask's bits, and so would accept another width with another result."""
    made = maker.call.result_types()[0]
    others = {each.call.span for each in info.resolved_calls} - {maker.call.span}
    for _, _, call in info.resolved_calls:
        # With an unknown argument, a call accepts any width only because it cannot tell which one it needs.
        is_checked = call.op.name not in _LANEWISE and is_fully_known(tuple(call.arguments.values()))
        for param in call.overload.params if is_checked else ():
            operand, _ = call.source_arguments.get(param.name, (None, None))
            may_be_it = isinstance(operand, Value) and operand.type == made and operand.span not in others
            if may_be_it and isinstance(made, MaskType) and param.constraint.type(call) == UNKNOWN_MASK:
                return True
    return False
