// Helpers that change the results of `scf.for` and `scf.if` ops.

#ifndef VPTO_LIB_TRANSFORMS_SCFUTILS_H
#define VPTO_LIB_TRANSFORMS_SCFUTILS_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::pto {

/// Erases the given results, with their yield operands and, in a loop, their init values and iter_args. The caller must
/// erase any remaining users.
void eraseResults(Operation *op, const llvm::BitVector &indices);

/// Returns the `scf` result that a yield operand or init value flows into, or null for any other use.
Value getTiedResult(OpOperand &use);

/// Returns the results within `root` that are only used by each other, or by ops that `isIgnored` accepts.
DenseSet<Value> findDeadResults(Operation *root, function_ref<bool(Operation *)> isIgnored = nullptr);

/// Erases results that are only used by each other. A dead loop-carried vector would otherwise appear live across a
/// copy.
void eraseDeadResults(Operation *root);

} // namespace mlir::pto

#endif // VPTO_LIB_TRANSFORMS_SCFUTILS_H
