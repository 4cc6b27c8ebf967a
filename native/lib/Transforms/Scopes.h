// The values that cross the edge of a vector scope.

#ifndef VPTO_LIB_TRANSFORMS_SCOPES_H
#define VPTO_LIB_TRANSFORMS_SCOPES_H

#include "vpto/Dialect/Ops/Scope.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::pto {

/// Whether the value ends with its scope. A mask that the kernel takes as an argument is there in every scope.
inline bool isRegister(Value value) {
  return isVectorUnitType(value.getType()) &&
         !(isa<BlockArgument>(value) && isa<func::FuncOp>(value.getParentBlock()->getParentOp()));
}

inline bool makesRegisters(Operation *op) { return llvm::any_of(op->getResults(), isRegister); }

/// A scope gives no results. So the scalars that ops after it need are computed once more, before it and without the
/// vector unit. Fails, with an error, if one cannot be.
LogicalResult exportScalars(VecScopeOp scope);

} // namespace mlir::pto

#endif // VPTO_LIB_TRANSFORMS_SCOPES_H
