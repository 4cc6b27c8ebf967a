#include "vpto/Analysis/AddressAnalysis.h"

#include "vpto/Analysis/LoweringAttrs.h"
#include "vpto/Dialect/Ops/Buffer.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir::pto {
namespace {

// Beyond these limits a value is treated as opaque, which bounds the running time and the recursion depth.
constexpr size_t maxTerms = 8;
constexpr unsigned maxDepth = 128;

bool isTooLarge(int64_t number) { return number >= maxMagnitude || number <= -maxMagnitude; }

/// Narrower integer types are excluded because realistic offsets overflow them.
bool isOffsetType(Type type) { return type.isIndex() || type.isInteger(32) || type.isInteger(64); }

/// Returns the constant that an `AddOp` adds to the iter_arg `argument` on each iteration, if there is one.
template <typename AddOp>
std::optional<int64_t> getIncrement(scf::ForOp loop, BlockArgument argument) {
  auto add = loop.getTiedLoopYieldedValue(argument)->get().template getDefiningOp<AddOp>();
  return add && add->getOperand(0) == argument ? getConstantIntValue(add->getOperand(1)) : std::nullopt;
}

LinearExpr getIterationNumber(scf::ForOp loop) { return {0, {{Value(), loop, 1}}}; }

} // namespace

std::optional<LinearExpr> LinearExpr::plus(const LinearExpr &other, int64_t scale) const {
  LinearExpr sum = *this;
  bool fits = true;
  auto accumulate = [&](int64_t &total, int64_t part) {
    int64_t product = saturatingMul(part, scale);
    total += product;
    fits &= !isTooLarge(product) && !isTooLarge(total);
  };
  accumulate(sum.constant, other.constant);
  for (const Term &term : other.terms) {
    Term *same = llvm::find_if(sum.terms, [&](const Term &existing) { return existing.hasSameVariable(term); });
    if (same == sum.terms.end())
      same = &sum.terms.emplace_back(Term{term.value, term.loop, 0});
    accumulate(same->coefficient, term.coefficient);
    if (same->coefficient == 0)
      sum.terms.erase(same);
  }
  return fits && sum.terms.size() <= maxTerms ? std::optional(std::move(sum)) : std::nullopt;
}

LinearExpr AddressAnalysis::getLinearExpr(Value integer) {
  if (auto cached = linearExprs.find(integer); cached != linearExprs.end())
    return cached->second;
  llvm::SaveAndRestore depthGuard(depth, depth + 1);
  std::optional<LinearExpr> expr = depth < maxDepth ? computeLinearExpr(integer) : std::nullopt;
  return linearExprs[integer] = expr ? std::move(*expr) : LinearExpr::opaque(integer);
}

std::optional<LinearExpr> AddressAnalysis::computeLinearExpr(Value integer) {
  if (!isOffsetType(integer.getType()))
    return std::nullopt;
  if (auto argument = dyn_cast<BlockArgument>(integer)) {
    auto loop = dyn_cast<scf::ForOp>(argument.getOwner()->getParentOp());
    return loop ? computeForLoopArgument(argument, loop) : std::nullopt;
  }
  if (std::optional<int64_t> constant = getConstantIntValue(integer))
    return LinearExpr().plus({*constant});

  Operation *op = integer.getDefiningOp();
  auto operand = [&](unsigned number) { return getLinearExpr(op->getOperand(number)); };
  if (isa<arith::AddIOp, arith::SubIOp>(op))
    return operand(0).plus(operand(1), isa<arith::AddIOp>(op) ? 1 : -1);
  if (isa<arith::MulIOp>(op)) {
    LinearExpr left = operand(0), right = operand(1);
    if (left.terms.empty())
      std::swap(left, right);
    return right.terms.empty() ? LinearExpr().plus(left, right.constant) : std::nullopt;
  }
  if (isa<arith::IndexCastOp, arith::ExtSIOp, UnrealizedConversionCastOp>(op) && op->getNumOperands() == 1 &&
      isOffsetType(op->getOperand(0).getType())) {
    LinearExpr source = operand(0);
    return integer.getType().isInteger(32) && !llvm::isInt<32>(source.constant) ? std::nullopt : std::optional(source);
  }
  return std::nullopt;
}

