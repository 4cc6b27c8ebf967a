"""Name resolution and attribute access. Lookup order: local, closure or module, built-in, implicit `pto` name."""

import ast
import builtins
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from vpto_frontend import hir, language
from vpto_frontend.analysis.frame import Frame, Unbound, expression
from vpto_frontend.analysis.python_values import from_python
from vpto_frontend.analysis.spelling import best_spellings
from vpto_frontend.definitions import MISSING, UNKNOWN, Namespace
from vpto_frontend.diagnostics import Diagnostic, Span, closest_matches, join_words, unknown_name_error
from vpto_frontend.hir import Constant, Extents, Operand, TileType, Value, ViewType
from vpto_frontend.language import INDEX, Option, PadValue, ScalarType, TileConfig, i32
from vpto_frontend.ops import METHODS, UNAVAILABLE
from vpto_frontend.prelude import ENUMS, PTO, pto_member, pto_names


@dataclass(frozen=True)
class Builtin:
    name: str


_CONFIG_FIELDS = ("b_layout", "s_layout", "s_fractal_size", "pad_value", "compact_mode")
_PAD_VALUES = ("NULL", "ZERO", "MAX", "MIN")
_POINTER_MEMBERS = ("element_type", "memory_space")
_TENSOR_MEMBERS = (*_POINTER_MEMBERS, "rank", "shape", "valid_shape", "as_ptr")
_MEMBERS: dict[type, tuple[str, ...]] = {
    TileType: (*_TENSOR_MEMBERS, "config", "pad_value", "compact_mode"),
    ViewType: (*_TENSOR_MEMBERS, "strides"),
    language.PointerType: _POINTER_MEMBERS,
    language.VRegType: ("element_type", "astype"),
    language.VectorType: ("element_type",),
    language.MaskType: ("astype",),
}


@expression(ast.Name)
def _name(frame: Frame, node: ast.Name) -> Operand:
    name = node.id
    binding = frame.locals.get(name)
    if binding is not None:
        operand = binding.operand
        if type(operand) is not Unbound:
            return operand
        code, reason, related, fixes = operand
        return frame.report(Diagnostic(code, f"`{name}` {reason}", frame.span(node), related=related, fixes=fixes))
    if name in frame.summary.locals:
        frame.read_too_early.add(name)
        return frame.error("unbound-name", f"`{name}` is used before it is assigned", node)
    value = lookup_nonlocal(frame.source.namespace, name)
    if value is not MISSING:
        return value if value is PTO else from_python(value, frame.span(node))
    known = [*frame.locals, *frame.source.namespace.names()]
    return _report_misspelling(frame, "undefined-name", f"`{name}` is not defined", node, known)


def _report_misspelling(
    frame: Frame, code: str, message: str, node: ast.Name | ast.Attribute, known: Iterable[str]
) -> Operand:
    name, span = (
        (node.id, frame.span(node)) if isinstance(node, ast.Name) else (node.attr, _attribute_span(frame, node))
    )
    return frame.report(unknown_name_error(code, message, span, name, known, partial(best_spellings, frame, node)))


def lookup_nonlocal(namespace: Namespace, name: str) -> object:
    value = namespace.lookup(name)
    if value is not MISSING:
        return value
    if hasattr(builtins, name):
        return Builtin(name)
    # Kernels have always been able to name the package and its enums without importing them.
    if name == "pto":
        return PTO
    return PadValue if name == "PadValue" else ENUMS.get(name, MISSING)


