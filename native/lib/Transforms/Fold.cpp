#include "DebugInfo.h"
#include "SCFUtils.h"
#include "vpto/Analysis/Utils.h"
#include "vpto/Dialect/Ops/Buffer.h"
#include "vpto/Transforms/Passes.h"

#include "mlir/Transforms/FoldUtils.h"

namespace mlir::pto {
#define GEN_PASS_DEF_FOLD
#include "vpto/Transforms/Passes.h.inc"

namespace {

/// Folds in a single walk in program order, which suffices because operands are folded before their users.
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
    } else if (isNoOpPointerOp(op)) {
      replace(op, op->getOperand(0));
    } else if (isa_and_present<arith::ArithDialect>(op->getDialect()) ||
               (isa<UnrealizedConversionCastOp>(op) && !isHole(op))) {
      (void)folder.tryToFold(op);
    }
  }

  static bool isNoOpPointerOp(Operation *op) {
    if (auto addPtr = dyn_cast<AddPtrOp>(op))
      return isZeroInteger(addPtr.getOffset());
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
    std::optional<int64_t> lower = getConstantIntValue(loop.getLowerBound());
    std::optional<int64_t> upper = getConstantIntValue(loop.getUpperBound());
    if (lower && upper && *lower >= *upper && !loop.getUnsignedCmp())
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

struct FoldPass : impl::FoldBase<FoldPass> {
  void runOnOperation() override {
    Folder(&getContext()).fold(getOperation().getBody());
    if (auto level = getOperation()->getAttrOfType<StringAttr>(debugInfoAttrName); level && level == "used")
      eraseUnusedDebugValues(getOperation());
    eraseDeadResults(getOperation());
  }
};

} // namespace
} // namespace mlir::pto
