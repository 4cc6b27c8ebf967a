"""Predefined constraints, and the combinators `AllOf`, `AnyOf` and `Not`.

A predefined constraint passes while what it needs is unknown. Lowering evaluates it again with the tiles.
"""

from collections.abc import Callable, Iterable
from itertools import zip_longest

from vpto_frontend.definitions.constraint_context import VIEW_KINDS, ConstraintContext, ParameterInfo, Sizes
from vpto_frontend.definitions.constraints import Predicate, constraint_name, evaluate
from vpto_frontend.definitions.model import MISSING, UNKNOWN
from vpto_frontend.language import MemorySpace

Constraint = Callable[..., object]


def _all(results: Iterable[bool | None]) -> bool | None:
    """Three-valued `and`, in which None is unknown. It stops at the first False."""
    combined: bool | None = True
    for result in results:
        if result is False:
            return False
        combined = combined and result
    return combined


def _not(result: bool | None) -> bool | None:
    return None if result is None else not result


class _Combination(Predicate):
    def __init__(self, *constraints: Constraint) -> None:
        parts: tuple[object, ...] = constraints
        if not parts or not all(callable(part) or part is UNKNOWN for part in parts):
            raise TypeError(f"{type(self).__name__} takes constraints, which are functions, found {parts!r}")
        self.constraints = constraints
        self.__name__ = f"{type(self).__name__}({', '.join(constraint_name(part) or '...' for part in parts)})"

    def _results(self, context: ConstraintContext) -> Iterable[bool | None]:
        for constraint in self.constraints:
            assumptions = context.assumptions
            try:
                result = evaluate(constraint, context)
            except Exception:
                if context.assumptions == assumptions:
                    raise
                result = None
            # A result that depends on a placeholder is unknown, or `Not` would turn it into its opposite.
            yield None if context.assumptions > assumptions else result


class AllOf(_Combination):
    """Holds if every one of the constraints does."""

    def judge(self, facts: ConstraintContext) -> bool | None:
        return _all(self._results(facts))


class AnyOf(_Combination):
    """Holds if one of the constraints does."""

    def judge(self, facts: ConstraintContext) -> bool | None:
        return _not(_all(map(_not, self._results(facts))))


class Not(_Combination):
    """Holds if the constraint does not."""

    def __init__(self, constraint: Constraint) -> None:
        super().__init__(constraint)

    def judge(self, facts: ConstraintContext) -> bool | None:
        return _not(_all(self._results(facts)))


class _Predefined(Predicate):
    def __init__(self, test: Callable[[ConstraintContext], bool | None], name: str = "") -> None:
        self._test, self.__name__, self.__doc__ = test, name or test.__name__, test.__doc__

    def judge(self, facts: ConstraintContext) -> bool | None:
        assumptions = facts.assumptions
        result = self._test(facts)
        return None if facts.assumptions > assumptions else result


def _tensors(context: ConstraintContext) -> list[ParameterInfo]:
    return [parameter for parameter in context.parameters.values() if parameter.kind in ("tile", *VIEW_KINDS)]


def _extents(tensor: ParameterInfo) -> Sizes:
    return tensor.valid_shape if tensor.kind == "tile" else tensor.shape


def tensor_rank(rank: int) -> Predicate:
    """Every tile and view has `rank` dimensions."""
    if type(rank) is not int:
        raise TypeError(f"expected a number of dimensions, found {rank!r}")
    return _Predefined(lambda context: all(tensor.rank == rank for tensor in _tensors(context)), f"tensor_rank({rank})")


@_Predefined
def static_shape(context: ConstraintContext) -> bool:
    """Every view's shape and every tile's valid shape is known at compile time."""
    return all(extent.value is not None for tensor in _tensors(context) for extent in _extents(tensor))


@_Predefined
def requires_ub_memory(context: ConstraintContext) -> bool:
    """Every tile, view and pointer is in UB."""
    return all(parameter.memory_space in (None, MemorySpace.UB) for parameter in context.parameters.values())


@_Predefined
def k_dim_aligned_64(context: ConstraintContext) -> bool:
    """K is known to be a multiple of 64. It is the attribute `k`, or else the first tile's or view's last extent."""
    k = context.attributes.get("k", MISSING)
    if k is MISSING:
        k = next((_extents(tensor)[-1].value for tensor in _tensors(context)), None)
    return isinstance(k, int) and k % 64 == 0


@_Predefined
def continuous_memory(context: ConstraintContext) -> bool:
    """Every tile is known to be valid along its whole rows (columns, if column-major), and every view to be dense."""
    return all(_is_contiguous(tensor) if tensor.kind == "tile" else _is_dense(tensor) for tensor in _tensors(context))


def _is_contiguous(tile: ParameterInfo) -> bool:
    inner = 0 if getattr(tile.config, "b_layout", None) == "col_major" else -1
    return len(tile.shape) == 1 or tile.valid_shape[inner].value == tile.shape[inner].value


def _is_dense(view: ParameterInfo) -> bool:
    step: int | None = 1
    for extent, stride in zip(reversed(view.shape), reversed(view.strides), strict=False):
        if extent.value != 1 and (step is None or stride.value != step):
            return False
        step = None if step is None or extent.value is None else step * extent.value
    return True


@_Predefined
def broadcastable(context: ConstraintContext) -> bool:
    """The known extents of the tiles and views can be broadcast together, by NumPy's rules."""
    axes = zip_longest(*([extent.value for extent in reversed(_extents(tensor))] for tensor in _tensors(context)))
    return all(len(set(axis) - {None, 1}) <= 1 for axis in axes)
