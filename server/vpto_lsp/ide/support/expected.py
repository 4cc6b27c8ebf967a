"""What the place at the cursor takes, as far as the op table and the text before it tell."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from enum import Enum
from typing import NamedTuple

import tilelang_dsl
from vpto_frontend.analysis import op_of
from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.hir import Operand, scalar_type
from vpto_frontend.language import DTYPES, INDEX, ScalarType
from vpto_frontend.ops import OPS, Bool, BoolOption, DType, EnumOption, OneOf, Op, OperandConstraint
from vpto_lsp.ide.support.completion_context import Draft
from vpto_lsp.ide.support.name_resolution import is_predicate
from vpto_lsp.ide.support.overloads import Binding, Fit

# Each is the statement up to the dotted name at the cursor.
_COMPARISON = re.compile(r"(?<![\w.])([\w.]+)\s*[=!]=\s*[\w.]*\Z")
_NEW_STATEMENT = re.compile(r"[\w.]*")
_AFTER_KEYWORD = re.compile(r"(with|if|elif)\s+[\w.]*")
_OPS_AFTER = {"with": ("vecscope", "strict_vecscope"), "if": ("constexpr",), "elif": ("constexpr",)}

_PARAMETER_TYPES = ("Tile", "TensorView", "PartitionTensorView", "ptr")
_DTYPE_PATTERNS = ("AnyFloat", "AnyInt", "AnyType", "AnyMask", "TypeVar")


def gives_value(op: Op) -> bool:
    return op is OPS["tpl"] or any(overload.returns or overload.evaluate for overload in op.overloads)


class Expectation(NamedTuple):
    fit: Callable[[Operand], Fit] = lambda _operand: Fit.NONE
    # The enum members, element types and bools that it may be.
    values: Sequence[Enum | ScalarType | bool] = ()
    # The strings that it may be, and those of them that no enum member stands for.
    words: Sequence[str] = ()
    bare_words: Sequence[str] = ()
    # Whether a call of this op is just what belongs here.
    wants: Callable[[Op], bool] = lambda _op: False


def expectation_at(draft: Draft) -> Expectation:
    brackets, statement = draft.site.brackets, draft.site.statement
    if draft.in_decorator:
        return _option(brackets[0].keyword if brackets else None)
    if draft.in_header:
        return _dtype_or(_PARAMETER_TYPES)
    if comparison := _COMPARISON.search(statement[-200:]):
        return _like(draft.probe([comparison[1]]).get(comparison[1], UNKNOWN))
    if bindings := draft.likely_bindings:
        return _argument(bindings)
    if brackets and brackets[-1].callee and (brackets[-1].opener == "[" or brackets[-1].callee == "range"):
        return Expectation(_fit_as_index)
    if keyword := _AFTER_KEYWORD.fullmatch(statement):
        return Expectation(wants=lambda op: op.name in _OPS_AFTER[keyword[1]])
    if _NEW_STATEMENT.fullmatch(statement):
        return Expectation(wants=lambda op: not gives_value(op) and op.name not in _OPS_AFTER["with"])
    return Expectation()


def _option(keyword: str | None) -> Expectation:
    """Of a decorator."""
    if keyword == "dtypes":
        return _dtype_or(_DTYPE_PATTERNS)
    if keyword == "constraints":
        return Expectation(lambda value: Fit.RIGHT if is_predicate(value) else Fit.NONE)
    return Expectation(values=(True, False) if keyword in ("advanced", "verify") else ())


def _dtype_or(names: Sequence[str]) -> Expectation:
    named = [getattr(tilelang_dsl, name) for name in names]

    def fit(value: object) -> Fit:
        return Fit.RIGHT if isinstance(value, ScalarType) or any(value is one for one in named) else Fit.NONE

    return Expectation(fit, wants=lambda op: any(op is op_of(one) for one in named))


def _like(other: Operand) -> Expectation:
    """The second side of a comparison."""
    if not isinstance(other, Enum | ScalarType):
        return Expectation()
    values = list(type(other)) if isinstance(other, Enum) else list(DTYPES.values())
    return Expectation(lambda operand: Fit.RIGHT if type(operand) is type(other) else Fit.NONE, values)


def _fit_as_index(operand: Operand) -> Fit:
    return Fit.RIGHT if scalar_type(operand) is INDEX else Fit.NONE


def _argument(bindings: Sequence[Binding]) -> Expectation:
    values: list[Enum | ScalarType | bool] = []
    words: list[str] = []
    bare_words: list[str] = []
    sorts: set[type[OperandConstraint]] = set()
    for binding in bindings:
        for kind in _alternatives(binding):
            sorts.add(type(kind))
            if isinstance(kind, EnumOption):
                legal, members = kind.legal(binding.call), {member.value: member for member in kind.options or ()}
                values += [members[word] for word in legal if word in members]
                words += legal if kind.strings else ()
                bare_words += [word for word in legal if word not in members]
            elif isinstance(kind, DType):
                values += [dtype for dtype in DTYPES.values() if binding.fit(dtype) is Fit.RIGHT]
            elif isinstance(kind, BoolOption | Bool):
                values += (True, False)

    def gives_it(op: Op) -> bool:
        return any(type(overload.returns[0]) in sorts for overload in op.overloads if len(overload.returns) == 1)

    return Expectation(lambda operand: min(one.fit(operand) for one in bindings), values, words, bare_words, gives_it)


def _alternatives(binding: Binding) -> tuple[OperandConstraint, ...]:
    if binding.current is None:
        return ()
    kind = binding.current.constraint
    return kind.kinds if isinstance(kind, OneOf) else (kind,)
