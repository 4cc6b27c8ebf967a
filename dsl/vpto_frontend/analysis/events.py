"""Events that are chosen at run time, as in `EVENTS[i % 2]`. Such an event is its number, an index."""

from collections.abc import Sequence
from itertools import pairwise

from vpto_frontend import hir
from vpto_frontend.analysis.debugging import assert_in_range
from vpto_frontend.analysis.frame import Frame
from vpto_frontend.diagnostics import Diagnostic, Span
from vpto_frontend.hir import Bounds, Constant, EventNumber, Operand, Region, Value
from vpto_frontend.language import INDEX, Event

# Wider bounds come from the index's type, and say nothing about its values.
_TELLING_BOUND = 100


def holds_events(members: Sequence[Operand]) -> bool:
    """Whether the members are all events, or all tuples of events with one shape."""
    if members and all(type(member) is tuple for member in members):
        rows: Sequence[tuple[Operand, ...]] = members  # type: ignore[assignment]
        return len(set(map(len, rows))) == 1 and all(map(holds_events, zip(*rows, strict=True)))
    return bool(members) and all(isinstance(member, Event | EventNumber) for member in members)


def choose_event(frame: Frame, members: Sequence[Operand], index: Value, span: Span) -> Operand:
    """Index a tuple for which `holds_events` is true. `span` is that of the index."""
    count, bounds = len(members), hir.bounds.bounds_of(index)
    low, high = bounds.possible if isinstance(bounds, Bounds) else (-count, count - 1)
    if (low < -count or high >= count) and high - low < _TELLING_BOUND:
        message = f"this index may be {int(high if high >= count else low)}, and the tuple has {count} members"
        frame.report(Diagnostic("tuple-index", message, span, "warning", found=(count, low, high)))
    if low < -count or high >= count:
        assert_in_range(frame, index, count, span)
    if low < 0:  # As in Python, a negative index counts from the end.
        frame.emitter.widenings += 1
        index = hir.index_arithmetic(frame.emitter, "%", index, count, span)
    return _choose(frame, members, index, span)


def _choose(frame: Frame, members: Sequence[Operand], index: Value, span: Span) -> Operand:
    if isinstance(members[0], tuple):
        return tuple(_choose(frame, column, index, span) for column in zip(*members, strict=True))
    emitter, values = frame.emitter, [number_of(member, span) for member in members]
    numbers = [int(value.known) for value in values if isinstance(value, Constant)]
    steps = {second - first for first, second in pairwise(numbers)}
    if len(numbers) == len(values) and len(steps) == 1 and (step := steps.pop()):
        chosen = index if step == 1 else hir.index_arithmetic(emitter, "*", index, step, span)
        # It is added even if it is zero, so that the event is a value of its own.
        offset, result = Constant(INDEX, span, numbers[0]), EventNumber(span, _choices(values))
        emitter.nodes.append(hir.Binary(span, "+", chosen, offset, result))
        return result
    chosen = values[-1]
    for at in reversed(range(max(len(values) - 1, 1))):
        test, result = hir.index_arithmetic(emitter, "==", index, at, span), EventNumber(span, _choices(values))
        arms = Region((), (), (values[at],)), Region((), (), (chosen,))
        emitter.nodes.append(hir.Branch(span, test, *arms, (result,)))
        chosen = result
    return chosen


def note_change(frame: Frame, name: str, first: Operand, second: Operand) -> None:
    """Record a local that holds a constant event on one path, and another event on the other."""
    events = [each for each in (first, second) if isinstance(each, Event)]
    if (
        events
        and first is not second
        and all(isinstance(it, Event) or hir.scalar_type(it) is INDEX for it in (first, second))
    ):
        frame.analysis.changing_events.add((frame.source, name))


def number_of(event: Operand, span: Span) -> Value:
    return event if isinstance(event, Value) else Constant(INDEX, span, list(Event).index(Event(event)))


def _choices(values: Sequence[Value]) -> frozenset[int]:
    chosen = (number for each in values if isinstance(each, EventNumber) for number in each.choices)
    return frozenset((*chosen, *(int(each.known) for each in values if isinstance(each, Constant))))


def either_event(
    frame: Frame, test: Value, sides: Sequence[Operand], arms: Sequence[list[hir.Node]], span: Span
) -> Value:
    """Emit `first if test else second` for two events. `arms` are the nodes that compute them."""
    values = [number_of(side, span) for side in sides]
    result = EventNumber(span, _choices(values))
    then, otherwise = (Region((), nodes, (value,)) for nodes, value in zip(arms, values, strict=True))
    frame.emitter.nodes.append(hir.Branch(span, test, then, otherwise, (result,)))
    return result
