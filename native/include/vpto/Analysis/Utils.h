// Helpers shared by the analyses and passes.

#ifndef VPTO_ANALYSIS_UTILS_H
#define VPTO_ANALYSIS_UTILS_H

#include "vpto/Dialect/Interfaces.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::pto {

/// The analyses clamp every size, address and count to this magnitude, so that sums of them cannot overflow.
constexpr int64_t maxMagnitude = int64_t(1) << 48;

/// Returns `left * right`, clamped to `maxMagnitude`.
inline int64_t saturatingMul(int64_t left, int64_t right) {
  int64_t product;
  if (llvm::MulOverflow(left, right, product))
    return (left < 0) == (right < 0) ? maxMagnitude : -maxMagnitude;
  return std::clamp(product, -maxMagnitude, maxMagnitude);
}

/// Returns true if `op` is a hole: a placeholder for a value whose source code has an error.
inline bool isHole(Operation *op) { return isa<UnrealizedConversionCastOp>(op) && op->getNumOperands() == 0; }

/// Replaces all uses of `result` with a new hole, and returns the hole.
inline Operation *replaceWithHole(OpResult result) {
  OpBuilder builder(result.getOwner());
  auto hole = UnrealizedConversionCastOp::create(builder, result.getLoc(), result.getType(), ValueRange());
  result.replaceAllUsesWith(hole.getResult(0));
  return hole;
}

/// Returns true if `value` is defined inside a loop, and so may differ between iterations.
inline bool isDefinedInLoop(Value value) {
  Operation *owner = value.getParentBlock()->getParentOp();
  return isa<scf::ForOp>(owner) || owner->getParentOfType<scf::ForOp>();
}

/// Returns true if `pto-check-operands` reports `op`, whose extents are then meaningless.
inline bool hasOperandOutOfRange(Operation *op) {
  auto bounded = dyn_cast<BoundedOperandsOpInterface>(op);
  return bounded && llvm::any_of(bounded.getBoundedOperands(), [](const BoundedOperand &operand) {
           int64_t value = getConstantIntValue(operand.value).value_or(operand.min);
           return value < operand.min || value > operand.max;
         });
}

/// Returns the op's name in the source language, in backticks, for use in a diagnostic.
inline std::string quoteOpName(Operation *op) {
  StringRef name = op->getName().stripDialect();
  return ("`" + (name == "barrier" ? "pipe_barrier" : name) + "`").str();
}

inline StringRef getPipeName(Pipe pipe) { return stringifyPipe(pipe).split("PIPE_").second; }

/// Returns the name that the language's `MemorySpace` enum gives to `space`.
inline StringRef getMemoryName(AddressSpace space) {
  constexpr StringLiteral names[] = {"ZERO", "GM", "MAT", "LEFT", "RIGHT", "ACC", "UB", "BIAS", "SCALING"};
  return names[unsigned(space)];
}

inline int64_t getElementBytes(Type buffer) { return getByteWidth(getElementType(buffer)); }

/// Returns the size in bytes of one row, or of one column if the tile is column-major.
inline int64_t getPitchBytes(TileBufType tile) {
  bool isColMajor = tile.getBlockLayout() == BlockLayout::ColMajor;
  int64_t length = std::min(isColMajor ? tile.getRows() : tile.getCols(), maxMagnitude);
  return saturatingMul(length + (tile.getCompact() == CompactMode::RowPlusOne), getByteWidth(tile.getElementType()));
}

inline int64_t getTileBytes(TileBufType tile) {
  bool isColMajor = tile.getBlockLayout() == BlockLayout::ColMajor;
  return saturatingMul(getPitchBytes(tile), isColMajor ? tile.getCols() : tile.getRows());
}

} // namespace mlir::pto

#endif // VPTO_ANALYSIS_UTILS_H
