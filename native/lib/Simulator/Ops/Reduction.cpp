// Sums, extremes and histograms of a vector's lanes. The results fill the first lanes, and the rest are zero.

#include "Lanewise.h"
#include "Table.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace vpto::sim {

/// Returns how many groups of consecutive lanes the op reduces.
static int countGroups(const Instruction &op) {
  if (op.mnemonic == "vcpadd")
    return op.operands[0].lanes() / 2;
  return startsWith(op.mnemonic, "vcg") ? vectorBlocks : 1;
}

/// Merges the origins of the active lanes of each group, and of its mask bits, into `width` bytes of the result.
[[gnu::noinline]] static void addGroupOrigins(Vector &result, int width, int groups, const Vector &value, int laneSize,
                                              const Vector &mask) {
  if (value.isDefined() && mask.isDefined())
    return;
  Vector active;
  addLaneOrigins(active, laneSize, mask, {&value});
  for (int group = 0, bytes = vectorBytes / groups; group < groups; ++group)
    result.addOrigin(group * width, width, active.getOrigin(group * bytes, bytes));
}

//===- Sums ---------------------------------------------------------------===//

/// Sums each group of `length` lanes, which is 2 or a multiple of 8. Eight partial sums let the loop vectorise.
template <typename Wide>
static void sumGroups(void *sums, const void *lanes, int groups, int length) {
  for (int group = 0; group < groups; ++group) {
    const Wide *terms = static_cast<const Wide *>(lanes) + group * length;
    Wide parts[8] = {};
    if (length == 2)
      parts[0] = terms[0] + terms[1];
    for (int first = 0; first + 8 <= length; first += 8)
#pragma GCC unroll 8
      for (int part = 0; part < 8; ++part)
        parts[part] += terms[first + part];
    static_cast<Wide *>(sums)[group] =
        ((parts[0] + parts[1]) + (parts[2] + parts[3])) + ((parts[4] + parts[5]) + (parts[6] + parts[7]));
  }
}

static Action buildSum(const Instruction &op) {
  // The manual does not specify the order of a float sum, so compute it in 64 bits and round once.
  Element element = getArithmeticElement(op), wide = isFloat(element) ? Element::F64 : Element::I32;
  int groups = countGroups(op), length = op.operands[0].lanes() / groups, resultSize = op.results[0].size();
  Vector leading;
  for (int group = 0; group < groups; ++group)
    leading.lanes<uint8_t>()[group * resultSize] = 1;
  auto sum = isFloat(element) ? vectorised<sumGroups<double>>() : vectorised<sumGroups<int32_t>>();
  return Action::vectorised([=, words = LaneWords(getSize(element)), widen = getWiden(element, wide),
                             narrow = getNarrow(wide, op.results[0].element),
                             wideBytes = op.results[0].lanes() * getSize(wide)](Context &context) {
    const Vector &value = context.vector(0), &mask = context.vector(1);
    alignas(32) uint64_t active[LaneWords::count];
#pragma omp simd
    for (int word = 0; word < LaneWords::count; ++word)
      active[word] = value.lanes<uint64_t>()[word] & words.active(mask, word);
    WideLanes terms, sums;
    std::memset(sums.bytes, 0, wideBytes);
    sum(sums.bytes, widen(active, terms), groups, length);
    Vector &result = context.beginVector(0);
    narrow(result, sums.bytes, leading);
    addGroupOrigins(result, resultSize, groups, value, words.laneSize(), mask);
  });
}

//===- Extremes -----------------------------------------------------------===//

namespace {

/// Maps the bits of a lane to a signed key, so that the op's result is the lane with the greatest key.
template <typename Key>
class Ranking {
public:
  static constexpr Key greatest = std::numeric_limits<Key>::max(), least = std::numeric_limits<Key>::min();

  explicit Ranking(const Instruction &op) {
    Element element = getArithmeticElement(op);
    bool isMinimum = endsWith(op.mnemonic, "min");
    flipped = (isUnsigned(element) ? least : 0) ^ (isMinimum ? -1 : 0);
    if (!isFloat(element))
      return;
    magnitude = greatest;
    infinity = encodeFloat(std::numeric_limits<double>::infinity(), element);
    identity = ~infinity;
  }

  /// +0 is greater than -0, and a NaN beats every number. An inactive lane counts as the reduction's identity element.
  void getKeys(Key *keys, const Vector &value, const Vector &mask) const {
    Ranking self = *this;
#pragma omp simd
    for (int lane = 0; lane < lanesOf<Key>; ++lane) {
      Key bits = value.lanes<Key>()[lane], active = getLaneMask<Key>(mask, lane);
      Key key = self.isNaN(bits) ? greatest : Key(self.orderNegatives(bits) ^ self.flipped);
      keys[lane] = (key & active) | (self.identity & ~active);
    }
  }
  Key getBits(Key key) const { return orderNegatives(key ^ flipped); }
  bool isNaN(Key bits) const { return Key(bits & magnitude) > infinity; }
  /// Returns the least key of the same value, which is `key` itself unless that is one of a float's two zeros.
  Key getLeastEqual(Key key) const { return magnitude && key == 0 ? -1 : key; }

private:
  /// The bits of negative floats are in reverse order. This is its own inverse.
  Key orderNegatives(Key bits) const { return bits ^ (Key(bits >> (8 * sizeof(Key) - 1)) & magnitude); }

  Key flipped, identity = least;
  /// These are 0 for integers.
  Key magnitude = 0, infinity = 0;
};

} // namespace

