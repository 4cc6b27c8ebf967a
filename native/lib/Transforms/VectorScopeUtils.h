// Helpers for values that cross the boundary of a vector scope.

#ifndef VPTO_LIB_TRANSFORMS_VECTORSCOPEUTILS_H
#define VPTO_LIB_TRANSFORMS_VECTORSCOPEUTILS_H

#include "vpto/Dialect/Ops/Scope.h"
#include "vpto/Dialect/Ops/System.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir::pto {

/// Returns true if `value` cannot outlive its scope. A mask that is a kernel argument is available in every scope.
inline bool isRegister(Value value) {
  return isVectorUnitType(value.getType()) &&
         !(isa<BlockArgument>(value) && isa<func::FuncOp>(value.getParentBlock()->getParentOp()));
}

inline bool definesRegisters(Operation *op) { return llvm::any_of(op->getResults(), isRegister); }

/// Erases `print`, `assert` and debug information, which a clone must not repeat and ptoas must not see.
inline void eraseDebugOps(Operation *root) {
  root->walk([](Operation *op) {
    if (isa<DebugPrintOp, DebugAssertOp, DebugStatementOp, DebugValueOp>(op))
      op->erase();
  });
}

/// Wraps the vector ops that lie outside any scope in new scopes. Emits errors and fails if that is impossible.
LogicalResult inferScopes(func::FuncOp kernel);

/// A scope has no results, so this recomputes the scalars that are used after `scope`, with scalar ops placed before
/// it. Emits an error and fails if a value cannot be recomputed.
LogicalResult rematerializeScalars(VecScopeOp scope);

} // namespace mlir::pto

#endif // VPTO_LIB_TRANSFORMS_VECTORSCOPEUTILS_H
