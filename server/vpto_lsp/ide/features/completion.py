"""Completion. What fits the place at the cursor comes first."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from enum import Enum, IntEnum, auto
from functools import cache

from vpto_frontend.analysis import enable_advanced, members, op_of
from vpto_frontend.decorators import KEYWORDS
from vpto_frontend.definitions import (
    DECORATORS,
    MISSING,
    TARGETS,
    UNKNOWN,
    Absent,
    KernelDefinition,
    Namespace,
    Procedure,
    Unit,
    op_name,
)
from vpto_frontend.hir import TileType, Value, literal
from vpto_frontend.language import ScalarType
from vpto_frontend.ops import METHODS, OPS, EnumOption, Op, parameter_text, signature
from vpto_frontend.prelude import PTO, is_language_value
from vpto_lsp.ide.model import Completion, CompletionKind, Completions, Cursor, TextEdit
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support.completion_context import Draft, draft_at
from vpto_lsp.ide.support.cursor_context import Bracket
from vpto_lsp.ide.support.display import (
    DECORATOR_OPTIONS,
    declaration,
    op_summary,
    procedure_parameters,
    summary_of,
    value_text,
)
from vpto_lsp.ide.support.expected import Expectation, expectation_at, gives_value
from vpto_lsp.ide.support.name_resolution import is_predicate, member, member_names, spelling
from vpto_lsp.ide.support.overloads import NOWHERE, Fit


class _Rank(IntEnum):
    """Offers of one rank stay in the order in which they were made."""

    FITTING = auto()
    WANTED = auto()
    WANTED_IF_ADVANCED = auto()
    SIMILAR = auto()
    LOCAL = auto()
    LATER_KEYWORD = auto()
    OP = auto()
    OP_IF_ADVANCED = auto()
    OP_WITHOUT_VALUE = auto()
    OTHER = auto()


_Offers = Iterator[tuple[_Rank, Completion]]

_BY_FIT = {Fit.RIGHT: _Rank.FITTING, Fit.SIMILAR: _Rank.SIMILAR}
# Ops that also make types, for a parameter or a decorator.
_TYPE_MAKERS = ("Tile", "ptr", "vreg", "vector")
# A statement up to where the author names a loop's variable or a scope's capture.
_NEW_VARIABLE = re.compile(r"for\s+\w*|with\s.*\bas\s[\w\s,(]*", re.DOTALL)


def complete(ide: Ide, cursor: Cursor) -> Completions | None:
    draft = draft_at(ide, cursor)
    if draft is None:
        return None
    expected = expectation_at(draft)
    if draft.site.in_string:
        offers: _Offers = ((_Rank.WANTED, item) for item in _strings(draft, expected))
    elif draft.site.receiver is not None:
        offers = _members(draft, expected, draft.site.receiver)
    else:
        offers = _names(draft, expected)
    best: dict[str, Completion] = {}
    for _, item in sorted(offers, key=lambda offer: offer[0]):
        best.setdefault(item.label, item)
    return Completions(draft.site.word, list(best.values())) if best else None


def _members(draft: Draft, expected: Expectation, receiver: str) -> _Offers:
    owner = draft.static(receiver)
    if owner is PTO:
        yield from _library(draft, expected)
    elif names := member_names(owner):
        legal = [value for value in expected.values if type(value) is owner]
        for name, value in ((name, member(owner, name)) for name in names if not name.startswith("_")):
            if not legal or value in legal:
                yield _outer(name, value, expected)
    else:
        yield from _attributes(draft, expected, receiver)


def _attributes(draft: Draft, expected: Expectation, receiver: str) -> _Offers:
    names = sorted(members(draft.operand(receiver)))
    operands = draft.probe(f"{receiver}.{name}" for name in names if name not in METHODS)
    for name in names:
        if name in METHODS:
            also = _enable_advanced(draft) if METHODS[name].advanced else ()
            yield _Rank.OP, _item(name, METHODS[name])._replace(also=also)
        else:
            operand = operands.get(f"{receiver}.{name}", UNKNOWN)
            yield _BY_FIT.get(expected.fit(operand), _Rank.OP), Completion(name, "attribute", declaration("", operand))


def _library(draft: Draft, expected: Expectation) -> _Offers:
    if draft.in_decorator and not draft.site.brackets:
        for name in (*DECORATORS.values(), "inline_proc"):
            yield _Rank.WANTED, _item(name, member(PTO, name))
        return
    enums = {type(value) for value in expected.values if isinstance(value, Enum)}
    enable = _enable_advanced(draft)
    for item, value in _library_items():
        if not isinstance(value, Op):
            if draft.in_decorator or not is_predicate(value):
                fits = value in enums or expected.fit(value) is Fit.RIGHT
                yield _Rank.FITTING if fits else _Rank.OTHER, item
        elif not draft.in_body:
            if value.name in _TYPE_MAKERS:
                yield _Rank.FITTING if expected.wants(value) else _Rank.OTHER, item
        elif draft.kernel is None or value.unit in (None, draft.kernel.unit):
            also = enable if value.advanced else ()
            yield _op_rank(value, expected, makes_advanced=bool(also)), item._replace(also=also) if also else item


def _op_rank(op: Op, expected: Expectation, *, makes_advanced: bool) -> _Rank:
    if expected.wants(op):
        return _Rank.WANTED_IF_ADVANCED if makes_advanced else _Rank.WANTED
    if not gives_value(op):
        return _Rank.OP_WITHOUT_VALUE
    return _Rank.OP_IF_ADVANCED if makes_advanced else _Rank.OP


@cache
def _library_items() -> list[tuple[Completion, object]]:
    """Each with its value, or with its record if it is an op."""
    values = {name: member(PTO, name) for name in sorted(member_names(PTO))}
    return [(_item(name, value), op_of(value) or value) for name, value in values.items()]


@cache
def _usual_name(enum: type) -> str:
    """`PAT` for `MaskPattern`."""
    return min((item.label for item, value in _library_items() if value is enum), key=lambda name: (len(name), name))


def _enable_advanced(draft: Draft) -> tuple[TextEdit, ...]:
    """The edit that makes a vector kernel advanced, if it is not yet."""
    if not (draft.kernel and draft.kernel.unit == "vector" and draft.kernel.advanced is False):
        return ()
    fixes = enable_advanced(draft.kernel.source)
    located = [(draft.ide.locate(edit.span), edit.text) for fix in fixes for edit in fix.edits]
    return tuple(TextEdit(location, text) for location, text in located if location)


def _names(draft: Draft, expected: Expectation) -> _Offers:
    if _makes_up_name(draft):
        return
    if (call := draft.site.direct_call) and call.keyword is None:
        yield from _keywords(draft, call)
    for name, operand in draft.visible_locals().items():
        yield _BY_FIT.get(expected.fit(operand), _Rank.LOCAL), Completion(name, "variable", declaration("", operand))
        type_ = operand.type if isinstance(operand, Value) else None
        if isinstance(type_, TileType) and type_.element_dtype in expected.values:
            yield _Rank.WANTED, Completion(f"{name}.element_type", "attribute", value_text(type_.element_dtype))
    yield from ((_Rank.WANTED, item) for item in _spelt_out(expected, draft.namespace))
    for name in sorted(draft.namespace.names()):
        value = draft.namespace.lookup(name)
        if not (name.startswith("__") or isinstance(value, Absent | KernelDefinition)):
            yield _outer(name, value, expected)


def _makes_up_name(draft: Draft) -> bool:
    brackets = draft.site.brackets
    if draft.in_header:
        return not brackets or not {":", "="} & set(brackets[0].typed)
    return bool(_NEW_VARIABLE.fullmatch(draft.site.statement))


def _spelt_out(expected: Expectation, namespace: Namespace) -> Iterator[Completion]:
    """The values that the place takes, as this file would write them."""
    spell = spelling(namespace)
    for value in expected.values:
        if isinstance(value, Enum):
            yield _item(f"{spell(type(value), _usual_name(type(value)))}.{value.name}", value)
        elif isinstance(value, ScalarType):
            yield Completion(spell(value, value.name), "type")
        else:
            yield Completion(str(value), "constant")
    yield from (Completion(f'"{word}"', "member") for word in expected.bare_words)


def _keywords(draft: Draft, call: Bracket) -> _Offers:
    """They come first once the call needs no more arguments by position."""
    used = {argument.keyword for index, argument in enumerate(call.arguments) if index != call.current}
    suffix = "" if call.arguments[call.current].keyword else "="
    offered = [
        Completion(name + suffix, "keyword", declared, expr_info)
        for name, declared, expr_info in _named(draft, call)
        if name not in used
    ]
    if bindings := draft.likely_bindings:
        is_due = any(one.current is None or one.current.default is not MISSING for one in bindings)
    else:
        is_due = draft.in_decorator or any(used)
    return ((_Rank.WANTED if is_due else _Rank.LATER_KEYWORD, item) for item in offered)


def _named(draft: Draft, call: Bracket) -> Iterator[tuple[str, str, str]]:
    """The name, the declaration and the meaning of each parameter that is worth giving by keyword."""
    for binding in draft.likely_bindings:
        for param in binding.params:
            unusable = isinstance(param.constraint, EnumOption) and not param.constraint.legal(binding.call)
            optional = param.keyword_only or param.default is not MISSING
            if optional and param.name not in binding.filled and not unusable:
                yield param.name, parameter_text(param, binding.call), param.doc
    if isinstance(callee := draft.static(call.callee), Procedure):
        by_position = sum(argument.keyword is None for argument in call.arguments[: call.current])
        yield from ((name, text, "") for name, text in list(procedure_parameters(callee).items())[by_position:])
    elif unit := draft.decorator_unit(call):
        yield from ((name, f"{name}={value!r}", DECORATOR_OPTIONS[name]) for name, value in KEYWORDS[unit].items())


def _strings(draft: Draft, expected: Expectation) -> Iterable[Completion]:
    call = draft.site.call
    if call and (unit := draft.decorator_unit(call)):
        return _decorator_strings(draft, call, unit)
    if call and call.current == 0 and draft.kernel and op_of(draft.static(call.callee)) is OPS["tpl"]:
        return [
            Completion(slot, "attribute", " | ".join(dict.fromkeys(filter(None, calls.values()))))
            for slot, calls in (draft.kernel.templates or {}).items()
        ]
    return [Completion(word, "member") for word in expected.words]


def _decorator_strings(draft: Draft, call: Bracket, unit: Unit) -> Iterable[Completion]:
    if call.keyword == "target":
        return [Completion(target, "member") for target in TARGETS]
    if call.keyword != "templates" or [bracket.opener for bracket in draft.site.brackets[-2:]] != ["{", "{"]:
        return []
    if ":" in draft.site.brackets[-1].typed:
        return [item for item, op in _library_items() if isinstance(op, Op) and op.unit in (None, unit)]
    return [Completion(op_name(op), "constant") for op in (draft.kernel and draft.kernel.ops) or ()]


def _outer(name: str, value: object, expected: Expectation) -> tuple[_Rank, Completion]:
    """Something of a module, or of an enum."""
    operand = literal(value, NOWHERE) if isinstance(value, int | float) else value
    usual = _Rank.OP if isinstance(value, Procedure | Op) else _Rank.OTHER
    return _Rank.FITTING if expected.fit(operand) is Fit.RIGHT else usual, _item(name, value)


def _item(name: str, value: object) -> Completion:
    if op := op_of(value):
        return Completion(name, "op", signature(op, op.overloads[0]) if op.overloads else "", op_summary(op))
    if isinstance(value, Procedure):
        return Completion(name, "procedure", f"({', '.join(procedure_parameters(value).values())})", summary_of(value))
    if isinstance(value, Enum):
        return Completion(name, "member", str(value.value))
    return Completion(name, _kind(value), value_text(value), summary_of(value))


def _kind(value: object) -> CompletionKind:
    if value is PTO or isinstance(value, Namespace):
        return "module"
    if isinstance(value, type):
        return "enum" if issubclass(value, Enum) else "type"
    if callable(value):
        return "procedure"
    return "type" if is_language_value(value) else "constant"
