// Changing the values that loops and branches carry. Slot `i` of such an op is its result `i`, with the yielded
// operands, and in a loop the initial value and the body's argument, that go with it.

#ifndef VPTO_LIB_TRANSFORMS_STRUCTURED_H
#define VPTO_LIB_TRANSFORMS_STRUCTURED_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::pto {

/// Makes an op like `op` just before it, and hands it the regions. `op` is left for the caller to erase.
Operation *rebuild(Operation *op, ValueRange operands, TypeRange results);

/// Replaces a loop or branch by one without the given slots. Any op that still uses one must be dropped too.
void dropSlots(Operation *op, const llvm::BitVector &slots);

/// Drops the slots that feed nothing but each other. A vector that is carried in vain would look live across a copy.
void dropIdleSlots(Operation *kernel);

} // namespace mlir::pto

#endif // VPTO_LIB_TRANSFORMS_STRUCTURED_H
