"""Code completion, ranked by how well each item matches what is expected at the cursor."""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, IntEnum, auto
from functools import cache

from vpto_frontend.analysis import enable_advanced, is_available, members, op_of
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
from vpto_frontend.prelude import LIBRARY_NAMES, PTO, VALUES, is_language_value
from vpto_lsp.ide.model import Completion, CompletionKind, Completions, Cursor, TextEdit
from vpto_lsp.ide.state import Ide
from vpto_lsp.ide.support import display, option_docs
from vpto_lsp.ide.support.completion_context import CompletionContext, completion_context
from vpto_lsp.ide.support.cursor_context import Bracket
from vpto_lsp.ide.support.expected import Expectation, expectation_at, returns_value
from vpto_lsp.ide.support.name_resolution import is_predicate, member, member_names, name_qualifier
from vpto_lsp.ide.support.overloads import NO_SPAN, Relevance


class _Rank(IntEnum):
    """The sort order of items, best first. Items of equal rank keep the order in which they were generated."""

    EXACT_MATCH = auto()
    PREFERRED = auto()
    PREFERRED_IF_ADVANCED = auto()
    SIMILAR = auto()
    LOCAL = auto()
    OPTIONAL_KEYWORD = auto()
    OP = auto()
    OP_IF_ADVANCED = auto()
    OP_WITHOUT_VALUE = auto()
    OTHER = auto()


_RankedItems = Iterator[tuple[_Rank, Completion]]

_RANKS = {Relevance.EXACT: _Rank.EXACT_MATCH, Relevance.SIMILAR: _Rank.SIMILAR}
# Ops that also construct types, and so are valid in annotations.
_TYPE_CONSTRUCTORS = ("Tile", "ptr", "vreg", "vector")
# Matches a statement up to where it declares a loop variable or a scope's capture.
_NEW_VARIABLE = re.compile(r"for\s+\w*|with\s.*\bas\s[\w\s,(]*", re.DOTALL)


def complete(ide: Ide, cursor: Cursor) -> Completions | None:
    context = completion_context(ide, cursor)
    if context is None or context.syntax.word is None:
        return None
    expected = expectation_at(context)
    if context.syntax.in_string:
        ranked: _RankedItems = ((_Rank.PREFERRED, item) for item in _strings(context, expected))
    elif context.syntax.receiver is not None:
        ranked = _members(context, expected, context.syntax.receiver)
    else:
        ranked = _names(context, expected)
    best: dict[str, Completion] = {}
    for _, item in sorted(ranked, key=lambda pair: pair[0]):
        best.setdefault(item.label, item)
    return Completions(context.syntax.word, list(best.values())) if best else None


def _members(context: CompletionContext, expected: Expectation, receiver: str) -> _RankedItems:
    owner = context.resolve(receiver)
    if owner is PTO:
        yield from _library(context, expected)
    elif names := member_names(owner):
        legal = [value for value in expected.values if type(value) is owner]
        for name, value in ((name, member(owner, name)) for name in names if not name.startswith("_")):
            if not legal or value in legal:
                yield _global_item(name, value, expected)
    else:
        yield from _attributes(context, expected, receiver)


def _attributes(context: CompletionContext, expected: Expectation, receiver: str) -> _RankedItems:
    names = sorted(members(context.operand(receiver)))
    operands = context.evaluate(f"{receiver}.{name}" for name in names if name not in METHODS)
    for name in names:
        if name in METHODS:
            additional_edits = _enable_advanced(context) if METHODS[name].advanced else ()
            yield _Rank.OP, _item(name, METHODS[name])._replace(additional_edits=additional_edits)
        else:
            operand = operands.get(f"{receiver}.{name}", UNKNOWN)
            rank = _RANKS.get(expected.relevance(operand), _Rank.OP)
            yield rank, Completion(name, "attribute", display.declaration("", operand))


