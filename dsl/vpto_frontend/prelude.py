"""What `import tilelang_dsl as pto` binds, as the front end sees it without importing that package."""

import sys
from dataclasses import dataclass
from functools import cache
from types import MethodType, ModuleType
from typing import Any, Final

from vpto_frontend import definitions, language
from vpto_frontend.definitions import DECORATORS, MISSING, UNKNOWN
from vpto_frontend.ops import OPS

PACKAGE_NAME = "tilelang_dsl"


def _take(module: ModuleType, names: str) -> dict[str, Any]:
    return {name: getattr(module, name) for name in names.split()}


ENUMS = _take(
    language,
    """
    MemorySpace Pipe PIPE Event EVENT MaskPattern PAT BarrierType BLayout SLayout ViewLayout CompactMode CmpMode
    DeinterleaveDist InterleaveDist PredicateDist PredicatePart VLoadDist VStoreDist FractalMode OrderMode
    PadMode PositionMode PostUpdateMode VcvtPartMode VcvtRoundMode VcvtSatMode
    """,
)
PREDICATES = _take(
    definitions,
    "AllOf AnyOf Not broadcastable continuous_memory k_dim_aligned_64 requires_ub_memory static_shape tensor_rank",
)
_TYPES_AND_FUNCTIONS = _take(
    language,
    """
    ScalarType WildcardType TypeVariable TypeVar AnyFloat AnyInt AnyType AnyMask bytewidth get_lanes elements_per_vreg
    Tile TensorView PartitionTensorView PointerType VectorType VRegType MaskType AlignType
    ptr vector vreg align mask_b8 mask_b16 mask_b32
    PadValue TileConfig TileSpecialization ViewConfig constexpr get_op_attr
    """,
)
# All of these are plain data or have no side effects, so the constant evaluator may use them directly.
VALUES: dict[str, Any] = language.DTYPES | _TYPES_AND_FUNCTIONS | ENUMS | PREDICATES

DECORATOR_NAMES = (*DECORATORS.values(), "inline_proc")
# The drop-in package defines these for the program that compiles kernels. The front end knows only their names.
LIBRARY_NAMES = (
    *DECORATOR_NAMES,
    *"""
    VKernelDescriptor BoundKernelParameter InlineProcDescriptor TileLangFrontendError
    KernelRegistry select_kernel KernelSelectionCandidateMetadata KernelSelectionReport
    LoweringBackend LoweringResult MaterializedMLIRModule TextBackend PybindBackend get_backend lower_with_backend
    BackendComparisonResult VerifyResult compare_backends run_backend_validation_suite print_comparison_summary
    check_mlir_bindings_available check_pto_dialect_available verify_environment print_environment_help
    """.split(),  # noqa: SIM905
)
# A program can import these from the package. The front end does not know what they contain.
_SUBMODULES = ("daemon", "daemon_helper", "expand_helper", "targets")


class _PtoModule:
    def __repr__(self) -> str:
        return f"<module {PACKAGE_NAME!r}>"


# The value of the name `pto`.
PTO: Final = _PtoModule()


@dataclass(frozen=True)
class LibraryName:
    """The opaque value of one of `LIBRARY_NAMES`."""

    name: str


_MEMBERS: dict[str, object] = OPS | VALUES | {name: LibraryName(name) for name in LIBRARY_NAMES}


def pto_member(name: str) -> object:
    """The value of `pto.NAME`: UNKNOWN for a submodule, and MISSING if there is no such name."""
    return _MEMBERS.get(name, UNKNOWN if name in _SUBMODULES else MISSING)


def pto_names() -> list[str]:
    return list(_MEMBERS)


_HOST_LIBRARIES = sys.stdlib_module_names | {"ml_dtypes", "numpy", "scipy", "torch"}


def is_host_library(module: str) -> bool:
    """Whether a module is one of Python's or of a numerical library, which has no procedures."""
    return module.partition(".")[0] in _HOST_LIBRARIES


_CLASSES = (definitions.Predicate, *(value for value in VALUES.values() if isinstance(value, type)))
_VALUE_IDS = frozenset(map(id, VALUES.values()))


@cache
def is_language_class(class_: type) -> bool:
    return issubclass(class_, _CLASSES)


def is_language_value(value: object) -> bool:
    """Whether `value` is one of `VALUES`, an instance of one of their classes, or a method of either."""
    if isinstance(value, MethodType):
        value = value.__self__
    return id(value) in _VALUE_IDS or is_language_class(value if isinstance(value, type) else type(value))
