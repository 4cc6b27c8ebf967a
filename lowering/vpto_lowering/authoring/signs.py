"""Finds the indices that are never negative. Their division and conversion use the cheaper unsigned instructions."""

from collections.abc import Sequence

from vpto_frontend import hir
from vpto_frontend.hir import Value
from vpto_frontend.language import INDEX, ScalarType, bit_width, is_unsigned

_SIZES = ("tile_valid_rows", "tile_valid_cols", "get_tensor_view_dim", "get_tensor_view_stride")
# The operators whose result is non-negative if both operands are.
_SIGN_PRESERVING = ("+", "*", "//", "min", "max", "&", "|", "^", ">>")


class SignAnalysis:
    def __init__(self, functions: Sequence[hir.Function]) -> None:
        # Each of these values is non-negative if all of its sources are.
        self.sources: dict[Value, list[Value]] = {}
        self.results: dict[Value, bool] = {}
        for function in functions:
            for node in hir.walk(function.body.nodes):
                self._visit(node)

    def _add_edges(self, targets: Sequence[Value], sources: Sequence[Value]) -> None:
        for target, source in zip(targets, sources, strict=True):
            self.sources.setdefault(target, []).append(source)

    def _visit(self, node: object) -> None:
        if isinstance(node, hir.Instruction) and node.name in _SIZES:
            self.sources[node.results[0]] = []
        elif isinstance(node, hir.Binary) and node.result.type is INDEX and node.operator in (*_SIGN_PRESERVING, "%"):
            self.sources[node.result] = [node.right] if node.operator == "%" else [node.left, node.right]
        elif isinstance(node, hir.Convert) and isinstance(source := node.source.type, ScalarType):
            if is_unsigned(source) and bit_width(source) < 64 and node.result.type is INDEX:
                self.sources[node.result] = []
        elif isinstance(node, hir.Loop):
            self._add_edges(node.body.parameters, (node.bounds[0], *node.initial))
            self._add_edges(node.body.parameters[1:], node.body.yielded)
            self._add_edges(node.results, node.body.parameters[1:])
        elif isinstance(node, hir.Branch):
            self._add_edges(node.results * 2, node.then.yielded + node.otherwise.yielded)
        elif isinstance(node, hir.VectorScope):
            self._add_edges(node.body.parameters, node.captures or ())
        elif isinstance(node, hir.ProcedureCall):
            self._add_edges(node.callee.body.parameters, node.arguments)
            self._add_edges(node.results, node.callee.body.yielded)

    def is_non_negative(self, value: Value) -> bool:
        pending, seen = [value], {value}
        while pending:
            current = pending.pop()
            number = hir.constant_value(current)
            known = self.results.get(current) if number is None else number >= 0
            if known is False or (known is None and current not in self.sources):
                self.results[value] = False
                return False
            if known is None:
                fresh = [source for source in self.sources[current] if source not in seen]
                seen.update(fresh)
                pending += fresh
        self.results.update(dict.fromkeys(seen, True))
        return True
