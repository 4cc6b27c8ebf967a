"""The names that this package defines, by module. `vpto_frontend.prelude` has those of the language."""

EXPORTS = {
    name: f"tilelang_dsl.{module}"
    for module, names in {
        "_decorators": "vkernel ckernel mkernel inline_proc",
        "_descriptors": "VKernelDescriptor BoundKernelParameter",
        "_procedures": "InlineProcDescriptor",
        "_selection": "KernelRegistry select_kernel",
        "_report": "KernelSelectionCandidateMetadata KernelSelectionReport",
        "_backends": """
            LoweringBackend LoweringResult MaterializedMLIRModule TextBackend PybindBackend
            get_backend lower_with_backend
            check_mlir_bindings_available check_pto_dialect_available verify_environment print_environment_help
        """,
        "_comparison": """
            BackendComparisonResult VerifyResult compare_backends run_backend_validation_suite print_comparison_summary
        """,
    }.items()
    for name in names.split()
} | {"TileLangFrontendError": "vpto_frontend.diagnostics"}
