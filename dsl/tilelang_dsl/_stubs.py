"""Writes `__init__.pyi` from the op table: `python -m tilelang_dsl._stubs`, and then `ruff format`."""

from __future__ import annotations

import inspect
import textwrap
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import tilelang_dsl
from tilelang_dsl._exports import EXPORTS
from vpto_frontend.definitions import MISSING
from vpto_frontend.language import INDEX, AlignType, MaskType, ScalarType, WildcardType
from vpto_frontend.ops import OPS, Op, OperandConstraint, Overload, Param, memory, options, registers, scalars
from vpto_frontend.prelude import PREDICATES, VALUES

STUB = Path(__file__).with_name("__init__.pyi")

_HEAD = """\
# Generated from the op table by `python -m tilelang_dsl._stubs`.
# mypy: disable-error-code="overload-overlap, overload-cannot-match"
# pyright: reportOverlappingOverload=false
# ruff: noqa: I001, N802, RUF022
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, overload

from tilelang_dsl import _values as _v
from tilelang_dsl._decorators import PyFunction, Templates
"""
# These may stand as annotations, so each is a class to a type checker.
_CLASSES = {ScalarType: "Scalar", WildcardType: "AnyScalar", MaskType: "Mask", AlignType: "Align"}
# These have more attributes in a kernel than their real classes do.
_RESTATED = ("TensorView", "PartitionTensorView", "PadValue")
# What the calls give whose records name no result.
_RESULTS = {"tpl": "Any", "vecscope": "AbstractContextManager[None]", "strict_vecscope": "AbstractContextManager[Any]"}


def _union(*types: str) -> str:
    return " | ".join(dict.fromkeys(types))


def _choice(kind: options.EnumOption) -> str:
    if kind.options is not None:
        return _union(kind.options.__name__, *["str"] * kind.strings)
    # A word that is kept in a variable is a plain `str` to most checkers.
    return "str"


def _group(kind: scalars.Group) -> str:
    members = [_argument(member) for member in kind.members.values()]
    return _union(*(f"tuple[{', '.join(members[:length])}]" for length in kind.lengths), "list[Any]")


def _static(kind: options.Static) -> str:
    return _union(*(cls.__name__.replace("NoneType", "None") for cls in kind.classes))


# By the nearest base of a kind: the type of an argument, and of a result.
_Spelling = str | Callable[[Any], str]
_KINDS: dict[type[OperandConstraint], tuple[_Spelling, _Spelling]] = {
    OperandConstraint: ("Any", "Any"),
    registers.Vec: ("_v.Vector", "_v.Vector"),
    registers.Mask: ("_v.Mask", "_v.Mask"),
    registers.Align: ("_v.Align", "_v.Align"),
    memory.Pointer: ("_v.Pointer", "_v.Pointer"),
    memory.Buffer: ("_v.Pointer | Tile", "Any"),
    memory.Slice: ("_v.TileSlice", "Any"),
    memory.Start: ("_v.Pointer | Tile | _v.TileSlice", "Any"),
    scalars.Scalar: ("_v.Number", "_v.Scalar"),
    scalars.Integer: ("_v.Index", lambda kind: "int" if kind.dtype is INDEX else "_v.Scalar"),
    scalars.Bool: ("bool | _v.Scalar", "Any"),
    scalars.Group: (_group, "Any"),
    scalars.Repeated: (lambda kind: f"Sequence[{_group(kind.group)}] | {_group(kind.group)}", "Any"),
    scalars.OneOf: (lambda kind: _union(*map(_argument, kind.kinds)), "Any"),
    scalars.Shape: ("Sequence[_v.Index]", "Any"),
    options.EnumOption: (_choice, "Any"),
    options.BoolOption: ("bool | _v.Scalar", "Any"),
    options.DType: ("ScalarType", "Any"),
    options.Static: (_static, "Any"),
}


def stub() -> str:
    definitions = [*_decorators(), *_tile(), "def TypeVar(name: str) -> Any: ..."]
    definitions += [line for op in OPS.values() if op.name not in VALUES for line in _function(op)]
    imports, aliases = [], []
    homes = {name: "vpto_frontend.definitions" if name in PREDICATES else "vpto_frontend.language" for name in VALUES}
    for name, module in (homes | EXPORTS).items():
        value = getattr(tilelang_dsl, name)
        if cls := _CLASSES.get(MaskType if name == "AnyMask" else type(value)):
            aliases.append(f"{name} = _v.{cls}")
        elif name not in ("vkernel", "ckernel", "Tile", "TypeVar"):
            imports.append(f"from {'tilelang_dsl._values' if name in _RESTATED else module} import {name} as {name}")
    return "\n".join([_HEAD, *imports, "", f"__all__ = {sorted(tilelang_dsl.__all__)}", *aliases, *definitions, ""])


def _decorators() -> Iterator[str]:
    for decorator in (tilelang_dsl.vkernel, tilelang_dsl.ckernel):
        _, *keywords = inspect.signature(decorator).parameters.values()
        rest = ", ".join(f"{each.name}: {each.annotation} = {each.default!r}" for each in keywords)
        for first, result in (
            ("py_fn: None = None", "Callable[[PyFunction], VKernelDescriptor]"),
            ("py_fn: PyFunction", "VKernelDescriptor"),
        ):
            yield f"@overload\ndef {decorator.__name__}({first}, *, {rest}) -> {result}:\n    {_doc(decorator.__doc__)}"


def _tile() -> Iterator[str]:
    yield f"class Tile(_v.TileBase):\n    {_doc(tilelang_dsl.Tile.__doc__)}"
    for overload in OPS["Tile"].overloads:
        yield f"    def __init__(self, {_parameters(overload.params)}) -> None:\n        {_doc(OPS['Tile'].summary)}"


def _function(op: Op) -> Iterator[str]:
    signatures = dict.fromkeys(
        f"({_parameters(params)}) -> {_RESULTS.get(op.name) or _result(overload)}"
        for overload in op.overloads
        for params in _spellings(overload)
    )
    for signature in signatures:
        yield "@overload\n" * (len(signatures) > 1) + f"def {op.name}{signature}:\n    {_doc(op.summary)}"


def _spellings(overload: Overload) -> Iterator[tuple[Param, ...]]:
    return product(*([param._replace(name=name) for name in (param.name, *param.aliases)] for param in overload.params))


def _parameters(params: tuple[Param, ...]) -> str:
    parts: list[str] = []
    optional = False
    for param in params:
        if param.keyword_only and not any(part.startswith("*") for part in parts):
            parts.append("*")
        # Python has no way to require a positional parameter after an optional one.
        optional = param.default is not MISSING or (optional and not param.keyword_only)
        annotation = _union(_argument(param.constraint), *["None"] * (param.default is None))
        parts.append(f"{'*' * param.variadic}{param.name}: {annotation}{' = ...' * optional}")
    return ", ".join(parts)


def _result(overload: Overload) -> str:
    types = [_spell(kind, 1) for kind in overload.returns]
    return f"tuple[{', '.join(types)}]" if len(types) > 1 else types[0] if types else "None"


def _argument(kind: OperandConstraint) -> str:
    return _spell(kind, 0)


def _spell(kind: OperandConstraint, column: int) -> str:
    spelling = next(_KINDS[base] for base in type(kind).__mro__ if base in _KINDS)[column]
    return spelling if isinstance(spelling, str) else spelling(kind)


def _doc(text: str | None) -> str:
    return '"""' + "\n    ".join(textwrap.wrap(text or "", 100)) + '"""'


if __name__ == "__main__":
    STUB.write_text(stub(), encoding="utf-8")
