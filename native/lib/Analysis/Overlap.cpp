#include "vpto/Analysis/Overlap.h"

namespace mlir::pto {
namespace {

/// The values that the second access's start, less the first's, can take: `least` plus any multiples of the steps.
class Distances {
public:
  explicit Distances(int64_t start) : least(start) {}

  /// Adds `stride` times any of 0 to `count - 1`.
  void vary(int64_t stride, int64_t count) {
    if (stride == 0 || count <= 1)
      return;
    least += std::min<int64_t>(0, clampedProduct(stride, count - 1));
    steps.emplace_back(std::abs(stride), count - 1);
  }

  void shift(int64_t bytes) { least += bytes; }

  /// Looks greedily, largest step first, which is how rows and columns nest. It may miss a value, but invents none.
  bool reaches(int64_t low, int64_t high) {
    llvm::sort(steps, std::greater<>());
    int64_t distance = least;
    for (auto [step, most] : steps)
      distance += step * std::clamp<int64_t>((high - distance) / step, 0, most);
    return low <= distance && distance <= high;
  }

private:
  int64_t least;
  SmallVector<std::pair<int64_t, int64_t>, 6> steps;
};

bool coversRoot(const Access &access) {
  if (!access.exact || !access.start.root.bytes || access.start.offset.getConstant() != 0)
    return false;
  int64_t covered = access.length;
  for (const Repeat &repeat : access.repeats)
    if (repeat.stride == covered)
      covered = clampedProduct(covered, repeat.count.value_or(1));
  return covered >= *access.start.root.bytes;
}

int64_t getFactor(const Linear &linear, const Term &unknown) {
  auto same = llvm::find_if(linear.terms, [&](const Term &term) { return term.hasUnknownOf(unknown); });
  return same == linear.terms.end() ? 0 : same->factor;
}

} // namespace

bool surelyOverlap(const Access &first, const Access &second, Pairing pairing, AddressAnalysis &analysis) {
  const Address &one = first.start, &other = second.start;
  auto changes = [&](Value value) {
    return pairing.crossedLoop && value && !pairing.crossedLoop.isDefinedOutsideOfLoop(value);
  };
  if (!one.root.address && changes(one.root.value))
    return false;
  // Wherever in a tile the one falls, the other is there.
  bool vague = !first.exact || !second.exact || !one.offset.terms.empty() || !other.offset.terms.empty();
  if (vague && one.root.value == other.root.value && (coversRoot(first) || coversRoot(second)))
    return true;
  if (!first.exact || !second.exact)
    return false;

  Distances distances(other.root.address.value_or(0) + other.offset.constant - one.root.address.value_or(0) -
                      one.offset.constant);
  // Given an unknown's factor in each address. False if that leaves the distance unknown.
  auto addTerm = [&](const Term &term, int64_t inFirst, int64_t inSecond) {
    scf::ForOp loop = term.loop;
    if (!loop)
      return inFirst == inSecond && !changes(term.value);
    // A loop whose count is not known vouches for its first trip alone.
    int64_t trips = analysis.getTripCount(loop).value_or(1);
    bool inStep = loop->isAncestor(first.op) && loop->isAncestor(second.op) &&
                  !(pairing.crossedLoop && pairing.crossedLoop->isProperAncestor(loop));
    if (!inStep) {
      distances.vary(-inFirst, trips);
      distances.vary(inSecond, trips);
      return pairing.onEveryTrip;
    }
    bool advanced = loop == pairing.crossedLoop;
    distances.shift(advanced ? inSecond : 0);
    distances.vary(inSecond - inFirst, trips - advanced);
    return inFirst == inSecond || pairing.onEveryTrip;
  };
  for (const Term &term : one.offset.terms)
    if (!addTerm(term, term.factor, getFactor(other.offset, term)))
      return false;
  for (const Term &term : other.offset.terms)
    if (getFactor(one.offset, term) == 0 && !addTerm(term, 0, term.factor))
      return false;

  for (const Repeat &repeat : first.repeats)
    distances.vary(-repeat.stride, repeat.count.value_or(1));
  for (const Repeat &repeat : second.repeats)
    distances.vary(repeat.stride, repeat.count.value_or(1));
  return distances.reaches(1 - second.length, first.length - 1);
}

} // namespace mlir::pto
