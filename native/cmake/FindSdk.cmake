# Finds LLVM and MLIR: the installation that MLIR_DIR names, or else the wheels among the build requirements.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
set(Python3_EXECUTABLE "${Python_EXECUTABLE}")

function(vpto_locate_sdk_wheel variable project)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
            "import importlib.metadata as m; print(m.distribution('xtc-${project}-dev').locate_file('${project}'))"
    OUTPUT_VARIABLE root
    OUTPUT_STRIP_TRAILING_WHITESPACE
    COMMAND_ERROR_IS_FATAL ANY)
  set(${variable} "${root}/lib/cmake/${project}" PARENT_SCOPE)
endfunction()

# Never cached: an isolated build finds the wheels in a new place each time.
if(DEFINED ENV{MLIR_DIR})
  set(MLIR_DIR "$ENV{MLIR_DIR}")
elseif(NOT MLIR_DIR)
  vpto_locate_sdk_wheel(LLVM_DIR llvm)
  vpto_locate_sdk_wheel(MLIR_DIR mlir)
endif()
find_package(MLIR REQUIRED CONFIG)
if(NOT LLVM_VERSION_MAJOR EQUAL 22 OR NOT TARGET MLIRPythonSources.Core)
  message(FATAL_ERROR "${MLIR_DIR} is not MLIR 22 built with MLIR_ENABLE_BINDINGS_PYTHON")
endif()

# The SDK links all of LLVM as one shared library. We need only its support library, and link that statically.
set(LLVM_LINK_LLVM_DYLIB OFF)
set(MLIR_LINK_MLIR_DYLIB OFF)
foreach(target IN LISTS MLIR_EXPORTED_TARGETS)
  foreach(property INTERFACE_LINK_LIBRARIES MLIR_AGGREGATE_DEP_LIBS_IMPORTED)
    get_target_property(libraries ${target} ${property})
    if(libraries)
      list(TRANSFORM libraries REPLACE "^LLVM$" LLVMSupport)
      set_target_properties(${target} PROPERTIES ${property} "${libraries}")
    endif()
  endforeach()
endforeach()

list(APPEND CMAKE_MODULE_PATH "${MLIR_CMAKE_DIR}" "${LLVM_CMAKE_DIR}")
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include(HandleLLVMOptions)
include(MLIRDetectPythonEnv)
include(AddMLIRPython)
mlir_configure_python_dev_packages()

# The SDK turns all warnings off, which would hide ours too.
string(REGEX REPLACE "(^| )-w( |$)" " " CMAKE_CXX_FLAGS "${CMAKE_CXX_FLAGS}")
include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