std::optional<LinearExpr> AddressAnalysis::computeForLoopArgument(BlockArgument argument, scf::ForOp loop) {
  bool isInductionVar = argument == loop.getInductionVar();
  std::optional<int64_t> step =
      isInductionVar ? getConstantIntValue(loop.getStep()) : getIncrement<arith::AddIOp>(loop, argument);
  Value initial = isInductionVar ? loop.getLowerBound() : loop.getTiedLoopInit(argument)->get();
  return step ? getLinearExpr(initial).plus(getIterationNumber(loop), *step) : std::nullopt;
}

std::optional<LinearExpr> AddressAnalysis::getBoundsDifference(scf::ForOp loop) {
  return getLinearExpr(loop.getUpperBound()).plus(getLinearExpr(loop.getLowerBound()), -1);
}

std::optional<int64_t> AddressAnalysis::getTripCount(scf::ForOp loop) {
  std::optional<LinearExpr> difference = getBoundsDifference(loop);
  std::optional<int64_t> step = getLinearExpr(loop.getStep()).getConstant();
  if (!difference || !difference->terms.empty() || !step || *step <= 0)
    return std::nullopt;
  return difference->constant <= 0 ? 0 : (difference->constant + *step - 1) / *step;
}

Address AddressAnalysis::getAddress(Value pointer) {
  if (auto cached = addresses.find(pointer); cached != addresses.end())
    return cached->second;
  llvm::SaveAndRestore depthGuard(depth, depth + 1);
  std::optional<Address> address = depth < maxDepth ? computeAddress(pointer) : std::nullopt;
  return addresses[pointer] = address ? std::move(*address) : Address::opaque(pointer);
}

Address AddressAnalysis::getAddress(Value pointer, Value count, int64_t unitBytes) {
  Address address = getAddress(pointer);
  std::optional<LinearExpr> offset = address.offset.plus(getLinearExpr(count), unitBytes);
  // Use `count` as the opaque base, so that two such addresses are equal only if they have the same count.
  return offset ? Address{address.base, std::move(*offset)} : Address::opaque(count);
}

std::optional<Address> AddressAnalysis::computeAddress(Value pointer) {
  if (auto addPtr = pointer.getDefiningOp<AddPtrOp>())
    return getAddress(addPtr.getPtr(), addPtr.getOffset(), getElementBytes(pointer.getType()));
  if (auto cast = pointer.getDefiningOp<CastPtrOp>())
    return computeCastAddress(cast);

  auto argument = dyn_cast<BlockArgument>(pointer);
  Operation *owner = argument ? argument.getOwner()->getParentOp() : nullptr;
  if (auto kernel = dyn_cast_if_present<FunctionOpInterface>(owner)) {
    std::optional<int64_t> bytes = attrs::getInteger(kernel.getArgAttr(argument.getArgNumber(), attrs::bytes));
    return Address{{bytes ? BaseObject::ParameterTile : BaseObject::ParameterPointer, pointer, bytes}, {}};
  }
  auto loop = dyn_cast_if_present<scf::ForOp>(owner);
  std::optional<int64_t> step = loop ? getIncrement<AddPtrOp>(loop, argument) : std::nullopt;
  if (!step)
    return std::nullopt;
  Address initial = getAddress(loop.getTiedLoopInit(argument)->get());
  auto offset = initial.offset.plus(getIterationNumber(loop), saturatingMul(*step, getElementBytes(pointer.getType())));
  return offset ? std::optional(Address{initial.base, *offset}) : std::nullopt;
}

std::optional<Address> AddressAnalysis::computeCastAddress(Operation *cast) {
  Value input = cast->getOperand(0);
  if (isa<PtrType>(input.getType()))
    return getAddress(input);
  LinearExpr address = getLinearExpr(input);
  if (std::optional<int64_t> bytes = attrs::getInteger(cast->getAttr(attrs::bytes)))
    return Address{{BaseObject::LocalTile, cast->getResult(0), bytes, address.getConstant()}, {}};
  return Address{{BaseObject::Absolute, Value(), std::nullopt, 0}, address};
}

} // namespace mlir::pto