def _library(context: CompletionContext, expected: Expectation) -> _RankedItems:
    if context.in_decorator and not context.syntax.brackets:
        for name in (*DECORATORS.values(), "inline_proc"):
            yield _Rank.PREFERRED, _item(name, member(PTO, name))
        return
    enums = {type(value) for value in expected.values if isinstance(value, Enum)}
    enable = _enable_advanced(context)
    for item, value in _library_items():
        if not isinstance(value, Op):
            if context.in_decorator or context.function is None or not is_predicate(value):
                matches = value in enums or expected.relevance(value) is Relevance.EXACT
                yield _Rank.EXACT_MATCH if matches else _Rank.OTHER, item
        elif not context.in_body:
            if value.name in _TYPE_CONSTRUCTORS or (value.name in VALUES and not context.in_header):
                yield _Rank.EXACT_MATCH if expected.prefers_op(value) else _Rank.OTHER, item
        elif context.unit is None or is_available(value, context.unit):
            if value.advanced and enable:
                item = item._replace(additional_edits=enable)
            yield _op_rank(value, expected, makes_advanced=bool(item.additional_edits)), item
    if context.function is None and not context.in_decorator:
        yield from ((_Rank.OTHER, _item(name, member(PTO, name))) for name in sorted(LIBRARY_NAMES))


def _op_rank(op: Op, expected: Expectation, *, makes_advanced: bool) -> _Rank:
    if expected.prefers_op(op):
        return _Rank.PREFERRED_IF_ADVANCED if makes_advanced else _Rank.PREFERRED
    if not returns_value(op):
        return _Rank.OP_WITHOUT_VALUE
    return _Rank.OP_IF_ADVANCED if makes_advanced else _Rank.OP


@cache
def _library_items() -> list[tuple[Completion, object]]:
    """Return an item for each member of `pto`, with its value, or with its definition if it is an op."""
    values = {name: member(PTO, name) for name in sorted(member_names(PTO))}
    return [(_item(name, value), op_of(value) or value) for name, value in values.items()]


@cache
def _shortest_alias(enum: type) -> str:
    """Return the enum's shortest name, such as `PAT` for `MaskPattern`."""
    return min((item.label for item, value in _library_items() if value is enum), key=lambda name: (len(name), name))


def _enable_advanced(context: CompletionContext) -> tuple[TextEdit, ...]:
    """Return the edits that add `advanced=True` to a vector kernel that lacks it."""
    if not (context.kernel and context.kernel.unit == "vector" and context.kernel.advanced is False):
        return ()
    fixes = enable_advanced(context.kernel.source)
    located = [(context.ide.locate(edit.span), edit.text) for fix in fixes for edit in fix.edits]
    return tuple(TextEdit(location, text) for location, text in located if location)


def _names(context: CompletionContext, expected: Expectation) -> _RankedItems:
    if _is_declaring_name(context):
        return
    if (call := context.syntax.direct_call) and call.keyword is None:
        yield from _keywords(context, call)
    for name, operand in context.visible_locals().items():
        rank = _RANKS.get(expected.relevance(operand), _Rank.LOCAL)
        yield rank, Completion(name, "variable", display.declaration("", operand))
        type_ = operand.type if isinstance(operand, Value) else None
        if isinstance(type_, TileType) and type_.element_dtype in expected.values:
            detail = display.value_text(type_.element_dtype)
            yield _Rank.PREFERRED, Completion(f"{name}.element_type", "attribute", detail)
    yield from ((_Rank.PREFERRED, item) for item in _expected_values(expected, context.namespace))
    for name in sorted(context.namespace.names()):
        value = context.namespace.lookup(name)
        if not (name.startswith("__") or isinstance(value, Absent | KernelDefinition)):
            yield _global_item(name, value, expected)


def _is_declaring_name(context: CompletionContext) -> bool:
    brackets = context.syntax.brackets
    if context.in_header:
        return not brackets or not {":", "="} & set(brackets[0].typed)
    return bool(_NEW_VARIABLE.fullmatch(context.syntax.statement))


def _expected_values(expected: Expectation, namespace: Namespace) -> Iterator[Completion]:
    """Yield the legal values at the cursor, qualified as this file would write them."""
    qualify = name_qualifier(namespace)
    for value in expected.values:
        if isinstance(value, Enum):
            yield _item(f"{qualify(type(value), _shortest_alias(type(value)))}.{value.name}", value)
        elif isinstance(value, ScalarType):
            yield Completion(qualify(value, value.name), "type")
        else:
            yield Completion(str(value), "constant")
    yield from (_string_item(f'"{word}"', topic, word) for word, topic in expected.plain_strings.items())


def _string_item(label: str, topic: str, word: str) -> Completion:
    summary, diagram = option_docs.of_word(topic, word)
    return Completion(label, "member", summary=summary, diagram=diagram)


