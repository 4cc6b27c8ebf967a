// Loops over the lanes of vectors. They have fixed counts and no branches, so that the compiler vectorises them.

#ifndef VPTO_LIB_SIMULATOR_LANES_H
#define VPTO_LIB_SIMULATOR_LANES_H

#include "Formats.h"
#include "Values.h"

#include <tuple>

namespace vpto::sim {

/// The unsigned integer of `Size` bytes.
template <size_t Size>
using Unsigned = std::tuple_element_t<Size / 2 - Size / 8, std::tuple<uint8_t, uint16_t, uint32_t, uint64_t>>;

template <typename Lane>
constexpr int lanesOf = vectorBytes / sizeof(Lane);

/// Returns all ones if the lane is active, and otherwise zero.
template <typename Lane>
Unsigned<sizeof(Lane)> getLaneMask(const Vector &mask, int lane) {
  return -(mask.lanes<Unsigned<sizeof(Lane)>>()[lane] & 1);
}

inline bool isActive(const Vector &mask, int lane, int laneSize) { return mask.lanes<uint8_t>()[lane * laneSize]; }

/// Merges into each lane of `result` the origin of its mask bit, and if it is active, those of that lane of the inputs.
void addLaneOrigins(Vector &result, int laneSize, const Vector &mask, std::initializer_list<const Vector *> inputs);

/// Sets each active lane of `result` to `compute` of that lane of the inputs, and the others to zero. `compute` is
/// called for inactive lanes too, and returns any type of the same size as `Lane`.
template <typename Lane, typename Compute, typename... Inputs>
void mapLanes(Vector &result, const Vector &mask, Compute compute, const Inputs &...inputs) {
  using Bits = Unsigned<sizeof(Lane)>;
#pragma omp simd
  for (int lane = 0; lane < lanesOf<Lane>; ++lane)
    result.lanes<Bits>()[lane] =
        bitCast<Bits>(compute(inputs.template lanes<Lane>()[lane]...)) & getLaneMask<Lane>(mask, lane);
  if (!(mask.isDefined() && ... && inputs.isDefined()))
    addLaneOrigins(result, sizeof(Lane), mask, {&inputs...});
}

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_LANES_H
