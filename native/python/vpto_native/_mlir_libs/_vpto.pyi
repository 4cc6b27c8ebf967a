from collections.abc import Callable, Mapping, Sequence
from typing import Any, Final, Literal, TypeAlias

from vpto_native import ir

_Ranges: TypeAlias = list[tuple[str, int, int, int, int]]
_Insertion: TypeAlias = tuple[_Ranges, bool, list[str]]
_Diagnostic: TypeAlias = tuple[
    Literal["error", "warning", "info"],
    str,
    str,
    _Ranges,
    list[tuple[str, _Ranges]],
    _Insertion | None,
    list[str],
    tuple[_Ranges, int | None] | None,
    list[tuple[int, int]],
]
_Memory: TypeAlias = tuple[str, int, int, list[tuple[int, int, _Ranges, int | None, bool]]]
_Argument: TypeAlias = tuple[int, Literal["value", "pointer", "extent", "stride"], int | None]

def register_dialects(registry: ir.DialectRegistry, /) -> None: ...
def parse(context: ir.Context, text: bytes, name: bytes, /) -> tuple[ir.Module | None, list[_Diagnostic], bool]: ...
def clone(module: ir.Module, /) -> ir.Module: ...
def verify(module: ir.Module, /) -> list[_Diagnostic]: ...
def lower(
    module: ir.Module, capacities: Mapping[str, tuple[int, int]], hazards: bool, /
) -> tuple[list[_Diagnostic], bool, list[_Memory], list[tuple[str, int]], list[_Argument]]: ...
def render(module: ir.Module, generic: bool, verified: bool, /) -> tuple[str, list[_Ranges]]: ...
def source_ranges(location: ir.Location, /) -> _Ranges: ...
def enum_attr(mnemonic: str, keyword: str, context: ir.Context) -> ir.Attribute: ...

class DecodedKernel: ...

def decode_kernel(
    function: ir.Operation, vector_function: ir.Operation | None, from_ptoas: bool, /
) -> tuple[DecodedKernel, list[tuple[str, _Ranges, bool]], list[tuple[bool, bool]]]: ...
def simulated_ops() -> list[str]: ...

class Simulation:
    def __init__(
        self,
        kernel: DecodedKernel,
        arrays: Sequence[tuple[str, Any, Any]],
        arguments: Sequence[tuple[int, int | None, bytes]],
        options: tuple[int, int | None, int, bool, int],
        /,
    ) -> None: ...
    def resume(self, seconds: float, hook: Callable[[Any, str], bool] | None, /) -> tuple[bool, int, int]: ...
    def outcome(self) -> tuple[Any, ...]: ...

class _Singleton(ir.Type):
    @staticmethod
    def get(context: ir.Context) -> ir.Type: ...

class AlignType(_Singleton): ...
class HiF8Type(_Singleton): ...
class F4E1M2x2Type(_Singleton): ...
class F4E2M1x2Type(_Singleton): ...

class VRegType(ir.Type):
    lanes: Final[int]
    element_type: Final[ir.Type]
    @staticmethod
    def get(lanes: int, element_type: ir.Type) -> VRegType: ...

class MaskType(ir.Type):
    lane_bits: Final[int]
    @staticmethod
    def get(lane_bits: int, context: ir.Context) -> MaskType: ...

class PtrType(ir.Type):
    element_type: Final[ir.Type]
    space: Final[int]
    @staticmethod
    def get(element_type: ir.Type, space: int) -> PtrType: ...

class _View(ir.Type):
    shape: Final[list[int | None]]
    element_type: Final[ir.Type]
    @staticmethod
    def get(shape: Sequence[int | None], element_type: ir.Type) -> ir.Type: ...

class TensorViewType(_View): ...
class PartitionViewType(_View): ...

class TileBufType(ir.Type):
    shape: Final[list[int | None]]
    element_type: Final[ir.Type]
    valid_shape: Final[list[int | None]]
    space: Final[int]
    block_layout: Final[int]
    box_layout: Final[int]
    fractal_bytes: Final[int]
    pad: Final[int]
    compact: Final[int]
    @staticmethod
    def get(
        shape: Sequence[int | None],
        element_type: ir.Type,
        valid_shape: Sequence[int | None],
        space: int,
        block_layout: int,
        box_layout: int,
        fractal_bytes: int,
        pad: int,
        compact: int,
    ) -> TileBufType: ...
