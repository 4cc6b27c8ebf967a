"""The traced kernel as the debugger sees it: a tree of ops with calls inlined, and the Python frames at each op."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from vpto_frontend.diagnostics import Span
from vpto_lowering.authoring.formatting import quoted
from vpto_lowering.ptodsl.model import TracedKernel

LOOPS = ("scf.for", "scf.while")
# Their one block runs exactly once.
TRANSPARENT = ("func.call", "pto.vecscope", "pto.strict_vecscope")
# ptodsl renames the variables that a `pto.section` assigns.
_SECTION_LOCAL = re.compile(r"__pto_section_\d+_(.+)")
_OP_NAME = re.compile(r'\s*(?:%[^=]*= )?"?([\w.]+)')

# A value of a Python variable, as tracer/names.py describes it.
Binding = Sequence[Any]


@dataclass(eq=False)
class Value:
    type: str
    # The op that defines it, as a result or as an argument of one of its blocks.
    owner: Node
    is_result: bool
    # What an inlined function's argument, or a call's result, stands for.
    alias: Value | None = None

    @property
    def resolved(self) -> Value:
        return self.alias.resolved if self.alias else self


class Frame(NamedTuple):
    """A Python frame when an op was created."""

    id: int
    span: Span
    time: int
    # The op, or in a caller's frame the call that leads to it.
    node: Node


@dataclass(eq=False)
class Block:
    owner: Node
    arguments: list[Value] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)

    @property
    def yielded(self) -> list[Value]:
        return self.nodes[-1].operands if self.nodes else []


@dataclass(eq=False, repr=False)
class Node:
    name: str
    parent: Block | None
    # The values of this copy of its function, by their IDs.
    scope: dict[int, Value]
    attributes: Mapping[str, str] = field(default_factory=dict)
    operands: list[Value] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    # Its position in the whole tree, in pre-order.
    index: int = 0
    # Its line in the traced text, and those of the calls that it is inlined at. They count from 1.
    lines: tuple[int, ...] = ()
    # When it and all that it contains were traced. ptodsl creates some ops after their contents.
    start: int = 0
    end: int = 0
    # Outermost first.
    frames: tuple[Frame, ...] = ()

    def blocks_around(self) -> Iterator[Block]:
        """Yield the enclosing blocks, innermost first."""
        block = self.parent
        while block:
            yield block
            block = block.owner.parent


class Trace:
    """`kernel` has been traced with `debug`."""

    def __init__(self, kernel: TracedKernel) -> None:
        assert kernel.ir
        assert kernel.debug_info
        self._origins, self._positions = kernel.ir.origins, kernel.debug_info["positions"]
        self._stacks, self.frames = kernel.debug_info["stacks"], kernel.debug_info["frames"]
        ops = list(_walk(kernel.debug_info["module"]))
        self._lines = _number_lines(ops, kernel.ir.text)
        self._functions = {
            op["attributes"]["sym_name"].strip('"'): op for op in ops if op["name"] == "func.func" and op["blocks"]
        }
        self.nodes: list[Node] = []
        self.root = Node("func.func", None, {})
        self._inline(self._functions[quoted(kernel.symbol).strip('"')], self.root, ())
        # The ops whose blocks may run other than once, by the identity of their function's scope.
        self._control: dict[int, list[Node]] = {}
        for node in self.nodes:
            if node.blocks and node.name not in TRANSPARENT:
                self._control.setdefault(id(node.scope), []).append(node)

    def _inline(self, function: Any, call: Node, callers: tuple[Any, ...]) -> None:
        body = self._add_block(function["blocks"][0], call, {}, call, (*callers, function))
        for alias, value in (*zip(body.arguments, call.operands), *zip(call.results, body.yielded)):  # noqa: B905
            alias.alias = value

    def _add_block(self, data: Any, owner: Node, scope: dict[int, Value], call: Node, stack: tuple[Any, ...]) -> Block:
        def define(values: Any, node: Node, *, is_result: bool) -> list[Value]:
            return [scope.setdefault(id_, Value(type_, node, is_result)) for id_, type_ in values]

        block = Block(owner, define(data["arguments"], owner, is_result=False))
        owner.blocks.append(block)
        for op in data["ops"]:
            node = Node(op["name"], block, scope, op["attributes"], [scope[each] for each in op["operands"]])
            node.index, node.results = len(self.nodes), define(op["results"], node, is_result=True)
            node.lines = (self._lines.get(id(op), 0), *call.lines)
            self.nodes.append(node)
            block.nodes.append(node)
            callee = self._functions.get(op["attributes"].get("callee", "").strip('@"'))
            if node.name != "func.call" or any(callee is each for each in stack):
                callee = None
            if op["time"] is not None:
                self._set_frames(node, op, callee, call, stack[-1])
            for each in op["blocks"]:
                self._add_block(each, node, scope, call, stack)
            if callee:
                self._inline(callee, node, stack)
            if node.name == "scf.for":
                _forward_invariants(node)
        return block

    def _set_frames(self, node: Node, op: Any, callee: Any, call: Node, function: Any) -> None:
        time = op["time"]
        # A `with` block that became a function was traced before that function was created.
        outlined = [each for each in _times_in(callee) if each < (callee["time"] or 0)] if callee else []
        node.start, node.end = self._start_of(op, outlined), max([*_times_in(op), *outlined])
        if not (line := node.lines[0]):  # An implicit terminator is not printed.
            return
        stack, created = self._stacks[time], function["time"] or 0
        pairs = reversed(list(zip(self._positions[line - 1], self._origins[line - 1], strict=False)))
        frames = {at: Frame(stack[at][0], span, node.start, node) for at, span in pairs}
        if time < created:
            inner = [each for at, each in frames.items() if at <= len(stack) - len(self._stacks[created])]
            node.frames = (*call.frames[:-1], *inner)
        elif inner := [each for each in frames.values() if self.frames[each.id]["start"] > created]:
            # A function is traced once, so the frames of its first caller do not apply to the others.
            node.frames = (*call.frames, *inner)

    def _start_of(self, op: Any, outlined: Sequence[int] = ()) -> int:
        time: int = op["time"]
        inner = (each for block in op["blocks"] for each in block["ops"] if each["time"] is not None)
        start = min([time, *outlined, *map(self._start_of, inner)])
        if start == time and op["name"] != "scf.if":
            return start
        # Its header was traced just before its contents, if it has any, with an op that has since been replaced.
        earlier = range(start - 1, -1, -1)
        return next((at for at in earlier if self._stacks[at][:1] == self._stacks[time][:1]), start)

    def version(self, frame: Frame) -> int:
        """Return when a variable of the frame last changed."""
        histories = self.frames[frame.id]["history"].items()
        visible = (each for name, each in histories if not name.startswith("__") or _SECTION_LOCAL.match(name))
        return max((_last_change(each, frame.time)[0] for each in visible), default=0)

    def variables(self, frame: Frame) -> dict[str, Binding]:
        """Return the variables whose values at trace time are also theirs whenever the kernel reaches `frame.node`."""
        around = {block.owner: block for block in frame.node.blocks_around()}
        control = self._control.get(id(frame.node.scope), [])
        sections = [each for each in around if each.name.startswith("pto.section")]
        histories = {}
        for name, history in self.frames[frame.id]["history"].items():
            first = history[0][0]
            if renamed := _SECTION_LOCAL.fullmatch(name):
                if first <= frame.time and any(each.start < first <= each.end + 1 for each in sections):
                    histories[renamed[1]] = history
            elif not name.startswith("__"):
                histories.setdefault(name, history)
        found = {name: _binding_at(each, frame.time, around, control) for name, each in histories.items()}
        return {name: binding for name, binding in found.items() if binding}


def _forward_invariants(loop: Node) -> None:
    """A loop may carry a tile only to pass it on unchanged."""
    body = loop.blocks[0]
    for initial, argument, yielded, result in zip(loop.operands[3:], body.arguments[1:], body.yielded, loop.results):  # noqa: B905
        if yielded.resolved in (argument, initial.resolved):
            argument.alias = result.alias = initial


def _binding_at(history: Sequence[Any], time: int, around: Mapping[Node, Block], control: list[Node]) -> Binding | None:
    """Python ran each branch and loop body once, so an assignment in one counts only in the rest of that block."""
    changed, binding = _last_change(history, time)
    for node in control:
        if node.start < changed <= node.end:
            if node not in around:
                return None
            is_else = node.name == "scf.if" and around[node] is not node.blocks[0]
            if is_else and changed <= min(each.start for each in around[node].nodes):
                # Either the other branch assigned it, or ptodsl has restored it.
                is_restored = binding == _last_change(history, node.start)[1]
                return _binding_at(history, node.start, around, control) if is_restored else None
        elif node.name in LOOPS and node in around and changed <= node.start < _last_change(history, node.end)[0]:
            return None  # An earlier iteration may have assigned it.
    return binding


def _last_change(history: Sequence[Any], time: int) -> tuple[int, Binding | None]:
    count = bisect_right(history, time, key=lambda change: change[0])
    return (history[count - 1][0], history[count - 1][1]) if count else (-1, None)


def _walk(op: Any) -> Iterator[Any]:
    yield op
    for block in op["blocks"]:
        for each in block["ops"]:
            yield from _walk(each)


def _times_in(op: Any) -> list[int]:
    return [each["time"] for each in _walk(op) if each["time"] is not None]


def _number_lines(ops: list[Any], text: str) -> dict[int, int]:
    """Return the line of each op that is printed, by its identity."""
    starts = [(number, found[1]) for number, line in enumerate(text.split("\n"), 1) if (found := _OP_NAME.match(line))]
    lines: dict[int, int] = {}
    for op in ops:
        if len(lines) < len(starts) and op["name"].endswith(starts[len(lines)][1]):
            lines[id(op)] = starts[len(lines)][0]
    return lines
