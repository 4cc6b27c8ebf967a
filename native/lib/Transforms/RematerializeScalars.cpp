#include "SCFUtils.h"
#include "VectorScopeUtils.h"
#include "vpto/Analysis/Utils.h"
#include "vpto/Dialect/Ops/Buffer.h"
#include "vpto/Dialect/Ops/Mask.h"
#include "vpto/Support/Diagnostics.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::pto {
namespace {

class ScalarRematerializer {
public:
  explicit ScalarRematerializer(VecScopeOp scope) : scope(scope) {}

  LogicalResult run() {
    SmallVector<OpOperand *> uses;
    for (Operation &op : scope.getBody().front())
      for (OpOperand &use : op.getUses())
        if (!isRegister(use.get()) && !scope->isAncestor(use.getOwner()))
          uses.push_back(&use);
    if (uses.empty())
      return success();

    // Clone the scope, strip the clone down to its scalar ops, and erase those that the outside uses do not need.
    OpBuilder builder(scope);
    IRMapping mapping;
    auto clone = cast<VecScopeOp>(builder.clone(*scope, mapping));
    for (OpOperand *use : uses)
      use->set(mapping.lookup(use->get()));
    eraseDebugOps(clone);
    eraseDeadResults(clone);
    stripVectorOps(clone);
    eraseDeadOps(clone.getBody().front());
    if (auto usedHole = llvm::find_if(holes, [](const auto &entry) { return entry.second; }); usedHole != holes.end()) {
      auto error = report(uses.front()->getOwner(), "register-lifetime");
      error << "this uses a value that is not available outside its vector scope";
      error.attachNote(usedHole->first->getLoc()) << "the value is defined here";
      return error;
    }
    scope->getBlock()->getOperations().splice(scope->getIterator(), clone.getBody().front().getOperations());
    clone.erase();
    return success();
  }

private:
  /// Computes the remaining-count result of a `plt` op with scalar arithmetic.
  static Value emitRemainingCount(Operation *plt) {
    ImplicitLocOpBuilder builder(plt->getLoc(), plt);
    unsigned laneBits = cast<MaskType>(plt->getResult(0).getType()).getLaneBits();
    Value lanes = arith::ConstantIntOp::create(builder, vectorBytes * 8 / laneBits, 32);
    return arith::SubIOp::create(builder, arith::MaxUIOp::create(builder, plt->getOperand(0), lanes), lanes);
  }

  static bool writesMemory(Operation *op) { return op->getNumRegions() == 0 && hasEffect<MemoryEffects::Write>(op); }

  void stripVectorOps(VecScopeOp clone) {
    SmallVector<Operation *> regionOps, toErase;
    // A load can be hoisted only if no store precedes it, in this iteration or an earlier one.
    bool seenStore = false;
    for (Operation &outer : clone.getBody().front()) {
      outer.walk([&](Operation *op) { seenStore |= writesMemory(op); });
      outer.walk([&](Operation *op) {
        if (op->getNumRegions() != 0)
          regionOps.push_back(op);
        else if (op->hasTrait<NeedsVectorScope>() || definesRegisters(op) || writesMemory(op) ||
                 (seenStore && isa<LoadScalarOp>(op)))
          toErase.push_back(op);
      });
    }

    for (Operation *op : toErase) {
      for (OpResult result : op->getResults()) {
        if (isRegister(result))
          continue;
        if (isa<PltB8Op, PltB16Op, PltB32Op>(op))
          result.replaceAllUsesWith(emitRemainingCount(op));
        else
          holes[replaceWithHole(result)] = true;
      }
    }
    // Erase results first: their types are read from values that the ops in `toErase` still define.
    for (Operation *op : regionOps) {
      llvm::BitVector registerResults;
      for (Value result : op->getResults())
        registerResults.push_back(isRegister(result));
      if (registerResults.any())
        eraseResults(op, registerResults);
    }
    for (Operation *op : llvm::reverse(toErase))
      op->erase();
  }

  void eraseDeadOps(Block &block) {
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
      if (op.use_empty() && !op.hasTrait<OpTrait::IsTerminator>()) {
        op.walk([&](Operation *inner) {
          if (auto entry = holes.find(inner); entry != holes.end())
            entry->second = false;
        });
        op.erase();
        continue;
      }
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          eraseDeadOps(inner);
    }
  }

  VecScopeOp scope;
  /// The holes that replace values that cannot be rematerialized, and whether each is still used.
  llvm::MapVector<Operation *, bool> holes;
};

} // namespace

LogicalResult rematerializeScalars(VecScopeOp scope) { return ScalarRematerializer(scope).run(); }

} // namespace mlir::pto
