"""Value range analysis of integers, which decides whether an implicit conversion keeps a value."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache

from vpto_frontend.definitions import UNKNOWN, Absent
from vpto_frontend.hir.nodes import Binary, Branch, Convert, Loop, Node
from vpto_frontend.hir.values import Bounds, Interval, Value
from vpto_frontend.language import INDEX, ScalarType, bit_width, i32, integer_range, is_integer, is_unsigned

# The estimate for a number that only the run knows, such as a view's extent or a loop's bound.
_ESTIMATE = (1 << 15) - 1
# The estimate for the iterations of a loop whose bounds only the run knows.
_ITERATIONS = 16
_ANY: Interval = (-math.inf, math.inf)
# Beyond every type. Saturating here keeps repeated multiplication cheap.
_HUGE = 1 << 66

SIZE = Bounds((0, math.inf), (0, _ESTIMATE))
_UNBOUNDED = Bounds(_ANY, SIZE.likely)


def between(low: float, high: float) -> Bounds:
    return Bounds((low, high), (low, high))


@cache
def limits(dtype: ScalarType) -> Interval:
    numbers = integer_range(dtype)
    return numbers[0], numbers[-1]


@cache
def _of_type(dtype: ScalarType) -> Bounds | Absent:
    if dtype is INDEX:
        return _UNBOUNDED
    if not is_integer(dtype):
        return UNKNOWN
    return Bounds(limits(dtype), _clamp(limits(dtype), (-_ESTIMATE, _ESTIMATE)))


def bounds_of(value: Value) -> Bounds | Absent:
    """Return an integer's bounds. They are UNKNOWN for any other value, and if the instance leaves them unspecified."""
    if isinstance(value.known, int):
        return between(value.known, value.known)
    if value.known is not None or not isinstance(value.type, ScalarType):
        return UNKNOWN
    return _of_type(value.type) if value.bounds is None else value.bounds


def within(interval: Interval, dtype: ScalarType) -> bool:
    low, high = limits(dtype)
    return low <= interval[0] and interval[1] <= high


def excess(value: Value, dtype: ScalarType) -> float | None:
    """Return a number that `value` can be and `dtype` cannot hold, if there is one. It may be infinite.

    An unbounded index is assumed to fit in 32 bits unless its estimate does not.
    """
    bounds = bounds_of(value)
    if not isinstance(bounds, Bounds):
        return None
    (low, high), (lowest, highest) = bounds.possible, limits(dtype)
    if is_unsigned(dtype):
        low = bounds.likely[0]
    if bit_width(dtype) >= 32:
        low, high = bounds.likely[0] if math.isinf(low) else low, bounds.likely[1] if math.isinf(high) else high
    return high if high > highest else low if low < lowest else None


def may_change(value: Value, dtype: ScalarType) -> bool:
    """Whether converting to `dtype` may change the value. Unlike `excess`, it counts every possible change of sign."""
    bounds = bounds_of(value)
    may_be_negative = isinstance(bounds, Bounds) and bounds.possible[0] < 0
    return excess(value, dtype) is not None or (may_be_negative and is_unsigned(dtype))


def union(first: Bounds | Absent, second: Bounds | Absent) -> Bounds | Absent:
    if not (isinstance(first, Bounds) and isinstance(second, Bounds)):
        return UNKNOWN
    return Bounds(_hull(*first.possible, *second.possible), _hull(*first.likely, *second.likely))


def wrapped(bounds: Bounds | Absent, dtype: ScalarType) -> Bounds | Absent:
    """Return the bounds of a number after it is stored in `dtype`, where it may wrap."""
    if not isinstance(bounds, Bounds) or dtype is INDEX or within(bounds.possible, dtype):
        return bounds
    is_estimate = bit_width(dtype) >= 32 and math.isinf(bounds.possible[1] - bounds.possible[0])
    return bounds if is_estimate and within(bounds.likely, dtype) else _of_type(dtype)


def as_size(bounds: Bounds | Absent) -> Bounds | Absent:
    """Return the bounds of a typed integer that is used as an index. The limits of a wide type say nothing about it."""
    if not isinstance(bounds, Bounds):
        return bounds
    low, high = bounds.possible
    if high - low < 1 << 30:
        return bounds
    return Bounds((-math.inf if low < 0 else low, math.inf), _clamp(bounds.likely, SIZE.possible))


def of_operation(symbol: str, left: Value, right: Value) -> Bounds | Absent:
    """Return the bounds of the exact result of a binary operator."""
    first, second = bounds_of(left), bounds_of(right)
    if not (isinstance(first, Bounds) and isinstance(second, Bounds)):
        return UNKNOWN
    apply = _OPERATORS[symbol]
    possible, likely = apply(first.possible, second.possible), apply(first.likely, second.likely)
    if symbol in ("*", "<<") and first.possible != first.likely and second.possible != second.likely:
        # Several sizes multiply to a size.
        largest = max(_magnitude(first.likely), _magnitude(second.likely))
        likely = _clamp(likely, (-largest, largest))
    return Bounds(possible, likely)