@expression(ast.Attribute)
def _attribute(frame: Frame, node: ast.Attribute) -> Operand:
    owner, name = frame.evaluate(node.value), node.attr
    if owner is PTO:
        return _pto_attribute(frame, node)
    if owner is UNKNOWN:
        return UNKNOWN
    if isinstance(owner, Namespace):
        value = owner.lookup(name)
        if value is not MISSING:
            return from_python(value, frame.span(node))
    elif isinstance(owner, type) and issubclass(owner, Option):
        member = owner.__members__.get(name.removeprefix("PAT_") if owner is language.MaskPattern else name)
        if member is not None:
            return member
    elif name in members(owner):
        return _member(frame, owner, name, frame.span(node))
    noun = f"`{ast.unparse(node.value)}`" if isinstance(owner, type | Namespace) else hir.describe(owner)
    message, known = f"{noun} has no `{name}`", list(members(owner))
    if known and not isinstance(owner, Namespace) and not closest_matches(name, known):
        message += f"; it has {join_words(known, 'and')}"
    return _report_misspelling(frame, "unknown-name", message, node, known)


def _pto_attribute(frame: Frame, node: ast.Attribute) -> Operand:
    name = node.attr
    if (value := pto_member(name)) is not MISSING and value is not UNKNOWN:  # A kernel cannot use a submodule.
        return value
    span = _attribute_span(frame, node)
    if name in UNAVAILABLE:
        return frame.report(Diagnostic("unavailable-op", f"ptoas has no `{name}`; {UNAVAILABLE[name]}", span))
    code = "unknown-op" if name[0].islower() else "unknown-name"
    return _report_misspelling(frame, code, f"`pto` has no `{name}`", node, pto_names())


def _attribute_span(frame: Frame, node: ast.Attribute) -> Span:
    span = frame.span(node)
    return span._replace(line=span.end_line, column=max(0, span.end_column - len(node.attr.encode())))


def members(owner: Operand) -> Iterable[str]:
    """The attribute names that `owner` has in a kernel."""
    if isinstance(owner, Value):
        return _MEMBERS.get(type(owner.type), ())
    if owner is PTO:
        return pto_names()
    if isinstance(owner, Namespace):
        return owner.names()
    if isinstance(owner, type):
        return owner.__members__ if issubclass(owner, Option) else _PAD_VALUES if owner is PadValue else ()
    setting = owner.setting if isinstance(owner, hir.TileAttribute) else owner
    if isinstance(setting, TileConfig | PadValue):
        return _CONFIG_FIELDS if isinstance(setting, TileConfig) else ("eval",)
    if isinstance(owner, Option | ScalarType):
        return ("name", "value") if isinstance(owner, Option) else ("name",)
    return getattr(owner, "_fields", ()) if isinstance(owner, tuple) else ()


def _member(frame: Frame, owner: Any, name: str, span: Span) -> Operand:
    if name in METHODS and not isinstance(owner, tuple):
        return hir.BoundMethod(name, owner)
    if isinstance(owner, hir.TileAttribute | TileConfig):
        config, dtype = (owner.setting, owner.dtype) if isinstance(owner, hir.TileAttribute) else (owner, None)
        return _tile_attribute(getattr(config, name), dtype, span)
    if not isinstance(owner, Value):
        return UNKNOWN if owner is language.UNKNOWN_DTYPE else from_python(_field(owner, name), span)
    type_: Any = owner.type
    if name == "element_type":
        return type_.element_dtype
    if name == "memory_space":
        return language.MemorySpace.GM if isinstance(type_, ViewType) else type_.memory_space or UNKNOWN
    if name in ("shape", "valid_shape", "strides"):
        return Extents(owner, name)
    if isinstance(type_, ViewType):
        return hir.literal(type_.rank, span)
    if type_.shape is None:
        return frame.emitter.hole(INDEX, span, UNKNOWN) if name == "rank" else UNKNOWN
    if name == "rank":
        return hir.literal(len(type_.shape), span)
    return _tile_attribute(type_.config if name == "config" else getattr(type_.config, name), type_.element_dtype, span)


def _field(owner: Any, name: str) -> object:
    return owner[owner._fields.index(name)] if hasattr(owner, "_fields") else getattr(owner, name)


def _tile_attribute(value: object, dtype: ScalarType | None, span: Span) -> Operand:
    if isinstance(value, int):
        return Constant(i32, span, value, literal=True)
    return hir.TileAttribute(value, dtype) if dtype and isinstance(value, TileConfig | PadValue) else value
