// An exponential that the compiler can vectorise, and that gives the same bits with every C library.

#ifndef VPTO_LIB_SIMULATOR_EXP_H
#define VPTO_LIB_SIMULATOR_EXP_H

#include "Formats.h"

namespace vpto::sim {

/// Returns e^x within a few ulps, for a result that is then rounded to f32 or to a narrower type. It is only valid for
/// those types, since `x` is clamped to the range in which they neither overflow nor underflow, with a margin.
inline double exponential(double x) {
  // A NaN passes through both.
  x = -128 > x ? -128 : x;
  x = 128 < x ? 128 : x;
  // x = k ln 2 + r. Adding the shifter rounds k, and leaves k plus the exponent's bias in the low bits.
  constexpr double shifter = 0x1.8p52 + 1023, log2e = 0x1.71547652b82fep0;
  constexpr double ln2High = 0x1.62e42fefa3p-1, ln2Low = 0x1.3de6af278ece6p-42;
  double shifted = x * log2e + shifter, k = shifted - shifter;
  double r = x - k * ln2High - k * ln2Low, square = r * r;
  // The [6/6] Padé approximant takes half the multiplications of an equally accurate polynomial.
  double even = ((square + 840) * square + 75600) * square + 665280;
  double odd = ((42 * square + 10080) * square + 332640) * r;
  return (even + odd) / (even - odd) * bitCast<double>(bitCast<uint64_t>(shifted) << 52);
}

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_EXP_H
