"""Usage: add_markers.py FILE KEPT. Adds to traced IR the markers that `vpto_lowering.targets.markers` reads.

An op's marker is the index of its line. KEPT is a JSON list of the `pto` ops that ptoas is expected to keep, or `null`
to treat all as kept.
"""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ptoas.mlir import ir  # type: ignore[import-not-found]
from ptoas.mlir.dialects import pto  # type: ignore[import-not-found]

_CALLEE = "vpto_origin_marker"
_VECTOR_TYPE = re.compile(r"!pto\.(vmi\.|vreg|mask|align)")


def add_markers(module: Any, kept: set[str] | None) -> None:
    ops = list(_walk(module.operation))
    in_vector_code = _find_vector_code(ops) if kept is not None else set()
    for op in ops:
        line = _line(op)
        if op.name == "func.call" and kept is not None:
            _insert_marker(op, "vpto.enter", line, line in in_vector_code)
            _insert_marker(op, "vpto.leave", line, line in in_vector_code).move_after(op)
        elif kept is not None and op.name.startswith("pto.") and op.name not in kept and _computes(op):
            _insert_marker(op, "vpto.before", line, line in in_vector_code)
        if op.name not in ("arith.constant", "scf.yield", "func.return"):
            op.attributes["vpto.origin"] = _number(line)
    declaration = ir.Module.parse(f"func.func private @{_CALLEE}()")
    module.body.append(declaration.body.operations[0])


def _insert_marker(op: Any, attribute: str, line: int, in_vector_code: bool) -> Any:
    """A call ends a vector scope, which no register outlives. A fence stays in place as well, but needs a scope."""
    if in_vector_code:
        name, attributes = "pto.mem_bar", {"kind": ir.Attribute.parse("#pto.membar<VV_ALL>")}
    else:
        name, attributes = "func.call", {"callee": ir.FlatSymbolRefAttr.get(_CALLEE)}
    return ir.Operation.create(name, attributes={**attributes, attribute: _number(line)}, ip=ir.InsertionPoint(op))


def _computes(op: Any) -> bool:
    """Tiles and views become addresses, which belong to the ops that use them."""
    types = [str(result.type) for result in op.results]
    return not op.regions and not any(each.startswith("!pto.") and not _VECTOR_TYPE.match(each) for each in types)


def _find_vector_code(ops: list[Any]) -> set[int]:
    """Return the lines that are in a vector scope, or at which a vector register is live."""
    lines: set[int] = set()
    for op in ops:
        arguments = [value for region in op.regions for block in region.blocks for value in block.arguments]
        if op.name.endswith("vecscope") or any(_VECTOR_TYPE.match(str(value.type)) for value in arguments):
            lines.update(range(_line(op), _last_line(op) + 1))
        for result in op.results:
            if _VECTOR_TYPE.match(str(result.type)):
                ends = (_last_line(_ancestor_in(op.parent, use.owner.operation)) for use in result.uses)
                lines.update(range(_line(op), max(ends, default=_line(op)) + 1))
    return lines


def _ancestor_in(parent: Any, op: Any) -> Any:
    return op if op.parent == parent else _ancestor_in(parent, op.parent)


def _walk(parent: Any) -> Iterator[Any]:
    for region in parent.regions:
        for block in region.blocks:
            for op in block.operations:
                yield op.operation
                yield from _walk(op.operation)


def _line(op: Any) -> int:
    match = re.search(r":(\d+):\d+\)", str(op.location))
    return int(match[1]) - 1 if match else 0


def _last_line(op: Any) -> int:
    return max(map(_line, (op, *_walk(op))))


def _number(value: int) -> Any:
    return ir.IntegerAttr.get(ir.IntegerType.get_signless(64), value)


def main(path: Path, kept: list[str] | None) -> None:
    with ir.Context() as context, ir.Location.unknown():
        pto.register_dialect(context, load=True)
        context.allow_unregistered_dialects = True
        module = ir.Module.parse(path.read_text(encoding="utf-8"))
        add_markers(module, None if kept is None else set(kept))
        path.write_text(str(module), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), json.loads(sys.argv[2]))
