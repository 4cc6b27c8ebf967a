// The part of AddressAnalysis that evaluates a single iteration of a symbolically unrolled loop. The IR is not changed.

#include "vpto/Analysis/AddressAnalysis.h"

namespace mlir::pto {

/// Returns true if `expr` has the same value on every iteration of `loop`.
static bool isLoopInvariant(const LinearExpr &expr, scf::ForOp loop) {
  return llvm::all_of(expr.terms, [&](const Term &term) {
    return term.loop ? !loop->isAncestor(term.loop) : loop.isDefinedOutsideOfLoop(term.value);
  });
}

static bool isLoopInvariant(const Address &address, scf::ForOp loop) {
  return isLoopInvariant(address.offset, loop) &&
         (address.base.address || loop.isDefinedOutsideOfLoop(address.base.value));
}

void AddressAnalysis::forEachUnrolledIteration(scf::ForOp loop, function_ref<void(AddressAnalysis &)> visit) {
  int64_t count = std::min(getTripCount(loop).value_or(maxUnrolledIterations), maxUnrolledIterations);
  std::optional<LinearExpr> difference = getBoundsDifference(loop);
  Value inductionVar = loop.getInductionVar();
  AddressAnalysis current = startIteration(loop, loop.getInitArgs());
  for (int64_t iteration = 0; iteration < count; ++iteration) {
    current.linearExprs[inductionVar] = getLinearExpr(loop.getLowerBound())
                                            .plus(getLinearExpr(loop.getStep()), iteration)
                                            .value_or(LinearExpr::opaque(inductionVar));
    if (difference && !difference->terms.empty())
      current.symbolicBoundsDifference = difference;
    visit(current);
    current = current.startIteration(loop, loop.getYieldedValues());
  }
}

AddressAnalysis AddressAnalysis::startIteration(scf::ForOp loop, ValueRange iterValues) {
  AddressAnalysis next;
  next.unrolledLoop = loop;
  for (auto [argument, value] : llvm::zip(loop.getRegionIterArgs(), iterValues)) {
    if (isa<PtrType>(value.getType())) {
      Address address = getAddress(value);
      next.addresses[argument] = isLoopInvariant(address, loop) ? address : Address::opaque(argument);
    } else {
      LinearExpr expr = getLinearExpr(value);
      next.linearExprs[argument] = isLoopInvariant(expr, loop) ? expr : LinearExpr::opaque(argument);
    }
  }
  return next;
}

Region *AddressAnalysis::getTakenRegion(scf::IfOp branch) {
  std::optional<int64_t> condition =
      isUnrolledIteration() ? getLinearExpr(branch.getCondition()).getConstant() : std::nullopt;
  if (!condition)
    return nullptr;
  return *condition ? &branch.getThenRegion() : &branch.getElseRegion();
}

/// Returns the value that an `scf.if` or `arith.select` forwards to `value`, or null if that is unknown.
Value AddressAnalysis::getSelectedValue(Value value) {
  if (auto branch = value.getDefiningOp<scf::IfOp>()) {
    Region *taken = getTakenRegion(branch);
    return taken ? taken->front().getTerminator()->getOperand(cast<OpResult>(value).getResultNumber()) : Value();
  }
  if (auto select = value.getDefiningOp<arith::SelectOp>(); select && isUnrolledIteration())
    if (std::optional<int64_t> condition = getLinearExpr(select.getCondition()).getConstant())
      return *condition ? select.getTrueValue() : select.getFalseValue();
  return {};
}

std::optional<LinearExpr> AddressAnalysis::evaluateInIteration(Value integer) {
  if (Value selected = getSelectedValue(integer))
    return getLinearExpr(selected);
  // LinearExpr constants are sign-extended, so an `i1` true is -1.
  if (auto comparison = integer.getDefiningOp<arith::CmpIOp>())
    if (std::optional<bool> holds = evaluateComparison(comparison))
      return LinearExpr{*holds ? -1 : 0};

  // Range inference serves as a constant evaluator because, unlike `fold`, it never modifies the op.
  auto op = integer.getDefiningOp<InferIntRangeInterface>();
  auto getWidth = [](Value value) {
    return value.getType().isIntOrIndex() ? ConstantIntRanges::getStorageBitwidth(value.getType()) : 0;
  };
  if (!op || op->getNumResults() != 1 || getWidth(integer) == 0)
    return std::nullopt;
  SmallVector<ConstantIntRanges, 2> operands;
  for (Value operand : op->getOperands()) {
    std::optional<int64_t> number = getWidth(operand) ? getLinearExpr(operand).getConstant() : std::nullopt;
    if (!number)
      return std::nullopt;
    operands.push_back(
        ConstantIntRanges::constant(APInt(getWidth(operand), *number, /*isSigned=*/true, /*implicitTrunc=*/true)));
  }
  std::optional<APInt> result;
  op.inferResultRanges(operands, [&](Value, const ConstantIntRanges &range) { result = range.getConstantValue(); });
  return result ? LinearExpr().plus({result->getSExtValue()}) : std::nullopt;
}

/// Evaluates a comparison from the difference of its operands, which may be known even when neither operand is.
std::optional<bool> AddressAnalysis::evaluateComparison(arith::CmpIOp comparison) {
  std::optional<LinearExpr> difference =
      getLinearExpr(comparison.getLhs()).plus(getLinearExpr(comparison.getRhs()), -1);
  if (!difference || comparison.getPredicate() >= arith::CmpIPredicate::ult)
    return std::nullopt;
  std::optional<int64_t> number = difference->getConstant();
  for (int64_t sign : {-1, 1})
    if (auto rest = symbolicBoundsDifference ? difference->plus(*symbolicBoundsDifference, -sign) : std::nullopt;
        rest && rest->terms.empty())
      number = sign * maxMagnitude;
  if (!number)
    return std::nullopt;
  return arith::applyCmpPredicate(comparison.getPredicate(), APInt(64, *number, /*isSigned=*/true), APInt(64, 0));
}

} // namespace mlir::pto