def of_range(start: Value, stop: Value, step: Value) -> Bounds | Absent:
    """Return the bounds of the variable of a loop that counts upward."""
    first, last = bounds_of(start), bounds_of(stop)
    if isinstance(last, Bounds) and last.possible[1] == limits(INDEX)[1] != last.likely[1]:
        last = as_size(last)  # It was converted from a float, whose range says nothing about a count.
    if not (isinstance(first, Bounds) and isinstance(last, Bounds)) or bounds_of(step) is UNKNOWN:
        return UNKNOWN
    stride = step.known if isinstance(step.known, int) and start.known is not None else 1

    def values(low: float, end: float) -> Interval:
        return low, max(low, end - 1 if math.isinf(end - low) else end - 1 - (end - 1 - low) % stride)

    return Bounds(values(first.possible[0], last.possible[1]), values(first.likely[0], last.likely[1]))


def shifted(bounds: Bounds | Absent, offset: int) -> Bounds | Absent:
    if not isinstance(bounds, Bounds):
        return bounds
    return Bounds(*[(low + offset, high + offset) for low, high in bounds])


def of_carried(initial: Bounds | Absent) -> Bounds | Absent:
    """Return the bounds to assume for a loop-carried index at the start of an iteration."""
    if not isinstance(initial, Bounds):
        return initial
    is_wide = not within(initial.possible, i32) and math.isfinite(_magnitude(initial.possible))
    return Bounds(limits(INDEX) if is_wide else _ANY, _hull(*initial.likely, *SIZE.likely))


def iterations(counter: Value, step: Value) -> float | None:
    """Return the most iterations of a loop, which may be infinite, or None if the instance leaves that unspecified."""
    visited = bounds_of(counter)
    if not isinstance(visited, Bounds):
        return None
    (first, last), stride = visited.possible, step.known if isinstance(step.known, int) else 1
    return math.inf if math.isinf(last - first) else (last - first) // max(stride, 1) + 1


def coefficient(entry: Value, final: Value, nodes: Sequence[Node]) -> int:
    """Return `a` if the nodes compute `final` as `a * entry + b`, and otherwise 0. A branch may also reset a sum."""
    found = {entry: 1}

    def visit(region: Sequence[Node]) -> None:
        for node in region:
            if isinstance(node, Binary) and (node.left in found or node.right in found):
                found[node.result] = min(
                    _coefficient_of(node, found.get(node.left, 0), found.get(node.right, 0)), _HUGE
                )
            elif isinstance(node, Branch):
                visit([*node.then.nodes, *node.otherwise.nodes])
                for result, *arms in zip(node.results, node.then.yielded, node.otherwise.yielded, strict=True):
                    first, second = sorted(found.get(arm, 0) for arm in arms)
                    found[result] = second if first == second or (first, second) == (0, 1) else 0
            elif isinstance(node, Loop):
                carried = zip(node.initial, node.body.parameters[1:], node.body.yielded, node.results, strict=True)
                for initial, parameter, yielded, result in carried:
                    if initial in found and coefficient(parameter, yielded, node.body.nodes) == 1:
                        found[result] = found[initial]

    visit(nodes)
    return found.get(final, 0)


def _coefficient_of(node: Binary, left: int, right: int) -> int:
    first, second = (side.known if isinstance(side.known, int) else 0 for side in (node.left, node.right))
    shifted_left = left << second if 0 < second < 64 else 0
    table = {"+": left + right, "-": left - right, "*": left * second + right * first, "<<": shifted_left}
    return max(table.get(node.operator, 0), -_HUGE)


def multiplied(initial: Bounds | Absent, factor: int, count: float) -> Bounds | Absent:
    """Return an estimate for an index that is multiplied by `factor` in each of `count` iterations."""
    if not isinstance(initial, Bounds):
        return initial
    # One that starts at zero grows only from what the first iteration adds.
    start, count = (initial.likely, count) if any(initial.likely) else ((0, 1), count - 1)
    scale = factor ** int(min(max(count, 0), 64))
    return Bounds(_ANY, _hull(*initial.likely, *_product(start, (scale, scale))))


def extrapolated(entry: Bounds | Absent, final: Bounds | Absent, counter: Value, step: Value) -> Bounds | Absent:
    """Return the bounds of a loop-carried index, if every iteration changes it as much as the first."""
    count = iterations(counter, step)
    if not (isinstance(entry, Bounds) and isinstance(final, Bounds)) or count is None:
        return UNKNOWN
    count = _ITERATIONS if math.isinf(count) else count
    (low, high), (next_low, next_high) = entry.likely, final.likely
    grown = low + min(next_low - low, 0) * count, high + max(next_high - high, 0) * count
    is_relative = math.isinf(final.possible[0]) and math.isinf(final.possible[1])
    return Bounds(entry.possible, grown if is_relative else _hull(low, high, next_low, next_high))


