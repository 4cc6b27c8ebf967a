"""Hints at which guess to try next, from a diagnostic, a condition or what a constraint compared.

Clues only add and order candidates. Whether one is right is always decided by running it.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice

from vpto_frontend.definitions import FunctionSource
from vpto_frontend.language import Option, PadValue, ScalarType
from vpto_frontend.ops import Call, EnumOption, OperandConstraint
from vpto_frontend.search.space import Knob, Knobs

_MOST_CONSTANTS = 48

# What a condition must mention for a knob of each kind to matter to it.
_TRIGGERS = {
    "dtype": {"element_type", "dtype"},
    "space": {"memory_space"},
    "layout": {"b_layout", "s_layout"},
    "shape": {"shape", "valid_shape", "rank"},
    "valid": {"valid_shape"},
    "pad": {"pad_value"},
    "compact": {"compact_mode"},
    "fractal": {"s_fractal_size"},
}


@dataclass
class Clues:
    # In lower case.
    words: set[str] = field(default_factory=set)
    constants: list[str | int | float] = field(default_factory=list)
    # The tuples that could be a tile's shape.
    shapes: list[tuple[int, ...]] = field(default_factory=list)

    def add(self, value: object) -> None:
        if isinstance(value, tuple) and len(value) in (1, 2) and all(type(each) is int and each > 0 for each in value):
            self.shapes.append(value)
        if isinstance(value, tuple | list | set | frozenset | Mapping):
            # Sorted, since a set's order differs from run to run.
            self.add_all(sorted(islice(value, 4 * _MOST_CONSTANTS), key=repr))
        elif isinstance(value, Option | PadValue | ScalarType):
            self.words.add(value.name.lower())
        elif isinstance(value, str | int | float):
            plain = int(value) if isinstance(value, int) and not isinstance(value, bool) else value
            self.words.add(str(plain).lower())
            if plain not in self.constants and len(self.constants) < _MOST_CONSTANTS:
                self.constants.append(plain)

    def add_all(self, values: Iterable[object]) -> None:
        for value in values:
            self.add(value)

    def names(self, value: object) -> bool:
        if isinstance(value, tuple):
            return any(map(self.names, value))
        return word_for(value) in self.words


def word_for(value: object) -> str:
    return str(getattr(value, "name", value)).lower()


def options_of(call: Call) -> Iterator[str]:
    """The words that a call's options take, first those of the argument that it has refused."""
    pending: list[object] = [
        each.constraint for each in sorted(call.overload.params, key=lambda it: it.name == call.parameter)
    ]
    while pending:
        part = pending.pop()
        if isinstance(part, EnumOption):
            yield from part.legal(call)
        elif isinstance(part, OperandConstraint | dict):
            pending += (part if isinstance(part, dict) else vars(part)).values()
        elif isinstance(part, tuple):
            pending += part


class Origins:
    """What the expressions in one function are computed from."""

    def __init__(self, source: FunctionSource) -> None:
        self._source = source
        # For each local, the expressions that decide its value: what is assigned, and the tests around that.
        self._inputs: dict[str, list[ast.expr]] = {}
        self._collect(source.node.body, [])

    def clues(self, root: ast.expr) -> Clues:
        clues, seen, pending = Clues(), set(), [root]
        for expression in pending:
            for node in ast.walk(expression):
                if isinstance(node, ast.Constant):
                    clues.add(node.value)
                elif isinstance(node, ast.Attribute):
                    clues.words.add(node.attr.lower())
                elif isinstance(node, ast.Name) and node.id not in seen:
                    seen.add(node.id)
                    clues.words.add(node.id.lower())
                    pending += self._inputs.get(node.id, ())
                    clues.add(None if node.id in self._inputs else self._source.namespace.lookup(node.id))
        return clues

    @cached_property
    def attribute_values(self) -> list[str | int | float]:
        """What the function compares its attributes with. It may hand the answer to a procedure that branches on it."""
        comparisons = (self.clues(node) for node in ast.walk(self._source.node) if isinstance(node, ast.Compare))
        return [constant for clues in comparisons if "get_op_attr" in clues.words for constant in clues.constants]

    def _collect(self, body: list[ast.stmt], tests: list[ast.expr]) -> None:
        for statement in body:
            if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign) and statement.value:
                targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
                for node in chain.from_iterable(map(ast.walk, targets)):
                    if isinstance(node, ast.Name):
                        self._inputs.setdefault(node.id, []).extend([statement.value, *tests])
            elif isinstance(statement, ast.If):
                self._collect(statement.body + statement.orelse, [*tests, statement.test])
            elif isinstance(statement, ast.For | ast.With):
                self._collect(statement.body, tests)


def bearing_on(clues: Clues, knobs: Knobs, *, in_procedure: bool) -> Knobs:
    """The knobs that may decide a condition. A procedure's arguments can bring it any type or attribute."""
    tiles = {knob.name for knob in knobs if knob.name.lower() in clues.words and not in_procedure}

    def bears(knob: Knob) -> bool:
        if knob.kind == "attribute":
            return in_procedure or knob.name.lower() in clues.words
        mentioned = not clues.words.isdisjoint(_TRIGGERS.get(knob.kind, ()))
        return mentioned or in_procedure if knob.kind == "dtype" else mentioned and (knob.name in tiles or not tiles)

    return {knob: values for knob, values in knobs.items() if bears(knob)}
