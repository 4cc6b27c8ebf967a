"""Marks a lowered kernel for ptoas, and gives ptoas's output its locations back. See `targets.markers`."""

from vpto_lowering.simulator.modules import operations_in
from vpto_lowering.targets.markers import Marks
from vpto_lowering.targets.ptoas_ops import is_expanded
from vpto_native import ir

_CALLEE = "vpto_origin_marker"


def add_markers(module: ir.Module) -> list[str]:
    """Number the ops in place, and return the location of each. The first is the kernel's."""
    ops = [op for op in operations_in(module.operation)[1:] if op.name != "arith.constant"]
    with module.context, ir.Location.unknown():
        for number, op in enumerate(ops):
            marker = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), number)
            if is_expanded(op.name):
                attributes = {"callee": ir.FlatSymbolRefAttr.get(_CALLEE), "vpto.before": marker}
                ir.Operation.create("func.call", attributes=attributes, ip=ir.InsertionPoint(op))
            else:
                op.attributes["vpto.origin"] = marker
        declaration = ir.Module.parse(f"func.func private @{_CALLEE}()")
        module.body.append(declaration.body.operations[0].operation.clone(ip=False))
    return [str(op.location) for op in ops]


def restore_locations(output: ir.Module, lines: list[Marks], locations: list[str]) -> None:
    """Give each op of a module that was just parsed the location from `add_markers` that its line is marked with."""
    for op in operations_in(output.operation):
        number, *_ = lines[op.location.start_line - 1] or (0,)
        op.location = ir.Location.from_attr(ir.Attribute.parse(locations[number], output.context), output.context)
