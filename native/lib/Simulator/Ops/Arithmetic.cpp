// Elementwise vector arithmetic, comparison and selection.

#include "Exp.h"
#include "Lanewise.h"
#include "Table.h"

#include <cmath>

namespace vpto::sim {
namespace {

//===- What one lane computes ---------------------------------------------===//

struct Negate {
  template <typename T>
  T operator()(T value) const {
    return -value;
  }
};

struct Absolute {
  template <typename T>
  T operator()(T value) const {
    return value < 0 ? -value : value;
  }
};

struct Relu {
  template <typename T>
  T operator()(T value) const {
    return value > 0 ? value : 0;
  }
};

struct LeakyRelu {
  template <typename T>
  T operator()(T value, T slope) const {
    return value < T() ? value * slope : value;
  }
};

/// A NaN in either lane gives NaN. Of two zeros it gives the second, as the manual's formula does.
template <typename Compare>
struct Extreme {
  template <typename T>
  T operator()(T left, T right) const {
    return Compare()(left, right) | (left != left) ? left : right;
  }
};

struct Divide {
  template <typename T>
  T operator()(T dividend, T divisor) const {
    // Integers have at most 32 bits here, so the quotient cannot overflow 64.
    if constexpr (std::is_integral_v<T>)
      return divisor ? int64_t(dividend) / divisor : 0;
    else
      return dividend / divisor;
  }
};

/// `left * right + addend`, with the operands at these positions. Floats compute in f64, and round once.
template <int Left, int Right, int Addend>
struct MultiplyAdd {
  template <typename T>
  auto operator()(T first, T second, T third) const {
    std::tuple operands(first, second, third);
    std::conditional_t<std::is_integral_v<T>, T, double> left = std::get<Left>(operands);
    return left * std::get<Right>(operands) + std::get<Addend>(operands);
  }
};

struct Exp {
  double operator()(float value) const { return exponential(value); }
  double operator()(double value) const { return std::exp(value); }
};

struct Log {
  double operator()(double value) const { return std::log(value); }
};

struct Sqrt {
  template <typename T>
  T operator()(T value) const {
    return std::sqrt(value);
  }
};

struct ShiftLeft {
  template <typename T>
  T operator()(T value, T count) const {
    using Bits = std::make_unsigned_t<T>;
    return Bits(count) < 8 * sizeof(T) ? Bits(value) << count : 0;
  }
};

struct ShiftRight {
  template <typename T>
  T operator()(T value, T count) const {
    constexpr int last = 8 * sizeof(T) - 1;
    return std::make_unsigned_t<T>(count) <= last ? value >> count : value >> last >> 1;
  }
};

} // namespace

//===- Arithmetic ---------------------------------------------------------===//

template <typename Compute>
static Action buildNumeric(const Instruction &op) {
  return Lanewise(op, getNumericLoop<Compute>(getArithmeticElement(op)));
}

template <typename Compute>
static Action buildFunction(const Instruction &op) {
  Element element = getArithmeticElement(op);
  if (isInteger(element))
    notSimulated({"`", op.name, "` on integers, which the hardware lacks,"});
  return Lanewise(op, getFloatLoop<Compute>(element));
}

/// Clears the bits `cleared` of each word of the operand, and then flips the bits `flipped`.
static Action changeBits(LaneWords words, uint64_t cleared, uint64_t flipped) {
  return Action::vectorised([=](Context &context) {
    auto change = [=](uint64_t word) { return (word & ~cleared) ^ flipped; };
    words.map(context.beginVector(0), context.vector(1), change, context.vector(0));
  });
}

static Action buildAbsolute(const Instruction &op) {
  Element element = getArithmeticElement(op);
  LaneWords words(getSize(element));
  if (isFloat(element))
    return changeBits(words, words.signBits(), 0);
  // The instruction that ptoas emits for a device has no unsigned variant.
  Instruction asSigned = op;
  if (isUnsigned(element))
    asSigned.operands[0].element = parseElement(getName(element) + 1);
  return Lanewise(asSigned, getSize(element) == 8 ? getLoop<Absolute, int64_t>() : getLoop<Absolute, int32_t>());
}

static Action buildNegate(const Instruction &op) {
  Element element = getArithmeticElement(op);
  LaneWords words(getSize(element));
  return isFloat(element) ? changeBits(words, 0, words.signBits()) : Lanewise(op, getIntegerLoop<Negate>(element));
}

/// `overwritten` is the operand whose register the instruction writes.
static Action fuse(const Instruction &op, LaneLoop loop, unsigned overwritten) {
  return [overwritten, fused = Lanewise(op, loop), words = LaneWords(op.operands[0].size())](Context &context) {
    Vector &result = fused(context);
    const Vector &old = context.vector(overwritten), &mask = context.vector(3);
    if (words.areAllActive(mask))
      return;
    // ptoas emits the merging variant, which keeps these lanes, but the manual does not promise that.
    LaneWords::fill(result, [&](int word) {
      return result.lanes<uint64_t>()[word] | (old.lanes<uint64_t>()[word] & ~words.active(mask, word));
    });
    int size = words.laneSize();
    auto isInactive = [&](int lane) { return !isActive(mask, lane, size); };
    markUnspecified(context, result, size, isInactive, {"does not specify its inactive lanes"});
  };
}

template <typename Compute, unsigned Overwritten>
static Action buildFused(const Instruction &op) {
  return fuse(op, getNumericLoop<Compute>(getArithmeticElement(op)), Overwritten);
}

/// Whether `test` holds for the bits of any lane.
template <typename Test>
static bool anyLane(const Vector &value, int laneSize, Test test) {
  return withLaneType(laneSize, [&](auto type) {
    using Lane = decltype(type);
    Lane any = 0;
    for (int lane = 0; lane < lanesOf<Lane>; ++lane)
      any |= test(value.lanes<Lane>()[lane]);
    return any != 0;
  });
}

static Action buildDivide(const Instruction &op) {
  Element element = getArithmeticElement(op);
  // ptoas 0.60 divides these integers in software.
  if (isInteger(element) && element != Element::I16 && element != Element::I32)
    notSimulated({"`", op.name, "` on `", getName(element), "`, which ptoas lacks,"});
  Lanewise divide(op, isFloat(element) ? getFloatLoop<Divide>(element) : getLoop<Divide, int32_t>());
  int size = getSize(element);
  uint64_t magnitude = zeroExtend(-1, 8 * size - isFloat(element));
  return [=](Context &context) {
    Vector &result = divide(context);
    const Vector &divisor = context.vector(1), &mask = context.vector(2);
    auto isZero = [=](auto bits) { return !(bits & decltype(bits)(magnitude)); };
    auto dividesByZero = [&](int lane) { return isActive(mask, lane, size) && isZero(getLane(divisor, lane, size)); };
    if (anyLane(divisor, size, isZero))
      markUnspecified(context, result, size, dividesByZero, {"divides by zero"}, "zero-divisor");
  };
}

//===- Bits and wide integers ---------------------------------------------===//

template <typename Compute>
static Action buildBitwise(const Instruction &op) {
  return Action::vectorised([words = LaneWords(op.results[0].size())](Context &context) {
    words.map(context.beginVector(0), context.vector(2), Compute(), context.vector(0), context.vector(1));
  });
}

static Action buildShift(const Instruction &op) {
  Element element = getArithmeticElement(op);
  Lanewise shift(op, startsWith(op.mnemonic, "vshl") ? getIntegerLoop<ShiftLeft>(element)
                                                     : getIntegerLoop<ShiftRight>(element));
  return [shift, size = getSize(element), byScalar = op.operands[1].kind == Kind::Scalar](Context &context) {
    Vector &result = shift(context);
    uint8_t last = 8 * size - 1;
    auto isTooLarge = [=](auto count) { return count > last; };
    auto getCount = [&](int lane) { return byScalar ? context.integer(1) : getLane(context.vector(1), lane, size); };
    auto isOutOfRange = [&](int lane) { return isActive(context.vector(2), lane, size) && isTooLarge(getCount(lane)); };
    if (byScalar ? isTooLarge(getCount(0)) : anyLane(context.vector(1), size, isTooLarge))
      markUnspecified(context, result, size, isOutOfRange, {"shifts by a count outside 0 to ", last});
  };
}

template <typename Lane>
static void multiplyWide(Context &context) {
  const Vector &left = context.vector(0), &right = context.vector(1), &mask = context.vector(2);
  for (int half : {0, 1}) {
    auto multiply = [half](Lane a, Lane b) { return uint32_t(uint64_t(a) * uint64_t(b) >> 32 * half); };
    mapLanes<Lane>(context.beginVector(half), mask, multiply, left, right);
  }
}

static Action buildWithCarry(const Instruction &op) {
  // Subtraction adds the complement, so a set carry means that there was no borrow.
  return [subtracts = startsWith(op.mnemonic, "vsub"), hasCarry = op.operands.size() == 4](Context &context) {
    const Vector &left = context.vector(0), &right = context.vector(1), &mask = context.vector(2 + hasCarry);
    Vector carries;
    if (hasCarry)
      mapLanes<uint32_t>(carries, context.vector(2), [] { return 1; });
    else
      std::fill_n(carries.lanes<uint32_t>(), lanesOf<uint32_t>, subtracts);
    for (int half : {0, 1}) {
      auto add = [&](uint32_t a, uint32_t b, uint32_t carry) {
        return uint32_t((uint64_t(a) + (subtracts ? ~b : b) + carry) >> 32 * half);
      };
      Vector &result = context.beginVector(half);
      mapLanes<uint32_t>(result, mask, add, left, right, carries);
      if (half)
        convertToMask(result, sizeof(uint32_t));
    }
  };
}

//===- Comparison and selection -------------------------------------------===//

static Action buildCompare(const Instruction &op) {
  static const std::map<std::string_view, LaneLoop (*)(Element)> modes = {
      {"eq", getNumericLoop<std::equal_to<>>}, {"ne", getNumericLoop<std::not_equal_to<>>},
      {"lt", getNumericLoop<std::less<>>},     {"le", getNumericLoop<std::less_equal<>>},
      {"gt", getNumericLoop<std::greater<>>},  {"ge", getNumericLoop<std::greater_equal<>>},
  };
  Lanewise compare(op, modes.at(op.getText("cmp_mode"))(getArithmeticElement(op)));
  return [compare, size = op.operands[0].size()](Context &context) { convertToMask(compare(context), size); };
}

static Action buildSelect(const Instruction &op) {
  return [words = LaneWords(op.results[0].size())](Context &context) {
    selectLanes(context.beginVector(0), words, context.vector(0), context.vector(1), context.vector(2));
  };
}

void addArithmeticOps(OpTable &table) {
  table.add({"vabs"}, buildAbsolute);
  table.add({"vneg"}, buildNegate);
  table.add({"vrelu"}, buildNumeric<Relu>);
  table.add({"vadd", "vadds"}, buildNumeric<std::plus<>>);
  table.add({"vsub"}, buildNumeric<std::minus<>>);
  table.add({"vmul", "vmuls"}, buildNumeric<std::multiplies<>>);
  table.add({"vdiv"}, buildDivide);
  table.add({"vmax", "vmaxs"}, buildNumeric<Extreme<std::greater<>>>);
  table.add({"vmin", "vmins"}, buildNumeric<Extreme<std::less<>>>);
  table.add({"vlrelu", "vprelu"}, buildNumeric<LeakyRelu>);
  table.add({"vmula"}, buildFused<MultiplyAdd<1, 2, 0>, 0>);
  table.add({"vmadd"}, buildFused<MultiplyAdd<0, 1, 2>, 0>);
  table.add({"vaxpy"}, buildFused<MultiplyAdd<0, 2, 1>, 1>);
  table.add({"vexp"}, buildFunction<Exp>);
  table.add({"vln"}, buildFunction<Log>);
  table.add({"vsqrt"}, buildFunction<Sqrt>);

  table.add({"vnot"}, [](const Instruction &op) { return changeBits(LaneWords(op.results[0].size()), 0, -1); });
  table.add({"vand"}, buildBitwise<std::bit_and<>>);
  table.add({"vor"}, buildBitwise<std::bit_or<>>);
  table.add({"vxor"}, buildBitwise<std::bit_xor<>>);
  table.add({"vshl", "vshr", "vshls", "vshrs"}, buildShift);
  table.add({"vmull"}, [](const Instruction &op) -> Action {
    return isUnsigned(op.results[0].element) ? multiplyWide<uint32_t> : multiplyWide<int32_t>;
  });
  table.add({"vaddc", "vsubc", "vaddcs", "vsubcs"}, buildWithCarry);

  table.add({"vcmp", "vcmps"}, buildCompare);
  table.add({"vsel"}, buildSelect);
}

} // namespace vpto::sim
