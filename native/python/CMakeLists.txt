# Builds MLIR's own Python bindings, with our dialect and entry points, as the package `vpto_native`.

set(package_dir "${PROJECT_BINARY_DIR}/package/vpto_native")
set(MLIR_BINDINGS_PYTHON_NB_DOMAIN vpto)
set(MLIR_BINDINGS_PYTHON_INSTALL_PREFIX vpto_native)
add_compile_definitions(MLIR_PYTHON_PACKAGE_PREFIX=vpto_native.)
# Nearly all that is compiled here is MLIR's and nanobind's.
add_compile_options(-w $<$<CONFIG:Release>:-O2>)

declare_mlir_python_sources(VptoPython
  ROOT_DIR "${CMAKE_CURRENT_SOURCE_DIR}/vpto_native"
  SOURCES
    __init__.py
    _mlir_libs/_site_initialize_0.py
    _mlir_libs/_vpto.pyi
    _values.py
    debugger.py
    ir.pyi
    lowered.py
    pipeline/__init__.py
    pipeline/_export.py
    pipeline/_lower.py
    pipeline/_mlir_messages.py
    pipeline/_text.py
    profiles.py
    py.typed
    simulation.py
    timing.py)

vpto_defer_numpy(VptoPython)

declare_mlir_dialect_python_bindings(
  ADD_TO_PARENT VptoPython
  ROOT_DIR "${CMAKE_CURRENT_SOURCE_DIR}/vpto_native"
  DIALECT_NAME pto
  TD_FILE dialects/PtoOps.td
  GEN_ENUM_BINDINGS
  SOURCES dialects/pto.py)

declare_mlir_python_extension(VptoPython.Extension
  MODULE_NAME _vpto
  ADD_TO_PARENT VptoPython
  SOURCES Debugger.cpp Extension.cpp Profile.cpp Simulation.cpp Types.cpp
  PRIVATE_LINK_LIBS LLVMSupport
  EMBED_CAPI_LINK_LIBS VptoBridge MLIRCAPITransforms)

set(sources
  VptoPython
  MLIRPythonExtension.Core.type_stub_gen
  MLIRPythonSources.Core
  MLIRPythonSources.Dialects.arith
  MLIRPythonSources.Dialects.builtin
  MLIRPythonSources.Dialects.func
  MLIRPythonSources.Dialects.memref
  MLIRPythonSources.Dialects.scf)

add_mlir_python_common_capi_library(VptoCore
  INSTALL_COMPONENT VptoNative
  INSTALL_DESTINATION vpto_native/_mlir_libs
  OUTPUT_DIRECTORY "${package_dir}/_mlir_libs"
  DECLARED_SOURCES ${sources})
# Export the C API alone, so that another MLIR in the process never meets our copy of its internals.
target_link_options(VptoCore PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--exclude-libs,ALL>)

add_mlir_python_modules(VptoNative
  ROOT_PREFIX "${package_dir}"
  INSTALL_PREFIX vpto_native
  DECLARED_SOURCES ${sources}
  COMMON_CAPI_LINK_LIBS VptoCore)
target_compile_options(VptoNative.extension._vpto.dso PRIVATE ${VPTO_SANITIZER_FLAGS})

# Each file of a binding instantiates much of nanobind.
set_target_properties(
  VptoNative.extension.MLIRPythonSupport-vpto.so VptoNative.extension._mlir.dso VptoNative.extension._vpto.dso
  PROPERTIES UNITY_BUILD ON)
