#include "Structured.h"
#include "vpto/Analysis/Marks.h"
#include "vpto/Transforms/Passes.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace mlir::pto {
#define GEN_PASS_DEF_SIMPLIFY
#include "vpto/Transforms/Passes.h.inc"

namespace {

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
