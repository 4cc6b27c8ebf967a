"""Parameters and overloads that the load, store and unaligned families share."""

from collections.abc import Sequence
from typing import Any

from vpto_frontend.dialect import allowed_words
from vpto_frontend.language import INDEX, PredicateDist, bit_width
from vpto_frontend.ops.constructors import argument, overload, to
from vpto_frontend.ops.elements import ElementVar, integers
from vpto_frontend.ops.operands.memory import Buffer, Coordinate, IndexedTile, Ptr, Slice
from vpto_frontend.ops.operands.options import EnumOption
from vpto_frontend.ops.operands.scalars import I16, I32, INDEX_
from vpto_frontend.ops.schema import Call, OperandConstraint, Overload, Params

_OFFSET = argument(INDEX_, doc="in elements")
BLOCK_STRIDES: Params = {
    "block_stride": argument(I16, doc="between the vector's blocks, in 32-byte blocks"),
    "repeat_stride": argument(I16, doc="to the first block, in 32-byte blocks"),
}
ACTIVE_LANES = argument(I32, doc="a count of leading lanes")
WIDTHS = ("_B8", "_B16", "_B32")


def at_slice_or_offset(
    buffer: str, before: Params, element: ElementVar, after: Params, *returns: OperandConstraint, **details: Any
) -> tuple[Overload, Overload]:
    """Return an overload with a tile slice, and one with a buffer and an offset. `buffer` is the operand's ODS name."""
    return (
        overload({**before, "buf": to(f"{buffer} offset", Slice(element)), **after}, *returns, **details),
        overload({**before, "buf": to(buffer, Buffer(element)), "offset": _OFFSET, **after}, *returns, **details),
    )


def at_coordinates(
    targets: str, sliced: Ptr, coordinates: Sequence[str], after: Params, *returns: OperandConstraint
) -> Overload:
    """Return the overload of a load that takes a tile and its coordinates as separate arguments."""
    indices = dict.fromkeys(coordinates, argument(Coordinate(INDEX), doc="in elements"))
    return overload({"buf": to(targets, IndexedTile(sliced)), **indices, **after}, *returns)


def mask_addressing(instruction: str, offset: OperandConstraint) -> Params:
    """Return the parameters after the buffer, in a load or a store of a mask."""
    distribution = EnumOption(PredicateDist, allowed_words(instruction, "dist"), strings=False)
    unit = "in bytes" if offset is INDEX_ else "in units of 32 bytes, or of 16 with `US` or `PK`"
    return {"offset": argument(offset, doc=unit), "dist": argument(distribution, PredicateDist.NORM)}


def require_offsets(call: Call, data: str, bits: int) -> None:
    """Check the width of the offsets with which a gather or a scatter moves the elements of the argument `data`."""
    element, found = call.element_of(data), call.element_of("offsets")
    message = f"`offsets` needs {bits}-bit elements for the {element} of `{data}`, and has {found}"
    wanted = integers(bits).ordered
    call.require(bit_width(found) == bits, "offsets", message, "type-mismatch", expected=wanted, found=[found])


class PairDistribution(EnumOption):
    """The distribution of a two-vector access. Lowering adds the element width if the user has not given it."""

    def lower(self, accepted: str | None, call: Call) -> Sequence[object]:
        if accepted in ("DINTLV", "INTLV"):
            width = f"_B{bit_width(call.element_of('buf'))}"
            call.require(width in WIDTHS, "dist", f"{accepted} moves elements of at most 32 bits", "element-type")
            accepted += width
        return super().lower(accepted, call)
