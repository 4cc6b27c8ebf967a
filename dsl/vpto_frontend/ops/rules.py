"""Checks across arguments that several families share."""

from collections.abc import Callable

from vpto_frontend.hir import TileSlice
from vpto_frontend.language import ScalarType, bit_width
from vpto_frontend.ops.schema import Call


def element_of(call: Call, parameter: str) -> ScalarType:
    """Return the element type of a vector, a pointer, a tile or a tile slice."""
    argument = call[parameter]
    if isinstance(argument, TileSlice):
        argument = argument.tile
    dtype: ScalarType = argument.type.element_dtype
    return dtype


def same_width(first: str, second: str) -> Callable[[Call], None]:
    def check(call: Call) -> None:
        wanted, found = element_of(call, first), element_of(call, second)
        message = f"`{second}` needs {bit_width(wanted)}-bit elements, as `{first}` has ({wanted}), and has {found}"
        call.require(
            bit_width(wanted) == bit_width(found), second, message, "type-mismatch", expected=[wanted], found=[found]
        )

    return check
