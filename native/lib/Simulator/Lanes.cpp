#include "Lanes.h"

#include "Widening.h"

#include <algorithm>
#include <array>

namespace vpto::sim {

const Vector &getZeroVector() {
  static const Vector zeros;
  return zeros;
}

static const Origin *getOriginsOrZeros(const Vector &value) {
  static constexpr Origin zeros[vectorBytes] = {};
  return value.isDefined() ? zeros : value.getOrigins();
}

/// Returns the merged origin of a lane. Unlike `getOrigin`, it vectorises.
template <int Size>
static Origin mergeLane(const Origin *origins) {
  if constexpr (Size == 1)
    return origins[0];
  else
    return std::max(mergeLane<Size / 2>(origins), mergeLane<Size / 2>(origins + Size / 2));
}

template <typename Lane>
static void addMaskedOrigins(Vector &result, const Vector &mask, const Origin *inputs) {
  constexpr int size = sizeof(Lane);
  const Origin *ofMask = getOriginsOrZeros(mask);
  Origin merged[lanesOf<Lane>], any = 0;
  for (int lane = 0; lane < lanesOf<Lane>; ++lane) {
    Origin active = -(mask.lanes<Lane>()[lane] & 1);
    merged[lane] = std::max<Origin>(mergeLane<size>(inputs + lane * size) & active, ofMask[lane * size]);
    any |= merged[lane];
  }
  if (!any)
    return;
  Origin *origins = result.trackOrigins();
  for (int lane = 0; lane < lanesOf<Lane>; ++lane)
#pragma GCC unroll 8
    for (int byte = 0; byte < size; ++byte)
      origins[lane * size + byte] = std::max(origins[lane * size + byte], merged[lane]);
}

static void mergeMaskedOrigins(Vector &result, int laneSize, const Vector &mask,
                               std::initializer_list<const Vector *> inputs) {
  Origin merged[vectorBytes] = {};
  for (const Vector *input : inputs)
    if (const Origin *origins = input->getOrigins())
      for (int at = 0; at < vectorBytes; ++at)
        merged[at] = std::max(merged[at], origins[at]);
  withLaneType(laneSize, [&](auto type) { addMaskedOrigins<decltype(type)>(result, mask, merged); });
}

void addLaneOrigins(Vector &result, int laneSize, const Vector &mask, std::initializer_list<const Vector *> inputs) {
  // The last vector of each ragged row comes here. Before SSE4, x86 has no maximum of unsigned 16-bit lanes.
  static const auto merge = vectorised<mergeMaskedOrigins>();
  merge(result, laneSize, mask, inputs);
}

void selectLanes(Vector &result, const LaneWords &words, const Vector &chosen, const Vector &other,
                 const Vector &mask) {
  LaneWords::fill(result, [&, words](int word) {
    uint64_t active = words.active(mask, word);
    return (chosen.lanes<uint64_t>()[word] & active) | (other.lanes<uint64_t>()[word] & ~active);
  });
  if (!chosen.isDefined() || !mask.isDefined())
    addLaneOrigins(result, words.laneSize(), mask, {&chosen});
  if (!other.isDefined()) {
    Vector inverse;
    LaneWords::fill(inverse, [&](int word) { return ~mask.lanes<uint64_t>()[word]; });
    addLaneOrigins(result, words.laneSize(), inverse, {&other});
  }
}

void convertToMask(Vector &value, int laneSize) {
  if (value.isDefined())
    return;
  Origin *origins = value.trackOrigins();
  for (int at = 0; at < vectorBytes; ++at)
    origins[at] &= -Origin((at & (laneSize - 1)) == 0);
}

/// Applies `move(result, left, right, lanes)` to the lanes, and likewise to their origins.
template <typename Move>
static void rearrange(Vector &result, int laneSize, const Vector &left, const Vector &right, Move move) {
  withLaneType(laneSize, [&](auto type) {
    using Lane = decltype(type);
    move(result.lanes<Lane>(), left.lanes<Lane>(), right.lanes<Lane>(), lanesOf<Lane>);
    if (left.isDefined() && right.isDefined())
      return;
    using Origins = std::array<Origin, sizeof(Lane)>;
    move(reinterpret_cast<Origins *>(result.trackOrigins()), reinterpret_cast<const Origins *>(getOriginsOrZeros(left)),
         reinterpret_cast<const Origins *>(getOriginsOrZeros(right)), lanesOf<Lane>);
    result.dropUnusedOrigins();
  });
}

void interleaveLanes(Vector &result, int laneSize, const Vector &left, const Vector &right, bool upper) {
  rearrange(result, laneSize, left, right, [upper](auto *out, auto *even, auto *odd, int lanes) {
    int first = upper ? lanes / 2 : 0;
#pragma omp simd
    for (int pair = 0; pair < lanes / 2; ++pair) {
      out[2 * pair] = even[first + pair];
      out[2 * pair + 1] = odd[first + pair];
    }
  });
}

void deinterleaveLanes(Vector &result, int laneSize, const Vector &left, const Vector &right, bool odd) {
  rearrange(result, laneSize, left, right, [odd](auto *out, auto *low, auto *high, int lanes) {
#pragma omp simd
    for (int pair = 0; pair < lanes / 2; ++pair) {
      out[pair] = low[2 * pair + odd];
      out[lanes / 2 + pair] = high[2 * pair + odd];
    }
  });
}

} // namespace vpto::sim
