// Interval analysis over linear expressions. Unlike MLIR's range analysis, it knows a loop's step and its counters.

#include "Reachability.h"

#include "vpto/Analysis/Utils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::pto {
namespace {

struct Interval {
  int64_t min, max;
};

class ConditionEvaluator {
public:
  explicit ConditionEvaluator(AddressAnalysis &analysis) : analysis(analysis) {}

  /// Returns the value of `condition`, if it is the same on every iteration.
  std::optional<bool> evaluate(Value condition) {
    Operation *op = condition.getDefiningOp();
    if (!op || ++visited > maxVisited)
      return std::nullopt;
    if (std::optional<int64_t> constant = getConstantIntValue(condition))
      return *constant != 0;
    if (auto comparison = dyn_cast<arith::CmpIOp>(op))
      return compare(comparison);
    if (auto branch = dyn_cast<scf::IfOp>(op)) {
      unsigned number = cast<OpResult>(condition).getResultNumber();
      std::optional<bool> taken = evaluate(branch.getCondition()),
                          first = evaluate(branch.thenYield().getOperand(number)),
                          second = evaluate(branch.elseYield().getOperand(number));
      return taken ? (*taken ? first : second) : first == second ? first : std::nullopt;
    }
    if (!isa<arith::AndIOp, arith::OrIOp, arith::XOrIOp>(op))
      return std::nullopt;
    std::optional<bool> left = evaluate(op->getOperand(0)), right = evaluate(op->getOperand(1));
    if (isa<arith::XOrIOp>(op))
      return left && right ? std::optional(*left != *right) : std::nullopt;
    bool decisive = isa<arith::OrIOp>(op);
    return left == decisive || right == decisive ? decisive : left == right ? left : std::nullopt;
  }

private:
  static constexpr unsigned maxVisited = 32;

  std::optional<bool> compare(arith::CmpIOp comparison) {
    using Predicate = arith::CmpIPredicate;
    std::optional<LinearExpr> difference =
        analysis.getLinearExpr(comparison.getLhs()).plus(analysis.getLinearExpr(comparison.getRhs()), -1);
    std::optional<Interval> range = difference ? getInterval(*difference) : std::nullopt;
    Predicate predicate = comparison.getPredicate();
    if (!range || predicate >= Predicate::ult)
      return std::nullopt;
    auto holds = [&](int64_t value) {
      return arith::applyCmpPredicate(predicate, APInt(64, value, /*isSigned=*/true), APInt(64, 0));
    };
    // The outcome can change only at zero.
    bool outcome = holds(std::clamp<int64_t>(0, range->min, range->max));
    return holds(range->min) == outcome && holds(range->max) == outcome ? std::optional(outcome) : std::nullopt;
  }

  std::optional<Interval> getInterval(const LinearExpr &expr) {
    Interval sum = {expr.constant, expr.constant};
    for (const Term &term : expr.terms) {
      std::optional<Interval> range = getInterval(term);
      if (!range)
        return std::nullopt;
      int64_t atMin = saturatingMul(range->min, term.coefficient), atMax = saturatingMul(range->max, term.coefficient);
      sum = {sum.min + std::min(atMin, atMax), sum.max + std::max(atMin, atMax)};
    }
    // Beyond 32 bits, the value may have wrapped.
    return llvm::isInt<32>(sum.min) && llvm::isInt<32>(sum.max) ? std::optional(sum) : std::nullopt;
  }

  std::optional<Interval> getInterval(const Term &term) {
    if (term.loop) {
      std::optional<int64_t> count = analysis.getTripCount(term.loop);
      return count > 0 ? std::optional(Interval{0, *count - 1}) : std::nullopt;
    }
    Operation *op = term.value.getDefiningOp();
    if (!isa_and_present<arith::MinSIOp, arith::MaxSIOp>(op) || ++visited > maxVisited)
      return std::nullopt;
    std::optional<Interval> left = getInterval(analysis.getLinearExpr(op->getOperand(0))),
                            right = getInterval(analysis.getLinearExpr(op->getOperand(1)));
    if (!left || !right)
      return std::nullopt;
    if (isa<arith::MinSIOp>(op))
      return Interval{std::min(left->min, right->min), std::min(left->max, right->max)};
    return Interval{std::max(left->min, right->min), std::max(left->max, right->max)};
  }

  AddressAnalysis &analysis;
  unsigned visited = 0;
};

} // namespace

bool isUnreachable(Operation *op, AddressAnalysis &analysis) {
  for (Region *region = op->getParentRegion(); region; region = region->getParentRegion()) {
    if (auto loop = dyn_cast<scf::ForOp>(region->getParentOp()); loop && analysis.getTripCount(loop) == 0)
      return true;
    if (auto branch = dyn_cast<scf::IfOp>(region->getParentOp()))
      if (ConditionEvaluator(analysis).evaluate(branch.getCondition()) == (region == &branch.getElseRegion()))
        return true;
  }
  return false;
}

} // namespace mlir::pto
