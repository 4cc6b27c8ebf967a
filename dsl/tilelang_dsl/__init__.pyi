# Generated from the op table by scripts/generate. Do not edit.
# mypy: disable-error-code="overload-overlap, overload-cannot-match"
# pyright: reportOverlappingOverload=false
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, overload

from tilelang_dsl import _values as _v
from tilelang_dsl._decorators import PyFunction, Templates

from vpto_frontend.language import ScalarType as ScalarType
from vpto_frontend.language import WildcardType as WildcardType
from vpto_frontend.language import TypeVariable as TypeVariable
from vpto_frontend.language import bytewidth as bytewidth
from vpto_frontend.language import get_lanes as get_lanes
from vpto_frontend.language import elements_per_vreg as elements_per_vreg
from tilelang_dsl._values import TensorView as TensorView
from tilelang_dsl._values import PartitionTensorView as PartitionTensorView
from vpto_frontend.language import PointerType as PointerType
from vpto_frontend.language import VectorType as VectorType
from vpto_frontend.language import VRegType as VRegType
from vpto_frontend.language import MaskType as MaskType
from vpto_frontend.language import AlignType as AlignType
from vpto_frontend.language import ptr as ptr
from vpto_frontend.language import vector as vector
from vpto_frontend.language import vreg as vreg
from tilelang_dsl._values import PadValue as PadValue
from vpto_frontend.language import TileConfig as TileConfig
from vpto_frontend.language import TileSpecialization as TileSpecialization
from vpto_frontend.language import ViewConfig as ViewConfig
from vpto_frontend.language import constexpr as constexpr
from vpto_frontend.language import get_op_attr as get_op_attr
from vpto_frontend.language import MemorySpace as MemorySpace
from vpto_frontend.language import Pipe as Pipe
from vpto_frontend.language import PIPE as PIPE
from vpto_frontend.language import Event as Event
from vpto_frontend.language import EVENT as EVENT
from vpto_frontend.language import MaskPattern as MaskPattern
from vpto_frontend.language import PAT as PAT
from vpto_frontend.language import BarrierType as BarrierType
from vpto_frontend.language import BLayout as BLayout
from vpto_frontend.language import SLayout as SLayout
from vpto_frontend.language import ViewLayout as ViewLayout
from vpto_frontend.language import CompactMode as CompactMode
from vpto_frontend.language import CmpMode as CmpMode
from vpto_frontend.language import DeinterleaveDist as DeinterleaveDist
from vpto_frontend.language import InterleaveDist as InterleaveDist
from vpto_frontend.language import PredicateDist as PredicateDist
from vpto_frontend.language import PredicatePart as PredicatePart
from vpto_frontend.language import VLoadDist as VLoadDist
from vpto_frontend.language import VStoreDist as VStoreDist
from vpto_frontend.language import FractalMode as FractalMode
from vpto_frontend.language import OrderMode as OrderMode
from vpto_frontend.language import PadMode as PadMode
from vpto_frontend.language import PositionMode as PositionMode
from vpto_frontend.language import PostUpdateMode as PostUpdateMode
from vpto_frontend.language import VcvtPartMode as VcvtPartMode
from vpto_frontend.language import VcvtRoundMode as VcvtRoundMode
from vpto_frontend.language import VcvtSatMode as VcvtSatMode
from vpto_frontend.definitions import AllOf as AllOf
from vpto_frontend.definitions import AnyOf as AnyOf
from vpto_frontend.definitions import Not as Not
from vpto_frontend.definitions import broadcastable as broadcastable
from vpto_frontend.definitions import continuous_memory as continuous_memory
from vpto_frontend.definitions import k_dim_aligned_64 as k_dim_aligned_64
from vpto_frontend.definitions import requires_ub_memory as requires_ub_memory
from vpto_frontend.definitions import static_shape as static_shape
from vpto_frontend.definitions import tensor_rank as tensor_rank
from tilelang_dsl._decorators import inline_proc as inline_proc
from tilelang_dsl._descriptors import VKernelDescriptor as VKernelDescriptor
from tilelang_dsl._descriptors import BoundKernelParameter as BoundKernelParameter
from tilelang_dsl._procedures import InlineProcDescriptor as InlineProcDescriptor
from tilelang_dsl._selection import KernelRegistry as KernelRegistry
from tilelang_dsl._selection import select_kernel as select_kernel
from tilelang_dsl._report import KernelSelectionCandidateMetadata as KernelSelectionCandidateMetadata
from tilelang_dsl._report import KernelSelectionReport as KernelSelectionReport
from tilelang_dsl._backends import LoweringBackend as LoweringBackend
from tilelang_dsl._backends import LoweringResult as LoweringResult
from tilelang_dsl._backends import MaterializedMLIRModule as MaterializedMLIRModule
from tilelang_dsl._backends import TextBackend as TextBackend
from tilelang_dsl._backends import PybindBackend as PybindBackend
from tilelang_dsl._backends import get_backend as get_backend
from tilelang_dsl._backends import lower_with_backend as lower_with_backend
from tilelang_dsl._backends import check_mlir_bindings_available as check_mlir_bindings_available
from tilelang_dsl._backends import check_pto_dialect_available as check_pto_dialect_available
from tilelang_dsl._backends import verify_environment as verify_environment
from tilelang_dsl._backends import print_environment_help as print_environment_help
from tilelang_dsl._comparison import BackendComparisonResult as BackendComparisonResult
from tilelang_dsl._comparison import VerifyResult as VerifyResult
from tilelang_dsl._comparison import compare_backends as compare_backends
from tilelang_dsl._comparison import run_backend_validation_suite as run_backend_validation_suite
from tilelang_dsl._comparison import print_comparison_summary as print_comparison_summary
from vpto_frontend.diagnostics import TileLangFrontendError as TileLangFrontendError

