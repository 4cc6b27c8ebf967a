# vpto_add_library(NAME SOURCES file... [LINK target...])
#
# A static library of ours. All share their flags, and so one precompiled header, which declares every op.
# Files are compiled in unity batches, since much of each one's time goes to the same template instantiations.

set(VPTO_CORE_HEADERS
  <mlir/Bytecode/BytecodeOpInterface.h>
  <mlir/IR/Builders.h>
  <mlir/IR/BuiltinOps.h>
  <mlir/IR/DialectImplementation.h>
  <mlir/IR/Matchers.h>
  <mlir/IR/OpImplementation.h>
  <mlir/IR/PatternMatch.h>
  <mlir/Interfaces/ControlFlowInterfaces.h>
  <mlir/Interfaces/InferTypeOpInterface.h>
  <mlir/Interfaces/SideEffectInterfaces.h>
  <mlir/Interfaces/ViewLikeInterface.h>
  <llvm/ADT/TypeSwitch.h>
  <vpto/Dialect/Interfaces.h>
  <vpto/Dialect/Types.h>)

function(vpto_configure_library name)
  llvm_update_compile_flags(${name})
  # Generated op code compiles far faster at -O1, and the time at run time is spent inside MLIR's own libraries.
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wno-unused-parameter $<$<CONFIG:Release>:-O1>)
  target_compile_options(${name} PRIVATE ${VPTO_SANITIZER_FLAGS})
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 6)
endfunction()

file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/Precompiled.cpp" CONTENT "")
add_library(VptoPrecompiled OBJECT "${PROJECT_BINARY_DIR}/Precompiled.cpp")
vpto_configure_library(VptoPrecompiled)
list(TRANSFORM VPTO_OP_FAMILIES REPLACE ".+" "<vpto/Dialect/Ops/\\0.h>" OUTPUT_VARIABLE op_headers)
target_precompile_headers(VptoPrecompiled PRIVATE
  ${VPTO_CORE_HEADERS}
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/Func/IR/FuncOps.h>
  <mlir/Dialect/MemRef/IR/MemRef.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/Pass/Pass.h>
  ${op_headers})
add_dependencies(VptoPrecompiled VptoGenerated)

function(vpto_add_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  vpto_configure_library(${name})
  target_precompile_headers(${name} REUSE_FROM VptoPrecompiled)
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
  add_dependencies(${name} VptoGenerated)
endfunction()
