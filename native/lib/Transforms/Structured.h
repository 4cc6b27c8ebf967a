// Changing the values that loops and branches carry. Slot `i` of such an op is its result `i`, with the yielded
// operands, and in a loop the initial value and the body's argument, that go with it.

#ifndef VPTO_LIB_TRANSFORMS_STRUCTURED_H
#define VPTO_LIB_TRANSFORMS_STRUCTURED_H

#include "mlir/Dialect/SCF/IR/SCF.h"

namespace mlir::pto {

/// Makes an op like `op` just before it, and hands it the regions. `op` is left for the caller to erase.
inline Operation *rebuild(Operation *op, ValueRange operands, TypeRange results) {
  OperationState state(op->getLoc(), op->getName(), operands, results, op->getAttrs());
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  return OpBuilder(op).create(state);
}

/// Replaces a loop or branch by one without the given slots. Any op that still uses one must be dropped too.
inline Operation *dropSlots(Operation *op, const llvm::BitVector &slots) {
  for (Region &region : op->getRegions())
    if (!region.empty())
      region.front().getTerminator()->eraseOperands(slots);

  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    for (int slot = slots.find_last(); slot >= 0; slot = slots.find_prev(slot)) {
      loop.getBody()->getArgument(slot + 1).dropAllUses();
      loop.getBody()->eraseArgument(slot + 1);
      op->eraseOperand(loop.getNumControlOperands() + slot);
    }
  }

  SmallVector<Value> kept;
  for (OpResult result : op->getResults())
    if (!slots.test(result.getResultNumber()))
      kept.push_back(result);
  Operation *narrowed = rebuild(op, op->getOperands(), ValueRange(kept).getTypes());
  for (auto [before, after] : llvm::zip(kept, narrowed->getResults()))
    before.replaceAllUsesWith(after);
  op->dropAllUses();
  op->erase();
  return narrowed;
}

} // namespace mlir::pto

#endif // VPTO_LIB_TRANSFORMS_STRUCTURED_H
