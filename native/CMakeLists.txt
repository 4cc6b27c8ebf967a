cmake_minimum_required(VERSION 3.26)
project(vpto_native LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# A wheel cannot hold symbolic links, so a versioned library would be in it twice.
set(CMAKE_PLATFORM_NO_VERSIONED_SONAME ON)

include(cmake/FindSdk.cmake)

option(VPTO_SANITIZE "Build our own code with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
if(VPTO_SANITIZE)
  # MLIR is built without RTTI, which the check of virtual calls needs.
  set(VPTO_SANITIZER_FLAGS -fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all -g1 -O0)
  add_link_options(-fsanitize=address,undefined)
endif()

# A precompiled header alone exceeds GCC's default threshold for collecting garbage, which costs time and frees little.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=1000000>)
include_directories("${PROJECT_SOURCE_DIR}/include" "${PROJECT_BINARY_DIR}/include")

set(VPTO_OP_FAMILIES Arithmetic Buffer Conversion CubeLoad CubeRaw Dma LoadStore Mask Matmul Permute
                     Reduction Scope Sort Sync System Unaligned Writeback)

# Everything that TableGen writes for C++.
add_custom_target(VptoGenerated)

include(cmake/AddVptoLibrary.cmake)
include(cmake/DeferNumPy.cmake)

add_subdirectory(include/vpto/Dialect)
add_subdirectory(include/vpto/Transforms)
add_subdirectory(lib)
add_subdirectory(python)
