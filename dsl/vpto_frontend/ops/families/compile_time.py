"""Calls that are evaluated at compile time, and the methods of values."""

from collections.abc import Callable

from vpto_frontend import hir, language
from vpto_frontend.definitions import MISSING, UNKNOWN
from vpto_frontend.hir import Operand, SemanticError, is_fully_known
from vpto_frontend.language import INDEX, UNKNOWN_DTYPE, MemorySpace, PadValue, PointerType, ScalarType
from vpto_frontend.ops.constructors import argument, overload, vector_op
from vpto_frontend.ops.elements import ANY, ELEMENTS, SCALARS, ElementVar
from vpto_frontend.ops.families.conversion import CONVERSION
from vpto_frontend.ops.families.mask import MASK
from vpto_frontend.ops.operands.memory import TileOrView, address_of
from vpto_frontend.ops.operands.options import ANYTHING, VARIADIC, DType, EnumOption, Static
from vpto_frontend.ops.operands.scalars import Immediate, OneOf, Shape
from vpto_frontend.ops.schema import Call, Op, Overload
from vpto_frontend.ops.tiles import SIZE

_DTYPE, _ELEMENT = DType(ElementVar("T", ANY)), DType(ElementVar("T", ELEMENTS))
_SCALAR = DType(ElementVar("T", SCALARS))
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
        return hir.literal(of(dtype), call.span)

    return _compile_time(name, summary, overload({"dtype": _ELEMENT}, Immediate(), evaluate=evaluate))


def _constexpr(call: Call) -> Operand:
    value, inputs = call["value"], hir.values_in(call["value"])
    if any(member.known is None for member in inputs):
        found = f"{hir.describe(value)} known only at run time; a plain `if` decides at run time"
        message = f"`constexpr` needs a value that is known at compile time, found {found}"
        raise SemanticError("not-constant", message, parameter="value")
    if not is_fully_known(value):
        return UNKNOWN
    dtype, number = hir.scalar_type(value), hir.constant_value(value)
    if dtype is None or number is None:
        return value
    return bool(number) if dtype is language.i1 else hir.ConstexprValue(dtype, call.span, number, weak=value.weak)


def _pointer_type(call: Call) -> Operand:
    return PointerType(_dtype(call), None if call["memory_space"] is UNKNOWN else MemorySpace(call["memory_space"]))


def _vector_type(call: Call) -> Operand:
    shape = call["shape"] if isinstance(call["shape"], tuple) else (call["shape"],)
    if not is_fully_known((call["dtype"], shape)):
        return UNKNOWN
    try:
        return language.vector(call["dtype"], [extent.known for extent in shape])
    except TypeError as error:
        raise SemanticError("element-type", str(error), parameter="dtype") from None


def _attribute(call: Call) -> Operand:
    if call["name"] is UNKNOWN:
        return UNKNOWN
    return call.host.context_attribute(call["name"], call.arguments.get("default", MISSING), call.span)


def _pad_scalar(call: Call) -> Operand:
    pad, dtype = call["self"], call["dtype"]
    if isinstance(pad, hir.TileAttribute):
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
    return hir.Constant(dtype, call.span, number, literal=True)


def _address(call: Call) -> Operand:
    return UNKNOWN if call["self"] is UNKNOWN else address_of(call.emitter, call["self"], call.span)


def _as_method(name: str) -> Overload:
    (signature,) = next(op for op in (*CONVERSION, *MASK) if op.name == name).overloads
    return signature._replace(instruction=name)


COMPILE_TIME = (
    _compile_time(
        "constexpr",
        "Decide an `if` at compile time. Only the branch taken is compiled.",
        overload({"value": ANYTHING}, evaluate=_constexpr),
    ),
    _measure("bytewidth", "The size of an element, in bytes.", language.bytewidth),
    _measure("get_lanes", "How many elements fill a vector.", language.get_lanes),
    _measure("elements_per_vreg", "Another name for `get_lanes`.", language.get_lanes),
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
        "vreg",
        "The type of a vector.",
        overload({"dtype": _ELEMENT}, evaluate=lambda call: language.vreg(_dtype(call))),
    ),
    _compile_time(
        "vector",
        "The type of a short fixed-size array.",
        overload({"dtype": _DTYPE, "shape": OneOf(SIZE, Shape(SIZE, 8))}, evaluate=_vector_type),
    ),
    # Analysis handles these two calls itself; the definitions are for the editor and the reference page.
    Op(
        "static_range",
        "In a `for` statement: a range that is unrolled, so that the loop's variable is a compile-time constant.",
        (
            overload({"stop": Immediate()}),
            overload({"start": Immediate(), "stop": Immediate(), "step": argument(Immediate(), 1)}),
        ),
    ),
    Op(
        "tpl",
        "Call the op that the kernel's `templates` give for a slot.",
        (overload({"slot": _STRING, "arguments": VARIADIC}),),
    ),
)

# The first argument of each is the receiver.
METHODS = (
    _compile_time(
        "as_ptr",
        "A pointer to the first element of a tile or a view.",
        overload({"self": TileOrView()}, evaluate=_address),
        advanced=True,
    ),
    vector_op(
        "astype",
        "The same bits, as a vector or a mask of another type.",
        _as_method("vbitcast"),
        _as_method("pbitcast"),
    ),
    _compile_time(
        "eval",
        "The pad value as a scalar.",
        overload({"self": Static("PadValue", PadValue), "dtype": argument(_SCALAR, None)}, evaluate=_pad_scalar),
    ),
)
