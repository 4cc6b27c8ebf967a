// Ops that create and combine masks.

#include "Lanes.h"
#include "Table.h"

#include <algorithm>

namespace vpto::sim {

namespace {

/// Makes masks whose leading lanes are active, by copying from a full mask that is followed by an empty one.
class PrefixMasks {
public:
  explicit PrefixMasks(const Type &type) : laneSize(type.size()), lanes(type.lanes()) {
    for (int lane = 0; lane < lanes; ++lane)
      bytes[lane * laneSize] = 1;
  }

  void write(Vector &result, int64_t count) const {
    const uint8_t *start = bytes + vectorBytes - laneSize * std::clamp<int64_t>(count, 0, lanes);
    LaneWords::fill(result, [&](int word) {
      uint64_t bits;
      std::memcpy(&bits, start + word * sizeof bits, sizeof bits);
      return bits;
    });
  }

  int laneSize, lanes;

private:
  uint8_t bytes[2 * vectorBytes] = {};
};

} // namespace

static Action buildPattern(const Instruction &op) {
  int size = op.results[0].size(), lanes = op.results[0].lanes();
  struct Pattern {
    int count, step;
  };
  const std::map<std::string_view, Pattern> named = {
      {"PAT_ALL", {lanes, 1}},   {"PAT_ALLF", {0, 1}},   {"PAT_H", {lanes / 2, 1}},
      {"PAT_Q", {lanes / 4, 1}}, {"PAT_M3", {lanes, 3}}, {"PAT_M4", {lanes, 4}},
  };
  std::string name(op.getText("pattern"));
  Pattern pattern = named.count(name) ? named.at(name) : Pattern{std::stoi(name.substr(std::strlen("PAT_VL"))), 1};
  Vector mask;
  for (int lane = 0; lane < std::min(pattern.count, lanes); lane += pattern.step)
    mask.lanes<uint8_t>()[lane * size] = 1;
  return [mask](Context &context) {
    LaneWords::fill(context.beginVector(0), [&](int word) { return mask.lanes<uint64_t>()[word]; });
  };
}

static void checkCount(Context &context, int64_t count) {
  // The manual compares the count as an i32, and pto-isa passes it to the instruction as unsigned.
  if (count < 0)
    context.report(
        "open-result", Severity::Warning,
        {context.op().quoted(), " is given a negative count, ", count, ", for which a device may activate every lane"});
}

static Action buildTailMask(const Instruction &op) {
  return [masks = PrefixMasks(op.results[0])](Context &context) {
    int64_t count = context.integer(0);
    checkCount(context, count);
    masks.write(context.beginVector(0), count);
    context.setInteger(1, std::max<int64_t>(count - masks.lanes, 0));
  };
}

static Action buildLoopMask(const Instruction &op) {
  return [masks = PrefixMasks(op.results[0])](Context &context) {
    int64_t iteration = context.integer(0), count = context.integer(1);
    checkCount(context, std::min(iteration, count));
    masks.write(context.beginVector(0), count - iteration * masks.lanes);
  };
}

// The logic ops treat every bit of a mask, whatever its type.
template <typename Compute>
static void combine(Context &context) {
  LaneWords(1).map(context.beginVector(0), context.vector(2), Compute(), context.vector(0), context.vector(1));
}

static void invert(Context &context) {
  LaneWords bytes(1);
  auto flip = [ones = bytes.splat(1)](uint64_t word) { return word ^ ones; };
  bytes.map(context.beginVector(0), context.vector(1), flip, context.vector(0));
}

static void select(Context &context) {
  selectLanes(context.beginVector(0), LaneWords(1), context.vector(0), context.vector(1), context.vector(2));
}

static Action buildPack(const Instruction &op) {
  return [upper = op.getText("part") == "HIGHER"](Context &context) {
    const Vector &mask = context.vector(0), &zeros = getZeroVector();
    deinterleaveLanes(context.beginVector(0), 1, upper ? zeros : mask, upper ? mask : zeros, false);
  };
}

static Action buildUnpack(const Instruction &op) {
  return [upper = op.getText("part") == "HIGHER"](Context &context) {
    interleaveLanes(context.beginVector(0), 1, context.vector(0), getZeroVector(), upper);
  };
}

void addMaskOps(OpTable &table) {
  table.add({"pset_b8", "pset_b16", "pset_b32", "pge_b8", "pge_b16", "pge_b32"}, buildPattern);
  table.add({"plt_b8", "plt_b16", "plt_b32"}, buildTailMask);
  table.add({"pltm_b8", "pltm_b16", "pltm_b32"}, buildLoopMask);
  table.addAction({"pand"}, combine<std::bit_and<>>);
  table.addAction({"por"}, combine<std::bit_or<>>);
  table.addAction({"pxor"}, combine<std::bit_xor<>>);
  table.addAction({"pnot"}, invert);
  table.addAction({"psel"}, select);
  table.addAction({"pbitcast"}, [](Context &context) { context.beginVector(0) = context.vector(0); });
  table.add({"ppack"}, buildPack);
  table.add({"punpack"}, buildUnpack);
}

} // namespace vpto::sim
