#include "vpto/Analysis/Kernel.h"
#include "vpto/Dialect/Ops/Scope.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::pto {
#define GEN_PASS_DEF_INLINE
#include "vpto/Transforms/Passes.h.inc"

namespace {

// A few procedures that each call the next twice would otherwise exhaust memory, or the stack.
constexpr int64_t mostInlinedOps = 200'000;
constexpr size_t deepestCalls = 200;

/// The later passes know only these regions, and only integers that the machine has.
bool isKnown(Operation *op, ModuleOp module) {
  auto isTooWide = [](Type type) { return type.isInteger() && type.getIntOrFloatBitWidth() > 64; };
  if (llvm::any_of(op->getOperandTypes(), isTooWide) || llvm::any_of(op->getResultTypes(), isTooWide))
    return false;
  if (auto function = dyn_cast<func::FuncOp>(op))
    return op->getParentOp() == module && function.getBlocks().size() <= 1;
  return op->getNumRegions() == 0 ||
         isa<scf::ForOp, scf::IfOp, VecScopeOp, StrictVecScopeOp, SectionCubeOp, SectionVectorOp>(op);
}

LogicalResult checkKnown(ModuleOp module) {
  auto check = [&](Operation *op) -> WalkResult {
    if (isKnown(op, module))
      return WalkResult::advance();
    return report(op, "cannot-lower") << "this `" << op->getName().getStringRef() << "` cannot be lowered";
  };
  return failure(module.getBodyRegion().walk<WalkOrder::PreOrder>(check).wasInterrupted());
}

/// Isolation has done its work once the scope is verified. Without it, constants reach the ops inside.
void open(StrictVecScopeOp strict) {
  Block &body = strict.getBody().front();
  for (auto [argument, capture] : llvm::zip(body.getArguments(), strict.getCaptures()))
    argument.replaceAllUsesWith(capture);
  body.eraseArguments(0, body.getNumArguments());
  OpBuilder builder(strict);
  VecScopeOp::create(builder, strict.getLoc()).getBody().takeBody(strict.getBody());
  strict.erase();
}

/// Keeps a chain of calls flat, innermost first.
Location calledFrom(Location callee, Location caller) {
  if (auto site = dyn_cast<CallSiteLoc>(callee))
    return CallSiteLoc::get(site.getCallee(), calledFrom(site.getCaller(), caller));
  return CallSiteLoc::get(callee, caller);
}

/// Scopes may nest once calls are gone.
LogicalResult verifyScopes(ModuleOp module) {
  bool valid = true;
  module.walk([&](Operation *op) {
    if (op->hasTrait<IsVectorScope>() || op->hasTrait<RefusesVectorScope>())
      valid &= succeeded(op->getName().verifyInvariants(op));
  });
  return success(valid);
}

class Inliner {
public:
  explicit Inliner(ModuleOp module) : symbols(module) {}

  LogicalResult flatten(func::FuncOp function) {
    if (flat.contains(function))
      return success();
    SmallVector<func::CallOp> calls;
    function.walk([&](func::CallOp call) { calls.push_back(call); });

    active.insert(function);
    for (func::CallOp call : calls) {
      auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
      if (!callee || callee.isExternal())
        return report(call, "cannot-lower") << "`" << call.getCallee() << "` has no body to inline";
      if (active.contains(callee))
        return report(call, "cannot-lower") << "a procedure that calls itself cannot be inlined";
      if (active.size() > deepestCalls)
        return report(call, "cannot-lower") << "procedures nest more than " << deepestCalls << " deep here";
      if (failed(flatten(callee)) || failed(expand(call, callee)))
        return failure();
    }
    active.erase(function);
    flat.insert(function);
    return success();
  }

private:
  LogicalResult expand(func::CallOp call, func::FuncOp callee) {
    Block &body = callee.front();
    IRMapping mapping;
    mapping.map(body.getArguments(), call.getOperands());
    OpBuilder builder(call);
    for (Operation &op : body.without_terminator()) {
      builder.clone(op, mapping)->walk([&](Operation *copy) {
        copy->setLoc(calledFrom(copy->getLoc(), call.getLoc()));
        ++inlinedOps;
      });
    }
    if (inlinedOps > mostInlinedOps)
      return report(call, "cannot-lower") << "inlining makes the kernel larger than " << mostInlinedOps << " ops";
    for (auto [result, returned] : llvm::zip(call.getResults(), body.getTerminator()->getOperands()))
      result.replaceAllUsesWith(mapping.lookup(returned));
    call.erase();
    return success();
  }

  SymbolTable symbols;
  DenseSet<Operation *> active, flat;
  int64_t inlinedOps = 0;
};

struct InlinePass : impl::InlineBase<InlinePass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(checkKnown(module)))
      return signalPassFailure();
    module.walk(open);
    // An older way to mark a scope. Inference finds it again.
    module.walk([](scf::ForOp loop) { loop->removeDiscardableAttr("llvm.loop.aivector_scope"); });

    Inliner inliner(module);
    for (auto function : module.getOps<func::FuncOp>())
      if (function.isPublic() && failed(inliner.flatten(function)))
        return signalPassFailure();
    for (auto function : llvm::make_early_inc_range(module.getOps<func::FuncOp>()))
      if (!function.isPublic())
        function.erase();

    if (failed(verifyScopes(module)))
      signalPassFailure();
  }
};

} // namespace
} // namespace mlir::pto
