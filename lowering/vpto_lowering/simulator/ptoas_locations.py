"""Carries source locations through ptoas, which prints none.

Two markers survive it. An attribute stays on an op that ptoas keeps, and a call of an external function stays in front
of an op that it expands. Both block optimisations, so ptoas also compiles the kernel without them, and the ops of the
two outputs are matched by value numbering.
"""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterator
from typing import Any

from vpto_lowering.simulator.modules import operations_in
from vpto_lowering.simulator.ptoas_output import is_expanded
from vpto_native import ir

_MARKER = "vpto.origin"
_CALLEE = "vpto_origin_marker"


def add_markers(module: ir.Module) -> list[str]:
    """Number the ops in place, and return the location of each. The first is the kernel's."""
    ops = [op for op in operations_in(module.operation)[1:] if op.name != "arith.constant"]
    with module.context, ir.Location.unknown():
        for number, op in enumerate(ops):
            marked = op
            if is_expanded(op):
                callee = {"callee": ir.FlatSymbolRefAttr.get(_CALLEE)}
                marked = ir.Operation.create("func.call", attributes=callee, ip=ir.InsertionPoint(op))
            marked.attributes[_MARKER] = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), number)
        declaration = ir.Module.parse(f"func.func private @{_CALLEE}()")
        module.body.append(declaration.body.operations[0].operation.clone(ip=False))
    return [str(op.location) for op in ops]


def restore_locations(output: ir.Module, marked: ir.Module | None, locations: list[str]) -> None:
    """Give each op of `output` its location from `add_markers`, or failing that the location of the op around it."""
    numbers: dict[Hashable, int] = {}
    origins: dict[int, deque[int | None]] = defaultdict(deque)
    if marked:
        expanding = None
        for op, number in _number_values(marked, numbers):
            origin = int(op.attributes[_MARKER].value) if _MARKER in op.attributes else None
            if origin is not None:
                expanding = origin if op.name == "func.call" else None
            origins[number].append(expanding if origin is None else origin)

    def parse(origin: int) -> ir.Location:
        return ir.Location.from_attr(ir.Attribute.parse(locations[origin], output.context), output.context)

    output.operation.location = parse(0)
    for op, number in _number_values(output, numbers):
        origin = origins[number].popleft() if origins[number] else None
        op.location = op.parent.location if origin is None else parse(origin)


def _number_values(module: ir.Module, numbers: dict[Hashable, int]) -> Iterator[tuple[Any, int]]:
    """Yield each op with a number, which is the same for ops that apply the same operation to the same values."""
    values: dict[Any, Hashable] = {}
    for op in operations_in(module.operation)[1:]:
        attributes = tuple((name, str(op.attributes[name])) for name in op.attributes if name != _MARKER)
        operands = tuple(values.get(operand) for operand in op.operands)
        types = tuple(str(result.type) for result in op.results)
        number = numbers.setdefault((op.name, attributes, operands, types), len(numbers))
        arguments = [value for region in op.regions for block in region.blocks for value in block.arguments]
        values.update((value, (number, index)) for index, value in enumerate([*op.results, *arguments]))
        yield op, number
