"""Vector scopes. Analysis handles them itself; these definitions are for the editor and the reference page."""

from vpto_frontend.ops.constructors import overload
from vpto_frontend.ops.operands.options import VARIADIC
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
)
