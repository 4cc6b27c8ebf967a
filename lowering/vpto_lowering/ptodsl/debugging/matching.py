"""Matches the ops and values of ptoas's output with those of the traced kernel.

Ops are matched by their origins. Values that ptoas may have rearranged, such as a loop's bounds and what it carries,
are matched only if they are computed alike on both sides. What cannot be shown to be equal is left unmatched.
"""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import islice, product
from typing import Any, NamedTuple

from vpto_frontend.dialect import INSTRUCTIONS
from vpto_lowering.ptodsl.debugging.trace import LOOPS, TRANSPARENT, Block, Node, Trace, Value
from vpto_lowering.simulator.modules import operations_in
from vpto_native import ir

_TERMINATORS = ("scf.yield", "scf.condition", "func.return")
_CASTS = ("arith.index_cast", "arith.index_castui", "builtin.unrealized_conversion_cast")
_COMMUTATIVE = ("arith.andi", "arith.ori", "arith.xori", "arith.addf", "arith.mulf", "arith.maxsi", "arith.minsi")
_RING: Mapping[str, Callable[[int, int], int]] = {
    "arith.addi": int.__add__,
    "arith.subi": int.__sub__,
    "arith.muli": int.__mul__,
}
_MODULUS = 2**61 - 1
# Where ops disagree about their order, those with effects decide. ptoas moves and merges the others.
_EFFECT_WEIGHT = 1000


def is_pure(name: str) -> bool:
    definition = INSTRUCTIONS.get(name.removeprefix("pto."))
    return definition.pure if definition else name.startswith(("arith.", "math.")) or name in _CASTS


class _Anchor(NamedTuple):
    """An op of the output, and the traced op whose work starts there."""

    op: Any
    node: Node
    weight: int


