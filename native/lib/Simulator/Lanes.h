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

/// Calls `body` with a value of the unsigned type of `laneSize` bytes.
template <typename Body>
decltype(auto) withLaneType(int laneSize, Body body) {
  switch (laneSize) {
  case 1:
    return body(uint8_t());
  case 2:
    return body(uint16_t());
  case 4:
    return body(uint32_t());
  default:
    return body(uint64_t());
  }
}

/// Treats a register as 64-bit words, so that one loop serves every lane size.
class LaneWords {
public:
  static constexpr int count = lanesOf<uint64_t>;

  explicit LaneWords(int laneSize) : topBit(8 * laneSize - 1), ones(~uint64_t(0) / zeroExtend(-1, topBit + 1)) {}

  int laneSize() const { return (topBit + 1) / 8; }
  /// Returns a word with the low bits of `bits` in each lane.
  uint64_t splat(uint64_t bits) const { return zeroExtend(bits, topBit + 1) * ones; }
  uint64_t signBits() const { return ones << topBit; }
  /// Returns a word that is all ones in the active lanes.
  uint64_t active(const Vector &mask, int word) const {
    uint64_t bits = mask.lanes<uint64_t>()[word] & ones;
    return (bits << topBit << 1) - bits;
  }
  bool areAllActive(const Vector &mask) const {
    uint64_t all = ones;
    for (int word = 0; word < count; ++word)
      all &= mask.lanes<uint64_t>()[word];
    return all == ones;
  }

  /// Sets each word of `result` to `compute(word)`. Origins are left to the caller.
  template <typename Compute>
  static void fill(Vector &result, Compute compute) {
#pragma omp simd
    for (int word = 0; word < count; ++word)
      result.lanes<uint64_t>()[word] = compute(word);
  }
  /// Like `mapLanes`, for a `compute` that treats each bit on its own.
  template <typename Compute, typename... Inputs>
  void map(Vector &result, const Vector &mask, Compute compute, const Inputs &...inputs) const;

private:
  int topBit;
  /// 1 in each lane.
  uint64_t ones;
};

/// Returns the bits of a lane, zero-extended.
inline uint64_t getLane(const Vector &value, int lane, int laneSize) {
  return withLaneType(laneSize, [&](auto type) -> uint64_t { return value.lanes<decltype(type)>()[lane]; });
}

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

template <typename Compute, typename... Inputs>
void LaneWords::map(Vector &result, const Vector &mask, Compute compute, const Inputs &...inputs) const {
  fill(result, [&, words = *this](int word) {
    return compute(inputs.template lanes<uint64_t>()[word]...) & words.active(mask, word);
  });
  if (!(mask.isDefined() && ... && inputs.isDefined()))
    addLaneOrigins(result, laneSize(), mask, {&inputs...});
}

/// Takes the active lanes from `chosen` and the others from `other`, with their origins and those of the mask.
void selectLanes(Vector &result, const LaneWords &words, const Vector &chosen, const Vector &other, const Vector &mask);

/// Makes a mask of a vector whose lanes are 0 or 1. The bytes after the first of each lane become defined.
void convertToMask(Vector &value, int laneSize);

/// Writes the lower or upper half of the interleaved lanes of two vectors.
void interleaveLanes(Vector &result, int laneSize, const Vector &left, const Vector &right, bool upper);
/// Writes the even or odd lanes of `left`, and then those of `right`.
void deinterleaveLanes(Vector &result, int laneSize, const Vector &left, const Vector &right, bool odd);

/// A defined vector of zeros, which is also a mask with no active lane.
const Vector &getZeroVector();

} // namespace vpto::sim

#endif // VPTO_LIB_SIMULATOR_LANES_H
