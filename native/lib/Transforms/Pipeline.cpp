#include "vpto/Analysis/KernelFacts.h"
#include "vpto/Analysis/Utils.h"
#include "vpto/Dialect/Interfaces.h"
#include "vpto/Text/Text.h"
#include "vpto/Transforms/Passes.h"
#include "vpto/Transforms/PtoasOutput.h"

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

/// Replaces invalid `pto` ops with holes, so that the rest of the kernel can still be checked.
LogicalResult replaceInvalidOps(ModuleOp module) {
  ScopedDiagnosticHandler silence(module.getContext(), [](Diagnostic &) {});
  SmallVector<Operation *> invalidOps;
  module.walk([&](Operation *op) {
    if (isa_and_present<PTODialect>(op->getDialect()) && failed(op->getName().verifyInvariants(op)))
      invalidOps.push_back(op);
  });
  for (Operation *op : invalidOps) {
    // Keep the body of a scope that is merely misplaced, so that it is checked too.
    if (op->hasTrait<IsVectorScope>() && op->getNumRegions() == 1 && op->getRegion(0).hasOneBlock() &&
        llvm::equal(op->getOperandTypes(), op->getRegion(0).getArgumentTypes()))
      IRRewriter(op).inlineBlockBefore(&op->getRegion(0).front(), op, op->getOperands());
    for (OpResult result : op->getResults())
      replaceWithHole(result);
    op->dropAllDefinedValueUses();
    op->erase();
  }
  return verify(module);
}

AllocateTilesOptions getAllocationOptions(const vpto::LoweringOptions &lowering) {
  AllocateTilesOptions options;
  for (unsigned space = 0; space <= getMaxEnumValForAddressSpace(); ++space) {
    auto found = lowering.capacities.find(getMemoryName(AddressSpace(space)).str());
    auto [size, alignment] = found != lowering.capacities.end() ? found->second : std::pair<int64_t, int64_t>(0, 1);
    options.sizes.push_back(size);
    options.alignments.push_back(alignment);
  }
  return options;
}

} // namespace

void registerLoweringPasses() { registerPasses(); }

vpto::Facts lowerModule(ModuleOp module, const vpto::LoweringOptions &options) {
  vpto::Facts facts;
  bool isComplete = succeeded(verifyAll(module));
  if (!isComplete && failed(replaceInvalidOps(module)))
    return facts;
  isComplete = isComplete && !hasHoles(module);

  PassManager passes(module.getContext());
  // The last pass verifies instead. It reports every error, whereas the pass manager stops at the first.
  passes.enableVerifier(false);
  passes.addPass(createInline());
  OpPassManager &kernelPasses = passes.nest<func::FuncOp>();
  kernelPasses.addPass(createLowerBuffers());
  kernelPasses.addPass(createFold());
  kernelPasses.addPass(createCheckOperands());
  kernelPasses.addPass(createCheckVectorOps());
  kernelPasses.addPass(createPlaceSlopeTables());
  kernelPasses.addPass(createAllocateTiles(getAllocationOptions(options), facts.memories));
  kernelPasses.addPass(createCheckAccesses({getAllocationOptions(options).sizes}));
  kernelPasses.addPass(createCheckCubeAccesses());
  kernelPasses.addPass(createCheckCubeTypes());
  kernelPasses.addPass(createCheckPipes());
  // Source code with errors may have contained the setting or the write that appears to be missing.
  if (options.hazards && isComplete) {
    kernelPasses.addPass(createCheckCopySettings());
    kernelPasses.addPass(createCheckTileOverlap());
  }
  kernelPasses.addPass(createInferScopes());
  kernelPasses.addPass(createSimplify());
  // Source code with errors may have contained the flag or store that appears to be missing.
  if (options.hazards && isComplete) {
    kernelPasses.addPass(createCheckFlags());
    kernelPasses.addPass(createCheckSignals());
    kernelPasses.addPass(createCheckHazards());
    kernelPasses.addPass(createCheckUninitializedReads());
  }
  passes.addPass(createLegalizeForPtoas());
  if (failed(passes.run(module)))
    return facts;

  facts.complete = isComplete;
  if (auto kernels = module.getOps<func::FuncOp>(); !kernels.empty())
    collectKernelFacts(*kernels.begin(), facts);
  return facts;
}

LogicalResult checkPtoasOutput(ArrayRef<func::FuncOp> entries, const vpto::LoweringOptions &options) {
  OwningOpRef<ModuleOp> module = importPtoasOutput(entries);
  PassManager passes(module->getContext());
  passes.enableVerifier(false);
  passes.addPass(createInline());
  // The other checks need tiles, or ops that ptoas has expanded.
  OpPassManager &kernelPasses = passes.nest<func::FuncOp>();
  kernelPasses.addPass(createFold());
  kernelPasses.addPass(createCheckOperands());
  kernelPasses.addPass(createCheckVectorOps());
  kernelPasses.addPass(createCheckAccesses({getAllocationOptions(options).sizes}));
  kernelPasses.addPass(createCheckCubeAccesses());
  kernelPasses.addPass(createCheckPipes());
  kernelPasses.addPass(createCheckCopySettings());
  kernelPasses.addPass(createSimplify());
  kernelPasses.addPass(createCheckFlags());
  kernelPasses.addPass(createCheckSignals());
  kernelPasses.addPass(createCheckHazards());
  return passes.run(*module);
}

} // namespace mlir::pto
