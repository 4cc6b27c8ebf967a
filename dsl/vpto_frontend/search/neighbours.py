"""Which guesses to try after one that failed, and in what order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, islice, product
from typing import Any

from vpto_frontend.search.hints import Clues
from vpto_frontend.search.space import Guess, Knob, Knobs

_LARGEST_EXTENT = 1 << 17
# How many values of each knob are tried in combination, and how many such combinations.
_COMBINED_VALUES, _COMBINATIONS = 6, 216
# The first so many types include one of each width.
_COMMON_TYPES = 7


def moves(guess: Guess, knobs: Knobs, clues: Clues) -> Iterator[Guess]:
    """Guesses near `guess`, the likely ones first."""
    # A knob may have to stay where it is while the others turn.
    present = {knob: guess.get(knob, values[0]) for knob, values in knobs.items()}
    wider = {knob: _widen(knob, present[knob], values, clues) for knob, values in knobs.items()}
    named = {knob: [value for value in values if clues.names(value)] for knob, values in wider.items()}
    types = {knob: values[:_COMMON_TYPES] for knob, values in wider.items() if knob.kind == "dtype"}
    together = {knob: [*values[:_COMBINED_VALUES], present[knob]] for knob, values in named.items() if values}
    seen = set()
    for move in chain(_turns(named), _alike(types), _turns(wider), _combinations(together)):
        change = {knob: value for knob, value in move.items() if repr(value) != repr(present[knob])}
        if change and (key := repr(change)) not in seen:
            seen.add(key)
            yield {**guess, **change}


def assignments(knobs: Knobs, clues: Clues) -> Iterator[Guess]:
    """Every setting of some knobs: those that agree, and then the rest, named and common values first."""
    yield from _alike(knobs)
    ordered = [sorted(values, key=lambda value: not clues.names(value)) for values in knobs.values()]
    for rarest in range(max(map(len, ordered), default=0)):
        for ranks in product(*(range(min(rarest + 1, len(values))) for values in ordered)):
            if rarest in ranks:
                yield {knob: values[rank] for knob, values, rank in zip(knobs, ordered, ranks, strict=True)}


def _alike(knobs: Knobs) -> Iterator[Guess]:
    """One value on each knob that can take it."""
    for value in dict.fromkeys(chain.from_iterable(knobs.values())):
        yield {knob: value for knob, values in knobs.items() if value in values}


def _widen(knob: Knob, present: Any, values: Iterable[Any], clues: Clues) -> list[Any]:
    """A knob's own values, with those that the clues suggest."""
    numbers = [constant for constant in clues.constants if not isinstance(constant, str | bool)]
    if knob.kind == "attribute":
        others = [constant for constant in clues.constants if constant != knob.name]
        return [*others, *values, *(number + step for number in numbers for step in (1, -1))]
    if knob.kind == "shape":
        counts = (number for number in numbers if isinstance(number, int) and number > 0)
        extents = (extent for count in counts for extent in ((count, 2 * count) if count > 1 else (1,)))
        axes = range(len(present))[::-1]
        resized = ((*present[:axis], extent, *present[axis + 1 :]) for extent in extents for axis in axes)
        shapes = dict.fromkeys((*clues.shapes, *values, *resized))
        return [shape for shape in shapes if max(shape) < _LARGEST_EXTENT]
    return list(values)


def _turns(knobs: Knobs) -> Iterator[Guess]:
    """One value on one knob, and on all of its kind. Types mostly agree, and tiles mostly differ."""
    for rank in range(max(map(len, knobs.values()), default=0)):
        groups: dict[tuple[str, str], dict[Knob, Any]] = {}
        for knob, values in knobs.items():
            if rank < len(values):
                groups.setdefault((knob.kind, repr(values[rank])), {})[knob] = values[rank]
        for (kind, _), group in groups.items():
            alone = [{knob: value} for knob, value in group.items()]
            yield from [group, *alone] if kind == "dtype" else [*alone, group]


def _combinations(knobs: Knobs) -> Iterator[Guess]:
    for values in islice(product(*knobs.values()), _COMBINATIONS):
        yield dict(zip(knobs, values, strict=True))
