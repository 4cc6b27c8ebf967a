vpto_add_library(VptoSupport
  SOURCES Support/Diagnostics.cpp
  LINK MLIRIR)

foreach(family IN LISTS VPTO_OP_FAMILIES)
  configure_file(Dialect/Family.cpp.in Dialect/${family}Ops.cpp @ONLY)
  list(APPEND op_sources "${CMAKE_CURRENT_BINARY_DIR}/Dialect/${family}Ops.cpp")
endforeach()
# These hold only what TableGen wrote, so they get neither assertions nor sanitizers, which would slow the build most here.
# Their time goes to each op's own templates, so a unity batch would only need more memory.
add_library(VptoOps OBJECT ${op_sources})
vpto_configure_library(VptoOps)
set_target_properties(VptoOps PROPERTIES UNITY_BUILD OFF)
target_compile_options(VptoOps PRIVATE "SHELL:-D NDEBUG" -fno-sanitize=all -g0)
target_precompile_headers(VptoOps PRIVATE ${VPTO_CORE_HEADERS})
target_include_directories(VptoOps PRIVATE Dialect)
add_dependencies(VptoOps VptoGenerated)

vpto_add_library(VptoDialect
  SOURCES
    $<TARGET_OBJECTS:VptoOps>
    Dialect/Dialect.cpp
    Dialect/Types.cpp
    Dialect/Rules/AlignChain.cpp
    Dialect/Rules/Buffer.cpp
    Dialect/Rules/Common.cpp
    Dialect/Rules/Cube.cpp
    Dialect/Rules/Vector.cpp
    Dialect/Syntax/CubeLoad.cpp
    Dialect/Syntax/Directives.cpp
    Dialect/Syntax/PartitionView.cpp
    Dialect/Syntax/Types.cpp
    Dialect/Syntax/Writeback.cpp
  LINK VptoSupport MLIRInferTypeOpInterface MLIRSCFDialect MLIRSideEffectInterfaces MLIRViewLikeInterface)
target_include_directories(VptoDialect PRIVATE Dialect)

vpto_add_library(VptoText
  SOURCES Text/GenericForm.cpp Text/Parse.cpp Text/Render.cpp Text/Verify.cpp
  LINK VptoDialect MLIRParser)

vpto_add_library(VptoAnalysis
  SOURCES
    Analysis/AddressAnalysis.cpp
    Analysis/KernelFacts.cpp
    Analysis/MemoryAccess.cpp
  LINK VptoDialect MLIRArithDialect MLIRFuncDialect)

vpto_add_library(VptoChecks
  SOURCES
    Checks/CheckAccesses.cpp
    Checks/CheckCopySettings.cpp
    Checks/CheckCubeAccesses.cpp
    Checks/CheckCubeTypes.cpp
    Checks/CheckOperands.cpp
    Checks/CheckPipes.cpp
    Checks/CheckTileOverlap.cpp
    Checks/CheckUninitializedReads.cpp
    Checks/CheckVectorOps.cpp
    Checks/CubeFootprint.cpp
    Checks/Reachability.cpp
  LINK VptoAnalysis MLIRAnalysis MLIRPass)

vpto_add_library(VptoSyncChecks
  SOURCES
    Checks/Sync/CheckFlags.cpp
    Checks/Sync/CheckHazards.cpp
    Checks/Sync/CheckSignals.cpp
    Checks/Sync/Concolic.cpp
    Checks/Sync/CoreHazards.cpp
    Checks/Sync/CoreOrder.cpp
    Checks/Sync/Executions.cpp
    Checks/Sync/HappensBefore.cpp
    Checks/Sync/HazardReporter.cpp
    Checks/Sync/Overlap.cpp
    Checks/Sync/Slice.cpp
    Checks/Sync/SyncOp.cpp
    Checks/Sync/TestInputs.cpp
    Checks/Sync/Trace.cpp
  LINK VptoAnalysis MLIRPass)

vpto_add_library(VptoTransforms
  SOURCES
    Transforms/AllocateTiles.cpp
    Transforms/BufferParts.cpp
    Transforms/CheckPtoasSupport.cpp
    Transforms/DebugInfo.cpp
    Transforms/ExportForPtoas.cpp
    Transforms/Fold.cpp
    Transforms/ImportPtoasOutput.cpp
    Transforms/InferScopes.cpp
    Transforms/Inline.cpp
    Transforms/LegalizeForPtoas.cpp
    Transforms/LowerBuffers.cpp
    Transforms/MergeSections.cpp
    Transforms/Pipeline.cpp
    Transforms/PlaceSlopeTables.cpp
    Transforms/PtoasUtils.cpp
    Transforms/RematerializeScalars.cpp
    Transforms/SCFUtils.cpp
    Transforms/Simplify.cpp
  LINK VptoChecks VptoSyncChecks VptoText MLIRMemRefDialect MLIRTransforms)

add_subdirectory(Simulator)

add_mlir_library(VptoBridge
  Bridge/Bridge.cpp
  Bridge/Types.cpp
  PARTIAL_SOURCES_INTENDED DISABLE_INSTALL ENABLE_AGGREGATION
  DEPENDS VptoGenerated
  LINK_LIBS PUBLIC
    VptoSimulatorDecoder VptoText VptoTransforms
    MLIRArithDialect MLIRCAPIIR MLIRControlFlowDialect MLIRFuncDialect MLIRMathDialect MLIRMemRefDialect
    MLIRSCFDialect MLIRTransforms)
vpto_configure_library(obj.VptoBridge)
target_precompile_headers(obj.VptoBridge REUSE_FROM VptoPrecompiled)
