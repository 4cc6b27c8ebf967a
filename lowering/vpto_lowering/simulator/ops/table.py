"""The table of simulated ops.

Each op has an *action factory*, which inspects the op's types and attributes once and returns its *action*: a function
from the operand values to the result, or to a sequence of results.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from vpto_lowering.simulator.context import OpContext
from vpto_lowering.simulator.diagnostics import not_simulated
from vpto_lowering.simulator.formats import DTYPES, ENCODED
from vpto_lowering.simulator.program import SimOp

Action = Callable[..., Any]
ActionFactory = Callable[[SimOp, OpContext], Action]


class Semantics(NamedTuple):
    build: ActionFactory
    pipe: str
    # Whether the op is issued to its pipe on its own, rather than as part of a vector scope.
    queued: bool


SEMANTICS: dict[str, Semantics] = {}


def simulates(*names: str, pipe: str = "V", queued: bool = False) -> Callable[[ActionFactory], ActionFactory]:
    """Register an action factory for these ops. A name with no dialect prefix is in `pto`."""

    def register(build: ActionFactory) -> ActionFactory:
        for name in names:
            full_name = name if name.startswith(("arith.", "builtin.")) else f"pto.{name}"
            SEMANTICS[full_name] = Semantics(build, pipe, queued)
        return build

    return register


def numeric_dtype(op: SimOp) -> np.dtype[Any]:
    """Return the dtype of the op's first operand. Traps if NumPy cannot compute in that type."""
    element = op.operand_types[0].element
    if element in ENCODED:
        raise not_simulated(f"`{op.name}` on `{element}`")
    return DTYPES[element]