class Matching:
    """`lines` gives an op's line in the traced text, followed by those of the calls that it was inlined at."""

    def __init__(self, trace: Trace, function: Any, lines: Callable[[Any], tuple[int, ...]], core: str) -> None:
        self._core = core
        # The traced op that each op comes from. An op's hash changes with it, so look up only unchanged ones.
        self.nodes: dict[Any, Node] = {}
        # The traced ops that the kernel reaches just before an op, or at the end of a block. Both are in order.
        self.reached: list[tuple[Any, list[Node]]] = []
        # The blocks whose ops are among those.
        self.entered: set[Block] = set()
        # The equal of each traced value: a value of the output, or another traced value.
        self.links: dict[Value, Any] = {}
        self._hashes: dict[Any, int] = {}
        # The condition of each `if` around the block that is being matched, and the branch that it is in.
        self._taken: list[tuple[Any, int]] = []
        self.ops = operations_in(function)[1:]
        self._find_nodes(trace, lines)
        body, block = trace.root.blocks[0], function.regions[0].blocks[0]
        if [each.type for each in body.arguments] == [str(each.type) for each in block.arguments]:
            self.links.update(zip(body.arguments, block.arguments, strict=True))
        self._align(block, body, None)
        self._hashes.clear()

    def _find_nodes(self, trace: Trace, lines: Callable[[Any], tuple[int, ...]]) -> None:
        copies: dict[int, list[Node]] = defaultdict(list)
        for node in trace.nodes:
            copies[node.lines[0]].append(node)
        position, claimed = 0, set()
        for op in self.ops:
            chain = lines(op)
            found = copies.get(chain[0], []) if chain and chain[0] else []
            if len(found) > 1:
                found = [each for each in found if set(chain) <= set(each.lines)]
            if len(found) > 1:  # ptoas has inlined the function several times, so only the order tells which copy.
                found = [each for each in found if each.index >= position and (each, op.name) not in claimed]
            if found:
                node = self.nodes[op] = found[0]
                if node.name == op.name:
                    claimed.add((node, op.name))
                if not is_pure(op.name) and _weight(op, node):
                    position = node.index

    # Ops.

    def _align(self, block: Any, body: Block | None, branch_of: Node | None, merged: Sequence[Node] = ()) -> set[Block]:
        """Match a block with a loop's or the function's `body`, or with a part of the `if` `branch_of`.

        `merged` are the ops after that, up to the last `if` that ptoas has merged with it.
        """
        ops = list(_flatten(block))
        entered = {body} if body else set()
        self.entered |= entered
        leaves = {op: self._anchor(op, branch_of) for op in ops if op.name != "scf.if"}
        inside = (it for it in leaves.values() if it and (not body or body in it.node.blocks_around()))
        for anchor in _in_order([each for each in inside if body or self._new_blocks(each.node)]):
            blocks = self._new_blocks(anchor.node)
            if not any(it in entered for each in blocks for it in each.owner.blocks if it is not each):
                entered.update(blocks)
        if branch_of and not entered:
            # It may have nothing but other branches.
            inner = (it for op in ops if op.name == "scf.if" for it in self._votes(op, partial(_child_of, branch_of)))
            entered.update(islice((it.parent for it in inner if it.parent in set(branch_of.blocks) - self.entered), 1))
        self.entered |= entered
        nodes = sorted([*self._nodes_in(entered), *merged], key=lambda each: each.index)
        found, own = (leaves[op] if op in leaves else self._vote(op, branches=True) for op in ops), set(nodes)
        for op, node, _ in _in_order([each for each in found if each and each.node in own]):
            count = bisect_right(nodes, node.index, key=lambda each: each.index)
            self.reached.append((op, nodes[:count]))
            del nodes[:count]
            if op.name == node.name == "scf.if":
                count = bisect_right(nodes, self._last_merged(op, node), key=lambda each: each.index)
                self._match_branch(op, node, nodes[:count])
                del nodes[:count]
            elif op.name == node.name:
                self._match(op, node)
        self.reached.append((ops[-1] if ops and ops[-1].name in _TERMINATORS else block, nodes))
        return entered

    def runs_here(self, node: Node) -> bool:
        """Whether an op that is reached is not another core's section."""
        return not (self._core and node.name.startswith("pto.section")) or self._runs_once(node)

    def has_effects(self, block: Block) -> bool:
        """Whether the output has ops with effects that come from a block."""
        return block in self._blocks_with_effects

    @cached_property
    def _blocks_with_effects(self) -> set[Block]:
        nodes = (node for op, node in self.nodes.items() if _weight(op, node) == _EFFECT_WEIGHT and not node.blocks)
        return {block for node in nodes for block in node.blocks_around()}

    def _nodes_in(self, blocks: set[Block]) -> Iterator[Node]:
        for block in list(blocks):
            for node in block.nodes:
                yield node
                inner = {each for each in node.blocks if each not in self.entered and self._runs_once(node)}
                self.entered |= inner
                yield from self._nodes_in(inner)

    def _runs_once(self, node: Node) -> bool:
        """Whether the output has the op's body in its place."""
        if node.name == "scf.for":
            lower, upper, step = (self.hash_of(each) for each in node.operands[:3])
            return max(lower, upper, step) < 2**32 and 0 < upper - lower <= step and self._unroll(node)
        return node.name in TRANSPARENT or node.name == f"pto.section.{self._core}"

    def _unroll(self, loop: Node) -> bool:
        body, (lower, _, _, *initial) = loop.blocks[0], loop.operands
        self.links.update(zip([*body.arguments, *loop.results], [lower, *initial, *body.yielded], strict=True))
        for value in (*body.arguments, *loop.results):
            self._hashes.pop(value, None)
        return True

    def _new_blocks(self, node: Node) -> list[Block]:
        """Return the blocks around a node that have not been entered, innermost first."""
        return [block for block in node.blocks_around() if block not in self.entered]

    def _outermost(self, node: Node, *, branches: bool) -> Node:
        """Return the outermost loop or section around a node that has not been entered, or else the node."""
        owners = (block.owner for block in reversed(self._new_blocks(node)))
        return next((it for it in owners if not self._runs_once(it) and (branches or it.name != "scf.if")), node)

    def _node_of(self, op: Any) -> Node | None:
        """An origin is wrong if it is in a branch that the conditions around the op rule out."""
        if (node := self.nodes.get(op)) is None:
            return None
        branches = (each for each in node.blocks_around() if each.owner.name == "scf.if")
        for block, (condition, index) in product(branches, self._taken):
            is_same_condition = self.hash_of(block.owner.operands[0]) == self.hash_of(condition)
            if is_same_condition and block.owner.blocks.index(block) != index:
                return None
        return node

    def _anchor(self, op: Any, branch_of: Node | None) -> _Anchor | None:
        if op.name in LOOPS or op.name.startswith("pto.section"):
            return self._vote(op, branches=False)
        node = self._node_of(op)
        if node is None or not (weight := _weight(op, node)):
            return None
        if weight < _EFFECT_WEIGHT:
            # It may have been hoisted, so it does not show that a loop or a branch runs here.
            owners = (block.owner for block in self._new_blocks(node))
            if not all(each is branch_of or self._runs_once(each) for each in owners):
                return None
        return _Anchor(op, self._outermost(node, branches=False), weight)

    def _vote(self, op: Any, *, branches: bool) -> _Anchor | None:
        """ptoas rebuilds loops and branches, so their contents tell where they come from."""
        votes = self._votes(op, partial(self._outermost, branches=branches))
        # ptoas merges a branch with the next if they have the same condition.
        first = min((each for each in votes if each.name == op.name == "scf.if"), key=lambda it: it.index, default=None)
        return _Anchor(op, first or votes[0], _EFFECT_WEIGHT) if votes else None

    def _votes(self, op: Any, choose: Callable[[Node], Node]) -> list[Node]:
        votes: Counter[Node] = Counter()
        for each in operations_in(op):
            # A branch's own origin may be that of any other with the same condition.
            if each.name != "scf.if" and (node := self._node_of(each)) and (weight := _weight(each, node)):
                votes[choose(node)] += weight
        return [node for node, _ in votes.most_common()]

    def _match(self, op: Any, node: Node) -> None:
        blocks = _blocks_of(op)
        if len(blocks) != len(node.blocks) or any(each in self.entered for each in node.blocks):
            return
        if op.name in LOOPS:
            self._match_loop(op, node, blocks)
        elif blocks:
            self._align(blocks[0], node.blocks[0], None)
        elif self._has_same_registers(op, node):
            pairs = zip(node.results, op.results, strict=False)
            self._link([(value, result) for value, result in pairs if value.type == str(result.type)])

    def _has_same_registers(self, op: Any, node: Node) -> bool:
        """Scalar ops are not linked, since ptoas changes them in place. The debugger computes those itself."""
        registers = [
            each for each in node.operands if each.type.startswith("!pto.vreg") and each.resolved in self.links
        ]
        found = {self.hash_of(each) for each in op.operands}
        is_scalar = is_pure(op.name) and not any(it.type.startswith(("!pto.vreg", "!pto.mask")) for it in node.results)
        return not is_scalar and all(self.hash_of(each) in found for each in registers)

    def _last_merged(self, op: Any, node: Node) -> int:
        votes = self._votes(op, partial(self._outermost, branches=True))
        siblings = (each for each in votes if each.name == "scf.if" and each.parent is node.parent)
        return max((each.index for each in siblings), default=node.index)

    def _match_branch(self, op: Any, node: Node, merged: list[Node]) -> None:
        blocks, entered = _blocks_of(op), []
        for index, block in enumerate(blocks):
            self._taken.append((op.operands[0], index))
            entered.append(self._align(block, None, node, merged))
            self._taken.pop()
        if len(node.blocks) != len(blocks) or len(blocks) != 2:
            return
        is_same = node.blocks[0] in entered[0] or node.blocks[1] in entered[1]
        is_swapped = node.blocks[0] in entered[1] or node.blocks[1] in entered[0]
        if is_same == is_swapped:
            return
        ours = [self._hashes_of(each.yielded) for each in node.blocks[:: -1 if is_swapped else 1]]
        theirs = [self._hashes_of(_yielded(each)) for each in blocks]
        results = {(str(it.type), *hashes): it for it, *hashes in zip(op.results, *theirs, strict=True)}
        keys = {value: (value.type, *hashes) for value, *hashes in zip(node.results, *ours, strict=True)}
        self._link([(value, results[key]) for value, key in keys.items() if key in results])

    def _match_loop(self, op: Any, node: Node, blocks: list[Any]) -> None:
        """Assume that carried values are equal if they start equal, and then check that an iteration keeps them so."""
        bounds = 3 if op.name == "scf.for" else 0
        operands, arguments, first = list(op.operands), list(blocks[0].arguments), bool(bounds)
        if self._hashes_of(node.operands[:bounds]) != self._hashes_of(operands[:bounds]):
            return  # It has been unrolled, so it is one step.
        if bounds:
            self._link([(node.blocks[0].arguments[0], arguments[0])])
        carried = node.blocks[0].arguments[first:]
        pairs: dict[int, int] = {}
        for ours, (value, initial) in enumerate(zip(carried, node.operands[bounds:], strict=True)):
            for theirs in range(max(pairs.values(), default=-1) + 1, len(arguments) - first):
                is_same_type = value.type == str(arguments[first + theirs].type)
                if is_same_type and self.hash_of(initial) == self.hash_of(operands[bounds + theirs]):
                    pairs[ours] = theirs
                    break
        self._link([(carried[ours], arguments[first + theirs]) for ours, theirs in pairs.items()])
        self._align(blocks[0], node.blocks[0], None)
        if not bounds:
            self._forward(op, node, blocks)
            self._align(blocks[1], node.blocks[1], None)
        yielded, emitted = node.blocks[-1].yielded, _yielded(blocks[-1])
        while wrong := [it for it in pairs if self.hash_of(yielded[it]) != self.hash_of(emitted[pairs[it]])]:
            for each in wrong:
                del pairs[each], self.links[carried[each]]
            self._hashes.clear()
            if not bounds:
                self._forward(op, node, blocks)
        if bounds:
            self._link([(node.results[ours], op.results[theirs]) for ours, theirs in pairs.items()])

    def _forward(self, op: Any, node: Node, blocks: list[Any]) -> None:
        """A `while` loop's condition passes the same values to its body and to its results."""
        emitted = {(str(each.type), self.hash_of(each)): at for at, each in enumerate(_yielded(blocks[0])[1:])}
        for value, argument, result in zip(node.blocks[0].yielded[1:], node.blocks[1].arguments, node.results):  # noqa: B905
            self.links.pop(argument, None)
            self.links.pop(result, None)
            if (at := emitted.get((value.type, self.hash_of(value)))) is not None:
                self._link([(argument, blocks[1].arguments[at]), (result, op.results[at])])
        self._hashes.clear()

    # Values.

    def _link(self, pairs: list[tuple[Value, Any]]) -> None:
        self.links.update(pairs)
        if any(value in self._hashes for value, _ in pairs):
            self._hashes.clear()

    def _hashes_of(self, values: Sequence[Any]) -> list[int]:
        return [self.hash_of(each) for each in values]

    def hash_of(self, value: Any) -> int:
        """Return a number that is the same for values that are computed alike, on either side.

        It evaluates integer arithmetic with an arbitrary number for each unknown, so equal polynomials get equal
        numbers, and a constant gets its own.
        """
        pending = [value]
        while pending:
            name, attributes, operands, index = self._definition(pending[-1])
            if missing := [each for each in operands if each not in self._hashes]:
                pending += missing
                continue
            self._hashes[pending.pop()] = _combine(name, attributes, [self._hashes[each] for each in operands], index)
        return self._hashes[value]

    def _definition(self, value: Any) -> tuple[str, Mapping[str, str], Sequence[Any], int]:
        if value in self._hashes:
            return _CASTS[0], {}, [value], 0
        if not isinstance(value, Value):
            if isinstance(value := value.maybe_downcast(), ir.OpResult) and is_pure((op := value.owner.operation).name):
                attributes = {name: str(op.attributes[name]) for name in op.attributes}
                return op.name, {**attributes, "type": str(value.type)}, list(op.operands), value.result_number
            return "output", {}, [], hash(value)
        if value.alias or value in self.links:
            return _CASTS[0], {}, [value.alias or self.links[value]], 0
        node = value.owner
        if value.is_result and node.name == "scf.if":
            chosen = [block.yielded[node.results.index(value)] for block in node.blocks]
            return "arith.select", {"type": value.type}, [node.operands[0], *chosen], 0
        if value.is_result and is_pure(node.name):
            return node.name, {**node.attributes, "type": value.type}, node.operands, node.results.index(value)
        return "traced", {}, [], id(value)


