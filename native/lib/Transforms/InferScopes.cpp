// Wraps vector ops in vector scopes. A scope is one launch of the vector unit: it has no results, and its registers do
// not outlive it.
//
// Scopes are maximal: each extends from one boundary (an op that the vector unit cannot run) to the next. Values that
// cross a boundary are then rematerialized on the other side, which is possible only for ops without side effects.
//
// Debug information is ignored until the scopes are decided, and is then fitted to them.

#include "DebugInfo.h"
#include "VectorScopeUtils.h"
#include "vpto/Analysis/Utils.h"
#include "vpto/Dialect/Ops/Buffer.h"
#include "vpto/Dialect/Ops/Sync.h"
#include "vpto/Dialect/Ops/Unaligned.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::pto {
#define GEN_PASS_DEF_INFERSCOPES
#include "vpto/Transforms/Passes.h.inc"

namespace {

StringRef getRegisterKindName(Value value) {
  return isa<VRegType>(value.getType()) ? "vector" : isa<MaskType>(value.getType()) ? "mask" : "align state";
}

/// The properties of an op, including its nested ops, that scope inference depends on.
struct ScopeInfo {
  bool needsVectorUnit = false;
  /// Has a scalar load or store, which may be inside or outside a scope.
  bool hasScalarAccess = false;
  /// Has a `mem_bar` between scalar and vector accesses, which has an effect only if both are in the same scope.
  bool hasScalarFence = false;
  /// The first op that an inferred scope cannot contain.
  Operation *boundary = nullptr;
  /// Its results can be recomputed anywhere.
  bool rematerializable = true;
  /// The op's post-order number.
  unsigned position = 0;
};

class ScopeInference {
public:
  explicit ScopeInference(func::FuncOp kernel) : kernel(kernel), debugUses(kernel) {}

  LogicalResult run() {
    analyze(kernel);
    inferWithin(kernel);
    SmallVector<VecScopeOp> scopes;
    kernel.walk<WalkOrder::PreOrder>([&](VecScopeOp scope) {
      scopes.push_back(scope);
      return WalkResult::skip();
    });

    for (VecScopeOp scope : scopes)
      rematerializeRegisters(scope);
    if (reported.empty())
      kernel.walk([&](Operation *op) { checkYieldedRegisters(op); });
    if (!reported.empty())
      return failure();
    // Deferred until now, so that every clone above was made from the original, analyzed ops.
    for (auto [use, clone] : replacements)
      use->set(clone);
    if (!debugUses.empty())
      placeDebugValues(kernel);
    // In reverse, because the ops cloned for one scope may use scalars from earlier scopes.
    for (VecScopeOp scope : llvm::reverse(scopes))
      if (failed(rematerializeScalars(scope)))
        return failure();
    return success();
  }

private:
  //===- Analysis ---------------------------------------------------------===//

  /// Calls `visit` on each operand, of `op` or of a nested op, whose value is defined outside `op`.
  void forEachCapture(Operation *op, function_ref<void(OpOperand &)> visit) const {
    op->walk<WalkOrder::PreOrder>([&](Operation *inner) {
      for (OpOperand &operand : inner->getOpOperands())
        if ((inner == op || !op->isAncestor(operand.get().getParentBlock()->getParentOp())) &&
            !debugUses.contains(operand))
          visit(operand);
    });
  }

  bool needsRegisters(Operation *op) const {
    return llvm::any_of(op->getResults(), [&](Value it) { return isRegister(it) && !debugUses.isOnlyReasonFor(it); });
  }

