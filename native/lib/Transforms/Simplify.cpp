#include "SCFUtils.h"
#include "vpto/Analysis/LoweringAttrs.h"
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
    // Run CSE first: the patterns then have fewer ops to visit, and see more equal operands.
    IRRewriter rewriter(&getContext());
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, kernel);

    // The patterns of `scf.if` are left out because they create a `select` of pointers or vectors.
    RewritePatternSet patterns(&getContext());
    addCanonicalizations<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::CmpIOp>(patterns);
    GreedyRewriteConfig config;
    config.setUseTopDownTraversal().setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled);
    config.setMaxIterations(1);
    (void)applyPatternsGreedily(kernel, std::move(patterns), config);
    eraseDeadResults(kernel);

    llvm::BitVector unused;
    for (BlockArgument argument : kernel.getArguments())
      unused.push_back(argument.use_empty() && kernel.getArgAttr(argument.getArgNumber(), attrs::axis));
    (void)kernel.eraseArguments(unused);
  }
};

} // namespace
} // namespace mlir::pto
