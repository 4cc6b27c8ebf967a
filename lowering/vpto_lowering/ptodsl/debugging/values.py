"""Records the values of variables in ptoas's output, and describes them as the operands that the debugger reads.

A scalar or a pointer is computed again from the traced ops, as a debugger does with an expression in debug information,
so it does not matter that ptoas has moved or removed it. Registers and loads are read where ptoas has put them.
"""

from __future__ import annotations

import ast
import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from vpto_frontend import hir, language
from vpto_frontend.language import MaskType, MemorySpace, PointerType, ScalarType, TileConfig, VRegType
from vpto_lowering.debugger.operands import Aggregate
from vpto_lowering.debugger.values import Opaque, Record, unavailable
from vpto_lowering.ptodsl.debugging.matching import Matching, is_pure
from vpto_lowering.ptodsl.debugging.tile_reuse import Placement, TileReuse
from vpto_lowering.ptodsl.debugging.trace import LOOPS, TRANSPARENT, Binding, Node, Trace, Value
from vpto_lowering.simulator.formats import DTYPES
from vpto_lowering.simulator.mlir_types import read_type
from vpto_lowering.simulator.modules import UNKNOWN_SPAN
from vpto_native import ir

_OPTIMISED_OUT = "ptoas has optimised it out"
_TILE = re.compile(r"!pto\.tile_buf<(\w+), (\d+)x(\d+)x([^,]+)((?:, \w+=[^,]+)*)>")
# Their result is the memory of their operand, under another type.
_TILE_CASTS = ("pto.treshape", "pto.bitcast")
_VECTOR_BYTES = 256


class _Unavailable(Exception):
    """The message says why."""


def python_value(name: str, binding: Binding, read: Callable[[str, int], object] | None = None) -> object:
    """Convert what tracer/names.py recorded. `read` converts an SSA value."""
    kind, data = binding
    if kind == "literal":
        return float(data) if data in ("nan", "inf", "-inf") else ast.literal_eval(data)
    if kind == "value":
        return read(name, data) if read else unavailable(name, "it is a run-time value in a global variable")
    if kind in ("enum", "other"):
        return Opaque(name, data)
    if kind == "object":
        data = [(key, member) for key, member in data if key.isidentifier() and not key.startswith("_")]
    labels = {key: f"{name}.{key}" if kind == "object" else f"{name}[{key!r}]" for key, _ in data}
    members = {labels[key]: python_value(labels[key], member, read) for key, member in data}
    build = partial(_build_container, name, kind, list(labels))
    if kind == "tuple" or (kind == "list" and any(isinstance(each, hir.Value) for each in members.values())):
        return tuple(members.values())
    return Aggregate(members, build) if read else build(list(members.values()))


def _build_container(name: str, kind: str, keys: list[Any], members: list[object]) -> object:
    if kind == "object":
        text = f"an object with {', '.join(keys) or 'no attributes'}"
        return Record(name, text, fields=dict(zip(keys, members, strict=True)))
    return dict(zip(keys, members, strict=True)) if kind == "dict" else members


class Point:
    """A place in the output: before an op, or at the end of a block."""

    def __init__(self, where: Any) -> None:
        self.insertion = ir.InsertionPoint(where)
        op = None if isinstance(where, ir.Block) else where
        block = where if op is None else op.block
        # For each block around it, the op that it is in or before.
        self._ops = {block: op}
        while (op := block.owner.operation).name != "func.func":
            self._ops[block := op.block] = op

    def follows(self, value: Any, *, across_scopes: bool = False) -> bool:
        """Whether the value has always been computed here. No op can use it outside its vector scope."""
        if isinstance(owner := value.owner, ir.Block):
            return owner in self._ops
        op = owner.operation
        while across_scopes and op.block not in self._ops and op.parent.name == "pto.vecscope":
            op = op.parent
        if op.block not in self._ops:
            return False
        return (here := self._ops[op.block]) is None or (op != here and op.is_before_in_block(here))


