"""Turns the markers of an analysed kernel into `debug.statement` ops, and records the values that its locals hold.

Each call gets its own copy of the procedure. So after inlining one op has each ID, and lowering can move it to its
value's definition, or drop it, without leaving another call's value under that ID.
"""

from collections.abc import Mapping, Sequence
from itertools import count

from vpto_frontend import hir
from vpto_frontend.analysis.frame import Analysis
from vpto_frontend.analysis.results import StatementInfo
from vpto_frontend.diagnostics import Span
from vpto_frontend.hir import Constant, Emitter, Function, Node, Operand, Region, TileType, Value, ViewType
from vpto_frontend.language import INDEX, VIEW_RANK, AlignType, i1
from vpto_frontend.ops import memory

# A condition, and the value that it must have.
_Guard = tuple[Value, bool]
_Ids = dict[Value, tuple[int, ...]]


def add_debug_info(entry: Function, analysis: Analysis) -> tuple[Function, tuple[Function, ...], list[StatementInfo]]:
    """Return the kernel, its procedures and its stops."""
    module = _Module(analysis)
    body = _Call(module, entry, {}).region(entry.body, ())
    return entry._replace(body=body), tuple(module.procedures), module.statements


class _Module:
    def __init__(self, analysis: Analysis) -> None:
        # By the node's `id`, the conditions under which Python would run it.
        self.guards: dict[int, list[_Guard]] = {}
        for nodes, test, truth in analysis.speculated:
            for node in nodes:
                self.guards.setdefault(id(node), []).append((test, truth))
        self.numbered_events = analysis.numbered_events
        self.procedures: list[Function] = []
        self.statements: list[StatementInfo] = []
        self.value_ids = count()
        self._visible: dict[str, set[Value]] = {}

    def visible_values(self, function: Function) -> set[Value]:
        """The values that a local holds at some stop, or that a procedure receives."""
        if function.symbol not in self._visible:
            # By `id`, because markers share their maps, and maps their operands.
            maps: dict[int, Mapping[str, Operand]] = {}
            operands: dict[int, Operand] = {}
            for node in hir.walk(function.body.nodes):
                if isinstance(node, hir.Marker):
                    maps |= {id(each): each for each in node.locals.maps}
                elif isinstance(node, hir.ProcedureCall):
                    operands[id(node.arguments)] = node.arguments
            operands |= {id(operand): operand for each in maps.values() for operand in each.values()}
            self._visible[function.symbol] = set(hir.values_in(tuple(operands.values())))
        return self._visible[function.symbol]


