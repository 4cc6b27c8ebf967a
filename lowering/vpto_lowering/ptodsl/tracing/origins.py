"""Gives each line of a traced module its origin."""

import re

from vpto_lowering.authoring.formatting import format_symbol
from vpto_lowering.ptodsl.jobs import Message
from vpto_lowering.ptodsl.model import Listing, Origin
from vpto_lowering.ptodsl.tracing.source_map import Frame, SourceMap

_FUNCTION = re.compile(r'\s*func\.func (?:\w+ )?(@"[^"]*"|@[^(]*)')


def build_debug_info(traced: Message, sources: SourceMap) -> Message | None:
    """Return what scripts/tracer/names.py recorded, and for each line, where its origin's spans are in its stack."""
    if not traced["debug_info"]:
        return None
    positions = {index: list(sources.origin_by_frame(stack)) for index, stack in traced["stacks"].items()}
    return {**traced["debug_info"], "positions": [positions.get(str(index), []) for index in traced["lines"]]}


def build_listing(traced: Message, symbol: str, sources: SourceMap) -> Listing:
    """An op's call chain stops at its own function in the IR, which is traced once but may be called many times."""
    origins: list[Origin] = []
    known: dict[object, Origin] = {}
    # The stack at which the current function was created.
    outside: list[Frame] = []
    in_helper = False
    for line, index in zip(traced["ir"].splitlines(), traced["lines"], strict=True):
        stack = list(traced["stacks"].get(str(index), ()))
        if function := _FUNCTION.match(line):
            outside, in_helper = stack.copy(), function[1] != format_symbol(symbol)
        elif line.lstrip().startswith("module") or line in ("}", "  }"):
            outside, in_helper = stack.copy(), False
        # The ops that ptodsl adds to a helper, such as its `return`, have only the call as their origin.
        for frame in reversed(outside):
            if len(stack) <= in_helper or stack[-1] != frame:
                break
            stack.pop()
        if (key := (index, len(stack))) not in known:
            known[key] = sources.origin(stack)
        origins.append(known[key])
    return Listing(traced["ir"], tuple(origins))
