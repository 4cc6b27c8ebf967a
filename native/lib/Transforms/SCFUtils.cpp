#include "SCFUtils.h"

namespace mlir::pto {

void eraseResults(Operation *op, const llvm::BitVector &indices) {
  for (Region &region : op->getRegions())
    if (!region.empty())
      region.front().getTerminator()->eraseOperands(indices);

  if (auto loop = dyn_cast<scf::ForOp>(op)) {
    for (int index = indices.find_last(); index >= 0; index = indices.find_prev(index)) {
      loop.getBody()->getArgument(index + 1).dropAllUses();
      loop.getBody()->eraseArgument(index + 1);
      op->eraseOperand(loop.getNumControlOperands() + index);
    }
  }

  for (unsigned index : indices.set_bits())
    op->getResult(index).dropAllUses();
  IRRewriter(op).eraseOpResults(op, indices);
}

Value getTiedResult(OpOperand &use) {
  if (isa<scf::YieldOp>(use.getOwner()))
    return use.getOwner()->getParentOp()->getResult(use.getOperandNumber());
  auto loop = dyn_cast<scf::ForOp>(use.getOwner());
  return loop ? loop.getTiedLoopResult(&use) : Value();
}

DenseSet<Value> findDeadResults(Operation *root, function_ref<bool(Operation *)> isIgnored) {
  DenseSet<Value> dead;
  SmallVector<Value> worklist;
  DenseMap<Value, SmallVector<Value, 2>> incoming;
  auto visitUses = [&](Value value, Value result) {
    for (OpOperand &use : value.getUses()) {
      if (isIgnored && isIgnored(use.getOwner()))
        continue;
      Value tied = getTiedResult(use);
      if (!tied || !root->isAncestor(tied.getDefiningOp()))
        return worklist.push_back(result);
      incoming[tied].push_back(result);
    }
  };
  root->walk([&](Operation *op) {
    if (op->getNumResults() == 0 || !isa<scf::ForOp, scf::IfOp>(op))
      return;
    for (OpResult result : op->getResults()) {
      dead.insert(result);
      visitUses(result, result);
      if (auto loop = dyn_cast<scf::ForOp>(op))
        visitUses(loop.getRegionIterArg(result.getResultNumber()), result);
    }
  });

  while (!worklist.empty())
    if (Value result = worklist.pop_back_val(); dead.erase(result))
      llvm::append_range(worklist, incoming.lookup(result));
  return dead;
}

void eraseDeadResults(Operation *root) {
  DenseSet<Value> dead = findDeadResults(root);
  if (dead.empty())
    return;
  SmallVector<std::pair<Operation *, llvm::BitVector>> erased;
  root->walk([&](Operation *op) {
    llvm::BitVector indices;
    for (Value result : op->getResults())
      indices.push_back(dead.contains(result));
    if (indices.any())
      erased.emplace_back(op, std::move(indices));
  });
  for (auto &[op, indices] : erased)
    eraseResults(op, indices);
}

} // namespace mlir::pto
