"""Completion. What fits the argument at the cursor comes first."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cache

import tilelang_dsl
from tilelang_dsl._analysis.fixes import enable_advanced
from tilelang_dsl._analysis.names import members
from tilelang_dsl._declarations.declare import DECORATORS, KEYWORDS, TARGETS
from tilelang_dsl._declarations.model import UNKNOWN, Absent, KernelDefinition, Namespace, Procedure, Unit
from tilelang_dsl._declarations.signatures import op_name
from tilelang_dsl._language.dtypes import DTYPES, ScalarType
from tilelang_dsl._ops import METHODS, OPS
from tilelang_dsl._ops.kinds.options import Choice, DType
from tilelang_dsl._ops.kinds.scalars import OneOf
from tilelang_dsl._ops.schema import Kind, Op, parameter_text, signature
from vpto_lsp.ide.binding import Binding
from vpto_lsp.ide.draft import Draft, draft_at
from vpto_lsp.ide.model import Completion, CompletionKind, Completions, Cursor, Replacement
from vpto_lsp.ide.names import as_op, member, member_names
from vpto_lsp.ide.signatures import procedure_parameters
from vpto_lsp.ide.site import Bracket
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.wording import DECORATOR_OPTIONS, declaration, op_summary, summary_of, value_text

# A local that fits has the rank that `Binding.fit` gives it, from 0.
_FITTING, _LIKELY, _LOCAL, _OP, _OTHER = 0, 1, 2, 3, 4


def complete(ide: Ide, cursor: Cursor) -> Completions | None:
    draft = draft_at(ide, cursor)
    if draft is None:
        return None
    if draft.site.in_string:
        items = _strings(draft)
    elif draft.site.receiver is not None:
        items = _members(draft, draft.site.receiver)
    else:
        items = _names(draft)
    best: dict[str, Completion] = {}
    for item in sorted(items, key=lambda item: item.rank):
        best.setdefault(item.label, item)
    return Completions(draft.site.word, list(best.values())) if best else None


def _members(draft: Draft, receiver: str) -> Iterator[Completion]:
    owner = draft.static(receiver)
    if owner is tilelang_dsl:
        yield from _library(draft)
    elif names := member_names(owner):
        values = {name: member(owner, name) for name in names if not name.startswith("_")}
        legal = {word for binding in _likely(draft) for _, word in _options(binding, owner)}
        for name, value in values.items():
            if not legal or getattr(value, "value", None) in legal:
                yield _item(name, value)
    else:
        yield from _attributes(draft, receiver)


def _attributes(draft: Draft, receiver: str) -> Iterator[Completion]:
    names = list(members(draft.operand(receiver)))
    operands = draft.probe(f"{receiver}.{name}" for name in names if name not in METHODS)
    for name in names:
        if name in METHODS:
            yield _item(name, METHODS[name])._replace(also=_enable_advanced(draft) if METHODS[name].advanced else ())
        else:
            yield Completion(name, "attribute", declaration("", operands.get(f"{receiver}.{name}", UNKNOWN)), rank=_OP)


def _library(draft: Draft) -> Iterator[Completion]:
    if draft.in_decorator and not draft.site.brackets:
        yield from (Completion(name, "op") for name in (*DECORATORS.values(), "inline_proc"))
        return
    wanted = {kind.options for kind in _kinds(draft) if isinstance(kind, Choice)}
    sorts = {type(kind) for kind in _kinds(draft)}
    dtypes = _fitting_dtypes(draft)
    enable = _enable_advanced(draft)
    for item, value in _library_items():
        if isinstance(value, Op) and value.name not in _TYPES:
            if draft.in_body and (draft.kernel is None or value.unit in (None, draft.kernel.unit)):
                gives = any(type(form.returns[0]) in sorts for form in value.forms if len(form.returns) == 1)
                yield item._replace(rank=_LIKELY if gives else _OP, also=enable if value.advanced else ())
        else:
            yield item._replace(rank=_FITTING) if value in wanted or value in dtypes else item


_TYPES = ("Tile", "ptr", "vreg", "vector")


@cache
def _library_items() -> list[tuple[Completion, object]]:
    values = {name: member(tilelang_dsl, name) for name in member_names(tilelang_dsl)}
    return [(_item(name, value), as_op(value) or value) for name, value in values.items()]


def _usual_name(enum: type) -> str:
    """`PAT` for `MaskPattern`."""
    return min((item.label for item, value in _library_items() if value is enum), key=lambda name: (len(name), name))


def _enable_advanced(draft: Draft) -> tuple[Replacement, ...]:
    """The edit that makes a vector kernel advanced, if it is not yet."""
    if not (draft.function and draft.kernel and draft.kernel.unit == "vector" and draft.kernel.advanced is False):
        return ()
    fixes = enable_advanced(draft.kernel.source)
    located = [(draft.ide.locate(edit.span), edit.text) for fix in fixes for edit in fix.edits]
    return tuple(Replacement(location, text) for location, text in located if location)


def _names(draft: Draft) -> Iterator[Completion]:
    call = draft.site.call
    if call and call is draft.site.brackets[-1]:
        yield from _arguments(draft, call)
    if draft.in_header and not draft.site.statement.rsplit(",", 1)[-1].count(":"):
        return  # A new name is being made up.
    bindings = _likely(draft)
    for name, operand in draft.visible_locals().items():
        rank = min((binding.fit(operand) for binding in bindings), default=_LOCAL)
        yield Completion(name, "variable", declaration("", operand), rank=rank)
    for name in draft.namespace.names():
        value = draft.namespace.lookup(name)
        if not (name.startswith("__") or isinstance(value, Absent | KernelDefinition)):
            yield _item(name, value)


def _arguments(draft: Draft, call: Bracket) -> Iterator[Completion]:
    for binding in _likely(draft):
        for kind, word in _options(binding):
            option = kind.options and next((one for one in kind.options if one.value == word), None)
            if option:
                label = f"{draft.spell(type(option), _usual_name(type(option)))}.{option.name}"
                yield Completion(label, "member", word, rank=_LIKELY)
            else:
                yield Completion(f'"{word}"', "member", rank=_LIKELY)
    for dtype in _fitting_dtypes(draft):
        yield Completion(draft.spell(dtype, dtype.name), "type", rank=_LIKELY)
    if call.keyword is None:
        used = {argument.keyword for index, argument in enumerate(call.arguments) if index != call.current}
        suffix = "" if call.arguments[call.current].keyword else "="
        for name, detail, summary in _keywords(draft, call):
            if name not in used:
                yield Completion(name + suffix, "keyword", detail, summary, _LIKELY)


def _keywords(draft: Draft, call: Bracket) -> Iterator[tuple[str, str, str]]:
    for binding in _likely(draft):
        for param in binding.params:
            unusable = isinstance(param.kind, Choice) and not param.kind.legal(binding.call)
            optional = param.keyword_only or param.default is not Absent.MISSING
            if optional and param.name not in binding.filled and not unusable:
                yield param.name, parameter_text(param, binding.call), param.doc
    if isinstance(callee := draft.static(call.callee), Procedure):
        yield from ((name, text, "") for name, text in list(procedure_parameters(callee).items())[call.current :])
    elif unit := draft.decorator_unit(call):
        yield from ((name, f"{name}={value!r}", DECORATOR_OPTIONS[name]) for name, value in KEYWORDS[unit].items())


def _strings(draft: Draft) -> Iterator[Completion]:
    call = draft.site.call
    if call is None:
        return
    if unit := draft.decorator_unit(call):
        yield from _decorator_strings(draft, call, unit)
        return
    op = as_op(draft.static(call.callee))
    if op and op.name == "tpl" and call.current == 0 and draft.kernel:
        for slot, calls in (draft.kernel.templates or {}).items():
            yield Completion(slot, "attribute", " | ".join(dict.fromkeys(filter(None, calls.values()))))
    for binding in _likely(draft):
        yield from (Completion(word, "member") for kind, word in _options(binding) if kind.strings)


def _decorator_strings(draft: Draft, call: Bracket, unit: Unit) -> Iterable[Completion]:
    inner = draft.site.brackets[-1]
    if call.keyword == "target":
        return [Completion(target, "member") for target in TARGETS]
    if call.keyword != "templates" or [bracket.opener for bracket in draft.site.brackets[-2:]] != ["{", "{"]:
        return []
    if ":" in inner.typed:
        return [_item(name, op) for name, op in OPS.items() if op.unit in (None, unit)]
    return [Completion(op_name(op), "constant") for op in (draft.kernel and draft.kernel.ops) or ()]


def _likely(draft: Draft) -> list[Binding]:
    """The forms that fit best, if the cursor stands directly in the call."""
    direct = draft.site.call is not None and draft.site.call is draft.site.brackets[-1]
    return [one for one in draft.bindings if one.misfits == draft.bindings[0].misfits] if direct else []


def _alternatives(binding: Binding) -> tuple[Kind, ...]:
    if binding.current is None:
        return ()
    kind = binding.current.kind
    return kind.kinds if isinstance(kind, OneOf) else (kind,)


def _kinds(draft: Draft) -> list[Kind]:
    return [kind for binding in _likely(draft) for kind in _alternatives(binding)]


def _options(binding: Binding, enum: object = None) -> list[tuple[Choice, str]]:
    """The words that the argument at the cursor may be, of one enum or of any."""
    kinds = [kind for kind in _alternatives(binding) if isinstance(kind, Choice) and enum in (None, kind.options)]
    return [(kind, word) for kind in kinds for word in kind.legal(binding.call)]


def _fitting_dtypes(draft: Draft) -> list[ScalarType]:
    bindings = [one for one in _likely(draft) if any(isinstance(kind, DType) for kind in _alternatives(one))]
    return [dtype for dtype in DTYPES.values() if any(binding.fit(dtype) == 0 for binding in bindings)]


def _item(name: str, value: object) -> Completion:
    if op := as_op(value):
        return Completion(name, "op", signature(op, op.forms[0]) if op.forms else "", op_summary(op), _OP)
    if isinstance(value, Procedure):
        detail = f"({', '.join(procedure_parameters(value).values())})"
        return Completion(name, "procedure", detail, summary_of(value), _OP)
    if isinstance(value, Enum):
        return Completion(name, "member", str(value.value), rank=_OTHER)
    return Completion(name, _kind(value), value_text(value), summary_of(value), _OTHER)


def _kind(value: object) -> CompletionKind:
    if value is tilelang_dsl or isinstance(value, Namespace):
        return "module"
    if isinstance(value, type):
        return "enum" if issubclass(value, Enum) else "type"
    if callable(value):
        return "procedure"
    return "type" if type(value).__module__.startswith("tilelang_dsl.") else "constant"
