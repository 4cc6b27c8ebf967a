"""The input of analysis. The library and the editor build the same objects, and differ only in the `Namespace`."""

import ast
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Final, Literal

from vpto_frontend.diagnostics import Span
from vpto_frontend.language import MaskType, ScalarType, TileSpecialization, TypeVariable, WildcardType


class Absent(Enum):
    UNKNOWN = "unknown"  # its value cannot be determined, or its error is already reported; checks skip it
    MISSING = "missing"  # there is no such name

    def __repr__(self) -> str:
        return self.value


UNKNOWN: Final = Absent.UNKNOWN
MISSING: Final = Absent.MISSING


class Namespace(ABC):
    """The non-local names that a function sees, without the built-ins; or the attributes of a module or class."""

    @abstractmethod
    def lookup(self, name: str) -> object:
        """A plain Python value, a value of the language, `PTO`, a `Procedure`, a `Namespace`, or `Absent`."""

    @abstractmethod
    def names(self) -> Iterable[str]:
        """The names that `lookup` knows, for suggestions."""

    def may_bind(self, name: str) -> bool:
        """Whether a name that is missing now could be bound before the kernel is lowered."""
        return True

    def may_hold_procedures(self) -> bool:
        """Whether an unknown attribute could be a procedure."""
        return True

    def is_plain_function(self, value: object) -> bool:
        """Whether a value is a Python function that a kernel can call at compile time."""
        return False

    def call_twice(
        self, function: object, arguments: Sequence[object], keywords: Mapping[str, object]
    ) -> tuple[object, object]:
        """Call a plain function. Its exceptions propagate, and a second call shows whether it keeps state."""
        return UNKNOWN, UNKNOWN


@dataclass(frozen=True, eq=False)
class FunctionSource:
    node: ast.FunctionDef
    anchor: str
    namespace: Namespace


@dataclass(frozen=True, eq=False)
class Procedure:
    """A function under `@pto.inline_proc`, with the values of its default arguments."""

    source: FunctionSource
    defaults: Mapping[str, object]


Unit = Literal["vector", "cube", "mixed"]
TARGETS = ("a5",)
DECORATORS: Mapping[Unit, str] = {"vector": "vkernel", "cube": "ckernel", "mixed": "mkernel"}

ParameterKind = Literal["tile", "tensorview", "partition_tensor_view", "ptr", "vector", "mask", "scalar", "unknown"]
OperandType = ScalarType | MaskType
TypePattern = OperandType | WildcardType | TypeVariable


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: ParameterKind
    annotation: object


@dataclass(frozen=True, eq=False)
class KernelDefinition:
    """A function under one of `DECORATORS`. A field that is None was invalid or not evaluable."""

    source: FunctionSource
    name: str
    unit: Unit
    parameters: tuple[Parameter, ...]
    ops: tuple[str, ...] | None
    dtypes: tuple[tuple[TypePattern, ...], ...] | None
    # By slot and op, the name of the call. None is an unknown name, whose calls are not checked.
    templates: Mapping[str, Mapping[str, str | None]] | None = field(default_factory=dict)
    advanced: bool | None = False
    constraints: tuple[object, ...] = ()
    priority: int = 0
    target: str = "a5"
    verify: bool = True


Origin = Literal["declared", "pinned", "guessed"]


@dataclass(frozen=True)
class Instance:
    """The op, types, tiles and attributes that specialize a generic kernel. Whatever is left out is unknown."""

    op: str | None = None
    # One for each parameter.
    dtypes: tuple[OperandType | None, ...] = ()
    tiles: Mapping[str, TileSpecialization] = field(default_factory=dict)
    # None if the attributes are unknown. Otherwise an attribute that is not listed takes its default.
    context_attrs: Mapping[str, object] | None = None
    # Where each field came from. The keys are "op", "dtypes.PARAMETER", "tiles.PARAMETER" and "context_attrs.NAME".
    origins: Mapping[str, Origin] = field(default_factory=dict, compare=False)


def positional_parameters(source: FunctionSource) -> list[ast.arg]:
    return [*source.node.args.posonlyargs, *source.node.args.args]


def def_line(source: FunctionSource) -> Span:
    """The span for a diagnostic about the whole function."""
    return Span(source.anchor, source.node.lineno, source.node.col_offset, source.node.lineno + 1, 0)