class ValueRecorder:
    """Adds `pto.debug.value` ops to one function. `addresses` has those that ptoas chose for tiles, by traced line.

    Without `recompute`, it adds no other ops.
    """

    def __init__(
        self, trace: Trace, matching: Matching, addresses: Mapping[int, int], ids: dict[Any, int], *, recompute: bool
    ) -> None:
        self._trace, self._matching, self._addresses, self._ids = trace, matching, addresses, ids
        self._recompute = recompute
        self._emitted: dict[object, list[Any]] = defaultdict(list)
        self._point: Point
        self._node: Node

    def operands(
        self, variables: Mapping[str, Binding], node: Node, point: Point
    ) -> tuple[dict[str, object], dict[hir.Value, tuple[int, ...]]]:
        """Return the fields `locals` and `values` of a `StatementInfo`. A location must be active."""
        self._point, self._node = point, node
        scopes = [node.scope, *(block.owner.scope for block in node.blocks_around())]
        values: dict[hir.Value, tuple[int, ...]] = {}

        def read(name: str, value_id: int) -> object:
            try:
                if (value := next((each[value_id] for each in scopes if value_id in each), None)) is None:
                    raise _Unavailable("it belongs to another function")
                type_, parts = self._describe(value.resolved)
            except _Unavailable as error:
                return unavailable(name, str(error))
            except RecursionError:
                return unavailable(name, _OPTIMISED_OUT)
            values[operand := hir.Value(type_, UNKNOWN_SPAN)] = tuple(map(self._record, parts))
            return operand

        return {name: python_value(name, each, read) for name, each in variables.items()}, values

    def condition(self, branch: Node, point: Point) -> Any:
        """Return the condition of a traced `if`, or None if it cannot be computed there."""
        self._point, self._node = point, branch
        try:
            return self._compute(branch.operands[0])
        except (_Unavailable, RecursionError):
            return None

    def _describe(self, value: Value) -> tuple[Any, list[Any]]:
        """Return the value's type in the language, and the values of the output that make it up."""
        if value.type.startswith("!pto.tile_buf<"):
            type_ = _tile_type(value)
            if self._reuse.is_overwritten(_allocation_of(value), self._node):
                raise _Unavailable("ptoas has reused its memory for another tile")
            return type_, [self._tile_pointer(value, type_), *self._valid_shape(value, type_)]
        if value.type.startswith(("!pto.tensor_view<", "!pto.partition_tensor_view<")):
            pointer, shape, strides = self._view(value)
            padding = [self._constant(1)] * (language.VIEW_RANK - len(shape))
            element = _language_type(pointer.type).element_dtype
            view = hir.ViewType(element, value.type.startswith("!pto.partition"), rank=len(shape))
            return view, [pointer, *padding, *shape, *padding, *strides]
        type_ = _language_type(_parse_type(value.type))
        return type_, [self._compute(value, across_scopes=True)]

    def _record(self, value: Any) -> int:
        if value not in self._ids:
            id_ = self._ids[value] = len(self._ids)
            attributes = {"id": ir.IntegerAttr.get(ir.IntegerType.get_signless(64), id_)}
            op = ir.Operation.create("pto.debug.value", operands=[value], attributes=attributes, ip=False)
            if isinstance(value.owner, ir.Block):
                ir.InsertionPoint.at_block_begin(value.owner).insert(op)
            else:
                self._point.insertion.insert(op)
                op.move_after(value.owner)
        return self._ids[value]

    # Scalars, pointers and registers.

    def _compute(self, value: Value, *, across_scopes: bool = False, is_speculative: bool = False) -> Any:
        """Return a value of the output that equals `value` here. If `is_speculative`, the kernel may not compute it."""
        found = self._matching.links.get(value := value.resolved)
        if isinstance(found, Value):
            return self._compute(found, across_scopes=across_scopes, is_speculative=is_speculative)
        node = value.owner
        if found is not None and str(found.type) != value.type and self._point.follows(found):
            # ptoas narrows the counter of a short loop.
            return self._emit("arith.index_cast", [found], _parse_type(value.type))
        candidates = self._emitted[value] if found is None else [found]
        if found is None and value.is_result and not all(_is_scalar(each.type) for each in node.results):
            candidates = self._equal_results.get((self._matching.hash_of(value), value.type), [])
        for each in reversed(candidates):
            if self._point.follows(each, across_scopes=across_scopes):
                return each
        if not value.is_result or not all(_is_scalar(each.type) for each in node.results if node.name != "scf.if"):
            raise _Unavailable(_OPTIMISED_OUT)
        self._emitted[value].append(result := self._rematerialise(value, is_speculative=is_speculative))
        return result

    def _rematerialise(self, value: Value, *, is_speculative: bool) -> Any:
        node, index = value.owner, value.owner.results.index(value)
        if node.name == "pto.tile_buf_addr":
            tile = node.operands[0].resolved
            return self._emit("pto.castptr", [self._tile_address(tile)], _parse_type(value.type))
        if node.name in ("pto.tile_valid_rows", "pto.tile_valid_cols"):
            tile = node.operands[0].resolved
            if valid := self._valid_shape(tile, _tile_type(tile), node):
                return valid[node.name.endswith("cols")]
        elif node.name == "scf.if" and _is_scalar(value.type):
            chosen = [self._compute(each.yielded[index], is_speculative=True) for each in node.blocks]
            condition = self._compute(node.operands[0], is_speculative=is_speculative)
            return self._emit("arith.select", [condition, *chosen], chosen[0].type)
        elif is_pure(node.name) and len(node.results) == 1 and not (is_speculative and self._may_trap(node)):
            operands = [self._compute(each, is_speculative=is_speculative) for each in node.operands]
            return self._emit(node.name, operands, _parse_type(value.type), node.attributes)
        raise _Unavailable(_OPTIMISED_OUT)

    def _may_trap(self, node: Node) -> bool:
        is_division = "div" in node.name or "rem" in node.name
        return is_division and not 0 < self._matching.hash_of(node.operands[-1]) < 2**31

    @cached_property
    def _equal_results(self) -> dict[tuple[int, str], list[Any]]:
        """ptoas hoists and merges ops without effects, so their results are found by how they are computed."""
        found = defaultdict(list)
        for op in self._matching.ops:
            for result in op.results if is_pure(op.name) else ():
                found[self._matching.hash_of(result), str(result.type)].append(result)
        return found

    def _emit(self, name: str, operands: Sequence[Any], type_: Any, attributes: Mapping[str, str] | None = None) -> Any:
        if not self._recompute and name != "arith.constant":
            raise _Unavailable(_OPTIMISED_OUT)
        key = name, tuple(operands), type_, tuple((attributes or {}).items())
        if found := next((each for each in reversed(self._emitted[key]) if self._point.follows(each)), None):
            return found
        op = None
        try:
            parsed = {key: ir.Attribute.parse(text) for key, text in (attributes or {}).items()}
            op = ir.Operation.create(name, [type_], operands, parsed, ip=self._point.insertion)
            op.verify()
        except ir.MLIRError:
            if op is not None:
                op.erase()
            raise _Unavailable(f"the simulator cannot compute this `{name}`") from None
        self._emitted[key].append(op.results[0])
        return op.results[0]

    def _constant(self, number: int, type_: str = "index") -> Any:
        return self._emit("arith.constant", [], _parse_type(type_), {"value": f"{number} : {type_}"})

    # Tiles and views.

    def _tile_pointer(self, tile: Value, type_: hir.TileType) -> Any:
        found = _TILE.fullmatch(tile.type)
        assert found
        size, pointer = _size_of(type_), _parse_type(f"!pto.ptr<{found[4]}, {found[1]}>")
        return self._emit("pto.castptr", [self._tile_address(tile)], pointer, {"vpto.bytes": str(size)})

    def _tile_address(self, tile: Value) -> Any:
        node = _allocation_of(tile)
        if node.name == "pto.alloc_tile" and (address := _allocation_operands(node)[0]):
            return self._compute(address)
        if node.name == "pto.alloc_tile" and node.lines[0] in self._addresses:
            return self._constant(self._addresses[node.lines[0]], "i64")
        raise _Unavailable("its address is not known")

    @cached_property
    def _reuse(self) -> TileReuse:
        placements = {}
        for node in (each for each in self._trace.nodes if each.name == "pto.alloc_tile"):
            with suppress(_Unavailable):
                if (start := self._addresses.get(node.lines[0])) is not None and not _allocation_operands(node)[0]:
                    type_ = _tile_type(node.results[0])
                    placements[node] = Placement(type_.memory_space, start, start + _size_of(type_))
        return TileReuse(self._trace, placements)

    def _valid_shape(self, tile: Value, type_: hir.TileType, here: Node | None = None) -> list[Any]:
        """Return nothing if it depends on the path taken."""
        here, source = here or self._node, tile.owner
        setters = [each for each in self._setters if each.operands[0].resolved is tile]
        last = next((each for each in reversed(setters) if each.index < here.index), source)
        around, before = ({it.owner for it in each.blocks_around()} for each in (here, last))
        blocks = set(here.blocks_around())
        if any(each not in blocks and each.owner.name not in TRANSPARENT for each in last.blocks_around()):
            return []
        loops = {each for each in around - before if each.name in LOOPS}
        if any(block.owner in loops for each in setters for block in each.blocks_around()):
            return []
        given: Sequence[Value | None] = (None, None)
        if last is not source:
            given = last.operands[1:]
        elif source.name == "pto.alloc_tile":
            given = _allocation_operands(source)[1:]
        if any(value is None and size is None for value, size in zip(given, type_.valid_shape, strict=True)):
            return []
        try:
            pairs = zip(given, type_.valid_shape, strict=True)
            return [self._compute(value) if value else self._constant(size or 0) for value, size in pairs]
        except _Unavailable:
            return []

    @cached_property
    def _setters(self) -> list[Node]:
        return [each for each in self._trace.nodes if each.name == "pto.set_validshape" and len(each.operands) == 3]

    def _view(self, view: Value) -> tuple[Any, list[Any], list[Any]]:
        """Return the address of the first element, the shape and the strides."""
        node = view.owner
        rank, is_odd = divmod(len(node.operands) - 1, 2)
        if node.name not in ("pto.make_tensor_view", "pto.partition_view") or is_odd or rank > language.VIEW_RANK:
            raise _Unavailable("its address is not known")
        sizes = [self._compute(each) for each in node.operands[1:]]
        if node.name == "pto.make_tensor_view":
            return self._compute(node.operands[0]), sizes[:rank], sizes[rank:]
        pointer, _, strides = self._view(node.operands[0].resolved)
        if len(strides) != rank:
            raise _Unavailable("its address is not known")
        for offset, stride in zip(sizes, strides, strict=False):
            pointer = self._emit(
                "pto.addptr", [pointer, self._emit("arith.muli", [offset, stride], stride.type)], pointer.type
            )
        return pointer, sizes[rank:], strides


