"""Finds where a tile's memory may hold another tile. If the tiles do not all fit, ptoas reuses that of a dead one."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from vpto_frontend.language import MemorySpace
from vpto_lowering.ptodsl.debugging.trace import LOOPS, Node, Trace, Value

_MEMORY_TYPES = ("!pto.tile_buf<", "!pto.ptr<", "memref<")
_NO_ACCESS = ("pto.set_validshape", "pto.tile_valid_rows", "pto.tile_valid_cols", "func.return")


class Placement(NamedTuple):
    space: MemorySpace | None
    start: int
    stop: int

    def overlaps(self, other: "Placement") -> bool:
        return self.space == other.space and self.start < other.stop and other.start < self.stop


class TileReuse:
    """`placements` has the memory that ptoas has chosen for each allocation."""

    def __init__(self, trace: Trace, placements: Mapping[Node, Placement]) -> None:
        self._overlapping = {
            tile: [other for other, there in placements.items() if other is not tile and there.overlaps(place)]
            for tile, place in placements.items()
        }
        self._accesses = _find_accesses(trace) if any(self._overlapping.values()) else {}

    def is_overwritten(self, tile: Node, here: Node) -> bool:
        """Whether an op on another tile may have run since the last one on this tile, when the kernel is at `here`."""
        own = self._accesses.get(tile, [])
        last = next((each for each in reversed(own) if each.index < here.index), None)
        # In these loops, what comes after `here` in one iteration comes before it in the next.
        loops = {each for each in _loops_around(here) - _loops_around(last or tile) if last or _is_in(own, each)}
        for other in self._overlapping.get(tile, ()):
            theirs = self._accesses.get(other, [])
            # An op may write its result in place of an operand, which is then the tile that came first.
            after = [each for each in theirs if last and (each.index, theirs[0].index) > (last.index, own[0].index)]
            if any(each.index < here.index for each in after) or any(_is_in(theirs, loop) for loop in loops):
                return True
        return False


def _find_accesses(trace: Trace) -> dict[Node, list[Node]]:
    """Return the ops that may read or write each allocation, in order."""
    sources: dict[Value, set[Node]] = defaultdict(set)
    accesses: dict[Node, list[Node]] = defaultdict(list)
    for node in trace.nodes:
        found = {node} if node.name == "pto.alloc_tile" else set()
        found.update(*(sources[each.resolved] for each in node.operands))
        derived = [*node.results, *(each for block in node.blocks for each in block.arguments)]
        if is_terminator := node.name in ("scf.yield", "scf.condition"):
            assert node.parent
            derived = node.parent.owner.results
        derived = [each for each in derived if each.type.startswith(_MEMORY_TYPES)]
        for value in derived:
            sources[value] |= found
        # A load or a store that updates its pointer has another operand or result, which is a register.
        has_register = any(each.type.startswith("!pto.vreg") for each in (*node.operands, *node.results))
        if not (node.blocks or is_terminator or node.name in _NO_ACCESS) and (has_register or not derived):
            for tile in found:
                accesses[tile].append(node)
    return accesses


def _loops_around(node: Node) -> set[Node]:
    return {block.owner for block in node.blocks_around() if block.owner.name in LOOPS}


def _is_in(nodes: list[Node], loop: Node) -> bool:
    return any(loop in _loops_around(each) for each in nodes)
