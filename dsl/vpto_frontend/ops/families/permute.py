"""Filling and rearranging the lanes of vectors."""

from vpto_frontend.language import INDEX, OrderMode, PositionMode, PredicatePart
from vpto_frontend.ops.constructors import argument, composed, overload, same_width, to, vector_op
from vpto_frontend.ops.elements import (
    ELEMENTS,
    INTEGERS,
    NUMBERS,
    SCALARS,
    UNSIGNED,
    DTypes,
    ElementVar,
    integers,
    resized,
)
from vpto_frontend.ops.families.arithmetic import unary
from vpto_frontend.ops.operands.options import EnumOption
from vpto_frontend.ops.operands.registers import Vec, mask_over
from vpto_frontend.ops.operands.scalars import Integer, Scalar
from vpto_frontend.ops.schema import Op

_T, _NUMBER, _SCALAR = ElementVar("T", ELEMENTS), ElementVar("T", NUMBERS), ElementVar("T", SCALARS)
_INTEGER, _SIGNED = ElementVar("T", INTEGERS), ElementVar("T", INTEGERS - UNSIGNED)
_PACKABLE = ElementVar("T", integers(16, 32))
_PACKED = _PACKABLE.mapped("narrow", lambda dtype: resized(dtype, 0.5, "ui"))
_POSITION = argument(EnumOption(PositionMode, synonyms={"POS_LOWEST": "LOWEST"}), PositionMode.LOWEST)
_INDICES = Vec(ElementVar("I", INTEGERS | integers(64)))
_HALF = EnumOption(PredicatePart)


def _unpack(name: str, summary: str, elements: DTypes, sign: str | None) -> Op:
    t = ElementVar("T", elements)
    part = argument(Integer(INDEX, within=range(2)), doc="0 for the lower half, 1 for the higher")
    wide = t.mapped("wide", lambda dtype: resized(dtype, 2, sign))
    return vector_op(name, summary, overload({"vec": to("src", Vec(t)), "part": part}, Vec(wide)))


def _interleave(name: str, summary: str) -> Op:
    return vector_op(name, summary, overload({"lhs": Vec(_T), "rhs": Vec(_T)}, Vec(_T), Vec(_T)), advanced=True)


def _half_interleave(name: str, summary: str) -> Op:
    return vector_op(name, summary, overload({"lhs": Vec(_T), "rhs": Vec(_T), "part": _HALF}, Vec(_T)), advanced=True)


def _pick(name: str, summary: str) -> Op:
    params = {"vec": to("src0", Vec(_T)), "indices": to("src1", _INDICES)}
    return vector_op(name, summary, overload(params, Vec(_T), rules=[same_width("vec", "indices")]), advanced=True)


PERMUTE = (
    vector_op("vbr", "A scalar in every lane.", overload({"value": Scalar(_SCALAR)}, Vec(_SCALAR))),
    vector_op(
        "vdup",
        "A scalar, or one end of a vector, in the active lanes.",
        overload({"input": Scalar(_NUMBER), "mask": mask_over(_NUMBER)}, Vec(_NUMBER)),
        overload({"input": Vec(_NUMBER), "mask": mask_over(_NUMBER), "position": _POSITION}, Vec(_NUMBER)),
    ),
    vector_op(
        "vci",
        "Consecutive integers, from `index`.",
        overload({"index": Scalar(_INTEGER), "order": argument(EnumOption(OrderMode), OrderMode.ASC)}, Vec(_INTEGER)),
    ),
    vector_op(
        "vpack",
        "Keep the low half of each lane's bits, in one half of a vector.",
        overload({"vec": to("src", Vec(_PACKABLE)), "part": _HALF}, Vec(_PACKED)),
    ),
    _unpack("vsunpack", "Sign-extend the lanes of one half.", INTEGERS - UNSIGNED, None),
    _unpack("vzunpack", "Zero-extend the lanes of one half.", INTEGERS, "ui"),
    _interleave("vintlv", "Interleave two vectors, into a lower and a higher one."),
    _interleave("vdintlv", "Deinterleave two vectors into their even lanes and their odd lanes."),
    _half_interleave("vintlvv2", "One of the results of `vintlv`."),
    _half_interleave("vdintlvv2", "One of the results of `vdintlv`."),
    _pick("vselr", "Pick lanes by index."),
    _pick("vselrv2", "Pick lanes by index, in the second encoding."),
    vector_op(
        "vperm",
        "Pick the active lanes by index.",
        overload(
            {"vec": Vec(_NUMBER), "indices": _INDICES, "mask": mask_over(_NUMBER)},
            Vec(_NUMBER),
            rules=[same_width("vec", "indices")],
            lower=composed(),
        ),
    ),
    unary("vsqz", "Move the active lanes to the front.", NUMBERS),
    vector_op(
        "vusqz",
        "For each lane, the count of active lanes before it.",
        overload({"vec": to("src", Vec(_SIGNED)), "mask": mask_over(_SIGNED)}, Vec(_SIGNED)),
    ),
)
