#include "Concolic.h"

namespace mlir::pto {
namespace {

/// A remainder by at most this selects a buffer or an event, so it is part of the path, like the outcome of a branch.
constexpr int64_t maxRingSize = 16;

/// A hash that is the same in every process, unlike `llvm::hash_combine`.
uint64_t hashWords(std::initializer_list<uint64_t> words) {
  uint64_t hash = 0;
  for (uint64_t word : words) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15 + 1;
    hash = (hash ^ (hash >> 29)) * 0xbf58476d1ce4e5b9;
    hash ^= hash >> 32;
  }
  return hash;
}

/// Returns the result of a non-linear op. Equal operands give it the same symbol.
ConcolicValue makeOpaque(Opcode opcode, ConcolicValue left, ConcolicValue right, int64_t number) {
  if (left.isConstant() && right.isConstant())
    return {number};
  uint64_t symbol = hashWords({uint64_t(opcode), uint64_t(left.number), left.inputs, left.iterations,
                               uint64_t(right.number), right.inputs, right.iterations});
  bool known = left.known && right.known;
  return {known ? number : 0, symbol, 0, nullptr, known};
}

ConcolicValue makeUnknown(Opcode opcode, ConcolicValue left, ConcolicValue right) {
  left.known = false;
  left.inputs = hashWords({left.inputs});
  return makeOpaque(opcode, left, right, 0);
}

} // namespace

ConcolicValue ConcolicValue::plus(const ConcolicValue &other, int64_t scale) const {
  return {std::clamp(number + saturatingMul(other.number, scale), -maxMagnitude, maxMagnitude),
          inputs + other.inputs * uint64_t(scale), iterations + other.iterations * uint64_t(scale), object,
          known && other.known};
}

std::optional<int64_t> getTripCount(ConcolicValue lower, ConcolicValue upper, ConcolicValue step) {
  if (!lower.known || !upper.known || !step.known || step.number <= 0)
    return std::nullopt;
  return std::max<int64_t>(0, llvm::divideCeilSigned(upper.number - lower.number, step.number));
}

/// Each core has its own symbols, since the addresses of different cores are compared.
uint64_t ConcolicEvaluator::createSymbol() { return hashWords({++symbolCount * coreCount + core}); }

ConcolicValue ConcolicEvaluator::getInput(unsigned number) const {
  std::optional<unsigned> index = slice.inputs[number].exceeds;
  return {index ? std::max(inputs[number], inputs[*index] + 1) : inputs[number], hashWords({0, number})};
}

ConcolicValue ConcolicEvaluator::evaluate(const SliceOp &op, function_ref<ConcolicValue(Value)> get) {
  auto operand = [&](unsigned number) { return get(op.op->getOperand(number)); };
  ConcolicValue result;
  switch (op.opcode) {
  case Opcode::None:
  case Opcode::Unknown:
    return createUnknown();
  case Opcode::Input:
    return getInput(op.immediate);
  case Opcode::CoreIndex:
    return {core == SecondVectorCore};
  case Opcode::CoreCount:
    return {core == CubeCore ? 1 : 2};
  case Opcode::Load:
    result = {inputs[op.immediate], createSymbol()};
    if (int64_t difference = inputs[op.immediate + 1]) {
      int64_t size = std::max<int64_t>(getElementBytes(op.op->getOperand(0).getType()), 1);
      ConcolicValue address = operand(0).plus(operand(1), size);
      if (!address.known)
        return createUnknown();
      result = result.plus({address.number / size}, difference);
    }
    break;
  case Opcode::Object:
    result = op.object->kind == BaseObject::Absolute ? operand(0) : ConcolicValue();
    result.object = op.object;
    return result;
  case Opcode::AddPtr:
    return operand(0).plus(operand(1), op.immediate);
  case Opcode::UpdatedPtr:
    return operand(op.immediate).plus(createUnknown());
  case Opcode::Compare:
    return compare(op, operand(0), operand(1));
  case Opcode::Select:
    result = operand(0);
    constraints.push_back({PathConstraint::Constant, op.op, result.number});
    return result.known ? operand(result.number ? 1 : 2) : createUnknown();
  case Opcode::RemainingCount:
    result = operand(0).plus({op.immediate}, -1);
    return !result.known ? createUnknown() : isLess(op, 0, result.number) ? result : ConcolicValue();
  case Opcode::FloorRem:
    result = operand(0);
    return result.known ? divide(op, op.opcode, result, {op.immediate})
                        : makeUnknown(op.opcode, result, {op.immediate});
  case Opcode::Constant:
    result = {op.immediate};
    break;
  case Opcode::Cast:
    result = operand(0);
    if (op.op->getOperand(0).getType().isInteger(1) && op.width > 1)
      result = ConcolicValue().plus(result, -1);
    break;
  case Opcode::ZeroExtend:
    result = operand(0);
    if (result.known && isLess(op, result.number, 0))
      return makeUnknown(op.opcode, result, {});
    break;
  default:
    result = evaluateBinary(op, operand(0), operand(1));
  }
  // Wrapping is not modelled. Inputs are small enough that 32-bit offsets seldom overflow.
  bool fits = op.width == 1 ? result.number == 0 || result.number == 1
                            : llvm::isIntN(std::clamp(op.width, 2u, 48u), result.number);
  return fits ? result : makeUnknown(op.opcode, result, {});
}

