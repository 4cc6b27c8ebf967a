#include "Structured.h"

namespace mlir::pto {

Operation *rebuild(Operation *op, ValueRange operands, TypeRange results) {
  OperationState state(op->getLoc(), op->getName(), operands, results, op->getAttrs());
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  return OpBuilder(op).create(state);
}

void dropSlots(Operation *op, const llvm::BitVector &slots) {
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
}

/// The result that names the slot which `use` fills, or null if it is an ordinary use.
static Value getSlotFilled(OpOperand &use) {
  if (isa<scf::YieldOp>(use.getOwner()))
    return use.getOwner()->getParentOp()->getResult(use.getOperandNumber());
  auto loop = dyn_cast<scf::ForOp>(use.getOwner());
  return loop ? loop.getTiedLoopResult(&use) : Value();
}

void dropIdleSlots(Operation *kernel) {
  SmallVector<Operation *> carriers;
  SmallVector<Value> pending;
  DenseMap<Value, SmallVector<Value, 2>> feeders;
  auto follow = [&](Value value, Value slot) {
    for (OpOperand &use : value.getUses()) {
      Value filled = getSlotFilled(use);
      if (!filled)
        return pending.push_back(slot);
      feeders[filled].push_back(slot);
    }
  };
  kernel->walk([&](Operation *op) {
    if (op->getNumResults() == 0 || !isa<scf::ForOp, scf::IfOp>(op))
      return;
    carriers.push_back(op);
    for (OpResult slot : op->getResults()) {
      follow(slot, slot);
      if (auto loop = dyn_cast<scf::ForOp>(op))
        follow(loop.getRegionIterArg(slot.getResultNumber()), slot);
    }
  });

  DenseSet<Value> needed;
  while (!pending.empty())
    if (Value slot = pending.pop_back_val(); needed.insert(slot).second)
      llvm::append_range(pending, feeders.lookup(slot));

  SmallVector<std::pair<Operation *, llvm::BitVector>> idle;
  for (Operation *op : carriers) {
    llvm::BitVector slots;
    for (Value slot : op->getResults())
      slots.push_back(!needed.contains(slot));
    if (slots.any())
      idle.emplace_back(op, std::move(slots));
  }
  for (auto &[op, slots] : idle)
    dropSlots(op, slots);
}

} // namespace mlir::pto
