// Reads the modes that ptoas packs into the configuration words of the cube core's machine instructions.

#ifndef VPTO_LIB_CHECKS_SYNC_PACKEDFIELDS_H
#define VPTO_LIB_CHECKS_SYNC_PACKEDFIELDS_H

#include "vpto/Dialect/Ops/CubeRaw.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::pto {

/// Returns a field that does not start at bit 0, if it is constant. A word is the `or` of constants and of run-time
/// fields, each shifted into place. Those are assumed not to overflow into the next field.
inline std::optional<uint64_t> getPackedField(Value word, unsigned shift, unsigned width, unsigned depth = 0) {
  constexpr unsigned maxDepth = 12;
  if (std::optional<int64_t> constant = getConstantIntValue(word))
    return uint64_t(*constant) >> shift & llvm::maskTrailingOnes<uint64_t>(width);
  if (auto both = word.getDefiningOp<arith::OrIOp>(); both && depth < maxDepth) {
    std::optional<uint64_t> left = getPackedField(both.getLhs(), shift, width, depth + 1);
    std::optional<uint64_t> right = left ? getPackedField(both.getRhs(), shift, width, depth + 1) : std::nullopt;
    return right ? std::optional(*left | *right) : std::nullopt;
  }
  auto shifted = word.getDefiningOp<arith::ShLIOp>();
  std::optional<int64_t> start = shifted ? getConstantIntValue(shifted.getRhs()) : 0;
  if (depth == 0 || depth == maxDepth || !start || (*start >= shift && *start < shift + width))
    return std::nullopt;
  return 0;
}

/// Returns true if `op` is a raw matmul or writeback whose unit flag is on, or may be.
inline bool mayHavePackedUnitFlag(Operation *op) {
  if (isa<MadRawOp, MadBiasRawOp, MadMxRawOp, MadMxBiasRawOp>(op))
    return getPackedField(op->getOperands().back(), 55, 2) != uint64_t(0);
  return isa<CopyMatrixCcToGmOp, CopyMatrixCcToCbufOp, CopyMatrixCcToUbOp>(op) &&
         getPackedField(op->getOperands().back(), 32, 2) != uint64_t(0);
}

} // namespace mlir::pto

#endif // VPTO_LIB_CHECKS_SYNC_PACKEDFIELDS_H