def _allocation_of(tile: Value) -> Node:
    node = tile.owner
    return _allocation_of(node.operands[0].resolved) if node.name in _TILE_CASTS else node


def _size_of(tile: hir.TileType) -> int:
    assert tile.shape
    return math.prod(tile.shape) * DTYPES[tile.element_dtype.name].itemsize


def _allocation_operands(node: Node) -> list[Value | None]:
    """Return the address, the valid rows and the valid columns, each of which may be absent."""
    counts = re.findall(r"\d+", node.attributes.get("operandSegmentSizes", "").partition(":")[2])
    if len(counts) != 3:
        raise _Unavailable("its address is not known")
    operands = iter(node.operands)
    return [next(operands) if count == "1" else None for count in counts]


def _tile_type(tile: Value) -> hir.TileType:
    if (found := _TILE.fullmatch(tile.type)) is None:
        raise _Unavailable("the debugger cannot read its type")
    space, rows, columns, element, rest = found.groups()
    fields: dict[str, Any] = dict(re.findall(r"(\w+)=([^,]+)", rest))
    valid = tuple(None if each == "?" else int(each) for each in fields.pop("valid", f"{rows}x{columns}").split("x"))
    pointer = _language_type(_parse_type(f"!pto.ptr<{element}, {space}>"))
    try:
        config = TileConfig.from_mapping({key: int(text) if text.isdigit() else text for key, text in fields.items()})
    except (TypeError, ValueError):
        raise _Unavailable("the debugger cannot read its type") from None
    if config.compact_mode is not TileConfig().compact_mode:
        raise _Unavailable("the debugger cannot read a compact layout")
    return hir.TileType(pointer.element_dtype, (int(rows), int(columns)), valid, pointer.memory_space, config)


def _parse_type(text: str) -> Any:
    try:
        return ir.Type.parse(text)
    except ir.MLIRError:
        raise _Unavailable(f"ptoas replaces its type, `{text}`") from None


def _language_type(type_: Any) -> Any:
    kind, element, space = read_type(type_.maybe_downcast())
    if kind == "align":
        return language.AlignType()
    if kind == "other" or element not in DTYPES:
        raise _Unavailable(f"the simulator does not support its type, `{type_}`")
    if kind == "mask":
        return MaskType(f"b{element[1:]}")
    if kind == "vector":
        return VRegType(ScalarType(element), _VECTOR_BYTES // DTYPES[element].itemsize)
    return PointerType(ScalarType(element), MemorySpace[space]) if kind == "pointer" else ScalarType(element)


def _is_scalar(type_: str) -> bool:
    return type_.startswith("!pto.ptr<") or ("<" not in type_ and not type_.startswith("!"))
