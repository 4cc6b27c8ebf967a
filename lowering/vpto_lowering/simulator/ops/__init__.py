"""What each op does, by family. Importing a family enters its ops in the table."""

from vpto_lowering.simulator.ops import (  # noqa: F401
    accesses,
    arith,
    conversions,
    copies,
    factors,
    lanewise,
    masks,
    products,
    rearrangements,
    reductions,
    sorting,
    streams,
    sync,
    system,
    write_back,
)
from vpto_lowering.simulator.ops.table import SEMANTICS

__all__ = ["SEMANTICS"]
