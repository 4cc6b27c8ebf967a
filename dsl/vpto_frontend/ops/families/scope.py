"""Vector scopes and sections. Analysis handles the `with` statements that open them."""

from vpto_frontend.ops.constructors import overload
from vpto_frontend.ops.operands.options import VARIADIC, EnumOption
from vpto_frontend.ops.schema import Op

SCOPE = (
    Op(
        "vecscope",
        "In a `with` statement: one launch of the vector unit. Its values are local to it.",
        (overload({}),),
        "vector",
    ),
    Op(
        "strict_vecscope",
        "In a `with` statement: a vector scope that can use only the values that it captures.",
        (overload({"captures": VARIADIC}),),
        "vector",
        advanced=True,
    ),
    Op(
        "section",
        "In a `with` statement: the code that only the cube core, or only its two vector cores, run.",
        (overload({"unit": EnumOption(None, ("cube", "vector"))}, evaluate=lambda call: call["unit"]),),
        "mixed",
    ),
)