__all__ = ['AlignType', 'AllOf', 'AnyFloat', 'AnyInt', 'AnyMask', 'AnyOf', 'AnyType', 'BLayout', 'BackendComparisonResult', 'BarrierType', 'BoundKernelParameter', 'CmpMode', 'CompactMode', 'DeinterleaveDist', 'EVENT', 'Event', 'FractalMode', 'InlineProcDescriptor', 'InterleaveDist', 'KernelRegistry', 'KernelSelectionCandidateMetadata', 'KernelSelectionReport', 'LoweringBackend', 'LoweringResult', 'MaskPattern', 'MaskType', 'MaterializedMLIRModule', 'MemorySpace', 'Not', 'OrderMode', 'PAT', 'PIPE', 'PadMode', 'PadValue', 'PartitionTensorView', 'Pipe', 'PointerType', 'PositionMode', 'PostUpdateMode', 'PredicateDist', 'PredicatePart', 'PybindBackend', 'SLayout', 'ScalarType', 'TensorView', 'TextBackend', 'Tile', 'TileConfig', 'TileLangFrontendError', 'TileSpecialization', 'TypeVar', 'TypeVariable', 'VKernelDescriptor', 'VLoadDist', 'VRegType', 'VStoreDist', 'VcvtPartMode', 'VcvtRoundMode', 'VcvtSatMode', 'VectorType', 'VerifyResult', 'ViewConfig', 'ViewLayout', 'WildcardType', 'align', 'bf16', 'broadcastable', 'bytewidth', 'check_mlir_bindings_available', 'check_pto_dialect_available', 'ckernel', 'compare_backends', 'constexpr', 'continuous_memory', 'elements_per_vreg', 'f16', 'f32', 'f4e1m2x2', 'f4e2m1x2', 'f8e4m3', 'f8e5m2', 'get_backend', 'get_lanes', 'get_op_attr', 'hif8', 'i1', 'i16', 'i32', 'i64', 'i8', 'inline_proc', 'k_dim_aligned_64', 'lower_with_backend', 'mask_b16', 'mask_b32', 'mask_b8', 'mkernel', 'print_comparison_summary', 'print_environment_help', 'ptr', 'requires_ub_memory', 'run_backend_validation_suite', 'select_kernel', 'si16', 'si32', 'si64', 'si8', 'static_shape', 'tensor_rank', 'ui16', 'ui32', 'ui64', 'ui8', 'vector', 'verify_environment', 'vkernel', 'vreg']
i1 = _v.Scalar
i8 = _v.Scalar
si8 = _v.Scalar
ui8 = _v.Scalar
i16 = _v.Scalar
si16 = _v.Scalar
ui16 = _v.Scalar
i32 = _v.Scalar
si32 = _v.Scalar
ui32 = _v.Scalar
i64 = _v.Scalar
si64 = _v.Scalar
ui64 = _v.Scalar
f16 = _v.Scalar
bf16 = _v.Scalar
f32 = _v.Scalar
hif8 = _v.Scalar
f8e4m3 = _v.Scalar
f8e5m2 = _v.Scalar
f4e1m2x2 = _v.Scalar
f4e2m1x2 = _v.Scalar
AnyFloat = _v.AnyScalar
AnyInt = _v.AnyScalar
AnyType = _v.AnyScalar
AnyMask = _v.Mask
align = _v.Align
mask_b8 = _v.Mask
mask_b16 = _v.Mask
mask_b32 = _v.Mask
@overload
def vkernel(py_fn: None = None, *, target: str = 'a5', op: str | None = None, ops: Sequence[str] | None = None, templates: Templates | None = None, dtypes: Sequence[Sequence[object]] | None = None, name: str | None = None, verify: bool = True, advanced: bool = False, constraints: Sequence[PyFunction] = (), priority: int = 0) -> Callable[[PyFunction], VKernelDescriptor]:
    """Declare a kernel for the vector unit, and add it to the default registry."""
@overload
def vkernel(py_fn: PyFunction, *, target: str = 'a5', op: str | None = None, ops: Sequence[str] | None = None, templates: Templates | None = None, dtypes: Sequence[Sequence[object]] | None = None, name: str | None = None, verify: bool = True, advanced: bool = False, constraints: Sequence[PyFunction] = (), priority: int = 0) -> VKernelDescriptor:
    """Declare a kernel for the vector unit, and add it to the default registry."""
@overload
def ckernel(py_fn: None = None, *, target: str = 'a5', op: str | None = None, ops: Sequence[str] | None = None, templates: Templates | None = None, dtypes: Sequence[Sequence[object]] | None = None, name: str | None = None, constraints: Sequence[PyFunction] = (), priority: int = 0) -> Callable[[PyFunction], VKernelDescriptor]:
    """Declare a kernel for the cube unit, and add it to the default registry."""
@overload
def ckernel(py_fn: PyFunction, *, target: str = 'a5', op: str | None = None, ops: Sequence[str] | None = None, templates: Templates | None = None, dtypes: Sequence[Sequence[object]] | None = None, name: str | None = None, constraints: Sequence[PyFunction] = (), priority: int = 0) -> VKernelDescriptor:
    """Declare a kernel for the cube unit, and add it to the default registry."""
@overload
def mkernel(py_fn: None = None, *, target: str = 'a5', op: str | None = None, ops: Sequence[str] | None = None, templates: Templates | None = None, dtypes: Sequence[Sequence[object]] | None = None, name: str | None = None, verify: bool = True, advanced: bool = False, constraints: Sequence[PyFunction] = (), priority: int = 0) -> Callable[[PyFunction], VKernelDescriptor]:
    """Declare a mixed kernel, for a cube core and its two vector cores, and add it to the default registry."""
@overload
def mkernel(py_fn: PyFunction, *, target: str = 'a5', op: str | None = None, ops: Sequence[str] | None = None, templates: Templates | None = None, dtypes: Sequence[Sequence[object]] | None = None, name: str | None = None, verify: bool = True, advanced: bool = False, constraints: Sequence[PyFunction] = (), priority: int = 0) -> VKernelDescriptor:
    """Declare a mixed kernel, for a cube core and its two vector cores, and add it to the default registry."""
class Tile(_v.TileBase):
    """A buffer in on-chip memory. As a parameter, it takes its shape from the instance."""
    def __init__(self, shape: Sequence[_v.Index], dtype: ScalarType, memory_space: MemorySpace, *, valid_shape: Sequence[_v.Index] | None = ..., blayout: BLayout | None = ..., slayout: SLayout | None = ..., fractal_size: _v.Index | None = ..., pad_value: PadValue | None = ..., compact_mode: CompactMode | None = ..., addr: _v.Index | None = ...) -> None:
        """A local tile, at `addr` or wherever there is room."""
def TypeVar(name: str) -> Any: ...
@overload
def static_range(stop: _v.Index) -> range:
    """In a `for` statement: a range that is unrolled, so that the loop's variable is a compile-time constant."""
@overload
def static_range(start: _v.Index, stop: _v.Index, step: _v.Index = ...) -> range:
    """In a `for` statement: a range that is unrolled, so that the loop's variable is a compile-time constant."""
def tpl(slot: str, *arguments: object) -> Any:
    """Call the op that the kernel's `templates` give for a slot."""
def vecscope() -> AbstractContextManager[None]:
    """In a `with` statement: one launch of the vector unit. Its values are local to it."""
def strict_vecscope(*captures: object) -> AbstractContextManager[Any]:
    """In a `with` statement: a vector scope that can use only the values that it captures."""
def section(unit: str) -> AbstractContextManager[None]:
    """In a `with` statement: the code that only the cube core, or only its two vector cores, run."""
@overload
def make_mask(element_type: ScalarType, value: MaskPattern) -> _v.Mask:
    """A mask for lanes of a type: either a fixed pattern, or a tail mask together with the remaining count."""
