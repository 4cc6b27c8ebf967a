vpto_add_library(VptoSupport
  SOURCES Support/Diagnostics.cpp
  LINK MLIRIR)

set(op_sources ${VPTO_OP_FAMILIES})
list(TRANSFORM op_sources REPLACE ".+" "Dialect/Ops/\\0.cpp")
vpto_add_library(VptoDialect
  SOURCES
    ${op_sources}
    Dialect/Dialect.cpp
    Dialect/Types.cpp
    Dialect/Rules/AlignChain.cpp
    Dialect/Rules/Buffer.cpp
    Dialect/Rules/Common.cpp
    Dialect/Rules/Cube.cpp
    Dialect/Rules/Vector.cpp
    Dialect/Syntax/Directives.cpp
    Dialect/Syntax/PartitionView.cpp
    Dialect/Syntax/Types.cpp
    Dialect/Syntax/WriteBack.cpp
  LINK VptoSupport MLIRInferTypeOpInterface MLIRSCFDialect MLIRSideEffectInterfaces MLIRViewLikeInterface)

vpto_add_library(VptoText
  SOURCES Text/Parse.cpp Text/Render.cpp Text/Verify.cpp
  LINK VptoDialect MLIRParser)

add_mlir_library(VptoBridge
  Bridge/Registration.cpp
  Bridge/Text.cpp
  Bridge/Types.cpp
  PARTIAL_SOURCES_INTENDED DISABLE_INSTALL ENABLE_AGGREGATION
  DEPENDS VptoGenerated
  LINK_LIBS PUBLIC
    VptoText
    MLIRArithDialect MLIRCAPIIR MLIRFuncDialect MLIRMemRefDialect MLIRSCFDialect MLIRTransforms)
