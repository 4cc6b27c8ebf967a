#include "MatmulKernel.h"

#include "Vectorised.h"

namespace vpto::sim {

/// Computes two vectors of sums for each row of a tile. With the operands, they fill the sixteen registers of x86-64.
template <typename Doubles, typename MultiplyAdd>
static void multiplyColumns(const double *left, const double *right, int64_t depth, double *out,
                            MultiplyAdd multiplyAdd) {
  Doubles sums[microTileRows][2] = {};
  for (int64_t k = 0; k < depth; ++k, left += microTileRows, right += microTileColumns) {
    const auto *columns = reinterpret_cast<const Doubles *>(right);
#pragma GCC unroll 6
    for (int row = 0; row < microTileRows; ++row) {
      multiplyAdd(sums[row][0], left[row], columns[0]);
      multiplyAdd(sums[row][1], left[row], columns[1]);
    }
  }
#pragma GCC unroll 6
  for (int row = 0; row < microTileRows; ++row) {
    std::memcpy(out + row * accumulatorColumns, &sums[row][0], sizeof(Doubles));
    std::memcpy(out + row * accumulatorColumns + sizeof(Doubles) / sizeof(double), &sums[row][1], sizeof(Doubles));
  }
}

[[gnu::flatten]] static void multiplyTile(const double *left, const double *right, int64_t depth, double *out) {
  using Doubles = double __attribute__((vector_size(16)));
  for (int column = 0; column < microTileColumns; column += 4)
    multiplyColumns<Doubles>(left, right + column, depth, out + column,
                             [](Doubles &sum, double factor, const Doubles &other) { sum += factor * other; });
}

#ifdef __x86_64__
using WideDoubles = double __attribute__((vector_size(32)));

struct FusedMultiplyAdd {
  [[gnu::target("avx2,fma")]] void operator()(WideDoubles &sum, double factor, const WideDoubles &other) const {
    sum = __builtin_ia32_vfmaddpd256(WideDoubles{factor, factor, factor, factor}, other, sum);
  }
};

[[gnu::target("avx2,fma"), gnu::flatten]] static void multiplyTileFused(const double *left, const double *right,
                                                                        int64_t depth, double *out) {
  multiplyColumns<WideDoubles>(left, right, depth, out, FusedMultiplyAdd());
}
#endif

void multiplyStrip(const LeftPanels &left, const RightPanels &right, int64_t strip, bool exactProducts, double *sums) {
  auto multiply = multiplyTile;
#ifdef __x86_64__
  if (exactProducts && runsWithAvx2())
    multiply = multiplyTileFused;
#endif
  constexpr int panelsPerStrip = accumulatorColumns / microTileColumns;
  int64_t first = strip * panelsPerStrip, panels = std::min<int64_t>(panelsPerStrip, right.count - first);
  for (int64_t down = 0; down < left.count; ++down)
    for (int64_t across = 0; across < panels; ++across)
      multiply(left.getPanel(down), right.getPanel(first + across), left.depth,
               sums + down * microTileRows * accumulatorColumns + across * microTileColumns);
}

} // namespace vpto::sim
