"""The identity of the core that runs a kernel."""

from vpto_frontend.ops.constructors import define_op, overload
from vpto_frontend.ops.operands.scalars import I64

SYSTEM = (
    define_op("get_block_idx", "The number of this block.", overload({}, I64)),
    define_op("get_block_num", "How many blocks run the kernel.", overload({}, I64)),
    define_op("get_subblock_idx", "The number of this vector core within its block.", overload({}, I64)),
    define_op("get_subblock_num", "How many vector cores a block has.", overload({}, I64)),
)
