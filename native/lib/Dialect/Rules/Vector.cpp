// Rules for the vector unit's ops.

#include "../Syntax/Syntax.h"
#include "Rules.h"

#include "vpto/Dialect/Ops/Lane.h"
#include "vpto/Dialect/Ops/LoadStore.h"

#include "llvm/ADT/TypeSwitch.h"

namespace mlir::pto::rules {

static unsigned getLaneBits(Value mask) { return cast<MaskType>(mask.getType()).getLaneBits(); }

template <typename Purpose>
static LogicalResult maskHas(Operation *op, Value mask, unsigned bits, Purpose purpose) {
  if (getLaneBits(mask) == bits)
    return success();
  return op->emitOpError() << "needs a b" << bits << " mask for " << purpose << ", not b" << getLaneBits(mask);
}

LogicalResult maskFits(Operation *op, Named mask, Named vector) {
  // ptoas takes any mask for the other lanes.
  if (isLowPrecision(vector.element()) || !llvm::is_contained({8u, 16u, 32u}, vector.width()))
    return success();
  return maskHas(op, mask.value, vector.width(), vector.type());
}

LogicalResult scalarFits(Operation *op, Named scalar, Named vector) {
  if (isa<IntegerType>(vector.element()) && scalar.type().isSignlessInteger(vector.width()))
    return success();
  return elementOf(op, scalar, vector);
}

LogicalResult holdsSum(Operation *op, Named sum, Named input) {
  Type expected = input.element();
  if (auto integer = dyn_cast<IntegerType>(expected); integer && integer.getWidth() < 32)
    expected = integer.scaleElementBitwidth(2);
  if (sum.element() == expected)
    return success();
  return op->emitOpError() << "sums " << input.element() << " to " << expected << ", not " << sum.element();
}

LogicalResult sameOrTwiceAsWide(Operation *op, Named wide, Named narrow) {
  unsigned wideBits = getLaneBits(wide.value), narrowBits = getLaneBits(narrow.value);
  if (wideBits == narrowBits || wideBits == 2 * narrowBits)
    return success();
  return op->emitOpError() << "needs the " << wide.name << " mask as wide as the " << narrow.name
                           << " mask or twice as wide, but they are b" << wideBits << " and b" << narrowBits;
}

LogicalResult duplication(VdupOp op) {
  Named input{"input", op.getInput()}, result{"result", op.getResult()};
  if (isa<VRegType>(input.type()))
    return sameType(op, {input, result});
  if (op.getPosition())
    return op.emitOpError("takes a position only with a vector");
  return scalarFits(op, input, result);
}

//===- Stores -------------------------------------------------------------===//

LogicalResult maskFitsDistribution(VstsOp op) {
  // These take narrow lanes out of wide ones, and the mask counts the wide ones.
  struct Packing {
    StringLiteral distribution;
    unsigned narrowBits, wideBits;
  };
  static constexpr Packing packings[] = {
      {"PK_B16", 8, 16}, {"PK_B32", 16, 32}, {"MRG2CHN_B8", 8, 16}, {"MRG2CHN_B16", 16, 32}, {"MRG4CHN_B8", 8, 32}};

  Named value{"value", op.getValue()};
  for (const Packing &packing : packings) {
    if (op.getDist() != packing.distribution || isLowPrecision(value.element()))
      continue;
    if (failed(maskHas(op, op.getMask(), packing.wideBits, StringRef(packing.distribution))))
      return failure();
    if (value.width() == packing.narrowBits)
      return success();
  }
  return maskFits(op, {"mask", op.getMask()}, value);
}

LogicalResult maskFitsWords(PstuOp op) {
  if (getLaneBits(op.getValue()) == 8)
    return success();
  Named base{"base", op.getBase()};
  return maskHas(op, op.getValue(), base.width(), base.type());
}

//===- Conversion ---------------------------------------------------------===//

namespace {

/// Each of the types in `from` converts to each of those in `to`.
struct Conversion {
  StringLiteral from, to;
  /// Empty for an exact conversion.
  StringLiteral roundings;
  bool saturates;
};

constexpr StringLiteral anyRounding = "R, A, F, C, Z, O, H", plainRounding = "R, A, F, C, Z", exact = "";

constexpr Conversion conversions[] = {
    // Between floats.
    {"f16, bf16, f8, hif8", "f32", exact, false},
    {"f4", "bf16", exact, false},
    {"f32", "f16, bf16", anyRounding, true},
    {"bf16", "f16", anyRounding, true},
    {"f32", "f8", "R", true},
    {"f16, bf16", "f8", plainRounding, true},
    {"f32, f16", "hif8", "A, H", true},
    {"bf16", "f4", plainRounding, false},
    // From floats to integers.
    {"f32", "s16, s32, s64", anyRounding, true},
    {"f16", "s8, u8, s16", anyRounding, true},
    {"f16", "s32", anyRounding, false},
    {"bf16", "s32", anyRounding, true},
    // From integers to floats.
    {"s8, u8", "f16", exact, false},
    {"s16", "f32", exact, false},
    {"s16", "f16", anyRounding, false},
    {"s32, s64", "f32", anyRounding, false},
    // To wider integers.
    {"s8", "s16, s32", exact, false},
    {"u8", "u16, u32", exact, false},
    {"s16", "s32, u32", exact, false},
    {"u16", "u32", exact, false},
    {"s32", "s64", exact, false},
    // To narrower integers.
    {"s16, u16", "u8", exact, true},
    {"s32, u32", "u8, s16, u16", exact, true},
    {"s64", "s32", exact, true},
};

/// A type's name in the table.
std::string getKind(Type element) {
  if (auto integer = dyn_cast<IntegerType>(element))
    return (integer.isUnsigned() ? "u" : "s") + std::to_string(integer.getWidth());
  return TypeSwitch<Type, const char *>(element)
      .Case<Float32Type>([](Type) { return "f32"; })
      .Case<Float16Type>([](Type) { return "f16"; })
      .Case<BFloat16Type>([](Type) { return "bf16"; })
      .Case<Float8E4M3Type, Float8E4M3FNType, Float8E4M3FNUZType, Float8E4M3B11FNUZType, Float8E5M2Type,
            Float8E5M2FNUZType>([](Type) { return "f8"; })
      .Case<HiF8Type>([](Type) { return "hif8"; })
      .Case<F4E1M2x2Type, F4E2M1x2Type>([](Type) { return "f4"; })
      .Default("other");
}

/// Where widths differ, the part says which of the narrow lanes pair with the wide ones.
StringRef getParts(Type from, Type to) {
  auto getBits = [](Type element) { return getKind(element) == "f4" ? 4 : getBitWidth(element); };
  unsigned ratio = std::max(getBits(from), getBits(to)) / std::min(getBits(from), getBits(to));
  if (ratio == 1)
    return "";
  return ratio == 2 ? "EVEN, ODD" : "P0, P1, P2, P3";
}

} // namespace

LogicalResult conversion(VcvtOp op) {
  Type from = getElementType(op.getInput().getType()), to = getElementType(op.getResult().getType());
  std::string fromKind = getKind(from), toKind = getKind(to);
  const Conversion *found = llvm::find_if(
      conversions, [&](const Conversion &row) { return isListed(fromKind, row.from) && isListed(toKind, row.to); });
  if (found == std::end(conversions))
    return op.emitOpError() << "cannot convert " << from << " to " << to;

  auto option = [&](StringRef name, std::optional<StringRef> given, StringRef choices) -> LogicalResult {
    if (given.has_value() == choices.empty())
      return op.emitOpError() << (given ? "takes no " : "needs ") << name << " to convert " << from << " to " << to;
    return given ? oneOf(op, name, getShortMode(*given), choices) : success();
  };
  return failure(failed(maskHas(op, op.getMask(), std::min(getBitWidth(from), 32u), op.getInput().getType())) ||
                 failed(option("rnd", op.getRnd(), found->roundings)) ||
                 failed(option("sat", op.getSat(), found->saturates ? "SAT, NOSAT" : "")) ||
                 failed(option("part", op.getPart(), getParts(from, to))));
}

} // namespace mlir::pto::rules
