// The attributes by which lowered IR remembers what its pointers were. ptoas ignores them.

#ifndef VPTO_ANALYSIS_MARKS_H
#define VPTO_ANALYSIS_MARKS_H

#include "vpto/Analysis/Kernel.h"

namespace mlir::pto::marks {

/// On each argument of a kernel: the parameter that it comes from, which part of that it is, and along which axis.
constexpr llvm::StringLiteral parameter = "vpto.parameter", role = "vpto.role", axis = "vpto.axis";
/// On the argument or `pto.castptr` that points to a tile: the tile's size.
constexpr llvm::StringLiteral bytes = "vpto.bytes";
/// On the argument that points to a tile whose rows are not whole blocks.
constexpr llvm::StringLiteral ragged = "vpto.ragged";
/// On the `pto.castptr` of a local tile whose address the author chose.
constexpr llvm::StringLiteral fixed = "vpto.fixed";
/// On an access, until it is checked: a constant column that is not in its row, and the length of the row.
constexpr llvm::StringLiteral strayColumn = "vpto.stray_column";

/// The number that a mark holds, if it is there.
inline std::optional<int64_t> getNumber(Attribute mark) {
  auto number = dyn_cast_if_present<IntegerAttr>(mark);
  return number ? std::optional<int64_t>(number.getValue().getLimitedValue(largestNumber)) : std::nullopt;
}

} // namespace mlir::pto::marks

#endif // VPTO_ANALYSIS_MARKS_H
