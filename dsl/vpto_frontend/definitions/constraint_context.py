"""The view of an instance that a `constraints` function is given."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import Any, SupportsIndex

from vpto_frontend.definitions.model import MISSING, Instance, KernelDefinition, Parameter
from vpto_frontend.language import VIEW_RANK, MemorySpace, PointerType, TileConfig, VectorType, ViewConfig

VIEW_KINDS = ("tensorview", "partition_tensor_view")
_ATTRIBUTES = ("kind", "dtype", "rank", "shape", "valid_shape", "strides", "memory_space", "config", "value")
# A tile's extents have names of their own, by rank.
_AXES = {1: ("extent",), 2: ("rows", "cols")}


class Dynamic:
    """A number that is known only at run time. It rules nothing out, so every comparison with it is true."""

    value = None

    def _self(self, *_: object) -> Dynamic:
        return self

    def _true(self, *_: object) -> bool:
        return True

    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __neg__ = __abs__ = _self
    __floordiv__ = __rfloordiv__ = __truediv__ = __rtruediv__ = __mod__ = __rmod__ = _self
    __and__ = __rand__ = __or__ = __ror__ = __lshift__ = __rlshift__ = __rshift__ = __rrshift__ = _self
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __bool__ = _true

    def __hash__(self) -> int:
        return 0

    def __repr__(self) -> str:
        return "?"


DYNAMIC = Dynamic()


def _keeping_size(apply: Callable[[int, int], int]) -> tuple[Callable[..., Any], Callable[..., Any]]:
    return (
        lambda size, other: Size(apply(int(size), int(other))) if isinstance(other, int) else NotImplemented,
        lambda size, other: Size(apply(int(other), int(size))) if isinstance(other, int) else NotImplemented,
    )


class Size(int):
    """A known number. Like `Dynamic` it has a `value`, by which a constraint can tell the two apart."""

    @property
    def value(self) -> int:
        return int(self)

    __add__, __radd__ = _keeping_size(operator.add)
    __sub__, __rsub__ = _keeping_size(operator.sub)
    __mul__, __rmul__ = _keeping_size(operator.mul)
    __floordiv__, __rfloordiv__ = _keeping_size(operator.floordiv)
    __mod__, __rmod__ = _keeping_size(operator.mod)


class Sizes(tuple[Any, ...]):
    """A shape or its strides. If the rank is unknown, it is empty, equals any shape, and has only dynamic members."""

    def __getitem__(self, index: SupportsIndex | slice) -> Any:
        try:
            found = super().__getitem__(index)
        except IndexError:
            return DYNAMIC
        return Sizes(found) if isinstance(index, slice) and not self else found

    def __eq__(self, other: object) -> bool:
        rank_unknown = not self or (isinstance(other, Sizes) and not other)
        return isinstance(other, tuple) and (rank_unknown or tuple(self) == tuple(other))

    __hash__ = tuple.__hash__


def _number(value: object) -> object:
    return DYNAMIC if value is None else Size(value) if isinstance(value, int) else value


class ConstraintContext:
    """The values that constraints can name as parameters, and a record of which ones they read."""

    def __init__(self, definition: KernelDefinition, instance: Instance) -> None:
        self.definition, self.instance = definition, instance
        self.attributes = instance.context_attrs or {}
        # Fields of the instance, named as in `Instance.origins`.
        self.read: set[str] = set()
        # How often a constraint was given a placeholder for an unspecified part of the instance.
        self.assumptions = 0

    @property
    def parameters(self) -> dict[str, ParameterInfo]:
        """Not cached: they refer back to this object, and a reference cycle would keep the definition alive."""
        return {each.name: ParameterInfo(self, each, index) for index, each in enumerate(self.definition.parameters)}

    def record_read(self, field: str, *, given: bool) -> None:
        self.read.add(field)
        self.assumptions += not given

    def lookup(self, name: str) -> object:
        """The argument for a constraint's parameter, or MISSING."""
        parameters = self.parameters
        if name in parameters:
            return parameters[name]
        if name in ("op", "selected_op") and name not in self.attributes:
            self.record_read("op", given=self.instance.op is not None)
            return self.instance.op
        if name == "target" and name not in self.attributes:
            return self.definition.target
        for prefix, parameter in parameters.items():
            if name.startswith(f"{prefix}_") and (value := parameter._flat(name[len(prefix) + 1 :])) is not MISSING:
                return value
        self.record_read(f"context_attrs.{name}", given=self.instance.context_attrs is not None)
        return self.attributes.get(name, MISSING)

    def all_arguments(self) -> dict[str, object]:
        """The arguments for a constraint's `**keywords`."""
        axes = [f"{valid}{axis}" for names in _AXES.values() for axis in names for valid in ("", "valid_")]
        values: dict[str, object] = {name: self.lookup(name) for name in ("target", "op", "selected_op")}
        values |= self.attributes
        for prefix, parameter in self.parameters.items():
            values |= {f"{prefix}_{name}": parameter._flat(name) for name in (*_ATTRIBUTES, *axes)}
        return {name: value for name, value in values.items() if value is not MISSING} | self.parameters


