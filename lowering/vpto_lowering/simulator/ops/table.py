"""The table of simulated ops, and the interface for defining one.

An op's *action* is a function from its operand values to its result, or to a sequence of results. An op with several
optional or variadic operands receives them all by keyword, under their ODS names.

Each op has an *action factory*, which inspects the op's types and attributes once and returns the action. Register it
with `simulates`. If there is nothing worth doing in advance, register the action itself with `action_for`.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from vpto_lowering.simulator.context import OpContext
from vpto_lowering.simulator.diagnostics import not_simulated
from vpto_lowering.simulator.formats import DTYPES, ENCODED
from vpto_lowering.simulator.program import SimOp

__all__ = ["REGISTER_WRITES", "SEMANTICS", "Action", "OpContext", "SimOp", "action_for", "numeric_dtype", "simulates"]

Action = Callable[..., Any]
ActionFactory = Callable[[SimOp, OpContext], Action]

SEMANTICS: dict[str, ActionFactory] = {}
# The register writes that ptoas puts around some ops of other pipes. The scalar pipe does them as it issues the op.
REGISTER_WRITES: dict[str, Action] = {}


def simulates(*names: str) -> Callable[[ActionFactory], ActionFactory]:
    """Register an action factory for these ops. A name with no dialect prefix is in `pto`."""

    def register(build: ActionFactory) -> ActionFactory:
        for name in names:
            SEMANTICS[name if name.startswith(("arith.", "builtin.")) else f"pto.{name}"] = build
        return build

    return register


def action_for(*names: str) -> Callable[[Action], Action]:
    """Register an action for these ops. It takes the op's context before the operands."""

    def register(action: Action) -> Action:
        simulates(*names)(lambda _, ctx: partial(action, ctx))
        return action

    return register


def numeric_dtype(op: SimOp) -> np.dtype[Any]:
    """Return the dtype of the op's first operand. Traps if NumPy cannot compute in that type."""
    element = op.operand_types[0].element
    if element in ENCODED:
        raise not_simulated(f"`{op.name}` on `{element}`")
    return DTYPES[element]
