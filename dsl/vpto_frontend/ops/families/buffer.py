"""Local tiles, pointers, and scalar loads and stores."""

from vpto_frontend.definitions import UNKNOWN
from vpto_frontend.hir import Operand, Type
from vpto_frontend.language import UNKNOWN_DTYPE, PointerType, i64
from vpto_frontend.ops.constructors import argument, define_op, overload, to
from vpto_frontend.ops.elements import ANY, SCALARS, ElementVar, named
from vpto_frontend.ops.operands.memory import Ptr, PtrLike
from vpto_frontend.ops.operands.options import DType, Static
from vpto_frontend.ops.operands.scalars import I64, INDEX_, Integer, Scalar
from vpto_frontend.ops.schema import Call, OperandConstraint, Params
from vpto_frontend.ops.tiles import TILE

# ptoas cannot emit a scalar of hif8 or of a pair of 4-bit floats.
_T, _SCALAR = ElementVar("T", ANY), ElementVar("T", SCALARS | named("i1 f8e4m3 f8e5m2"))
_OFFSET = argument(INDEX_, doc="in elements")
_TARGET = Static("pointer type", PointerType)
_AT: Params = {"ptr": Ptr(_SCALAR), "offset": _OFFSET}


class _TargetPointer(OperandConstraint):
    """A result of the pointer type that the argument `to_type` gives."""

    label = "ptr"

    def type(self, call: Call) -> Type:
        target = call.arguments.get("to_type", UNKNOWN)
        return target if isinstance(target, PointerType) else PointerType(UNKNOWN_DTYPE, None)


def _same_memory(call: Call) -> None:
    source, target = call["value"].type.memory_space, call["to_type"].memory_space
    message = f"a pointer in {source.name} cannot become one in {target.name}"
    call.require(source is target, "to_type", message, "memory-space", expected=[target], found=[source])


def _store(call: Call) -> Operand:
    # The value is evaluated first, as in Python's `ptr[offset] = value`.
    call.evaluate_first("value")
    return call.emit()


BUFFER = (
    TILE,
    define_op(
        "addptr", "Advance a pointer.", overload({"ptr": Ptr(_T), "offset": _OFFSET}, PtrLike(_T, "ptr")), advanced=True
    ),
    define_op(
        "castptr",
        "A pointer from an address in bytes or from another pointer; or, with `pto.i64`, a pointer's address.",
        overload({"value": to("input", Integer(i64, (i64,))), "to_type": _TARGET}, _TargetPointer()),
        overload({"value": to("input", Ptr(_T)), "to_type": _TARGET}, _TargetPointer(), rules=[_same_memory]),
        overload({"value": to("input", Ptr(_T)), "to_type": DType(ElementVar("A", named("i64")))}, I64),
        advanced=True,
    ),
    define_op(
        "load_scalar",
        "Read one element.",
        overload(_AT, Scalar(_SCALAR)),
        overload({"dtype": DType(_SCALAR), **_AT}, Scalar(_SCALAR)),
        advanced=True,
    ),
    define_op(
        "store_scalar",
        "Write one element.",
        overload({**_AT, "value": Scalar(_SCALAR)}, lower=_store),
        overload({"value": Scalar(_SCALAR), **_AT}, lower=_store),
        advanced=True,
    ),
)
