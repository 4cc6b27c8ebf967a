#include "DebugInfo.h"

#include "SCFUtils.h"
#include "VectorScopeUtils.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace mlir::pto {

static SmallVector<DebugValueOp> findDebugValues(Operation *kernel) {
  SmallVector<DebugValueOp> found;
  kernel->walk([&](DebugValueOp op) { found.push_back(op); });
  return found;
}

DebugUses::DebugUses(Operation *kernel) : hasValues(!findDebugValues(kernel).empty()) {
  if (hasValues)
    results = findDeadResults(kernel, isDebugInfo);
}

bool DebugUses::contains(OpOperand &use) const {
  return hasValues && (isDebugInfo(use.getOwner()) || results.contains(getTiedResult(use)));
}

/// Returns the loop's result for an iter_arg, and any other value unchanged.
static Value getResultOf(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  auto loop = argument ? dyn_cast<scf::ForOp>(argument.getOwner()->getParentOp()) : scf::ForOp();
  return loop && value != loop.getInductionVar() ? loop.getTiedLoopResult(argument) : value;
}

/// Returns true for a branch or a loop that does nothing but compute its results and debug information.
static bool isEffectFreeControlFlow(Operation *op) {
  auto check = [](Operation *inner) {
    bool isFree =
        isa<scf::IfOp, scf::ForOp, scf::YieldOp>(inner) || isDebugInfo(inner) || wouldOpBeTriviallyDead(inner);
    return isFree ? WalkResult::advance() : WalkResult::interrupt();
  };
  return isa<scf::IfOp, scf::ForOp>(op) && !op->walk<WalkOrder::PreOrder>(check).wasInterrupted();
}

/// Returns the values that effects depend on. A loop's result stands for its iter_arg too.
static llvm::SetVector<Value> findNeededValues(Operation *kernel) {
  llvm::SetVector<Value> needed;
  DenseMap<Value, SmallVector<Value, 2>> sources;
  kernel->walk([&](Operation *op) {
    bool isRoot =
        op->getNumRegions() != 0 ? !isEffectFreeControlFlow(op) : !isa<DebugValueOp>(op) && !wouldOpBeTriviallyDead(op);
    for (OpOperand &use : op->getOpOperands()) {
      Value source = getResultOf(use.get());
      if (Value tied = getTiedResult(use))
        sources[tied].push_back(source);
      else if (isRoot)
        needed.insert(source);
      else
        for (Value result : op->getResults())
          sources[result].push_back(source);
    }
  });
  for (size_t i = 0; i < needed.size(); ++i)
    needed.insert_range(sources.lookup(needed[i]));
  return needed;
}

/// MLIR counts some ops as pure whose operands the simulator checks: divisions, and conversions to an integer.
static bool isInfallibleScalarOp(Operation *op) {
  if (isa<arith::FloorDivSIOp, arith::RemSIOp, arith::RemUIOp>(op))
    return getConstantIntValue(op->getOperand(1)).value_or(0) != 0;
  return op->getNumRegions() == 0 && isPure(op) && !definesRegisters(op) &&
         !isa<arith::DivFOp, arith::FPToSIOp, arith::FPToUIOp>(op);
}

static void eraseDebugInfoIn(Operation *op) {
  op->walk([](Operation *inner) {
    if (isDebugInfo(inner))
      inner->erase();
  });
}

void eraseUnusedDebugValues(Operation *kernel) {
  llvm::SetVector<Value> kept = findNeededValues(kernel);
  auto isKept = [&](Value operand) {
    Value value = getResultOf(operand);
    return isa<BlockArgument>(value) || kept.contains(value);
  };
  auto isKeptOrCarried = [&](OpOperand &use) { return getTiedResult(use) || isKept(use.get()); };
  kernel->walk([&](Operation *op) {
    if (isa<DebugValueOp>(op) && !isKept(op->getOperand(0)))
      op->erase();
    // The stops in a branch or a loop would keep its condition or its bounds alive.
    else if (isa<scf::IfOp, scf::ForOp>(op) && !llvm::all_of(op->getOpOperands(), isKeptOrCarried))
      eraseDebugInfoIn(op);
    else if (isInfallibleScalarOp(op) && llvm::all_of(op->getOperands(), isKept))
      kept.insert_range(op->getResults());
  });
}

/// Returns true if a register that is yielded, or is a loop's initial value, reaches that use within one scope.
static bool staysInScope(OpOperand &use) {
  Operation *scope = getEnclosingVectorScope(use.getOwner());
  return scope && (!isRegister(use.get()) || scope->isAncestor(use.get().getParentBlock()->getParentOp()));
}

void placeDebugValues(Operation *kernel) {
  llvm::SetVector<Value> unavailable;
  DenseMap<Value, SmallVector<Value, 2>> dependents;
  kernel->walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands()) {
      Value tied = getTiedResult(use);
      if (!tied || !isRegister(tied))
        continue;
      dependents[getResultOf(use.get())].push_back(tied);
      if (!staysInScope(use))
        unavailable.insert(tied);
    }
  });
  for (size_t i = 0; i < unavailable.size(); ++i)
    unavailable.insert_range(dependents.lookup(unavailable[i]));

  for (DebugValueOp op : findDebugValues(kernel)) {
    Value value = op.getValue();
    if (unavailable.contains(getResultOf(value)))
      op.erase();
    else if (Operation *definition = value.getDefiningOp())
      op->moveAfter(definition);
    else if (Operation *first = &value.getParentBlock()->front(); first != op)
      op->moveBefore(first);
  }
  eraseDeadResults(kernel);
}

Operation *sinkStatementMarker(Operation *op) {
  Operation *earlier = op->getPrevNode();
  while (earlier && (isa<DebugValueOp>(earlier) || isInfallibleScalarOp(earlier)))
    earlier = earlier->getPrevNode();
  if (!isa_and_present<DebugStatementOp>(earlier))
    return nullptr;
  earlier->moveBefore(op);
  return earlier;
}

} // namespace mlir::pto
