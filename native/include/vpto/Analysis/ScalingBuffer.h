// The scaling buffer has one bank for the scales of writebacks and one for their ReLU slopes. A load selects the bank
// by its address. A writeback keeps only the offset of each table, and always reads it from the bank of its kind.

#ifndef VPTO_ANALYSIS_SCALINGBUFFER_H
#define VPTO_ANALYSIS_SCALINGBUFFER_H

#include "vpto/Dialect/Types.h"

namespace mlir::pto {

constexpr int64_t slopeBankAddress = 1 << 16;
constexpr int64_t scaleTableAlignment = 128, slopeTableAlignment = 64;

inline bool isInSlopeBank(AddressSpace space, int64_t address) {
  return space == AddressSpace::Scaling && address >= slopeBankAddress;
}

} // namespace mlir::pto

#endif // VPTO_ANALYSIS_SCALINGBUFFER_H
