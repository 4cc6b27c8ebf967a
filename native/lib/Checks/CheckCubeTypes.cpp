// Warns where a matmul or a writeback does not produce the type that its destination points to. ptoas selects the
// conversion from the op's modes alone, and accepts most pointer types with any of them.

#include "vpto/Analysis/Utils.h"
#include "vpto/Dialect/Ops/Matmul.h"
#include "vpto/Dialect/Ops/Writeback.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringSwitch.h"

namespace mlir::pto {
#define GEN_PASS_DEF_CHECKCUBETYPES
#include "vpto/Transforms/Passes.h.inc"

namespace {

Type getPointee(Value pointer) { return getElementType(pointer.getType()); }

bool differsOnlyInSign(Type first, Type second) {
  return first == second || (first.isInteger() && second.isInteger(first.getIntOrFloatBitWidth()));
}

/// Returns the type that a writeback produces from `accumulator`.
Type getWrittenType(QuantMode mode, Type accumulator) {
  Builder types(accumulator.getContext());
  // The first match wins, so "bf16" comes before "f16".
  std::pair<StringRef, Type> byName[] = {
      {"hif8", types.getType<HiF8Type>()}, {"fp8", types.getType<Float8E4M3FNType>()},
      {"8_", types.getI8Type()},           {"4_", types.getI4Type()},
      {"s16", types.getI16Type()},         {"bf16", types.getBF16Type()},
      {"f16", types.getF16Type()}};
  for (auto [part, type] : byName)
    if (stringifyEnum(mode).contains(part))
      return type;
  return accumulator;
}

Type getAtomicElementType(AtomicType type, Builder types) {
  Type inOrder[] = {types.getF32Type(), types.getF16Type(), types.getI16Type(),
                    types.getI32Type(), types.getI8Type(),  types.getBF16Type()};
  return inOrder[unsigned(type) - unsigned(AtomicType::F32)];
}

bool warnAboutConversion(WritebackOpInterface op) {
  Type accumulator = getPointee(op.getSource()), stored = getPointee(op.getDestination());
  if (!accumulator.isF32() && !accumulator.isInteger(32)) {
    reportWarning(op, "accumulator-type")
        << quoteOpName(op) << " reads the accumulator as f32 or i32, not as " << accumulator;
    return true;
  }

  QuantMode mode = op.getPreQuantMode().value_or(QuantMode::NoConvert);
  StringRef name = stringifyEnum(mode);
  Type written = getWrittenType(mode, accumulator);
  if (!differsOnlyInSign(written, stored) && !(isa<Float8E4M3FNType>(written) && isa<Float8E4M3Type>(stored))) {
    auto warning = reportWarning(op, "writeback-type");
    if (mode == QuantMode::NoConvert)
      warning << "without `pre_quant`, " << quoteOpName(op) << " converts nothing: it writes " << written;
    else
      warning << "\"" << name << "\" writes " << written;
    warning << " to a destination of " << stored;
    if (mode == QuantMode::NoConvert && accumulator.isF32() && (stored.isF16() || stored.isBF16()))
      warning << "; add `pre_quant=(1.0, \"f32_" << (stored.isF16() ? "f16" : "bf16") << "\")`";
    return true;
  }

  // The bit that selects a signed result lies above the 32 bits of the scale, and ptoas leaves it clear.
  if (written.isInteger(8) && !stored.isUnsignedInteger() && name.consume_back("_scalar")) {
    reportWarning(op, "writeback-type") << "with a single scale, the result is unsigned and clamped to 0..255, but the "
                                        << "destination holds " << stored << "; use ui8, or \"" << name
                                        << "_vec\" with bit 46 set in each scale";
    return true;
  }
  return false;
}

void warnAboutIgnoredScale(WritebackOpInterface op) {
  APFloat scale(0.0);
  if ((op.getPreQuantMode() != QuantMode::F32F16 && op.getPreQuantMode() != QuantMode::F32Bf16) ||
      !matchPattern(op.getPreQuant(), m_ConstantFloat(&scale)) || scale.isZero() || scale.isExactlyValue(1))
    return;
  StringRef name = stringifyEnum(*op.getPreQuantMode());
  reportWarning(op, "ignored-scale") << "\"" << name << "\" only converts, and ignores its scale; use \"qf322"
                                     << name.split('_').second << "_pre_scalar\" to scale too";
}

void warnAboutAtomicType(MteL0cGmOp op) {
  if (!op.getAtomicType())
    return;
  Type combined = getAtomicElementType(*op.getAtomicType(), Builder(op.getContext()));
  Type stored = getPointee(op.getDestination());
  // Atomic integers are signed, which matters to comparisons.
  if (!differsOnlyInSign(combined, stored) || (stored.isUnsignedInteger() && op.getAtomicOp() != AtomicKind::Add))
    reportWarning(op, "writeback-type") << "`atomic` combines the values as " << stringifyEnum(*op.getAtomicType())
                                        << ", but the destination holds " << stored;
}

/// ptoas rejects the other operand types with a wrong accumulator, but not these.
void warnAboutAccumulator(Operation *matmul) {
  Type operand = getPointee(matmul->getOperand(0)), accumulator = getPointee(matmul->getOperand(2));
  if (!accumulator.isF32() && (operand.isF16() || isa<MadMxOp, MadMxAccOp, MadMxBiasOp>(matmul)))
    reportWarning(matmul, "accumulator-type")
        << "the A5 accumulates products of " << operand << " only as f32, not as " << accumulator;
}

struct CheckCubeTypesPass : impl::CheckCubeTypesBase<CheckCubeTypesPass> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (isa<MadOp, MadAccOp, MadBiasOp, MadMxOp, MadMxAccOp, MadMxBiasOp>(op))
        return warnAboutAccumulator(op);
      auto writeback = dyn_cast<WritebackOpInterface>(op);
      if (!writeback || warnAboutConversion(writeback))
        return;
      warnAboutIgnoredScale(writeback);
      if (auto toGm = dyn_cast<MteL0cGmOp>(op))
        warnAboutAtomicType(toGm);
    });
  }
};

} // namespace
} // namespace mlir::pto
