// DMA copies between memories. Dma.cpp also has the ops that configure them.

#ifndef VPTO_LIB_SIMULATOR_OPS_DMA_H
#define VPTO_LIB_SIMULATOR_OPS_DMA_H

#include "Context.h"

namespace vpto::sim {

struct Padding {
  /// The bits of one element, unless the kernel has not set them.
  std::optional<uint64_t> value;
  /// 1, 2 or 4.
  int elementSize = 1;
  /// In elements.
  int64_t left = 0, right = 0;
};

/// Copies `length` bytes in each iteration of the loops.
struct Copy {
  Pointer source, destination;
  int64_t length = 0;
  /// The first is the innermost, and counts the bursts. There is at least one.
  std::vector<DmaLoop> loops;
  std::optional<Padding> padding = std::nullopt;
};

/// Bursts with gaps between them. The length and the gaps are in multiples of some unit.
struct GappedBursts {
  int64_t count, length, sourceGap, destinationGap;
};

Copy getGappedCopy(Pointer source, Pointer destination, const GappedBursts &bursts, int64_t unit = blockBytes);

/// A copy to GM is atomic if the control register says so.
void execute(Context &context, const Copy &copy);

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_OPS_DMA_H
