"""Hints at which values to try next, taken from a diagnostic's data, a branch condition or a constraint's comparisons.

Hints only choose and order candidates. A candidate is accepted only after the kernel has been compiled with it.
"""

import ast
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice

from vpto_frontend.definitions import FunctionSource
from vpto_frontend.language import Option, PadValue, ScalarType
from vpto_frontend.ops import Call, EnumOption, OperandConstraint
from vpto_frontend.search.space import Domains, SearchVariable

_MAX_CONSTANTS = 48

# A condition can depend on a variable of each kind only if it reads one of these properties.
_PROPERTIES = {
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
class Hints:
    # The identifiers and values that were seen, as `name_of` gives them.
    names: set[str] = field(default_factory=set)
    constants: list[str | int | float] = field(default_factory=list)
    # The tuples that could be a tile's shape.
    shapes: list[tuple[int, ...]] = field(default_factory=list)

    def add(self, value: object) -> None:
        if isinstance(value, tuple) and len(value) in (1, 2) and all(type(each) is int and each > 0 for each in value):
            self.shapes.append(value)
        if isinstance(value, tuple | list | set | frozenset | Mapping):
            # Sorted, since a set's order differs from run to run.
            self.add_all(sorted(islice(value, 4 * _MAX_CONSTANTS), key=repr))
        elif isinstance(value, Option | PadValue | ScalarType):
            self.names.add(value.name.lower())
        elif isinstance(value, str | int | float):
            plain = int(value) if isinstance(value, int) and not isinstance(value, bool) else value
            self.names.add(str(plain).lower())
            if plain not in self.constants and len(self.constants) < _MAX_CONSTANTS:
                self.constants.append(plain)

    def add_all(self, values: Iterable[object]) -> None:
        for value in values:
            self.add(value)

    def mentions(self, value: object) -> bool:
        if isinstance(value, tuple):
            return any(map(self.mentions, value))
        return name_of(value) in self.names


def name_of(value: object) -> str:
    return str(getattr(value, "name", value)).lower()


def options_of(call: Call) -> Iterator[str]:
    """Yield the legal values of a call's options, starting with those of the argument that was rejected."""
    params = sorted(call.overload.params, key=lambda each: each.name == call.parameter)
    pending: list[object] = [each.constraint for each in params]
    while pending:
        part = pending.pop()
        if isinstance(part, EnumOption):
            yield from part.valid_words(call)
        elif isinstance(part, OperandConstraint | dict):
            pending += (part if isinstance(part, dict) else vars(part)).values()
        elif isinstance(part, tuple):
            pending += part


class Dependences:
    """The data and control dependences of one function's locals, found from its syntax alone."""

    def __init__(self, source: FunctionSource) -> None:
        self._source = source
        # For each local, the expressions that decide its value: those assigned to it, and enclosing conditions.
        self._inputs: dict[str, list[ast.expr]] = {}
        self._collect(source.node.body, [])

    def hints_for(self, root: ast.expr) -> Hints:
        """Collect the names and constants in an expression, and in everything that it depends on."""
        hints, seen, pending = Hints(), set(), [root]
        for expression in pending:
            for node in ast.walk(expression):
                if isinstance(node, ast.Constant):
                    hints.add(node.value)
                elif isinstance(node, ast.Attribute):
                    hints.names.add(node.attr.lower())
                elif isinstance(node, ast.Name) and node.id not in seen:
                    seen.add(node.id)
                    hints.names.add(node.id.lower())
                    pending += self._inputs.get(node.id, ())
                    hints.add(None if node.id in self._inputs else self._source.namespace.lookup(node.id))
        return hints

    @cached_property
    def attribute_values(self) -> list[str | int | float]:
        """The constants that the function compares attributes with. A procedure may branch on the result."""
        comparisons = (self.hints_for(node) for node in ast.walk(self._source.node) if isinstance(node, ast.Compare))
        return [constant for hints in comparisons if "get_op_attr" in hints.names for constant in hints.constants]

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


def relevant_domains(hints: Hints, domains: Domains, *, in_procedure: bool) -> Domains:
    """Select the variables that a condition may depend on. A procedure may be passed any type or attribute."""
    tiles = {variable.name for variable in domains if variable.name.lower() in hints.names and not in_procedure}

    def is_relevant(variable: SearchVariable) -> bool:
        if variable.kind == "attribute":
            return in_procedure or variable.name.lower() in hints.names
        mentioned = not hints.names.isdisjoint(_PROPERTIES.get(variable.kind, ()))
        if variable.kind == "dtype":
            return mentioned or in_procedure
        return mentioned and (variable.name in tiles or not tiles)

    return {variable: values for variable, values in domains.items() if is_relevant(variable)}