bool ConcolicEvaluator::isLess(const SliceOp &op, int64_t left, int64_t right) {
  // The odd number is never zero, so that equal operands are on the same side as greater ones.
  constraints.push_back({PathConstraint::Sign, op.op, 2 * (left - right) + 1});
  return left < right;
}

ConcolicValue ConcolicEvaluator::compare(const SliceOp &op, ConcolicValue left, ConcolicValue right) {
  using Predicate = arith::CmpIPredicate;
  if (!left.known || !right.known || (op.isUnsigned && (left.number < 0 || right.number < 0)))
    return createUnknown();
  switch (auto predicate = Predicate(op.immediate)) {
  case Predicate::eq:
  case Predicate::ne:
    constraints.push_back({PathConstraint::Sign, op.op, left.number - right.number});
    return {(left.number == right.number) == (predicate == Predicate::eq)};
  case Predicate::slt:
  case Predicate::ult:
    return {isLess(op, left.number, right.number)};
  case Predicate::sge:
  case Predicate::uge:
    return {!isLess(op, left.number, right.number)};
  case Predicate::sgt:
  case Predicate::ugt:
    return {isLess(op, right.number, left.number)};
  default:
    return {!isLess(op, right.number, left.number)};
  }
}

ConcolicValue ConcolicEvaluator::evaluateBinary(const SliceOp &op, ConcolicValue left, ConcolicValue right) {
  Opcode opcode = op.opcode;
  if (opcode == Opcode::Add || opcode == Opcode::Sub)
    return left.plus(right, opcode == Opcode::Add ? 1 : -1);
  if ((opcode == Opcode::Mul || opcode == Opcode::And) && left.isConstant() && !right.isConstant())
    std::swap(left, right);
  if (opcode == Opcode::Mul) {
    constraints.push_back({PathConstraint::Product, op.op, left.number, right.number});
    return right.isConstant() ? ConcolicValue().plus(left, right.number)
                              : makeOpaque(opcode, left, right, saturatingMul(left.number, right.number));
  }
  if (!left.known || !right.known || (op.isUnsigned && (left.number < 0 || right.number < 0)))
    return makeUnknown(opcode, left, right);

  switch (opcode) {
  case Opcode::Min:
  case Opcode::Max:
    return isLess(op, left.number, right.number) == (opcode == Opcode::Min) ? left : right;
  case Opcode::ShiftLeft:
  case Opcode::ShiftRight: {
    if (right.number < 0 || right.number >= 48)
      return makeUnknown(opcode, left, right);
    constraints.push_back({PathConstraint::Constant, op.op, right.number});
    ConcolicValue power = makeOpaque(opcode, {}, right, int64_t(1) << right.number);
    if (opcode == Opcode::ShiftRight)
      return divide(op, Opcode::FloorDiv, left, power);
    return power.isConstant() ? ConcolicValue().plus(left, power.number)
                              : makeOpaque(opcode, left, right, saturatingMul(left.number, power.number));
  }
  case Opcode::And:
    if (op.width > 1 && left.number >= 0 && right.isConstant() && llvm::isMask_64(right.number))
      return divide(op, Opcode::Rem, left, {right.number + 1});
    [[fallthrough]];
  case Opcode::Or:
  case Opcode::Xor:
    constraints.push_back({PathConstraint::Constant, op.op, left.number, right.number});
    return makeOpaque(opcode, left, right,
                      opcode == Opcode::And  ? left.number & right.number
                      : opcode == Opcode::Or ? left.number | right.number
                                             : left.number ^ right.number);
  default:
    return divide(op, opcode, left, right);
  }
}

ConcolicValue ConcolicEvaluator::divide(const SliceOp &op, Opcode opcode, ConcolicValue dividend,
                                        ConcolicValue divisor) {
  int64_t a = dividend.number, b = divisor.number;
  if (b <= 0)
    return makeUnknown(opcode, dividend, divisor);
  // Reduce each kind of division to floor division of a non-negative number.
  bool isNegative = isLess(op, a, 0);
  bool roundsAway = isNegative ? opcode == Opcode::FloorDiv || opcode == Opcode::FloorRem : opcode == Opcode::CeilDiv;
  int64_t magnitude = std::abs(a) + (roundsAway ? b - 1 : 0);
  constraints.push_back({PathConstraint::Quotient, op.op, magnitude, b});
  int64_t number = (isNegative ? -1 : 1) * (opcode == Opcode::Rem ? magnitude % b : magnitude / b);
  if (opcode == Opcode::FloorRem)
    number = a - number * b;

  if ((opcode == Opcode::Rem || opcode == Opcode::FloorRem) && divisor.isConstant() &&
      (b <= maxRingSize || dividend.inputs == 0))
    return {number};
  if (divisor.isConstant() && dividend.inputs == 0 && dividend.iterations != 0)
    return {number, 0, hashWords({dividend.iterations, uint64_t(b)})};
  return makeOpaque(opcode, dividend, divisor, number);
}

} // namespace mlir::pto
