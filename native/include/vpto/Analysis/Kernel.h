// Small questions that several passes ask of a kernel.

#ifndef VPTO_ANALYSIS_KERNEL_H
#define VPTO_ANALYSIS_KERNEL_H

#include "vpto/Dialect/Types.h"

#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace mlir::pto {

/// No size, address or count that an analysis works with is larger, so that sums of them cannot overflow.
constexpr int64_t largestNumber = int64_t(1) << 48;

/// The product, clamped to the largest number.
inline int64_t clampedProduct(int64_t left, int64_t right) {
  int64_t product;
  if (llvm::MulOverflow(left, right, product))
    return (left < 0) == (right < 0) ? largestNumber : -largestNumber;
  return std::clamp(product, -largestNumber, largestNumber);
}

/// Stands for a value whose source is broken.
inline bool isHole(Operation *op) { return isa<UnrealizedConversionCastOp>(op) && op->getNumOperands() == 0; }

/// Puts a hole in the place of a result, and gives that.
inline Operation *replaceByHole(OpResult result) {
  OpBuilder builder(result.getOwner());
  auto hole = UnrealizedConversionCastOp::create(builder, result.getLoc(), result.getType(), ValueRange());
  result.replaceAllUsesWith(hole.getResult(0));
  return hole;
}

/// Whether the value may be another on each trip of a loop.
inline bool variesByTrip(Value value) {
  Operation *owner = value.getParentBlock()->getParentOp();
  return isa<scf::ForOp>(owner) || owner->getParentOfType<scf::ForOp>();
}

/// The op's name as a message quotes it.
inline std::string quoted(Operation *op) {
  StringRef name = op->getName().stripDialect();
  return ("`" + (name == "barrier" ? "pipe_barrier" : name) + "`").str();
}

inline StringRef getPipeName(Pipe pipe) { return stringifyPipe(pipe).drop_front(StringRef("PIPE_").size()); }

/// By the names of the language's `MemorySpace`.
inline StringRef getMemoryName(AddressSpace space) {
  constexpr StringLiteral names[] = {"ZERO", "GM", "MAT", "LEFT", "RIGHT", "ACC", "UB", "BIAS", "SCALING"};
  return names[unsigned(space)];
}

inline int64_t getElementBytes(Type buffer) { return getByteWidth(getElementType(buffer)); }

/// The bytes of one row, or of one column if those are what lies together.
inline int64_t getPitchBytes(TileBufType tile) {
  bool byColumn = tile.getBlockLayout() == BlockLayout::ColMajor;
  int64_t length = std::min(byColumn ? tile.getRows() : tile.getCols(), largestNumber);
  return clampedProduct(length + (tile.getCompact() == CompactMode::RowPlusOne), getByteWidth(tile.getElementType()));
}

inline int64_t getTileBytes(TileBufType tile) {
  bool byColumn = tile.getBlockLayout() == BlockLayout::ColMajor;
  return clampedProduct(getPitchBytes(tile), byColumn ? tile.getCols() : tile.getRows());
}

} // namespace mlir::pto

#endif // VPTO_ANALYSIS_KERNEL_H
