# vpto_add_library(NAME SOURCES file... [LINK target...])
#
# A static library of ours. All share their flags, and so one precompiled header, which holds nothing of ours: an edit
# to the dialect never rebuilds it.

function(_vpto_configure_library name)
  llvm_update_compile_flags(${name})
  # Generated op code compiles far faster at -O1, and the time at run time is spent inside MLIR's own libraries.
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wno-unused-parameter $<$<CONFIG:Release>:-O1>)
  target_compile_options(${name} PRIVATE ${VPTO_SANITIZER_FLAGS})
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden)
endfunction()

file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/Precompiled.cpp" CONTENT "")
add_library(VptoPrecompiled OBJECT "${PROJECT_BINARY_DIR}/Precompiled.cpp")
_vpto_configure_library(VptoPrecompiled)
target_precompile_headers(VptoPrecompiled PRIVATE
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
  <llvm/ADT/TypeSwitch.h>)

function(vpto_add_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LINK" ${ARGN})
  add_library(${name} STATIC ${ARG_SOURCES})
  _vpto_configure_library(${name})
  target_precompile_headers(${name} REUSE_FROM VptoPrecompiled)
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
  add_dependencies(${name} VptoGenerated)
endfunction()