class _Call:
    """Rewrites the kernel, or one call of a procedure. `ids` has the parameters that the caller has recorded."""

    def __init__(self, module: _Module, function: Function, ids: _Ids) -> None:
        self.module, self.ids, self.visible = module, ids, module.visible_values(function)
        self.span = function.span
        self.emitter = Emitter()
        # The tile that each pointer or memref was taken from.
        self.tiles: dict[Value, Value] = {}

    def region(self, region: Region, guards: Sequence[_Guard]) -> Region:
        nodes: list[Node] = []
        with self.emitter.into(nodes):
            self._record(region.parameters, self.span)
            for node in region.nodes:
                nodes.append(self._rewrite(node, (*guards, *self.module.guards.get(id(node), ()))))
                self._record(_results(node), node.span)
        return region._replace(nodes=nodes)

    def _rewrite(self, node: Node, guards: Sequence[_Guard]) -> Node:
        match node:
            case hir.Marker():
                return self._statement(node, guards)
            case hir.ProcedureCall():
                return self._call(node, guards)
            case hir.Branch():
                return node._replace(then=self.region(node.then, guards), otherwise=self.region(node.otherwise, guards))
            case hir.VectorScope(captures=tuple(captures)):
                # The scope receives only a tile's address, but the valid shape was recorded outside it.
                for parameter, capture in zip(node.body.parameters, captures, strict=True):
                    source = self.tiles.get(capture, capture) if isinstance(parameter.type, TileType) else capture
                    self.ids |= {parameter: self.ids[source]} if source in self.ids else {}
                return node._replace(captures=(*captures, *_tests(guards)), body=self._isolated(node.body, guards))
            case hir.Loop() | hir.VectorScope() | hir.Section():
                return node._replace(body=self.region(node.body, guards))
            case hir.Instruction(name="tile_buf_addr" | "castptr"):
                (source,) = hir.values_in(tuple(node.operands.values()))
                self.tiles[node.results[0]] = self.tiles.get(source, source)
        return node

    def _statement(self, marker: hir.Marker, guards: Sequence[_Guard]) -> Node:
        span, statements = marker.span, self.module.statements
        node: Node = hir.Instruction(span, "debug.statement", {}, {"id": len(statements)}, ())
        events = frozenset(name for source, name in self.module.numbered_events if source is marker.source)
        statements.append(StatementInfo(marker.source, span, marker.locals, self.ids, marker.kind, events))
        for test, truth in reversed(guards):
            arms = Region((), (node,)), Region((), ())
            node = hir.Branch(span, test, arms[not truth], arms[truth], ())
        return node

    def _call(self, node: hir.ProcedureCall, guards: Sequence[_Guard]) -> Node:
        callee, procedures = node.callee, self.module.procedures
        pairs = zip(callee.body.parameters, node.arguments, strict=True)
        ids = {parameter: self.ids[argument] for parameter, argument in pairs if argument in self.ids}
        body = _Call(self.module, callee, ids)._isolated(callee.body, guards)
        procedures.append(Function(callee.span, f"{callee.symbol}_{len(procedures)}", body))
        return node._replace(callee=procedures[-1], arguments=(*node.arguments, *_tests(guards)))

    def _isolated(self, region: Region, guards: Sequence[_Guard]) -> Region:
        """Rewrite a region that cannot use outer values, so that it takes the guards' tests as parameters too."""
        inner = [(Value(i1, test.span), truth) for test, truth in guards]
        return self.region(region, inner)._replace(parameters=(*region.parameters, *_tests(inner)))

    def _record(self, values: Sequence[Value], span: Span) -> None:
        for value in values:
            # An align state can have only one use, and has no contents to show.
            if value in self.visible and value not in self.ids and not isinstance(value.type, AlignType):
                parts = _parts(self.emitter, value, span)
                self.ids[value] = tuple(next(self.module.value_ids) for _ in parts)
                for part, number in zip(parts, self.ids[value], strict=True):
                    self.emitter.instruction(span, "debug.value", (), {"value": part, "id": number})


def _results(node: Node) -> Sequence[Value]:
    if isinstance(node, hir.Binary | hir.Convert | hir.Subview | hir.Hole):
        return (node.result,)
    return getattr(node, "results", ())


def _tests(guards: Sequence[_Guard]) -> list[Value]:
    return [test for test, _ in guards]


def _parts(emitter: Emitter, value: Value, span: Span) -> list[Value]:
    """Emit the values that describe a tile or a view, in the order that `StatementInfo` gives."""
    type_ = value.type
    if not isinstance(type_, TileType | ViewType):
        return [value]
    parts = [memory.address_of(emitter, value, span)]
    if isinstance(type_, ViewType):
        axes = [Constant(INDEX, span, axis) for axis in range(VIEW_RANK)]
        for name in ("get_tensor_view_dim", "get_tensor_view_stride"):
            parts += [emitter.single_result(span, name, INDEX, tensor_view=value, dim_index=axis) for axis in axes]
        return parts
    assert type_.shape is not None
    names = ("tile_valid_rows", "tile_valid_cols")
    for name, valid, whole in zip(names, (*type_.valid_shape, 1), (*type_.shape, 1), strict=False):
        if valid is None and not type_.by_address:
            parts.append(emitter.single_result(span, name, INDEX, src=value))
        else:
            parts.append(Constant(INDEX, span, whole if valid is None else valid))
    return parts
