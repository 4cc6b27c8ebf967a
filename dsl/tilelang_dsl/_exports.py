"""The package's public names, by the private module that defines each."""

EXPORTS = {
    name: f"tilelang_dsl.{module}"
    for module, names in {
        "_language.dtypes": """
            i1 i8 si8 ui8 i16 si16 ui16 i32 si32 ui32 i64 si64 ui64 f16 bf16 f32 hif8 f8e4m3 f8e5m2 f4e1m2x2 f4e2m1x2
            ScalarType WildcardType TypeVariable TypeVar AnyFloat AnyInt AnyType AnyMask
            bytewidth get_lanes elements_per_vreg
        """,
        "_language.annotations": """
            Tile TensorView PartitionTensorView PointerType VectorType VRegType MaskType AlignType
            ptr vector vreg align mask_b8 mask_b16 mask_b32
        """,
        "_language.enums": """
            MemorySpace Pipe PIPE Event EVENT MaskPattern PAT BarrierType BLayout SLayout ViewLayout CompactMode CmpMode
            DeinterleaveDist InterleaveDist PredicateDist PredicatePart VLoadDist VStoreDist FractalMode OrderMode
            PadMode PositionMode PostUpdateMode VcvtPartMode VcvtRoundMode VcvtSatMode
        """,
        "_language.tiles": "PadValue TileConfig TileSpecialization ViewConfig",
        "_declarations.compile_time": "constexpr get_op_attr",
        "_declarations.predicates": """
            AllOf AnyOf Not broadcastable continuous_memory k_dim_aligned_64 requires_ub_memory static_shape tensor_rank
        """,
        "_library.decorators": "vkernel ckernel inline_proc",
        "_library.descriptors": "VKernelDescriptor BoundKernelParameter",
        "_library.procedures": "InlineProcDescriptor",
        "_library.errors": "TileLangFrontendError",
        "_library.selection": "KernelRegistry select_kernel",
        "_library.report": "KernelSelectionCandidateMetadata KernelSelectionReport",
        "_library.backends": """
            LoweringBackend LoweringResult MaterializedMLIRModule TextBackend PybindBackend
            get_backend lower_with_backend
        """,
        "_library.comparison": """
            BackendComparisonResult VerifyResult compare_backends run_backend_validation_suite print_comparison_summary
        """,
        "_library.environment": """
            check_mlir_bindings_available check_pto_dialect_available verify_environment print_environment_help
        """,
    }.items()
    for name in names.split()
}
