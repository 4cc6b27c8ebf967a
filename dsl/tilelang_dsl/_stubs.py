"""Generates `__init__.pyi` from the op table. Run it through scripts/generate."""

import inspect
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path
from typing import Any

import tilelang_dsl
from tilelang_dsl._exports import EXPORTS
from vpto_frontend.definitions import MISSING
from vpto_frontend.language import INDEX, AlignType, MaskType, ScalarType, WildcardType
from vpto_frontend.ops import OPS, Op, OperandConstraint, Overload, Param, events, memory, options, registers, scalars
from vpto_frontend.prelude import PREDICATES, VALUES

STUB = Path(__file__).with_name("__init__.pyi")

_HEAD = """\
# Generated from the op table by scripts/generate. Do not edit.
# mypy: disable-error-code="overload-overlap, overload-cannot-match"
# pyright: reportOverlappingOverload=false
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, overload

from tilelang_dsl import _values as _v
from tilelang_dsl._decorators import PyFunction, Templates
"""
# Instances of these are used as annotations, so a type checker must see each instance as a class.
_CLASSES = {ScalarType: "Scalar", WildcardType: "AnyScalar", MaskType: "Mask", AlignType: "Align"}
# These have more attributes in a kernel than their real classes do.
_REDECLARED = ("TensorView", "PartitionTensorView", "PadValue")
# The return types of the ops whose definitions declare no result.
_RESULTS = {
    "static_range": "range",
    "tpl": "Any",
    "vecscope": "AbstractContextManager[None]",
    "section": "AbstractContextManager[None]",
    "strict_vecscope": "AbstractContextManager[Any]",
}


def _union(*types: str) -> str:
    return " | ".join(dict.fromkeys(types))


def _enum_option(constraint: options.EnumOption) -> str:
    if constraint.options is not None:
        return _union(constraint.options.__name__, *["str"] * constraint.strings)
    # Not `Literal`, because most type checkers infer `str` for a word that is stored in a variable.
    return "str"


def _group(constraint: scalars.Group) -> str:
    members = [_argument(member) for member in constraint.members.values()]
    return _union(*(f"tuple[{', '.join(members[:length])}]" for length in constraint.lengths), "list[Any]")


def _static(constraint: options.Static) -> str:
    return _union(*(cls.__name__.replace("NoneType", "None") for cls in constraint.classes))


# The annotation of an argument and of a result, for each class of constraint. The nearest base class applies.
_Annotation = str | Callable[[Any], str]
_ANNOTATIONS: dict[type[OperandConstraint], tuple[_Annotation, _Annotation]] = {
    OperandConstraint: ("Any", "Any"),
    registers.Vec: ("_v.Vector", "_v.Vector"),
    registers.MaskOperand: ("_v.Mask", "_v.Mask"),
    registers.Align: ("_v.Align", "_v.Align"),
    memory.Ptr: ("_v.Pointer", "_v.Pointer"),
    memory.Buffer: ("_v.Pointer | Tile", "Any"),
    memory.Slice: ("_v.TileSlice", "Any"),
    memory.BaseAddress: ("_v.Pointer | Tile | _v.TileSlice", "Any"),
    scalars.Scalar: ("_v.Number", "_v.Scalar"),
    scalars.Integer: ("_v.Index", lambda constraint: "int" if constraint.dtype is INDEX else "_v.Scalar"),
    scalars.Bool: ("bool | _v.Scalar", "Any"),
    scalars.Group: (_group, "Any"),
    scalars.Repeated: (lambda constraint: f"Sequence[{_group(constraint.group)}] | {_group(constraint.group)}", "Any"),
    scalars.OneOf: (lambda constraint: _union(*map(_argument, constraint.alternatives)), "Any"),
    scalars.Shape: ("Sequence[_v.Index]", "Any"),
    options.EnumOption: (_enum_option, "Any"),
    events.FlagEvent: ("Event | str | _v.Index", "Any"),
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
        elif name not in ("vkernel", "ckernel", "mkernel", "Tile", "TypeVar"):
            imports.append(f"from {'tilelang_dsl._values' if name in _REDECLARED else module} import {name} as {name}")
    return "\n".join([_HEAD, *imports, "", f"__all__ = {sorted(tilelang_dsl.__all__)}", *aliases, *definitions, ""])


def _decorators() -> Iterator[str]:
    for decorator in (tilelang_dsl.vkernel, tilelang_dsl.ckernel, tilelang_dsl.mkernel):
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
        for params in _with_aliases(overload)
    )
    for signature in signatures:
        yield "@overload\n" * (len(signatures) > 1) + f"def {op.name}{signature}:\n    {_doc(op.summary)}"


def _with_aliases(overload: Overload) -> Iterator[tuple[Param, ...]]:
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
    types = [_annotation(constraint, 1) for constraint in overload.returns]
    return f"tuple[{', '.join(types)}]" if len(types) > 1 else types[0] if types else "None"


def _argument(constraint: OperandConstraint) -> str:
    return _annotation(constraint, 0)


def _annotation(constraint: OperandConstraint, column: int) -> str:
    annotation = next(_ANNOTATIONS[base] for base in type(constraint).__mro__ if base in _ANNOTATIONS)[column]
    return annotation if isinstance(annotation, str) else annotation(constraint)


def _doc(text: str | None) -> str:
    return '"""' + " ".join((text or "").split()) + '"""'


if __name__ == "__main__":
    STUB.write_text(stub(), encoding="utf-8")
