// The configuration words of the machine instructions that ptoas expands the cube core's ops to.
//
// The instructions are decoded as the hardware reads them, so that a word that ptoas packs wrongly gives wrong numbers
// here too. docs/ptoas-output.md gives the source of each layout.

#ifndef VPTO_LIB_SIMULATOR_OPS_RAW_H
#define VPTO_LIB_SIMULATOR_OPS_RAW_H

#include "Context.h"

namespace vpto::sim {

struct Word {
  uint64_t bits;

  /// Returns the field `[high:low]`, which is narrower than the word.
  int64_t field(int high, int low) const { return zeroExtend(bits >> low, high - low + 1); }
  bool bit(int position) const { return bits >> position & 1; }
};

/// Bits of the control register.
constexpr int hif8Bit = 45, tf32Bit = 46, tf32RoundsAwayBit = 47, noSaturationBit = 48, preservesNaNBit = 50;

inline Word getWord(const Context &context, std::string_view operand) { return {uint64_t(context.integer(operand))}; }
inline Word getControl(Context &context) { return {uint64_t(context.config().control)}; }
/// Traps if the kernel has not set the register, since it then holds what an earlier kernel left.
Word getRegister(Context &context, CubeRegister name);

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_OPS_RAW_H
