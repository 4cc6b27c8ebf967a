#include "DebugInfo.h"
#include "vpto/Analysis/Utils.h"
#include "vpto/Dialect/Ops/Scope.h"
#include "vpto/Support/Diagnostics.h"
#include "vpto/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"

namespace mlir::pto {
#define GEN_PASS_DEF_INLINE
#include "vpto/Transforms/Passes.h.inc"

namespace {

// Without limits, a few procedures that each call the next twice would exhaust memory or the stack.
constexpr int64_t maxInlinedOps = 200'000;
constexpr size_t maxCallDepth = 200;
// Debug information adds ops, and gives each call its own copy of a procedure.
constexpr int64_t debugInfoFactor = 10;

/// The later passes support only these region ops, and integers of at most 64 bits.
bool isSupported(Operation *op, ModuleOp module) {
  auto isTooWide = [](Type type) { return type.isInteger() && type.getIntOrFloatBitWidth() > 64; };
  if (llvm::any_of(op->getOperandTypes(), isTooWide) || llvm::any_of(op->getResultTypes(), isTooWide))
    return false;
  if (auto function = dyn_cast<func::FuncOp>(op))
    return op->getParentOp() == module && function.getBlocks().size() <= 1;
  return op->getNumRegions() == 0 ||
         isa<scf::ForOp, scf::IfOp, VecScopeOp, StrictVecScopeOp, SectionCubeOp, SectionVectorOp>(op);
}

LogicalResult checkSupported(ModuleOp module) {
  auto check = [&](Operation *op) -> WalkResult {
    if (isSupported(op, module))
      return WalkResult::advance();
    return report(op, "cannot-lower") << "this `" << op->getName().getStringRef() << "` cannot be lowered";
  };
  return failure(module.getBodyRegion().walk<WalkOrder::PreOrder>(check).wasInterrupted());
}

/// Isolation is only needed for verification. Removing it lets constants propagate into the scope.
void convertStrictScope(StrictVecScopeOp strict) {
  Block &body = strict.getBody().front();
  for (auto [argument, capture] : llvm::zip(body.getArguments(), strict.getCaptures()))
    argument.replaceAllUsesWith(capture);
  body.eraseArguments(0, body.getNumArguments());
  OpBuilder builder(strict);
  VecScopeOp::create(builder, strict.getLoc()).getBody().takeBody(strict.getBody());
  strict.erase();
}

/// Appends `caller` to a call stack, keeping the CallSiteLocs nested on the caller side only.
Location appendCallSite(Location callee, Location caller) {
  if (isa<UnknownLoc>(caller))
    return callee;
  if (auto callSite = dyn_cast<CallSiteLoc>(callee))
    return CallSiteLoc::get(callSite.getCallee(), appendCallSite(callSite.getCaller(), caller));
  return CallSiteLoc::get(callee, caller);
}

/// Inlining can create nested scopes, so they must be verified again.
LogicalResult verifyScopes(ModuleOp module) {
  bool valid = true;
  module.walk([&](Operation *op) {
    if (op->hasTrait<IsVectorScope>() || op->hasTrait<ForbiddenInVectorScope>())
      valid &= succeeded(op->getName().verifyInvariants(op));
  });
  return success(valid);
}

class Inliner {
public:
  Inliner(ModuleOp module, int64_t maxOps) : symbols(module), maxOps(maxOps) {}

  LogicalResult inlineAllCalls(func::FuncOp function) {
    if (finished.contains(function))
      return success();
    SmallVector<func::CallOp> calls;
    function.walk([&](func::CallOp call) { calls.push_back(call); });

    callStack.insert(function);
    for (func::CallOp call : calls) {
      auto callee = symbols.lookup<func::FuncOp>(call.getCallee());
      if (!callee || callee.isExternal())
        return report(call, "cannot-lower") << "`" << call.getCallee() << "` has no body to inline";
      if (callStack.contains(callee))
        return report(call, "cannot-lower") << "a recursive procedure cannot be inlined";
      if (callStack.size() > maxCallDepth)
        return report(call, "cannot-lower") << "procedures nest more than " << maxCallDepth << " deep here";
      if (failed(inlineAllCalls(callee)) || failed(inlineCall(call, callee)))
        return failure();
    }
    callStack.erase(function);
    finished.insert(function);
    return success();
  }

private:
  LogicalResult inlineCall(func::CallOp call, func::FuncOp callee) {
    Block &body = callee.front();
    IRMapping mapping;
    mapping.map(body.getArguments(), call.getOperands());
    OpBuilder builder(call);
    for (Operation &op : body.without_terminator()) {
      builder.clone(op, mapping)->walk([&](Operation *clone) {
        clone->setLoc(appendCallSite(clone->getLoc(), call.getLoc()));
        ++inlinedOps;
      });
    }
    if (inlinedOps > maxOps)
      return report(call, "cannot-lower") << "inlining makes the kernel larger than " << maxOps << " ops";
    for (auto [result, returned] : llvm::zip(call.getResults(), body.getTerminator()->getOperands()))
      result.replaceAllUsesWith(mapping.lookup(returned));
    call.erase();
    return success();
  }

  SymbolTable symbols;
  const int64_t maxOps;
  DenseSet<Operation *> callStack, finished;
  int64_t inlinedOps = 0;
};

struct InlinePass : impl::InlineBase<InlinePass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(checkSupported(module)))
      return signalPassFailure();
    module.walk(convertStrictScope);
    // Drop the legacy attribute that makes a loop a vector scope. `pto-infer-scopes` recreates the scope.
    module.walk([](scf::ForOp loop) { loop->removeDiscardableAttr("llvm.loop.aivector_scope"); });

    bool hasDebugInfo = llvm::any_of(*module.getBody(), [](Operation &op) { return op.hasAttr(debugInfoAttrName); });
    Inliner inliner(module, maxInlinedOps * (hasDebugInfo ? debugInfoFactor : 1));
    for (auto function : module.getOps<func::FuncOp>())
      if (function.isPublic() && failed(inliner.inlineAllCalls(function)))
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