def _keywords(context: CompletionContext, call: Bracket) -> _RankedItems:
    """Yield the unused keywords. They rank first once the call needs no more positional arguments."""
    used = {argument.keyword for index, argument in enumerate(call.arguments) if index != call.current}
    suffix = "" if call.arguments[call.current].keyword else "="
    offered = [
        Completion(name + suffix, "keyword", declared, doc)
        for name, declared, doc in _keyword_parameters(context, call)
        if name not in used
    ]
    if candidates := context.best_candidates:
        keywords_first = any(one.current is None or one.current.default is not MISSING for one in candidates)
    else:
        keywords_first = context.in_decorator or any(used)
    return ((_Rank.PREFERRED if keywords_first else _Rank.OPTIONAL_KEYWORD, item) for item in offered)


def _keyword_parameters(context: CompletionContext, call: Bracket) -> Iterator[tuple[str, str, str]]:
    """Yield the name, declaration and documentation of each parameter that is worth passing by keyword."""
    for candidate in context.best_candidates:
        for param in candidate.params:
            unusable = isinstance(param.constraint, EnumOption) and not param.constraint.valid_words(candidate.call)
            optional = param.keyword_only or param.default is not MISSING
            if optional and param.name not in candidate.filled and not unusable:
                yield param.name, parameter_text(param, candidate.call), param.doc
    if isinstance(callee := context.resolve(call.callee), Procedure):
        by_position = sum(argument.keyword is None for argument in call.arguments[: call.current])
        yield from ((name, text, "") for name, text in list(display.procedure_parameters(callee).items())[by_position:])
    elif unit := context.decorated_unit(call):
        for name, value in KEYWORDS[unit].items():
            yield name, f"{name}={value!r}", display.DECORATOR_OPTIONS[name]


def _strings(context: CompletionContext, expected: Expectation) -> Iterable[Completion]:
    call = context.syntax.call
    if call and (unit := context.decorated_unit(call)):
        return _decorator_strings(context, call, unit)
    if call and call.current == 0 and context.kernel and op_of(context.resolve(call.callee)) is OPS["tpl"]:
        return [
            Completion(slot, "attribute", " | ".join(dict.fromkeys(filter(None, calls.values()))))
            for slot, calls in (context.kernel.templates or {}).items()
        ]
    return [_string_item(word, topic, word) for word, topic in expected.strings.items()]


def _decorator_strings(context: CompletionContext, call: Bracket, unit: Unit) -> Iterable[Completion]:
    if call.keyword == "target":
        return [Completion(target, "member") for target in TARGETS]
    if call.keyword != "templates" or [bracket.opener for bracket in context.syntax.brackets[-2:]] != ["{", "{"]:
        return []
    if ":" in context.syntax.brackets[-1].typed:
        return [item for item, op in _library_items() if isinstance(op, Op) and _fits_slot(op, unit)]
    return [Completion(op_name(op), "constant") for op in (context.kernel and context.kernel.ops) or ()]


def _fits_slot(op: Op, unit: Unit) -> bool:
    return op.unit != "mixed" and (unit == "mixed" or op.unit in (None, unit))


def _global_item(name: str, value: object, expected: Expectation) -> tuple[_Rank, Completion]:
    operand = literal(value, NO_SPAN) if isinstance(value, int | float) else value
    usual = _Rank.OP if isinstance(value, Procedure | Op) else _Rank.OTHER
    return _Rank.EXACT_MATCH if expected.relevance(operand) is Relevance.EXACT else usual, _item(name, value)


def _item(name: str, value: object) -> Completion:
    if op := op_of(value):
        return Completion(name, "op", signature(op, op.overloads[0]) if op.overloads else "", display.op_summary(op))
    if isinstance(value, Procedure):
        parameters = ", ".join(display.procedure_parameters(value).values())
        return Completion(name, "procedure", f"({parameters})", display.summary_of(value))
    if isinstance(value, Enum):
        summary, diagram = option_docs.of_member(value)
        return Completion(name, "member", str(value.value), summary, diagram=diagram)
    return Completion(name, _kind(value), display.value_text(value), display.summary_of(value))


def _kind(value: object) -> CompletionKind:
    if value is PTO or isinstance(value, Namespace):
        return "module"
    if isinstance(value, type):
        return "enum" if issubclass(value, Enum) else "type"
    if callable(value):
        return "procedure"
    return "type" if is_language_value(value) else "constant"