def _combine(name: str, attributes: Mapping[str, str], operands: list[int], index: int) -> int:
    if name in _CASTS and len(operands) == 1:
        return operands[0]
    if name in _RING:
        return _RING[name](*operands) % _MODULUS
    if name == "arith.select" and operands[1] == operands[2]:
        return operands[1]
    if name == "arith.constant" and (digits := attributes["value"].partition(" : ")[0]).lstrip("-").isdigit():
        return int(digits) % _MODULUS
    named = sorted(item for item in attributes.items() if "." not in item[0])
    return hash(repr((name, named, sorted(operands) if name in _COMMUTATIVE else operands, index))) % _MODULUS


def _weight(op: Any, node: Node) -> int:
    """Return how far an op's position can be trusted to be that of its traced op."""
    if op.name in (*_TERMINATORS, *TRANSPARENT, "arith.constant"):
        return 0
    if op.name == node.name:
        return 1 if is_pure(op.name) else _EFFECT_WEIGHT
    # Of an expansion, only what accesses memory counts. ptoas also inserts flags, far from the ops that need them.
    accesses_memory = not is_pure(op.name) and any(str(each.type).startswith("!pto.ptr") for each in op.operands)
    return _EFFECT_WEIGHT if accesses_memory and not node.blocks and not is_pure(node.name) else 0


