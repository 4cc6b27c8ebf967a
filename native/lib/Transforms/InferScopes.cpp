// A vector scope is one launch of the vector unit. Its registers end with it, and it gives no results.
//
// Scopes are made as large as they can be: each runs from one op that the vector unit cannot do to the next. Then the
// values that cross their edges are computed again on the other side, which only an op without effects allows.

#include "Scopes.h"
#include "vpto/Analysis/Kernel.h"
#include "vpto/Dialect/Ops/Buffer.h"
#include "vpto/Dialect/Ops/LoadStore.h"
#include "vpto/Dialect/Ops/Sync.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::pto {
#define GEN_PASS_DEF_INFERSCOPES
#include "vpto/Transforms/Passes.h.inc"

namespace {

StringRef getNoun(Value value) {
  return isa<VRegType>(value.getType()) ? "vector" : isa<MaskType>(value.getType()) ? "mask" : "align state";
}

/// Calls `visit` with each operand, of `op` or of an op within it, whose value comes from outside `op`.
void forEachCapture(Operation *op, function_ref<void(OpOperand &)> visit) {
  op->walk<WalkOrder::PreOrder>([&](Operation *inner) {
    for (OpOperand &operand : inner->getOpOperands())
      if (inner == op || !op->isAncestor(operand.get().getParentBlock()->getParentOp()))
        visit(operand);
  });
}

/// What an op, with those within it, asks of a scope.
struct Needs {
  bool vectorUnit = false;
  /// Reads or writes single elements, which a scope allows but does not need.
  bool scalarAccess = false;
  /// Orders such accesses with those of vectors, which means something only within one scope.
  bool scalarFence = false;
  /// The first op that no inferred scope can hold.
  Operation *boundary = nullptr;
  /// Its results may be computed again anywhere.
  bool repeatable = true;
  /// In program order.
  unsigned position = 0;
};

class ScopeInference {
public:
  LogicalResult run(func::FuncOp kernel) {
    survey(kernel);
    inferWithin(kernel);
    SmallVector<VecScopeOp> scopes;
    kernel.walk<WalkOrder::PreOrder>([&](VecScopeOp scope) {
      scopes.push_back(scope);
      return WalkResult::skip();
    });

    for (VecScopeOp scope : scopes)
      importRegisters(scope);
    if (refused.empty())
      kernel.walk([&](Operation *op) { refuseCarried(op); });
    if (!refused.empty())
      return failure();
    // Not before now, so that every copy above was made from the ops that were surveyed.
    for (auto [use, copy] : imports)
      use->set(copy);
    // Last first, since a copy made for one scope may need scalars from those before it.
    for (VecScopeOp scope : llvm::reverse(scopes))
      if (failed(exportScalars(scope)))
        return failure();
    return success();
  }

private:
  //===- What each op needs -----------------------------------------------===//

  Needs survey(Operation *op) {
    Needs all;
    all.vectorUnit = op->hasTrait<NeedsVectorScope>() || makesRegisters(op);
    all.scalarAccess = isa<LoadScalarOp, StoreScalarOp>(op);
    if (auto fence = dyn_cast<MemBarOp>(op))
      all.scalarFence = fence.getKind() >= MemBarKind::VS_ALL;
    if (!isa<scf::ForOp, scf::IfOp>(op)) {
      all.repeatable = op->getNumRegions() == 0 && (isMemoryEffectFree(op) || isa<InitAlignOp>(op));
      if (!all.repeatable && !all.vectorUnit && !all.scalarAccess)
        all.boundary = op;
    }

    for (Region &region : op->getRegions()) {
      for (Operation &inner : region.getOps()) {
        Needs part = survey(&inner);
        all.vectorUnit |= part.vectorUnit;
        all.scalarAccess |= part.scalarAccess;
        all.scalarFence |= part.scalarFence;
        all.repeatable &= part.repeatable || (inner.getNumRegions() == 0 && isMemoryEffectFree(&inner));
        all.boundary = all.boundary ? all.boundary : part.boundary;
      }
    }
    if (all.repeatable && all.vectorUnit)
      forEachCapture(op, [&](OpOperand &use) { all.repeatable &= !isPinned(use.get()); });
    all.position = needs.size();
    return needs[op] = all;
  }

  /// Whether the value is a register that cannot be computed again in another scope.
  bool isPinned(Value value) const {
    return isRegister(value) && (isa<BlockArgument>(value) || !needs.at(value.getDefiningOp()).repeatable);
  }

  //===- Making scopes ----------------------------------------------------===//

  /// ptoas lets a written scope hold anything, but the vector unit runs all of it.
  static void warnOfStrangers(Operation *scope) {
    scope->walk([&](Operation *op) {
      auto issued = dyn_cast<PipeOpInterface>(op);
      if (issued ? !llvm::is_contained({Pipe::V, Pipe::S}, issued.getIssuePipe())
                 : isa<SetFlagOp, WaitFlagOp, BarrierOp>(op)) {
        auto warning = reportWarning(op, "not-vector-work");
        warning << quoted(op) << " is not an op of the vector unit; end the vector scope before it";
        warning.attachNote(scope->getLoc()) << "the scope starts here";
      }
    });
  }

