// Scalar ops of MLIR's `arith` and `math` dialects.

#include "Formats.h"
#include "Table.h"

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace vpto::sim {

static int getWidth(const Value &value) { return getBitWidth(value.element); }

static Action buildConstant(const Instruction &op) {
  const Value &result = op.results[0];
  if (result.kind != Kind::Scalar)
    notSimulated({"a constant of this type"});
  int64_t value = op.getInteger("value");
  int64_t bits = isInteger(result.element) ? signExtend(value, getWidth(result)) : zeroExtend(value, getWidth(result));
  return [bits](Context &context) { context.setScalar(0, {bits}); };
}

//===- Integers -----------------------------------------------------------===//

/// `Integer` is the type in which `compute` gets the operands, which says how they are extended.
template <typename Integer, typename Compute>
static void addIntegerOp(OpTable &table, std::string_view name, Compute compute) {
  table.add({name}, [compute](const Instruction &op) -> Action {
    return [compute, width = getWidth(op.results[0])](Context &context) {
      auto get = [&](unsigned operand) -> Integer {
        return std::is_signed_v<Integer> ? context.integer(operand) : zeroExtend(context.integer(operand), width);
      };
      context.setScalar(0, {signExtend(compute(get(0), get(1)), width)});
    };
  });
}

template <typename Integer>
static Integer divide(Integer dividend, Integer divisor) {
  if (!divisor)
    trap("zero-divisor", {"an integer is divided by zero"});
  // The CPU faults on the most negative number divided by -1.
  return std::is_signed_v<Integer> && divisor == Integer(-1) ? -dividend : dividend / divisor;
}

template <typename Integer>
static Integer getRemainder(Integer dividend, Integer divisor) {
  return dividend - divide(dividend, divisor) * divisor;
}

static void addIntegerOps(OpTable &table) {
  using S = int64_t;
  using U = uint64_t;
  addIntegerOp<S>(table, "arith.addi", [](S a, S b) { return a + b; });
  addIntegerOp<S>(table, "arith.subi", [](S a, S b) { return a - b; });
  addIntegerOp<S>(table, "arith.muli", [](S a, S b) { return a * b; });
  addIntegerOp<S>(table, "arith.andi", [](S a, S b) { return a & b; });
  addIntegerOp<S>(table, "arith.ori", [](S a, S b) { return a | b; });
  addIntegerOp<S>(table, "arith.xori", [](S a, S b) { return a ^ b; });
  addIntegerOp<S>(table, "arith.maxsi", [](S a, S b) { return std::max(a, b); });
  addIntegerOp<S>(table, "arith.minsi", [](S a, S b) { return std::min(a, b); });
  addIntegerOp<U>(table, "arith.maxui", [](U a, U b) { return std::max(a, b); });
  addIntegerOp<U>(table, "arith.minui", [](U a, U b) { return std::min(a, b); });
  addIntegerOp<S>(table, "arith.divsi", [](S a, S b) { return divide(a, b); });
  addIntegerOp<U>(table, "arith.divui", [](U a, U b) { return divide(a, b); });
  addIntegerOp<S>(table, "arith.remsi", [](S a, S b) { return getRemainder(a, b); });
  addIntegerOp<U>(table, "arith.remui", [](U a, U b) { return getRemainder(a, b); });
  addIntegerOp<S>(table, "arith.floordivsi",
                  [](S a, S b) { return divide(a, b) - (getRemainder(a, b) && (a < 0) != (b < 0)); });
  addIntegerOp<S>(table, "arith.ceildivsi",
                  [](S a, S b) { return divide(a, b) + (getRemainder(a, b) && (a < 0) == (b < 0)); });
  addIntegerOp<U>(table, "arith.ceildivui", [](U a, U b) { return divide(a, b) + (getRemainder(a, b) != 0); });
  // A count beyond the width gives poison, so any result is correct.
  addIntegerOp<S>(table, "arith.shli", [](U a, U count) { return count < 64 ? a << count : 0; });
  addIntegerOp<S>(table, "arith.shrsi", [](S a, U count) { return a >> std::min<U>(count, 63); });
  addIntegerOp<U>(table, "arith.shrui", [](U a, U count) { return count < 64 ? a >> count : 0; });
  table.add({"math.absi"}, [](const Instruction &op) -> Action {
    return [width = getWidth(op.results[0])](Context &context) {
      U bits = context.integer(0);
      context.setScalar(0, {signExtend(S(bits) < 0 ? -bits : bits, width)});
    };
  });
}

//===- Floats -------------------------------------------------------------===//

/// A double has more than twice the precision of the narrower types, so rounding twice does not change a result.
static void setFloat(Context &context, double value) {
  context.setScalar(0, {int64_t(encodeFloat(value, context.op().results[0].element))});
}

/// These two order -0 before +0, and give `b` if either operand is NaN.
static double larger(double a, double b) { return a > b || (a == b && std::signbit(b)) ? a : b; }
static double smaller(double a, double b) { return a < b || (a == b && std::signbit(a)) ? a : b; }

static void addFloatOps(OpTable &table) {
  static constexpr std::pair<const char *, double (*)(double, double)> binaryOps[] = {
      {"arith.addf", [](double a, double b) { return a + b; }},
      {"arith.subf", [](double a, double b) { return a - b; }},
      {"arith.mulf", [](double a, double b) { return a * b; }},
      {"arith.remf", [](double a, double b) { return std::fmod(a, b); }},
      {"arith.maximumf", [](double a, double b) { return std::isnan(a) ? a : larger(a, b); }},
      {"arith.minimumf", [](double a, double b) { return std::isnan(a) ? a : smaller(a, b); }},
      {"arith.maxnumf", [](double a, double b) { return std::isnan(b) ? a : larger(a, b); }},
      {"arith.minnumf", [](double a, double b) { return std::isnan(b) ? a : smaller(a, b); }},
  };
  for (auto [name, compute] : binaryOps)
    table.addAction({name}, [compute = compute](Context &context) {
      setFloat(context, compute(context.number(0), context.number(1)));
    });
  static constexpr std::pair<const char *, double (*)(double)> unaryOps[] = {
      {"arith.negf", [](double a) { return -a; }},          {"math.absf", [](double a) { return std::abs(a); }},
      {"math.exp", [](double a) { return std::exp(a); }},   {"math.log", [](double a) { return std::log(a); }},
      {"math.sqrt", [](double a) { return std::sqrt(a); }},
  };
  for (auto [name, compute] : unaryOps)
    table.addAction({name}, [compute = compute](Context &context) { setFloat(context, compute(context.number(0))); });
  table.addAction({"arith.divf"}, [](Context &context) {
    if (context.number(1) == 0)
      context.report("zero-divisor", Severity::Warning, {"a float is divided by zero"});
    setFloat(context, context.number(0) / context.number(1));
  });
}

//===- Comparisons --------------------------------------------------------===//

/// A predicate is the set of outcomes for which it is true.
enum Ordering : unsigned { Less = 1, Equal = 2, Greater = 4, Unordered = 8 };

template <typename Number>
static Scalar holds(unsigned predicate, Number a, Number b) {
  return {predicate & (a < b ? Less : a == b ? Equal : a > b ? Greater : Unordered) ? -1 : 0};
}

static Action buildIntegerComparison(const Instruction &op) {
  // In the order of MLIR's predicates, of which the last four are unsigned.
  constexpr unsigned predicates[] = {Equal,           Less | Greater, Less,         Less | Equal, Greater,
                                     Greater | Equal, Less,           Less | Equal, Greater,      Greater | Equal};
  size_t index = op.getInteger("predicate");
  if (index >= std::size(predicates))
    notSimulated({"this predicate"});
  // Sign extension keeps the unsigned order, and flipping the top bit turns that into the signed order.
  return [predicate = predicates[index], flip = index < 6 ? 0 : INT64_MIN](Context &context) {
    context.setScalar(0, holds(predicate, context.integer(0) ^ flip, context.integer(1) ^ flip));
  };
}

static Action buildFloatComparison(const Instruction &op) {
  constexpr unsigned relations[] = {Equal, Greater, Greater | Equal, Less, Less | Equal, Less | Greater};
  constexpr unsigned ordered = Less | Equal | Greater;
  // MLIR's predicates are `false`, the relations, `ord`, the relations or unordered, `uno` and `true`.
  size_t index = op.getInteger("predicate");
  unsigned predicate = index == 7 || index == 15 ? ordered : index % 7 ? relations[index % 7 - 1] : 0;
  return [predicate = index < 8 ? predicate : predicate | Unordered](Context &context) {
    context.setScalar(0, holds(predicate, context.number(0), context.number(1)));
  };
}

static Action buildSelect(const Instruction &op) {
  if (op.results[0].isRegister())
    return [](Context &context) { context.beginVector(0) = context.vector(context.integer(0) ? 1 : 2); };
  return [](Context &context) { context.setScalar(0, context.scalar(context.integer(0) ? 1 : 2)); };
}

//===- Casts --------------------------------------------------------------===//

static Action buildSignedResize(const Instruction &op) {
  return [width = getWidth(op.results[0])](Context &context) {
    context.setScalar(0, {signExtend(context.integer(0), width)});
  };
}

static Action buildUnsignedResize(const Instruction &op) {
  return [from = getWidth(op.operands[0]), to = getWidth(op.results[0])](Context &context) {
    context.setScalar(0, {signExtend(zeroExtend(context.integer(0), from), to)});
  };
}

static Action buildIntegerToFloat(const Instruction &op) {
  return [isSigned = op.name == "arith.sitofp", width = getWidth(op.operands[0])](Context &context) {
    uint64_t bits = isSigned ? context.integer(0) : zeroExtend(context.integer(0), width);
    // The sticky bit of `decode` is only right if the value is rounded again.
    if (context.op().results[0].element == Element::F64)
      return setFloat(context, isSigned ? double(int64_t(bits)) : double(bits));
    setFloat(context, decode(bits, isSigned ? Element::I64 : Element::U64));
  };
}

static Action buildFloatToInteger(const Instruction &op) {
  double count = std::ldexp(1, getWidth(op.results[0])), min = op.name == "arith.fptosi" ? -count / 2 : 0;
  return [min, end = min + count](Context &context) {
    double value = context.number(0), integral = roundToIntegral(value, Rounding::Truncate);
    if (integral >= min && integral < end)
      return context.setInteger(0, integral < 0 ? int64_t(integral) : int64_t(uint64_t(integral)));
    char text[32];
    std::snprintf(text, sizeof(text), "%g", std::isnan(value) ? std::abs(value) : value);
    context.report("open-result", Severity::Warning, {text, " is out of range for the integer type"});
    context.setInteger(0, 0);
  };
}

static Action buildBitcast(const Instruction &op) {
  if (op.operands.size() != 1 || op.results.size() != 1)
    trap("not-simulated", {"this is a placeholder for code with errors, and cannot be run"});
  const Value &source = op.operands[0], &result = op.results[0];
  bool betweenIntegers = isInteger(source.element) && isInteger(result.element);
  if (source.kind != result.kind || (result.kind == Kind::Scalar && !betweenIntegers && source.size() != result.size()))
    notSimulated({"a cast between these types"});
  if (result.isRegister())
    return [](Context &context) { context.beginVector(0) = context.vector(0); };
  if (result.kind == Kind::Pointer)
    return [](Context &context) { context.setScalar(0, context.scalar(0)); };
  if (isInteger(result.element))
    return buildSignedResize(op);
  return [width = getWidth(result)](Context &context) {
    context.setScalar(0, {int64_t(zeroExtend(context.integer(0), width))});
  };
}

void addScalarOps(OpTable &table) {
  table.add({"arith.constant"}, buildConstant);
  addIntegerOps(table);
  addFloatOps(table);
  table.add({"arith.cmpi"}, buildIntegerComparison);
  table.add({"arith.cmpf"}, buildFloatComparison);
  table.add({"arith.select"}, buildSelect);
  table.add({"arith.index_cast", "arith.extsi", "arith.trunci"}, buildSignedResize);
  table.add({"arith.index_castui", "arith.extui"}, buildUnsignedResize);
  table.add({"arith.sitofp", "arith.uitofp"}, buildIntegerToFloat);
  table.addAction({"arith.extf", "arith.truncf"}, [](Context &context) { setFloat(context, context.number(0)); });
  table.add({"arith.fptosi", "arith.fptoui"}, buildFloatToInteger);
  table.add({"arith.bitcast", "builtin.unrealized_conversion_cast"}, buildBitcast);
}

} // namespace vpto::sim