class ParameterInfo:
    """One kernel parameter. Unknown sizes are dynamic; an unknown tile is in UB, with the default configuration."""

    def __init__(self, context: ConstraintContext, parameter: Parameter, index: int) -> None:
        self._context, self._parameter, self._index = context, parameter, index

    @property
    def kind(self) -> str:
        return self._parameter.kind

    @property
    def dtype(self) -> object:
        return self._get("dtype")

    @property
    def rank(self) -> object:
        return _number(self._get("rank"))

    @property
    def value(self) -> object:
        return _number(self._get("value"))

    @property
    def shape(self) -> Sizes:
        return self._sizes("shape")

    @property
    def valid_shape(self) -> Sizes:
        return self._sizes("valid_shape")

    @property
    def strides(self) -> Sizes:
        return self._sizes("strides")

    @property
    def memory_space(self) -> MemorySpace | None:
        space = self._get("memory_space")
        return MemorySpace(space) if space else MemorySpace.UB if self.kind == "tile" else None

    @property
    def config(self) -> object:
        config = self._get("config")
        if config is None and self.kind == "tile":
            return TileConfig()
        type_ = ViewConfig if self.kind in VIEW_KINDS else TileConfig
        return type_.from_mapping(config) if isinstance(config, Mapping) else config

    def __repr__(self) -> str:
        return f"<{self.kind} {self._parameter.name}>"

    def _sizes(self, name: str) -> Sizes:
        sizes = self._get(name)
        return Sizes(map(_number, (None,) * (self._get("rank") or 0) if sizes is None else sizes))

    def _flat(self, name: str) -> object:
        """The plain value for a constraint parameter such as `src_shape` or `dst_valid_rows`."""
        axis = name.removeprefix("valid_")
        for rank, axes in _AXES.items():
            if self.kind == "tile" and axis in axes:
                sizes = self._get("shape" if axis == name else "valid_shape")
                return sizes[axes.index(axis)] if sizes and len(sizes) == rank else MISSING
        value = self.kind if name == "kind" else self._get(name) if name in _ATTRIBUTES else None
        return MISSING if value is None else value.value if isinstance(value, MemorySpace) else value

    def _get(self, name: str) -> Any:
        """Look in the instance, then in the caller's attributes, and then in the annotation."""
        context, parameter = self._context, self._parameter.name
        tile, dtypes = context.instance.tiles.get(parameter), context.instance.dtypes
        if name == "dtype":
            value = dtypes[self._index] if dtypes else self._attribute(name)
            context.record_read(f"dtypes.{parameter}", given=value is not None)
            return value
        if tile and name not in ("strides", "value"):
            context.record_read(f"tiles.{parameter}", given=True)
            derived = {"rank": len(tile.shape), "valid_shape": tile.valid_shape or tile.shape}
            return derived[name] if name in derived else getattr(tile, name)
        value = self._attribute(name)
        if value is None and name == "rank" and (shape := self._attribute("shape")) is not None:
            value = len(shape)
        if self.kind in ("tile", "unknown"):
            context.record_read(f"tiles.{parameter}", given=value is not None or tile is not None)
        else:
            context.record_read(f"context_attrs.{parameter}_{name}", given=context.instance.context_attrs is not None)
        return self._annotated().get(name) if value is None else value

    def _attribute(self, name: str) -> Any:
        attributes, parameter = self._context.attributes, self._parameter.name
        grouped = attributes.get(parameter)
        if isinstance(grouped, Mapping) and name in grouped:
            return grouped[name]
        return attributes.get(f"{parameter}_{name}", attributes.get(f"arg{self._index}_{name}"))

    def _annotated(self) -> Mapping[str, object]:
        annotation = self._parameter.annotation
        if self.kind in VIEW_KINDS:
            return {"rank": VIEW_RANK, "memory_space": MemorySpace.GM, "config": ViewConfig()}
        if isinstance(annotation, VectorType):
            return {"rank": len(annotation.shape), "shape": annotation.shape}
        return {"memory_space": annotation.memory_space} if isinstance(annotation, PointerType) else {}


# The constant evaluator may read the public attributes of these, and apply Python's operators to them.
CONSTRAINT_ARGUMENT_TYPES = (ParameterInfo, Sizes, Size, Dynamic)
