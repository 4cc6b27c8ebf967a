"""The functions of the language that also work outside a kernel, so that shared helpers can call them."""

from typing import Any, TypeVar

_T = TypeVar("_T")


def constexpr(value: _T) -> _T:
    """Mark a condition as decided at compile time."""
    return value


def get_op_attr(name: str, default: Any = None) -> Any:
    """An attribute of the op that the kernel implements. Outside a kernel there is no op, so this is `default`."""
    if not (isinstance(name, str) and name):
        raise TypeError(f"expected the name of an attribute, found {name!r}")
    return default
