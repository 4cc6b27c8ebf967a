"""Which indices are never negative. Their division and conversion take the cheaper, unsigned instructions."""

from __future__ import annotations

from collections.abc import Sequence

from vpto_frontend.hir import (
    Binary,
    Branch,
    Convert,
    Function,
    Instruction,
    Loop,
    ProcedureCall,
    Value,
    VectorScope,
    constant_value,
    walk,
)
from vpto_frontend.language import INDEX, ScalarType, bit_width, is_unsigned

_SIZES = ("tile_valid_rows", "tile_valid_cols", "get_tensor_view_dim", "get_tensor_view_stride")
# These give no negative result from operands that are not negative.
_SIGN_KEEPING = ("+", "*", "//", "min", "max", "&", "|", "^", ">>")


class Signs:
    def __init__(self, functions: Sequence[Function]) -> None:
        # A value here is not negative as long as none of its sources is.
        self.sources: dict[Value, list[Value]] = {}
        self.answers: dict[Value, bool] = {}
        for function in functions:
            for node in walk(function.body.nodes):
                self._note(node)

    def _flows(self, targets: Sequence[Value], sources: Sequence[Value]) -> None:
        for target, source in zip(targets, sources, strict=True):
            self.sources.setdefault(target, []).append(source)

    def _note(self, node: object) -> None:
        if isinstance(node, Instruction) and node.name in _SIZES:
            self.sources[node.results[0]] = []
        elif isinstance(node, Binary) and node.result.type is INDEX and node.operator in (*_SIGN_KEEPING, "%"):
            self.sources[node.result] = [node.right] if node.operator == "%" else [node.left, node.right]
        elif isinstance(node, Convert) and isinstance(source := node.source.type, ScalarType):
            if is_unsigned(source) and bit_width(source) < 64 and node.result.type is INDEX:
                self.sources[node.result] = []
        elif isinstance(node, Loop):
            self._flows(node.body.parameters, (node.bounds[0], *node.initial))
            self._flows(node.body.parameters[1:], node.body.yielded)
            self._flows(node.results, node.body.parameters[1:])
        elif isinstance(node, Branch):
            self._flows(node.results * 2, node.then.yielded + node.otherwise.yielded)
        elif isinstance(node, VectorScope):
            self._flows(node.body.parameters, node.captures or ())
        elif isinstance(node, ProcedureCall):
            self._flows(node.callee.body.parameters, node.arguments)
            self._flows(node.results, node.callee.body.yielded)

    def is_natural(self, value: Value) -> bool:
        pending, seen = [value], {value}
        while pending:
            current = pending.pop()
            number = constant_value(current)
            answer = self.answers.get(current) if number is None else number >= 0
            if answer is False or (answer is None and current not in self.sources):
                self.answers[value] = False
                return False
            if answer is None:
                fresh = [source for source in self.sources[current] if source not in seen]
                seen.update(fresh)
                pending += fresh
        self.answers.update(dict.fromkeys(seen, True))
        return True
