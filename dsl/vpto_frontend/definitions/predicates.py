"""Ready-made constraints, and ways to combine constraints.

A ready-made one passes while the facts that it needs are unknown; lowering tries it again with the tiles.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import zip_longest

from vpto_frontend.definitions.constraints import Predicate, constraint_name, judge
from vpto_frontend.definitions.facts import VIEW_KINDS, Facts, ParameterFacts, Sizes
from vpto_frontend.definitions.model import MISSING, UNKNOWN
from vpto_frontend.language import MemorySpace

Constraint = Callable[..., object]


def _all(answers: Iterable[bool | None]) -> bool | None:
    result: bool | None = True
    for answer in answers:
        if answer is False:
            return False
        result = result and answer
    return result


def _not(answer: bool | None) -> bool | None:
    return None if answer is None else not answer


class _Combination(Predicate):
    def __init__(self, *constraints: Constraint) -> None:
        parts: tuple[object, ...] = constraints
        if not parts or not all(callable(part) or part is UNKNOWN for part in parts):
            raise TypeError(f"{type(self).__name__} takes constraints, which are functions, found {parts!r}")
        self.constraints = constraints
        self.__name__ = f"{type(self).__name__}({', '.join(constraint_name(part) or '...' for part in parts)})"

    def _answers(self, facts: Facts) -> Iterable[bool | None]:
        for constraint in self.constraints:
            assumptions = facts.assumptions
            try:
                answer = judge(constraint, facts)
            except Exception:
                if facts.assumptions == assumptions:
                    raise
                answer = None
            # An answer that rests on a stand-in must not be turned into its opposite.
            yield None if facts.assumptions > assumptions else answer


class AllOf(_Combination):
    """Holds if every one of the constraints does."""

    def judge(self, facts: Facts) -> bool | None:
        return _all(self._answers(facts))


class AnyOf(_Combination):
    """Holds if one of the constraints does."""

    def judge(self, facts: Facts) -> bool | None:
        return _not(_all(map(_not, self._answers(facts))))


class Not(_Combination):
    """Holds if the constraint does not."""

    def __init__(self, constraint: Constraint) -> None:
        super().__init__(constraint)

    def judge(self, facts: Facts) -> bool | None:
        return _not(_all(self._answers(facts)))


class _Ready(Predicate):
    def __init__(self, test: Callable[[Facts], bool | None], name: str = "") -> None:
        self._test, self.__name__, self.__doc__ = test, name or test.__name__, test.__doc__

    def judge(self, facts: Facts) -> bool | None:
        assumptions = facts.assumptions
        answer = self._test(facts)
        return None if facts.assumptions > assumptions else answer


def _tensors(facts: Facts) -> list[ParameterFacts]:
    return [parameter for parameter in facts.parameters.values() if parameter.kind in ("tile", *VIEW_KINDS)]


def _extents(tensor: ParameterFacts) -> Sizes:
    return tensor.valid_shape if tensor.kind == "tile" else tensor.shape


def tensor_rank(rank: int) -> Predicate:
    """Every tile and view has `rank` dimensions."""
    if type(rank) is not int:
        raise TypeError(f"expected a number of dimensions, found {rank!r}")
    return _Ready(lambda facts: all(tensor.rank == rank for tensor in _tensors(facts)), f"tensor_rank({rank})")


@_Ready
def static_shape(facts: Facts) -> bool:
    """Every view's shape and every tile's valid shape is known at compile time."""
    return all(extent.value is not None for tensor in _tensors(facts) for extent in _extents(tensor))


@_Ready
def requires_ub_memory(facts: Facts) -> bool:
    """Every tile, view and pointer is in UB."""
    return all(parameter.memory_space in (None, MemorySpace.UB) for parameter in facts.parameters.values())


@_Ready
def k_dim_aligned_64(facts: Facts) -> bool:
    """K is known to be a multiple of 64. It is the attribute `k`, or else the first tile's or view's last extent."""
    k = facts.attributes.get("k", MISSING)
    if k is MISSING:
        k = next((_extents(tensor)[-1].value for tensor in _tensors(facts)), None)
    return isinstance(k, int) and k % 64 == 0


@_Ready
def continuous_memory(facts: Facts) -> bool:
    """Every tile is known to be valid along its whole rows (columns, if column-major), and every view to be dense."""
    return all(_fills_lines(tensor) if tensor.kind == "tile" else _is_dense(tensor) for tensor in _tensors(facts))


def _fills_lines(tile: ParameterFacts) -> bool:
    inner = 0 if getattr(tile.config, "b_layout", None) == "col_major" else -1
    return len(tile.shape) == 1 or tile.valid_shape[inner].value == tile.shape[inner].value


def _is_dense(view: ParameterFacts) -> bool:
    step: int | None = 1
    for extent, stride in zip(reversed(view.shape), reversed(view.strides), strict=False):
        if extent.value != 1 and (step is None or stride.value != step):
            return False
        step = None if step is None or extent.value is None else step * extent.value
    return True


@_Ready
def broadcastable(facts: Facts) -> bool:
    """The known extents of the tiles and views can be broadcast together, by NumPy's rules."""
    axes = zip_longest(*([extent.value for extent in reversed(_extents(tensor))] for tensor in _tensors(facts)))
    return all(len(set(axis) - {None, 1}) <= 1 for axis in axes)
