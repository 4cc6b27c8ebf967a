// Folding, before the checks, and the rest of simplification, after them.

#include "Structured.h"
#include "vpto/Analysis/Kernel.h"
#include "vpto/Analysis/Marks.h"
#include "vpto/Dialect/Ops/Buffer.h"
#include "vpto/Transforms/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/FoldUtils.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::pto {
#define GEN_PASS_DEF_FOLD
#define GEN_PASS_DEF_SIMPLIFY
#include "vpto/Transforms/Passes.h.inc"

namespace {

/// One walk in program order, which is enough since operands are folded before their users.
class Folder {
public:
  explicit Folder(MLIRContext *context) : folder(context) {}

  void fold(Region &region) {
    for (Block &block : region)
      for (Operation &op : llvm::make_early_inc_range(block))
        fold(&op);
  }

private:
  void fold(Operation *op) {
    if (isa<arith::ConstantOp>(op)) {
      folder.insertKnownConstant(op);
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      foldBranch(branch);
    } else if (auto loop = dyn_cast<scf::ForOp>(op)) {
      foldLoop(loop);
    } else if (op->getNumRegions() != 0) {
      fold(op->getRegion(0));
    } else if (movesNothing(op)) {
      replace(op, op->getOperand(0));
    } else if (isa_and_present<arith::ArithDialect>(op->getDialect()) ||
               (isa<UnrealizedConversionCastOp>(op) && !isHole(op))) {
      (void)folder.tryToFold(op);
    }
  }

  static bool movesNothing(Operation *op) {
    if (auto advance = dyn_cast<AddPtrOp>(op))
      return isZeroInteger(advance.getOffset());
    return isa<CastPtrOp>(op) && op->getOperand(0).getType() == op->getResult(0).getType();
  }

  static void replace(Operation *op, ValueRange values) {
    op->replaceAllUsesWith(values);
    op->erase();
  }

  void foldBranch(scf::IfOp branch) {
    if (std::optional<int64_t> condition = getConstantIntValue(branch.getCondition())) {
      Region &taken = *condition ? branch.getThenRegion() : branch.getElseRegion();
      if (taken.empty())
        return branch.erase();
      fold(taken);
      Block &body = taken.front();
      branch->getBlock()->getOperations().splice(branch->getIterator(), body.getOperations(), body.begin(),
                                                 std::prev(body.end()));
      return replace(branch, body.getTerminator()->getOperands());
    }
    fold(branch.getThenRegion());
    fold(branch.getElseRegion());
    for (OpResult result : branch.getResults()) {
      Value yielded = branch.thenYield().getOperand(result.getResultNumber());
      if (yielded == branch.elseYield().getOperand(result.getResultNumber()))
        result.replaceAllUsesWith(yielded);
    }
  }

  void foldLoop(scf::ForOp loop) {
    std::optional<int64_t> first = getConstantIntValue(loop.getLowerBound());
    std::optional<int64_t> limit = getConstantIntValue(loop.getUpperBound());
    if (first && limit && *first >= *limit && !loop.getUnsignedCmp())
      return replace(loop, loop.getInitArgs());
    fold(loop.getRegion());
    for (auto [initial, argument, yielded, result] :
         llvm::zip(loop.getInitArgs(), loop.getRegionIterArgs(), loop.getYieldedValues(), loop.getResults())) {
      if (yielded == argument || yielded == initial) {
        Value(argument).replaceAllUsesWith(initial);
        result.replaceAllUsesWith(initial);
      }
    }
  }

  OperationFolder folder;
};

/// The result that names the slot which `use` fills, or null if it is an ordinary use.
Value getSlotFilled(OpOperand &use) {
  if (isa<scf::YieldOp>(use.getOwner()))
    return use.getOwner()->getParentOp()->getResult(use.getOperandNumber());
  auto loop = dyn_cast<scf::ForOp>(use.getOwner());
  return loop ? loop.getTiedLoopResult(&use) : Value();
}

/// Drops the slots that feed nothing but each other. A vector that is carried in vain would look live across a copy.
void dropIdleSlots(func::FuncOp kernel) {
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
  kernel.walk([&](Operation *op) {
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

struct FoldPass : impl::FoldBase<FoldPass> {
  void runOnOperation() override {
    Folder(&getContext()).fold(getOperation().getBody());
    dropIdleSlots(getOperation());
  }
};

template <typename... Ops>
void addCanonicalizations(RewritePatternSet &patterns) {
  (Ops::getCanonicalizationPatterns(patterns, patterns.getContext()), ...);
}

struct SimplifyPass : impl::SimplifyBase<SimplifyPass> {
  void runOnOperation() override {
    func::FuncOp kernel = getOperation();
    if (kernel.isExternal())
      return;
    // Sharing first leaves the patterns fewer ops to visit, and more operands that are equal.
    IRRewriter rewriter(&getContext());
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, kernel);

    // Those of `scf.if` are left out: they make a `select` of pointers and vectors.
    RewritePatternSet patterns(&getContext());
    addCanonicalizations<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::CmpIOp>(patterns);
    GreedyRewriteConfig config;
    config.setUseTopDownTraversal().setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled);
    config.setMaxIterations(1);
    (void)applyPatternsGreedily(kernel, std::move(patterns), config);
    dropIdleSlots(kernel);

    llvm::BitVector unused;
    for (BlockArgument argument : kernel.getArguments())
      unused.push_back(argument.use_empty() && kernel.getArgAttr(argument.getArgNumber(), marks::axis));
    (void)kernel.eraseArguments(unused);
  }
};

} // namespace
} // namespace mlir::pto
