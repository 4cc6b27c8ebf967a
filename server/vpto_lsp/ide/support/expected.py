"""What is expected at the cursor, inferred from the op table and the preceding text. It ranks completions."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum
from typing import NamedTuple

import tilelang_dsl
from vpto_frontend.analysis import op_of
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.hir import Operand, scalar_type
from vpto_frontend.language import DTYPES, INDEX, ScalarType
from vpto_frontend.ops import OPS, Bool, BoolOption, DType, EnumOption, Group, OneOf, Op, OperandConstraint
from vpto_lsp.ide.support.completion_context import CompletionContext
from vpto_lsp.ide.support.name_resolution import is_predicate
from vpto_lsp.ide.support.overloads import OverloadCandidate, Relevance

# These match the statement up to the cursor, which may end in a partly typed dotted name.
_COMPARISON = re.compile(r"(?<![\w.])([\w.]+)\s*[=!]=\s*[\w.]*\Z")
_NEW_STATEMENT = re.compile(r"[\w.]*")
_AFTER_KEYWORD = re.compile(r"(with|if|elif|for)(?:\s+\w+\s+in)?\s+[\w.]*")
_OPS_AFTER = {
    "for": ("static_range",),
    "with": ("section", "vecscope", "strict_vecscope"),
    "if": ("constexpr",),
    "elif": ("constexpr",),
}

_PARAMETER_TYPES = ("Tile", "TensorView", "PartitionTensorView", "ptr")
_DTYPE_PATTERNS = ("AnyFloat", "AnyInt", "AnyType", "AnyMask", "TypeVar")


def returns_value(op: Op) -> bool:
    return op is OPS["tpl"] or any(overload.returns or overload.evaluate for overload in op.overloads)


class Expectation(NamedTuple):
    relevance: Callable[[Operand], Relevance] = lambda _operand: Relevance.NONE
    # The legal enum members, element types and bools.
    values: Sequence[Enum | ScalarType | bool] = ()
    # The legal strings, and those among them that have no enum member. Each maps to the topic of its meaning.
    strings: Mapping[str, str] = {}
    plain_strings: Mapping[str, str] = {}
    # Whether a call of the op is a likely thing to write here.
    prefers_op: Callable[[Op], bool] = lambda _op: False


def expectation_at(context: CompletionContext) -> Expectation:
    brackets, statement = context.syntax.brackets, context.syntax.statement
    if context.in_decorator:
        return _for_decorator_option(brackets[0].keyword if brackets else None)
    if context.in_header:
        return _dtype_or_named(_PARAMETER_TYPES)
    if comparison := _COMPARISON.search(statement[-200:]):
        return _for_comparison(context.evaluate([comparison[1]]).get(comparison[1], UNKNOWN))
    if candidates := context.best_candidates or list(_tuple_members(context)):
        return _for_argument(candidates)
    if brackets and brackets[-1].callee and (brackets[-1].opener == "[" or brackets[-1].callee.endswith("range")):
        return _matching(lambda operand: scalar_type(operand) is INDEX)
    if keyword := _AFTER_KEYWORD.fullmatch(statement):
        return Expectation(prefers_op=lambda op: op.name in _OPS_AFTER[keyword[1]])
    if _NEW_STATEMENT.fullmatch(statement):
        headers = (*_OPS_AFTER["with"], *_OPS_AFTER["for"])
        return Expectation(prefers_op=lambda op: not returns_value(op) and op.name not in headers)
    return Expectation()


def _alternatives(constraint: OperandConstraint) -> Sequence[OperandConstraint]:
    return constraint.alternatives if isinstance(constraint, OneOf) else (constraint,)


def _tuple_members(context: CompletionContext) -> Iterator[OverloadCandidate]:
    """If the cursor is in a tuple argument, yield the overloads with its member in place of the parameter."""
    brackets = context.syntax.brackets
    if len(brackets) < 2 or brackets[-2] is not context.syntax.call or brackets[-1].callee:
        return
    at = brackets[-1].current
    for candidate in context.candidates:
        if param := candidate.current:
            for group in _alternatives(param.constraint):
                if isinstance(group, Group) and at < len(group.members):
                    yield candidate._replace(current=param._replace(constraint=list(group.members.values())[at]))


def _matching(is_match: Callable[[Operand], bool]) -> Expectation:
    return Expectation(lambda operand: Relevance.EXACT if is_match(operand) else Relevance.NONE)


def _for_decorator_option(keyword: str | None) -> Expectation:
    if keyword == "dtypes":
        return _dtype_or_named(_DTYPE_PATTERNS)
    if keyword == "constraints":
        return _matching(is_predicate)
    return Expectation(values=(True, False) if keyword in ("advanced", "verify") else ())


def _dtype_or_named(names: Sequence[str]) -> Expectation:
    named = [getattr(tilelang_dsl, name) for name in names]
    expectation = _matching(lambda value: isinstance(value, ScalarType) or any(value is one for one in named))
    return expectation._replace(prefers_op=lambda op: any(op is op_of(one) for one in named))


def _for_comparison(other: Operand) -> Expectation:
    if other is UNKNOWN or not isinstance(other, Enum | ScalarType):
        return Expectation()
    values = list(type(other)) if isinstance(other, Enum) else list(DTYPES.values())
    return _matching(lambda operand: type(operand) is type(other))._replace(values=values)


def _for_argument(candidates: Sequence[OverloadCandidate]) -> Expectation:
    values: list[Enum | ScalarType | bool] = []
    strings: dict[str, str] = {}
    plain_strings: dict[str, str] = {}
    constraint_types: set[type[OperandConstraint]] = set()
    for candidate in candidates:
        if candidate.current is None:
            continue
        for constraint in _alternatives(candidate.current.constraint):
            constraint_types.add(type(constraint))
            if isinstance(constraint, EnumOption):
                legal = constraint.valid_words(candidate.call)
                members = {member.value: member for member in constraint.options or ()}
                values += [members[string] for string in legal if string in members]
                strings |= dict.fromkeys(legal if constraint.strings else (), constraint.topic)
                plain_strings |= {string: constraint.topic for string in legal if string not in members}
            elif isinstance(constraint, DType):
                values += [dtype for dtype in DTYPES.values() if candidate.relevance(dtype) is Relevance.EXACT]
            elif isinstance(constraint, BoolOption | Bool):
                values += (True, False)

    def returns_expected_type(op: Op) -> bool:
        return any(type(one.returns[0]) in constraint_types for one in op.overloads if len(one.returns) == 1)

    def relevance(operand: Operand) -> Relevance:
        return min(one.relevance(operand) for one in candidates)

    return Expectation(relevance, values, strings, plain_strings, returns_expected_type)
