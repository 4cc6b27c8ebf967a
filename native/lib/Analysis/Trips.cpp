// The part of the address analysis that looks at one trip of a loop.

#include "vpto/Analysis/Addresses.h"

namespace mlir::pto {

/// Whether the sum means on the next trip of `loop` what it means on this one.
static bool outlastsTrip(const Linear &linear, scf::ForOp loop) {
  return llvm::all_of(linear.terms, [&](const Term &term) {
    return term.loop ? !loop->isAncestor(term.loop) : loop.isDefinedOutsideOfLoop(term.value);
  });
}

static bool outlastsTrip(const Address &address, scf::ForOp loop) {
  return outlastsTrip(address.offset, loop) &&
         (address.root.address || loop.isDefinedOutsideOfLoop(address.root.value));
}

void AddressAnalysis::forEachFirstTrip(scf::ForOp loop, function_ref<void(AddressAnalysis &)> visit) {
  int64_t count = std::min(getTripCount(loop).value_or(firstTrips), firstTrips);
  std::optional<Linear> span = getSpan(loop);
  Value counter = loop.getInductionVar();
  AddressAnalysis current = startTrip(loop, loop.getInitArgs());
  for (int64_t trip = 0; trip < count; ++trip) {
    current.linears[counter] =
        getLinear(loop.getLowerBound()).plus(getLinear(loop.getStep()), trip).value_or(Linear::ofUnknown(counter));
    if (span && !span->terms.empty())
      current.longSpan = span;
    visit(current);
    current = current.startTrip(loop, loop.getYieldedValues());
  }
}

AddressAnalysis AddressAnalysis::startTrip(scf::ForOp loop, ValueRange carried) {
  AddressAnalysis next;
  next.steppedLoop = loop;
  for (auto [argument, value] : llvm::zip(loop.getRegionIterArgs(), carried)) {
    if (isa<PtrType>(value.getType())) {
      Address address = getAddress(value);
      next.addresses[argument] = outlastsTrip(address, loop) ? address : Address::ofUnknown(argument);
    } else {
      Linear linear = getLinear(value);
      next.linears[argument] = outlastsTrip(linear, loop) ? linear : Linear::ofUnknown(argument);
    }
  }
  return next;
}

Region *AddressAnalysis::getSideTaken(scf::IfOp branch) {
  std::optional<int64_t> condition = isForOneTrip() ? getLinear(branch.getCondition()).getConstant() : std::nullopt;
  if (!condition)
    return nullptr;
  return *condition ? &branch.getThenRegion() : &branch.getElseRegion();
}

/// What a branch or a `select` passes on, or null if that is not known.
Value AddressAnalysis::getChosen(Value value) {
  if (auto branch = value.getDefiningOp<scf::IfOp>()) {
    Region *side = getSideTaken(branch);
    return side ? side->front().getTerminator()->getOperand(cast<OpResult>(value).getResultNumber()) : Value();
  }
  if (auto select = value.getDefiningOp<arith::SelectOp>(); select && isForOneTrip())
    if (std::optional<int64_t> condition = getLinear(select.getCondition()).getConstant())
      return *condition ? select.getTrueValue() : select.getFalseValue();
  return {};
}

std::optional<Linear> AddressAnalysis::evaluate(Value integer) {
  if (Value chosen = getChosen(integer))
    return getLinear(chosen);
  // As in any sum, one bit is signed.
  if (auto comparison = integer.getDefiningOp<arith::CmpIOp>())
    if (std::optional<bool> holds = compare(comparison))
      return Linear{*holds ? -1 : 0};

  // Unlike folding, inferring a range leaves the op as it is; and from single values it gives a single value.
  auto op = integer.getDefiningOp<InferIntRangeInterface>();
  auto getWidth = [](Value value) {
    return value.getType().isIntOrIndex() ? ConstantIntRanges::getStorageBitwidth(value.getType()) : 0;
  };
  if (!op || op->getNumResults() != 1 || getWidth(integer) == 0)
    return std::nullopt;
  SmallVector<ConstantIntRanges, 2> operands;
  for (Value operand : op->getOperands()) {
    std::optional<int64_t> number = getWidth(operand) ? getLinear(operand).getConstant() : std::nullopt;
    if (!number)
      return std::nullopt;
    operands.push_back(
        ConstantIntRanges::constant(APInt(getWidth(operand), *number, /*isSigned=*/true, /*implicitTrunc=*/true)));
  }
  std::optional<APInt> result;
  op.inferResultRanges(operands, [&](Value, const ConstantIntRanges &range) { result = range.getConstantValue(); });
  return result ? Linear().plus({result->getSExtValue()}) : std::nullopt;
}

/// Decides by the difference of the two sides, which may be known although neither is.
std::optional<bool> AddressAnalysis::compare(arith::CmpIOp comparison) {
  std::optional<Linear> difference = getLinear(comparison.getLhs()).plus(getLinear(comparison.getRhs()), -1);
  if (!difference || comparison.getPredicate() >= arith::CmpIPredicate::ult)
    return std::nullopt;
  std::optional<int64_t> number = difference->getConstant();
  for (int64_t sign : {-1, 1})
    if (auto rest = longSpan ? difference->plus(*longSpan, -sign) : std::nullopt; rest && rest->terms.empty())
      number = sign * largestNumber;
  if (!number)
    return std::nullopt;
  return arith::applyCmpPredicate(comparison.getPredicate(), APInt(64, *number, /*isSigned=*/true), APInt(64, 0));
}

} // namespace mlir::pto