@overload
def make_mask(element_type: ScalarType, value: _v.Index) -> tuple[_v.Mask, _v.Scalar]:
    """A mask for lanes of a type: either a fixed pattern, or a tail mask together with the remaining count."""
def pset_b8(pattern: MaskPattern) -> _v.Mask:
    """A mask of a fixed pattern."""
def pge_b8(pattern: MaskPattern) -> _v.Mask:
    """A mask of a fixed number of leading lanes."""
def plt_b8(count: _v.Index) -> tuple[_v.Mask, _v.Scalar]:
    """A tail mask for `count` lanes, and the remaining count."""
def pintlv_b8(lhs: _v.Mask, rhs: _v.Mask) -> tuple[_v.Mask, _v.Mask]:
    """Interleave two masks, into a lower and a higher one."""
def pdintlv_b8(lhs: _v.Mask, rhs: _v.Mask) -> tuple[_v.Mask, _v.Mask]:
    """Deinterleave two masks into their even lanes and their odd lanes."""
def pset_b16(pattern: MaskPattern) -> _v.Mask:
    """A mask of a fixed pattern."""
def pge_b16(pattern: MaskPattern) -> _v.Mask:
    """A mask of a fixed number of leading lanes."""
def plt_b16(count: _v.Index) -> tuple[_v.Mask, _v.Scalar]:
    """A tail mask for `count` lanes, and the remaining count."""
def pintlv_b16(lhs: _v.Mask, rhs: _v.Mask) -> tuple[_v.Mask, _v.Mask]:
    """Interleave two masks, into a lower and a higher one."""
def pdintlv_b16(lhs: _v.Mask, rhs: _v.Mask) -> tuple[_v.Mask, _v.Mask]:
    """Deinterleave two masks into their even lanes and their odd lanes."""
def pset_b32(pattern: MaskPattern) -> _v.Mask:
    """A mask of a fixed pattern."""
def pge_b32(pattern: MaskPattern) -> _v.Mask:
    """A mask of a fixed number of leading lanes."""
def plt_b32(count: _v.Index) -> tuple[_v.Mask, _v.Scalar]:
    """A tail mask for `count` lanes, and the remaining count."""
def pintlv_b32(lhs: _v.Mask, rhs: _v.Mask) -> tuple[_v.Mask, _v.Mask]:
    """Interleave two masks, into a lower and a higher one."""
def pdintlv_b32(lhs: _v.Mask, rhs: _v.Mask) -> tuple[_v.Mask, _v.Mask]:
    """Deinterleave two masks into their even lanes and their odd lanes."""
def pnot(src: _v.Mask, mask: _v.Mask) -> _v.Mask:
    """Invert the active lanes of a mask."""
def pand(src0: _v.Mask, src1: _v.Mask, mask: _v.Mask) -> _v.Mask:
    """AND of two masks, in the active lanes."""
def por(src0: _v.Mask, src1: _v.Mask, mask: _v.Mask) -> _v.Mask:
    """OR of two masks, in the active lanes."""
def pxor(src0: _v.Mask, src1: _v.Mask, mask: _v.Mask) -> _v.Mask:
    """Exclusive OR of two masks, in the active lanes."""
def psel(src0: _v.Mask, src1: _v.Mask, mask: _v.Mask) -> _v.Mask:
    """Take each lane from `src0` where the mask is set, and else from `src1`."""
def ppack(mask: _v.Mask, part: PredicatePart | str) -> _v.Mask:
    """Keep every other bit, in one half of a mask."""
def punpack(mask: _v.Mask, part: PredicatePart | str) -> _v.Mask:
    """Spread one half of a mask over lanes twice as wide."""
def pbitcast(mask: _v.Mask, to_type: MaskType) -> _v.Mask:
    """The same bits, as a mask of another width."""
@overload
def vlds(buf: _v.TileSlice, dist: VLoadDist | None = ...) -> _v.Vector:
    """Load a vector."""
@overload
def vlds(buf: _v.Pointer | Tile, offset: _v.Index, dist: VLoadDist | None = ...) -> _v.Vector:
    """Load a vector."""
@overload
def vlds(buf: _v.Pointer | Tile, row: _v.Index, column: _v.Index, dist: VLoadDist | None = ...) -> _v.Vector:
    """Load a vector."""
@overload
def vldsx2(buf: _v.TileSlice, dist: DeinterleaveDist | str) -> tuple[_v.Vector, _v.Vector]:
    """Load two vectors, deinterleaving the even and the odd elements."""
@overload
def vldsx2(buf: _v.Pointer | Tile, offset: _v.Index, dist: DeinterleaveDist | str) -> tuple[_v.Vector, _v.Vector]:
    """Load two vectors, deinterleaving the even and the odd elements."""
@overload
def vldsx2(buf: _v.Pointer | Tile, row: _v.Index, column: _v.Index, dist: DeinterleaveDist | str) -> tuple[_v.Vector, _v.Vector]:
    """Load two vectors, deinterleaving the even and the odd elements."""
@overload
def vsldb(buf: _v.Pointer | Tile | _v.TileSlice, block_stride: _v.Index, repeat_stride: _v.Index, mask: _v.Mask) -> _v.Vector:
    """Load 32-byte blocks at a stride."""
@overload
def vsldb(buf: _v.Pointer | Tile | _v.TileSlice, offset: _v.Index, mask: _v.Mask) -> _v.Vector:
    """Load 32-byte blocks at a stride."""
