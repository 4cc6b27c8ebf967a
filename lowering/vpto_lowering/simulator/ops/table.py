"""The table of simulated ops.

An entry is a *builder*. It looks once at an op's types and attributes, and returns the op's *action*: a function from
the operands to the result, or to a tuple of several.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from vpto_lowering.simulator.findings import not_simulated
from vpto_lowering.simulator.formats import DTYPES, ENCODED
from vpto_lowering.simulator.port import Port
from vpto_lowering.simulator.program import Op

Action = Callable[..., Any]
Builder = Callable[[Op, Port], Action]


class Semantics(NamedTuple):
    build: Builder
    pipe: str
    # Whether it is issued to its pipe by itself, and not as part of a vector scope.
    queued: bool


SEMANTICS: dict[str, Semantics] = {}


def simulates(*names: str, pipe: str = "V", queued: bool = False) -> Callable[[Builder], Builder]:
    """Enter a builder for these ops. A name with no dialect is `pto`'s."""

    def enter(build: Builder) -> Builder:
        for name in names:
            full_name = name if name.startswith(("arith.", "builtin.")) else f"pto.{name}"
            SEMANTICS[full_name] = Semantics(build, pipe, queued)
        return build

    return enter


def numeric_dtype(op: Op) -> np.dtype[Any]:
    """The lane type of an op that computes on its first operand."""
    element = op.operand_types[0].element
    if element in ENCODED:
        raise not_simulated(f"`{op.name}` on `{element}`")
    return DTYPES[element]
