#include "vpto/Analysis/Describe.h"
#include "vpto/Analysis/Kernel.h"
#include "vpto/Dialect/Interfaces.h"
#include "vpto/Text/Verify.h"
#include "vpto/Transforms/Passes.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Pass/PassManager.h"

namespace mlir::pto {
namespace {

#define GEN_PASS_REGISTRATION
#include "vpto/Transforms/Passes.h.inc"

bool hasHoles(ModuleOp module) {
  return module.walk([](Operation *op) { return isHole(op) ? WalkResult::interrupt() : WalkResult::advance(); })
      .wasInterrupted();
}

/// Puts holes in the place of our ops that break a rule, so that the rest of the kernel can still be checked.
LogicalResult exciseFaults(ModuleOp module) {
  ScopedDiagnosticHandler silence(module.getContext(), [](Diagnostic &) {});
  SmallVector<Operation *> faulty;
  module.walk([&](Operation *op) {
    if (isa_and_present<PTODialect>(op->getDialect()) && failed(op->getName().verifyInvariants(op)))
      faulty.push_back(op);
  });
  for (Operation *op : faulty) {
    // The body of a scope that only stands in the wrong place is still worth checking.
    if (op->hasTrait<IsVectorScope>() && op->getNumRegions() == 1 && op->getRegion(0).hasOneBlock() &&
        llvm::equal(op->getOperandTypes(), op->getRegion(0).getArgumentTypes()))
      IRRewriter(op).inlineBlockBefore(&op->getRegion(0).front(), op, op->getOperands());
    for (OpResult result : op->getResults())
      replaceByHole(result);
    op->dropAllDefinedValueUses();
    op->erase();
  }
  return verify(module);
}

} // namespace

void registerLoweringPasses() { registerPasses(); }

vpto::Facts lowerModule(ModuleOp module, const vpto::LoweringOptions &options) {
  vpto::Facts facts;
  bool whole = succeeded(verifyAll(module));
  if (!whole && failed(exciseFaults(module)))
    return facts;
  whole = whole && !hasHoles(module);

  PassManager passes(module.getContext());
  // The last pass verifies, and reports every fault where the manager would stop at the first.
  passes.enableVerifier(false);
  passes.addPass(createInline());
  OpPassManager &onKernel = passes.nest<func::FuncOp>();
  onKernel.addPass(createLowerBuffers());
  onKernel.addPass(createFold());
  onKernel.addPass(
      createPlaceTiles({llvm::to_vector(options.sizes), llvm::to_vector(options.alignments)}, facts.memories));
  onKernel.addPass(createCheckAccesses());
  onKernel.addPass(createInferScopes());
  onKernel.addPass(createSimplify());
  // Broken source may have held the flag or the store that seems to be missing.
  if (options.hazards && whole) {
    onKernel.addPass(createCheckFlags());
    onKernel.addPass(createCheckHazards());
    onKernel.addPass(createCheckContents());
  }
  passes.addPass(createPrepareEmission());
  if (failed(passes.run(module)))
    return facts;

  facts.complete = whole;
  if (auto kernels = module.getOps<func::FuncOp>(); !kernels.empty())
    describeKernel(*kernels.begin(), facts);
  return facts;
}

} // namespace mlir::pto
