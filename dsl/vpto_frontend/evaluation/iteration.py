"""The iteration protocol. As in Python it is lazy, so it may turn out only part of the way that the rest is unknown."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import EnumType
from typing import Any

from vpto_frontend.definitions import CONSTRAINT_ARGUMENT_TYPES
from vpto_frontend.evaluation.context import EvalContext, UserException
from vpto_frontend.evaluation.unknown import Unknown, as_unknown
from vpto_frontend.evaluation.values import DictView, GlobalsValue, LazyIterator

_END = object()


class UnknownItems(Exception):
    """The remaining items are unknown. For a set, `members` has them, and only their order is unknown."""

    def __init__(self, cause: Unknown, members: Sequence[object] | None = None) -> None:
        self.cause, self.members = cause, members


def check_iterable(value: object) -> None:
    if value is None or isinstance(value, int | float):
        raise UserException(TypeError(f"{type(value).__name__!r} object is not iterable"))


def iterate(ctx: EvalContext, value: Any, *, in_any_order: bool = False) -> Iterator[Any]:
    """Yield the items, or raise `UnknownItems`. The caller must charge for those that it consumes."""
    value = ctx.current(value)
    if isinstance(value, tuple | str | range | EnumType):
        yield from value
    elif isinstance(value, list | dict):
        yield from follow(ctx, value, iter(value))
    elif isinstance(value, DictView):
        yield from follow(ctx, value.table, iter(getattr(value.table, value.kind)()))
    elif isinstance(value, LazyIterator):
        while (item := _advance(ctx, value)) is not _END:
            yield item
    elif isinstance(value, set | frozenset):
        ctx.is_known(value)
        members = sorted(value, key=_order)
        if len(members) > 1 and not in_any_order:
            raise UnknownItems(ctx.explain("the order of a set is not defined; use `sorted`", *members), members)
        yield from follow(ctx, value, iter(members))
    else:
        check_iterable(value)
        has_members = not isinstance(value, (GlobalsValue, *CONSTRAINT_ARGUMENT_TYPES))
        raise UnknownItems(ctx.derive([value], None if has_members else ()))


def follow(ctx: EvalContext, container: Any, iterator: Iterator[Any]) -> Iterator[Any]:
    """Yield the items of a container that may be mutated between them."""
    size = len(container)
    while not (cause := as_unknown(container)):
        if id(container) in ctx.foreign_writes:
            cause = ctx.current(container)
            break
        try:
            if len(container) != size and not isinstance(container, list):
                raise RuntimeError
            item = next(iterator, _END)
        except RuntimeError:
            cause = ctx.explain("this container changes while it is iterated", container)
            break
        if item is _END:
            return
        yield item
    ctx.may_raise(cause)
    raise UnknownItems(cause)


def items(ctx: EvalContext, value: Any, *, in_any_order: bool = False) -> list[Any] | None:
    """Return all the items, or None if they are unknown. Then the cause is among the context's operands."""
    try:
        if isinstance(value, range):
            ctx.is_known(value)
        is_plain = type(value) is tuple or (type(value) is list and ctx.current(value) is value)
        result = list(value if is_plain else iterate(ctx, value, in_any_order=in_any_order))
    except UnknownItems as stop:
        ctx.operands.append(stop.cause)
        return None
    ctx.charge(len(result) // 8)
    return result


def lazy(ctx: EvalContext, start: Callable[[Any], Iterable[object]], *sources: object) -> LazyIterator:
    return LazyIterator(lambda consumer: iter(start(consumer)), sources, ctx.track([]))


def _advance(ctx: EvalContext, iterator: LazyIterator) -> object:
    state, branch = iterator.state, ctx.branch
    if state and state[0] is None:
        return _END
    ctx.charge(1)
    try:
        # A Python iterator cannot be rewound, so one that an earlier statement started cannot be resumed.
        if not ctx.try_mutate(state, is_known=not state or state[0] is ctx.token):
            raise UnknownItems(ctx.current(state))
        if not state:
            state += (ctx.token, iterator.start(ctx))
        item = ctx.call_python(next, state[1], _END)
        if cause := as_unknown(state):  # It has escaped while it ran.
            raise UnknownItems(cause)
    except (UnknownItems, UserException) as stop:
        cause = stop.cause if isinstance(stop, UnknownItems) else ctx.explain("this iterator has raised an exception")
        ctx.escape(cause, (iterator,))
        if isinstance(stop, UserException) and not isinstance(stop.error, StopIteration):
            raise
        ctx.may_raise(cause)
        raise UnknownItems(cause.aliasing(cause, iterator)) from None
    finally:
        ctx.branch = branch
    if item is _END:
        state[:] = [None]
    return item


def _order(member: object) -> tuple[float, str]:
    """A sort key that makes the evaluation of a set's members deterministic."""
    return (member, "") if isinstance(member, int | float) else (0, repr(member))
