#include "Scopes.h"
#include "Structured.h"
#include "vpto/Analysis/Kernel.h"
#include "vpto/Dialect/Ops/Buffer.h"
#include "vpto/Dialect/Ops/Predicate.h"
#include "vpto/Support/Diagnostics.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"

namespace mlir::pto {
namespace {

class ScalarExport {
public:
  explicit ScalarExport(VecScopeOp scope) : scope(scope), body(scope.getBody().front()) {}

  LogicalResult run() {
    SmallVector<OpOperand *> uses;
    for (Operation &op : body)
      for (OpOperand &use : op.getUses())
        if (!isRegister(use.get()) && !scope->isAncestor(use.getOwner()))
          uses.push_back(&use);
    if (uses.empty())
      return success();

    // Copy everything, strip the copy to its scalars, and drop what the uses do not need.
    OpBuilder builder(scope);
    IRMapping mapping;
    auto copy = cast<VecScopeOp>(builder.clone(*scope, mapping));
    for (OpOperand *use : uses)
      use->set(mapping.lookup(use->get()));
    strip(copy);
    prune(copy.getBody().front());
    if (auto lost = llvm::find_if(unknown, [](const auto &entry) { return entry.second; }); lost != unknown.end()) {
      auto error = report(uses.front()->getOwner(), "register-lifetime");
      error << "this needs a value that exists only within a vector scope that has ended";
      error.attachNote(lost->first->getLoc()) << "the value comes from here";
      return error;
    }
    scope->getBlock()->getOperations().splice(scope->getIterator(), copy.getBody().front().getOperations());
    copy.erase();
    return success();
  }

private:
  /// What a `plt` leaves of its count, without the vector unit.
  static Value countLeft(Operation *plt) {
    ImplicitLocOpBuilder builder(plt->getLoc(), plt);
    unsigned laneBits = cast<MaskType>(plt->getResult(0).getType()).getLaneBits();
    Value lanes = arith::ConstantIntOp::create(builder, vectorBytes * 8 / laneBits, 32);
    return arith::SubIOp::create(builder, arith::MaxUIOp::create(builder, plt->getOperand(0), lanes), lanes);
  }

  static bool writes(Operation *op) { return op->getNumRegions() == 0 && hasEffect<MemoryEffects::Write>(op); }

  void strip(VecScopeOp copy) {
    SmallVector<Operation *> carriers, dropped;
    // A load can be done earlier only if no store comes before it, on this trip or the last.
    bool stored = false;
    for (Operation &outer : copy.getBody().front()) {
      outer.walk([&](Operation *op) { stored |= writes(op); });
      outer.walk([&](Operation *op) {
        if (op->getNumRegions() != 0)
          carriers.push_back(op);
        else if (op->hasTrait<NeedsVectorScope>() || makesRegisters(op) || writes(op) ||
                 (stored && isa<LoadScalarOp>(op)))
          dropped.push_back(op);
      });
    }

    for (Operation *op : dropped) {
      for (OpResult result : op->getResults()) {
        if (isRegister(result))
          continue;
        if (isa<PltB8Op, PltB16Op, PltB32Op>(op))
          result.replaceAllUsesWith(countLeft(op));
        else
          unknown[replaceByHole(result)] = true;
      }
    }
    // Slots go first: their types are read from values that the dropped ops still define.
    for (Operation *op : carriers) {
      llvm::BitVector slots;
      for (Value result : op->getResults())
        slots.push_back(isRegister(result));
      if (slots.any())
        dropSlots(op, slots);
    }
    for (Operation *op : llvm::reverse(dropped))
      op->erase();
  }

  void prune(Block &block) {
    for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
      if (op.use_empty() && !op.hasTrait<OpTrait::IsTerminator>()) {
        op.walk([&](Operation *inner) {
          if (auto entry = unknown.find(inner); entry != unknown.end())
            entry->second = false;
        });
        op.erase();
        continue;
      }
      for (Region &region : op.getRegions())
        for (Block &inner : region)
          prune(inner);
    }
  }

  VecScopeOp scope;
  Block &body;
  /// The stand-ins for values that cannot be copied, and whether each is still needed.
  llvm::MapVector<Operation *, bool> unknown;
};

} // namespace

LogicalResult exportScalars(VecScopeOp scope) { return ScalarExport(scope).run(); }

} // namespace mlir::pto