  void inferWithin(Operation *op) {
    if (op->hasTrait<IsVectorScope>())
      return warnOfStrangers(op);
    for (Region &region : op->getRegions()) {
      for (Block &block : region) {
        SmallVector<Operation *> stretch;
        for (Operation &inner : llvm::make_early_inc_range(block)) {
          if (!needs.at(&inner).boundary && !inner.hasTrait<OpTrait::IsTerminator>()) {
            stretch.push_back(&inner);
            continue;
          }
          divide(std::exchange(stretch, {}), needs.at(&inner).boundary);
          inferWithin(&inner);
        }
        divide(stretch, nullptr);
      }
    }
  }

  /// Makes scopes of ops that one scope could hold. Scalar accesses stay outside, unless a register is live across
  /// them.
  void divide(ArrayRef<Operation *> stretch, Operation *boundary) {
    if (stretch.empty())
      return;
    bool fenced = llvm::any_of(stretch, [&](Operation *op) { return needs.at(op).scalarFence; });
    Operation *first = nullptr, *last = nullptr;
    // Positions are given after an op's regions, so a use lies within or after an op if it is past the op before.
    unsigned lastUse = 0, previous = 0;
    for (Operation *op : stretch) {
      const Needs need = needs.at(op);
      bool joins = need.scalarAccess ? fenced || lastUse > previous || makesRegisters(op) : need.vectorUnit;
      if (joins) {
        first = first ? first : op;
        last = op;
        for (OpOperand &use : op->getUses())
          if (isPinned(use.get()))
            lastUse = std::max(lastUse, needs.at(use.getOwner()).position);
      } else if (need.scalarAccess) {
        wrap(std::exchange(first, nullptr), last, op);
        inferWithin(op);
      }
      previous = need.position;
    }
    wrap(first, last, boundary);
  }

  void wrap(Operation *first, Operation *last, Operation *boundary) {
    if (!first)
      return;
    OpBuilder builder(first);
    auto scope = VecScopeOp::create(builder, first->getLoc());
    Block &body = scope.getBody().emplaceBlock();
    body.getOperations().splice(body.end(), scope->getBlock()->getOperations(), first->getIterator(),
                                std::next(last->getIterator()));
    boundaries[scope] = boundary;
  }

  //===- Registers that cross an edge -------------------------------------===//

  void importRegisters(VecScopeOp scope) {
    SmallVector<OpOperand *> uses;
    llvm::SetVector<Operation *> sources;
    forEachCapture(scope, [&](OpOperand &use) {
      if (isPinned(use.get())) {
        refuse(use);
      } else if (isRegister(use.get())) {
        uses.push_back(&use);
        sources.insert(use.get().getDefiningOp());
      }
    });
    for (size_t i = 0; i < sources.size(); ++i) {
      forEachCapture(sources[i], [&](OpOperand &use) {
        if (isRegister(use.get()))
          sources.insert(use.get().getDefiningOp());
      });
    }

    auto ordered = sources.takeVector();
    llvm::sort(ordered, [&](Operation *a, Operation *b) { return needs.at(a).position < needs.at(b).position; });
    auto builder = OpBuilder::atBlockBegin(&scope.getBody().front());
    IRMapping mapping;
    for (Operation *source : ordered)
      builder.clone(*source, mapping);
    for (OpOperand *use : uses)
      imports.emplace_back(use, mapping.lookup(use->get()));
  }

  /// A register that leaves the kernel, or that a loop carries past a boundary although no scope uses it.
  void refuseCarried(Operation *op) {
    if (op->hasTrait<OpTrait::IsTerminator>() && refused.empty() && !getEnclosingVectorScope(op))
      for (OpOperand &use : op->getOpOperands())
        if (isRegister(use.get()))
          refuse(use);
  }

  void refuse(OpOperand &use) {
    Value value = use.get();
    // A loop's argument and its result are one variable to the author.
    auto argument = dyn_cast<BlockArgument>(value);
    auto loop = argument ? dyn_cast<scf::ForOp>(argument.getOwner()->getParentOp()) : scf::ForOp();
    Value variable = loop ? loop.getTiedLoopResult(argument) : value;
    if (!refused.insert(variable).second)
      return;

    Operation *maker = variable.getDefiningOp();
    Operation *boundary = maker ? needs.at(maker).boundary : nullptr;
    if (maker && !boundary)
      boundary = boundaries.lookup(maker->getParentOp());
    auto error = report(use.getOwner(), "register-lifetime");
    error << "this " << getNoun(value);
    if (!boundary)
      error << " comes from outside its vector scope";
    else if (boundary->hasTrait<IsVectorScope>())
      error << " is live across the start of a `vecscope`, and no register is kept from one scope to the next";
    else
      error << " is live across " << quoted(boundary) << ", which ends its vector scope";
    error << "; store it and load it again, or make it after that point";
    if (maker)
      error.attachNote(maker->getLoc()) << "the " << getNoun(value)
                                        << (maker->getNumRegions() ? " is carried by this" : " is made here");
    if (boundary)
      error.attachNote(boundary->getLoc()) << "its scope ends here";
  }

  DenseMap<Operation *, Needs> needs;
  /// For each inferred scope, the op that ends it.
  DenseMap<Operation *, Operation *> boundaries;
  DenseSet<Value> refused;
  /// Each use of a register from outside its scope, with the copy that is to serve it.
  SmallVector<std::pair<OpOperand *, Value>> imports;
};

struct InferScopesPass : impl::InferScopesBase<InferScopesPass> {
  void runOnOperation() override {
    if (failed(ScopeInference().run(getOperation())))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlir::pto
