// The language that a kernel is written in, which decides how a diagnostic writes the calls that it suggests.

#ifndef VPTO_ANALYSIS_SOURCELANGUAGE_H
#define VPTO_ANALYSIS_SOURCELANGUAGE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::pto {

/// On a kernel that is written in PTODSL, and not in TileLang DSL.
constexpr llvm::StringLiteral ptodslAttrName = "vpto.ptodsl";

inline bool isFromPtodsl(Operation *op) { return op->getParentOfType<func::FuncOp>()->hasAttr(ptodslAttrName); }

} // namespace mlir::pto

#endif // VPTO_ANALYSIS_SOURCELANGUAGE_H
