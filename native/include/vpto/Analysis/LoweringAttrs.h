// Discardable attributes that record where the pointers and arguments of lowered IR came from. ptoas ignores them.

#ifndef VPTO_ANALYSIS_LOWERINGATTRS_H
#define VPTO_ANALYSIS_LOWERINGATTRS_H

#include "vpto/Analysis/Utils.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

namespace mlir::pto::attrs {

/// On each kernel argument: the index of its source parameter, its role in that parameter, and the axis if it is an
/// extent or a stride.
constexpr llvm::StringLiteral parameter = "vpto.parameter", role = "vpto.role", axis = "vpto.axis";
/// On a kernel argument or `pto.castptr` that points to a tile: the tile's size.
constexpr llvm::StringLiteral bytes = "vpto.bytes";
/// On a kernel argument that points to a tile whose row size is not a multiple of the block size.
constexpr llvm::StringLiteral ragged = "vpto.ragged";
/// On the `pto.castptr` of a local tile whose address the user chose.
constexpr llvm::StringLiteral fixed = "vpto.fixed";
/// On a vector access whose constant column index is out of bounds: that index and the number of columns.
/// `pto-check-accesses` removes it.
constexpr llvm::StringLiteral outOfBoundsColumn = "vpto.out_of_bounds_column";

/// Returns the value of `attribute` if it is an IntegerAttr. It may be null.
inline std::optional<int64_t> getInteger(Attribute attribute) {
  auto integer = dyn_cast_if_present<IntegerAttr>(attribute);
  return integer ? std::optional<int64_t>(integer.getValue().getLimitedValue(maxMagnitude)) : std::nullopt;
}

/// Returns the index of the source parameter that a kernel argument belongs to.
inline int64_t getParameter(BlockArgument argument) {
  auto kernel = cast<FunctionOpInterface>(argument.getOwner()->getParentOp());
  return getInteger(kernel.getArgAttr(argument.getArgNumber(), parameter)).value_or(argument.getArgNumber());
}

} // namespace mlir::pto::attrs

#endif // VPTO_ANALYSIS_LOWERINGATTRS_H
