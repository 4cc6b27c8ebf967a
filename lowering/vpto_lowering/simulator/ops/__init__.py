"""The semantics of each op, in one module for each family. Importing a module registers its ops."""

from vpto_lowering.simulator.ops import (  # noqa: F401
    arith_dialect,
    arithmetic,
    buffer,
    conversion,
    cube_load,
    dma,
    load,
    mask,
    matmul,
    permute,
    reduction,
    sort,
    store,
    sync,
    system,
    unaligned,
    writeback,
)
from vpto_lowering.simulator.ops.table import SEMANTICS

__all__ = ["SEMANTICS"]