template <int Count, typename Key>
static Key findGreatest(const Key *keys) {
  Key greatest = Ranking<Key>::least;
  for (int lane = 0; lane < Count; ++lane)
    greatest = keys[lane] > greatest ? keys[lane] : greatest;
  return greatest;
}

/// Returns the result, filled with zeros.
static Vector &beginZeros(Context &context) {
  Vector &result = context.beginVector(0);
  LaneWords::fill(result, [](int) { return 0; });
  return result;
}

template <typename Key>
static void reduceGroups(Context &context, const Ranking<Key> &ranking) {
  constexpr int length = lanesOf<Key> / vectorBlocks;
  const Vector &value = context.vector(0), &mask = context.vector(1);
  Key keys[lanesOf<Key>];
  ranking.getKeys(keys, value, mask);
  Vector &result = beginZeros(context);
  for (int group = 0; group < vectorBlocks; ++group)
    result.lanes<Key>()[group] = ranking.getBits(findGreatest<length>(keys + group * length));
  addGroupOrigins(result, sizeof(Key), vectorBlocks, value, sizeof(Key), mask);
}

template <typename Key>
static void reduceWithIndex(Context &context, const Ranking<Key> &ranking) {
  using Index = std::make_unsigned_t<Key>;
  const Vector &value = context.vector(0), &mask = context.vector(1);
  Key keys[lanesOf<Key>];
  ranking.getKeys(keys, value, mask);
  Key threshold = ranking.getLeastEqual(findGreatest<lanesOf<Key>>(keys));
  Index first = -1;
  for (int lane = 0; lane < lanesOf<Key>; ++lane) {
    Index candidate = Index(lane) | Index(-(keys[lane] < threshold));
    first = candidate < first ? candidate : first;
  }
  Vector &result = beginZeros(context);
  result.lanes<Key>()[0] = ranking.getBits(keys[first]);
  result.lanes<Index>()[1] = first;
  addGroupOrigins(result, 2 * sizeof(Key), 1, value, sizeof(Key), mask);
}

template <typename Key>
static void reduceWithMask(Context &context, const Ranking<Key> &ranking) {
  constexpr int size = sizeof(Key);
  const Vector &value = context.vector(0), &mask = context.vector(1);
  Vector keys;
  ranking.getKeys(keys.lanes<Key>(), value, mask);
  Key greatest = findGreatest<lanesOf<Key>>(keys.lanes<Key>()), threshold = ranking.getLeastEqual(greatest);
  Vector &extreme = beginZeros(context);
  extreme.lanes<Key>()[0] = ranking.getBits(greatest);
  addGroupOrigins(extreme, size, 1, value, size, mask);

  bool isNaN = ranking.isNaN(extreme.lanes<Key>()[0]);
  keys.addOrigin(0, vectorBytes, extreme.getOrigin(0, size));
  if (isNaN)
    keys.addOrigin(0, vectorBytes, context.unspecified({"is given a NaN"}));
  Vector &matches = context.beginVector(1);
  mapLanes<Key>(matches, mask, [=](Key key) { return Key(!isNaN & (key >= threshold)); }, keys);
  convertToMask(matches, size);
}

static Action buildExtreme(const Instruction &op) {
  return withLaneType(op.operands[0].size(), [&](auto type) -> Action {
    using Key = std::make_signed_t<decltype(type)>;
    auto reduce = countGroups(op) > 1 ? reduceGroups<Key> : reduceWithIndex<Key>;
    if constexpr (sizeof(Key) == 2 || sizeof(Key) == 4)
      reduce = countGroups(op) > 1 ? vectorised<reduceGroups<Key>>() : vectorised<reduceWithIndex<Key>>();
    if (op.results.size() == 2)
      reduce = reduceWithMask<Key>;
    return [reduce, ranking = Ranking<Key>(op)](Context &context) { reduce(context, ranking); };
  });
}

//===- Histograms ---------------------------------------------------------===//

static Action buildHistogram(const Instruction &op) {
  return [isCumulative = op.mnemonic == "chistv2"](Context &context) {
    constexpr int bins = lanesOf<uint16_t>;
    const Vector &totals = context.vector(0), &samples = context.vector(1), &mask = context.vector(2);
    int64_t half = context.integer(3);
    if (half != 0 && half != 1)
      notSimulated({"`", context.op().name, "` with a `bin` of ", half, ", which the manual does not specify,"});
    uint16_t counts[2 * bins] = {};
    for (int lane = 0; lane < vectorBytes; ++lane)
      counts[samples.lanes<uint8_t>()[lane]] += isActive(mask, lane, 1);
    if (isCumulative)
      std::partial_sum(counts, counts + 2 * bins, counts);
    Vector &result = context.beginVector(0);
    result.copy(0, totals, 0, vectorBytes);
    for (int bin = 0; bin < bins; ++bin)
      result.lanes<uint16_t>()[bin] += counts[half * bins + bin];
    // An undefined sample may belong to any bin.
    addGroupOrigins(result, vectorBytes, 1, samples, 1, mask);
  };
}

void addReductionOps(OpTable &table) {
  table.add({"vcadd", "vcpadd", "vcgadd"}, buildSum);
  table.add({"vcmax", "vcmin", "vcgmax", "vcgmin", "vcbmax", "vcbmin"}, buildExtreme);
  table.add({"dhistv2", "chistv2"}, buildHistogram);
}

} // namespace vpto::sim
