// A core's configuration and special registers.

#ifndef VPTO_LIB_SIMULATOR_CONFIG_H
#define VPTO_LIB_SIMULATOR_CONFIG_H

#include <array>
#include <cstdint>
#include <optional>

namespace vpto::sim {

/// One loop level of a DMA copy. Strides are in bytes.
struct DmaLoop {
  int64_t count = 1, sourceStride = 0, destinationStride = 0;
};

/// The registers that only the cube core's machine instructions read; see Ops/Raw.h.
enum class CubeRegister { NzLayout, Scale, Slope, Clip, TableAddresses, Loop3, Channel };
constexpr unsigned cubeRegisterCount = unsigned(CubeRegister::Channel) + 1;

/// The scalar pipe sets these, and an op sees them as they were when it was issued.
struct ConfigRegisters {
  /// Loop 1 and loop 2 of the copies into and out of UB.
  std::array<DmaLoop, 2> loopsIn, loopsOut;
  /// The bits of the padding value. Until the kernel sets it, it holds what an earlier kernel left.
  std::optional<uint64_t> padding;
  int64_t control = 0;
  /// Whether the last `set_ctrl` chose a value for the saturation bit, rather than keeping the one that it had read.
  bool choosesSaturation = false;
  /// Loop 1 and loop 2 of `copy_gm_to_cbuf`.
  std::array<DmaLoop, 2> loopsToL1;
  std::array<std::optional<uint64_t>, cubeRegisterCount> cubeRegisters;
};

/// Two fields of the control register, and the settings that they hold by number.
constexpr int atomicTypeShift = 6, atomicKindShift = 9;
inline constexpr std::array atomicTypeNames = {"none", "f32", "f16", "s16", "s32", "s8", "bf16"};
inline constexpr std::array atomicKindNames = {"add", "max", "min"};

/// The address of the second bank of SCALING, which holds ReLU slopes.
constexpr int64_t slopeBankAddress = 1 << 16;

/// The vector unit writes these as it runs.
struct SpecialRegisters {
  /// The offset of `vstur`, in bytes.
  int64_t streamOffset = 0;
  /// How many records the last `vmrgsort4` took from each list.
  std::array<int64_t, 4> mergedCounts = {};
};

/// Identifies a core of the launch. A block has several only if the kernel is mixed.
struct CoreId {
  int64_t block = 0, blocks = 1;
  bool isCube = false;
  int64_t subblock = 0, subblocks = 1;
};

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_CONFIG_H