  ScopeInfo analyze(Operation *op) {
    ScopeInfo info;
    info.needsVectorUnit = op->hasTrait<NeedsVectorScope>() || needsRegisters(op);
    info.hasScalarAccess = isa<LoadScalarOp, StoreScalarOp>(op);
    if (auto fence = dyn_cast<MemBarOp>(op))
      info.hasScalarFence = fence.getKind() >= MemBarKind::VS_ALL;
    // These neither end a scope nor pin a register.
    if (isa<DebugPrintOp, DebugAssertOp>(op)) {
      info.needsVectorUnit = llvm::any_of(op->getOperands(), isRegister);
    } else if (!isa<scf::ForOp, scf::IfOp>(op) && !isDebugInfo(op)) {
      info.rematerializable = op->getNumRegions() == 0 && (isMemoryEffectFree(op) || isa<InitAlignOp>(op));
      if (!info.rematerializable && !info.needsVectorUnit && !info.hasScalarAccess)
        info.boundary = op;
    }

    for (Region &region : op->getRegions()) {
      for (Operation &inner : region.getOps()) {
        ScopeInfo nested = analyze(&inner);
        info.needsVectorUnit |= nested.needsVectorUnit;
        info.hasScalarAccess |= nested.hasScalarAccess;
        info.hasScalarFence |= nested.hasScalarFence;
        info.rematerializable &= nested.rematerializable || (inner.getNumRegions() == 0 && isMemoryEffectFree(&inner));
        info.boundary = info.boundary ? info.boundary : nested.boundary;
      }
    }
    if (info.rematerializable && info.needsVectorUnit)
      forEachCapture(op, [&](OpOperand &use) { info.rematerializable &= !isPinned(use.get()); });
    info.position = infos.size();
    return infos[op] = info;
  }

  /// Returns true if `value` is a register that cannot be rematerialized in another scope.
  bool isPinned(Value value) const {
    return isRegister(value) && (isa<BlockArgument>(value) || !infos.at(value.getDefiningOp()).rematerializable);
  }

  //===- Scope creation ---------------------------------------------------===//

  /// ptoas accepts any op in an explicit scope, but the whole scope runs on the vector unit.
  static void warnAboutNonVectorOps(Operation *scope) {
    scope->walk([&](Operation *op) {
      auto pipeOp = dyn_cast<PipeOpInterface>(op);
      if (pipeOp ? !llvm::is_contained({Pipe::V, Pipe::S}, pipeOp.getIssuePipe())
                 : isa<SetFlagOp, WaitFlagOp, BarrierOp>(op)) {
        auto warning = reportWarning(op, "not-vector-work");
        warning << quoteOpName(op) << " does not run on the vector unit; end the vector scope before it";
        warning.attachNote(scope->getLoc()) << "the scope starts here";
      }
    });
  }

  void inferWithin(Operation *op) {
    if (op->hasTrait<IsVectorScope>())
      return warnAboutNonVectorOps(op);
    for (Region &region : op->getRegions()) {
      for (Block &block : region) {
        SmallVector<Operation *> segment;
        for (Operation &inner : llvm::make_early_inc_range(block)) {
          if (!infos.at(&inner).boundary && !inner.hasTrait<OpTrait::IsTerminator>()) {
            segment.push_back(&inner);
            continue;
          }
          partition(std::exchange(segment, {}), infos.at(&inner).boundary);
          inferWithin(&inner);
        }
        partition(segment, nullptr);
      }
    }
  }

  /// Partitions a boundary-free sequence of ops into scopes. Scalar accesses stay outside, unless a register is live
  /// across them.
  void partition(ArrayRef<Operation *> segment, Operation *boundary) {
    if (segment.empty())
      return;
    bool fenced = llvm::any_of(segment, [&](Operation *op) { return infos.at(op).hasScalarFence; });
    Operation *first = nullptr, *last = nullptr;
    // Positions are in post-order, so a use is inside or after an op if its position exceeds that of the previous op.
    unsigned lastUse = 0, previous = 0;
    for (Operation *op : segment) {
      const ScopeInfo info = infos.at(op);
      bool belongsInScope =
          info.hasScalarAccess ? fenced || lastUse > previous || needsRegisters(op) : info.needsVectorUnit;
      if (belongsInScope) {
        first = first ? first : op;
        last = op;
        for (OpOperand &use : op->getUses())
          if (isPinned(use.get()) && !debugUses.contains(use))
            lastUse = std::max(lastUse, infos.at(use.getOwner()).position);
      } else if (info.hasScalarAccess) {
        wrapInScope(std::exchange(first, nullptr), last, op);
        inferWithin(op);
      }
      previous = info.position;
    }
    wrapInScope(first, last, boundary);
  }

