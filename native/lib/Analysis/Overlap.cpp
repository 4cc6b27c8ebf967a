#include "vpto/Analysis/MemoryAccess.h"

namespace mlir::pto {
namespace {

/// The possible values of `second.start - first.start`: `minimum` plus a bounded multiple of each step.
class DistanceSet {
public:
  explicit DistanceSet(int64_t start) : minimum(start) {}

  /// Adds a term `stride * i`, for `i` in `[0, count)`.
  void addDimension(int64_t stride, int64_t count) {
    if (stride == 0 || count <= 1)
      return;
    minimum += std::min<int64_t>(0, saturatingMul(stride, count - 1));
    steps.emplace_back(std::abs(stride), count - 1);
  }

  void shift(int64_t bytes) { minimum += bytes; }

  /// Searches for a distance in `[low, high]`. The search is greedy, largest step first, which matches how rows and
  /// columns nest. It has false negatives but no false positives.
  bool intersects(int64_t low, int64_t high) {
    llvm::sort(steps, std::greater<>());
    int64_t distance = minimum;
    for (auto [step, maxMultiple] : steps)
      distance += step * std::clamp<int64_t>((high - distance) / step, 0, maxMultiple);
    return low <= distance && distance <= high;
  }

private:
  int64_t minimum;
  SmallVector<std::pair<int64_t, int64_t>, 6> steps;
};

bool coversBase(const MemoryAccess &access) {
  if (!access.exact || !access.start.base.bytes || access.start.offset.getConstant() != 0)
    return false;
  int64_t covered = access.length;
  for (const StridedDim &dim : access.dims)
    if (dim.stride == covered)
      covered = saturatingMul(covered, dim.count.value_or(1));
  return covered >= *access.start.base.bytes;
}

int64_t getCoefficient(const LinearExpr &expr, const Term &variable) {
  auto same = llvm::find_if(expr.terms, [&](const Term &term) { return term.hasSameVariable(variable); });
  return same == expr.terms.end() ? 0 : same->coefficient;
}

} // namespace

bool mustOverlap(const MemoryAccess &first, const MemoryAccess &second, IterationRelation relation,
                 AddressAnalysis &analysis) {
  const Address &firstStart = first.start, &secondStart = second.start;
  auto isLoopVariant = [&](Value value) {
    return relation.carryingLoop && value && !relation.carryingLoop.isDefinedOutsideOfLoop(value);
  };
  if (!firstStart.base.address && isLoopVariant(firstStart.base.value))
    return false;
  // An access that covers a whole tile overlaps any other access to that tile.
  bool isSymbolic =
      !first.exact || !second.exact || !firstStart.offset.terms.empty() || !secondStart.offset.terms.empty();
  if (isSymbolic && firstStart.base.value == secondStart.base.value && (coversBase(first) || coversBase(second)))
    return true;
  if (!first.exact || !second.exact)
    return false;

  DistanceSet distances(secondStart.base.address.value_or(0) + secondStart.offset.constant -
                        firstStart.base.address.value_or(0) - firstStart.offset.constant);
  // Adds one variable, given its coefficient in each address. Returns false if it makes the distance unknown.
  auto addTerm = [&](const Term &term, int64_t firstCoefficient, int64_t secondCoefficient) {
    scf::ForOp loop = term.loop;
    if (!loop)
      return firstCoefficient == secondCoefficient && !isLoopVariant(term.value);
    // If the trip count is unknown, only the first iteration is considered.
    int64_t tripCount = analysis.getTripCount(loop).value_or(1);
    bool inLockstep = loop->isAncestor(first.op) && loop->isAncestor(second.op) &&
                      !(relation.carryingLoop && relation.carryingLoop->isProperAncestor(loop));
    if (!inLockstep) {
      distances.addDimension(-firstCoefficient, tripCount);
      distances.addDimension(secondCoefficient, tripCount);
      return relation.onEveryIteration;
    }
    bool isCarrying = loop == relation.carryingLoop;
    distances.shift(isCarrying ? secondCoefficient : 0);
    distances.addDimension(secondCoefficient - firstCoefficient, tripCount - isCarrying);
    return firstCoefficient == secondCoefficient || relation.onEveryIteration;
  };
  for (const Term &term : firstStart.offset.terms)
    if (!addTerm(term, term.coefficient, getCoefficient(secondStart.offset, term)))
      return false;
  for (const Term &term : secondStart.offset.terms)
    if (getCoefficient(firstStart.offset, term) == 0 && !addTerm(term, 0, term.coefficient))
      return false;

  for (const StridedDim &dim : first.dims)
    distances.addDimension(-dim.stride, dim.count.value_or(1));
  for (const StridedDim &dim : second.dims)
    distances.addDimension(dim.stride, dim.count.value_or(1));
  return distances.intersects(1 - second.length, first.length - 1);
}

} // namespace mlir::pto
