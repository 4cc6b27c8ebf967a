"""Calls that belong to the language and are answered at compile time: types, sizes, tiles, attributes and methods."""

from __future__ import annotations

from collections.abc import Callable

from vpto_frontend.definitions import MISSING, UNKNOWN
from vpto_frontend.hir import (
    Constant,
    ConstexprValue,
    Operand,
    SemanticError,
    TileAttribute,
    constant_value,
    describe,
    is_fully_known,
    literal,
    scalar_type,
    values_in,
)
from vpto_frontend.language import (
    INDEX,
    UNKNOWN_DTYPE,
    MemorySpace,
    PadValue,
    PointerType,
    ScalarType,
    bytewidth,
    get_lanes,
    i1,
    vector,
    vreg,
)
from vpto_frontend.ops.elements import ANY, ELEMENTS, SCALARS, Element
from vpto_frontend.ops.families.conversion import CONVERSION
from vpto_frontend.ops.families.masks import MASKS
from vpto_frontend.ops.families.tiles import SIZE, TILE
from vpto_frontend.ops.operands.memory import Holder, address_of
from vpto_frontend.ops.operands.options import ANYTHING, DType, EnumOption, Static
from vpto_frontend.ops.operands.scalars import Immediate, OneOf, Shape
from vpto_frontend.ops.records import argument, overload
from vpto_frontend.ops.schema import Call, Op, Overload, Param

_DTYPE, _ELEMENT = DType(Element("T", ANY)), DType(Element("T", ELEMENTS))
_SPACE = EnumOption(MemorySpace, strings=False)
_STRING = Static("str", str)


def _compile_time(name: str, summary: str, *overloads: Overload, advanced: bool = False) -> Op:
    return Op(name, summary, overloads, advanced=advanced, pure=True)


def _dtype(call: Call) -> ScalarType:
    return call["dtype"] if isinstance(call["dtype"], ScalarType) else UNKNOWN_DTYPE


def _measure(name: str, summary: str, of: Callable[[ScalarType], int]) -> Op:
    def evaluate(call: Call) -> Operand:
        dtype = _dtype(call)
        if dtype is UNKNOWN_DTYPE:
            unknown = call.emitter.hole(INDEX, call.span, UNKNOWN)
            unknown.weak = True
            return unknown
        return literal(of(dtype), call.span)

    return _compile_time(name, summary, overload({"dtype": _ELEMENT}, Immediate(), evaluate=evaluate))


def _constexpr(call: Call) -> Operand:
    value, inputs = call["value"], values_in(call["value"])
    if any(member.known is None for member in inputs):
        message = f"`constexpr` needs a value that is known at compile time, found {describe(value)} of run time"
        raise SemanticError("not-constant", f"{message}; a plain `if` decides at run time", parameter="value")
    if not is_fully_known(value):
        return UNKNOWN
    dtype, number = scalar_type(value), constant_value(value)
    if dtype is None or number is None:
        return value
    return bool(number) if dtype is i1 else ConstexprValue(dtype, call.span, number, weak=value.weak)


def _pointer_type(call: Call) -> Operand:
    return PointerType(_dtype(call), None if call["memory_space"] is UNKNOWN else MemorySpace(call["memory_space"]))


def _vector_type(call: Call) -> Operand:
    shape = call["shape"] if isinstance(call["shape"], tuple) else (call["shape"],)
    if not is_fully_known((call["dtype"], shape)):
        return UNKNOWN
    try:
        return vector(call["dtype"], [extent.known for extent in shape])
    except TypeError as error:
        raise SemanticError("element-type", str(error), parameter="dtype") from None


def _attribute(call: Call) -> Operand:
    name = call["name"]
    return (
        name
        if name is UNKNOWN
        else call.host.context_attribute(name, call.arguments.get("default", MISSING), call.span)
    )


def _pad_scalar(call: Call) -> Operand:
    pad, dtype = call["self"], call["dtype"]
    if isinstance(pad, TileAttribute):
        dtype = dtype or pad.dtype
        pad = pad.setting
    if not is_fully_known((pad, dtype)):
        return call.emitter.hole(dtype, call.span, UNKNOWN) if isinstance(dtype, ScalarType) else UNKNOWN
    call.require(dtype, "dtype", "this pad value belongs to no tile, so name the element type", "missing-argument")
    try:
        number = pad.eval(dtype)
    except TypeError as error:
        raise SemanticError("element-type", str(error)) from None
    call.require(number is not None, "self", "`PadValue.NULL` pads with nothing; test for it under `pto.constexpr`")
    return Constant(dtype, call.span, number, literal=True)


def _address(call: Call) -> Operand:
    return UNKNOWN if call["self"] is UNKNOWN else address_of(call.emitter, call["self"], call.span)


def _as_method(name: str) -> Overload:
    (shape,) = next(op for op in (*CONVERSION, *MASKS) if op.name == name).overloads
    return shape._replace(instruction=name)


def _any_number(name: str) -> Param:
    return Param(name, ANYTHING, variadic=True)


LANGUAGE = (
    _compile_time(
        "constexpr",
        "Decide an `if` at compile time. Only the branch taken is compiled.",
        overload({"value": ANYTHING}, evaluate=_constexpr),
    ),
    _measure("bytewidth", "The size of an element, in bytes.", bytewidth),
    _measure("get_lanes", "How many elements fill a vector.", get_lanes),
    _measure("elements_per_vreg", "Another name for `get_lanes`.", get_lanes),
    _compile_time(
        "get_op_attr",
        "An attribute of the op that this instance implements.",
        overload({"name": _STRING}, evaluate=_attribute),
        overload({"name": _STRING, "default": ANYTHING}, evaluate=_attribute),
    ),
    _compile_time(
        "ptr",
        "The type of a pointer.",
        overload({"dtype": _DTYPE, "memory_space": _SPACE}, evaluate=_pointer_type),
        advanced=True,
    ),
    _compile_time(
        "vreg", "The type of a vector.", overload({"dtype": _ELEMENT}, evaluate=lambda call: vreg(_dtype(call)))
    ),
    _compile_time(
        "vector",
        "The type of a short fixed-size array.",
        overload({"dtype": _DTYPE, "shape": OneOf(SIZE, Shape(SIZE, 8))}, evaluate=_vector_type),
    ),
    TILE,
    # Analysis gives these their meaning; the records are for the editor and the reference page.
    Op(
        "tpl",
        "Call the op that the kernel's `templates` give for a slot.",
        (overload({"slot": _STRING, "arguments": _any_number("arguments")}),),
    ),
    Op("vecscope", "Under `with`: one launch of the vector unit. Its values end with it.", (overload({}),), "vector"),
    Op(
        "strict_vecscope",
        "Under `with`: a vector scope that sees only the values that it captures.",
        (overload({"captures": _any_number("captures")}),),
        "vector",
        advanced=True,
    ),
)

# The first argument of each is the value before the dot.
METHODS = (
    _compile_time(
        "as_ptr",
        "A pointer to the first element of a tile or a view.",
        overload({"self": Holder()}, evaluate=_address),
        advanced=True,
    ),
    Op(
        "astype",
        "The same bits, as a vector or a mask of another type.",
        (_as_method("vbitcast"), _as_method("pbitcast")),
        "vector",
        pipe="V",
        pure=True,
    ),
    _compile_time(
        "eval",
        "The scalar that a pad value stands for.",
        overload(
            {"self": Static("PadValue", PadValue), "dtype": argument(DType(Element("T", SCALARS)), None)},
            evaluate=_pad_scalar,
        ),
    ),
)