def _in_order(anchors: list[_Anchor]) -> list[_Anchor]:
    """Return the heaviest subsequence whose traced ops are in order."""
    # The best chain that ends at or before each index, as (index, weight, linked list), increasing in both.
    best: list[tuple[int, int, Any]] = [(-1, 0, None)]
    for anchor in anchors:
        at = bisect_right(best, anchor.node.index, key=lambda each: each[0])
        weight, stop = best[at - 1][1] + anchor.weight, at
        while stop < len(best) and best[stop][1] <= weight:
            stop += 1
        best[at:stop] = [(anchor.node.index, weight, (anchor, best[at - 1][2]))]
    chosen, chain = [], best[-1][2]
    while chain:
        anchor, chain = chain
        chosen.append(anchor)
    return chosen[::-1]


def _flatten(block: Any) -> Iterator[Any]:
    """ptoas adds vector scopes and splits them, so only their contents are matched."""
    for op in (each.operation for each in block.operations):
        yield from _flatten(op.regions[0].blocks[0]) if op.name == "pto.vecscope" else (op,)


def _blocks_of(op: Any) -> list[Any]:
    return [region.blocks[0] for region in op.regions if len(region.blocks)]


def _yielded(block: Any) -> list[Any]:
    return list(block.operations[len(block.operations) - 1].operands)


def _child_of(parent: Node, node: Node) -> Node:
    """Return the op directly in `parent` that contains `node`, if there is one."""
    inner = (node, *(block.owner for block in node.blocks_around()))
    return next((each for each in inner if each.parent in parent.blocks), node)
