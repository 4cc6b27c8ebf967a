# The engine uses neither MLIR nor LLVM's flags: it throws exceptions, and its speed is its own code's.
add_library(VptoSimulator STATIC
  Access.cpp
  Action.cpp
  AddressSpace.cpp
  Barriers.cpp
  Block.cpp
  Context.cpp
  Core.cpp
  Debugger/State.cpp
  Debugger/Stops.cpp
  Debugger/Variables.cpp
  Finite.cpp
  Formats.cpp
  Instruction.cpp
  Lanes.cpp
  Launch.cpp
  Link.cpp
  Log.cpp
  Memory.cpp
  Origins.cpp
  Overlay.cpp
  RaceDetector.cpp
  Shadow.cpp
  SharedArray.cpp
  Thread.cpp
  Trap.cpp
  Types.cpp
  Values.cpp
  Widening.cpp
  Ops/Arithmetic.cpp
  Ops/Atomic.cpp
  Ops/Buffer.cpp
  Ops/Bursts.cpp
  Ops/Conversion.cpp
  Ops/CubeLoad.cpp
  Ops/Debug.cpp
  Ops/Dma.cpp
  Ops/Fractals.cpp
  Ops/Lanewise.cpp
  Ops/Load.cpp
  Ops/Mask.cpp
  Ops/Matmul.cpp
  Ops/MatmulKernel.cpp
  Ops/Permute.cpp
  Ops/Quantization.cpp
  Ops/RawLoad.cpp
  Ops/RawMatmul.cpp
  Ops/RawRegister.cpp
  Ops/RawWriteback.cpp
  Ops/Reduction.cpp
  Ops/Scalar.cpp
  Ops/Sort.cpp
  Ops/Store.cpp
  Ops/Sync.cpp
  Ops/System.cpp
  Ops/Table.cpp
  Ops/Unaligned.cpp
  Ops/Writeback.cpp
  Timing/BlockTimer.cpp
  Timing/CostModel.cpp
  Timing/Liveness.cpp
  Timing/Path.cpp
  Timing/Profiler.cpp
  Timing/VectorModel.cpp
  Timing/VectorScoreboard.cpp
  Timing/VectorUnit.cpp
  Timing/WaitBlame.cpp)
target_include_directories(VptoSimulator PRIVATE .)
set_target_properties(VptoSimulator PROPERTIES CXX_VISIBILITY_PRESET hidden POSITION_INDEPENDENT_CODE ON)
# The core's files spend most of their compile time on the same headers. The ops have too many private names in common.
set_target_properties(VptoSimulator PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
get_target_property(core_sources VptoSimulator SOURCES)
list(FILTER core_sources EXCLUDE REGEX "^(Ops|Timing)/")
set_source_files_properties(${core_sources} PROPERTIES UNITY_GROUP Core)
list(FILTER core_sources INCLUDE REGEX "^Debugger/")
set_source_files_properties(${core_sources} PROPERTIES UNITY_GROUP Debugger)
set_source_files_properties(Timing/BlockTimer.cpp Timing/CostModel.cpp Timing/Liveness.cpp Timing/Path.cpp
  Timing/Profiler.cpp Timing/WaitBlame.cpp PROPERTIES UNITY_GROUP Timing)
target_precompile_headers(VptoSimulator PRIVATE Context.h <algorithm> <cmath> <functional> <map>)
find_package(Threads REQUIRED)
target_link_libraries(VptoSimulator PUBLIC Threads::Threads)
target_compile_options(VptoSimulator PRIVATE
  -Wall -Wextra -Wno-unused-parameter -O2 -U_GLIBCXX_ASSERTIONS
  # Integers wrap as on the device, bytes are viewed as lanes of any type, and results are the same on every CPU.
  -fwrapv -fno-strict-aliasing -ffp-contract=off
  # These let loops over lanes vectorise, and change no result.
  -fno-math-errno -fno-trapping-math -fopenmp-simd $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>
  ${VPTO_SANITIZER_FLAGS})

vpto_add_library(VptoSimulatorDecoder
  SOURCES Decode/Decode.cpp Decode/ReadOp.cpp
  LINK VptoSimulator VptoDialect MLIRFuncDialect)
target_include_directories(VptoSimulatorDecoder PRIVATE .)