@overload
def vgather2(buf: _v.Pointer, offsets: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Load each active lane from its own offset. From 8-bit integers it takes 16-bit offsets and a b16 mask, and zero-extends each lane to 16 bits."""
@overload
def vgather2(buf: _v.Pointer, offsets: _v.Vector, active_lanes: _v.Index) -> _v.Vector:
    """Load each active lane from its own offset. From 8-bit integers it takes 16-bit offsets and a b16 mask, and zero-extends each lane to 16 bits."""
def vgather2_bc(buf: _v.Pointer, offsets: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Load each active lane from its own 32-bit offset."""
@overload
def vgatherb(buf: _v.Pointer, offsets: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Load each 32-byte block from its own offset."""
@overload
def vgatherb(buf: _v.Pointer, offsets: _v.Vector) -> _v.Vector:
    """Load each 32-byte block from its own offset."""
def plds(buf: _v.Pointer, offset: _v.Index, dist: PredicateDist = ...) -> _v.Mask:
    """Load a mask. The pointer's type gives its width."""
def pld(buf: _v.Pointer, offset: _v.Index, dist: PredicateDist = ...) -> _v.Mask:
    """Another name for `plds`."""
def pldi(buf: _v.Pointer, offset: _v.Index, dist: PredicateDist = ...) -> _v.Mask:
    """Load a mask from a compile-time offset."""
@overload
def vsts(vec: _v.Vector, buf: _v.TileSlice, mask: _v.Mask, dist: VStoreDist | None = ...) -> None:
    """Store the active lanes of a vector. A packing store takes the mask of the wide lanes that it narrows."""
@overload
def vsts(vec: _v.Vector, buf: _v.Pointer | Tile, offset: _v.Index, mask: _v.Mask, dist: VStoreDist | None = ...) -> None:
    """Store the active lanes of a vector. A packing store takes the mask of the wide lanes that it narrows."""
@overload
def vstsx2(low: _v.Vector, high: _v.Vector, buf: _v.TileSlice, dist: InterleaveDist | str, mask: _v.Mask) -> None:
    """Store two vectors, interleaved."""
@overload
def vstsx2(low: _v.Vector, high: _v.Vector, buf: _v.Pointer | Tile, offset: _v.Index, dist: InterleaveDist | str, mask: _v.Mask) -> None:
    """Store two vectors, interleaved."""
@overload
def vsst(scalar: _v.Number, buf: _v.TileSlice, mask: _v.Mask) -> None:
    """Store a scalar in place of each active lane."""
@overload
def vsst(scalar: _v.Number, buf: _v.Pointer | Tile, offset: _v.Index, mask: _v.Mask) -> None:
    """Store a scalar in place of each active lane."""
@overload
def vsstb(vec: _v.Vector, buf: _v.Pointer | Tile | _v.TileSlice, block_stride: _v.Index, repeat_stride: _v.Index, mask: _v.Mask) -> None:
    """Store a vector's 32-byte blocks at a stride. With a scalar, it is `vsst`."""
@overload
def vsstb(scalar: _v.Number, buf: _v.TileSlice, mask: _v.Mask) -> None:
    """Store a vector's 32-byte blocks at a stride. With a scalar, it is `vsst`."""
@overload
def vsstb(scalar: _v.Number, buf: _v.Pointer | Tile, offset: _v.Index, mask: _v.Mask) -> None:
    """Store a vector's 32-byte blocks at a stride. With a scalar, it is `vsst`."""
@overload
def vscatter(vec: _v.Vector, buf: _v.Pointer, offsets: _v.Vector, mask: _v.Mask) -> None:
    """Store each active lane at its own offset. Of 8-bit lanes it stores the even ones, with 16-bit offsets."""
@overload
def vscatter(vec: _v.Vector, buf: _v.Pointer, offsets: _v.Vector, active_lanes: _v.Index) -> None:
    """Store each active lane at its own offset. Of 8-bit lanes it stores the even ones, with 16-bit offsets."""
def psts(mask: _v.Mask, buf: _v.Pointer | Tile, offset: _v.Index, dist: PredicateDist = ...) -> None:
    """Store a mask."""
def pst(mask: _v.Mask, buf: _v.Pointer | Tile, offset: _v.Index, dist: PredicateDist = ...) -> None:
    """Another name for `psts`."""
def psti(mask: _v.Mask, buf: _v.Pointer | Tile, offset: _v.Index, dist: PredicateDist = ...) -> None:
    """Store a mask at a compile-time offset."""
@overload
def vldas(buf: _v.Pointer | Tile | _v.TileSlice) -> _v.Align:
    """Start a stream of unaligned loads."""
@overload
def vldas(buf: _v.Pointer | Tile, row: _v.Index, column: _v.Index) -> _v.Align:
    """Start a stream of unaligned loads."""
@overload
def vldas(buf: _v.Pointer | Tile, column: _v.Index) -> _v.Align:
    """Start a stream of unaligned loads."""
@overload
def vldus(buf: _v.Pointer | Tile | _v.TileSlice, align: _v.Align) -> tuple[_v.Vector, _v.Align]:
    """Load a vector from an unaligned address, and return the stream's next state."""
@overload
def vldus(buf: _v.Pointer | Tile, row: _v.Index, column: _v.Index, align: _v.Align) -> tuple[_v.Vector, _v.Align]:
    """Load a vector from an unaligned address, and return the stream's next state."""
@overload
def vldus(buf: _v.Pointer | Tile, column: _v.Index, align: _v.Align) -> tuple[_v.Vector, _v.Align]:
    """Load a vector from an unaligned address, and return the stream's next state."""
def init_align() -> _v.Align:
    """Start a stream of unaligned stores."""
def vstus(align: _v.Align, count: _v.Index, vec: _v.Vector, buf: _v.Pointer) -> _v.Align:
    """Append leading lanes to a stream, and return its next state."""
def vstur(align: _v.Align, vec: _v.Vector, buf: _v.Pointer, mode: PostUpdateMode = ...) -> _v.Align:
    """Append squeezed lanes to a stream, at the position that the hardware tracks."""
def pstu(align: _v.Align, mask: _v.Mask, buf: _v.Pointer) -> tuple[_v.Align, _v.Pointer]:
    """Append a mask to a stream, and return its next state and address."""
def vstas(align: _v.Align, buf: _v.Pointer | Tile | _v.TileSlice, offset: _v.Index = ...) -> None:
    """Flush the buffered bytes of a stream of stores."""
def vsta(align: _v.Align, buf: _v.Pointer | Tile | _v.TileSlice, offset: _v.Index = ...) -> None:
    """Another name for `vstas`."""
def vstar(align: _v.Align, buf: _v.Pointer | Tile | _v.TileSlice) -> None:
    """Flush the buffered bytes of a stream of `vstur`."""
def vabs(vec: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """The absolute value of each active lane."""
def vneg(vec: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Negate the active lanes."""
def vexp(vec: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """The exponential of each active lane."""
def vln(vec: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """The natural logarithm of each active lane."""
def vsqrt(vec: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """The square root of each active lane."""
def vrec(vec: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """One over each active lane."""
def vrsqrt(vec: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """One over the square root of each active lane."""
def vrelu(vec: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Zero the negative lanes."""
def vmov(vec: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Copy the active lanes."""
def vnot(vec: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Invert the bits of the active lanes."""
def vbcnt(vec: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Count the bits that are set in each active lane."""
def vcls(vec: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Count the bits after the sign bit that equal it, in each active lane."""
def vadd(lhs: _v.Vector, rhs: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Add the active lanes."""
def vsub(lhs: _v.Vector, rhs: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Subtract the active lanes."""
def vmul(lhs: _v.Vector, rhs: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Multiply the active lanes."""
def vdiv(lhs: _v.Vector, rhs: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Divide the active lanes. An integer quotient rounds toward zero."""
def vmod(lhs: _v.Vector, rhs: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """The remainder of each active lane, with the sign of the divisor."""
def vmax(lhs: _v.Vector, rhs: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """The greater of each pair of active lanes."""
def vmin(lhs: _v.Vector, rhs: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """The lesser of each pair of active lanes."""
def vand(lhs: _v.Vector, rhs: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Bitwise AND of the active lanes."""
def vor(lhs: _v.Vector, rhs: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Bitwise OR of the active lanes."""
def vxor(lhs: _v.Vector, rhs: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Bitwise exclusive OR of the active lanes."""
def vshl(lhs: _v.Vector, rhs: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Shift each active lane left by its own count."""
def vshr(lhs: _v.Vector, rhs: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Shift each active lane right by its own count."""
def vprelu(lhs: _v.Vector, rhs: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Multiply each negative lane by its own slope."""
def vaddrelu(lhs: _v.Vector, rhs: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Add, and zero the negative sums."""
def vsubrelu(lhs: _v.Vector, rhs: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Subtract, and zero the negative differences."""
def vaddreluconv(lhs: _v.Vector, rhs: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """`vaddrelu`, for floats."""
def vmulconv(lhs: _v.Vector, rhs: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """`vmul`, for floats."""
def vadds(vec: _v.Vector, scalar: _v.Number, mask: _v.Mask) -> _v.Vector:
    """Add a scalar to the active lanes."""
def vsubs(vec: _v.Vector, scalar: _v.Number, mask: _v.Mask) -> _v.Vector:
    """Subtract a scalar from the active lanes."""
def vmuls(vec: _v.Vector, scalar: _v.Number, mask: _v.Mask) -> _v.Vector:
    """Multiply the active lanes by a scalar."""
def vdivs(vec: _v.Vector, scalar: _v.Number, mask: _v.Mask) -> _v.Vector:
    """Divide the active lanes by a scalar."""
def vmaxs(vec: _v.Vector, scalar: _v.Number, mask: _v.Mask) -> _v.Vector:
    """The greater of each active lane and a scalar."""
def vmins(vec: _v.Vector, scalar: _v.Number, mask: _v.Mask) -> _v.Vector:
    """The lesser of each active lane and a scalar."""
def vlrelu(vec: _v.Vector, scalar: _v.Number, mask: _v.Mask) -> _v.Vector:
    """Multiply the negative lanes by a scalar."""
def vands(vec: _v.Vector, scalar: _v.Number, mask: _v.Mask) -> _v.Vector:
    """Bitwise AND of the active lanes and a scalar."""
def vors(vec: _v.Vector, scalar: _v.Number, mask: _v.Mask) -> _v.Vector:
    """Bitwise OR of the active lanes and a scalar."""
def vxors(vec: _v.Vector, scalar: _v.Number, mask: _v.Mask) -> _v.Vector:
    """Bitwise exclusive OR of the active lanes and a scalar."""
def vshls(vec: _v.Vector, shift: _v.Index, mask: _v.Mask) -> _v.Vector:
    """Shift the active lanes left."""
def vshrs(vec: _v.Vector, shift: _v.Index, mask: _v.Mask) -> _v.Vector:
    """Shift the active lanes right. Signed lanes keep their sign."""
def vaddc(lhs: _v.Vector, rhs: _v.Vector, mask: _v.Mask) -> tuple[_v.Vector, _v.Mask]:
    """Add, and return the carries as a mask."""
def vsubc(lhs: _v.Vector, rhs: _v.Vector, mask: _v.Mask) -> tuple[_v.Vector, _v.Mask]:
    """Subtract, and return the carries as a mask."""
def vaddcs(lhs: _v.Vector, rhs: _v.Vector, carry_in: _v.Mask, mask: _v.Mask) -> tuple[_v.Vector, _v.Mask]:
    """Add, with carries in and out."""
def vsubcs(lhs: _v.Vector, rhs: _v.Vector, carry_in: _v.Mask, mask: _v.Mask) -> tuple[_v.Vector, _v.Mask]:
    """Subtract, with carries in and out."""
def vmull(lhs: _v.Vector, rhs: _v.Vector, mask: _v.Mask) -> tuple[_v.Vector, _v.Vector]:
    """Multiply, to the low and the high halves of the full products."""
def vmula(acc: _v.Vector, lhs: _v.Vector, rhs: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """`acc + lhs * rhs`, in the active lanes."""
@overload
def vaxpy(alpha: _v.Vector, x: _v.Vector, y: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """`alpha * x + y`, in the active lanes."""
@overload
def vaxpy(alpha: _v.Number, x: _v.Vector, y: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """`alpha * x + y`, in the active lanes."""
def vexpdif(vec: _v.Vector, max_vec: _v.Vector, mask: _v.Mask, part: VcvtPartMode | str) -> _v.Vector:
    """`exp(vec - max_vec)`, in f32."""
def vexpdiff(vec: _v.Vector, max_vec: _v.Vector, mask: _v.Mask, part: VcvtPartMode | str) -> _v.Vector:
    """Another name for `vexpdif`."""
def vcmp(vec: _v.Vector, other: _v.Vector, mask: _v.Mask, cmp_mode: CmpMode | str) -> _v.Mask:
    """Compare the active lanes of two vectors."""
def vcmps(vec: _v.Vector, scalar: _v.Number, mask: _v.Mask, cmp_mode: CmpMode | str) -> _v.Mask:
    """Compare the active lanes with a scalar."""
def vsel(true_vec: _v.Vector, false_vec: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Take each lane from `true_vec` where the mask is set, and else from `false_vec`."""
def vcadd(vec: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Sum the active lanes into the first. Integers of under 32 bits widen."""
def vcmax(vec: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Put the greatest active lane first, and its index second."""
def vcmin(vec: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Put the least active lane first, and its index second."""
def vcgadd(vec: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Sum the active lanes of each 32-byte group."""
def vcgmax(vec: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """The greatest active lane of each 32-byte group."""
def vcgmin(vec: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """The least active lane of each 32-byte group."""
def vcpadd(vec: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Sum each pair of neighbouring lanes, into the first half."""
def vcvt(vec: _v.Vector, to_type: ScalarType, mask: _v.Mask, rnd: VcvtRoundMode | str | None = ..., sat: VcvtSatMode | str | None = ..., part: VcvtPartMode | str | None = ...) -> _v.Vector:
    """Convert the active lanes to another type. The pair of types decides which options are needed."""
def vtrc(vec: _v.Vector, mask: _v.Mask, rnd: VcvtRoundMode | str = ...) -> _v.Vector:
    """Round the active lanes to whole numbers of the same type."""
def vbitcast(vec: _v.Vector, to_type: ScalarType) -> _v.Vector:
    """The same bits, as lanes of another type."""
def vbr(value: _v.Number) -> _v.Vector:
    """A scalar in every lane."""
@overload
def vdup(input: _v.Number, mask: _v.Mask) -> _v.Vector:
    """A scalar, or one end of a vector, in the active lanes."""
@overload
def vdup(input: _v.Vector, mask: _v.Mask, position: PositionMode | str = ...) -> _v.Vector:
    """A scalar, or one end of a vector, in the active lanes."""
def vci(index: _v.Number, order: OrderMode | str = ...) -> _v.Vector:
    """Consecutive integers, from `index`."""
def vpack(vec: _v.Vector, part: PredicatePart | str) -> _v.Vector:
    """Keep the low half of each lane's bits, in one half of a vector."""
def vsunpack(vec: _v.Vector, part: _v.Index) -> _v.Vector:
    """Sign-extend the lanes of one half."""
def vzunpack(vec: _v.Vector, part: _v.Index) -> _v.Vector:
    """Zero-extend the lanes of one half."""
def vintlv(lhs: _v.Vector, rhs: _v.Vector) -> tuple[_v.Vector, _v.Vector]:
    """Interleave two vectors, into a lower and a higher one."""
def vdintlv(lhs: _v.Vector, rhs: _v.Vector) -> tuple[_v.Vector, _v.Vector]:
    """Deinterleave two vectors into their even lanes and their odd lanes."""
def vintlvv2(lhs: _v.Vector, rhs: _v.Vector, part: PredicatePart | str) -> _v.Vector:
    """One of the results of `vintlv`."""
def vdintlvv2(lhs: _v.Vector, rhs: _v.Vector, part: PredicatePart | str) -> _v.Vector:
    """One of the results of `vdintlv`."""
def vselr(vec: _v.Vector, indices: _v.Vector) -> _v.Vector:
    """Pick lanes by index."""
def vselrv2(vec: _v.Vector, indices: _v.Vector) -> _v.Vector:
    """Pick lanes by index, in the second encoding."""
def vperm(vec: _v.Vector, indices: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Pick the active lanes by index."""
def vsqz(vec: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """Move the active lanes to the front."""
def vusqz(vec: _v.Vector, mask: _v.Mask) -> _v.Vector:
    """For each lane, the count of active lanes before it."""
def vbitsort(dest: _v.Pointer, src: _v.Pointer, indices: _v.Pointer, repeat_times: _v.Index) -> None:
    """Sort each group of 32 scores into 32 records, in descending order. Ties keep their order. A record has 8 bytes: the score at byte 0, padded to 4 bytes, and its 32-bit index at byte 4."""
def vmrgsort4(dest: _v.Pointer, src0: _v.Pointer, src1: _v.Pointer, src2: _v.Pointer, src3: _v.Pointer, count: _v.Index, config: _v.Index) -> None:
    """Merge up to four lists of records, each in descending order of score. A record has 8 bytes: the score at byte 0, padded to 4 bytes, and its 32-bit index at byte 4."""
def get_vms4_sr() -> tuple[_v.Scalar, _v.Scalar, _v.Scalar, _v.Scalar]:
    """The number of records that the last merge consumed from each list."""
def addptr(ptr: _v.Pointer, offset: _v.Index) -> _v.Pointer:
    """Advance a pointer."""
@overload
def castptr(value: _v.Index, to_type: PointerType) -> Any:
    """A pointer from an address in bytes or from another pointer; or, with `pto.i64`, a pointer's address."""
@overload
def castptr(value: _v.Pointer, to_type: PointerType) -> Any:
    """A pointer from an address in bytes or from another pointer; or, with `pto.i64`, a pointer's address."""
@overload
def castptr(value: _v.Pointer, to_type: ScalarType) -> _v.Scalar:
    """A pointer from an address in bytes or from another pointer; or, with `pto.i64`, a pointer's address."""
@overload
def load_scalar(ptr: _v.Pointer, offset: _v.Index) -> _v.Scalar:
    """Read one element."""
@overload
def load_scalar(dtype: ScalarType, ptr: _v.Pointer, offset: _v.Index) -> _v.Scalar:
    """Read one element."""
@overload
def store_scalar(ptr: _v.Pointer, offset: _v.Index, value: _v.Number) -> None:
    """Write one element."""
@overload
def store_scalar(value: _v.Number, ptr: _v.Pointer, offset: _v.Index) -> None:
    """Write one element."""
def mte_gm_ub(src: _v.Pointer, dst: _v.Pointer, l2_cache_ctl: _v.Index, len_burst: _v.Index, *, nburst: tuple[_v.Index, _v.Index, _v.Index] | list[Any], loops: Sequence[tuple[_v.Index, _v.Index, _v.Index] | list[Any]] | tuple[_v.Index, _v.Index, _v.Index] | list[Any] | None = ..., pad: tuple[_v.Number] | tuple[_v.Number, _v.Index, _v.Index] | list[Any] | None = ...) -> None:
    """Copy bursts from GM to UB, with padding."""
def mte_ub_gm(src: _v.Pointer, dst: _v.Pointer, len_burst: _v.Index, *, nburst: tuple[_v.Index, _v.Index, _v.Index] | list[Any], loops: Sequence[tuple[_v.Index, _v.Index, _v.Index] | list[Any]] | tuple[_v.Index, _v.Index, _v.Index] | list[Any] | None = ...) -> None:
    """Copy bursts from UB to GM."""
def mte_l1_ub(src: _v.Pointer, dst: _v.Pointer, len_burst: _v.Index, *, nburst: tuple[_v.Index, _v.Index, _v.Index] | list[Any], loops: Sequence[tuple[_v.Index, _v.Index, _v.Index] | list[Any]] | tuple[_v.Index, _v.Index, _v.Index] | list[Any] | None = ...) -> None:
    """Copy bursts from L1 to UB."""
def mte_ub_ub(src: _v.Pointer, dst: _v.Pointer, len_burst: _v.Index, *, nburst: tuple[_v.Index, _v.Index, _v.Index] | list[Any]) -> None:
    """Copy bursts within UB."""
def mte_ub_l1(src: _v.Pointer, dst: _v.Pointer, len_burst: _v.Index, *, nburst: tuple[_v.Index, _v.Index, _v.Index] | list[Any]) -> None:
    """Copy bursts from UB to L1."""
@overload
def copy_gm_to_ubuf(src: _v.Pointer, dst: _v.Pointer, sid: _v.Index = ..., n_burst: _v.Index = ..., len_burst: _v.Index = ..., left_padding_count: _v.Index = ..., right_padding_count: _v.Index = ..., data_select_bit: bool | _v.Scalar = ..., l2_cache_ctl: _v.Index = ..., gm_stride: _v.Index = ..., ub_stride: _v.Index = ...) -> None:
    """Copy bursts from GM to UB, with the current loop settings."""
@overload
def copy_gm_to_ubuf(src: _v.Pointer, dst: _v.Pointer, sid: _v.Index = ..., n_burst: _v.Index = ..., len_burst: _v.Index = ..., left_padding_count: _v.Index = ..., right_padding_count: _v.Index = ..., enable_ub_pad: bool | _v.Scalar = ..., l2_cache_ctl: _v.Index = ..., gm_stride: _v.Index = ..., ub_stride: _v.Index = ...) -> None:
    """Copy bursts from GM to UB, with the current loop settings."""
@overload
def copy_ubuf_to_gm(src: _v.Pointer, dst: _v.Pointer, sid: _v.Index = ..., n_burst: _v.Index = ..., len_burst: _v.Index = ..., reserved: _v.Index = ..., gm_stride: _v.Index = ..., ub_stride: _v.Index = ...) -> None:
    """Copy bursts from UB to GM, with the current loop settings."""
@overload
def copy_ubuf_to_gm(src: _v.Pointer, dst: _v.Pointer, sid: _v.Index = ..., n_burst: _v.Index = ..., len_burst: _v.Index = ..., reserved: _v.Index = ..., gm_stride: _v.Index = ..., burst_src_stride: _v.Index = ...) -> None:
    """Copy bursts from UB to GM, with the current loop settings."""
@overload
def copy_ubuf_to_gm(src: _v.Pointer, dst: _v.Pointer, sid: _v.Index = ..., n_burst: _v.Index = ..., len_burst: _v.Index = ..., reserved: _v.Index = ..., burst_dst_stride: _v.Index = ..., ub_stride: _v.Index = ...) -> None:
    """Copy bursts from UB to GM, with the current loop settings."""
@overload
def copy_ubuf_to_gm(src: _v.Pointer, dst: _v.Pointer, sid: _v.Index = ..., n_burst: _v.Index = ..., len_burst: _v.Index = ..., reserved: _v.Index = ..., burst_dst_stride: _v.Index = ..., burst_src_stride: _v.Index = ...) -> None:
    """Copy bursts from UB to GM, with the current loop settings."""
def copy_ubuf_to_ubuf(src: _v.Pointer, dst: _v.Pointer, sid: _v.Index = ..., n_burst: _v.Index = ..., len_burst: _v.Index = ..., src_stride: _v.Index = ..., dst_stride: _v.Index = ...) -> None:
    """Copy bursts within UB."""
def set_loop_size_outtoub(loop1: _v.Index, loop2: _v.Index) -> None:
    """Set the iteration counts of the inner and outer loops of later copies to UB."""
def set_loop1_stride_outtoub(src_stride: _v.Index, dst_stride: _v.Index) -> None:
    """Set the inner loop's strides for later copies to UB."""
def set_loop2_stride_outtoub(src_stride: _v.Index, dst_stride: _v.Index) -> None:
    """Set the outer loop's strides for later copies to UB."""
def set_loop_size_ubtoout(loop1: _v.Index, loop2: _v.Index) -> None:
    """Set the iteration counts of the inner and outer loops of later copies to GM."""
def set_loop1_stride_ubtoout(src_stride: _v.Index, dst_stride: _v.Index) -> None:
    """Set the inner loop's strides for later copies to GM."""
def set_loop2_stride_ubtoout(src_stride: _v.Index, dst_stride: _v.Index) -> None:
    """Set the outer loop's strides for later copies to GM."""
def set_mov_pad_val(pad_value: _v.Number) -> None:
    """Set the padding value of later copies to UB."""
def mte_gm_l1(src: _v.Pointer, dst: _v.Pointer, len_burst: _v.Index, *, nburst: tuple[_v.Index, _v.Index, _v.Index] | list[Any], loops: Sequence[tuple[_v.Index, _v.Index, _v.Index] | list[Any]] | tuple[_v.Index, _v.Index, _v.Index] | list[Any] | None = ...) -> None:
    """Copy bursts from GM to L1."""
def mte_gm_l1_frac(src: _v.Pointer, dst: _v.Pointer, mode: FractalMode, *, shape: tuple[_v.Index, _v.Index] | list[Any], src_layout: tuple[_v.Index] | tuple[_v.Index, _v.Index] | list[Any], dst_group: tuple[_v.Index, _v.Index, _v.Index, _v.Index] | list[Any], ctrl: tuple[_v.Index, bool | _v.Scalar] | list[Any]) -> None:
    """Copy matrices from GM to L1, into the fractal layout."""
def mte_l1_l0a(src: _v.Pointer, dst: _v.Pointer, m: _v.Index, k: _v.Index, *, start_row: _v.Index = ..., start_col: _v.Index = ..., transpose: bool | _v.Scalar = ...) -> None:
    """Load the left matrix from L1."""
def mte_l1_l0b(src: _v.Pointer, dst: _v.Pointer, k: _v.Index, n: _v.Index, *, start_row: _v.Index = ..., start_col: _v.Index = ..., transpose: bool | _v.Scalar = ...) -> None:
    """Load the right matrix from L1."""
def mte_l1_l0a_mx(src: _v.Pointer, dst: _v.Pointer, m: _v.Index, k: _v.Index, *, start_row: _v.Index = ..., start_col: _v.Index = ...) -> None:
    """Load the block scales of the left matrix."""
def mte_l1_l0b_mx(src: _v.Pointer, dst: _v.Pointer, k: _v.Index, n: _v.Index, *, start_row: _v.Index = ..., start_col: _v.Index = ...) -> None:
    """Load the block scales of the right matrix."""
def mte_l1_bt(src: _v.Pointer, dst: _v.Pointer, len_burst: _v.Index, *, nburst: tuple[_v.Index, _v.Index, _v.Index] | list[Any]) -> None:
    """Load the bias table from L1."""
def mte_l1_fb(src: _v.Pointer, dst: _v.Pointer, len_burst: _v.Index, *, nburst: tuple[_v.Index, _v.Index, _v.Index] | list[Any]) -> None:
    """Load the scales of a writeback from L1."""
def mad(lhs: _v.Pointer, rhs: _v.Pointer, dst: _v.Pointer, m: _v.Index, n: _v.Index, k: _v.Index, *, unit_flag: str | None = ..., disable_gemv: bool | _v.Scalar = ..., sat: str | None = ..., tf32_mode: str | None = ..., n_dir: bool | _v.Scalar = ...) -> None:
    """`dst = lhs @ rhs`."""
def mad_acc(lhs: _v.Pointer, rhs: _v.Pointer, dst: _v.Pointer, m: _v.Index, n: _v.Index, k: _v.Index, *, unit_flag: str | None = ..., disable_gemv: bool | _v.Scalar = ..., sat: str | None = ..., tf32_mode: str | None = ..., n_dir: bool | _v.Scalar = ...) -> None:
    """`dst += lhs @ rhs`."""
def mad_bias(lhs: _v.Pointer, rhs: _v.Pointer, dst: _v.Pointer, bias: _v.Pointer, m: _v.Index, n: _v.Index, k: _v.Index, *, unit_flag: str | None = ..., disable_gemv: bool | _v.Scalar = ..., sat: str | None = ..., tf32_mode: str | None = ..., n_dir: bool | _v.Scalar = ...) -> None:
    """`dst = lhs @ rhs + bias`, with a bias for each column."""
def mad_mx(lhs: _v.Pointer, rhs: _v.Pointer, dst: _v.Pointer, m: _v.Index, n: _v.Index, k: _v.Index, *, unit_flag: str | None = ..., disable_gemv: bool | _v.Scalar = ..., sat: str | None = ..., n_dir: bool | _v.Scalar = ...) -> None:
    """`mad`, for block-scaled matrices."""
def mad_mx_acc(lhs: _v.Pointer, rhs: _v.Pointer, dst: _v.Pointer, m: _v.Index, n: _v.Index, k: _v.Index, *, unit_flag: str | None = ..., disable_gemv: bool | _v.Scalar = ..., sat: str | None = ..., n_dir: bool | _v.Scalar = ...) -> None:
    """`mad_acc`, for block-scaled matrices."""
def mad_mx_bias(lhs: _v.Pointer, rhs: _v.Pointer, dst: _v.Pointer, bias: _v.Pointer, m: _v.Index, n: _v.Index, k: _v.Index, *, unit_flag: str | None = ..., disable_gemv: bool | _v.Scalar = ..., sat: str | None = ..., n_dir: bool | _v.Scalar = ...) -> None:
    """`mad_bias`, for block-scaled matrices."""
def mte_l0c_l1(src: _v.Pointer, dst: _v.Pointer, m: _v.Index, n: _v.Index, src_stride: _v.Index, dst_stride: _v.Index, *, unit_flag: str | None = ..., pre_quant: tuple[_v.Number | _v.Pointer, str] | list[Any] | None = ..., pre_relu: tuple[str, _v.Number | _v.Pointer | None, _v.Number | None] | list[Any] | None = ..., layout: FractalMode | str | tuple[FractalMode | str, _v.Index] | list[Any] | None = ..., loop3: Sequence[tuple[_v.Index, _v.Index, _v.Index] | list[Any]] | tuple[_v.Index, _v.Index, _v.Index] | list[Any] | None = ..., sat: str | None = ...) -> None:
    """Write the accumulator to L1."""
def mte_l0c_gm(src: _v.Pointer, dst: _v.Pointer, m: _v.Index, n: _v.Index, src_stride: _v.Index, dst_stride: _v.Index, sid: _v.Index, l2_cache_ctrl: _v.Index, *, unit_flag: str | None = ..., pre_quant: tuple[_v.Number | _v.Pointer, str] | list[Any] | None = ..., pre_relu: tuple[str, _v.Number | _v.Pointer | None, _v.Number | None] | list[Any] | None = ..., layout: FractalMode | str | tuple[FractalMode | str, _v.Index] | list[Any] | None = ..., loop3: Sequence[tuple[_v.Index, _v.Index, _v.Index] | list[Any]] | tuple[_v.Index, _v.Index, _v.Index] | list[Any] | None = ..., sat: str | None = ..., atomic: tuple[str, str] | list[Any] | None = ...) -> None:
    """Write the accumulator to GM."""
def mte_l0c_ub(src: _v.Pointer, dst: _v.Pointer, m: _v.Index, n: _v.Index, src_stride: _v.Index, dst_stride: _v.Index, dst_mode: _v.Index | str, *, unit_flag: str | None = ..., pre_quant: tuple[_v.Number | _v.Pointer, str] | list[Any] | None = ..., pre_relu: tuple[str, _v.Number | _v.Pointer | None, _v.Number | None] | list[Any] | None = ..., layout: FractalMode | str | tuple[FractalMode | str, _v.Index] | list[Any] | None = ..., loop3: Sequence[tuple[_v.Index, _v.Index, _v.Index] | list[Any]] | tuple[_v.Index, _v.Index, _v.Index] | list[Any] | None = ..., sat: str | None = ...) -> None:
    """Write the accumulator to the UB of one vector core, or half to each."""
def set_flag(pipe_from: Pipe | str, pipe_to: Pipe | str, event: Event | str | _v.Index) -> None:
    """Set a flag once `pipe_from` has finished its earlier ops."""
def wait_flag(pipe_from: Pipe | str, pipe_to: Pipe | str, event: Event | str | _v.Index) -> None:
    """Block `pipe_to` until the flag is set, then clear the flag."""
def pipe_barrier(pipe: Pipe | str) -> None:
    """Wait until a pipe has finished its earlier ops."""
def barrier(pipe: Pipe | str) -> None:
    """Another name for `pipe_barrier`."""
def mem_bar(barrier_type: BarrierType | str) -> None:
    """Order earlier and later accesses to UB within the vector unit."""
def get_buf(pipe: Pipe | str, buf_id: _v.Index, mode: _v.Index = ...) -> None:
    """Block a pipe until a numbered buffer is free, then acquire the buffer."""
def rls_buf(pipe: Pipe | str, buf_id: _v.Index, mode: _v.Index = ...) -> None:
    """Release a numbered buffer once a pipe has finished using it."""
@overload
def set_intra_block(pipe: Pipe | str | _v.Index, event: Event | str | _v.Index) -> None:
    """Signal another core of the block once a pipe has finished its earlier ops. The cube core addresses the first vector core at `event`, and the second at `event + 16`."""
@overload
def set_intra_block(pipe: Pipe | str | _v.Index, event_id: Event | str | _v.Index) -> None:
    """Signal another core of the block once a pipe has finished its earlier ops. The cube core addresses the first vector core at `event`, and the second at `event + 16`."""
@overload
def set_intra_block(block_id: Pipe | str | _v.Index, event: Event | str | _v.Index) -> None:
    """Signal another core of the block once a pipe has finished its earlier ops. The cube core addresses the first vector core at `event`, and the second at `event + 16`."""
@overload
def set_intra_block(block_id: Pipe | str | _v.Index, event_id: Event | str | _v.Index) -> None:
    """Signal another core of the block once a pipe has finished its earlier ops. The cube core addresses the first vector core at `event`, and the second at `event + 16`."""
@overload
def wait_intra_core(pipe: Pipe | str | _v.Index, event: Event | str | _v.Index) -> None:
    """Block a pipe until another core of the block signals. The cube core addresses the first vector core at `event`, and the second at `event + 16`."""
@overload
def wait_intra_core(pipe: Pipe | str | _v.Index, event_id: Event | str | _v.Index) -> None:
    """Block a pipe until another core of the block signals. The cube core addresses the first vector core at `event`, and the second at `event + 16`."""
@overload
def wait_intra_core(block_id: Pipe | str | _v.Index, event: Event | str | _v.Index) -> None:
    """Block a pipe until another core of the block signals. The cube core addresses the first vector core at `event`, and the second at `event + 16`."""
@overload
def wait_intra_core(block_id: Pipe | str | _v.Index, event_id: Event | str | _v.Index) -> None:
    """Block a pipe until another core of the block signals. The cube core addresses the first vector core at `event`, and the second at `event + 16`."""
def get_block_idx() -> _v.Scalar:
    """The number of this block."""
def get_block_num() -> _v.Scalar:
    """How many blocks run the kernel."""
def get_subblock_idx() -> _v.Scalar:
    """The number of this vector core within its block."""
def get_subblock_num() -> _v.Scalar:
    """How many vector cores a block has."""
