// The inner loops of a matmul: packing the operands, and a register-blocked micro-kernel.
//
// Each sum is taken in double precision, in the order of K, so it is the same on every CPU.

#ifndef VPTO_LIB_SIMULATOR_OPS_MATMULKERNEL_H
#define VPTO_LIB_SIMULATOR_OPS_MATMULKERNEL_H

#include "Fractals.h"

namespace vpto::sim {

/// The micro-kernel keeps a tile of this many sums in registers.
constexpr int microTileRows = 6, microTileColumns = 8;

/// An operand, packed into panels of `height` rows. In a panel, the numbers with the same K are adjacent.
template <int height>
class Panels {
public:
  /// `storage` is reused from one matmul to the next.
  Panels(std::vector<double> &storage, int64_t rows, int64_t depth) : count(ceilDiv(rows, height)), depth(depth) {
    storage.resize(std::max<size_t>(storage.size(), count * height * depth + alignment / sizeof(double)));
    numbers = storage.data() + -uintptr_t(storage.data()) % alignment / sizeof(double);
  }

  /// Takes `columns` numbers of each row, from K = `first`. `strip` has a whole number of panels' rows.
  void pack(const double *strip, int64_t pitch, int64_t first, int64_t columns) {
    for (int64_t panel = 0; panel < count; ++panel, strip += height * pitch) {
      double *to = numbers + (panel * depth + first) * height;
      for (int64_t k = 0; k < columns; ++k)
#pragma GCC unroll 8
        for (int row = 0; row < height; ++row)
          to[k * height + row] = strip[row * pitch + k];
    }
  }

  const double *getPanel(int64_t panel) const { return numbers + panel * depth * height; }

  const int64_t count, depth;

private:
  static constexpr size_t alignment = 64;
  double *numbers;
};

using LeftPanels = Panels<microTileRows>;
using RightPanels = Panels<microTileColumns>;

/// Computes one strip of the product. `sums` gets `accumulatorColumns` numbers for each row of the left panels.
/// `exactProducts` says that no product needs rounding, so that a fused multiply-add gives the same bits.
void multiplyStrip(const LeftPanels &left, const RightPanels &right, int64_t strip, bool exactProducts, double *sums);

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_OPS_MATMULKERNEL_H