  void wrapInScope(Operation *first, Operation *last, Operation *boundary) {
    if (!first)
      return;
    Location location = first->getLoc();
    // A scope may wait in its pipe's queue, and the stop before its first statement must wait with it.
    if (Operation *marker = sinkStatementMarker(first))
      first = marker;
    OpBuilder builder(first);
    auto scope = VecScopeOp::create(builder, location);
    Block &body = scope.getBody().emplaceBlock();
    body.getOperations().splice(body.end(), scope->getBlock()->getOperations(), first->getIterator(),
                                std::next(last->getIterator()));
    boundaries[scope] = boundary;
  }

  //===- Registers that cross a boundary ----------------------------------===//

  void rematerializeRegisters(VecScopeOp scope) {
    SmallVector<OpOperand *> uses;
    llvm::SetVector<Operation *> definingOps;
    forEachCapture(scope, [&](OpOperand &use) {
      if (isPinned(use.get())) {
        reportLiveAcrossScopes(use);
      } else if (isRegister(use.get())) {
        uses.push_back(&use);
        definingOps.insert(use.get().getDefiningOp());
      }
    });
    for (size_t i = 0; i < definingOps.size(); ++i) {
      forEachCapture(definingOps[i], [&](OpOperand &use) {
        if (isRegister(use.get()))
          definingOps.insert(use.get().getDefiningOp());
      });
    }

    auto ordered = definingOps.takeVector();
    llvm::sort(ordered, [&](Operation *a, Operation *b) { return infos.at(a).position < infos.at(b).position; });
    auto builder = OpBuilder::atBlockBegin(&scope.getBody().front());
    IRMapping mapping;
    for (Operation *definingOp : ordered)
      eraseDebugOps(builder.clone(*definingOp, mapping));
    for (OpOperand *use : uses)
      replacements.emplace_back(use, mapping.lookup(use->get()));
  }

  /// Reports a register that is returned, or that a loop carries across a boundary even though no scope uses it.
  void checkYieldedRegisters(Operation *op) {
    if (op->hasTrait<OpTrait::IsTerminator>() && reported.empty() && !getEnclosingVectorScope(op))
      for (OpOperand &use : op->getOpOperands())
        if (isRegister(use.get()) && !debugUses.contains(use))
          reportLiveAcrossScopes(use);
  }

  void reportLiveAcrossScopes(OpOperand &use) {
    Value value = use.get();
    // An iter_arg and its loop result are the same source variable.
    auto argument = dyn_cast<BlockArgument>(value);
    auto loop = argument ? dyn_cast<scf::ForOp>(argument.getOwner()->getParentOp()) : scf::ForOp();
    Value variable = loop ? loop.getTiedLoopResult(argument) : value;
    if (!reported.insert(variable).second)
      return;

    Operation *definingOp = variable.getDefiningOp();
    Operation *boundary = definingOp ? infos.at(definingOp).boundary : nullptr;
    if (definingOp && !boundary)
      boundary = boundaries.lookup(definingOp->getParentOp());
    auto error = report(use.getOwner(), "register-lifetime");
    error << "this " << getRegisterKindName(value);
    if (!boundary)
      error << " comes from outside its vector scope";
    else if (boundary->hasTrait<IsVectorScope>())
      error << " is live across the start of a `vecscope`, and registers are not preserved between scopes";
    else
      error << " is live across " << quoteOpName(boundary) << ", which ends its vector scope";
    error << "; store it and load it again, or compute it after that point";
    if (definingOp)
      error.attachNote(definingOp->getLoc())
          << "the " << getRegisterKindName(value)
          << (definingOp->getNumRegions() ? " is carried by this statement" : " is defined here");
    if (boundary)
      error.attachNote(boundary->getLoc()) << "its scope ends here";
  }

  func::FuncOp kernel;
  DebugUses debugUses;
  DenseMap<Operation *, ScopeInfo> infos;
  /// For each inferred scope, the op that ends it.
  DenseMap<Operation *, Operation *> boundaries;
  DenseSet<Value> reported;
  /// Each use of a register from outside its scope, and the clone that will replace it.
  SmallVector<std::pair<OpOperand *, Value>> replacements;
};

struct InferScopesPass : impl::InferScopesBase<InferScopesPass> {
  void runOnOperation() override {
    if (failed(inferScopes(getOperation())))
      signalPassFailure();
  }
};

} // namespace

LogicalResult inferScopes(func::FuncOp kernel) { return ScopeInference(kernel).run(); }

} // namespace mlir::pto
