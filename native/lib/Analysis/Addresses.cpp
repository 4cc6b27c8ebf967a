#include "vpto/Analysis/Addresses.h"

#include "vpto/Analysis/Marks.h"
#include "vpto/Dialect/Ops/Buffer.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/Support/SaveAndRestore.h"

namespace mlir::pto {
namespace {

// Past these a value is simply an unknown, which keeps the analysis linear and off the end of the stack.
constexpr size_t mostTerms = 8;
constexpr unsigned deepestChain = 128;

bool isTooLarge(int64_t number) { return number >= largestNumber || number <= -largestNumber; }

/// Narrower integers wrap within the range of real offsets.
bool holdsOffsets(Type type) { return type.isIndex() || type.isInteger(32) || type.isInteger(64); }

/// What `Add` adds to a loop's argument on each trip, if that is a constant.
template <typename Add>
std::optional<int64_t> getIncrement(scf::ForOp loop, BlockArgument argument) {
  auto add = loop.getTiedLoopYieldedValue(argument)->get().template getDefiningOp<Add>();
  return add && add->getOperand(0) == argument ? getConstantIntValue(add->getOperand(1)) : std::nullopt;
}

Linear countTrips(scf::ForOp loop) { return {0, {{Value(), loop, 1}}}; }

} // namespace

std::optional<Linear> Linear::plus(const Linear &other, int64_t factor) const {
  Linear sum = *this;
  bool fits = true;
  auto accumulate = [&](int64_t &total, int64_t part) {
    int64_t product = clampedProduct(part, factor);
    total += product;
    fits &= !isTooLarge(product) && !isTooLarge(total);
  };
  accumulate(sum.constant, other.constant);
  for (const Term &term : other.terms) {
    Term *same = llvm::find_if(sum.terms, [&](const Term &own) { return own.hasUnknownOf(term); });
    if (same == sum.terms.end())
      same = &sum.terms.emplace_back(Term{term.value, term.loop, 0});
    accumulate(same->factor, term.factor);
    if (same->factor == 0)
      sum.terms.erase(same);
  }
  return fits && sum.terms.size() <= mostTerms ? std::optional(std::move(sum)) : std::nullopt;
}

Linear AddressAnalysis::getLinear(Value integer) {
  if (auto known = linears.find(integer); known != linears.end())
    return known->second;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  std::optional<Linear> linear = depth < deepestChain ? derive(integer) : std::nullopt;
  return linears[integer] = linear ? std::move(*linear) : Linear::ofUnknown(integer);
}

std::optional<Linear> AddressAnalysis::derive(Value integer) {
  if (std::optional<Linear> known = isForOneTrip() ? evaluate(integer) : std::nullopt)
    return known;
  if (!holdsOffsets(integer.getType()))
    return std::nullopt;
  if (auto argument = dyn_cast<BlockArgument>(integer)) {
    auto loop = dyn_cast<scf::ForOp>(argument.getOwner()->getParentOp());
    return loop ? deriveInLoop(argument, loop) : std::nullopt;
  }
  if (std::optional<int64_t> constant = getConstantIntValue(integer))
    return Linear().plus({*constant});

  Operation *op = integer.getDefiningOp();
  auto operand = [&](unsigned number) { return getLinear(op->getOperand(number)); };
  if (isa<arith::AddIOp, arith::SubIOp>(op))
    return operand(0).plus(operand(1), isa<arith::AddIOp>(op) ? 1 : -1);
  if (isa<arith::MulIOp>(op)) {
    Linear left = operand(0), right = operand(1);
    if (left.terms.empty())
      std::swap(left, right);
    return right.terms.empty() ? Linear().plus(left, right.constant) : std::nullopt;
  }
  if (isa<arith::IndexCastOp, arith::ExtSIOp, UnrealizedConversionCastOp>(op) && op->getNumOperands() == 1 &&
      holdsOffsets(op->getOperand(0).getType())) {
    Linear same = operand(0);
    return integer.getType().isInteger(32) && !llvm::isInt<32>(same.constant) ? std::nullopt : std::optional(same);
  }
  return std::nullopt;
}

std::optional<Linear> AddressAnalysis::deriveInLoop(BlockArgument argument, scf::ForOp loop) {
  bool isCounter = argument == loop.getInductionVar();
  std::optional<int64_t> step =
      isCounter ? getConstantIntValue(loop.getStep()) : getIncrement<arith::AddIOp>(loop, argument);
  Value first = isCounter ? loop.getLowerBound() : loop.getTiedLoopInit(argument)->get();
  return step ? getLinear(first).plus(countTrips(loop), *step) : std::nullopt;
}

std::optional<Linear> AddressAnalysis::getSpan(scf::ForOp loop) {
  return getLinear(loop.getUpperBound()).plus(getLinear(loop.getLowerBound()), -1);
}

std::optional<int64_t> AddressAnalysis::getTripCount(scf::ForOp loop) {
  std::optional<Linear> span = getSpan(loop);
  std::optional<int64_t> step = getLinear(loop.getStep()).getConstant();
  if (!span || !span->terms.empty() || !step || *step <= 0)
    return std::nullopt;
  return span->constant <= 0 ? 0 : (span->constant + *step - 1) / *step;
}

Address AddressAnalysis::getAddress(Value pointer) {
  if (auto known = addresses.find(pointer); known != addresses.end())
    return known->second;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  std::optional<Address> address = depth < deepestChain ? trace(pointer) : std::nullopt;
  return addresses[pointer] = address ? std::move(*address) : Address::ofUnknown(pointer);
}

Address AddressAnalysis::getAddress(Value pointer, Value count, int64_t unitBytes) {
  Address address = getAddress(pointer);
  std::optional<Linear> offset = address.offset.plus(getLinear(count), unitBytes);
  // Two such addresses compare equal only if they have the same count.
  return offset ? Address{address.root, std::move(*offset)} : Address::ofUnknown(count);
}

std::optional<Address> AddressAnalysis::trace(Value pointer) {
  if (auto advance = pointer.getDefiningOp<AddPtrOp>())
    return getAddress(advance.getPtr(), advance.getOffset(), getElementBytes(pointer.getType()));
  if (auto cast = pointer.getDefiningOp<CastPtrOp>())
    return traceCast(cast);
  if (Value chosen = getChosen(pointer))
    return getAddress(chosen);

  auto argument = dyn_cast<BlockArgument>(pointer);
  Operation *owner = argument ? argument.getOwner()->getParentOp() : nullptr;
  if (auto kernel = dyn_cast_if_present<FunctionOpInterface>(owner)) {
    std::optional<int64_t> bytes = marks::getNumber(kernel.getArgAttr(argument.getArgNumber(), marks::bytes));
    return Address{{bytes ? Root::ParameterTile : Root::ParameterPointer, pointer, bytes}, {}};
  }
  auto loop = dyn_cast_if_present<scf::ForOp>(owner);
  std::optional<int64_t> step = loop ? getIncrement<AddPtrOp>(loop, argument) : std::nullopt;
  if (!step)
    return std::nullopt;
  Address first = getAddress(loop.getTiedLoopInit(argument)->get());
  auto offset = first.offset.plus(countTrips(loop), clampedProduct(*step, getElementBytes(pointer.getType())));
  return offset ? std::optional(Address{first.root, *offset}) : std::nullopt;
}

std::optional<Address> AddressAnalysis::traceCast(Operation *cast) {
  Value input = cast->getOperand(0);
  if (isa<PtrType>(input.getType()))
    return getAddress(input);
  Linear address = getLinear(input);
  if (std::optional<int64_t> bytes = marks::getNumber(cast->getAttr(marks::bytes)))
    return Address{{Root::LocalTile, cast->getResult(0), bytes, address.getConstant()}, {}};
  return Address{{Root::Absolute, Value(), std::nullopt, 0}, address};
}

} // namespace mlir::pto
