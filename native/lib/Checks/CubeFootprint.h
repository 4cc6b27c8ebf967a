// How much memory the cube core's loads, matmuls and writebacks need behind each of their pointers.

#ifndef VPTO_LIB_CHECKS_CUBEFOOTPRINT_H
#define VPTO_LIB_CHECKS_CUBEFOOTPRINT_H

#include "vpto/Analysis/Utils.h"

namespace mlir::pto {

struct Footprint {
  /// The operand's name in a diagnostic.
  StringRef role;
  Value pointer;
  /// A lower bound on the distance to the end of the data. Padding counts only if it is written.
  int64_t bytes;
  int64_t alignment = blockBytes;
  /// The distance between rows that must each be aligned, or 0.
  int64_t rowPitch = 0;
};

/// A rectangle of fractals, or of 32-byte blocks of MX scales, as the instructions that load L0 encode it.
struct BlockRectangle {
  int64_t top, left, height, width, sourceStride, destinationStride;
};

/// Returns what a load from L1 to L0 encodes. A run-time operand counts as its least useful value.
std::optional<BlockRectangle> getLoadedRectangle(Operation *op);

SmallVector<Footprint, 4> getCubeFootprints(Operation *op);

} // namespace mlir::pto

#endif // VPTO_LIB_CHECKS_CUBEFOOTPRINT_H