@contextmanager
def assuming(test: object, nodes: Sequence[Node], *, truth: bool) -> Iterator[None]:
    """Narrow the bounds of what a condition compares, inside the arm that it guards. `nodes` compute the condition."""
    producers = {node.result: node for node in nodes if isinstance(node, Binary | Convert)}
    saved: list[tuple[Value, Bounds | Absent | None]] = []
    for value, allowed in _implied(test, producers, truth) if isinstance(test, Value) else ():
        if value.known is None and isinstance(bounds := bounds_of(value), Bounds):
            saved.append((value, value.bounds))
            value.bounds = Bounds(_clamp(bounds.possible, allowed), _clamp(bounds.likely, allowed))
    try:
        yield
    finally:
        for value, original in reversed(saved):
            value.bounds = original


_NEGATED = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "==": "!=", "!=": "=="}


def _implied(test: Value, producers: dict[Value, Binary | Convert], truth: bool) -> Iterator[tuple[Value, Interval]]:
    node = producers.get(test)
    if not isinstance(node, Binary):
        return
    if node.operator == ("&" if truth else "|"):
        yield from _implied(node.left, producers, truth)
        yield from _implied(node.right, producers, truth)
    elif node.operator == "^" and node.right.known is True:
        yield from _implied(node.left, producers, not truth)
    elif node.operator in _NEGATED:
        symbol = node.operator if truth else _NEGATED[node.operator]
        sides = (node.right, node.left) if symbol[0] == ">" else (node.left, node.right)
        lesser, greater = map(bounds_of, sides)
        if symbol == "!=" or not (isinstance(lesser, Bounds) and isinstance(greater, Bounds)):
            return
        gap = int(symbol in ("<", ">"))
        ordered = (-math.inf, greater.possible[1] - gap), (lesser.possible[0] + gap, math.inf)
        for side, allowed in zip(
            sides, (greater.possible, lesser.possible) if symbol == "==" else ordered, strict=True
        ):
            source = cast.source if isinstance(cast := producers.get(side), Convert) else side
            # A comparison with a type's own limit says nothing about the size of an index.
            useful = [end if abs(end) < 1 << 30 or node.right.known is not None else math.inf for end in allowed]
            interval = -math.inf if math.isinf(useful[0]) else useful[0], useful[1]
            yield source if bounds_of(source) == bounds_of(side) else side, interval


def _hull(*numbers: float) -> Interval:
    low, high = min(numbers), max(numbers)
    if low < -_HUGE or high > _HUGE:
        low, high = (end if end in _ANY else min(max(end, -_HUGE), _HUGE) for end in (low, high))
    return low, high


def _clamp(interval: Interval, allowed: Interval) -> Interval:
    low, high = allowed
    return min(max(interval[0], low), high), min(max(interval[1], low), high)


def _magnitude(interval: Interval) -> float:
    return max(-interval[0], interval[1])


def _product(left: Interval, right: Interval) -> Interval:
    return _hull(*[first * second if first and second else 0 for first in left for second in right])


def _quotient(left: Interval, right: Interval) -> Interval:
    if right[0] < 0:
        return -_magnitude(left), _magnitude(left)
    divisors = max(right[0], 1), min(max(right[1], 1), _HUGE)
    return _hull(*[dividend if dividend in _ANY else dividend // divisor for dividend in left for divisor in divisors])


def _remainder(left: Interval, right: Interval) -> Interval:
    high = max(right[1] - 1, 0)
    return min(right[0] + 1, 0), min(high, left[1]) if left[0] >= 0 else high


def _powers_of_two(exponents: Interval) -> Interval:
    low, high = _clamp(exponents, (0, 64))
    return 1 << int(low), math.inf if exponents[1] == math.inf else 1 << int(high)


def _bitwise(left: Interval, right: Interval) -> Interval:
    largest = max(left[1], right[1], -left[0] - 1, -right[0] - 1)
    size = largest if largest == math.inf else 1 << int(largest).bit_length()
    return 0 if left[0] >= 0 and right[0] >= 0 else -size, size - 1


def _conjunction(left: Interval, right: Interval) -> Interval:
    masks = [high for low, high in (left, right) if low >= 0]
    return (0, min(masks)) if masks else _bitwise(left, right)


_OPERATORS: dict[str, Callable[[Interval, Interval], Interval]] = {
    "+": lambda left, right: (left[0] + right[0], left[1] + right[1]),
    "-": lambda left, right: (left[0] - right[1], left[1] - right[0]),
    "*": _product,
    "//": _quotient,
    "%": _remainder,
    "<<": lambda left, right: _product(left, _powers_of_two(right)),
    ">>": lambda left, right: _quotient(left, _powers_of_two(right)),
    "&": _conjunction,
    "|": _bitwise,
    "^": _bitwise,
    "min": lambda left, right: (min(left[0], right[0]), min(left[1], right[1])),
    "max": lambda left, right: (max(left[0], right[0]), max(left[1], right[1])),
}
