"""The evaluator's unknown value. Unlike the `UNKNOWN` that analysis sees, it records its origin and its aliases."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from vpto_frontend.definitions import Absent
from vpto_frontend.diagnostics import RelatedInfo

# Values of these types are immutable and contain no other value.
ATOMS = frozenset((int, float, bool, str, type(None), range, Absent))
MUTABLE = (list, dict, set)


class GlobalName(NamedTuple):
    path: str
    name: str


class Unknown:
    """A value that only running the file would give. It is never mutated."""

    __slots__ = ("aliases", "constants", "notes", "qualified_name")

    def __init__(
        self,
        notes: tuple[RelatedInfo, ...] = (),
        aliases: Iterable[object] = (),
        constants: tuple[GlobalName, ...] = (),
        qualified_name: str = "",
    ) -> None:
        # Where it began: an import, a call, a limit or an error.
        self.notes = notes
        # The known values that it may be or contain. Mutating it may mutate any of them.
        parts = (part for each in aliases for part in (each.aliases if isinstance(each, Unknown) else (each,)))
        self.aliases: tuple[object, ...] = tuple({id(it): it for it in parts if type(it) not in ATOMS}.values())
        # The first and the last global that it passed through. The user can supply their values.
        self.constants = constants
        # For a name from a library, as in `os.environ.get`. A call appends `()`.
        self.qualified_name = qualified_name

    def aliasing(self, *values: object) -> Unknown:
        """Return an unknown value of the same origin that may be, or contain, any of `values`."""
        return Unknown(self.notes, values, self.constants)

    def bound_to(self, name: GlobalName) -> Unknown:
        return Unknown(self.notes, self.aliases, (*self.constants[:1], name), self.qualified_name)

    def __repr__(self) -> str:
        return "unknown"


class _UnknownContents:
    """The only item of a list, set or dict whose contents are unknown."""

    def __init__(self, value: Unknown) -> None:
        self.value = value


def mark_unknown(container: Any, value: Unknown) -> None:
    marker = _UnknownContents(value)
    set_contents(container, {marker: marker})


def set_contents(container: Any, contents: Any) -> None:
    container.clear()
    (container.extend if isinstance(container, list) else container.update)(contents)


def as_unknown(value: object) -> Unknown | None:
    """Return the `Unknown` that a value is, or that stands for its contents. Return None for any other value."""
    if isinstance(value, MUTABLE):
        first = next(iter(value)) if len(value) == 1 else None
        return first.value if type(first) is _UnknownContents else None
    return value if isinstance(value, Unknown) else None


def members_of(value: object) -> Iterable[object]:
    """Return what a built-in container holds, or nothing for any other value."""
    if unknown := as_unknown(value):
        return unknown.aliases
    if isinstance(value, dict):
        return (*value, *value.values())
    return value if is_container(value) else ()  # type: ignore[return-value]


def is_container(value: object) -> bool:
    """An op definition is a named tuple, but is callable and does not count."""
    return isinstance(value, tuple | list | set | frozenset | dict) and not callable(value)


def find_unknown(*values: object, charge: Callable[[int], None] | None = None) -> Unknown | None:
    """Return the first unknown value among these or inside them, searching breadth first."""
    pending, seen = list(values), set[int]()
    for value in pending:
        if type(value) in ATOMS or id(value) in seen:
            continue
        if unknown := as_unknown(value):
            return unknown
        seen.add(id(value))
        members = tuple(members_of(value))
        pending += members
        if charge:
            charge(len(members))
    return None


def truth(value: object) -> bool | None:
    return None if isinstance(value, Absent) or as_unknown(value) else bool(value)
