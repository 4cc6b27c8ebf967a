"""The scalar unit: pointers, single elements, and the core's identity."""

from __future__ import annotations

from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.hir import Operand, Type
from vpto_frontend.language import UNKNOWN_DTYPE, PointerType, i64
from vpto_frontend.ops.elements import ANY, SCALARS, Element, named
from vpto_frontend.ops.operands.memory import Pointer, PointerLike
from vpto_frontend.ops.operands.options import DType, Static
from vpto_frontend.ops.operands.scalars import I64, INDEX_, Integer, Scalar
from vpto_frontend.ops.records import argument, overload
from vpto_frontend.ops.schema import Call, Op, OperandConstraint, Params

# ptoas cannot emit a scalar of hif8 or of a pair of 4-bit floats.
_T, _SCALAR = Element("T", ANY), Element("T", SCALARS | named("i1 f8e4m3 f8e5m2"))
_OFFSET = argument(INDEX_, doc="in elements")
_TARGET = Static("pointer type", PointerType)
_AT: Params = {"ptr": Pointer(_SCALAR), "offset": _OFFSET}


class _NamedPointer(OperandConstraint):
    def text(self, call: Call | None = None) -> str:
        return "ptr"

    def type(self, call: Call) -> Type:
        named_type = call.arguments.get("to_type", UNKNOWN)
        return named_type if isinstance(named_type, PointerType) else PointerType(UNKNOWN_DTYPE, None)


def _same_memory(call: Call) -> None:
    source, target = call["value"].type.memory_space, call["to_type"].memory_space
    message = f"a pointer in {source.name} cannot become one in {target.name}"
    call.require(source is target, "to_type", message, "memory-space", expected=[target], found=[source])


def _store(call: Call) -> Operand:
    # As in Python's `ptr[offset] = value`.
    call.evaluate_first("value")
    return call.emit(call.operands("ptr", "offset", "value"))


def _identity(name: str, summary: str) -> Op:
    return Op(name, summary, (overload({}, I64),), pure=True)


POINTERS = (
    Op(
        "addptr",
        "Advance a pointer.",
        (overload({"ptr": Pointer(_T), "offset": _OFFSET}, PointerLike(_T, "ptr")),),
        advanced=True,
        pure=True,
    ),
    Op(
        "castptr",
        "A pointer from an address in bytes or from another pointer; or, with `pto.i64`, a pointer's address.",
        (
            overload({"value": Integer(i64, (i64,)), "to_type": _TARGET}, _NamedPointer()),
            overload({"value": Pointer(_T), "to_type": _TARGET}, _NamedPointer(), rules=[_same_memory]),
            overload({"value": Pointer(_T), "to_type": DType(Element("A", named("i64")))}, I64),
        ),
        advanced=True,
        pure=True,
    ),
    Op(
        "load_scalar",
        "Read one element.",
        (overload(_AT, Scalar(_SCALAR)), overload({"dtype": DType(_SCALAR), **_AT}, Scalar(_SCALAR))),
        advanced=True,
        pipe="S",
    ),
    Op(
        "store_scalar",
        "Write one element.",
        (
            overload({**_AT, "value": Scalar(_SCALAR)}, lower=_store),
            overload({"value": Scalar(_SCALAR), **_AT}, lower=_store),
        ),
        advanced=True,
        pipe="S",
    ),
    _identity("get_block_idx", "The number of this block."),
    _identity("get_block_num", "How many blocks run the kernel."),
    _identity("get_subblock_idx", "The number of this vector core within its block."),
    _identity("get_subblock_num", "How many vector cores a block has."),
)
