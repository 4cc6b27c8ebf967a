"""The assignments to try after one has failed, and their order."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, product
from typing import Any

from vpto_frontend.search.hints import Hints
from vpto_frontend.search.space import Assignment, Domains, SearchVariable

_MAX_EXTENT = 1 << 17
# How many values of each variable are tried in combination, and how many such combinations.
_MAX_COMBINED_VALUES, _MAX_COMBINATIONS = 6, 216
# This many leading element types include one of each width.
_COMMON_TYPES = 7


def neighbours(assignment: Assignment, domains: Domains, hints: Hints) -> Iterator[Assignment]:
    """Yield assignments that differ from this one in the variables of `domains`, the most promising first."""
    current = {variable: assignment.get(variable, values[0]) for variable, values in domains.items()}
    extended = {variable: _extend(variable, current[variable], values, hints) for variable, values in domains.items()}
    hinted = {variable: list(filter(hints.mentions, values)) for variable, values in extended.items()}
    types = {variable: values[:_COMMON_TYPES] for variable, values in extended.items() if variable.kind == "dtype"}
    # A variable may have to keep its current value while the others change.
    combined = {each: [*values[:_MAX_COMBINED_VALUES], current[each]] for each, values in hinted.items() if values}
    seen = set()
    for move in chain(_simple_moves(hinted), _uniform(types), _simple_moves(extended), _combinations(combined)):
        change = {variable: value for variable, value in move.items() if repr(value) != repr(current[variable])}
        if change and (key := repr(change)) not in seen:
            seen.add(key)
            yield {**assignment, **change}


def with_extent_replaced(
    assignment: Assignment, domains: Domains, replacements: Iterable[tuple[int, int]]
) -> Iterator[Assignment]:
    """For each pair of an old and a new size, yield the assignments that change one tile's extent accordingly."""
    shapes = {each: assignment.get(each, values[0]) for each, values in domains.items() if each.kind == "shape"}
    for (old, new), (variable, shape) in product(replacements, shapes.items()):
        for axis, extent in enumerate(shape):
            if extent == old and new < _MAX_EXTENT:
                yield {**assignment, variable: (*shape[:axis], new, *shape[axis + 1 :])}


def all_assignments(domains: Domains, hints: Hints) -> Iterator[Assignment]:
    """Yield every assignment: first those with equal values, then the rest, with hinted and common values first."""
    yield from _uniform(domains)
    ordered = [sorted(values, key=lambda value: not hints.mentions(value)) for values in domains.values()]
    for highest in range(max(map(len, ordered), default=0)):
        for indices in product(*(range(min(highest + 1, len(values))) for values in ordered)):
            if highest in indices:
                yield {each: values[index] for each, values, index in zip(domains, ordered, indices, strict=True)}


def _uniform(domains: Domains) -> Iterator[Assignment]:
    """For each value, assign it to every variable whose domain has it."""
    for value in dict.fromkeys(chain.from_iterable(domains.values())):
        yield {variable: value for variable, values in domains.items() if value in values}


def _extend(variable: SearchVariable, current: Any, values: Iterable[Any], hints: Hints) -> list[Any]:
    """Add the values that the hints suggest to a variable's domain."""
    numbers = [constant for constant in hints.constants if not isinstance(constant, str | bool)]
    if variable.kind == "attribute":
        others = [constant for constant in hints.constants if constant != variable.name]
        return [*others, *values, *(number + step for number in numbers for step in (1, -1))]
    if variable.kind == "shape":
        counts = (number for number in numbers if isinstance(number, int) and number > 0)
        extents = (extent for count in counts for extent in ((count, 2 * count) if count > 1 else (1,)))
        axes = range(len(current))[::-1]
        resized = ((*current[:axis], extent, *current[axis + 1 :]) for extent in extents for axis in axes)
        shapes = dict.fromkeys((*hints.shapes, *values, *resized))
        return [shape for shape in shapes if max(shape) < _MAX_EXTENT]
    return list(values)


def _simple_moves(domains: Domains) -> Iterator[Assignment]:
    """Give one value to a single variable, or to all variables of its kind."""
    for index in range(max(map(len, domains.values()), default=0)):
        groups: dict[tuple[str, str], dict[SearchVariable, Any]] = {}
        for variable, values in domains.items():
            if index < len(values):
                groups.setdefault((variable.kind, repr(values[index])), {})[variable] = values[index]
        for (kind, _), group in groups.items():
            singles = [{variable: value} for variable, value in group.items()]
            # A kernel's element types are usually equal, and its tiles usually differ.
            yield from [group, *singles] if kind == "dtype" else [*singles, group]


def _combinations(domains: Domains) -> Iterator[Assignment]:
    for values in islice(product(*domains.values()), _MAX_COMBINATIONS):
        yield dict(zip(domains, values, strict=True))
