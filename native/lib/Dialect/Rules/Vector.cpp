// Rules for the vector unit's ops.

#include "../Syntax/Syntax.h"
#include "Rules.h"

#include "vpto/Dialect/Ops/Conversion.h"
#include "vpto/Dialect/Ops/LoadStore.h"
#include "vpto/Dialect/Ops/Permute.h"
#include "vpto/Dialect/Ops/Unaligned.h"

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

LogicalResult sumType(Operation *op, Named sum, Named input) {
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
  // ptoas 0.60 needs this mask, and 0.49 the one that fits the value.
  if (op.getDist() == "PK4_B32" && value.width() == 8 && getLaneBits(op.getMask()) == 32)
    return success();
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

LogicalResult scatterOffsets(Operation *op, Named offsets, Named value) {
  if (value.width() > 32)
    return op->emitOpError() << "stores lanes of at most 32 bits, not " << value.element();
  // Of 8-bit lanes, only every other one is stored.
  unsigned bits = std::max(value.width(), 16u);
  if (offsets.width() == bits)
    return success();
  return op->emitOpError() << "needs " << bits << "-bit offsets for " << value.type() << ", not " << offsets.element();
}

LogicalResult maskFitsWords(PstuOp op) {
  if (getLaneBits(op.getValue()) == 8)
    return success();
  Named base{"base", op.getBase()};
  return maskHas(op, op.getValue(), base.width(), base.type());
}

//===- Conversion ---------------------------------------------------------===//

/// The name of an element type in the conversion table.
static std::string getTableName(Type element) {
  if (auto integer = dyn_cast<IntegerType>(element))
    return (integer.isUnsigned() ? "ui" : "si") + std::to_string(integer.getWidth());
  return TypeSwitch<Type, const char *>(element)
      .Case<Float32Type>([](Type) { return "f32"; })
      .Case<Float16Type>([](Type) { return "f16"; })
      .Case<BFloat16Type>([](Type) { return "bf16"; })
      .Case<Float8E4M3Type, Float8E4M3FNType, Float8E4M3FNUZType, Float8E4M3B11FNUZType>([](Type) { return "f8e4m3"; })
      .Case<Float8E5M2Type, Float8E5M2FNUZType>([](Type) { return "f8e5m2"; })
      .Case<HiF8Type>([](Type) { return "hif8"; })
      .Case<F4E1M2x2Type>([](Type) { return "f4e1m2x2"; })
      .Case<F4E2M1x2Type>([](Type) { return "f4e2m1x2"; })
      .Default("other");
}

LogicalResult conversion(VcvtOp op, std::initializer_list<Conversion> table) {
  Type from = getElementType(op.getInput().getType()), to = getElementType(op.getResult().getType());
  std::string source = getTableName(from), target = getTableName(to);
  const Conversion *found = llvm::find_if(
      table, [&](const Conversion &row) { return isListed(source, row.sources) && isListed(target, row.targets); });
  if (found == table.end())
    return op.emitOpError() << "cannot convert " << from << " to " << to;

  auto option = [&](StringRef name, std::optional<StringRef> given, StringRef choices) -> LogicalResult {
    if (given.has_value() == choices.empty())
      return op.emitOpError() << (given ? "takes no " : "needs ") << name << " to convert " << from << " to " << to;
    return given ? oneOf(op, name, getShortMode(*given), choices) : success();
  };
  return failure(failed(maskHas(op, op.getMask(), std::min(getBitWidth(from), 32u), op.getInput().getType())) ||
                 failed(option("rnd", op.getRnd(), found->rnd)) || failed(option("sat", op.getSat(), found->sat)) ||
                 failed(option("part", op.getPart(), found->part)));
}

} // namespace mlir::pto::rules
